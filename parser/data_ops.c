/* parser/data_ops.c: the ops of arith, memref and vector that have more than their format says. */
#include "parser/internal.h"

/* With a vector of conditions, their type comes first. */
static void parse_select(Parser *p, Draft *d) {
    parse_by_table(p, d);
    if (!consume(p, ','))
        return;
    give_type(p, d->groups[0], d->results.at[--d->results.count]);
    parse_format(p, d, "$bcr");
}

static void parse_global(Parser *p, Draft *d) {
    if (at(p, TOKEN_STRING))
        set_attr(p, d, "sym_visibility", string_attr(p, advance(p)));
    parse_format(p, d, "|constant#constant:unit|");
    set_attr(p, d, "sym_name", attr_string(p->ctx, parse_symbol_name(p)));
    expect(p, ':');
    const Type *type = require_kind(p, d, parse_type(p), TYPE_MEMREF);
    if (!type)
        return;
    set_attr(p, d, "type", attr_type(type));
    if (consume(p, '=')) {
        Type tensor = {TYPE_TENSOR, .element = type->element, .rank = type->rank,
                       .shape = type->shape};
        const Attr *value = attr_unit(p->ctx);
        if (at_elements(p))
            value = parse_elements(p, type_intern(p->ctx, &tensor));
        else if (at(p, TOKEN_HASH))
            value = parse_attr_of_kind(p, ATTR_DENSE, "dense<...>");
        else if (!consume_text(p, "uninitialized"))
            fail_expected(p, "dense<...> or 'uninitialized'");
        set_attr(p, d, "initial_value", value);
    }
    parse_attr_dict(p, &d->attrs);
}

static void parse_generic_atomic(Parser *p, Draft *d) {
    parse_format(p, d, "%a[%b*] : $a");
    const Type *memref = require_kind(p, d, group_type(p, d->groups[0]), TYPE_MEMREF);
    if (memref)
        LIST_PUSH(p->ctx, d->results, memref->element);
    parse_body(p, d, (Definitions){0});
    parse_attr_dict(p, &d->attrs);
}

/* MLIR 14 gave only the type of the source. */
static void parse_extract(Parser *p, Draft *d) {
    parse_format(p, d, "%a[%b:static_position]{} : $a");
    const Type *first = group_type(p, d->groups[0]);
    if (consume_text(p, "from")) {
        LIST_PUSH(p->ctx, d->results, first);
        parse_format(p, d, "$a");
    } else if (require_kind(p, d, first, TYPE_VECTOR)) {
        int depth = dict_get(d->attrs, "static_position")->ints.count;
        IntList rest = type_shape(first);
        const Type *result = first->element;
        if (depth < rest.count)
            result = type_vector(result, (IntList){rest.at + depth, rest.count - depth, 0});
        LIST_PUSH(p->ctx, d->results, result);
    }
}

/* The attributes come first, and often through an alias. */
void parse_trait_dict(Parser *p, Draft *d) {
    const Attr *dict = parse_attr_of_kind(p, ATTR_DICT, "a dictionary with indexing_maps");
    if (dict)
        d->attrs = dict->dict;
}

static void parse_contract(Parser *p, Draft *d) {
    parse_trait_dict(p, d);
    parse_format(p, d, "%a, %b, %c{} : $a, $b|, $c| into $cr");
}

/* The masked op yields its results without saying so. */
static void parse_mask(Parser *p, Draft *d) {
    parse_format(p, d, "%a|, %b|");
    parse_body(p, d, (Definitions){0});
    parse_format(p, d, "{} : $a|-> $R|");
    Block *body = p->halted ? NULL : LIST_LAST(d->regions).at[0];
    if (body && body->last && !d->is_torn && !op_has(body->last, TERMINATOR))
        op_insert(op_create(p->ctx, OP_VECTOR_YIELD, d->loc, op_results(body->last), NO_TYPES, 0),
                  body, NULL);
    d->is_lost |= d->is_torn;
}

OpParser *data_parser(OpKind kind) {
    static OpParser *const parsers[OP_COUNT] = {
        [OP_SELECT] = parse_select,          [OP_MEMREF_DMA_START] = parse_dma_start,
        [OP_MEMREF_GLOBAL] = parse_global,   [OP_MEMREF_GENERIC_ATOMIC_RMW] = parse_generic_atomic,
        [OP_VECTOR_EXTRACT] = parse_extract, [OP_VECTOR_CONTRACT] = parse_contract,
        [OP_VECTOR_MASK] = parse_mask,
    };
    return parsers[kind];
}
