// A 16-bit float and a pair of them: the types, their conversions, and their moves. This is read once for each format.

#define WIDEN(bits) ((float)BITS(LANE, bits))
#define ROUND(value) BITS(ONE_LANE, (LANE)(value))

// These saturate, which the conversions of the IR do not promise.
#define CONVERT_TO_INTEGER(bits, modifier, Register, type, constraint, is_direct) \
    Register result; \
    if (is_direct) asm("cvt." modifier "i." type "." FORMAT " %0, %1;" : constraint(result) : "h"(bits)); \
    else asm("cvt." modifier "i." type ".f32 %0, %1;" : constraint(result) : "f"(WIDEN(bits))); \
    return result;

struct __align__(2) ONE_RAW { U16 x; };
struct __align__(4) TWO_RAW { U16 x, y; };

// The many conversions make `h + 1.0f` ambiguous, as it is in NVIDIA's headers.
#define CONSTRUCT(T, through) ONE_LANE(T a) : __x(BITS(U16, IS_NATIVE ? (LANE)a : (LANE)through(a))) {}
#define TRUNCATE(T, ...) operator T() const { CONVERT_TO_INTEGER(__x, "rz", T, __VA_ARGS__, IS_NATIVE) }
#define TRUNCATE_TO_BYTE(T, type) operator T() const { CONVERT_TO_INTEGER(__x, "rz", int, type, "=r", HAS_BYTES) }

struct __align__(2) ONE_LANE {
    U16 __x;

    ONE_LANE() = default;
    constexpr ONE_LANE(const ONE_RAW &raw) : __x(raw.x) {}
    ONE_LANE(float a) : __x(BITS(U16, (LANE)a)) {}
    ONE_LANE(double a) : __x(BITS(U16, (LANE)a)) {}
    CONSTRUCT(short, (float)) CONSTRUCT(U16, (float)) CONSTRUCT(int, ) CONSTRUCT(U32, )
    CONSTRUCT(long, __raddle_odd_ll) CONSTRUCT(ULONG, __raddle_odd_ull)
    CONSTRUCT(S64, __raddle_odd_ll) CONSTRUCT(U64, __raddle_odd_ull)

    explicit ONE_LANE(const OTHER &other) {
        U16 bits = *(const U16 *)&other;
        if (__raddle_arch >= 900) asm("cvt.rn." FORMAT "." OTHER_FORMAT " %0, %1;" : "=h"(__x) : "h"(bits));
        else __x = BITS(U16, (LANE)(float)BITS(OTHER_LANE, bits));
    }

    operator ONE_RAW() const { return BITS(ONE_RAW, __x); }
    operator float() const { return WIDEN(__x); }
    operator bool() const { return (__x & 0x7fff) != 0; }
    TRUNCATE_TO_BYTE(char, "s8") TRUNCATE_TO_BYTE(signed char, "s8") TRUNCATE_TO_BYTE(U8, "u8")
    TRUNCATE(short, "s16", "=h") TRUNCATE(U16, "u16", "=h")
    TRUNCATE(int, "s32", "=r") TRUNCATE(U32, "u32", "=r")
    TRUNCATE(long, "s64", "=l") TRUNCATE(ULONG, "u64", "=l")
    TRUNCATE(S64, "s64", "=l") TRUNCATE(U64, "u64", "=l")
};

struct __align__(4) TWO_LANES {
    ONE_LANE x, y;

    TWO_LANES() = default;
    constexpr TWO_LANES(const ONE_LANE &low, const ONE_LANE &high) : x(low), y(high) {}
    TWO_LANES(const TWO_RAW &raw) : x(BITS(ONE_LANE, raw.x)), y(BITS(ONE_LANE, raw.y)) {}

    operator TWO_RAW() const { return BITS(TWO_RAW, *this); }
};

typedef ONE_LANE NAMED(nv_, );
typedef TWO_LANES NAMED(nv_, 2);

// The same bits as another type.

short NAMED(__, _as_short)(ONE_LANE a) { return (short)a.__x; }
U16 NAMED(__, _as_ushort)(ONE_LANE a) { return a.__x; }
ONE_LANE NAMED(__short_as_, )(short bits) { return BITS(ONE_LANE, bits); }
ONE_LANE NAMED(__ushort_as_, )(U16 bits) { return BITS(ONE_LANE, bits); }

// To and from other floats.

float NAMED(__, 2float)(ONE_LANE a) { return WIDEN(a.__x); }
float __low2float(TWO_LANES a) { return WIDEN(a.x.__x); }
float __high2float(TWO_LANES a) { return WIDEN(a.y.__x); }
float2 NAMED(__, 22float2)(TWO_LANES a) { return make_float2(WIDEN(a.x.__x), WIDEN(a.y.__x)); }

ONE_LANE NAMED(__float2, )(float a) { return ROUND(a); }
ONE_LANE NAMED(__float2, _rn)(float a) { return ROUND(a); }
ONE_LANE NAMED(__double2, )(double a) { return ROUND(a); }
TWO_LANES NAMED(__float2, 2_rn)(float a) { return TWO_LANES(ROUND(a), ROUND(a)); }

LANES NAMED(__raddle_round_two_, )(float high, float low) NVVM("ff2" FORMAT "x2.rn");

TWO_LANES NAMED(__floats2, 2_rn)(float low, float high) {
    if (__raddle_arch >= 800) return BITS(TWO_LANES, NAMED(__raddle_round_two_, )(high, low));
    else return TWO_LANES(ROUND(low), ROUND(high));
}

TWO_LANES NAMED(__float22, 2_rn)(float2 a) { return NAMED(__floats2, 2_rn)(a.x, a.y); }

// To and from integers, and directed rounding. Two roundings in one direction give what one would, so a target that
// lacks the instruction goes through `float`. That happens only to bfloat, which is the upper half of a `float`.

#define ROUND_DIRECTED(suffix, modifier, T, name, type, constraint, otherwise) \
    ONE_LANE NAMED(__##name##2, suffix)(T a) { \
        U16 bits; \
        if (IS_NATIVE) asm("cvt." modifier "." FORMAT "." type " %0, %1;" : "=h"(bits) : constraint(a)); \
        else bits = otherwise(name, suffix); \
        return BITS(ONE_LANE, bits); \
    }

#define IS_AWAY_FROM_ZERO_rz false
#define IS_AWAY_FROM_ZERO_rd (a < 0)
#define IS_AWAY_FROM_ZERO_ru (a > 0)
#define UPPER_HALF(name, suffix) a != a ? 0x7fff : (BITS(U32, a) + (IS_AWAY_FROM_ZERO##suffix ? 0xffff : 0)) >> 16
#define EXACT_FLOAT(name, suffix) NAMED(__float2, suffix)(a).__x
#define ROUNDED_FLOAT(name, suffix) NAMED(__float2, suffix)(__##name##2float##suffix(a)).__x

EACH_DIRECTED(ROUND_DIRECTED, float, float, "f32", "f", UPPER_HALF)

#define ROUND_TO_INTEGER(suffix, modifier, T, name, type, constraint) \
    T NAMED(__, 2##name##suffix)(ONE_LANE a) { CONVERT_TO_INTEGER(a.__x, modifier, T, type, constraint, IS_NATIVE) }

#define INTEGER_CONVERSIONS(T, name, type, input, output, otherwise) \
    EACH_ROUNDING(ROUND_TO_INTEGER, T, name, type, output) \
    ONE_LANE NAMED(__##name##2, _rn)(T a) { return ONE_LANE(a); } \
    EACH_DIRECTED(ROUND_DIRECTED, T, name, type, input, otherwise)

INTEGER_CONVERSIONS(short, short, "s16", "h", "=h", EXACT_FLOAT)
INTEGER_CONVERSIONS(U16, ushort, "u16", "h", "=h", EXACT_FLOAT)
INTEGER_CONVERSIONS(int, int, "s32", "r", "=r", ROUNDED_FLOAT)
INTEGER_CONVERSIONS(U32, uint, "u32", "r", "=r", ROUNDED_FLOAT)
INTEGER_CONVERSIONS(S64, ll, "s64", "l", "=l", ROUNDED_FLOAT)
INTEGER_CONVERSIONS(U64, ull, "u64", "l", "=l", ROUNDED_FLOAT)
signed char NAMED(__, 2char_rz)(ONE_LANE a) { return a; }
U8 NAMED(__, 2uchar_rz)(ONE_LANE a) { return a; }

// Between lanes.

TWO_LANES NAMED(make_, 2)(ONE_LANE low, ONE_LANE high) { return TWO_LANES(low, high); }
TWO_LANES NAMED(__halves2, 2)(ONE_LANE low, ONE_LANE high) { return TWO_LANES(low, high); }
TWO_LANES SPREAD(ONE_LANE a) { return TWO_LANES(a, a); }
ONE_LANE NAMED(__low2, )(TWO_LANES a) { return a.x; }
ONE_LANE NAMED(__high2, )(TWO_LANES a) { return a.y; }
TWO_LANES NAMED(__low2, 2)(TWO_LANES a) { return TWO_LANES(a.x, a.x); }
TWO_LANES NAMED(__high2, 2)(TWO_LANES a) { return TWO_LANES(a.y, a.y); }
TWO_LANES NAMED(__lows2, 2)(TWO_LANES a, TWO_LANES b) { return TWO_LANES(a.x, b.x); }
TWO_LANES NAMED(__highs2, 2)(TWO_LANES a, TWO_LANES b) { return TWO_LANES(a.y, b.y); }
TWO_LANES __lowhigh2highlow(TWO_LANES a) { return TWO_LANES(a.y, a.x); }

// Between threads.

#define SHUFFLE_LANES(name, Lane) \
    ONE_LANE name(U32 mask, ONE_LANE a, Lane lane, int width = 32) { \
        return BITS(ONE_LANE, (U16)name(mask, (U32)a.__x, lane, width)); \
    } \
    TWO_LANES name(U32 mask, TWO_LANES a, Lane lane, int width = 32) { \
        return BITS(TWO_LANES, name(mask, BITS(U32, a), lane, width)); \
    }

SHUFFLE_LANES(__shfl_sync, int)
SHUFFLE_LANES(__shfl_up_sync, U32)
SHUFFLE_LANES(__shfl_down_sync, U32)
SHUFFLE_LANES(__shfl_xor_sync, int)
