/* ir/verify/affine.c: the rules of the affine dialect, chiefly what may be a dim or a symbol. */
#include "ir/affine.h"
#include "ir/structured.h"
#include "ir/verify/rules.h"

static const AffMap *map_attr(const Op *op, const char *name) { return op_attr(op, name)->map; }

static bool report_operand(const Op *op, int index, const char *role, const char *rule) {
    const Value *value = op_operand(op, index);
    if (value->name)
        op_error(op, "uses %%%s, which is not a valid affine %s", value->name, role);
    else
        op_error(op, "uses operand %d, which is not a valid affine %s", index, role);
    return diag_note(op->ctx, value->op ? value->op->loc : op->loc,
                     "%s; memref.load, memref.store, scf.for and scf.if take any index", rule);
}

static bool is_stand_in(const Value *value) { return !value->op && !value->block; }

/* Checks the operands from `first` on as the map's inputs. Upstream lets a subscript's symbols be
 * dims too, so that only `strict_symbols` tells them apart. */
static bool check_inputs(const Op *op, const AffMap *map, int first, bool strict_symbols) {
    for (int i = 0; i < affmap_input_count(map); i++) {
        const Value *value = op_operand(op, first + i);
        bool becomes_loop_variable = !strict_symbols && value_is(value, OP_LINALG_INDEX);
        if (is_stand_in(value) || becomes_loop_variable)
            continue;
        if (strict_symbols && i >= map->dim_count && !value_is_affine_symbol(value))
            return report_operand(op, first + i, "symbol",
                                  "a symbol is a constant or is defined outside all loops");
        if (!value_is_affine_dim(value))
            return report_operand(op, first + i, "dimension or symbol",
                                  "it must be an affine loop's variable, be defined outside all "
                                  "loops, or be an affine.apply of such values");
    }
    return true;
}

static bool check_input_count(const Op *op, const AffMap *map, int given) {
    return expect_count(op, "operands for its affine map", given, affmap_input_count(map));
}

static bool check_bound(const Op *op, const char *name, int first, int given) {
    const AffMap *map = map_attr(op, name);
    if (!map->results.count)
        return op_error(op, "needs each bound to have a result");
    return check_input_count(op, map, given) && check_inputs(op, map, first, true);
}

static bool check_for(const Op *op) {
    int lower = op_segment(op, 0).count, upper = op_segment(op, 1).count;
    return check_step(op, loop_step(op)) && check_bound(op, "lowerBoundMap", 0, lower) &&
           check_bound(op, "upperBoundMap", lower, upper) &&
           check_carried(op, type_index(op->ctx), lower + upper);
}

static bool check_if(const Op *op) {
    const AffMap *set = map_attr(op, "condition");
    return check_input_count(op, set, op->operand_count) && check_inputs(op, set, 0, true) &&
           check_branches(op);
}

static bool check_groups(const Op *op, const char *groups_name, const char *map_name, int loops) {
    IntList groups = op_ints_attr(op, groups_name);
    int64_t total = 0;
    for (int i = 0; i < groups.count; i++) {
        if (groups.at[i] < 1 || groups.at[i] > INT32_MAX)
            return op_error(op, "needs each bound to have a result");
        total += groups.at[i];
    }
    return expect_count(op, "bounds", groups.count, loops) &&
           expect_count(op, "results in its bounds", map_attr(op, map_name)->results.count, total);
}

static bool check_reductions(const Op *op) {
    AttrList kinds = op_attr(op, "reductions")->items;
    if (!expect_count(op, "reductions", kinds.count, op->result_count))
        return false;
    for (int i = 0; i < kinds.count; i++)
        if (atomic_combiner(kinds.at[i], type_lane(result_type(op, i))) == OP_COUNT)
            return op_error(op, "cannot use reduction %d on %s", i,
                            type_to_string(result_type(op, i)));
    return check_yields(op, 0, result_types(op));
}

static bool check_parallel(const Op *op) {
    IntList steps = op_ints_attr(op, "steps");
    const AffMap *lower = map_attr(op, "lowerBoundsMap"), *upper = map_attr(op, "upperBoundsMap");
    for (int i = 0; i < steps.count; i++)
        if (!check_step(op, steps.at[i]))
            return false;
    return check_groups(op, "lowerBoundsGroups", "lowerBoundsMap", steps.count) &&
           check_groups(op, "upperBoundsGroups", "upperBoundsMap", steps.count) &&
           expect_count(op, "operands", op->operand_count,
                        affmap_input_count(lower) + affmap_input_count(upper)) &&
           check_inputs(op, lower, 0, true) &&
           check_inputs(op, upper, affmap_input_count(lower), true) &&
           check_index_args(op, steps.count) && check_reductions(op);
}

static bool check_apply(const Op *op) {
    const AffMap *map = map_attr(op, "map");
    if (op->kind == OP_AFFINE_APPLY ? map->results.count != 1 : !map->results.count)
        return expect_count(op, "results in its map", map->results.count, 1);
    return check_input_count(op, map, op->operand_count);
}

/* The memref is operand `at`, and the inputs of the map follow it. */
static bool check_subscripts(const Op *op, const char *name, int at) {
    const AffMap *map = map_attr(op, name);
    return check_subscript_count(op, operand_type(op, at), map->results.count) &&
           check_inputs(op, map, at + 1, false);
}

static bool check_access(const Op *op) {
    int at = op_has(op, WRITES);
    if (!check_input_count(op, map_attr(op, "map"), op->operand_count - at - 1) ||
        !check_subscripts(op, "map", at))
        return false;
    if (op->kind == OP_AFFINE_PREFETCH)
        return check_prefetch_hints(op);
    const Type *type = at ? operand_type(op, 0) : result_type(op, 0);
    const Type *element = operand_type(op, at)->element;
    if (op->kind == OP_AFFINE_LOAD || op->kind == OP_AFFINE_STORE)
        return expect_type(op, "its value", type, element);
    return expect_type(op, "each lane", type->element, element) &&
           check_vector_rank(op, operand_type(op, at), type);
}

static bool check_basis(const Op *op, int indices, int dynamic) {
    IntList basis = op_ints_attr(op, "static_basis");
    if (basis.count != indices && basis.count != indices - 1)
        return expect_count(op, "sizes in its basis", basis.count, indices);
    for (int i = 0; i < basis.count; i++)
        if (basis.at[i] != DYNAMIC && basis.at[i] < 1 && op->kind == OP_AFFINE_DELINEARIZE_INDEX)
            return op_error(op, "needs each size in its basis to be positive");
    return check_dynamic_count(op, "dynamic sizes", basis, dynamic);
}

static bool check_delinearize(const Op *op) {
    return check_basis(op, op->result_count, op->operand_count - 1);
}

static bool check_linearize(const Op *op) {
    return check_basis(op, op_segment(op, 0).count, op_segment(op, 1).count);
}

/* Checks a memref and its subscripts at operand `*at`, and moves past them. */
static bool check_dma_place(const Op *op, const char *name, int *at) {
    int first = *at;
    *at += 1 + affmap_input_count(map_attr(op, name));
    if (*at >= op->operand_count || operand_type(op, first)->kind != TYPE_MEMREF)
        return op_error(op, "needs a memref and its subscripts for '%s', and a count", name);
    return check_subscripts(op, name, first);
}

static bool check_dma(const Op *op) {
    bool is_start = op->kind == OP_AFFINE_DMA_START;
    int at = 0;
    if (is_start && !check_dma_place(op, "src_map", &at))
        return false;
    int target = at;
    if ((is_start && !check_dma_place(op, "dst_map", &at)) || !check_dma_place(op, "tag_map", &at))
        return false;
    const Type *index = type_index(op->ctx);
    bool is_strided = is_start && op->operand_count == at + 3;
    return expect_type(op, "each element of its target", operand_type(op, target)->element,
                       operand_type(op, 0)->element) &&
           expect_types(op, "count", operand_types(op, at),
                        is_strided ? TYPES(index, index, index) : TYPES(index));
}

#define MAP ATTRS(NEEDS("map", IS_MAP))

RuleTable affine_rules = {
    [OP_AFFINE_FOR] = RULE("x* x* a* -> a*", check_for,
                           ATTRS(NEEDS("lowerBoundMap", IS_MAP), NEEDS("upperBoundMap", IS_MAP),
                                 NEEDS("step", IS_INT)),
                           .regions = "1", OP_AFFINE_YIELD),
    [OP_AFFINE_IF] = RULE("x* -> a*", check_if, ATTRS(NEEDS("condition", IS_SET)), .regions = "1?",
                          OP_AFFINE_YIELD),
    [OP_AFFINE_PARALLEL] =
        RULE("x* -> a*", check_parallel,
             ATTRS(NEEDS("lowerBoundsMap", IS_MAP), NEEDS("lowerBoundsGroups", IS_INTS),
                   NEEDS("upperBoundsMap", IS_MAP), NEEDS("upperBoundsGroups", IS_INTS),
                   NEEDS("steps", IS_INTS), NEEDS("reductions", IS_ARRAY)),
             .regions = "1", OP_AFFINE_YIELD),
    [OP_AFFINE_YIELD] = RULE("a* ->"),
    [OP_AFFINE_APPLY] = RULE("x* -> x", check_apply, MAP),
    [OP_AFFINE_MIN] = RULE("x* -> x", check_apply, MAP),
    [OP_AFFINE_MAX] = RULE("x* -> x", check_apply, MAP),
    [OP_AFFINE_LOAD] = RULE("m x* -> a", check_access, MAP),
    [OP_AFFINE_STORE] = RULE("a m x* ->", check_access, MAP),
    [OP_AFFINE_VECTOR_LOAD] = RULE("m x* -> V", check_access, MAP),
    [OP_AFFINE_VECTOR_STORE] = RULE("V m x* ->", check_access, MAP),
    [OP_AFFINE_PREFETCH] = RULE("m x* ->", check_access, MAP),
    [OP_AFFINE_DELINEARIZE_INDEX] =
        RULE("x x* -> x x*", check_delinearize, ATTRS(NEEDS("static_basis", IS_INTS))),
    [OP_AFFINE_LINEARIZE_INDEX] =
        RULE("x* x* -> x", check_linearize, ATTRS(NEEDS("static_basis", IS_INTS))),
    [OP_AFFINE_DMA_START] =
        RULE("m a* ->", check_dma,
             ATTRS(NEEDS("src_map", IS_MAP), NEEDS("dst_map", IS_MAP), NEEDS("tag_map", IS_MAP))),
    [OP_AFFINE_DMA_WAIT] = RULE("m a* ->", check_dma, ATTRS(NEEDS("tag_map", IS_MAP))),
};
