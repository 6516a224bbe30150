/* passes/prepare/coalesce.c: keep a scalar temporary in the element that it is bound for.
 *
 *   w = A[%i, %j]
 *   affine.for %k = 0 to %j { w -= A[%i, %k] * U[%k, %j] }       the same, with A[%i, %j] for w
 *   A[%i, %j] = w / U[%j, %j]
 *
 * The loops can then be split or turned round with no array of temporaries. Legal when nothing else
 * touches the element between the first use of the cell and the store that overwrites it. */
#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

static bool uses_cell(const Op *root, const Value *cell) {
    for (const Op *op = root; op; op = op_walk_next(op, root))
        if (access_memref(op) == cell)
            return true;
    return false;
}

static bool leaves_alone(Op *op, const Access *home) {
    AccessList all = collect_accesses(op);
    for (const Access *other = all.at; other < all.at + all.count; other++)
        if (!is_other_element(home, other))
            return false;
    return !(op_effects(op) & EFFECTS);
}

static bool coalesce(Op *alloca) {
    Value *cell = op_result(alloca, 0);
    if (cell->type->rank || !is_only_subscripted(cell) ||
        alloca->block->region->op->kind != OP_AFFINE_FOR)
        return false;
    Op *first = NULL, *store = NULL;
    for (Op *op = alloca->next; op; op = op->next) {
        if (uses_cell(op, cell)) {
            first = first ? first : op;
            store = NULL;
        } else if (!store && (op_effects(op) & WRITES)) {
            store = op;
        }
    }
    if (!first || !store || store->kind != OP_AFFINE_STORE || !is_unchecked_access(store) ||
        op_operand(store, 0)->type != cell->type->element)
        return false;
    Access home = collect_accesses(store).at[0];
    const Op *loop = alloca->block->region->op;
    if (value_is_inside(home.memref, loop) || !affs_are_closed(home.subscripts, loop) ||
        !affs_use(home.subscripts, loop_iv(loop)))
        return false;
    for (Op *op = first; op != store; op = op->next)
        if (!leaves_alone(op, &home))
            return false;
    while (cell->uses)
        redirect_access(cell->uses->op, home.memref, home.subscripts);
    op_erase(alloca);
    return true;
}

bool pass_coalesce(const Job *job, Op *func) {
    enum { MOST_CELLS = 256 };
    (void)job;
    bool changed = false;
    OpList cells = op_collect(func, OP_MEMREF_ALLOCA);
    for (int i = 0; i < cells.count && i < MOST_CELLS; i++)
        changed |= coalesce(cells.at[i]);
    return changed;
}
