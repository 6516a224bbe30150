/* parser/air/air.c: finds the kernel that was asked for, and imports it.
 *
 *   func.func @kernel(buffers, textures and samplers) {
 *     the thread's position, and the kernel's own memory
 *     the first contents of shared memory, and a barrier
 *     scf.if %inside_the_grid { the body }
 *   } */
#include "parser/air/import.h"

#include "ir/verify.h"
#include "parser/air/metallib.h"

#include <string.h>

enum { MAX_TEXT = 1024, MAX_NAMES_SHOWN = 100, DEFAULT_GROUP_WIDTH = 64 };

static const char *find(Source source, const char *text) {
    return source.size ? memmem(source.text, source.size, text, strlen(text)) : NULL;
}

static bool is_binary(Source source) {
    enum { MAGIC_BYTES = 4 };
    return is_metallib(source) ||
           (source.size >= MAGIC_BYTES && (!memcmp(source.text, "BC\xC0\xDE", MAGIC_BYTES) ||
                                           !memcmp(source.text, "\xDE\xC0\x17\x0B", MAGIC_BYTES)));
}

bool source_is_air(Source source) {
    static const char *const endings[] = {".ll", ".air", ".bc", ".metallib"};
    const char *ending = strrchr(source.name, '.');
    if (ending && !strcmp(ending, ".mlir")) /* which may be too long to search for nothing */
        return false;
    for (int i = 0; ending && i < COUNT_OF(endings); i++)
        if (!strcmp(ending, endings[i]))
            return true;
    return is_binary(source) || find(source, "\n!air.kernel = !{");
}

const char *air_text(Context *ctx, const char *bytes, size_t size) {
    size = (size_t)min64((int64_t)size, MAX_TEXT);
    char *text = arena_alloc(ctx, size + 1);
    for (size_t at = 0; at < size;) {
        size_t step = printable_size(bytes + at, bytes + size);
        memcpy(text + at, step ? bytes + at : "?", step ? step : 1);
        at += step ? step : 1;
    }
    return text;
}

const char *air_name(Context *ctx, LLVMValueRef value) {
    size_t size = 0;
    const char *name = LLVMGetValueName2(value, &size);
    return air_text(ctx, name, size);
}

/* LLVM keeps no positions, so this is where the text first says `words`; else `otherwise`. */
static Loc locate(Context *ctx, const char *words, Loc otherwise) {
    Source source = context_source(ctx);
    const char *found = words && !is_binary(source) ? find(source, words) : NULL;
    if (!found)
        return otherwise;
    Loc loc = {1, 1};
    for (const char *c = source.text; c < found; c++)
        loc = *c == '\n' ? (Loc){loc.line + 1, 1} : (Loc){loc.line, loc.column + 1};
    return loc;
}

bool air_refuse(Importer *im, const char *culprit, const char *format, ...) {
    if (im->failed)
        return false;
    va_list args;
    va_start(args, format);
    const char *why = arena_vformat(im->ctx, format, args);
    va_end(args);
    im->failed = true;
    return diag_error(im->ctx, locate(im->ctx, culprit, im->b.loc), "kernel '%s': %s",
                      air_name(im->ctx, im->function), why);
}

RefList air_node_operands(Context *ctx, LLVMValueRef node) {
    RefList operands = {0};
    if (node && LLVMIsAMDNode(node)) {
        operands.count = (int)LLVMGetMDNodeNumOperands(node);
        operands.at = NEW_ARRAY(ctx, LLVMValueRef, operands.count);
        LLVMGetMDNodeOperands(node, operands.at);
    }
    return operands;
}

/* A function that a host can ask for. */
typedef struct {
    MetalFunction listed;
    RefList node; /* once its module is loaded: the function, its results, its arguments */
} Entry;
typedef LIST(Entry) Entries;

static bool is_kernel(const Entry *entry) { return !strcmp(entry->listed.stage, "kernel"); }

static Entries module_entries(Context *ctx, LLVMModuleRef module) {
    static const char *const stages[] = {"kernel", "vertex",  "fragment",    "mesh",
                                         "object", "visible", "intersection"};
    Entries entries = {0};
    for (int stage = 0; stage < COUNT_OF(stages); stage++) {
        const char *list = arena_format(ctx, "air.%s", stages[stage]);
        int count = (int)LLVMGetNamedMetadataNumOperands(module, list);
        LLVMValueRef *nodes = NEW_ARRAY(ctx, LLVMValueRef, count);
        LLVMGetNamedMetadataOperands(module, list, nodes);
        for (int i = 0; i < count; i++) {
            RefList node = air_node_operands(ctx, nodes[i]);
            if (node.count && LLVMIsAFunction(node.at[0]) && !LLVMIsDeclaration(node.at[0]))
                LIST_PUSH(
                    ctx, entries,
                    (Entry){{.name = air_name(ctx, node.at[0]), .stage = stages[stage]}, node});
        }
    }
    return entries;
}

static bool source_entries(Context *ctx, LLVMContextRef llvm, Entries *entries) {
    Source source = context_source(ctx);
    if (!is_metallib(source)) {
        const char *ending = strrchr(source.name, '.');
        if (ending && !strcmp(ending, ".metallib"))
            return diag_error(ctx, (Loc){0},
                              "the Metal library is damaged: it does not start with MTLB");
        LLVMModuleRef module = air_load(ctx, llvm, source.text, source.size);
        if (module)
            *entries = module_entries(ctx, module);
        return module != NULL;
    }
    MetalFunctions functions = {0};
    if (!metallib_read(ctx, &functions))
        return false;
    for (int i = 0; i < functions.count; i++) {
        Entry entry = {.listed = functions.at[i]};
        entry.listed.name = air_text(ctx, entry.listed.name, strlen(entry.listed.name));
        LIST_PUSH(ctx, *entries, entry);
    }
    return true;
}

static NameList kernel_names(Context *ctx, Entries entries) {
    NameList names = {0};
    for (int i = 0; i < entries.count; i++)
        if (is_kernel(&entries.at[i]))
            LIST_PUSH(ctx, names, entries.at[i].listed.name);
    return names;
}

static const char *join(Context *ctx, NameList names) {
    const char *all = names.count ? names.at[0] : "none";
    for (int i = 1; i < min64(names.count, MAX_NAMES_SHOWN); i++)
        all = arena_format(ctx, "%s, %s", all, names.at[i]);
    return names.count > MAX_NAMES_SHOWN ? arena_format(ctx, "%s, ...", all) : all;
}

static Loc locate_function(Context *ctx, const char *name) {
    return locate(ctx, arena_format(ctx, "@%s(", name), (Loc){0});
}

static const Entry *choose(Context *ctx, Entries entries, const char *name) {
    NameList kernels = kernel_names(ctx, entries);
    if (!entries.count) {
        diag_error(ctx, (Loc){0}, "there is no Metal kernel here: !air.kernel names none");
        return NULL;
    }
    if (!name && kernels.count <= 1)
        name = kernels.count ? kernels.at[0] : entries.at[0].listed.name;
    for (int i = 0; name && i < entries.count; i++) {
        const Entry *entry = &entries.at[i];
        if (strcmp(entry->listed.name, name) != 0)
            continue;
        if (is_kernel(entry))
            return entry;
        diag_error(ctx, locate_function(ctx, name),
                   "%s function '%s' is not supported: only compute kernels are",
                   entry->listed.stage, name);
        return NULL;
    }
    if (name)
        diag_error(ctx, (Loc){0}, "there is no kernel '%s'", name);
    else
        diag_error(ctx, (Loc){0}, "there are %d kernels: choose one with -e", kernels.count);
    diag_note(ctx, (Loc){0}, "the kernels are: %s", join(ctx, kernels));
    return NULL;
}

static const Entry *load_entry(Context *ctx, LLVMContextRef llvm, const char *name) {
    Entries entries = {0};
    const Entry *entry = source_entries(ctx, llvm, &entries) ? choose(ctx, entries, name) : NULL;
    if (!entry || entry->node.count)
        return entry;
    if (!metallib_verify(ctx, &entry->listed))
        return NULL;
    LLVMModuleRef module = air_load(ctx, llvm, entry->listed.bitcode, entry->listed.size);
    return module ? choose(ctx, module_entries(ctx, module), entry->listed.name) : NULL;
}

/* The importer computes freely what may be wanted, such as every built-in. */
static void remove_unused(Block *block) {
    for (Op *op = block->last, *previous; op; op = previous) {
        previous = op->prev;
        for (int i = 0; i < op->region_count; i++)
            if (op_block(op, i))
                remove_unused(op_block(op, i));
        if (op_has(op, PURE | MAY_FAULT | ALLOCATES) && !op_result(op, 0)->uses &&
            op->kind != OP_SAMPLER)
            op_erase(op);
    }
}

static void describe_resources(const Shader *shader) {
    Op *kernel = shader->kernel;
    func_update_type(kernel, NO_TYPES);
    for (int i = 0; i < shader->resources.count; i++) {
        const Resource *resource = shader->resources.at[i];
        const Attr *description = resource_description(kernel->ctx, resource);
        if (resource->value->op)
            op_set_attr(resource->value->op, ATTR_RESOURCE, description);
        else
            func_set_arg_attr(kernel, resource->value->index, ATTR_RESOURCE, description);
    }
}

static void import_kernel(Importer *im, LLVMValueRef arguments) {
    Value *is_inside = air_locate_thread(im);
    if (!air_import_arguments(im, arguments))
        return;
    Builder kernel = air_enter_new_block(im);
    Block *body = im->b.block;
    air_import_body(im);
    if (im->failed)
        return;

    /* Converging may add to the prologue and the setup, so those are closed last. */
    air_enter_new_block(im);
    Block *guarded = im->b.block;
    air_converge(im, air_build_if(im, is_inside, body, NO_VALUES, NULL, NO_VALUES));
    im->b = kernel;
    if (im->setup->first) {
        air_build_if(im, is_inside, im->setup, NO_VALUES, NULL, NO_VALUES);
        build_op(&im->b, OP_GPU_BARRIER, NO_VALUES, NO_TYPES);
    }
    FOR_EACH_OP(op, guarded)
        op_insert(op, kernel.block, kernel.before);
    remove_unused(kernel.block);
    describe_resources(im->shader);
}

static Shader *import_entry(Context *ctx, const Entry *entry) {
    enum { FUNCTION, RESULTS, ARGUMENTS };
    Loc loc = locate_function(ctx, entry->listed.name);
    Shader *shader = NEW(ctx, Shader);
    shader->module = op_create(ctx, OP_MODULE, loc, NO_VALUES, NO_TYPES, 1);
    region_add_block(&shader->module->regions[0], NO_TYPES);
    shader->kernel = build_kernel(shader->module, *entry->listed.name ? entry->listed.name : "main",
                                  NO_TYPES, INTS(DEFAULT_GROUP_WIDTH, 1, 1), loc);
    Importer im = {.ctx = ctx,
                   .b = builder_before(op_body(shader->kernel)->last),
                   .shader = shader,
                   .function = entry->node.at[FUNCTION],
                   .layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(entry->node.at[FUNCTION])),
                   .setup = block_create(ctx)};
    import_kernel(&im, entry->node.count > ARGUMENTS ? entry->node.at[ARGUMENTS] : NULL);
    return !im.failed && !context_out_of_memory(ctx) && verify(shader->module) ? shader : NULL;
}

Shader *air_import(Context *ctx, const char *name) {
    LLVMContextRef llvm = LLVMContextCreate();
    const Entry *entry = load_entry(ctx, llvm, name);
    Shader *shader = entry ? import_entry(ctx, entry) : NULL;
    LLVMContextDispose(llvm);
    return shader;
}

bool air_list_kernels(Context *ctx, NameList *names) {
    LLVMContextRef llvm = LLVMContextCreate();
    Entries entries = {0};
    bool was_read = source_entries(ctx, llvm, &entries);
    LLVMContextDispose(llvm);
    *names = kernel_names(ctx, entries);
    return was_read && (names->count || choose(ctx, entries, NULL));
}
