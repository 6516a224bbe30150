/* passes/normalize/rejoin.c: join a loop with the one that does its remainder.
 *
 *   affine.for %i = 0 to %whole { ... %A[%i] }
 *   affine.if (%n - %whole > 0) {                       =>   affine.for %i = 0 to %n { ... %A[%i] }
 *     affine.for %j = 0 to %n - %whole { ... %A[%whole + %j] }
 *   }
 *
 * Legal when the second does the same work, from where the first stops, and neither has an upper
 * bound below its lower one. The iterations keep their order. */
#include "passes/normalize/assume.h"

/* Drops an `if` around a loop that would not run anyway where its conditions fail. */
static bool drop_needless_guard(Op *loop) {
    Op *guard = op_parent(loop);
    if (guard->kind != OP_AFFINE_IF || op_block(guard, 1) || only_op(loop->block) != loop ||
        has_unsafe_division(guard))
        return false;
    AffList conditions = if_conditions(guard);
    op_move_before(loop, guard);
    for (int i = 0; i < conditions.count; i++) {
        if (!is_nonnegative(op_body(loop)->last, conditions.at[i])) {
            op_move_before(loop, op_body(guard)->last);
            return false;
        }
    }
    op_erase(guard);
    return true;
}

/* An end may stand for "no limit", and must not wrap when it moves up. */
static Aff move_end(Assumptions *as, const Op *at, Aff end, Aff shift) {
    Aff moved = expand_mods(aff_add(end, shift));
    bool is_under_a_value = aff_as_value(aff_without_constant(moved)) && moved.constant <= 0 &&
                            end.constant <= INT32_MAX;
    if (!is_under_a_value && !is_at_most(at, shift, aff_const(0)) &&
        range_at(at, end).max > INT32_MAX)
        assume_no_overflow(as, end, 1);
    return moved;
}

static bool join_with_previous(Op *second) {
    Op *first = second->prev;
    while (first && is_speculatable(first))
        first = first->prev;
    if (!is_simple_loop(first))
        return false;
    Bounds head = loop_bounds(first), tail = loop_bounds(second);
    if (head.upper.count > 1 || tail.lower.count > 1)
        return false;
    Aff seam = head.upper.at[0], shift = aff_sub(seam, tail.lower.at[0]);
    Aff meaning = aff_sub(aff_var(loop_iv(first)), shift);
    if (!do_same_work(op_body(first), op_body(second), loop_iv(second), meaning))
        return false;
    Assumptions as = assumptions_for(first);
    for (int i = 0; i < head.lower.count; i++)
        assume(&as, first, aff_sub(seam, head.lower.at[i]));
    for (int i = 0; i < tail.upper.count; i++) {
        assume(&as, first, aff_sub(tail.upper.at[i], tail.lower.at[0]));
        tail.upper.at[i] = move_end(&as, first, tail.upper.at[i], shift);
    }
    /* Both loops must end up behind the test. */
    bool share_a_test = as.scope != first || first->next == second;
    if ((!share_a_test && !assumptions_are_proved(&as)) || !commit_assumptions(&as))
        return false;
    op_move_before(first, second);
    loop_set_bounds(first, (Bounds){head.lower, tail.upper});
    op_erase(second);
    return true;
}

bool pass_rejoin(const Job *job, Op *func) {
    bool changed = false;
    OpList loops = op_collect(func, OP_AFFINE_FOR);
    for (int i = 0; i < loops.count && !is_reserved(func); i++) {
        Op *loop = loops.at[i];
        if (!is_live(loop) || !is_simple_loop(loop))
            continue;
        changed |= drop_needless_guard(loop);
        changed |= join_with_previous(loop);
    }
    return tidy_up(job, func, changed);
}
