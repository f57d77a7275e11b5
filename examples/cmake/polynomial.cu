#include "kernels.h"

__constant__ float coefficients[3];

template <typename Function> static __global__ void apply(Function function, float *values, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] = function(values[i]);
}

void evaluate(const float (&c)[3], float *values, int count) {
    cudaMemcpyToSymbol(coefficients, c, sizeof c);
    auto horner = [] __device__(float x) { return coefficients[0] + x * (coefficients[1] + x * coefficients[2]); };
    apply<<<(count + 127) / 128, 128>>>(horner, values, count);
}
