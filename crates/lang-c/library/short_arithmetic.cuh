// What is the same in the arithmetic of both 16-bit floats. This is read once for each format.

// Most macros serve a lane and a pair alike. They take the struct, the type of the IR, the suffix of a function, and
// how PTX names the type and takes the operand.
#define EACH_WIDTH(F, ...) \
    F(ONE_LANE, LANE, , FORMAT, U16, "h", __VA_ARGS__) \
    F(TWO_LANES, LANES, 2, FORMAT "x2", U32, "r", __VA_ARGS__)

#define NATIVE(T, Lanes, operation) return BITS(T, (Lanes)(BITS(Lanes, a) operation BITS(Lanes, b)));

#define INSTRUCTION(T, Word, constraint, instruction) \
    { \
        Word word; \
        asm(instruction " %0, %1, %2;" \
            : "=" constraint(word) : constraint(BITS(Word, a)), constraint(BITS(Word, b))); \
        return BITS(T, word); \
    }

// ptxas may fuse a product with a sum, unless either ends in `_rn`. Emulations are never fused.
#define NEVER_FUSED(T, Lanes, two, type, Word, constraint, name, operation) \
    T __h##name##two##_rn(T a, T b) { \
        if (IS_NATIVE) INSTRUCTION(T, Word, constraint, #name ".rn." type) else NATIVE(T, Lanes, operation) \
    }

#define OPERATOR(T, two, name, operation, assignment, body) \
    T __h##name##two(T a, T b) { body } \
    T operator operation(T a, T b) { body } \
    T &operator assignment(T &a, T b) { return a = __h##name##two(a, b); }

#define SUM(T, Lanes, two, type, Word, constraint, name, operation, assignment) \
    OPERATOR(T, two, name, operation, assignment, NATIVE(T, Lanes, operation))

#define PRODUCT(T, Lanes, two, type, Word, constraint, ...) \
    OPERATOR(T, two, mul, *, *=, MULTIPLY(T, Lanes, Word, constraint, type))

EACH_WIDTH(NEVER_FUSED, add, +)
EACH_WIDTH(NEVER_FUSED, sub, -)
EACH_WIDTH(NEVER_FUSED, mul, *)
EACH_WIDTH(SUM, add, +, +=)
EACH_WIDTH(SUM, sub, -, -=)
EACH_WIDTH(PRODUCT, )

#define STEP(T, operation, name, one) \
    T &operator operation(T &a) { return a = name(a, one); } \
    T operator operation(T &a, int) { T old = a; a = name(a, one); return old; }

STEP(ONE_LANE, ++, __hadd, ROUND(1))
STEP(ONE_LANE, --, __hsub, ROUND(1))
STEP(TWO_LANES, ++, __hadd2, SPREAD(ROUND(1)))
STEP(TWO_LANES, --, __hsub2, SPREAD(ROUND(1)))

#define SIGNS(T, Lanes, two, ...) \
    T __hneg##two(T a) { return BITS(T, (Lanes)-BITS(Lanes, a)); } \
    T operator-(T a) { return __hneg##two(a); } \
    T operator+(T a) { return a; }

EACH_WIDTH(SIGNS, )

// Other operations of the IR.

#define LANE_OPERATION(name, name2, operation, parameters, arguments) \
    LANE __raddle##name parameters(LANE) LLVM(operation "." FORMAT); \
    LANES __raddle##name parameters(LANES) LLVM(operation ".v2" FORMAT); \
    ONE_LANE name parameters(ONE_LANE) { return BITS(ONE_LANE, __raddle##name arguments(LANE)); } \
    TWO_LANES name2 parameters(TWO_LANES) { return BITS(TWO_LANES, __raddle##name arguments(LANES)); }

#define A(T) (T a)
#define A_B(T) (T a, T b)
#define A_B_C(T) (T a, T b, T c)
#define BITS_A(T) (BITS(T, a))
#define BITS_A_B(T) (BITS(T, a), BITS(T, b))
#define BITS_A_B_C(T) (BITS(T, a), BITS(T, b), BITS(T, c))

LANE_OPERATION(__habs, __habs2, "fabs", A, BITS_A)
LANE_OPERATION(htrunc, h2trunc, "trunc", A, BITS_A)
LANE_OPERATION(hfloor, h2floor, "floor", A, BITS_A)
LANE_OPERATION(hceil, h2ceil, "ceil", A, BITS_A)
LANE_OPERATION(hrint, h2rint, "roundeven", A, BITS_A)
LANE_OPERATION(__hmin, __hmin2, "minimumnum", A_B, BITS_A_B)
LANE_OPERATION(__hmax, __hmax2, "maximumnum", A_B, BITS_A_B)
LANE_OPERATION(__hmin_nan, __hmin2_nan, "minimum", A_B, BITS_A_B)
LANE_OPERATION(__hmax_nan, __hmax2_nan, "maximum", A_B, BITS_A_B)
LANE_OPERATION(__hfma, __hfma2, "fma", A_B_C, BITS_A_B_C)

#define ZERO(T, Word) BITS(T, (Word)0)

#define RECTIFIED(T, Lanes, two, type, Word, ...) \
    Lanes __raddle_fma_relu A_B_C(Lanes) NVVM("fma.rn.relu." type); \
    T __hfma##two##_relu A_B_C(T) { \
        if (__raddle_arch >= 800) return BITS(T, __raddle_fma_relu BITS_A_B_C(Lanes)); \
        else return __hmax##two##_nan(__hfma##two(a, b, c), ZERO(T, Word)); \
    }

EACH_WIDTH(RECTIFIED, )

// A complex product and sum.
TWO_LANES __hcmadd(TWO_LANES a, TWO_LANES b, TWO_LANES c) {
    return TWO_LANES(__hfma(-a.y, b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y)));
}

// Comparisons. One that ends in `u` holds if an operand is NaN. Of a pair it gives ones and zeros, or a mask, or
// whether it holds of both lanes.

#define TEST_LANES(name, test) \
    bool __h##name(ONE_LANE left, ONE_LANE right) { \
        LANE a = BITS(LANE, left.__x), b = BITS(LANE, right.__x); \
        return test; \
    } \
    U32 __h##name##2_mask(TWO_LANES a, TWO_LANES b) { \
        if (IS_NATIVE) INSTRUCTION(U32, U32, "r", "set." #name ".u32." FORMAT "x2") \
        else return (__h##name(a.x, b.x) ? 0xffff : 0) | (__h##name(a.y, b.y) ? 0xffff0000 : 0); \
    } \
    TWO_LANES __h##name##2(TWO_LANES a, TWO_LANES b) { \
        if (IS_NATIVE) INSTRUCTION(TWO_LANES, U32, "r", "set." #name "." FORMAT "x2." FORMAT "x2") \
        else return BITS(TWO_LANES, __h##name##2_mask(a, b) & BITS(U32, SPREAD(ROUND(1)))); \
    } \
    bool __hb##name##2(TWO_LANES a, TWO_LANES b) { return __h##name##2_mask(a, b) == 0xffffffff; }

#define COMPARISON(name, operation) \
    TEST_LANES(name, a operation b) \
    bool operator operation(ONE_LANE a, ONE_LANE b) { return BITS(LANE, a.__x) operation BITS(LANE, b.__x); } \
    bool operator operation(TWO_LANES a, TWO_LANES b) { return __hb##name##2(a, b); }

COMPARISON(eq, ==)
COMPARISON(neu, !=)
COMPARISON(lt, <)
COMPARISON(le, <=)
COMPARISON(gt, >)
COMPARISON(ge, >=)
TEST_LANES(ne, (a < b) | (a > b))
TEST_LANES(equ, !((a < b) | (a > b)))
TEST_LANES(ltu, !(a >= b))
TEST_LANES(leu, !(a > b))
TEST_LANES(gtu, !(a <= b))
TEST_LANES(geu, !(a < b))

bool __hisnan(ONE_LANE a) { return a != a; }
TWO_LANES __hisnan2(TWO_LANES a) { return __hneu2(a, a); }
int __hisinf(ONE_LANE a) { return a.__x == (0x8000 | INFINITE_BITS) ? -1 : a.__x == INFINITE_BITS; }

// Division, which each format defines for one lane.

ONE_LANE __hdiv(ONE_LANE a, ONE_LANE b) { return ROUND(NAMED(__raddle_divide_, )(WIDEN(a.__x), WIDEN(b.__x))); }
TWO_LANES __h2div(TWO_LANES a, TWO_LANES b) { return TWO_LANES(__hdiv(a.x, b.x), __hdiv(a.y, b.y)); }
ONE_LANE operator/(ONE_LANE a, ONE_LANE b) { return __hdiv(a, b); }
TWO_LANES operator/(TWO_LANES a, TWO_LANES b) { return __h2div(a, b); }
ONE_LANE &operator/=(ONE_LANE &a, ONE_LANE b) { return a = __hdiv(a, b); }
TWO_LANES &operator/=(TWO_LANES &a, TWO_LANES b) { return a = __h2div(a, b); }

// Atomic sums.

ONE_LANE atomicAdd(ONE_LANE *address, ONE_LANE a) {
    return BITS(ONE_LANE, __scoped_atomic_fetch_add((LANE *)address, BITS(LANE, a), RELAXED, DEVICE_SCOPE));
}

TWO_LANES atomicAdd(TWO_LANES *address, TWO_LANES a) {
    U32 old, expected;
    if (IS_NATIVE) {
        asm volatile("atom.add.noftz." FORMAT "x2 %0, [%1], %2;"
                     : "=r"(old) : "l"(address), "r"(BITS(U32, a)) : "memory");
    } else {
        old = *(volatile U32 *)address;
        do {
            expected = old;
            old = atomicCAS((U32 *)address, expected, BITS(U32, BITS(TWO_LANES, expected) + a));
        } while (old != expected);
    }
    return BITS(TWO_LANES, old);
}

// A function that is computed in `float`: `formula` is an expression in `x`, and `mend` may then change `result`.
#define THROUGH_FLOAT(name, formula, mend) \
    float NAMED(__raddle_##name##_, )(float x) { return formula; } \
    ONE_LANE h##name(ONE_LANE a) { \
        ONE_LANE result = ROUND(NAMED(__raddle_##name##_, )(WIDEN(a.__x))); \
        mend \
        return result; \
    } \
    TWO_LANES h2##name(TWO_LANES a) { \
        float low = NAMED(__raddle_##name##_, )(WIDEN(a.x.__x)), high = NAMED(__raddle_##name##_, )(WIDEN(a.y.__x)); \
        TWO_LANES result = NAMED(__floats2, 2_rn)(low, high); \
        mend \
        return result; \
    }

#define APPROXIMATE_TANH(T, Lanes, two, type, Word, constraint, ...) \
    T h##two##tanh_approx(T a) { \
        if (!IS_NATIVE || __raddle_arch < 750) return h##two##tanh(a); \
        else { \
            Word word; \
            asm("tanh.approx." type " %0, %1;" : "=" constraint(word) : constraint(BITS(Word, a))); \
            return BITS(T, word); \
        } \
    }
