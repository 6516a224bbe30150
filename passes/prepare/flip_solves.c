/* passes/prepare/flip_solves.c: turn a triangular solve from gathering into scattering.
 *
 *   affine.for %j = 0 to %n {                  affine.for %k = 0 to %n {
 *     affine.for %k = 0 to %j {                  X[%k] /= U[%k, %k]
 *       X[%j] -= X[%k] * U[%k, %j] }     =>      affine.for %j = %k + 1 to %n {
 *     X[%j] /= U[%j, %j]                           X[%j] -= X[%k] * U[%k, %j] }
 *
 * The inner loop then runs along the rows of U, and carries nothing. This is an interchange of the
 * band that has the last step at %k = %j: legal when no dependence of that band runs backwards
 * along %k. Each element gets the same operations in the same order. */
#include "passes/analysis/dependence.h"
#include "passes/rewrite/edit.h"

/* True if the outer loop, not the inner, walks along the rows of the array that both move through.
 */
static bool prefers_outer_inside(const Op *outer, Op *inner) {
    AccessList all = collect_accesses(inner);
    int votes = 0;
    for (const Access *a = all.at; a < all.at + all.count; a++)
        if (affs_use(a->subscripts, loop_iv(outer)) && affs_use(a->subscripts, loop_iv(inner)))
            votes +=
                (access_stride(a, loop_iv(outer)) == 1) - (access_stride(a, loop_iv(inner)) == 1);
    return votes > 0;
}

static bool has_solve_shape(const Op *outer, const Op *inner) {
    if (!is_band_loop(outer) || !is_band_loop(inner) || contains_loop(inner) ||
        only_op(op_body(outer)))
        return false;
    for (const Op *op = inner->next; op; op = op->next)
        if (op->region_count)
            return false;
    Bounds rows = loop_bounds(outer), steps = loop_bounds(inner);
    return rows.lower.count == 1 && affs_equal(rows.lower, steps.lower) &&
           affs_equal(steps.upper, AT(aff_var(loop_iv(outer))));
}

/* Builds `for j { for k <= j { if (k < j) step; if (k == j) finish } }`, to be analysed. */
static Op *build_embedded(Op *outer) {
    Builder b = builder_before(outer);
    Op *twin = build_clone(&b, outer, &(Map){0}), *inner = op_body(twin)->first;
    Aff j = aff_var(loop_iv(twin)), k = aff_var(loop_iv(inner));
    loop_set_bounds(inner, (Bounds){loop_bounds(inner).lower, AT(aff_plus(j, 1))});
    b = builder_before(op_body(inner)->first);
    Op *step = build_if(&b, AT(aff_not(aff_sub(k, j))), NO_TYPES, false);
    enclose_rest(step);
    b = builder_after(step);
    Op *finish = build_if(&b, AT(aff_sub(k, j)), NO_TYPES, false);
    while (inner->next != op_body(twin)->last)
        op_move_before(inner->next, op_body(finish)->last);
    return twin;
}

static bool can_interchange(Op *outer) {
    Op *embedded = build_embedded(outer);
    Nest nest = analyze_nest(embedded);
    op_erase(embedded);
    for (int i = 0; i < nest.dependences.count; i++)
        if (nest.dependences.at[i].distance[1].min < 0)
            return false;
    return !nest.obstacle;
}

static void interchange(Op *outer, Op *inner) {
    Builder b = builder_before(op_body(outer)->last);
    Aff pivot = aff_var(loop_iv(outer));
    Op *rest =
        build_for(&b, (Bounds){AT(aff_plus(pivot, 1)), loop_bounds(outer).upper}, 1, NO_VALUES);
    inherit_loop(rest, outer);
    loop_iv(outer)->name = loop_iv(inner)->name;
    Map swapped = {0};
    map_put(b.ctx, &swapped, loop_iv(outer), loop_iv(rest));
    map_put(b.ctx, &swapped, loop_iv(inner), loop_iv(outer));
    builder_enter(&b, op_body(rest));
    build_clone_body(&b, op_body(inner), &swapped);
    op_erase(inner);
}

bool pass_flip_solves(const Job *job, Op *func) {
    (void)job;
    bool changed = false;
    OpList loops = op_collect(func, OP_AFFINE_FOR);
    for (int i = loops.count - 1; i >= 0; i--) {
        Op *outer = loops.at[i], *inner = op_body(outer)->first;
        if (has_solve_shape(outer, inner) && !has_plan(outer) &&
            prefers_outer_inside(outer, inner) && can_interchange(outer)) {
            interchange(outer, inner);
            changed = true;
        }
    }
    return changed;
}
