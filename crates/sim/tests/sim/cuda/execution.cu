// Kernels whose results depend on how threads are scheduled, and on what the driver provides.
#include <cooperative_groups.h>
#include <stdio.h>

#define KERNEL(name) extern "C" __global__ void name(unsigned *out, unsigned *in)
#define T threadIdx.x

KERNEL(spin_lock) {
    while (atomicCAS(out, 0, 1) != 0) {}
    __threadfence();
    out[1] += T;
    __threadfence();
    atomicExch(out, 0);
}

// Every try changes memory, so nothing marks it as waiting.
KERNEL(counting_lock) {
    while (atomicAdd(out, 1) != 0) atomicSub(out, 1);
    atomicAdd(out + 1, T + 1);
    atomicSub(out, 1);
}

// Each thread waits for the one above it, against the order in which they would run.
KERNEL(relay) {
    volatile unsigned *turn = out;
    unsigned place = gridDim.x * blockDim.x - 1 - (blockIdx.x * blockDim.x + T);
    while (*turn != place) {}
    out[1] = out[1] * 31 + place;
    __threadfence();
    *turn = place + 1;
}

KERNEL(reconverges) {
    unsigned sum = 0;
    for (unsigned k = 0; k < in[T]; k++) {
        if (__builtin_expect(in[k] == 7, 0)) sum += atomicAdd(out + 100, 0);
        if (k == 20) break;
    }
    out[T] = __activemask() + sum;
}

KERNEL(shuffles) {
    unsigned *mine = out + T * 12, value = in[T] * 10;
    mine[0] = __shfl_up_sync(~0u, value, 3);
    mine[1] = __shfl_down_sync(~0u, value, 3, 8);
    mine[2] = __shfl_xor_sync(~0u, value, 5);
    mine[3] = __shfl_sync(~0u, value, 18, 16);
    mine[4] = __ballot_sync(~0u, T % 3 == 0);
    mine[5] = __all_sync(~0u, T < 31) + 2 * __any_sync(~0u, T == 31) + 4 * __uni_sync(~0u, T < 40);
    mine[6] = __match_any_sync(~0u, T / 4);
    int same;
    mine[7] = __match_all_sync(T < 16 ? 0xffff : 0xffff0000, T < 20, &same) + same;
    mine[8] = __reduce_add_sync(0xffu << T / 8 * 8, value);
    mine[9] = __reduce_min_sync(~0u, 5 - (int)T);
    // The two halves meet at different instructions.
    if (T < 16) asm volatile("shfl.sync.bfly.b32 %0, %1, 16, 31, -1; // low" : "=r"(mine[10]) : "r"(value));
    else asm volatile("shfl.sync.bfly.b32 %0, %1, 16, 31, -1; // high" : "=r"(mine[10]) : "r"(value + 1));
    mine[11] = __syncthreads_count(T % 4 == 0) + 100 * __syncthreads_and(T < 32) + 1000 * __syncthreads_or(T > 31);
}

// One warp fills a buffer and another empties it, with a named barrier for each direction.
KERNEL(producer_and_consumer) {
    __shared__ unsigned buffer[32];
    for (unsigned round = 0; round < 5; round++) {
        if (T < 32) {
            if (round) asm volatile("bar.sync 2, 64;" ::: "memory");
            buffer[T] = in[T] + round;
            asm volatile("bar.arrive 1, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            out[T - 32] += buffer[63 - T];
            if (round < 4) asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
}

KERNEL(rotates_over_the_grid) {
    auto grid = cooperative_groups::this_grid();
    unsigned i = grid.thread_rank(), value = in[i];
    for (int round = 0; round < 3; round++) {
        out[i] = value;
        grid.sync();
        value = out[(i + 100) % grid.size()];
        grid.sync();
    }
    out[i] = value;
}

struct Record {
    char tag;
    short items[5];
    double weight;
};

__device__ __noinline__ Record bump(Record record, unsigned index) {
    record.items[index % 5] += record.tag;
    record.weight *= 2;
    return record;
}

__device__ __noinline__ unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ unsigned square(unsigned n) { return n * n; }
__device__ unsigned (*functions[2])(unsigned) = {fibonacci, square};

KERNEL(calls) {
    Record record = bump({-3, {10, 20, 30, 40, 50}, 1.5}, T);
    out[T] = functions[T % 2](T % 12) + 1000 * record.items[in[2]] + (unsigned)record.weight;
}

KERNEL(prints) {
    printf("%u.%u ", blockIdx.x, T);
    if (blockIdx.x == 1 && T == 1) {
        printf("\n[%5d|%-5d|%05d|%+d|%.3d|%x|%#X|%#o|%c|%hhd|%lld|%*u]", -42, 42, -42, 1, 7, 255, 255, 8, 'z', 255, -1ll << 40, 4, 9);
        printf("\n[%f|%.1f|%8.2e|%g|%g|%g|%#g|%G|%a|%.1a|%5f]", 1.5f, 0.25, 12345.678, 1e5, 1e6, 1e-5, 2.0, 1e-10, 0.75, 1.97, -1.0 / in[0]);
        printf("\n[%s|%6s|%-4.2s|%%|%p]", "text", "ab", "xyz", (void *)(size_t)in[16]);
    }
}

KERNEL(coalescing) {
    __shared__ unsigned tile[32][32], padded[32][33];
    unsigned a = in[T]; // consecutive
    unsigned b = in[T * 32]; // strided
    tile[T][0] = a; // one bank
    padded[T][0] = b; // all banks
    __syncthreads();
    if (in[T] < 8) { // parts
        a = ((volatile unsigned *)tile)[0]; // broadcast
        __threadfence();
    }
    out[T] = a + padded[31 - T][0];
}
