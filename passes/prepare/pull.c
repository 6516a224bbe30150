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

/* The store of the band's one sum, if every loop moves it and nothing else sees it; else NULL. */
static const Access *scattered_sum(const Job *job, AccessList all) {
    const Access *store = NULL;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        if (!is_unchecked_access(a->op) || (a->is_write && store))
            return NULL;
        store = a->is_write ? a : store;
    }
    for (int i = 0; store && i < store->loops.count; i++)
        if (!affs_use(store->subscripts, loop_iv(store->loops.at[i])))
            return NULL;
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

/* True if the loop counts this subscript up, no other, and no other loop's bounds. */
static bool is_term_of(const Access *store, int axis, const Op *loop) {
    Bounds bounds = loop_bounds(loop);
    bool is_term = bounds.lower.count == 1 && bounds.upper.count == 1;
    for (int i = 0; i < store->subscripts.count; i++) {
        Aff subscript = store->subscripts.at[i];
        is_term &= aff_is_linear_in(subscript, loop_iv(loop)) &&
                   aff_coeff(subscript, loop_iv(loop)) == (i == axis);
    }
    for (int i = 0; i < store->loops.count; i++)
        is_term &= !bounds_use(loop_bounds(store->loops.at[i]), loop_iv(loop)) &&
                   !bounds_use(bounds, loop_iv(store->loops.at[i]));
    return is_term;
}

/* `points` comes to count the sum of the two. The taps run backwards, as a window's do. */
static void pull(Op *points, Op *taps, Op *innermost) {
    Bounds own = loop_bounds(points), window = loop_bounds(taps);
    Aff first = window.lower.at[0], last = aff_plus(window.upper.at[0], -1);
    Aff point = aff_sub(aff_var(loop_iv(points)), aff_var(loop_iv(taps)));
    Builder b = builder_before(op_body(innermost)->first);
    Op *test = only_op(op_body(innermost));
    if (!test || test->kind != OP_AFFINE_IF || op_block(test, 1)) {
        test = build_if(&b, AT(aff_const(0)), NO_TYPES, false);
        while (test->next->next)
            op_move_before(test->next, op_body(test)->last);
    }
    AffList inside = bounds_constraints(b.ctx, aff_var(loop_iv(points)), own);
    if_set_conditions(test, facts_unproved((Facts){b.ctx, NULL},
                                           affs_joined(b.ctx, if_conditions(test), inside)));
    substitute(loop_iv(points), point);
    substitute(loop_iv(taps), aff_sub(aff_add(first, last), aff_var(loop_iv(taps))));
    loop_set_bounds(points, bounds_between(b.ctx, aff_add(own.lower.at[0], first),
                                           aff_add(own.upper.at[0], last)));
}

static bool pull_band(const Job *job, Op *first) {
    OpList band = band_at(first);
    if (band.count < 2 || has_plan(first) || (op_effects(first) & EFFECTS))
        return false;
    AccessList all = collect_accesses(first);
    const Access *store = scattered_sum(job, all);
    bool changed = false;
    for (int axis = 0; store && axis < store->subscripts.count; axis++) {
        OpList terms = {0};
        for (int i = 0; i < band.count; i++)
            if (is_term_of(store, axis, band.at[i]))
                LIST_PUSH(first->ctx, terms, band.at[i]);
        if (terms.count != 2)
            continue;
        bool is_swapped = guess_extent(terms.at[0], all) < guess_extent(terms.at[1], all);
        pull(terms.at[is_swapped], terms.at[!is_swapped], LIST_LAST(band));
        changed = true;
    }
    if (changed)
        diag_remark(first->ctx, first->loc,
                    "each element gathers the terms that were scattered to it");
    return changed;
}

bool pass_pull(const Job *job, Op *func) { return rewrite_bands(job, func, pull_band); }
