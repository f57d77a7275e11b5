// C = A × B + C, with each row then multiplied by its number from 1. Four warps make a quarter each.
#include <cuda_pipeline.h>
#include <mma.h>

using namespace nvcuda::wmma;

struct Problem {
    half a[32][64];
    half b[64][32];
    float c[32][32];
};

extern "C" __global__ void product(Problem *problem) {
    __shared__ __align__(32) half a[2][32][16], b[2][16][32];
    int thread = threadIdx.x, top = thread / 64 * 16, left = thread / 32 % 2 * 16;
    auto fetch = [&](int step) {
        if (step < 4) {
            int row = thread / 4, column = thread % 4 * 4;
            __pipeline_memcpy_async(&a[step % 2][row][column], &problem->a[row][step * 16 + column], 8);
            if (thread < 64)
                __pipeline_memcpy_async(&b[step % 2][row][column * 2], &problem->b[step * 16 + row][column * 2], 16);
        }
        __pipeline_commit();
    };

    fragment<accumulator, 16, 16, 16, float> sum;
    load_matrix_sync(sum, &problem->c[top][left], 32, mem_row_major);
    fetch(0);
    for (int step = 0; step < 4; step++) {
        fetch(step + 1);
        __pipeline_wait_prior(1);
        __syncthreads();
        fragment<matrix_a, 16, 16, 16, half, row_major> x;
        fragment<matrix_b, 16, 16, 16, half, row_major> y;
        load_matrix_sync(x, &a[step % 2][top][0], 16);
        load_matrix_sync(y, &b[step % 2][0][left], 32);
        mma_sync(sum, x, y, sum);
        __syncthreads();
    }
    for (int index = 0; index < 8; index++)
        sum.x[index] *= top + thread % 32 / 4 + (index & 2) * 4 + 1;
    store_matrix_sync(&problem->c[top][left], sum, 32, mem_row_major);
}
