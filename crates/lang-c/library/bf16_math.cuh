// What `__nv_bfloat16` computes in its own way.

// Results that are clamped to [0, 1]. PTX has no `.sat` for bfloat.

#define SATURATING_BFLOATS(T, Lanes, two, type, Word, ...) \
    T __raddle_saturate(T a) { return __hmin##two(__hmax##two(a, ZERO(T, Word)), BITS(T, (Word)0x3f803f80)); } \
    T __hadd##two##_sat(T a, T b) { return __raddle_saturate(a + b); } \
    T __hsub##two##_sat(T a, T b) { return __raddle_saturate(a - b); } \
    T __hmul##two##_sat(T a, T b) { return __raddle_saturate(a * b); } \
    T __hfma##two##_sat(T a, T b, T c) { return __raddle_saturate(__hfma##two(a, b, c)); }

EACH_WIDTH(SATURATING_BFLOATS, )

float __raddle_approximate_tanh(float) NVVM("tanh.approx.f32");

float __raddle_approximate_rcp(float x) {
    asm("rcp.approx.f32 %0, %1;" : "=f"(x) : "f"(x));
    return x;
}

// The approximation of 10^x ends on the wrong side of a tie at one argument.
__nv_bfloat16 __raddle_mend_exp10(__nv_bfloat16 result, __nv_bfloat16 a) {
    return __ushort_as_bfloat16(a.__x == 0xbc95 ? 0x3f75 : result.__x);
}

__nv_bfloat162 __raddle_mend_exp10(__nv_bfloat162 result, __nv_bfloat162 a) {
    return __nv_bfloat162(__raddle_mend_exp10(result.x, a.x), __raddle_mend_exp10(result.y, a.y));
}

THROUGH_FLOAT(rcp, __raddle_approximate_rcp(x), )
THROUGH_FLOAT(sqrt, __raddle_approximate_sqrt(x), )
THROUGH_FLOAT(rsqrt, __raddle_approximate_rsqrt(x), )
THROUGH_FLOAT(exp2, __raddle_approximate_ex2(x), )
THROUGH_FLOAT(exp, __raddle_approximate_ex2(x * (LOG2_E + 0x1p-23f)), )
THROUGH_FLOAT(exp10, __raddle_approximate_ex2(x * LOG2_10), result = __raddle_mend_exp10(result, a);)
THROUGH_FLOAT(log2, __raddle_approximate_lg2(x), )
THROUGH_FLOAT(log, __raddle_approximate_lg2(x) * LN_2, )
THROUGH_FLOAT(log10, __raddle_approximate_lg2(x) * LOG10_2, )
THROUGH_FLOAT(sin, sinf(x), )
THROUGH_FLOAT(cos, cosf(x), )
THROUGH_FLOAT(tanh, __raddle_arch >= 750 ? __raddle_approximate_tanh(x) : tanhf(x), )
EACH_WIDTH(APPROXIMATE_TANH, )
