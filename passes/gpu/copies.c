/* passes/gpu/copies.c: writes memref.copy as loops, so that its data can stay on the device.
 *
 *   memref.copy %A, %B    =>    if (the shapes differ) memref.copy %A, %B, which faults
 *                               for %i, %j: %B[%i, %j] = %A[%i, %j]
 *
 * Legal when the two cannot overlap, since one is an allocation that the other is no view of. */
#include "passes/gpu/kernel.h"

static bool has_scalar_subscripts(const Type *type) {
    return type->rank != UNRANKED && type_is_scalar(type->element) && !type->layout_map;
}

static void expand(Op *copy) {
    Builder b = builder_after(copy);
    Value *from = op_operand(copy, 0), *to = op_operand(copy, 1);
    Value *is_same_shape = build_int(&b, type_int(b.ctx, 1), 1);
    AffList sizes = {0};
    for (int axis = 0; axis < from->type->rank; axis++) {
        LIST_PUSH(b.ctx, sizes, build_dim(&b, from, axis));
        Aff other = build_dim(&b, to, axis);
        is_same_shape = conjoin(&b, is_same_shape, index_equal(&b, sizes.at[axis], other));
    }
    const Op *choice = build_scf_if(&b, is_same_shape, NO_TYPES, true);
    op_move_before(copy, op_block(choice, 1)->last);
    op_set_attr(copy, ATTR_FAULTS, attr_unit(b.ctx));

    ValueList place = {0}, store = {0};
    LIST_PUSH(b.ctx, place, from);
    for (int axis = 0; axis < sizes.count; axis++)
        LIST_PUSH(b.ctx, place,
                  loop_iv(enter_range(&b, aff_const(0), sizes.at[axis], aff_const(1), NO_VALUES)));
    LIST_PUSH(b.ctx, store, build_value(&b, OP_MEMREF_LOAD, place, from->type->element));
    LIST_APPEND(b.ctx, store, place);
    store.at[1] = to;
    build_op(&b, OP_MEMREF_STORE, store, NO_TYPES);
}

bool pass_gpu_copies(const Job *job, Op *func) {
    (void)job;
    bool changed = false;
    OpList copies = op_collect(func, OP_MEMREF_COPY);
    for (int i = 0; i < copies.count; i++) {
        const Value *from = op_operand(copies.at[i], 0), *to = op_operand(copies.at[i], 1);
        bool has_own = value_is(memref_root(from), OP_MEMREF_ALLOC) ||
                       value_is(memref_root(to), OP_MEMREF_ALLOC);
        if (has_own && has_scalar_subscripts(from->type) && has_scalar_subscripts(to->type) &&
            memref_alias(from, to) == ALIAS_NONE) {
            expand(copies.at[i]);
            changed = true;
        }
    }
    return changed;
}
