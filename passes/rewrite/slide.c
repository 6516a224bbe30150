/* passes/rewrite/slide.c: order the arithmetic on an unrolled window by the element that it reads.
 *
 *   y0 += x[0] * w0;  y1 += x[1] * w0           y0 += x[0] * w0
 *   y0 += x[1] * w1;  y1 += x[2] * w1     =>    y1 += x[1] * w0;  y0 += x[1] * w1
 *   (x has weft.slide)                          y1 += x[2] * w1
 *
 * Each element then needs a register only briefly, where LLVM would keep them all and spill. Only
 * loads and pure ops move, never past a store, and each stays after its operands. */
#include "passes/rewrite/edit.h"

#include <stdlib.h>

typedef struct {
    Op *op;
    int64_t offset; /* of the last element of the window that it needs */
    int position;
} Step;

static int compare_steps(const void *lhs, const void *rhs) {
    const Step *a = lhs, *b = rhs;
    return a->offset != b->offset ? (a->offset > b->offset) - (a->offset < b->offset)
                                  : a->position - b->position;
}

static bool is_movable(const Op *op) {
    return (op_has(op, PURE) && !op_has(op, TERMINATOR) && !op->region_count) ||
           (op->kind == OP_AFFINE_LOAD && is_unchecked_access(op));
}

static int64_t last_offset(Op *op, const Map *steps) {
    IntList axis = take_ints(op, PLAN_SLIDE, 0, op->kind == OP_AFFINE_LOAD ? MAX_RANK : -1);
    int64_t offset = axis.count && axis.at[0] < op_affs(op).count
                         ? op_affs(op).at[axis.at[0]].constant
                         : INT64_MIN;
    for (int i = 0; i < op->operand_count; i++) {
        const Step *source = op_operand(op, i)->op ? map_get(steps, op_operand(op, i)->op) : NULL;
        offset = source ? max64(offset, source->offset) : offset;
    }
    return offset;
}

/* Sorts the movable ops on either side of `load`. */
static void sort_around(Op *load) {
    Op *first = load, *end;
    while (first->prev && is_movable(first->prev))
        first = first->prev;
    int count = 0;
    for (end = first; is_movable(end); end = end->next)
        count++;
    Step *steps = NEW_ARRAY(load->ctx, Step, count);
    Map by_op = {0};
    for (int i = 0; i < count; i++, first = first->next) {
        steps[i] = (Step){first, last_offset(first, &by_op), i};
        map_put(load->ctx, &by_op, first, &steps[i]);
    }
    qsort(steps, (size_t)count, sizeof *steps, compare_steps);
    for (int i = 0; i < count; i++)
        op_move_before(steps[i].op, end);
}

bool pass_slide(const Job *job, Op *func) {
    (void)job;
    OpList loads = ops_with_attr(func, PLAN_SLIDE);
    for (int i = 0; i < loads.count; i++)
        if (op_attr(loads.at[i], PLAN_SLIDE) && is_movable(loads.at[i]))
            sort_around(loads.at[i]);
    return loads.count > 0;
}
