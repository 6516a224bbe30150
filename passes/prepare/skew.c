/* passes/prepare/skew.c: where both innermost loops carry a dependence, count the inner one along
 * wavefronts, within which the outer one is free.
 *
 *   affine.for %i {                        affine.for %i {
 *     affine.for %j = 1 to %n {      =>      affine.for %w = 1 + 2 * %i to %n + 2 * %i {
 *       A[%i, %j] = f(A[%i, %j - 1],           %j = %w - 2 * %i
 *                     A[%i - 1, %j + 1])
 *
 * The iterations keep their order. Every dependence now advances %w, so the planner may tile both
 * loops, and take %i inside as the vector axis; and a range of %w may be cut in three. */
#include "passes/analysis/cost.h"
#include "passes/analysis/dependence.h"
#include "passes/analysis/indirect.h"
#include "passes/analysis/lanes.h"
#include "passes/rewrite/edit.h"

enum { STEEPEST_SKEW = 8, SHORTEST_LOOP = 16, MOST_BOUNDS = 5, TINY_HEIGHT = 5 };
enum { LIGHT_BODY = 11, FLOAT_LATENCY = 3 }; /* cycles */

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

/* Builds a copy of the rows for each of `cuts` that may be the one that binds, in which the columns
 * end there, or with `is_last` start there. */
static void build_ramp(Builder *b, Op *rows, AffList cuts, AffList start, bool is_last) {
    for (int i = 0; i < cuts.count; i++) {
        AffList binds = {0};
        for (int j = 0; j < cuts.count; j++)
            LIST_PUSH(
                b->ctx, binds,
                aff_plus(aff_scale(aff_sub(cuts.at[i], cuts.at[j]), is_last ? -1 : 1), -(j < i)));
        Builder inner = builder_in(op_body(build_if(b, binds, NO_TYPES, false)));
        Map copies = {0};
        Op *columns = only_op(op_body(build_clone(&inner, rows, &copies)));
        Bounds bounds = loop_bounds(columns);
        AffList *side = is_last ? &bounds.lower : &bounds.upper;
        AffList limits = affs_mapped(b->ctx, start, &copies);
        LIST_PUSH(b->ctx, limits, affs_mapped(b->ctx, AT(cuts.at[i]), &copies).at[0]);
        LIST_APPEND(b->ctx, *side, limits);
        loop_set_bounds(columns, facts_tighten(facts_in(columns->block), bounds));
    }
}

/* True if the bounds all move alike with the row, and none leans further than the wavefronts. */
static bool is_parallelogram(Bounds bounds, const Value *row, int64_t factor) {
    int64_t slope = aff_coeff(bounds.lower.at[0], row);
    AffList all = {bounds.lower.at, bounds.lower.count, 0};
    LIST_APPEND(row->type->ctx, all, bounds.upper);
    for (int i = 0; i < all.count; i++)
        if (!aff_is_linear_in(all.at[i], row) || aff_coeff(all.at[i], row) != slope)
            return false;
    return slope + factor >= 0 && all.count <= MOST_BOUNDS;
}

/* Narrows the wavefronts to those that cross all of `height` rows, which make a rectangle. The
 * triangles at its ends run before and after it, as written. */
static void cut_off_ramps(Op *rows, int64_t height, int64_t factor, Bounds *fronts) {
    Context *ctx = rows->ctx;
    Aff back = aff_scale(aff_var(loop_iv(rows)), -factor);
    fronts->lower = affs_replace(ctx, fronts->lower, loop_iv(rows), aff_const(height - 1));
    fronts->upper = affs_replace(ctx, fronts->upper, loop_iv(rows), aff_const(0));
    AffList starts = affs_shifted(ctx, fronts->lower, back);
    Builder b = builder_before(rows);
    build_ramp(&b, rows, starts, (AffList){0}, false);
    b = builder_after(rows);
    build_ramp(&b, rows, affs_shifted(ctx, fronts->upper, back), starts, true);
}

/* A light body is held up by moving its neighbours, which unrolled steps of a rectangle can share.
 * A heavy one is held up by its own latency, which only long wavefronts hide. */
static bool is_light(const Op *loop) {
    double cost = 0;
    WALK(op, loop)
        cost += op_cost(op) *
                (op->result_count && type_is_float(op->results->type) ? FLOAT_LATENCY : 1);
    return cost <= LIGHT_BODY;
}

static bool skew(const Job *job, Op *outer, Op *inner) {
    int64_t shortest = job->tiny_tiles ? 2 : SHORTEST_LOOP;
    if (op_without_vector_form(outer) || contains_indirect(outer) ||
        facts_trip_count(facts_in(outer->block), loop_bounds(outer)).max < shortest ||
        facts_trip_count(facts_in(inner->block), loop_bounds(inner)).max < shortest)
        return false;
    Nest nest = analyze_nest(outer);
    int64_t factor = nest.obstacle ? 0 : find_skew(&nest);
    if (!factor)
        return false;
    bool has_ramps =
        is_light(inner) && is_parallelogram(loop_bounds(inner), loop_iv(outer), factor);
    int64_t height = job->tiny_tiles ? TINY_HEIGHT : job->target.vector_bytes / 4;
    Op *rows = has_ramps ? only_op(op_body(tile_loop(outer, INTS(height)))) : outer;
    Aff shift = aff_scale(aff_var(loop_iv(rows)), factor);
    Bounds bounds = {affs_shifted(job->ctx, loop_bounds(inner).lower, shift),
                     affs_shifted(job->ctx, loop_bounds(inner).upper, shift)};
    if (has_ramps)
        cut_off_ramps(rows, height, factor, &bounds);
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

bool pass_skew(const Job *job, Op *func) { return rewrite_bands(job, func, skew_band); }
