/* passes/rewrite/peel.c: lift out of a loop what only its first or last iteration does.
 *
 *   affine.for %k = 0 to 256 {                      affine.if (%block <= 0) { C[%j] = 0 }
 *     affine.if (256 * %block + %k <= 0) {    =>    affine.for %k = 0 to 256 {
 *       C[%j] = 0 }                                   C[%j] += ...
 *     C[%j] += ...
 *
 * Legal when the affine.if opens (or closes) the body, uses nothing that the loop defines, and
 * provably fails in every other iteration: nothing then runs in a different order. */
#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

static bool is_liftable(const Op *op, const Op *loop) {
    if (!op || op->kind != OP_AFFINE_IF || op_block(op, 1))
        return false;
    FOR_EACH_OP(inner, op_body(op)) {
        ValueList used = op_free_values(inner);
        for (int i = 0; i < used.count; i++)
            if (value_is_inside(used.at[i], loop) && !value_is_inside(used.at[i], op))
                return false;
    }
    AffList conditions = if_conditions(op);
    for (int i = 0; i < conditions.count; i++)
        if (!aff_is_linear_in(conditions.at[i], loop_iv(loop)))
            return false;
    return affs_are_closed(conditions, loop);
}

/* `end` is -1 for the first iteration, and 1 for the last. */
static bool lift(Op *loop, Op *test, int end) {
    Context *ctx = loop->ctx;
    if (!is_liftable(test, loop))
        return false;
    Value *iv = loop_iv(loop);
    Bounds bounds = loop_bounds(loop);
    AffList conditions = if_conditions(test), lifted = bounds_nonempty(ctx, bounds);
    AffList elsewhere = bounds_constraints(ctx, aff_plus(aff_var(iv), end), bounds);
    if (!facts_refute(facts_with(facts_in(op_body(loop)), elsewhere), conditions))
        return false;
    /* A condition that grows towards that end holds there if it holds at each of the bounds. */
    AffList ends = end < 0 ? bounds.lower : bounds.upper;
    for (int i = 0; i < conditions.count; i++) {
        if (aff_coeff(conditions.at[i], iv) * end < 0)
            return false;
        for (int j = 0; j < ends.count; j++)
            LIST_PUSH(ctx, lifted,
                      aff_replace(conditions.at[i], iv, aff_plus(ends.at[j], end < 0 ? 0 : -1)));
    }
    if_set_conditions(test, facts_unproved(facts_in(loop->block), lifted));
    op_insert(test, loop->block, end < 0 ? loop : loop->next);
    return true;
}

bool pass_peel(const Job *job, Op *func) {
    (void)job;
    bool changed = false;
    OpList loops = op_collect(func, OP_AFFINE_FOR);
    for (int i = loops.count - 1; i >= 0; i--) {
        Op *loop = loops.at[i];
        while (is_band_loop(loop) &&
               (lift(loop, op_body(loop)->first, -1) || lift(loop, op_body(loop)->last->prev, 1)))
            changed = true;
    }
    return changed;
}
