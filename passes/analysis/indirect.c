/* passes/analysis/indirect.c: what stays regular in a subscript that depends on data. */
#include "passes/analysis/indirect.h"
#include "passes/pass.h"

enum { DEEPEST_SUM = 4, MOST_VISITS = 64 };

bool is_indirect(const Op *op) {
    return op->kind == OP_MEMREF_LOAD || op->kind == OP_MEMREF_STORE ||
           ((op->kind == OP_AFFINE_LOAD || op->kind == OP_AFFINE_STORE) &&
            op_attr(op, ATTR_CHECKED));
}

bool contains_indirect(const Op *root) {
    WALK(op, root)
        if (is_indirect(op))
            return true;
    return false;
}

static Aff read_sum(Value *index, int depth) {
    if (!depth || !(value_is(index, OP_ADDI) || value_is(index, OP_SUBI)))
        return aff_of(index);
    Aff a = read_sum(op_operand(index->op, 0), depth - 1);
    Aff b = read_sum(op_operand(index->op, 1), depth - 1);
    return value_is(index, OP_ADDI) ? aff_add(a, b) : aff_sub(a, b);
}

AffList indirect_subscripts(const Op *op) {
    if (op_is_affine_access(op))
        return op_affs(op);
    AffList subscripts = {0};
    for (int i = op_has(op, WRITES) ? 2 : 1; i < op->operand_count; i++)
        LIST_PUSH(op->ctx, subscripts, read_sum(op_operand(op, i), DEEPEST_SUM));
    return subscripts;
}

/* The loops inside `loop` are taken to be at the same place in each of its iterations. */
static bool is_invariant(const Value *value, const Op *loop, int *visits) {
    if (!value_is_inside(value, loop) || iv_loop(value))
        return value != loop_iv(loop);
    const Op *op = value->op;
    if (!op || ++*visits > MOST_VISITS || !op_has(op, PURE | MAY_FAULT | READS) ||
        (op_has(op, READS) && op_may_write(loop, access_memref(op), false)))
        return false;
    for (int i = 0; i < op->operand_count; i++)
        if (!is_invariant(op_operand(op, i), loop, visits))
            return false;
    return true;
}

bool is_steady(Aff a, const Op *loop) {
    ValueList values = {0};
    aff_collect_values(a, &values);
    for (int i = 0, visits = 0; i < values.count; i++)
        if (values.at[i] != loop_iv(loop) && !is_invariant(values.at[i], loop, &visits))
            return false;
    return true;
}

int64_t indirect_stride(const Op *op, const Op *loop) {
    Access access = {.memref = access_memref(op), .is_affine = true};
    access.subscripts = indirect_subscripts(op);
    for (int i = 0; i < access.subscripts.count; i++)
        if (!is_steady(access.subscripts.at[i], loop))
            return DYNAMIC;
    return access_stride(&access, loop_iv(loop));
}
