/* ir/verify/arith.c: the rules of the arith, math, index, complex and ub dialects, for the ops
 * that the op table's `types` column does not cover. */
#include "ir/arith.h"
#include "ir/structured.h"
#include "ir/verify/rules.h"

static const Type *bools_like(const Type *type) {
    return type_shaped_like(type, type_int(type->ctx, 1));
}

static bool check_constant(const Op *op) {
    const Attr *value = op_attr(op, "value");
    const Type *type = result_type(op, 0);
    bool is_number = value->kind == ATTR_INT || value->kind == ATTR_FLOAT;
    if (!is_number && !(value->kind == ATTR_DENSE && type->kind == TYPE_VECTOR))
        return op_error(op, "needs an integer, a float or a dense vector as its value");
    if (type->kind == TYPE_INT && type->sign != SIGNLESS)
        return op_error(op, "needs a signless integer type, not %s", type_to_string(type));
    return expect_type(op, "its value", value->type, type);
}

static bool check_operands_agree(const Op *op) {
    return expect_type(op, "its second operand", operand_type(op, 1), operand_type(op, 0));
}

static bool check_test(const Op *op) {
    return expect_type(op, "its result", result_type(op, 0), bools_like(operand_type(op, 0)));
}

static bool check_compare(const Op *op) {
    int64_t predicate = op_int_attr(op, "predicate", -1);
    if (predicate < 0 || predicate > (op->kind == OP_CMPF ? CMPF_TRUE : CMPI_UGE))
        return op_error(op, "has an unknown predicate");
    return check_operands_agree(op) && check_test(op);
}

static bool check_index_compare(const Op *op) {
    return index_predicate(op) >= 0 || op_error(op, "has an unknown predicate");
}

static bool check_select(const Op *op) {
    const Type *condition = operand_type(op, 0), *type = result_type(op, 0);
    return (type_is_bool(condition) ||
            expect_type(op, "its condition", condition, bools_like(type))) &&
           expect_type(op, "its true value", operand_type(op, 1), type) &&
           expect_type(op, "its false value", operand_type(op, 2), type);
}

static bool check_add_extended(const Op *op) {
    const Type *type = operand_type(op, 0);
    return check_operands_agree(op) &&
           expect_types(op, "result", result_types(op), TYPES(type, bools_like(type)));
}

/* NULL if the cast may go from the one scalar to the other, else what it demands. */
static const char *unmet_cast_rule(OpKind kind, const Type *from, const Type *to) {
    int indices = (from->kind == TYPE_INDEX) + (to->kind == TYPE_INDEX);
    switch (kind) {
    case OP_INDEX_CAST:
    case OP_INDEX_CASTUI:
    case OP_INDEX_CASTS:
    case OP_INDEX_CASTU:
        return indices == 1 && type_is_integer(from) && type_is_integer(to)
                   ? NULL
                   : "one type must be index and the other an integer";
    default:
        break;
    }
    if (indices)
        return "only arith.index_cast converts an index";
    switch (kind) {
    case OP_EXTSI:
    case OP_EXTUI:
    case OP_EXTF:
        return to->width > from->width ? NULL : "the result must be wider";
    case OP_TRUNCI:
    case OP_TRUNCF:
        return to->width < from->width ? NULL : "the result must be narrower";
    case OP_BITCAST:
        return type_is_scalar(from) && type_is_scalar(to) && to->width == from->width
                   ? NULL
                   : "both must be numbers of one width";
    default:
        return NULL;
    }
}

static bool check_cast(const Op *op) {
    const Type *from = operand_type(op, 0), *to = result_type(op, 0);
    const char *rule = unmet_cast_rule(op->kind, type_lane(from), type_lane(to));
    if (!rule && !same_shape(from, to))
        rule = "the shapes must be equal";
    if (!rule && from->kind == TYPE_VECTOR && op_has(op, LOWERED))
        rule = "both must be scalars";
    return !rule ||
           op_error(op, "cannot cast %s to %s: %s", type_to_string(from), type_to_string(to), rule);
}

static bool check_integer_power(const Op *op) {
    const Type *base = operand_type(op, 0);
    if (!same_shape(base, operand_type(op, 1)))
        return op_error(op, "needs its base and exponent to have one shape");
    return expect_type(op, "its result", result_type(op, 0), base);
}

static bool check_complex_constant(const Op *op) {
    AttrList parts = op_attr(op, "value")->items;
    if (parts.count != 2 || parts.at[0]->kind != ATTR_FLOAT || parts.at[1]->kind != ATTR_FLOAT)
        return op_error(op, "needs two floats as its value");
    const Type *part = result_type(op, 0)->element;
    return expect_types(op, "part", TYPES(parts.at[0]->type, parts.at[1]->type), TYPES(part, part));
}

static bool check_complex_create(const Op *op) {
    const Type *part = result_type(op, 0)->element;
    return expect_types(op, "operand", operand_types(op, 0), TYPES(part, part));
}

static bool check_complex_part(const Op *op) {
    return expect_type(op, "its result", result_type(op, 0), operand_type(op, 0)->element);
}

static bool check_complex_power(const Op *op) {
    if (operand_type(op, 1)->kind == TYPE_INDEX)
        return op_error(op, "needs an exponent of a fixed width, such as i32");
    return expect_type(op, "its result", result_type(op, 0), operand_type(op, 0));
}

#define INDEX_BINARY RULE("x x -> x")
#define COMPLEX_UNARY RULE("c -> c", .check = check_same_types)
#define COMPLEX_BINARY RULE("c c -> c", .check = check_same_types)
#define CAST(signature) RULE(signature, .check = check_cast)

RuleTable arith_rules = {
    [OP_CONSTANT] = RULE("-> a", check_constant, ATTRS(NEEDS("value", IS_ANY))),
    [OP_ADDUI_EXTENDED] = RULE("I I -> I I", .check = check_add_extended),
    [OP_MULSI_EXTENDED] = RULE("I I -> I I", .check = check_same_types),
    [OP_MULUI_EXTENDED] = RULE("I I -> I I", .check = check_same_types),
    [OP_CMPI] = RULE("I I -> I", check_compare, ATTRS(NEEDS("predicate", IS_INT))),
    [OP_CMPF] = RULE("F F -> I", check_compare, ATTRS(NEEDS("predicate", IS_INT))),
    [OP_SELECT] = RULE("I a a -> a", .check = check_select),
    [OP_EXTSI] = CAST("I -> I"),
    [OP_EXTUI] = CAST("I -> I"),
    [OP_TRUNCI] = CAST("I -> I"),
    [OP_EXTF] = CAST("F -> F"),
    [OP_TRUNCF] = RULE("F -> F", check_cast, ATTRS(MAY_HAVE("roundingmode", IS_INT))),
    [OP_SITOFP] = CAST("I -> F"),
    [OP_UITOFP] = CAST("I -> F"),
    [OP_FPTOSI] = CAST("F -> I"),
    [OP_FPTOUI] = CAST("F -> I"),
    [OP_BITCAST] = CAST("a -> a"),
    [OP_INDEX_CAST] = CAST("I -> I"),
    [OP_INDEX_CASTUI] = CAST("I -> I"),

    [OP_FPOWI] = RULE("F I -> F", .check = check_integer_power),
    [OP_ISFINITE] = RULE("F -> I", .check = check_test),
    [OP_ISINF] = RULE("F -> I", .check = check_test),
    [OP_ISNAN] = RULE("F -> I", .check = check_test),
    [OP_ISNORMAL] = RULE("F -> I", .check = check_test),
    [OP_SINCOS] = RULE("F -> F F", .check = check_same_types),

    [OP_INDEX_CONSTANT] = RULE("-> x", ATTRS(NEEDS("value", IS_INT))),
    [OP_INDEX_BOOL_CONSTANT] = RULE("-> b", ATTRS(NEEDS("value", IS_BOOL))),
    [OP_INDEX_SIZEOF] = RULE("-> x"),
    [OP_INDEX_CMP] = RULE("x x -> b", check_index_compare, ATTRS(NEEDS("pred", IS_ANY))),
    [OP_INDEX_CASTS] = CAST("a -> a"),
    [OP_INDEX_CASTU] = CAST("a -> a"),
    [OP_INDEX_ADD] = INDEX_BINARY,
    [OP_INDEX_SUB] = INDEX_BINARY,
    [OP_INDEX_MUL] = INDEX_BINARY,
    [OP_INDEX_MAXS] = INDEX_BINARY,
    [OP_INDEX_MAXU] = INDEX_BINARY,
    [OP_INDEX_MINS] = INDEX_BINARY,
    [OP_INDEX_MINU] = INDEX_BINARY,
    [OP_INDEX_SHL] = INDEX_BINARY,
    [OP_INDEX_SHRS] = INDEX_BINARY,
    [OP_INDEX_SHRU] = INDEX_BINARY,
    [OP_INDEX_AND] = INDEX_BINARY,
    [OP_INDEX_OR] = INDEX_BINARY,
    [OP_INDEX_XOR] = INDEX_BINARY,
    [OP_INDEX_DIVS] = INDEX_BINARY,
    [OP_INDEX_DIVU] = INDEX_BINARY,
    [OP_INDEX_CEILDIVS] = INDEX_BINARY,
    [OP_INDEX_CEILDIVU] = INDEX_BINARY,
    [OP_INDEX_FLOORDIVS] = INDEX_BINARY,
    [OP_INDEX_REMS] = INDEX_BINARY,
    [OP_INDEX_REMU] = INDEX_BINARY,

    [OP_COMPLEX_CONSTANT] = RULE("-> c", check_complex_constant, ATTRS(NEEDS("value", IS_ARRAY))),
    [OP_COMPLEX_CREATE] = RULE("f f -> c", .check = check_complex_create),
    [OP_COMPLEX_RE] = RULE("c -> f", .check = check_complex_part),
    [OP_COMPLEX_IM] = RULE("c -> f", .check = check_complex_part),
    [OP_COMPLEX_ABS] = RULE("c -> f", .check = check_complex_part),
    [OP_COMPLEX_ANGLE] = RULE("c -> f", .check = check_complex_part),
    [OP_COMPLEX_ADD] = COMPLEX_BINARY,
    [OP_COMPLEX_SUB] = COMPLEX_BINARY,
    [OP_COMPLEX_MUL] = COMPLEX_BINARY,
    [OP_COMPLEX_DIV] = COMPLEX_BINARY,
    [OP_COMPLEX_ATAN2] = COMPLEX_BINARY,
    [OP_COMPLEX_POW] = COMPLEX_BINARY,
    [OP_COMPLEX_POWI] = RULE("c i -> c", .check = check_complex_power),
    [OP_COMPLEX_NEG] = COMPLEX_UNARY,
    [OP_COMPLEX_CONJ] = COMPLEX_UNARY,
    [OP_COMPLEX_SIGN] = COMPLEX_UNARY,
    [OP_COMPLEX_SQRT] = COMPLEX_UNARY,
    [OP_COMPLEX_RSQRT] = COMPLEX_UNARY,
    [OP_COMPLEX_EXP] = COMPLEX_UNARY,
    [OP_COMPLEX_EXPM1] = COMPLEX_UNARY,
    [OP_COMPLEX_LOG] = COMPLEX_UNARY,
    [OP_COMPLEX_LOG1P] = COMPLEX_UNARY,
    [OP_COMPLEX_SIN] = COMPLEX_UNARY,
    [OP_COMPLEX_COS] = COMPLEX_UNARY,
    [OP_COMPLEX_TAN] = COMPLEX_UNARY,
    [OP_COMPLEX_TANH] = COMPLEX_UNARY,
    [OP_COMPLEX_EQ] = RULE("c c -> b", .check = check_operands_agree),
    [OP_COMPLEX_NEQ] = RULE("c c -> b", .check = check_operands_agree),

    [OP_POISON] = RULE("-> a"),
    [OP_UNREACHABLE] = RULE("->"),
    [OP_UNDEF] = RULE("-> a"),
};
