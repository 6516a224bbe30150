/* ir/results.c: changing what a loop or a branch carries and yields. */
#include "ir/results.h"

Op *with_results(Op *op, ValueList operands, TypeList types) {
    Builder b = builder_before(op);
    Op *fresh = build_region_op(&b, op->kind, operands, types, op->region_count);
    fresh->attrs = op->attrs;
    for (int r = 0; r < op->region_count; r++) {
        if (op_block(op, r))
            region_append(&fresh->regions[r], op_block(op, r));
        op->regions[r].blocks = (BlockList){0};
    }
    if (op->kind == OP_AFFINE_FOR) {
        IntList old = op_ints_attr(op, "operandSegmentSizes");
        op_set_attr(fresh, "operandSegmentSizes",
                    attr_ints(op->ctx, 32, INTS(old.at[0], old.at[1], types.count)));
    }
    return fresh;
}

Op *add_result(Op *op, Value *initial) {
    Context *ctx = op->ctx;
    ValueList operands = op_operands(op);
    TypeList types = value_types(ctx, op_results(op));
    LIST_PUSH(ctx, types, initial->type);
    if (!op_is_if(op))
        LIST_PUSH(ctx, operands, initial);
    Op *fresh = with_results(op, operands, types);
    op_replace(op, op_results(fresh));
    for (int r = 0; r < fresh->region_count; r++) {
        if (!op_block(fresh, r)) {
            Builder b = {ctx, region_add_block(&fresh->regions[r], NO_TYPES), NULL, fresh->loc};
            build_op(&b, op_body(fresh)->last->kind, NO_VALUES, NO_TYPES);
        }
        Block *block = op_block(fresh, r);
        ValueList yielded = op_operands(block->last);
        LIST_PUSH(ctx, yielded, op_is_if(op) ? initial : block_add_arg(block, initial->type));
        block_set_yield(block, yielded);
    }
    return fresh;
}

static ValueList without(Context *ctx, ValueList values, int index) {
    ValueList rest = {0};
    for (int i = 0; i < values.count; i++)
        if (i != index)
            LIST_PUSH(ctx, rest, values.at[i]);
    return rest;
}

Op *remove_result(Op *op, int index) {
    Context *ctx = op->ctx;
    for (int r = 0; r < op->region_count; r++) {
        Block *block = op_block(op, r);
        block_set_yield(block, without(ctx, op_operands(block->last), index));
        block->args = without(ctx, block->args, index + 1);
        for (int i = 0; i < block->args.count; i++)
            block->args.at[i]->index = i;
    }
    int init = op_is_if(op) ? -1 : op->operand_count - op->result_count + index;
    ValueList kept = without(ctx, op_results(op), index);
    Op *fresh = with_results(op, without(ctx, op_operands(op), init), value_types(ctx, kept));
    for (int i = 0; i < kept.count; i++) {
        op_result(fresh, i)->name = kept.at[i]->name;
        value_replace_uses(kept.at[i], op_result(fresh, i));
    }
    op_erase(op);
    return fresh;
}

bool variable_add(Variable *variable, const Op *access, const Block *block) {
    for (const Op *op = access;; op = op_parent(op)) {
        if (op != access && !op_is_for(op) && !op_is_if(op) && op->kind != OP_SCF_WHILE)
            return false;
        map_put(op->ctx, &variable->holders, op, op);
        if (op_has(access, WRITES))
            map_put(op->ctx, &variable->writers, op, op);
        if (op->block == block)
            return true;
    }
}

Value *variable_carry(const Variable *variable, Op *op, Value *held) {
    if (!map_get(&variable->holders, op))
        return held;
    bool writes = map_get(&variable->writers, op);
    if (!op->region_count) {
        held = writes ? op_operand(op, 0) : held;
        op_replace(op, VALUES(held));
        return held;
    }
    op = writes ? add_result(op, held) : op;
    for (int r = 0; r < op->region_count && op_block(op, r); r++) {
        Block *block = op_block(op, r);
        Value *current = writes && !op_is_if(op) ? LIST_LAST(block->args) : held;
        if (current != held)
            current->name = variable->name;
        FOR_EACH_OP(inner, block)
            current = variable_carry(variable, inner, current);
        if (writes)
            op_set_operand(block->last, block->last->operand_count - 1, current);
    }
    return writes ? op_result(op, op->result_count - 1) : held;
}
