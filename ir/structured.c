/* ir/structured.c: reading the attributes that describe reductions and transfers. */
#include "ir/structured.h"

#include "ir/arith.h"

#include <string.h>

IntList affmap_dims(Context *ctx, const AffMap *map) {
    IntList dims = {0};
    for (int i = 0; i < map->results.count; i++) {
        Aff result = map->results.at[i];
        bool is_dim = result.count == 1 && !result.constant && result.terms->kind == ATOM_DIM &&
                      result.terms->coeff == 1;
        int other = aff_is(result, 0) ? RESULT_IS_ZERO : RESULT_IS_OTHER;
        LIST_PUSH(ctx, dims, is_dim ? result.terms->position : other);
    }
    return dims;
}

bool memref_is_contiguous_row(const Type *memref) {
    int64_t strides[MAX_RANK], offset;
    return type_strides(memref, strides, &offset) &&
           (!memref->rank || strides[memref->rank - 1] == 1);
}

/* The last word of #dialect.name<word> or #dialect<name word>, or the text of a string. */
static const char *enum_word(const Attr *attr) {
    if (attr->kind != ATTR_DIALECT || !attr->body)
        return attr->kind == ATTR_STRING ? attr->text : "";
    const char *space = strrchr(attr->body, ' ');
    return space ? space + 1 : attr->body;
}

int index_predicate(const Op *op) {
    static const char *const names[] = {"eq",  "ne",  "slt", "sle", "sgt",
                                        "sge", "ult", "ule", "ugt", "uge"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(enum_word(op_attr(op, "pred")), names[i]))
            return i;
    return -1;
}

OpKind atomic_combiner(const Attr *kind, const Type *element) {
    static const OpKind combiners[] = {
        OP_ADDF,     OP_ADDI,    OP_ANDI,  OP_COUNT, OP_MAXIMUMF, OP_MAXNUMF, OP_MAXSI, OP_MAXUI,
        OP_MINIMUMF, OP_MINNUMF, OP_MINSI, OP_MINUI, OP_MULF,     OP_MULI,    OP_ORI,   OP_XORI};
    if (kind->kind != ATTR_INT || kind->integer < 0 || kind->integer >= COUNT_OF(combiners) ||
        !type_is_scalar(element) || element->sign != SIGNLESS)
        return OP_COUNT;
    OpKind combiner = combiners[kind->integer];
    bool suits = combiner_of_kind(combiner_kind(element->ctx, combiner), element) == combiner;
    return suits ? combiner : OP_COUNT;
}

OpKind vector_combiner(const Op *op, const Type *element) {
    const Attr *kind = op_attr(op, "kind");
    return combiner_of_kind(kind ? kind : attr_dialect(op->ctx, "vector.kind", "add"), element);
}

IteratorType iterator_type(const Op *op, int index) {
    const char *word = enum_word(op_attr(op, "iterator_types")->items.at[index]);
    if (!strcmp(word, "parallel"))
        return ITERATOR_PARALLEL;
    return !strcmp(word, "reduction") || !strcmp(word, "window") ? ITERATOR_REDUCTION
                                                                 : ITERATOR_UNKNOWN;
}

IntList contract_loops(const Op *op, int operand) {
    return affmap_dims(op->ctx, op_attr(op, "indexing_maps")->items.at[operand]->map);
}

IntList contract_extents(const Op *op) {
    int loops = op_attr(op, "iterator_types")->items.count;
    IntList extents = {NEW_ARRAY(op->ctx, int64_t, loops), loops, loops};
    for (int operand = 1; operand >= 0; operand--) {
        IntList dims = contract_loops(op, operand);
        for (int axis = 0; axis < dims.count; axis++)
            extents.at[dims.at[axis]] = op_operand(op, operand)->type->shape[axis];
    }
    return extents;
}

Transfer transfer_of(const Op *op) {
    int at = op->kind == OP_VECTOR_TRANSFER_WRITE;
    ValueList mask = op_segment(op, 3);
    Transfer transfer = {
        .memref = op_operand(op, at),
        .mask = mask.count ? mask.at[0] : NULL,
        .indices = op_segment(op, at + 1),
        .vector = at ? op_operand(op, 0)->type : op_result(op, 0)->type,
        .dims = affmap_dims(op->ctx, op_attr(op, "permutation_map")->map),
    };
    for (int dim = 0; dim < transfer.memref->type->rank; dim++) {
        int axis = int_position(transfer.dims, dim);
        if (axis < 0 || axis >= transfer.vector->rank)
            continue;
        LIST_PUSH(op->ctx, transfer.axes, axis);
        LIST_PUSH(op->ctx, transfer.shape, transfer.vector->shape[axis]);
    }
    return transfer;
}

bool is_row_transfer(const Op *op) {
    if (op->kind != OP_VECTOR_TRANSFER_READ && op->kind != OP_VECTOR_TRANSFER_WRITE)
        return false;
    Transfer transfer = transfer_of(op);
    return transfer.vector->rank == 1 && transfer.axes.count == 1 &&
           transfer.memref->type->element->kind != TYPE_VECTOR &&
           op_parent(op)->kind != OP_VECTOR_MASK;
}
