#include "check.cuh"

__device__ int kind(int) { return 1; }
__device__ int kind(double) { return 2; }
__device__ int kind(const char *) { return 3; }
__device__ int kind(void *) { return 4; }
__device__ int kind(bool) { return 5; }
__device__ int access(int &) { return 1; }
__device__ int access(const int &) { return 2; }

__device__ void exchange(int &a, int &b) { int held = a; a = b; b = held; }
__device__ int &larger(int &a, int &b) { return a > b ? a : b; }
__device__ int scaled(int value, int factor = 2, int offset = sizeof(long)) { return value * factor + offset; }
__device__ auto half_of(int value) { return value / 2.0f; }

constexpr __device__ int factorial(int n) { return n ? n * factorial(n - 1) : 1; }
constexpr __device__ int bits_in(unsigned n) { int bits = 0; while (n) { n >>= 1; ++bits; } return bits; }
static_assert(factorial(5) == 120 && bits_in(255) == 8, "both run in the compiler");

namespace outer {
constexpr int level = 1;
namespace inner { constexpr int level = 2; __device__ int both() { return 10 * outer::level + level; } }
struct Tag {};
__device__ int found_by_argument(Tag) { return 7; }
}
namespace alias = outer::inner;

enum class Colour : unsigned char { red, green = 200, blue };
enum Plain { first = 1, second };
__device__ int counter = 4;
__constant__ float weights[] = {0.5f, 0.25f};

extern "C" __global__ void test() {
    int a = opaque(1), b = 2;
    CHECK(kind('a') == 1 && kind(1.0f) == 2 && kind("") == 3 && kind(&a) == 4 && kind(a < b) == 5 && kind(second) == 1);
    CHECK(access(a) == 1 && access(a + 1) == 2 && access(2.5) == 2);
    exchange(a, b);
    larger(a, b) += 10;
    ++(b *= 3);
    CHECK(a == 12 && b == 4 && scaled(1) == 10 && scaled(1, 3) == 11 && half_of(3) == 1.5f);

    auto copy = a;
    auto &same = a;
    const auto &temporary = a + 1;
    same = 0;
    CHECK(copy == 12 && a == 0 && temporary == 13 && Same<decltype(same), int &>::value && Same<decltype(a < b), bool>::value);

    char sized[factorial(3)];
    CHECK(sizeof sized == 6 && factorial(opaque(4)) == 24 && sizeof 'a' == 1);
    using outer::level;
    CHECK(alias::both() == 12 && level == 1 && found_by_argument(outer::Tag{}) == 7);
    CHECK(static_cast<int>(Colour::blue) == 201 && sizeof(Colour) == 1 && int(2.9) == 2);
    float real = opaque(2.0f);
    CHECK(reinterpret_cast<int &>(real) == 0x40000000 && counter++ == 4 && weights[opaque(1)] == 0.25f);
    if (int found = opaque(3)) CHECK(found == 3);
}
