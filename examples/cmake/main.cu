#include <cstdio>
#include <vector>

#include "kernels.h"

int main() {
    std::vector<float> ones(400, 1.0f);
    float *values;
    cudaMalloc(&values, ones.size() * sizeof(float));
    cudaMemcpy(values, ones.data(), ones.size() * sizeof(float), cudaMemcpyHostToDevice);
    evaluate({1, 2, 3}, values, ones.size());
    float found = length(values, ones.size());
    if (cudaError_t error = cudaDeviceSynchronize()) {
        fprintf(stderr, "%s\n", cudaGetErrorName(error));
        return 1;
    }
    printf("length: %g\n", found);
    cudaFree(values);
}
