// Tokens that are parsed late see only what stood before them.
#include "check.cuh"

__device__ int pick(long) { return 1; }
constexpr int limit = 1;
namespace inner {
template <class T> __device__ int early(T) { return pick(0) + limit; }
struct Early final { __device__ int get([[maybe_unused]] int n = pick(0)) { return n + pick(0) + limit; } };
constexpr int limit = 10;
}
__device__ int pick(int) { return 100; }

template <class T> __device__ int found(T value) { return by_argument(value); }
struct Late {};
__device__ int by_argument(Late) { return 7; }

template <class T> __device__ int constness(T &) { return 0; }
template <class T> __device__ int constness(const T &) { return 1; }
template <class T, int N> struct Row { T cells[N]; };
template <class T> using Triple = Row<T, 3>;
template <class T> __device__ int bytes(Triple<T>) { return sizeof(T); }

template <class T> __device__ int size() { return sizeof(T); }
template <class T> __device__ int (*measure)() = size<T>;

template <class T> __global__ void fill(T *, int) {}
template <class T> void launch(T *data) { fill<<<1, 1>>>(data, rand()); }
template void launch<short>(short *);

extern "C" __global__ void test() {
    const int fixed = 0;
    CHECK(inner::early(0) == 2 && inner::Early().get() == 3 && pick(0) == 100 && found(Late()) == 7);
    CHECK(constness(fixed) == 1 && bytes(Row<short, 3>{}) == 2 && measure<long>() == 8);
}
