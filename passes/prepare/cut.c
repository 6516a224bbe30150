/* passes/prepare/cut.c: cut an innermost loop at the iterations that are unlike the others.
 *
 *                                                  affine.for %j = 0 to %k { ... }
 *   affine.for %j = 0 to %n {                =>    affine.for %j = %k to %k + 1 { ... }
 *     D[%j] = min(D[%j], D[%k] + W[%j]) }          affine.for %j = %k + 1 to %n { ... }
 *
 * One such iteration is the pivot, which writes an element that all of them read; others are where
 * an affine.if changes its answer. The long parts then have neither dependence nor test. The
 * iterations keep their order. */
#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

enum { MOST_CUTS = 4, LARGEST_BODY = 96, SHORTEST_LOOP = 16 };

typedef struct {
    Op *loop;
    Facts facts;
    AffList points; /* ascending: each is the first iteration of a part */
} Cuts;

/* Keeps a point only if its place among the others is known. */
static void add_cut(Cuts *cuts, Aff point) {
    int at = 0;
    while (at < cuts->points.count && facts_prove(cuts->facts, aff_sub(point, cuts->points.at[at])))
        if (aff_equal(point, cuts->points.at[at++]))
            return;
    if (cuts->points.count == MOST_CUTS ||
        (at < cuts->points.count && !facts_prove(cuts->facts, aff_sub(cuts->points.at[at], point))))
        return;
    LIST_PUSH(cuts->loop->ctx, cuts->points, point);
    for (int i = cuts->points.count - 1; i > at; i--)
        cuts->points.at[i] = cuts->points.at[i - 1];
    cuts->points.at[at] = point;
}

static bool uses_inner_loop(Aff a, const Op *loop) {
    return aff_uses_any(a, band_ivs(op_collect(loop, OP_AFFINE_FOR)));
}

/* Cuts where `condition >= 0` starts or stops holding. */
static void cut_at_change(Cuts *cuts, Aff condition) {
    Value *iv = loop_iv(cuts->loop);
    AffList constraints = {0};
    if (!aff_uses(condition, iv) || !affs_are_closed(AT(condition), cuts->loop) ||
        uses_inner_loop(condition, cuts->loop) ||
        !add_linear_constraint(cuts->loop->ctx, &constraints, condition, VALUES(iv)))
        return;
    Facts inside = facts_in(op_body(cuts->loop));
    if (facts_prove(inside, condition) || facts_refute(inside, AT(condition)))
        return;
    Bounds holds = eliminate(&constraints, iv);
    add_cut(cuts, holds.lower.count ? holds.lower.at[0] : holds.upper.at[0]);
}

static void cut_at_pivot(Cuts *cuts, const Access *store, const Access *load) {
    const Value *iv = loop_iv(cuts->loop);
    if (!store->is_write || load->is_write || store->memref != load->memref || !store->is_affine ||
        !load->is_affine || affs_use(load->subscripts, iv))
        return;
    Aff meeting = aff_const(0);
    for (int i = 0; i < store->subscripts.count; i++) {
        Aff gap = aff_sub(store->subscripts.at[i], load->subscripts.at[i]);
        if (aff_uses(gap, iv))
            meeting = gap;
        else if (!aff_is(gap, 0))
            return;
    }
    cut_at_change(cuts, meeting);
    cut_at_change(cuts, aff_scale(meeting, -1));
}

/* A band that accumulates keeps its tests, which the planner turns into bounds of inner loops. */
static bool accumulates(OpList band, AccessList all) {
    for (const Access *store = all.at; store < all.at + all.count; store++)
        for (int i = 0; store->is_write && i < band.count; i++)
            if (!affs_use(store->subscripts, loop_iv(band.at[i])))
                return true;
    return false;
}

/* Cuts at its pivots, and with `at_tests` at those too. */
static bool cut(Op *loop, bool at_tests) {
    Cuts cuts = {loop, facts_in(loop->block), {0}};
    AccessList all = collect_accesses(loop);
    if (op_size(loop) > LARGEST_BODY ||
        facts_trip_count(cuts.facts, loop_bounds(loop)).max < SHORTEST_LOOP)
        return false;
    for (int i = 0; i < all.count * all.count; i++)
        cut_at_pivot(&cuts, &all.at[i / all.count], &all.at[i % all.count]);
    OpList tests = at_tests ? op_collect(loop, OP_AFFINE_IF) : (OpList){0};
    for (int i = 0; i < tests.count; i++) {
        AffList conditions = if_conditions(tests.at[i]);
        for (int j = 0; j < conditions.count; j++)
            cut_at_change(&cuts, conditions.at[j]);
    }
    Builder b = builder_before(loop);
    for (int part = 0; cuts.points.count && part <= cuts.points.count; part++) {
        Bounds own = loop_bounds(loop);
        if (part > 0)
            LIST_PUSH(b.ctx, own.lower, cuts.points.at[part - 1]);
        if (part < cuts.points.count)
            LIST_PUSH(b.ctx, own.upper, cuts.points.at[part]);
        Op *piece = build_clone(&b, loop, &(Map){0});
        loop_set_bounds(piece, own);
        tighten_loop(piece, cuts.facts);
    }
    if (cuts.points.count)
        op_erase(loop);
    return cuts.points.count > 0;
}

/* Where the columns have a pivot, the rows may too, and then threads can share the others. */
static bool cut_band(const Job *job, Op *first) {
    (void)job;
    OpList band = band_at(first);
    if (has_plan(first))
        return false;
    Op *columns = LIST_LAST(band), *rows = band.count > 2 ? band.at[band.count - 2] : NULL;
    bool has_tests = op_collect(columns, OP_AFFINE_IF).count;
    if (!cut(columns, !accumulates(band, collect_accesses(columns))))
        return false;
    if (rows && !has_tests)
        cut(rows, false);
    return true;
}

bool pass_cut(const Job *job, Op *func) { return rewrite_bands(job, func, cut_band); }
