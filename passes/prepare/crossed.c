/* passes/prepare/crossed.c: the step of `distribute` that parts two products in one loop.
 *
 *   affine.for %k {                      affine.for %k { C[%k, %j] += B[%i, %j] * a }
 *     C[%k, %j] += B[%i, %j] * a    =>   affine.for %k { T[%i, %j] += B[%k, %j] * a }
 *     T[%i, %j] += B[%k, %j] * a
 *   }
 *
 * The loop sums one and runs along the other, so no register tile suits both. Legal when they touch
 * nothing of each other's. */
#include "passes/analysis/reduction.h"
#include "passes/prepare/distribute.h"
#include "passes/rewrite/edit.h"

/* The store that ends the sum that this access belongs to, or NULL. */
static const Access *sum_of(AccessList all, const Access *access) {
    for (const Access *other = all.at; other < all.at + all.count; other++) {
        const Access *load = access->is_write ? other : access;
        const Access *store = access->is_write ? access : other;
        if (match_memory_reduction(load, store).steps.count)
            return store;
    }
    return NULL;
}

static bool holds_crossed_products(Op *loop) {
    OpList loops = {0};
    for (Op *outer = loop; outer && loops.count < 3; outer = op_enclosing(outer, OP_AFFINE_FOR))
        LIST_PUSH(loop->ctx, loops, outer);
    if (!is_band_loop(loop) || loops.count < 3 || contains_loop(loop) ||
        (op_effects(loop) & ~(unsigned)(READS | WRITES)))
        return false;
    AccessList all = collect_accesses(loop);
    int stores = 0, moving = 0;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        if (!is_unchecked_access(a->op) || a->op->block != op_body(loop) ||
            !ignores_a_loop(a, loops))
            return false;
        for (const Access *b = all.at; a->is_write && b < all.at + all.count; b++)
            if (memref_alias(a->memref, b->memref) != ALIAS_NONE && sum_of(all, b) != a)
                return false;
        stores += a->is_write;
        moving += a->is_write && affs_use(a->subscripts, loop_iv(loop));
    }
    return stores == 2 && moving == 1;
}

/* Each copy of the loop keeps one store, and what that needs. */
static void part_products(Op *loop) {
    Builder b = builder_before(loop);
    Op *copies[] = {build_clone(&b, loop, &(Map){0}), loop};
    for (int i = 0; i < COUNT_OF(copies); i++) {
        op_erase(op_collect(copies[i], OP_AFFINE_STORE).at[!i]);
        for (Op *op = op_body(copies[i])->last->prev, *previous; op; op = previous) {
            previous = op->prev;
            if (op->result_count == 1 && !op->results->uses)
                op_erase(op);
        }
    }
}

bool part_crossed_products(Op *root) {
    bool changed = false;
    OpList loops = op_collect(root, OP_AFFINE_FOR);
    for (int i = 0; i < loops.count; i++) {
        if (holds_crossed_products(loops.at[i])) {
            part_products(loops.at[i]);
            changed = true;
        }
    }
    return changed;
}
