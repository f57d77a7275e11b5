/* Runs kernels on the host: blocks one after another, and a block's threads as coroutines that take turns
   whenever one has to wait. `native.rs` renames each `llvm.nvvm.X` to `native.X`, which is defined here. */

#include <math.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { MOST_THREADS = 256, STACK_BYTES = 1 << 20, WARP = 32 };

/* A thread that takes more branches would keep the simulator busy for too long. */
enum { MOST_BRANCHES = 200000, STATUS_TOO_LONG = 77 };

#define INTRINSIC(name, result, function, ...) \
    result function(__VA_ARGS__) __asm__("native." name); \
    result function(__VA_ARGS__)

static struct thread {
    jmp_buf resume;
    bool has_stack, is_running, waits_for_block;
    uint32_t branches;
    /* The lanes that it waits for, what it has for them, and what they had. */
    uint32_t waits_for_lanes, posted, received[WARP];
} threads[MOST_THREADS], *self;

static jmp_buf scheduler;
static void (*kernel)(void);
static uint32_t grid[3], block[3], block_index, thread_count;
static uint32_t arrivals, votes, last_votes;
static bool has_progressed;

static void yield(void) {
    if (!_setjmp(self->resume)) _longjmp(scheduler, 1);
}

static void run_threads(void) {
    for (;;) {
        kernel();
        self->is_running = false;
        has_progressed = true;
        yield();
    }
}

/* Only a thread's first start goes through `setcontext`, which costs a system call. */
static void resume(void) {
    static ucontext_t context;
    if (_setjmp(scheduler)) return;
    if (self->has_stack) _longjmp(self->resume, 1);
    self->has_stack = true;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    makecontext(&context, run_threads, 0);
    setcontext(&context);
}

static void run_block(void) {
    for (self = threads; self < threads + thread_count; self++) {
        self->is_running = true;
        self->branches = 0;
    }
    for (bool is_over = false; !is_over;) {
        is_over = true;
        has_progressed = false;
        for (self = threads; self < threads + thread_count; self++) {
            if (self->is_running) resume();
            is_over &= !self->is_running;
        }
        if (!has_progressed) {
            fputs("the threads wait for each other forever\n", stderr);
            exit(1);
        }
    }
}

void native_launch(void (*entry)(void), uint32_t gx, uint32_t gy, uint32_t gz, uint32_t bx, uint32_t by, uint32_t bz) {
    kernel = entry;
    grid[0] = gx, grid[1] = gy, grid[2] = gz;
    block[0] = bx, block[1] = by, block[2] = bz;
    thread_count = bx * by * bz;
    for (block_index = 0; block_index < gx * gy * gz; block_index++) run_block();
}

void native_print(const void *buffer, uint64_t size) { fwrite(buffer, 1, size, stdout); }

void native_branch(void) {
    if (++self->branches > MOST_BRANCHES) exit(STATUS_TOO_LONG);
}

/* Special registers */

static uint32_t coordinate(uint32_t index, const uint32_t *sizes, int axis) {
    for (int lower = 0; lower < axis; lower++) index /= sizes[lower];
    return index % sizes[axis];
}

#define AXIS(x, axis) \
    INTRINSIC("read.ptx.sreg.tid." #x, uint32_t, tid_##x, void) { return coordinate(self - threads, block, axis); } \
    INTRINSIC("read.ptx.sreg.ctaid." #x, uint32_t, ctaid_##x, void) { return coordinate(block_index, grid, axis); } \
    INTRINSIC("read.ptx.sreg.ntid." #x, uint32_t, ntid_##x, void) { return block[axis]; } \
    INTRINSIC("read.ptx.sreg.nctaid." #x, uint32_t, nctaid_##x, void) { return grid[axis]; }
AXIS(x, 0)
AXIS(y, 1)
AXIS(z, 2)

INTRINSIC("read.ptx.sreg.laneid", uint32_t, lane, void) { return (self - threads) % WARP; }

/* Barriers */

/* Waits for the block, and counts its votes. */
static uint32_t meet_block(bool vote) {
    has_progressed = true;
    self->waits_for_block = true;
    votes += vote;
    if (++arrivals == thread_count) {
        last_votes = votes;
        arrivals = votes = 0;
        for (uint32_t index = 0; index < thread_count; index++) threads[index].waits_for_block = false;
    }
    while (self->waits_for_block) yield();
    return last_votes;
}

INTRINSIC("barrier.cta.sync.aligned.all", void, barrier_aligned, uint32_t id) { meet_block(false); }
INTRINSIC("barrier.cta.sync.all", void, barrier, uint32_t id) { meet_block(false); }
INTRINSIC("barrier0.popc", uint32_t, barrier_count, uint32_t vote) { return meet_block(vote); }
INTRINSIC("barrier0.and", uint32_t, barrier_and, uint32_t vote) { return meet_block(vote) == thread_count; }
INTRINSIC("barrier0.or", uint32_t, barrier_or, uint32_t vote) { return meet_block(vote) != 0; }

/* Warps */

#define EACH_LANE(other, mask) \
    for (uint32_t other = 0; other < WARP; other++) \
        if (mask >> other & 1)

/* Waits for the lanes of `mask`, and returns the value of each. */
static const uint32_t *meet_lanes(uint32_t mask, uint32_t value) {
    struct thread *warp = self - lane();
    bool is_last = true;
    has_progressed = true;
    self->waits_for_lanes = mask;
    self->posted = value;
    EACH_LANE(other, mask) is_last &= warp[other].waits_for_lanes == mask;
    if (is_last) {
        EACH_LANE(other, mask) self->received[other] = warp[other].posted;
        EACH_LANE(other, mask) {
            memmove(warp[other].received, self->received, sizeof self->received);
            warp[other].waits_for_lanes = 0;
        }
    }
    while (self->waits_for_lanes) yield();
    return self->received;
}

INTRINSIC("bar.warp.sync", void, warp_barrier, uint32_t mask) { meet_lanes(mask, 0); }

/* The lanes that have `wanted`. */
static uint32_t lanes_with(uint32_t mask, uint32_t value, uint32_t wanted) {
    const uint32_t *values = meet_lanes(mask, value);
    uint32_t lanes = 0;
    EACH_LANE(other, mask) lanes |= (uint32_t)(values[other] == wanted) << other;
    return lanes;
}

/* A caller leaves garbage above an `i1`. */
INTRINSIC("vote.ballot.sync", uint32_t, ballot, uint32_t mask, uint32_t vote) { return lanes_with(mask, vote & 1, 1); }
INTRINSIC("vote.all.sync", bool, all, uint32_t mask, uint32_t vote) { return ballot(mask, vote) == mask; }
INTRINSIC("vote.any.sync", bool, any, uint32_t mask, uint32_t vote) { return ballot(mask, vote) != 0; }
INTRINSIC("vote.uni.sync", bool, unanimous, uint32_t mask, uint32_t vote) {
    return lanes_with(mask, vote & 1, vote & 1) == mask;
}
INTRINSIC("match.any.sync.i32", uint32_t, match, uint32_t mask, uint32_t value) { return lanes_with(mask, value, value); }

/* `control` holds the lane bits that name a segment, and below them a bound on the source lane within it. */
#define SHUFFLE(mode, from, is_within) \
    INTRINSIC("shfl.sync." #mode ".i32", uint32_t, mode, uint32_t mask, uint32_t value, int operand, int control) { \
        int own = lane(), b = operand & 31, segment = control >> 8 & 31; \
        int source = from, bound = (own & segment) | (control & 31 & ~segment); \
        return meet_lanes(mask, value)[is_within ? source : own]; \
    }
SHUFFLE(up, own - b, source >= bound)
SHUFFLE(down, own + b, source <= bound)
SHUFFLE(bfly, own ^ b, source <= bound)
SHUFFLE(idx, (own & segment) | (b & ~segment), source <= bound)

/* bfloat, which an older libgcc lacks */

/* It travels in the same register as a half. With its own type, the compiler would call these from themselves. */
typedef _Float16 bfloat;

static bfloat nearest_bfloat(float value, bool is_inexact) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits |= is_inexact;
    uint16_t rounded = isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    bfloat result;
    memcpy(&result, &rounded, sizeof result);
    return result;
}

bfloat __truncsfbf2(float value) { return nearest_bfloat(value, false); }

/* Rounds to odd first, so that the second rounding does no harm. */
bfloat __truncdfbf2(double value) {
    float near = value;
    return nearest_bfloat(fabs(near) > fabs(value) ? nextafterf(near, 0) : near, near != value);
}
