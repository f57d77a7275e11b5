// Kernels with one bug each, and their correct twins. A comment with a kernel's name marks a line that its report gives.
#include <assert.h>
#include <cuda/atomic>

#define TWINS(name)                                                                                          \
    template <bool bug> __device__ void name(int *out, int *in, int *unwritten, int t, int i);               \
    extern "C" __global__ void name##_wrong(int *a, int *b, int *c) {                                        \
        name<true>(a, b, c, threadIdx.x, blockIdx.x * blockDim.x + threadIdx.x);                             \
    }                                                                                                        \
    extern "C" __global__ void name##_right(int *a, int *b, int *c) {                                        \
        name<false>(a, b, c, threadIdx.x, blockIdx.x * blockDim.x + threadIdx.x);                            \
    }                                                                                                        \
    template <bool bug> __device__ void name(int *out, int *in, int *unwritten, int t, int i)

TWINS(past_the_end) {
    if (i < 4096 + bug) out[i] = 1; // past_the_end
}

TWINS(before_the_start) {
    if (bug || i > 0) out[i] = in[i - 1]; // before_the_start
}

TWINS(past_shared) {
    __shared__ int first[64], second[64];
    first[t] = second[t] = t;
    __syncthreads();
    out[t] = first[bug ? t + 1 : t] + second[63 - t]; // past_shared
}

TWINS(past_dynamic_shared) {
    extern __shared__ volatile int dynamic[];
    dynamic[t + bug] = t; // past_dynamic_shared
}

TWINS(past_local) {
    int local[8];
    for (int k = 0; k < 8; k++) local[k] = in[k];
    out[t] = local[in[t] % (8 + bug)]; // past_local
}

__constant__ int table[4] = {1, 2, 3, 4};

TWINS(past_constant) {
    out[t] = table[t % (4 + bug)]; // past_constant
}

TWINS(after_free) {
    volatile int *p = (int *)malloc(4);
    *p = t;
    if (bug) free((void *)p);
    out[t] = *p; // after_free
    if (!bug) free((void *)p);
}

TWINS(misaligned) {
    int4 four = *(int4 *)(in + t * (bug ? 2 : 4)); // misaligned
    out[t] = four.x + four.y + four.z + four.w;
}

TWINS(unwritten_global) {
    if (!bug || t != 40) unwritten[t] = t;
    __syncthreads();
    out[t] = unwritten[63 - t]; // unwritten_global
}

TWINS(unwritten_shared) {
    __shared__ int tile[64];
    if (!bug || blockIdx.x == 0) tile[t] = t;
    __syncthreads();
    out[i] = tile[63 - t]; // unwritten_shared
}

TWINS(unwritten_local) {
    int local[8];
    for (int k = 0; k < 8 - bug; k++) local[k] = in[k];
    out[t] = 3 * local[in[t] % 8]; // unwritten_local
}

TWINS(unwritten_but_only_copied) {
    volatile int from[8], to[8];
    for (int k = 0; k < 4; k++) from[k] = in[k];
    for (int k = 0; k < 8; k++) to[k] = from[k];
    out[t] = bug ? from[7] : to[in[t] % 4]; // unwritten_but_only_copied
}

TWINS(unwritten_but_only_exchanged) {
    __shared__ int tile[64][8];
    volatile int own[8];
    for (int k = 0; k < 4; k++) own[k] = in[k];
    for (int k = 0; k < 8; k++) tile[t][k] = own[k];
    __syncthreads();
    out[t] = bug ? own[7] : tile[63 - t][in[t] % 4]; // unwritten_but_only_exchanged
}

TWINS(padding) {
    unwritten[0] = unwritten[2] = unwritten[3] = 1;
    for (int k = 0; k < 16 + bug; k++) ((volatile char *)out)[k] = ((volatile char *)unwritten)[k]; // padding
}

TWINS(unwritten_sum) {
    if (!bug && t == 0) *unwritten = 0;
    __syncthreads();
    atomicAdd(unwritten, 1); // unwritten_sum
}

TWINS(speculated) {
    __shared__ int once;
    if (t == in[40]) once = in[7];
    __syncwarp();
    if (bug) out[t] = once; // speculated
    else out[t] = t / 32 == in[1] ? once : 0;
}

TWINS(read_after_write) {
    __shared__ int tile[64];
    tile[t] = 0;
    __syncthreads();
    tile[t] = in[t];
    if (!bug) __syncthreads();
    out[t] = tile[t / 2 % 16]; // read_after_write
}

TWINS(write_after_read) {
    __shared__ int tile[64];
    for (int round = 0; round < in[2]; round++) {
        tile[t] = in[t] + round; // write_after_read
        __syncthreads();
        out[t] += tile[t ^ 32];
        if (!bug) __syncthreads();
    }
}

TWINS(within_a_warp) {
    __shared__ int tile[32];
    tile[t] = in[t];
    if (!bug) __syncwarp();
    out[t] = tile[t ^ 1]; // within_a_warp
}

TWINS(warp_barrier_for_a_block) {
    __shared__ int tile[64];
    tile[t] = in[t]; // warp_barrier_for_a_block
    __syncwarp();
    out[t] = tile[bug ? t % 32 : t ^ 1];
}

TWINS(lost_update) {
    if (bug) *out += 1; // lost_update
    else atomicAdd(out, 1);
}

TWINS(between_blocks) {
    out[bug ? t : i] = i; // between_blocks
}

TWINS(same_value) {
    *out = bug ? t : 7; // same_value
}

TWINS(flag_without_barrier) {
    __shared__ int flag;
    if (t == 0) flag = 0;
    __syncthreads();
    if (in[t] % 32 < 8) flag = 1;
    if (!bug) __syncwarp();
    out[t] = flag; // flag_without_barrier
}

TWINS(copy_over_a_reader) {
    __shared__ int stage[64];
    stage[t] = t;
    __syncthreads();
    out[t] = stage[t ^ 32];
    if (!bug) __syncthreads();
    unsigned to = __cvta_generic_to_shared(stage + t);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in + t) : "memory"); // copy_over_a_reader
    __syncthreads();
    asm volatile("cp.async.wait_all;" ::: "memory");
}

TWINS(neighbouring_bytes) {
    ((char *)out)[bug ? t / 2 : t] = t; // neighbouring_bytes
}

TWINS(narrow_after_wide) {
    ((int4 *)out)[t] = make_int4(t, 1, 2, 3);
    asm volatile("" ::: "memory");
    in[t] = ((short *)out)[(bug ? t ^ 1 : t) * 8 + 5]; // narrow_after_wide
}

TWINS(atomic_after_plain) {
    __shared__ int sum;
    if (t == 0) sum = 0; // atomic_after_plain
    if (!bug) __syncthreads();
    atomicAdd(&sum, t);
}

TWINS(lock_without_fence) {
    while (atomicCAS(out, 0, 1) != 0) {}
    if (!bug) __threadfence();
    out[1] += 1; // lock_without_fence
    if (!bug) __threadfence();
    atomicExch(out, 0);
}

TWINS(relaxed_flag) {
    cuda::atomic_ref<int, cuda::thread_scope_device> flag(*out);
    if (blockIdx.x == 1) {
        out[1] = 42; // relaxed_flag
        flag.store(1, bug ? cuda::memory_order_relaxed : cuda::memory_order_release);
    } else {
        while (flag.load(cuda::memory_order_acquire) == 0) {}
        out[2] = out[1];
    }
}

TWINS(narrow_fence) {
    out[1 + i] = i; // narrow_fence
    bug ? __threadfence_block() : __threadfence();
    if (atomicAdd(out, 1) == gridDim.x - 1) in[0] = out[1];
}

TWINS(read_beside_atomics) {
    if (bug) atomicAdd(out, *out); // read_beside_atomics
    else for (int seen = *out, old; (old = atomicCAS(out, seen, seen + t)) != seen;) seen = old;
}

TWINS(read_after_swaps) {
    for (int seen = *out, old; (old = atomicCAS(out, seen, max(seen, t))) != seen;) seen = old;
    if (!bug) __syncthreads();
    in[t] = *out; // read_after_swaps
}

TWINS(skipped_in_a_loop) {
    __shared__ int sums[64];
    sums[t] = t;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) {
            sums[t] += sums[t + half];
            if (bug) __syncthreads(); // skipped_in_a_loop
        }
        if (!bug) __syncthreads();
    }
    if (t == 0) *out = sums[0];
}

TWINS(skipped_barrier) {
    if (!bug && t >= 16) return;
    if (t < 16) __syncthreads(); // skipped_barrier
    out[t] = t;
}

TWINS(merged_tail) {
    __shared__ int tile[64];
    int value = 0, n = in[40];
    if (t < n) {
        tile[t] = t;
        __syncthreads(); // merged_tail
        value = tile[n - 1 - t];
    }
    out[t] = bug ? value + in[t] : value;
}

TWINS(skipped_by_a_warp) {
    if (bug ? t < 32 : in[1]) __syncthreads(); // skipped_by_a_warp
    out[t] = t;
}

TWINS(uneven_loop) {
    for (int k = 0; k < in[bug ? 1 + t / 32 : 2]; k++) __syncthreads(); // uneven_loop
    out[t] = t;
}

__device__ __noinline__ void put(int *out, int t) { out[t] = t; }

__device__ __noinline__ void wait_and_put(int *out, int t, int rounds) {
    for (int k = 0; k < rounds; k++) __syncthreads(); // uneven_loop_in_a_callee
    put(out, t);
}

TWINS(uneven_loop_in_a_callee) { wait_and_put(out, t, in[bug ? 1 + t / 32 : 2]); }

TWINS(two_barriers) {
    if (t < (bug ? 16 : 32)) {
        asm volatile("bar.sync 0; // one"); // two_barriers
    } else {
        asm volatile("bar.sync 0; // other");
    }
}

TWINS(not_a_member) {
    out[t] = __shfl_sync(bug ? 0xffff : ~0u, t, 0); // not_a_member
}

TWINS(crossed_barriers) {
    asm volatile("bar.sync %0, 64;" ::"r"(1 + (bug && t >= 32))); // crossed_barriers
}

TWINS(shuffle_against_barrier) {
    if (t < 16) out[t] = __shfl_sync(bug ? ~0u : 0xffff, t, 0); // shuffle_against_barrier
    __syncthreads();
}

TWINS(lock_never_released) {
    while (atomicCAS(out, 0, 1) != 0) {} // lock_never_released
    if (!bug) atomicExch(out, 0);
}

TWINS(grid_barrier_by_hand) {
    atomicAdd(out, 1);
    while (*(volatile int *)out < gridDim.x + bug) {} // grid_barrier_by_hand
}

TWINS(wait_with_a_timeout) {
    long long end = clock64() + 50000;
    while ((bug || clock64() < end) && *(volatile int *)out == 0) {} // wait_with_a_timeout
}

TWINS(counted_wait) {
    int tries = 0;
    if (!bug && blockIdx.x == gridDim.x - 1) atomicExch(out, 1);
    while (*(volatile int *)out == 0) tries++; // counted_wait
    in[i] = tries;
}

TWINS(endless) {
    for (unsigned k = 0; k != in[10] + bug; k += 2) out[t] += in[k % 8]; // endless
}

TWINS(asserts) {
    assert(t < 64 - bug); // asserts
}

TWINS(traps) {
    if (t == 64 - bug) asm("trap;"); // traps
}

__device__ __noinline__ int depth(int *in, int left) {
    return left == 0 ? 0 : depth(in, left - 1) / in[1] + in[left & 7]; // runaway
}

TWINS(runaway) {
    out[t] = depth(in, in[100] - 200 * bug);
}
