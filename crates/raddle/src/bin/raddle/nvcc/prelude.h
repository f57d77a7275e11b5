// What clang lacks of nvcc's dialect.
#pragma clang system_header

// Programs and build systems know a CUDA compiler by `__NVCC__`. The toolkit's own headers must learn the truth first.
#if __has_include(<nv/target>)
#include <nv/target>
#endif
#if __has_include(<cuda/std/__cccl/compiler.h>)
#include <cuda/std/__cccl/compiler.h>
#endif
#include <assert.h>
#define __NVCC__ 1

// C++ raises to an integer's power in double precision, and clang in that of the base. An overload with a condition wins.
#define __RADDLE_WINS __attribute__((enable_if(true, "")))
static __device__ __forceinline__ double pow(float x, int n) __RADDLE_WINS { return pow((double)x, (double)n); }
static __device__ __forceinline__ double pow(double x, int n) __RADDLE_WINS { return pow(x, (double)n); }
namespace std { using ::pow; }

// nvcc has these on the host too.
#define __RADDLE_EXTREMES(R, A, B) \
    static inline R min(A a, B b) { return (R)b < (R)a || a != a ? (R)b : (R)a; } \
    static inline R max(A a, B b) { return (R)b > (R)a || a != a ? (R)b : (R)a; }
#define __RADDLE_PAIRS(NARROW, WIDE) \
    __RADDLE_EXTREMES(NARROW, NARROW, NARROW) __RADDLE_EXTREMES(WIDE, WIDE, WIDE) \
    __RADDLE_EXTREMES(WIDE, NARROW, WIDE) __RADDLE_EXTREMES(WIDE, WIDE, NARROW)
__RADDLE_PAIRS(int, unsigned)
__RADDLE_PAIRS(long, unsigned long)
__RADDLE_PAIRS(long long, unsigned long long)
__RADDLE_PAIRS(float, double)

// They only advise the caches.
#define __RADDLE_STORE(NAME) template <class T, class U> __device__ inline void NAME(T *to, U value) { *to = value; }
__RADDLE_STORE(__stwb)
__RADDLE_STORE(__stcg)
__RADDLE_STORE(__stcs)
template <class T> __device__ inline T __ldca(const T *from) { return *from; }
template <class T> __device__ inline T __ldlu(const T *from) { return *from; }
