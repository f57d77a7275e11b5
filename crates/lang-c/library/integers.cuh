// Functions on integers.

// Of a signed and an unsigned operand, both count as unsigned.
#define EXTREME_OF(name, Signed, Unsigned, type) \
    Signed name(Signed, Signed) LLVM("s" #name type); \
    Unsigned name(Unsigned, Unsigned) LLVM("u" #name type); \
    Unsigned name(Signed, Unsigned) LLVM("u" #name type); \
    Unsigned name(Unsigned, Signed) LLVM("u" #name type);

#define EXTREME(name) \
    EXTREME_OF(name, int, U32, ".i32") \
    EXTREME_OF(name, long, ULONG, ".i64") \
    EXTREME_OF(name, S64, U64, ".i64") \
    U32 u##name(U32, U32) LLVM("u" #name ".i32"); \
    S64 ll##name(S64, S64) LLVM("s" #name ".i64"); \
    U64 ull##name(U64, U64) LLVM("u" #name ".i64");

EXTREME(min)
EXTREME(max)

int abs(int) NVVM("abs.i");
long abs(long) NVVM("abs.ll");
S64 abs(S64) NVVM("abs.ll");
long labs(long) NVVM("abs.ll");
S64 llabs(S64) NVVM("abs.ll");

int __mulhi(int, int) NVVM("mulhi.i");
U32 __umulhi(U32, U32) NVVM("mulhi.ui");
S64 __mul64hi(S64, S64) NVVM("mulhi.ll");
U64 __umul64hi(U64, U64) NVVM("mulhi.ull");
int __mul24(int, int) NVVM("mul24.i");
U32 __umul24(U32, U32) NVVM("mul24.ui");
U32 __sad(int, int, U32) NVVM("sad.i");
U32 __usad(U32, U32, U32) NVVM("sad.ui");

// Averages that cannot overflow, rounded down and up.
int __hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
U32 __uhadd(U32 a, U32 b) { return (a & b) + ((a ^ b) >> 1); }
int __rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
U32 __urhadd(U32 a, U32 b) { return (a | b) - ((a ^ b) >> 1); }

// Bits.

U32 __brev(U32) NVVM("brev32");
U64 __brevll(U64) NVVM("brev64");
int __popc(U32) NVVM("popc.i");
int __popcll(U64) NVVM("popc.ll");
int __clz(int) NVVM("clz.i");
int __clzll(S64) NVVM("clz.ll");
U32 __fns(U32 mask, U32 base, int offset) NVVM("fns");
U16 __nv_bswap16(U16) LLVM("bswap.i16");
U32 __nv_bswap32(U32) LLVM("bswap.i32");
U64 __nv_bswap64(U64) LLVM("bswap.i64");

// How far to shift the highest set bit to the top, or -1.
int __raddle_find_shift(U32, bool = true) NVVM("flo.u.i32");
int __raddle_find_shift(U64, bool = true) NVVM("flo.u.i64");
int __ffs(int x) { return __raddle_find_shift(__brev(x)) + 1; }
int __ffsll(S64 x) { return __raddle_find_shift(__brevll(x)) + 1; }

// The top bit of each of `prmt`'s selectors would spread a sign.
U32 __raddle_permute(U32, U32, U32) NVVM("prmt");
U32 __byte_perm(U32 a, U32 b, U32 selectors) { return __raddle_permute(a, b, selectors & 0x7777); }

#define FUNNEL_SHIFT(way, operation) \
    U32 __raddle_funnel_##way(U32, U32, U32) operation; \
    U32 __funnelshift_##way(U32 low, U32 high, U32 count) { return __raddle_funnel_##way(high, low, count); }

FUNNEL_SHIFT(l, LLVM("fshl.i32"))
FUNNEL_SHIFT(r, LLVM("fshr.i32"))
FUNNEL_SHIFT(lc, NVVM("fshl.clamp.i32"))
FUNNEL_SHIFT(rc, NVVM("fshr.clamp.i32"))

// Dot products.

#define DOT_OF_HALVES(name, is_high, T, Halves, Bytes) \
    T name(T a, T b, T sum) { return __raddle_dot(a, b, is_high, sum); } \
    T name(Halves a, Bytes b, T sum) { return __raddle_dot(BITS(T, a), BITS(T, b), is_high, sum); }

#define DOTS(T, Halves, Bytes, signs) \
    T __dp4a(T a, T b, T sum) NVVM("idp4a" signs); \
    T __dp4a(Bytes a, Bytes b, T sum) { return __dp4a(BITS(T, a), BITS(T, b), sum); } \
    T __raddle_dot(T, T, bool, T) NVVM("idp2a" signs); \
    DOT_OF_HALVES(__dp2a_lo, false, T, Halves, Bytes) \
    DOT_OF_HALVES(__dp2a_hi, true, T, Halves, Bytes)

DOTS(int, short2, char4, ".s.s")
DOTS(U32, ushort2, uchar4, ".u.u")
