/* runtime/support/vulkan_driver.c: Vulkan behind the interface of gpu.h.
 *
 * A device address may equal a host pointer, so each allocation is known by a range of host
 * addresses that is reserved for it, and launches translate. */
#include "runtime/support/vulkan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { STAGING_BYTES = 8 << 20, ARGUMENT_BYTES = 256 << 10 };

typedef struct Allocation {
    struct Allocation *next;
    char *range;
    size_t size;
    VulkanBuffer buffer;
} Allocation;

typedef struct {
    VulkanPipeline pipeline;
    uint32_t buffer_count, slot_count;
} Kernel;

/* What became of a thread's launches, if another thread was the one to wait for them. */
typedef struct {
    bool has_failed;
    GpuError error;
} Outcome;
static _Thread_local Outcome own;

static struct {
    Vulkan vk;
    VulkanBuffer staging, arguments;
    size_t argument_bytes; /* in use by launches that may not have run */
    Allocation *allocations;
    Outcome *launcher; /* of the launches that nobody has waited for; its thread has yet to */
} driver;

static bool open_device(GpuError *error) {
    Vulkan *vk = &driver.vk;
    if (vulkan_open(vk, error) &&
        vulkan_create_buffer(vk, STAGING_BYTES, true, &driver.staging, error) &&
        vulkan_create_buffer(vk, ARGUMENT_BYTES, true, &driver.arguments, error))
        return true;
    if (vk->device) {
        vulkan_destroy_buffer(vk, &driver.staging);
        vulkan_destroy_buffer(vk, &driver.arguments);
    }
    vulkan_close(vk);
    driver.staging = driver.arguments = (VulkanBuffer){0};
    return false;
}

static void finish_for(Outcome *outcome) {
    uint32_t fault;
    outcome->has_failed |= !vulkan_finish(&driver.vk, &fault, &outcome->error);
    driver.launcher = NULL;
}

/* There is one word for faults, so only one thread's launches may be waiting. */
static void take_turn(void) {
    if (driver.launcher && driver.launcher != &own)
        finish_for(driver.launcher);
}

static bool synchronize(GpuError *error) {
    take_turn();
    finish_for(&own);
    bool ok = !own.has_failed;
    if (!ok)
        *error = own.error;
    own.has_failed = false;
    return ok;
}

/* The link to the allocation that holds the address or ends at it; else the one to NULL. */
static Allocation **link_to(GpuAddress address) {
    Allocation **link = &driver.allocations;
    while (*link && address - (uintptr_t)(*link)->range > (*link)->size)
        link = &(*link)->next;
    return link;
}

static bool find(GpuAddress address, GpuAllocation *found, GpuError *error) {
    (void)error;
    const Allocation *allocation = *link_to(address);
    *found = allocation ? (GpuAllocation){(uintptr_t)allocation->range, allocation->size}
                        : (GpuAllocation){0};
    return true;
}

/* The allocation that holds all of these bytes, and where in it they start. */
static const Allocation *resolve(GpuAddress address, size_t size, size_t *offset, GpuError *error) {
    const Allocation *allocation = *link_to(address);
    *offset = allocation ? address - (uintptr_t)allocation->range : 0;
    if (allocation && size <= allocation->size - *offset)
        return allocation;
    gpu_fail(error, "%zu bytes at %#llx are not in one allocation of the Vulkan device", size,
             (unsigned long long)address);
    return NULL;
}

static bool allocate(size_t size, GpuAddress *start, GpuError *error) {
    Allocation made = {.next = driver.allocations, .size = size ? size : 1};
    if (vulkan_create_buffer(&driver.vk, made.size, false, &made.buffer, error)) {
        Allocation *kept = malloc(sizeof *kept);
        /* The extra byte keeps the end of one range from being the start of the next. */
        made.range = kept ? mmap(NULL, made.size + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                          : MAP_FAILED;
        if (made.range != MAP_FAILED) {
            *kept = made;
            driver.allocations = kept;
            *start = (uintptr_t)made.range;
            return true;
        }
        free(kept);
        gpu_fail(error, "out of memory");
    }
    vulkan_destroy_buffer(&driver.vk, &made.buffer);
    return false;
}

static void release(GpuAddress start) {
    Allocation **link = link_to(start), *allocation = *link;
    if (!allocation)
        return;
    *link = allocation->next;
    vulkan_flush(&driver.vk);
    vulkan_destroy_buffer(&driver.vk, &allocation->buffer);
    munmap(allocation->range, allocation->size + 1);
    free(allocation);
}

/* Through the staging buffer, a piece at a time. One of `from` and `to` is NULL. */
static bool copy(GpuAddress address, const char *from, char *to, size_t size, GpuError *error) {
    Vulkan *vk = &driver.vk;
    size_t offset;
    const Allocation *allocation = resolve(address, size, &offset, error);
    if (!allocation)
        return false;
    take_turn();
    VkBuffer device = allocation->buffer.handle, staging = driver.staging.handle;
    for (size_t done = 0; done < size; done += STAGING_BYTES) {
        size_t piece = size - done < STAGING_BYTES ? size - done : STAGING_BYTES;
        if (from) {
            memcpy(driver.staging.mapped, from + done, piece);
            vk->CmdCopyBuffer(vulkan_next(vk), staging, device, 1,
                              &(VkBufferCopy){.dstOffset = offset + done, .size = piece});
        } else {
            vk->CmdCopyBuffer(vulkan_next(vk), device, staging, 1,
                              &(VkBufferCopy){.srcOffset = offset + done, .size = piece});
        }
        if (!synchronize(error))
            return false;
        if (to)
            memcpy(to + done, driver.staging.mapped, piece);
    }
    return true;
}

static bool upload(GpuAddress to, const void *from, size_t size, GpuError *error) {
    return copy(to, from, NULL, size, error);
}

static bool download(void *to, GpuAddress from, size_t size, GpuError *error) {
    return copy(from, NULL, to, size, error);
}

static void unload(void *loaded) {
    Kernel *kernel = loaded;
    vulkan_flush(&driver.vk);
    vulkan_destroy_pipeline(&driver.vk, &kernel->pipeline);
    free(kernel);
}

static bool load(const GpuCode *code, void **loaded, GpuError *error) {
    Kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return gpu_fail(error, "out of memory");
    kernel->buffer_count = code->buffer_count;
    kernel->slot_count = code->buffer_count + code->scalar_count;
    if (vulkan_within(&driver.vk, kernel->slot_count, ARGUMENT_BYTES / sizeof(uint64_t),
                      "arguments", error) &&
        vulkan_create_pipeline(&driver.vk, &(VulkanProgram){.code = *code}, &kernel->pipeline,
                               error)) {
        *loaded = kernel;
        return true;
    }
    unload(kernel);
    return false;
}

static bool launch(void *loaded, const uint64_t grid[3], const uint64_t *args, GpuError *error) {
    const Kernel *kernel = loaded;
    take_turn();
    driver.launcher = &own;
    size_t size = kernel->slot_count * sizeof *args;
    if (driver.argument_bytes + size > ARGUMENT_BYTES)
        vulkan_flush(&driver.vk);
    if (!driver.vk.is_recording)
        driver.argument_bytes = 0;
    uint64_t *slots = (uint64_t *)(driver.arguments.mapped + driver.argument_bytes);
    for (uint32_t i = 0; i < kernel->slot_count; i++) {
        slots[i] = args[i];
        if (i >= kernel->buffer_count || !args[i]) /* an empty buffer may have no address */
            continue;
        size_t offset;
        const Allocation *allocation = resolve(args[i], 0, &offset, error);
        if (!allocation)
            return false;
        slots[i] = allocation->buffer.address + offset;
    }
    VulkanLaunch pushed = {.arguments = driver.arguments.address + driver.argument_bytes};
    driver.argument_bytes += size;
    return vulkan_dispatch(&driver.vk, &kernel->pipeline, grid, pushed, error);
}

const GpuDriver weft_vulkan_driver = {
    .open = open_device,
    .load = load,
    .unload = unload,
    .launch = launch,
    .synchronize = synchronize,
    .allocate = allocate,
    .release = release,
    .find = find,
    .upload = upload,
    .download = download,
};
