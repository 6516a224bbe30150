/* passes/lower/lower.c: what the lowering passes share. */
#include "passes/lower/lower.h"

bool lower_each(Op *func, bool (*applies)(const Op *op), void (*lower)(Op *op)) {
    OpList ops = {0};
    WALK(op, func)
        if (applies(op))
            LIST_PUSH(func->ctx, ops, op);
    for (int i = ops.count - 1; i >= 0 && !context_out_of_memory(func->ctx); i--)
        lower(ops.at[i]);
    return ops.count > 0;
}

ValueList leave_yielding(Builder *b, ValueList values) {
    const Op *owner = b->block->region->op;
    block_set_yield(b->block, values);
    builder_leave(b);
    return op_results(owner);
}

Aff aff_of_operand(Value *value) {
    int64_t constant;
    return value_constant_int(value, &constant) ? aff_const(constant) : aff_var(value);
}

ValueList build_mixed_list(Builder *b, IntList statics, ValueList operands) {
    ValueList values = {0};
    for (int i = 0, next = 0; i < statics.count; i++) {
        Value *value = statics.at[i] == DYNAMIC ? operands.at[next++]
                                                : build_index(b, aff_const(statics.at[i]));
        LIST_PUSH(b->ctx, values, value);
    }
    return values;
}

Value *build_memref_load(Builder *b, Value *memref, ValueList indices) {
    ValueList operands = VALUES(memref);
    LIST_APPEND(b->ctx, operands, indices);
    return build_value(b, OP_MEMREF_LOAD, operands, memref->type->element);
}

void build_memref_store(Builder *b, Value *value, Value *memref, ValueList indices) {
    ValueList operands = VALUES(value, memref);
    LIST_APPEND(b->ctx, operands, indices);
    build_op(b, OP_MEMREF_STORE, operands, NO_TYPES);
}
