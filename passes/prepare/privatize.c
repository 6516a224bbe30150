/* passes/prepare/privatize.c: give each iteration its own copy of a scalar temporary.
 *
 *   %t = memref.alloca() : memref<f32>        affine.for %i {
 *   affine.for %i {                             %t = memref.alloca() : memref<f32>
 *     affine.store %zero, %t[]          =>      affine.store %zero, %t[]
 *     ...                                       ...
 *
 * Legal when the body writes the cell before reading it, and nothing after the loop reads what it
 * left there. The loop then no longer seems to carry a dependence. */
#include "passes/rewrite/edit.h"

/* What happens first to the value that a cell holds. */
typedef enum { UNTOUCHED, READ, OVERWRITTEN } Fate;

static Fate fate_from(const Op *first, const Value *cell);

static Fate fate_in(const Op *op, const Value *cell) {
    if (access_memref(op) == cell)
        return op->kind == OP_AFFINE_STORE ? OVERWRITTEN : READ;
    for (int r = 0; r < op->region_count;
         r++) /* a region may not run, so its writes do not count */
        if (op_block(op, r) && fate_from(op_block(op, r)->first, cell) == READ)
            return READ;
    return UNTOUCHED;
}

static Fate fate_from(const Op *first, const Value *cell) {
    Fate fate = UNTOUCHED;
    for (const Op *op = first; op && fate == UNTOUCHED; op = op->next)
        fate = fate_in(op, cell);
    return fate;
}

static bool privatize_in(const Block *block, Value *cell, bool is_read_later) {
    bool changed = false;
    for (Op *op = block->last; op; op = op->prev) {
        Fate inside = fate_in(op, cell);
        if (op->kind == OP_AFFINE_FOR && !is_read_later &&
            fate_from(op_body(op)->first, cell) == OVERWRITTEN) {
            Builder b = builder_before(op_body(op)->first);
            Value *own = op_result(build_clone(&b, cell->op, &(Map){0}), 0);
            WALK(access, op)
                if (access_memref(access) == cell)
                    redirect_access(access, own, (AffList){0});
            privatize_in(op_body(op), own, false);
            changed = true;
            continue;
        }
        for (int r = 0; r < op->region_count; r++)
            changed |= op_block(op, r) &&
                       privatize_in(op_block(op, r), cell, is_read_later || inside == READ);
        is_read_later = inside == UNTOUCHED ? is_read_later : inside == READ;
    }
    return changed;
}

static bool is_used_in_a_loop(const Value *cell) {
    for (const Use *use = cell->uses; use; use = use->next)
        if (use->op->block != cell->op->block)
            return true;
    return false;
}

/* A buffer of one element, in any shape and on the heap or not, becomes a cell. */
static Value *as_cell(Op *alloc) {
    Value *buffer = op_result(alloc, 0);
    if (alloc->kind == OP_MEMREF_ALLOCA && !buffer->type->rank)
        return buffer;
    Builder b = builder_before(alloc);
    Value *cell = build_alloca(&b, type_memref(buffer->type->element, (IntList){0}));
    cell->name = buffer->name;
    while (buffer->uses) {
        if (buffer->uses->op->kind == OP_MEMREF_DEALLOC)
            op_erase(buffer->uses->op);
        else
            redirect_access(buffer->uses->op, cell, (AffList){0});
    }
    op_erase(alloc);
    return cell;
}

bool pass_privatize(const Job *job, Op *func) {
    enum { MOST_CELLS = 256 };
    (void)job;
    bool changed = false;
    OpList buffers = local_buffers(func);
    for (int i = 0, cells = 0; i < buffers.count && cells < MOST_CELLS; i++) {
        Value *buffer = op_result(buffers.at[i], 0);
        if (type_element_count(buffer->type) != 1 || !is_only_subscripted(buffer) ||
            !is_used_in_a_loop(buffer))
            continue;
        Value *cell = as_cell(buffers.at[i]);
        changed |= privatize_in(cell->op->block, cell, false) || cell != buffer;
        cells++;
    }
    return changed;
}
