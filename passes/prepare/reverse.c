/* passes/prepare/reverse.c: turn round a loop that walks its arrays backwards.
 *
 *   affine.for %i = 0 to %n {                   affine.for %i = 0 to %n {
 *     B[%n - 1 - %i] = f(A[%n - 1 - %i])   =>     B[%i] = f(A[%i])
 *
 * Vectors then need no shuffles. Legal when the loop carries no dependence, apart from reductions
 * whose order is free. */
#include "passes/analysis/dependence.h"
#include "passes/rewrite/edit.h"

static bool walks_backwards(Op *loop) {
    AccessList all = collect_accesses(loop);
    int votes = 0;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        int64_t stride = access_stride(a, loop_iv(loop));
        votes += (stride == -1) - (stride == 1);
    }
    return votes > 0;
}

static bool reverse(const Job *job, Op *loop) {
    (void)job;
    Bounds bounds = loop_bounds(loop);
    if (!is_band_loop(loop) || bounds.lower.count != 1 || bounds.upper.count != 1 ||
        !walks_backwards(loop) || has_plan(loop))
        return false;
    Nest nest = analyze_nest(loop);
    if (nest.obstacle || carried_dependence(&nest, loop, true))
        return false;
    Value *iv = loop_iv(loop);
    substitute(iv, aff_add(aff_add(bounds.lower.at[0], bounds.upper.at[0]), aff_not(aff_var(iv))));
    diag_remark(loop->ctx, loop->loc, "loop %s is turned round", value_label(iv));
    return true;
}

bool pass_reverse(const Job *job, Op *func) {
    return rewrite_each(job, op_collect(func, OP_AFFINE_FOR), reverse);
}
