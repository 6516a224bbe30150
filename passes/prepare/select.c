/* passes/prepare/select.c: turn a branch around an update into a choice of value.
 *
 *   scf.if %c { S[0] += %x }        =>    S[0] += select(%c, %x, 0)
 *   scf.if %c { BEST[0] = %x }      =>    BEST[0] = select(%c, %x, BEST[0])
 *   scf.if %c { Y[%i] = %x }        =>    Y[%i] = select(%c, %x, %y)
 *        else { Y[%i] = %y }
 *
 * An update is then a plain reduction, or a search. Legal when the branch holds only arithmetic,
 * and accesses to elements that exist either way. Costly arithmetic keeps its branch. */
#include "passes/analysis/cost.h"
#include "passes/analysis/reduction.h"
#include "passes/rewrite/edit.h"

/* True if the element is a cell, or is read or written on the way to the branch. No other thread
 * can then be writing it, so it may be given its own value again. */
static bool is_touched_anyway(const Access *access, const Op *branch) {
    if (value_is(access->memref, OP_MEMREF_ALLOCA) && !access->subscripts.count)
        return true;
    for (Op *op = branch->prev; op && !op->region_count; op = op->prev)
        if (is_unchecked_access(op) && same_element(access, collect_accesses(op).at))
            return true;
    for (const Op *at = op_parent(branch); at->kind != OP_FUNC; at = op_parent(at))
        if (is_stored_before(access, at))
            return true;
    return false;
}

/* True if the store ends a reduction that nothing else in the branch sees, into an element that the
 * loop leaves where it is. */
static bool is_accumulator(const Access *store, AccessList all, const Op *loop) {
    int readers = 0;
    bool reduces = false;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        readers += a != store && same_element(a, store);
        reduces |= match_memory_reduction(a, store).steps.count > 0;
    }
    return reduces && readers == 1 && !affs_use(store->subscripts, loop_iv(loop));
}

static bool is_convertible(Op *branch) {
    const Op *loop = op_parent(branch);
    if (loop->kind != OP_AFFINE_FOR || op_block(branch, 1))
        return false;
    for (Op *op = op_body(branch)->first; op->next; op = op->next)
        if (!(op_has(op, PURE) && op->result_count == 1 &&
              type_is_arith_scalar(op->results->type)) &&
            !is_unchecked_access(op))
            return false;
    AccessList all = collect_accesses(branch);
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        bool is_harmless =
            elements_exist_either_way(branch) && (!a->is_write || is_accumulator(a, all, loop));
        if (!type_is_arith_scalar(a->memref->type->element) ||
            !affs_are_closed(a->subscripts, loop) || !(is_harmless || is_touched_anyway(a, branch)))
            return false;
    }
    return op_effects(branch) & WRITES;
}

/* Makes a step of a reduction add nothing, unless the condition is as `wanted`. */
static void mask_step(Op *step, const Value *running, Value *condition, bool wanted) {
    int term = op_operand(step, 0) == running;
    OpKind combiner = combiner_at(&step->operands[!term]);
    if (repeats_initial_value(combiner)) /* it is about to meet NaN or infinity */
        op_set_fastmath(step, op_fastmath(step) & ~(unsigned)(FASTMATH_NNAN | FASTMATH_NINF));
    Builder b = builder_before(step);
    Value *nothing = build_constant(&b, combiner_identity(combiner, step->results->type));
    Value *sides[] = {nothing, op_operand(step, term)};
    op_set_operand(step, term, build_select(&b, condition, sides[wanted], sides[!wanted]));
}

static bool uses_any_of(const Op *op, const Map *ops) {
    for (int i = 0; i < op->operand_count; i++)
        if (op_operand(op, i)->op && map_get(ops, op_operand(op, i)->op))
            return true;
    return false;
}

/* Moves the updates out, after the branch. It keeps the work on their terms, and yields those. */
static Op *move_updates_out(Op *branch) {
    Map is_update = {0};
    OpList updates = {0};
    for (Op *op = op_body(branch)->first; op->next; op = op->next) {
        if (uses_any_of(op, &is_update) ||
            (op_has(op, READS | WRITES) && op_may_write(branch, access_memref(op), false))) {
            map_put(op->ctx, &is_update, op, op);
            LIST_PUSH(op->ctx, updates, op);
        }
    }
    for (int i = updates.count - 1; i >= 0; i--)
        op_move_after(updates.at[i], branch);
    for (Op **op = updates.at; op < updates.at + updates.count; op++) {
        op_compose_affs(*op);
        for (int i = 0; i < (*op)->operand_count; i++) {
            Value *term = op_operand(*op, i);
            if (!value_is_inside(term, branch))
                continue;
            Builder b = builder_before(branch);
            branch = add_result(branch, build_constant(&b, attr_zero(term->type)));
            op_set_operand(op_body(branch)->last, branch->result_count - 1, term);
            op_set_operand(*op, i, op_result(branch, branch->result_count - 1));
        }
    }
    return branch;
}

static void convert(Op *branch) {
    AccessList all = collect_accesses(branch);
    for (const Access *store = all.at; store < all.at + all.count; store++) {
        if (!store->is_write)
            continue;
        Builder b = builder_before(store->op);
        Value *old = build_load(&b, store->memref, store->subscripts);
        op_set_operand(store->op, 0,
                       build_select(&b, op_operand(branch, 0), op_operand(store->op, 0), old));
    }
    if (is_costly(op_body(branch)))
        branch = move_updates_out(branch);
    if (!is_costly(op_body(branch)))
        inline_block(branch, op_body(branch));
}

/* Both sides end by storing to one element: the branch yields the value, and one store follows. */
static bool join_stores(Op *branch) {
    Op *stores[2];
    for (int i = 0; i < 2; i++) {
        stores[i] = op_block(branch, i) ? op_block(branch, i)->last->prev : NULL;
        if (!stores[i] || stores[i]->kind != OP_AFFINE_STORE || !is_unchecked_access(stores[i]))
            return false;
    }
    Value *memref = access_memref(stores[0]);
    if (memref != access_memref(stores[1]) || !affs_equal(op_affs(stores[0]), op_affs(stores[1])))
        return false;
    branch = add_result(branch, op_operand(stores[0], 0));
    Builder b = builder_after(branch);
    build_store(&b, op_result(branch, branch->result_count - 1), memref, op_affs(stores[0]));
    for (int i = 0; i < 2; i++) {
        op_set_operand(stores[i]->next, branch->result_count - 1, op_operand(stores[i], 0));
        op_erase(stores[i]);
    }
    join_stores(branch);
    return true;
}

/* `select(a > b, a, b)` on integers is a maximum, and so can be a reduction. */
static bool name_extremum(Op *choice) {
    const Op *test = op_operand(choice, 0)->op;
    int64_t predicate =
        test && test->kind == OP_CMPI ? op_int_attr(test, "predicate", CMPI_EQ) : CMPI_EQ;
    if (predicate < CMPI_SLT || !value_has_one_use(test->results))
        return false;
    ValueList compared = op_operands(test);
    int taken = value_position(compared, op_operand(choice, 1));
    if (taken < 0 || op_operand(choice, 2) != compared.at[!taken])
        return false;
    bool is_unsigned = predicate >= CMPI_ULT;
    bool is_max = (predicate - (is_unsigned ? CMPI_ULT : CMPI_SLT) >= 2) == (taken == 0);
    OpKind kind = is_unsigned ? (is_max ? OP_MAXUI : OP_MINUI) : (is_max ? OP_MAXSI : OP_MINSI);
    Builder b = builder_before(choice);
    op_replace(choice, VALUES(build_binary(&b, kind, compared.at[0], compared.at[1])));
    op_erase((Op *)test);
    return true;
}

/* `select(c, s + x, s)`, for an s that was loaded, is `s + select(c, x, 0)`. */
static bool sink_choice(Op *choice) {
    for (int side = 1; side <= 2 && type_is_scalar(choice->results->type); side++) {
        Value *running = op_operand(choice, 3 - side);
        Op *step = op_operand(choice, side)->op;
        if (!step || !value_is(running, OP_AFFINE_LOAD) ||
            !combiner_kind(choice->ctx, step->kind) || !value_has_one_use(step->results) ||
            value_position(op_operands(step), running) < 0)
            continue;
        op_move_before(step, choice);
        mask_step(step, running, op_operand(choice, 0), side == 1);
        op_replace(choice, op_results(step));
        return true;
    }
    return false;
}

bool pass_select(const Job *job, Op *func) {
    (void)job;
    bool changed = false;
    OpList branches = op_collect(func, OP_SCF_IF);
    for (int i = branches.count - 1; i >= 0; i--) {
        if (is_convertible(branches.at[i])) {
            convert(branches.at[i]);
            changed = true;
        } else {
            changed |= join_stores(branches.at[i]);
        }
    }
    if (changed)
        forward_within(op_body(func));
    OpList choices = op_collect(func, OP_SELECT);
    for (int i = 0; i < choices.count; i++)
        changed |= name_extremum(choices.at[i]) || sink_choice(choices.at[i]);
    return changed;
}
