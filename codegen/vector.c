/* codegen/vector.c: vector ops that touch no memory. A vector of higher rank is an array of rows,
 * and one of rank 0 has one lane. */
#include "codegen/emit.h"

static int lanes_of(const Emitter *e, const Value *vector) {
    return lane_count(llvm_type(e, vector->type));
}

/* A position outside the vector, which upstream leaves undefined, means the last lane. */
static LLVMValueRef lane_position(const Emitter *e, const Op *op, IntList position,
                                  LLVMValueRef row) {
    LLVMValueRef last = const_i64(e, lane_count(LLVMTypeOf(row)) - 1);
    if (!position.count)
        return last;
    if (position.at[0] != DYNAMIC)
        return position.at[0] < 0 ? last : const_i64(e, position.at[0]);
    return call_generic(e, "llvm.umin", PARTS(operand_of(e, op, op->operand_count - 1), last));
}

static IntList without_first(IntList list) { return (IntList){list.at + 1, list.count - 1, 0}; }

static LLVMValueRef extract(const Emitter *e, const Op *op, LLVMValueRef from, IntList position) {
    if (!position.count && op_result(op, 0)->type->kind == TYPE_VECTOR)
        return from;
    if (lane_count(LLVMTypeOf(from)))
        return LLVMBuildExtractElement(e->b, from, lane_position(e, op, position, from), "");
    LLVMValueRef part = LLVMBuildExtractValue(e->b, from, (unsigned)max64(position.at[0], 0), "");
    return extract(e, op, part, without_first(position));
}

static LLVMValueRef insert(const Emitter *e, const Op *op, LLVMValueRef into, IntList position) {
    LLVMValueRef value = operand_of(e, op, 0);
    if (!position.count && op_operand(op, 0)->type->kind == TYPE_VECTOR)
        return value;
    if (lane_count(LLVMTypeOf(into)))
        return LLVMBuildInsertElement(e->b, into, value, lane_position(e, op, position, into), "");
    unsigned index = (unsigned)max64(position.at[0], 0);
    if (position.count > 1)
        value =
            insert(e, op, LLVMBuildExtractValue(e->b, into, index, ""), without_first(position));
    return LLVMBuildInsertValue(e->b, into, value, index, "");
}

/* LLVM wants operands of one length. */
static LLVMValueRef shuffle(const Emitter *e, const Op *op) {
    int first = lanes_of(e, op_operand(op, 0));
    int longest = (int)max64(first, lanes_of(e, op_operand(op, 1)));
    IntList given = op_ints_attr(op, "mask"), mask = {0};
    for (int i = 0; i < given.count; i++)
        LIST_PUSH(e->ctx, mask,
                  given.at[i] < first ? max64(given.at[i], 0) : given.at[i] - first + longest);
    LLVMValueRef lhs = slice_lanes(e, operand_of(e, op, 0), 0, longest);
    return shuffle_lanes(e, lhs, slice_lanes(e, operand_of(e, op, 1), 0, longest), mask);
}

/* The vector's length is a power of two. */
static LLVMValueRef reduce_by_halves(const Emitter *e, OpKind combiner, const Type *element,
                                     LLVMValueRef vector) {
    for (int half = lane_count(LLVMTypeOf(vector)) / 2; half; half /= 2) {
        LLVMValueRef low = slice_lanes(e, vector, 0, half);
        vector = emit_binary(e, combiner, element, low, slice_lanes(e, vector, half, half));
    }
    return lane_of(e, vector, 0);
}

static LLVMValueRef reduce(const Emitter *e, const Op *op) {
    const Value *vector = op_operand(op, 0);
    const Type *element = op_result(op, 0)->type;
    OpKind combiner = combiner_of_kind(op_attr(op, "kind"), element);
    bool in_order =
        (combiner == OP_ADDF || combiner == OP_MULF) && !(op_fastmath(op) & FASTMATH_REASSOC);
    LLVMValueRef result = op->operand_count > 1 ? operand_of(e, op, 1) : NULL;
    if (!result && in_order)
        result = llvm_constant(e, element, attr_float(element, combiner == OP_MULF));
    for (int first = 0, rest = lanes_of(e, vector); rest;) {
        int count =
            in_order ? 1 : (int)min64(1 << (31 - __builtin_clz((unsigned)rest)), LONGEST_PIECE);
        LLVMValueRef part =
            reduce_by_halves(e, combiner, element, some_lanes(e, vector, (Lanes){first, count}));
        result = result ? emit_binary(e, combiner, element, result, part) : part;
        first += count;
        rest -= count;
    }
    return result;
}

/* The bound is clamped as a scalar, so that the lanes are compared in 32 bits. */
static LLVMValueRef prefix_mask(const Emitter *e, LLVMValueRef count, int lanes) {
    count =
        index_min(e, index_max(e, count, const_i64(e, 0)), const_i64(e, e->window.first + lanes));
    LLVMValueRef bound = splat(e, resize_int(e, count, e->unit->i32, true), lanes);
    return compare(e, LLVMIntSLT, const_iota(e, e->unit->i32, e->window.first, lanes), bound);
}

static LLVMValueRef compute(const Emitter *e, const Op *op) {
    const Value *result = op_result(op, 0);
    switch (op->kind) {
    case OP_VECTOR_BROADCAST:
        return splat(e, operand_of(e, op, 0), lanes_of(e, result));
    case OP_VECTOR_EXTRACT: {
        IntList position = op_ints_attr(op, "static_position");
        if (is_in_pieces(e, op_operand(op, 0)->type) && position.count && position.at[0] >= 0)
            return lane_of(e, some_lanes(e, op_operand(op, 0), (Lanes){(int)position.at[0], 1}), 0);
        return extract(e, op, operand_of(e, op, 0), position);
    }
    case OP_VECTOR_INSERT:
        return insert(e, op, operand_of(e, op, 1), op_ints_attr(op, "static_position"));
    case OP_VECTOR_SHUFFLE:
        return shuffle(e, op);
    case OP_VECTOR_BITCAST:
        return LLVMBuildBitCast(e->b, operand_of(e, op, 0), llvm_type(e, result->type), "");
    case OP_VECTOR_REDUCTION:
        return reduce(e, op);
    case OP_VECTOR_CREATE_MASK:
        return prefix_mask(e, operand_of(e, op, 0), lanes_of(e, result));
    case OP_VECTOR_CONSTANT_MASK:
        return prefix_mask(e, const_i64(e, op_ints_attr(op, "mask_dim_sizes").at[0]),
                           lanes_of(e, result));
    case OP_VECTOR_STEP:
        return const_iota(e, llvm_type(e, result->type->element), 0, lanes_of(e, result));
    case OP_VECTOR_FROM_ELEMENTS:
        return vector_of(e, values_of(e, op_operands(op)));
    default:
        return NULL;
    }
}

bool emit_vector_op(Emitter *e, const Op *op) {
    if (op->kind == OP_VECTOR_PRINT) {
        emit_print(e, op);
        return true;
    }
    if (op->kind == OP_VECTOR_TO_ELEMENTS) {
        for (int i = 0; i < op->result_count; i++)
            bind_value(e, op_result(op, i), lane_of(e, operand_of(e, op, 0), i));
        return true;
    }
    LLVMValueRef result = op->result_count ? compute(e, op) : NULL;
    if (result)
        bind_result(e, op, result);
    return result != NULL;
}
