/* passes/analysis/reduction.c: recognising reductions. */
#include "passes/analysis/reduction.h"

OpKind combiner_at(const Use *use) {
    const Op *op = use->op;
    long operand = use - op->operands;
    switch (op->kind) {
    case OP_SUBF:
        return operand == 0 ? OP_ADDF : OP_COUNT;
    case OP_SUBI:
        return operand == 0 ? OP_ADDI : OP_COUNT;
    case OP_FMA:
        return operand == 2 ? OP_ADDF : OP_COUNT;
    default:
        return combiner_kind(op->ctx, op->kind) ? op->kind : OP_COUNT;
    }
}

bool step_may_reorder(const Op *step) {
    return type_is_integer(step->results->type) || step->kind == OP_MAXIMUMF ||
           step->kind == OP_MINIMUMF || (op_fastmath(step) & FASTMATH_REASSOC);
}

bool repeats_initial_value(OpKind combiner) {
    return combiner == OP_MAXIMUMF || combiner == OP_MINIMUMF || combiner == OP_MAXNUMF ||
           combiner == OP_MINNUMF;
}

bool is_strict_order(const Op *comparison) {
    int64_t predicate = op_int_attr(comparison, "predicate", -1);
    if (comparison->kind == OP_CMPF)
        return predicate == CMPF_OGT || predicate == CMPF_OLT;
    return comparison->kind == OP_CMPI && (predicate == CMPI_SGT || predicate == CMPI_SLT ||
                                           predicate == CMPI_UGT || predicate == CMPI_ULT);
}

Reduction match_reduction(const Value *running, const Use *end) {
    Reduction reduction = {.combiner = OP_COUNT, .may_reorder = true};
    while (type_is_scalar(running->type) && value_has_one_use(running)) {
        if (running->uses == end)
            return reduction.steps.count ? reduction : (Reduction){0};
        Op *step = running->uses->op;
        OpKind combiner = combiner_at(running->uses);
        if (combiner == OP_COUNT || step->block != end->op->block ||
            (reduction.steps.count && combiner != reduction.combiner))
            break;
        reduction.combiner = combiner;
        reduction.may_reorder &= step_may_reorder(step);
        LIST_PUSH(step->ctx, reduction.steps, step);
        running = op_result(step, 0);
    }
    return (Reduction){0};
}

Reduction match_memory_reduction(const Access *load, const Access *store) {
    if (load->is_write || !store->is_write || load->op->block != store->op->block ||
        !same_element(load, store))
        return (Reduction){0};
    return match_reduction(op_result(load->op, 0), &store->op->operands[0]);
}
