// y[i] = a * x[i] + y[i]

__device__ int global_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = global_index();
    if (i < n)
        y[i] = a * x[i] + y[i];
}
