/* passes/gpu/nest.c: the chains of loops that a nest is made of. */
#include "passes/gpu/plan.h"

bool is_floating(const Op *op, const Op *root) {
    if (op->kind == OP_AFFINE_FOR || (op_effects(op) & (WRITES | ALLOCATES | EFFECTS)))
        return false;
    for (const Op *inner = op; inner; inner = op_walk_next(inner, op))
        if (inner->kind == OP_AFFINE_FOR ||
            (op_has(inner, READS) && op_may_write(root, access_memref(inner), false)))
            return false;
    return true;
}

bool may_fault(const Op *root) {
    for (const Op *op = root; op; op = op_walk_next(op, root))
        if (is_checked(op))
            return true;
    return false;
}

bool has_fixed_bounds(const Op *loop, const Op *outer) {
    Bounds bounds = loop_bounds(loop);
    LIST_APPEND(loop->ctx, bounds.lower, bounds.upper);
    for (int i = 0; i < bounds.lower.count; i++)
        if (aff_varies_in(bounds.lower.at[i], outer))
            return false;
    return true;
}

static bool passes_on(const Op *outer, const Op *inner) {
    ValueList carried = loop_carried(outer), inits = loop_inits(inner);
    bool passes = carried.count == inits.count;
    for (int i = 0; passes && i < carried.count; i++)
        passes = inits.at[i] == carried.at[i] && value_has_one_use(carried.at[i]) &&
                 op_operand(op_body(outer)->last, i) == op_result(inner, i);
    return passes;
}

Op *sole_loop(const Op *loop, const Op *root) {
    Op *inner = NULL;
    FOR_EACH_OP(op, op_body(loop)) {
        if (op->kind == OP_AFFINE_FOR && !inner)
            inner = op;
        else if (!is_floating(op, root) || may_fault(op))
            return NULL;
    }
    return inner;
}

OpList loop_chain(Op *loop, const Op *root) {
    OpList chain = {0};
    for (Op *next = loop; next;) {
        const Op *outer = next;
        LIST_PUSH(loop->ctx, chain, next);
        next = sole_loop(outer, root);
        if (next && !(has_fixed_bounds(next, loop) && passes_on(outer, next)))
            next = NULL;
    }
    return chain;
}

OpList ops_in_order(OpList ops, IntList order) {
    OpList ordered = {0};
    for (int i = 0; i < order.count; i++)
        LIST_PUSH(ops.at[0]->ctx, ordered, ops.at[order.at[i]]);
    return ordered;
}

OpList op_sublist(OpList ops, int first, int count) {
    return (OpList){count ? ops.at + first : NULL, count, 0};
}

OpList block_ops(const Block *block) {
    OpList ops = {0};
    for (Op *op = block->first; op != block->last; op = op->next)
        LIST_PUSH(op->ctx, ops, op);
    return ops;
}

OpList child_ops(const Op *parent) {
    OpList ops = {0};
    for (int r = 0; r < parent->region_count; r++) {
        OpList own = op_block(parent, r) ? block_ops(op_block(parent, r)) : (OpList){0};
        LIST_APPEND(parent->ctx, ops, own);
    }
    return ops;
}

OpList band_body(Op *root, int depth) {
    return block_ops(op_body(loop_chain(root, root).at[depth - 1]));
}

static bool is_parallel(Op *loop, const Nest *analysis) {
    bool is_free = !analysis->obstacle && !carried_dependence(analysis, loop, false);
    return !loop->result_count && (is_free || trip_count(LIST_OF(OpList, Op *, loop)) == 1);
}

OpList parallel_band(Op *loop, const Nest *analysis) {
    OpList band = loop_chain(loop, analysis->root);
    int depth = 0;
    while (depth < band.count && is_parallel(band.at[depth], analysis))
        depth++;
    return op_sublist(band, 0, depth);
}

Value *build_zero(Builder *b, const Type *type) {
    return type_is_float(type) ? build_float(b, type, 0) : build_int(b, type, 0);
}

Value *build_alloc(Builder *b, const Type *memref, ValueList sizes) {
    Value *buffer = build_value(b, OP_MEMREF_ALLOC, sizes, memref);
    op_set_attr(buffer->op, "operandSegmentSizes", attr_ints(b->ctx, 32, INTS(sizes.count, 0)));
    op_set_attr(buffer->op, "alignment", attr_i64(b->ctx, WIDEST_ACCESS));
    return buffer;
}

bool is_scalar_access(const Op *op) {
    return op->kind == OP_AFFINE_LOAD || op->kind == OP_AFFINE_STORE ||
           op->kind == OP_MEMREF_LOAD || op->kind == OP_MEMREF_STORE;
}

AffList access_subscripts(const Op *op) {
    if (op_is_affine_access(op))
        return op_affs(op);
    int first = op_has(op, WRITES) ? 2 : 1;
    return affs_of(op->ctx, op_operand_range(op, first, op->operand_count - first));
}

bool ops_conflict(Op *a, Op *b) {
    AccessList accesses = collect_accesses(a);
    for (int i = 0; i < accesses.count; i++)
        if (op_may_write(b, accesses.at[i].memref, accesses.at[i].is_write))
            return true;
    return false;
}
