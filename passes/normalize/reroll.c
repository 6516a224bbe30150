/* passes/normalize/reroll.c: the step of `raise` that undoes unrolling.
 *
 *   affine.for %i = 0 to 8 step 2 {             affine.for %i = 0 to 8 {
 *     B[%i] = f(A[%i])                    =>      B[%i] = f(A[%i])
 *     B[%i + 1] = f(A[%i + 1])                  }
 *   }
 *
 * Legal when the body is copies of its first part, each a fraction of the step further on. The
 * accesses keep their order. */
#include "passes/normalize/normalize.h"

enum { MOST_COPIES = 32 };

static OpList effects_of(const Op *loop) {
    OpList effects = {0};
    for (Op *op = op_body(loop)->first; op->next; op = op->next)
        if (!is_speculatable(op))
            LIST_PUSH(op->ctx, effects, op);
    return effects;
}

static bool consists_of(const Op *loop, OpList effects, int copies) {
    int length = effects.count / copies;
    for (int copy = 1; copy < copies; copy++) {
        OpList first = {effects.at, length, 0},
               later = {&effects.at[(ptrdiff_t)copy * length], length, 0};
        if (!repeats_work(loop, first, later, copy * (loop_step(loop) / copies)))
            return false;
    }
    return true;
}

int count_copies(const Op *loop) {
    OpList effects = loop->result_count ? (OpList){0} : effects_of(loop);
    for (int copies = (int)min64(effects.count, MOST_COPIES); copies > 1; copies--)
        if (effects.count % copies == 0 && loop_step(loop) % copies == 0 &&
            consists_of(loop, effects, copies))
            return copies;
    return 1;
}

void keep_first_copy(Op *loop, int copies) {
    OpList effects = effects_of(loop);
    const Op *last = effects.at[effects.count / copies - 1], *end = op_body(loop)->last;
    while (end->prev != last)
        op_erase(end->prev);
}
