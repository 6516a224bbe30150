/* passes/rewrite/edit.c: small edits that several rewrites make. */
#include "passes/rewrite/edit.h"

OpList ops_with_attr(const Op *root, const char *name) {
    OpList ops = {0};
    WALK(op, root)
        if (op_attr(op, name))
            LIST_PUSH(root->ctx, ops, op);
    return ops;
}

IntList take_ints(Op *op, const char *name, int64_t smallest, int64_t largest) {
    const Attr *attr = op_attr(op, name);
    IntList ints = attr_int_list(op->ctx, attr);
    if (attr && attr->kind == ATTR_INT)
        LIST_PUSH(op->ctx, ints, attr->integer);
    op_set_attr(op, name, NULL);
    for (int i = 0; i < ints.count; i++)
        if (ints.at[i] < smallest || ints.at[i] > largest)
            return (IntList){0};
    return ints;
}

void inherit_loop(Op *loop, const Op *original) {
    for (int i = 0; i < original->attrs.count; i++)
        if (!op_attr(loop, original->attrs.at[i].name))
            op_set_attr(loop, original->attrs.at[i].name, original->attrs.at[i].value);
    loop_iv(loop)->name = loop_iv(original)->name;
    loop->loc = original->loc;
}

void enclose_rest(Op *op) {
    while (op->next != op->block->last)
        op_move_before(op->next, op_body(op)->last);
}

void substitute(Value *value, Aff replacement) {
    Value *old = value_create(value->type);
    value_replace_uses(value, old);
    while (old->uses) {
        Op *user = old->uses->op;
        Builder b = builder_before(user);
        Value *index = build_index(&b, replacement);
        for (int j = 0; j < user->operand_count; j++)
            if (op_operand(user, j) == old)
                op_set_operand(user, j, index);
        op_compose_affs(user);
        if (!index->uses && !aff_as_value(replacement))
            op_erase(index->op);
    }
}

static Aff look_up(Context *ctx, const AffTerm *variable, void *copies) {
    (void)ctx;
    return aff_of(value_mapped(copies, variable->value));
}

AffList affs_mapped(Context *ctx, AffList affs, const Map *copies) {
    AffList mapped = {0};
    for (int i = 0; i < affs.count; i++)
        LIST_PUSH(ctx, mapped, aff_rewrite(affs.at[i], look_up, (Map *)copies));
    return mapped;
}

Bounds bounds_mapped(Context *ctx, Bounds bounds, const Map *copies) {
    return (Bounds){affs_mapped(ctx, bounds.lower, copies), affs_mapped(ctx, bounds.upper, copies)};
}

OpList build_band(Builder *b, AffList *constraints, ValueList ivs, Map *copies) {
    Bounds *bounds = NEW_ARRAY(b->ctx, Bounds, ivs.count);
    for (int i = ivs.count - 1; i >= 0; i--) {
        bounds[i] = eliminate(constraints, ivs.at[i]);
        if (!bounds[i].lower.count || !bounds[i].upper.count)
            return (OpList){0};
    }
    OpList band = {0};
    Facts facts = facts_in(b->block);
    for (int i = 0; i < ivs.count; i++) {
        Bounds tight = facts_tighten(facts, bounds_mapped(b->ctx, bounds[i], copies));
        Op *loop = build_for(b, tight, 1, NO_VALUES);
        loop_iv(loop)->name = ivs.at[i]->name;
        map_put(b->ctx, copies, ivs.at[i], loop_iv(loop));
        LIST_PUSH(b->ctx, band, loop);
        builder_enter(b, op_body(loop));
        facts = facts_with(facts, block_constraints(b->block));
    }
    return band;
}

OpList local_buffers(const Op *root) {
    OpList buffers = {0};
    WALK(op, root)
        if (op_has(op, ALLOCATES) && op->result_count == 1)
            LIST_PUSH(root->ctx, buffers, op);
    return buffers;
}

bool is_unchecked_access(const Op *op) {
    return (op->kind == OP_AFFINE_LOAD || op->kind == OP_AFFINE_STORE) &&
           !op_attr(op, ATTR_CHECKED);
}

bool has_plan(const Op *root) {
    static const char *const names[] = {PLAN_PROLOGUE, PLAN_EPILOGUE, PLAN_TILE,     PLAN_ORDER,
                                        PLAN_PARALLEL, PLAN_UNROLL,   PLAN_VECTORIZE};
    for (const Op *op = root; op; op = op_walk_next(op, root))
        for (int i = 0; op->kind == OP_AFFINE_FOR && i < COUNT_OF(names); i++)
            if (op_attr(op, names[i]))
                return true;
    return false;
}

bool aff_is_known_on_entry(Aff a) {
    ValueList values = {0};
    aff_collect_values(a, &values);
    for (int i = 0; i < values.count; i++)
        if (values.at[i]->op || values.at[i]->block->region->op->kind != OP_FUNC)
            return false;
    return true;
}

Value *build_load_if(Builder *b, AffList conditions, Value *memref, AffList subscripts,
                     const Attr *otherwise) {
    if (!conditions.count)
        return build_load(b, memref, subscripts);
    Op *test = build_if(b, conditions, TYPES(otherwise->type), true);
    Builder inner = builder_in(op_block(test, 0));
    block_set_yield(inner.block, VALUES(build_load(&inner, memref, subscripts)));
    inner = builder_in(op_block(test, 1));
    block_set_yield(inner.block, VALUES(build_constant(&inner, otherwise)));
    return op_result(test, 0);
}

bool is_only_subscripted(const Value *buffer) {
    for (const Use *use = buffer->uses; use; use = use->next) {
        if (!is_unchecked_access(use->op) && use->op->kind != OP_MEMREF_DEALLOC)
            return false;
    }
    return type_has_identity_layout(buffer->type);
}

void redirect_access(Op *access, Value *memref, AffList subscripts) {
    op_set_operand(access, access->kind == OP_AFFINE_STORE, memref);
    op_set_affs(access, subscripts);
}

Value *build_scratch(Builder *b, const Type *element, AffList sizes) {
    Builder top = builder_before(op_body(op_enclosing(b->block->first, OP_FUNC))->first);
    IntList shape = {0};
    ValueList given = {0};
    for (int i = 0; i < sizes.count; i++) {
        LIST_PUSH(b->ctx, shape, aff_is_const(sizes.at[i]) ? sizes.at[i].constant : DYNAMIC);
        if (!aff_is_const(sizes.at[i]))
            LIST_PUSH(b->ctx, given, build_index(&top, sizes.at[i]));
    }
    Value *buffer = build_sized_alloca(b, type_memref(element, shape), given);
    op_set_attr(buffer->op, "alignment", attr_i64(b->ctx, CACHE_LINE_BYTES));
    return buffer;
}

bool rewrite_each(const Job *job, OpList ops, Rewriter *rewrite) {
    bool changed = false;
    for (int i = 0; i < ops.count && !context_out_of_memory(job->ctx); i++)
        changed |= rewrite(job, ops.at[i]);
    return changed;
}

bool rewrite_bands(const Job *job, Op *func, Rewriter *rewrite) {
    return rewrite_each(job, innermost_bands(func), rewrite);
}
