/* passes/prepare/box.c: bands that run from 0 to sizes known on entry, and buffers of that shape.
 */
#include "passes/prepare/box.h"

bool is_box(OpList band) {
    for (int i = 0; i < band.count; i++) {
        Bounds bounds = loop_bounds(band.at[i]);
        if (bounds.lower.count != 1 || bounds.upper.count != 1 || !aff_is(bounds.lower.at[0], 0) ||
            !aff_is_known_on_entry(bounds.upper.at[0]))
            return false;
    }
    return true;
}

bool is_plain_access(OpList band, const Access *access) {
    return is_unchecked_access(access->op) && access->op->block == op_body(LIST_LAST(band)) &&
           !value_is_inside(access->memref, band.at[0]) &&
           affs_are_closed(access->subscripts, band.at[0]);
}

AffList enter_box(Builder *b, AffList sizes, const char *name) {
    AffList ivs = {0};
    for (int i = 0; i < sizes.count; i++) {
        LIST_PUSH(b->ctx, ivs, builder_enter_for(b, sizes.at[i]));
        aff_as_value(ivs.at[i])->name = arena_format(b->ctx, "%s%d", name, i);
    }
    return ivs;
}

Builder when_band_runs(Builder b, OpList band) {
    AffList runs = {0};
    for (int i = 0; i < band.count; i++)
        LIST_PUSH(b.ctx, runs, aff_plus(extent_of(band.at[i]), -1));
    runs = facts_unproved(facts_in(b.block), runs);
    if (runs.count)
        builder_enter(&b, op_body(build_if(&b, runs, NO_TYPES, false)));
    return b;
}

Value *build_box_buffer(Builder *b, const Type *element, AffList sizes, const char *name) {
    Block *entry = op_body(op_enclosing(b->block->first, OP_FUNC));
    AffList clamped = {0};
    for (int i = 0; i < sizes.count; i++) {
        Builder top = builder_before(entry->first);
        AffList largest =
            facts_tighten(facts_in(entry), (Bounds){AT(sizes.at[i], aff_const(0)), {0}}).lower;
        LIST_PUSH(b->ctx, clamped, aff_of(build_extremum(&top, OP_AFFINE_MAX, largest)));
    }
    Value *buffer = build_scratch(b, element, clamped);
    buffer->name = name;
    return buffer;
}
