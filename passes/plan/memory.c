/* passes/plan/memory.c: what a register tile costs in the caches and in memory, beyond reading each
 * large stream once along its rows. */
#include "passes/plan/plan.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROWS_IN_FLIGHT = 4,   /* that it takes to keep memory busy */
    PREFETCHED_ROWS = 10, /* of a window */
    ROWS_OF_A_WINDOW = 3,
    CYCLES_PER_FAR_LINE = 3,
    CYCLES_PER_LATE_LINE = 6,
    CYCLES_PER_MISSED_LINE = 20,
};

/* A prefetcher follows only so many rows at once, and only one in each page. */
static bool loses_prefetcher(const Model *model, const RegisterTile *tile, const Stream *s) {
    if (tile->copies[0] <= 2 || !is_contiguous(s, tile->vector_axis) ||
        (s->is_written && !s->access->is_write))
        return false;
    int64_t row = s->strides[tile->unrolled[0]] * s->element_bytes;
    /* Where the copies share no row of a window, each has a few of its own. */
    double rows =
        (double)tile->copies[0] * (sliding_subscript(model, tile, s) < 0
                                       ? ROWS_OF_A_WINDOW
                                       : (double)tile->taps * loaded_share(model, tile, s));
    return row > tile_width(model, tile) * s->element_bytes &&
           (row <= PAGE_BYTES / 3 || (s->is_window && rows > PREFETCHED_ROWS));
}

/* In cycles for each line, where a reduction reads the stream just once. Memory wants several rows
 * at once, which the blocks of a sum down columns bring anyway; the caches want whole lines. */
static double streaming_delay(const Model *model, const RegisterTile *tile, const Stream *s) {
    int v = tile->vector_axis;
    FOR_EACH_STREAM(other, model) /* else it is a product, whose rows share that operand */
        if (other->axes != model->all && !other->is_written)
            return 0;
    if (s->axes != model->all || s->is_window || !model->reduced ||
        s->footprint <= (double)model->job->target.l1_bytes)
        return 0;
    double rows = instances(tile, model->all & ~axis_bit(v)), streams = 0;
    if (llabs(s->strides[v]) > 2)
        return llabs(s->strides[v]) * s->element_bytes > PAGE_BYTES / 8 ? ROWS_IN_FLIGHT : 0;
    int64_t bytes = tile_width(model, tile) * s->element_bytes * llabs(s->strides[v]);
    /* Where a load is a whole line, one row at a time is quickest, from wherever it comes. */
    if (loads_whole_lines(&model->job->target) && has_axis(model->reduced, v) &&
        model->axes[v].extent * s->element_bytes >= PAGE_BYTES / 4)
        return rows > 1;
    if (!comes_from_memory(model, false))
        return (rows > 1 || tile->inner) && bytes % CACHE_LINE_BYTES ? 1 : (rows > 1) * 0.1;
    if (!has_axis(model->reduced, v))
        return rows - 1 + (bytes > 4 * model->job->target.vector_bytes || bytes % CACHE_LINE_BYTES);
    FOR_EACH_STREAM(other, model)
        streams += other->axes == model->all ? rows : 0;
    bool has_long_rows = model->axes[v].extent * s->element_bytes >= PAGE_BYTES;
    return has_long_rows ? fmax(0, ROWS_IN_FLIGHT - streams) : rows - 1;
}

/* Dot products have no cache blocks, so each outer step reads an operand that it ignores again. */
static double rereading_delay(const Model *model, const RegisterTile *tile, const Stream *s) {
    int u = tile->unrolled[0];
    if (!has_axis(model->reduced & s->axes, tile->vector_axis) || u == NO_AXIS ||
        has_axis(s->axes, u))
        return 0;
    return CYCLES_PER_FAR_LINE * (double)(ceil_div(model->axes[u].extent, tile->copies[0]) - 1);
}

/* In cycles for each line of a stream that does not stay in L2. */
static double far_delay(const Model *model, const RegisterTile *tile, const Stream *s) {
    double cycles = rereading_delay(model, tile, s);
    if (loses_prefetcher(model, tile, s) && comes_from_memory(model, true))
        cycles += CYCLES_PER_LATE_LINE;
    if (is_read_across_rows(model, tile, s))
        cycles += CYCLES_PER_MISSED_LINE / (is_packed(model, tile, s) ? 4.0 : 1.0);
    return cycles;
}

double price_memory(const Model *model, const RegisterTile *tile) {
    int v = tile->vector_axis, met_again = 0;
    if (v == NO_AXIS)
        return 0;
    double cycles = 0;
    FOR_EACH_STREAM(s, model) {
        bool is_far = s->footprint > (double)model->job->target.l2_bytes / 2;
        double delay = streaming_delay(model, tile, s) + (is_far ? far_delay(model, tile, s) : 0);
        cycles += s->footprint / CACHE_LINE_BYTES * delay;
        met_again +=
            is_far && has_axis(model->reduced & s->axes, v) && stream_reuse(model, tile, s) > 1;
    }
    return cycles + (met_again > 1 ? axes_extent(model, model->all) / (double)model->lanes / 4 : 0);
}
