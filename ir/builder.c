/* ir/builder.c: emitting ops. */
#include "ir/builder.h"

Builder builder_before(Op *op) { return (Builder){op->ctx, op->block, op, op->loc}; }
Builder builder_after(Op *op) { return (Builder){op->ctx, op->block, op->next, op->loc}; }

void builder_enter(Builder *b, Block *block) {
    b->block = block;
    b->before = block->last && op_has(block->last, TERMINATOR) ? block->last : NULL;
}

void builder_leave(Builder *b) {
    const Op *owner = b->block->region->op;
    b->block = owner->block;
    b->before = owner->next;
}

Builder builder_in(Block *block) {
    Builder b = {.ctx = block->region->op->ctx, .loc = block->region->op->loc};
    builder_enter(&b, block);
    return b;
}

Op *build_region_op(Builder *b, OpKind kind, ValueList operands, TypeList results, int regions) {
    Op *op = op_create(b->ctx, kind, b->loc, operands, results, regions);
    op_insert(op, b->block, b->before);
    return op;
}

Op *build_op(Builder *b, OpKind kind, ValueList operands, TypeList results) {
    return build_region_op(b, kind, operands, results, 0);
}

Value *build_value(Builder *b, OpKind kind, ValueList operands, const Type *result) {
    return op_result(build_op(b, kind, operands, TYPES(result)), 0);
}

Op *build_clone(Builder *b, const Op *op, Map *copies) {
    Op *copy = op_clone(op, copies);
    op_insert(copy, b->block, b->before);
    return copy;
}

ValueList build_clone_body(Builder *b, const Block *block, Map *copies) {
    for (const Op *op = block->first; op != block->last; op = op->next)
        build_clone(b, op, copies);
    ValueList yielded = op_operands(block->last);
    for (int i = 0; i < yielded.count; i++)
        yielded.at[i] = value_mapped(copies, yielded.at[i]);
    return yielded;
}

ValueList move_body(Builder *b, Block *block) {
    while (block->first != block->last)
        op_insert(block->first, b->block, b->before);
    return op_operands(block->last);
}

ValueList splice_block(Builder *b, Block *block, ValueList args) {
    for (int i = 0; i < block->args.count; i++)
        if (block->args.at[i]->uses)
            value_replace_uses(block->args.at[i], args.at[i]);
    return move_body(b, block);
}

void inline_block(Op *op, Block *block) {
    Builder b = builder_before(op);
    op_replace(op, block ? move_body(&b, block) : NO_VALUES);
}

Value *build_constant(Builder *b, const Attr *value) {
    Value *constant = build_value(b, OP_CONSTANT, NO_VALUES, value->type);
    op_set_attr(constant->op, "value", value);
    return constant;
}

Value *build_uniform(Builder *b, const Type *type, const Attr *scalar) {
    return build_constant(b, type->kind == TYPE_VECTOR ? attr_splat(type, scalar) : scalar);
}

Value *build_int(Builder *b, const Type *type, int64_t integer) {
    return build_uniform(b, type, attr_int(type_lane(type), integer));
}

Value *build_float(Builder *b, const Type *type, double number) {
    return build_uniform(b, type, attr_float(type_lane(type), number));
}

Value *build_binary(Builder *b, OpKind kind, Value *lhs, Value *rhs) {
    return build_value(b, kind, VALUES(lhs, rhs), lhs->type);
}

static Value *build_compare(Builder *b, OpKind kind, int predicate, Value *lhs, Value *rhs) {
    const Type *type = type_shaped_like(lhs->type, type_int(b->ctx, 1));
    Value *result = build_value(b, kind, VALUES(lhs, rhs), type);
    op_set_attr(result->op, "predicate", attr_i64(b->ctx, predicate));
    return result;
}

Value *build_both(Builder *b, Value *condition, Value *other) {
    if (!condition || !other)
        return condition ? condition : other;
    return build_binary(b, OP_ANDI, condition, other);
}

Value *build_cmpi(Builder *b, IntPredicate predicate, Value *lhs, Value *rhs) {
    return build_compare(b, OP_CMPI, (int)predicate, lhs, rhs);
}

Value *build_cmpf(Builder *b, FloatPredicate predicate, Value *lhs, Value *rhs) {
    return build_compare(b, OP_CMPF, (int)predicate, lhs, rhs);
}

Value *build_select(Builder *b, Value *condition, Value *if_true, Value *if_false) {
    return build_value(b, OP_SELECT, VALUES(condition, if_true, if_false), if_true->type);
}

Value *build_vector_reduction(Builder *b, OpKind combiner, ValueList operands) {
    Value *total = build_value(b, OP_VECTOR_REDUCTION, operands, operands.at[0]->type->element);
    op_set_attr(total->op, "kind", combiner_kind(b->ctx, combiner));
    return total;
}

static Value *build_affine_value(Builder *b, OpKind kind, AffList affs) {
    Value *result = build_value(b, kind, NO_VALUES, type_index(b->ctx));
    op_set_affs(result->op, affs);
    return result;
}

Value *build_index(Builder *b, Aff a) {
    if (aff_is_const(a))
        return build_int(b, type_index(b->ctx), a.constant);
    return aff_as_value(a) ? aff_as_value(a) : build_affine_value(b, OP_AFFINE_APPLY, AT(a));
}

ValueList build_indices(Builder *b, AffList affs) {
    ValueList values = {0};
    for (int i = 0; i < affs.count; i++)
        LIST_PUSH(b->ctx, values, build_index(b, affs.at[i]));
    return values;
}

Value *build_extremum(Builder *b, OpKind kind, AffList affs) {
    return affs.count == 1 ? build_index(b, affs.at[0]) : build_affine_value(b, kind, affs);
}

Aff build_dim(Builder *b, Value *memref, int axis) {
    if (memref->type->shape[axis] != DYNAMIC)
        return aff_const(memref->type->shape[axis]);
    Value *index = build_index(b, aff_const(axis));
    return aff_var(build_value(b, OP_MEMREF_DIM, VALUES(memref, index), index->type));
}

Op *build_strided_metadata(Builder *b, Value *memref) {
    const Type *type = memref->type;
    Type base = {.kind = TYPE_MEMREF, .element = type->element, .space = type->space};
    TypeList results = {0};
    for (int i = 0; i < 2 + 2 * type->rank; i++)
        LIST_PUSH(b->ctx, results, i ? type_index(b->ctx) : type_intern(b->ctx, &base));
    return build_op(b, OP_MEMREF_EXTRACT_STRIDED_METADATA, VALUES(memref), results);
}

Value *build_sized_alloca(Builder *b, const Type *memref, ValueList sizes) {
    Value *buffer = build_value(b, OP_MEMREF_ALLOCA, sizes, memref);
    op_set_segments(buffer->op, INTS(sizes.count, 0));
    return buffer;
}

Value *build_alloca(Builder *b, const Type *memref) {
    return build_sized_alloca(b, memref, NO_VALUES);
}

Value *build_load(Builder *b, Value *memref, AffList subscripts) {
    Value *element = build_value(b, OP_AFFINE_LOAD, VALUES(memref), memref->type->element);
    op_set_affs(element->op, subscripts);
    return element;
}

Op *build_store(Builder *b, Value *value, Value *memref, AffList subscripts) {
    Op *store = build_op(b, OP_AFFINE_STORE, VALUES(value, memref), NO_TYPES);
    op_set_affs(store, subscripts);
    return store;
}

static Block *add_body(Op *op, int region, TypeList args, OpKind terminator) {
    Block *block = region_add_block(&op->regions[region], args);
    op_insert(op_create(op->ctx, terminator, op->loc, NO_VALUES, NO_TYPES, 0), block, NULL);
    return block;
}

void block_set_yield(Block *block, ValueList values) { op_set_operands(block->last, values); }

Op *build_for(Builder *b, Bounds bounds, int64_t step, ValueList inits) {
    Op *loop = build_region_op(b, OP_AFFINE_FOR, inits, value_types(b->ctx, inits), 1);
    op_set_attr(loop, "step", attr_int(type_index(b->ctx), step));
    loop_set_bounds(loop, bounds);
    Block *body = add_body(loop, 0, TYPES(type_index(b->ctx)), OP_AFFINE_YIELD);
    for (int i = 0; i < inits.count; i++)
        block_add_arg(body, inits.at[i]->type);
    return loop;
}

Aff builder_enter_for(Builder *b, Aff extent) {
    Op *loop = build_for(b, bounds_between(b->ctx, aff_const(0), extent), 1, NO_VALUES);
    builder_enter(b, op_body(loop));
    return aff_var(loop_iv(loop));
}

Op *enter_scf_for(Builder *b, Value *lower, Value *upper, Value *step, ValueList inits) {
    ValueList operands = VALUES(lower, upper, step);
    LIST_APPEND(b->ctx, operands, inits);
    Op *loop = build_region_op(b, OP_SCF_FOR, operands, value_types(b->ctx, inits), 1);
    TypeList args = value_types(b->ctx, (ValueList){operands.at + 2, 1 + inits.count, 0});
    builder_enter(b, add_body(loop, 0, args, OP_SCF_YIELD));
    return loop;
}

static Op *add_branches(Op *op, OpKind terminator, bool with_else) {
    add_body(op, 0, NO_TYPES, terminator);
    if (with_else || op->result_count)
        add_body(op, 1, NO_TYPES, terminator);
    return op;
}

Op *build_if(Builder *b, AffList conditions, TypeList results, bool with_else) {
    Op *op = build_region_op(b, OP_AFFINE_IF, NO_VALUES, results, 2);
    if_set_conditions(op, conditions);
    return add_branches(op, OP_AFFINE_YIELD, with_else);
}

Op *build_scf_if(Builder *b, Value *condition, TypeList results, bool with_else) {
    Op *op = build_region_op(b, OP_SCF_IF, VALUES(condition), results, 2);
    return add_branches(op, OP_SCF_YIELD, with_else);
}

Op *build_private_func(Op *neighbour, const char *base, TypeList inputs, TypeList results) {
    Builder b = builder_before(neighbour);
    Op *func = build_region_op(&b, OP_FUNC, NO_VALUES, NO_TYPES, 1);
    op_set_attr(func, "sym_name", attr_string(b.ctx, symbol_unique_name(func, base)));
    op_set_attr(func, "sym_visibility", attr_string(b.ctx, "private"));
    symbol_define(func);
    add_body(func, 0, inputs, OP_RETURN);
    func_update_type(func, results);
    return func;
}

Op *build_call(Builder *b, const Op *func, ValueList args) {
    Op *call = build_op(b, OP_CALL, args, func_type(func)->results);
    op_set_attr(call, "callee", attr_symbol(b->ctx, symbol_name(func)));
    return call;
}

/* Makes everything that the function's body uses its own; returns what a caller must pass. */
static ValueList close_over(Op *func) {
    Block *body = op_body(func);
    Builder top = builder_before(body->first);
    ValueList outside = op_free_values(func), args = {0};
    Map inside = {0};
    for (int i = 0; i < outside.count; i++) {
        Value *value = outside.at[i];
        if (value_constant(value)) {
            build_clone(&top, value->op, &inside);
            continue;
        }
        Value *arg = block_add_arg(body, value->type);
        arg->name = value->name;
        map_put(func->ctx, &inside, value, arg);
        LIST_PUSH(func->ctx, args, value);
    }
    WALK(op, func)
        for (int i = 0; i < op->operand_count; i++)
            op_set_operand(op, i, value_mapped(&inside, op_operand(op, i)));
    return args;
}

static bool is_used_outside(const Value *value, const Op *op) {
    for (const Use *use = value->uses; use; use = use->next)
        if (!op_contains(op, use->op))
            return true;
    return false;
}

Op *outline_ops(OpList ops, const char *base) {
    Builder b = builder_after(LIST_LAST(ops));
    b.loc = ops.at[0]->loc;
    Op *func = build_private_func(op_enclosing(ops.at[0], OP_FUNC), base, NO_TYPES, NO_TYPES);
    func->loc = b.loc;
    Block *body = op_body(func);
    for (int i = 0; i < ops.count; i++)
        op_move_before(ops.at[i], body->last);

    ValueList results = {0};
    for (int i = 0; i < ops.count; i++)
        for (int j = 0; j < ops.at[i]->result_count; j++)
            if (is_used_outside(op_result(ops.at[i], j), func))
                LIST_PUSH(b.ctx, results, op_result(ops.at[i], j));
    ValueList args = close_over(func);
    func_update_type(func, value_types(b.ctx, results));
    Op *call = build_call(&b, func, args);
    for (int i = 0; i < results.count; i++) {
        op_result(call, i)->name = results.at[i]->name;
        for (Use *use = results.at[i]->uses, *next; use; use = next) {
            next = use->next;
            if (!op_contains(func, use->op))
                op_set_operand(use->op, (int)(use - use->op->operands), op_result(call, i));
        }
    }
    block_set_yield(body, results);
    return call;
}
