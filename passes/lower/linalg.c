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

#include <math.h>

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

static Aff named(Aff iv, const Op *op, int loop) {
    aff_as_value(iv)->name = linalg_loop_name(op, loop);
    return iv;
}

static AffList build_structured(Builder *b, const Op *op) {
    LinalgNest nest;
    linalg_nest(op, &nest);
    AffList extents = {0}, point = {0};
    for (int loop = 0; loop < nest.loop_count; loop++) {
        int operand, axis;
        linalg_extent_source(op, &nest, loop, &operand, &axis);
        LIST_PUSH(b->ctx, extents, build_dim(b, op_operand(op, operand), axis));
    }
    for (int loop = 0; loop < nest.loop_count; loop++)
        LIST_PUSH(b->ctx, point, named(builder_enter_for(b, extents.at[loop]), op, loop));
    build_point(b, op, &nest, point);
    op_set_operands(op_body(op)->last, NO_VALUES);
    return extents;
}

/* Enters a loop that carries `init`, sets `iv`, and returns the running value. */
static Value *enter_reduction(Builder *b, Aff extent, Value *init, Aff *iv) {
    Op *loop = build_for(b, bounds_between(b->ctx, aff_const(0), extent), 1, VALUES(init));
    builder_enter(b, op_body(loop));
    loop_iv(loop)->name = "k";
    *iv = aff_var(loop_iv(loop));
    return loop_carried(loop).at[0];
}

/* Along one axis: out = exp(in - max(in)), divided by its sum. */
static AffList build_softmax(Builder *b, const Op *op) {
    Value *in = op_operand(op, 0), *out = op_operand(op, 1);
    const Type *type = in->type->element;
    int axis = (int)op_int_attr(op, "dimension", 0);
    AffList extents = {0}, point = {0};
    for (int i = 0; i < in->type->rank; i++)
        LIST_PUSH(b->ctx, extents, build_dim(b, in, i));
    for (int i = 0; i < extents.count; i++)
        LIST_PUSH(b->ctx, point,
                  i == axis ? aff_const(0) : named(builder_enter_for(b, extents.at[i]), op, i));
    Aff length = extents.at[axis], *lane = &point.at[axis];

    Value *max = enter_reduction(b, length, build_float(b, type, -INFINITY), lane);
    max = build_binary(b, OP_MAXNUMF, max, build_load(b, in, point));
    max = leave_yielding(b, VALUES(max)).at[0];

    Value *sum = enter_reduction(b, length, build_float(b, type, 0), lane);
    Value *shifted = build_binary(b, OP_SUBF, build_load(b, in, point), max);
    Value *weight = build_value(b, OP_EXP, VALUES(shifted), type);
    build_store(b, weight, out, point);
    sum = leave_yielding(b, VALUES(build_binary(b, OP_ADDF, sum, weight))).at[0];

    *lane = named(builder_enter_for(b, length), op, axis);
    build_store(b, build_binary(b, OP_DIVF, build_load(b, out, point), sum), out, point);
    return extents;
}

static void lower_linalg_op(Op *op) {
    const Op *previous = op->prev;
    Builder b = builder_before(op);
    AffList extents = linalg_is_structured(op) ? build_structured(&b, op) : build_softmax(&b, op);
    bool is_affine = true;
    for (int i = 0; i < extents.count; i++)
        is_affine &= aff_is_valid(extents.at[i]);
    if (!is_affine)
        outline_between(previous, op);
    op_erase(op);
}

static bool is_linalg_nest(const Op *op) {
    return linalg_is_structured(op) || op->kind == OP_LINALG_SOFTMAX;
}

bool pass_lower_linalg(const Job *job, Op *func) {
    (void)job;
    return lower_each(func, is_linalg_nest, lower_linalg_op);
}
