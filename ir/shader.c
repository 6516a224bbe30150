/* ir/shader.c: describes the resources of a shader, and verifies the ops that use them. */
#include "ir/shader.h"

#include <string.h>

Resource *shader_resource(const Shader *shader, const Value *value) {
    for (int i = 0; i < shader->resources.count; i++)
        if (shader->resources.at[i]->value == value)
            return shader->resources.at[i];
    return NULL;
}

static void set_text(Context *ctx, AttrDict *dict, const char *name, const char *text) {
    dict_set(ctx, dict, name, attr_string(ctx, text));
}

static void set_flag(Context *ctx, AttrDict *dict, const char *name, bool flag) {
    dict_set(ctx, dict, name, attr_int(type_int(ctx, 1), flag));
}

static const Attr *describe_sampler(Context *ctx, const SamplerState *state) {
    static const char *const filters[] = {"nearest", "linear"};
    static const char *const wraps[] = {"repeat", "mirrored_repeat", "clamp_to_edge",
                                        "clamp_to_border"};
    static const char *const borders[] = {"transparent_black", "opaque_black", "opaque_white"};
    const Type *f32 = type_float(ctx, TYPE_F32);
    AttrDict dict = {0};
    set_text(ctx, &dict, "mag_filter", filters[state->mag_linear]);
    set_text(ctx, &dict, "min_filter", filters[state->min_linear]);
    set_text(ctx, &dict, "mipmap_mode", filters[state->mip_linear]);
    set_text(ctx, &dict, "address_mode_u", wraps[state->wrap[0]]);
    set_text(ctx, &dict, "address_mode_v", wraps[state->wrap[1]]);
    set_text(ctx, &dict, "border_color", borders[state->border]);
    set_flag(ctx, &dict, "unnormalized_coordinates", state->in_pixels);
    dict_set(ctx, &dict, "min_lod", attr_float(f32, state->min_level));
    dict_set(ctx, &dict, "max_lod", attr_float(f32, state->max_level));
    return attr_dict(ctx, dict);
}

const Attr *resource_description(Context *ctx, const Resource *resource) {
    static const char *const kinds[] = {"storage_buffer", "sampled_image", "sampler",
                                        "threadgroup_memory"};
    static const char *const texels[] = {"float", "int", "uint"};
    AttrDict dict = {0};
    set_text(ctx, &dict, "name", resource->name);
    set_text(ctx, &dict, "type", resource->type_name);
    set_text(ctx, &dict, "kind", resource->is_storage ? "storage_image" : kinds[resource->kind]);
    if (resource->kind == RESOURCE_THREADGROUP) {
        dict_set(ctx, &dict, "size_constant_id", attr_i64(ctx, resource->binding));
        return attr_dict(ctx, dict);
    }
    dict_set(ctx, &dict, "set", attr_i64(ctx, resource->kind));
    dict_set(ctx, &dict, "binding", attr_i64(ctx, resource->binding));
    if (resource->kind == RESOURCE_TEXTURE)
        set_text(ctx, &dict, "texel", texels[resource->texel]);
    if (resource->kind != RESOURCE_SAMPLER)
        set_flag(ctx, &dict, "written", resource->is_written);
    if (resource->is_constant)
        dict_set(ctx, &dict, "state", describe_sampler(ctx, &resource->sampler));
    return attr_dict(ctx, dict);
}

/* By the letters of `signatures` below. */
static bool type_fits(const Type *type, char letter) {
    const Type *i32 = type_int(type->ctx, 32), *f32 = type_float(type->ctx, TYPE_F32);
    switch (letter) {
    case 'h':
        return type->kind == TYPE_OPAQUE;
    case 'm':
        return type->kind == TYPE_MEMREF;
    case 'i':
        return type == i32;
    case 'f':
        return type == f32;
    case 'I':
        return type == type_vector(i32, INTS(2));
    case 'F':
        return type == type_vector(f32, INTS(2));
    case 'g':
        return type == type_vector(i32, INTS(3));
    default:
        return type == type_vector(f32, INTS(4)) || type == type_vector(i32, INTS(4));
    }
}

static bool values_fit(ValueList values, const char *letters) {
    if (values.count != (int)strlen(letters))
        return false;
    for (int i = 0; i < values.count; i++)
        if (!type_fits(values.at[i]->type, letters[i]))
            return false;
    return true;
}

bool verify_shader_op(const Op *op) {
    /* A handle, memref, i32 or f32; a pair of i32 or f32; a grid; a texel. */
    static const struct {
        const char *operands, *results;
    } signatures[OP_COUNT] = {
        [OP_GRID_THREADS] = {"", "g"},        [OP_TABLE] = {"", "m"},
        [OP_COMPARE_EXCHANGE] = {"iim", "i"}, [OP_SAMPLER] = {"", "h"},
        [OP_TEXTURE_SIZE] = {"hi", "I"},      [OP_TEXTURE_SAMPLE] = {"hhFf", "t"},
        [OP_TEXTURE_READ] = {"hIi", "t"},     [OP_TEXTURE_WRITE] = {"hIt", ""},
    };
    if (!op_enclosing(op, OP_GPU_MODULE))
        return diag_error(op->ctx, op->loc, "'%s' must be inside a kernel", op_name(op));
    if (op->region_count || !values_fit(op_operands(op), signatures[op->kind].operands) ||
        !values_fit(op_results(op), signatures[op->kind].results))
        return diag_error(op->ctx, op->loc, "'%s' has the wrong operands or results", op_name(op));
    return true;
}
