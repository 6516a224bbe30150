/* passes/plan/registers.c: chooses the register tile, by pricing each shape on a core that issues
 * two vector operations and two loads a cycle. A larger tile shares each load among more
 * operations and hides their latency, until the registers run out or its edges waste too much. */
#include "passes/plan/plan.h"

#include <math.h>
#include <stdlib.h>

enum {
    LATENCY = 4,
    MOST_VECTORS = 8,
    MOST_COPIES = 8,
    SHUFFLED_STRIDE = 4,
    SHUFFLED_REGISTERS = 9
};
enum {
    REUSE_THAT_REPAYS_A_COPY = 7,
    DEPTH_THAT_REPAYS_A_COPY = 16,
    CYCLES_PER_MISSED_LINE = 20,
    CONFLICTING_STRIDE = 1024
};

static double reuse(const Model *model, const RegisterTile *tile, const Stream *stream) {
    return axes_extent(model,
                       model->all & ~stream->axes & ~tile->inner & ~axis_bit(tile->vector_axis));
}

static bool is_contiguous(const Stream *stream, int axis) {
    return stream->strides[axis] == 1 && has_axis(stream->exact_strides, axis);
}

/* The fewest bytes that an inner axis moves the stream by. */
static int64_t smallest_inner_step(const Model *model, const RegisterTile *tile,
                                   const Stream *stream) {
    int64_t step = INT32_MAX;
    for (int i = 0; i < model->axis_count; i++)
        if (has_axis(tile->inner & stream->axes, i))
            step = min64(step, llabs(stream->strides[i]));
    return step * stream->element_bytes;
}

bool is_read_across_rows(const Model *model, const RegisterTile *tile, const Stream *stream) {
    return !has_axis(stream->axes, tile->vector_axis) && (stream->axes & tile->inner) &&
           smallest_inner_step(model, tile, stream) > CACHE_LINE_BYTES;
}

bool is_packed(const Model *model, const RegisterTile *tile, const Stream *stream) {
    int v = tile->vector_axis;
    const Target *target = &model->job->target;
    if (v == NO_AXIS || has_axis(model->reduced, v) || !(stream->axes & tile->inner) ||
        (tile->inner & ~model->reduced) || stream->is_written || !stream->access->is_affine)
        return false;
    bool is_large = stream->footprint > (double)target->l1_bytes / 2 || model->job->tiny_tiles;
    bool is_computed = stream->operand != stream->access->op;
    if (!has_axis(stream->axes, v)) /* a broadcast operand is reused along the vector axis */
        return model->axes[v].extent > 2 * tile_width(model, tile) &&
               (is_computed ||
                (is_large && !stream->is_window && is_read_across_rows(model, tile, stream)));
    if (!is_contiguous(stream, v) || is_computed)
        return reuse(model, tile, stream) >= 4;
    bool is_one_panel =
        smallest_inner_step(model, tile, stream) <= tile_width(model, tile) * stream->element_bytes;
    /* Rows that L2 holds, and that do not fight over its sets, are nearly as good as a copy. */
    bool is_near = stream->footprint <= (double)target->l2_bytes * 1.5 &&
                   smallest_inner_step(model, tile, stream) % CONFLICTING_STRIDE;
    bool repays = reuse(model, tile, stream) >= (is_near ? 4 : 1) * REUSE_THAT_REPAYS_A_COPY &&
                  axes_extent(model, tile->inner) >= DEPTH_THAT_REPAYS_A_COPY;
    /* Where a mask is dear, a narrow ragged operand is worth copying just to pad it. */
    bool is_ragged = !target->has_mask_registers && model->axes[v].extent % model->lanes &&
                     model->axes[v].extent < 4 * model->lanes &&
                     reuse(model, tile, stream) >= 4 * REUSE_THAT_REPAYS_A_COPY;
    return !stream->is_window && (is_ragged || (is_large && !is_one_panel)) &&
           (repays || model->job->tiny_tiles);
}

int64_t transposed_columns(const Model *model, const RegisterTile *tile, int axis) {
    int64_t columns = 0;
    for (const Stream *s = model->streams.at; s < model->streams.at + model->streams.count; s++)
        if (has_axis(s->axes, tile->vector_axis) && llabs(s->strides[axis]) == 1 &&
            !is_contiguous(s, tile->vector_axis) && !is_packed(model, tile, s))
            columns = max64(columns, SHUFFLE_BYTES / s->element_bytes);
    return columns;
}

/* True if the tile takes neighbouring columns of the stream, unrolled or as a recurrence. */
static bool is_transposed(const Model *model, const RegisterTile *tile, const Stream *stream) {
    int64_t columns = SHUFFLE_BYTES / stream->element_bytes;
    for (int i = 0; i < model->axis_count; i++)
        if (llabs(stream->strides[i]) == 1 && model->axes[i].extent >= columns &&
            (i == tile->unrolled[0] ? tile->copies[0] >= columns : has_axis(tile->inner, i)))
            return true;
    return false;
}

/* True if the tile's copies fill the gaps between the stream's lanes. */
static bool is_interleaved(const Model *model, const RegisterTile *tile, const Stream *stream) {
    int u = tile->unrolled[0];
    return u != NO_AXIS && stream->strides[u] == 1 && tile->copies[0] == model->axes[u].extent &&
           tile->copies[0] == stream->strides[tile->vector_axis];
}

/* In issue slots, for one register's worth. */
static double access_cost(const Model *model, const RegisterTile *tile, const Stream *stream) {
    int v = tile->vector_axis;
    double plain = stream->access->is_write ? 2 : 1;
    if (!has_axis(stream->axes, v) || is_contiguous(stream, v))
        return plain;
    int64_t stride = llabs(stream->strides[v]);
    if ((!stream->access->is_write || is_interleaved(model, tile, stream)) &&
        has_axis(stream->exact_strides, v) && stride <= SHUFFLED_STRIDE)
        return 2 * (double)stride;
    if (is_transposed(model, tile, stream))
        return 2 + plain * (double)(model->lanes * stream->element_bytes) / SHUFFLE_BYTES;
    return 1.5 * plain * (double)model->lanes;
}

/* How many times a tile holds something that varies along these axes. */
static double instances(const RegisterTile *tile, AxisSet axes) {
    int64_t count = has_axis(axes, tile->vector_axis) ? tile->vectors : 1;
    for (int i = 0; i < UNROLLED_AXES; i++)
        count *= has_axis(axes, tile->unrolled[i]) ? tile->copies[i] : 1;
    return (double)count;
}

/* The axes of the loops that run with the tile in registers. */
static AxisSet stepping_axes(const Model *model, const RegisterTile *tile) {
    int v = tile->vector_axis == NO_AXIS ? model->axis_count - 1 : tile->vector_axis;
    return tile->inner && !has_axis(model->reduced, v) ? tile->inner : tile->inner | axis_bit(v);
}

typedef struct {
    double step, setup; /* cycles: for each step of those loops, and once for the tile */
    double registers;
} Price;

static bool has_short_sliding_axis(const Model *model, const RegisterTile *tile,
                                   const Stream *stream) {
    int u = tile->unrolled[0];
    for (int i = 0; u != NO_AXIS && i < model->axis_count; i++)
        if (has_axis(tile->inner, i) && model->axes[i].is_exact &&
            model->axes[i].extent < MOST_COPIES && llabs(stream->strides[i]) == 1 &&
            llabs(stream->strides[u]) <= 2)
            return has_axis(stream->axes, u);
    return false;
}

static Price price_tile(const Model *model, const RegisterTile *tile) {
    int v = tile->vector_axis;
    AxisSet stepping = stepping_axes(model, tile);
    bool sums_lanes = has_axis(stepping, v), is_masked = false;
    double operations = 0, accesses = 0, setup = 0, accumulators = 0, shared = 0, streamed = 0,
           shuffled = 0;
    for (const Work *w = model->work.at; w < model->work.at + model->work.count; w++)
        if (!w->stream || !is_packed(model, tile, w->stream))
            *(w->axes & stepping ? &operations : &setup) += w->cost * instances(tile, w->axes);
    for (const Stream *s = model->streams.at; s < model->streams.at + model->streams.count; s++) {
        double count = instances(tile, s->axes), cost = access_cost(model, tile, s);
        if (!(s->axes & stepping)) {
            /* Each lane of a scattered accumulator is a cache line to wait for. */
            setup += count * (cost > 2 && llabs(s->strides[v]) > SHUFFLED_STRIDE ? 4 * cost : cost);
            if (s->access->is_write) {
                accumulators += count * (sums_lanes ? (double)tile->vectors : 1);
                setup += sums_lanes ? count * (8 + 2 * (double)tile->vectors) : 0;
            }
            continue;
        }
        if (is_packed(model, tile, s)) {
            double uses = has_axis(s->axes, v)
                              ? reuse(model, tile, s) / (double)tile->copies[0]
                              : (double)model->axes[v].extent / (double)tile_width(model, tile);
            operations += count * (cost + 2) / fmax(uses, 1) / (has_axis(s->axes, v) ? 1 : 4);
            cost = 1;
        }
        accesses +=
            count * cost / (has_axis(s->repeated, tile->unrolled[0]) ? (double)tile->copies[0] : 1);
        if (has_axis(s->axes, v) && cost > 2)
            shuffled = SHUFFLED_REGISTERS * (double)(tile->vectors - 1);
        /* Unrolled, a short window shares its broadcasts between copies, and holds them longer. */
        if (!has_axis(s->axes, v) && has_short_sliding_axis(model, tile, s))
            shuffled += 2;
        shared += has_axis(s->axes, tile->unrolled[0]) || tile->unrolled[0] == NO_AXIS ? 0 : count;
        is_masked |= has_axis(s->axes, v) && !is_packed(model, tile, s) &&
                     model->axes[v].extent % model->lanes && !model->job->target.has_mask_registers;
        streamed += has_axis(s->axes, v) ? count : 0;
    }
    double step = fmax(fmax(operations, accesses) / 2, (operations + accesses + 2) / 4);
    /* Among shapes that the core runs equally fast, the caches prefer the one that reads least. */
    double chain = accumulators > 0 ? LATENCY : 0;
    if (v == NO_AXIS && model->axes[model->axis_count - 1].safe_lanes == 1)
        chain =
            LATENCY + operations * LATENCY / 2; /* about half of the work waits on the last step */
    step = fmax(step, chain) + 0.02 * accesses + 0.05 * streamed + 0.4;
    double temporaries = sums_lanes ? (double)tile->vectors : (double)min64(model->work.count, 2);
    return (Price){step, setup / 2 + 4, accumulators + shared + temporaries + shuffled + is_masked};
}

/* The tile's full and ragged versions along one axis: how many of each, and their size. */
typedef struct {
    double count[2];
    int64_t size[2];
} Cover;

static Cover cover(int64_t extent, int64_t size, int64_t unit) {
    int64_t whole = extent / (size * unit), rest = extent % (size * unit);
    return (Cover){{(double)whole, rest > 0}, {size, ceil_div(rest, unit)}};
}

static double price_band(const Model *model, RegisterTile tile) {
    int v = tile.vector_axis;
    AxisSet stepping = stepping_axes(model, &tile), tiled = axis_bit(v);
    Cover covers[1 + UNROLLED_AXES] = {cover(v == NO_AXIS ? 1 : model->axes[v].extent, tile.vectors,
                                             v == NO_AXIS ? 1 : model->lanes)};
    for (int i = 0; i < UNROLLED_AXES; i++) {
        int u = tile.unrolled[i];
        covers[1 + i] = cover(u == NO_AXIS ? 1 : model->axes[u].extent, tile.copies[i], 1);
        tiled |= axis_bit(u);
    }
    double cycles = 0, steps = axes_extent(model, stepping & ~tiled), code = 0;
    for (int version = 0; version < 1 << COUNT_OF(covers); version++) {
        double count = 1;
        for (int i = 0; i < COUNT_OF(covers); i++) {
            count *= covers[i].count[version >> i & 1];
            *(i ? &tile.copies[i - 1] : &tile.vectors) = covers[i].size[version >> i & 1];
        }
        if (count == 0)
            continue;
        Price price = price_tile(model, &tile);
        /* When the vector loop is among those that step, its steps share one set-up. */
        double tiles =
            has_axis(stepping, v) ? count / (covers[0].count[0] + covers[0].count[1]) : count;
        cycles += count * steps * price.step + tiles * price.setup;
        code += instances(&tile, model->all) * (model->work.count + model->streams.count);
    }
    /* Long code must earn its compile time. */
    return cycles * axes_extent(model, model->all & ~stepping & ~tiled) * (1 + code * code * 5e-8);
}

/* What the tile costs in memory, beyond reading each large stream once along its rows. */
static double cache_penalty(const Model *model, const RegisterTile *tile) {
    int v = tile->vector_axis;
    double cycles = 0;
    int met_again = 0;
    for (const Stream *s = model->streams.at; s < model->streams.at + model->streams.count; s++) {
        if (v == NO_AXIS || s->footprint <= (double)model->job->target.l2_bytes / 2)
            continue;
        /* Dot products have no cache blocks to hold an operand until it is met again. */
        met_again += has_axis(model->reduced & s->axes, v) && reuse(model, tile, s) > 1;
        if (is_read_across_rows(model, tile, s))
            cycles += s->footprint / CACHE_LINE_BYTES * CYCLES_PER_MISSED_LINE /
                      (is_packed(model, tile, s) ? 4 : 1);
    }
    return cycles + (met_again > 1 ? axes_extent(model, model->all) / (double)model->lanes / 4 : 0);
}

static bool can_unroll(const Model *model, const RegisterTile *tile, int axis) {
    if (axis == tile->vector_axis || has_axis(tile->inner, axis) || model->axes[axis].extent < 2)
        return false;
    /* Copies that each held one accumulator in a register of their own would lose updates. */
    AxisSet in_tile = axis_bit(axis) | axis_bit(tile->vector_axis);
    for (const Stream *s = model->streams.at; s < model->streams.at + model->streams.count; s++)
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

static void consider(const Model *model, RegisterTile tile, RegisterTile *best) {
    if (price_tile(model, &tile).registers > model->job->target.vector_registers &&
        instances(&tile, model->all) > 1)
        return;
    tile.cycles = price_band(model, tile) + cache_penalty(model, &tile);
    /* With no accumulators to feed, more copies must save loads, not just a little loop overhead.
     */
    if (!tile.inner && tile.copies[0] > 1 && !has_axis(model->reduced, tile.vector_axis))
        tile.cycles *= 1.12;
    if (tile.cycles < best->cycles * 0.995)
        *best = tile;
}

static void try_unrolling(const Model *model, RegisterTile tile, int level, RegisterTile *best) {
    consider(model, tile, best);
    bool has_room =
        level == 0 || (level < UNROLLED_AXES && has_axis(model->reduced, tile.vector_axis));
    for (int axis = model->axis_count - 1; has_room && axis >= 0; axis--) {
        if (!can_unroll(model, &tile, axis) ||
            (level && (axis == tile.unrolled[0] || !model->axes[axis].is_parallel)))
            continue;
        tile.unrolled[level] = axis;
        int64_t most = min64(
            model->axes[axis].extent,
            tile.inner || level ? MOST_COPIES : max64(4, transposed_columns(model, &tile, axis)));
        for (tile.copies[level] = 2; tile.copies[level] <= most; tile.copies[level]++)
            try_unrolling(model, tile, level + 1, best);
    }
}

/* A recurrence along the contiguous axis goes inside, so that its value stays in a register. */
static AxisSet inner_axes(const Model *model, int v) {
    if (v == NO_AXIS || !(model->axes[v].is_parallel || has_axis(model->reduced, v)))
        return 0;
    AxisSet inner = model->reduced & ~axis_bit(v);
    for (const Stream *s = model->streams.at; s < model->streams.at + model->streams.count; s++)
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
    RegisterTile tile = {vector_axis, 1, {NO_AXIS, NO_AXIS}, {1, 1}, inner_axes(model, vector_axis),
                         INFINITY};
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
