/* ir/linalg_body.c: builds the body of a named linalg op, op for op as upstream does. */
#include "ir/linalg_body.h"

#include "ir/linalg.h"
#include "ir/print.h"

#include <string.h>

#define NONE OP_COUNT

/* The op that each function is, by the type that it applies to. */
static const struct Function {
    const char *name;
    int arity;
    OpKind on_floats, on_integers, on_bools, on_complex;
} functions[] = {
    {"abs", 1, OP_ABSF, NONE, NONE, NONE},
    {"ceil", 1, OP_CEIL, NONE, NONE, NONE},
    {"erf", 1, OP_ERF, NONE, NONE, NONE},
    {"exp", 1, OP_EXP, NONE, NONE, NONE},
    {"floor", 1, OP_FLOOR, NONE, NONE, NONE},
    {"log", 1, OP_LOG, NONE, NONE, NONE},
    {"negf", 1, OP_NEGF, NONE, NONE, NONE},
    {"reciprocal", 1, OP_DIVF, NONE, NONE, NONE},
    {"round", 1, OP_ROUND, NONE, NONE, NONE},
    {"rsqrt", 1, OP_RSQRT, NONE, NONE, NONE},
    {"sqrt", 1, OP_SQRT, NONE, NONE, NONE},
    {"square", 1, OP_MULF, NONE, NONE, NONE},
    {"tanh", 1, OP_TANH, NONE, NONE, NONE},
    {"add", 2, OP_ADDF, OP_ADDI, OP_ORI, OP_COMPLEX_ADD},
    {"sub", 2, OP_SUBF, OP_SUBI, NONE, OP_COMPLEX_SUB},
    {"mul", 2, OP_MULF, OP_MULI, OP_ANDI, OP_COMPLEX_MUL},
    {"div", 2, OP_DIVF, OP_DIVSI, NONE, OP_COMPLEX_DIV},
    {"div_unsigned", 2, NONE, OP_DIVUI, NONE, NONE},
    {"max_signed", 2, OP_MAXIMUMF, OP_MAXSI, OP_MAXSI, NONE},
    {"min_signed", 2, OP_MINIMUMF, OP_MINSI, OP_MINSI, NONE},
    {"max_unsigned", 2, OP_MAXIMUMF, OP_MAXUI, OP_MAXUI, NONE},
    {"min_unsigned", 2, OP_MINIMUMF, OP_MINUI, OP_MINUI, NONE},
    {"powf", 2, OP_POWF, NONE, NONE, NONE},
    {"select", 3, OP_SELECT, OP_SELECT, OP_SELECT, OP_SELECT},
};

static OpKind conversion_between(const Type *from, const Type *to, bool is_unsigned) {
    if (!type_is_scalar(from) || !type_is_scalar(to) || from->sign || to->sign)
        return NONE;
    if (type_is_float(from) && type_is_float(to))
        return to->width > from->width ? OP_EXTF : to->width < from->width ? OP_TRUNCF : NONE;
    if (from->kind == TYPE_INDEX || to->kind == TYPE_INDEX)
        return type_is_integer(from) && type_is_integer(to) ? OP_INDEX_CAST : NONE;
    if (type_is_float(from))
        return is_unsigned ? OP_FPTOUI : OP_FPTOSI;
    if (type_is_float(to))
        return is_unsigned ? OP_UITOFP : OP_SITOFP;
    return to->width < from->width ? OP_TRUNCI : is_unsigned ? OP_EXTUI : OP_EXTSI;
}

/* From a real number, or from a complex one of another precision. */
static Value *build_complex_conversion(Builder *b, Value *value, const Type *type,
                                       bool is_unsigned) {
    const Type *from = value->type;
    bool is_complex = from->kind == TYPE_COMPLEX && type_is_float(from->element);
    if (!type_is_float(type->element) || !(is_complex || type_is_scalar(from)))
        return NULL;
    Value *re = is_complex ? build_value(b, OP_COMPLEX_RE, VALUES(value), from->element) : value;
    Value *im = is_complex ? build_value(b, OP_COMPLEX_IM, VALUES(value), from->element)
                           : build_float(b, type->element, 0);
    re = build_conversion(b, re, type->element, is_unsigned);
    im = build_conversion(b, im, type->element, is_unsigned);
    return re ? build_value(b, OP_COMPLEX_CREATE, VALUES(re, im), type) : NULL;
}

Value *build_conversion(Builder *b, Value *value, const Type *element, bool is_unsigned) {
    const Type *from = type_lane(value->type);
    if (from == element)
        return value;
    if (type_is_float(from) && type_is_float(element) && from->width == element->width)
        return build_conversion(b, build_conversion(b, value, type_float(b->ctx, TYPE_F32), false),
                                element, false);
    if (element->kind == TYPE_COMPLEX)
        return build_complex_conversion(b, value, element, is_unsigned);
    OpKind kind = conversion_between(from, element, is_unsigned);
    return kind == NONE
               ? NULL
               : build_value(b, kind, VALUES(value), type_shaped_like(value->type, element));
}

/* After a failure the helpers below pass on a value of no consequence. */
typedef struct {
    Builder b;
    const Op *op;
    bool is_unsigned, failed;
} Payload;

static Value *fail(Payload *p, Value *value, const char *problem) {
    if (!p->failed)
        diag_error(p->b.ctx, p->op->loc, "'%s' %s", op_real_name(p->op), problem);
    p->failed = true;
    return value;
}

static Value *convert(Payload *p, Value *value, const Type *type) {
    if (value->type == type)
        return value;
    Value *converted = build_conversion(&p->b, value, type, p->is_unsigned);
    if (converted && converted->type == type)
        return converted;
    return fail(p, value,
                arena_format(p->b.ctx, "cannot convert %s to %s", type_to_string(value->type),
                             type_to_string(type)));
}

static OpKind op_for_type(const struct Function *function, const Type *type) {
    if (type->kind == TYPE_COMPLEX)
        return function->on_complex;
    if (type_is_integer(type))
        return type->width == 1 ? function->on_bools : function->on_integers;
    return type_is_float(type) ? function->on_floats : NONE;
}

static Value *apply(Payload *p, const char *name, ValueList args) {
    const struct Function *function = functions, *end = functions + COUNT_OF(functions);
    while (function < end && strcmp(function->name, name) != 0)
        function++;
    Value *last = LIST_LAST(args);
    if (function == end || function->arity != args.count)
        return fail(p, last,
                    arena_format(p->b.ctx, "has no function '%s' of %d inputs", name, args.count));
    OpKind kind = op_for_type(function, last->type);
    if (kind == NONE)
        return fail(
            p, last,
            arena_format(p->b.ctx, "cannot apply '%s' to %s", name, type_to_string(last->type)));
    if (args.count == 1 && kind == OP_MULF)
        return build_binary(&p->b, kind, last, last);
    if (args.count == 1 && kind == OP_DIVF)
        return build_binary(&p->b, kind, build_float(&p->b, last->type, 1), last);
    return build_value(&p->b, kind, args, last->type);
}

static Value *build_factor(Payload *p, ValueList inputs, int side, const Type *type) {
    Value *factor = convert(p, inputs.at[side], type);
    if (inputs.count < 4)
        return factor;
    Value *zero_point = convert(p, inputs.at[2 + side], type);
    return apply(p, "sub", VALUES(factor, zero_point));
}

static Value *build_contraction(Payload *p, ValueList inputs, Value *out) {
    Value *lhs = build_factor(p, inputs, 0, out->type);
    Value *rhs = build_factor(p, inputs, 1, out->type);
    Value *product = apply(p, "mul", VALUES(lhs, rhs));
    return apply(p, "add", VALUES(out, product));
}

/* One step of a linear congruential generator for each loop, then a scaling from the i32 range. */
static Value *build_random(Payload *p, Value *min, Value *max, Value *state, const Type *type) {
    Builder *b = &p->b;
    const Type *i32 = type_int(b->ctx, 32), *f64 = type_float(b->ctx, TYPE_F64);
    if (min->type != f64 || max->type != f64 || state->type != i32)
        return fail(p, min, "needs two f64 bounds and an i32 seed");
    for (int loop = 0; loop < 2; loop++) {
        Value *index = build_value(b, OP_LINALG_INDEX, NO_VALUES, type_index(b->ctx));
        op_set_attr(index->op, "dim", attr_i64(b->ctx, loop));
        state = build_binary(b, OP_ADDI, convert(p, index, i32), state);
        state = build_binary(b, OP_MULI, state, build_int(b, i32, 1103515245));
        state = build_binary(b, OP_ADDI, state, build_int(b, i32, 12345));
    }
    Value *shift = build_float(b, f64, INT32_MAX);
    Value *number = build_binary(b, OP_ADDF, shift, convert(p, state, f64));
    Value *range = build_binary(b, OP_SUBF, max, min);
    Value *scale = build_binary(b, OP_MULF, range, build_float(b, f64, 2.3283064e-10));
    number = build_binary(b, OP_MULF, number, scale);
    return convert(p, build_binary(b, OP_ADDF, number, min), type);
}

static Value *build_result(Payload *p, LinalgBody body, const char *function, ValueList inputs,
                           Value *out) {
    switch (body) {
    case BODY_COPY:
        return convert(p, inputs.at[0], out->type);
    case BODY_ELEMENTWISE:
        return apply(p, function, inputs);
    case BODY_CONTRACT:
        return build_contraction(p, inputs, out);
    case BODY_POOL:
        return apply(p, function, VALUES(out, convert(p, inputs.at[0], out->type)));
    default:
        return build_random(p, inputs.at[0], inputs.at[1], inputs.at[2], out->type);
    }
}

bool linalg_build_body(Op *op, LinalgBody body, const char *function, bool converts_inputs) {
    Block *block = region_add_block(op->regions, NO_TYPES);
    ValueList inputs = {0};
    for (int i = 0; i < op->operand_count; i++) {
        LIST_PUSH(op->ctx, inputs, block_add_arg(block, type_content(op_operand(op, i)->type)));
    }
    Value *out = inputs.at[--inputs.count];

    const Attr *cast = op_attr(op, "cast");
    const char *conversion =
        cast && cast->kind == ATTR_DIALECT && cast->body ? cast->body : op_real_name(op);
    Payload p = {builder_in(block), op, strstr(conversion, "_unsigned") != NULL, false};
    for (int i = 0; converts_inputs && body == BODY_ELEMENTWISE && i < inputs.count; i++)
        inputs.at[i] = convert(&p, inputs.at[i], out->type);
    Value *result = build_result(&p, body, function, inputs, out);
    build_op(&p.b, OP_LINALG_YIELD, VALUES(result), NO_TYPES);
    return !p.failed;
}
