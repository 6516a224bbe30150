/* passes/gpu/enclose.c: makes a nest of ops that stand outside any parallel loop.
 *
 *   %s = affine.for ... iter_args         %cell = memref.alloc() : memref<f32>
 *   %r = math.sqrt %s                     affine.for %once = 0 to 1 {
 *   use(%r)                         =>      %s = affine.for ... ; %r = math.sqrt %s
 *                                           affine.store %r, %cell[]
 *                                         }
 *                                         use(affine.load %cell[])
 *
 * Each user loads the value for itself, so one that is in a later kernel never waits for the host.
 */
#include "passes/gpu/plan.h"

#define ATTR_CELL "weft.cell"

bool is_cell_load(const Op *op) {
    const Op *alloc = op->kind == OP_AFFINE_LOAD ? access_memref(op)->op : NULL;
    return alloc && op_attr(alloc, ATTR_CELL);
}

/* One cell serves every trip of the host's loops. */
static Value *build_cell(const Op *once, const Type *type) {
    Block *body = op_body(op_enclosing(once, OP_FUNC));
    Builder b = builder_before(body->first);
    b.loc = once->loc;
    Value *cell = build_alloc(&b, type_memref(type, (IntList){0}), NO_VALUES);
    op_set_attr(cell->op, ATTR_CELL, attr_unit(b.ctx));
    builder_enter(&b, body);
    build_op(&b, OP_MEMREF_DEALLOC, VALUES(cell), NO_TYPES);
    return cell;
}

static void pass_out(Op *once, Value *value) {
    Value *cell = NULL;
    for (Use *use = value->uses, *next; use; use = next) {
        next = use->next;
        if (op_contains(once, use->op))
            continue;
        cell = cell ? cell : build_cell(once, value->type);
        /* The function's own result is loaded before the cell is freed. */
        Builder b = use->op->kind == OP_RETURN ? builder_after(once) : builder_before(use->op);
        op_set_operand(use->op, (int)(use - use->op->operands), build_load(&b, cell, (AffList){0}));
    }
    Builder inside = builder_in(op_body(once));
    if (cell)
        build_store(&inside, value, cell, (AffList){0});
}

static bool uses_result_in(const Op *op, const Op *once) {
    ValueList used = op_free_values(op);
    for (int i = 0; i < used.count; i++)
        if (value_is_inside(used.at[i], once))
            return true;
    return false;
}

Op *enclose_ops(Op *first, Op *last) {
    Builder b = builder_after(last);
    Op *once = build_for(&b, bounds_between(b.ctx, aff_const(0), aff_const(1)), 1, NO_VALUES);
    Block *body = op_body(once);
    /* What the host can compute, such as the bounds of later loops, stays there. */
    for (Op *op = first, *next; op != once; op = next) {
        next = op->next;
        if ((op_effects(op) & (READS | WRITES)) || op->kind == OP_AFFINE_FOR ||
            uses_result_in(op, once))
            op_move_before(op, body->last);
    }
    OpList moved = block_ops(body);
    once->loc = moved.at[0]->loc;
    for (int i = 0; i < moved.count; i++) {
        once->loc = moved.at[i]->kind == OP_AFFINE_FOR ? moved.at[i]->loc : once->loc;
        for (int j = 0; j < moved.at[i]->result_count; j++)
            pass_out(once, op_result(moved.at[i], j));
    }
    return once;
}
