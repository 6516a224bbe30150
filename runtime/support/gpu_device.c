/* runtime/support/gpu_device.c: the process's GPUs, the kernels loaded on them, and the memory that
 * users keep there. */
#include "runtime/support/gpu_device.h"

#include <pthread.h>
#include <string.h>

/* Kernels outlive the code that launched them, so the one used least recently makes way. */
enum { LOADED_KERNELS = 512 };
/* Allocating takes a driver about as long as a launch, so small buffers are kept between calls. */
enum { SPARE_BUFFERS = 16, LARGEST_SPARE = 1 << 20 };

typedef struct {
    uint64_t fingerprint, last_use;
    void *kernel;
} Loaded;

struct GpuDevice {
    const GpuDriver *driver; /* NULL until it is open */
    pid_t owner;
    uint64_t launches;
    int loaded_count;
    Loaded loaded[LOADED_KERNELS];
    int spare_count;
    GpuAllocation spares[SPARE_BUFFERS]; /* the oldest first */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GpuDevice cuda, vulkan;
static _Thread_local GpuError error;

static const GpuDriver *acquire(const GpuDevice *device) {
    pthread_mutex_lock(&lock);
    return device->driver;
}

static bool unlock(bool result) {
    pthread_mutex_unlock(&lock);
    return result;
}

GpuError *weft_driver_last_error(void) { return &error; }
const char *weft_gpu_error(void) { return error.message; }

GpuDevice *weft_driver_open(GpuKind kind) {
    GpuDevice *device = kind == GPU_CUDA ? &cuda : &vulkan;
    const GpuDriver *driver = kind == GPU_CUDA ? &weft_cuda_driver : &weft_vulkan_driver;
    bool is_open = acquire(device);
    bool ok = gpu_claim(&device->owner, &error) && (is_open || driver->open(&error));
    if (ok)
        device->driver = driver;
    return unlock(ok) ? device : NULL;
}

static GpuAllocation take_spare(GpuDevice *device, int index) {
    GpuAllocation *at = &device->spares[index], taken = *at;
    memmove(at, at + 1, (size_t)(--device->spare_count - index) * sizeof *at);
    return taken;
}

bool weft_driver_borrow(GpuDevice *device, size_t size, GpuAllocation *allocation) {
    size_t rounded = 1;
    while (rounded < size && rounded < LARGEST_SPARE)
        rounded *= 2;
    size = rounded > size ? rounded : size;
    const GpuDriver *driver = acquire(device);
    for (int i = device->spare_count - 1; i >= 0; i--) {
        if (device->spares[i].size == size) {
            *allocation = take_spare(device, i);
            return unlock(true);
        }
    }
    bool ok = driver->allocate(size, &allocation->start, &error);
    allocation->size = ok ? size : 0;
    return unlock(ok);
}

/* A driver works in order, so the next borrower cannot disturb the last. */
void weft_driver_give_back(GpuDevice *device, GpuAllocation allocation) {
    const GpuDriver *driver = acquire(device);
    if (allocation.size > LARGEST_SPARE) {
        driver->release(allocation.start);
    } else if (allocation.size) {
        if (device->spare_count == SPARE_BUFFERS)
            driver->release(take_spare(device, 0).start);
        device->spares[device->spare_count++] = allocation;
    }
    unlock(true);
}

bool weft_driver_find(GpuDevice *device, const void *pointer, GpuAllocation *allocation) {
    return unlock(acquire(device)->find((uintptr_t)pointer, allocation, &error));
}

bool weft_driver_upload(GpuDevice *device, GpuAddress to, const void *from, size_t size) {
    return !size || unlock(acquire(device)->upload(to, from, size, &error));
}

bool weft_driver_download(GpuDevice *device, void *to, GpuAddress from, size_t size) {
    return !size || unlock(acquire(device)->download(to, from, size, &error));
}

bool weft_driver_synchronize(GpuDevice *device) {
    return unlock(acquire(device)->synchronize(&error));
}

static Loaded *load(GpuDevice *device, const GpuCode *code, uint64_t fingerprint) {
    Loaded *slot = device->loaded;
    for (int i = 0; i < device->loaded_count; i++) {
        if (device->loaded[i].fingerprint == fingerprint)
            return &device->loaded[i];
        if (device->loaded[i].last_use < slot->last_use)
            slot = &device->loaded[i];
    }
    void *kernel;
    if (!device->driver->load(code, &kernel, &error))
        return NULL;
    if (device->loaded_count < LOADED_KERNELS)
        slot = &device->loaded[device->loaded_count++];
    else
        device->driver->unload(slot->kernel);
    *slot = (Loaded){.fingerprint = fingerprint, .kernel = kernel};
    return slot;
}

bool weft_driver_launch(GpuDevice *device, const GpuCode *code, uint64_t fingerprint,
                        const uint64_t grid[3], const uint64_t *args) {
    const GpuDriver *driver = acquire(device);
    Loaded *loaded = load(device, code, fingerprint);
    if (loaded)
        loaded->last_use = ++device->launches;
    return unlock(loaded && driver->launch(loaded->kernel, grid, args, &error));
}

bool weft_gpu_allocate(GpuKind kind, size_t size, void **address) {
    GpuDevice *device = weft_driver_open(kind);
    GpuAddress start;
    if (!device || !unlock(acquire(device)->allocate(size ? size : 1, &start, &error)))
        return false;
    *address = gpu_pointer(start);
    return weft_driver_synchronize(device); /* so that any other stream may use it */
}

void weft_gpu_release(GpuKind kind, void *address) {
    GpuDevice *device = address ? weft_driver_open(kind) : NULL;
    if (!device)
        return;
    acquire(device)->release((uintptr_t)address);
    unlock(true);
}

bool weft_gpu_copy(GpuKind kind, void *to, const void *from, size_t size) {
    GpuDevice *device = weft_driver_open(kind);
    GpuAllocation target, source;
    if (!device || !weft_driver_find(device, to, &target) ||
        !weft_driver_find(device, from, &source))
        return false;
    if (!target.size == !source.size)
        return gpu_fail(&error, "exactly one side of a copy must be on the device");
    GpuAllocation allocation = target.size ? target : source;
    GpuAddress address = (uintptr_t)(target.size ? to : from);
    if (size > allocation.start + allocation.size - address)
        return gpu_fail(&error, "a copy of %zu bytes runs past the end of the device buffer", size);
    if (source.size)
        return weft_driver_download(device, to, address, size);
    return weft_driver_upload(device, address, from, size) && weft_driver_synchronize(device);
}
