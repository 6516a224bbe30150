/* ir/verify/vector.c: the rules of the vector ops that touch no memory. */
#include "ir/structured.h"
#include "ir/verify/rules.h"

#include <inttypes.h>

static IntList shape_from(const Type *vector, int first) {
    return (IntList){(int64_t *)vector->shape + (vector->rank ? first : 0), vector->rank - first,
                     0};
}

static const Type *vector_or_scalar(const Type *element, IntList shape) {
    return shape.count ? type_vector(element, shape) : element;
}

static bool expect_result(const Op *op, const Type *expected) {
    return expect_type(op, "its result", result_type(op, 0), expected);
}

static bool check_same_lanes(const Op *op) {
    return expect_type(op, "each lane of its result", type_lane(result_type(op, 0)),
                       type_lane(operand_type(op, 0)));
}

static bool report_conversion(const Op *op) {
    return op_error(op, "cannot turn %s into %s", type_to_string(operand_type(op, 0)),
                    type_to_string(result_type(op, 0)));
}

/* The shape with another last dimension; that of a vector of rank 0 counts as 1. */
static IntList with_last(const Type *vector, int64_t last) {
    IntList shape = {(int64_t *)vector->shape, (int)max64(vector->rank - 1, 0), 0};
    LIST_PUSH(vector->ctx, shape, last);
    return shape;
}

/* Making and taking apart. */

static bool check_broadcast(const Op *op) {
    const Type *from = operand_type(op, 0), *to = result_type(op, 0);
    if (!check_same_lanes(op))
        return false;
    bool ok = from->rank <= to->rank;
    for (int i = 0; ok && i < from->rank; i++)
        ok = from->shape[i] == 1 || from->shape[i] == to->shape[to->rank - from->rank + i];
    return ok || report_conversion(op);
}

static bool check_position(const Op *op, const Type *whole, const Type *part, int dynamic) {
    IntList position = op_ints_attr(op, "static_position");
    if (position.count > whole->rank)
        return check_subscript_count(op, whole, position.count);
    for (int i = 0; i < position.count; i++)
        if (position.at[i] != DYNAMIC && (position.at[i] < -1 || position.at[i] >= whole->shape[i]))
            return op_error(op, "has the position %" PRId64 ", which lies outside %s",
                            position.at[i], type_to_string(whole));
    const Type *expected = vector_or_scalar(whole->element, shape_from(whole, position.count));
    bool is_boxed = expected == whole->element && part->kind == TYPE_VECTOR &&
                    part->element == expected && type_element_count(part) == 1;
    return check_dynamic_count(op, "dynamic positions", position, dynamic) &&
           (is_boxed || expect_type(op, "the part", part, expected));
}

static bool check_extract(const Op *op) {
    return check_position(op, operand_type(op, 0), result_type(op, 0), op->operand_count - 1);
}

static bool check_insert(const Op *op) {
    return expect_result(op, operand_type(op, 1)) &&
           check_position(op, operand_type(op, 1), operand_type(op, 0), op->operand_count - 2);
}

static bool check_elements(const Op *op, const Type *vector, TypeList elements) {
    bool ok = expect_count(op, "elements", elements.count, type_element_count(vector));
    for (int i = 0; ok && i < elements.count; i++)
        ok = expect_type(op, "each element", elements.at[i], vector->element);
    return ok;
}

static bool check_from_elements(const Op *op) {
    return check_elements(op, result_type(op, 0), operand_types(op, 0));
}

static bool check_to_elements(const Op *op) {
    return check_elements(op, operand_type(op, 0), result_types(op));
}

static bool check_step_vector(const Op *op) {
    return expect_result(op, type_vector(type_index(op->ctx), INTS(result_type(op, 0)->shape[0])));
}

static bool check_create_mask(const Op *op) {
    return expect_count(op, "sizes", op->operand_count, max64(result_type(op, 0)->rank, 1));
}

static bool check_constant_mask(const Op *op) {
    const Type *type = result_type(op, 0);
    IntList sizes = op_ints_attr(op, "mask_dim_sizes");
    if (!expect_count(op, "sizes", sizes.count, max64(type->rank, 1)))
        return false;
    for (int i = 0; i < sizes.count; i++)
        if (sizes.at[i] < 0 || sizes.at[i] > (type->rank ? type->shape[i] : 1))
            return op_error(op, "has the size %" PRId64 ", which does not fit %s", sizes.at[i],
                            type_to_string(type));
    return true;
}

/* Rearranging. */

static const Type *with_first(const Type *vector, int64_t first) {
    IntList shape = INTS(first);
    for (int i = 1; i < vector->rank; i++)
        LIST_PUSH(vector->ctx, shape, vector->shape[i]);
    return type_vector(vector->element, shape);
}

static bool check_shuffle(const Op *op) {
    const Type *a = operand_type(op, 0), *b = operand_type(op, 1);
    IntList mask = op_ints_attr(op, "mask");
    if (a->rank != b->rank || with_first(a, 1) != with_first(b, 1))
        return op_error(op, "needs operands that differ only in their first dimension");
    int64_t total = a->rank ? a->shape[0] + b->shape[0] : 2;
    for (int i = 0; i < mask.count; i++)
        if (mask.at[i] < -1 || mask.at[i] >= total)
            return op_error(op, "picks %" PRId64 " of only %" PRId64, mask.at[i], total);
    return expect_result(op, with_first(a, mask.count));
}

static bool check_bitcast(const Op *op) {
    const Type *from = operand_type(op, 0), *to = result_type(op, 0);
    bool ok = from->rank == to->rank &&
              vector_lanes(from) * from->element->width == vector_lanes(to) * to->element->width;
    for (int i = 0; ok && i < from->rank - 1; i++)
        ok = from->shape[i] == to->shape[i];
    return ok || report_conversion(op);
}

static bool check_shape_cast(const Op *op) {
    return check_same_lanes(op) &&
           (type_element_count(operand_type(op, 0)) == type_element_count(result_type(op, 0)) ||
            report_conversion(op));
}

static bool check_transpose(const Op *op) {
    const Type *from = operand_type(op, 0);
    IntList order = op_ints_attr(op, "permutation"), shape = {0};
    if (!check_permutation(op, order, from->rank))
        return false;
    for (int i = 0; i < order.count; i++)
        LIST_PUSH(op->ctx, shape, from->shape[order.at[i]]);
    return expect_result(op, type_vector(from->element, shape));
}

static bool check_interleave(const Op *op) {
    const Type *half = operand_type(op, 0);
    return expect_type(op, "its second operand", operand_type(op, 1), half) &&
           expect_result(op, type_vector(half->element, with_last(half, 2 * vector_lanes(half))));
}

static bool check_deinterleave(const Op *op) {
    const Type *whole = operand_type(op, 0);
    if (vector_lanes(whole) % 2)
        return op_error(op, "needs an even last dimension");
    const Type *half = type_vector(whole->element, with_last(whole, vector_lanes(whole) / 2));
    return expect_types(op, "result", result_types(op), TYPES(half, half));
}

/* A box of `sizes`, at the op's offsets, lies in the vector. */
static bool check_slice(const Op *op, const Type *vector, IntList sizes, int stride_count) {
    IntList offsets = op_ints_attr(op, "offsets"), strides = op_ints_attr(op, "strides");
    if (!expect_count(op, "offsets", offsets.count, sizes.count) ||
        !expect_count(op, "strides", strides.count, stride_count))
        return false;
    for (int i = 0; i < strides.count; i++)
        if (strides.at[i] != 1)
            return op_error(op, "needs each stride to be 1");
    bool ok = sizes.count <= vector->rank;
    for (int i = 0; ok && i < sizes.count; i++)
        ok = offsets.at[i] >= 0 && sizes.at[i] > 0 &&
             sizes.at[i] <= vector->shape[i] - offsets.at[i];
    return ok || op_error(op, "has a slice that lies outside %s", type_to_string(vector));
}

static bool check_extract_slice(const Op *op) {
    const Type *from = operand_type(op, 0);
    IntList sizes = op_ints_attr(op, "sizes"), shape = {sizes.at, sizes.count, 0};
    if (!check_slice(op, from, sizes, sizes.count))
        return false;
    for (int i = sizes.count; i < from->rank; i++)
        LIST_PUSH(op->ctx, shape, from->shape[i]);
    return expect_result(op, type_vector(from->element, shape));
}

static bool check_insert_slice(const Op *op) {
    const Type *part = operand_type(op, 0), *whole = operand_type(op, 1);
    IntList sizes = {0};
    for (int i = (int)min64(part->rank - whole->rank, 0); i < part->rank; i++)
        LIST_PUSH(op->ctx, sizes, i < 0 ? 1 : part->shape[i]);
    return expect_result(op, whole) && check_same_lanes(op) &&
           check_slice(op, whole, sizes, part->rank);
}

/* Reductions and products. */

static bool check_kind(const Op *op) {
    const Type *element = type_lane(result_type(op, 0));
    /* All but vector.reduction become arith ops, which take only signless integers. */
    bool suits_arith = element->sign == SIGNLESS || op->kind == OP_VECTOR_REDUCTION;
    return (type_is_scalar(element) && suits_arith && vector_combiner(op, element) != OP_COUNT) ||
           op_error(op, "has a kind that does not apply to %s", type_to_string(element));
}

static bool check_accumulator(const Op *op, int at) {
    return at >= op->operand_count ||
           expect_type(op, "its accumulator", operand_type(op, at), result_type(op, 0));
}

static bool check_reduction(const Op *op) {
    if (operand_type(op, 0)->rank > 1) {
        op_error(op, "needs a vector of rank 0 or 1");
        return diag_note(op->ctx, op->loc, "vector.multi_reduction takes any rank");
    }
    return expect_result(op, operand_type(op, 0)->element) && check_accumulator(op, 1) &&
           check_kind(op);
}

/* The shape that is left when `dims` are reduced. */
static bool check_reduced_dims(const Op *op, IntList dims, IntList *shape) {
    const Type *from = operand_type(op, 0);
    for (int i = 0; i < from->rank; i++)
        if (int_position(dims, i) < 0)
            LIST_PUSH(op->ctx, *shape, from->shape[i]);
    return shape->count + dims.count == from->rank ||
           op_error(op, "needs distinct dimensions of %s to reduce", type_to_string(from));
}

static bool check_multi_reduction(const Op *op) {
    IntList shape = {0};
    return check_reduced_dims(op, op_ints_attr(op, "reduction_dims"), &shape) &&
           expect_result(op, vector_or_scalar(operand_type(op, 0)->element, shape)) &&
           check_accumulator(op, 1) && check_kind(op);
}

static bool check_scan(const Op *op) {
    const Type *from = operand_type(op, 0);
    IntList shape = {0};
    return check_reduced_dims(op, INTS(op_int_attr(op, "reduction_dim", 0)), &shape) &&
           expect_type(op, "its initial value", operand_type(op, 1),
                       type_vector(from->element, shape)) &&
           expect_types(op, "result", result_types(op), operand_types(op, 0)) && check_kind(op);
}

static bool check_outerproduct(const Op *op) {
    const Type *lhs = operand_type(op, 0), *rhs = operand_type(op, 1);
    if (lhs->rank != 1 || (rhs->kind == TYPE_VECTOR && rhs->rank != 1) ||
        type_lane(rhs) != lhs->element)
        return op_error(op, "needs a vector of rank 1, and a vector or scalar of its element type");
    return expect_result(op, rhs->kind == TYPE_VECTOR
                                 ? type_vector(lhs->element, INTS(lhs->shape[0], rhs->shape[0]))
                                 : lhs) &&
           check_accumulator(op, 2) && check_kind(op);
}

static bool check_contract_map(const Op *op, int operand, int loops) {
    const AffMap *map = op_attr(op, "indexing_maps")->items.at[operand]->map;
    IntList dims = affmap_dims(op->ctx, map);
    bool ok = map->dim_count == loops && !map->symbol_count &&
              dims.count == operand_type(op, operand)->rank;
    for (int i = 0; ok && i < dims.count; i++)
        ok = dims.at[i] >= 0 && int_position(dims, dims.at[i]) == i;
    return ok || op_error(op, "needs indexing map %d to give each axis a loop of its own", operand);
}

static bool check_contract_loops(const Op *op) {
    IntList extents = contract_extents(op), dims = {0};
    for (int operand = 0; operand < 3; operand++) {
        dims = contract_loops(op, operand);
        for (int axis = 0; axis < dims.count; axis++)
            if (operand_type(op, operand)->shape[axis] != extents.at[dims.at[axis]])
                return op_error(op, "has operands that disagree on the extent of loop %" PRId64,
                                dims.at[axis]);
    }
    for (int loop = 0; loop < extents.count; loop++) {
        bool is_kept = int_position(dims, loop) >= 0;
        bool is_moot = !is_kept && extents.at[loop] == 1; /* one term, however it is combined */
        IteratorType expected = is_kept ? ITERATOR_PARALLEL : ITERATOR_REDUCTION;
        if (!extents.at[loop] || (iterator_type(op, loop) != expected && !is_moot))
            return op_error(op, "needs loop %d to be a %s loop over an input", loop,
                            is_kept ? "parallel" : "reduction");
    }
    return true;
}

static bool check_contract(const Op *op) {
    int loops = op_attr(op, "iterator_types")->items.count;
    if (!expect_count(op, "indexing maps", op_attr(op, "indexing_maps")->items.count, 3) ||
        !check_accumulator(op, 2) || !check_kind(op))
        return false;
    if (result_type(op, 0)->kind == TYPE_VECTOR && !result_type(op, 0)->rank)
        return op_error(op, "needs a scalar result when it reduces every loop");
    const Type *from = operand_type(op, 0)->element, *to = type_lane(result_type(op, 0));
    if (from != operand_type(op, 1)->element || from->sign != SIGNLESS || loops > MAX_RANK ||
        type_is_float(from) != type_is_float(to))
        return op_error(op, "cannot contract %s and %s to %s", type_to_string(operand_type(op, 0)),
                        type_to_string(operand_type(op, 1)), type_to_string(result_type(op, 0)));
    return check_contract_map(op, 0, loops) && check_contract_map(op, 1, loops) &&
           check_contract_map(op, 2, loops) && check_contract_loops(op);
}

/* vector.mask and vector.print. */

/* False if the op cannot be masked. */
static bool mask_shape(const Op *op, IntList *shape) {
    switch (op->kind) {
    case OP_VECTOR_TRANSFER_READ:
    case OP_VECTOR_TRANSFER_WRITE:
        *shape = transfer_of(op).shape;
        return !transfer_of(op).mask;
    case OP_VECTOR_REDUCTION:
    case OP_VECTOR_MULTI_REDUCTION:
        *shape = type_shape(operand_type(op, 0));
        return true;
    case OP_VECTOR_OUTERPRODUCT:
    case OP_VECTOR_GATHER:
        *shape = type_shape(result_type(op, 0));
        return true;
    case OP_VECTOR_CONTRACT:
        *shape = contract_extents(op);
        return true;
    default:
        return false;
    }
}

static bool check_masked_op(const Op *op) {
    const Op *inner = op_body(op)->first, *yield = op_body(op)->last;
    if (op->operand_count > 1 &&
        !expect_types(op, "result", result_types(op), operand_types(op, 1)))
        return false;
    if (inner == yield)
        return op->operand_count == 1 ||
               expect_type(op, "its mask", operand_type(op, 0),
                           type_shaped_like(result_type(op, 0), type_int(op->ctx, 1)));
    bool ok = inner->next == yield && yield->operand_count == inner->result_count;
    for (int i = 0; ok && i < inner->result_count; i++)
        ok = op_operand(yield, i) == op_result(inner, i);
    if (!ok)
        return op_error(op, "must hold one op and yield its results");
    IntList shape;
    if (!mask_shape(inner, &shape))
        return op_error(op, "cannot mask this '%s'", op_name(inner));
    if (op->operand_count > 1 && inner->kind != OP_VECTOR_GATHER)
        return op_error(op, "can have a passthru value only around a gather");
    return expect_type(op, "its mask", operand_type(op, 0),
                       type_vector(type_int(op->ctx, 1), shape.count ? shape : INTS(1)));
}

static bool check_print(const Op *op) {
    if (op->operand_count && !type_is_scalar(type_lane(operand_type(op, 0))))
        return op_error(op, "cannot print %s", type_to_string(operand_type(op, 0)));
    return !op->operand_count || !op_attr(op, "stringLiteral") ||
           op_error(op, "prints a value or a string, not both");
}

#define KIND NEEDS("kind", IS_DIALECT)
#define SLICE NEEDS("offsets", IS_INTS), NEEDS("strides", IS_INTS)

RuleTable vector_rules = {
    [OP_VECTOR_BROADCAST] = RULE("a -> v", .check = check_broadcast),
    [OP_VECTOR_EXTRACT] =
        RULE("v x* -> a", check_extract, ATTRS(NEEDS("static_position", IS_INTS))),
    [OP_VECTOR_INSERT] =
        RULE("a v x* -> v", check_insert, ATTRS(NEEDS("static_position", IS_INTS))),
    [OP_VECTOR_FROM_ELEMENTS] = RULE("a* -> v", .check = check_from_elements),
    [OP_VECTOR_TO_ELEMENTS] = RULE("v -> a*", .check = check_to_elements),
    [OP_VECTOR_STEP] = RULE("-> V", .check = check_step_vector),
    [OP_VECTOR_CREATE_MASK] = RULE("x* -> k", .check = check_create_mask),
    [OP_VECTOR_CONSTANT_MASK] =
        RULE("-> k", check_constant_mask, ATTRS(NEEDS("mask_dim_sizes", IS_INTS))),

    [OP_VECTOR_SHUFFLE] = RULE("v v -> V", check_shuffle, ATTRS(NEEDS("mask", IS_INTS))),
    [OP_VECTOR_BITCAST] = RULE("v -> v", .check = check_bitcast),
    [OP_VECTOR_SHAPE_CAST] = RULE("v -> v", .check = check_shape_cast),
    [OP_VECTOR_TRANSPOSE] = RULE("v -> v", check_transpose, ATTRS(NEEDS("permutation", IS_INTS))),
    [OP_VECTOR_INTERLEAVE] = RULE("v v -> V", .check = check_interleave),
    [OP_VECTOR_DEINTERLEAVE] = RULE("V -> V V", .check = check_deinterleave),
    [OP_VECTOR_EXTRACT_STRIDED_SLICE] =
        RULE("V -> V", check_extract_slice, ATTRS(SLICE, NEEDS("sizes", IS_INTS))),
    [OP_VECTOR_INSERT_STRIDED_SLICE] = RULE("V V -> V", check_insert_slice, ATTRS(SLICE)),

    [OP_VECTOR_REDUCTION] = RULE("v a? -> a", check_reduction, ATTRS(KIND)),
    [OP_VECTOR_MULTI_REDUCTION] =
        RULE("V a -> a", check_multi_reduction, ATTRS(KIND, NEEDS("reduction_dims", IS_INTS))),
    [OP_VECTOR_SCAN] =
        RULE("V v -> V v", check_scan,
             ATTRS(KIND, NEEDS("reduction_dim", IS_INT), NEEDS("inclusive", IS_BOOL))),
    [OP_VECTOR_OUTERPRODUCT] = RULE("V a V? -> V", .check = check_outerproduct),
    [OP_VECTOR_CONTRACT] =
        RULE("V V a -> a", check_contract,
             ATTRS(NEEDS("indexing_maps", IS_MAPS), NEEDS("iterator_types", IS_ARRAY))),

    [OP_VECTOR_MASK] =
        RULE("k a? -> a*", check_branches, .regions = "1", OP_VECTOR_YIELD, check_masked_op),
    [OP_VECTOR_YIELD] = RULE("a* ->"),
    [OP_VECTOR_PRINT] =
        RULE("a? ->", check_print,
             ATTRS(MAY_HAVE("punctuation", IS_DIALECT), MAY_HAVE("stringLiteral", IS_STRING))),
};
