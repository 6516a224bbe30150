/* runtime/support/vulkan.c: opens a Vulkan device, allocates its memory and runs its commands. */
#include "runtime/support/vulkan.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>

enum { MAX_DEVICES = 16, MAX_QUEUE_FAMILIES = 16 };

bool vulkan_check(VkResult result, const char *doing, GpuError *error) {
    switch (result) {
    case VK_SUCCESS:
    case VK_INCOMPLETE:
        return true;
    case VK_ERROR_INCOMPATIBLE_DRIVER:
        return gpu_fail(error, "no Vulkan driver is installed");
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
        return gpu_fail(error, "Vulkan could not %s: out of memory", doing);
    case VK_ERROR_DEVICE_LOST:
        return gpu_fail(error, "Vulkan could not %s: the device was lost", doing);
    default:
        return gpu_fail(error, "Vulkan could not %s (VkResult %d)", doing, (int)result);
    }
}

bool vulkan_within(const Vulkan *vk, uint64_t needed, uint64_t limit, const char *what,
                   GpuError *error) {
    return needed <= limit ||
           gpu_fail(error, "%" PRIu64 " %s exceed the limit of %" PRIu64 " on %.100s", needed, what,
                    limit, vk->properties.deviceName);
}

static bool create_instance(PFN_vkGetInstanceProcAddr find, VkInstance *instance, GpuError *error) {
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pEngineName = "weft",
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)find(NULL, "vkCreateInstance");
    return vulkan_check(create(&info, NULL, instance), "start", error);
}

/* The loader and its one instance stay for the life of the process, since a driver that is unloaded
 * leaves memory, threads and exit handlers behind. */
static bool find_functions(Vulkan *vk, GpuError *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static VkInstance instance;
    static pid_t owner;
    void *loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!loader)
        return gpu_fail(error, "no Vulkan loader is installed: %s", dlerror());
    PFN_vkGetInstanceProcAddr find =
        (PFN_vkGetInstanceProcAddr)dlsym(loader, "vkGetInstanceProcAddr");
    if (!find)
        return gpu_fail(error, "the Vulkan loader is unusable: %s", dlerror());
    pthread_mutex_lock(&lock);
    bool is_ours = gpu_claim(&owner, error);
    if (is_ours && !instance && create_instance(find, &vk->instance, error))
        instance = vk->instance;
    vk->instance = is_ours ? instance : NULL;
    pthread_mutex_unlock(&lock);
    if (!vk->instance)
        return false;
    bool found_all = true;
#define FIND(name) found_all &= (vk->name = (PFN_vk##name)find(vk->instance, "vk" #name)) != NULL;
    VULKAN_FUNCTIONS(FIND)
#undef FIND
    return found_all || gpu_fail(error, "the Vulkan loader is older than version 1.2");
}

/* Reads what the device can do, and says whether that is enough. */
static bool consider(Vulkan *vk, VkPhysicalDevice physical, uint32_t *family) {
    vk->physical = physical;
    vk->GetPhysicalDeviceProperties(physical, &vk->properties);
    if (vk->properties.apiVersion < VK_API_VERSION_1_2)
        return false;
    vk->properties12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES;
    vk->properties11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES;
    vk->properties11.pNext = &vk->properties12;
    VkPhysicalDeviceProperties2 properties = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &vk->properties11};
    vk->GetPhysicalDeviceProperties2(physical, &properties);
    vk->features12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
    vk->features11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES;
    vk->features11.pNext = &vk->features12;
    vk->features.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    vk->features.pNext = &vk->features11;
    vk->GetPhysicalDeviceFeatures2(physical, &vk->features);
    vk->GetPhysicalDeviceMemoryProperties(physical, &vk->memory);

    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    vk->GetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (*family = 0; *family < count; ++*family)
        if (families[*family].queueFlags & VK_QUEUE_COMPUTE_BIT)
            return vk->features12.bufferDeviceAddress && vk->features.features.shaderInt64;
    return false;
}

/* The loader lists discrete GPUs first and software last. */
static bool choose_device(Vulkan *vk, uint32_t *family, GpuError *error) {
    VkPhysicalDevice devices[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    if (vk->EnumeratePhysicalDevices(vk->instance, &count, devices) < VK_SUCCESS || !count)
        return gpu_fail(error, "no Vulkan driver found a device");
    for (uint32_t i = 0; i < count; i++)
        if (consider(vk, devices[i], family))
            return true;
    return gpu_fail(error, "no device has Vulkan 1.2 with bufferDeviceAddress and shaderInt64");
}

static bool create_device(Vulkan *vk, uint32_t family, GpuError *error) {
    /* All that the device offers is turned on, but for what only debuggers want. */
    vk->features12.bufferDeviceAddressCaptureReplay = VK_FALSE;
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 .pNext = &vk->features,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue};
    if (!vulkan_check(vk->CreateDevice(vk->physical, &device, NULL, &vk->device), "open the device",
                      error))
        return false;
    vk->GetDeviceQueue(vk->device, family, 0, &vk->queue);
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = family};
    if (!vulkan_check(vk->CreateCommandPool(vk->device, &pool, NULL, &vk->pool),
                      "make a command pool", error))
        return false;
    VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = vk->pool,
                                            .commandBufferCount = 1};
    return vulkan_check(vk->AllocateCommandBuffers(vk->device, &commands, &vk->commands),
                        "make a command buffer", error);
}

static uint32_t *fault_word(const Vulkan *vk) { return (uint32_t *)vk->fault.mapped; }

bool vulkan_open(Vulkan *vk, GpuError *error) {
    uint32_t family = 0;
    if (!find_functions(vk, error) || !choose_device(vk, &family, error) ||
        !create_device(vk, family, error) ||
        !vulkan_create_buffer(vk, sizeof(uint32_t), true, &vk->fault, error))
        return false;
    *fault_word(vk) = VULKAN_NO_FAULT;
    return true;
}

void vulkan_close(Vulkan *vk) {
    if (vk->device) {
        vulkan_destroy_buffer(vk, &vk->fault);
        vk->DestroyCommandPool(vk->device, vk->pool, NULL);
        vk->DestroyDevice(vk->device, NULL);
    }
    *vk = (Vulkan){0};
}

/* The first memory type among `allowed` that has all of `wanted`, or -1. */
static int memory_type(const Vulkan *vk, uint32_t allowed, VkMemoryPropertyFlags wanted) {
    for (uint32_t i = 0; i < vk->memory.memoryTypeCount; i++)
        if ((allowed >> i & 1) && (vk->memory.memoryTypes[i].propertyFlags & wanted) == wanted)
            return (int)i;
    return -1;
}

bool vulkan_allocate(Vulkan *vk, VkMemoryRequirements needs, bool for_host, VkDeviceMemory *memory,
                     GpuError *error) {
    VkMemoryPropertyFlags required =
        for_host ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
    VkMemoryPropertyFlags fast =
        for_host ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    int type = memory_type(vk, needs.memoryTypeBits, required | fast);
    if (type < 0) /* Vulkan promises that there is one of these */
        type = memory_type(vk, needs.memoryTypeBits, required);
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = &flags,
                                 .allocationSize = needs.size,
                                 .memoryTypeIndex = (uint32_t)type};
    return vulkan_check(vk->AllocateMemory(vk->device, &info, NULL, memory), "allocate", error);
}

bool vulkan_create_buffer(Vulkan *vk, size_t size, bool for_host, VulkanBuffer *buffer,
                          GpuError *error) {
    uint64_t largest = vk->properties11.maxMemoryAllocationSize;
    if (size > largest)
        return gpu_fail(
            error, "out of memory: %zu bytes exceed the largest allocation on %.100s, %" PRIu64,
            size, vk->properties.deviceName, largest);
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size ? size : 1,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    if (!vulkan_check(vk->CreateBuffer(vk->device, &info, NULL, &buffer->handle), "make a buffer",
                      error))
        return false;
    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(vk->device, buffer->handle, &needs);
    if (!vulkan_allocate(vk, needs, for_host, &buffer->memory, error) ||
        !vulkan_check(vk->BindBufferMemory(vk->device, buffer->handle, buffer->memory, 0),
                      "make a buffer", error))
        return false;
    VkBufferDeviceAddressInfo address = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                         .buffer = buffer->handle};
    buffer->address = vk->GetBufferDeviceAddress(vk->device, &address);
    return !for_host || vulkan_check(vk->MapMemory(vk->device, buffer->memory, 0, VK_WHOLE_SIZE, 0,
                                                   (void **)&buffer->mapped),
                                     "map a buffer", error);
}

void vulkan_destroy_buffer(Vulkan *vk, const VulkanBuffer *buffer) {
    vk->DestroyBuffer(vk->device, buffer->handle, NULL);
    vk->FreeMemory(vk->device, buffer->memory, NULL);
}

static void remember(Vulkan *vk, VkResult result) {
    if (vk->failure == VK_SUCCESS)
        vk->failure = result;
}

VkCommandBuffer vulkan_next(Vulkan *vk) {
    if (!vk->is_recording) {
        VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                          .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
        remember(vk, vk->BeginCommandBuffer(vk->commands, &begin));
        vk->is_recording = true;
    }
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                               .dstAccessMask =
                                   VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vk->CmdPipelineBarrier(vk->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                           VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                           &barrier, 0, NULL, 0, NULL);
    return vk->commands;
}

void vulkan_flush(Vulkan *vk) {
    if (!vk->is_recording)
        return;
    remember(vk, vk->EndCommandBuffer(vulkan_next(vk))); /* the host is what comes next */
    vk->is_recording = false;
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &vk->commands};
    if (vk->failure == VK_SUCCESS)
        remember(vk, vk->QueueSubmit(vk->queue, 1, &submit, VK_NULL_HANDLE));
    remember(vk, vk->QueueWaitIdle(vk->queue));
}

bool vulkan_finish(Vulkan *vk, uint32_t *fault, GpuError *error) {
    vulkan_flush(vk);
    VkResult result = vk->failure;
    *fault = *fault_word(vk);
    vk->failure = VK_SUCCESS;
    *fault_word(vk) = VULKAN_NO_FAULT;
    if (*fault == VULKAN_LOOP_CUT)
        return gpu_fail(error,
                        "a thread needs more loop iterations than the limit of about 65,535 on "
                        "%.100s; use the CPU or a newer Vulkan driver",
                        vk->properties.deviceName);
    return vulkan_check(result, "run the kernel", error);
}
