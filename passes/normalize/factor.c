/* passes/normalize/factor.c: the step of `raise` that makes two loops of one over a product of
 * sizes.
 *
 *   affine.for %t = 0 to %m * %n {              affine.for %i = 0 to %m {
 *     use(%t / %n, %t % %n)               =>      affine.for %j = 0 to %n {
 *   }                                               use(%i, %j)
 *
 * Legal when both sizes are positive and their product does not wrap. The iterations keep their
 * order. Where %n is a constant, the divisions are affine, and `unflatten` does the same. */
#include "passes/normalize/read_index.h"

static bool gives_quotient(const Op *op) { return op->kind == OP_DIVSI || op->kind == OP_DIVUI; }

static const Op *product_that_ends(const Op *loop) {
    Bounds bounds = loop_bounds(loop);
    const Value *end = bounds.upper.count == 1 ? aff_as_value(bounds.upper.at[0]) : NULL;
    if (!end || !affs_equal(bounds.lower, AT(aff_const(0))))
        return NULL;
    if (value_is(end, OP_INDEX_CAST))
        end = op_operand(end->op, 0);
    return value_is(end, OP_MULI) ? end->op : NULL;
}

/* The ops that divide the loop's counter by `size`. */
static OpList find_divisions(const Reader *r, const Op *loop, Aff size) {
    OpList found = {0};
    WALK(op, loop) {
        Reader own = {op, NULL, r->casts, 0};
        Aff a, b;
        if ((gives_quotient(op) || op->kind == OP_REMSI || op->kind == OP_REMUI) &&
            read_index(&own, op_operand(op, 0), &a) && aff_as_value(a) == loop_iv(loop) &&
            read_index(&own, op_operand(op, 1), &b) && aff_equal(b, size))
            LIST_PUSH(op->ctx, found, op);
    }
    return found;
}

static void split(Op *loop, Aff rows, Aff columns, OpList divisions) {
    Builder b = builder_before(op_body(loop)->first);
    Op *inner = build_for(&b, bounds_between(b.ctx, aff_const(0), columns), 1, NO_VALUES);
    while (inner->next->next)
        op_move_before(inner->next, op_body(inner)->last);
    loop_set_bounds(loop, bounds_between(b.ctx, aff_const(0), rows));
    Value *row = loop_iv(loop), *column = loop_iv(inner);
    column->name = row->name;
    b = builder_at_definition(column);
    Value *old = build_value(&b, OP_AFFINE_APPLY, NO_VALUES, row->type);
    value_replace_uses(row, old);
    op_set_affs(old->op, AT(aff_add(aff_binary(b.ctx, ATOM_PRODUCT, aff_var(row), columns),
                                    aff_var(column))));
    for (Op **op = divisions.at; op < divisions.at + divisions.count; op++)
        op_replace(*op,
                   VALUES(build_as(&b, gives_quotient(*op) ? row : column, (*op)->results->type)));
}

static bool is_a_symbol(Aff a) {
    return aff_as_value(a) && value_is_affine_symbol(aff_as_value(a));
}

static bool factor_once(Reader *r, Op *loop) {
    const Op *product = r->as && is_simple_loop(loop) ? product_that_ends(loop) : NULL;
    Aff sizes[2];
    if (!product || !read_index(r, op_operand(product, 0), &sizes[0]) ||
        !read_index(r, op_operand(product, 1), &sizes[1]))
        return false;
    for (int side = 1; side >= 0; side--) {
        OpList divisions =
            is_a_symbol(sizes[side]) ? find_divisions(r, loop, sizes[side]) : (OpList){0};
        if (!divisions.count)
            continue;
        int64_t largest = ((int64_t)1 << min64(width_of(product->results->type) - 1, 40)) - 1;
        assume(r->as, loop, aff_plus(sizes[0], -1));
        assume(r->as, loop, aff_plus(sizes[1], -1));
        assume(
            r->as, loop,
            aff_sub(aff_const(largest), aff_binary(loop->ctx, ATOM_PRODUCT, sizes[0], sizes[1])));
        if (!commit_assumptions(r->as))
            return false;
        split(loop, sizes[!side], sizes[side], divisions);
        return true;
    }
    return false;
}

/* The rows may be a product in turn. */
bool factor_loop(Reader *r, Op *loop) {
    enum { MOST_SPLITS = 8 };
    int splits = 0;
    while (splits < MOST_SPLITS && factor_once(r, loop)) {
        *r->as = assumptions_for(loop);
        splits++;
    }
    return splits > 0;
}
