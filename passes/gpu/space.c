/* passes/gpu/space.c: rectangular loops as one range of points, for threads to share out. */
#include "passes/gpu/kernel.h"

static Aff bound(GpuNest *nest, Kernel *k, Scope *scope, OpKind kind, AffList affs) {
    if (k)
        return scope_extremum(k, scope, kind, affs);
    return affs.count == 1 ? affs.at[0] : aff_var(build_extremum(&nest->host, kind, affs));
}

Space space_of(GpuNest *nest, Kernel *k, Scope *scope, OpList loops) {
    Builder *b = k ? &k->b : &nest->host;
    Space space = {.loops = loops, .lanes = 1};
    for (int i = 0; i < loops.count; i++) {
        Bounds bounds = loop_bounds(loops.at[i]);
        Aff lower = bound(nest, k, scope, OP_AFFINE_MAX, bounds.lower);
        Aff upper = bound(nest, k, scope, OP_AFFINE_MIN, bounds.upper);
        Aff length = index_greatest(b, aff_sub(upper, lower), aff_const(0));
        Aff count = index_ceil_quotient(b, length, aff_const(loop_step(loops.at[i])));
        LIST_PUSH(b->ctx, space.lower, lower);
        LIST_PUSH(b->ctx, space.count, count);
    }
    return space;
}

Aff space_size(Builder *b, Space space) {
    Aff size = aff_const(1);
    for (int i = 0; i < space.count.count; i++)
        size = index_times(b, size, space.count.at[i]);
    return aff_is_const(size) ? size : aff_var(index_value(b, size));
}

static AffList with_last(Context *ctx, AffList list, Aff last) {
    AffList changed = {list.at, list.count - 1, 0};
    LIST_PUSH(ctx, changed, last);
    return changed;
}

Space space_groups(Builder *b, Space space, int lanes) {
    if (lanes == 1)
        return space;
    Aff groups = index_quotient(b, LIST_LAST(space.count), aff_const(lanes));
    space.count = with_last(b->ctx, space.count, groups);
    space.lanes = lanes;
    return space;
}

static Space keep_first(const Builder *b, Space space, Aff count) {
    space.count = with_last(b->ctx, space.count, count);
    return space;
}

static Space drop_first(Builder *b, Space space, Aff count) {
    Aff distance = aff_scale(count, loop_step(LIST_LAST(space.loops)));
    space.lower = with_last(b->ctx, space.lower, aff_add(LIST_LAST(space.lower), distance));
    return keep_first(b, space, aff_sub(LIST_LAST(space.count), count));
}

Space space_part(Builder *b, Space space, const GpuPlan *plan, Part part) {
    Aff head = aff_const(plan->head);
    if (plan->head)
        head = index_least(b, head, LIST_LAST(space.count));
    if (part == PART_HEAD)
        return keep_first(b, space, head);
    space = drop_first(b, space, head);
    space.head = plan->head;
    if (part == PART_GROUPS)
        return space_groups(b, space, (int)plan->lanes);
    Aff count = LIST_LAST(space.count), left = index_remainder(b, count, aff_const(plan->lanes));
    return drop_first(b, space, aff_sub(count, left));
}

void space_place(Kernel *k, Space space, Aff point, Lanes *lanes) {
    for (int i = space.loops.count - 1; i >= 0; i--) {
        const Op *loop = space.loops.at[i];
        Aff index = point;
        if (i > 0) {
            point = index_quotient(&k->b, index, space.count.at[i]);
            index = aff_sub(index, index_times(&k->b, point, space.count.at[i]));
        }
        bool has_lanes = space.lanes > 1 && i == space.loops.count - 1;
        if (has_lanes) {
            lanes->iv = loop_iv(loop);
            lanes->head = space.head;
        }
        for (int lane = 0; lane < lanes->count; lane++) {
            Aff own = has_lanes ? aff_plus(aff_scale(index, space.lanes), lane) : index;
            Aff iv = aff_add(space.lower.at[i], aff_scale(own, loop_step(loop)));
            bind_index(k, lanes->at[lane], loop_iv(loop), iv);
        }
    }
}
