/* codegen/convert.c: conversions between number types, and between f32 and the 16-bit floats. */
#include "codegen/emit.h"

enum { F32_INFINITY = 0x7f800000, F16_INFINITY = 0x7c00, F16_NAN = 0x7e00, F16_REBIAS = 112 << 23 };

/* arith.truncf's `roundingmode`. */
typedef enum { NEAREST_EVEN, DOWNWARD, UPWARD, TOWARD_ZERO, NEAREST_AWAY } Rounding;

static bool has_f16_conversions(const Emitter *e) {
    const Target *target = &e->unit->job->target;
    return e->unit->device || !target_is_x86(target) || target_has(target, "f16c");
}

static LLVMValueRef f16_to_f32(const Emitter *e, LLVMValueRef bits) {
    const Unit *unit = e->unit;
    LLVMTypeRef wide = shaped_like(LLVMTypeOf(bits), unit->f32);
    if (has_f16_conversions(e))
        return LLVMBuildFPExt(e->b, reinterpret(e, bits, LLVMHalfTypeInContext(unit->llvm)), wide,
                              "");
    /* Moved into an f32's fields, the number is 2^112 times too small, subnormals included. */
    bits = resize_int(e, bits, unit->i32, false);
    LLVMValueRef moved = operate_int(e, LLVMShl, operate_int(e, LLVMAnd, bits, 0x7fff), 13);
    LLVMValueRef scaled =
        operate(e, LLVMFMul, reinterpret(e, moved, unit->f32), const_float_like(e, wide, 0x1p112));
    LLVMValueRef finite = reinterpret(e, scaled, unit->i32);
    LLVMValueRef special = operate_int(e, LLVMOr, moved, F32_INFINITY);
    LLVMValueRef is_finite = compare_int(e, LLVMIntULT, moved, F16_INFINITY << 13);
    LLVMValueRef magnitude = select_if(e, is_finite, finite, special);
    LLVMValueRef sign = operate_int(e, LLVMShl, operate_int(e, LLVMAnd, bits, 0x8000), 16);
    return reinterpret(e, operate(e, LLVMOr, magnitude, sign), unit->f32);
}

/* bits >> count, rounded to nearest even. */
static LLVMValueRef shift_rounded(const Emitter *e, LLVMValueRef bits, int count) {
    LLVMValueRef is_odd = operate_int(e, LLVMAnd, operate_int(e, LLVMLShr, bits, count), 1);
    LLVMValueRef biased = operate_int(e, LLVMAdd, bits, (1 << (count - 1)) - 1);
    return operate_int(e, LLVMLShr, operate(e, LLVMAdd, biased, is_odd), count);
}

static LLVMValueRef f32_to_f16(const Emitter *e, LLVMValueRef number) {
    const Unit *unit = e->unit;
    LLVMTypeRef wide = LLVMTypeOf(number), words = shaped_like(wide, unit->i32);
    if (has_f16_conversions(e)) {
        LLVMTypeRef half = shaped_like(wide, LLVMHalfTypeInContext(unit->llvm));
        return reinterpret(e, LLVMBuildFPTrunc(e->b, number, half, ""), unit->i16);
    }
    LLVMValueRef bits = reinterpret(e, number, unit->i32);
    LLVMValueRef magnitude = operate_int(e, LLVMAnd, bits, INT32_MAX);
    LLVMValueRef normal = shift_rounded(e, operate_int(e, LLVMSub, magnitude, F16_REBIAS), 13);
    normal = call_generic(e, "llvm.umin", PARTS(normal, const_int_like(e, words, F16_INFINITY)));
    /* Adding 0.5 rounds to a multiple of 2^-24, which is the spacing of subnormals. */
    LLVMValueRef sum =
        operate(e, LLVMFAdd, reinterpret(e, magnitude, unit->f32), const_float_like(e, wide, 0.5));
    LLVMValueRef subnormal = operate_int(e, LLVMAnd, reinterpret(e, sum, unit->i32), 0x7ff);
    LLVMValueRef is_subnormal = compare_int(e, LLVMIntULT, magnitude, F16_REBIAS + (1 << 23));
    LLVMValueRef result = select_if(e, is_subnormal, subnormal, normal);
    LLVMValueRef is_nan = compare_int(e, LLVMIntUGT, magnitude, F32_INFINITY);
    result = select_if(e, is_nan, const_int_like(e, words, F16_NAN), result);
    LLVMValueRef sign = operate_int(e, LLVMAnd, operate_int(e, LLVMLShr, bits, 16), 0x8000);
    return resize_int(e, operate(e, LLVMOr, result, sign), unit->i16, false);
}

static LLVMValueRef f32_to_bf16(const Emitter *e, LLVMValueRef number) {
    LLVMValueRef bits = reinterpret(e, number, e->unit->i32);
    LLVMValueRef rounded = shift_rounded(e, bits, 16);
    LLVMValueRef quiet = operate_int(e, LLVMOr, operate_int(e, LLVMLShr, bits, 16), 0x40);
    LLVMValueRef is_nan = LLVMBuildFCmp(e->b, LLVMRealUNO, number, number, "");
    return resize_int(e, select_if(e, is_nan, quiet, rounded), e->unit->i16, false);
}

LLVMValueRef widen_half(const Emitter *e, const Type *type, LLVMValueRef value) {
    if (type_lane(type)->kind == TYPE_F16)
        return f16_to_f32(e, value);
    if (type_lane(type)->kind != TYPE_BF16)
        return value;
    LLVMValueRef bits = operate_int(e, LLVMShl, resize_int(e, value, e->unit->i32, false), 16);
    return reinterpret(e, bits, e->unit->f32);
}

LLVMValueRef narrow_half(const Emitter *e, const Type *type, LLVMValueRef value) {
    TypeKind kind = type_lane(type)->kind;
    return kind == TYPE_F16    ? f32_to_f16(e, value)
           : kind == TYPE_BF16 ? f32_to_bf16(e, value)
                               : value;
}

Parts widened_operands(const Emitter *e, const Op *op) {
    Parts operands = {0};
    for (int i = 0; i < op->operand_count; i++)
        LIST_PUSH(e->ctx, operands, widen_half(e, op_operand(op, i)->type, operand_of(e, op, i)));
    return operands;
}

static LLVMValueRef cast_float(const Emitter *e, LLVMValueRef number, LLVMTypeRef lane) {
    return LLVMBuildFPCast(e->b, number, shaped_like(LLVMTypeOf(number), lane), "");
}

static LLVMValueRef magnitude_of(const Emitter *e, LLVMValueRef number) {
    return call_generic(e, "llvm.fabs", PARTS(number));
}

/* The bits of the float next to `bits`, on the side of zero, where `rounded` overshot `exact`. */
static LLVMValueRef undo_overshoot(const Emitter *e, LLVMValueRef bits, LLVMValueRef rounded,
                                   LLVMValueRef exact) {
    LLVMValueRef size = magnitude_of(e, rounded);
    LLVMValueRef overshot = LLVMBuildFCmp(e->b, LLVMRealOGT, size, magnitude_of(e, exact), "");
    return operate(e, LLVMSub, bits, resize_int(e, overshot, lane_type(LLVMTypeOf(bits)), false));
}

/* An inexact result gets an odd last bit, so that rounding it again gives what rounding once would.
 */
static LLVMValueRef f64_to_odd_f32(const Emitter *e, LLVMValueRef exact) {
    const Unit *unit = e->unit;
    LLVMValueRef nearest = cast_float(e, exact, unit->f32),
                 back = cast_float(e, nearest, unit->f64);
    LLVMValueRef bits = undo_overshoot(e, reinterpret(e, nearest, unit->i32), back, exact);
    LLVMValueRef inexact = LLVMBuildFCmp(e->b, LLVMRealONE, back, exact, "");
    bits = operate(e, LLVMOr, bits, resize_int(e, inexact, unit->i32, false));
    return reinterpret(e, bits, unit->f32);
}

/* From f32 or f64 to any float type. */
static LLVMValueRef round_to_nearest(const Emitter *e, LLVMValueRef number, const Type *to) {
    if (to->width > 16)
        return cast_float(e, number, llvm_type(e, to));
    bool is_f64 = lane_type(LLVMTypeOf(number)) == e->unit->f64;
    return narrow_half(e, to, is_f64 ? f64_to_odd_f32(e, number) : number);
}

/* The float of type `type` with these bits, in the type of `like`. */
static LLVMValueRef from_bits(const Emitter *e, LLVMValueRef bits, const Type *type,
                              LLVMValueRef like) {
    LLVMValueRef number = widen_half(e, type, reinterpret(e, bits, llvm_type(e, type)));
    return cast_float(e, number, lane_type(LLVMTypeOf(like)));
}

/* Rounds toward zero, then steps away from it where the mode says so. */
static LLVMValueRef round_directed(const Emitter *e, LLVMValueRef exact, const Type *to,
                                   Rounding mode) {
    LLVMValueRef nearest = reinterpret(e, round_to_nearest(e, exact, to), int_type(e, to->width));
    LLVMValueRef inner = undo_overshoot(e, nearest, from_bits(e, nearest, to, exact), exact);
    LLVMValueRef outer = operate_int(e, LLVMAdd, inner, 1);
    LLVMValueRef inner_value = from_bits(e, inner, to, exact), bits = inner;
    if (mode == DOWNWARD || mode == UPWARD) {
        LLVMRealPredicate wrong_side = mode == DOWNWARD ? LLVMRealOGT : LLVMRealOLT;
        bits = select_if(e, LLVMBuildFCmp(e->b, wrong_side, inner_value, exact, ""), outer, inner);
    } else if (mode == NEAREST_AWAY) {
        LLVMValueRef below = operate(e, LLVMFSub, exact, inner_value);
        LLVMValueRef above = operate(e, LLVMFSub, from_bits(e, outer, to, exact), exact);
        bits = select_if(e, LLVMBuildFCmp(e->b, LLVMRealOEQ, below, above, ""), outer, nearest);
    }
    return reinterpret(e, bits, llvm_type(e, to));
}

LLVMValueRef emit_conversion(const Emitter *e, const Op *op, LLVMOpcode opcode) {
    const Type *from = type_lane(op_operand(op, 0)->type), *to = type_lane(op_result(op, 0)->type);
    LLVMTypeRef result = llvm_type(e, op_result(op, 0)->type);
    LLVMValueRef value = operand_of(e, op, 0);
    switch (op->kind) {
    case OP_INDEX_CAST:
    case OP_INDEX_CASTUI:
        return resize_int(e, value, lane_type(result), op->kind == OP_INDEX_CAST);
    case OP_EXTF:
    case OP_TRUNCF: {
        Rounding mode = (Rounding)op_int_attr(op, "roundingmode", NEAREST_EVEN);
        value = widen_half(e, from, value);
        return mode ? round_directed(e, value, to, mode) : round_to_nearest(e, value, to);
    }
    case OP_SITOFP:
    case OP_UITOFP:
        if (to->width == 16)
            result = shaped_like(result, from->width > 24 ? e->unit->f64 : e->unit->f32);
        return round_to_nearest(e, LLVMBuildCast(e->b, opcode, value, result, ""), to);
    case OP_FPTOSI:
    case OP_FPTOUI:
        /* Out of range, LLVM's result is poison, which would slip through a bounds check. */
        value = LLVMBuildCast(e->b, opcode, widen_half(e, from, value), result, "");
        return LLVMBuildFreeze(e->b, value, "");
    default:
        return LLVMBuildCast(e->b, opcode, value, result, "");
    }
}
