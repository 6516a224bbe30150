/* codegen/arith.c: the arith and complex dialects. Integers wrap, whatever an op's overflow flags
 * promise: a subscript must be a number, not LLVM's poison, for its check to mean anything. */
#include "codegen/emit.h"

static const LLVMOpcode llvm_opcode[OP_COUNT] = {
#define OP(id, spelling, syntax, types, traits, llvm) [OP_##id] = (LLVMOpcode)(llvm),
#include "ir/ops.def"
#undef OP
};

static const char *const extremum_intrinsic[OP_COUNT] = {
    [OP_MAXSI] = "llvm.smax",     [OP_MAXUI] = "llvm.umax",       [OP_MINSI] = "llvm.smin",
    [OP_MINUI] = "llvm.umin",     [OP_MAXIMUMF] = "llvm.maximum", [OP_MINIMUMF] = "llvm.minimum",
    [OP_MAXNUMF] = "llvm.maxnum", [OP_MINNUMF] = "llvm.minnum",
};

LLVMValueRef with_fastmath(const Emitter *e, LLVMValueRef value) {
    _Static_assert((int)FASTMATH_REASSOC == LLVMFastMathAllowReassoc &&
                       (int)FASTMATH_CONTRACT == LLVMFastMathAllowContract &&
                       (int)FASTMATH_FAST == LLVMFastMathAll,
                   "the flags are numbered alike");
    if (LLVMIsAInstruction(value) && LLVMCanValueUseFastMathFlags(value))
        LLVMSetFastMathFlags(value, op_fastmath(e->op));
    return value;
}

LLVMValueRef emit_binary(const Emitter *e, OpKind kind, const Type *type, LLVMValueRef lhs,
                         LLVMValueRef rhs) {
    lhs = widen_half(e, type, lhs);
    rhs = widen_half(e, type, rhs);
    LLVMValueRef result = extremum_intrinsic[kind]
                              ? call_generic(e, extremum_intrinsic[kind], PARTS(lhs, rhs))
                              : operate(e, llvm_opcode[kind], lhs, rhs);
    return narrow_half(e, type, with_fastmath(e, result));
}

static LLVMValueRef shift(const Emitter *e, const Op *op) {
    LLVMValueRef count = operand_of(e, op, 1);
    LLVMValueRef result = operate(e, llvm_opcode[op->kind], operand_of(e, op, 0), count);
    int width = type_lane(op_result(op, 0)->type)->width;
    bool in_range = LLVMIsConstant(count) && is_all_ones(compare_int(e, LLVMIntULT, count, width));
    return in_range ? result : LLVMBuildFreeze(e->b, result, "");
}

/* The most negative number over -1 wraps, as other overflows do, where the instruction would trap.
 */
static LLVMValueRef divide_signed(const Emitter *e, LLVMOpcode opcode, LLVMValueRef lhs,
                                  LLVMValueRef rhs) {
    LLVMTypeRef type = LLVMTypeOf(rhs);
    if (lane_type(type) == e->unit->i1)
        return opcode == LLVMSDiv ? lhs : LLVMConstNull(type);
    LLVMValueRef negates = compare_int(e, LLVMIntEQ, rhs, -1);
    LLVMValueRef result =
        operate(e, opcode, lhs, select_if(e, negates, const_int_like(e, type, 1), rhs));
    if (opcode == LLVMSRem || LLVMIsNull(negates))
        return result;
    return select_if(e, negates, LLVMBuildNeg(e->b, lhs, ""), result);
}

static LLVMValueRef divide(Emitter *e, const Op *op) {
    LLVMValueRef lhs = operand_of(e, op, 0), rhs = operand_of(e, op, 1);
    emit_check(e, no_lane_set(e, compare_int(e, LLVMIntEQ, rhs, 0)), FAULT_DIVISION,
               arena_format(e->ctx, "%s: division by zero", op_name(op)), NO_PARTS);
    if (op->kind == OP_DIVUI || op->kind == OP_REMUI)
        return operate(e, llvm_opcode[op->kind], lhs, rhs);
    if (op->kind == OP_DIVSI || op->kind == OP_REMSI)
        return divide_signed(e, llvm_opcode[op->kind], lhs, rhs);

    bool is_signed = op->kind != OP_CEILDIVUI, is_floor = op->kind == OP_FLOORDIVSI;
    LLVMValueRef quotient =
        is_signed ? divide_signed(e, LLVMSDiv, lhs, rhs) : operate(e, LLVMUDiv, lhs, rhs);
    LLVMValueRef adjust = compare(e, LLVMIntNE, operate(e, LLVMMul, quotient, rhs), lhs);
    if (is_signed) {
        LLVMValueRef signs = operate(e, LLVMXor, lhs, rhs);
        adjust = both(e, adjust, compare_int(e, is_floor ? LLVMIntSLT : LLVMIntSGE, signs, 0));
    }
    adjust = resize_int(e, adjust, lane_type(LLVMTypeOf(lhs)), false);
    return operate(e, is_floor ? LLVMSub : LLVMAdd, quotient, adjust);
}

static void extended(Emitter *e, const Op *op) {
    LLVMValueRef lhs = operand_of(e, op, 0), rhs = operand_of(e, op, 1);
    if (op->kind == OP_ADDUI_EXTENDED) {
        LLVMValueRef sum = operate(e, LLVMAdd, lhs, rhs);
        bind_parts(e, op_results(op), PARTS(sum, compare(e, LLVMIntULT, sum, lhs)));
        return;
    }
    int64_t width = type_lane(op_result(op, 0)->type)->width;
    lhs = resize_int(e, lhs, int_type(e, 2 * width), op->kind == OP_MULSI_EXTENDED);
    rhs = resize_int(e, rhs, int_type(e, 2 * width), op->kind == OP_MULSI_EXTENDED);
    LLVMValueRef product = operate(e, LLVMMul, lhs, rhs);
    LLVMValueRef low = resize_int(e, product, int_type(e, width), false);
    LLVMValueRef high = operate_int(e, LLVMLShr, product, width);
    bind_parts(e, op_results(op), PARTS(low, resize_int(e, high, int_type(e, width), false)));
}

static LLVMValueRef comparison(const Emitter *e, const Op *op) {
    static const LLVMIntPredicate integer[] = {[CMPI_EQ] = LLVMIntEQ,   [CMPI_NE] = LLVMIntNE,
                                               [CMPI_SLT] = LLVMIntSLT, [CMPI_SLE] = LLVMIntSLE,
                                               [CMPI_SGT] = LLVMIntSGT, [CMPI_SGE] = LLVMIntSGE,
                                               [CMPI_ULT] = LLVMIntULT, [CMPI_ULE] = LLVMIntULE,
                                               [CMPI_UGT] = LLVMIntUGT, [CMPI_UGE] = LLVMIntUGE};
    int64_t predicate = op_int_attr(op, "predicate", 0);
    Parts operands = widened_operands(e, op);
    if (op->kind == OP_CMPI)
        return compare(e, integer[predicate], operands.at[0], operands.at[1]);
    /* LLVM numbers these alike, but for putting "unordered" right after "ordered". */
    if (predicate >= CMPF_UEQ && predicate <= CMPF_UNO)
        predicate = predicate == CMPF_UNO ? LLVMRealUNO : predicate + 1;
    return with_fastmath(
        e, LLVMBuildFCmp(e->b, (LLVMRealPredicate)predicate, operands.at[0], operands.at[1], ""));
}

static void selection(Emitter *e, const Op *op) {
    Parts chosen = parts_of(e, VALUES(op_operand(op, 1)));
    Parts others = parts_of(e, VALUES(op_operand(op, 2)));
    for (int i = 0; i < chosen.count; i++)
        chosen.at[i] = select_if(e, operand_of(e, op, 0), chosen.at[i], others.at[i]);
    bind_parts(e, op_results(op), chosen);
}

/* Between types that are alike once compiled, such as i32 and si32. */
static void unrealized_cast(Emitter *e, const Op *op) {
    bool is_alike = op->operand_count == op->result_count;
    for (int i = 0; is_alike && i < op->result_count; i++) {
        const Type *from = op_operand(op, i)->type, *to = op_result(op, i)->type;
        is_alike = from == to || (to->kind != TYPE_MEMREF && from->kind != TYPE_MEMREF &&
                                  llvm_type(e, from) == llvm_type(e, to));
    }
    if (is_alike) {
        bind_parts(e, op_results(op), parts_of(e, op_operands(op)));
        return;
    }
    refuse_op(e, "'%s' between types that are stored differently cannot be compiled", op_name(op));
    bind_zeros(e, op_results(op));
}

static LLVMValueRef single_result(Emitter *e, const Op *op) {
    const Type *type = op_result(op, 0)->type;
    switch (op->kind) {
    case OP_CONSTANT:
    case OP_COMPLEX_CONSTANT:
        return llvm_constant(e, type, op_attr(op, "value"));
    case OP_SHLI:
    case OP_SHRSI:
    case OP_SHRUI:
        return shift(e, op);
    case OP_DIVSI:
    case OP_DIVUI:
    case OP_REMSI:
    case OP_REMUI:
    case OP_CEILDIVSI:
    case OP_CEILDIVUI:
    case OP_FLOORDIVSI:
        return divide(e, op);
    case OP_NEGF:
        return narrow_half(e, type, LLVMBuildFNeg(e->b, widened_operands(e, op).at[0], ""));
    case OP_CMPI:
    case OP_CMPF:
        return comparison(e, op);
    case OP_INDEX_CAST:
    case OP_INDEX_CASTUI:
        return emit_conversion(e, op, LLVMBitCast);
    case OP_COMPLEX_CREATE:
        return aggregate_of(e, llvm_type(e, type), values_of(e, op_operands(op)));
    case OP_COMPLEX_RE:
    case OP_COMPLEX_IM:
        return LLVMBuildExtractValue(e->b, operand_of(e, op, 0), op->kind == OP_COMPLEX_IM, "");
    default:
        if (!llvm_opcode[op->kind] && !extremum_intrinsic[op->kind])
            return NULL;
        if (op->operand_count == 1)
            return emit_conversion(e, op, llvm_opcode[op->kind]);
        return emit_binary(e, op->kind, type, operand_of(e, op, 0), operand_of(e, op, 1));
    }
}

bool emit_arith_op(Emitter *e, const Op *op) {
    switch (op->kind) {
    case OP_POISON:
    case OP_UNDEF:
        if (op_result(op, 0)->type->kind == TYPE_MEMREF)
            return false;
        bind_zeros(e, op_results(op));
        return true;
    case OP_SELECT:
        selection(e, op);
        return true;
    case OP_ADDUI_EXTENDED:
    case OP_MULSI_EXTENDED:
    case OP_MULUI_EXTENDED:
        extended(e, op);
        return true;
    case OP_UNREALIZED_CONVERSION_CAST:
        unrealized_cast(e, op);
        return true;
    default:
        if (op->result_count != 1 || op_result(op, 0)->type->kind == TYPE_MEMREF)
            return false;
        LLVMValueRef result = single_result(e, op);
        if (result)
            bind_result(e, op, result);
        return result != NULL;
    }
}
