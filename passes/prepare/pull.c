/* passes/prepare/pull.c: have each output gather the terms that the inputs were scattering to it.
 *
 *   affine.for %i = 0 to %n {               affine.for %t = 0 to %n + %m - 1 {
 *     affine.for %k = 0 to %m {       =>      affine.for %k = 0 to %m {
 *       Y[%i + %k] += X[%i] * H[%k]             affine.if (0 <= %t - %k < %n) {
 *                                                 Y[%t] += X[%t - %k] * H[%k]
 *
 * That is a padded convolution, whose sums stay in registers. Legal when all that the band writes
 * is one sum whose order is free. */
#include "passes/analysis/reduction.h"
#include "passes/plan/model.h"
#include "passes/rewrite/edit.h"

enum { LARGEST_STRIDE = 8 };

/* The store of the band's one sum, if nothing else sees it; else NULL. */
static const Access *only_sum(const Job *job, AccessList all) {
    const Access *store = NULL;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        if (!is_unchecked_access(a->op) || (a->is_write && store))
            return NULL;
        store = a->is_write ? a : store;
    }
    int readers = 0;
    Reduction sum = {0};
    for (const Access *a = all.at; store && a < all.at + all.count; a++) {
        if (a == store || memref_alias(a->memref, store->memref) == ALIAS_NONE)
            continue;
        readers++;
        sum = match_memory_reduction(a, store);
    }
    bool is_free = sum.may_reorder || (sum.steps.count && job->fp != FP_STRICT);
    return readers == 1 && is_free ? store : NULL;
}

/* How fast the loop counts this subscript up; 0 if it also moves another, or a loop's bounds. */
static int64_t term_step(const Access *store, int axis, const Op *loop) {
    Bounds bounds = loop_bounds(loop);
    bool is_term = bounds.lower.count == 1 && bounds.upper.count == 1;
    for (int i = 0; i < store->subscripts.count; i++)
        is_term &= i == axis ? aff_is_linear_in(store->subscripts.at[i], loop_iv(loop))
                             : !aff_uses(store->subscripts.at[i], loop_iv(loop));
    for (int i = 0; i < store->loops.count; i++)
        is_term &= !bounds_use(loop_bounds(store->loops.at[i]), loop_iv(loop)) &&
                   !bounds_use(bounds, loop_iv(store->loops.at[i]));
    return is_term ? max64(aff_coeff(store->subscripts.at[axis], loop_iv(loop)), 0) : 0;
}

/* Has the body of the band that `loop` belongs to run only under these conditions too. */
static void restrict_body(Op *loop, AffList conditions) {
    Block *body = op_body(LIST_LAST(band_at(loop)));
    Op *test = only_op(body);
    if (test && test->kind == OP_AFFINE_IF && !op_block(test, 1)) {
        if_set_conditions(test, affs_joined(loop->ctx, if_conditions(test), conditions));
        return;
    }
    Builder b = builder_before(body->first);
    enclose_rest(build_if(&b, conditions, NO_TYPES, false));
}

/* With a stride, an output meets every so many taps: a new loop counts the phase. */
static void split_phases(Op *taps, int64_t stride) {
    Bounds bounds = loop_bounds(taps);
    Aff first = bounds.lower.at[0], count = aff_sub(bounds.upper.at[0], first);
    Builder b = builder_before(op_body(taps)->first);
    Op *phases =
        build_for(&b, bounds_between(b.ctx, aff_const(0), aff_const(stride)), 1, NO_VALUES);
    loop_iv(phases)->name = "phase";
    enclose_rest(phases);
    Aff tap = aff_add(aff_scale(aff_var(loop_iv(taps)), stride), aff_var(loop_iv(phases)));
    substitute(loop_iv(taps), aff_add(first, tap));
    loop_set_bounds(taps, bounds_between(b.ctx, aff_const(0), aff_ceildiv(count, stride)));
    if (!aff_is(aff_mod(count, stride), 0))
        restrict_body(phases, AT(aff_not(aff_sub(tap, count))));
}

/* `points` comes to count the outputs, %i + %k. The taps run backwards, as a window's do. */
static void pull(Op *points, Op *taps) {
    Context *ctx = points->ctx;
    Bounds own = loop_bounds(points), window = loop_bounds(taps);
    Aff first = window.lower.at[0], last = aff_plus(window.upper.at[0], -1);
    Aff point = aff_var(loop_iv(points)), tap = aff_var(loop_iv(taps));
    restrict_body(points, bounds_constraints(ctx, point, own));
    substitute(loop_iv(points), aff_sub(point, tap));
    substitute(loop_iv(taps), aff_sub(aff_add(first, last), tap));
    loop_set_bounds(points, bounds_between(ctx, aff_add(own.lower.at[0], first),
                                           aff_add(own.upper.at[0], last)));
}

static bool pull_axis(const Access *store, int axis, AccessList all) {
    OpList terms = {0};
    IntList steps = {0};
    for (int i = 0; i < store->loops.count; i++) {
        int64_t step = term_step(store, axis, store->loops.at[i]);
        if (!step)
            continue;
        LIST_PUSH(store->op->ctx, terms, store->loops.at[i]);
        LIST_PUSH(store->op->ctx, steps, step);
    }
    if (terms.count != 2)
        return false;
    /* The loop with the larger step counts the points; of two alike, the longer. */
    bool is_swapped = steps.at[0] == steps.at[1]
                          ? guess_extent(terms.at[0], all) < guess_extent(terms.at[1], all)
                          : steps.at[0] < steps.at[1];
    Op *points = terms.at[is_swapped], *taps = terms.at[!is_swapped];
    int64_t stride = steps.at[is_swapped];
    if (steps.at[!is_swapped] != 1 || stride > LARGEST_STRIDE ||
        facts_trip_count(facts_at(taps), loop_bounds(taps)).max <= stride)
        return false;
    if (stride > 1)
        split_phases(taps, stride);
    pull(points, taps);
    return true;
}

static bool pull_band(const Job *job, Op *first) {
    if (has_plan(first) || (op_effects(first) & EFFECTS))
        return false;
    AccessList all = collect_accesses(first);
    const Access *store = only_sum(job, all);
    bool changed = false;
    for (int axis = 0; store && axis < store->subscripts.count; axis++)
        changed |= pull_axis(store, axis, all);
    if (changed)
        diag_remark(first->ctx, first->loc,
                    "each element gathers the terms that were scattered to it");
    return changed;
}

bool pass_pull(const Job *job, Op *func) { return rewrite_bands(job, func, pull_band); }
