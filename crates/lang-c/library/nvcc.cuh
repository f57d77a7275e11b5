// What the system's headers give every program of nvcc's. NVRTC has none of it.

typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
typedef long ssize_t;

// What the parameters of host functions often have.
typedef enum cudaError { cudaSuccess } cudaError_t;
typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct _IO_FILE FILE;

// An integer counts as a `double`.
#define ON_INTEGER(Result, name, T) Result name(T x) { return name((double)x); }
#define ON_INTEGERS(Result, name) \
    ON_INTEGER(Result, name, int) ON_INTEGER(Result, name, U32) \
    ON_INTEGER(Result, name, long) ON_INTEGER(Result, name, ULONG) \
    ON_INTEGER(Result, name, S64) ON_INTEGER(Result, name, U64)
#define PROMOTE(Result, a, b, c, d) \
    ON_INTEGERS(Result, a) ON_INTEGERS(Result, b) ON_INTEGERS(Result, c) ON_INTEGERS(Result, d)

PROMOTE(bool, isnan, isinf, isfinite, signbit)
PROMOTE(double, fabs, sqrt, cbrt, round)
PROMOTE(double, floor, ceil, trunc, rint)
PROMOTE(double, exp, exp2, expm1, erf)
PROMOTE(double, log, log2, log10, log1p)
PROMOTE(double, sin, cos, tan, erfc)
PROMOTE(double, asin, acos, atan, lgamma)
PROMOTE(double, sinh, cosh, tanh, tgamma)

// So do operands of different types. Two of one floating type prefer the function that is no template.
#define MIX(name) template <typename X, typename Y> double name(X x, Y y) { return name((double)x, (double)y); }

MIX(pow) MIX(atan2) MIX(hypot) MIX(fmod) MIX(remainder) MIX(fdim) MIX(fmin) MIX(fmax) MIX(copysign)
