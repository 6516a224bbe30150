/* passes/analysis/addresses.c: builds the index arithmetic that finds a memref's span. */
#include "passes/analysis/addresses.h"
#include "passes/pass.h"

static Value *constant(Builder *b, int64_t value) { return build_index(b, aff_const(value)); }

static Value *known_or(Builder *b, int64_t known, Value *otherwise) {
    return known == DYNAMIC ? otherwise : constant(b, known);
}

Value *build_reach(Builder *b, Value *size, Value *stride) {
    Value *last = build_binary(b, OP_SUBI, size, constant(b, 1));
    return build_binary(b, OP_MULI, last, stride);
}

/* How many elements the span holds; `*below` of them, negated, come before element 0. */
static Value *build_length(Builder *b, const Type *type, const Addresses *a, Value **below) {
    Value *zero = constant(b, 0), *length = constant(b, 1);
    *below = zero;
    for (int i = type->rank - 1; i >= 0; i--) {
        if (type_has_identity_layout(type)) {
            length = build_binary(b, OP_MULI, length, a->sizes.at[i]);
            continue;
        }
        Value *reach = build_reach(b, a->sizes.at[i], a->strides.at[i]);
        Value *back = build_binary(b, OP_MINSI, reach, zero);
        Value *forth = build_binary(b, OP_MAXSI, reach, zero);
        *below = build_binary(b, OP_ADDI, *below, back);
        length = build_binary(b, OP_ADDI, length, build_binary(b, OP_SUBI, forth, back));
    }
    return length;
}

Addresses build_addresses(Builder *b, Value *memref) {
    const Type *type = memref->type;
    const Op *layout = build_strided_metadata(b, memref);
    int64_t strides[MAX_RANK], offset;
    type_strides(type, strides, &offset);
    Addresses a = {0};
    for (int i = 0; i < type->rank; i++) {
        LIST_PUSH(b->ctx, a.sizes, known_or(b, type->shape[i], op_result(layout, 2 + i)));
        LIST_PUSH(b->ctx, a.strides,
                  known_or(b, strides[i], op_result(layout, 2 + type->rank + i)));
    }
    Value *data = build_value(b, OP_MEMREF_EXTRACT_ALIGNED_POINTER_AS_INDEX, VALUES(memref),
                              type_index(b->ctx));
    op_set_attr(data->op, ATTR_TRUSTED, attr_unit(b->ctx));
    Value *below, *length = build_length(b, type, &a, &below);
    Value *first = known_or(b, offset, op_result(layout, 1));
    Value *size = constant(b, type_byte_size(type->element));
    a.origin = build_binary(b, OP_ADDI, data, build_binary(b, OP_MULI, first, size));
    a.begin = build_binary(b, OP_ADDI, a.origin, build_binary(b, OP_MULI, below, size));
    a.bytes = build_binary(b, OP_MULI, length, size);
    return a;
}

/* They overlap if the last byte of `x` is in `y`, or less than the length of `x` beyond it. */
Value *build_disjoint(Builder *b, const Addresses *x, const Addresses *y) {
    Value *last = build_binary(b, OP_SUBI, x->bytes, constant(b, 1));
    Value *end = build_binary(b, OP_ADDI, x->begin, last);
    Value *beyond = build_binary(b, OP_SUBI, end, y->begin);
    return build_cmpi(b, CMPI_UGE, beyond, build_binary(b, OP_ADDI, last, y->bytes));
}
