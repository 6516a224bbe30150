/* passes/rewrite/interchange.c: reorder the loops of a band.
 *
 *   affine.for %i = 0 to %n {                 affine.for %j = 0 to %n - 1 {
 *     affine.for %j = 0 to %i {         =>      affine.for %i = %j + 1 to %n {
 *     } {weft.order = [0]}                      }
 *   } {weft.order = [1]}                      }
 *
 * The new bounds cover the same points. The planner has checked that every dependence still runs
 * forwards. */
#include "passes/rewrite/edit.h"

/* The rest of the plan was checked for the new order alone. */
static bool abandon_plan(Op *first) {
    static const char *const names[] = {PLAN_PACK, PLAN_UNROLL, PLAN_ISOLATE, PLAN_VECTORIZE,
                                        PLAN_PARALLEL};
    for (Op *op = first; op; op = op_walk_next(op, first))
        for (int i = 0; i < COUNT_OF(names); i++)
            op_set_attr(op, names[i], NULL);
    diag_remark(first->ctx, first->loc,
                "these loops run as written: their bounds are too tangled to reorder");
    return true;
}

static bool interchange(Op *first) {
    Context *ctx = first->ctx;
    OpList band = band_at(first), sorted = {0};
    IntList ranks = {0};
    bool moves = false;
    for (int i = 0; i < band.count; i++) {
        IntList rank = take_ints(band.at[i], PLAN_ORDER, 0, INT32_MAX);
        if (rank.count != 1) {
            band.count = i;
            break;
        }
        int at = sorted.count;
        LIST_PUSH(ctx, sorted, NULL);
        LIST_PUSH(ctx, ranks, 0);
        for (; at && ranks.at[at - 1] > rank.at[0]; at--) {
            sorted.at[at] = sorted.at[at - 1];
            ranks.at[at] = ranks.at[at - 1];
            moves = true;
        }
        sorted.at[at] = band.at[i];
        ranks.at[at] = rank.at[0];
    }
    if (!moves)
        return false;
    AffList constraints = {0};
    if (!band_constraints(band, &constraints))
        return abandon_plan(first);

    Builder b = builder_before(first);
    OpList fresh = build_band(&b, &constraints, band_ivs(sorted), &(Map){0});
    if (!fresh.count)
        return abandon_plan(first);
    move_body(&b, op_body(LIST_LAST(band)));
    for (int i = 0; i < fresh.count; i++) {
        inherit_loop(fresh.at[i], sorted.at[i]);
        value_replace_uses(loop_iv(sorted.at[i]), loop_iv(fresh.at[i]));
    }
    op_erase(first);
    return true;
}

bool pass_interchange(const Job *job, Op *func) {
    (void)job;
    bool changed = false;
    OpList loops = ops_with_attr(func, PLAN_ORDER);
    for (int i = 0; i < loops.count; i++)
        if (op_attr(loops.at[i], PLAN_ORDER))
            changed |= interchange(loops.at[i]);
    return changed;
}
