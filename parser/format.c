/* parser/format.c: reads an op by following its format in ir/syntax.def. */
#include "ir/print.h"
#include "parser/internal.h"

#include <string.h>

void add_operand(Parser *p, Span *group, Operand operand) {
    if (!group->count++)
        group->first = p->operands.count;
    LIST_PUSH(p->ctx, p->operands, operand);
}

void parse_operand(Parser *p, Span *group) { add_operand(p, group, parse_use(p)); }

void parse_operands(Parser *p, Span *group) {
    for (bool more = at(p, TOKEN_VALUE); more; more = consume(p, ','))
        parse_operand(p, group);
}

void give_type(Parser *p, Span group, const Type *type) {
    for (int i = 0; i < group.count; i++)
        p->operands.at[group.first + i].written = type;
}

void give_types(Parser *p, Span group, TypeList types, Loc loc) {
    if (types.count != group.count)
        fail(p, loc, "expected as many types as values (%d), found %d", group.count, types.count);
    for (int i = 0; i < group.count && !p->halted; i++)
        p->operands.at[group.first + i].written = types.at[i];
}

const Type *group_type(Parser *p, Span group) {
    const Operand *operand = group.count ? &p->operands.at[group.first] : &(Operand){0};
    if (operand->written)
        return operand->written;
    return operand->value ? operand->value->type : type_index(p->ctx);
}

static bool at_integer(const Parser *p) { return at(p, TOKEN_INT) || at(p, '-'); }

/* 1, %n, 3 */
static const Attr *parse_mixed(Parser *p, Span *group) {
    IntList ints = {0};
    for (bool more = !at(p, ']') && !at(p, ')'); more; more = consume(p, ',')) {
        int64_t integer = DYNAMIC;
        if (at(p, TOKEN_VALUE)) {
            parse_operand(p, group);
        } else {
            integer = parse_integer(p);
            if (consume(p, ':')) /* MLIR 14 */
                parse_type(p);
        }
        LIST_PUSH(p->ctx, ints, integer);
    }
    return attr_ints(p->ctx, 64, ints);
}

static const Attr *parse_ints(Parser *p, int width) {
    IntList ints = {0};
    for (bool more = at_integer(p); more; more = consume(p, ',')) {
        int64_t integer = parse_integer(p);
        LIST_PUSH(p->ctx, ints, integer);
    }
    return attr_ints(p->ctx, width, ints);
}

const Attr *parse_keyword(Parser *p, const Spelling *spelling) {
    const Attr *attr = NULL;
    if (at(p, TOKEN_WORD) || at(p, TOKEN_STRING))
        attr = spelling_attr(p->ctx, spelling, current_word(unquoted_name(p, token(p))));
    if (!attr && !p->halted)
        fail_expected(p, arena_format(p->ctx, "one of: %s", spelling->words));
    advance(p);
    return attr ? attr : attr_unit(p->ctx);
}

static const Attr *parse_spelled(Parser *p, const Spelling *spelling) {
    switch (spelling->kind) {
    case SPELL_FULL:
        return parse_attr(p);
    case SPELL_UNIT:
        return attr_unit(p->ctx);
    case SPELL_INT: {
        const Type *type = spelling->width ? type_int(p->ctx, spelling->width) : type_index(p->ctx);
        return at(p, TOKEN_HASH) ? parse_attr(p) : attr_int(type, (int64_t)parse_scalar(p, type));
    }
    case SPELL_INTS:
        return parse_ints(p, spelling->width);
    case SPELL_MAP:
        return attr_map(p->ctx, parse_affine_map(p));
    case SPELL_DIALECT:
        if (at(p, TOKEN_HASH) || at(p, TOKEN_STRING))
            return parse_attr(p);
        return parse_attr_body(p, spelling->dialect);
    case SPELL_WORD:
        break;
    }
    return parse_keyword(p, spelling);
}

static void parse_shared_type(Parser *p, Draft *d, const char *letters) {
    const Type *type = parse_type(p);
    for (; *letters; letters++) {
        if (*letters == 'r')
            LIST_PUSH(p->ctx, d->results, type);
        else
            give_type(p, d->groups[*letters - 'a'], type);
    }
}

/* A value that begins a line and is followed by = belongs to the next op. */
static bool at_operand(const Parser *p) {
    return at(p, TOKEN_VALUE) && !(token(p).starts_line && at_result_list(p->lexer));
}

static bool optional_is_present(Parser *p, const Piece *optional) {
    const Piece *first = optional[1].kind == PIECE_SPACE ? optional + 2 : optional + 1;
    if (first->kind == PIECE_LITERAL)
        return token_is(token(p), first->text);
    if (first->kind == PIECE_ATTR)
        return at(p, TOKEN_WORD) && spelling_attr(p->ctx, first->spelling, token_name(p, token(p)));
    return at_operand(p);
}

static void parse_piece(Parser *p, Draft *d, const Piece *piece) {
    Span *group = &d->groups[piece->group];
    Loc loc = token(p).loc;
    switch (piece->kind) {
    case PIECE_SPACE:
    case PIECE_OPTIONAL:
        break;
    case PIECE_LITERAL:
        expect_text(p, piece->text);
        break;
    case PIECE_OPERAND:
        parse_operand(p, group);
        break;
    case PIECE_OPERANDS:
        parse_operands(p, group);
        break;
    case PIECE_MIXED:
        set_attr(p, d, piece->text, parse_mixed(p, group));
        break;
    case PIECE_SUBSCRIPTS:
        set_attr(p, d, piece->text, parse_subscripts(p, group));
        break;
    case PIECE_ATTR:
        set_attr(p, d, piece->text, parse_spelled(p, piece->spelling));
        break;
    case PIECE_ATTR_DICT:
        parse_attr_dict(p, &d->attrs);
        break;
    case PIECE_TYPE:
        parse_shared_type(p, d, piece->text);
        break;
    case PIECE_TYPES:
        give_types(p, *group, group->count || at_type(p) ? parse_types(p) : NO_TYPES, loc);
        break;
    case PIECE_RESULT_TYPES:
        d->results = parse_types(p);
        break;
    case PIECE_RETURN_TYPES:
        d->results = parse_return_types(p);
        break;
    case PIECE_SUCCESSOR: {
        Block *successor = parse_successor(p);
        LIST_PUSH(p->ctx, d->successors, successor);
        break;
    }
    }
}

void parse_format(Parser *p, Draft *d, const char *text) {
    const Format *format = format_of(p->ctx, &p->formats, text);
    for (int i = 0; i < format->pieces.count && !p->halted; i++) {
        const Piece *piece = &format->pieces.at[i];
        if (piece->kind == PIECE_OPTIONAL && !optional_is_present(p, piece))
            i += piece->length;
        else
            parse_piece(p, d, piece);
    }
    if (format->has_segments)
        d->segment_count = format->group_count;
}

const Type *require_kind(Parser *p, const Draft *d, const Type *type, TypeKind kind) {
    const char *noun = kind == TYPE_MEMREF    ? "memref"
                       : kind == TYPE_VECTOR  ? "vector"
                       : kind == TYPE_COMPLEX ? "complex number"
                                              : "function";
    if (type->kind != kind)
        fail(p, d->loc, "%s needs a %s, not %s", d->name, noun, type_to_string(type));
    return p->halted ? NULL : type;
}

static const Type *checked_vector(Parser *p, const Draft *d, const Type *element, IntList shape) {
    const Type *vector = type_vector(element, shape);
    int64_t count = type_element_count(vector);
    if (count == DYNAMIC || count > MAX_VECTOR_ELEMENTS)
        exceed_limit(p, d->loc, "elements in a vector", MAX_VECTOR_ELEMENTS);
    return vector;
}

static const Type *shuffled_type(Parser *p, const Draft *d, const Type *first) {
    IntList shape = {0};
    LIST_PUSH(p->ctx, shape, attr_int_list(p->ctx, dict_get(d->attrs, "mask")).count);
    if (!shape.at[0])
        fail(p, d->loc, "vector.shuffle needs at least one index");
    for (int i = 1; i < first->rank; i++)
        LIST_PUSH(p->ctx, shape, first->shape[i]);
    return checked_vector(p, d, first->element, shape);
}

static const Type *outer_product_type(Parser *p, const Draft *d, const Type *lhs) {
    const Type *rhs = group_type(p, d->groups[1]);
    if (lhs->rank != 1 || rhs->kind != TYPE_VECTOR || rhs->rank != 1)
        return lhs;
    return checked_vector(p, d, lhs->element, INTS(lhs->shape[0], rhs->shape[0]));
}

static const Type *constant_type(Parser *p, const Draft *d) {
    const Attr *value = dict_get(d->attrs, "value");
    if (value->type && value->kind != ATTR_TYPE && value->kind != ATTR_INTS)
        require_supported(p, d->loc, value->type);
    else
        fail(p, d->loc, "%s needs a number or dense<...>, with its type", d->name);
    return value->type;
}

/* The type of the one result that a rule gives, or NULL after an error. */
static const Type *single_result(Parser *p, const Draft *d, ResultRule rule, const Type *first) {
    switch (rule) {
    case RESULTS_BOOL:
        return type_shaped_like(d->kind == OP_INDEX_CMP ? type_index(p->ctx) : first,
                                type_int(p->ctx, 1));
    case RESULTS_ELEMENT:
        first = require_kind(p, d, first, op_kind_has(d->kind, READS) ? TYPE_MEMREF : TYPE_COMPLEX);
        return first ? first->element : NULL;
    case RESULTS_OF_VALUE:
        return constant_type(p, d);
    case RESULTS_SHUFFLED:
        return require_kind(p, d, first, TYPE_VECTOR) ? shuffled_type(p, d, first) : NULL;
    case RESULTS_OUTER:
        return require_kind(p, d, first, TYPE_VECTOR) ? outer_product_type(p, d, first) : NULL;
    default:
        return type_index(p->ctx);
    }
}

static void infer_results(Parser *p, Draft *d, ResultRule rule) {
    const Type *first = group_type(p, d->groups[0]);
    if (rule == RESULTS_LANES) {
        int64_t lanes = require_kind(p, d, first, TYPE_VECTOR) ? type_element_count(first) : 0;
        if (lanes > named_result_count(p, d))
            fail(p, d->loc, "%s needs a name for each element of its vector", d->name);
        for (int i = 0; i < lanes && !p->halted; i++)
            LIST_PUSH(p->ctx, d->results, first->element);
    } else if (rule == RESULTS_OF_CALLEE) {
        if (require_kind(p, d, first, TYPE_FUNCTION))
            give_types(p, d->groups[1], first->inputs, d->loc);
        d->results = (TypeList){first->results.at, first->results.count, 0};
    } else if (rule == RESULTS_OF_OPERANDS) {
        for (int i = 0; i < d->groups[0].count; i++)
            LIST_PUSH(p->ctx, d->results, p->operands.at[d->groups[0].first + i].written);
    } else {
        const Type *result = single_result(p, d, rule, first);
        LIST_PUSH(p->ctx, d->results, result);
    }
}

void parse_by_table(Parser *p, Draft *d) {
    Syntax syntax = op_syntax(d->kind);
    if (!syntax.format) {
        if (refuse(p, d->loc, d->name, arena_format(p->ctx, "the custom form of %s", d->name)))
            diag_note(p->ctx, d->loc, "mlir-opt --mlir-print-op-generic prints one that it reads");
        return;
    }
    parse_format(p, d, syntax.format);
    if (!p->halted && syntax.results != RESULTS_WRITTEN)
        infer_results(p, d, syntax.results);
}
