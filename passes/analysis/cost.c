/* passes/analysis/cost.c: the price of each op. */
#include "passes/analysis/cost.h"

enum { DIVISION = 8, LIBRARY_CALL = 30 };

bool runs_lane_by_lane(const Op *op) {
    return op_has(op, MAY_FAULT) && op_has(op, LANEWISE) && op->operand_count == 2 &&
           !value_constant(op_operand(op, 1));
}

double op_cost(const Op *op) {
    switch (op->kind) {
    case OP_CONSTANT:
    case OP_NEGF:
    case OP_BITCAST:
    case OP_AFFINE_APPLY:
        return 0;
    case OP_DIVF:
    case OP_SQRT:
    case OP_RSQRT:
        return DIVISION;
    case OP_FMA:
    case OP_ABSF:
    case OP_ABSI:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_COPYSIGN:
        return 1;
    default: /* the rest of the math dialect is mostly library calls */
        return op_has(op, MAY_FAULT) || op_in_dialect(op, "math") ? LIBRARY_CALL
                                                                  : op_has(op, LANEWISE);
    }
}

bool is_costly(const Block *block) {
    for (const Op *top = block->first; top; top = top->next)
        for (const Op *op = top; op; op = op_walk_next(op, top))
            if (op_cost(op) >= LIBRARY_CALL || op->kind == OP_AFFINE_FOR)
                return true;
    return false;
}
