/* codegen/spirv/arith.c: arithmetic, one lane at a time.
 *
 * Registers have 32 or 64 bits. A narrower integer is kept zero-extended, and an f16 or bf16 as the
 * f32 of the same value, rounded after each op. So no device needs narrow arithmetic, and none gets
 * to choose how it rounds. */
#include "codegen/spirv/emit.h"

#include <math.h>

RegKind reg_kind_of(const Emitter *e, const Type *scalar) {
    if (scalar->kind == TYPE_INDEX)
        return e->index_kind;
    if (type_is_float(scalar))
        return scalar->kind == TYPE_F64 ? REG_F64 : REG_F32;
    if (scalar->width == 1)
        return REG_BOOL;
    return scalar->width > 32 ? REG_U64 : REG_U32;
}

static int width_of(const Emitter *e, const Type *scalar) {
    return scalar->kind == TYPE_INDEX ? reg_width((Reg){.kind = e->index_kind}) : scalar->width;
}

/* Any integer or bool as a value of `type`: the bits that do not belong are dropped. */
static Reg wrap_to(Emitter *e, Reg r, const Type *type) {
    r = spv_resize(e->s, r, reg_kind_of(e, type));
    int width = width_of(e, type);
    if (r.kind == REG_BOOL || width == reg_width(r))
        return r;
    return spv_int_op(e->s, SpvOpBitwiseAnd, r, (int64_t)((UINT64_C(1) << width) - 1));
}

static Reg as_unsigned(Emitter *e, Reg r) {
    return r.kind == REG_BOOL ? spv_resize(e->s, r, REG_U32) : r;
}

static Reg as_signed(Emitter *e, Reg r, const Type *type) {
    r = as_unsigned(e, r);
    int spare = reg_width(r) - width_of(e, type);
    if (!spare)
        return r;
    Reg high = spv_int_op(e->s, SpvOpShiftLeftLogical, r, spare);
    return spv_int_op(e->s, SpvOpShiftRightArithmetic, high, spare);
}

Reg spv_sign_extend(Emitter *e, Reg r, const Type *from, RegKind to) {
    r = as_signed(e, r, from);
    return to > r.kind ? spv_unary(e->s, SpvOpSConvert, to, r) : spv_resize(e->s, r, to);
}

/* Adding a power of two whose last place is f16's, and taking it away, rounds to nearest even. */
static Reg round_to_f16(Spv *s, Reg x) {
    int fraction_bits = x.kind == REG_F64 ? 52 : 23;
    Reg size = spv_glsl(s, GLSLstd450FAbs, x);
    Reg infinity = spv_real(s, x.kind, INFINITY);
    Reg power = spv_int_op(s, SpvOpBitwiseAnd, spv_bitcast(s, size), (int64_t)infinity.bits);
    power = spv_bitcast(s, power);
    power = spv_glsl2(s, GLSLstd450FMax, power, spv_real(s, x.kind, 0x1p-14));
    power = spv_glsl2(s, GLSLstd450FMin, power, spv_real(s, x.kind, 0x1p16));
    Reg shifter = spv_real_op(s, SpvOpFMul, power, ldexp(1, fraction_bits - 10));
    Reg rounded = spv_binary(s, SpvOpFSub, spv_binary(s, SpvOpFAdd, size, shifter), shifter);
    Reg overflows = spv_real_op(s, SpvOpFOrdGreaterThan, rounded, 65504);
    return spv_copysign(s, spv_select(s, overflows, infinity, rounded), x);
}

static Reg round_to_bf16(Spv *s, Reg x) {
    Reg bits = spv_bitcast(s, x);
    Reg odd = spv_int_op(s, SpvOpBitwiseAnd, spv_int_op(s, SpvOpShiftRightLogical, bits, 16), 1);
    Reg raised = spv_binary(s, SpvOpIAdd, bits, spv_int_op(s, SpvOpIAdd, odd, 0x7fff));
    Reg rounded = spv_bitcast(s, spv_int_op(s, SpvOpBitwiseAnd, raised, 0xffff0000));
    Reg is_nan = spv_unary(s, SpvOpIsNan, REG_BOOL, x);
    return spv_select(s, is_nan, spv_real(s, REG_F32, NAN), rounded);
}

static Reg round_to(Emitter *e, Reg x, const Type *type) {
    Spv *s = e->s;
    if (type->kind == TYPE_F16) {
        bool was_exact = s->exact;
        s->exact = true;
        x = round_to_f16(s, x);
        s->exact = was_exact;
    }
    RegKind kind = reg_kind_of(e, type);
    if (x.kind != kind)
        x = spv_unary(s, SpvOpFConvert, kind, x);
    return type->kind == TYPE_BF16 ? round_to_bf16(s, x) : x;
}

Reg spv_to_bits(Emitter *e, Reg r, const Type *type) {
    Spv *s = e->s;
    if (!type_is_float(type))
        return as_unsigned(e, r);
    if (type->kind == TYPE_F16) {
        Id pair = spv_vector(s, (Reg[]){r, spv_real(s, REG_F32, 0)}, 2);
        return spv_scalar(s, SpvOpExtInst, REG_U32, WORDS(s->glsl, GLSLstd450PackHalf2x16, pair));
    }
    return spv_int_op(s, SpvOpShiftRightLogical, spv_bitcast(s, r), reg_width(r) - type->width);
}

Reg spv_from_bits(Emitter *e, Reg bits, const Type *type) {
    Spv *s = e->s;
    if (!type_is_float(type))
        return wrap_to(e, bits, type);
    bits = spv_resize(s, bits, type->kind == TYPE_F64 ? REG_U64 : REG_U32);
    if (type->kind == TYPE_F16) {
        Id pair = spv_emit(s, SpvOpExtInst, spv_vector_type(s, REG_F32, 2),
                           WORDS(s->glsl, GLSLstd450UnpackHalf2x16, bits.id));
        return spv_scalar(s, SpvOpCompositeExtract, REG_F32, WORDS(pair, 0));
    }
    if (type->kind == TYPE_BF16)
        bits = spv_int_op(s, SpvOpShiftLeftLogical, bits, 16);
    return spv_bitcast(s, bits);
}

Reg spv_constant(Emitter *e, const Attr *scalar) {
    RegKind kind = reg_kind_of(e, scalar->type);
    if (scalar->kind != ATTR_FLOAT)
        return spv_bits(e->s, kind,
                        (uint64_t)scalar->integer & UINT64_MAX >> (64 - width_of(e, scalar->type)));
    if (attr_float_value(scalar) == 0 && !e->shader) { /* lavapipe would fold -0.0 + 0.0 to -0.0 */
        Reg zero = spv_resize(e->s, e->unknown_zero, kind == REG_F64 ? REG_U64 : REG_U32);
        return spv_from_bits(e, spv_int_op(e->s, SpvOpIAdd, zero, (int64_t)scalar->bits),
                             scalar->type);
    }
    return scalar->type->width < 32 ? spv_real(e->s, kind, attr_float_value(scalar))
                                    : spv_bits(e->s, kind, scalar->bits);
}

static Reg divide_rounding(Spv *s, Reg a, Reg b, bool up) {
    Reg quotient = spv_binary(s, SpvOpSDiv, a, b);
    Reg inexact = spv_binary(s, SpvOpINotEqual, spv_binary(s, SpvOpIMul, quotient, b), a);
    Reg signs = spv_binary(s, SpvOpBitwiseXor, a, b);
    Reg fell_short = spv_int_op(s, up ? SpvOpSGreaterThanEqual : SpvOpSLessThan, signs, 0);
    Reg step = spv_resize(s, spv_binary(s, SpvOpLogicalAnd, inexact, fell_short), a.kind);
    return spv_binary(s, up ? SpvOpIAdd : SpvOpISub, quotient, step);
}

/* Vulkan counts bits only in 32-bit integers. */
static Reg count_ones(Spv *s, Reg x) {
    Reg count = spv_unary(s, SpvOpBitCount, REG_U32, spv_resize(s, x, REG_U32));
    if (x.kind == REG_U32)
        return count;
    Reg high = spv_resize(s, spv_int_op(s, SpvOpShiftRightLogical, x, 32), REG_U32);
    return spv_binary(s, SpvOpIAdd, count, spv_unary(s, SpvOpBitCount, REG_U32, high));
}

static Reg count_leading_zeros(Spv *s, Reg x, int width) {
    for (int shift = 1; shift < width; shift *= 2)
        x = spv_binary(s, SpvOpBitwiseOr, x, spv_int_op(s, SpvOpShiftRightLogical, x, shift));
    Reg significant = count_ones(s, x);
    return spv_binary(s, SpvOpISub, spv_bits(s, REG_U32, (uint64_t)width), significant);
}

static Reg count_trailing_zeros(Spv *s, Reg x, int width) {
    Reg below = spv_int_op(s, SpvOpISub, x, 1);
    below = spv_binary(s, SpvOpBitwiseAnd, below, spv_unary(s, SpvOpNot, x.kind, x));
    Reg count = count_ones(s, below);
    return spv_glsl2(s, GLSLstd450UMin, count, spv_bits(s, REG_U32, (uint64_t)width));
}

/* The integer ops that need more than one instruction. Its id is 0 for any other. */
static Reg composed_integer_op(Spv *s, OpKind kind, Reg a, Reg b, int width) {
    switch (kind) {
    case OP_REMSI: /* OpSRem is undefined for negative operands in Vulkan */
        return spv_binary(s, SpvOpISub, a,
                          spv_binary(s, SpvOpIMul, spv_binary(s, SpvOpSDiv, a, b), b));
    case OP_CEILDIVSI:
    case OP_FLOORDIVSI:
        return divide_rounding(s, a, b, kind == OP_CEILDIVSI);
    case OP_CEILDIVUI: {
        Reg inexact = spv_int_op(s, SpvOpINotEqual, spv_binary(s, SpvOpUMod, a, b), 0);
        Reg quotient = spv_binary(s, SpvOpUDiv, a, b);
        return spv_binary(s, SpvOpIAdd, quotient, spv_resize(s, inexact, a.kind));
    }
    case OP_ABSI:
        return spv_glsl(s, GLSLstd450SAbs, a);
    case OP_CTPOP:
        return count_ones(s, a);
    case OP_CTLZ:
        return count_leading_zeros(s, a, width);
    case OP_CTTZ:
        return count_trailing_zeros(s, a, width);
    default:
        return (Reg){0};
    }
}

static Reg integer_op(Emitter *e, OpKind kind, const Type *type, Reg a, Reg b) {
    static const struct {
        SpvOp op, on_bools;
        enum GLSLstd450 function;
        bool is_signed;
    } forms[OP_COUNT] = {
        [OP_ADDI] = {.op = SpvOpIAdd},
        [OP_SUBI] = {.op = SpvOpISub},
        [OP_MULI] = {.op = SpvOpIMul},
        [OP_ANDI] = {.op = SpvOpBitwiseAnd, .on_bools = SpvOpLogicalAnd},
        [OP_ORI] = {.op = SpvOpBitwiseOr, .on_bools = SpvOpLogicalOr},
        [OP_XORI] = {.op = SpvOpBitwiseXor, .on_bools = SpvOpLogicalNotEqual},
        [OP_SHLI] = {.op = SpvOpShiftLeftLogical},
        [OP_SHRUI] = {.op = SpvOpShiftRightLogical},
        [OP_SHRSI] = {.op = SpvOpShiftRightArithmetic, .is_signed = true},
        [OP_DIVUI] = {.op = SpvOpUDiv},
        [OP_REMUI] = {.op = SpvOpUMod},
        [OP_DIVSI] = {.op = SpvOpSDiv, .is_signed = true},
        [OP_MAXUI] = {.function = GLSLstd450UMax},
        [OP_MINUI] = {.function = GLSLstd450UMin},
        [OP_MAXSI] = {.function = GLSLstd450SMax, .is_signed = true},
        [OP_MINSI] = {.function = GLSLstd450SMin, .is_signed = true},
        [OP_REMSI] = {.is_signed = true},
        [OP_CEILDIVSI] = {.is_signed = true},
        [OP_FLOORDIVSI] = {.is_signed = true},
        [OP_ABSI] = {.is_signed = true},
    };
    if (a.kind == REG_BOOL && forms[kind].on_bools)
        return spv_binary(e->s, forms[kind].on_bools, a, b);
    a = forms[kind].is_signed ? as_signed(e, a, type) : as_unsigned(e, a);
    b = forms[kind].is_signed ? as_signed(e, b, type) : as_unsigned(e, b);
    Reg result;
    if (forms[kind].op)
        result = spv_binary(e->s, forms[kind].op, a, b);
    else if (forms[kind].function)
        result = spv_glsl2(e->s, forms[kind].function, a, b);
    else
        result = composed_integer_op(e->s, kind, a, b, width_of(e, type));
    return result.id ? wrap_to(e, result, type) : result;
}

Reg spv_arithmetic(Emitter *e, OpKind kind, const Type *type, Reg a, Reg b) {
    if (!type_is_float(type))
        return integer_op(e, kind, type, a, b);
    Reg result = spv_float_op(e->s, kind, a, b);
    return result.id ? round_to(e, result, type) : result;
}

static Reg compare_integers(Emitter *e, IntPredicate predicate, const Type *type, const Reg *in) {
    static const SpvOp tests[] = {
        [CMPI_EQ] = SpvOpIEqual,        [CMPI_NE] = SpvOpINotEqual,
        [CMPI_SLT] = SpvOpSLessThan,    [CMPI_SLE] = SpvOpSLessThanEqual,
        [CMPI_SGT] = SpvOpSGreaterThan, [CMPI_SGE] = SpvOpSGreaterThanEqual,
        [CMPI_ULT] = SpvOpULessThan,    [CMPI_ULE] = SpvOpULessThanEqual,
        [CMPI_UGT] = SpvOpUGreaterThan, [CMPI_UGE] = SpvOpUGreaterThanEqual,
    };
    bool is_signed = predicate >= CMPI_SLT && predicate <= CMPI_SGE;
    Reg a = is_signed ? as_signed(e, in[0], type) : as_unsigned(e, in[0]);
    Reg b = is_signed ? as_signed(e, in[1], type) : as_unsigned(e, in[1]);
    return spv_binary(e->s, tests[predicate], a, b);
}

static Reg compare_floats(Spv *s, FloatPredicate predicate, const Reg *in) {
    static const SpvOp tests[CMPF_TRUE + 1] = {
        [CMPF_OEQ] = SpvOpFOrdEqual,         [CMPF_ONE] = SpvOpFOrdNotEqual,
        [CMPF_OGT] = SpvOpFOrdGreaterThan,   [CMPF_OGE] = SpvOpFOrdGreaterThanEqual,
        [CMPF_OLT] = SpvOpFOrdLessThan,      [CMPF_OLE] = SpvOpFOrdLessThanEqual,
        [CMPF_UEQ] = SpvOpFUnordEqual,       [CMPF_UNE] = SpvOpFUnordNotEqual,
        [CMPF_UGT] = SpvOpFUnordGreaterThan, [CMPF_UGE] = SpvOpFUnordGreaterThanEqual,
        [CMPF_ULT] = SpvOpFUnordLessThan,    [CMPF_ULE] = SpvOpFUnordLessThanEqual,
    };
    if (tests[predicate])
        return spv_binary(s, tests[predicate], in[0], in[1]);
    if (predicate == CMPF_FALSE || predicate == CMPF_TRUE)
        return spv_bits(s, REG_BOOL, predicate == CMPF_TRUE);
    Reg unordered = spv_either_is_nan(s, in[0], in[1]);
    return predicate == CMPF_UNO ? unordered : spv_unary(s, SpvOpLogicalNot, REG_BOOL, unordered);
}

static Reg classify(Spv *s, OpKind kind, Reg x) {
    if (kind == OP_ISNAN)
        return spv_unary(s, SpvOpIsNan, REG_BOOL, x);
    return spv_real_op(s, kind == OP_ISINF ? SpvOpFOrdEqual : SpvOpFOrdLessThan,
                       spv_glsl(s, GLSLstd450FAbs, x), INFINITY);
}

/* One lane of the op's result, from that lane of each operand. Its id is 0 if there is no way. */
static Reg compute_lane(Emitter *e, const Op *op, const Reg *in) {
    Spv *s = e->s;
    const Type *from = type_lane(op_operand(op, 0)->type);
    const Type *to = type_lane(op_result(op, 0)->type);
    RegKind kind = reg_kind_of(e, to);
    switch (op->kind) {
    case OP_CMPI:
        return compare_integers(e, (IntPredicate)op_int_attr(op, "predicate", 0), from, in);
    case OP_CMPF:
        return compare_floats(s, (FloatPredicate)op_int_attr(op, "predicate", 0), in);
    case OP_ISNAN:
    case OP_ISINF:
    case OP_ISFINITE:
        return classify(s, op->kind, in[0]);
    case OP_SELECT:
        return spv_select(s, in[0], in[1], in[2]);
    case OP_EXTUI:
    case OP_TRUNCI:
    case OP_INDEX_CASTUI:
        return wrap_to(e, in[0], to);
    case OP_EXTSI:
    case OP_INDEX_CAST:
        return wrap_to(e, spv_sign_extend(e, in[0], from, kind), to);
    case OP_EXTF:
        return kind == in[0].kind ? in[0] : spv_unary(s, SpvOpFConvert, kind, in[0]);
    case OP_TRUNCF:
        return round_to(e, in[0], to);
    case OP_SITOFP:
        return round_to(e, spv_unary(s, SpvOpConvertSToF, kind, as_signed(e, in[0], from)), to);
    case OP_UITOFP:
        return round_to(e, spv_unary(s, SpvOpConvertUToF, kind, as_unsigned(e, in[0])), to);
    case OP_FPTOSI:
    case OP_FPTOUI: {
        SpvOp convert = op->kind == OP_FPTOSI ? SpvOpConvertFToS : SpvOpConvertFToU;
        return wrap_to(e, spv_unary(s, convert, kind == REG_BOOL ? REG_U32 : kind, in[0]), to);
    }
    case OP_BITCAST:
        return spv_from_bits(e, spv_to_bits(e, in[0], from), to);
    case OP_FMA:
    case OP_VECTOR_FMA: {
        Words operands = WORDS(s->glsl, GLSLstd450Fma, in[0].id, in[1].id, in[2].id);
        return round_to(e, spv_scalar(s, SpvOpExtInst, kind, operands), to);
    }
    default:
        return spv_arithmetic(e, op->kind, from, in[0], in[op->operand_count - 1]);
    }
}

bool spv_emit_lanewise(Emitter *e, const Op *op) {
    enum { MAX_OPERANDS = 3 };
    const Value *result = op_result(op, 0);
    if (op->result_count != 1 || result->type->kind == TYPE_MEMREF)
        return false;
    Lanes out = spv_define(e, result);
    e->s->exact = !(op_fastmath(op) & FASTMATH_CONTRACT);
    for (int lane = 0; lane < out.count; lane++) {
        Reg in[MAX_OPERANDS] = {0};
        for (int i = 0; i < op->operand_count; i++) {
            Lanes operand = spv_lanes(e, op_operand(op, i));
            in[i] = operand.at[lane % operand.count]; /* a select's condition may be one bool */
        }
        out.at[lane] = compute_lane(e, op, in);
    }
    e->s->exact = true;
    return out.at[0].id != 0;
}
