#pragma raddle library stdint
#define CUDA_VERSION 13050
