/* runtime/support/gpu.h: what a GPU driver provides. There is one for CUDA and one for Vulkan; each
 * opens its vendor's library with dlopen, and only when it is asked for.
 *
 * Calls are serialised by their caller, so a driver needs no lock, though they may come from any
 * thread. They take effect in the order that they were made. A call that returns false has said why
 * in its GpuError. */
#ifndef WEFT_RUNTIME_SUPPORT_GPU_H
#define WEFT_RUNTIME_SUPPORT_GPU_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

/* A byte of device memory. Addresses within one allocation are consecutive, allocations are aligned
 * to 256 bytes, and no address is also that of host memory: users pass them in place of pointers.
 */
typedef uint64_t GpuAddress;
static inline void *gpu_pointer(GpuAddress address) {
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

typedef struct {
    char message[256];
} GpuError;
/* Sets the message and returns false. */
__attribute__((format(printf, 2, 3))) static inline bool gpu_fail(GpuError *error,
                                                                  const char *format, ...) {
    va_list args;
    va_start(args, format);
    (void)vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
    return false;
}

/* Gives a driver to the first process that asks. The child of a fork() lacks its threads, and
 * would wait for them for ever. */
static inline bool gpu_claim(pid_t *owner, GpuError *error) {
    pid_t self = getpid();
    *owner = *owner ? *owner : self;
    return *owner == self ||
           gpu_fail(error, "the GPU was opened before this process was forked; start it afresh "
                           "instead, as multiprocessing's \"spawn\" does");
}

typedef struct {
    GpuAddress start;
    size_t size; /* 0: there is no such allocation */
} GpuAllocation;

/* One compiled kernel. */
typedef struct {
    const char *name; /* of its entry point */
    const void *code; /* NUL-terminated PTX, or SPIR-V words */
    uint64_t size;    /* in bytes */
    uint32_t block[3];
    uint32_t shared_bytes;
    uint32_t buffer_count, scalar_count;
} GpuCode;

typedef struct {
    /* Opens the library and the first device. Once it has succeeded it is not called again. */
    bool (*open)(GpuError *error);

    /* Refuses, by name, a kernel that needs more than the device has. */
    bool (*load)(const GpuCode *code, void **kernel, GpuError *error);
    /* Like release(), waits for the work that uses it if it must. */
    void (*unload)(void *kernel);
    /* `args` holds the address of element 0 of each buffer, which may be anywhere in an allocation,
     * then each scalar in the low bits of its slot. No size of the grid is 0. May return early. */
    bool (*launch)(void *kernel, const uint64_t grid[3], const uint64_t *args, GpuError *error);
    /* Waits for all work, and reports any of this thread's that failed. A thread that has launched
     * must call it before it ends. */
    bool (*synchronize)(GpuError *error);

    bool (*allocate)(size_t size, GpuAddress *start, GpuError *error);
    void (*release)(GpuAddress start);
    /* The allocation that holds this address, which may be any pointer at all. */
    bool (*find)(GpuAddress address, GpuAllocation *allocation, GpuError *error);
    /* Both are done with the host's memory when they return. */
    bool (*upload)(GpuAddress to, const void *from, size_t size, GpuError *error);
    bool (*download)(void *to, GpuAddress from, size_t size, GpuError *error);
} GpuDriver;

extern const GpuDriver weft_cuda_driver, weft_vulkan_driver;

#endif
