/* passes/plan/registers.c: chooses the register tile, by pricing every shape that is legal. A
 * larger tile shares each load among more operations and hides their latency, until the registers
 * run out or its edges waste too much. */
#include "passes/plan/plan.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_VECTORS = 8,
    MOST_COPIES = 8,
    MOST_TAPS = 7,
    REUSE_WITHOUT_SLIDING = 4, /* from here on, the other axes share the loads better */
};

/* Copies that share a triangular or padded sum cut it where their ranges differ. Which copies go
 * together depends on the threads' blocks, and so then would the bits. */
static bool regroups_a_sum(const Model *model, int v, int axis) {
    const Op *sum = model->axes[v].loop, *loop = model->axes[axis].loop;
    bool is_padded = has_axis(model->axes[v].tested_with, axis);
    return has_axis(model->reduced, v) &&
           (is_padded || bounds_use(loop_bounds(sum), loop_iv(loop)) ||
            bounds_use(loop_bounds(loop), loop_iv(sum)));
}

/* A load that straddles the vectors that the copy before has just stored waits for the cache. */
static bool stalls_on_stores(const Model *model, int v, int axis) {
    DependenceList all = model->nest->dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        if (d->level == model->first + axis && d->source->is_write && !d->sink->is_write &&
            llabs(model->streams.at[d->source->position].strides[v]) == 1 &&
            (d->distance[model->first + v].min || d->distance[model->first + v].max))
            return true;
    return false;
}

static bool can_unroll(const Model *model, const RegisterTile *tile, int axis) {
    if (axis == tile->vector_axis || has_axis(tile->inner, axis) || model->axes[axis].extent < 2 ||
        regroups_a_sum(model, tile->vector_axis, axis) ||
        stalls_on_stores(model, tile->vector_axis, axis))
        return false;
    /* Copies that each held one accumulator in a register of their own would lose updates. */
    AxisSet in_tile = axis_bit(axis) | axis_bit(tile->vector_axis);
    FOR_EACH_STREAM(s, model)
        if (s->access->is_write && !(s->axes & in_tile))
            return false;
    /* Nor may one copy need an element that another still holds in a register. */
    DependenceList all = model->nest->dependences;
    const Value *lane = loop_iv(model->axes[tile->vector_axis].loop);
    for (const Dependence *d = all.at; d < all.at + all.count; d++) {
        Range distance = d->distance[model->first + axis];
        const Access *store = d->source->is_write ? d->source : d->sink;
        const Access *other = d->source->is_write ? d->sink : d->source;
        bool is_held = !affs_use(store->subscripts, lane) ||
                       (other->is_write && !affs_use(other->subscripts, lane));
        /* `peel` can lift one end past the other copies; `forward` can carry a sum past them. */
        bool may_move = store->op->block != other->op->block;
        for (int i = 0; d->is_reorderable && i < store->subscripts.count; i++)
            may_move |= !aff_is_linear_in(store->subscripts.at[i], loop_iv(model->axes[axis].loop));
        if (d->level >= model->first && (distance.min || distance.max) &&
            (is_held || may_move || tile->inner))
            return false;
    }
    return true;
}

/* Two axes of unknown length would need code for every pair of edges. */
static bool can_unroll_too(const Model *model, const RegisterTile *tile, int axis) {
    return axis != tile->unrolled[0] && model->axes[axis].is_parallel &&
           (model->axes[axis].is_exact || model->axes[tile->unrolled[0]].is_exact);
}

/* Smaller tiles are tried first, and win unless a larger one is clearly better. */
static void consider(const Model *model, RegisterTile tile, RegisterTile *best) {
    tile.cycles = fits_in_registers(model, &tile) ? price_tile(model, &tile) : INFINITY;
    tile.cycles *= tile.copies[0] > MOST_COPIES ? 1.02 : 1;
    if (tile.cycles < best->cycles * 0.995)
        *best = tile;
}

int sliding_subscript(const Model *model, const RegisterTile *tile, const Stream *stream) {
    if (tile->window == NO_AXIS || stream->is_written || !stream->access->is_affine ||
        !is_contiguous(stream, tile->vector_axis) ||
        stream_reuse(model, tile, stream) >= REUSE_WITHOUT_SLIDING)
        return -1;
    int found = -1;
    for (int i = 0; i < stream->access->subscripts.count; i++) {
        Aff subscript = stream->access->subscripts.at[i];
        int64_t copy = aff_coeff(subscript, loop_iv(model->axes[tile->unrolled[0]].loop)),
                tap = aff_coeff(subscript, loop_iv(model->axes[tile->window].loop));
        if (!copy && !tap)
            continue;
        if (found >= 0 || copy <= 0 || tap <= 0 || copy % tap || copy / tap >= tile->taps)
            return -1;
        found = i;
    }
    return found;
}

/* The window goes innermost, which reorders the sum unless it is there already. */
static bool may_go_innermost(const Model *model, const RegisterTile *tile, int axis) {
    DependenceList all = model->nest->dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        if (d->level >= model->first && d->level < d->depth && !d->is_reorderable)
            return tile->inner >> axis == 1;
    return has_axis(tile->inner, axis);
}

/* A window is taken whole, or else in a loop of at least two steps. */
static void try_windows(const Model *model, RegisterTile tile, RegisterTile *best) {
    for (tile.window = 0; tile.window < model->axis_count; tile.window++) {
        int64_t extent = model->axes[tile.window].extent;
        if (!has_axis(model->reduced, tile.window) || !may_go_innermost(model, &tile, tile.window))
            continue;
        for (tile.taps = 2; tile.taps <= min64(extent, MOST_TAPS); tile.taps++) {
            bool slides = false;
            FOR_EACH_STREAM(s, model)
                slides |= sliding_subscript(model, &tile, s) >= 0;
            if (slides && (tile.taps == extent || 2 * tile.taps <= extent))
                consider(model, tile, best);
        }
    }
}

/* A tall tile needs rows whose addresses take no register each, and that fall in different sets. */
static int64_t most_copies(const Model *model, const RegisterTile *tile, int level) {
    int axis = tile->unrolled[level];
    if (!tile->inner && !level)
        return max64(4, transposed_columns(model, tile, axis));
    FOR_EACH_STREAM(s, model)
        if (level || axes_extent(model, tile->inner) < 12 || !model->axes[axis].is_exact ||
            !has_axis(s->exact_strides, axis) ||
            (s->strides[axis] && s->strides[axis] * s->element_bytes % (PAGE_BYTES / 2) == 0))
            return MOST_COPIES;
    return max64(MOST_COPIES, model->job->target.vector_registers / 2);
}

static void try_unrolling(const Model *model, RegisterTile tile, int level, RegisterTile *best) {
    consider(model, tile, best);
    if (level == 1 && !has_axis(model->reduced, tile.vector_axis))
        try_windows(model, tile, best);
    bool has_room =
        level == 0 || (level < UNROLLED_AXES && has_axis(model->reduced, tile.vector_axis));
    for (int axis = model->axis_count - 1; has_room && axis >= 0; axis--) {
        if (!can_unroll(model, &tile, axis) || (level && !can_unroll_too(model, &tile, axis)))
            continue;
        tile.unrolled[level] = axis;
        int64_t most = min64(model->axes[axis].extent, most_copies(model, &tile, level));
        for (tile.copies[level] = 2; tile.copies[level] <= most; tile.copies[level]++)
            try_unrolling(model, tile, level + 1, best);
    }
}

/* A recurrence along the contiguous axis goes inside, so that its value stays in a register. */
static AxisSet inner_axes(const Model *model, int v) {
    if (v == NO_AXIS || !(model->axes[v].is_parallel || has_axis(model->reduced, v)))
        return 0;
    AxisSet inner = model->reduced & ~axis_bit(v);
    FOR_EACH_STREAM(s, model)
        for (int i = 0; i < model->axis_count && model->axes[v].is_parallel; i++)
            if (s->access->is_write && !model->axes[i].is_parallel && llabs(s->strides[i]) == 1)
                inner |= axis_bit(i);
    return inner;
}

/* A shorter dependence is left for the order of the loops to satisfy. */
static int64_t most_safe_vectors(const Model *model, int v) {
    int64_t vectors = model->axes[v].safe_lanes / model->lanes;
    return vectors ? vectors : MOST_VECTORS;
}

RegisterTile choose_register_tile(const Model *model, int vector_axis, bool may_unroll) {
    RegisterTile tile = {
        vector_axis, 1,       {NO_AXIS, NO_AXIS}, {1, 1}, inner_axes(model, vector_axis), NO_AXIS,
        1,           INFINITY};
    RegisterTile best = tile;
    int64_t most = vector_axis == NO_AXIS
                       ? 1
                       : min64(ceil_div(model->axes[vector_axis].extent, model->lanes),
                               most_safe_vectors(model, vector_axis));
    /* Steps that are not a power of two leave ragged edges on the sizes that people choose. */
    bool any_size = vector_axis != NO_AXIS && model->axes[vector_axis].is_exact && tile.inner;
    for (; tile.vectors <= min64(most, tile.inner ? MOST_VECTORS : MOST_VECTORS / 2);
         tile.vectors++)
        if (any_size || !(tile.vectors & (tile.vectors - 1)))
            try_unrolling(model, tile, may_unroll ? 0 : UNROLLED_AXES, &best);
    return best;
}
