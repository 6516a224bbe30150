/* parser/air/texture.c: samplers, and the intrinsics of texture2d and depth2d. Their arguments are,
 * with those that only some versions of AIR or only depth textures have in brackets:
 *
 *   sample  texture, sampler, [i32], position, i1, offset, i1 has_level, level, minimum, i32
 *   read    texture, [sampler], [i32], position, [offset], level, i32
 *   write   texture, position, texel, level, i32
 *
 * The first two give the texel and a byte that only sparse textures use. */
#include "parser/air/import.h"

#include <string.h>

enum { FIRST_CONSTANT_SAMPLER = 16, MAX_HALF = 65504 };

const SamplerState air_default_sampler = {.wrap = {WRAP_EDGE, WRAP_EDGE}};

static unsigned field(uint64_t word, int first_bit, int width) {
    return (unsigned)(word >> first_bit) & ((1U << width) - 1);
}

/* A constexpr sampler is one 64-bit word. False if it asks for what Vulkan's samplers lack. */
static bool decode_sampler(Context *ctx, uint64_t word, SamplerState *state) {
    enum { WRAP_U = 0, WRAP_BITS = 3, MAG = 9, MIN = 11, MIP = 13, IN_PIXELS = 15 };
    enum { MIN_LEVEL = 24, MAX_LEVEL = 40, BORDER = 56 };
    enum { LINEAR = 1, MIP_NONE = 0, MIP_LINEAR = 2 };
    static const Wrap wraps[] = {WRAP_BORDER, WRAP_EDGE, WRAP_REPEAT, WRAP_MIRROR, WRAP_BORDER};
    const Type *half = type_float(ctx, TYPE_F16);
    *state = (SamplerState){.mag_linear = field(word, MAG, 2) == LINEAR,
                            .min_linear = field(word, MIN, 2) == LINEAR,
                            .in_pixels = field(word, IN_PIXELS, 1),
                            .border = (Border)field(word, BORDER, 2)};
    for (int axis = 0; axis < 2; axis++) {
        unsigned mode = field(word, WRAP_U + axis * WRAP_BITS, WRAP_BITS);
        if (mode >= (unsigned)COUNT_OF(wraps) || (state->in_pixels && wraps[mode] < WRAP_EDGE))
            return false;
        state->wrap[axis] = wraps[mode];
    }
    if (state->in_pixels) {
        state->min_linear = state->mag_linear; /* level 0 is all there is, and it is magnified */
    } else if (field(word, MIP, 2) != MIP_NONE) {
        state->mip_linear = field(word, MIP, 2) == MIP_LINEAR;
        state->min_level = float_from_bits(half, field(word, MIN_LEVEL, 16));
        state->max_level = float_from_bits(half, field(word, MAX_LEVEL, 16));
    }
    return field(word, MAG, 2) <= LINEAR && field(word, MIN, 2) <= LINEAR &&
           state->border <= BORDER_WHITE && state->min_level >= 0 &&
           state->min_level <= state->max_level && state->max_level <= MAX_HALF;
}

static Value *define_constant_sampler(Importer *im, LLVMValueRef global) {
    LLVMValueRef word = LLVMGetInitializer(global);
    if (word && LLVMGetTypeKind(LLVMTypeOf(word)) == LLVMArrayTypeKind)
        word = LLVMGetAggregateElement(word, 0);
    Resource *sampler = NEW(im->ctx, Resource);
    *sampler = (Resource){.kind = RESOURCE_SAMPLER,
                          .binding = FIRST_CONSTANT_SAMPLER,
                          .name = air_name(im->ctx, global),
                          .type_name = "sampler",
                          .is_constant = true};
    if (!LLVMIsAConstantInt(word) || air_type(im, LLVMTypeOf(word)) != type_int(im->ctx, 64) ||
        !decode_sampler(im->ctx, LLVMConstIntGetZExtValue(word), &sampler->sampler)) {
        air_refuse(im, sampler->name, "the state of sampler '%s' is not supported", sampler->name);
        return NULL;
    }
    for (int i = 0; i < im->shader->resources.count; i++)
        sampler->binding += im->shader->resources.at[i]->is_constant;
    Builder before = air_enter_prologue(im);
    sampler->value = build_value(&im->b, OP_SAMPLER, NO_VALUES, air_sampler_type(im->ctx));
    im->b = before;
    LIST_PUSH(im->ctx, im->shader->resources, sampler);
    map_put(im->ctx, &im->memories, global, sampler->value);
    return sampler->value;
}

/* The texture or sampler that an argument of the call is, or NULL. */
static Resource *resource_at(Importer *im, const Intrinsic *call, int at, ResourceKind kind) {
    if (at >= call->arguments.count || !air_is_pointer(LLVMGetOperand(call->call, (unsigned)at)))
        return NULL;
    RefList roots = air_roots(im, LLVMGetOperand(call->call, (unsigned)at));
    if (roots.count != 1) {
        air_refuse(im, NULL, "choosing a texture or sampler at run time is not supported");
        return NULL;
    }
    Value *value = map_get(&im->memories, roots.at[0]);
    if (!value && kind == RESOURCE_SAMPLER && LLVMIsAGlobalVariable(roots.at[0]))
        value = define_constant_sampler(im, roots.at[0]);
    Resource *resource = shader_resource(im->shader, value);
    return resource && resource->kind == kind ? resource : NULL;
}

/* The argument, widened or narrowed to `type`; NULL unless it is of that shape and kind. */
static Value *argument_as(Importer *im, const Intrinsic *call, int at, const Type *type,
                          bool is_signed) {
    Value *value = at < call->arguments.count ? call->arguments.at[at] : NULL;
    if (!value || type_shaped_like(type, type_lane(value->type)) != value->type ||
        type_is_float(type_lane(value->type)) != type_is_float(type_lane(type)))
        return NULL;
    return air_resize(im, value, type, is_signed);
}

static const Type *pair_type(const Type *lane) { return type_vector(lane, INTS(2)); }

static const Type *texel_type(Context *ctx, const Resource *texture) {
    return type_vector(
        texture->texel == TEXEL_FLOAT ? type_float(ctx, TYPE_F32) : type_int(ctx, 32), INTS(4));
}

static int position_argument(const Intrinsic *call) {
    int at = 0;
    while (at < call->arguments.count &&
           (!call->arguments.at[at] || call->arguments.at[at]->type->kind != TYPE_VECTOR))
        at++;
    return at;
}

static Value *texture_size(Importer *im, const Resource *texture, Value *level) {
    return build_value(&im->b, OP_TEXTURE_SIZE, VALUES(texture->value, level),
                       pair_type(level->type));
}

static bool is_zero(LLVMValueRef value) { return LLVMIsAConstant(value) && LLVMIsNull(value); }

static Value *sample(Importer *im, const Intrinsic *call, const Resource *texture) {
    enum { OFFSET = 2, HAS_LEVEL, LEVEL };
    Builder *b = &im->b;
    const Type *f32 = type_float(im->ctx, TYPE_F32);
    const Resource *sampler = resource_at(im, call, 1, RESOURCE_SAMPLER);
    int at = position_argument(call);
    Value *position = argument_as(im, call, at, pair_type(f32), false);
    Value *offset = argument_as(im, call, at + OFFSET, pair_type(type_int(im->ctx, 32)), true);
    Value *has_level = argument_as(im, call, at + HAS_LEVEL, type_int(im->ctx, 1), false);
    Value *level = argument_as(im, call, at + LEVEL, f32, false);
    if (!sampler || !position || !offset || !has_level || !level || texture->is_storage)
        return NULL;
    if (!is_zero(LLVMGetOperand(call->call, (unsigned)(at + OFFSET)))) {
        Value *shift = build_value(b, OP_SITOFP, VALUES(offset), position->type);
        if (!sampler->sampler.in_pixels) {
            Value *size = texture_size(im, texture, air_i32(im, 0));
            shift = build_binary(b, OP_DIVF, shift,
                                 build_value(b, OP_UITOFP, VALUES(size), position->type));
        }
        position = build_binary(b, OP_ADDF, position, shift);
    }
    Value *base = air_number(im, f32, 0); /* a kernel has no derivatives to choose a level by */
    level = sampler->sampler.in_pixels ? base : build_select(b, has_level, level, base);
    return build_value(b, OP_TEXTURE_SAMPLE,
                       VALUES(texture->value, sampler->value, position, level),
                       texel_type(im->ctx, texture));
}

static Value *read_texel(Importer *im, const Intrinsic *call, const Resource *texture) {
    const Type *i32 = type_int(im->ctx, 32);
    int at = position_argument(call);
    Value *position = argument_as(im, call, at, pair_type(i32), false);
    Value *offset = argument_as(im, call, at + 1, pair_type(i32), true);
    Value *level = argument_as(im, call, at + 1 + (offset != NULL), i32, false);
    if (!position || !level)
        return NULL;
    if (offset)
        position = build_binary(&im->b, OP_ADDI, position, offset);
    return build_value(&im->b, OP_TEXTURE_READ, VALUES(texture->value, position, level),
                       texel_type(im->ctx, texture));
}

static bool write_texel(Importer *im, const Intrinsic *call, Resource *texture) {
    enum { POSITION = 1, TEXEL, LEVEL };
    Value *position = argument_as(im, call, POSITION, pair_type(type_int(im->ctx, 32)), false);
    Value *texel =
        argument_as(im, call, TEXEL, texel_type(im->ctx, texture), texture->texel == TEXEL_SIGNED);
    if (!position || !texel || !texture->is_storage || call->arguments.count <= LEVEL ||
        LLVMGetFirstUse(call->call))
        return false;
    if (!is_zero(LLVMGetOperand(call->call, LEVEL)))
        return air_refuse(im, call->name, "writing to a mip level other than 0 is not supported");
    build_op(&im->b, OP_TEXTURE_WRITE, VALUES(texture->value, position, texel), NO_TYPES);
    texture->is_written = true;
    return true;
}

/* A depth is the first channel alone. */
static bool define_texel(Importer *im, const Intrinsic *call, Value *texel) {
    TypeList types = air_part_types(im, LLVMTypeOf(call->call));
    if (!texel || !types.count)
        return false;
    const Type *wanted = types.at[0];
    if (type_is_scalar(wanted))
        texel = air_lane(im, texel, 0);
    if (type_shaped_like(wanted, type_lane(texel->type)) != texel->type ||
        type_is_float(type_lane(wanted)) != type_is_float(type_lane(texel->type)))
        return false;
    ValueList parts = VALUES(air_resize(im, texel, wanted, false));
    for (int i = 1; i < types.count; i++)
        LIST_PUSH(im->ctx, parts, air_number(im, types.at[i], 0));
    air_define(im, call->call, parts);
    return true;
}

static bool define_size(Importer *im, const Intrinsic *call, const Resource *texture, int axis) {
    Value *level = argument_as(im, call, 1, type_int(im->ctx, 32), false);
    if (!level || !call->type || !type_is_integer(call->type))
        return false;
    Value *size = air_lane(im, texture_size(im, texture, level), axis);
    air_define(im, call->call, VALUES(air_resize(im, size, call->type, false)));
    return true;
}

static bool is_action(Importer *im, const Intrinsic *call, const char *action) {
    return !strcmp(call->stem, arena_format(im->ctx, "%s_texture_2d", action)) ||
           !strcmp(call->stem, arena_format(im->ctx, "%s_depth_2d", action));
}

bool air_import_texture(Importer *im, const Intrinsic *call) {
    if (!strcmp(call->stem, "get_read_sampler")) /* which a read then ignores */
        return air_is_pointer(call->call);
    Resource *texture =
        strstr(call->stem, "_2d") ? resource_at(im, call, 0, RESOURCE_TEXTURE) : NULL;
    if (!texture)
        return false;
    if (is_action(im, call, "sample"))
        return define_texel(im, call, sample(im, call, texture));
    if (is_action(im, call, "read"))
        return define_texel(im, call, read_texel(im, call, texture));
    if (is_action(im, call, "write"))
        return write_texel(im, call, texture);
    if (is_action(im, call, "get_width") || is_action(im, call, "get_height"))
        return define_size(im, call, texture, is_action(im, call, "get_height"));
    return false;
}
