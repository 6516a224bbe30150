/* passes/prepare/demote.c: keep what loops carry in memory, where dependence analysis sees it.
 *
 *   %sum = affine.for %k iter_args(%s = %zero) {       affine.store %zero, %C[%i]
 *     %t = arith.addf %s, %x                           affine.for %k {
 *     affine.yield %t                            =>      %s = affine.load %C[%i]
 *   }                                                    %t = arith.addf %s, %x
 *   affine.store %sum, %C[%i]                            affine.store %t, %C[%i]
 *
 * A value lives where it is bound for, if nothing touches that array before it arrives, and
 * otherwise in a cell of its own. `promote` later returns it to a register. */
#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

typedef struct {
    Value *memref;
    AffList subscripts;
} Home;

/* The store that is the value's only use, if it could as well happen while the value is made. */
static Op *destination(const Value *result) {
    Op *store = value_has_one_use(result) ? result->uses->op : NULL;
    if (!store || !is_unchecked_access(store) || store->kind != OP_AFFINE_STORE ||
        store->block != result->op->block || result->uses != store->operands)
        return NULL;
    ValueList needed = op_operand_range(store, 1, store->operand_count - 1);
    for (const Op *op = result->op; op != store; op = op->next) {
        if (op_may_write(op, access_memref(store), true))
            return NULL;
        for (int i = 0; i < op->result_count; i++)
            if (value_position(needed, op_result(op, i)) >= 0)
                return NULL;
    }
    return store;
}

static void store_yielded(const Block *block, int index, Home home) {
    Builder b = builder_before(block->last);
    const Value *value = op_operand(block->last, index);
    b.loc = value->op ? value->op->loc : b.loc;
    build_store(&b, op_operand(block->last, index), home.memref, home.subscripts);
}

static Op *demote_loop(Op *loop) {
    Block *body = op_body(loop);
    Home *homes = NEW_ARRAY(loop->ctx, Home, loop->result_count);
    OpList stores = {0};
    for (int i = 0; i < loop->result_count; i++)
        LIST_PUSH(loop->ctx, stores, destination(op_result(loop, i)));
    Builder before = builder_before(loop), top = builder_before(body->first);
    for (int i = 0; i < loop->result_count; i++) {
        Value *result = op_result(loop, i);
        if (stores.at[i])
            homes[i] = (Home){access_memref(stores.at[i]), op_affs(stores.at[i])};
        else
            homes[i].memref = build_alloca(&before, type_memref(result->type, (IntList){0}));
        build_store(&before, loop_inits(loop).at[i], homes[i].memref, homes[i].subscripts);
        value_replace_uses(loop_carried(loop).at[i],
                           build_load(&top, homes[i].memref, homes[i].subscripts));
    }
    for (int i = 0; i < loop->result_count; i++) {
        store_yielded(body, i, homes[i]);
        if (stores.at[i]) {
            op_erase(stores.at[i]);
            continue;
        }
        Builder after = builder_after(loop);
        value_replace_uses(op_result(loop, i), build_load(&after, homes[i].memref, (AffList){0}));
    }
    block_set_yield(body, NO_VALUES);
    body->args.count = 1;
    Op *plain = with_results(
        loop, op_operand_range(loop, 0, loop->operand_count - loop->result_count), NO_TYPES);
    op_erase(loop);
    return plain;
}

/* True if the block just yields what the element held when the branch began. */
static bool keeps_old_value(const Op *branch, const Block *block, const Op *store) {
    const Op *load = op_operand(block->last, 0)->op;
    if (block->first != block->last || !load || load->kind != OP_AFFINE_LOAD ||
        load->block != branch->block || access_memref(load) != access_memref(store) ||
        !affs_equal(op_affs(load), op_affs(store)))
        return false;
    for (const Op *op = load; op != branch; op = op->next)
        if (op_may_write(op, access_memref(store), false))
            return false;
    return true;
}

/* `x = if (c) { x + y } else { x }` becomes `if (c) { x += y }`. */
static Op *demote_branch(Op *branch) {
    Op *store = destination(op_result(branch, 0));
    if (!store || !keeps_old_value(branch, op_block(branch, 1), store))
        return NULL;
    store_yielded(op_body(branch), 0, (Home){access_memref(store), op_affs(store)});
    block_set_yield(op_body(branch), NO_VALUES);
    op_erase(store);
    op_erase(op_block(branch, 1)->last);
    branch->regions[1].blocks = (BlockList){0};
    Op *plain = with_results(branch, op_operands(branch), NO_TYPES);
    op_erase(branch);
    return plain;
}

static bool carries_scalars(const Op *op) {
    for (int i = 0; i < op->result_count; i++)
        if (!type_is_scalar(op_result(op, i)->type))
            return false;
    return op->result_count > 0;
}

static bool demote_in(const Block *block) {
    bool changed = false;
    for (Op *op = block->first; op; op = op->next) {
        Op *demoted = NULL;
        if (op->kind == OP_AFFINE_FOR && carries_scalars(op) && !has_plan(op))
            demoted = demote_loop(op);
        else if ((op->kind == OP_AFFINE_IF || op->kind == OP_SCF_IF) && op->result_count == 1)
            demoted = demote_branch(op);
        op = demoted ? demoted : op;
        changed |= demoted != NULL;
        for (int r = 0; r < op->region_count; r++)
            changed |= op_block(op, r) && demote_in(op_block(op, r));
    }
    return changed;
}

bool pass_demote(const Job *job, Op *func) {
    (void)job;
    return demote_in(op_body(func));
}
