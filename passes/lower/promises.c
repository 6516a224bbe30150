/* passes/lower/promises.c: ops by which a program promises something are not taken on trust.
 *
 *   %a, %b = memref.distinct_objects %A, %B  =>  %A, %B: the guard tests for overlap itself
 *   ub.unreachable                           =>  cf.assert false, then a branch that never runs */
#include "passes/lower/lower.h"

static void build_branch_to(Builder *b, Block *target) {
    Op *branch = build_op(b, OP_CF_BR, NO_VALUES, NO_TYPES);
    LIST_PUSH(b->ctx, branch->successors, target);
}

static void lower_promise(Op *op) {
    if (op->kind == OP_UNREACHABLE) {
        Builder b = builder_before(op);
        Value *never = build_int(&b, type_int(b.ctx, 1), 0);
        op_set_attr(build_op(&b, OP_CF_ASSERT, VALUES(never), NO_TYPES), "msg",
                    attr_string(b.ctx, "ub.unreachable was reached"));
        Block *sink = region_add_block(op->block->region, NO_TYPES);
        build_branch_to(&b, sink);
        builder_enter(&b, sink);
        build_branch_to(&b, sink);
    }
    op_replace(op, op_operands(op));
}

static bool is_promise(const Op *op) {
    return op->kind == OP_MEMREF_DISTINCT_OBJECTS || op->kind == OP_UNREACHABLE;
}

bool pass_lower_promises(const Job *job, Op *func) {
    (void)job;
    return lower_each(func, is_promise, lower_promise);
}
