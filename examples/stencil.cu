// Blurs each row with a window of weights.
__device__ int clamp(int x, int low, int high) {
    return min(max(x, low), high);
}

__global__ void blur(float *out, const float *in,
                     const float *weights, int *width, int radius) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x >= *width) return;
    const float *row = in + blockIdx.y * *width;
    float sum = 0;
    for (int k = -radius; k <= radius; k++) {
        int at = clamp(x + k, 0, *width - 1);
        sum += weights[k + radius] * row[at];
    }
    out[blockIdx.y * *width + x] = sum;
}
