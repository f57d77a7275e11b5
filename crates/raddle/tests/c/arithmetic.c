#include "check.h"
#include <complex.h>
#include <float.h>
#include <limits.h>
#include <stdint.h>

// Once folded by the parser, and once at run time.
#define BOTH(a, operator, b, result) (CHECK((a operator b) == result), CHECK((OPAQUE(a) operator OPAQUE(b)) == result))

static void conversions(void) {
    CHECK(HAS_TYPE((char)1 + (char)1, int) && HAS_TYPE(1u + 1L, long) && HAS_TYPE(1UL + 1LL, unsigned long long));
    CHECK(HAS_TYPE(2147483648, long) && HAS_TYPE(0x80000000, unsigned) && HAS_TYPE('a', int) && HAS_TYPE(1 << 1L, int));
    CHECK((1 > 7 ? 1.f : 7.f) - OPAQUE(1.0) == 6 && (1 && 2) + OPAQUE(0.5) == 1.5 && (0 ? 1 : 2) * OPAQUE(0.5) == 1);
    BOTH(-1, <, 1u, 0);
    BOTH(-1L, <, 1u, 1);
    BOTH(-7, /, 2, -3);
    BOTH(-7, %, 2, -1);
    BOTH(-8, >>, 1, -4);
    BOTH(0x80000000u, >>, 31, 1);
    BOTH(16777217, ==, 16777216.0f, 1);
    CHECK((_Bool)OPAQUE(0.5) == 1 && (_Bool)OPAQUE(256) == 1 && (unsigned char)OPAQUE(257) == 1);
    CHECK((double)OPAQUE(UINT64_MAX) == 0x1p64 && (uint64_t)OPAQUE(0x1p63) == 1ULL << 63);
    unsigned char byte = 200;
    CHECK((byte += 100) == 44 && (byte /= -1) == 212 && (byte *= 0.5) == 106);
    _Bool flag = 0;
    CHECK((flag += 2) == 1 && (flag--, flag) == 0 && (flag--, flag) == 1);
}

static void wide_numbers(void) {
    __int128 big = (__int128)OPAQUE(LONG_MAX) * 6;
    CHECK(big >> 64 == 2 && big / 3 == (__int128)LONG_MAX * 2 && -big % 4 == -2 && (double)big == 0x3p64);
    BOTH(1.0L, +, 0x1p-63L, 0x1.0000000000000002p0L);
    CHECK(sizeof(long double) == 16 && OPAQUE(1.0L) + LDBL_EPSILON / 4 == 1);
}

static void complex_numbers(void) {
    double complex z = OPAQUE(1.0) + 2 * I, w = 3 - OPAQUE(4.0) * I;
    CHECK(z * w == 11 + 2 * I && z * w / w == z && ~z == 1 - 2 * I && __imag__(z -= w) == 6);
    float complex f = w;
    __real__ f = 8;
    CHECK(f / 2 == 4 - 2 * I && (int)f == 8 && !!f && sizeof f == 8);
}

static void vectors(void) {
    typedef int quad __attribute__((vector_size(16)));
    quad a = {1, OPAQUE(2), 3}, b = a * 2 + 1, less = a < 3;
    CHECK(b[1] == 5 && b[3] == 1 && less[0] == -1 && less[2] == 0);
    b[OPAQUE(2)] = 9;
    CHECK(b[2] == 9);
}

static void builtins(void) {
    int sum;
    CHECK(__builtin_add_overflow(OPAQUE(INT_MAX), 1, &sum) && sum == INT_MIN);
    CHECK(!__builtin_sub_overflow(OPAQUE(1u), 2u, &sum) && sum == -1);
    CHECK(__builtin_clz(OPAQUE(1)) == 31 && __builtin_ctzll(OPAQUE(8)) == 3 && __builtin_popcount(OPAQUE(-1)) == 32);
    CHECK(__builtin_bswap16(OPAQUE(0x1234)) == 0x3412 && __builtin_ffs(OPAQUE(0)) == 0);
    CHECK(__builtin_isnan(OPAQUE(0.0) / 0.0) && __builtin_signbit(-OPAQUE(0.0)) && __builtin_expect(7, 0) == 7);
    CHECK(__builtin_types_compatible_p(const int, int) && __builtin_choose_expr(0, "no", 1));
}

#define NEAR(operator, limit) CHECK((a operator (limit)) == (a operator OPAQUE(limit)))
#define AROUND(limit) (NEAR(<, limit), NEAR(<=, limit), NEAR(>, limit), NEAR(>=, limit), NEAR(==, limit), NEAR(!=, limit))

// These become tests of the overflow flag.
static void ends_of_ranges(void) {
    static const long edges[] = {LONG_MIN, LONG_MIN + 1, LONG_MIN + 2, INT_MIN, -1, 0, 1, INT_MAX, LONG_MAX - 2, LONG_MAX - 1, LONG_MAX};
    for (int i = 0; i < 11 * 11; i++) {
        long a = OPAQUE(edges[i / 11]), b = OPAQUE(edges[i % 11]), wide;
        int x = a, y = b, narrow;
        CHECK(__builtin_add_overflow(a, b, &wide) == (OPAQUE(wide) != (__int128)a + b));
        CHECK(__builtin_sub_overflow(a, b, &wide) == (OPAQUE(wide) != (__int128)a - b));
        CHECK(__builtin_add_overflow(x, y, &narrow) == (OPAQUE(narrow) != (long)x + y));
        CHECK(__builtin_sub_overflow(x, y, &narrow) == (OPAQUE(narrow) != (long)x - y));
        AROUND(LONG_MIN), AROUND(LONG_MIN + 1), AROUND(LONG_MAX - 1), AROUND(LONG_MAX), AROUND(LONG_MAX / 2);
    }
}

int main(void) {
    conversions(), wide_numbers(), complex_numbers(), vectors(), builtins(), ends_of_ranges();
}
