// A client of the driver, built with NVIDIA's cuda.h, which judges our structures' layouts and our constants.
// Usage: client SCENARIO KERNELS.ptx

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) CHECK((call) == CUDA_SUCCESS)
#define FAILS(status, call) CHECK((call) == CUDA_ERROR_##status)

static CUcontext primary;
static CUmodule module;

static CUfunction function(const char *name) {
    CUfunction found;
    OK(cuModuleGetFunction(&found, module, name));
    return found;
}

static CUresult add(unsigned char step, CUdeviceptr data, unsigned blocks, unsigned threads) {
    void *arguments[] = {&step, &data};
    return cuLaunchKernel(function("add"), blocks, 1, 1, threads, 1, 1, 0, NULL, arguments, NULL);
}

static CUdeviceptr words(size_t count, unsigned value) {
    CUdeviceptr data;
    OK(cuMemAlloc(&data, 4 * count));
    OK(cuMemsetD32(data, value, count));
    return data;
}

static unsigned word(CUdeviceptr data, size_t index) {
    unsigned value;
    OK(cuMemcpyDtoH(&value, data + 4 * index, 4));
    return value;
}

static int attribute(CUdevice_attribute which) {
    int value;
    OK(cuDeviceGetAttribute(&value, which, 0));
    return value;
}

static void device(void) {
    char name[7];
    OK(cuDeviceGetName(name, sizeof name, 0));
    printf("%s %d.%d\n", name, attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE) == 32 && attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z) == 64);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK) == 48 << 10);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) && attribute(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY));
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) && !attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH));
    int value;
    OK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MAX - 1, 0));
    FAILS(INVALID_VALUE, cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MAX, 0));
    FAILS(INVALID_DEVICE, cuDeviceGet(&value, 1));
    FAILS(INVALID_VALUE, cuDeviceGetCount(NULL));
    CUgraph graph;
    FAILS(NOT_SUPPORTED, cuGraphCreate(&graph, 0));

    void *old, *new;
    CUdriverProcAddressQueryResult found;
    OK(cuGetProcAddress("cuCtxCreate", &old, 11000, 0, &found));
    OK(cuGetProcAddress("cuCtxCreate", &new, CUDA_VERSION, 0, &found));
    CHECK(new == cuCtxCreate && old && old != new && found == CU_GET_PROC_ADDRESS_SUCCESS);
    OK(cuGetProcAddress("cuNothing", &new, CUDA_VERSION, 0, &found));
    CHECK(!new && found == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

static void contexts(void) {
    CUcontext own, current;
    CUdeviceptr kept = words(1, 7);
    OK(cuCtxCreate(&own, NULL, 0, 0));
    CUdeviceptr lost = words(1, 8);
    OK(cuCtxDestroy(own));
    OK(cuCtxGetCurrent(&current));
    CHECK(current == primary && word(kept, 0) == 7);
    FAILS(INVALID_VALUE, cuMemFree(lost));
    FAILS(INVALID_CONTEXT, cuCtxSetCurrent(own));

    int status;
    if (fork() == 0) _exit(cuMemFree(kept));
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == CUDA_ERROR_NOT_INITIALIZED);

    CUfunction stale = function("greet");
    OK(cuDevicePrimaryCtxReset(0));
    FAILS(INVALID_VALUE, cuMemFree(kept));
    FAILS(INVALID_HANDLE, cuLaunchKernel(stale, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    OK(cuCtxPopCurrent(NULL));
    FAILS(INVALID_CONTEXT, cuMemAlloc(&kept, 4));
}

static void launches(void) {
    CUdeviceptr data = words(32, 1), bias;
    OK(add(2, data, 1, 32));
    CHECK(word(data, 31) == 103);
    OK(cuModuleGetGlobal(&bias, NULL, module, "bias"));
    OK(cuMemsetD8(bias, 0, 4));

    struct { unsigned char step; CUdeviceptr data; } packed = {10, data};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    CUlaunchAttribute attributes[] = {{CU_LAUNCH_ATTRIBUTE_PRIORITY}, {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1}};
    CUlaunchConfig config = {1, 1, 1, 32, 1, 1, .attrs = attributes, .numAttrs = 2};
    CUfunction kernel = function("add");
    OK(cuLaunchKernelEx(&config, kernel, NULL, extra));
    CHECK(word(data, 0) == 113);

    int blocks;
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 32, 0));
    config.gridDimX = blocks * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) + 1;
    FAILS(COOPERATIVE_LAUNCH_TOO_LARGE, cuLaunchKernelEx(&config, kernel, NULL, extra));
    config.gridDimX = 1, config.sharedMemBytes = 64 << 10;
    FAILS(INVALID_VALUE, cuLaunchKernelEx(&config, kernel, NULL, extra));
    OK(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 64 << 10));
    OK(cuLaunchKernelEx(&config, kernel, NULL, extra));
    size--;
    FAILS(INVALID_VALUE, cuLaunchKernelEx(&config, kernel, NULL, extra));
    FAILS(INVALID_VALUE, add(0, data, 1, 1025));
    FAILS(NOT_FOUND, cuModuleGetFunction(&kernel, module, "absent"));

    printf("before\n");
    OK(cuLaunchKernel(function("greet"), 2, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    printf("after\n");
}

// Prints the statuses of three faulty launches, and of a correct one that follows them.
static void faults(void) {
    CUdeviceptr unwritten;
    OK(cuMemAlloc(&unwritten, 4));
    CUresult results[] = {add(0, words(4, 0), 1, 5), add(0, unwritten, 1, 1), add(1, words(1, 0), 2, 1),
                          add(0, words(4, 0), 1, 4)};
    for (int index = 0; index < 4; index++) {
        const char *name;
        OK(cuGetErrorName(results[index], &name));
        printf("%s\n", name);
    }
    OK(cuCtxSynchronize());
}

static void endless(void) {
    FAILS(LAUNCH_TIMEOUT, cuLaunchKernel(function("spin"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
}

static void memory(void) {
    unsigned *pinned, own[2] = {5, 6}, type, is_managed;
    CUdeviceptr mapped, managed, pooled, start;
    OK(cuMemHostAlloc((void **)&pinned, 8, CU_MEMHOSTALLOC_DEVICEMAP));
    OK(cuMemHostGetDevicePointer(&mapped, pinned, 0));
    OK(cuMemAllocManaged(&managed, 8, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemHostRegister(own, sizeof own, CU_MEMHOSTREGISTER_DEVICEMAP));
    FAILS(HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister(own, sizeof own, 0));
    OK(add(1, (CUdeviceptr)own, 1, 2));
    OK(cuMemcpy(mapped, (CUdeviceptr)own, 8));
    OK(add(1, mapped, 1, 2));
    FAILS(INVALID_VALUE, cuMemcpy(managed, (CUdeviceptr)"longer than the allocation", 16));
    OK(cuMemcpyDtoD(managed, mapped, 8));
    CHECK(own[1] == 107 && pinned[1] == 208 && ((unsigned *)managed)[0] == 207);

    CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                       CU_POINTER_ATTRIBUTE_RANGE_START_ADDR};
    void *answers[] = {&type, &is_managed, &start};
    OK(cuPointerGetAttributes(3, questions, answers, managed + 4));
    CHECK(type == CU_MEMORYTYPE_DEVICE && is_managed && start == managed);
    OK(cuMemHostUnregister(own));
    OK(cuPointerGetAttributes(3, questions, answers, (CUdeviceptr)own));
    CHECK(!type && !is_managed && !start);
    FAILS(INVALID_VALUE, cuMemFree(mapped));
    FAILS(INVALID_VALUE, cuMemFree(managed + 4));
    OK(cuMemFreeHost(pinned));
    FAILS(INVALID_VALUE, cuMemcpyHtoD(words(1, 0), own, 8));
    FAILS(OUT_OF_MEMORY, cuMemAlloc(&start, (size_t)1 << 60));

    CUmemoryPool pool;
    CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE}, .maxSize = 12};
    cuuint64_t used;
    OK(cuMemPoolCreate(&pool, &properties));
    OK(cuMemAllocFromPoolAsync(&pooled, 8, pool, NULL));
    FAILS(OUT_OF_MEMORY, cuMemAllocFromPoolAsync(&start, 8, pool, NULL));
    OK(cuMemFreeAsync(pooled, NULL));
    OK(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &used));
    CHECK(used == 8);
    FAILS(ILLEGAL_ADDRESS, add(0, pooled, 1, 1));
}

static void boxes(void) {
    char cube[3][3][4] = {{"abc", "def", "ghi"}, {"jkl", "mno", "pqr"}, {"stu", "vwx", "yz."}}, flat[13] = {0};
    CUdeviceptr data;
    size_t pitch;
    OK(cuMemAllocPitch(&data, &pitch, 3, 4, 4));
    OK(cuMemsetD2D8(data, pitch, '-', 3, 4));
    CUDA_MEMCPY3D in = {.srcXInBytes = 1, .srcY = 1, .srcZ = 1, .srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = cube,
                        .srcPitch = 4, .srcHeight = 3, .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = data,
                        .dstPitch = pitch, .dstHeight = 2, .WidthInBytes = 2, .Height = 2, .Depth = 2};
    OK(cuMemcpy3D(&in));
    FAILS(INVALID_VALUE, cuMemsetD2D8(data, pitch, '!', 3, 5));
    CUDA_MEMCPY2D out = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED, .srcDevice = data, .srcPitch = pitch,
                         .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = flat, .dstPitch = 3, .WidthInBytes = 3, .Height = 4};
    OK(cuMemcpy2D(&out));
    CHECK(!strcmp(flat, "no-qr-wx-z.-"));
}

static void nap(void *count) { usleep(2000), ++*(int *)count; }

static void streams(void) {
    CUstream stream;
    CUevent start, end;
    float milliseconds;
    int naps = 0;
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    OK(cuEventCreate(&start, 0));
    OK(cuEventCreate(&end, 0));
    OK(cuEventRecord(start, stream));
    FAILS(INVALID_HANDLE, cuEventElapsedTime(&milliseconds, start, end));
    OK(cuLaunchHostFunc(stream, nap, &naps));
    OK(cuEventRecord(end, stream));
    OK(cuStreamWaitEvent(CU_STREAM_PER_THREAD, end, 0));
    OK(cuEventElapsedTime(&milliseconds, start, end));
    CHECK(naps == 1 && milliseconds >= 2);
    OK(cuStreamDestroy(stream));
    FAILS(INVALID_HANDLE, cuStreamSynchronize(stream));
}

#define HEADER ".version 7.8\n.target sm_80\n.address_size 64\n"

static void linking(void) {
    char caller[] = HEADER ".extern .func mark();\n.visible .entry run() { call.uni mark, (); ret; }";
    char callee[] = HEADER ".visible .global .u32 marks;\n.visible .func mark() { red.global.add.u32 [marks], 1; ret; }";
    char cubin[] = "\177ELF", log[200];
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log}, *image;
    CUlinkState linker;
    OK(cuLinkCreate(2, options, values, &linker));
    FAILS(NO_BINARY_FOR_GPU, cuLinkAddData(linker, CU_JIT_INPUT_CUBIN, cubin, sizeof cubin, "a.cubin", 0, NULL, NULL));
    CHECK(strstr(log, "a.cubin is a cubin") && (size_t)values[1] == strlen(log));
    OK(cuLinkAddData(linker, CU_JIT_INPUT_PTX, caller, sizeof caller, "caller", 0, NULL, NULL));
    FAILS(INVALID_PTX, cuLinkComplete(linker, &image, NULL));
    CHECK(strstr(log, "mark"));
    OK(cuLinkAddData(linker, CU_JIT_INPUT_PTX, callee, strlen(callee), NULL, 0, NULL, NULL));
    OK(cuLinkComplete(linker, &image, NULL));

    CUlibrary library;
    CUkernel kernel;
    CUdeviceptr marks;
    OK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    ((char *)image)[strlen(image) - 1] = 0;
    FAILS(INVALID_IMAGE, cuModuleLoadData(&module, image));
    OK(cuLinkDestroy(linker));
    OK(cuLibraryGetKernel(&kernel, library, "run"));
    OK(cuLaunchKernel((CUfunction)kernel, 3, 1, 1, 5, 1, 1, 0, NULL, NULL, NULL));
    OK(cuLibraryGetGlobal(&marks, NULL, library, "marks"));
    CHECK(word(marks, 0) == 15);
    OK(cuLibraryUnload(library));
    FAILS(INVALID_HANDLE, cuLibraryGetKernel(&kernel, library, "run"));
    FAILS(INVALID_PTX, cuModuleLoadData(&module, HEADER "nonsense"));
}

int main(int count, char **arguments) {
#define SCENARIO(name) {#name, name}
    struct { const char *name; void (*run)(void); } scenarios[] = {
        SCENARIO(device), SCENARIO(contexts), SCENARIO(launches), SCENARIO(faults), SCENARIO(endless),
        SCENARIO(memory), SCENARIO(boxes), SCENARIO(streams), SCENARIO(linking)};
    FAILS(NOT_INITIALIZED, cuDeviceGetCount(&count));
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxSetCurrent(primary));
    OK(cuModuleLoad(&module, arguments[2]));
    for (size_t index = 0; index < sizeof scenarios / sizeof *scenarios; index++)
        if (!strcmp(scenarios[index].name, arguments[1])) return scenarios[index].run(), 0;
    return 2;
}
