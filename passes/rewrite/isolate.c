/* passes/rewrite/isolate.c: set apart the iterations of a loop in which no border clips the window
 * inside it.
 *
 *   affine.for %j = 0 to 100 {                    affine.for %j = 0 to 8 { ...clipped... }
 *     affine.for %k = max(0, 1 - %j)        =>    affine.for %j = 8 to 96 {
 *                  to min(3, 101 - %j) { ... }      affine.for %k = 0 to 3 { ... } }
 *   } {weft.isolate = 8}                          affine.for %j = 96 to 100 { ...clipped... }
 *
 * The lanes or copies of the middle part then all do the same. The iterations keep their order. */
#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

/* An inner loop is unclipped where the first of its bounds on each side is the one that binds. */
static Bounds unclipped_range(const Op *loop) {
    AffList conditions = {0};
    WALK(op, loop) {
        Bounds bounds = op->kind == OP_AFFINE_FOR ? loop_bounds(op) : (Bounds){0};
        for (int i = 1; i < bounds.lower.count; i++)
            require_throughout(loop, op, aff_sub(bounds.lower.at[0], bounds.lower.at[i]),
                               &conditions);
        for (int i = 1; i < bounds.upper.count; i++)
            require_throughout(loop, op, aff_sub(bounds.upper.at[i], bounds.upper.at[0]),
                               &conditions);
        AffList tested = op->kind == OP_AFFINE_IF ? if_conditions(op) : (AffList){0};
        for (int i = 0; i < tested.count; i++)
            require_throughout(loop, op, tested.at[i], &conditions);
    }
    return eliminate(&conditions, loop_iv(loop));
}

/* A copy of the loop, held to `range` as well as to its own bounds. */
static Op *build_part(Op *loop, Bounds range) {
    Builder b = builder_before(loop);
    Op *part = build_clone(&b, loop, &(Map){0});
    loop_set_bounds(part, bounds_within(loop, range));
    return part;
}

/* An end is short. Its copies share a tile only if it is known how each of them is clipped. */
static void build_end(Op *loop, Bounds range, int64_t step) {
    Op *end = build_part(loop, range);
    if (op_attr(end, PLAN_VECTORIZE))
        op_set_attr(end, PLAN_VECTORIZE, attr_i64(loop->ctx, step));
    if (!bounds_are_constant(loop_bounds(end)))
        op_set_attr(end, PLAN_UNROLL, NULL);
    for (Op *op = end; op && !op_attr(end, PLAN_UNROLL); op = op_walk_next(op, end))
        op_set_attr(op, PLAN_REPEAT, NULL);
    tighten_loop(end, facts_in(end->block));
}

/* A buffer's padding spares the masks only of steps that start at a whole vector. */
static void forget_padding(const Op *loop) {
    WALK(op, loop)
        if (is_unchecked_access(op) && access_memref(op)->op)
            op_set_attr(access_memref(op)->op, PLAN_PADDED, NULL);
}

/* Copies that cut the loop at different places cannot share it: one's middle would run before an
 * earlier one's end. */
static void stop_sharing(const Op *loop, AffList cuts) {
    for (Op *outer = op_enclosing(loop, OP_AFFINE_FOR); outer;
         outer = op_enclosing(outer, OP_AFFINE_FOR))
        if (affs_use(cuts, loop_iv(outer)))
            op_set_attr(outer, PLAN_UNROLL, NULL);
}

static bool isolate(Op *loop) {
    IntList steps = take_ints(loop, PLAN_ISOLATE, 1, INT32_MAX);
    if (steps.count != 1 || !is_band_loop(loop))
        return false;
    Facts facts = facts_in(loop->block);
    Bounds own = loop_bounds(loop), clear = facts_tighten(facts, unclipped_range(loop));
    if (clear.lower.count > 1 || clear.upper.count > 1 || !(clear.lower.count + clear.upper.count))
        return false;
    Aff first = own.lower.at[0], start = clear.lower.count ? clear.lower.at[0] : first;
    Aff end = clear.upper.count ? clear.upper.at[0] : own.upper.at[0];
    /* The middle is cut to whole steps if its ends can take the rest as cheaply. */
    int64_t step = steps.at[0];
    if (op_attr(loop, PLAN_VECTORIZE) || (bounds_are_constant(own) && aff_is_const(end))) {
        Aff head = aff_sub(start, first);
        if (head.count && op_attr(loop, PLAN_VECTORIZE))
            forget_padding(loop);
        Aff steps_before = aff_const(ceil_div(max64(head.constant, 0), step));
        start = head.count ? start : aff_add(first, aff_scale(steps_before, step));
        end = aff_add(start, aff_scale(aff_floordiv(aff_sub(end, start), step), step));
    }
    stop_sharing(loop, AT(start, end));
    build_end(loop, (Bounds){{0}, AT(start)}, step);
    tighten_loop(build_part(loop, (Bounds){AT(start), AT(end)}), facts);
    build_end(loop, (Bounds){AT(start, end), {0}}, step);
    op_erase(loop);
    return true;
}

bool pass_isolate(const Job *job, Op *func) {
    (void)job;
    bool changed = false;
    OpList loops = ops_with_attr(func, PLAN_ISOLATE);
    for (int i = loops.count - 1; i >= 0; i--)
        changed |= isolate(loops.at[i]);
    return changed;
}
