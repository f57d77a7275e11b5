// <cuda_fp16.h>: the format of `__half`, for `short_types.cuh` and `short_arithmetic.cuh`.

struct __nv_bfloat16;
typedef _Float16 __raddle_halves __attribute__((vector_size(4)));

// The structs, and the types of the IR that they hold.
#define ONE_LANE __half
#define TWO_LANES __half2
#define ONE_RAW __half_raw
#define TWO_RAW __half2_raw
#define LANE _Float16
#define LANES __raddle_halves

// The other format, which converts only explicitly.
#define OTHER __nv_bfloat16
#define OTHER_LANE __bf16
#define OTHER_FORMAT "bf16"

#define NAMED(before, after) before##half##after
#define SPREAD __half2half2
#define FORMAT "f16"
#define INFINITE_BITS 0x7c00

// Whether the target has every instruction for the format, and whether `cvt` can put a byte in a wider register.
#define IS_NATIVE true
#define HAS_BYTES true

// As an instruction, which only ptxas may fuse with a sum. That keeps NVRTC's results in the simulator.
#define MULTIPLY(T, Lanes, Word, constraint, type) INSTRUCTION(T, Word, constraint, "mul." type)

// An integer as a `float` that is odd if it is inexact, and so may be rounded again.
#define ROUND_TO_ODD(T, name) \
    float __raddle_##name##_toward_zero(T) NVVM(#name "2f.rz"); \
    float __raddle_##name##_down(T) NVVM(#name "2f.rm"); \
    float __raddle_##name##_up(T) NVVM(#name "2f.rp"); \
    float __raddle_odd_##name(T a) { \
        bool is_inexact = __raddle_##name##_down(a) != __raddle_##name##_up(a); \
        return BITS(float, BITS(U32, __raddle_##name##_toward_zero(a)) | is_inexact); \
    }

ROUND_TO_ODD(S64, ll)
ROUND_TO_ODD(U64, ull)

// No half is subnormal as a `float`, so the approximations may flush.
#define FLUSHING(name) float __raddle_flushing_##name(float) NVVM(#name ".approx.ftz.f");

FLUSHING(rcp) FLUSHING(sqrt) FLUSHING(rsqrt) FLUSHING(ex2) FLUSHING(lg2)

// The approximate quotient rounds rightly unless it is tiny. Then one step of Newton's mends it.
float __raddle_divide_half(float a, float b) {
    float reciprocal = __raddle_flushing_rcp(b), quotient = a * reciprocal;
    U16 magnitude = BITS(U16, (_Float16)quotient) & 0x7fff;
    return magnitude != 0 && magnitude < 0x8f ? fmaf(reciprocal, fmaf(-b, quotient, a), quotient) : quotient;
}
