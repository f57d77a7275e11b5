// Instances of ggml's templates with tensor-core code that the `clang` set lacks: attention that prefetches with
// cp.async, and matrix multiplies in int8, tf32, half and bfloat. ggml's own instance files take nvcc many minutes.

#include "fattn-mma-f16.cuh"
#include "mmf.cuh"
#include "mmq.cuh"

const void *instances[] = {
    (const void *)flash_attn_ext_f16<64, 64, 4, 2, false, false, false>,
    (const void *)flash_attn_ext_f16<80, 80, 8, 2, false, false, false>,
    (const void *)mul_mat_f<float, MMF_ROWS_PER_BLOCK, 8, 2, false>,
    (const void *)mul_mat_f<half2, MMF_ROWS_PER_BLOCK, 8, 2, false>,
    (const void *)mul_mat_f<nv_bfloat162, MMF_ROWS_PER_BLOCK, 8, 2, false>,
    (const void *)mul_mat_q<GGML_TYPE_Q4_0, 8, false>,
    (const void *)mul_mat_q<GGML_TYPE_Q8_0, 8, false>,
    (const void *)mul_mat_q<GGML_TYPE_Q6_K, 8, false>,
};
