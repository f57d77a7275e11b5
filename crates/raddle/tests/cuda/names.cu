// The symbols of these kernels must be nvcc's.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <iostream>
#include <string>
#include <vector>

extern "C" __global__ void test() {}

struct Plain { int x; };
typedef struct { int x; } Tagless;
enum Mode { fast };
namespace a { struct In {}; namespace b { template <class T, int N> struct Box {}; __global__ void deep(In, Box<In, 2> *) {} } }

__global__ void none() {}
__global__ void basic(bool, char, signed char, unsigned char, short, unsigned, long, unsigned long long, float, double) {}
__global__ void repeated(const float *, float *, const float *__restrict__, float **, volatile int *) {}
__global__ void named(Plain, const Plain *, Tagless, Mode, float4 *, half *, half2, __nv_bfloat16 *, size_t) {}
__global__ void derived(int (*)[4], float (*)(int, float), void *const) {}
static __global__ void internal(int) {}

template <class T, int N, bool B> __global__ void generic(T *, const T *, a::b::Box<T, N>) {}
template __global__ void generic<float, -3, true>(float *, const float *, a::b::Box<float, -3>);
template __global__ void generic<a::In, 0, false>(a::In *, const a::In *, a::b::Box<a::In, 0>);
template <Mode M, unsigned U, char C> __global__ void values() {}
template __global__ void values<fast, 4, 'x'>();

template <class T> struct Traits { typedef T type; };
template <class T> __global__ void dependent(typename Traits<T>::type *, T) {}
template __global__ void dependent<int>(int *, int);

// Only host code asks for these instances.
template <class T, int N = 1> __global__ void launched(T *, int) {}
template <class T> void launch(T *data) { launched<<<1, 32>>>(data, 0); }
void check(cudaError_t error) { if (error != cudaSuccess) std::cerr << cudaGetErrorString(error); }

int main(int, char **arguments) {
    constexpr int width = 8;
    int count = std::stoi(arguments[1]);
    std::vector<double> numbers(count);
    char *bytes;
    if (cudaMalloc(&bytes, count) == cudaSuccess) {
        launched<double, width><<<(count + 31) / 32, dim3(32)>>>(numbers.data(), count);
    }
    launched<<<1, 1>>>(bytes, count);
    launch((long *)bytes);
    cudaFuncSetCacheConfig(launched<short, 2>, cudaFuncCachePreferL1);
}
