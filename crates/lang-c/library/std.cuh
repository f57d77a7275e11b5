// The common names of the C library, in `std` and in `cuda::std`. A namespace is read whole, so the list is short.

#define USING(a, b, c, d) using ::a; using ::b; using ::c; using ::d;

#define STANDARD_NAMES \
    USING(size_t, ptrdiff_t, intptr_t, uintptr_t) \
    USING(int8_t, int16_t, int32_t, int64_t) \
    USING(uint8_t, uint16_t, uint32_t, uint64_t) \
    USING(malloc, free, memcpy, memset) \
    USING(printf, min, max, abs) \
    USING(isnan, isinf, isfinite, signbit) \
    USING(fabs, fmin, fmax, copysign) \
    USING(floor, ceil, trunc, round) \
    USING(rint, nearbyint, fmod, remainder) \
    USING(fma, ldexp, frexp, modf) \
    USING(sqrt, cbrt, hypot, pow) \
    USING(exp, exp2, expm1, log) \
    USING(log2, log10, log1p, atan2) \
    USING(sin, cos, tan, atan) \
    USING(asin, acos, asinh, acosh) \
    USING(sinh, cosh, tanh, atanh) \
    USING(erf, erfc, lgamma, tgamma)

namespace std { STANDARD_NAMES }
namespace cuda { namespace std { STANDARD_NAMES } }
