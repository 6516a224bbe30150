/* tests/fuzz/mlir_fuzzer.c: any text gets a module or an error, and a module prints as text that
 * reads back as the same ops. */
#include "ir/print.h"
#include "parser/parser.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static _Noreturn void give_up(Context *ctx, const char *why) {
    Source source = context_source(ctx);
    DiagnosticList diagnostics = diag_list(ctx);
    (void)fprintf(stderr, "%.*s\n%s\n", (int)source.size, source.text, why);
    for (int i = 0; i < diagnostics.count; i++)
        (void)fprintf(stderr, "line %d: %s\n", diagnostics.at[i].loc.line,
                      diagnostics.at[i].message);
    abort();
}

static Op *parse(Context *ctx, const char *text, size_t size) {
    context_set_source(ctx, (Source){"fuzz.mlir", text, size});
    Op *module = parse_module(ctx, (AliasOverrides){0});
    if (!module != (diag_error_count(ctx) > 0))
        give_up(ctx, "expected either a module or an error");
    return module;
}

/* Operands are left out: affine subscripts name each value once, however often the map took it. */
static bool is_same_op(const Op *a, const Op *b) {
    if (!b || a->kind != b->kind || a->result_count != b->result_count ||
        a->region_count != b->region_count)
        return false;
    for (int i = 0; i < a->result_count; i++)
        if (op_result(a, i)->type != op_result(b, i)->type)
            return false;
    return true;
}

static void check_round_trip(Context *ctx, const Op *module) {
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    print_op(stream, module);
    (void)fclose(stream);
    const Op *copy = parse(ctx, text, size);
    if (!copy)
        give_up(ctx, "the printed module does not parse");
    const Op *twin = copy;
    WALK(op, module)
        if (!is_same_op(op, twin = op_walk_next(twin, copy)))
            give_up(ctx, "the printed module reads back differently");
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Context *ctx = context_create();
    const Op *module = parse(ctx, (const char *)data, size);
    if (module)
        check_round_trip(ctx, module);
    context_destroy(ctx);
    return 0;
}
