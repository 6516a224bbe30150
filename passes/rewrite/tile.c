/* passes/rewrite/tile.c: split a loop into blocks.
 *
 *   affine.for %i = 0 to %n {           affine.for %t = 0 to %n ceildiv 64 {
 *     use(%i)                     =>      affine.for %p = 0 to min(64, %n - 64 * %t) {
 *   } {weft.tile = [64]}                    use(64 * %t + %p)
 *
 * The iterations keep their order, so this is always legal. Every new loop counts by one from the
 * start of its block: subscripts stay linear, and the counters can index a packed buffer. */
#include "passes/rewrite/edit.h"

/* Where the first block starts. Were that to move with a loop that is about to be reordered, the
 * blocks would be skewed, so it is then a constant below every start. */
static Aff grid_origin(const Op *loop, Bounds bounds) {
    Aff origin = bounds.lower.at[0];
    int64_t lowest = facts_range(facts_in(op_body(loop)), aff_var(loop_iv(loop))).min;
    for (const Op *outer = op_parent(loop); op_attr(outer, PLAN_ORDER); outer = op_parent(outer))
        if (outer->kind == OP_AFFINE_FOR && aff_uses(origin, loop_iv(outer)) && lowest != INT64_MIN)
            return aff_const(lowest);
    return origin;
}

/* The blocks of `size` from `start` that meet `bounds`, and lie within `span` of it if that is set.
 */
static Bounds block_range(Context *ctx, Bounds bounds, Aff start, int64_t size, int64_t span) {
    Bounds range = {0};
    LIST_PUSH(ctx, range.lower, aff_const(0));
    if (span)
        LIST_PUSH(ctx, range.upper, aff_const(span / size));
    for (int i = 0; i < bounds.lower.count; i++)
        LIST_PUSH(ctx, range.lower, aff_floordiv(aff_sub(bounds.lower.at[i], start), size));
    for (int i = 0; i < bounds.upper.count; i++)
        LIST_PUSH(ctx, range.upper, aff_ceildiv(aff_sub(bounds.upper.at[i], start), size));
    return range;
}

Op *tile_loop(Op *loop, IntList sizes) {
    IntList order = op_ints_attr(loop, PLAN_ORDER);
    Builder b = builder_before(loop);
    Bounds bounds = loop_bounds(loop);
    Aff index = grid_origin(loop, bounds);
    const Attr *parallel = op_attr(loop, PLAN_PARALLEL);
    for (int level = 0; level <= sizes.count; level++) {
        int64_t size = level < sizes.count ? sizes.at[level] : 1;
        Bounds range = block_range(b.ctx, bounds, index, size, level ? sizes.at[level - 1] : 0);
        Op *piece = build_for(&b, facts_tighten(facts_in(b.block), range), 1, NO_VALUES);
        if (level == sizes.count)
            inherit_loop(piece, loop);
        else if (loop_iv(loop)->name)
            loop_iv(piece)->name = arena_format(b.ctx, "%s_block", loop_iv(loop)->name);
        op_set_attr(piece, PLAN_PARALLEL, level ? NULL : parallel);
        op_set_attr(piece, PLAN_ORDER,
                    order.count > level ? attr_ints(b.ctx, 64, INTS(order.at[level])) : NULL);
        index = aff_add(index, aff_scale(aff_var(loop_iv(piece)), size));
        builder_enter(&b, op_body(piece));
    }
    move_body(&b, op_body(loop));
    substitute(loop_iv(loop), index);
    Op *outermost = loop->prev;
    op_erase(loop);
    return outermost;
}

static bool tile(const Job *job, Op *loop) {
    (void)job;
    IntList sizes = take_ints(loop, PLAN_TILE, 1, INT32_MAX);
    for (int i = 1; i < sizes.count; i++)
        if (sizes.at[i - 1] % sizes.at[i])
            return false;
    return sizes.count && is_band_loop(loop) && tile_loop(loop, sizes);
}

bool pass_tile(const Job *job, Op *func) {
    return rewrite_each(job, ops_with_attr(func, PLAN_TILE), tile);
}
