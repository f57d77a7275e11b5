// <cuComplex.h>: the real part is `x`, and the imaginary part `y`.

typedef float2 cuFloatComplex;
typedef float2 cuComplex;
typedef double2 cuDoubleComplex;

// A quotient and a magnitude scale their operands first, so that no square overflows.
#define COMPLEX(T, C, make, f) \
    C make(T real, T imaginary) { return make_##C(real, imaginary); } \
    T cuCreal##f(C z) { return z.x; } \
    T cuCimag##f(C z) { return z.y; } \
    C cuConj##f(C z) { return make(z.x, -z.y); } \
    C cuCadd##f(C a, C b) { return make(a.x + b.x, a.y + b.y); } \
    C cuCsub##f(C a, C b) { return make(a.x - b.x, a.y - b.y); } \
    C cuCmul##f(C a, C b) { return make(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); } \
    C cuCfma##f(C a, C b, C c) { return make(a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x); } \
    C cuCdiv##f(C a, C b) { \
        T scale = 1 / (abs(b.x) + abs(b.y)); \
        a = make(a.x * scale, a.y * scale); \
        b = make(b.x * scale, b.y * scale); \
        scale = 1 / (b.x * b.x + b.y * b.y); \
        return make((a.x * b.x + a.y * b.y) * scale, (a.y * b.x - a.x * b.y) * scale); \
    } \
    T cuCabs##f(C z) { \
        T x = abs(z.x), y = abs(z.y), large = x > y ? x : y, small = x > y ? y : x, ratio = small / large; \
        return large == 0 || isinf(large) || isinf(small) ? large + small : large * sqrt(1 + ratio * ratio); \
    }

COMPLEX(float, float2, make_cuFloatComplex, f)
COMPLEX(double, double2, make_cuDoubleComplex, )

float2 make_cuComplex(float real, float imaginary) { return make_float2(real, imaginary); }
double2 cuComplexFloatToDouble(float2 z) { return make_double2(z.x, z.y); }
float2 cuComplexDoubleToFloat(double2 z) { return make_float2((float)z.x, (float)z.y); }
