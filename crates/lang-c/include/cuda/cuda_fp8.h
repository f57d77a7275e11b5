#ifndef __CUDA_FP8_H__
#define __CUDA_FP8_H__
#include <cuda_bf16.h>
#pragma raddle library fp8
#define __CUDA_FP8_TYPES_EXIST__
#endif
