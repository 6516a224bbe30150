/* passes/gpu/padding.c: turns a sum that skips terms, as a padded convolution does, into a
 * contraction whose missing terms are zero.
 *
 *   %r = for k iter_args(%s) {                 %fast = for k iter_args(%s) {
 *     if (inside) %s + x[..] * w[..]    =>       %s + (if (inside) x[..] else 0) * w[..]
 *     else %s                                  }
 *   }                                          %r = if (isnan %fast) the loop as written else %fast
 *
 * 0 * w adds nothing unless w is infinite or NaN, and then the sum is NaN and is done again. Like
 * any reordering, it may lose the sign of a zero. w is now read where it was not, so its bounds are
 * tested unless they can be proved. */
#include "passes/gpu/plan.h"
#include "passes/rewrite/edit.h"

/* The op whose first two operands are the factors of what the branch adds to `running`, or NULL. */
static const Op *find_product(const Op *branch, const Value *running) {
    const Op *sum = op_operand(op_body(branch)->last, 0)->op;
    if (!sum || sum->block != op_body(branch) ||
        op_operand(op_block(branch, 1)->last, 0) != running)
        return NULL;
    FOR_EACH_OP(op, op_body(branch))
        if (!op_has(op, PURE | TERMINATOR) && (op->kind != OP_AFFINE_LOAD || is_checked(op)))
            return NULL;
    if (sum->kind == OP_FMA)
        return op_operand(sum, 2) == running && step_may_reorder(sum) ? sum : NULL;
    int other = sum->operand_count == 2 && op_operand(sum, 0) == running;
    bool is_update = sum->kind == OP_ADDI && op_operand(sum, !other) == running;
    return is_update && value_is(op_operand(sum, other), OP_MULI) ? op_operand(sum, other)->op
                                                                  : NULL;
}

AffList unproved_bounds(const Op *load, Facts facts) {
    Value *memref = access_memref(load);
    Builder at = builder_at_definition(memref);
    AffList subscripts = op_affs(load), inside = {0};
    for (int i = 0; i < subscripts.count; i++) {
        Bounds extent = bounds_between(at.ctx, aff_const(0), build_dim(&at, memref, i));
        AffList own = bounds_constraints(at.ctx, subscripts.at[i], extent);
        LIST_APPEND(at.ctx, inside, own);
    }
    return facts_unproved(facts, inside);
}

static AffList bounds_of_loads(const Op *branch) {
    AffList inside = {0};
    FOR_EACH_OP(op, op_body(branch)) {
        if (op->kind != OP_AFFINE_LOAD)
            continue;
        AffList own = unproved_bounds(op, facts_in(branch->block));
        LIST_APPEND(op->ctx, inside, own);
    }
    return inside;
}

/* One factor of the branch's product where `is_guarded` by its conditions, else wherever it exists.
 */
static Value *build_factor(Builder *b, const Op *branch, Value *factor, bool is_guarded) {
    Map copies = {0};
    Op *copy = build_clone(b, branch, &copies);
    Block *then = op_body(copy);
    block_set_yield(then, VALUES(value_mapped(&copies, factor)));
    for (Op *op = then->last->prev, *before; op; op = before) {
        before = op->prev;
        if (!op->results->uses)
            op_erase(op);
    }
    Builder otherwise = builder_in(op_block(copy, 1));
    block_set_yield(otherwise.block, VALUES(build_zero(&otherwise, factor->type)));
    if (!is_guarded)
        if_set_conditions(copy, bounds_of_loads(copy));
    return copy->results;
}

static void unguard(Op *branch, const Op *product, int guarded) {
    Builder b = builder_before(branch);
    Map factors = {0};
    for (int i = 0; i < 2; i++) {
        Value *factor = op_operand(product, i);
        map_put(b.ctx, &factors, factor, build_factor(&b, branch, factor, i == guarded));
    }
    const Op *sum = op_operand(op_body(branch)->last, 0)->op;
    if (product != sum)
        build_clone(&b, product, &factors);
    op_replace(branch, op_results(build_clone(&b, sum, &factors)));
}

static void replace_sum(Op *written, Op *fast) {
    if (!type_is_float(fast->results->type)) {
        op_replace(written, op_results(fast));
        return;
    }
    Builder b = builder_before(written);
    Value *is_nan = build_cmpf(&b, CMPF_UNO, fast->results, fast->results);
    Op *choice = build_scf_if(&b, is_nan, TYPES(fast->results->type), true);
    value_replace_uses(written->results, choice->results);
    op_move_before(written, op_body(choice)->last);
    WALK(op, choice)
        if (op->kind == OP_AFFINE_FOR)
            op_set_attr(op, ATTR_COLD, attr_unit(b.ctx));
    block_set_yield(op_body(choice), op_results(written));
    block_set_yield(op_block(choice, 1), op_results(fast));
}

static Op *skipping_branch(OpList sum) {
    Op *branch = op_operand(op_body(LIST_LAST(sum))->last, 0)->op;
    return branch && branch->kind == OP_AFFINE_IF && branch->result_count == 1 ? branch : NULL;
}

bool pad_with_zeros(Op *root, int depth) {
    OpList sum;
    if (!find_sum(root, depth, &sum) || !skipping_branch(sum))
        return false;
    for (int guarded = 0; guarded < 2; guarded++) {
        Builder b = builder_before(sum.at[0]);
        Op *fast = build_clone(&b, sum.at[0], &(Map){0});
        OpList loops = loop_chain(fast, root);
        Op *branch = skipping_branch(loops);
        const Op *product = find_product(branch, loop_carried(LIST_LAST(loops)).at[0]);
        if (product)
            unguard(branch, product, guarded);
        if (product && find_contraction(root, depth, &(Contraction){0})) {
            replace_sum(sum.at[0], fast);
            return true;
        }
        op_erase(fast);
    }
    return false;
}
