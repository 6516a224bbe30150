/* passes/normalize/cells.c: take the integer variables that steer loops and subscripts out of
 * memory.
 *
 *   %i = memref.alloca() : memref<i32>
 *   memref.store %zero, %i[]                  scf.while (%i = %zero) {
 *   scf.while {                         =>      scf.condition(%i < %n) %i
 *     scf.condition(load(%i) < %n)            } do { ... scf.yield %i + 1 }
 *   } do { ... store(load(%i) + 1, %i) }
 *
 * Front ends for C keep every variable so. Legal when the cell is only ever loaded and stored,
 * under loops and branches that can carry a value. Cells of data stay: `demote` wants them so. */
#include "passes/normalize/normalize.h"

static bool is_whole_access(const Use *use) {
    const Op *op = use->op;
    bool is_affine = op->kind == OP_AFFINE_LOAD || op->kind == OP_AFFINE_STORE;
    int first = op_has(op, WRITES) ? 2 : 1;
    if ((!is_affine && op->kind != OP_MEMREF_LOAD && op->kind != OP_MEMREF_STORE) ||
        use != &op->operands[first - 1] || has_unsafe_division(op))
        return false;
    AffList subscripts =
        is_affine ? op_affs(op)
                  : affs_of(op->ctx, op_operand_range(op, first, op->operand_count - first));
    for (int i = 0; i < subscripts.count; i++)
        if (!aff_is(subscripts.at[i], 0))
            return false;
    return true;
}

/* True if the value goes into a subscript, a size, or the range of a loop. */
static bool steers(const Value *value, int *budget) {
    for (const Use *use = value->uses; use && --*budget > 0; use = use->next) {
        const Op *op = use->op;
        int position = (int)(use - op->operands);
        if (op_has(op, READS | WRITES)     ? position > 0
            : op_is_for(op)                ? position < op->operand_count - op->result_count
            : op->kind == OP_SCF_CONDITION ? position == 0
                                           : op_has(op, VIEW | ALLOCATES))
            return true;
        if (op_has(op, PURE | MAY_FAULT) && op->result_count == 1 &&
            type_is_integer(op->results->type) && steers(op->results, budget))
            return true;
    }
    return false;
}

static bool is_steering_cell(const Value *memref) {
    enum { MOST_VISITS = 64 };
    if (!type_is_integer(memref->type->element) || memref->type->element->sign != SIGNLESS ||
        type_element_count(memref->type) != 1)
        return false;
    for (const Use *use = memref->uses; use; use = use->next)
        if (use->op->result_count && steers(use->op->results, &(int){MOST_VISITS}))
            return true;
    return false;
}

static bool promote_cell(Op *alloca) {
    if (!alloca->block || !is_steering_cell(alloca->results))
        return false;
    Variable cell = {.name = alloca->results->name};
    for (const Use *use = alloca->results->uses; use; use = use->next)
        if (!is_whole_access(use) || !variable_add(&cell, use->op, alloca->block))
            return false;
    Builder b = builder_before(alloca);
    Value *held = build_int(&b, alloca->results->type->element, 0);
    FOR_EACH_OP(op, alloca->block)
        held = variable_carry(&cell, op, held);
    op_erase(alloca);
    return true;
}

bool pass_cells(const Job *job, Op *func) {
    enum { MOST_CELLS = 256, MOST_ROUNDS = 8 };
    OpList allocas = is_reserved(func) ? (OpList){0} : op_collect(func, OP_MEMREF_ALLOCA);
    int count = 0;
    /* A cell that goes into another is seen to steer only once that one is gone. */
    for (int round = 0, before = -1; round < MOST_ROUNDS && count > before; round++) {
        before = count;
        for (int i = 0; i < allocas.count && count < MOST_CELLS; i++)
            count += promote_cell(allocas.at[i]);
    }
    return tidy_up(job, func, count > 0);
}
