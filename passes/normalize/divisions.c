/* passes/normalize/divisions.c: recognises floordiv, ceildiv and mod as upstream's --lower-affine
 * writes them out, with selects on the sign of x:
 *
 *   x floordiv n    x < 0 ? -1 - q : q        where q = (x < 0 ? -1 - x : x) / n
 *   x ceildiv n     x <= 0 ? -q : q + 1       where q = (x <= 0 ? -x : x - 1) / n
 *   x mod n         r < 0 ? r + n : r         where r = x % n */
#include "passes/normalize/read_index.h"

Aff peel_constants(Value *value) {
    enum { LONGEST_CHAIN = 8 };
    Aff offset = aff_const(0);
    int64_t sign = 1, n;
    for (int i = 0; i < LONGEST_CHAIN && (value_is(value, OP_ADDI) || value_is(value, OP_SUBI));
         i++) {
        int side = !value_constant(op_operand(value->op, 0));
        int64_t signs[] = {sign, value_is(value, OP_SUBI) ? -sign : sign};
        if (!value_constant_int(op_operand(value->op, side), &n))
            break;
        offset = aff_add(offset, aff_scale(aff_const(n), signs[side]));
        sign = signs[!side];
        value = op_operand(value->op, !side);
    }
    return aff_add(aff_scale(aff_var(value), sign), offset);
}

/* True if the select gives `if_true` and `if_false`. */
static bool picks_between(const Op *select, Aff if_true, Aff if_false) {
    return aff_equal(peel_constants(op_operand(select, 1)), if_true) &&
           aff_equal(peel_constants(op_operand(select, 2)), if_false);
}

static bool divides_by_constant(const Value *value, OpKind kind, int64_t *divisor) {
    return value_is(value, kind) && value_constant_int(op_operand(value->op, 1), divisor) &&
           *divisor > 0;
}

bool match_division(const Op *select, Division *division) {
    const Value *test = op_operand(select, 0);
    if (!value_is(test, OP_CMPI) || select->results->type->kind != TYPE_INDEX ||
        !aff_is(aff_of(op_operand(test->op, 1)), 0))
        return false;
    IntPredicate relation = relation_when(test->op, true);
    Value *tested = op_operand(test->op, 0);
    Aff x = peel_constants(tested), q = peel_constants(op_operand(select, 2));
    if (relation == CMPI_SLT && divides_by_constant(tested, OP_REMSI, &division->divisor) &&
        picks_between(select, aff_plus(x, division->divisor), x)) {
        *division = (Division){ATOM_MOD, op_operand(tested->op, 0), division->divisor};
        return true;
    }
    bool rounds_up = relation == CMPI_SLE;
    const Value *quotient = aff_as_value(aff_plus(q, -rounds_up));
    if ((!rounds_up && relation != CMPI_SLT) || !quotient ||
        !divides_by_constant(quotient, OP_DIVSI, &division->divisor))
        return false;
    const Value *inner = op_operand(quotient->op, 0);
    *division = (Division){rounds_up ? ATOM_CEILDIV : ATOM_FLOORDIV, tested, division->divisor};
    x = aff_plus(x, -rounds_up);
    return value_is(inner, OP_SELECT) && op_operand(inner->op, 0) == test &&
           picks_between(inner->op, aff_not(x), x) &&
           picks_between(select, aff_plus(aff_not(q), 2 * (int64_t)rounds_up), q);
}
