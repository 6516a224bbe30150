/* passes/rewrite/ahead.c: prefetch what a load will read some way on.
 *
 *   affine.load %B[%k, %j] {weft.ahead = [0, 96]}    =>    affine.prefetch %B[%k, %j + 96]
 *                                                          affine.load %B[%k, %j]
 *
 * The prefetch stays among the arithmetic when `pack` takes the load away, so that a later copy
 * finds its source in L2. It cannot fault, and changes no result. */
#include "passes/rewrite/streams.h"

static bool fetch_ahead(const Job *job, Op *load) {
    (void)job;
    IntList offsets = take_ints(load, PLAN_AHEAD, INT32_MIN, INT32_MAX);
    if (load->kind != OP_AFFINE_LOAD || offsets.count != access_memref(load)->type->rank)
        return false;
    AffList at = op_affs(load);
    for (int i = 0; i < at.count; i++)
        at.at[i] = aff_plus(at.at[i], offsets.at[i]);
    Builder b = builder_before(load);
    build_prefetch(&b, access_memref(load), at, INTO_L2);
    return true;
}

bool pass_ahead(const Job *job, Op *func) {
    return rewrite_each(job, ops_with_attr(func, PLAN_AHEAD), fetch_ahead);
}
