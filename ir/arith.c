/* ir/arith.c: fast-math flags, and the associative ops that reductions combine with. */
#include "ir/arith.h"

#include <math.h>
#include <string.h>

static const char *const fastmath_names[] = {"reassoc", "nnan",     "ninf", "nsz",
                                             "arcp",    "contract", "afn"};

unsigned op_fastmath(const Op *op) {
    const Attr *attr = op_attr(op, "fastmath");
    if (!attr || attr->kind != ATTR_DIALECT || !attr->body)
        return 0;
    unsigned flags = strstr(attr->body, "fast") ? FASTMATH_FAST : 0;
    for (int i = 0; i < COUNT_OF(fastmath_names); i++)
        if (strstr(attr->body, fastmath_names[i]))
            flags |= 1U << i;
    return flags;
}

void op_set_fastmath(Op *op, unsigned flags) {
    const char *body = flags == FASTMATH_FAST ? "fast" : NULL;
    for (int i = 0; flags != FASTMATH_FAST && i < COUNT_OF(fastmath_names); i++)
        if (flags & (1U << i))
            body =
                body ? arena_format(op->ctx, "%s,%s", body, fastmath_names[i]) : fastmath_names[i];
    op_set_attr(op, "fastmath", body ? attr_dialect(op->ctx, "arith.fastmath", body) : NULL);
}

static const struct {
    const char *kind;
    OpKind op;
    bool on_floats;
} combiners[] = {
    {"add", OP_ADDI, false},       {"add", OP_ADDF, true},          {"mul", OP_MULI, false},
    {"mul", OP_MULF, true},        {"and", OP_ANDI, false},         {"or", OP_ORI, false},
    {"xor", OP_XORI, false},       {"minsi", OP_MINSI, false},      {"minui", OP_MINUI, false},
    {"maxsi", OP_MAXSI, false},    {"maxui", OP_MAXUI, false},      {"minnumf", OP_MINNUMF, true},
    {"maxnumf", OP_MAXNUMF, true}, {"minimumf", OP_MINIMUMF, true}, {"maximumf", OP_MAXIMUMF, true},
};

OpKind combiner_of_kind(const Attr *kind, const Type *element) {
    if (!kind || kind->kind != ATTR_DIALECT || !kind->body)
        return OP_COUNT;
    for (int i = 0; i < COUNT_OF(combiners); i++)
        if (combiners[i].on_floats == type_is_float(element) &&
            !strcmp(combiners[i].kind, kind->body))
            return combiners[i].op;
    return OP_COUNT;
}

const Attr *combiner_kind(Context *ctx, OpKind combiner) {
    for (int i = 0; i < COUNT_OF(combiners); i++)
        if (combiners[i].op == combiner)
            return attr_dialect(ctx, "vector.kind", combiners[i].kind);
    return NULL;
}

const Attr *combiner_identity(OpKind combiner, const Type *element) {
    uint64_t sign_bit = (uint64_t)1 << (element->width - 1);
    switch (combiner) {
    case OP_ADDF:
        return attr_float(element, -0.0);
    case OP_MULF:
        return attr_float(element, 1);
    case OP_MINIMUMF:
        return attr_float(element, INFINITY);
    case OP_MAXIMUMF:
        return attr_float(element, -INFINITY);
    case OP_MINNUMF:
    case OP_MAXNUMF:
        return attr_float(element, NAN);
    case OP_MULI:
        return attr_int(element, 1);
    case OP_ANDI:
    case OP_MINUI:
        return attr_int(element, -1);
    case OP_MINSI:
        return attr_int(element, (int64_t)(sign_bit - 1));
    case OP_MAXSI:
        return attr_int(element, (int64_t)sign_bit);
    default:
        return attr_int(element, 0);
    }
}
