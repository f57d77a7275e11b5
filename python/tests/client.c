/* Compiles so many times through each library, and prints by how many bytes the heap has grown in the second half.
   Every source differs, so that no cache can stay small by luck, and every fifth is refused. */

#include <assert.h>
#include <malloc.h>
#include <nvrtc.h>
#include <nvvm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char libdevice[1 << 20], source[1000], result[1 << 16];
static size_t libdevice_size;

static void through_nvvm(int round) {
    const char *call = round % 5 == 4 ? "nonsense" : libdevice_size ? "call float @__nv_expf(float %x)" : "fneg float %x";
    int size = sprintf(source,
                       "target triple = \"nvptx64-nvidia-cuda\"\ndeclare float @__nv_expf(float)\n"
                       "define ptx_kernel void @k%05d(ptr %%p, float %%x) {\n%%y = %s\nstore float %%y, ptr %%p\nret void\n}",
                       round, call);
    nvvmProgram program;
    assert(!nvvmCreateProgram(&program) && !nvvmAddModuleToProgram(program, source, size, "k.ll"));
    assert(!libdevice_size || !nvvmLazyAddModuleToProgram(program, libdevice, libdevice_size, "libdevice"));
    assert(nvvmCompileProgram(program, 0, NULL) == (round % 5 == 4 ? NVVM_ERROR_COMPILATION : NVVM_SUCCESS));
    assert(!nvvmGetCompiledResult(program, result) && !strstr(result, ".entry") == (round % 5 == 4));
    assert(!nvvmDestroyProgram(&program));
}

static void through_nvrtc(int round) {
    sprintf(source, "template <class T> __global__ void k%05d(T *x) { x[threadIdx.x] *= %s; }\n"
                    "template __global__ void k%05d<float>(float *);", round, round % 5 == 4 ? "" : "3", round);
    nvrtcProgram program;
    assert(!nvrtcCreateProgram(&program, source, "k.cu", 0, NULL, NULL));
    assert(nvrtcCompileProgram(program, 0, NULL) == (round % 5 == 4 ? NVRTC_ERROR_COMPILATION : NVRTC_SUCCESS));
    assert(round % 5 == 4 || (!nvrtcGetPTX(program, result) && strstr(result, ".entry")));
    assert(!nvrtcDestroyProgram(&program));
}

static long heap(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

int main(int count, char **arguments) {
    assert(count == 3);
    libdevice_size = fread(libdevice, 1, sizeof libdevice, fopen(arguments[2], "rb"));
    long halfway = 0;
    for (int round = 0, rounds = atoi(arguments[1]); round < rounds; round++) {
        through_nvvm(round);
        through_nvrtc(round);
        if (round == (rounds - 1) / 2) halfway = heap();
    }
    printf("%ld\n", heap() - halfway);
}
