/* parser/ops.c: one op: its results, its name, the generic form, and the making of the Op. */
#include "ir/linalg.h"
#include "parser/internal.h"

#include <limits.h>
#include <string.h>

static void index_name(Parser *p, OtherName row) {
    map_put(p->ctx, &p->ops, intern(p->ctx, row.name, strlen(row.name)),
            arena_copy(p->ctx, &row, sizeof row));
}

void index_ops(Parser *p) {
    for (int kind = 0; kind < OP_COUNT; kind++)
        if (kind != OP_LINALG_NAMED)
            index_name(p, (OtherName){op_kind_name(kind), kind, NULL});
    int count;
    const OtherName *others = other_names(&count);
    for (int i = 0; i < count; i++)
        index_name(p, others[i]);
}

static const OtherName *find_op(Parser *p, const char *name) {
    static const OtherName named = {.kind = OP_LINALG_NAMED};
    const OtherName *row = map_get(&p->ops, name);
    return row ? row : linalg_is_named(name) ? &named : NULL;
}

bool is_op_name(Parser *p, const char *name) { return find_op(p, name) != NULL; }

/* Also finds the dialect of a bare name, such as addf. */
static const char *likely_op(const char *name) {
    Guess guess = {.wrong = name};
    for (int kind = 0; kind < OP_COUNT; kind++) {
        const char *candidate = op_kind_name(kind), *dot = strchr(candidate, '.');
        if (dot && !strcmp(dot + 1, name))
            return candidate;
        if (kind != OP_LINALG_NAMED)
            guess_consider(&guess, candidate);
    }
    return guess.distance <= 2 ? guess.best : NULL;
}

static bool is_known_dialect(const char *name, size_t length) {
    for (int kind = 0; kind < OP_COUNT; kind++)
        if (!strncmp(op_kind_name(kind), name, length + 1))
            return true;
    return false;
}

static void refuse_op(Parser *p, Token word, const char *name) {
    const char *shown = token_shown(p, (Token){.text = name, .length = strlen(name)});
    size_t dialect = strcspn(shown, ".");
    if (!strcmp(name, "bufferization.dealloc")) {
        if (refuse(p, word.loc, name, "the op 'bufferization.dealloc'"))
            diag_note(p->ctx, word.loc,
                      "lower it first: mlir-opt --bufferization-lower-deallocations");
        return;
    }
    if (text_after(name, "tensor.") || text_after(name, "bufferization.")) {
        refuse_tensors(p, word.loc, shown);
        return;
    }
    bool reported;
    if (!shown[dialect])
        reported = fail(p, word.loc, "unknown op '%s'", shown);
    else if (is_known_dialect(shown, dialect))
        reported = refuse(p, word.loc, name, arena_format(p->ctx, "the op '%s'", shown));
    else
        reported =
            refuse(p, word.loc, arena_format(p->ctx, "%.*s.", (int)dialect, shown),
                   arena_format(p->ctx, "the '%.*s' dialect (%s)", (int)dialect, shown, shown));
    const char *likely = reported ? likely_op(name) : NULL;
    if (likely)
        diag_note(p->ctx, word.loc, "did you mean %s?", likely);
    else if (reported && !shown[dialect])
        diag_note(p->ctx, word.loc, "if this line is a title or a comment, begin it with //");
}

const char *parse_op_name(Parser *p, Draft *d) {
    d->is_generic = at(p, TOKEN_STRING);
    Token word = d->is_generic ? advance(p) : expect_token(p, TOKEN_WORD, "an op");
    d->loc = word.loc;
    d->name = unquoted_name(p, word);
    const OtherName *row = p->halted ? NULL : find_op(p, d->name);
    if (!row && !p->halted)
        refuse_op(p, word, d->name);
    d->kind = row ? row->kind : OP_COUNT;
    return row ? row->format : NULL;
}

/* "dialect.op"(operands)[successors] <{properties}> (regions) {attributes} : type */
static void parse_generic(Parser *p, Draft *d) {
    parse_format(p, d, "(%a*)");
    if (consume(p, '['))
        while (in_list(p, d->successors.count, ']'))
            parse_format(p, d, "^");
    parse_format(p, d, "|<{}>|");
    if (consume(p, '('))
        while (in_list(p, d->regions.count, ')'))
            parse_region(p, d, (Definitions){0});
    parse_format(p, d, "{} :");
    Loc loc = token(p).loc;
    const Type *type = parse_function_type(p);
    give_types(p, d->groups[0], type->inputs, loc);
    d->results = (TypeList){type->results.at, type->results.count, 0};
}

static void parse_custom(Parser *p, Draft *d, const char *format) {
    static OpParser *(*const families[])(OpKind) = {control_parser, affine_parser, data_parser,
                                                    linalg_parser};
    if (format) {
        parse_format(p, d, format);
        return;
    }
    OpParser *parse = NULL;
    for (int i = 0; i < COUNT_OF(families) && !parse; i++)
        parse = families[i](d->kind);
    (parse ? parse : parse_by_table)(p, d);
}

/* %a, %b:2 = */
static void parse_result_names(Parser *p) {
    if (!at(p, TOKEN_VALUE))
        return;
    do {
        Definition result = parse_definition(p);
        int64_t count = consume(p, ':') ? parse_integer(p) : 1;
        if (count < 1 || count > INT_MAX)
            fail(p, result.loc, "a name must stand for at least one result");
        result.count = (int)count;
        if (!p->halted)
            LIST_PUSH(p->ctx, p->results, result);
    } while (consume(p, ','));
    expect(p, '=');
}

int64_t named_result_count(const Parser *p, const Draft *d) {
    int64_t count = 0;
    for (int i = d->first_result; i < p->results.count; i++)
        count += p->results.at[i].count;
    return count;
}

/* Returns false if one has an error. Those get stand-ins, which the verifier lets pass. */
static bool resolve_operands(Parser *p, const Draft *d, ValueList *values) {
    bool is_whole = true;
    const Type *wrong = NULL;
    for (int g = 0; g < MAX_GROUPS; g++) {
        for (int i = 0; i < d->groups[g].count; i++) {
            Operand operand = p->operands.at[d->groups[g].first + i];
            const Type *type = operand.written ? operand.written : type_index(p->ctx);
            /* One wrong type after the colon is one mistake, however many operands share it. */
            Value *value = type == wrong ? NULL : resolve(p, operand);
            if (!value) {
                wrong = operand.value ? operand.written : wrong;
                is_whole = false;
                value = value_create(type);
            }
            LIST_PUSH(p->ctx, *values, value);
        }
    }
    return is_whole;
}

static void append_terminator(Block *block, OpKind kind, Loc loc, TypeList stand_ins) {
    Context *ctx = block->region->op->ctx;
    ValueList operands = {0};
    for (int i = 0; i < stand_ins.count; i++)
        LIST_PUSH(ctx, operands, value_create(stand_ins.at[i]));
    bool has_region = kind == OP_SCF_FORALL_IN_PARALLEL;
    Op *terminator = op_create(ctx, kind, loc, operands, NO_TYPES, has_region);
    if (has_region)
        region_add_block(&terminator->regions[0], NO_TYPES);
    op_insert(terminator, block, NULL);
}

/* Adds the terminators that the syntax implies, and ones in place of those lost to errors, so that
 * the verifier does not report them missing. False if there is no telling what they were. */
static bool close_blocks(const Draft *d, Op *op) {
    OpKind kind = implicit_terminator(op->kind);
    TypeList yielded = d->is_torn ? d->results : NO_TYPES;
    const Attr *type = op_attr(op, "function_type");
    if (d->is_torn && op->kind == OP_FUNC && type && type->kind == ATTR_TYPE) {
        kind = OP_RETURN;
        yielded = type->type->results;
    }
    if (kind == OP_COUNT || (kind == OP_SCF_REDUCE && yielded.count) ||
        (d->is_generic && !d->is_torn))
        return !d->is_torn || op->kind == OP_MODULE;
    for (int r = 0; r < op->region_count; r++) {
        for (int b = 0; b < op->regions[r].blocks.count; b++) {
            Block *block = op->regions[r].blocks.at[b];
            if (!block->last || !op_has(block->last, TERMINATOR))
                append_terminator(block, kind, op->loc, yielded);
        }
    }
    return true;
}

static void define_symbols(Parser *p, Op *module) {
    if (!module->region_count || !op_body(module))
        return;
    FOR_EACH_OP(op, op_body(module)) {
        if (symbol_define(op))
            continue;
        const char *name = intern(p->ctx, symbol_name(op), strlen(symbol_name(op)));
        if (report(p, op->loc, "@%s is defined twice", name))
            diag_note(p->ctx, symbol_lookup(module, name)->loc, "the first definition is here");
        map_put(p->ctx, &p->lost_symbols, name, name);
        op_erase(op);
    }
}

Op *finish_op(Parser *p, Draft *d) {
    if (d->segment_count) {
        int64_t sizes[MAX_GROUPS];
        for (int g = 0; g < d->segment_count; g++)
            sizes[g] = d->groups[g].count;
        set_attr(p, d, ATTR_SEGMENTS, attr_ints(p->ctx, 32, (IntList){sizes, d->segment_count, 0}));
    }
    p->values.count = 0;
    bool is_whole = resolve_operands(p, d, &p->values);
    /* A loop with a bad bound is still worth keeping, for the mistakes inside it. */
    if (d->is_lost || (!is_whole && (!d->regions.count || !op_kind_has(d->kind, NESTS))))
        return NULL;
    Op *op = op_create(p->ctx, d->kind, d->loc, p->values, d->results, d->regions.count);
    op->attrs = d->attrs;
    op->successors = d->successors;
    for (int r = 0; r < d->regions.count; r++)
        for (int b = 0; b < d->regions.at[r].count; b++)
            region_append(&op->regions[r], d->regions.at[r].at[b]);
    if (op->kind == OP_MODULE)
        define_symbols(p, op);
    if (close_blocks(d, op) && complete_linalg_op(d, op))
        return op;
    op_erase(op);
    return NULL;
}

static Op *parse_unnamed_op(Parser *p, Draft *d) {
    const char *format = parse_op_name(p, d);
    if (p->halted)
        return NULL;
    if (d->is_generic)
        parse_generic(p, d);
    else
        parse_custom(p, d, format);
    skip_location(p);
    if (!p->halted)
        upgrade_draft(p, d);
    int64_t named = named_result_count(p, d);
    if (!p->halted && named && named != d->results.count) {
        report(p, d->loc, "%s has %d result%s, but %lld named", d->name, d->results.count,
               d->results.count == 1 ? "" : "s", (long long)named);
        d->is_lost = true;
    }
    return p->halted ? NULL : finish_op(p, d);
}

bool parse_op(Parser *p, Block *block) {
    const char *start = token(p).text;
    int first_operand = p->operands.count;
    Draft draft = {.kind = OP_COUNT, .first_result = p->results.count};
    p->resume = p->lexer;
    parse_result_names(p);
    Op *op = parse_unnamed_op(p, &draft);
    if (p->halted)
        recover(p, start);

    for (int i = draft.first_result, next = 0; i < p->results.count; i++) {
        define(p, p->results.at[i], op ? op_result(op, next) : NULL);
        next += op ? p->results.at[i].count : 0;
    }
    p->results.count = draft.first_result;
    p->operands.count = first_operand;
    const Attr *symbol = op ? NULL : dict_get(draft.attrs, "sym_name");
    if (symbol && symbol->kind == ATTR_STRING)
        map_put(p->ctx, &p->lost_symbols, intern(p->ctx, symbol->text, symbol->size), symbol);
    if (op) {
        op_insert(op, block, NULL);
        upgrade_op(op);
    }
    return op != NULL;
}
