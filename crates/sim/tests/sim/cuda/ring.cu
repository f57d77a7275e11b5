// Passes words around a block, seven threads at a time, with an mbarrier in place of __syncthreads.
#include <cuda_awbarrier_primitives.h>

extern "C" __global__ void ring(unsigned *words) {
    __shared__ __mbarrier_t gate;
    __shared__ unsigned cells[96];
    auto meet = [&] {
        auto token = __mbarrier_arrive(&gate);
        while (!__mbarrier_test_wait(&gate, token)) {}
    };
    if (threadIdx.x == 0) __mbarrier_init(&gate, 96);
    __syncthreads();
    for (int round = 0; round < 5; round++) {
        cells[threadIdx.x] = words[threadIdx.x];
        meet();
        words[threadIdx.x] = cells[(threadIdx.x + 7) % 96];
        meet();
    }
}
