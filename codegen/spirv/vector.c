/* codegen/spirv/vector.c: constants, and the ops that move lanes about. A GPU thread is scalar, so
 * a vector is just a list of registers, and most of these emit nothing. */
#include "codegen/spirv/emit.h"

/* The lanes of all the operands, one after another. */
static Lanes concatenate(Emitter *e, const Op *op) {
    Lanes all = {0};
    for (int i = 0; i < op->operand_count; i++) {
        Lanes operand = spv_lanes(e, op_operand(op, i));
        for (int lane = 0; lane < operand.count; lane++)
            LIST_PUSH(e->ctx, all, operand.at[lane]);
    }
    return all;
}

/* Whether a vector.extract or vector.insert names this lane. */
static Reg is_position(Emitter *e, const Op *op, int lane) {
    IntList position = op_ints_attr(op, "static_position");
    if (!position.count || position.at[0] != DYNAMIC)
        return spv_bits(e->s, REG_BOOL, !position.count || position.at[0] == lane);
    return spv_int_op(e->s, SpvOpIEqual, spv_reg(e, op_operand(op, op->operand_count - 1)), lane);
}

static void extract(Emitter *e, const Op *op, Lanes out) {
    Lanes in = spv_lanes(e, op_operand(op, 0));
    for (int lane = 0; lane < out.count; lane++)
        out.at[lane] = in.at[lane];
    for (int lane = out.count; lane < in.count; lane++)
        out.at[0] = spv_select(e->s, is_position(e, op, lane), in.at[lane], out.at[0]);
}

static void insert(Emitter *e, const Op *op, Lanes out) {
    Lanes fresh = spv_lanes(e, op_operand(op, 0)), old = spv_lanes(e, op_operand(op, 1));
    for (int lane = 0; lane < out.count; lane++)
        out.at[lane] =
            spv_select(e->s, is_position(e, op, lane), fresh.at[lane % fresh.count], old.at[lane]);
}

static Reg reduce(Emitter *e, const Op *op) {
    const Type *type = op_result(op, 0)->type;
    OpKind combiner = combiner_of_kind(op_attr(op, "kind"), type);
    Lanes in = spv_lanes(e, op_operand(op, 0));
    bool has_start = op->operand_count > 1;
    Reg total = has_start ? spv_reg(e, op_operand(op, 1)) : in.at[0];
    for (int lane = !has_start; lane < in.count; lane++)
        total = spv_arithmetic(e, combiner, type, total, in.at[lane]);
    return total;
}

/* Each result lane gathers the pieces of source lanes that its bits cover. */
static void reinterpret(Emitter *e, const Op *op, Lanes out) {
    Spv *s = e->s;
    const Type *from = op_operand(op, 0)->type->element, *to = op_result(op, 0)->type->element;
    Lanes in = spv_lanes(e, op_operand(op, 0));
    RegKind kind = from->width > 32 || to->width > 32 ? REG_U64 : REG_U32;
    for (int lane = 0; lane < out.count; lane++) {
        Reg bits = spv_bits(s, kind, 0);
        int start = lane * to->width;
        for (int i = start / from->width; i * from->width < start + to->width; i++) {
            Reg piece = spv_resize(s, spv_to_bits(e, in.at[i], from), kind);
            int shift = i * from->width - start;
            piece = shift > 0 ? spv_int_op(s, SpvOpShiftLeftLogical, piece, shift)
                              : spv_int_op(s, SpvOpShiftRightLogical, piece, -shift);
            bits = spv_binary(s, SpvOpIAdd, bits, piece);
        }
        out.at[lane] = spv_from_bits(e, bits, to);
    }
}

/* The ops whose result is a simple function of the lane's number. Its id is 0 for any other. */
static Reg generate_lane(Emitter *e, const Op *op, Lanes in, int lane) {
    switch (op->kind) {
    case OP_CONSTANT: {
        const Attr *value = op_attr(op, "value");
        return spv_constant(e, value->kind == ATTR_DENSE ? attr_dense_element(value, lane) : value);
    }
    case OP_POISON:
    case OP_UNDEF:
        return spv_bits(e->s, reg_kind_of(e, type_lane(op_result(op, 0)->type)), 0);
    case OP_VECTOR_BROADCAST:
    case OP_VECTOR_FROM_ELEMENTS:
        return in.at[lane % in.count];
    case OP_VECTOR_SHUFFLE:
        return in.at[max64(op_ints_attr(op, "mask").at[lane], 0)];
    default:
        return (Reg){0};
    }
}

bool spv_emit_vector(Emitter *e, const Op *op) {
    if (op->result_count != 1)
        return false;
    Lanes out = spv_define(e, op_result(op, 0));
    switch (op->kind) {
    case OP_VECTOR_EXTRACT:
        extract(e, op, out);
        return true;
    case OP_VECTOR_INSERT:
        insert(e, op, out);
        return true;
    case OP_VECTOR_REDUCTION:
        out.at[0] = reduce(e, op);
        return true;
    case OP_VECTOR_BITCAST:
        reinterpret(e, op, out);
        return true;
    default: {
        Lanes in = concatenate(e, op);
        for (int lane = 0; lane < out.count; lane++)
            out.at[lane] = generate_lane(e, op, in, lane);
        return out.at[0].id != 0;
    }
    }
}
