/* passes/normalize/raise.c: say in the affine dialect whatever can be said there, with steps of 1.
 *
 *   scf.for %i = %c2 to %n step %c3 {             affine.for %t = 0 to (%n - 2) ceildiv 3 {
 *     %j = arith.subi %i, %c1                       affine.if (3 * %t + 1 < %m) {
 *     %in = arith.cmpi slt, %j, %m          =>        affine.store %x, %A[3 * %t + 1]
 *     scf.if %in {                                  }
 *       memref.store %x, %A[%j]                   }
 *     }
 *   }
 *
 * The same accesses happen in the same order. Arithmetic in a type narrower than an index is raised
 * where it is proved not to wrap, or else behind a test that it does not. */
#include "passes/normalize/choices.h"

static bool is_worth_reading(const Value *value) {
    return value->type->kind == TYPE_INDEX && value->op && !value_is(value, OP_CONSTANT) &&
           op_has(value->op, PURE | MAY_FAULT) && !value_is(value, OP_MEMREF_DIM);
}

static bool commit(const Reader *r) { return !r->as || commit_assumptions(r->as); }

static bool raise_for(Reader *r, Op *op) {
    int64_t step;
    Bounds bounds;
    const Type *type = op_operand(op, 0)->type;
    if (!value_constant_int(op_operand(op, 2), &step) || step < 1 ||
        !read_extremum(r, op_operand(op, 0), OP_AFFINE_MAX, &bounds.lower) ||
        !read_extremum(r, op_operand(op, 1), OP_AFFINE_MIN, &bounds.upper))
        return false;
    /* A narrow counter that steps past its largest value wraps round, and the loop goes on. */
    if (type->kind != TYPE_INDEX && type->width < 32 && step > 1)
        return false;
    Assumptions none = {0}, *as = r->as ? r->as : &none;
    for (int i = 0; op_attr(op, "unsignedCmp") && i < bounds.lower.count + bounds.upper.count; i++)
        assume(as, op,
               i < bounds.lower.count ? bounds.lower.at[i]
                                      : bounds.upper.at[i - bounds.lower.count]);
    if (!commit_assumptions(as))
        return false;
    Builder b = builder_before(op);
    Op *loop = build_for(&b, bounds, step, loop_inits(op));
    copy_annotations(op, loop);
    builder_enter(&b, op_body(loop));
    ValueList old = op_body(op)->args, args = op_body(loop)->args;
    for (int i = 0; i < old.count; i++) {
        args.at[i]->name = old.at[i]->name;
        value_replace_uses(old.at[i], build_as(&b, args.at[i], old.at[i]->type));
    }
    block_set_yield(b.block, move_body(&b, op_body(op)));
    op_replace(op, op_results(loop));
    return true;
}

static bool raise_if(Reader *r, Op *op) {
    if (!op_enclosing(op, OP_AFFINE_FOR) || is_reserved(op))
        return false;
    AffList conditions = {0};
    bool is_negated = !read_condition(r, op_operand(op, 0), true, &conditions);
    if (is_negated)
        conditions.count = 0;
    if ((is_negated && !read_condition(r, op_operand(op, 0), false, &conditions)) || !commit(r))
        return false;
    Builder b = builder_before(op);
    TypeList types = value_types(b.ctx, op_results(op));
    Op *raised = build_if(&b, conditions, types, is_negated || op_block(op, 1));
    copy_annotations(op, raised);
    for (int i = 0; i < 2 && op_block(op, i); i++) {
        builder_enter(&b, op_block(raised, i != is_negated));
        block_set_yield(b.block, move_body(&b, op_block(op, i)));
    }
    op_replace(op, op_results(raised));
    return true;
}

static OpKind affine_counterpart(const Op *op) {
    switch (op->kind) {
    case OP_MEMREF_LOAD:
        return OP_AFFINE_LOAD;
    case OP_MEMREF_STORE:
        return OP_AFFINE_STORE;
    case OP_VECTOR_LOAD:
        return OP_AFFINE_VECTOR_LOAD;
    case OP_VECTOR_STORE:
        return OP_AFFINE_VECTOR_STORE;
    default:
        return OP_COUNT;
    }
}

static bool raise_access(Reader *r, Op *op) {
    int leading = op_has(op, WRITES) ? 2 : 1;
    const Type *element = op_operand(op, leading - 1)->type->element;
    bool is_vector = op->kind == OP_VECTOR_LOAD || op->kind == OP_VECTOR_STORE;
    if (is_vector && !type_is_scalar(element))
        return false;
    AffList subscripts = {0};
    for (int i = leading; i < op->operand_count; i++) {
        LIST_PUSH(op->ctx, subscripts, aff_const(0));
        if (!read_index(r, op_operand(op, i), &LIST_LAST(subscripts)))
            return false;
    }
    if (!commit(r))
        return false;
    Builder b = builder_before(op);
    Op *raised = build_op(&b, affine_counterpart(op), op_operand_range(op, 0, leading),
                          value_types(b.ctx, op_results(op)));
    op_set_affs(raised, subscripts);
    copy_annotations(op, raised);
    for (int i = 0; i < op->result_count; i++)
        op_result(raised, i)->name = op_result(op, i)->name;
    op_replace(op, op_results(raised));
    return true;
}

/* Ops whose index operands later passes read as expressions. */
static bool has_subscript_operands(const Op *op) {
    return op_has(op, READS | WRITES | VIEW) || op->kind == OP_VECTOR_CREATE_MASK ||
           op->kind == OP_AFFINE_FOR || op->kind == OP_AFFINE_IF;
}

static bool raise_operands(Reader *r, Op *op) {
    bool changed = false;
    int first = op_has(op, WRITES) && op_operand(op, 0)->type->kind != TYPE_MEMREF;
    int end = op->operand_count - (op->kind == OP_AFFINE_FOR ? op->result_count : 0);
    for (int i = first; i < end && !has_unsafe_division(op); i++) {
        Value *operand = op_operand(op, i);
        AffList choices;
        if (!is_worth_reading(operand) || !read_extremum(r, operand, OP_AFFINE_MIN, &choices) ||
            affs_equal(choices, spread_extremum(op->ctx, OP_AFFINE_MIN, aff_of(operand))) ||
            aff_equal(choices.at[0], aff_of(operand)) || (choices.count > 1 && affs_in(op).count))
            continue;
        Builder b = builder_before(op);
        op_set_operand(op, i, build_extremum(&b, OP_AFFINE_MIN, choices));
        changed = true;
    }
    return changed;
}

/* An assertion about the counters alone can be made before the loops. */
static bool raise_assertion(Reader *r, Op *op) {
    AffList conditions = {0};
    if (!r->as || op_parent(op)->kind != OP_AFFINE_FOR ||
        !read_condition(r, op_operand(op, 0), true, &conditions))
        return false;
    for (const Op *outer = op; r->as->scope && outer != r->as->scope; outer = op_parent(outer))
        if (outer != op && outer->kind != OP_AFFINE_FOR)
            return false;
    for (int i = 0; i < conditions.count; i++)
        assume(r->as, op, conditions.at[i]);
    if (!commit(r))
        return false;
    op_erase(op);
    return true;
}

static bool raise_op(Reader *r, Op *op) {
    if (is_choice(op))
        return r->as && nest_of(op) && settle_choice(r, op);
    if (op->kind == OP_SCF_FOR)
        return raise_for(r, op);
    if (op->kind == OP_SCF_WHILE)
        return raise_while(r, op);
    if (op->kind == OP_AFFINE_FOR && factor_loop(r, op))
        return true;
    if (op->kind == OP_CF_ASSERT)
        return raise_assertion(r, op);
    if (op->kind == OP_SCF_IF)
        return raise_if(r, op);
    if (affine_counterpart(op) != OP_COUNT && raise_access(r, op))
        return true;
    return !r->as && has_subscript_operands(op) && raise_operands(r, op);
}

static bool raise_all(Op *root, Map *casts, bool may_assume) {
    bool changed = false;
    OpList ops = all_ops(root);
    for (int i = 0; i < ops.count && !context_out_of_memory(root->ctx); i++) {
        Op *op = ops.at[i];
        if (!op->block || (may_assume && op_has(op, LANEWISE | TERMINATOR) && !is_choice(op)))
            continue;
        Assumptions as = may_assume ? assumptions_for(op) : (Assumptions){0};
        changed |= raise_op(&(Reader){op, may_assume ? &as : NULL, casts, 0}, op);
    }
    return changed;
}

static bool is_near_the_limits(Aff a) {
    return a.constant > INT64_MAX / 4 || a.constant < INT64_MIN / 4;
}

/* A loop from the largest of several bounds keeps its step: no affine expression counts it. */
static bool remove_step(Op *loop) {
    int64_t step = loop_step(loop);
    if (step == 1 || step > INT32_MAX || is_reserved(loop) || has_unsafe_division(loop))
        return false;
    Bounds bounds = loop_bounds(loop);
    bounds.lower = prune_extremum(loop, OP_AFFINE_MAX, bounds.lower);
    Aff start = bounds.lower.at[0];
    Assumptions as = assumptions_for(loop);
    int copies = count_copies(loop);
    for (int i = 0; i < bounds.upper.count; i++) {
        Aff end = bounds.upper.at[i], span = aff_sub(end, start);
        if (bounds.lower.count > 1 || is_near_the_limits(start) || is_near_the_limits(end))
            return false;
        if (copies > 1 ||
            (!aff_is(start, 0) && !(is_nonnegative(loop, start) && is_nonnegative(loop, end))))
            assume_no_overflow(&as, span, 1);
        bounds.upper.at[i] = aff_scale(aff_ceildiv(span, step), copies);
    }
    if (!commit_assumptions(&as))
        return false;
    if (copies > 1)
        keep_first_copy(loop, copies);
    loop_set_bounds(loop, (Bounds){AT(aff_const(0)), bounds.upper});
    op_set_attr(loop, "step", attr_int(type_index(loop->ctx), 1));
    Value *iv = loop_iv(loop);
    Builder b = builder_at_definition(iv);
    Value *old = build_value(&b, OP_AFFINE_APPLY, NO_VALUES, iv->type);
    value_replace_uses(iv, old);
    op_set_affs(old->op, AT(aff_add(start, aff_scale(aff_var(iv), step / copies))));
    return true;
}

bool raise_within(Op *root) {
    Map casts = {0};
    /* All that needs no test comes first, so that the copy of the loops has it too. */
    bool changed = raise_all(root, &casts, false);
    return raise_all(root, &casts, true) || changed;
}

static bool raise_once(Op *func) {
    bool changed = raise_within(func);
    OpList loops = op_collect(func, OP_AFFINE_FOR);
    for (int i = 0; i < loops.count; i++)
        changed |= unjam(loops.at[i]);
    for (int i = 0; i < loops.count; i++)
        changed |= remove_step(loops.at[i]);
    return changed;
}

bool pass_raise(const Job *job, Op *func) {
    enum { MOST_ROUNDS = 4 };
    bool changed = false, carries_less = true;
    /* A counter in closed form may be what a bound or a subscript was waiting for. */
    for (int round = 0; carries_less && round < MOST_ROUNDS; round++) {
        bool is_raised = raise_once(func);
        OpList ops = all_ops(func);
        carries_less = false;
        for (int i = ops.count - 1; i >= 0; i--)
            carries_less |= remove_carried(ops.at[i]);
        changed |= tidy_up(job, func, is_raised || carries_less);
    }
    return changed;
}
