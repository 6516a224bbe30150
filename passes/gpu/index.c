/* passes/gpu/index.c: index arithmetic and control flow in the arith and scf dialects.
 *
 * Kernels divide by run-time values and subscript with the quotients, which the affine dialect does
 * not allow. */
#include "passes/gpu/kernel.h"

static Value *constant(Builder *b, int64_t integer) {
    return build_int(b, type_index(b->ctx), integer);
}

static Value *binary(Builder *b, OpKind kind, Aff lhs, Aff rhs) {
    Value *left = index_value(b, lhs);
    return build_binary(b, kind, left, index_value(b, rhs));
}

static Value *atom_value(Builder *b, const AffTerm *term) {
    switch (term->kind) {
    case ATOM_PRODUCT:
        return binary(b, OP_MULI, *term->lhs, *term->rhs);
    case ATOM_FLOORDIV:
        return binary(b, OP_FLOORDIVSI, *term->lhs, *term->rhs);
    case ATOM_CEILDIV:
        return binary(b, OP_CEILDIVSI, *term->lhs, *term->rhs);
    case ATOM_MOD: {
        Aff quotient = aff_var(binary(b, OP_FLOORDIVSI, *term->lhs, *term->rhs));
        return index_value(b, aff_sub(*term->lhs, index_times(b, quotient, *term->rhs)));
    }
    default:
        return term->value;
    }
}

/* Terms come in order of creation and the constant last, so that what a loop does not change is
 * summed first, and neighbouring accesses share all but an immediate. */
Value *index_value(Builder *b, Aff a) {
    Value *sum = NULL;
    for (int i = 0; i < a.count; i++) {
        Value *term = atom_value(b, &a.terms[i]);
        if (a.terms[i].coeff != 1)
            term = build_binary(b, OP_MULI, term, constant(b, a.terms[i].coeff));
        sum = sum ? build_binary(b, OP_ADDI, sum, term) : term;
    }
    if (sum && !a.constant)
        return sum;
    Value *offset = constant(b, a.constant);
    return sum ? build_binary(b, OP_ADDI, sum, offset) : offset;
}

Aff index_times(Builder *b, Aff a, Aff c) { return aff_binary(b->ctx, ATOM_PRODUCT, a, c); }

static bool folds(Aff a, Aff divisor) {
    return aff_is_const(divisor) && aff_common_factor(a, divisor.constant) == divisor.constant;
}

/* A divisor of 0 is the size of a space with no points, where no quotient is ever used. */
Aff index_quotient(Builder *b, Aff a, Aff divisor) {
    if (aff_is(divisor, 0) || aff_is(a, 0))
        return a;
    return folds(a, divisor) ? aff_floordiv(a, divisor.constant)
                             : aff_var(binary(b, OP_DIVUI, a, divisor));
}

Aff index_remainder(Builder *b, Aff a, Aff divisor) {
    if (aff_is(divisor, 0) || aff_is(a, 0))
        return aff_const(0);
    return folds(a, divisor) ? aff_mod(a, divisor.constant)
                             : aff_var(binary(b, OP_REMUI, a, divisor));
}

Aff index_ceil_quotient(Builder *b, Aff a, Aff divisor) {
    return index_quotient(b, aff_plus(aff_add(a, divisor), -1), divisor);
}

Aff index_least(Builder *b, Aff a, Aff c) {
    Aff gap = aff_sub(a, c);
    if (aff_is_const(gap))
        return gap.constant < 0 ? a : c;
    return aff_var(binary(b, OP_MINSI, a, c));
}

Aff index_greatest(Builder *b, Aff a, Aff c) {
    Aff gap = aff_sub(a, c);
    if (aff_is_const(gap))
        return gap.constant > 0 ? a : c;
    return aff_var(binary(b, OP_MAXSI, a, c));
}

static Value *compare(Builder *b, IntPredicate predicate, Aff lhs, Aff rhs) {
    Value *left = index_value(b, lhs);
    return build_cmpi(b, predicate, left, index_value(b, rhs));
}

Value *index_less(Builder *b, Aff a, Aff c) { return compare(b, CMPI_SLT, a, c); }
Value *index_equal(Builder *b, Aff a, Aff c) { return compare(b, CMPI_EQ, a, c); }

Aff index_choose(Builder *b, Value *condition, Aff if_true, Aff if_false) {
    if (!condition)
        return if_true;
    Value *chosen = index_value(b, if_true);
    return aff_var(build_select(b, condition, chosen, index_value(b, if_false)));
}

Value *conjoin(Builder *b, Value *first, Value *second) {
    if (first && second)
        return build_binary(b, OP_ANDI, first, second);
    return first ? first : second;
}

Op *enter_range(Builder *b, Aff begin, Aff end, Aff step, ValueList inits) {
    Value *lower = index_value(b, begin), *upper = index_value(b, end);
    return enter_scf_for(b, lower, upper, index_value(b, step), inits);
}

enum { WHEN_DONE, WHEN_ALWAYS, WHEN_INSIDE };

int enter_when(Builder *b, Value *condition) {
    if (!condition)
        return WHEN_ALWAYS;
    builder_enter(b, op_body(build_scf_if(b, condition, NO_TYPES, false)));
    return WHEN_INSIDE;
}

int leave_when(Builder *b, int entered) {
    if (entered == WHEN_INSIDE)
        builder_leave(b);
    return WHEN_DONE;
}
