/* passes/prepare/unfold.c: split a loop whose counter is divided, so that its subscripts are
 * linear.
 *
 *   affine.for %j = 0 to 4096 {                        affine.for %t = 0 to 64 {
 *     use(%A[%j floordiv 64, %j mod 64])         =>      affine.for %j = 0 to 64 {
 *                                                          use(%A[%t, %j])
 *
 * The iterations keep their order. */
#include "passes/rewrite/edit.h"

/* The largest constant that the counter, as it is, is divided by in `a`; 0 if there is none. */
static int64_t find_divisor(Aff a, const Value *iv) {
    int64_t largest = 0;
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (!term->lhs)
            continue;
        if (term->kind != ATOM_PRODUCT && aff_is_const(*term->rhs) &&
            aff_coeff(*term->lhs, iv) == 1)
            largest = max64(largest, term->rhs->constant);
        largest = max64(largest, find_divisor(*term->lhs, iv));
    }
    return largest;
}

/* Drops each division whose quotient the facts settle. */
static Aff settle(Facts facts, Aff a) {
    Aff sum = aff_const(a.constant);
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        Aff atom = aff_atom(a.ctx, term);
        if (term->lhs && term->kind != ATOM_PRODUCT && aff_is_const(*term->rhs) &&
            term->rhs->constant > 0) {
            Aff dividend = settle(facts, *term->lhs);
            atom = aff_binary(a.ctx, term->kind, dividend, *term->rhs);
            Aff quotient =
                term->kind == ATOM_MOD ? aff_floordiv(dividend, term->rhs->constant) : atom;
            Range range = facts_range(facts, quotient);
            if (range.min == range.max)
                atom = term->kind == ATOM_MOD ? aff_plus(dividend, -range.min * term->rhs->constant)
                                              : aff_const(range.min);
        }
        sum = aff_add(sum, aff_scale(atom, term->coeff));
    }
    return sum;
}

static int64_t divisor_in(const Op *loop) {
    int64_t largest = 0;
    WALK(op, loop) {
        AffList subscripts = is_unchecked_access(op) ? op_affs(op) : (AffList){0};
        for (int i = 0; i < subscripts.count; i++)
            largest = max64(largest, find_divisor(subscripts.at[i], loop_iv(loop)));
    }
    return largest;
}

/* Returns the loop within a block, which may have smaller divisors left, or NULL. */
static Op *unfold(Op *loop) {
    Bounds bounds = loop_bounds(loop);
    int64_t divisor = is_band_loop(loop) && !has_plan(loop) ? divisor_in(loop) : 0;
    if (divisor < 2 || divisor > INT32_MAX || !affs_equal(bounds.lower, AT(aff_const(0))) ||
        facts_trip_count(facts_in(loop->block), bounds).max <= divisor)
        return NULL;
    Op *blocks = tile_loop(loop, INTS(divisor));
    WALK(op, blocks) {
        AffList affs =
            is_unchecked_access(op) || op->kind == OP_AFFINE_APPLY ? op_affs(op) : (AffList){0};
        for (int i = 0; i < affs.count; i++)
            affs.at[i] = settle(facts_in(op->block), affs.at[i]);
        if (affs.count)
            op_set_affs(op, affs);
    }
    return only_op(op_body(blocks));
}

static bool unfold_band(const Job *job, Op *first) {
    enum { MOST_SPLITS = 4 };
    (void)job;
    OpList band = band_at(first);
    Op *loop = LIST_LAST(band);
    int splits = 0;
    while (splits < MOST_SPLITS && (loop = unfold(loop)))
        splits++;
    return splits > 0;
}

bool pass_unfold(const Job *job, Op *func) { return rewrite_bands(job, func, unfold_band); }
