// <cuda_bf16.h>: the format of `__nv_bfloat16`. `fp16.cuh` says what these macros mean.

typedef __bf16 __raddle_bfloats __attribute__((vector_size(4)));

#undef ONE_LANE
#undef TWO_LANES
#undef ONE_RAW
#undef TWO_RAW
#undef LANE
#undef LANES
#undef OTHER
#undef OTHER_LANE
#undef OTHER_FORMAT
#undef NAMED
#undef SPREAD
#undef FORMAT
#undef INFINITE_BITS
#undef IS_NATIVE
#undef HAS_BYTES
#undef MULTIPLY

#define ONE_LANE __nv_bfloat16
#define TWO_LANES __nv_bfloat162
#define ONE_RAW __nv_bfloat16_raw
#define TWO_RAW __nv_bfloat162_raw
#define LANE __bf16
#define LANES __raddle_bfloats
#define OTHER __half
#define OTHER_LANE _Float16
#define OTHER_FORMAT "f16"
#define NAMED(before, after) before##bfloat16##after
#define SPREAD __bfloat162bfloat162
#define FORMAT "bf16"
#define INFINITE_BITS 0x7f80
#define IS_NATIVE (__raddle_arch >= 900)
#define HAS_BYTES false
#define MULTIPLY(T, Lanes, Word, constraint, type) NATIVE(T, Lanes, *)

#define APPROXIMATE(name) float __raddle_approximate_##name(float) NVVM(#name ".approx.f");

APPROXIMATE(sqrt) APPROXIMATE(rsqrt) APPROXIMATE(ex2) APPROXIMATE(lg2)

// `div.approx` gives zero for a divisor above 2^126.
float __raddle_divide_bfloat16(float a, float b) {
    asm("{ .reg .pred huge; .reg .f32 divisor; abs.f32 divisor, %2; setp.ge.f32 huge, divisor, 0f7E800000; "
        "mov.f32 divisor, %2; @huge mul.rn.f32 divisor, divisor, 0f3E800000; div.approx.f32 %0, %1, divisor; "
        "@huge mul.rn.f32 %0, %0, 0f3E800000; }" : "=f"(a) : "f"(a), "f"(b));
    return a;
}
