/* runtime/support/gpu_device.h: a driver behind the process's one lock. Failures go to the calling
 * thread's weft_gpu_error(). */
#ifndef WEFT_RUNTIME_SUPPORT_GPU_DEVICE_H
#define WEFT_RUNTIME_SUPPORT_GPU_DEVICE_H

#include "runtime/support/gpu_calls.h"

typedef struct GpuDevice GpuDevice;

GpuError *weft_driver_last_error(void);
/* NULL if it cannot be opened. */
GpuDevice *weft_driver_open(GpuKind kind);
/* Memory for the length of a call, of at least this size. */
bool weft_driver_borrow(GpuDevice *device, size_t size, GpuAllocation *allocation);
/* Work that uses it may still be under way. It may be empty. */
void weft_driver_give_back(GpuDevice *device, GpuAllocation allocation);
bool weft_driver_find(GpuDevice *device, const void *pointer, GpuAllocation *allocation);
bool weft_driver_upload(GpuDevice *device, GpuAddress to, const void *from, size_t size);
bool weft_driver_download(GpuDevice *device, void *to, GpuAddress from, size_t size);
bool weft_driver_launch(GpuDevice *device, const GpuCode *code, uint64_t fingerprint,
                        const uint64_t grid[3], const uint64_t *args);
bool weft_driver_synchronize(GpuDevice *device);

#endif
