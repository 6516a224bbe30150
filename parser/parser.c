/* parser/parser.c: a whole file: reads it, verifies what could be read, and orders the errors. */
#include "ir/verify.h"
#include "parser/internal.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* Names the files that are commonly mistaken for MLIR text. */
static bool check_is_text(Context *ctx, Source source) {
    static const struct {
        const char *magic, *message;
    } formats[] = {
        {"ML\xEFR", "this is MLIR bytecode; mlir-opt turns it into the text that weft reads"},
        {"\xFF\xFE", "this file is UTF-16; save it as UTF-8"},
        {"\xFE\xFF", "this file is UTF-16; save it as UTF-8"},
    };
    if (source.size > MAX_SOURCE_BYTES)
        return diag_error(ctx, (Loc){0}, "the file is larger than 2 GiB, which is weft's limit");
    for (int i = 0; i < COUNT_OF(formats); i++) {
        size_t length = strlen(formats[i].magic);
        if (source.size >= length && !memcmp(source.text, formats[i].magic, length))
            return diag_error(ctx, (Loc){1, 1}, "%s", formats[i].message);
    }
    return true;
}

/* The file's one module, or a module around all that is in it. NULL if the parser gave up. */
static Op *parse_file(Parser *p) {
    Draft top = {OP_MODULE, "builtin.module", .loc = {1, 1}};
    index_ops(p);
    parse_top_level(p, &top);
    resolve_resources(p);
    if (p->gave_up || top.is_lost)
        return NULL;
    p->halted = false;
    Op *only = top.regions.at[0].at[0]->first;
    if (!only || only->next || only->kind != OP_MODULE)
        return finish_op(p, &top);
    only->block = NULL;
    return only;
}

/* An error and its notes. */
typedef struct {
    const Diagnostic *first;
    int count;
} Report;

static int compare_reports(const void *lhs, const void *rhs) {
    const Diagnostic *a = ((const Report *)lhs)->first, *b = ((const Report *)rhs)->first;
    return a->loc.line != b->loc.line ? a->loc.line - b->loc.line : (a > b) - (a < b);
}

/* The verifier's errors come after the parser's, but users read from the top. */
static void sort_by_line(Context *ctx, int first) {
    DiagnosticList all = diag_list(ctx);
    Diagnostic *copy = arena_copy(ctx, all.at, sizeof *all.at * (size_t)all.count);
    LIST(Report) reports = {0};
    for (int i = first; i < all.count; i++) {
        if (copy[i].severity != DIAG_NOTE || !reports.count)
            LIST_PUSH(ctx, reports, (Report){&copy[i], 0});
        LIST_LAST(reports).count++;
    }
    if (!reports.count)
        return;
    qsort(reports.at, (size_t)reports.count, sizeof *reports.at, compare_reports);
    for (int i = 0; i < reports.count; first += reports.at[i++].count)
        memcpy(&all.at[first], reports.at[i].first, sizeof *copy * (size_t)reports.at[i].count);
}

Op *parse_module(Context *ctx, AliasOverrides overrides) {
    Source source = context_source(ctx);
    int errors = diag_error_count(ctx), first = diag_list(ctx).count;
    if (!check_is_text(ctx, source))
        return NULL;
    Parser parser = {ctx, lexer_start(source.text, source.size), .overrides = overrides};
    /* The host's locale may write a decimal comma. */
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t host_locale = uselocale(c_locale);
    Op *module = parse_file(&parser);
    uselocale(host_locale);
    freelocale(c_locale);
    if (module) {
        drop_uses_of_lost_symbols(&parser, module);
        verify(module);
    }
    if (module && diag_error_count(ctx) == errors)
        return module;
    sort_by_line(ctx, first);
    return NULL;
}
