// `numeric_limits`, in `std` and in `cuda::std`.

#define LIMITS(T, integer, least, smallest, largest, precision, step, infinite, not_a_number) \
    template <> struct numeric_limits<T> { \
        static constexpr bool is_specialized = true; \
        static constexpr bool is_integer = integer; \
        static constexpr bool is_signed = least < 0; \
        static constexpr bool has_infinity = !integer; \
        static constexpr bool has_quiet_NaN = !integer; \
        static constexpr int digits = precision; \
        static constexpr T lowest() { return least; } \
        static constexpr T min() { return smallest; } \
        static constexpr T max() { return largest; } \
        static constexpr T epsilon() { return step; } \
        static constexpr T infinity() { return infinite; } \
        static constexpr T quiet_NaN() { return not_a_number; } \
    };

#define SIGNED_LIMITS(T, bits, largest) LIMITS(T, true, -largest - 1, -largest - 1, largest, bits - 1, 0, 0, 0)
#define INTEGER_LIMITS(T, bits, largest) \
    SIGNED_LIMITS(signed T, bits, largest) LIMITS(unsigned T, true, 0, 0, (unsigned T)-1, bits, 0, 0, 0)
#define FLOATING_LIMITS(T, smallest, largest, precision, step) \
    LIMITS(T, false, -largest, smallest, largest, precision, step, __builtin_inff(), __builtin_nanf(""))

#define NUMERIC_LIMITS \
    template <typename T> struct numeric_limits { static constexpr bool is_specialized = false; }; \
    SIGNED_LIMITS(char, 8, 0x7f) \
    INTEGER_LIMITS(char, 8, 0x7f) \
    INTEGER_LIMITS(short, 16, 0x7fff) \
    INTEGER_LIMITS(int, 32, 0x7fffffff) \
    INTEGER_LIMITS(long, 64, 0x7fffffffffffffff) \
    INTEGER_LIMITS(long long, 64, 0x7fffffffffffffff) \
    FLOATING_LIMITS(float, 0x1p-126f, 0x1.fffffep127f, 24, 0x1p-23f) \
    FLOATING_LIMITS(double, 0x1p-1022, 0x1.fffffffffffffp1023, 53, 0x1p-52)

namespace std { NUMERIC_LIMITS }
namespace cuda { namespace std { NUMERIC_LIMITS } }
