// Where a thread is, and what it does with others: barriers, fences and the operations of a warp.

static constexpr int warpSize = 32;

// The parser calls these where a program uses a built-in variable whole.
uint3 __raddle_threadIdx() { return make_uint3(threadIdx.x, threadIdx.y, threadIdx.z); }
uint3 __raddle_blockIdx() { return make_uint3(blockIdx.x, blockIdx.y, blockIdx.z); }
dim3 __raddle_blockDim() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
dim3 __raddle_gridDim() { return dim3(gridDim.x, gridDim.y, gridDim.z); }

// Barriers and fences.

void __syncthreads() NVVM("barrier0");
int __syncthreads_count(int predicate) NVVM("barrier0.popc");
int __syncthreads_and(int predicate) NVVM("barrier0.and");
int __syncthreads_or(int predicate) NVVM("barrier0.or");
void __syncwarp(U32 mask = 0xffffffff) NVVM("bar.warp.sync");
void __barrier_sync(U32 id) NVVM("barrier.sync");
void __barrier_sync_count(U32 id, U32 count) NVVM("barrier.sync.cnt");
void __threadfence_block() NVVM("membar.cta");
void __threadfence() NVVM("membar.gl");
void __threadfence_system() NVVM("membar.sys");

// Time, and stopping.

S64 clock64() NVVM("read.ptx.sreg.clock64");
long clock() NVVM("read.ptx.sreg.clock64");
void __nanosleep(U32 nanoseconds) NVVM("nanosleep");
void __builtin_trap() __asm__("llvm.trap") __attribute__((noreturn));
void __trap() { __builtin_trap(); }
void __brkpt() { asm volatile("brkpt;"); }

// Votes.

U32 __activemask() NVVM("activemask");

#define VOTE(Result, Outcome, poll) \
    Outcome __raddle_vote_##poll(U32, bool) NVVM("vote." #poll ".sync"); \
    Result __##poll##_sync(U32 mask, int predicate) { return __raddle_vote_##poll(mask, predicate != 0); }

VOTE(int, bool, all)
VOTE(int, bool, any)
VOTE(int, bool, uni)
VOTE(U32, U32, ballot)

// Shuffles. The last operand of `shfl` holds the lane bits that name a segment, and the bound within one.

#define SHUFFLE_WORD(T, name, Lane, way, bound) \
    T name(U32 mask, T value, Lane lane, int width = 32) { \
        return __raddle_shuffle_##way(mask, value, lane, (32 - width) << 8 | bound); \
    }

#define SHUFFLE_TWO_WORDS(T, name, Lane) \
    T name(U32 mask, T value, Lane lane, int width = 32) { \
        U32 low = name(mask, (U32)BITS(U64, value), lane, width); \
        U32 high = name(mask, (U32)(BITS(U64, value) >> 32), lane, width); \
        return BITS(T, (U64)high << 32 | low); \
    }

#define SHUFFLE(name, Lane, way, bound) \
    int __raddle_shuffle_##way(U32, int, int, int) NVVM("shfl.sync." #way ".i32"); \
    U32 __raddle_shuffle_##way(U32, U32, int, int) NVVM("shfl.sync." #way ".i32"); \
    float __raddle_shuffle_##way(U32, float, int, int) NVVM("shfl.sync." #way ".f32"); \
    SHUFFLE_WORD(int, name, Lane, way, bound) \
    SHUFFLE_WORD(U32, name, Lane, way, bound) \
    SHUFFLE_WORD(float, name, Lane, way, bound) \
    SHUFFLE_TWO_WORDS(long, name, Lane) \
    SHUFFLE_TWO_WORDS(ULONG, name, Lane) \
    SHUFFLE_TWO_WORDS(S64, name, Lane) \
    SHUFFLE_TWO_WORDS(U64, name, Lane) \
    SHUFFLE_TWO_WORDS(double, name, Lane)

SHUFFLE(__shfl_sync, int, idx, 31)
SHUFFLE(__shfl_up_sync, U32, up, 0)
SHUFFLE(__shfl_down_sync, U32, down, 31)
SHUFFLE(__shfl_xor_sync, int, bfly, 31)

// Matches.

U32 __raddle_match_any(U32, U32) NVVM("match.any.sync.i32");
U32 __raddle_match_any(U32, U64) NVVM("match.any.sync.i64");

#define MATCH_ALL(Word, type, constraint) \
    U32 __raddle_match_all(U32 mask, Word value, int *all) { \
        U32 lanes; \
        int outcome; \
        asm volatile("{ .reg .pred all; match.all.sync." type " %0|all, %2, %3; selp.b32 %1, 1, 0, all; }" \
                     : "=r"(lanes), "=r"(outcome) : constraint(value), "r"(mask)); \
        *all = outcome; \
        return lanes; \
    }

MATCH_ALL(U32, "b32", "r")
MATCH_ALL(U64, "b64", "l")

#define MATCH(T, Word) \
    U32 __match_any_sync(U32 mask, T value) { return __raddle_match_any(mask, BITS(Word, value)); } \
    U32 __match_all_sync(U32 mask, T value, int *all) { return __raddle_match_all(mask, BITS(Word, value), all); }

MATCH(int, U32)
MATCH(U32, U32)
MATCH(float, U32)
MATCH(long, U64)
MATCH(ULONG, U64)
MATCH(S64, U64)
MATCH(U64, U64)
MATCH(double, U64)

// Reductions, from sm_80.

#define REDUCE(T, name, operation) \
    T __raddle##name(T value, U32 mask) NVVM("redux.sync." operation); \
    T name(U32 mask, T value) { return __raddle##name(value, mask); }

REDUCE(int, __reduce_add_sync, "add")
REDUCE(int, __reduce_min_sync, "min")
REDUCE(int, __reduce_max_sync, "max")
REDUCE(U32, __reduce_add_sync, "add")
REDUCE(U32, __reduce_min_sync, "umin")
REDUCE(U32, __reduce_max_sync, "umax")
REDUCE(U32, __reduce_and_sync, "and")
REDUCE(U32, __reduce_or_sync, "or")
REDUCE(U32, __reduce_xor_sync, "xor")
