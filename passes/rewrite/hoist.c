/* passes/rewrite/hoist.c: compute once what a loop would compute alike in every iteration.
 *
 *   affine.for %j {                       %r = arith.divf %one, %sum
 *     %r = arith.divf %one, %sum    =>    affine.for %j {
 *
 * Legal for a load when the loop is sure to run and writes nothing that it could read. */
#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

static bool is_invariant(const Op *op, const Op *loop) {
    for (int i = 0; i < op->operand_count; i++)
        if (value_is_inside(op_operand(op, i), loop))
            return false;
    return op_has(op, PURE) || (op->kind == OP_AFFINE_LOAD && is_unchecked_access(op) &&
                                !op_may_write(loop, access_memref(op), false) &&
                                facts_trip_count(facts_in(loop->block), loop_bounds(loop)).min > 0);
}

bool pass_hoist(const Job *job, Op *func) {
    (void)job;
    bool changed = false;
    OpList loops = op_collect(func, OP_AFFINE_FOR);
    for (int i = loops.count - 1; i >= 0; i--) {
        Op *loop = loops.at[i];
        FOR_EACH_OP(op, op_body(loop)) {
            if (op_attr(loop, PLAN_PARALLEL) || !is_invariant(op, loop))
                continue; /* the parallel loops must stay a band */
            op_move_before(op, loop);
            changed = true;
        }
    }
    return changed;
}
