/* passes/rewrite/tighten.c: drop the bounds, conditions and loops that the context makes needless,
 * and turn a condition on a whole loop body into bounds.
 *
 *   affine.for %k = 0 to 3 {                   affine.for %k = max(0, 1 - %i) to 3 {
 *     affine.if (%i + %k >= 1) { ... }   =>      ...
 *
 * Exactly the same statements run, in the same order. */
#include "passes/rewrite/edit.h"

static bool tighten_block(Block *block, Facts facts);

static bool tighten_regions(const Op *op, Facts facts) {
    bool changed = false;
    for (int r = 0; r < op->region_count; r++)
        if (op->regions[r].blocks.count == 1)
            changed |= tighten_block(op_block(op, r),
                                     facts_with(facts, block_constraints(op_block(op, r))));
    return changed;
}

/* Unrolled copies can share a loop under a test, but not one whose bounds they cannot compare. */
static bool parts_copies(const Op *loop, Aff condition) {
    while ((loop = op_enclosing(loop, OP_AFFINE_FOR)))
        if (op_attr(loop, PLAN_UNROLL) && !aff_is_linear_in(condition, loop_iv(loop)))
            return true;
    return false;
}

static bool absorb_condition(Op *loop, Facts facts) {
    Context *ctx = loop->ctx;
    Op *test = only_op(op_body(loop));
    if (!is_band_loop(loop) || !test || test->kind != OP_AFFINE_IF || op_block(test, 1))
        return false;
    Value *iv = loop_iv(loop);
    AffList conditions = if_conditions(test), on_loop = {0}, outside = {0};
    for (int i = 0; i < conditions.count; i++) {
        if (!aff_uses(conditions.at[i], iv))
            LIST_PUSH(ctx, outside, conditions.at[i]);
        else if (parts_copies(loop, conditions.at[i]) ||
                 !add_linear_constraint(ctx, &on_loop, conditions.at[i], VALUES(iv)))
            return false;
    }
    Bounds bounds = bounds_joined(ctx, loop_bounds(loop), eliminate(&on_loop, iv));
    loop_set_bounds(loop, facts_tighten(facts, bounds));
    inline_block(test, op_body(test));
    if (outside.count) {
        Builder b = builder_before(loop);
        op_move_before(loop, op_body(build_if(&b, outside, NO_TYPES, false))->last);
    }
    return true;
}

bool tighten_loop(Op *loop, Facts facts) {
    Bounds written = loop_bounds(loop), bounds = facts_tighten(facts, written);
    if (facts_refute(facts, bounds_nonempty(loop->ctx, bounds))) {
        op_replace(loop, loop_inits(loop));
        return true;
    }
    bool changed =
        bounds.lower.count + bounds.upper.count < written.lower.count + written.upper.count;
    if (changed)
        loop_set_bounds(loop, bounds);
    changed |= tighten_regions(loop, facts);
    return absorb_condition(loop, facts) || changed;
}

static bool tighten_if(Op *test, Facts facts) {
    AffList written = if_conditions(test), open = facts_unproved(facts, written);
    if (!open.count || facts_refute(facts, open)) {
        Block *taken = op_block(test, open.count ? 1 : 0);
        if (taken)
            tighten_block(taken, facts);
        inline_block(test, taken);
        return true;
    }
    if (open.count < written.count)
        if_set_conditions(test, open);
    return tighten_regions(test, facts) || open.count < written.count;
}

static bool tighten_block(Block *block, Facts facts) {
    bool changed = false;
    FOR_EACH_OP(op, block) {
        if (op->kind == OP_AFFINE_FOR)
            changed |= tighten_loop(op, facts);
        else if (op->kind == OP_AFFINE_IF)
            changed |= tighten_if(op, facts);
        else
            changed |= tighten_regions(op, facts);
    }
    return changed;
}

bool pass_tighten(const Job *job, Op *func) {
    return tighten_regions(func, (Facts){job->ctx, NULL});
}
