/* passes/gpu/triangle.c: widens the loops of a triangular product to a box, which can be tiled.
 *
 *   for i to N, j to i + 1:                for i to N, j to N:
 *     %s = for k: += A[i, k] A[j, k]  =>     %s = for k: += A[i, k] A[j, k]
 *     C[i, j] = %s                           if (j <= i) C[i, j] = %s
 *
 * The new points only read, and each load is tested unless it is known to be in bounds. If it is
 * the sum's loop that varies, its new terms are skipped instead, and padding.c takes over. */
#include "passes/gpu/plan.h"
#include "passes/rewrite/edit.h"

/* Moves each bound to the furthest that it gets as the `outer` loops run. True if any moved. */
static bool stretch(AffList bounds, OpList outer, bool is_upper) {
    bool has_moved = false;
    for (Aff *bound = bounds.at; bound < bounds.at + bounds.count; bound++) {
        for (int i = 0; i < outer.count; i++) {
            const Value *iv = loop_iv(outer.at[i]);
            int64_t coeff = aff_is_linear_in(*bound, iv) ? aff_coeff(*bound, iv) : 0;
            Bounds range = loop_bounds(outer.at[i]);
            Aff end = (coeff > 0) == is_upper ? aff_plus(range.upper.at[0], -1) : range.lower.at[0];
            *bound = coeff ? aff_replace(*bound, iv, end) : *bound;
            has_moved |= coeff != 0;
        }
    }
    return has_moved;
}

/* Appends what holds in the iterations that it had. A strip, which has both ends moving, may be a
 * tiny part of its box. */
static bool widen(Op *loop, OpList outer, AffList *conditions) {
    if (has_fixed_bounds(loop, outer.at[0]))
        return true;
    Bounds written = loop_bounds(loop), box = loop_bounds(loop);
    if (loop_step(loop) != 1 || stretch(box.lower, outer, false) == stretch(box.upper, outer, true))
        return false;
    loop_set_bounds(loop, box);
    AffList own = facts_unproved(facts_in(op_body(loop)),
                                 bounds_constraints(loop->ctx, aff_var(loop_iv(loop)), written));
    LIST_APPEND(loop->ctx, *conditions, own);
    return has_fixed_bounds(loop, outer.at[0]);
}

/* Puts the rest of the block, from `first`, under the conditions. */
static void guard_rest(Op *first, AffList conditions, ValueList otherwise) {
    Builder b = builder_before(first);
    Op *yield = first->block->last;
    Op *test = build_if(&b, conditions, value_types(b.ctx, otherwise), false);
    enclose_rest(test);
    if (!otherwise.count)
        return;
    block_set_yield(op_body(test), op_operands(yield));
    block_set_yield(op_block(test, 1), otherwise);
    op_set_operands(yield, op_results(test));
}

static void test_load(Op *load) {
    Builder b = builder_before(load);
    AffList inside = unproved_bounds(load, facts_in(load->block));
    if (inside.count)
        op_replace(load, VALUES(build_load_if(&b, inside, access_memref(load), op_affs(load),
                                              attr_zero(load->results->type))));
}

static bool widen_band(OpList band, Op *sum) {
    AffList conditions = {0};
    for (int i = 1; i < band.count; i++)
        if (!widen(band.at[i], op_sublist(band, 0, i), &conditions))
            return false;
    guard_rest(sum->next, conditions, NO_VALUES);
    OpList loads = op_collect(band.at[0], OP_AFFINE_LOAD);
    for (int i = 0; i < loads.count; i++)
        if (!op_contains(sum->next, loads.at[i]))
            test_load(loads.at[i]);
    return true;
}

static bool widen_sum(OpList band, Op *sum) {
    AffList conditions = {0};
    if (!widen(sum, band, &conditions))
        return false;
    guard_rest(op_body(sum)->first, conditions, loop_carried(sum));
    return true;
}

/* The first loop in the body of the perfect nest `band`, if it has one result; else NULL. */
static Op *sum_below(Op *root, OpList *band) {
    for (Op *loop = root; loop && !loop->result_count; loop = sole_loop(loop, root))
        LIST_PUSH(root->ctx, *band, loop);
    FOR_EACH_OP(op, op_body(LIST_LAST(*band)))
        if (op->kind == OP_AFFINE_FOR)
            return op->result_count == 1 ? op : NULL;
    return NULL;
}

static bool can_run_anywhere(const Op *root) {
    WALK(op, root)
        if (is_checked(op) || op->kind == OP_MEMREF_LOAD)
            return false;
    return true;
}

Op *copy_as_box(Op *root) {
    OpList written = {0}, band = {0};
    const Op *sum = sum_below(root, &written);
    bool band_varies = loop_chain(root, root).count < written.count;
    if (!sum || band_varies != has_fixed_bounds(sum, root) || !can_run_anywhere(root))
        return NULL;
    Builder b = builder_before(root);
    Op *copy = build_clone(&b, root, &(Map){0}), *its_sum = sum_below(copy, &band);
    if (band_varies ? widen_band(band, its_sum) : widen_sum(band, its_sum))
        return copy;
    op_erase(copy);
    return NULL;
}
