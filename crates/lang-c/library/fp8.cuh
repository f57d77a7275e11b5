// <cuda_fp8.h>: the 8-bit floats E4M3 and E5M2. They only convert. Instructions for that came with sm_89.

typedef U8 __nv_fp8_storage_t;
typedef U16 __nv_fp8x2_storage_t;
typedef U32 __nv_fp8x4_storage_t;

enum __nv_saturation_t { __raddle_overflows, __raddle_saturates };
static constexpr __nv_saturation_t __NV_NOSAT = (__nv_saturation_t)0;
static constexpr __nv_saturation_t __NV_SATFINITE = (__nv_saturation_t)1;

enum __nv_fp8_interpretation_t { __raddle_e4m3, __raddle_e5m2 };
static constexpr __nv_fp8_interpretation_t __NV_E4M3 = (__nv_fp8_interpretation_t)0;
static constexpr __nv_fp8_interpretation_t __NV_E5M2 = (__nv_fp8_interpretation_t)1;

#define MODES __nv_saturation_t saturation, __nv_fp8_interpretation_t format
#define HAS_FP8 (__raddle_arch >= 890)

#define FP8_INSTRUCTIONS(format) \
    U16 __raddle_to_##format(float high, float low) NVVM("ff.to." #format "x2.rn"); \
    U16 __raddle_to_##format(__raddle_halves) NVVM("f16x2.to." #format "x2.rn"); \
    __raddle_halves __raddle_from_##format(U16) NVVM(#format "x2.to.f16x2.rn");

FP8_INSTRUCTIONS(e4m3)
FP8_INSTRUCTIONS(e5m2)

#define BY_FORMAT(way, ...) \
    (format == __NV_E4M3 ? __raddle_##way##_e4m3(__VA_ARGS__) : __raddle_##way##_e5m2(__VA_ARGS__))

// To 8 bits.

// The code after the largest number is NaN in E4M3, and infinity in E5M2.
U8 __raddle_round_to_fp8(double x, MODES) {
    const int fraction = format == __NV_E4M3 ? 3 : 2, bias = format == __NV_E4M3 ? 7 : 15, dropped = 52 - fraction;
    const U32 largest = format == __NV_E4M3 ? 0x7e : 0x7b;
    U64 bits = BITS(U64, x), magnitude = bits << 1 >> 1;
    U32 code;
    if (magnitude < (U64)(1024 - bias) << 52) {
        // In a sum with this power of two, the last place is that of the subnormals.
        code = (U32)BITS(U64, __dadd_rn(fabs(x), BITS(double, (U64)(1024 - bias + dropped) << 52)));
    } else {
        U64 rounded = magnitude + (1ull << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
        code = min((U32)(rounded >> dropped) - ((1023 - bias) << fraction), largest + (saturation == __NV_NOSAT));
    }
    return x != x ? 0x7f : code | (U32)(bits >> 63) << 7;
}

// Only from a `double` does a NaN keep its sign, and a bit of its payload.
U8 __nv_cvt_double_to_fp8(double x, MODES) {
    if (x != x) return BITS(U64, x) >> 63 << 7 | (format == __NV_E4M3 ? 0x7f : 0x7e | (BITS(U64, x) >> 50 & 1));
    return __raddle_round_to_fp8(x, saturation, format);
}

#define FP8_PAIR(convert, low, high) (convert(low, saturation, format) | convert(high, saturation, format) << 8)

U16 __nv_cvt_double2_to_fp8x2(double2 a, MODES) { return FP8_PAIR(__nv_cvt_double_to_fp8, a.x, a.y); }

U16 __nv_cvt_float2_to_fp8x2(float2 a, MODES) {
    if (HAS_FP8) {
        if (saturation == __NV_SATFINITE) return BY_FORMAT(to, a.y, a.x);
    }
    return FP8_PAIR(__raddle_round_to_fp8, a.x, a.y);
}

U16 __nv_cvt_halfraw2_to_fp8x2(__half2_raw a, MODES) {
    if (HAS_FP8) {
        if (saturation == __NV_SATFINITE) return BY_FORMAT(to, BITS(__raddle_halves, a));
    }
    return FP8_PAIR(__raddle_round_to_fp8, (float)BITS(_Float16, a.x), (float)BITS(_Float16, a.y));
}

U16 __nv_cvt_bfloat16raw2_to_fp8x2(__nv_bfloat162_raw a, MODES) {
    return __nv_cvt_float2_to_fp8x2(__bfloat1622float2(a), saturation, format);
}

U8 __nv_cvt_float_to_fp8(float a, MODES) { return __nv_cvt_float2_to_fp8x2(make_float2(a, 0), saturation, format); }

U8 __nv_cvt_halfraw_to_fp8(__half_raw a, MODES) {
    return __nv_cvt_halfraw2_to_fp8x2(BITS(__half2_raw, (U32)a.x), saturation, format);
}

U8 __nv_cvt_bfloat16raw_to_fp8(__nv_bfloat16_raw a, MODES) {
    return __nv_cvt_float_to_fp8((float)BITS(__bf16, a.x), saturation, format);
}

// From 8 bits. E5M2 is the upper byte of a half, and E4M3 is a half whose exponent is 8 too small.

__half_raw __nv_cvt_fp8_to_halfraw(U8 code, __nv_fp8_interpretation_t format) {
    if (HAS_FP8) return BITS(__half_raw, (U16)BITS(U32, BY_FORMAT(from, code)));
    else {
        U16 magnitude = code & 0x7f, bits = code << 8;
        if (format == __NV_E4M3) {
            _Float16 tiny = BITS(_Float16, (U16)((bits & 0x8000) | magnitude << 7));
            bits = BITS(U16, (_Float16)(tiny * (_Float16)256));
        }
        return BITS(__half_raw, (U16)(magnitude > (format == __NV_E4M3 ? 0x7e : 0x7c) ? 0x7fff : bits));
    }
}

__half2_raw __nv_cvt_fp8x2_to_halfraw2(U16 codes, __nv_fp8_interpretation_t format) {
    if (HAS_FP8) return BITS(__half2_raw, BY_FORMAT(from, codes));
    else return __half2(__nv_cvt_fp8_to_halfraw(codes, format), __nv_cvt_fp8_to_halfraw(codes >> 8, format));
}

__nv_bfloat16_raw __nv_cvt_fp8_to_bf16raw(U8 code, __nv_fp8_interpretation_t format) {
    return __float2bfloat16_rz(__half2float(__nv_cvt_fp8_to_halfraw(code, format)));
}

__nv_bfloat162_raw __nv_cvt_fp8x2_to_bf162raw(U16 codes, __nv_fp8_interpretation_t format) {
    return __float22bfloat162_rn(__half22float2(__nv_cvt_fp8x2_to_halfraw2(codes, format)));
}

// The types. Their constructors saturate, and no conversion is implicit.

#define FP8_FROM(Self, T, function, format, value) \
    explicit Self(T a) : __x(__nv_cvt_##function(value, __NV_SATFINITE, format)) {}

#define FP8_TO(T, format) explicit operator T() const { return (T)__half(__nv_cvt_fp8_to_halfraw(__x, format)); }
#define FP8_INTEGER(Self, T, format) FP8_FROM(Self, T, float_to_fp8, format, (float)a) FP8_TO(T, format)

#define ONE_FP8(Self, format) \
    struct Self { \
        U8 __x; \
        Self() = default; \
        FP8_FROM(Self, __half, halfraw_to_fp8, format, a) \
        FP8_FROM(Self, __nv_bfloat16, bfloat16raw_to_fp8, format, a) \
        FP8_FROM(Self, float, float_to_fp8, format, a) \
        FP8_FROM(Self, double, double_to_fp8, format, a) \
        FP8_INTEGER(Self, short, format) FP8_INTEGER(Self, U16, format) \
        FP8_INTEGER(Self, int, format) FP8_INTEGER(Self, U32, format) \
        FP8_INTEGER(Self, long, format) FP8_INTEGER(Self, ULONG, format) \
        FP8_INTEGER(Self, S64, format) FP8_INTEGER(Self, U64, format) \
        FP8_TO(char, format) FP8_TO(signed char, format) FP8_TO(U8, format) \
        FP8_TO(__half, format) FP8_TO(float, format) FP8_TO(double, format) \
        explicit operator __nv_bfloat16() const { return __nv_cvt_fp8_to_bf16raw(__x, format); } \
        explicit operator bool() const { return (__x & 0x7f) != 0; } \
    };

#define TWO_FP8(Self, format) \
    struct __align__(2) Self { \
        U16 __x; \
        Self() = default; \
        FP8_FROM(Self, __half2, halfraw2_to_fp8x2, format, a) \
        FP8_FROM(Self, __nv_bfloat162, bfloat16raw2_to_fp8x2, format, a) \
        FP8_FROM(Self, float2, float2_to_fp8x2, format, a) \
        FP8_FROM(Self, double2, double2_to_fp8x2, format, a) \
        explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, format); } \
        explicit operator __nv_bfloat162() const { return __nv_cvt_fp8x2_to_bf162raw(__x, format); } \
        explicit operator float2() const { return __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format)); } \
    };

#define JOIN(Two, low, high) __x(Two(low).__x | (U32)Two(high).__x << 16) {}
#define FP8_FROM_FOUR(Self, Two, T, make) explicit Self(T a) : JOIN(Two, make(a.x, a.y), make(a.z, a.w))

#define FOUR_FP8(Self, Two, format) \
    struct __align__(4) Self { \
        U32 __x; \
        Self() = default; \
        explicit Self(__half2 low, __half2 high) : JOIN(Two, low, high) \
        explicit Self(__nv_bfloat162 low, __nv_bfloat162 high) : JOIN(Two, low, high) \
        FP8_FROM_FOUR(Self, Two, float4, make_float2) \
        FP8_FROM_FOUR(Self, Two, double4, make_double2) \
        FP8_FROM_FOUR(Self, Two, double4_16a, make_double2) \
        FP8_FROM_FOUR(Self, Two, double4_32a, make_double2) \
        explicit operator float4() const { \
            float2 low = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format)); \
            float2 high = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x >> 16, format)); \
            return make_float4(low.x, low.y, high.x, high.y); \
        } \
    };

#define FP8_TYPES(name, format) \
    ONE_FP8(__nv_fp8_##name, format) \
    TWO_FP8(__nv_fp8x2_##name, format) \
    FOUR_FP8(__nv_fp8x4_##name, __nv_fp8x2_##name, format)

FP8_TYPES(e4m3, __NV_E4M3)
FP8_TYPES(e5m2, __NV_E5M2)
