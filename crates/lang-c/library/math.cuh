// The functions of <math.h>, and those that CUDA adds. Each has C's two names and C++'s overload for `float`.

// `Result` and `parameters` are macros of the floating type.
#define FUNCTION(Result, name, parameters, on_float, on_double) \
    Result(float) name##f parameters(float) on_float; \
    Result(float) name parameters(float) on_float; \
    Result(double) name parameters(double) on_double;

#define SAME(T) T
#define INT(T) int
#define LONG(T) long
#define LONG_LONG(T) S64
#define VOID(T) void

#define ONE(T) (T)
#define TWO(T) (T, T)
#define THREE(T) (T, T, T)
#define FOUR(T) (T, T, T, T)
#define AND_INT(T) (T, int)
#define AND_INT_OUT(T) (T, int *)
#define AND_OUT(T) (T, T *)
#define AND_TWO_OUT(T) (T, T *, T *)
#define TWO_AND_INT_OUT(T) (T, T, int *)
#define ORDER_AND_ONE(T) (int, T)
#define ARRAY(T) (int, const T *)

// What the IR has an operation for needs no libdevice.

#define OPERATION(name, parameters, operation) \
    FUNCTION(SAME, name, parameters, LLVM(operation ".f32"), LLVM(operation ".f64"))
#define UNARY_OPERATION(name, operation) OPERATION(name, ONE, operation)
#define BINARY_OPERATION(name, operation) OPERATION(name, TWO, operation)

UNARY_OPERATION(fabs, "fabs")
UNARY_OPERATION(sqrt, "sqrt")
UNARY_OPERATION(floor, "floor")
UNARY_OPERATION(ceil, "ceil")
UNARY_OPERATION(trunc, "trunc")
UNARY_OPERATION(rint, "roundeven")
UNARY_OPERATION(nearbyint, "roundeven")
BINARY_OPERATION(fmin, "minimumnum")
BINARY_OPERATION(fmax, "maximumnum")
BINARY_OPERATION(copysign, "copysign")
OPERATION(fma, THREE, "fma")

double copysign(float x, double sign) { return copysign((double)x, sign); }
double copysign(double x, float sign) { return copysign(x, (double)sign); }

float abs(float) LLVM("fabs.f32");
double abs(double) LLVM("fabs.f64");

#define FLOATING_EXTREME(name, operation) \
    float name(float, float) LLVM(operation ".f32"); \
    double name(double, double) LLVM(operation ".f64"); \
    double name(float a, double b) { return name((double)a, b); } \
    double name(double a, float b) { return name(a, (double)b); }

FLOATING_EXTREME(min, "minimumnum")
FLOATING_EXTREME(max, "maximumnum")

float fdividef(float a, float b) { return __raddle_fast_math ? __fdividef(a, b) : a / b; }
double fdivide(double a, double b) { return a / b; }

// Classes of numbers.

#define CLASS(name, on_float, on_double, test) \
    bool name(float x) { return test; } \
    bool name(double x) { return test; } \
    int on_float(float x) { return test; } \
    int on_double(double x) { return test; }

bool __raddle_has_sign(float x) { return BITS(int, x) < 0; }
bool __raddle_has_sign(double x) { return BITS(S64, x) < 0; }

CLASS(isnan, __isnanf, __isnan, x != x)
CLASS(isinf, __isinff, __isinf, abs(x) == __builtin_inff())
CLASS(isfinite, __finitef, __finite, abs(x) < __builtin_inff())
CLASS(signbit, __signbitf, __signbit, __raddle_has_sign(x))

// The functions that `--use_fast_math` approximates on `float`.

#define APPROXIMABLE(Result, name, parameters, arguments) \
    Result(float) __raddle_##name parameters(float) LIBDEVICE(name##f); \
    Result(float) name##f parameters(float) { CHOOSE(name, arguments) } \
    Result(float) name parameters(float) { CHOOSE(name, arguments) } \
    Result(double) name parameters(double) LIBDEVICE(name);

#define CHOOSE(name, arguments) \
    if (__raddle_fast_math) return __##name##f arguments; \
    else return __raddle_##name arguments;

#define X(T) (T x)
#define X_Y(T) (T x, T y)
#define X_SINE_COSINE(T) (T x, T *sine, T *cosine)
#define UNARY_APPROXIMABLE(name) APPROXIMABLE(SAME, name, X, (x))

UNARY_APPROXIMABLE(sin)
UNARY_APPROXIMABLE(cos)
UNARY_APPROXIMABLE(tan)
UNARY_APPROXIMABLE(tanh)
UNARY_APPROXIMABLE(exp)
UNARY_APPROXIMABLE(exp10)
UNARY_APPROXIMABLE(log)
UNARY_APPROXIMABLE(log2)
UNARY_APPROXIMABLE(log10)
APPROXIMABLE(VOID, sincos, X_SINE_COSINE, (x, sine, cosine))
APPROXIMABLE(SAME, pow, X_Y, (x, y))

// The rest is libdevice as it stands.

#define PLAIN(Result, name, parameters) FUNCTION(Result, name, parameters, LIBDEVICE(name##f), LIBDEVICE(name))
#define UNARY(name) PLAIN(SAME, name, ONE)
#define BINARY(name) PLAIN(SAME, name, TWO)

UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh) UNARY(cosh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
UNARY(exp2) UNARY(expm1) UNARY(log1p) UNARY(logb) UNARY(cbrt) UNARY(round)
UNARY(erf) UNARY(erfc) UNARY(lgamma) UNARY(tgamma)
BINARY(atan2) BINARY(hypot) BINARY(fmod) BINARY(remainder) BINARY(fdim) BINARY(nextafter)

UNARY(rsqrt) UNARY(rcbrt) UNARY(sinpi) UNARY(cospi)
UNARY(erfinv) UNARY(erfcinv) UNARY(erfcx) UNARY(normcdf) UNARY(normcdfinv)
UNARY(j0) UNARY(j1) UNARY(y0) UNARY(y1) UNARY(cyl_bessel_i0) UNARY(cyl_bessel_i1)

PLAIN(INT, ilogb, ONE)
PLAIN(LONG_LONG, llrint, ONE)
PLAIN(LONG_LONG, llround, ONE)
FUNCTION(LONG, lrint, ONE, LIBDEVICE(llrintf), LIBDEVICE(llrint))
FUNCTION(LONG, lround, ONE, LIBDEVICE(llroundf), LIBDEVICE(llround))
PLAIN(SAME, ldexp, AND_INT)
PLAIN(SAME, scalbn, AND_INT)
PLAIN(SAME, frexp, AND_INT_OUT)
PLAIN(SAME, modf, AND_OUT)
PLAIN(SAME, remquo, TWO_AND_INT_OUT)
PLAIN(VOID, sincospi, AND_TWO_OUT)
PLAIN(SAME, jn, ORDER_AND_ONE)
PLAIN(SAME, yn, ORDER_AND_ONE)

// These have no overload.
#define NORM(name, parameters) \
    float name##f parameters(float) LIBDEVICE(name##f); \
    double name parameters(double) LIBDEVICE(name);

NORM(rhypot, TWO)
NORM(norm3d, THREE) NORM(rnorm3d, THREE)
NORM(norm4d, FOUR) NORM(rnorm4d, FOUR)
NORM(norm, ARRAY) NORM(rnorm, ARRAY)

float nanf(const char *tag) LIBDEVICE(nanf);
double nan(const char *tag) LIBDEVICE(nan);

int __raddle_clamp_to_int(long n) { return (int)max(min(n, 2147483647l), -2147483648l); }
float scalblnf(float x, long n) { return scalbn(x, __raddle_clamp_to_int(n)); }
float scalbln(float x, long n) { return scalbn(x, __raddle_clamp_to_int(n)); }
double scalbln(double x, long n) { return scalbn(x, __raddle_clamp_to_int(n)); }
