// What every case of `cases.txt` may use. `cuda_library.rs` fills a record for each thread.

#include <cuComplex.h>
#include <cuda_fp8.h>
#include <float.h>
#include <math_constants.h>
#include <stdint.h>
#include <limits>

struct __align__(16) Record {
    unsigned char operands[3][16];
    double d;
    long long l;
    float f;
    int i;
    int n;
    int result_size;
    unsigned char result[32];
};

typedef unsigned long long ullong;
typedef long long llong;
typedef signed char schar;
typedef unsigned char uchar;

// Which NaN a wide result is, is up to the optimizer.
template <typename T> __device__ T canonical(T a) { return a; }
__device__ float canonical(float a) { return a == a ? a : CUDART_NAN_F; }
__device__ double canonical(double a) { return a == a ? a : CUDART_NAN; }
__device__ float2 canonical(float2 a) { return make_float2(canonical(a.x), canonical(a.y)); }
__device__ double2 canonical(double2 a) { return make_double2(canonical(a.x), canonical(a.y)); }

// So is which NaN an emulation gives.
#if __CUDA_ARCH__ < 800
__device__ half canonical(half a) { return a == a ? a : CUDART_NAN_FP16; }
__device__ nv_bfloat16 canonical(nv_bfloat16 a) { return a == a ? a : CUDART_NAN_BF16; }
__device__ half2 canonical(half2 a) { return half2(canonical(a.x), canonical(a.y)); }
__device__ nv_bfloat162 canonical(nv_bfloat162 a) { return nv_bfloat162(canonical(a.x), canonical(a.y)); }
#endif

template <typename Result> __device__ void put(Record *record, Result result) {
    *(Result *)record->result = canonical(result);
    record->result_size = sizeof(Result);
}

#define ALL 0xffffffffu

// `X`, `Y` and `Z` have the type of the case's section. `N` is small.
#define X (*(T *)record->operands[0])
#define Y (*(T *)record->operands[1])
#define Z (*(T *)record->operands[2])
#define D (record->d)
#define L (record->l)
#define F (record->f)
#define I (record->i)
#define N (record->n)

#define CASE(name, Type, ...) \
    extern "C" __global__ void name(Record *records) { \
        typedef Type T; \
        Record *record = records + blockIdx.x * blockDim.x + threadIdx.x; \
        put(record, (__VA_ARGS__)); \
    }
