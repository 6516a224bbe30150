/* passes/prepare/sink.c: move what stands between loops into the loops that use it, so that the
 * nest is perfect whichever loop the author happened to hoist it out of.
 *
 *   affine.for %k {                      affine.for %k {
 *     %a = affine.load %A[%i, %k]          affine.for %j {
 *     affine.for %j {              =>        %a = affine.load %A[%i, %k]
 *       use(%a)                              use(%a)
 *
 * Legal for a load when nothing on the way may write its element. `hoist` undoes this for the loop
 * order that is finally chosen. A value that has been stored is read back from there. */
#include "passes/analysis/access.h"
#include "passes/analysis/cost.h"
#include "passes/rewrite/edit.h"

enum { MOST_COPIES = 8 };

/* `if (c) { for { body } }` becomes `for { if (c) { body } }`. */
static bool sink_test(Op *test) {
    Op *loop = test->kind == OP_AFFINE_IF && !op_block(test, 1) ? only_op(op_body(test)) : NULL;
    if (!is_band_loop(loop) || !op_enclosing(test, OP_AFFINE_FOR))
        return false;
    op_move_before(loop, test);
    Builder b = builder_in(op_body(test));
    move_body(&b, op_body(loop));
    op_move_before(test, op_body(loop)->last);
    sink_test(test);
    return true;
}

/* The first op of the block at or under which the value is used; NULL if there is none. */
static Op *first_user_from(Op *from, const Value *value) {
    Map holders = {0};
    for (const Use *use = value->uses; from && use; use = use->next) {
        const Op *holder = use->op;
        while (holder && holder->block != from->block)
            holder = op_parent(holder);
        if (holder)
            map_put(from->ctx, &holders, holder, holder);
    }
    while (from && holders.count && !map_get(&holders, from))
        from = from->next;
    return holders.count ? from : NULL;
}

static bool is_loop_like(const Op *op) { return op->kind == OP_AFFINE_FOR || contains_loop(op); }

/* True if `root` may write the element of a load or store outside it. */
static bool may_overwrite(Op *root, Op *access) {
    if (!op_may_write(root, access_memref(access), false))
        return false;
    const Access *fixed = collect_accesses(access).at;
    AccessList all = collect_accesses(root);
    for (const Access *other = all.at; other < all.at + all.count; other++)
        if (other->is_write && !is_other_element(fixed, other))
            return true;
    return op_effects(root) & EFFECTS;
}

static bool can_cross(const Op *op, const Op *from, const Op *to) {
    for (; op->kind == OP_AFFINE_LOAD && from != to; from = from->next)
        if (may_overwrite((Op *)from, (Op *)op))
            return false;
    return true;
}

static bool uses_directly(const Op *user, const Value *value) {
    return value_position(op_operands(user), value) >= 0;
}

/* Serves the users from `place` to the end of its block with a copy of the value. */
static void replace_from(Op *place, const Value *value, Value *copy) {
    for (Op *statement = place; statement; statement = statement->next)
        for (Op *user = statement; user; user = op_walk_next(user, statement))
            for (int i = 0; i < user->operand_count; i++)
                if (op_operand(user, i) == value)
                    op_set_operand(user, i, copy);
}

static void copy_before(const Op *op, Op *place) {
    Builder b = builder_before(place);
    replace_from(place, op->results, op_result(build_clone(&b, op, &(Map){0}), 0));
}

/* Gives the users in the block, past the next loop or inside it, a copy of their own. */
static bool sink_value(Op *op) {
    bool changed = false;
    const Op *passed = op->next;
    bool has_passed_loop = false;
    for (int copies = 0; copies < MOST_COPIES;) {
        Op *user = first_user_from((Op *)passed, op->results);
        for (; user && passed != user; passed = passed->next)
            has_passed_loop |= is_loop_like(passed);
        if (!user || !can_cross(op, op->next, user))
            break;
        bool is_inside =
            user->region_count && !op_block(user, 1) && !uses_directly(user, op->results);
        if (is_inside && can_cross(op, user, user->next))
            copy_before(op, op_body(user)->first);
        else if (has_passed_loop)
            copy_before(op, user);
        bool copied = has_passed_loop || first_user_from(user, op->results) != user;
        copies += copied;
        changed |= copied;
        has_passed_loop |= is_loop_like(user);
        passed = user->next;
    }
    if (!op->results->uses)
        op_erase(op);
    return changed;
}

/* Has the loops that follow a store read the element, and not the value that it was given. */
static bool reload(Op *store) {
    Value *value = op_operand(store, 0);
    if (value_block(value) != store->block || !value->op || value_constant(value))
        return false;
    bool changed = false;
    for (Op *op = store->next; op && !may_overwrite(op, store); op = op->next) {
        if (op->kind != OP_AFFINE_FOR || first_user_from(op, value) != op)
            continue;
        Builder b = builder_before(op_body(op)->first);
        replace_from(op_body(op)->first, value,
                     build_load(&b, access_memref(store), op_affs(store)));
        changed = true;
    }
    return changed;
}

static bool is_sinkable(const Op *op) {
    return op->result_count == 1 && type_is_scalar(op->results->type) &&
           (op_has(op, PURE) || is_unchecked_access(op));
}

/* True if the loop walks along the rows of an array, and so will end up inside the others. */
static bool belongs_inside(Op *loop) {
    AccessList all = loop->kind == OP_AFFINE_FOR ? collect_accesses(loop) : (AccessList){0};
    for (const Access *a = all.at; a < all.at + all.count; a++)
        if (a->loops.count > 1 && a->subscripts.count > 1 && access_stride(a, loop_iv(loop)) == 1 &&
            affs_use(a->subscripts, loop_iv(a->loops.at[1])))
            return true;
    return false;
}

/* `hoist` could not then take a division back out, so it stays, and its result goes by a cell. */
static bool hand_over_by_cell(Op *op) {
    Op *user = op->next;
    while (user && !(user->kind == OP_AFFINE_FOR && first_user_from(user, op->results) == user))
        user = user->next;
    if (!user)
        return false;
    Builder b = builder_before(op->block->first);
    Value *cell = build_alloca(&b, type_memref(op->results->type, (IntList){0}));
    b = builder_after(op);
    build_store(&b, op->results, cell, (AffList){0});
    Value *copy = build_load(&b, cell, (AffList){0});
    replace_from(copy->op->next, op->results, copy);
    sink_value(copy->op);
    return true;
}

static bool sink_in(const Job *job, const Block *block, bool is_in_loop) {
    bool changed = false, has_regions = false;
    for (Op *op = block->last, *previous; is_in_loop && op; op = previous) {
        previous = op->prev;
        has_regions |= op->region_count > 0;
        if (has_regions && op->kind == OP_AFFINE_STORE && is_unchecked_access(op))
            changed |= reload(op);
        if (has_regions && is_sinkable(op) && op_cost(op) > 1 && job->target.device == DEVICE_CPU &&
            belongs_inside(block->region->op))
            changed |= hand_over_by_cell(op);
        changed |= has_regions && is_sinkable(op) && sink_value(op);
    }
    FOR_EACH_OP(op, block) {
        if (has_plan(op))
            continue;
        for (int r = 0; r < op->region_count; r++)
            changed |= op_block(op, r) &&
                       sink_in(job, op_block(op, r), is_in_loop || op->kind == OP_AFFINE_FOR);
        changed |= sink_test(op);
    }
    return changed;
}

bool pass_sink(const Job *job, Op *func) { return sink_in(job, op_body(func), false); }
