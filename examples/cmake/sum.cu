#include <cub/block/block_reduce.cuh>

#include "kernels.h"

constexpr int THREADS = 128;

__device__ float result;

static __global__ void reduce(const float *values, int count) {
    using Reduce = cub::BlockReduce<float, THREADS>;
    __shared__ Reduce::TempStorage storage;
    float sum = 0;
    for (int i = threadIdx.x; i < count; i += THREADS) sum += values[i] * values[i];
    sum = Reduce(storage).Sum(sum);
    if (threadIdx.x == 0) result = sqrtf(sum);
}

float length(const float *values, int count) {
    reduce<<<1, THREADS>>>(values, count);
    float on_host = 0;
    cudaMemcpyFromSymbol(&on_host, result, sizeof on_host);
    return on_host;
}
