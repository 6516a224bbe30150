/* passes/prepare/merge.c: make one band of neighbours that walk the same arrays over the same
 * range, so that the data is met once, while it is in registers.
 *
 *   affine.for %i { T[%i] = exp(X[%i]) }    =>    affine.for %i { T[%i] = exp(X[%i])
 *   affine.for %i { sum += T[%i] }                                sum += T[%i] }
 *
 * Legal when match_loops() says so. */
#include "passes/analysis/dependence.h"
#include "passes/analysis/fusion.h"
#include "passes/analysis/lanes.h"
#include "passes/rewrite/edit.h"

/* A band that has to run lane by lane would hold its neighbour back. */
static bool suits_vectors(OpList band) {
    if (op_without_vector_form(LIST_LAST(band)))
        return false;
    Nest nest = analyze_nest(band.at[0]);
    return !nest.obstacle && !carried_dependence(&nest, LIST_LAST(band), true);
}

/* Returns the first loop of the merged band, or NULL. */
static Op *merge(const Job *job, OpList host, OpList guest, int direction) {
    /* On a GPU, sums along different axes would leave no loop for the threads. */
    IntList depths = (job->target.device == DEVICE_CPU ? match_sums : match_loops)(host, guest);
    if (!depths.count || !suits_vectors(host) || !suits_vectors(guest))
        return NULL;
    diag_remark(host.at[0]->ctx, guest.at[0]->loc, "loop %s is fused with the nest of line %d",
                value_label(loop_iv(guest.at[0])), host.at[0]->loc.line);
    fuse_bands(host, guest, depths, direction);
    return host.at[0];
}

static Op *merge_pair(const Job *job, OpList first, OpList second) {
    if (!first.count || first.count != second.count || has_plan(first.at[0]) ||
        has_plan(second.at[0]))
        return NULL;
    Op *merged = merge(job, first, second, -1);
    return merged ? merged : merge(job, second, first, 1);
}

/* True if the op only stores what is known beforehand, where `other` does not look. */
static bool only_fills(Op *op, const Op *other) {
    AccessList all = collect_accesses(op);
    for (const Access *a = all.at; a < all.at + all.count; a++)
        if (!a->is_write || !is_unchecked_access(a->op) || op_may_write(other, a->memref, true))
            return false;
    return all.count && !op->result_count && op_effects(op) == WRITES && !has_plan(op);
}

/* What prepares the second band's results may stand in between. It then goes in front. */
static Op *merge_with_next(const Job *job, Op *op) {
    OpList first = band_at(op);
    Op *next = first.count ? neighbour_of(op, 1) : NULL;
    Op *merged = next ? merge_pair(job, first, band_at(next)) : NULL;
    if (merged || !next || !only_fills(next, op))
        return merged;
    OpList second = band_at(neighbour_of(next, 1));
    clear_gap(op, next);
    op_move_before(next, op);
    merged = merge_pair(job, first, second);
    if (!merged)
        op_move_after(next, op);
    return merged;
}

static bool merge_in(const Job *job, const Block *block) {
    bool changed = false;
    for (Op *op = block->first; op; op = op->next) {
        for (int r = 0; r < op->region_count; r++)
            changed |= op_block(op, r) && merge_in(job, op_block(op, r));
        for (Op *merged; (merged = merge_with_next(job, op)); changed = true)
            op = merged;
    }
    return changed;
}

bool pass_merge(const Job *job, Op *func) { return merge_in(job, op_body(func)); }
