/* runtime/metal/metal.c: Metal kernels behind the C API. As with MLIR, each use imports the kernel
 * again into a context of its own. */
#include "runtime/metal/metal.h"

#include "codegen/spirv/spirv.h"
#include "ir/print.h"
#include "runtime/error.h"
#include "runtime/metal/dispatch.h"
#include "runtime/value.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_THREADGROUP_BYTES = 16 << 10, DEFAULT_GROUP_THREADS = 256 };

weft_status metal_load(weft_module *module, weft_error **error) {
    NameList names;
    module->is_metal = true;
    if (!air_list_kernels(module->ctx, &names))
        return fail_from(error, WEFT_BAD_INPUT, module->ctx);
    for (int i = 0; i < names.count; i++) {
        LIST_PUSH(module->ctx, module->public_names, names.at[i]);
        LIST_PUSH(module->ctx, module->functions, (weft_function){.module = module});
    }
    return context_out_of_memory(module->ctx) ? fail_out_of_memory(error) : WEFT_OK;
}

/* After a success the caller destroys the shader's context. */
static weft_status import(const weft_module *module, const char *name, Shader **shader,
                          weft_error **error) {
    Context *ctx = context_create();
    if (!ctx)
        return fail_out_of_memory(error);
    context_set_source(ctx, module->source);
    *shader = air_import(ctx, name);
    if (*shader)
        return WEFT_OK;
    weft_status status = fail_from(error, WEFT_BAD_INPUT, ctx);
    context_destroy(ctx);
    return status;
}

/* The scalar that Metal calls by this name, or WEFT_UNSUPPORTED. */
static weft_type type_named(const char *name) {
    static const char *const names[] = {
        [WEFT_BOOL] = "bool", [WEFT_I8] = "char",     [WEFT_I16] = "short",  [WEFT_I32] = "int",
        [WEFT_I64] = "long",  [WEFT_U8] = "uchar",    [WEFT_U16] = "ushort", [WEFT_U32] = "uint",
        [WEFT_U64] = "ulong", [WEFT_BF16] = "bfloat", [WEFT_F16] = "half",   [WEFT_F32] = "float"};
    for (int type = WEFT_BOOL; type < COUNT_OF(names); type++)
        if (!strcmp(name, names[type]))
            return (weft_type)type;
    return WEFT_UNSUPPORTED;
}

static void describe(weft_function *function, const Shader *shader) {
    Context *ctx = function->module->ctx;
    LIST(weft_parameter) parameters = {0};
    for (int i = 0; i < shader->resources.count; i++) {
        const Resource *resource = shader->resources.at[i];
        if (resource->kind == RESOURCE_SAMPLER)
            continue;
        bool is_size = resource->kind == RESOURCE_THREADGROUP;
        weft_type type = type_named(resource->type_name);
        LIST_PUSH(ctx, parameters,
                  (weft_parameter){
                      .name = arena_format(ctx, "%s", resource->name),
                      .spelling = arena_format(ctx, "%s", resource->type_name),
                      .type = is_size ? WEFT_I64
                              : type  ? type
                                      : WEFT_U8,
                      .rank = is_size ? WEFT_SCALAR : WEFT_UNRANKED,
                      .flags = is_size ? WEFT_BOUND
                                       : WEFT_READ | (resource->is_written ? WEFT_WRITTEN : 0)});
        function->unbound_count += !is_size;
    }
    function->signature =
        (weft_signature){.name = arena_format(ctx, "%s", symbol_name(shader->kernel)),
                         .argument_count = parameters.count,
                         .arguments = parameters.at};
    function->is_prepared = true;
}

weft_status metal_find(weft_module *module, const char *name, weft_function **function,
                       weft_error **error) {
    Shader *shader;
    weft_status status = import(module, name, &shader, error);
    if (status)
        return status;
    int index = module->public_names.count - 1;
    while (index && strcmp(module->public_names.at[index], symbol_name(shader->kernel)) != 0)
        index--;
    *function = &module->functions.at[index];
    pthread_mutex_lock(&module->lock);
    if (!(*function)->is_prepared)
        describe(*function, shader);
    pthread_mutex_unlock(&module->lock);
    context_destroy(shader->module->ctx);
    return WEFT_OK;
}

weft_status metal_emit(weft_module *module, const weft_output *output, FILE *out,
                       weft_error **error) {
    const char *format = output->format ? output->format : "";
    bool is_ir = !strcmp(format, "mlir"), is_json = !strcmp(format, "json");
    if (!is_ir && !is_json && strcmp(format, "spv") != 0)
        return fail(error, WEFT_BAD_OPTION,
                    "a Metal kernel can only be printed, or compiled to .spv or .json");
    Shader *shader;
    weft_status status =
        import(module, output->function ? output->function->signature.name : NULL, &shader, error);
    if (status)
        return status;
    const uint32_t *words;
    size_t word_count;
    if (is_ir)
        print_op(out, shader->module);
    else if (!spirv_emit_shader(shader, HOST_OTHER, &words, &word_count))
        status = fail_from(error, WEFT_BAD_INPUT, shader->module->ctx);
    else if (is_json)
        spirv_print_interface(out, shader);
    else
        fwrite(words, sizeof *words, word_count, out);
    context_destroy(shader->module->ctx);
    return status;
}

/* X, X,Y or X,Y,Z. */
static weft_status read_extent(const char *option, const char *text, uint32_t extent[3],
                               weft_error **error) {
    const char *at = text;
    extent[0] = extent[1] = extent[2] = 1;
    for (int axis = 0; axis < 3 && *at >= '0' && *at <= '9'; axis++) {
        char *end;
        unsigned long long size = strtoull(at, &end, 10);
        extent[axis] = (uint32_t)size;
        if (!size || size > INT32_MAX || (*end && *end != ','))
            break;
        if (!*end)
            return WEFT_OK;
        at = end + 1;
    }
    return fail(error, WEFT_BAD_OPTION,
                "%s takes one to three positive numbers, such as 64,32,1; not '%s'", option, text);
}

/* A grid that Metal could run as one group is run as one, since some kernels count on it. */
static void choose_group(Dispatch *dispatch) {
    enum { METAL_MAX_THREADS = 1024, MAX_DEPTH = 64, ROW_THREADS = 32 };
    const uint32_t *grid = dispatch->grid;
    bool is_small = (double)grid[0] * grid[1] * grid[2] <= METAL_MAX_THREADS;
    int64_t room = is_small ? METAL_MAX_THREADS : DEFAULT_GROUP_THREADS;
    const int64_t longest[] = {is_small || grid[1] == 1 ? room : ROW_THREADS, room, MAX_DEPTH};
    for (int axis = 0; axis < 3; axis++) {
        dispatch->group[axis] = (uint32_t)min64(grid[axis], min64(room, longest[axis]));
        room /= dispatch->group[axis];
    }
}

static weft_status read_geometry(const weft_options *options, Dispatch *dispatch,
                                 weft_error **error) {
    if (options->code.device != DEVICE_VULKAN || !options->grid)
        return fail(error, WEFT_BAD_OPTION,
                    "a Metal kernel needs --device=vulkan and --grid X,Y,Z");
    weft_status status = read_extent("--grid", options->grid, dispatch->grid, error);
    if (status || options->group)
        return status ? status : read_extent("--group", options->group, dispatch->group, error);
    choose_group(dispatch);
    return WEFT_OK;
}

static bool is_valid_buffer(const weft_value *value) {
    size_t size;
    return buffer_is_valid(value, &size) && (value->data || !size) &&
           !(value->flags & WEFT_ON_DEVICE);
}

/* A number stands for a buffer that holds it, as `constant int &n` is. */
static const char *box_number(Context *ctx, const Resource *resource, weft_value *value) {
    weft_type type = type_named(resource->type_name);
    if (!type || resource->kind != RESOURCE_BUFFER || resource->is_written)
        return "takes a buffer, not a number";
    int width = type == WEFT_BOOL ? 1 : 8 * (int)weft_type_size(type);
    if (!scalar_fits(value,
                     is_integer_type(type) ? type_int(ctx, width) : type_float(ctx, TYPE_F32)))
        return "cannot hold that number";
    void *data = NEW(ctx, uint64_t);
    scalar_store(type, data, value);
    *value = weft_buffer(data, type, 0, NULL);
    return NULL;
}

/* Makes the argument what dispatch_shader() takes, or says what is wrong with it. */
static const char *accept(Context *ctx, const Resource *resource, weft_value *value) {
    bool is_number = value->rank == WEFT_SCALAR;
    if (!is_number && !is_valid_buffer(value))
        return "takes a valid buffer on the host";
    if (resource->kind == RESOURCE_THREADGROUP) {
        if (!is_number)
            *value = weft_int(weft_element_count(value) * (int64_t)weft_type_size(value->type));
        bool is_size =
            is_integer_type(value->type) && value->integer > 0 && value->integer <= INT32_MAX;
        return is_size ? NULL : "takes its size in bytes";
    }
    if (is_number)
        return box_number(ctx, resource, value);
    return resource->is_written && value->flags & WEFT_READ_ONLY ? "is written, but is read-only"
                                                                 : NULL;
}

static weft_status match_arguments(const weft_function *function, const weft_value *arguments,
                                   int count, Dispatch *dispatch, weft_error **error) {
    const Shader *shader = dispatch->shader;
    Context *ctx = shader->module->ctx;
    int total = function->signature.argument_count, needed = function->unbound_count;
    if (count != total && count != needed) {
        const char *names = "";
        for (int i = 0; i < total; i++)
            names = arena_format(ctx, "%s%s%s", names, i ? ", " : ": ",
                                 function->signature.arguments[i].name);
        return fail(error, WEFT_BAD_ARGUMENT, "kernel '%s' was given %d arguments, but takes %d%s",
                    function->signature.name, count, total, names);
    }
    dispatch->values = NEW_ARRAY(ctx, weft_value, shader->resources.count);
    for (int i = 0; i < shader->resources.count; i++) {
        const Resource *resource = shader->resources.at[i];
        if (resource->kind == RESOURCE_SAMPLER)
            continue;
        bool is_left_out = resource->kind == RESOURCE_THREADGROUP && count != total;
        dispatch->values[i] =
            is_left_out ? weft_int(DEFAULT_THREADGROUP_BYTES / (total - needed)) : *arguments++;
        const char *problem = accept(ctx, resource, &dispatch->values[i]);
        if (problem)
            return fail(error, WEFT_BAD_ARGUMENT, "argument '%s' (%s) %s", resource->name,
                        resource->type_name, problem);
    }
    return WEFT_OK;
}

weft_status metal_call(weft_function *function, const weft_value *arguments, int count,
                       weft_error **error) {
    const weft_options *options = &function->module->options;
    Dispatch dispatch = {.checks_bounds = !options->code.unchecked};
    weft_status status = read_geometry(options, &dispatch, error);
    if (status ||
        (status = import(function->module, function->signature.name, &dispatch.shader, error)))
        return status;
    status = match_arguments(function, arguments, count, &dispatch, error);
    if (!status)
        status = dispatch_shader(&dispatch, error);
    context_destroy(dispatch.shader->module->ctx);
    return status;
}
