// Checks the stand-in for the CUDA runtime. Both nvcc and raddle nvcc compile it, with `-x cu`.
#include <cstdio>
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
    puts("done");
}
