/* runtime/support/gpu_calls.h: what generated code and the C API call to use a GPU.
 *
 * Generated code sees host addresses alone. For the length of a session, which is one outermost
 * call, host memory has a copy on the device and device memory a copy on the host, and data moves
 * only when the other side asks for it. A function that returns false has said why in
 * weft_gpu_error(). */
#ifndef WEFT_RUNTIME_SUPPORT_GPU_CALLS_H
#define WEFT_RUNTIME_SUPPORT_GPU_CALLS_H

#include "runtime/support/gpu.h"
#include "runtime/support/support.h"

/* Numbered as the compiler's Device is. */
typedef enum { GPU_CUDA = 1, GPU_VULKAN = 2 } GpuKind;

/* The last failure on this thread. */
const char *weft_gpu_error(void);

/* Memory that stays on the device. Its address is passed to a function in place of a pointer. */
bool weft_gpu_allocate(GpuKind kind, size_t size, void **address);
void weft_gpu_release(GpuKind kind, void *address);
/* One side is on the host and the other on the device. */
bool weft_gpu_copy(GpuKind kind, void *to, const void *from, size_t size);

/* A strided memref. */
typedef struct {
    char *first; /* the element whose subscripts are all 0 */
    int64_t element_size, rank, is_written;
    const int64_t *sizes, *strides;
    GpuAddress device; /* set by weft_gpu_to_device(): the copy of `first` */
} GpuView;

/* weft_gpu_end() must follow on the same thread, and does nothing for a call that has not begun. */
bool weft_gpu_begin(const Call *call, GpuKind kind);
/* If an argument is on the device, moves its `first` to a stand-in on the host. */
bool weft_gpu_adopt(GpuView *views, int64_t count);
/* The reverse, for a pointer in a result that may be a view of such an argument. */
void *weft_gpu_disown(void *pointer);
/* Waits for the device. Unless the call has failed, which may have ended the life of its buffers,
 * it first brings home everything that was written away from home. */
bool weft_gpu_end(const Call *call, int status);
/* The status of a call once one of these functions has returned `ok`. */
int weft_gpu_status(const Call *call, int ok, int line, int column);

/* The ops of ir/gpu.h. */
bool weft_gpu_to_device(GpuView *views, int64_t count);
bool weft_gpu_to_host(GpuView *views, int64_t count);
bool weft_gpu_fresh(GpuView *views, int64_t count);
bool weft_gpu_forget(GpuView *views, int64_t count);
/* Loaded kernels are remembered by `fingerprint`, a hash of the code. */
bool weft_gpu_launch(const GpuCode *code, uint64_t fingerprint, const uint64_t grid[3],
                     const uint64_t *args);

#endif
