// What is computed while compiling.
#include <type_traits>

#include "check.cuh"

constexpr int square(int x) { return x * x; }
constexpr long fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
constexpr int depth(int n) { return n ? 1 + depth(n - 1) : 0; }
template <class T> constexpr const T &larger(const T &a, const T &b) { return a < b ? b : a; }
template <class T, int N> constexpr int length(const T (&)[N]) { return N; }
constexpr unsigned hash(const char *text) {
    unsigned sum = 0;
    do sum = sum * 31 + *text; while (*text++);
    return sum;
}
constexpr int weight(int kind) {
    int total = 0;
    switch (kind) {
    case 0: total += 1;
    case 1: total += 10; break;
    default: return -1;
    }
    return total;
}
struct Shape {
    int rows, columns : 6;
    constexpr Shape(int rows, int columns) : rows(rows), columns(columns) {}
    constexpr int area() const { return rows * columns; }
    constexpr Shape turned() const { return {columns, rows}; }
};
struct Table { int cells[5]; };
constexpr Table squares() {
    Table table{};
    for (int i = 0; i < 5; i++) table.cells[i] = square(i);
    return table;
}
constexpr int primes[] = {2, 3, 5, 7};
constexpr Shape shape(3, -4);

static_assert(fibonacci(20) == 6765 && depth(150) == 150 && larger(2, primes[2]) == 5 && length(primes) == 4, "");
static_assert(hash("ab") == ('a' * 31 + 'b') * 31 && weight(0) == 11 && weight(1) == 10 && weight(2) == -1, "");
static_assert(shape.area() == -12 && shape.turned().rows == -4 && squares().cells[3] == 9, "");
static_assert(std::is_same_v<std::conditional_t<std::is_integral<const long>::value, int, float>, int>, "");

struct Idle { int n; __device__ Idle() {} };
struct Chained { int a = 4, b = a + 1; };
__constant__ Table table = squares();
__constant__ Shape fixed(5, 6);
__device__ dim3 extent(7);
__device__ Idle idle;
__device__ Chained chained;

struct Unit { constexpr int one() const { return 1; } };
__device__ Unit counted(int &calls) { calls++; return {}; }

extern "C" __global__ void test() {
    int x = 0, calls = 0, cells[primes[1]];
    CHECK(square(x = 3) == 9 && x == 3 && counted(calls).one() == 1 && calls == 1 && length(cells) == 3);
    CHECK(table.cells[opaque(4)] == 16 && fixed.area() == 30 && extent.x * extent.z == 7 && !idle.n && chained.b == 5);
}
