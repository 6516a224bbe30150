/* runtime/symbols.c: finds a kernel's imports among the module's globals, the host's functions, the
 * user's shared libraries, the support library, SLEEF and the process. */
#include "runtime/symbols.h"

#include "codegen/codegen.h"
#include "ir/text.h"
#include "runtime/support/support.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define GLOBAL_PREFIX "weft_global."

/* Every kernel of a module sees the same storage, for as long as the module lives. */
static uintptr_t global_storage(weft_module *module, const Op *global, Context *report) {
    char *storage = map_get(&module->globals, global);
    if (storage)
        return (uintptr_t)storage;
    size_t size = global_size(global), alignment = global_alignment(global);
    char *allocation = size < PTRDIFF_MAX ? calloc(1, size + alignment) : NULL;
    if (!allocation)
        return diag_error(report, global->loc, "cannot allocate %zu bytes for @%s", size,
                          symbol_name(global));
    LIST_PUSH(module->ctx, module->global_allocations, allocation);
    storage = allocation + (-(uintptr_t)allocation % alignment);
    global_initialize(global, storage);
    map_put(module->ctx, &module->globals, global, storage);
    return (uintptr_t)storage;
}

/* The last registration of a name wins. */
static uintptr_t from_host(const weft_options *options, const char *symbol, const char *declared) {
    for (int i = options->functions.count - 1; i >= 0; i--) {
        const HostFunction *function = &options->functions.at[i];
        if (!strcmp(function->name, symbol) || !strcmp(function->name, declared))
            return (uintptr_t)function->address;
    }
    return 0;
}

const char *library_path(Context *ctx, const char *name) {
    char path[PATH_MAX];
    return realpath(name, path) ? arena_format(ctx, "%s", path) : name;
}

static bool open_libraries(weft_module *module, Context *report) {
    while (module->libraries.count < module->options.libraries.count) {
        const char *path = module->options.libraries.at[module->libraries.count];
        void *library = dlopen(library_path(report, path), RTLD_NOW);
        if (!library)
            return diag_error(report, (Loc){0}, "cannot load a shared library: %s", dlerror());
        LIST_PUSH(module->ctx, module->libraries, library);
    }
    return true;
}

static uintptr_t from_libraries(const weft_module *module, const char *symbol) {
    void *address = NULL;
    for (int i = 0; !address && i < module->libraries.count; i++)
        address = dlsym(module->libraries.at[i], symbol);
    return (uintptr_t)address;
}

static uintptr_t from_process(const char *symbol) {
    for (const SupportSymbol *support = weft_support_symbols; support->name; support++)
        if (!strcmp(support->name, symbol))
            return (uintptr_t)support->address;
    if (!text_after(symbol, "Sleef_"))
        return (uintptr_t)dlsym(RTLD_DEFAULT, symbol);
    void *sleef = dlopen(SLEEF_LIBRARY, RTLD_LAZY | RTLD_NODELETE);
    void *address = sleef ? dlsym(sleef, symbol) : NULL;
    if (sleef)
        dlclose(sleef);
    return (uintptr_t)address;
}

static uintptr_t resolve_declaration(weft_module *module, const Op *declaration, const char *symbol,
                                     Context *report) {
    const char *name = symbol_name(declaration);
    uintptr_t address = from_host(&module->options, symbol, name);
    if (address || !open_libraries(module, report))
        return address;
    if ((address = from_libraries(module, symbol)) || (address = from_process(symbol)))
        return address;
    diag_error(report, declaration->loc, "the external %s @%s is not defined anywhere",
               declaration->kind == OP_FUNC ? "function" : "global", name);
    return diag_note(report, declaration->loc,
                     "give --shared-libs a library that has '%s', or register it from the host",
                     symbol);
}

static uintptr_t resolve(const weft_function *function, const char *symbol, Context *report) {
    const char *global = text_after(symbol, GLOBAL_PREFIX),
               *wrapped = text_after(symbol, CIFACE_PREFIX);
    const Op *op = symbol_lookup(function->op, global ? global : symbol);
    if (!op && wrapped)
        op = symbol_lookup(function->op, wrapped);
    if (op && global && op->kind == OP_MEMREF_GLOBAL)
        return global_storage(function->module, op, report);
    if (op && !op_body(op) && !op_attr(op, "initial_value"))
        return resolve_declaration(function->module, op, symbol, report);
    uintptr_t address = from_process(symbol);
    if (!address)
        diag_error(report, function->op->loc, "the code needs '%s', which no library here has",
                   symbol);
    return address;
}

uintptr_t resolve_symbol(const weft_function *function, const char *symbol, Context *report) {
    pthread_mutex_lock(&function->module->lock);
    uintptr_t address = resolve(function, symbol, report);
    pthread_mutex_unlock(&function->module->lock);
    return address;
}
