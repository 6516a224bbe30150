/* passes/gpu/outputs.c: spares the upload of a buffer that a nest is about to fill.
 *
 *   for %i to %m, %j to %n { %B[%j, %i] = ... }   =>   if (%m * %n == size of %B) weft.fresh(%B)
 *
 * A store that is in bounds, and goes to another element in each iteration, reaches them all if
 * there are as many iterations as elements. Legal when nothing in the nest reads the buffer. */
#include "passes/gpu/kernel.h"
#include "passes/rewrite/edit.h"

/* True if one of the subscripts tells this loop's iteration, whatever the others do. */
static bool tells_iteration(const Access *store, const Op *loop) {
    for (int i = 0; i < store->subscripts.count; i++) {
        Aff subscript = store->subscripts.at[i];
        bool tells =
            aff_coeff(subscript, loop_iv(loop)) && aff_is_linear_in(subscript, loop_iv(loop));
        for (int j = 0; j < store->loops.count; j++)
            tells &=
                store->loops.at[j] == loop || !aff_uses(subscript, loop_iv(store->loops.at[j]));
        if (tells)
            return true;
    }
    return false;
}

static bool writes_new_element_each_time(const Access *store, const Op *root) {
    if (!store->is_write || !store->is_affine || !is_unchecked_access(store->op))
        return false;
    for (Op *loop = op_parent(store->op); op_contains(root, loop); loop = op_parent(loop))
        if (loop->kind != OP_AFFINE_FOR || !has_fixed_bounds(loop, root) ||
            !(tells_iteration(store, loop) || trip_count(LIST_OF(OpList, Op *, loop)) == 1))
            return false;
    return true;
}

static bool is_read(AccessList accesses, const Value *memref) {
    for (int i = 0; i < accesses.count; i++)
        if (!accesses.at[i].is_write && memref_alias(accesses.at[i].memref, memref) != ALIAS_NONE)
            return true;
    return false;
}

static Aff element_count(Value *memref) {
    Builder at = builder_at_definition(memref);
    Aff count = aff_const(1);
    for (int i = 0; i < memref->type->rank; i++)
        count = index_times(&at, count, build_dim(&at, memref, i));
    return count;
}

void mark_filled_outputs(GpuNest *nest) {
    Builder *host = &nest->host;
    AccessList all = collect_accesses(nest->root);
    for (const Access *store = all.at; store < all.at + all.count; store++) {
        if (value_is_inside(store->memref, nest->root) ||
            !writes_new_element_each_time(store, nest->root) || is_read(all, store->memref))
            continue;
        Aff written = space_size(host, space_of(nest, NULL, NULL, store->loops));
        Aff missed = aff_sub(element_count(store->memref), written);
        if (missed.count || !missed.constant)
            BUILD_WHEN(host, missed.count ? index_equal(host, missed, aff_const(0)) : NULL)
                build_op(host, OP_FRESH, VALUES(store->memref), NO_TYPES);
    }
}
