/* parser/air/arguments.c: a kernel's arguments, which !air.kernel describes. Each is a list of its
 * position, its kind, and then keys, some of which are followed by a value:
 *
 *   !{i32 0, !"air.buffer", !"air.location_index", i32 3, i32 1, !"air.read", ...} */
#include "parser/air/import.h"

#include "runtime/support/vulkan_abi.h"

#include <string.h>

enum { QUAD_WIDTH = 4, MAX_BUFFERS = 31, MAX_TEXTURES = 128, MAX_SAMPLERS = 16 };

static Value *position_vector(Importer *im, OpKind kind) {
    const Type *i32 = type_int(im->ctx, 32);
    ValueList lanes = {0};
    for (int axis = 0; axis < 3; axis++) {
        Value *lane = air_resize(im, build_gpu_index(&im->b, kind, axis), i32, false);
        LIST_PUSH(im->ctx, lanes, lane);
    }
    return air_from_lanes(im, lanes, type_vector(i32, INTS(3)));
}

Value *air_locate_thread(Importer *im) {
    Builder *b = &im->b;
    im->local_position = position_vector(im, OP_GPU_THREAD_ID);
    im->group_position = position_vector(im, OP_GPU_BLOCK_ID);
    im->full_group = position_vector(im, OP_GPU_BLOCK_DIM);
    im->grid = build_value(b, OP_GRID_THREADS, NO_VALUES, im->full_group->type);
    Value *start = build_binary(b, OP_MULI, im->group_position, im->full_group);
    Value *left = build_binary(b, OP_SUBI, build_binary(b, OP_MAXUI, im->grid, start), start);
    im->group = build_binary(b, OP_MINUI, im->full_group, left);
    im->thread_count = air_reduce(im, OP_MULI, im->group);
    im->thread_index = air_lane(im, im->local_position, 2);
    for (int axis = 1; axis >= 0; axis--) {
        Value *rows = build_binary(b, OP_MULI, im->thread_index, air_lane(im, im->group, axis));
        im->thread_index = build_binary(b, OP_ADDI, rows, air_lane(im, im->local_position, axis));
    }
    return air_reduce(im, OP_ANDI, build_cmpi(b, CMPI_ULT, im->local_position, im->group));
}

/* The built-ins that speak of a "simdgroup" or a "quadgroup". */
static Value *subgroup_builtin(Importer *im, const char *name, const char *group, int width) {
    Context *ctx = im->ctx;
    if (!strcmp(name, arena_format(ctx, "threads_per_%s", group)))
        return air_i32(im, width);
    if (!strcmp(name, arena_format(ctx, "thread_index_in_%s", group)))
        return air_with(im, OP_REMUI, im->thread_index, width);
    if (!strcmp(name, arena_format(ctx, "%s_index_in_threadgroup", group)))
        return air_with(im, OP_DIVUI, im->thread_index, width);
    if (!strcmp(name, arena_format(ctx, "%ss_per_threadgroup", group)))
        return air_with(im, OP_CEILDIVUI, im->thread_count, width);
    if (!strcmp(name, arena_format(ctx, "dispatch_%ss_per_threadgroup", group)))
        return air_with(im, OP_CEILDIVUI, air_reduce(im, OP_MULI, im->full_group), width);
    return NULL;
}

/* An i32 or three of them; NULL if there is no such built-in. */
static Value *builtin(Importer *im, const char *name) {
    const struct {
        const char *name;
        Value *value;
    } known[] = {
        {"threads_per_grid", im->grid},
        {"threads_per_threadgroup", im->group},
        {"dispatch_threads_per_threadgroup", im->full_group},
        {"threadgroup_position_in_grid", im->group_position},
        {"thread_position_in_threadgroup", im->local_position},
        {"thread_index_in_threadgroup", im->thread_index},
    };
    for (int i = 0; i < COUNT_OF(known); i++)
        if (!strcmp(name, known[i].name))
            return known[i].value;
    if (!strcmp(name, "thread_position_in_grid")) {
        Value *start = build_binary(&im->b, OP_MULI, im->group_position, im->full_group);
        return build_binary(&im->b, OP_ADDI, start, im->local_position);
    }
    if (!strcmp(name, "threadgroups_per_grid"))
        return build_binary(&im->b, OP_CEILDIVUI, im->grid, im->full_group);
    if (!strcmp(name, "thread_execution_width"))
        return air_i32(im, SIMD_WIDTH);
    Value *of_simd = subgroup_builtin(im, name, "simdgroup", SIMD_WIDTH);
    return of_simd ? of_simd : subgroup_builtin(im, name, "quadgroup", QUAD_WIDTH);
}

typedef struct {
    LLVMValueRef parameter;
    RefList items;
    const char *kind, *name, *type_name;
} Argument;

/* "" unless the item is a string. */
static const char *text_of(Context *ctx, LLVMValueRef item) {
    unsigned size = 0;
    const char *text = item ? LLVMGetMDString(item, &size) : NULL;
    return air_text(ctx, text, size);
}

/* -1 unless the item is a small number. */
static int64_t number_of(LLVMValueRef item) {
    bool fits = LLVMIsAConstantInt(item) && LLVMGetIntTypeWidth(LLVMTypeOf(item)) <= 64;
    return fits ? LLVMConstIntGetSExtValue(item) : -1;
}

/* The item `distance` places after the key, which is the key itself for 0; or NULL. */
static LLVMValueRef lookup(Context *ctx, RefList items, const char *key, int distance) {
    for (int i = 0; i + distance < items.count; i++)
        if (!strcmp(text_of(ctx, items.at[i]), key))
            return items.at[i + distance];
    return NULL;
}

static bool refuse_argument(Importer *im, const Argument *argument, const char *what) {
    return air_refuse(im, arena_format(im->ctx, "!\"%s\"", argument->name),
                      "argument '%s' is not supported: it is %s", argument->name, what);
}

static bool define_builtin(Importer *im, const Argument *argument, Value *value) {
    const Type *type = air_type(im, LLVMTypeOf(argument->parameter));
    if (!type || !type_is_integer(type_lane(type)) ||
        type_element_count(type) > type_element_count(value->type))
        return refuse_argument(im, argument,
                               arena_format(im->ctx, "%s of the wrong type", argument->kind));
    ValueList lanes = {0};
    for (int i = 0; i < type_element_count(type); i++) {
        Value *lane = air_resize(im, air_lane(im, value, i), type_lane(type), false);
        LIST_PUSH(im->ctx, lanes, lane);
    }
    air_define(im, argument->parameter, VALUES(air_from_lanes(im, lanes, type)));
    return true;
}

static const Type *handle_type(Context *ctx, const char *text) {
    return type_intern(ctx, &(Type){.kind = TYPE_OPAQUE, .text = intern(ctx, text, strlen(text))});
}

const Type *air_sampler_type(Context *ctx) { return handle_type(ctx, "!weft.sampler"); }

static bool read_texture(Importer *im, const Argument *argument, Resource *texture) {
    const char *channel = text_after(argument->type_name, "texture2d<");
    if (!channel)
        channel = text_after(argument->type_name, "depth2d<");
    if (!channel)
        return refuse_argument(
            im, argument,
            arena_format(im->ctx, "a %s, not a texture2d or depth2d", argument->type_name));
    if (text_after(channel, "int") || text_after(channel, "short"))
        texture->texel = TEXEL_SIGNED;
    if (text_after(channel, "u"))
        texture->texel = TEXEL_UNSIGNED;
    texture->is_storage = lookup(im->ctx, argument->items, "air.write", 0) ||
                          lookup(im->ctx, argument->items, "air.read_write", 0);
    return true;
}

static bool define_resource(Importer *im, const Argument *argument, ResourceKind kind) {
    static const int limits[] = {MAX_BUFFERS, MAX_TEXTURES, MAX_SAMPLERS, MAX_BUFFERS};
    Context *ctx = im->ctx;
    if (!air_is_pointer(argument->parameter) ||
        number_of(lookup(ctx, argument->items, "air.location_index", 2)) > 1)
        return refuse_argument(
            im, argument, arena_format(ctx, "an array of resources (%s)", argument->type_name));
    if (kind == RESOURCE_BUFFER &&
        LLVMGetPointerAddressSpace(LLVMTypeOf(argument->parameter)) == AIR_THREADGROUP)
        kind = RESOURCE_THREADGROUP;
    int64_t index = number_of(lookup(ctx, argument->items, "air.location_index", 1));
    if (index < 0 || index >= limits[kind])
        return refuse_argument(im, argument, "bound at no index that Metal has");

    Resource *resource = NEW(ctx, Resource);
    *resource = (Resource){.kind = kind,
                           .binding = (int)index +
                                      (kind == RESOURCE_THREADGROUP ? VULKAN_FIRST_SHARED_SIZE : 0),
                           .name = argument->name,
                           .type_name = argument->type_name,
                           .sampler = air_default_sampler};
    for (int i = 0; i < im->shader->resources.count; i++) {
        const Resource *other = im->shader->resources.at[i];
        if (other->kind == kind && other->binding == resource->binding)
            return refuse_argument(
                im, argument, arena_format(ctx, "bound at the same index as '%s'", other->name));
    }
    if (kind == RESOURCE_TEXTURE && !read_texture(im, argument, resource))
        return false;
    const Type *types[] = {type_flat_memref(type_int(ctx, 8), DYNAMIC, SPACE_DEVICE),
                           handle_type(ctx, "!weft.texture"), air_sampler_type(ctx),
                           type_flat_memref(type_int(ctx, 8), DYNAMIC, SPACE_SHARED)};
    resource->value = block_add_arg(op_body(im->shader->kernel), types[kind]);
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    if (!resource->name[strspn(resource->name, plain)] && *resource->name > '9')
        resource->value->name = resource->name;
    LIST_PUSH(ctx, im->shader->resources, resource);
    map_put(ctx, &im->memories, argument->parameter, resource->value);
    return true;
}

static bool import_argument(Importer *im, const Argument *argument) {
    Context *ctx = im->ctx;
    const char *kind = argument->kind;
    if (lookup(ctx, argument->items, "air.function_constant", 0))
        return refuse_argument(im, argument, "conditional on a function constant");
    if (!strcmp(kind, "air.buffer"))
        return define_resource(im, argument, RESOURCE_BUFFER);
    if (!strcmp(kind, "air.texture"))
        return define_resource(im, argument, RESOURCE_TEXTURE);
    if (!strcmp(kind, "air.sampler"))
        return define_resource(im, argument, RESOURCE_SAMPLER);
    Value *value = text_after(kind, "air.") ? builtin(im, text_after(kind, "air.")) : NULL;
    if (value)
        return define_builtin(im, argument, value);
    if (text_after(kind, "air.indirect_"))
        kind = arena_format(ctx, "an argument buffer (%s)", kind);
    else if (strstr(kind, "acceleration_structure") || strstr(kind, "intersection"))
        kind = arena_format(ctx, "for ray tracing (%s)", kind);
    return refuse_argument(im, argument, *kind ? kind : "not described in !air.kernel");
}

bool air_import_arguments(Importer *im, LLVMValueRef descriptions) {
    enum { POSITION, KIND };
    Context *ctx = im->ctx;
    int count = (int)LLVMCountParams(im->function);
    RefList nodes = air_node_operands(ctx, descriptions);
    RefList *described = NEW_ARRAY(ctx, RefList, count);
    for (int i = 0; i < nodes.count; i++) {
        RefList items = air_node_operands(ctx, nodes.at[i]);
        int64_t position = items.count > KIND ? number_of(items.at[POSITION]) : -1;
        if (position >= 0 && position < count)
            described[position] = items;
    }
    for (int i = 0; i < count; i++) {
        RefList items = described[i];
        Argument argument = {.parameter = LLVMGetParam(im->function, (unsigned)i),
                             .items = items,
                             .kind = text_of(ctx, items.count ? items.at[KIND] : NULL),
                             .name = text_of(ctx, lookup(ctx, items, "air.arg_name", 1)),
                             .type_name = text_of(ctx, lookup(ctx, items, "air.arg_type_name", 1))};
        if (!*argument.name)
            argument.name = arena_format(ctx, "arg%d", i);
        if (!import_argument(im, &argument))
            return false;
    }
    return true;
}
