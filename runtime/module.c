/* runtime/module.c: loads text, and finds its functions. */
#include "runtime/module.h"

#include "codegen/codegen.h"
#include "parser/limits.h"
#include "runtime/cache.h"
#include "runtime/error.h"
#include "runtime/metal/metal.h"
#include "runtime/support/support.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

const char *weft_version(void) { return WEFT_VERSION; }

static weft_function *function_named(weft_module *module, const char *name) {
    return map_get(&module->by_name, intern(module->ctx, name, strlen(name)));
}

static void list_functions(weft_module *module) {
    OpList all = op_collect(module->root, OP_FUNC);
    for (int i = 0; i < all.count; i++) {
        const Op *op = all.at[i];
        if (!op_body(op) || op_parent(op)->kind != OP_MODULE)
            continue;
        LIST_PUSH(module->ctx, module->functions,
                  (weft_function){.module = module, .op = op, .ordinal = i});
        if (symbol_is_public(op))
            LIST_PUSH(module->ctx, module->public_names, symbol_name(op));
    }
    for (int i = 0; i < module->functions.count; i++) {
        weft_function *function = &module->functions.at[i];
        const char *name = symbol_name(function->op);
        /* The outermost module's function hides those of the same name in nested ones. */
        if (!function_named(module, name) || op_parent(function->op) == module->root)
            map_put(module->ctx, &module->by_name, intern(module->ctx, name, strlen(name)),
                    function);
    }
}

static bool is_used(const weft_module *module, const AliasOverride *definition) {
    for (int i = 0; i < module->functions.count; i++)
        if (bound_argument(module->functions.at[i].op, definition) >= 0)
            return true;
    return definition->used;
}

static weft_status check_definitions(const weft_module *module, weft_error **error) {
    for (int i = 0; i < module->options.definitions.count; i++) {
        const AliasOverride *definition = &module->options.definitions.at[i];
        if (!is_used(module, definition))
            return fail_at(error, WEFT_BAD_INPUT, module->source, (Loc){0},
                           "the template value '%s' names no alias and no scalar argument",
                           definition->name);
    }
    return WEFT_OK;
}

static weft_status choose_target(weft_module *module, weft_error **error) {
    const weft_options *options = &module->options;
    if (!target_for_cpu(module->ctx, options->cpu, &module->target))
        return fail_from(error, WEFT_BAD_OPTION, module->ctx);
    module->target.threads = options->code.threads ? options->code.threads : weft_default_threads();
    module->target.device = (Device)options->code.device;
    module->target.arch = options->arch;
    return WEFT_OK;
}

/* By running them on nothing, so that a misspelt name is a wrong option rather than wrong input. */
static weft_status check_passes(const weft_module *module, weft_error **error) {
    Context *ctx = module->ctx;
    if (!module->options.passes)
        return WEFT_OK;
    Op *empty = op_create(ctx, OP_MODULE, (Loc){0}, NO_VALUES, NO_TYPES, 1);
    region_add_block(&empty->regions[0], NO_TYPES);
    bool exist = run_pipeline(&(Job){.ctx = ctx}, empty, module->options.passes);
    return exist ? WEFT_OK : fail_from(error, WEFT_BAD_OPTION, ctx);
}

static weft_status parse(weft_module *module, const char *name, weft_error **error) {
    Context *ctx = module->ctx;
    module->source =
        (Source){intern(ctx, name, strlen(name)), module->text.data, module->text.size};
    context_set_source(ctx, module->source);
    if (source_is_air(module->source))
        return metal_load(module, error);
    module->root = parse_module(ctx, module->options.definitions);
    if (!module->root)
        return fail_from(error, WEFT_BAD_INPUT, ctx);
    list_functions(module);
    return context_out_of_memory(ctx) ? fail_out_of_memory(error)
                                      : check_definitions(module, error);
}

/* Takes the text. */
static weft_status load(const char *name, Bytes text, const weft_options *options,
                        weft_module **loaded, weft_error **error) {
    Context *ctx = context_create();
    if (!ctx) {
        free(text.data);
        return fail_out_of_memory(error);
    }
    weft_module *module = NEW(ctx, weft_module);
    *module = (weft_module){.text = text,
                            .options = options_copy(ctx, options),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .ctx = ctx};
    weft_status status = choose_target(module, error);
    if (!status)
        status = check_passes(module, error);
    if (!status)
        status = parse(module, name, error);
    if (status)
        weft_module_free(module);
    else
        *loaded = module;
    return status;
}

weft_status weft_load(const char *name, const char *text, size_t size, const weft_options *options,
                      weft_module **module, weft_error **error) {
    *module = NULL;
    if (size > MAX_SOURCE_BYTES)
        return fail(error, WEFT_BAD_INPUT, "the text is larger than 2 GiB");
    Bytes copy = {calloc(1, size + 1), size};
    if (!copy.data)
        return fail_out_of_memory(error);
    if (size)
        memcpy(copy.data, text, size);
    return load(name ? name : "<text>", copy, options, module, error);
}

weft_status weft_load_file(const char *path, const weft_options *options, weft_module **module,
                           weft_error **error) {
    *module = NULL;
    Bytes text;
    if (!file_read(path, MAX_SOURCE_BYTES, &text))
        return fail_on_file(error, "read", path);
    return load(strcmp(path, "-") != 0 ? path : "<stdin>", text, options, module, error);
}

void weft_module_free(weft_module *module) {
    if (!module)
        return;
    for (int i = 0; i < module->functions.count; i++)
        cache_clear(&module->functions.at[i]);
    for (int i = 0; i < module->global_allocations.count; i++)
        free(module->global_allocations.at[i]);
    for (int i = 0; i < module->libraries.count; i++)
        dlclose(module->libraries.at[i]);
    pthread_mutex_destroy(&module->lock);
    free(module->text.data);
    context_destroy(module->ctx);
}

const char *weft_module_text(const weft_module *module, size_t *size) {
    *size = module->text.size;
    return module->text.data;
}

const char *weft_function_name(const weft_module *module, int index) {
    return index >= 0 && index < module->public_names.count ? module->public_names.at[index] : NULL;
}

static weft_status report_not_found(const weft_module *module, const char *name,
                                    weft_error **error) {
    enum { MOST_LISTED = 12 };
    Context *ctx = context_create();
    if (!ctx)
        return fail_out_of_memory(error);
    context_set_source(ctx, module->source);
    int count = module->public_names.count;
    if (name)
        diag_error(ctx, (Loc){0}, "no function @%s is defined", name);
    else if (count)
        diag_error(ctx, (Loc){0}, "there is no @main: name the function to call");
    else
        diag_error(ctx, (Loc){0}, "no public function is defined");
    const char *names = "";
    for (int i = 0; i < count && i < MOST_LISTED; i++)
        names = arena_format(ctx, "%s%s@%s", names, i ? ", " : "", module->public_names.at[i]);
    if (count)
        diag_note(ctx, (Loc){0}, "the public functions are %s%s", names,
                  count > MOST_LISTED ? ", ..." : "");
    weft_status status = fail_from(error, WEFT_NOT_FOUND, ctx);
    context_destroy(ctx);
    return status;
}

weft_status weft_find(weft_module *module, const char *name, weft_function **function,
                      weft_error **error) {
    *function = NULL;
    if (module->is_metal)
        return metal_find(module, name, function, error);
    pthread_mutex_lock(&module->lock);
    weft_function *found = function_named(module, name ? name : "main");
    if (!found && name && *name == '@')
        found = function_named(module, name + 1);
    if (!found && !name && module->public_names.count == 1)
        found = function_named(module, module->public_names.at[0]);
    weft_status status =
        found ? function_prepare(found, error) : report_not_found(module, name, error);
    pthread_mutex_unlock(&module->lock);
    if (!status)
        *function = found;
    return status;
}

weft_statistics weft_module_statistics(weft_module *module) {
    pthread_mutex_lock(&module->lock);
    weft_statistics statistics = module->statistics;
    pthread_mutex_unlock(&module->lock);
    return statistics;
}
