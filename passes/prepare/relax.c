/* passes/prepare/relax.c: write on each op the liberties that --fp grants it. The planner and the
 * rewrites go by those flags alone.
 *
 *   %p = arith.mulf %a, %b
 *   %s = arith.addf %acc, %p      =>    %s = math.fma %a, %b, %acc fastmath<reassoc>
 *
 * By default only a true reduction is relaxed: one whose running value nothing else sees while its
 * loop runs. Fusing here, once, gives every later copy of the op the same rounding. */
#include "passes/analysis/dependence.h"
#include "passes/rewrite/edit.h"

#include <math.h>

/* On the module, so that it is searched once: whether any of its constants is a NaN. */
#define ATTR_HAS_NAN "weft.has_nan"

static void grant(Op *op, unsigned flags) { op_set_fastmath(op, op_fastmath(op) | flags); }

static Op *product_feeding(const Op *sum, int operand) {
    const Value *value = op_operand(sum, operand);
    return value_is(value, OP_MULF) && value_has_one_use(value) ? value->op : NULL;
}

/* Fuses a sum with a product that it takes, other than `running`; returns what stands for it. */
static Op *fuse_product(const Job *job, Op *sum, const Value *running) {
    if ((sum->kind != OP_ADDF && sum->kind != OP_SUBF) ||
        !(job->target.has_fma || job->target.device != DEVICE_CPU) ||
        type_lane(sum->results->type)->width < 32)
        return sum;
    int side = product_feeding(sum, 1) && op_operand(sum, 1) != running ? 1 : 0;
    Op *product = product_feeding(sum, side);
    if (!product || product->results == running)
        return sum;
    Builder b = builder_before(sum);
    ValueList operands =
        VALUES(op_operand(product, 0), op_operand(product, 1), op_operand(sum, !side));
    Value **subtracted = &operands.at[side ? 0 : 2];
    if (sum->kind == OP_SUBF)
        *subtracted = build_value(&b, OP_NEGF, VALUES(*subtracted), sum->results->type);
    Value *fused = build_value(&b, OP_FMA, operands, sum->results->type);
    fused->name = sum->results->name;
    op_set_fastmath(fused->op, op_fastmath(sum));
    op_replace(sum, VALUES(fused));
    op_erase(product);
    return fused->op;
}

/* True if no other access meets the element within the innermost loop that accumulates into it. */
static bool is_unobserved(const Nest *nest, const Access *load, const Access *store) {
    int depth = store->loops.count - 1;
    while (depth >= 0 && affs_use(store->subscripts, loop_iv(store->loops.at[depth])))
        depth--;
    for (int i = 0; depth >= 0 && i < nest->dependences.count; i++) {
        const Dependence *d = &nest->dependences.at[i];
        int ends =
            (d->source == load || d->source == store) + (d->sink == load || d->sink == store);
        if (ends == 1 && d->depth > depth && d->level >= depth)
            return false;
    }
    return depth >= 0;
}

static bool relax_reductions(const Job *job, Op *root) {
    AccessList all = collect_accesses(root);
    Nest nest = {0};
    bool changed = false;
    for (int store = 0; store < all.count && !nest.obstacle; store++) {
        for (int load = 0; all.at[store].is_write && load < store; load++) {
            Reduction reduction = match_memory_reduction(&all.at[load], &all.at[store]);
            if (!reduction.steps.count || !type_is_float(all.at[load].op->results->type))
                continue;
            nest = nest.root ? nest : analyze_nest(root);
            if (nest.obstacle ||
                !is_unobserved(&nest, &nest.accesses.at[load], &nest.accesses.at[store]))
                continue;
            const Value *running = all.at[load].op->results;
            for (int i = 0; i < reduction.steps.count; i++) {
                grant(reduction.steps.at[i], FASTMATH_REASSOC);
                running = fuse_product(job, reduction.steps.at[i], running)->results;
            }
            changed = true;
        }
    }
    return changed;
}

static bool is_nan_constant(const Op *op) {
    if (op->kind != OP_CONSTANT || !type_is_float(type_lane(op->results->type)))
        return false;
    const Attr *value = value_constant(op->results);
    return isnan(
        attr_float_value(value->kind == ATTR_DENSE ? attr_dense_element(value, 0) : value));
}

/* Even on finite data, a maxnumf or minnumf meets NaN where that stands for a missing term. It may
 * come from any function, as an argument or through memory. */
static bool may_meet_nan_identity(const Op *func) {
    bool drops_nan = false;
    WALK(op, func)
        drops_nan |= op->kind == OP_MAXNUMF || op->kind == OP_MINNUMF;
    if (!drops_nan)
        return false;
    Op *program = op_parent(func);
    while (op_parent(program))
        program = op_parent(program);
    if (!op_attr(program, ATTR_HAS_NAN)) {
        bool has_nan = false;
        WALK(op, program)
            has_nan |= is_nan_constant(op);
        op_set_attr(program, ATTR_HAS_NAN, attr_i64(func->ctx, has_nan));
    }
    return op_int_attr(program, ATTR_HAS_NAN, 1);
}

static bool relax_everything(const Job *job, const Op *func) {
    OpList ops = {0};
    WALK(op, func)
        if (op->kind == OP_ADDF || op->kind == OP_SUBF || op->kind == OP_DIVF ||
            repeats_initial_value(op->kind))
            LIST_PUSH(job->ctx, ops, op);
    bool has_nan = may_meet_nan_identity(func);
    for (int i = 0; i < ops.count; i++) {
        bool meets_nan =
            has_nan && (ops.at[i]->kind == OP_MAXNUMF || ops.at[i]->kind == OP_MINNUMF);
        grant(ops.at[i], (meets_nan ? 0 : FASTMATH_NNAN) | FASTMATH_NSZ | FASTMATH_ARCP);
        fuse_product(job, ops.at[i], NULL);
    }
    return ops.count > 0;
}

bool pass_relax(const Job *job, Op *func) {
    if (job->fp == FP_STRICT)
        return false;
    bool changed = false;
    FOR_EACH_OP(op, op_body(func))
        changed |= op->region_count && relax_reductions(job, op);
    return (job->fp == FP_FAST && relax_everything(job, func)) || changed;
}
