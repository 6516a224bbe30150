/* runtime/support/vulkan.h: one open Vulkan device, with its buffers, pipelines and one stream of
 * commands. The loader is opened at run time, so nothing links against it. */
#ifndef WEFT_RUNTIME_SUPPORT_VULKAN_H
#define WEFT_RUNTIME_SUPPORT_VULKAN_H

#include "runtime/support/gpu.h"
#include "runtime/support/vulkan_abi.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

/* clang-format off */
#define VULKAN_FUNCTIONS(X) \
    X(EnumeratePhysicalDevices) X(GetPhysicalDeviceProperties) \
    X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceFeatures2) \
    X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceQueueFamilyProperties) \
    X(GetPhysicalDeviceFormatProperties) \
    X(CreateDevice) X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit) X(QueueWaitIdle) \
    X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) \
    X(BeginCommandBuffer) X(EndCommandBuffer) \
    X(AllocateMemory) X(FreeMemory) X(MapMemory) \
    X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(BindBufferMemory) \
    X(GetBufferDeviceAddress) \
    X(CreateImage) X(DestroyImage) X(GetImageMemoryRequirements) X(BindImageMemory) \
    X(CreateImageView) X(DestroyImageView) X(CreateSampler) X(DestroySampler) \
    X(CreateShaderModule) X(DestroyShaderModule) X(CreatePipelineLayout) X(DestroyPipelineLayout) \
    X(CreateComputePipelines) X(DestroyPipeline) \
    X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout) X(CreateDescriptorPool) \
    X(DestroyDescriptorPool) X(AllocateDescriptorSets) X(UpdateDescriptorSets) \
    X(CmdPipelineBarrier) X(CmdCopyBuffer) X(CmdCopyBufferToImage) X(CmdCopyImageToBuffer) \
    X(CmdBindPipeline) X(CmdBindDescriptorSets) X(CmdPushConstants) X(CmdDispatch)
/* clang-format on */

typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
    uint64_t address;
    char *mapped; /* if the host can see it */
} VulkanBuffer;

typedef struct {
    VkPipelineLayout layout;
    VkPipeline handle;
} VulkanPipeline;

typedef struct {
#define DECLARE(name) PFN_vk##name name;
    VULKAN_FUNCTIONS(DECLARE)
#undef DECLARE
    VkInstance instance;
    VkPhysicalDevice physical;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceVulkan11Properties properties11;
    VkPhysicalDeviceVulkan12Properties properties12;
    VkPhysicalDeviceFeatures2 features;
    VkPhysicalDeviceVulkan11Features features11;
    VkPhysicalDeviceVulkan12Features features12;
    VkPhysicalDeviceMemoryProperties memory;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkCommandBuffer commands;
    bool is_recording;
    VkResult failure;   /* of work that nobody has been told about yet */
    VulkanBuffer fault; /* one VulkanFault, which kernels write */
} Vulkan;

/* Each of these that can fail leaves what it made for its closing or destroying function, which
 * accepts a zeroed struct. */
bool vulkan_open(Vulkan *vk, GpuError *error);
void vulkan_close(Vulkan *vk);
/* `doing` completes "Vulkan could not...". */
bool vulkan_check(VkResult result, const char *doing, GpuError *error);
/* `what` is a plural, such as "threads in a block". */
bool vulkan_within(const Vulkan *vk, uint64_t needed, uint64_t limit, const char *what,
                   GpuError *error);

bool vulkan_allocate(Vulkan *vk, VkMemoryRequirements needs, bool for_host, VkDeviceMemory *memory,
                     GpuError *error);
bool vulkan_create_buffer(Vulkan *vk, size_t size, bool for_host, VulkanBuffer *buffer,
                          GpuError *error);
void vulkan_destroy_buffer(Vulkan *vk, const VulkanBuffer *buffer);

typedef struct {
    GpuCode code;
    const VkSpecializationInfo *constants; /* or NULL */
    const VkDescriptorSetLayout *sets;
    uint32_t set_count;
} VulkanProgram;
bool vulkan_create_pipeline(Vulkan *vk, const VulkanProgram *program, VulkanPipeline *pipeline,
                            GpuError *error);
void vulkan_destroy_pipeline(Vulkan *vk, const VulkanPipeline *pipeline);

/* Where to record a command that is to see the effects of all before it. */
VkCommandBuffer vulkan_next(Vulkan *vk);
/* Records a grid of any size. Of `launch`, only grid_threads and arguments are read. */
bool vulkan_dispatch(Vulkan *vk, const VulkanPipeline *pipeline, const uint64_t blocks[3],
                     VulkanLaunch launch, GpuError *error);
/* Runs what has been recorded, and keeps any failure for the next vulkan_finish(). */
void vulkan_flush(Vulkan *vk);
/* The same, but reports. `*fault` is what a kernel had to say, and a cut loop is an error. */
bool vulkan_finish(Vulkan *vk, uint32_t *fault, GpuError *error);

#endif
