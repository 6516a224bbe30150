/* passes/lower/linalg.c: a structured op becomes the affine nest that it stands for.
 *
 *   linalg.matvec ins(%A, %x) outs(%y)  =>  affine.for %i = 0 to 8 {
 *                                             affine.for %k = 0 to 64 {
 *                                               %a = affine.load %A[%i, %k]
 *                                               ...
 *                                               affine.store %sum, %y[%i]
 *
 * The loops keep upstream's order, and each takes its extent from the first operand that has it.
 * Nothing is assumed of the other operands' sizes: the accesses are checked like any others. Where
 * an extent is no valid affine symbol, the nest moves to a function of its own, in which it is. */
#include "ir/linalg.h"
#include "passes/lower/lower.h"

static AffList subscripts_at(const LinalgNest *nest, int operand, AffList point, Context *ctx) {
    AffMap map = {.dim_count = nest->loop_count, .results = nest->subscripts[operand]};
    return affmap_apply(ctx, &map, point);
}

/* Upstream counts a linalg.index as a symbol, but the loop variable that replaces it is a dim. */
static void rebind_maps(const Op *loop) {
    WALK(op, loop)
        if (op->kind == OP_AFFINE_APPLY || op->kind == OP_AFFINE_MIN || op->kind == OP_AFFINE_MAX)
            op_set_affs(op, op_affs(op));
}

static bool replace_indices(Block *body, AffList point) {
    bool found = false;
    FOR_EACH_OP(op, body) {
        if (op->kind != OP_LINALG_INDEX)
            continue;
        op_replace(op, VALUES(aff_as_value(point.at[op_int_attr(op, "dim", 0)])));
        found = true;
    }
    return found;
}

static void build_point(Builder *b, const Op *op, const LinalgNest *nest, AffList point) {
    Block *body = op_body(op);
    ValueList elements = {0};
    for (int i = 0; i < body->args.count; i++) {
        Value *operand = op_operand(op, i);
        if (operand->type->kind == TYPE_MEMREF && body->args.at[i]->uses)
            operand = build_load(b, operand, subscripts_at(nest, i, point, b->ctx));
        LIST_PUSH(b->ctx, elements, operand);
    }
    bool had_indices = replace_indices(body, point);
    ValueList results = splice_block(b, body, elements);
    for (int i = 0, output = nest->input_count; i < results.count; i++, output++)
        build_store(b, results.at[i], op_operand(op, output),
                    subscripts_at(nest, output, point, b->ctx));
    if (had_indices)
        rebind_maps(b->block->region->op);
}

/* Outlines the ops after `previous`, or from the block's start if that is NULL, up to `end`. */
static void outline_between(const Op *previous, const Op *end) {
    OpList ops = {0};
    for (Op *op = previous ? previous->next : end->block->first; op != end; op = op->next)
        LIST_PUSH(op->ctx, ops, op);
    const char *name = op_real_name(end) + sizeof "linalg";
    outline_ops(ops,
                arena_format(end->ctx, "%s_%s", symbol_name(op_enclosing(end, OP_FUNC)), name));
}

static void lower_structured(Op *op) {
    LinalgNest nest;
    linalg_nest(op, &nest);
    const Op *previous = op->prev;
    Builder b = builder_before(op);
    AffList extents = {0}, point = {0};
    bool is_affine = true;
    for (int loop = 0; loop < nest.loop_count; loop++) {
        int operand, axis;
        linalg_extent_source(op, &nest, loop, &operand, &axis);
        Aff extent = build_dim(&b, op_operand(op, operand), axis);
        is_affine &= aff_is_valid(extent);
        LIST_PUSH(b.ctx, extents, extent);
    }
    for (int loop = 0; loop < nest.loop_count; loop++)
        LIST_PUSH(b.ctx, point, builder_enter_for(&b, extents.at[loop]));
    build_point(&b, op, &nest, point);
    op_set_operands(op_body(op)->last, NO_VALUES);
    if (!is_affine)
        outline_between(previous, op);
    op_erase(op);
}

bool pass_lower_linalg(const Job *job, Op *func) {
    (void)job;
    return lower_each(func, linalg_is_structured, lower_structured);
}
