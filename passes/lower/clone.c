/* passes/lower/clone.c: the one op of its dialect that upstream's deallocation leaves behind.
 *
 *   %b = bufferization.clone %a  =>  %b = memref.alloc(memref.dim %a)
 *                                    memref.copy %a, %b
 *
 * Neither buffer may be written afterwards, so a copy is one of the meanings that it allows. */
#include "passes/lower/lower.h"

static void lower_clone(Op *op) {
    Builder b = builder_before(op);
    Value *source = op_operand(op, 0);
    const Type *dense = type_row_major(source->type);
    ValueList sizes = {0};
    for (int axis = 0; axis < dense->rank; axis++)
        if (dense->shape[axis] == DYNAMIC)
            LIST_PUSH(b.ctx, sizes, build_index(&b, build_dim(&b, source, axis)));
    Value *copy = build_value(&b, OP_MEMREF_ALLOC, sizes, dense);
    op_set_segments(copy->op, INTS(sizes.count, 0));
    build_op(&b, OP_MEMREF_COPY, VALUES(source, copy), NO_TYPES);
    if (copy->type != op_result(op, 0)->type)
        copy = build_value(&b, OP_MEMREF_CAST, VALUES(copy), op_result(op, 0)->type);
    op_replace(op, VALUES(copy));
}

static bool is_clone(const Op *op) { return op->kind == OP_BUFFERIZATION_CLONE; }

bool pass_lower_clone(const Job *job, Op *func) {
    (void)job;
    return lower_each(func, is_clone, lower_clone);
}
