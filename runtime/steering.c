/* runtime/steering.c: finds the integer arguments without whose values loops cannot be planned
 * well: a stride, a step, or a choice among cases. */
#include "runtime/steering.h"

#include "runtime/usage.h"

enum { MOST_USES = 256 };

static bool is_linear(Aff a) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (term->lhs && (!aff_is_const(*term->rhs) || !is_linear(*term->lhs)))
            return false;
    }
    return true;
}

static bool has_nonlinear_map(const Op *op) {
    const Attr *map = op_attr(op, "map");
    for (int i = 0; map && map->kind == ATTR_MAP && i < map->map->results.count; i++)
        if (!is_linear(map->map->results.at[i]))
            return true;
    return false;
}

static bool is_steered_by(const Op *op, int operand) {
    switch (op->kind) {
    case OP_SCF_INDEX_SWITCH:
        return true;
    case OP_SCF_FOR:
        return operand == 2; /* the step */
    case OP_MULI:
    case OP_INDEX_MUL:
        return op_result(op, 0)->type->kind == TYPE_INDEX &&
               !value_constant(op_operand(op, 1 - operand));
    default:
        return has_nonlinear_map(op);
    }
}

/* The same integer under another name, or NULL. */
static const Value *passed_on(const Op *op, int operand) {
    if (op->kind == OP_INDEX_CAST || op->kind == OP_INDEX_CASTUI || op->kind == OP_EXTSI)
        return op_result(op, 0);
    const Op *callee = op->kind == OP_CALL ? defined_callee(op) : NULL;
    return callee ? op_body(callee)->args.at[operand] : NULL;
}

static bool steers(const Value *integer, int *budget) {
    for (const Use *use = integer->uses; use && --*budget >= 0; use = use->next) {
        int operand = (int)(use - use->op->operands);
        const Value *next = passed_on(use->op, operand);
        if (next ? steers(next, budget) : is_steered_by(use->op, operand))
            return true;
    }
    return false;
}

bool steers_loops(const Value *integer) { return steers(integer, &(int){MOST_USES}); }
