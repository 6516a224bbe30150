/* ir/verify/linalg.c: the rules of the linalg dialect. Every structured op is checked as the nest
 * that it stands for. Dynamic sizes may disagree: each access is checked when it runs. */
#include "ir/linalg.h"
#include "ir/structured.h"
#include "ir/verify/rules.h"

#include <inttypes.h>

static bool check_ranks(const Op *op, const LinalgNest *nest) {
    for (int i = 0; i < op->operand_count; i++) {
        const Type *type = operand_type(op, i);
        int rank = type->kind == TYPE_MEMREF ? type->rank : 0;
        if (rank != nest->subscripts[i].count)
            return op_error(op, "needs operand %d to have rank %d, but it is %s", i,
                            nest->subscripts[i].count, type_to_string(type));
    }
    return true;
}

static bool check_sizes(const Op *op, const LinalgNest *nest, const int64_t *extents) {
    for (int i = 0; i < op->operand_count; i++) {
        IntList loops = affmap_dims(op->ctx, &(AffMap){.results = nest->subscripts[i]});
        for (int axis = 0; axis < loops.count; axis++) {
            int64_t size = operand_type(op, i)->shape[axis], loop = loops.at[axis];
            if (loop < 0 || may_equal(size, extents[loop]))
                continue;
            op_error(op, "needs dimension %d of operand %d to be %" PRId64 ", but it is %" PRId64,
                     axis, i, extents[loop], size);
            return diag_note(op->ctx, op->loc,
                             "an earlier dimension gives loop %" PRId64 " that extent", loop);
        }
    }
    return true;
}

/* As upstream, sizes must agree only if every loop's extent is static. */
static bool check_extents(const Op *op, const LinalgNest *nest) {
    int64_t *extents = NEW_ARRAY(op->ctx, int64_t, nest->loop_count);
    bool is_static = true;
    for (int loop = 0; loop < nest->loop_count; loop++) {
        int operand, axis;
        if (!linalg_extent_source(op, nest, loop, &operand, &axis))
            return op_error(op, "has no operand whose size gives the extent of loop %d", loop);
        extents[loop] = operand_type(op, operand)->shape[axis];
        is_static &= extents[loop] != DYNAMIC;
    }
    return !is_static || check_sizes(op, nest, extents);
}

static bool check_body(const Op *op, const LinalgNest *nest) {
    TypeList elements = {0}, outputs = {0};
    for (int i = 0; i < op->operand_count; i++) {
        LIST_PUSH(op->ctx, elements, type_content(operand_type(op, i)));
        if (i >= nest->input_count)
            LIST_PUSH(op->ctx, outputs, LIST_LAST(elements));
    }
    /* Older versions give the body of a map no argument for its output. */
    if (op->kind == OP_LINALG_MAP && op_body(op)->args.count == nest->input_count)
        elements.count--;
    FOR_EACH_OP(inner, op_body(op)) {
        int64_t loop = op_int_attr(inner, "dim", 0);
        if (inner->kind == OP_LINALG_INDEX && (loop < 0 || loop >= nest->loop_count))
            return op_error(inner, "asks for loop %" PRId64 " of %d", loop, nest->loop_count);
    }
    return check_block_args(op, 0, elements) && check_yields(op, 0, outputs);
}

static bool check_structured(const Op *op) {
    LinalgNest nest;
    if (!linalg_nest(op, &nest))
        return false;
    for (int i = nest.input_count; i < op->operand_count; i++)
        if (operand_type(op, i)->kind != TYPE_MEMREF)
            return op_error(op, "needs each output to be a memref");
    return check_ranks(op, &nest) && check_extents(op, &nest) && check_body(op, &nest);
}

static bool check_generic(const Op *op) {
    for (int i = 0; i < op_attr(op, "iterator_types")->items.count; i++)
        if (iterator_type(op, i) == ITERATOR_UNKNOWN)
            return op_error(op, "needs each iterator type to be parallel or reduction");
    return check_structured(op);
}

static bool check_transpose(const Op *op) {
    return check_permutation(op, op_ints_attr(op, "permutation"), operand_type(op, 1)->rank) &&
           check_structured(op);
}

static bool check_softmax(const Op *op) {
    const Type *from = operand_type(op, 0), *to = operand_type(op, 1);
    int64_t axis = op_int_attr(op, "dimension", 0);
    if (axis < 0 || axis >= from->rank)
        return op_error(op, "needs a dimension less than %d", from->rank);
    return (type_is_float(from->element) && from->element == to->element &&
            shapes_may_equal(from, to)) ||
           op_error(op, "needs two memrefs of floats, of one shape and element type");
}

static bool check_index(const Op *op) {
    const Op *parent = op_parent(op);
    return (parent && linalg_is_structured(parent)) ||
           op_error(op, "must stand directly in the body of a linalg op");
}

#define BODY .regions = "1", OP_LINALG_YIELD

RuleTable linalg_rules = {
    [OP_LINALG_GENERIC] =
        RULE("a* m* ->", check_generic,
             ATTRS(NEEDS("indexing_maps", IS_MAPS), NEEDS("iterator_types", IS_ARRAY)), BODY),
    [OP_LINALG_NAMED] =
        RULE("a* m* ->", check_structured,
             ATTRS(NEEDS(ATTR_LINALG_NAME, IS_STRING), MAY_HAVE("strides", IS_INTS),
                   MAY_HAVE("dilations", IS_INTS), MAY_HAVE("indexing_maps", IS_MAPS)),
             BODY),
    [OP_LINALG_MAP] = RULE("m* m ->", check_structured, BODY),
    [OP_LINALG_REDUCE] =
        RULE("m m m* ->", check_structured, ATTRS(NEEDS("dimensions", IS_INTS)), BODY),
    [OP_LINALG_TRANSPOSE] =
        RULE("m m ->", check_transpose, ATTRS(NEEDS("permutation", IS_INTS)), BODY),
    [OP_LINALG_BROADCAST] =
        RULE("m m ->", check_structured, ATTRS(NEEDS("dimensions", IS_INTS)), BODY),
    [OP_LINALG_SOFTMAX] = RULE("m m ->", check_softmax, ATTRS(NEEDS("dimension", IS_INT))),
    [OP_LINALG_INDEX] = RULE("-> x", check_index, ATTRS(NEEDS("dim", IS_INT))),
    [OP_LINALG_YIELD] = RULE("a* ->"),
};
