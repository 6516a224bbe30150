/* ir/verify/vector_memory.c: the rules of the vector ops that load and store. */
#include "ir/structured.h"
#include "ir/verify/rules.h"

/* The memref is operand `at`; `trailing` operands follow its subscripts. */
static bool check_base(const Op *op, int at, int trailing) {
    return check_subscript_count(op, operand_type(op, at), op->operand_count - at - 1 - trailing);
}

static bool check_unit_stride(const Op *op, const Type *memref) {
    if (memref_is_contiguous_row(memref))
        return true;
    op_error(op, "needs the last stride of %s to be 1", type_to_string(memref));
    return diag_note(op->ctx, op->loc, "vector.transfer_read and transfer_write take any strides");
}

bool check_vector_rank(const Op *op, const Type *memref, const Type *vector) {
    return vector->rank <= max64(memref->rank, 1) ||
           op_error(op, "cannot take %s from a memref of rank %d", type_to_string(vector),
                    memref->rank);
}

static bool check_load_or_store(const Op *op) {
    int at = op_has(op, WRITES);
    const Type *memref = operand_type(op, at);
    const Type *vector = at ? operand_type(op, 0) : result_type(op, 0);
    if (!check_base(op, at, 0))
        return false;
    if (memref->element->kind == TYPE_VECTOR)
        return expect_type(op, "its vector", vector, memref->element);
    return expect_type(op, "each lane", vector->element, memref->element) &&
           check_vector_rank(op, memref, vector) &&
           (type_element_count(vector) == 1 || check_unit_stride(op, memref));
}

/* These end in a mask and a vector; gather and scatter have their offsets before those. */
static bool check_masked_access(const Op *op) {
    bool has_offsets = op->kind == OP_VECTOR_GATHER || op->kind == OP_VECTOR_SCATTER;
    bool is_packed = op->kind == OP_VECTOR_EXPANDLOAD || op->kind == OP_VECTOR_COMPRESSSTORE;
    const Type *memref = operand_type(op, 0), *vector = operand_type(op, op->operand_count - 1);
    if (!check_base(op, 0, 2 + has_offsets) ||
        !expect_type(op, "each lane", vector->element, memref->element) ||
        !expect_type(op, "its mask", operand_type(op, op->operand_count - 2),
                     type_shaped_like(vector, type_int(op->ctx, 1))) ||
        (op->result_count && !expect_type(op, "its result", result_type(op, 0), vector)))
        return false;
    if (!has_offsets)
        return check_unit_stride(op, memref) &&
               ((is_packed && memref->rank) || check_vector_rank(op, memref, vector));
    const Type *offsets = operand_type(op, op->operand_count - 3);
    if (!type_is_integer(offsets->element) || !same_shape(offsets, vector))
        return op_error(op, "needs an integer offset for each lane");
    return true;
}

static bool check_permutation_map(const Op *op, const Transfer *transfer, int rank) {
    const AffMap *map = op_attr(op, "permutation_map")->map;
    if (!expect_count(op, "dims in its permutation_map", affmap_input_count(map),
                      transfer->memref->type->rank))
        return false;
    /* MLIR 14 reads a memref of rank 0 into vector<1xT>, by the map () -> (0). */
    bool may_broadcast = op_has(op, READS) || !map->dim_count;
    IntList dims = transfer->dims;
    if (!expect_count(op, "results in its permutation_map", dims.count, rank))
        return false;
    for (int i = 0; i < dims.count; i++)
        if (dims.at[i] < 0 ? dims.at[i] != RESULT_IS_ZERO || !may_broadcast
                           : int_position(dims, dims.at[i]) != i)
            return op_error(op, "needs each result of its permutation_map to be a distinct dim%s",
                            may_broadcast ? " or 0" : "");
    return true;
}

static bool check_in_bounds(const Op *op, int rank) {
    const Attr *flags = op_attr(op, "in_bounds");
    return !flags || expect_count(op, "in_bounds flags", op_ints_attr(op, "in_bounds").count, rank);
}

static bool check_transfer(const Op *op) {
    Transfer transfer = transfer_of(op);
    const Type *element = transfer.memref->type->element, *vector = transfer.vector;
    int rank = vector->rank - element->rank;
    bool fits = rank >= 0 && type_lane(element) == vector->element;
    for (int i = 0; fits && i < element->rank; i++)
        fits = vector->shape[rank + i] == element->shape[i];
    if (!fits)
        return op_error(op, "cannot make %s of elements of type %s", type_to_string(vector),
                        type_to_string(element));
    if (!check_subscript_count(op, transfer.memref->type, transfer.indices.count) ||
        !check_permutation_map(op, &transfer, rank) || !check_in_bounds(op, rank) ||
        (op_has(op, READS) &&
         !expect_type(op, "its padding", op_segment(op, 2).at[0]->type, element)))
        return false;
    IntList shape = transfer.shape.count ? transfer.shape : INTS(1);
    return !transfer.mask || expect_type(op, "its mask", transfer.mask->type,
                                         type_vector(type_int(op->ctx, 1), shape));
}

static bool check_type_cast(const Op *op) {
    const Type *from = operand_type(op, 0), *to = result_type(op, 0);
    IntList shapes[2] = {{0}};
    for (int side = 0; side < 2; side++) {
        const Type *memref = side ? to : from;
        if (!type_has_identity_layout(memref) || type_element_count(memref) == DYNAMIC)
            return op_error(op, "needs a static shape and the identity layout");
        LIST_APPEND(op->ctx, shapes[side], type_shape(memref));
        LIST_APPEND(op->ctx, shapes[side], type_shape(memref->element));
    }
    bool ok =
        type_lane(from->element) == type_lane(to->element) && shapes[0].count == shapes[1].count;
    for (int i = 0; ok && i < shapes[0].count; i++)
        ok = shapes[0].at[i] == shapes[1].at[i];
    return ok || op_error(op, "cannot cast %s to %s", type_to_string(from), type_to_string(to));
}

#define ALIGNED ATTRS(MAY_HAVE("alignment", IS_ALIGNMENT))
#define TRANSFER ATTRS(NEEDS("permutation_map", IS_MAP), MAY_HAVE("in_bounds", IS_INTS))

RuleTable vector_memory_rules = {
    [OP_VECTOR_LOAD] = RULE("m x* -> v", check_load_or_store, ALIGNED),
    [OP_VECTOR_STORE] = RULE("v m x* ->", check_load_or_store, ALIGNED),
    [OP_VECTOR_MASKEDLOAD] = RULE("m x* k V -> V", check_masked_access, ALIGNED),
    [OP_VECTOR_MASKEDSTORE] = RULE("m x* k V ->", check_masked_access, ALIGNED),
    [OP_VECTOR_EXPANDLOAD] = RULE("m x* k V -> V", check_masked_access, ALIGNED),
    [OP_VECTOR_COMPRESSSTORE] = RULE("m x* k V ->", check_masked_access, ALIGNED),
    [OP_VECTOR_GATHER] = RULE("m x* V k V -> V", check_masked_access, ALIGNED),
    [OP_VECTOR_SCATTER] = RULE("m x* V k V ->", check_masked_access, ALIGNED),
    [OP_VECTOR_TRANSFER_READ] = RULE("m x* a k? -> v", check_transfer, TRANSFER),
    [OP_VECTOR_TRANSFER_WRITE] = RULE("v m x* k? ->", check_transfer, TRANSFER),
    [OP_VECTOR_TYPE_CAST] = RULE("m -> m", .check = check_type_cast),
};
