/* passes/normalize/fold_arith.c: the rules of `simplify` for arithmetic.
 *
 * Only rules that keep every bit. An op that would fault, or whose result is poison or a NaN, is
 * left for the program to run. */
#include "passes/normalize/normalize.h"

#include <math.h>

static uint64_t as_unsigned(const Attr *a) {
    return (uint64_t)a->integer & (UINT64_MAX >> (64 - width_of(a->type)));
}

static int64_t as_signed(const Attr *a) { return a->type->width == 1 ? -a->integer : a->integer; }

static bool compare_ints(IntPredicate predicate, const Attr *lhs, const Attr *rhs) {
    bool is_equal = lhs->integer == rhs->integer;
    bool is_less = predicate >= CMPI_ULT ? as_unsigned(lhs) < as_unsigned(rhs)
                                         : as_signed(lhs) < as_signed(rhs);
    const bool ordered[] = {is_less, is_less || is_equal, !is_less && !is_equal, !is_less};
    return predicate <= CMPI_NE ? is_equal == (predicate == CMPI_EQ)
                                : ordered[(predicate - CMPI_SLT) % COUNT_OF(ordered)];
}

static bool compare_floats(FloatPredicate predicate, double x, double y) {
    if (isunordered(x, y))
        return predicate >= CMPF_UEQ;
    const bool ordered[] = {x == y, x > y, x >= y, x < y, x <= y, x != y};
    if (predicate == CMPF_FALSE || predicate == CMPF_UNO)
        return false;
    return predicate == CMPF_ORD || predicate == CMPF_TRUE ||
           ordered[predicate - (predicate >= CMPF_UEQ ? CMPF_UEQ : CMPF_OEQ)];
}

static bool evaluate_ints(const Op *op, const Attr *lhs, const Attr *rhs, uint64_t *out) {
    uint64_t a = as_unsigned(lhs), b = as_unsigned(rhs);
    int64_t x = as_signed(lhs), y = as_signed(rhs);
    bool is_shift = op->kind == OP_SHLI || op->kind == OP_SHRSI || op->kind == OP_SHRUI;
    if ((is_shift && b >= (uint64_t)width_of(lhs->type)) || !is_speculatable(op))
        return false;
    /* clang-format off */
    switch (op->kind) {
    case OP_ADDI:       *out = a + b;                     return true;
    case OP_SUBI:       *out = a - b;                     return true;
    case OP_MULI:       *out = a * b;                     return true;
    case OP_ANDI:       *out = a & b;                     return true;
    case OP_ORI:        *out = a | b;                     return true;
    case OP_XORI:       *out = a ^ b;                     return true;
    case OP_MAXSI:      *out = x > y ? a : b;             return true;
    case OP_MINSI:      *out = x < y ? a : b;             return true;
    case OP_MAXUI:      *out = a > b ? a : b;             return true;
    case OP_MINUI:      *out = a < b ? a : b;             return true;
    case OP_SHLI:       *out = a << b;                    return true;
    case OP_SHRUI:      *out = a >> b;                    return true;
    case OP_SHRSI:      *out = (uint64_t)(x >> b);        return true;
    case OP_DIVUI:      *out = a / b;                     return true;
    case OP_REMUI:      *out = a % b;                     return true;
    case OP_CEILDIVUI:  *out = a / b + (a % b != 0);      return true;
    case OP_DIVSI:      *out = (uint64_t)(x / y);         return true;
    case OP_REMSI:      *out = (uint64_t)(x % y);         return true;
    case OP_FLOORDIVSI: *out = (uint64_t)floor_div(x, y); return true;
    case OP_CEILDIVSI:  *out = (uint64_t)ceil_div(x, y);  return true;
    default:                                              return false;
    }
    /* clang-format on */
}

/* A double has over twice the digits of any narrower type, so rounding twice is harmless here. */
static double evaluate_floats(OpKind kind, double x, double y) {
    return kind == OP_ADDF   ? x + y
           : kind == OP_SUBF ? x - y
           : kind == OP_MULF ? x * y
           : kind == OP_DIVF ? x / y
                             : NAN;
}

static const Attr *number(const Type *type, double x) {
    return isnan(x) ? NULL : attr_float(type, x);
}

static const Attr *evaluate_binary(const Op *op, const Type *type, const Attr *a, const Attr *b) {
    int64_t predicate = op_int_attr(op, "predicate", 0);
    if (op->kind == OP_CMPI)
        return attr_int(type, compare_ints((IntPredicate)predicate, a, b));
    if (a->type != b->type)
        return NULL;
    if (a->kind == ATTR_INT) {
        uint64_t result;
        return evaluate_ints(op, a, b, &result) ? attr_int(type, (int64_t)result) : NULL;
    }
    double x = attr_float_value(a), y = attr_float_value(b);
    if (op->kind == OP_CMPF)
        return attr_int(type, compare_floats((FloatPredicate)predicate, x, y));
    return number(type, evaluate_floats(op->kind, x, y));
}

static const Attr *evaluate_unary(const Op *op, const Type *type, const Attr *a) {
    const int64_t exact = (int64_t)1 << 24; /* up to here, no route to the result rounds twice */
    switch (op->kind) {
    case OP_VECTOR_BROADCAST:
        return a;
    case OP_EXTSI:
    case OP_TRUNCI:
    case OP_INDEX_CAST:
        return attr_int(type, as_signed(a));
    case OP_EXTUI:
    case OP_INDEX_CASTUI:
        return attr_int(type, (int64_t)as_unsigned(a));
    case OP_SITOFP:
        return as_signed(a) >= -exact && as_signed(a) <= exact ? number(type, (double)as_signed(a))
                                                               : NULL;
    case OP_EXTF:
        return number(type, attr_float_value(a));
    case OP_NEGF:
        return number(type, -attr_float_value(a));
    default:
        return NULL;
    }
}

static bool fits_a_word(const Type *type) {
    return type_is_scalar(type) && type->width <= 64 && width_of(type) > 0;
}

static const Attr *evaluate(const Op *op) {
    const Type *type = type_lane(op_result(op, 0)->type);
    const Attr *a = uniform_constant(op_operand(op, 0));
    if (!a || !fits_a_word(type) || !fits_a_word(a->type) || op->operand_count > 2)
        return NULL;
    if (op->operand_count == 1)
        return evaluate_unary(op, type, a);
    const Attr *b = uniform_constant(op_operand(op, 1));
    return b ? evaluate_binary(op, type, a, b) : NULL;
}

/* True if `x kind constant` is x for every x. */
static bool is_identity(OpKind kind, const Attr *constant) {
    if (constant->kind == ATTR_FLOAT) {
        double y = attr_float_value(constant);
        return y == 0 ? kind == (signbit(y) ? OP_ADDF : OP_SUBF)
                      : y == 1 && (kind == OP_MULF || kind == OP_DIVF);
    }
    switch (as_signed(constant)) {
    case 0:
        return kind == OP_ADDI || kind == OP_SUBI || kind == OP_ORI || kind == OP_XORI ||
               kind == OP_SHLI || kind == OP_SHRSI || kind == OP_SHRUI;
    case 1:
        return kind == OP_MULI || kind == OP_DIVSI || kind == OP_DIVUI;
    default:
        return kind == OP_ANDI && as_signed(constant) == -1;
    }
}

/* True if `x kind constant` is the constant for every x. */
static bool is_absorbing(OpKind kind, const Attr *constant) {
    return kind == OP_ORI ? as_signed(constant) == -1
                          : (kind == OP_ANDI || kind == OP_MULI) && !constant->integer;
}

static Value *reduce_binary(const Op *op, Value *x, Value *other) {
    const Attr *constant = uniform_constant(other);
    if (!constant || !fits_a_word(constant->type))
        return NULL;
    return is_identity(op->kind, constant) ? x : is_absorbing(op->kind, constant) ? other : NULL;
}

/* An operand, or an operand's operand, that always equals the op's result; or NULL. */
static Value *reduce(const Op *op) {
    Value *first = op_operand(op, 0);
    const Type *type = op_result(op, 0)->type;
    if (op->kind == OP_SELECT) {
        const Attr *condition = uniform_constant(first);
        return condition                                ? op_operand(op, condition->integer ? 1 : 2)
               : op_operand(op, 1) == op_operand(op, 2) ? op_operand(op, 1)
                                                        : NULL;
    }
    if (op->kind == OP_VECTOR_BROADCAST)
        return first->type == type ? first : NULL;
    if (op->kind == OP_INDEX_CAST && value_is(first, OP_INDEX_CAST)) {
        Value *source = op_operand(first->op, 0);
        bool is_lossless = width_of(type_lane(first->type)) >= width_of(type_lane(type));
        return source->type == type && is_lossless ? source : NULL;
    }
    if (op->operand_count != 2)
        return NULL;
    Value *second = op_operand(op, 1), *result = reduce_binary(op, first, second);
    return result || !op_has(op, COMMUTES) ? result : reduce_binary(op, second, first);
}

bool fold_arithmetic(Op *op) {
    if (op->result_count != 1 || !op->operand_count ||
        !(op_has(op, LANEWISE) || op->kind == OP_VECTOR_BROADCAST))
        return false;
    const Type *type = op_result(op, 0)->type;
    const Attr *constant = evaluate(op);
    Builder b = builder_before(op);
    Value *result = constant ? build_uniform(&b, type, constant) : reduce(op);
    if (!result || result->op == op) /* unreachable code may define a value by itself */
        return false;
    op_replace(op, VALUES(result));
    return true;
}
