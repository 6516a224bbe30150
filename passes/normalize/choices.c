/* passes/normalize/choices.c: reading a choice, and dropping one whose outcome is known. */
#include "passes/normalize/choices.h"

static bool is_remainder(const Op *op) { return op->kind == OP_REMSI || op->kind == OP_REMUI; }

bool is_choice(const Op *op) {
    if (op->result_count != 1 || !type_is_scalar(op->results->type))
        return false;
    if (is_extremum(op->results))
        return op_attr(op, "map")->map->results.count == 2 && !has_unsafe_division(op);
    return op->kind == OP_MINSI || op->kind == OP_MAXSI || op->kind == OP_SELECT ||
           (is_remainder(op) && !value_constant(op_operand(op, 1)));
}

static bool read_sides(Reader *r, const Op *op, AffList *sides) {
    if (is_extremum(op->results))
        return read_results(r, op, sides);
    *sides = (AffList){NEW_ARRAY(op->ctx, Aff, 2), 2, 2};
    return read_index(r, op_operand(op, 0), &sides->at[0]) &&
           read_index(r, op_operand(op, 1), &sides->at[1]);
}

/* `a >= b`, as a difference that is held not to wrap. */
static void require_order(Reader *r, Aff a, Aff b, AffList *when) {
    if (!aff_is(b, 0) || !aff_as_value(a)) {
        assume_no_overflow(r->as, a, 1);
        assume_no_overflow(r->as, b, 1);
    }
    LIST_PUSH(r->at->ctx, *when, aff_sub(a, b));
}

/* The outcomes are the dividend itself, and the dividend less the divisor. */
static void read_wrap(Reader *r, Aff dividend, Aff divisor, Choice *choice) {
    for (int turns = 0; turns < 2; turns++) {
        Aff rest = aff_sub(dividend, aff_scale(divisor, turns));
        LIST_PUSH(r->at->ctx, choice->when[turns], rest);
        require_order(r, aff_plus(divisor, -1), rest, &choice->when[turns]);
    }
    assume_no_overflow(r->as, dividend, 1);
    choice->usual = aff_sub(dividend, divisor).count < dividend.count; /* as in j + n - 1 */
}

bool read_choice(Reader *r, const Op *op, Choice *choice) {
    *choice = (Choice){.usual = -1};
    if (op->kind == OP_SELECT) {
        for (int i = 0; i < 2; i++)
            if (!read_condition(r, op_operand(op, 0), !i, &choice->when[i]))
                choice->when[i].count = 0;
        return choice->when[0].count || choice->when[1].count;
    }
    AffList sides;
    if (!read_sides(r, op, &sides))
        return false;
    if (is_remainder(op)) {
        read_wrap(r, sides.at[0], sides.at[1], choice);
        return true;
    }
    bool is_max = op->kind == OP_MAXSI || op->kind == OP_AFFINE_MAX;
    for (int i = 0; i < 2; i++)
        require_order(r, sides.at[i ^ !is_max], sides.at[i ^ is_max], &choice->when[i]);
    /* A limit stays where it is, and what it limits moves. */
    bool moves[] = {aff_varies_in(sides.at[0], nest_of(op)),
                    aff_varies_in(sides.at[1], nest_of(op))};
    choice->usual = moves[0] == moves[1] ? -1 : moves[1];
    return true;
}

static Value *build_outcome(Builder *b, const Op *op, int outcome) {
    if (is_extremum(op->results))
        return build_index(b, op_affs(op).at[outcome]);
    if (is_remainder(op) && outcome)
        return build_binary(b, OP_SUBI, op_operand(op, 0), op_operand(op, 1));
    return op_operand(op, op->operand_count - 2 + outcome);
}

bool settle_choice(Reader *r, Op *op) {
    Choice choice;
    if (!read_choice(r, op, &choice))
        return false;
    Facts facts = facts_at(op);
    for (int i = 0; i < 2; i++) {
        AffList own = choice.when[i], other = choice.when[!i];
        bool is_settled = (own.count && !facts_unproved(facts, own).count) ||
                          (op->kind == OP_SELECT && other.count && facts_refute(facts, other));
        if (!is_settled || !commit_assumptions(r->as))
            continue;
        Builder b = builder_before(op);
        op_replace(op, VALUES(build_outcome(&b, op, i)));
        return true;
    }
    return false;
}
