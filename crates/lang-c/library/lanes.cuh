// The SIMD intrinsics: operations on the two halves or the four bytes of a word, each on its own.
//
// The machine has few of PTX's video instructions, so most are arithmetic on the whole word. A test leaves its answer
// in the top bit of each lane. `tops` has those bits, and `ones` the lowest.

// The back end writes its own, shorter forms of `vadd` and `vsub`.
#define VIDEO(name, instruction) \
    U32 name(U32 a, U32 b) { \
        U32 result; \
        asm(instruction " %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(0)); \
        return result; \
    }

// A function of three words, bit by bit, as one instruction. `table` is the function applied to these three.
#define FIRST 0xf0
#define SECOND 0xcc
#define THIRD 0xaa
#define LOGIC(name, table) \
    U32 __raddle_##name(U32 a, U32 b, U32 c) { \
        asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(c) : "r"(a), "r"(b), "r"(c), "n"((table) & 0xff)); \
        return c; \
    }

// The carry out of a lane of `a + ~b`, given that into its top bit, says `a > b`. Signed lanes flip their tops.
#define MAJORITY(a, b, c) (((a) & (b)) | (((a) | (b)) & (c)))

LOGIC(above_u, MAJORITY(FIRST, ~SECOND, THIRD))
LOGIC(above_s, MAJORITY(~FIRST, SECOND, THIRD))
LOGIC(at_most_u, ~MAJORITY(FIRST, ~SECOND, THIRD))
LOGIC(at_most_s, ~MAJORITY(~FIRST, SECOND, THIRD))

// What went wrong in a sum or a difference, given its operands and its result.
LOGIC(carries, MAJORITY(FIRST, SECOND, ~THIRD))
LOGIC(borrows, MAJORITY(~FIRST, SECOND, THIRD))
LOGIC(sum_overflows, (FIRST ^ THIRD) & (SECOND ^ THIRD))
LOGIC(difference_overflows, (FIRST ^ THIRD) & (FIRST ^ SECOND))

LOGIC(select, (FIRST & SECOND) | (~FIRST & THIRD))

#define ANSWER(name, n, tops, test) \
    U32 __vcmp##name##n(U32 a, U32 b) { return __raddle_spread##n(test); } \
    U32 __vset##name##n(U32 a, U32 b) { return ((test) & tops) >> (32 / n - 1); }

#define ORDERED(test, a, b, tops) __raddle_##test(a, b, (a & ~tops) + (~b & ~tops))

#define PICK(name, sign, n, test) \
    U32 __v##name##sign##n(U32 a, U32 b) { \
        if (HAS_HALVES(n)) asm(#name "." #sign "16x2 %0, %1, %2;" : "=r"(b) : "r"(a), "r"(b)); \
        else b = __raddle_select(__vcmp##test##sign##n(a, b), a, b); \
        return b; \
    }

#define ORDER(sign, n, tops) \
    ANSWER(gt##sign, n, tops, ORDERED(above_##sign, a, b, tops)) \
    ANSWER(lt##sign, n, tops, ORDERED(above_##sign, b, a, tops)) \
    ANSWER(le##sign, n, tops, ORDERED(at_most_##sign, a, b, tops)) \
    ANSWER(ge##sign, n, tops, ORDERED(at_most_##sign, b, a, tops)) \
    PICK(max, sign, n, gt) \
    PICK(min, sign, n, lt)

// sm_90 adds and orders halves in one instruction.
#define HAS_HALVES(n) (n == 2 && __raddle_arch >= 900)

U32 __raddle_add_halves(U32 a, U32 b) {
    asm("add.s16x2 %0, %1, %2;" : "=r"(b) : "r"(a), "r"(b));
    return b;
}

U32 __raddle_negate_halves(U32 a) {
    asm("{ .reg .b16 low, high; mov.b32 {low, high}, %1; neg.s16 low, low; neg.s16 high, high; "
        "mov.b32 %0, {low, high}; }" : "=r"(a) : "r"(a));
    return a;
}

#define WRAPPING(name, n, tops, on_halves, overflows) \
    VIDEO(__raddle_##name##n, #name #n ".u32.u32.u32") \
    U32 __##name##n(U32 a, U32 b) { \
        if (HAS_HALVES(n)) return __raddle_add_halves(a, on_halves); \
        else return __raddle_##name##n(a, b); \
    } \
    U32 __##name##ss##n(U32 a, U32 b) { \
        U32 wrapped = __##name##n(a, b), bound = __raddle_spread##n(a) ^ ~tops; \
        return __raddle_select(__raddle_spread##n(__raddle_##overflows(a, b, wrapped)), bound, wrapped); \
    }

#define SIMD(n, tops, ones, spread) \
    U32 __raddle_spread##n(U32 a) { return __raddle_permute(a, 0, spread); } \
    ANSWER(ne, n, tops, (((a ^ b) | tops) - ones) | (a ^ b)) \
    ANSWER(eq, n, tops, (ones - 1 - ((a ^ b) | tops)) & ~(a ^ b)) \
    ORDER(u, n, tops) \
    ORDER(s, n, tops) \
    WRAPPING(vadd, n, tops, b, sum_overflows) \
    WRAPPING(vsub, n, tops, __raddle_negate_halves(b), difference_overflows) \
    U32 __vaddus##n(U32 a, U32 b) { \
        U32 sum = __vadd##n(a, b); \
        return sum | __raddle_spread##n(__raddle_carries(a, b, sum)); \
    } \
    U32 __vsubus##n(U32 a, U32 b) { \
        U32 difference = __vsub##n(a, b); \
        return difference & ~__raddle_spread##n(__raddle_borrows(a, b, difference)); \
    } \
    U32 __vneg##n(U32 a) { return __vsub##n(0, a); } \
    U32 __vnegss##n(U32 a) { \
        U32 negated = __vneg##n(a); \
        return negated ^ __raddle_spread##n(a & negated); \
    } \
    U32 __vhaddu##n(U32 a, U32 b) { return (a & b) + (((a ^ b) & ~ones) >> 1); } \
    U32 __vavgu##n(U32 a, U32 b) { return (a | b) - (((a ^ b) & ~ones) >> 1); } \
    U32 __vavgs##n(U32 a, U32 b) { \
        U32 rounded_down = __vhaddu##n(a, b) ^ ((a ^ b) & tops); \
        return rounded_down + ((a ^ b) & ones & ~(rounded_down >> (32 / n - 1))); \
    }

SIMD(2, 0x80008000u, 0x00010001u, 0xbb99)
SIMD(4, 0x80808080u, 0x01010101u, 0xba98)

// Distances. The machine has an instruction for those of unsigned bytes.

VIDEO(__vabsdiffu4, "vabsdiff4.u32.u32.u32")
VIDEO(__vsadu4, "vabsdiff4.u32.u32.u32.add")
U32 __vabsdiffs4(U32 a, U32 b) { return __vabsdiffu4(a ^ 0x80808080u, b ^ 0x80808080u); }
U32 __vsads4(U32 a, U32 b) { return __vsadu4(a ^ 0x80808080u, b ^ 0x80808080u); }
U32 __vabsdiffu2(U32 a, U32 b) { return __vmaxu2(a, b) - __vminu2(a, b); }
U32 __vabsdiffs2(U32 a, U32 b) { return __vabsdiffu2(a ^ 0x80008000u, b ^ 0x80008000u); }
U32 __vsadu2(U32 a, U32 b) { return __usad(a >> 16, b >> 16, __usad(a & 0xffff, b & 0xffff, 0)); }
U32 __vsads2(U32 a, U32 b) { return __sad((int)a >> 16, (int)b >> 16, __sad((short)a, (short)b, 0)); }

U32 __vabs4(U32 a) { return __vabsdiffs4(a, 0); }
U32 __vabs2(U32 a) { return (a ^ __raddle_spread2(a)) + (__raddle_spread2(a) & 0x00010001u); }
U32 __vabsss4(U32 a) { return __vabs4(a) ^ __raddle_spread4(__vabs4(a)); }
U32 __vabsss2(U32 a) { return __vabs2(a) ^ __raddle_spread2(__vabs2(a)); }
