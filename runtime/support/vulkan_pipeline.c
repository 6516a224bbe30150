/* runtime/support/vulkan_pipeline.c: checks a kernel against the device, compiles and launches it.
 */
#include "runtime/support/vulkan.h"

#include <spirv/unified1/spirv.h>

enum { SPIRV_HEADER_WORDS = 5 };

static bool has_shuffles(const Vulkan *vk, VkSubgroupFeatureFlags kind) {
    return (vk->properties11.subgroupSupportedOperations & kind) &&
           vk->properties11.subgroupSize >= VULKAN_MIN_SUBGROUP;
}

/* The feature that a capability needs and the device lacks, or NULL. */
static const char *missing_feature(const Vulkan *vk, SpvCapability capability) {
#define NEEDS(features, name) ((features).name ? NULL : #name)
    switch (capability) {
    case SpvCapabilityFloat64:
        return NEEDS(vk->features.features, shaderFloat64);
    case SpvCapabilityInt16:
        return NEEDS(vk->features.features, shaderInt16);
    case SpvCapabilityInt8:
        return NEEDS(vk->features12, shaderInt8);
    case SpvCapabilityStorageBuffer16BitAccess:
        return NEEDS(vk->features11, storageBuffer16BitAccess);
    case SpvCapabilityStorageBuffer8BitAccess:
        return NEEDS(vk->features12, storageBuffer8BitAccess);
    case SpvCapabilitySignedZeroInfNanPreserve:
        return NEEDS(vk->properties12, shaderSignedZeroInfNanPreserveFloat32);
    case SpvCapabilityGroupNonUniformShuffle:
        return has_shuffles(vk, VK_SUBGROUP_FEATURE_SHUFFLE_BIT) ? NULL : "subgroup shuffles";
    case SpvCapabilityGroupNonUniformShuffleRelative:
        return has_shuffles(vk, VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT) ? NULL
                                                                          : "subgroup shuffles";
    default:
        return NULL;
    }
#undef NEEDS
}

static bool device_can_run(const Vulkan *vk, const GpuCode *code, GpuError *error) {
    const uint32_t *word = (const uint32_t *)code->code + SPIRV_HEADER_WORDS;
    for (; (word[0] & SpvOpCodeMask) == SpvOpCapability; word += 2) {
        const char *missing = missing_feature(vk, (SpvCapability)word[1]);
        if (missing)
            return gpu_fail(error, "the kernel needs %s, which %.100s lacks", missing,
                            vk->properties.deviceName);
    }
    const VkPhysicalDeviceLimits *limits = &vk->properties.limits;
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (!vulkan_within(vk, code->block[axis], limits->maxComputeWorkGroupSize[axis],
                           "threads along one side of a group", error))
            return false;
        threads *= code->block[axis];
    }
    return vulkan_within(vk, threads, limits->maxComputeWorkGroupInvocations, "threads in a group",
                         error) &&
           vulkan_within(vk, code->shared_bytes, limits->maxComputeSharedMemorySize,
                         "bytes of shared memory", error);
}

/* Mesa's software driver loses 48 bytes with each kernel that it compiles. LeakSanitizer, if it is
 * in the process, is told to overlook that one call, so that nobody need suppress the whole driver.
 */
__attribute__((weak)) void pause_leak_check(void) __asm__("__lsan_disable");
__attribute__((weak)) void resume_leak_check(void) __asm__("__lsan_enable");

static VkResult compile(Vulkan *vk, const VkComputePipelineCreateInfo *info, VkPipeline *pipeline) {
    if (pause_leak_check)
        pause_leak_check();
    VkResult result =
        vk->CreateComputePipelines(vk->device, VK_NULL_HANDLE, 1, info, NULL, pipeline);
    if (resume_leak_check)
        resume_leak_check();
    return result;
}

bool vulkan_create_pipeline(Vulkan *vk, const VulkanProgram *program, VulkanPipeline *pipeline,
                            GpuError *error) {
    VkPushConstantRange pushed = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(VulkanLaunch)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = program->set_count,
                                         .pSetLayouts = program->sets,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &pushed};
    VkShaderModuleCreateInfo words = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                      .codeSize = program->code.size,
                                      .pCode = program->code.code};
    VkShaderModule module;
    if (!device_can_run(vk, &program->code, error) ||
        !vulkan_check(vk->CreatePipelineLayout(vk->device, &layout, NULL, &pipeline->layout),
                      "lay out the kernel's arguments", error) ||
        !vulkan_check(vk->CreateShaderModule(vk->device, &words, NULL, &module), "load the kernel",
                      error))
        return false;
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = program->code.name,
                  .pSpecializationInfo = program->constants},
        .layout = pipeline->layout};
    VkResult result = compile(vk, &info, &pipeline->handle);
    vk->DestroyShaderModule(vk->device, module, NULL);
    return vulkan_check(result, "compile the kernel", error);
}

void vulkan_destroy_pipeline(Vulkan *vk, const VulkanPipeline *pipeline) {
    vk->DestroyPipeline(vk->device, pipeline->handle, NULL);
    vk->DestroyPipelineLayout(vk->device, pipeline->layout, NULL);
}

/* Covers this axis and those below it with dispatches that the device accepts. */
static void dispatch_pieces(Vulkan *vk, VkPipelineLayout layout, const uint64_t blocks[3], int axis,
                            VulkanLaunch *launch, uint32_t piece[3]) {
    if (axis < 0) {
        vk->CmdPushConstants(vk->commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof *launch,
                             launch);
        vk->CmdDispatch(vk->commands, piece[0], piece[1], piece[2]);
        return;
    }
    uint32_t most = vk->properties.limits.maxComputeWorkGroupCount[axis];
    for (uint64_t first = 0; first < blocks[axis]; first += most) {
        launch->first_block[axis] = (uint32_t)first;
        piece[axis] = blocks[axis] - first < most ? (uint32_t)(blocks[axis] - first) : most;
        dispatch_pieces(vk, layout, blocks, axis - 1, launch, piece);
    }
}

bool vulkan_dispatch(Vulkan *vk, const VulkanPipeline *pipeline, const uint64_t blocks[3],
                     VulkanLaunch launch, GpuError *error) {
    uint64_t total = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (!vulkan_within(vk, blocks[axis], UINT32_MAX, "groups in a grid", error) ||
            !vulkan_within(vk, total *= blocks[axis], UINT32_MAX, "groups in a grid", error))
            return false;
    }
    launch.fault = vk->fault.address;
    launch.canary_trips = 2;
    vk->CmdBindPipeline(vulkan_next(vk), VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
    dispatch_pieces(vk, pipeline->layout, blocks, 2, &launch, (uint32_t[3]){0});
    return true;
}
