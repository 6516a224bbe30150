/* passes/lower/complex.c: complex arithmetic becomes real arithmetic on the parts.
 *
 *   complex.mul %x, %y  =>  complex.create (re x * re y - im x * im y), (im x * re y + re x * im y)
 *
 * Division and magnitude scale by the larger part first, so that no square overflows. */
#include "passes/lower/lower.h"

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

    Complex scaled = build_partwise(b, OP_MULF, top, (Complex){ratio, ratio});
    Value *re = build_binary(b, OP_ADDF, top.re, scaled.im);
    Value *im = build_binary(b, OP_SUBF, top.im, scaled.re);
    im = build_select(b, swaps, build_binary(b, OP_SUBF, scaled.re, top.im), im);
    return build_partwise(b, OP_DIVF, (Complex){re, im}, (Complex){scale, scale});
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

static Value *build_equality(Builder *b, bool is_equal, Complex x, Complex y) {
    Value *re = build_cmpf(b, is_equal ? CMPF_OEQ : CMPF_UNE, x.re, y.re);
    Value *im = build_cmpf(b, is_equal ? CMPF_OEQ : CMPF_UNE, x.im, y.im);
    return build_binary(b, is_equal ? OP_ANDI : OP_ORI, re, im);
}

static Complex build_arithmetic(Builder *b, OpKind kind, Complex x, Complex y) {
    switch (kind) {
    case OP_COMPLEX_ADD:
        return build_partwise(b, OP_ADDF, x, y);
    case OP_COMPLEX_SUB:
        return build_partwise(b, OP_SUBF, x, y);
    case OP_COMPLEX_MUL:
        return build_product(b, x, y);
    case OP_COMPLEX_DIV:
        return build_quotient(b, x, y);
    default: {
        Value *re = kind == OP_COMPLEX_NEG ? build_unary(b, OP_NEGF, x.re) : x.re;
        return (Complex){re, build_unary(b, OP_NEGF, x.im)};
    }
    }
}

static void lower_complex_op(Op *op) {
    Builder b = builder_before(op);
    Complex x = build_parts(&b, op_operand(op, 0));
    Complex y = op->operand_count > 1 ? build_parts(&b, op_operand(op, 1)) : x;
    Value *result;
    if (op->kind == OP_COMPLEX_ABS) {
        result = build_magnitude(&b, x);
    } else if (op->kind == OP_COMPLEX_EQ || op->kind == OP_COMPLEX_NEQ) {
        result = build_equality(&b, op->kind == OP_COMPLEX_EQ, x, y);
    } else {
        Complex z = build_arithmetic(&b, op->kind, x, y);
        result = build_value(&b, OP_COMPLEX_CREATE, VALUES(z.re, z.im), op_result(op, 0)->type);
    }
    op_replace(op, VALUES(result));
}

static bool is_complex_arithmetic(const Op *op) {
    return op_has(op, LOWERED) && op_in_dialect(op, "complex");
}

bool pass_lower_complex(const Job *job, Op *func) {
    (void)job;
    return lower_each(func, is_complex_arithmetic, lower_complex_op);
}
