/* passes/plan/plan.c: decide what is to be done to every nest, and leave it there as attributes.
 *
 *   affine.for %i { affine.for %j { affine.for %k {
 *     C[%i, %j] += A[%i, %k] * B[%k, %j] {weft.pack = 4}
 *   } {weft.tile = [256], weft.order = [1, 5]}
 *   } {weft.tile = [256, 16], weft.order = [0, 3, 4], weft.vectorize = [16, 8]}
 *   } {weft.order = [2], weft.unroll = 6}
 *
 * Each axis is tried as the vector axis, cheapest first, and the first plan that breaks no
 * dependence is taken. If there is none, the outermost loop stays put and the rest try again. */
#include "passes/plan/plan.h"
#include "passes/analysis/fusion.h"
#include "passes/analysis/lanes.h"
#include "passes/rewrite/edit.h"

#include <math.h>
#include <stdlib.h>

static bool can_tile_all(const Model *model) {
    for (int i = 0; i < model->axis_count; i++)
        if (!model->axes[i].can_tile)
            return false;
    return true;
}

/* Builds a plan around the tile, in ever more cautious forms. Returns what stopped the last. */
static const Dependence *complete(Plan *plan, const Model *model, RegisterTile tile, bool threads) {
    enum { FREELY, SUMS_IN_ORDER, PLAIN } form = can_tile_all(model) ? FREELY : PLAIN;
    const Dependence *broken = NULL;
    for (; form <= PLAIN; form++) {
        if (form == PLAIN && tile.vector_axis != NO_AXIS)
            tile = choose_register_tile(model, tile.vector_axis, false);
        *plan = (Plan){model, tile, .is_plain = form == PLAIN || tile.vector_axis == NO_AXIS};
        if (!plan->is_plain)
            choose_blocks(plan, form != FREELY);
        if (threads)
            choose_tasks(plan);
        choose_order(plan, form != FREELY);
        if (!(broken = broken_dependence(plan)))
            break;
    }
    return broken;
}

/* Returns whether it found a plan with vectors; otherwise `obstacle` says why, for the last axis.
 */
static bool plan_vectors(Plan *plan, const Model *model, bool threads, const char **obstacle) {
    Context *ctx = model->job->ctx;
    RegisterTile tiles[MOST_AXES];
    int last = model->axis_count - 1;
    *obstacle = "it would be no faster";
    for (int v = 0; v <= last; v++) {
        const Op *unfit = op_without_vector_form(model->axes[v].loop);
        tiles[v].cycles = INFINITY;
        if (!unfit && model->lanes > 1)
            tiles[v] = choose_register_tile(model, v, true);
        else if (unfit && v == last)
            *obstacle = arena_format(ctx, "line %d has %s, which has no vector form here",
                                     unfit->loc.line, op_name(unfit));
    }
    double scalar =
        model->job->tiny_tiles ? 1e300 : choose_register_tile(model, NO_AXIS, false).cycles;
    for (;;) {
        int best = last;
        for (int v = last - 1; v >= 0; v--)
            best = tiles[v].cycles < tiles[best].cycles ? v : best;
        if (tiles[best].cycles >= scalar)
            return false;
        const Dependence *broken = complete(plan, model, tiles[best], threads);
        if (!broken)
            return true;
        if (best == last)
            *obstacle = describe_dependence(broken, model->first + last);
        tiles[best].cycles = INFINITY;
    }
}

/* Has the neighbours that prepare or finish the band's results do so within its loops. */
static void attach_neighbours(const Plan *plan, OpList host, int direction) {
    Context *ctx = host.at[0]->ctx;
    OpList guest = band_at(neighbour_of(host.at[0], direction));
    if (!guest.count || guest.count >= host.count || has_plan(guest.at[0]))
        return;
    for (int i = 0; i < guest.count; i++)
        if (op_without_vector_form(guest.at[i]))
            return;
    IntList depths = match_loops(host, guest);
    /* Only from loops that run with the tile in registers can the neighbour be lifted again. */
    AxisSet others = plan->model->all;
    for (int i = 0; i < depths.count; i++)
        others &= ~axis_bit((int)depths.at[i]);
    if (!depths.count || others != (plan->tile.inner | plan->model->reduced) ||
        (others & plan->threaded))
        return;
    OpList before = band_at(neighbour_of(host.at[0], -1));
    if (direction > 0 && before.count && op_attr(before.at[0], PLAN_PROLOGUE) &&
        !guests_agree(host, before, guest))
        return;
    op_set_attr(guest.at[0], direction < 0 ? PLAN_PROLOGUE : PLAN_EPILOGUE,
                attr_ints(ctx, 64, depths));
    diag_remark(ctx, guest.at[0]->loc, "this runs %s the nest of line %d, inside its tiles",
                direction < 0 ? "just before" : "just after", host.at[0]->loc.line);
}

/* Every further bound multiplies the cases that reordering and unrolling must tell apart. */
static bool has_simple_bounds(OpList loops) {
    enum { MOST_EXTRA_BOUNDS = 8 };
    AffList constraints = {0};
    return band_constraints(loops, &constraints) &&
           constraints.count <= 2 * loops.count + MOST_EXTRA_BOUNDS;
}

/* True if one loop makes another leap far past its own end. Put outside, that one would have to
 * walk through the gaps. */
static bool leaves_gaps(OpList loops) {
    enum { LONGEST_FREE_LEAP = 1024 };
    for (int inner = 1; inner < loops.count; inner++) {
        Bounds bounds = loop_bounds(loops.at[inner]);
        AffList own = {0}; /* with the divisions multiplied out */
        band_constraints((OpList){&loops.at[inner], 1, 0}, &own);
        int64_t leap = 0;
        for (const Aff *a = own.at; a < own.at + own.count; a++) {
            int64_t scale = aff_coeff(*a, loop_iv(loops.at[inner]));
            for (int outer = 0; scale > 0 && outer < inner; outer++)
                leap = max64(leap, llabs(aff_coeff(*a, loop_iv(loops.at[outer]))) / scale);
        }
        if (leap <= LONGEST_FREE_LEAP)
            continue;
        int64_t trips = facts_trip_count(facts_in(loops.at[inner]->block), bounds).max;
        if (trips == INT64_MAX || trips < leap / 2)
            return true;
    }
    return false;
}

static void plan_band(const Job *job, OpList band, bool threads) {
    Nest nest = analyze_nest(band.at[0]);
    const Op *innermost = LIST_LAST(band);
    const char *obstacle = nest.obstacle;
    Plan plan = {0};
    Model *scalar = NULL;
    for (int first = (int)max64(0, band.count - MOST_AXES); !nest.obstacle && first < band.count;
         first++) {
        OpList loops = {band.at + first, band.count - first, 0};
        if (loops.count > 1 && (!has_simple_bounds(loops) || leaves_gaps(loops)))
            continue;
        Model *model = NEW(job->ctx, Model);
        *model = build_model(job, &nest, band, first);
        scalar = scalar ? scalar : model;
        if (plan_vectors(&plan, model, threads, &obstacle)) {
            record_plan(&plan);
            if (!first) {
                attach_neighbours(&plan, band, -1);
                attach_neighbours(&plan, band, 1);
            }
            return;
        }
    }
    if (scalar && !complete(&plan, scalar, choose_register_tile(scalar, NO_AXIS, false), threads))
        record_plan(&plan);
    diag_remark(job->ctx, innermost->loc, "loop %s is not vectorised: %s",
                value_label(loop_iv(innermost)), obstacle);
}

/* A loop with several nests inside is shared among threads whole, so they meet only once. */
static bool plan_outer_threads(const Job *job, Op *loop) {
    Nest nest = analyze_nest(loop);
    if (nest.obstacle || carried_dependence(&nest, loop, false))
        return false;
    int64_t block = choose_outer_task(job, loop, nest.accesses);
    if (!block)
        return false;
    op_set_attr(loop, PLAN_TILE, block > 1 ? attr_ints(job->ctx, 64, INTS(block)) : NULL);
    op_set_attr(loop, PLAN_PARALLEL, attr_unit(job->ctx));
    diag_remark(job->ctx, loop->loc, "threads share %s", value_label(loop_iv(loop)));
    return true;
}

static void plan_block(const Job *job, const Block *block, bool threads) {
    LIST(OpList) bands = {0};
    FOR_EACH_OP(op, block) {
        OpList band = band_at(op);
        if (op->kind == OP_AFFINE_PARALLEL || op_attr(op, PLAN_VECTORIZE) ||
            op_attr(op, PLAN_UNROLL) || op_attr(op, PLAN_ORDER) || context_out_of_memory(job->ctx))
            continue;
        if (band_is_innermost(band) && !(op_effects(op) & EFFECTS)) {
            LIST_PUSH(job->ctx, bands, band);
            continue;
        }
        bool is_shared = op_attr(op, PLAN_PARALLEL) ||
                         (threads && band.count && !has_plan(op) && plan_outer_threads(job, op));
        for (int r = 0; r < op->region_count && op_block(op, r); r++)
            plan_block(job, op_block(op, r), threads && !is_shared);
    }
    /* Deep bands go first, since they may take in their shallower neighbours. */
    int deepest = 0;
    for (int i = 0; i < bands.count; i++)
        deepest = (int)max64(deepest, bands.at[i].count);
    for (int depth = deepest; depth > 0; depth--)
        for (int i = 0; i < bands.count; i++)
            if (bands.at[i].count == depth && !has_plan(bands.at[i].at[0]))
                plan_band(job, bands.at[i], threads);
}

bool pass_plan(const Job *job, Op *func) {
    plan_block(job, op_body(func), job->target.threads > 1);
    return has_plan(func);
}
