/* passes/prepare/skew.c: where both innermost loops carry a dependence, count the inner one along
 * wavefronts, within which the outer one is free.
 *
 *   affine.for %i {                        affine.for %i {
 *     affine.for %j = 1 to %n {      =>      affine.for %w = 1 + 2 * %i to %n + 2 * %i {
 *       A[%i, %j] = f(A[%i, %j - 1],           %j = %w - 2 * %i
 *                     A[%i - 1, %j + 1])
 *
 * The iterations keep their order. Every dependence now advances %w, so the planner may tile both
 * loops, and take %i inside as the vector axis. */
#include "passes/analysis/dependence.h"
#include "passes/analysis/lanes.h"
#include "passes/rewrite/edit.h"

enum { STEEPEST_SKEW = 8, SHORTEST_LOOP = 16 };

/* The smallest skew that makes every dependence of the two loops advance the inner; 0 if none. */
static int64_t find_skew(const Nest *nest) {
    int64_t skew = 0;
    bool is_recurrence = false;
    for (const Dependence *d = nest->dependences.at;
         d < nest->dependences.at + nest->dependences.count; d++) {
        if (d->is_reorderable || d->distance[1].min < -STEEPEST_SKEW ||
            d->distance[0].max > STEEPEST_SKEW)
            return 0;
        is_recurrence |= d->level == 1 && d->source->is_write;
        if (d->level == 0)
            skew = max64(skew, max64(1, ceil_div(1 - d->distance[1].min, d->distance[0].min)));
    }
    return is_recurrence ? skew : 0;
}

static bool skew(const Job *job, Op *outer, Op *inner) {
    int64_t shortest = job->tiny_tiles ? 2 : SHORTEST_LOOP;
    if (op_without_vector_form(outer) ||
        facts_trip_count(facts_in(outer->block), loop_bounds(outer)).max < shortest ||
        facts_trip_count(facts_in(inner->block), loop_bounds(inner)).max < shortest)
        return false;
    Nest nest = analyze_nest(outer);
    int64_t factor = nest.obstacle ? 0 : find_skew(&nest);
    if (!factor)
        return false;
    Aff shift = aff_scale(aff_var(loop_iv(outer)), factor);
    Bounds bounds = loop_bounds(inner);
    for (int i = 0; i < bounds.lower.count; i++)
        bounds.lower.at[i] = aff_add(bounds.lower.at[i], shift);
    for (int i = 0; i < bounds.upper.count; i++)
        bounds.upper.at[i] = aff_add(bounds.upper.at[i], shift);
    Builder b = builder_before(inner);
    Op *fronts = build_for(&b, bounds, 1, NO_VALUES);
    inherit_loop(fronts, inner);
    builder_enter(&b, op_body(fronts));
    move_body(&b, op_body(inner));
    substitute(loop_iv(inner), aff_sub(aff_var(loop_iv(fronts)), shift));
    op_erase(inner);
    diag_remark(job->ctx, fronts->loc, "loop %s is skewed by %lld, into wavefronts",
                value_label(loop_iv(fronts)), (long long)factor);
    return true;
}

static bool skew_band(const Job *job, Op *first) {
    OpList band = band_at(first);
    return band.count > 1 && !has_plan(first) &&
           skew(job, band.at[band.count - 2], LIST_LAST(band));
}

bool pass_skew(const Job *job, Op *func) { return rewrite_cpu_bands(job, func, skew_band); }
