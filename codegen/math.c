/* codegen/math.c: the math dialect: instructions where they are exact, else libm or SLEEF. */
#include "codegen/emit.h"

#include <float.h>
#include <math.h>

static const char *const exact_intrinsic[OP_COUNT] = {
    [OP_ABSF] = "llvm.fabs",           [OP_CEIL] = "llvm.ceil",   [OP_COPYSIGN] = "llvm.copysign",
    [OP_FLOOR] = "llvm.floor",         [OP_FMA] = "llvm.fma",     [OP_ROUND] = "llvm.round",
    [OP_ROUNDEVEN] = "llvm.roundeven", [OP_SQRT] = "llvm.sqrt",   [OP_TRUNC] = "llvm.trunc",
    [OP_VECTOR_FMA] = "llvm.fmuladd",  [OP_CTPOP] = "llvm.ctpop",
};

/* SLEEF is within 1 ULP of these for every argument, except where it says `false`: its hyperbolic
 * functions and log1p overflow early, and its erfc is good to 1.5 ULP. */
static const struct {
    const char *name;
    bool in_sleef;
} library[OP_COUNT] = {
    [OP_ACOS] = {"acos", true},    [OP_ACOSH] = {"acosh", false}, [OP_ASIN] = {"asin", true},
    [OP_ASINH] = {"asinh", false}, [OP_ATAN] = {"atan", true},    [OP_ATAN2] = {"atan2", true},
    [OP_ATANH] = {"atanh", true},  [OP_CBRT] = {"cbrt", true},    [OP_COS] = {"cos", true},
    [OP_COSH] = {"cosh", false},   [OP_ERF] = {"erf", true},      [OP_ERFC] = {"erfc", false},
    [OP_EXP] = {"exp", true},      [OP_EXP2] = {"exp2", true},    [OP_EXPM1] = {"expm1", true},
    [OP_LOG] = {"log", true},      [OP_LOG10] = {"log10", true},  [OP_LOG1P] = {"log1p", false},
    [OP_LOG2] = {"log2", true},    [OP_POWF] = {"pow", true},     [OP_SIN] = {"sin", true},
    [OP_SINH] = {"sinh", false},   [OP_TAN] = {"tan", true},      [OP_TANH] = {"tanh", true},
};

/* As no builtin, it is never folded or rewritten into something that rounds differently. */
static LLVMValueRef call_pure(const Emitter *e, const char *name, Parts args) {
    LLVMValueRef call = call_c(e, name, LLVMTypeOf(args.at[0]), args);
    add_attribute(call, ON_FUNCTION, "memory", 0);
    add_attribute(call, ON_FUNCTION, "willreturn", 0);
    add_attribute(call, ON_FUNCTION, "nobuiltin", 0);
    return call;
}

static LLVMValueRef call_libm(const Emitter *e, const char *function, Parts args) {
    LLVMTypeRef type = LLVMTypeOf(args.at[0]);
    const char *name =
        arena_format(e->ctx, "%s%s%s", e->unit->device ? e->unit->device->libm_prefix : "",
                     function, lane_type(type) == e->unit->f32 ? "f" : "");
    if (!lane_count(type))
        return call_pure(e, name, args);
    Parts results = {0};
    for (int lane = 0; lane < lane_count(type); lane++) {
        Parts scalars = {0};
        for (int i = 0; i < args.count; i++)
            LIST_PUSH(e->ctx, scalars, lane_of(e, args.at[i], lane));
        LIST_PUSH(e->ctx, results, call_pure(e, name, scalars));
    }
    return vector_of(e, results);
}

/* The names without a suffix choose by the CPU. */
static LLVMValueRef call_sleef(const Emitter *e, const char *function, Parts args) {
    const Target *target = &e->unit->job->target;
    LLVMTypeRef type = LLVMTypeOf(args.at[0]);
    int size = lane_type(type) == e->unit->f32 ? 4 : 8;
    int lanes = lanes_per_register(e, type, size), bytes = lanes * size;
    bool has_avx2 = target_has(target, "avx2") && target->has_fma;
    const char *suffix = bytes == 64 ? "avx512f" : bytes == 32 && has_avx2 ? "avx2" : "";
    const char *name =
        arena_format(e->ctx, "Sleef_%s%c%d_u10%s", function, size == 4 ? 'f' : 'd', lanes, suffix);
    return map_registers(e, call_pure, name, args, lanes);
}

static LLVMValueRef vector_function(const Emitter *e, OpKind kind, Parts args) {
    LLVMValueRef in_line = emit_elementary(e, kind, args.at[0]);
    return in_line ? in_line : call_sleef(e, library[kind].name, args);
}

/* A vector of one lane is a vector too: the edge of a tile must round as its middle does. */
static LLVMValueRef call_library(const Emitter *e, OpKind kind, Parts args) {
    const Job *job = e->unit->job;
    bool is_vector = e->as_scalars || lane_count(LLVMTypeOf(args.at[0]));
    if (!library[kind].in_sleef || !is_vector || !job->optimize || job->fp == FP_STRICT ||
        e->unit->device)
        return call_libm(e, library[kind].name, args);
    if (!e->as_scalars)
        return vector_function(e, kind, args);
    Parts vectors = {0};
    for (int i = 0; i < args.count; i++)
        LIST_PUSH(e->ctx, vectors, splat(e, args.at[i], 2));
    return lane_of(e, vector_function(e, kind, vectors), 0);
}

static LLVMValueRef magnitude_of_int(const Emitter *e, LLVMValueRef integer) {
    return call_generic(e, "llvm.abs", PARTS(integer, const_bool(e, false)));
}

/* base ^ |exponent| by repeated squaring. */
static LLVMValueRef power(const Emitter *e, LLVMOpcode multiply, LLVMValueRef one,
                          LLVMValueRef base, LLVMValueRef exponent) {
    Parts start = PARTS(one, base, magnitude_of_int(e, exponent));
    Join loop = join_new(e, types_of(e, start), "power");
    jump_to(e, &loop, start);
    enter_block(e, loop.block);
    LLVMValueRef result = loop.phis.at[0], square = loop.phis.at[1], bits = loop.phis.at[2];
    LLVMValueRef product = operate(e, multiply, result, square);
    result = select_if(e, resize_int(e, bits, e->unit->i1, false), product, result);
    square = operate(e, multiply, square, square);
    bool is_one_bit = lane_type(LLVMTypeOf(bits)) == e->unit->i1;
    bits = is_one_bit ? LLVMConstNull(LLVMTypeOf(bits)) : operate_int(e, LLVMLShr, bits, 1);
    LLVMValueRef is_done = no_lane_set(e, compare_int(e, LLVMIntNE, bits, 0));
    LLVMBasicBlockRef done = new_block(e, "power.end");
    join_from_here(e, &loop, PARTS(result, square, bits));
    LLVMBuildCondBr(e->b, is_done, done, loop.block);
    enter_block(e, done);
    return result;
}

static LLVMValueRef integer_power(Emitter *e, LLVMValueRef base, LLVMValueRef exponent) {
    LLVMTypeRef type = LLVMTypeOf(base);
    LLVMValueRef inverts = compare_int(e, LLVMIntSLT, exponent, 0);
    LLVMValueRef is_undefined = both(e, inverts, compare_int(e, LLVMIntEQ, base, 0));
    emit_check(e, no_lane_set(e, is_undefined), FAULT_DIVISION,
               "math.ipowi: division by zero, since 0 has a negative exponent", NO_PARTS);
    LLVMValueRef result = power(e, LLVMMul, const_int_like(e, type, 1), base, exponent);
    LLVMValueRef is_large = compare_int(e, LLVMIntUGT, magnitude_of_int(e, base), 1);
    return select_if(e, both(e, inverts, is_large), LLVMConstNull(type), result);
}

static LLVMValueRef float_power(const Emitter *e, LLVMValueRef base, LLVMValueRef exponent) {
    LLVMValueRef one = const_float_like(e, LLVMTypeOf(base), 1);
    LLVMValueRef result = power(e, LLVMFMul, one, base, exponent);
    LLVMValueRef inverse = operate(e, LLVMFDiv, one, result);
    return select_if(e, compare_int(e, LLVMIntSLT, exponent, 0), inverse, result);
}

static LLVMValueRef compare_magnitude(const Emitter *e, LLVMRealPredicate predicate,
                                      LLVMValueRef number, double bound) {
    LLVMValueRef magnitude = call_generic(e, "llvm.fabs", PARTS(number));
    return LLVMBuildFCmp(e->b, predicate, magnitude, const_float_like(e, LLVMTypeOf(number), bound),
                         "");
}

static LLVMValueRef classify(const Emitter *e, const Op *op, LLVMValueRef number) {
    LLVMRealPredicate predicate = op->kind == OP_ISNAN   ? LLVMRealUNO
                                  : op->kind == OP_ISINF ? LLVMRealOEQ
                                                         : LLVMRealOLT;
    LLVMValueRef result = compare_magnitude(e, predicate, number, INFINITY);
    if (op->kind != OP_ISNORMAL)
        return result;
    TypeKind kind = type_lane(op_operand(op, 0)->type)->kind;
    double smallest = kind == TYPE_F64 ? DBL_MIN : kind == TYPE_F16 ? 0x1p-14 : FLT_MIN;
    return both(e, result, compare_magnitude(e, LLVMRealOGE, number, smallest));
}

/* Operands and result are in f32 where the op's are narrower. NULL if the op is not of this family.
 */
static LLVMValueRef compute(Emitter *e, const Op *op) {
    if (exact_intrinsic[op->kind])
        return with_fastmath(e,
                             call_generic(e, exact_intrinsic[op->kind], widened_operands(e, op)));
    if (library[op->kind].name)
        return call_library(e, op->kind, widened_operands(e, op));
    switch (op->kind) {
    case OP_RSQRT: {
        LLVMValueRef root = call_generic(e, "llvm.sqrt", widened_operands(e, op));
        return with_fastmath(e,
                             operate(e, LLVMFDiv, const_float_like(e, LLVMTypeOf(root), 1), root));
    }
    case OP_CLAMPF: {
        Parts args = widened_operands(e, op);
        LLVMValueRef capped = call_generic(e, "llvm.minimum", PARTS(args.at[0], args.at[2]));
        return call_generic(e, "llvm.maximum", PARTS(capped, args.at[1]));
    }
    case OP_ABSI:
        return magnitude_of_int(e, operand_of(e, op, 0));
    case OP_CTLZ:
    case OP_CTTZ:
        return call_generic(e, op->kind == OP_CTLZ ? "llvm.ctlz" : "llvm.cttz",
                            PARTS(operand_of(e, op, 0), const_bool(e, false)));
    case OP_IPOWI:
        return integer_power(e, operand_of(e, op, 0), operand_of(e, op, 1));
    case OP_FPOWI:
        return float_power(e, widened_operands(e, op).at[0], operand_of(e, op, 1));
    case OP_ISFINITE:
    case OP_ISINF:
    case OP_ISNAN:
    case OP_ISNORMAL:
        return classify(e, op, widened_operands(e, op).at[0]);
    case OP_SINCOS: {
        Parts args = widened_operands(e, op);
        const Value *cosine = op_result(op, 1);
        bind_value(e, cosine, narrow_half(e, cosine->type, call_library(e, OP_COS, args)));
        return call_library(e, OP_SIN, args);
    }
    default:
        return NULL;
    }
}

bool emit_math_op(Emitter *e, const Op *op) {
    LLVMValueRef result = compute(e, op);
    if (result)
        bind_result(e, op, narrow_half(e, op_result(op, 0)->type, result));
    return result != NULL;
}
