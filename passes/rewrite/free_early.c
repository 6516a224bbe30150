/* passes/rewrite/free_early.c: free a temporary after its last use, so that the next can have its
 * memory, which is still in cache.
 *
 *   %T = memref.alloc()                    %T = memref.alloc()
 *   affine.for %i { .. T[%i] .. }    =>    affine.for %i { .. T[%i] .. }
 *                                          memref.dealloc %T
 *
 * A bufferised program often has no dealloc; the guard has moved those that it has. Legal when the
 * buffer is only loaded from and stored to, so that nothing else can reach it. */
#include "passes/rewrite/edit.h"

/* Adds the ops of the block in which the memory is used; false if it is used in any other way. */
static bool find_users(const Value *memref, const Block *block, Map *users) {
    for (const Use *use = memref->uses; use; use = use->next) {
        const Op *user = use->op;
        if (user->kind == OP_MEMREF_COLLAPSE_SHAPE ? !find_users(user->results, block, users)
                                                   : !is_unchecked_access(user))
            return false;
        while (user && user->block != block)
            user = op_parent(user);
        if (!user) /* a branch leads there */
            return false;
        map_put(user->ctx, users, user, user);
    }
    return true;
}

static bool free_early(const Job *job, Op *alloc) {
    (void)job;
    Value *buffer = op_result(alloc, 0);
    Map users = {0};
    if (!find_users(buffer, alloc->block, &users))
        return false;
    Op *last = alloc;
    for (size_t seen = 0; seen < users.count; seen += map_get(&users, last) != NULL)
        last = last->next;
    Builder b = builder_after(last);
    b.loc = alloc->loc;
    build_op(&b, OP_MEMREF_DEALLOC, VALUES(buffer), NO_TYPES);
    return true;
}

bool pass_free_early(const Job *job, Op *func) {
    return rewrite_each(job, op_collect(func, OP_MEMREF_ALLOC), free_early);
}
