// Operations on floats that name their rounding or are approximate, and conversions.
//
// Those on `float` go through libdevice, which makes them follow `--ftz`.

#define ROUNDED(suffix, modifier, Result, name, parameters) Result __##name##suffix parameters LIBDEVICE(name##suffix);

#define ARITHMETIC(T, letter) \
    EACH_ROUNDING(ROUNDED, T, letter##add, (T, T)) \
    EACH_ROUNDING(ROUNDED, T, letter##sub, (T, T)) \
    EACH_ROUNDING(ROUNDED, T, letter##mul, (T, T)) \
    EACH_ROUNDING(ROUNDED, T, letter##div, (T, T)) \
    EACH_ROUNDING(ROUNDED, T, letter##rcp, (T)) \
    EACH_ROUNDING(ROUNDED, T, letter##sqrt, (T))

ARITHMETIC(float, f)
ARITHMETIC(double, d)
EACH_ROUNDING(ROUNDED, float, fmaf, (float, float, float))
EACH_ROUNDING(ROUNDED, float, fmaf_ieee, (float, float, float))
EACH_ROUNDING(ROUNDED, double, fma, (double, double, double))
float __frsqrt_rn(float) LIBDEVICE(frsqrt_rn);
float __saturatef(float) LIBDEVICE(saturatef);

// Approximations.

float __sinf(float) LIBDEVICE(fast_sinf);
float __cosf(float) LIBDEVICE(fast_cosf);
float __tanf(float) LIBDEVICE(fast_tanf);
float __tanhf(float) LIBDEVICE(fast_tanhf);
float __expf(float) LIBDEVICE(fast_expf);
float __exp10f(float) LIBDEVICE(fast_exp10f);
float __logf(float) LIBDEVICE(fast_logf);
float __log2f(float) LIBDEVICE(fast_log2f);
float __log10f(float) LIBDEVICE(fast_log10f);
float __powf(float, float) LIBDEVICE(fast_powf);
float __fdividef(float, float) LIBDEVICE(fast_fdividef);
void __sincosf(float, float *sine, float *cosine) LIBDEVICE(fast_sincosf);

// Conversions.

#define TO_INTEGER(T, name) \
    EACH_ROUNDING(ROUNDED, T, float2##name, (float)) EACH_ROUNDING(ROUNDED, T, double2##name, (double))

TO_INTEGER(int, int)
TO_INTEGER(U32, uint)
TO_INTEGER(S64, ll)
TO_INTEGER(U64, ull)
EACH_ROUNDING(ROUNDED, float, int2float, (int))
EACH_ROUNDING(ROUNDED, float, uint2float, (U32))
EACH_ROUNDING(ROUNDED, float, ll2float, (S64))
EACH_ROUNDING(ROUNDED, float, ull2float, (U64))
EACH_ROUNDING(ROUNDED, float, double2float, (double))
EACH_ROUNDING(ROUNDED, double, ll2double, (S64))
EACH_ROUNDING(ROUNDED, double, ull2double, (U64))
double __int2double_rn(int) NVVM("i2d.rn");
double __uint2double_rn(U32) NVVM("ui2d.rn");

// The same bits as another type.

int __float_as_int(float) NVVM("bitcast.f2i");
U32 __float_as_uint(float) NVVM("bitcast.f2i");
float __int_as_float(int) NVVM("bitcast.i2f");
float __uint_as_float(U32) NVVM("bitcast.i2f");
S64 __double_as_longlong(double) NVVM("bitcast.d2ll");
double __longlong_as_double(S64) NVVM("bitcast.ll2d");
int __double2hiint(double) NVVM("d2i.hi");
int __double2loint(double) NVVM("d2i.lo");
double __raddle_double_of(int low, int high) NVVM("lohi.i2d");
double __hiloint2double(int high, int low) { return __raddle_double_of(low, high); }
