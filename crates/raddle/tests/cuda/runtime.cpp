// Checks the stand-in for the CUDA runtime. Both nvcc and raddle nvcc compile it, with `-x cu`.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(condition) if (!(condition)) return printf("line %d\n", __LINE__), 1
#define OK(call) CHECK((call) == cudaSuccess)

struct Pair { char small; double large; };
static __device__ int table[4] = {1, 2, 3, 4};

namespace {
__global__ void add(int *out, Pair pair) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = table[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = staged[3 - threadIdx.x] + pair.small + pair.large;
}

__global__ void dialect(double *out, float a, float b) {
    const float huge = 3e9f, negative = -1;
    out[0] = (int)huge, out[1] = (unsigned)negative;
    __stcs(out + 2, pow(a, 2) - std::pow(b, 2));
}

__global__ void last() { printf("done\n"); }
}

int main() {
    cudaDeviceProp device;
    OK(cudaGetDeviceProperties(&device, 0));
    CHECK(!strcmp(device.name, "raddle simulator") && device.major == 9 && device.warpSize == 32);
    CHECK(device.maxGridSize[1] == 65535 && device.totalGlobalMem > 0 && device.sharedMemPerBlockOptin == 227 << 10);
    CHECK(cudaSetDevice(1) == cudaErrorInvalidDevice && cudaPeekAtLastError() == cudaErrorInvalidDevice);
    CHECK(cudaGetLastError() == cudaErrorInvalidDevice && cudaGetLastError() == cudaSuccess);

    int *managed, *plain, *none, nine = 9, back[4];
    cudaStream_t stream;
    OK(cudaMallocManaged(&managed, 16));
    OK(cudaMalloc(&plain, 16));
    OK(cudaMalloc(&none, 0));
    OK(cudaFree(none));
    OK(cudaStreamCreate(&stream));
    OK(cudaMemcpyToSymbol(table, &nine, 4, 12));
    CHECK(cudaMemcpyToSymbol(table, &nine, 4, 13) == cudaErrorInvalidValue);
    add<<<1, 4, 16, stream>>>(managed, {10, 100});
    OK(cudaStreamSynchronize(stream));
    CHECK(managed[0] == 119 && managed[3] == 111);
    OK(cudaMemset(plain, 0, 16));
    OK(cudaMemcpy2D(plain, 8, managed, 4, 4, 2, cudaMemcpyDefault));
    OK(cudaMemcpy(back, plain, 16, cudaMemcpyDeviceToHost));
    CHECK(back[0] == 119 && back[1] == 0 && back[2] == 113);
    CHECK(cudaMemcpy(back, &nine, 4, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
    CHECK(cudaMemcpy(back, plain, 4, cudaMemcpyKind(5)) == cudaErrorInvalidMemcpyDirection);
    CHECK(cudaMemcpy2D(plain, 4, managed, 8, 8, 2, cudaMemcpyDefault) == cudaErrorInvalidPitchValue);
    CHECK(!strcmp(cudaGetErrorName(cudaGetLastError()), "cudaErrorInvalidPitchValue"));
    OK(cudaMallocAsync(&none, 4, stream));
    CHECK(cudaFreeHost(none) == cudaErrorInvalidValue && cudaFree(none) == cudaSuccess);

    float operands[] = {10001, 10000};
    double *results;
    OK(cudaMallocManaged(&results, 32));
    dialect<<<1, 1>>>(results, operands[0], operands[1]);
    OK(cudaDeviceSynchronize());
    CHECK(results[0] == 2147483647 && results[1] == 0 && results[2] == 20001 && min(3, 4u) == 3 && max(1.f, 2.) == 2);

    cudaPointerAttributes pointer;
    cudaFuncAttributes function;
    int blocks, threads;
    CHECK(!cudaPointerGetAttributes(&pointer, managed) && pointer.type == cudaMemoryTypeManaged);
    CHECK(!cudaPointerGetAttributes(&pointer, plain) && pointer.type == cudaMemoryTypeDevice);
    CHECK(!cudaPointerGetAttributes(&pointer, back) && pointer.type == cudaMemoryTypeUnregistered);
    CHECK(!cudaFuncGetAttributes(&function, add) && function.maxThreadsPerBlock == 1024);
    CHECK(!cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, add) && threads == 1024);

    // A launch that is refused leaves no trace, and a fault stays until a reset.
    add<<<1, 2048>>>(plain, {});
    CHECK(cudaGetLastError() != cudaSuccess);
    OK(cudaDeviceSynchronize());
    add<<<1, 4, 16>>>(plain + 1, {});
    CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress && cudaFree(plain) == cudaErrorIllegalAddress);
    OK(cudaDeviceReset());
    CHECK(!cudaMemcpyFromSymbol(back, table, 16) && back[3] == 4);
    return atexit([] { last<<<1, 1>>>(), cudaDeviceSynchronize(); });
}
