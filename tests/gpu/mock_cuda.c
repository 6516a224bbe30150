/* tests/gpu/mock_cuda.c: stands in for libcuda.so.1, and runs no kernel. It prints each call, with
 * its size in bytes, to standard error. The function that $MOCK_CUDA_FAILS names is out of memory.
 * Like the driver, it refuses to work unless a context is current. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, misc-use-internal-linkage, readability-*) */

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_CONTEXT = 201, MOST_BUFFERS = 64 };

typedef struct {
    char *start;
    size_t size;
} Buffer;

static Buffer buffers[MOST_BUFFERS];
static _Thread_local int pushes;

static int note(const char *name, size_t size) {
    const char *failing = getenv("MOCK_CUDA_FAILS");
    (void)fprintf(stderr, "%s %zu\n", name, size);
    return failing && !strcmp(failing, name) ? OUT_OF_MEMORY : 0;
}
#define NOTE() note(__func__, 0)
#define WORK(size) (pushes ? note(__func__, size) : INVALID_CONTEXT)

static Buffer *holder(const char *address, size_t size) {
    for (Buffer *b = buffers; b < buffers + MOST_BUFFERS; b++)
        if (b->start && address >= b->start && address + size <= b->start + b->size)
            return b;
    return NULL;
}

int cuInit(unsigned flags) { return NOTE(); }
int cuGetErrorString(int result, const char **text) { return *text = "mock failure", 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = 0, NOTE(); }
int cuDeviceGetAttribute(int *value, int name, int device) { return *value = 65535, NOTE(); }
int cuDevicePrimaryCtxRetain(void **context, int device) { return *context = buffers, NOTE(); }
int cuCtxGetCurrent(void **context) { return *context = pushes ? buffers : NULL, NOTE(); }
int cuCtxPushCurrent_v2(void *context) { return pushes++, NOTE(); }
int cuCtxPopCurrent_v2(void **context) { return pushes--, NOTE(); }
int cuModuleLoadDataEx(void **module, const void *code, unsigned count, int *names, void **values) {
    return *module = buffers, WORK(0);
}
int cuModuleGetFunction(void **function, void *module, const char *name) { return WORK(0); }
int cuModuleUnload(void *module) { return WORK(0); }
int cuLaunchKernel(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, void *stream, void **args, void **extra) {
    return WORK(0);
}
int cuStreamSynchronize(void *stream) { return WORK(0); }
int cuMemPoolCreate(void **pool, const void *properties) { return WORK(0); }
int cuMemPoolSetAttribute(void *pool, int name, const void *value) { return WORK(0); }

int cuMemAllocFromPoolAsync(char **start, size_t size, void *pool, void *stream) {
    int result = WORK(size);
    for (Buffer *b = buffers; !result && b < buffers + MOST_BUFFERS; b++) {
        if (!b->start && !posix_memalign((void **)start, 256, size)) {
            *b = (Buffer){memset(*start, 0, size), size};
            return 0;
        }
    }
    return result ? result : OUT_OF_MEMORY;
}

int cuMemFreeAsync(char *start, void *stream) {
    Buffer *buffer = holder(start, 1);
    size_t size = buffer->size;
    *buffer = (Buffer){0};
    free(start);
    return WORK(size);
}

/* In the order in which weft asks: type, managed, device, start, size. */
int cuPointerGetAttributes(unsigned count, int *names, void **values, char *address) {
    const Buffer *buffer = holder(address, 1);
    if (buffer) {
        *(unsigned *)values[0] = 2;
        *(char **)values[3] = buffer->start;
        *(size_t *)values[4] = buffer->size;
    }
    return WORK(0);
}

int cuMemcpyHtoD_v2(char *to, const void *from, size_t size) {
    return holder(to, size) ? (memcpy(to, from, size), WORK(size)) : INVALID_VALUE;
}

int cuMemcpyDtoH_v2(void *to, const char *from, size_t size) {
    return holder(from, size) ? (memcpy(to, from, size), WORK(size)) : INVALID_VALUE;
}
/* NOLINTEND(misc-unused-parameters, misc-use-internal-linkage, readability-*) */
