/* passes/lower/vector.c: vector ops of any rank become ops on rows, which have rank 1.
 *
 *   %c = arith.addf %a, %b : vector<2x8xf32>  =>  %c0 = arith.addf %a0, %b0 : vector<8xf32>
 *                                                 %c1 = arith.addf %a1, %b1 : vector<8xf32>
 *
 * Rows pass straight from one op to the next. Only a use that needs the whole vector (a call, a
 * yield, a print, a store to a memref of vectors) gets it put together again. Each element is
 * computed by the same operations in the same order as upstream's lowering, so it has its bits. */
#include "ir/dominance.h"
#include "passes/lower/rows.h"

static bool touches_unrolled(const Op *op) {
    for (int i = 0; i < op->operand_count + op->result_count; i++)
        if (is_unrolled(op_value(op, i)->type))
            return true;
    return false;
}

/* Among the ops that back ends know, the forms that they do not. */
static bool has_wide_form(const Op *op) {
    switch (op->kind) {
    case OP_VECTOR_BROADCAST:
    case OP_VECTOR_INSERT:
        return op_operand(op, 0)->type->kind == TYPE_VECTOR;
    case OP_VECTOR_EXTRACT:
        return op_result(op, 0)->type->kind == TYPE_VECTOR;
    case OP_VECTOR_BITCAST:
        return lanes_straddle(op);
    case OP_VECTOR_LOAD:
    case OP_VECTOR_STORE:
        return access_memref(op)->type->element->kind == TYPE_VECTOR;
    default:
        return false;
    }
}

static bool needs_unrolling(const Op *op) {
    if (op_parent(op)->kind == OP_VECTOR_MASK || op->kind == OP_VECTOR_PRINT)
        return false;
    if (op->kind == OP_VECTOR_TRANSFER_READ || op->kind == OP_VECTOR_TRANSFER_WRITE)
        return !is_row_transfer(op);
    if (op_in_dialect(op, "vector"))
        return op_has(op, LOWERED) || has_wide_form(op) || touches_unrolled(op);
    return (op_has(op, LANEWISE) || op->kind == OP_AFFINE_VECTOR_LOAD ||
            op->kind == OP_AFFINE_VECTOR_STORE) &&
           touches_unrolled(op);
}

/* Each op comes after those that define its operands. */
static void collect(const Op *parent, OpList *ops) {
    for (int i = 0; i < parent->region_count; i++) {
        BlockList blocks = dominance_order(parent->ctx, &parent->regions[i]);
        for (int j = 0; j < blocks.count; j++) {
            FOR_EACH_OP(op, blocks.at[j]) {
                if (needs_unrolling(op))
                    LIST_PUSH(op->ctx, *ops, op);
                collect(op, ops);
            }
        }
    }
}

/* The same op once for each row. A scalar operand, such as a select's condition, goes to all. */
static void unroll_rowwise(Unroller *u, Op *op) {
    Context *ctx = op->ctx;
    TypeList types = {0};
    for (int i = 0; i < op->result_count; i++)
        LIST_PUSH(ctx, types, row_type(op_result(op, i)->type));
    ValueList *results = NEW_ARRAY(ctx, ValueList, op->result_count);
    for (int64_t row = 0; row < row_count(op_result(op, 0)->type); row++) {
        ValueList operands = op_operands(op);
        for (int i = 0; i < operands.count; i++)
            operands.at[i] = row_of(u, operands.at[i], row);
        Op *copy = build_op(&u->b, op->kind, operands, types);
        copy->attrs = (AttrDict){op->attrs.at, op->attrs.count, 0};
        for (int i = 0; i < op->result_count; i++)
            LIST_PUSH(ctx, results[i], op_result(copy, i));
    }
    for (int i = 0; i < op->result_count; i++)
        define_rows(u, op_result(op, i), results[i]);
}

/* Returns the op that was masked, now outside the vector.mask; NULL if there was none. */
static Op *unwrap_mask(Op *mask) {
    Op *inner = op_body(mask)->first == op_body(mask)->last ? NULL : op_body(mask)->first;
    Builder b = builder_before(mask);
    ValueList results = splice_block(&b, op_body(mask), NO_VALUES);
    Value *passthru = mask->operand_count > 1 ? op_operand(mask, 1) : NULL;
    if (inner && inner->kind == OP_VECTOR_GATHER) {
        b = builder_before(inner);
        if (!passthru)
            passthru = build_constant(&b, attr_zero(results.at[0]->type));
        op_set_operand(inner, inner->operand_count - 2, op_operand(mask, 0));
        op_set_operand(inner, inner->operand_count - 1, passthru);
    } else if (passthru) {
        inner = build_select(&b, op_operand(mask, 0), results.at[0], passthru)->op;
        results = op_results(inner);
    }
    op_replace(mask, results);
    return inner;
}

/* Rearranging a vector may take a step for each element. */
static bool is_small_enough(const Op *op) {
    for (int i = 0; i < op->operand_count + op->result_count; i++) {
        const Type *type = op_value(op, i)->type;
        if (type->kind == TYPE_VECTOR && !check_unrolled_size(op, (double)type_element_count(type)))
            return false;
    }
    return true;
}

/* Whatever still uses a whole result gets one made of its rows. */
static void retire(Unroller *u, Op *op) {
    Builder b = builder_before(op);
    for (int i = 0; i < op->result_count; i++) {
        Value *result = op_result(op, i);
        if (result->uses)
            value_replace_uses(result, build_whole(&b, result->type, rows_of(u, result)));
    }
    op_erase(op);
}

bool pass_lower_vector(const Job *job, Op *func) {
    OpList ops = {0};
    collect(func, &ops);

    Unroller u = {.job = job};
    for (int i = 0; i < ops.count; i++) {
        if (diag_error_count(job->ctx))
            return true;
        u.mask = ops.at[i]->kind == OP_VECTOR_MASK ? op_operand(ops.at[i], 0) : NULL;
        Op *op = ops.at[i] = u.mask ? unwrap_mask(ops.at[i]) : ops.at[i];
        if (!op || !is_small_enough(op))
            continue;
        u.b = builder_before(op);
        if (!unroll_shape_op(&u, op) && !unroll_reduction_op(&u, op) && !unroll_memory_op(&u, op))
            unroll_rowwise(&u, op);
    }
    /* Users first, so that only real uses are left by the time that their producer's turn comes. */
    for (int i = ops.count - 1; i >= 0 && !diag_error_count(job->ctx); i--)
        if (ops.at[i])
            retire(&u, ops.at[i]);
    return ops.count > 0;
}
