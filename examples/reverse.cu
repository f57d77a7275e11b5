// Reverses an array of up to 256 floats through shared memory. It has a bug, which `raddle launch` finds.

__global__ void reverse(float *data) {
    __shared__ float tile[256];
    tile[threadIdx.x] = data[threadIdx.x];
    // The cure: __syncthreads();
    data[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}
