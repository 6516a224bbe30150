/* passes/rewrite/forward.c: drop the loads and stores whose outcome a block already knows.
 *
 *   affine.store %x, %T[%i]
 *   %y = affine.load %T[%i]       =>    %z = math.exp %x
 *   %z = math.exp %y                    affine.store %z, %T[%i]
 *   affine.store %z, %T[%i]
 *
 * A buffer that is never read goes too, and so does a cell that lives through no loop. Legal when
 * nothing in between may touch the element; checked accesses stay, since they may fault. */
#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

enum { MOST_REMEMBERED = 64 };

typedef struct {
    Access access;
    Value *held;
    Op *unread_store; /* the store that put it there, until something may have read it */
} Known;
typedef LIST(Known) KnownList;

static bool may_be_same(const Access *a, const Access *b) {
    Alias alias = memref_alias(a->memref, b->memref);
    for (int i = 0; alias == ALIAS_BY_SUBSCRIPT && i < a->subscripts.count; i++) {
        Aff gap = aff_sub(a->subscripts.at[i], b->subscripts.at[i]);
        if (aff_is_const(gap) && gap.constant)
            return false;
    }
    return alias != ALIAS_NONE;
}

/* `access` is the op's, if it is a plain one. */
static void forget_disturbed(KnownList *known, const Op *op, const Access *access) {
    int kept = 0;
    for (int i = 0; i < known->count; i++) {
        Known k = known->at[i];
        bool touches =
            access ? may_be_same(access, &k.access) : op_may_write(op, k.access.memref, true);
        if (touches && (access ? access->is_write : op_may_write(op, k.access.memref, false)))
            continue;
        k.unread_store = touches ? NULL : k.unread_store;
        known->at[kept++] = k;
    }
    known->count = kept;
}

/* Returns whether it removed anything. */
static bool visit_access(KnownList *known, Op *op) {
    Access access = collect_accesses(op).at[0];
    bool changed = false;
    for (Known *k = known->at; known->count && k < known->at + known->count; k++) {
        if (!same_element(&k->access, &access))
            continue;
        if (!access.is_write || op_operand(op, 0) == k->held) {
            op_replace(op, VALUES(k->held));
            return true;
        }
        changed = k->unread_store;
        if (changed)
            op_erase(k->unread_store);
    }
    forget_disturbed(known, op, &access);
    if (known->count == MOST_REMEMBERED)
        known->count = 0;
    LIST_PUSH(op->ctx, *known,
              access.is_write ? (Known){access, op_operand(op, 0), op}
                              : (Known){access, op_result(op, 0), NULL});
    return changed;
}

static bool erase_if_repeated(OpList *prefetches, Op *op) {
    for (int i = 0; i < prefetches->count; i++) {
        const Op *earlier = prefetches->at[i];
        if (access_memref(earlier) == access_memref(op) &&
            affs_equal(op_affs(earlier), op_affs(op))) {
            op_erase(op);
            return true;
        }
    }
    prefetches->count %= MOST_REMEMBERED;
    LIST_PUSH(op->ctx, *prefetches, op);
    return false;
}

bool forward_within(const Block *block) {
    KnownList known = {0};
    OpList prefetches = {0};
    bool changed = false;
    FOR_EACH_OP(op, block) {
        if (op->kind == OP_AFFINE_PREFETCH) {
            changed |= erase_if_repeated(&prefetches, op);
            continue;
        }
        if (is_unchecked_access(op)) {
            changed |= visit_access(&known, op);
            continue;
        }
        for (int r = 0; r < op->region_count; r++)
            changed |= op_block(op, r) && forward_within(op_block(op, r));
        if (!op_has(op, PURE))
            forget_disturbed(&known, op, NULL);
    }
    for (Op *op = block->last, *previous; op; op = previous) {
        previous = op->prev;
        if (op->result_count == 1 && !op->results->uses &&
            (is_unchecked_access(op) || op_has(op, PURE)))
            op_erase(op);
    }
    return changed;
}

static bool erase_if_unread(Op *alloc) {
    Value *buffer = op_result(alloc, 0);
    for (const Use *use = buffer->uses; use; use = use->next)
        if (use->op->kind != OP_MEMREF_DEALLOC &&
            !(is_unchecked_access(use->op) && use->op->kind == OP_AFFINE_STORE))
            return false;
    while (buffer->uses)
        op_erase(buffer->uses->op);
    op_erase(alloc);
    return true;
}

bool dissolve_cell(Op *alloca, bool enters_loops) {
    Variable cell = {0};
    if (alloca->kind != OP_MEMREF_ALLOCA || alloca->results->type->rank ||
        !type_is_arith_scalar(alloca->results->type->element))
        return false;
    for (const Use *use = alloca->results->uses; use; use = use->next) {
        if (!is_unchecked_access(use->op) || !variable_add(&cell, use->op, alloca->block))
            return false;
        for (const Op *op = use->op; op->block != alloca->block; op = op_parent(op))
            if (!op_is_if(op_parent(op)) && (!enters_loops || op_has(use->op, WRITES)))
                return false;
    }
    Builder b = builder_before(alloca);
    Value *held = build_constant(&b, attr_zero(alloca->results->type->element));
    FOR_EACH_OP(op, alloca->block)
        held = variable_carry(&cell, op, held);
    op_erase(alloca);
    return true;
}

bool pass_forward(const Job *job, Op *func) {
    (void)job;
    bool changed = forward_within(op_body(func));
    OpList buffers = local_buffers(func);
    for (int i = 0; i < buffers.count; i++)
        changed |= erase_if_unread(buffers.at[i]) || dissolve_cell(buffers.at[i], false);
    return changed;
}
