/* runtime/metal/dispatch.c: binds a shader's buffers, textures and samplers on a device of its own,
 * runs it, and copies back what it wrote. */
#include "runtime/metal/dispatch.h"

#include "codegen/spirv/spirv.h"
#include "runtime/error.h"
#include "runtime/support/vulkan.h"
#include "runtime/value.h"

#include <spirv/unified1/spirv.h>
#include <string.h>

enum { SET_COUNT = RESOURCE_SAMPLER + 1, SHARED_GRANULE = 16 };

typedef struct {
    Resource *resource;
    const weft_value *value;
    size_t size;
    VulkanBuffer buffer;      /* a texture's texels pass through it too */
    const VulkanBuffer *data; /* that, or the one of an earlier argument that is the same array */
    VkFormat format;
    VkImage image;
    VkDeviceMemory memory;
    VkImageView view;
    VkSampler sampler;
} Binding;

typedef struct {
    const Dispatch *dispatch;
    Context *ctx;
    Binding *bindings;
    int count;
    Vulkan vk;
    GpuError error;
    VkDescriptorSetLayout layouts[SET_COUNT];
    VkDescriptorPool pool;
    VkDescriptorSet sets[SET_COUNT];
    VulkanPipeline pipeline;
} Run;

/* One format, by both of its names. */
typedef struct {
    VkFormat vulkan;
    SpvImageFormat spirv;
} Format;

/* Integers under a float texture are normalised, as they are in an image file. */
static Format texture_format(const weft_value *texels, TexelKind kind) {
    /* clang-format off */
#define FORMATS(n, kind, suffix) {                                                    \
    [0] = {VK_FORMAT_R##n##_##kind,                   SpvImageFormatR##n##suffix},    \
    [1] = {VK_FORMAT_R##n##G##n##_##kind,             SpvImageFormatRg##n##suffix},   \
    [3] = {VK_FORMAT_R##n##G##n##B##n##A##n##_##kind, SpvImageFormatRgba##n##suffix}}
#define INTEGER_FORMATS(kind, suffix) {                                             \
    [WEFT_I8] = FORMATS(8, kind, suffix),   [WEFT_U8] = FORMATS(8, kind, suffix),   \
    [WEFT_I16] = FORMATS(16, kind, suffix), [WEFT_U16] = FORMATS(16, kind, suffix), \
    [WEFT_I32] = FORMATS(32, kind, suffix), [WEFT_U32] = FORMATS(32, kind, suffix)}
    static const Format formats[][WEFT_F32 + 1][4] = {
        [TEXEL_FLOAT] = {[WEFT_F32] = FORMATS(32, SFLOAT, f), [WEFT_F16] = FORMATS(16, SFLOAT, f),
                         [WEFT_U8] = FORMATS(8, UNORM, ),     [WEFT_U16] = FORMATS(16, UNORM, )},
        [TEXEL_SIGNED] = INTEGER_FORMATS(SINT, i),
        [TEXEL_UNSIGNED] = INTEGER_FORMATS(UINT, ui),
    };
#undef INTEGER_FORMATS
#undef FORMATS
    /* clang-format on */
    int64_t channels = texels->rank == 3 ? texels->shape[2] : texels->rank == 2;
    bool fits = channels && channels <= 4 && texels->type <= WEFT_F32 && weft_element_count(texels);
    return fits ? formats[kind][texels->type][channels - 1] : (Format){0};
}

static bool has_data(const Binding *binding) { return binding->resource->kind <= RESOURCE_TEXTURE; }

static bool is_same_array(const Binding *a, const Binding *b) {
    return a->resource->kind == RESOURCE_BUFFER && b->resource->kind == RESOURCE_BUFFER &&
           a->value->data == b->value->data && a->size == b->size &&
           buffer_is_row_major(a->value) && buffer_is_row_major(b->value);
}

/* All that can be decided without a device. */
static weft_status plan_binding(Run *run, Binding *binding, weft_error **error) {
    const Resource *resource = binding->resource;
    const weft_value *value = binding->value;
    binding->data = &binding->buffer;
    dense_size(value->type, value->rank, value->shape, &binding->size);
    Format format =
        resource->kind == RESOURCE_TEXTURE ? texture_format(value, resource->texel) : (Format){0};
    binding->format = format.vulkan;
    binding->resource->image_format = resource->is_storage ? format.spirv : SpvImageFormatUnknown;
    if (resource->kind == RESOURCE_TEXTURE && !format.vulkan)
        return fail(error, WEFT_BAD_ARGUMENT,
                    "argument '%s' (%s) takes height x width or height x width x 1, 2 or 4 of %s",
                    resource->name, resource->type_name,
                    resource->texel == TEXEL_FLOAT ? "f32, f16, ui8 or ui16"
                                                   : "integers of up to 32 bits");
    for (const Binding *other = run->bindings; other < binding; other++) {
        if (!has_data(other) || !buffers_overlap(value, other->value))
            continue;
        if (is_same_array(binding, other))
            binding->data = other->data;
        else if (resource->is_written || other->resource->is_written)
            return fail(error, WEFT_BAD_ARGUMENT,
                        "arguments '%s' and '%s' overlap in part, and one is written",
                        other->resource->name, resource->name);
    }
    return WEFT_OK;
}

static weft_value mapped_view(const Binding *binding) {
    return weft_buffer(binding->data->mapped, binding->value->type, binding->value->rank,
                       binding->value->shape);
}

static bool create_buffer(Run *run, Binding *binding) {
    Vulkan *vk = &run->vk;
    if (binding->data != &binding->buffer)
        return true;
    if (binding->resource->kind == RESOURCE_BUFFER &&
        !vulkan_within(vk, binding->size, vk->properties.limits.maxStorageBufferRange,
                       "bytes in one buffer", &run->error))
        return false;
    if (!vulkan_create_buffer(vk, binding->size, true, &binding->buffer, &run->error))
        return false;
    weft_value mapped = mapped_view(binding);
    buffer_copy(&mapped, binding->value);
    return true;
}

static VkBufferImageCopy whole_image(const Binding *binding) {
    const int64_t *shape = binding->value->shape;
    return (VkBufferImageCopy){.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = 1},
                               .imageExtent = {(uint32_t)shape[1], (uint32_t)shape[0], 1}};
}

static bool device_takes_texture(Run *run, const Binding *binding) {
    const Vulkan *vk = &run->vk;
    const int64_t *shape = binding->value->shape;
    VkFormatProperties format;
    vk->GetPhysicalDeviceFormatProperties(vk->physical, binding->format, &format);
    bool is_storage = binding->resource->is_storage;
    if (!(format.optimalTilingFeatures &
          (is_storage ? VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT : VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT)))
        return gpu_fail(&run->error, "%.100s has no such format for the texture '%.80s'",
                        vk->properties.deviceName, binding->resource->name);
    return vulkan_within(vk, (uint64_t)max64(shape[0], shape[1]),
                         vk->properties.limits.maxImageDimension2D,
                         "texels along a side of a texture", &run->error);
}

static bool create_texture(Run *run, Binding *binding) {
    Vulkan *vk = &run->vk;
    VkBufferImageCopy copy = whole_image(binding);
    VkImageCreateInfo image = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = VK_IMAGE_TYPE_2D,
        .format = binding->format,
        .extent = copy.imageExtent,
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                 (binding->resource->is_storage ? VK_IMAGE_USAGE_STORAGE_BIT
                                                : VK_IMAGE_USAGE_SAMPLED_BIT)};
    if (!device_takes_texture(run, binding) || !create_buffer(run, binding) ||
        !vulkan_check(vk->CreateImage(vk->device, &image, NULL, &binding->image), "make a texture",
                      &run->error))
        return false;
    VkMemoryRequirements needs;
    vk->GetImageMemoryRequirements(vk->device, binding->image, &needs);
    VkImageViewCreateInfo view = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
        .image = binding->image,
        .viewType = VK_IMAGE_VIEW_TYPE_2D,
        .format = binding->format,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, .levelCount = 1, .layerCount = 1}};
    if (!vulkan_allocate(vk, needs, false, &binding->memory, &run->error) ||
        !vulkan_check(vk->BindImageMemory(vk->device, binding->image, binding->memory, 0),
                      "make a texture", &run->error) ||
        !vulkan_check(vk->CreateImageView(vk->device, &view, NULL, &binding->view),
                      "make a texture", &run->error))
        return false;
    VkImageMemoryBarrier to_general = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                       .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                       .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                       .image = binding->image,
                                       .subresourceRange = view.subresourceRange};
    VkCommandBuffer commands = vulkan_next(vk);
    vk->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                           VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1, &to_general);
    vk->CmdCopyBufferToImage(commands, binding->buffer.handle, binding->image,
                             VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
    return true;
}

static bool create_sampler(Run *run, Binding *binding) {
    static const VkBorderColor borders[] = {VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK,
                                            VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK,
                                            VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE};
    const SamplerState *state = &binding->resource->sampler;
    VkSamplerCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
        .magFilter = state->mag_linear ? VK_FILTER_LINEAR : VK_FILTER_NEAREST,
        .minFilter = state->min_linear ? VK_FILTER_LINEAR : VK_FILTER_NEAREST,
        .mipmapMode =
            state->mip_linear ? VK_SAMPLER_MIPMAP_MODE_LINEAR : VK_SAMPLER_MIPMAP_MODE_NEAREST,
        .addressModeU = (VkSamplerAddressMode)state->wrap[0],
        .addressModeV = (VkSamplerAddressMode)state->wrap[1],
        .minLod = (float)state->min_level,
        .maxLod = (float)state->max_level,
        .borderColor = borders[state->border],
        .unnormalizedCoordinates = state->in_pixels};
    return vulkan_check(run->vk.CreateSampler(run->vk.device, &info, NULL, &binding->sampler),
                        "make a sampler", &run->error);
}

static VkDescriptorType descriptor_type(const Resource *resource) {
    static const VkDescriptorType types[] = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                             VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
                                             VK_DESCRIPTOR_TYPE_SAMPLER};
    return resource->is_storage ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : types[resource->kind];
}

static bool device_has_descriptors(Run *run) {
    const VkPhysicalDeviceLimits *limits = &run->vk.properties.limits;
    uint64_t counts[VK_DESCRIPTOR_TYPE_STORAGE_BUFFER + 1] = {0};
    for (int i = 0; i < run->count; i++)
        if (run->bindings[i].resource->kind != RESOURCE_THREADGROUP)
            counts[descriptor_type(run->bindings[i].resource)]++;
    return vulkan_within(&run->vk, counts[VK_DESCRIPTOR_TYPE_STORAGE_BUFFER],
                         limits->maxPerStageDescriptorStorageBuffers, "buffers", &run->error) &&
           vulkan_within(&run->vk, counts[VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE],
                         limits->maxPerStageDescriptorSampledImages, "textures", &run->error) &&
           vulkan_within(&run->vk, counts[VK_DESCRIPTOR_TYPE_STORAGE_IMAGE],
                         limits->maxPerStageDescriptorStorageImages, "writable textures",
                         &run->error) &&
           vulkan_within(&run->vk, counts[VK_DESCRIPTOR_TYPE_SAMPLER],
                         limits->maxPerStageDescriptorSamplers, "samplers", &run->error);
}

static bool create_sets(Run *run) {
    Vulkan *vk = &run->vk;
    LIST(VkDescriptorPoolSize) sizes = {0};
    LIST_PUSH(run->ctx, sizes,
              (VkDescriptorPoolSize){VK_DESCRIPTOR_TYPE_SAMPLER, 1}); /* never empty */
    for (unsigned set = 0; set < SET_COUNT; set++) {
        LIST(VkDescriptorSetLayoutBinding) slots = {0};
        for (int i = 0; i < run->count; i++) {
            const Resource *resource = run->bindings[i].resource;
            if (resource->kind != set)
                continue;
            LIST_PUSH(run->ctx, sizes, (VkDescriptorPoolSize){descriptor_type(resource), 1});
            LIST_PUSH(run->ctx, slots,
                      (VkDescriptorSetLayoutBinding){(uint32_t)resource->binding,
                                                     descriptor_type(resource), 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, NULL});
        }
        VkDescriptorSetLayoutCreateInfo layout = {
            .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
            .bindingCount = (uint32_t)slots.count,
            .pBindings = slots.at};
        if (!vulkan_check(
                vk->CreateDescriptorSetLayout(vk->device, &layout, NULL, &run->layouts[set]),
                "bind the arguments", &run->error))
            return false;
    }
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = SET_COUNT,
                                       .poolSizeCount = (uint32_t)sizes.count,
                                       .pPoolSizes = sizes.at};
    if (!vulkan_check(vk->CreateDescriptorPool(vk->device, &pool, NULL, &run->pool),
                      "bind the arguments", &run->error))
        return false;
    VkDescriptorSetAllocateInfo sets = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                        .descriptorPool = run->pool,
                                        .descriptorSetCount = SET_COUNT,
                                        .pSetLayouts = run->layouts};
    return vulkan_check(vk->AllocateDescriptorSets(vk->device, &sets, run->sets),
                        "bind the arguments", &run->error);
}

static bool bind(Run *run, Binding *binding) {
    static bool (*const create[])(Run *, Binding *) = {create_buffer, create_texture,
                                                       create_sampler};
    const Resource *resource = binding->resource;
    if (resource->kind == RESOURCE_THREADGROUP)
        return true;
    if (!create[resource->kind](run, binding))
        return false;
    VkDescriptorBufferInfo buffer = {binding->data ? binding->data->handle : VK_NULL_HANDLE, 0,
                                     VK_WHOLE_SIZE};
    VkDescriptorImageInfo image = {binding->sampler, binding->view, VK_IMAGE_LAYOUT_GENERAL};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = run->sets[resource->kind],
                                  .dstBinding = (uint32_t)resource->binding,
                                  .descriptorCount = 1,
                                  .descriptorType = descriptor_type(resource),
                                  .pImageInfo = &image,
                                  .pBufferInfo = &buffer};
    run->vk.UpdateDescriptorSets(run->vk.device, 1, &write, 0, NULL);
    return true;
}

static bool create_pipeline(Run *run, GpuCode code) {
    const Dispatch *dispatch = run->dispatch;
    enum { MAX_CONSTANTS = 64 }; /* each is at the place of its number */
    uint32_t values[MAX_CONSTANTS] = {dispatch->group[0], dispatch->group[1], dispatch->group[2]};
    VkSpecializationMapEntry entries[MAX_CONSTANTS];
    for (uint32_t id = 0; id < MAX_CONSTANTS; id++)
        entries[id] = (VkSpecializationMapEntry){id, id * sizeof *values, sizeof *values};
    int64_t shared = 0;
    for (int i = 0; i < run->count; i++)
        if (run->bindings[i].resource->kind == RESOURCE_THREADGROUP)
            shared += values[run->bindings[i].resource->binding] =
                (uint32_t)round_up(run->bindings[i].value->integer, SHARED_GRANULE);
    WALK(op, dispatch->shader->kernel)
        if (op->kind == OP_MEMREF_ALLOCA && type_is_shared(op_result(op, 0)->type))
            shared += round_up(op_result(op, 0)->type->shape[0], sizeof(uint32_t));
    code.shared_bytes = (uint32_t)min64(shared, UINT32_MAX);
    memcpy(code.block, dispatch->group, sizeof code.block);
    VkSpecializationInfo constants = {MAX_CONSTANTS, entries, sizeof values, values};
    return vulkan_create_pipeline(&run->vk,
                                  &(VulkanProgram){code, &constants, run->layouts, SET_COUNT},
                                  &run->pipeline, &run->error);
}

static bool execute(Run *run, GpuCode code, uint32_t *fault) {
    Vulkan *vk = &run->vk;
    if (!vulkan_open(vk, &run->error) || !device_has_descriptors(run) || !create_sets(run) ||
        !create_pipeline(run, code))
        return false;
    for (int i = 0; i < run->count; i++)
        if (!bind(run, &run->bindings[i]))
            return false;
    VulkanLaunch launch = {0};
    uint64_t blocks[3];
    for (int axis = 0; axis < 3; axis++) {
        launch.grid_threads[axis] = run->dispatch->grid[axis];
        blocks[axis] = (uint64_t)ceil_div(run->dispatch->grid[axis], run->dispatch->group[axis]);
    }
    vk->CmdBindDescriptorSets(vulkan_next(vk), VK_PIPELINE_BIND_POINT_COMPUTE, run->pipeline.layout,
                              0, SET_COUNT, run->sets, 0, NULL);
    if (!vulkan_dispatch(vk, &run->pipeline, blocks, launch, &run->error))
        return false;
    for (const Binding *binding = run->bindings; binding < run->bindings + run->count; binding++)
        if (binding->image && binding->resource->is_written) {
            VkBufferImageCopy copy = whole_image(binding);
            vk->CmdCopyImageToBuffer(vulkan_next(vk), binding->image, VK_IMAGE_LAYOUT_GENERAL,
                                     binding->buffer.handle, 1, &copy);
        }
    return vulkan_finish(vk, fault, &run->error);
}

static void close_run(Run *run) {
    Vulkan *vk = &run->vk;
    for (int i = 0; vk->device && i < run->count; i++) {
        const Binding *binding = &run->bindings[i];
        vk->DestroySampler(vk->device, binding->sampler, NULL);
        vk->DestroyImageView(vk->device, binding->view, NULL);
        vk->DestroyImage(vk->device, binding->image, NULL);
        vk->FreeMemory(vk->device, binding->memory, NULL);
        vulkan_destroy_buffer(vk, &binding->buffer);
    }
    if (vk->device) {
        vulkan_destroy_pipeline(vk, &run->pipeline);
        vk->DestroyDescriptorPool(vk->device, run->pool, NULL);
        for (int set = 0; set < SET_COUNT; set++)
            vk->DestroyDescriptorSetLayout(vk->device, run->layouts[set], NULL);
    }
    vulkan_close(vk);
}

static weft_status report_fault(const Run *run, uint32_t fault, weft_error **error) {
    const Op *kernel = run->dispatch->shader->kernel;
    const char *what = "an array of its own";
    if (fault >= VULKAN_OUTSIDE_ARGUMENT) {
        const Binding *binding = &run->bindings[fault - VULKAN_OUTSIDE_ARGUMENT];
        what = arena_format(run->ctx, "the %lld bytes of '%s'",
                            has_data(binding) ? (long long)binding->size
                                              : (long long)binding->value->integer,
                            binding->resource->name);
    }
    return fail_at(error, WEFT_FAULT, context_source(run->ctx), kernel->loc,
                   "kernel '%s' went out of bounds of %s", symbol_name(kernel), what);
}

weft_status dispatch_shader(const Dispatch *dispatch, weft_error **error) {
    const Shader *shader = dispatch->shader;
    Run run = {.dispatch = dispatch, .ctx = shader->module->ctx, .count = shader->resources.count};
    run.bindings = NEW_ARRAY(run.ctx, Binding, run.count);
    weft_status status = WEFT_OK;
    for (int i = 0; i < run.count && !status; i++) {
        run.bindings[i] =
            (Binding){.resource = shader->resources.at[i], .value = &dispatch->values[i]};
        if (has_data(&run.bindings[i]))
            status = plan_binding(&run, &run.bindings[i], error);
    }
    const uint32_t *words;
    size_t word_count;
    if (status)
        return status;
    if (!spirv_emit_shader(shader, dispatch->checks_bounds ? HOST_WEFT : HOST_UNCHECKED, &words,
                           &word_count))
        return fail_from(error, WEFT_BAD_INPUT, run.ctx);

    uint32_t fault;
    GpuCode code = {
        .name = symbol_name(shader->kernel), .code = words, .size = word_count * sizeof *words};
    if (!execute(&run, code, &fault))
        status = fail(error, WEFT_SYSTEM_ERROR, "%s", run.error.message);
    else if (fault)
        status = report_fault(&run, fault, error);
    for (const Binding *binding = run.bindings; !status && binding < run.bindings + run.count;
         binding++)
        if (has_data(binding) && binding->resource->is_written) {
            weft_value mapped = mapped_view(binding);
            buffer_copy(binding->value, &mapped);
        }
    close_run(&run);
    return status;
}
