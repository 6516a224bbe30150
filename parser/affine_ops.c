/* parser/affine_ops.c: the ops of the affine dialect that no format describes. */
#include "parser/internal.h"

/* A map or set and its operands: #map(%i)[%n]. An undefined alias does not halt but gives NULL, so
 * that the body of a loop is still verified. */
static const Attr *parse_application(Parser *p, Span *group, AttrKind kind) {
    const char *what = kind == ATTR_MAP ? "an affine map" : "an affine set";
    Loc loc = token(p).loc;
    const Attr *attr =
        at(p, TOKEN_HASH) && at_alias(p) ? parse_alias_use(p) : parse_attr_of_kind(p, kind, what);
    if (attr && attr->kind != kind)
        fail(p, loc, "expected %s", what);
    expect(p, '(');
    parse_operands(p, group);
    expect(p, ')');
    int dims = group->count;
    if (consume(p, '[')) {
        parse_operands(p, group);
        expect(p, ']');
    }
    give_type(p, *group, type_index(p->ctx));
    /* Upstream lets affine.min and affine.max put an operand in either list, so only the total
     * counts. */
    if (attr && !p->halted && group->count != affmap_input_count(attr->map))
        fail(p, loc, "this takes %d (dimensions) and %d [symbols], but is given %d and %d",
             attr->map->dim_count, attr->map->symbol_count, dims, group->count - dims);
    return p->halted ? NULL : attr;
}

static void parse_apply(Parser *p, Draft *d) {
    const Attr *map = parse_application(p, &d->groups[0], ATTR_MAP);
    d->is_lost = !map;
    set_attr(p, d, "map", map);
    parse_attr_dict(p, &d->attrs);
    LIST_PUSH(p->ctx, d->results, type_index(p->ctx));
}

static const Attr *single_result_map(Parser *p, int symbols, Aff result) {
    return attr_map(p->ctx, (AffMap){.symbol_count = symbols, .results = AT(result)});
}

static const Attr *parse_bound(Parser *p, Span *group, const char *extremum) {
    Loc loc = token(p).loc;
    bool has_extremum = consume_text(p, extremum);
    if (at(p, TOKEN_VALUE)) {
        parse_operand(p, group);
        give_type(p, *group, type_index(p->ctx));
        return single_result_map(p, 1, aff_symbol(p->ctx, 0));
    }
    if (at(p, TOKEN_INT) || at(p, '-'))
        return single_result_map(p, 0, aff_const(parse_integer(p)));
    if (at(p, TOKEN_HASH) && peek_next(p).kind != '(') {
        const Attr *number =
            parse_attr_of_kind(p, ATTR_INT, "an integer, or a map and its operands");
        return single_result_map(p, 0, aff_const(number ? number->integer : 0));
    }
    const Attr *map = parse_application(p, group, ATTR_MAP);
    if (!map) {
        group->count = 0;
        return single_result_map(p, 0, aff_const(0));
    }
    if (map->map->results.count > 1 && !has_extremum)
        report(p, loc, "a bound with several results needs '%s' before it", extremum);
    return map;
}

static int64_t parse_step(Parser *p) {
    if (at(p, TOKEN_VALUE) &&
        fail(p, token(p).loc, "the step of an affine loop must be a constant"))
        diag_note(p->ctx, token(p).loc, "scf.for takes any step");
    if (!at(p, TOKEN_HASH))
        return parse_integer(p);
    const Attr *step = parse_attr_of_kind(p, ATTR_INT, "an integer");
    return step ? step->integer : 1;
}

static void parse_for(Parser *p, Draft *d) {
    Definitions args = {0};
    Definition iv = parse_loop_argument(p);
    LIST_PUSH(p->ctx, args, iv);
    expect(p, '=');
    set_attr(p, d, "lowerBoundMap", parse_bound(p, &d->groups[0], "max"));
    expect_text(p, "to");
    set_attr(p, d, "upperBoundMap", parse_bound(p, &d->groups[1], "min"));
    set_attr(p, d, "step", attr_int(iv.type, consume_text(p, "step") ? parse_step(p) : 1));
    parse_iter_args(p, d, &d->groups[2], &args);
    d->segment_count = 3;
    parse_body(p, d, args);
    parse_attr_dict(p, &d->attrs);
}

static void parse_if(Parser *p, Draft *d) {
    const Attr *set = parse_application(p, &d->groups[0], ATTR_SET);
    if (!set) {
        d->groups[0].count = 0;
        set = attr_set(p->ctx, (AffMap){.results = AT(aff_const(0))});
    }
    set_attr(p, d, "condition", set);
    parse_branches(p, d);
}

/* (0, max(%a, %b)) */
static void parse_parallel_bounds(Parser *p, Draft *d, bool is_upper) {
    Subscripts subscripts = {0};
    IntList groups = {0};
    expect(p, '(');
    while (in_list(p, groups.count, ')')) {
        int first = subscripts.map.results.count;
        if (consume_text(p, is_upper ? "min" : "max")) {
            expect(p, '(');
            do
                parse_subscript(p, &subscripts);
            while (in_list(p, 1, ')'));
        } else {
            parse_subscript(p, &subscripts);
        }
        LIST_PUSH(p->ctx, groups, subscripts.map.results.count - first);
    }
    set_attr(p, d, is_upper ? "upperBoundsMap" : "lowerBoundsMap",
             bind_subscripts(p, &d->groups[is_upper], &subscripts));
    set_attr(p, d, is_upper ? "upperBoundsGroups" : "lowerBoundsGroups",
             dense_ints(p, TYPE_TENSOR, type_int(p->ctx, 32), groups));
}

static void parse_parallel(Parser *p, Draft *d) {
    Definitions ivs = parse_induction_variables(p);
    AttrList steps = {0}, reductions = {0};
    expect(p, '=');
    parse_parallel_bounds(p, d, false);
    expect_text(p, "to");
    parse_parallel_bounds(p, d, true);
    bool has_steps = consume_text(p, "step");
    if (has_steps)
        expect(p, '(');
    while (has_steps ? in_list(p, steps.count, ')') : steps.count < ivs.count) {
        int64_t step = has_steps ? parse_step(p) : 1;
        LIST_PUSH(p->ctx, steps, attr_i64(p->ctx, step));
    }
    if (consume_text(p, "reduce")) {
        expect(p, '(');
        while (in_list(p, reductions.count, ')')) {
            const Attr *kind = parse_keyword(p, spelling_named("rmw"));
            LIST_PUSH(p->ctx, reductions, kind);
        }
    }
    set_attr(p, d, "steps", attr_array(p->ctx, steps));
    set_attr(p, d, "reductions", attr_array(p->ctx, reductions));
    parse_format(p, d, "|-> $R|");
    parse_body(p, d, ivs);
    parse_attr_dict(p, &d->attrs);
}

/* affine.dma_start and memref.dma_start: source, target and tag, each with its subscripts. The
 * memref one has the number of elements before the tag. */
void parse_dma_start(Parser *p, Draft *d) {
    static const char *const maps[] = {"src_map", "dst_map", "tag_map"};
    bool is_affine = d->kind == OP_AFFINE_DMA_START;
    Span *all = &d->groups[0], memrefs[COUNT_OF(maps)];
    for (int i = 0; i < COUNT_OF(maps); i++) {
        if (i == 2 && !is_affine)
            parse_format(p, d, ", %a");
        memrefs[i] = (Span){p->operands.count, 1};
        parse_format(p, d, i ? ", %a[" : "%a[");
        if (is_affine)
            set_attr(p, d, maps[i], parse_subscripts(p, all));
        else
            parse_operands(p, all);
        expect(p, ']');
    }
    while (consume(p, ','))
        parse_operand(p, all);
    parse_attr_dict(p, &d->attrs);
    for (int i = 0; i < COUNT_OF(maps) && !p->halted; i++) {
        expect(p, i ? ',' : ':');
        give_type(p, memrefs[i], parse_type(p));
    }
}

OpParser *affine_parser(OpKind kind) {
    static OpParser *const parsers[OP_COUNT] = {
        [OP_AFFINE_APPLY] = parse_apply,
        [OP_AFFINE_MIN] = parse_apply,
        [OP_AFFINE_MAX] = parse_apply,
        [OP_AFFINE_FOR] = parse_for,
        [OP_AFFINE_IF] = parse_if,
        [OP_AFFINE_PARALLEL] = parse_parallel,
        [OP_AFFINE_DMA_START] = parse_dma_start,
    };
    return parsers[kind];
}
