/* passes/prepare/unfold.c: split a loop whose counter is divided, so that its subscripts are
 * linear.
 *
 *   affine.for %j = 0 to 4096 {                        affine.for %t = 0 to 64 {
 *     use(%A[%j floordiv 64, %j mod 64])         =>      affine.for %j = 0 to 64 {
 *                                                          use(%A[%t, %j])
 *
 * The iterations keep their order. `unfold` does this to innermost loops, just before they are
 * planned. `unflatten` comes first of all, for any loop that stands for two: one whose counter
 * gives both a quotient and a remainder. */
#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

enum { MOST_SPLITS = 4 };

/* The largest constant that the counter, as it is, is divided by in `a`; 0 if there is none. */
static int64_t find_divisor(Aff a, const Value *iv, AtomKind kind) {
    int64_t largest = 0;
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (!term->lhs)
            continue;
        if (term->kind == kind && aff_is_const(*term->rhs) && aff_coeff(*term->lhs, iv) == 1)
            largest = max64(largest, term->rhs->constant);
        largest = max64(largest, find_divisor(*term->lhs, iv, kind));
    }
    return largest;
}

static int64_t divisor_in(const Op *loop, AtomKind kind) {
    int64_t largest = 0;
    WALK(op, loop) {
        AffList subscripts =
            is_unchecked_access(op) || op->kind == OP_AFFINE_IF ? affs_in(op) : (AffList){0};
        for (int i = 0; i < subscripts.count; i++)
            largest = max64(largest, find_divisor(subscripts.at[i], loop_iv(loop), kind));
    }
    return largest;
}

static AffList settle_all(const Op *op) {
    AffList affs = affs_in(op);
    for (int i = 0; i < affs.count; i++)
        affs.at[i] = facts_settle(facts_in(op->block), affs.at[i]);
    return affs;
}

/* Returns the loop over the blocks, or NULL. */
static Op *split(Op *loop, int64_t divisor) {
    Bounds bounds = loop_bounds(loop);
    if (!is_band_loop(loop) || divisor < 2 || divisor > INT32_MAX || has_plan(loop) ||
        !affs_equal(bounds.lower, AT(aff_const(0))) ||
        facts_trip_count(facts_in(loop->block), bounds).max <= divisor)
        return NULL;
    Op *blocks = tile_loop(loop, INTS(divisor));
    WALK(op, blocks) {
        if (op->kind == OP_AFFINE_IF)
            if_set_conditions(op, settle_all(op));
        else if (is_unchecked_access(op) || op->kind == OP_AFFINE_APPLY)
            op_set_affs(op, settle_all(op));
    }
    return blocks;
}

static bool unfold(Op *loop) {
    int splits = 0;
    for (; splits < MOST_SPLITS; splits++) {
        int64_t divisor = max64(divisor_in(loop, ATOM_FLOORDIV), divisor_in(loop, ATOM_CEILDIV));
        Op *blocks = split(loop, max64(divisor, divisor_in(loop, ATOM_MOD)));
        if (!blocks)
            break;
        loop = only_op(op_body(blocks));
    }
    return splits > 0;
}

/* Only the loops that vectors may run along need it: the innermost, and that along the output. */
static bool unfold_band(const Job *job, Op *first) {
    (void)job;
    OpList band = band_at(first);
    bool changed = false;
    for (int i = band.count - 1; i >= 0; i--) {
        bool is_wanted = i == band.count - 1;
        AccessList all = collect_accesses(band.at[i]);
        for (const Access *a = all.at; a < all.at + all.count; a++)
            is_wanted |= a->is_write && access_stride(a, loop_iv(band.at[i])) == 1;
        changed |= is_wanted && unfold(band.at[i]);
    }
    return changed;
}

bool pass_unfold(const Job *job, Op *func) { return rewrite_bands(job, func, unfold_band); }

/* Either of the two new loops may stand for several in turn. */
static bool unflatten(Op *loop, int splits_left) {
    Op *blocks = splits_left && divisor_in(loop, ATOM_MOD)
                     ? split(loop, divisor_in(loop, ATOM_FLOORDIV))
                     : NULL;
    if (!blocks)
        return false;
    unflatten(only_op(op_body(blocks)), splits_left - 1);
    unflatten(blocks, splits_left - 1);
    return true;
}

bool pass_unflatten(const Job *job, Op *func) {
    bool changed = false;
    OpList loops = op_collect(func, OP_AFFINE_FOR);
    for (int i = loops.count - 1; i >= 0 && !context_out_of_memory(job->ctx); i--)
        changed |= unflatten(loops.at[i], MOST_SPLITS);
    return changed;
}
