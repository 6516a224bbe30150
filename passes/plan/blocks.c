/* passes/plan/blocks.c: chooses cache blocks around a register tile.
 *
 * In a contraction, a packed block of the vector operand stays in L2 while every row of tiles
 * sweeps it, and the few rows of the broadcast operand stay in L1 for the length of a sweep. */
#include "passes/plan/plan.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROWS_PER_COPY = 2048, /* enough to make the cost of packing vanish */
    FEW_ROWS = 256,
    SHALLOWEST_BLOCK = 64, /* enough to hide loading and storing the accumulators */
    TILES_PER_RUN = 8,     /* so that copying across rows uses whole cache lines */
    STREAMS_AT_ONCE = 8,   /* as many as a core's prefetcher follows well */
};
/* A transposed block, as rows and the elements that it takes of each: from L2, and from beyond. */
enum { NEAR_ROWS = 32, NEAR_RUN = 64, FAR_ROWS = 16, FAR_RUN = 512 };

int64_t tile_size(const Plan *plan, int axis) {
    const RegisterTile *tile = &plan->tile;
    for (int i = 0; i < UNROLLED_AXES; i++)
        if (axis == tile->unrolled[i])
            return tile->copies[i];
    return axis == tile->vector_axis ? tile_width(plan->model, tile) : 1;
}

int64_t broadcast_panel(const Plan *plan) {
    const Model *model = plan->model;
    FOR_EACH_STREAM(s, model)
        if (!plan->is_plain && is_read_across_rows(model, &plan->tile, s) &&
            is_packed(model, &plan->tile, s))
            return plan->tile.copies[0] * (model->job->tiny_tiles ? 2 : TILES_PER_RUN);
    return plan->tile.copies[0];
}

/* What every block of the axis must be a multiple of. */
static int64_t granule(const Plan *plan, int axis) {
    return axis == plan->tile.unrolled[0] ? broadcast_panel(plan) : tile_size(plan, axis);
}

int64_t even_block(const Plan *plan, int axis, int64_t count) {
    return round_up(ceil_div(plan->model->axes[axis].extent, count), granule(plan, axis));
}

static bool is_guessed_window(const Plan *plan, int axis) {
    const Axis *a = &plan->model->axes[axis];
    return !a->is_exact && a->extent < STREAMS_AT_ONCE && tile_size(plan, axis) == 1;
}

/* Gives the axis a block of about `room` iterations, and returns how many that takes. */
static int64_t fit(Plan *plan, int axis, int64_t room) {
    const Axis *a = &plan->model->axes[axis];
    int64_t unit = granule(plan, axis), size = max64(room / unit, 1) * unit;
    if (a->is_exact && a->extent <= size + size / 4)
        return a->extent;
    plan->blocks[axis] = a->is_exact ? even_block(plan, axis, ceil_div(a->extent, size))
                         : is_guessed_window(plan, axis) ? min64(a->extent, size)
                                                         : size;
    return plan->blocks[axis];
}

/* An axis of unknown length seldom fills its block, and so leaves room for the others. */
static int64_t likely_extent(const Plan *plan, int axis, int64_t room) {
    const Axis *a = &plan->model->axes[axis];
    return a->is_exact ? a->extent : min64(a->extent, max64(room / 4, 1));
}

/* Shares `room` among the axes, the tile's and then the innermost first. Returns what they take. */
static int64_t fit_all(Plan *plan, AxisSet axes, int64_t room) {
    int64_t taken = 1;
    for (int pass = 0; pass < 2; pass++)
        for (int i = plan->model->axis_count - 1; i >= 0; i--)
            if (has_axis(axes, i) && (tile_size(plan, i) > 1) == (pass == 0))
                taken *= min64(fit(plan, i, room / taken), likely_extent(plan, i, room / taken));
    return taken;
}

/* A window of unknown size is likely to be small; one that is clipped by padding must stay inside
 * the tile, where the clipping is known for each copy. */
static bool stays_whole(const Plan *plan, int axis) {
    return plan->model->axes[axis].is_clipped || is_guessed_window(plan, axis);
}

/* The innermost axis is served first, to keep its loop long. But if the sum may be
 * reordered, the windows that should stay whole come before it. */
static int64_t fit_depth(Plan *plan, int64_t room, bool keep_sums) {
    const Model *model = plan->model;
    int64_t taken = 1;
    bool is_cut = false;
    for (AxisSet left = plan->tile.inner; left;) {
        int next = NO_AXIS;
        for (int i = 0; i < model->axis_count; i++) {
            bool next_is_window = next != NO_AXIS && stays_whole(plan, next);
            if (has_axis(left, i) && (keep_sums || !next_is_window))
                next = next == NO_AXIS || keep_sums || stays_whole(plan, i) ||
                               axis_reach(model, i) <= axis_reach(model, next)
                           ? i
                           : next;
        }
        left &= ~axis_bit(next);
        taken *= fit(plan, next, is_cut ? 1 : room / taken);
        is_cut |= plan->blocks[next] > 0 && (keep_sums || !stays_whole(plan, next));
    }
    return taken;
}

static bool comes_from_afar(const Plan *plan, const Stream *stream) {
    return stream->strides[plan->tile.vector_axis] == 1 &&
           is_packed(plan->model, &plan->tile, stream) &&
           stream->footprint > (double)plan->model->job->target.l2_bytes;
}

/* A few rows are cheap to read again, so they can take the other operand in blocks that fit L1,
 * unless it nearly does whole. */
static bool suits_small_blocks(const Plan *plan, double rows) {
    const Model *model = plan->model;
    const Target *target = &model->job->target;
    bool suits = rows < FEW_ROWS && !comes_from_memory(model, false);
    FOR_EACH_STREAM(s, model) {
        bool is_copied = is_packed(model, &plan->tile, s);
        if (has_axis(s->axes, plan->tile.vector_axis))
            suits &= !is_copied || s->footprint > 2 * (double)target->l1_bytes;
        else
            suits &= !is_copied && s->footprint <= 2 * (double)target->l2_bytes;
    }
    return suits;
}

static void block_contraction(Plan *plan, AxisSet packed_axes, int64_t bytes, bool keep_sums) {
    const Model *model = plan->model;
    const Job *job = model->job;
    AxisSet outer = model->all & ~plan->tile.inner,
            batch = outer & ~axis_bit(plan->tile.vector_axis);
    bool is_wide_source = false;
    FOR_EACH_STREAM(s, model) {
        batch &= s->axes & plan->tile.inner ? s->axes : batch;
        is_wide_source |= comes_from_afar(plan, s);
    }
    int64_t room = job->target.l2_bytes / 2 / bytes;
    int64_t depth =
        min64(job->target.l1_bytes / 2 / (8 * bytes), (int64_t)sqrt(4.0 * (double)room));
    double rows = axes_extent(model, outer & ~packed_axes);
    if (suits_small_blocks(plan, rows)) {
        room = job->target.l1_bytes / bytes;
        depth /= 2;
    } else if (is_wide_source) {
        /* With few rows to share the copy, the copy must be quick: wide, to read long runs. */
        int64_t half_row = ceil_div(model->axes[plan->tile.vector_axis].extent, 2);
        depth = (int64_t)fmin((double)depth,
                              fmax(3 * rows, (double)max64(SHALLOWEST_BLOCK, room / half_row)));
    }
    depth = fit_depth(plan, job->tiny_tiles ? 5 : depth, keep_sums);
    fit_all(plan, packed_axes & outer & ~batch,
            job->tiny_tiles ? 2 * tile_width(model, &plan->tile) : room / depth);
    fit_all(plan, outer & ~packed_axes & ~batch, job->tiny_tiles ? 13 : ROWS_PER_COPY);
    fit_all(plan, batch, 1);
}

/* A large operand that is read once is best read along its rows, a few of them at a time. */
static void block_streaming(Plan *plan, const Stream *stream, bool keep_sums) {
    const Model *model = plan->model;
    int v = plan->tile.vector_axis;
    int64_t row = model->job->target.l1_bytes / 2 / stream->element_bytes / stream->strides[v];
    /* Short rows lie close together, and so make one stream however many they are. */
    fit_depth(plan,
              max64(STREAMS_AT_ONCE, model->job->tiny_tiles ? 0 : row / model->axes[v].extent),
              keep_sums);
    fit(plan, v, model->job->tiny_tiles ? 1 : row / plan->tile.copies[0]);
    fit_all(plan, model->all & ~plan->tile.inner & ~axis_bit(v), 1);
}

/* A panel of the operand stays in L1, and the rows that meet it have room in L2. */
static void block_sweep(Plan *plan, bool keep_sums) {
    const Model *model = plan->model;
    int64_t width =
        tile_width(model, &plan->tile) * type_byte_size(plan->swept->operand->results->type);
    fit_depth(plan, model->job->tiny_tiles ? 5 : model->job->target.l1_bytes * 3 / 4 / width,
              keep_sums);
    fit_all(plan, plan->swept->axes & ~plan->tile.inner & ~axis_bit(plan->tile.vector_axis), 1);
    /* A small tile has no loads to spare, and L3 keeps up with it. */
    plan->is_prefetched = comes_from_memory(model, false) ||
                          stream_reuse(model, &plan->tile, plan->swept) > STREAMS_AT_ONCE ||
                          !model->axes[plan->tile.vector_axis].is_exact;
}

/* Where arrays run along different axes, blocks let both use their cache lines whole. */
static void block_transposition(Plan *plan) {
    const Model *model = plan->model;
    int v = plan->tile.vector_axis;
    FOR_EACH_STREAM(s, model) {
        if (llabs(s->strides[v]) * s->element_bytes < 64 ||
            (s->footprint < (double)model->job->target.l1_bytes && !model->job->tiny_tiles))
            continue;
        for (int i = 0; i < model->axis_count; i++) {
            if (llabs(s->strides[i]) != 1)
                continue;
            bool is_far = s->footprint > (double)model->job->target.l2_bytes;
            int64_t rows =
                is_far ? max64(CACHE_LINE_BYTES / s->element_bytes, FAR_ROWS) : NEAR_ROWS;
            fit(plan, i, model->job->tiny_tiles ? 3 : is_far ? FAR_RUN : NEAR_RUN);
            fit(plan, v, model->job->tiny_tiles ? 1 : rows);
            fit_all(plan, model->all & ~axis_bit(i) & ~axis_bit(v), 1);
            return;
        }
    }
}

void choose_blocks(Plan *plan, bool keep_sums) {
    const Model *model = plan->model;
    const RegisterTile *tile = &plan->tile;
    int v = tile->vector_axis;
    if (v == NO_AXIS || has_axis(model->reduced, v) || (tile->inner & ~model->reduced))
        return;
    AxisSet packed_axes = 0;
    int64_t bytes = 0;
    bool packs = false;
    const Stream *streamed = NULL;
    FOR_EACH_STREAM(s, model) {
        packs |= is_packed(model, tile, s);
        if (!has_axis(s->axes, v) || !(s->axes & tile->inner))
            continue;
        if (is_packed(model, tile, s)) {
            packed_axes |= s->axes;
            bytes += type_byte_size(s->operand->results->type);
        } else if (!s->is_window && (s->strides[v] == 1 || s->strides[v] == 2) &&
                   model->axes[v].extent > tile_width(model, tile) &&
                   (model->job->tiny_tiles || s->footprint > (double)model->job->target.l2_bytes)) {
            streamed = s;
        }
    }
    plan->swept = swept_stream(model, tile);
    if (plan->swept)
        block_sweep(plan, keep_sums);
    else if (streamed && !packed_axes)
        block_streaming(plan, streamed, keep_sums);
    else if (packs)
        block_contraction(plan, packed_axes | axis_bit(v), max64(bytes, 4), keep_sums);
    else if (!tile->inner)
        block_transposition(plan);
}
