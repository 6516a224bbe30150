/* passes/rewrite/bypass.c: write an array that no cache could hold straight to memory.
 *
 *   affine.for %i = 0 to 67108864 step 8 {       affine.for %i = 0 to 67108864 step 8 {
 *     affine.vector_store %y, %Y[%i]       =>      affine.vector_store %y, %Y[%i] {weft.bypass}
 *   }                                            }
 *                                                "weft.fence"()
 *
 * An ordinary store first reads its cache line, which is a third of the traffic of a copy. This
 * pays only where whole lines are written in turn, and nothing has read them. Such stores reach
 * other threads in any order, so each thread ends its part with a fence. */
#include "passes/rewrite/edit.h"
#include "passes/rewrite/streams.h"

/* The loop that is the store's thread's part of its nest: a task, or the outermost. */
static Op *outermost_loop(Op *op) {
    Op *task = op_enclosing(op, OP_AFFINE_PARALLEL);
    while (!task && op_parent(op)->kind != OP_FUNC)
        op = op_parent(op);
    return task ? task : op;
}

static bool bypass(const Job *job, Op *store) {
    Op *nest = outermost_loop(store);
    if (!is_beyond_caches(job, access_memref(store)) || !streamed_bytes(job, store) ||
        op_reads(nest, access_memref(store)))
        return false;
    op_set_attr(store, ATTR_BYPASS, attr_unit(job->ctx));
    Op *end = nest->kind == OP_AFFINE_PARALLEL ? op_body(nest)->last->prev : nest;
    if (end->kind != OP_FENCE && end->next->kind != OP_FENCE) {
        Builder b = builder_after(end);
        build_op(&b, OP_FENCE, NO_VALUES, NO_TYPES);
        diag_remark(job->ctx, store->loc, "%s is written past the caches",
                    value_label(access_memref(store)));
    }
    return true;
}

bool pass_bypass(const Job *job, Op *func) {
    return rewrite_each(job, op_collect(func, OP_AFFINE_VECTOR_STORE), bypass);
}
