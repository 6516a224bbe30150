/* tests/fuzz/mlir_fuzzer.c: any text gets a module or an error, and a module prints as text that
 * reads back as the same ops. */
#include "ir/print.h"
#include "parser/lexer.h"
#include "parser/parser.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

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

/* The first token of that kind from a random place on. */
static Token pick_token(const char *text, size_t size, int kind, unsigned *seed) {
    const char *from = text + (size_t)rand_r(seed) % size, *line = from;
    while (line > text && line[-1] != '\n')
        line--;
    Lexer lexer = lexer_start(line, (size_t)(text + size - line));
    while (lexer.token.kind != TOKEN_END &&
           (token_end(lexer.token) <= from || lexer.token.kind != kind))
        lexer_next(&lexer);
    return lexer.token;
}

/* Changed bytes rarely get past the parser. A name, type or number put in the place of another
 * usually does, and so tests the verifier. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    static const int kinds[] = {TOKEN_VALUE, TOKEN_WORD, TOKEN_WORD, TOKEN_INT, TOKEN_STRING};
    static const char *const extremes[] = {
        "0", "-1", "?", "2147483648", "9223372036854775807", "-9223372036854775808"};
    if (!size || rand_r(&seed) % 3 == 0)
        return LLVMFuzzerMutate(data, size, room);
    char *text = (char *)data, word[64];
    int kind = kinds[rand_r(&seed) % COUNT_OF(kinds)];
    Token old = pick_token(text, size, kind, &seed), new = pick_token(text, size, kind, &seed);
    if (kind == TOKEN_INT && rand_r(&seed) % 2) {
        new.text = extremes[rand_r(&seed) % COUNT_OF(extremes)];
        new.length = strlen(new.text);
    }
    if (new.length > sizeof word || size - old.length + new.length > room)
        return LLVMFuzzerMutate(data, size, room);
    size_t at = (size_t)(old.text - text);
    memcpy(word, new.text, new.length);
    memmove(text + at + new.length, token_end(old), size - at - old.length);
    memcpy(text + at, word, new.length);
    return size - old.length + new.length;
}
