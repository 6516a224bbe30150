/* codegen/spirv/math.c: float operations, from GLSL.std.450.
 *
 * Vulkan leaves many of those undefined at NaN, at infinities or outside their domain, and bounds
 * only the absolute error of some near their zeros. Each function here mends what C defines. */
#include "codegen/spirv/emit.h"

#include <math.h>

static Reg is_nan(Spv *s, Reg x) { return spv_unary(s, SpvOpIsNan, REG_BOOL, x); }

Reg spv_either_is_nan(Spv *s, Reg a, Reg b) {
    Reg first = is_nan(s, a);
    return spv_binary(s, SpvOpLogicalOr, first, is_nan(s, b));
}

static int64_t sign_bit(Reg x) { return (int64_t)(UINT64_C(1) << (reg_width(x) - 1)); }

/* On the bits, as a device's own abs and negation may flush a denormal. */
static Reg mask_bits(Spv *s, SpvOp op, Reg x, int64_t mask) {
    return spv_int_op(s, op, spv_bitcast(s, x), mask);
}

static Reg absolute(Spv *s, Reg x) {
    return spv_bitcast(s, mask_bits(s, SpvOpBitwiseAnd, x, ~sign_bit(x)));
}

Reg spv_copysign(Spv *s, Reg size, Reg sign) {
    Reg low = mask_bits(s, SpvOpBitwiseAnd, size, ~sign_bit(size));
    Reg high = mask_bits(s, SpvOpBitwiseAnd, sign, sign_bit(sign));
    return spv_bitcast(s, spv_binary(s, SpvOpBitwiseOr, low, high));
}

/* `special` where `x test limit` holds, else `result`. */
static Reg except(Spv *s, Reg result, Reg x, SpvOp test, double limit, double special) {
    Reg applies = spv_real_op(s, test, x, limit);
    return spv_select(s, applies, spv_real(s, result.kind, special), result);
}

static Reg keep_nan(Spv *s, Reg result, Reg x) { return spv_select(s, is_nan(s, x), x, result); }

/* `near` where |x| < limit, else `far`. */
static Reg split_at(Spv *s, Reg x, double limit, Reg near, Reg far) {
    return spv_select(s, spv_real_op(s, SpvOpFOrdLessThan, absolute(s, x), limit), near, far);
}

/* The coefficients start at the constant term. */
static Reg polynomial(Spv *s, Reg x, const double *coefficients, int count) {
    Reg sum = spv_real(s, x.kind, coefficients[count - 1]);
    for (int i = count - 2; i >= 0; i--)
        sum = spv_real_op(s, SpvOpFAdd, spv_binary(s, SpvOpFMul, sum, x), coefficients[i]);
    return sum;
}

static Reg odd_polynomial(Spv *s, Reg x, const double *coefficients, int count) {
    Reg square = spv_binary(s, SpvOpFMul, x, x);
    return spv_binary(s, SpvOpFMul, x, polynomial(s, square, coefficients, count));
}

/* As integers these keys order all floats but NaN, with -0 below +0 and denormals intact. */
static Reg order_key(Spv *s, Reg x) {
    Reg bits = spv_bitcast(s, x);
    Reg negative = spv_int_op(s, SpvOpShiftRightArithmetic, bits, reg_width(x) - 1);
    return spv_binary(s, SpvOpBitwiseXor, bits, spv_int_op(s, SpvOpShiftRightLogical, negative, 1));
}

static Reg extremum(Spv *s, OpKind kind, Reg a, Reg b) {
    bool is_max = kind == OP_MAXIMUMF || kind == OP_MAXNUMF;
    bool nan_wins = kind == OP_MAXIMUMF || kind == OP_MINIMUMF;
    Reg key = order_key(s, a);
    Reg takes_a = spv_binary(s, is_max ? SpvOpSGreaterThan : SpvOpSLessThan, key, order_key(s, b));
    Reg result = spv_select(s, takes_a, a, b);
    result = spv_select(s, is_nan(s, a), nan_wins ? a : b, result);
    return spv_select(s, is_nan(s, b), nan_wins ? b : a, result);
}

static Reg to_integral(Spv *s, enum GLSLstd450 rounding, Reg x) {
    return spv_copysign(s, spv_glsl(s, rounding, x), x);
}

static Reg is_fractional(Spv *s, Reg x) {
    return spv_binary(s, SpvOpFUnordNotEqual, x, spv_glsl(s, GLSLstd450Trunc, x));
}

static Reg is_odd(Spv *s, Reg whole) {
    return is_fractional(s, spv_real_op(s, SpvOpFMul, whole, 0.5));
}

/* Vulkan's Round may break ties either way, and lavapipe's RoundEven is wrong for f64. */
static Reg round_to_nearest(Spv *s, Reg x, bool ties_to_even) {
    Reg size = absolute(s, x);
    Reg whole = spv_glsl(s, GLSLstd450Floor, size);
    Reg fraction = spv_binary(s, SpvOpFSub, size, whole);
    Reg tie_goes_up = ties_to_even ? is_odd(s, whole) : spv_bits(s, REG_BOOL, true);
    Reg is_tie = spv_real_op(s, SpvOpFOrdEqual, fraction, 0.5);
    Reg goes_up =
        spv_select(s, is_tie, tie_goes_up, spv_real_op(s, SpvOpFOrdGreaterThan, fraction, 0.5));
    return spv_copysign(s, spv_select(s, goes_up, spv_real_op(s, SpvOpFAdd, whole, 1), whole), x);
}

static Reg remainder_of(Spv *s, Reg a, Reg b) {
    Reg times = spv_glsl(s, GLSLstd450Trunc, spv_binary(s, SpvOpFDiv, a, b));
    return spv_binary(s, SpvOpFSub, a, spv_binary(s, SpvOpFMul, times, b));
}

static Reg reciprocal(Spv *s, Reg x) { return spv_binary(s, SpvOpFDiv, spv_real(s, x.kind, 1), x); }

static Reg square_root(Spv *s, Reg x) {
    return except(s, spv_glsl(s, GLSLstd450Sqrt, x), x, SpvOpFOrdLessThan, 0, NAN);
}

static Reg exp2_of(Spv *s, Reg x) {
    Reg result = spv_glsl(s, GLSLstd450Exp2, x);
    result = except(s, result, x, SpvOpFOrdGreaterThanEqual, 128, INFINITY);
    return keep_nan(s, except(s, result, x, SpvOpFOrdLessThan, -150, 0), x);
}

/* e^x = 2^n e^r. Taking n ln 2 from x in two parts keeps the error from growing with |x|. */
static Reg exp_of(Spv *s, Reg x) {
    const double ln2_high = 0x1.62e4p-1;
    Reg n = spv_glsl(s, GLSLstd450Floor, spv_real_op(s, SpvOpFMul, x, M_LOG2E));
    Reg r = spv_binary(s, SpvOpFSub, x, spv_real_op(s, SpvOpFMul, n, ln2_high));
    r = spv_binary(s, SpvOpFSub, r, spv_real_op(s, SpvOpFMul, n, M_LN2 - ln2_high));
    Reg scale = spv_glsl(s, GLSLstd450Exp2, n);
    Reg result = spv_binary(s, SpvOpFMul, scale, spv_glsl(s, GLSLstd450Exp, r));
    result = except(s, result, x, SpvOpFOrdGreaterThanEqual, 128 * M_LN2, INFINITY);
    return keep_nan(s, except(s, result, x, SpvOpFOrdLessThan, -150 * M_LN2, 0), x);
}

static Reg expm1_of(Spv *s, Reg x) {
    double taylor[9] = {1};
    for (int i = 1; i < COUNT_OF(taylor); i++)
        taylor[i] = taylor[i - 1] / (i + 1);
    Reg near = spv_binary(s, SpvOpFMul, x, polynomial(s, x, taylor, COUNT_OF(taylor)));
    return split_at(s, x, 0.5, near, spv_real_op(s, SpvOpFSub, exp_of(s, x), 1));
}

/* log(1 + d) in the base whose natural logarithm is 1 / scale, given both d and 1 + d. Near 1 it
 * is the series of 2 atanh(d / (2 + d)). */
static Reg logarithm(Spv *s, Reg x, Reg d, double scale) {
    double series[8];
    for (int i = 0; i < COUNT_OF(series); i++)
        series[i] = 2 * scale / (2 * i + 1);
    Reg ratio = spv_binary(s, SpvOpFDiv, d, spv_real_op(s, SpvOpFAdd, d, 2));
    Reg near = odd_polynomial(s, ratio, series, COUNT_OF(series));
    Reg far = spv_real_op(s, SpvOpFMul, spv_glsl(s, GLSLstd450Log2, x), M_LN2 * scale);
    Reg result = split_at(s, d, 0.5, near, far);
    result = except(s, result, x, SpvOpFOrdEqual, INFINITY, INFINITY);
    result = except(s, result, x, SpvOpFOrdEqual, 0, -INFINITY);
    return except(s, result, x, SpvOpFUnordLessThan, 0, NAN);
}

static Reg log_of(Spv *s, Reg x, double scale) {
    return logarithm(s, x, spv_real_op(s, SpvOpFSub, x, 1), scale);
}

static Reg tanh_of(Spv *s, Reg x) {
    Reg size = absolute(s, x);
    Reg t = expm1_of(s, spv_real_op(s, SpvOpFMul, size, 2));
    Reg result = spv_binary(s, SpvOpFDiv, t, spv_real_op(s, SpvOpFAdd, t, 2));
    return spv_copysign(s, except(s, result, size, SpvOpFOrdGreaterThan, 10, 1), x);
}

/* The Taylor series below 1, and formula 7.1.26 of Abramowitz and Stegun from there on. */
static Reg erf_of(Spv *s, Reg x) {
    static const double tail[] = {0,           0.254829592,  -0.284496736,
                                  1.421413741, -1.453152027, 1.061405429};
    double taylor[11], term = M_2_SQRTPI;
    for (int i = 0; i < COUNT_OF(taylor); i++) {
        taylor[i] = term / (2 * i + 1);
        term /= -(i + 1);
    }
    Reg near = odd_polynomial(s, x, taylor, COUNT_OF(taylor));
    Reg t = reciprocal(s, polynomial(s, absolute(s, x), (const double[]){1, 0.3275911}, 2));
    Reg gaussian = exp_of(s, spv_real_op(s, SpvOpFMul, spv_binary(s, SpvOpFMul, x, x), -1));
    Reg rest = spv_binary(s, SpvOpFMul, polynomial(s, t, tail, COUNT_OF(tail)), gaussian);
    Reg far = spv_copysign(s, spv_real_op(s, SpvOpFSub, rest, 1), x);
    return split_at(s, x, 1, near, far);
}

static Reg power(Spv *s, Reg x, Reg y) {
    Reg size = absolute(s, x);
    Reg result = exp2_of(s, spv_binary(s, SpvOpFMul, y, log_of(s, size, M_LOG2E)));
    result = except(s, result, size, SpvOpFOrdEqual, 1, 1);
    Reg keeps_sign = is_odd(s, y);
    result = spv_select(s, keeps_sign, spv_copysign(s, result, x), result);
    Reg root = except(s, absolute(s, result), x, SpvOpFOrdLessThan, 0, NAN);
    Reg is_infinite = spv_real_op(s, SpvOpFOrdEqual, size, INFINITY);
    root = spv_select(s, is_infinite, absolute(s, result), root);
    return except(s, spv_select(s, is_fractional(s, y), root, result), y, SpvOpFOrdEqual, 0, 1);
}

/* GLSL.std.450 has these for f32 only. */
static Reg elementary_function(Spv *s, OpKind kind, Reg a, Reg b) {
    static const enum GLSLstd450 native[OP_COUNT] = {
        [OP_SIN] = GLSLstd450Sin,     [OP_COS] = GLSLstd450Cos,     [OP_TAN] = GLSLstd450Tan,
        [OP_ASIN] = GLSLstd450Asin,   [OP_ACOS] = GLSLstd450Acos,   [OP_ATAN] = GLSLstd450Atan,
        [OP_SINH] = GLSLstd450Sinh,   [OP_COSH] = GLSLstd450Cosh,   [OP_ASINH] = GLSLstd450Asinh,
        [OP_ACOSH] = GLSLstd450Acosh, [OP_ATANH] = GLSLstd450Atanh,
    };
    switch (kind) {
    case OP_EXP:
        return exp_of(s, a);
    case OP_EXP2:
        return exp2_of(s, a);
    case OP_EXPM1:
        return expm1_of(s, a);
    case OP_LOG:
        return log_of(s, a, 1);
    case OP_LOG2:
        return log_of(s, a, M_LOG2E);
    case OP_LOG10:
        return log_of(s, a, M_LOG10E);
    case OP_LOG1P:
        return logarithm(s, spv_real_op(s, SpvOpFAdd, a, 1), a, 1);
    case OP_TANH:
        return tanh_of(s, a);
    case OP_ERF:
        return erf_of(s, a);
    case OP_POWF:
        return power(s, a, b);
    case OP_ATAN2:
        return spv_glsl2(s, GLSLstd450Atan2, a, b);
    default:
        return native[kind] ? spv_glsl(s, native[kind], a) : (Reg){0};
    }
}

Reg spv_float_op(Spv *s, OpKind kind, Reg a, Reg b) {
    static const SpvOp basic[OP_COUNT] = {
        [OP_ADDF] = SpvOpFAdd, [OP_SUBF] = SpvOpFSub, [OP_MULF] = SpvOpFMul, [OP_DIVF] = SpvOpFDiv};
    static const enum GLSLstd450 roundings[OP_COUNT] = {
        [OP_CEIL] = GLSLstd450Ceil,
        [OP_FLOOR] = GLSLstd450Floor,
        [OP_TRUNC] = GLSLstd450Trunc,
    };
    if (basic[kind])
        return spv_binary(s, basic[kind], a, b);
    s->exact = true; /* what follows depends on each step being done as written */
    if (roundings[kind])
        return to_integral(s, roundings[kind], a);
    switch (kind) {
    case OP_NEGF:
        return spv_bitcast(s, mask_bits(s, SpvOpBitwiseXor, a, sign_bit(a)));
    case OP_ABSF:
        return absolute(s, a);
    case OP_COPYSIGN:
        return spv_copysign(s, a, b);
    case OP_MAXIMUMF:
    case OP_MINIMUMF:
    case OP_MAXNUMF:
    case OP_MINNUMF:
        return extremum(s, kind, a, b);
    case OP_ROUND:
    case OP_ROUNDEVEN:
        return round_to_nearest(s, a, kind == OP_ROUNDEVEN);
    case OP_REMF:
        return remainder_of(s, a, b);
    case OP_SQRT:
        return square_root(s, a);
    case OP_RSQRT:
        return reciprocal(s, square_root(s, a));
    default:
        return a.kind == REG_F32 ? elementary_function(s, kind, a, b) : (Reg){0};
    }
}
