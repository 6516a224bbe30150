/* passes/rewrite/unswitch.c: take out of a register tile's loops a test that the whole tile shares.
 *
 *   affine.for %c iter_args(...) {                   affine.if (%row >= 0) {
 *     %x = affine.if (%row >= 0) { load }      =>      affine.for %c iter_args(...) { %x = load }
 *          else { 0 }                                } else {
 *                                                      affine.for %c iter_args(...) { %x = 0 }
 *
 * Legal since the loops do not change the test's answer. */
#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

/* The outermost loop around the test that carries values and leaves the condition alone; NULL if
 * there is none, or if the lanes or copies of the tile disagree on the condition. */
static Op *loop_to_leave(const Op *test, Aff condition) {
    Op *outermost = NULL;
    bool is_still = true, is_in_tile = false;
    for (Op *loop = op_parent(test); loop->kind == OP_AFFINE_FOR; loop = op_parent(loop)) {
        bool moves = aff_uses(condition, loop_iv(loop));
        bool is_tile = op_attr(loop, PLAN_UNROLL) || op_attr(loop, PLAN_VECTORIZE);
        if (moves && is_tile)
            return NULL;
        is_in_tile |= is_tile;
        is_still &=
            !moves && !is_in_tile && loop->result_count && affs_are_closed(AT(condition), loop);
        outermost = is_still ? loop : outermost;
    }
    return is_in_tile ? outermost : NULL;
}

static void unswitch(Op *test, Op *loop, AffList shared, AffList rest) {
    Context *ctx = loop->ctx;
    Builder b = builder_before(loop);
    Op *choice = build_if(&b, shared, value_types(ctx, op_results(loop)), true);
    Map copies = {0};
    builder_enter(&b, op_block(choice, 1));
    block_set_yield(b.block, op_results(build_clone(&b, loop, &copies)));
    Op *failing = value_mapped(&copies, test->results)->op;
    inline_block(failing, op_block(failing, 1));

    for (int i = 0; i < loop->result_count; i++)
        value_replace_uses(op_result(loop, i), op_result(choice, i));
    op_move_before(loop, op_body(choice)->last);
    block_set_yield(loop->block, op_results(loop));
    if (rest.count)
        if_set_conditions(test, rest);
    else
        inline_block(test, op_body(test));
}

bool pass_unswitch(const Job *job, Op *func) {
    bool changed = false;
    OpList tests = op_collect(func, OP_AFFINE_IF);
    for (int i = 0; i < tests.count; i++) {
        Op *test = tests.at[i], *loop = NULL;
        AffList conditions = if_conditions(test), shared = {0}, rest = {0};
        for (int c = 0; test->result_count && c < conditions.count; c++) {
            Op *own = loop_to_leave(test, conditions.at[c]);
            loop = loop ? loop : own;
            LIST_PUSH(job->ctx, *(own && own == loop ? &shared : &rest), conditions.at[c]);
        }
        if (loop)
            unswitch(test, loop, shared, rest);
        changed |= loop != NULL;
    }
    return changed;
}
