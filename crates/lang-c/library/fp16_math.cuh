// What only `__half` has, or computes in its own way.

typedef __half half;
typedef __half __nv_half;
typedef __half2 half2;
typedef __half2 __nv_half2;
typedef __half_raw __nv_half_raw;
typedef __half2_raw __nv_half2_raw;

// Results that are clamped to [0, 1].

#define SATURATING_HALVES(T, Lanes, two, type, Word, constraint, ...) \
    T __hadd##two##_sat(T a, T b) INSTRUCTION(T, Word, constraint, "add.sat." type) \
    T __hsub##two##_sat(T a, T b) INSTRUCTION(T, Word, constraint, "sub.sat." type) \
    T __hmul##two##_sat(T a, T b) INSTRUCTION(T, Word, constraint, "mul.sat." type) \
    Lanes __raddle_fma_sat A_B_C(Lanes) NVVM("fma.rn.sat." type); \
    T __hfma##two##_sat A_B_C(T) { return BITS(T, __raddle_fma_sat BITS_A_B_C(Lanes)); }

EACH_WIDTH(SATURATING_HALVES, )

// The functions are computed in `float` and rounded once. At a few arguments that ends on the wrong side of a tie, so
// `NUDGE` adds `step` to the result where `key` is `where`. Those are given as bits, and are the ones in NVRTC's PTX.

#define NUDGER(T, Lanes, two, type, Word, constraint, ...) \
    T __raddle_one_if_equal(T a, T b) INSTRUCTION(T, Word, constraint, "set.eq." type "." type) \
    T __raddle_nudge(T result, T key, U32 where, U32 step) { \
        T is_there = __raddle_one_if_equal(key, BITS(T, (Word)(where * 0x10001))); \
        return __hfma##two(is_there, BITS(T, (Word)(step * 0x10001)), result); \
    } \
    T __raddle_magnitude(T a) { return __habs##two(a); } \
    T __raddle_with_sign_of(T a, T sign) { return BITS(T, (Word)(BITS(Word, a) | (BITS(Word, sign) & 0x80008000))); }

EACH_WIDTH(NUDGER, )

#define NUDGE(key, where, step) result = __raddle_nudge(result, key, where, step);

#define LOG2_E 1.44269502f
#define LOG2_10 3.32192802f
#define LN_2 0.693147182f
#define LOG10_2 0.301030010f

THROUGH_FLOAT(rcp, __raddle_flushing_rcp(x), )
THROUGH_FLOAT(sqrt, __raddle_flushing_sqrt(x), )
THROUGH_FLOAT(rsqrt, __raddle_flushing_rsqrt(x), )
THROUGH_FLOAT(tanh, tanhf(x), )
EACH_WIDTH(APPROXIMATE_TANH, )

float __raddle_just_above(float x) { return fmaf(x, 0x1p-24f, x); }

THROUGH_FLOAT(exp2, __raddle_just_above(__raddle_flushing_ex2(x)), )
THROUGH_FLOAT(exp, __raddle_flushing_ex2(x * LOG2_E),
    NUDGE(a, 0x1f79, 0x9400) NUDGE(a, 0x25cf, 0x9400) NUDGE(a, 0xc13b, 0x0400) NUDGE(a, 0xc1ef, 0x0200))
THROUGH_FLOAT(exp10, __raddle_flushing_ex2(x * LOG2_10),
    NUDGE(a, 0x34de, 0x9800) NUDGE(a, 0x9766, 0x9000) NUDGE(a, 0x9972, 0x1000) NUDGE(a, 0xa5c4, 0x1000)
    NUDGE(a, 0xbf0a, 0x8100))
THROUGH_FLOAT(log2, __raddle_flushing_lg2(x), NUDGE(result, 0xa2e2, 0x8080) NUDGE(result, 0xbf46, 0x9400))
THROUGH_FLOAT(log, __raddle_flushing_lg2(x) * LN_2,
    NUDGE(a, 0x160d, 0x9c00) NUDGE(a, 0x3bfe, 0x8010) NUDGE(a, 0x3c0b, 0x8080) NUDGE(a, 0x6051, 0x1c00))
THROUGH_FLOAT(log10, __raddle_flushing_lg2(x) * LOG10_2,
    NUDGE(a, 0x338f, 0x1000) NUDGE(a, 0x33f8, 0x9000) NUDGE(a, 0x57e1, 0x9800) NUDGE(a, 0x719d, 0x9c00))

// The sine of `x` plus some quarter turns. A half is small enough for Cody and Waite's reduction by two parts of pi/2.
// What is left goes through the minimax polynomial of the sine or the cosine.
float __raddle_sine(float x, U32 quarters) {
    const float rounder = 0x1.8p23f;
    float shifted = fmaf(x, 0.636619747f, rounder), turns = shifted - rounder;
    float rest = fmaf(turns, -7.54978942e-8f, fmaf(turns, -1.57079625f, x)), square = rest * rest;
    quarters += BITS(U32, shifted);
    bool is_cosine = quarters & 1;
    float sum = is_cosine ? 2.44331571e-5f : -1.95152956e-4f;
    sum = fmaf(sum, square, is_cosine ? -1.38873163e-3f : 8.33216087e-3f);
    sum = fmaf(sum, square, is_cosine ? 4.16666456e-2f : -1.66666546e-1f);
    sum = fmaf(sum, square, is_cosine ? -0.5f : 0.0f);
    sum = fmaf(sum, is_cosine ? square : rest, is_cosine ? 1.0f : rest);
    return quarters & 2 ? -sum : sum;
}

THROUGH_FLOAT(cos, __raddle_sine(x, 1), NUDGE(__raddle_magnitude(a), 0x2b7c, 0x1000))
THROUGH_FLOAT(sin, __raddle_sine(x, 0),
    auto sign = result;
    result = __raddle_magnitude(result);
    NUDGE(__raddle_magnitude(a), 0x32b3, 0x0800) NUDGE(__raddle_magnitude(a), 0x5cb0, 0x9000)
    result = __raddle_with_sign_of(result, sign);)
