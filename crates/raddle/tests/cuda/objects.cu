// Which object is meant, and when.
#include "check.cuh"

struct Count {
    int n;
    __device__ int bump() { return ++n; }
    __device__ Count &operator+=(int more) { n += more; return *this; }
};
__device__ int next(int &n) { return ++n; }

struct Self {
    Self *self;
    __device__ Self() : self(this) {}
};
struct Holder {
    int pad;
    Self inner, more[2];
    __device__ Holder() : pad(1), inner(Self()) {}
};
struct Derived { int a = 2, b = a * 3, c = this->b + sum(); __device__ int sum() const { return a + b; } };
struct Outer {
    int a = 100;
    Derived inner;
    __device__ int make() { Derived own; return own.c; }
};
struct Pair { Count first; int second; };

enum Colour { red, green, blue, white };
struct Packed { Colour colour : 2; };

#pragma pack(push, 1)
template <class T> struct Tight { char c; T t; };
#pragma pack(pop)
template <class T> struct Loose { char c; T t; };
#pragma pack(push, 2)
static_assert(sizeof(Tight<int>) == 5 && sizeof(Loose<int>) == 8, "");
#pragma pack(pop)

extern "C" __global__ void test() {
    Count count{opaque(1)};
    Count(count) += 5, ((Count)count).bump(), (opaque(true) ? count : Count{5}).bump(), (true ? count : Count{5}).bump();
    CHECK(count.n == 1);

    int cells[4] = {}, at = 0;
    cells[at] = next(at);
    cells[at] += next(at);
    Count counts[4] = {};
    counts[at] += next(at);
    CHECK(cells[0] == 0 && cells[1] == 1 && cells[2] == 2 && counts[3].n == 3);
    Pair pair{count, next(count.n)};
    int run[3] = {opaque(4), run[0] + 1, run[1] + 1};
    CHECK(pair.first.n == 1 && pair.second == 2 && run[2] == 6);

    alignas(16) Self self;
    Holder holder;
    CHECK(self.self == &self && holder.inner.self == &holder.inner && holder.more[1].self == holder.more + 1);
    Derived plain, given{opaque(5)};
    Outer outer;
    CHECK(plain.c == 14 && given.b == 15 && given.c == 35 && outer.inner.b == 6 && outer.make() == 14);

    [[maybe_unused]] Packed packed{opaque(white)};
    CHECK(packed.colour == white and red - 1 < 0 and not(sizeof(NULL) != 8) and sizeof(at ? cells : cells) == 16);
}
