/* passes/normalize/vector_sums.c: the step of `devectorize` that gives a reduction one accumulator.
 *
 *   %v = affine.for %t iter_args(%s = %zeros) {      %sum = affine.for %t iter_args(%s = %zero) {
 *     %x = affine.vector_load %A[8 * %t]               affine.for %l = 0 to 8 iter_args(%r = %s) {
 *     affine.yield %s + %x                      =>       affine.yield %r + %A[8 * %t + %l]
 *   }                                                  }
 *   %sum = vector.reduction <add>, %v                }
 *
 * Legal when nothing else sees the partial sums, their order is free, and the initial value counts
 * the same once as in every lane. */
#include "ir/structured.h"
#include "passes/analysis/reduction.h"
#include "passes/lower/rows.h"
#include "passes/normalize/unpack.h"

static bool is_neutral(const Attr *start, OpKind combiner) {
    const Attr *neutral =
        combiner == OP_ADDF ? attr_zero(start->type) : combiner_identity(combiner, start->type);
    return repeats_initial_value(combiner) || attr_equal(start, neutral);
}

/* The loops, outermost first, that hand one accumulator down to the last of them and back. */
static OpList chain_of(const Value *sum) {
    OpList chain = {0};
    while (value_is(sum, OP_AFFINE_FOR) && sum->op->result_count == 1 && value_has_one_use(sum)) {
        Op *loop = sum->op;
        if (is_reserved(loop) || !value_has_one_use(loop_carried(loop).at[0]) ||
            (chain.count && loop_inits(loop).at[0] != loop_carried(LIST_LAST(chain)).at[0]))
            return (OpList){0};
        LIST_PUSH(loop->ctx, chain, loop);
        sum = op_operand(op_body(loop)->last, 0);
    }
    return chain;
}

/* The last of the steps by which the loop's body combines terms with its accumulator, or NULL. */
static const Op *last_step(const Op *loop, OpKind combiner) {
    const Value *running = loop_carried(loop).at[0];
    while (value_has_one_use(running) && running->uses->op->block == op_body(loop)) {
        const Op *op = running->uses->op;
        if (op == op_body(loop)->last)
            return running->op;
        bool is_fma = op->kind == OP_VECTOR_FMA && running->uses == &op->operands[2];
        if ((is_fma ? OP_ADDF : combiner_at(running->uses)) != combiner)
            return NULL;
        running = op->results;
    }
    return NULL;
}

/* The mask of a loop's only step, if that takes the initial value in the lanes that are off. */
static Value *mask_of(const Op *step, const Value *carried, const Attr *start) {
    if (step->kind != OP_ADDF && step->kind != OP_ADDI && !repeats_initial_value(step->kind))
        return NULL;
    const Value *term = op_operand(step, op_operand(step, 0) == carried);
    if (carried->uses->op != step || !value_is(term, OP_SELECT) ||
        !is_vector(op_operand(term->op, 0)))
        return NULL;
    const Attr *off = uniform_constant(op_operand(term->op, 2));
    return off && attr_equal(off, start) ? op_operand(term->op, 0) : NULL;
}

/* Replaces the body of the loop by a loop over its lanes, which carries the accumulator on. */
static bool unpack_body(Unpacker *u, Op *loop, Value *mask) {
    Op *yield = op_body(loop)->last;
    OpList ops = {0};
    for (Op *op = op_body(loop)->first; op != yield; op = op->next) {
        if (!is_unpackable(u, op))
            return false;
        LIST_PUSH(loop->ctx, ops, op);
    }
    AffList limits = AT(aff_const(u->shape->shape[0]));
    if (mask && (!read_mask(mask, &limits) || !affs_are_valid(limits)))
        return false;
    for (int i = 0; i < limits.count; i++)
        assume_no_overflow(&u->as, limits.at[i], 1);
    Builder b = builder_before(yield);
    Value *carried = loop_carried(loop).at[0], *later = build_poison(&b, u->shape->element);
    Bounds bounds = {AT(aff_const(0)), prune_extremum(yield, OP_AFFINE_MIN, limits)};
    Op *lanes = build_for(&b, bounds, 1, VALUES(later));
    builder_enter(&b, op_body(lanes));
    LIST_PUSH(b.ctx, u->lane, aff_var(loop_iv(lanes)));
    map_put(b.ctx, &u->scalars, carried, loop_carried(lanes).at[0]);
    map_put(b.ctx, &u->unpacked, carried, carried);
    if (mask)
        map_put(b.ctx, &u->scalars, mask, build_int(&b, mask->type->element, 1));
    for (int i = 0; i < ops.count; i++)
        if (!mask || ops.at[i] != mask->op)
            unpack(u, &b, ops.at[i]);
    block_set_yield(b.block, VALUES(unpacked_lane(u, &b, op_operand(yield, 0))));
    if (!commit_lanes(u, lanes, yield))
        return false;
    op_set_operand(yield, 0, lanes->results);
    erase_unused(ops, yield->block);
    value_replace_uses(later, carried);
    return true;
}

/* A test may have come between the two, which still yields a vector. */
static void finish_sum(Op *loop, Op *reduction, OpKind combiner, Value *starts) {
    Value *sum = loop->results;
    Use *use = sum->uses;
    Builder b = builder_before(use->op);
    if (use->op != reduction) {
        op_set_operand(use->op, (int)(use - use->op->operands),
                       build_insert(&b, sum, starts, 0, NULL));
        return;
    }
    if (reduction->operand_count > 1)
        sum = build_binary(&b, combiner, op_operand(reduction, 1), sum);
    op_replace(reduction, VALUES(sum));
}

bool devectorize_sum(const Job *job, Op *reduction) {
    const Type *shape = op_operand(reduction, 0)->type, *element = shape->element;
    OpList chain = chain_of(op_operand(reduction, 0));
    if (!chain.count || shape->rank != 1 || (type_is_float(element) && job->fp == FP_STRICT))
        return false;
    Op *outer = chain.at[0], *inner = LIST_LAST(chain);
    OpKind combiner = vector_combiner(reduction, element);
    Value *starts = loop_inits(outer).at[0];
    const Attr *start = uniform_constant(starts);
    const Op *step = last_step(inner, combiner);
    Unpacker u = {.job = job, .shape = shape, .as = assumptions_for(inner)};
    if (!start || !is_neutral(start, combiner) || !step ||
        !unpack_body(&u, inner, mask_of(step, loop_carried(inner).at[0], start)))
        return false;
    Builder b = builder_before(outer);
    op_set_operand(outer, outer->operand_count - 1, build_constant(&b, start));
    for (int i = 0; i < chain.count; i++)
        chain.at[i]->results->type = loop_carried(chain.at[i]).at[0]->type = element;
    finish_sum(outer, reduction, combiner, starts);
    return true;
}
