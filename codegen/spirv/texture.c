/* codegen/spirv/texture.c: 2-D textures and samplers. A texture that the kernel may write is a
 * storage image, and any other a sampled image. */
#include "codegen/spirv/emit.h"

enum { TEXEL_LANES = 4 };

typedef struct {
    const Resource *resource;
    Id type, variable;
} Handle;

static Id channel_type(Spv *s, TexelKind texel) {
    if (texel == TEXEL_SIGNED)
        return spv_declare(s, SpvOpTypeInt, 0, WORDS(32, 1));
    return spv_type(s, texel == TEXEL_FLOAT ? REG_F32 : REG_U32);
}

void spv_define_handle(Emitter *e, const Resource *resource) {
    enum { NO = 0, SAMPLED = 1, STORAGE = 2 };
    Spv *s = e->s;
    Handle *handle = NEW(e->ctx, Handle);
    handle->resource = resource;
    if (resource->kind == RESOURCE_SAMPLER)
        handle->type = spv_declare(s, SpvOpTypeSampler, 0, NO_WORDS);
    else /* not for depth comparisons, arrayed or multisampled */
        handle->type =
            spv_declare(s, SpvOpTypeImage, 0,
                        WORDS(channel_type(s, resource->texel), SpvDim2D, NO, NO, NO,
                              resource->is_storage ? STORAGE : SAMPLED, resource->image_format));
    if (resource->image_format)
        spv_require(s, SpvCapabilityStorageImageExtendedFormats, NULL);
    handle->variable = spv_bind(e, resource, SpvStorageClassUniformConstant, handle->type);
    map_put(e->ctx, &e->values, resource->value, handle);
}

static const Handle *handle_of(const Emitter *e, const Op *op, int operand) {
    return map_get(&e->values, op_operand(op, operand));
}

static Id load_handle(Spv *s, const Handle *handle) {
    return spv_emit(s, SpvOpLoad, handle->type, WORDS(handle->variable));
}

static Id operand_id(Emitter *e, const Op *op, int operand) {
    Lanes lanes = spv_lanes(e, op_operand(op, operand));
    return lanes.count == 1 ? lanes.at[0].id : spv_vector(e->s, lanes.at, lanes.count);
}

static void define_result(Emitter *e, const Op *op, Id vector) {
    RegKind kind = reg_kind_of(e, op_result(op, 0)->type->element);
    Lanes out = spv_define(e, op_result(op, 0));
    for (int lane = 0; lane < out.count; lane++)
        out.at[lane] = spv_scalar(e->s, SpvOpCompositeExtract, kind, WORDS(vector, (uint32_t)lane));
}

static Id query_size(Emitter *e, const Op *op, Id image, bool is_storage) {
    spv_require(e->s, SpvCapabilityImageQuery, NULL);
    Id pair = spv_vector_type(e->s, REG_U32, 2);
    return is_storage
               ? spv_emit(e->s, SpvOpImageQuerySize, pair, WORDS(image))
               : spv_emit(e->s, SpvOpImageQuerySizeLod, pair, WORDS(image, operand_id(e, op, 1)));
}

static Id sample(Emitter *e, const Op *op, Id image, Id texel_type) {
    Spv *s = e->s;
    Id sampler = load_handle(s, handle_of(e, op, 1));
    Id type = spv_declare(s, SpvOpTypeSampledImage, 0, WORDS(handle_of(e, op, 0)->type));
    Id both = spv_emit(s, SpvOpSampledImage, type, WORDS(image, sampler));
    Id position = operand_id(e, op, 2);
    return spv_emit(s, SpvOpImageSampleExplicitLod, texel_type,
                    WORDS(both, position, SpvImageOperandsLodMask, operand_id(e, op, 3)));
}

static Id fetch(Emitter *e, const Op *op, Id image, Id texel_type) {
    const Resource *texture = handle_of(e, op, 0)->resource;
    Id position = operand_id(e, op, 1);
    if (!texture->is_storage)
        return spv_emit(e->s, SpvOpImageFetch, texel_type,
                        WORDS(image, position, SpvImageOperandsLodMask, operand_id(e, op, 2)));
    if (!texture->image_format)
        spv_require(e->s, SpvCapabilityStorageImageReadWithoutFormat, NULL);
    return spv_emit(e->s, SpvOpImageRead, texel_type, WORDS(image, position));
}

void spv_emit_texture(Emitter *e, const Op *op) {
    Spv *s = e->s;
    const Resource *texture = handle_of(e, op, 0)->resource;
    Id image = load_handle(s, handle_of(e, op, 0));
    if (op->kind == OP_TEXTURE_SIZE) {
        define_result(e, op, query_size(e, op, image, texture->is_storage));
        return;
    }
    bool is_signed = texture->texel == TEXEL_SIGNED; /* which no register is */
    Id type =
        spv_declare(s, SpvOpTypeVector, 0, WORDS(channel_type(s, texture->texel), TEXEL_LANES));
    if (op->kind == OP_TEXTURE_WRITE) {
        if (!texture->image_format)
            spv_require(s, SpvCapabilityStorageImageWriteWithoutFormat, NULL);
        Id texel = operand_id(e, op, 2);
        if (is_signed)
            texel = spv_emit(s, SpvOpBitcast, type, WORDS(texel));
        spv_do(s, SpvOpImageWrite, WORDS(image, operand_id(e, op, 1), texel));
        return;
    }
    Id texel =
        op->kind == OP_TEXTURE_SAMPLE ? sample(e, op, image, type) : fetch(e, op, image, type);
    if (is_signed)
        texel = spv_emit(s, SpvOpBitcast, spv_vector_type(s, REG_U32, TEXEL_LANES), WORDS(texel));
    define_result(e, op, texel);
}
