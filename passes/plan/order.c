/* passes/plan/order.c: puts a plan's loops in order, and checks that order against dependences. */
#include "passes/plan/plan.h"

#include <stdlib.h>

static void add_piece(Plan *plan, int axis, int64_t size) {
    if (axis != NO_AXIS)
        LIST_PUSH(plan->model->job->ctx, plan->order, (Piece){axis, size});
}

/* Adds the blocks of the axes that have them, or else the loops within those blocks. */
static void add_axes(Plan *plan, AxisSet axes, bool blocks, bool as_written) {
    const Model *model = plan->model;
    while (axes) {
        int next = NO_AXIS;
        for (int i = 0; i < model->axis_count; i++)
            if (has_axis(axes, i) &&
                (next == NO_AXIS ||
                 (!as_written && axis_reach(model, i) > axis_reach(model, next))))
                next = i;
        axes &= ~axis_bit(next);
        if (blocks ? plan->blocks[next] > 0 : plan->blocks[next] != 1)
            add_piece(plan, next, blocks ? plan->blocks[next] : 1);
    }
}

static bool packs(const Plan *plan, bool vectors) {
    const Model *model = plan->model;
    FOR_EACH_STREAM(s, model)
        if (has_axis(s->axes, plan->tile.vector_axis) == vectors &&
            is_packed(model, &plan->tile, s))
            return !plan->is_plain;
    return false;
}

/* A panel is a block of one tile, which gives the packed buffer an axis to lay tiles along. */
static void add_panel(Plan *plan, int axis, int64_t size) {
    const Axis *a = &plan->model->axes[axis];
    if (plan->blocks[axis] ? plan->blocks[axis] > size : !a->is_exact || a->extent > size)
        add_piece(plan, axis, size);
}

/* The axes that move through memory in smaller steps than the unrolled one, and so run inside it.
 */
static AxisSet nearer_than_copies(const Plan *plan) {
    const Model *model = plan->model;
    int u = plan->tile.unrolled[0];
    AxisSet near = 0;
    for (int i = 0; u != NO_AXIS && !packs(plan, false) && i < model->axis_count; i++) {
        bool is_near = model->axes[i].is_parallel;
        FOR_EACH_STREAM(s, model)
            is_near &= has_axis(s->axes, i) == has_axis(s->axes, u) &&
                       llabs(s->strides[i]) <= llabs(s->strides[u]);
        near |= is_near ? axis_bit(i) : 0;
    }
    return near;
}

void choose_order(Plan *plan, bool keep_sums) {
    const Model *model = plan->model;
    const RegisterTile *tile = &plan->tile;
    int v = tile->vector_axis;
    AxisSet in_tile = axis_bit(v) | axis_bit(tile->unrolled[0]) | axis_bit(tile->unrolled[1]);
    AxisSet outer = model->all & ~tile->inner;
    add_axes(plan, plan->threaded, true, plan->is_plain);
    add_axes(plan, outer & ~plan->threaded, true, plan->is_plain);
    add_axes(plan, tile->inner, true, keep_sums);
    if (plan->swept)
        add_panel(plan, v, tile_width(model, tile));
    plan->vector_pack_at = plan->order.count;
    AxisSet near = outer & ~in_tile & nearer_than_copies(plan);
    add_axes(plan, outer & ~in_tile & ~near, false, plan->is_plain);
    if (packs(plan, false) && tile->unrolled[0] != NO_AXIS)
        add_panel(plan, tile->unrolled[0], broadcast_panel(plan));
    plan->broadcast_pack_at = plan->order.count;
    if (broadcast_panel(plan) > tile->copies[0] && tile->unrolled[0] != NO_AXIS)
        add_panel(plan, tile->unrolled[0], tile->copies[0]);
    for (int i = 0; i < UNROLLED_AXES; i++)
        add_piece(plan, tile->unrolled[i], 1);
    add_axes(plan, near, false, false);
    if (packs(plan, true) && !plan->swept && !has_axis(model->reduced, v))
        add_panel(plan, v, tile_width(model, tile));
    if (!has_axis(model->reduced, v))
        add_piece(plan, v, 1);
    AxisSet last = keep_sums ? 0 : axis_bit(tile->window);
    add_axes(plan, tile->inner & ~last, false, keep_sums);
    add_axes(plan, last, false, keep_sums);
    if (has_axis(model->reduced, v))
        add_piece(plan, v, 1);
}

/* True if the dependence runs forwards through the pieces; if all leave it open, `at_end`. */
static bool is_kept(const Plan *plan, const Dependence *d, const Piece *pieces, int count,
                    bool at_end) {
    for (int i = 0; i < count; i++) {
        Range distance = d->distance[plan->model->first + pieces[i].axis];
        if (distance.min < 0 || distance.min >= pieces[i].size)
            return distance.min > 0;
    }
    return at_end;
}

/* Within a tile, the copies follow one another, and each does an op in all its lanes at once. */
static bool survives_tile(const Plan *plan, const Dependence *d) {
    const RegisterTile *tile = &plan->tile;
    Piece pieces[4 * MOST_AXES];
    int count = 0, v = tile->vector_axis;
    for (const Piece *p = plan->order.at; p < plan->order.at + plan->order.count; p++)
        pieces[count++] = (Piece){p->axis, max64(p->size, tile_size(plan, p->axis))};
    for (int i = UNROLLED_AXES - 1; i >= 0; i--) /* the first to be unrolled ends up innermost */
        if (tile->unrolled[i] != NO_AXIS)
            pieces[count++] = (Piece){tile->unrolled[i], 1};
    bool crosses_lanes = v != NO_AXIS && d->distance[plan->model->first + v].max > 0;
    return is_kept(plan, d, pieces, count,
                   !crosses_lanes || d->source->position < d->sink->position);
}

const Dependence *broken_dependence(const Plan *plan) {
    DependenceList all = plan->model->nest->dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        if (d->level >= plan->model->first && !d->is_reorderable &&
            !(is_kept(plan, d, plan->order.at, plan->order.count, true) && survives_tile(plan, d)))
            return d;
    return NULL;
}
