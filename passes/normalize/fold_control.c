/* passes/normalize/fold_control.c: the rules of `simplify` for maps, loops and conditions. */
#include "passes/normalize/normalize.h"

static bool has_composable_operand(const Op *op) {
    int count = op->operand_count - (op->kind == OP_AFFINE_FOR ? op->result_count : 0);
    for (int i = op_has(op, WRITES) ? 1 : 0; i < count; i++) {
        const Value *operand = op_operand(op, i);
        if (value_is(operand, OP_CONSTANT) || value_is(operand, OP_AFFINE_APPLY))
            return true;
    }
    return false;
}

static int count_atoms(Aff a) {
    int count = a.count;
    for (int i = 0; i < a.count; i++)
        if (a.terms[i].lhs)
            count += count_atoms(*a.terms[i].lhs) + count_atoms(*a.terms[i].rhs);
    return count;
}

/* Along a chain of divisions an expression can double at each link. */
static bool are_readable(AffList affs) {
    enum { MOST_ATOMS = 32 };
    for (int i = 0; i < affs.count; i++)
        if (count_atoms(affs.at[i]) > MOST_ATOMS)
            return false;
    return true;
}

/* A constant divisor under 1 is not valid in a map, so a division that may fault stays as it is. */
static bool can_rebind(const Op *op) {
    if (has_unsafe_division(op))
        return false;
    for (int i = 0; i < op->operand_count; i++)
        if (value_is(op_operand(op, i), OP_AFFINE_APPLY) &&
            has_unsafe_division(op_operand(op, i)->op))
            return false;
    AffList affs = affs_in(op);
    return are_readable(affs) && affs_are_valid(affs);
}

static bool compose_maps(Op *op) {
    if (!has_composable_operand(op) || !affs_in(op).count || !can_rebind(op))
        return false;
    ValueList before = op_operands(op);
    op_compose_affs(op);
    /* An expression may be too large to compose. */
    bool changed = before.count != op->operand_count;
    for (int i = 0; !changed && i < op->operand_count; i++)
        changed = value_position(before, op_operand(op, i)) < 0;
    return changed;
}

static bool fold_apply(Op *op) {
    Aff result = op_affs(op).at[0];
    if (has_unsafe_division(op) || (!aff_is_const(result) && !aff_as_value(result)) ||
        aff_as_value(result) == op_result(op, 0))
        return false;
    Builder b = builder_before(op);
    op_replace(op, VALUES(build_index(&b, result)));
    return true;
}

static bool fold_extremum(Op *op) {
    AffList choices = op_affs(op), kept = prune_extremum(op, op->kind, choices);
    if ((kept.count == choices.count && kept.count != 1) || !can_rebind(op))
        return false;
    Builder b = builder_before(op);
    op_replace(op, VALUES(build_extremum(&b, op->kind, kept)));
    return true;
}

static bool fold_affine_if(Op *op) {
    if (!can_rebind(op))
        return false;
    AffList conditions = if_conditions(op), open = {0};
    for (int i = 0; i < conditions.count; i++) {
        if (is_nonnegative(op, aff_not(conditions.at[i]))) {
            inline_block(op, op_block(op, 1));
            return true;
        }
        if (!is_nonnegative(op, conditions.at[i]))
            LIST_PUSH(op->ctx, open, conditions.at[i]);
    }
    if (!open.count) {
        inline_block(op, op_body(op));
        return true;
    }
    if (open.count < conditions.count)
        if_set_conditions(op, open);
    return open.count < conditions.count;
}

static void run_once(Op *loop, Value *iv, ValueList inits) {
    ValueList args = op_body(loop)->args;
    value_replace_uses(args.at[0], iv);
    for (int i = 0; i < inits.count; i++)
        value_replace_uses(args.at[i + 1], inits.at[i]);
    inline_block(loop, op_body(loop));
}

/* 0 or 1 if that is how often a loop runs; otherwise -1. */
static int few_trips(Aff lower, Aff upper, int64_t step) {
    Aff distance = aff_sub(upper, lower);
    int64_t span;
    if (!aff_is_const(distance) || __builtin_sub_overflow(upper.constant, lower.constant, &span))
        return -1;
    return span <= 0 ? 0 : span <= step ? 1 : -1;
}

static bool prune_bounds(Op *loop, Bounds bounds) {
    Bounds kept = {prune_extremum(loop, OP_AFFINE_MAX, bounds.lower),
                   prune_extremum(loop, OP_AFFINE_MIN, bounds.upper)};
    if (kept.lower.count == bounds.lower.count && kept.upper.count == bounds.upper.count)
        return false;
    loop_set_bounds(loop, kept);
    return true;
}

static bool fold_affine_for(Op *loop) {
    if (is_reserved(loop) || !can_rebind(loop))
        return false;
    Bounds bounds = loop_bounds(loop);
    if (bounds.lower.count > 1 || bounds.upper.count > 1)
        return prune_bounds(loop, bounds);
    int trips = few_trips(bounds.lower.at[0], bounds.upper.at[0], loop_step(loop));
    Builder b = builder_before(loop);
    if (trips == 0)
        op_replace(loop, loop_inits(loop));
    if (trips == 1)
        run_once(loop, build_index(&b, bounds.lower.at[0]), loop_inits(loop));
    return trips >= 0;
}

static bool fold_scf_for(Op *loop) {
    int64_t lower, upper, step;
    if (is_reserved(loop) || op_attr(loop, "unsignedCmp") ||
        !value_constant_int(op_operand(loop, 0), &lower) ||
        !value_constant_int(op_operand(loop, 1), &upper) ||
        !value_constant_int(op_operand(loop, 2), &step) || step < 1)
        return false;
    int trips = few_trips(aff_const(lower), aff_const(upper), step);
    if (trips == 0)
        op_replace(loop, loop_inits(loop));
    if (trips == 1)
        run_once(loop, op_operand(loop, 0), loop_inits(loop));
    return trips >= 0;
}

static bool fold_switch(Op *op) {
    int64_t selector;
    if (!value_constant_int(op_operand(op, 0), &selector))
        return false;
    IntList cases = op_ints_attr(op, "cases");
    int region = op->kind == OP_SCF_IF && !selector; /* a switch's default comes first */
    for (int i = 0; op->kind == OP_SCF_INDEX_SWITCH && i < cases.count; i++)
        region = cases.at[i] == selector ? i + 1 : region;
    inline_block(op, op_block(op, region));
    return true;
}

bool fold_control(Op *op) {
    if (compose_maps(op))
        return true;
    int64_t holds;
    switch (op->kind) {
    case OP_AFFINE_APPLY:
        return fold_apply(op);
    case OP_AFFINE_MIN:
    case OP_AFFINE_MAX:
        return fold_extremum(op);
    case OP_AFFINE_IF:
        return !is_reserved(op) && fold_affine_if(op);
    case OP_AFFINE_FOR:
        return fold_affine_for(op);
    case OP_SCF_FOR:
        return fold_scf_for(op);
    case OP_SCF_IF:
    case OP_SCF_INDEX_SWITCH:
        return fold_switch(op);
    case OP_SCF_EXECUTE_REGION:
        if (op->regions[0].blocks.count > 1 || op_body(op)->last->kind != OP_SCF_YIELD)
            return false;
        inline_block(op, op_body(op));
        return true;
    case OP_MEMREF_ALLOCA_SCOPE:
        if (!releases_allocas(op->block))
            return false;
        inline_block(op, op_body(op));
        return true;
    case OP_CF_ASSERT:
        if (!value_constant_int(op_operand(op, 0), &holds) || !holds)
            return false;
        op_erase(op);
        return true;
    default:
        return false;
    }
}
