// A kernel for each question that remarks answer. The tests find lines by their comments.

#include <__clang_cuda_builtin_vars.h>

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))

template <class T> __device__ T pick(const T *in, int which) {
  T window[8];
  for (int i = 0; i < 8; i++)
    window[i] = in[i] * in[i + 8];
  return window[which]; // index
}

__global__ void local(const float *in, const int *which, float *out) {
  out[threadIdx.x] = pick(in, which[threadIdx.x]); // pick
}

__global__ void rolled(const int *next, int *out) {
  int at = threadIdx.x;
#pragma unroll
  while (next[at] >= 0) // loop
    at = next[at];
  out[threadIdx.x] = at;
}

namespace tree {
__device__ int size(const int *children, int at) {
  return at < 0 ? 0 : size(children, children[2 * at]) * 3 + size(children, children[2 * at + 1]) / 2; // recursion
}
} // namespace tree

__device__ __attribute__((noinline)) int apart(int x) { return x * x; }

__global__ void calls(const int *children, int *out) {
  out[threadIdx.x] = apart(tree::size(children, threadIdx.x)); // call
}

__global__ void narrow(const float *in, float *out) {
  const float *own = in + 4 * threadIdx.x;
  out[threadIdx.x] = own[0] + own[1] + own[2] + own[3]; // loads
}

extern "C" __device__ int printf(const char *, ...);

__global__ void partly(volatile int *out) {
#pragma unroll
  for (int i = 0; i < 100000; i++) // long
    out[i] = out[i] * 3;
  printf("%d", out[0]);
}
