/* passes/rewrite/widen.c: rebuild a loop's body so that it runs many iterations in step. What does
 * not depend on the lane stays scalar, and a branch that the lanes may take apart becomes a mask.
 */
#include "passes/analysis/cost.h"
#include "passes/analysis/indirect.h"
#include "passes/rewrite/lanes.h"

const Type *lanes_type(const Lanes *lanes, const Type *scalar) {
    return type_vector(scalar, INTS(lanes->width));
}

static bool is_vector(const Value *value) { return value->type->kind == TYPE_VECTOR; }

Value *build_splat(const Lanes *lanes, Builder *b, Value *value) {
    if (is_vector(value))
        return value;
    const Type *type = lanes_type(lanes, value->type);
    if (value_is(value,
                 OP_NEGF)) /* a multiply-add negates a vector for nothing, but not a scalar */
        return build_value(b, OP_NEGF, VALUES(build_splat(lanes, b, op_operand(value->op, 0))),
                           type);
    return value_constant(value) ? build_constant(b, attr_splat(type, value_constant(value)))
                                 : build_value(b, OP_VECTOR_BROADCAST, VALUES(value), type);
}

Value *build_ramp(const Lanes *lanes, Builder *b, const Type *element, int64_t step) {
    int64_t *steps = NEW_ARRAY(b->ctx, int64_t, lanes->width);
    for (int i = 0; i < lanes->width; i++)
        steps[i] = aff_scale(aff_const(step), i).constant;
    return build_constant(b,
                          attr_new(b->ctx, (Attr){.kind = ATTR_DENSE,
                                                  .type = lanes_type(lanes, element),
                                                  .data = steps,
                                                  .size = sizeof *steps * (size_t)lanes->width}));
}

Value *build_prefix_mask(const Lanes *lanes, Builder *b, Aff count) {
    Value *bound = build_index(b, count);
    return build_value(b, OP_VECTOR_CREATE_MASK, VALUES(bound),
                       lanes_type(lanes, type_int(b->ctx, 1)));
}

Value *build_not(Builder *b, Value *mask) {
    return build_binary(b, OP_XORI, mask, build_int(b, mask->type, 1));
}

Value *build_across(Builder *b, OpKind combiner, Value *vector) {
    Value *total = build_value(b, OP_VECTOR_REDUCTION, VALUES(vector), vector->type->element);
    op_set_attr(total->op, "kind", combiner_kind(b->ctx, combiner));
    return total;
}

/* How much an index grows from lane to lane. `values` holds such an index as its first lane. */
static int64_t lane_step(const Lanes *lanes, Value *original) {
    bool is_index = original == loop_iv(lanes->loop) || value_is(original, OP_AFFINE_APPLY);
    return is_index ? aff_coeff(aff_of(original), loop_iv(lanes->loop)) : 0;
}

static bool varies(const Lanes *lanes, Value *original) {
    return lane_step(lanes, original) || is_vector(value_mapped(lanes->values, original));
}

Value *widen_value(const Lanes *lanes, Builder *b, Value *original) {
    Value *splat = build_splat(lanes, b, value_mapped(lanes->values, original));
    int64_t step = lane_step(lanes, original);
    return step ? build_binary(b, OP_ADDI, splat, build_ramp(lanes, b, original->type, step))
                : splat;
}

static ValueList all_wide(const Lanes *lanes, Builder *b, ValueList originals) {
    ValueList vectors = {0};
    for (int i = 0; i < originals.count; i++)
        LIST_PUSH(b->ctx, vectors, widen_value(lanes, b, originals.at[i]));
    return vectors;
}

static TypeList wide_types(const Lanes *lanes, ValueList originals) {
    TypeList types = {0};
    for (int i = 0; i < originals.count; i++)
        LIST_PUSH(lanes->job->ctx, types, lanes_type(lanes, originals.at[i]->type));
    return types;
}

static ValueList widen_arithmetic(const Lanes *lanes, Builder *b, const Op *op) {
    ValueList operands = all_wide(lanes, b, op_operands(op));
    if (op_has(op, MAY_FAULT) && lanes->mask) { /* dead lanes divide by one */
        Value *one = build_int(b, operands.at[1]->type, 1);
        operands.at[1] = build_select(b, lanes->mask, operands.at[1], one);
    }
    Op *vector = build_op(b, op->kind, operands, wide_types(lanes, op_results(op)));
    vector->attrs = op->attrs;
    return op_results(vector);
}

/* One side of a branch: a block, or for a missing one, values that pass through. */
typedef struct {
    const Block *block;
    ValueList values;
} Side;

static ValueList widen_side(const Lanes *lanes, Builder *b, Side side) {
    return side.block ? widen_block(lanes, b, side.block) : side.values;
}

/* Scalar code inside assumes that some lane is live. */
static bool needs_a_live_lane(const Lanes *lanes, const Block *block) {
    const Op *owner = block->region->op;
    WALK(op, owner)
        if (op_has(op, MAY_FAULT) || is_indirect(op) ||
            (op->kind == OP_AFFINE_LOAD && !affs_use(op_affs(op), loop_iv(lanes->loop))))
            return true;
    return false;
}

static ValueList widen_under(const Lanes *lanes, Builder *b, Side side, Value *mask,
                             TypeList types) {
    if (!side.block)
        return side.values;
    Lanes masked = *lanes;
    masked.mask = build_both(b, lanes->mask, mask);
    masked.live = 0;
    masked.is_apart = true;
    masked.reaches_back = false;
    bool is_by_data = side.block->region->op->kind == OP_SCF_IF;
    bool all_may_load = is_by_data && elements_exist_either_way(lanes->loop);
    masked.readers = !all_may_load ? NULL : lanes->readers ? lanes->readers : lanes;
    if (!needs_a_live_lane(lanes, side.block) && !(is_by_data && is_costly(side.block)))
        return widen_block(&masked, b, side.block);
    Op *test = build_scf_if(b, build_across(b, OP_ORI, masked.mask), types, false);
    Builder inner = builder_in(op_block(test, 0));
    block_set_yield(op_block(test, 0), widen_block(&masked, &inner, side.block));
    ValueList zeros = {0};
    for (int i = 0; i < types.count; i++) {
        inner = builder_in(op_block(test, 1));
        LIST_PUSH(b->ctx, zeros, build_constant(&inner, attr_zero(types.at[i])));
        block_set_yield(inner.block, zeros);
    }
    return op_results(test);
}

static ValueList widen_apart(const Lanes *lanes, Builder *b, Value *mask, const Side sides[2],
                             TypeList types) {
    ValueList taken = widen_under(lanes, b, sides[0], mask, types);
    ValueList other =
        widen_under(lanes, b, sides[1], sides[1].block ? build_not(b, mask) : NULL, types);
    ValueList results = {0};
    for (int i = 0; i < types.count; i++)
        LIST_PUSH(b->ctx, results, build_select(b, mask, taken.at[i], other.at[i]));
    return results;
}

static ValueList fill_branches(const Lanes *lanes, Op *test, const Side sides[2], int count) {
    for (int i = 0; i < count && op_block(test, i); i++) {
        Builder inner = builder_in(op_block(test, i));
        block_set_yield(op_block(test, i), widen_side(lanes, &inner, sides[i]));
    }
    return op_results(test);
}

/* An expression of the original loop, in the lane where it is least (`sign` -1) or greatest (1). */
static Aff extreme(const Lanes *lanes, Aff a, int sign) {
    int64_t growth = aff_coeff(a, loop_iv(lanes->loop)) * (lanes->width - 1);
    Aff first = affs_mapped(lanes->job->ctx, AT(a), lanes->values).at[0];
    return aff_plus(first, growth * sign > 0 ? growth : 0);
}

static Value *build_condition_mask(const Lanes *lanes, Builder *b, AffList conditions) {
    Value *mask = NULL;
    AffList in_first = affs_mapped(b->ctx, conditions, lanes->values);
    for (int i = 0; i < conditions.count; i++) {
        int64_t step = aff_coeff(conditions.at[i], loop_iv(lanes->loop));
        Aff first = in_first.at[i];
        Value *own;
        if (step > 0)
            own =
                build_not(b, build_prefix_mask(lanes, b, aff_ceildiv(aff_scale(first, -1), step)));
        else if (step < 0)
            own = build_prefix_mask(lanes, b, aff_plus(aff_floordiv(first, -step), 1));
        else
            own = build_prefix_mask(lanes, b, aff_scale(aff_plus(first, 1), lanes->width));
        mask = build_both(b, mask, own);
    }
    return mask;
}

/* Most steps lie wholly inside an affine condition, and those need no mask. Once the lanes are
 * apart there is a mask anyway, and a second version would double the code at every level. */
static ValueList widen_affine_branch(const Lanes *lanes, Builder *b, AffList conditions,
                                     const Side sides[2], TypeList types) {
    bool is_uniform = !affs_use(conditions, loop_iv(lanes->loop));
    if (lanes->is_apart && !is_uniform)
        return widen_apart(lanes, b, build_condition_mask(lanes, b, conditions), sides, types);
    AffList in_all = {0};
    for (int i = 0; i < conditions.count; i++)
        LIST_PUSH(b->ctx, in_all, extreme(lanes, conditions.at[i], -1));
    Op *test = build_if(b, in_all, types, sides[1].block || !is_uniform);
    if (!is_uniform) {
        Builder inner = builder_in(op_block(test, 1));
        Value *mask = build_condition_mask(lanes, &inner, conditions);
        block_set_yield(op_block(test, 1), widen_apart(lanes, &inner, mask, sides, types));
    }
    return fill_branches(lanes, test, sides, is_uniform ? 2 : 1);
}

static ValueList widen_if(const Lanes *lanes, Builder *b, const Op *op) {
    Side sides[] = {{op_block(op, 0), {0}}, {op_block(op, 1), {0}}};
    TypeList types = wide_types(lanes, op_results(op));
    if (op->kind == OP_AFFINE_IF)
        return widen_affine_branch(lanes, b, if_conditions(op), sides, types);
    Value *condition = value_mapped(lanes->values, op_operand(op, 0));
    if (is_vector(condition))
        return widen_apart(lanes, b, condition, sides, types);
    return fill_branches(lanes, build_scf_if(b, condition, types, sides[1].block), sides, 2);
}

/* The loop covers every lane's range, and a lane sits out the iterations that are not its own. */
static ValueList widen_loop(const Lanes *lanes, Builder *b, const Op *op) {
    Context *ctx = b->ctx;
    Bounds written = loop_bounds(op), all = {0};
    for (int i = 0; i < written.lower.count; i++)
        LIST_PUSH(ctx, all.lower, extreme(lanes, written.lower.at[i], -1));
    for (int i = 0; i < written.upper.count; i++)
        LIST_PUSH(ctx, all.upper, extreme(lanes, written.upper.at[i], 1));
    Op *loop = build_for(b, all, loop_step(op), all_wide(lanes, b, loop_inits(op)));
    inherit_loop(loop, op);
    for (int i = 0; i < op_body(op)->args.count; i++)
        map_put(ctx, lanes->values, op_body(op)->args.at[i], op_body(loop)->args.at[i]);
    AffList constraints = bounds_constraints(ctx, aff_var(loop_iv(op)), written), own = {0};
    for (int i = 0; i < constraints.count; i++)
        if (aff_uses(constraints.at[i], loop_iv(lanes->loop)))
            LIST_PUSH(ctx, own, constraints.at[i]);
    Builder inner = builder_in(op_body(loop));
    Side sides[] = {{op_body(op), {0}}, {NULL, loop_carried(loop)}};
    TypeList types = wide_types(lanes, op_results(op));
    block_set_yield(op_body(loop), own.count ? widen_affine_branch(lanes, &inner, own, sides, types)
                                             : widen_block(lanes, &inner, op_body(op)));
    return op_results(loop);
}

static bool has_varying_operand(const Lanes *lanes, const Op *op) {
    for (int i = 0; i < op->operand_count; i++)
        if (varies(lanes, op_operand(op, i)))
            return true;
    return false;
}

static ValueList widen_op(const Lanes *lanes, Builder *b, Op *op, ColumnGroup *group) {
    if (op->kind == OP_AFFINE_FOR)
        return widen_loop(lanes, b, op);
    if (op->kind == OP_AFFINE_IF || op->kind == OP_SCF_IF)
        return widen_if(lanes, b, op);
    if (is_indirect(op) && has_varying_operand(lanes, op))
        return op_results(widen_indirect(lanes, b, op));
    if (op->kind == OP_AFFINE_STORE) {
        Value *vector = widen_value(lanes, b, op_operand(op, 0));
        if (group)
            store_column(lanes, b, group, op, vector);
        else
            widen_store(lanes, b, op, vector);
        return NO_VALUES;
    }
    if (op->kind == OP_AFFINE_PREFETCH) {
        widen_prefetch(lanes, b, op);
        return NO_VALUES;
    }
    if (op->kind == OP_AFFINE_LOAD && affs_use(op_affs(op), loop_iv(lanes->loop)))
        return op_results(
            (group ? load_column(lanes, b, group, op) : widen_load(lanes, b, op))->op);
    if (op_has(op, LANEWISE) && has_varying_operand(lanes, op))
        return widen_arithmetic(lanes, b, op);
    Op *scalar = build_clone(b, op, lanes->values);
    op_compose_affs(scalar);
    return op_results(scalar);
}

static void widen_and_bind(const Lanes *lanes, Builder *b, Op *op, ColumnGroup *group) {
    b->loc = op->loc;
    ValueList results = widen_op(lanes, b, op, group);
    for (int i = 0; i < op->result_count; i++)
        map_put(b->ctx, lanes->values, op_result(op, i), results.at[i]);
}

void widen_ops(const Lanes *lanes, Builder *b, OpList ops) {
    for (int i = 0; i < ops.count; i++)
        widen_and_bind(lanes, b, ops.at[i], NULL);
}

ValueList widen_block(const Lanes *lanes, Builder *b, const Block *block) {
    Map groups = find_column_groups(lanes, block);
    for (Op *op = block->first; op != block->last; op = op->next)
        widen_and_bind(lanes, b, op, map_get(&groups, op));
    return all_wide(lanes, b, op_operands(block->last));
}
