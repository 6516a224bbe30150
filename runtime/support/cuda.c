/* runtime/support/cuda.c: the GPU driver for CUDA, on the driver API of libcuda.
 *
 * It works in the primary context of device 0 and on the legacy default stream, as PyTorch and the
 * runtime API do by default, so that their buffers and their order of work hold here too. The few
 * declarations that it needs are repeated below: building takes no CUDA header. */
#include "runtime/support/gpu.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef int Result; /* CUresult; 0 is success */
typedef void *Handle;

enum {
    ERROR_OUT_OF_MEMORY = 2,
    DEVICE_MAX_GRID_DIM_X = 5, /* then y and z */
    JIT_ERROR_LOG_BUFFER = 5,
    JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    POINTER_MEMORY_TYPE = 2,
    POINTER_IS_MANAGED = 8,
    POINTER_DEVICE_ORDINAL = 9,
    POINTER_RANGE_START_ADDR = 11,
    POINTER_RANGE_SIZE = 12,
    MEMORY_TYPE_DEVICE = 2,
    ALLOCATION_TYPE_PINNED = 1,
    LOCATION_TYPE_DEVICE = 1,
    POOL_RELEASE_THRESHOLD = 4,
};

/* Freed memory up to this much is kept for the next call. */
static const uint64_t POOL_KEEPS = (uint64_t)256 << 20;

/* CUmemPoolProps */
typedef struct {
    int allocation_type, handle_types, location_type, location;
    unsigned char rest[72];
} PoolProperties;

#define CUDA_FUNCTIONS(F)                                                                          \
    F(cuInit, unsigned)                                                                            \
    F(cuGetErrorString, Result, const char **)                                                     \
    F(cuDeviceGet, int *, int)                                                                     \
    F(cuDeviceGetAttribute, int *, int, int)                                                       \
    F(cuDevicePrimaryCtxRetain, Handle *, int)                                                     \
    F(cuCtxGetCurrent, Handle *)                                                                   \
    F(cuCtxPushCurrent_v2, Handle)                                                                 \
    F(cuCtxPopCurrent_v2, Handle *)                                                                \
    F(cuModuleLoadDataEx, Handle *, const void *, unsigned, int *, void **)                        \
    F(cuModuleGetFunction, Handle *, Handle, const char *)                                         \
    F(cuModuleUnload, Handle)                                                                      \
    F(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,          \
      unsigned, Handle, void **, void **)                                                          \
    F(cuStreamSynchronize, Handle)                                                                 \
    F(cuMemPoolCreate, Handle *, const PoolProperties *)                                           \
    F(cuMemPoolSetAttribute, Handle, int, const void *)                                            \
    F(cuMemAllocFromPoolAsync, GpuAddress *, size_t, Handle, Handle)                               \
    F(cuMemFreeAsync, GpuAddress, Handle)                                                          \
    F(cuPointerGetAttributes, unsigned, int *, void **, GpuAddress)                                \
    F(cuMemcpyHtoD_v2, GpuAddress, const void *, size_t)                                           \
    F(cuMemcpyDtoH_v2, void *, GpuAddress, size_t)

static struct {
#define DECLARE(name, ...) Result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
    CUDA_FUNCTIONS(DECLARE)
#undef DECLARE
    Handle context, pool;
    int largest_grid[3];
    bool has_pushed; /* between enter() and leave() */
} cuda;

typedef struct {
    Handle module, function;
    uint32_t block[3], arg_count;
    void *args[]; /* filled in for each launch */
} Kernel;

static bool check(Result result, const char *action, GpuError *error) {
    const char *reason = NULL;
    if (result)
        cuda.cuGetErrorString(result, &reason);
    return !result || gpu_fail(error, "CUDA could not %s: %s (error %d)", action,
                               reason ? reason : "unknown error", result);
}

/* A thread that uses CUDA itself has this context already. Any other gets its own back. */
static void enter(void) {
    Handle context = NULL;
    cuda.cuCtxGetCurrent(&context);
    cuda.has_pushed = context != cuda.context && !cuda.cuCtxPushCurrent_v2(cuda.context);
}

static Result leave(Result result) {
    Handle context;
    if (cuda.has_pushed)
        cuda.cuCtxPopCurrent_v2(&context);
    return result;
}

static bool find_function(void *library, const char *name, void *slot, GpuError *error) {
    void *address = dlsym(library, name);
    memcpy(slot, (const void *)&address, sizeof address);
    return address || gpu_fail(error, "the CUDA driver is too old: it lacks %s", name);
}

static bool open_library(GpuError *error) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return gpu_fail(error, "the CUDA driver is not installed (%s)", dlerror());
    bool ok = true;
#define FIND(name, ...) ok = ok && find_function(library, #name, (void *)&cuda.name, error);
    CUDA_FUNCTIONS(FIND)
#undef FIND
    return ok;
}

static bool cuda_open(GpuError *error) {
    int device;
    if (!open_library(error) || !check(cuda.cuInit(0), "start", error) ||
        !check(cuda.cuDeviceGet(&device, 0), "find a GPU", error) ||
        !check(cuda.cuDevicePrimaryCtxRetain(&cuda.context, device), "open the GPU", error))
        return false;
    for (int i = 0; i < 3; i++)
        cuda.cuDeviceGetAttribute(&cuda.largest_grid[i], DEVICE_MAX_GRID_DIM_X + i, device);
    PoolProperties properties = {.allocation_type = ALLOCATION_TYPE_PINNED,
                                 .location_type = LOCATION_TYPE_DEVICE,
                                 .location = device};
    enter();
    Result result = cuda.cuMemPoolCreate(&cuda.pool, &properties);
    if (!result)
        result = cuda.cuMemPoolSetAttribute(cuda.pool, POOL_RELEASE_THRESHOLD, &POOL_KEEPS);
    return check(leave(result), "create a memory pool", error);
}

static void cuda_unload(void *handle) {
    Kernel *kernel = handle;
    enter();
    cuda.cuStreamSynchronize(NULL);
    leave(kernel->module ? cuda.cuModuleUnload(kernel->module) : 0);
    free(kernel);
}

static bool cuda_load(const GpuCode *code, void **handle, GpuError *error) {
    uint32_t arg_count = code->buffer_count + code->scalar_count;
    Kernel *kernel = calloc(1, sizeof *kernel + arg_count * sizeof(void *));
    if (!kernel)
        return gpu_fail(error, "out of host memory while loading a kernel");
    memcpy(kernel->block, code->block, sizeof kernel->block);
    kernel->arg_count = arg_count;

    char log[sizeof error->message] = "";
    int options[] = {JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, gpu_pointer(sizeof log - 1)};
    enter();
    Result result = cuda.cuModuleLoadDataEx(&kernel->module, code->code, 2, options, values);
    if (!result)
        result = cuda.cuModuleGetFunction(&kernel->function, kernel->module, code->name);
    if (check(leave(result), "load a kernel", error)) {
        *handle = kernel;
        return true;
    }
    cuda_unload(kernel);
    return *log ? gpu_fail(error, "CUDA could not load a kernel: %s", log) : false;
}

static bool cuda_launch(void *handle, const uint64_t grid[3], const uint64_t *args,
                        GpuError *error) {
    Kernel *kernel = handle;
    for (int i = 0; i < 3; i++)
        if (grid[i] > (uint64_t)cuda.largest_grid[i])
            return gpu_fail(error, "a kernel needs %" PRIu64 " blocks, but the GPU's limit is %d",
                            grid[i], cuda.largest_grid[i]);
    for (uint32_t i = 0; i < kernel->arg_count; i++)
        kernel->args[i] = (void *)&args[i];
    const uint32_t *block = kernel->block;
    enter();
    Result result = cuda.cuLaunchKernel(kernel->function, (unsigned)grid[0], (unsigned)grid[1],
                                        (unsigned)grid[2], block[0], block[1], block[2], 0, NULL,
                                        kernel->args, NULL);
    return check(leave(result), "launch a kernel", error);
}

static bool cuda_synchronize(GpuError *error) {
    enter();
    return check(leave(cuda.cuStreamSynchronize(NULL)), "finish its work", error);
}

static bool cuda_allocate(size_t size, GpuAddress *start, GpuError *error) {
    enter();
    Result result = leave(cuda.cuMemAllocFromPoolAsync(start, size, cuda.pool, NULL));
    if (result == ERROR_OUT_OF_MEMORY)
        return gpu_fail(error, "the GPU has no room for %zu more bytes", size);
    return check(result, "allocate memory", error);
}

static void cuda_release(GpuAddress start) {
    enter();
    leave(cuda.cuMemFreeAsync(start, NULL));
}

/* Managed memory counts as the device's: kernels use it in place. */
static bool cuda_find(GpuAddress address, GpuAllocation *allocation, GpuError *error) {
    unsigned type = 0, is_managed = 0;
    int device = 0;
    GpuAllocation found = {0};
    int attributes[] = {POINTER_MEMORY_TYPE, POINTER_IS_MANAGED, POINTER_DEVICE_ORDINAL,
                        POINTER_RANGE_START_ADDR, POINTER_RANGE_SIZE};
    void *values[] = {&type, &is_managed, &device, &found.start, &found.size};
    enter();
    Result result =
        leave(address ? cuda.cuPointerGetAttributes(5, attributes, values, address) : 0);
    *allocation = type == MEMORY_TYPE_DEVICE ? found : (GpuAllocation){0};
    if (allocation->size && device != 0 && !is_managed)
        return gpu_fail(error,
                        "a buffer is on GPU %d, but weft runs on GPU 0; "
                        "choose another with CUDA_VISIBLE_DEVICES",
                        device);
    return check(result, "examine a pointer", error);
}

static bool cuda_upload(GpuAddress to, const void *from, size_t size, GpuError *error) {
    enter();
    return check(leave(cuda.cuMemcpyHtoD_v2(to, from, size)), "copy to the GPU", error);
}

static bool cuda_download(void *to, GpuAddress from, size_t size, GpuError *error) {
    enter();
    return check(leave(cuda.cuMemcpyDtoH_v2(to, from, size)), "copy from the GPU", error);
}

const GpuDriver weft_cuda_driver = {
    .open = cuda_open,
    .load = cuda_load,
    .unload = cuda_unload,
    .launch = cuda_launch,
    .synchronize = cuda_synchronize,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .find = cuda_find,
    .upload = cuda_upload,
    .download = cuda_download,
};
