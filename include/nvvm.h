/* The C interface of raddle's libnvvm. It has the names and the numbers of NVIDIA's, so either header serves. */

#ifndef RADDLE_NVVM_H
#define RADDLE_NVVM_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    NVVM_SUCCESS,
    NVVM_ERROR_OUT_OF_MEMORY,
    NVVM_ERROR_PROGRAM_CREATION_FAILURE,
    NVVM_ERROR_IR_VERSION_MISMATCH,
    NVVM_ERROR_INVALID_INPUT,
    NVVM_ERROR_INVALID_PROGRAM,
    NVVM_ERROR_INVALID_IR,
    NVVM_ERROR_INVALID_OPTION,
    NVVM_ERROR_NO_MODULE_IN_PROGRAM,
    NVVM_ERROR_COMPILATION,
    NVVM_ERROR_CANCELLED
} nvvmResult;

/* Modules that are compiled together. One thread at a time may use it. */
typedef struct _nvvmProgram *nvvmProgram;

const char *nvvmGetErrorString(nvvmResult status);
nvvmResult nvvmVersion(int *major, int *minor);
nvvmResult nvvmIRVersion(int *major, int *minor, int *debug_major, int *debug_minor);
nvvmResult nvvmLLVMVersion(const char *arch, int *major);

nvvmResult nvvmCreateProgram(nvvmProgram *program);
nvvmResult nvvmDestroyProgram(nvvmProgram *program);

/* A module is text or bitcode, and is copied. Of a lazy one, only what the others need is taken. */
nvvmResult nvvmAddModuleToProgram(nvvmProgram program, const char *module, size_t size, const char *name);
nvvmResult nvvmLazyAddModuleToProgram(nvvmProgram program, const char *module, size_t size, const char *name);

nvvmResult nvvmVerifyProgram(nvvmProgram program, int count, const char **options);
nvvmResult nvvmCompileProgram(nvvmProgram program, int count, const char **options);

/* Each size counts a final NUL. */
nvvmResult nvvmGetCompiledResultSize(nvvmProgram program, size_t *size);
nvvmResult nvvmGetCompiledResult(nvvmProgram program, char *ptx);
nvvmResult nvvmGetProgramLogSize(nvvmProgram program, size_t *size);
nvvmResult nvvmGetProgramLog(nvvmProgram program, char *log);

#ifdef __cplusplus
}
#endif

#endif
