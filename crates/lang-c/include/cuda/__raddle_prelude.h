// Read before every CUDA source, so each line costs every compilation.
#pragma raddle library core
#pragma raddle library math
#define __host__ __host__
#define __device__ __device__
#define __global__ __global__
#define CUDART_VERSION 13050
#define and &&
#define or ||
#define not !
#define xor ^
#include <assert.h>
#ifdef __CUDACC_RTC__
#define NULL 0
#pragma raddle library nvrtc
#else
// What nvcc includes by itself. NVRTC's programs define these names as they please.
#define NULL 0L
#pragma raddle library nvcc
#include <cmath>
#include <limits.h>
#include <stddef.h>
#endif
