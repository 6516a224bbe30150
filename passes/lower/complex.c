/* passes/lower/complex.c: complex arithmetic becomes real arithmetic on the parts.
 *
 *   complex.mul %x, %y  =>  complex.create (re x * re y - im x * im y), (im x * re y + re x * im y)
 *
 * Division and magnitude scale by the larger part first, so that no square overflows. Rounding
 * errors are small beside a result's magnitude, so a much smaller part of it may have fewer right
 * digits. */
#include "ir/linalg.h"
#include "passes/lower/lower.h"

#include <math.h>

typedef struct {
    Value *re, *im;
} Complex;

static Complex build_parts(Builder *b, Value *value) {
    Value *re = build_value(b, OP_COMPLEX_RE, VALUES(value), value->type->element);
    return (Complex){re, build_value(b, OP_COMPLEX_IM, VALUES(value), re->type)};
}

static Value *build_unary(Builder *b, OpKind kind, Value *value) {
    return build_value(b, kind, VALUES(value), value->type);
}

static Complex build_partwise(Builder *b, OpKind kind, Complex x, Complex y) {
    Value *re = build_binary(b, kind, x.re, y.re);
    return (Complex){re, build_binary(b, kind, x.im, y.im)};
}

static Complex build_by_real(Builder *b, OpKind kind, Complex x, Value *real) {
    return build_partwise(b, kind, x, (Complex){real, real});
}

static Complex build_choice(Builder *b, Value *condition, Complex x, Complex y) {
    Value *re = build_select(b, condition, x.re, y.re);
    return (Complex){re, build_select(b, condition, x.im, y.im)};
}

static Complex swapped(Complex x) { return (Complex){x.im, x.re}; }

static Complex build_product(Builder *b, Complex x, Complex y) {
    Complex straight = build_partwise(b, OP_MULF, x, y);
    Complex crossed = build_partwise(b, OP_MULF, swapped(x), y);
    Value *re = build_binary(b, OP_SUBF, straight.re, straight.im);
    return (Complex){re, build_binary(b, OP_ADDF, crossed.re, crossed.im)};
}

static Complex build_magnitudes(Builder *b, Complex x) {
    Value *re = build_unary(b, OP_ABSF, x.re);
    return (Complex){re, build_unary(b, OP_ABSF, x.im)};
}

/* Smith's method. Swapping the parts of both operands conjugates their quotient. */
static Complex build_quotient(Builder *b, Complex x, Complex y) {
    Complex sizes = build_magnitudes(b, y);
    Value *swaps = build_cmpf(b, CMPF_OLT, sizes.re, sizes.im);
    Complex top = build_choice(b, swaps, swapped(x), x);
    Complex bottom = build_choice(b, swaps, swapped(y), y);
    Value *zero = build_float(b, x.re->type, 0);
    Value *is_real = build_cmpf(b, CMPF_OEQ, bottom.im, zero);
    Value *ratio = build_select(b, is_real, zero, build_binary(b, OP_DIVF, bottom.im, bottom.re));
    Value *scale = build_binary(b, OP_ADDF, bottom.re, build_binary(b, OP_MULF, bottom.im, ratio));

    Complex scaled = build_by_real(b, OP_MULF, top, ratio);
    Value *re = build_binary(b, OP_ADDF, top.re, scaled.im);
    Value *im = build_binary(b, OP_SUBF, top.im, scaled.re);
    im = build_select(b, swaps, build_binary(b, OP_SUBF, scaled.re, top.im), im);
    return build_by_real(b, OP_DIVF, (Complex){re, im}, scale);
}

/* The ratio is NaN for 0 / 0 and for two infinities, where the smaller part is the answer. */
static Value *build_magnitude(Builder *b, Complex x) {
    Complex sizes = build_magnitudes(b, x);
    Value *large = build_binary(b, OP_MAXIMUMF, sizes.re, sizes.im);
    Value *small = build_binary(b, OP_MINIMUMF, sizes.re, sizes.im);
    Value *ratio = build_binary(b, OP_DIVF, small, large);
    Value *square = build_binary(b, OP_MULF, ratio, ratio);
    Value *sum = build_binary(b, OP_ADDF, square, build_float(b, square->type, 1));
    Value *result = build_binary(b, OP_MULF, large, build_unary(b, OP_SQRT, sum));
    return build_select(b, build_cmpf(b, CMPF_UNO, result, result), small, result);
}

/* Functions. */

static Complex build_real(Builder *b, const Type *part, double number) {
    Value *re = build_float(b, part, number);
    return (Complex){re, build_float(b, part, 0)};
}

static Value *build_halved(Builder *b, Value *x) {
    return build_binary(b, OP_MULF, x, build_float(b, x->type, 0.5));
}

static Value *build_is(Builder *b, Value *x, FloatPredicate predicate, double number) {
    return build_cmpf(b, predicate, x, build_float(b, x->type, number));
}

static Value *build_is_zero(Builder *b, Complex x) {
    Value *re = build_is(b, x.re, CMPF_OEQ, 0);
    return build_binary(b, OP_ANDI, re, build_is(b, x.im, CMPF_OEQ, 0));
}

/* (re_kind(of), im_kind(of)) */
static Complex build_pair(Builder *b, OpKind re_kind, OpKind im_kind, Value *of) {
    Value *re = build_unary(b, re_kind, of);
    return (Complex){re, build_unary(b, im_kind, of)};
}

static Complex build_conjugate(Builder *b, Complex x) {
    return (Complex){x.re, build_unary(b, OP_NEGF, x.im)};
}

static Value *build_norm(Builder *b, Complex x) {
    Complex squares = build_partwise(b, OP_MULF, x, x);
    return build_binary(b, OP_ADDF, squares.re, squares.im);
}

static Value *build_angle(Builder *b, Complex x) { return build_binary(b, OP_ATAN2, x.im, x.re); }

static Complex build_sign(Builder *b, Complex x) {
    Complex unit = build_by_real(b, OP_DIVF, x, build_magnitude(b, x));
    return build_choice(b, build_is_zero(b, x), x, unit);
}

/* The larger part comes from a sum that cannot cancel, and the other from their product. */
static Complex build_root(Builder *b, Complex x) {
    Complex half = build_magnitudes(b, x);
    half = build_by_real(b, OP_MULF, half, build_float(b, x.re->type, 0.5));
    Value *large = build_binary(b, OP_ADDF, build_magnitude(b, half), half.re);
    large = build_unary(b, OP_SQRT, large);
    Value *small = build_binary(b, OP_DIVF, half.im, large);
    small = build_select(b, build_is(b, small, CMPF_UNO, 0), large, small); /* 0 / 0, inf / inf */
    Complex parts = {large, small};
    parts = build_choice(b, build_is(b, x.re, CMPF_OLT, 0), swapped(parts), parts);
    return (Complex){parts.re, build_binary(b, OP_COPYSIGN, parts.im, x.im)};
}

static Complex build_reciprocal_root(Builder *b, Complex x) {
    Complex one = build_real(b, x.re->type, 1);
    return build_quotient(b, one, build_root(b, x));
}

/* Where exp(re) overflows, a part of the result may not, so it is applied in two halves. */
static Complex build_exponential(Builder *b, Complex x) {
    Value *whole = build_unary(b, OP_EXP, x.re);
    Value *half = build_unary(b, OP_EXP, build_halved(b, x.re));
    Complex turn = build_pair(b, OP_COS, OP_SIN, x.im);
    Complex at_once = build_by_real(b, OP_MULF, turn, whole);
    Complex in_halves = build_by_real(b, OP_MULF, build_by_real(b, OP_MULF, turn, half), half);
    Complex z = build_choice(b, build_is(b, whole, CMPF_OEQ, INFINITY), in_halves, at_once);
    return (Complex){z.re, build_select(b, build_is(b, x.im, CMPF_OEQ, 0), x.im, z.im)};
}

static Complex build_logarithm(Builder *b, Complex x) {
    Value *re = build_unary(b, OP_LOG, build_magnitude(b, x));
    return (Complex){re, build_angle(b, x)};
}

static Value *build_is_small(Builder *b, Complex x) {
    return build_is(b, build_magnitude(b, x), CMPF_OLT, 0.5);
}

/* Near zero, the real part is expm1(re) cos(im) - 2 sin(im / 2)^2. */
static Complex build_exponential_less_one(Builder *b, Complex x) {
    Complex z = build_exponential(b, x);
    Value *far = build_binary(b, OP_SUBF, z.re, build_float(b, z.re->type, 1));
    Value *sine = build_unary(b, OP_SIN, build_halved(b, x.im));
    Value *sag = build_binary(b, OP_MULF, sine, build_binary(b, OP_ADDF, sine, sine));
    Value *near = build_unary(b, OP_EXPM1, x.re);
    near = build_binary(b, OP_MULF, near, build_unary(b, OP_COS, x.im));
    near = build_binary(b, OP_SUBF, near, sag);
    return (Complex){build_select(b, build_is_small(b, x), near, far), z.im};
}

/* Near zero, the real part is log1p(2 re + re^2 + im^2) / 2. */
static Complex build_logarithm_of_one_plus(Builder *b, Complex x) {
    Value *shifted = build_binary(b, OP_ADDF, x.re, build_float(b, x.re->type, 1));
    Complex z = build_logarithm(b, (Complex){shifted, x.im});
    Value *near = build_norm(b, x);
    near = build_binary(b, OP_ADDF, near, build_binary(b, OP_ADDF, x.re, x.re));
    near = build_halved(b, build_unary(b, OP_LOG1P, near));
    return (Complex){build_select(b, build_is_small(b, x), near, z.re), z.im};
}

/* -i log((x + i y) / sqrt(x^2 + y^2)) */
static Complex build_arctangent(Builder *b, Complex y, Complex x) {
    Complex square = build_product(b, x, x);
    Complex radius = build_root(b, build_partwise(b, OP_ADDF, square, build_product(b, y, y)));
    Complex point = build_partwise(b, OP_ADDF, x, swapped(build_conjugate(b, y)));
    return build_conjugate(b, swapped(build_logarithm(b, build_quotient(b, point, radius))));
}

/* exp(y log x), but for the powers of zero and the zeroth powers, where that is NaN. */
static Complex build_power(Builder *b, Complex x, Complex y) {
    Complex z = build_exponential(b, build_product(b, y, build_logarithm(b, x)));
    Value *vanishes = build_is_zero(b, x);
    vanishes = build_binary(b, OP_ANDI, vanishes, build_is(b, y.re, CMPF_OGT, 0));
    z = build_choice(b, vanishes, build_real(b, x.re->type, 0), z);
    Complex one = build_real(b, x.re->type, 1);
    return build_choice(b, build_is_zero(b, y), one, z);
}

static Complex build_sine(Builder *b, Complex x) {
    Complex circular = build_pair(b, OP_SIN, OP_COS, x.re);
    return build_partwise(b, OP_MULF, circular, build_pair(b, OP_COSH, OP_SINH, x.im));
}

static Complex build_cosine(Builder *b, Complex x) {
    Complex circular = build_conjugate(b, build_pair(b, OP_COS, OP_SIN, x.re));
    return build_partwise(b, OP_MULF, circular, build_pair(b, OP_COSH, OP_SINH, x.im));
}

/* (tanh re + i sin im cos im / cosh re^2) / (cos im^2 + (tanh re sin im)^2): nothing cancels. */
static Complex build_hyperbolic_tangent(Builder *b, Complex x) {
    Value *tangent = build_unary(b, OP_TANH, x.re);
    Complex turn = build_pair(b, OP_COS, OP_SIN, x.im);
    Complex damped = build_by_real(b, OP_DIVF, turn, build_unary(b, OP_COSH, x.re));
    Complex top = {tangent, build_binary(b, OP_MULF, damped.re, damped.im)};
    turn.im = build_binary(b, OP_MULF, turn.im, tangent);
    return build_by_real(b, OP_DIVF, top, build_norm(b, turn));
}

static Complex build_tangent(Builder *b, Complex x) {
    return swapped(build_hyperbolic_tangent(b, swapped(x)));
}

static Complex build_negation(Builder *b, Complex x) {
    Value *re = build_unary(b, OP_NEGF, x.re);
    return (Complex){re, build_conjugate(b, x).im};
}

static Value *build_equality(Builder *b, bool is_equal, Complex x, Complex y) {
    Value *re = build_cmpf(b, is_equal ? CMPF_OEQ : CMPF_UNE, x.re, y.re);
    Value *im = build_cmpf(b, is_equal ? CMPF_OEQ : CMPF_UNE, x.im, y.im);
    return build_binary(b, is_equal ? OP_ANDI : OP_ORI, re, im);
}

static Complex build_arithmetic(Builder *b, OpKind kind, Complex x, Complex y) {
    static Complex (*const functions[OP_COUNT])(Builder *, Complex) = {
        [OP_COMPLEX_NEG] = build_negation,
        [OP_COMPLEX_CONJ] = build_conjugate,
        [OP_COMPLEX_SIGN] = build_sign,
        [OP_COMPLEX_SQRT] = build_root,
        [OP_COMPLEX_RSQRT] = build_reciprocal_root,
        [OP_COMPLEX_EXP] = build_exponential,
        [OP_COMPLEX_LOG] = build_logarithm,
        [OP_COMPLEX_EXPM1] = build_exponential_less_one,
        [OP_COMPLEX_LOG1P] = build_logarithm_of_one_plus,
        [OP_COMPLEX_SIN] = build_sine,
        [OP_COMPLEX_COS] = build_cosine,
        [OP_COMPLEX_TAN] = build_tangent,
        [OP_COMPLEX_TANH] = build_hyperbolic_tangent,
    };
    switch (kind) {
    case OP_COMPLEX_ADD:
        return build_partwise(b, OP_ADDF, x, y);
    case OP_COMPLEX_SUB:
        return build_partwise(b, OP_SUBF, x, y);
    case OP_COMPLEX_MUL:
        return build_product(b, x, y);
    case OP_COMPLEX_DIV:
        return build_quotient(b, x, y);
    case OP_COMPLEX_ATAN2:
        return build_arctangent(b, x, y);
    case OP_COMPLEX_POW:
    case OP_COMPLEX_POWI:
        return build_power(b, x, y);
    default:
        return functions[kind](b, x);
    }
}

static Complex build_operand(Builder *b, const Op *op, int index) {
    Value *value = build_conversion(b, op_operand(op, index), op_operand(op, 0)->type, false);
    return build_parts(b, value);
}

static Value *build_replacement(Builder *b, const Op *op) {
    Complex x = build_operand(b, op, 0);
    Complex y = op->operand_count > 1 ? build_operand(b, op, 1) : x;
    switch (op->kind) {
    case OP_COMPLEX_ABS:
        return build_magnitude(b, x);
    case OP_COMPLEX_ANGLE:
        return build_angle(b, x);
    case OP_COMPLEX_EQ:
    case OP_COMPLEX_NEQ:
        return build_equality(b, op->kind == OP_COMPLEX_EQ, x, y);
    default: {
        Complex z = build_arithmetic(b, op->kind, x, y);
        return build_value(b, OP_COMPLEX_CREATE, VALUES(z.re, z.im), op_result(op, 0)->type);
    }
    }
}

static void lower_complex_op(Op *op) {
    Builder b = builder_before(op);
    op_replace(op, VALUES(build_replacement(&b, op)));
}

static bool is_complex_arithmetic(const Op *op) {
    return op_has(op, LOWERED) && op_in_dialect(op, "complex");
}

bool pass_lower_complex(const Job *job, Op *func) {
    (void)job;
    return lower_each(func, is_complex_arithmetic, lower_complex_op);
}
