/* passes/plan/price.c: what a register tile costs, on a core that issues two vector operations and
 * two loads a cycle, and four instructions in all. */
#include "passes/plan/plan.h"
#include "passes/rewrite/extrema.h"

#include <math.h>
#include <stdlib.h>

enum {
    LATENCY = 4,
    SHUFFLED_REGISTERS = 9, /* what a strided load holds, for each vector past the first */
    SHORT_WINDOW = 8,
    CYCLES_TO_ENTER_A_LOOP = 4,
    WINDOW_EXTREMUM_REGISTERS = 6,
    CLIPPED_ROW_VECTORS = 4, /* what masks at the two ends of a row add to it */
    COLLIDING_LINES = 32,    /* as many as L2 holds of lines whole pages apart */
};

int64_t transposed_columns(const Model *model, const RegisterTile *tile, int axis) {
    int64_t columns = 0;
    FOR_EACH_STREAM(s, model)
        if (has_axis(s->axes, tile->vector_axis) && llabs(s->strides[axis]) == 1 &&
            !is_contiguous(s, tile->vector_axis) && !is_packed(model, tile, s))
            columns = max64(columns, SHUFFLE_BYTES / s->element_bytes);
    return columns;
}

/* True if the tile takes neighbouring columns of the stream, unrolled or as a recurrence. */
static bool is_transposed(const Model *model, const RegisterTile *tile, const Stream *stream) {
    int64_t columns = SHUFFLE_BYTES / stream->element_bytes;
    if (tile->vectors & (tile->vectors - 1))
        return false;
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
    /* Each subscript that depends on data is checked, and taken out of its lane. */
    if (!stream->access->is_affine && !has_axis(stream->exact_strides, v))
        return (4 + plain) * (double)model->lanes;
    if (stream->is_column && v == model->axis_count - 1)
        return 2 + plain;
    if (stream->access->is_write && stream->strides[v] == -1 && has_axis(stream->exact_strides, v))
        return 1 + plain;
    if ((!stream->access->is_write || is_interleaved(model, tile, stream)) &&
        has_axis(stream->exact_strides, v) && stride <= SHUFFLED_STRIDE)
        return 2 * (double)stride;
    if (is_transposed(model, tile, stream))
        return fmax(2, log2(SHUFFLE_BYTES / (double)stream->element_bytes)) +
               plain * (double)model->job->target.vector_bytes / SHUFFLE_BYTES;
    return 1.5 * plain * (double)model->lanes;
}

double instances(const RegisterTile *tile, AxisSet axes) {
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

static bool has_short_sliding_axis(const Model *model, const RegisterTile *tile,
                                   const Stream *stream) {
    int u = tile->unrolled[0];
    for (int i = 0; u != NO_AXIS && i < model->axis_count; i++)
        if (has_axis(tile->inner, i) && model->axes[i].is_exact &&
            model->axes[i].extent < SHORT_WINDOW && llabs(stream->strides[i]) == 1 &&
            llabs(stream->strides[u]) <= 2)
            return has_axis(stream->axes, u);
    return false;
}

/* What one tile does. */
typedef struct {
    double operations, accesses; /* issue slots, in each step of the loops inside it */
    double streamed;             /* vectors loaded in each step */
    double setup;                /* issue slots, once */
    double accumulators,
        shared;             /* registers: held throughout, and shared by the copies in a step */
    double shuffled, masks; /* and those that it needs on the way */
} Tally;

/* True if the lines along the axis may be too many for the few cache sets that they fall in. */
static bool may_collide(const Model *model, const Stream *s, int axis) {
    return model->axes[axis].extent > COLLIDING_LINES &&
           (!has_axis(s->exact_strides, axis) ||
            s->strides[axis] * s->element_bytes % PAGE_BYTES == 0);
}

static void tally_held(const Model *model, const RegisterTile *tile, const Stream *s, Tally *t) {
    int v = tile->vector_axis;
    double count = instances(tile, s->axes), cost = access_cost(model, tile, s);
    bool is_scattered = cost > 2 && llabs(s->strides[v]) > SHUFFLED_STRIDE; /* a line a lane */
    t->setup += count * cost * (!is_scattered ? 1 : may_collide(model, s, v) ? 16 : 4);
    if (!s->access->is_write)
        return;
    bool sums_lanes = has_axis(stepping_axes(model, tile), v);
    const Op *step = op_operand(s->access->op, 0)->op;
    int parts = step && v != NO_AXIS ? extremum_parts(&model->job->target, step) : 1;
    /* LLVM regroups a window's taps into trees, which need registers; copies would share none. */
    FOR_EACH_STREAM(other, model)
        if (other->is_window && parts > 1)
            parts = WINDOW_EXTREMUM_REGISTERS * (int)tile->copies[0];
    t->accumulators += count * parts * (sums_lanes ? (double)tile->vectors : 1);
    t->setup += sums_lanes ? count * (8 + 2 * (double)tile->vectors) : 0;
}

double loaded_share(const Model *model, const RegisterTile *tile, const Stream *s) {
    int u = tile->unrolled[0];
    double copies = (double)tile->copies[0];
    if (sliding_subscript(model, tile, s) < 0)
        return has_axis(s->repeated, u) ? 1 / copies : 1;
    int64_t extent = model->axes[tile->window].extent;
    double taps = (double)extent / (double)ceil_div(extent, tile->taps);
    double stride = (double)s->strides[u] / (double)s->strides[tile->window];
    return fmin(1, ((copies - 1) * stride + taps) / (copies * taps));
}

/* True if a window slides the stream's vectors along themselves. */
static bool is_misaligned(const Model *model, const RegisterTile *tile, const Stream *s) {
    for (int i = 0; i < model->axis_count; i++)
        if (has_axis(tile->inner, i) && is_contiguous(s, i) && is_contiguous(s, tile->vector_axis))
            return !is_packed(model, tile, s);
    return false;
}

/* A load that crosses a cache line counts twice. */
static double crossing_cost(const Model *model) {
    return 1 + (double)model->job->target.vector_bytes / CACHE_LINE_BYTES;
}

static void tally_moving(const Model *model, const RegisterTile *tile, const Stream *s, Tally *t) {
    int v = tile->vector_axis, u = tile->unrolled[0];
    double count = instances(tile, s->axes), cost = access_cost(model, tile, s);
    bool is_vector = has_axis(s->axes, v);
    if (is_packed(model, tile, s)) {
        double uses = is_vector ? stream_reuse(model, tile, s) / (double)tile->copies[0]
                                : (double)model->axes[v].extent / (double)tile_width(model, tile);
        t->operations += count * (cost + 2) / fmax(uses, 1) / (is_vector ? 1 : 4);
        cost = 1;
    } else if (is_vector && has_dear_masks(model, tile)) {
        t->masks = 1;
    }
    double loads = count * loaded_share(model, tile, s);
    t->accesses += loads * cost * (is_misaligned(model, tile, s) ? crossing_cost(model) : 1);
    t->streamed += is_vector ? loads : 0;
    if (u != NO_AXIS && !has_axis(s->axes, u))
        t->shared += count * (has_axis(s->axes, tile->window) ? (double)tile->taps : 1);
    /* Rows a page apart share a cache set, which holds no more than one register's worth of them.
     */
    bool rows_collide = is_vector && has_axis(s->exact_strides, v) &&
                        (tile->inner & ~model->reduced) &&
                        s->strides[v] * s->element_bytes % PAGE_BYTES == 0;
    /* LLVM picks lanes well from a few whole registers, but not from a dozen. */
    bool is_permuted = is_vector && model->job->target.has_mask_registers &&
                       llabs(s->strides[v]) <= SHUFFLED_STRIDE;
    if (is_vector && cost > 2)
        t->shuffled = (rows_collide || is_permuted ? model->job->target.vector_registers
                                                   : SHUFFLED_REGISTERS) *
                      (double)(ceil_div(tile_width(model, tile) * s->element_bytes,
                                        model->job->target.vector_bytes) -
                               1);
    /* Unrolled, a short window shares its broadcasts between copies, and holds them longer. */
    if (!is_vector && has_short_sliding_axis(model, tile, s))
        t->shuffled += 2;
}

static Tally tally(const Model *model, const RegisterTile *tile) {
    AxisSet stepping = stepping_axes(model, tile);
    Tally t = {0};
    for (const Work *w = model->work.at; w < model->work.at + model->work.count; w++) {
        double cost = w->cost * instances(tile, w->axes);
        if (w->is_per_lane && has_axis(w->axes, tile->vector_axis))
            cost *= 1.2 * (double)model->lanes;
        if (!w->stream || !is_packed(model, tile, w->stream))
            *(w->axes & stepping ? &t.operations : &t.setup) += cost;
    }
    FOR_EACH_STREAM(s, model)
        (s->axes & stepping ? tally_moving : tally_held)(model, tile, s, &t);
    return t;
}

bool fits_in_registers(const Model *model, const RegisterTile *tile) {
    Tally t = tally(model, tile);
    bool sums_lanes = has_axis(stepping_axes(model, tile), tile->vector_axis);
    double temporaries = (double)(sums_lanes ? tile->vectors : min64(model->work.count, 2));
    return instances(tile, model->all) == 1 ||
           t.accumulators + t.shared + t.shuffled + t.masks + temporaries <=
               model->job->target.vector_registers;
}

static double step_cycles(const Model *model, const RegisterTile *tile, Tally t) {
    double issue = fmax(fmax(t.operations, t.accesses) / 2, (t.operations + t.accesses + 2) / 4);
    /* In a scalar recurrence, about half of the work waits for the step before. */
    bool is_recurrence =
        tile->vector_axis == NO_AXIS && model->axes[model->axis_count - 1].safe_lanes == 1;
    double chain = is_recurrence        ? LATENCY * (1 + t.operations / 2)
                   : t.accumulators > 0 ? LATENCY
                                        : 0;
    /* Among shapes that the core runs equally fast, the caches prefer the one that reads least. */
    return fmax(issue, chain) + 0.02 * t.accesses + 0.05 * t.streamed + 0.4 / (double)tile->taps;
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

/* How many times over a step is written out: for each transposed column, and each unknown edge. */
static double code_versions(const Model *model, const RegisterTile *tile) {
    int64_t columns = 1, edges = 1;
    for (int i = 0; tile->vector_axis != NO_AXIS && i < model->axis_count; i++) {
        columns = max64(columns, has_axis(tile->inner, i) ? transposed_columns(model, tile, i) : 1);
        edges *=
            !model->axes[i].is_exact && (i == tile->vector_axis || i == tile->unrolled[0]) ? 2 : 1;
    }
    return (double)(columns > 1 ? columns * edges : 1);
}

static double core_cycles(const Model *model, RegisterTile tile) {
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
    double versions = code_versions(model, &tile);
    for (int version = 0; version < 1 << COUNT_OF(covers); version++) {
        double count = 1;
        for (int i = 0; i < COUNT_OF(covers); i++) {
            count *= covers[i].count[version >> i & 1];
            *(i ? &tile.copies[i - 1] : &tile.vectors) = covers[i].size[version >> i & 1];
        }
        if (count == 0)
            continue;
        Tally t = tally(model, &tile);
        /* Lanes that are summed are combined each time that their loop ends. */
        double tiles = has_axis(stepping, v)
                           ? count * steps / (covers[0].count[0] + covers[0].count[1])
                           : count;
        double entry = v == NO_AXIS && steps == 1 ? 0 : CYCLES_TO_ENTER_A_LOOP;
        cycles += count * steps * step_cycles(model, &tile, t) + tiles * (t.setup / 2 + entry);
        code +=
            versions * instances(&tile, model->all) * (model->work.count + model->streams.count);
    }
    /* Long code must earn its compile time. */
    return cycles * axes_extent(model, model->all & ~stepping & ~tiled) * (1 + code * code * 5e-8);
}

double price_tile(const Model *model, const RegisterTile *tile) {
    double cycles = core_cycles(model, *tile) + price_memory(model, tile);
    /* With no accumulators to feed, more copies must save loads, not just some loop overhead. */
    bool is_plain_map = !tile->inner && !has_axis(model->reduced, tile->vector_axis);
    cycles *= is_plain_map && tile->copies[0] > 1 ? 1.12 : 1;
    if (tile->vector_axis == NO_AXIS || !model->axes[tile->vector_axis].is_clipped)
        return cycles;
    double vectors = (double)ceil_div(model->axes[tile->vector_axis].extent, model->lanes);
    return cycles * (vectors + CLIPPED_ROW_VECTORS) / vectors;
}
