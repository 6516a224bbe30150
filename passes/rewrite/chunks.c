/* passes/rewrite/chunks.c: full steps, then the edge, in the simplest form that the bounds allow.
 */
#include "passes/rewrite/chunks.h"

AffList step_fits(Context *ctx, Aff start, int64_t count, AffList upper) {
    return bounds_constraints(ctx, aff_plus(start, count - 1), (Bounds){{0}, upper});
}

/* A step, if it fits; else the values pass through, or go to an edge if `has_edge`. */
static ValueList build_step(Chunker *c, Builder *b, Aff start, int64_t count, AffList upper,
                            bool has_edge, ValueList carried) {
    Facts facts = facts_in(b->block);
    AffList open = facts_unproved(facts, step_fits(b->ctx, start, count, upper));
    Bounds rest = {AT(start), upper};
    if (!open.count)
        return c->exactly(c, b, start, count, carried);
    if (facts_refute(facts, open))
        return has_edge ? c->fewer(c, b, rest, count, carried) : carried;
    Op *test = build_if(b, open, value_types(b->ctx, carried), has_edge);
    Builder inner = *b;
    builder_enter(&inner, op_block(test, 0));
    block_set_yield(op_block(test, 0), c->exactly(c, &inner, start, count, carried));
    if (op_block(test, 1)) {
        builder_enter(&inner, op_block(test, 1));
        block_set_yield(op_block(test, 1),
                        has_edge ? c->fewer(c, &inner, rest, count, carried) : carried);
    }
    return op_results(test);
}

/* A loop over the steps that start within `starts`. */
static ValueList build_steps(Chunker *c, Builder *b, Bounds starts, int64_t size, AffList upper,
                             bool has_edge, ValueList carried) {
    Facts facts = facts_in(b->block);
    Range starts_count = facts_trip_count(facts, starts);
    if (!starts_count.max)
        return carried;
    if (starts_count.max <= size && starts.lower.count == 1)
        return build_step(c, b, starts.lower.at[0], size, upper, has_edge, carried);
    Op *loop = build_for(b, starts, size, carried);
    inherit_loop(loop, c->loop);
    Builder inner = *b;
    builder_enter(&inner, op_body(loop));
    Aff start = aff_var(loop_iv(loop));
    block_set_yield(op_body(loop),
                    has_edge ? build_step(c, &inner, start, size, upper, true, loop_carried(loop))
                             : c->exactly(c, &inner, start, size, loop_carried(loop)));
    return op_results(loop);
}

ValueList build_chunks(Chunker *chunker, Builder *b, Bounds bounds, int64_t size,
                       ValueList carried) {
    Context *ctx = b->ctx;
    bounds = facts_tighten(facts_in(b->block), bounds);
    Aff first = bounds.lower.at[0];
    AffList ragged = {0}; /* the lengths, from `first`, that may not be whole steps */
    for (int i = 0; i < bounds.upper.count; i++)
        if (!aff_is(aff_mod(aff_sub(bounds.upper.at[i], first), size), 0))
            LIST_PUSH(ctx, ragged, aff_sub(bounds.upper.at[i], first));
    /* Where the edge starts is then no affine expression, so each step tests for it. */
    if (size > 1 && (bounds.lower.count > 1 || ragged.count > 1))
        return build_steps(chunker, b, bounds, size, bounds.upper, true, carried);

    Bounds starts = {bounds.lower, affs_shifted(ctx, bounds.upper, aff_const(1 - size))};
    carried = build_steps(chunker, b, starts, size, bounds.upper, false, carried);
    if (!ragged.count)
        return carried;
    Aff edge = aff_add(first, aff_scale(aff_floordiv(ragged.at[0], size), size));
    Aff length = aff_mod(ragged.at[0], size);
    bool may_be_negative = !facts_prove(facts_in(b->block), ragged.at[0]);
    if (aff_is_const(length) && !may_be_negative)
        return build_step(chunker, b, edge, length.constant, bounds.upper, false, carried);
    Bounds rest = {may_be_negative ? AT(edge, first) : AT(edge), bounds.upper};
    return chunker->fewer(chunker, b, rest, size, carried);
}
