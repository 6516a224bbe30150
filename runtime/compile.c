/* runtime/compile.c: from a module's text to IR that is ready for the passes, and to an object. */
#include "runtime/compile.h"

#include "codegen/codegen.h"
#include "runtime/error.h"
#include "runtime/specialize.h"

#include <stdlib.h>
#include <string.h>

static Job make_job(Context *ctx, const weft_module *module) {
    const weft_options *options = &module->options;
    return (Job){.ctx = ctx,
                 .target = module->target,
                 .fp = (FpMode)options->code.fp,
                 .optimize = options->code.level > 0,
                 .unchecked = options->code.unchecked,
                 .tiny_tiles = options->code.tiny_tiles,
                 .verify_each = options->verify_each,
                 .dump = options->print_after_all ? stderr : NULL,
                 .timings = options->time_passes ? stderr : NULL};
}

static Op *parse_again(Context *ctx, const weft_module *module) {
    context_set_source(ctx, module->source);
    AliasOverrides definitions = {0}; /* the parser writes to them */
    for (int i = 0; i < module->options.definitions.count; i++)
        LIST_PUSH(ctx, definitions, module->options.definitions.at[i]);
    return parse_module(ctx, definitions);
}

static weft_status bind_public_functions(weft_module *module, OpList funcs, weft_error **error) {
    weft_status status = WEFT_OK;
    for (int i = 0; i < module->functions.count && !status; i++) {
        weft_function *function = &module->functions.at[i];
        if (!symbol_is_public(function->op))
            continue;
        pthread_mutex_lock(&module->lock);
        status = function_prepare(function, error);
        pthread_mutex_unlock(&module->lock);
        if (!status)
            specialize(funcs.at[function->ordinal], function, NULL);
    }
    return status;
}

weft_status compilation_begin(Compilation *c, weft_module *module, const weft_function *only,
                              const Pattern *pattern, weft_error **error) {
    Context *ctx = context_create();
    if (!ctx)
        return fail_out_of_memory(error);
    *c = (Compilation){
        .job = make_job(ctx, module), .module = parse_again(ctx, module), .blame = WEFT_BAD_INPUT};
    if (!c->module)
        return compilation_end(c, error);

    OpList funcs = op_collect(c->module, OP_FUNC);
    weft_status status = WEFT_OK;
    if (only) {
        c->entry = funcs.at[only->ordinal];
        c->module = op_parent(c->entry);
        keep_only(c->entry);
        specialize(c->entry, only, pattern);
        c->job.sees_arguments = pattern && module->options.specialize != SPECIALIZE_NONE;
    } else if (module->options.definitions.count) {
        status = bind_public_functions(module, funcs, error);
    }
    if (status)
        context_destroy(ctx);
    return status;
}

weft_status compilation_end(Compilation *c, weft_error **error) {
    Context *ctx = c->job.ctx;
    weft_status status = diag_error_count(ctx) ? fail_from(error, c->blame, ctx) : WEFT_OK;
    context_destroy(ctx);
    return status;
}

static void keep_object(Compilation *c, Output output, Bytes *object) {
    *object = (Bytes){calloc(1, output.size + 1), output.size};
    if (object->data) {
        memcpy(object->data, output.data, output.size);
    } else {
        c->blame = WEFT_OUT_OF_MEMORY;
        diag_error(c->job.ctx, (Loc){0}, "out of memory");
    }
}

static void mark_registered(Op *module, const weft_options *options) {
    for (int i = 0; i < options->functions.count; i++) {
        Op *declaration = symbol_lookup(module, options->functions.at[i].name);
        if (declaration)
            op_set_attr(declaration, ATTR_REGISTERED, attr_unit(module->ctx));
    }
}

weft_status compile_kernel(const weft_function *function, Pattern pattern, Bytes *object,
                           weft_error **error) {
    weft_module *module = function->module;
    Compilation c;
    weft_status status = compilation_begin(&c, module, function, &pattern, error);
    if (status)
        return status;
    mark_registered(c.module, &module->options);
    CodegenOptions options = {.kind = OUTPUT_OBJECT,
                              .entry = c.entry,
                              .import_globals = true,
                              .threads = module->target.threads};
    Output output;
    if (run_pipeline(&c.job, c.module, module->options.passes) &&
        codegen_module(&c.job, c.module, &options, &output))
        keep_object(&c, output, object);
    return compilation_end(&c, error);
}
