/* passes/plan/packing.c: decides which operands a register tile should read from a copy. */
#include "passes/plan/plan.h"
#include "passes/rewrite/edit.h"

#include <stdlib.h>

enum {
    REUSE_TO_GATHER = 4,        /* for a copy that saves a gather or some arithmetic on every use */
    REUSE_FROM_AFAR = 7,        /* for one that only brings the operand nearer */
    REUSE_FROM_NEAR = 28,       /* the same, when it is nearly as good where it is */
    REUSE_IF_MISALIGNED = 20,   /* ...but its vectors straddle cache lines */
    REUSE_OF_WHOLE_LINES = 500, /* ...or a load is a cache line, and it lies in L2 */
    REUSE_TO_PAD = 64,
    REUSE_TO_TRANSPOSE = 32,
    REUSE_IN_A_SWEEP = 100,
    MOST_ROWS_IN_A_SWEEP = 200,
    SHALLOWEST_COPY = 16,      /* steps of the inner axes */
    CONFLICTING_STRIDE = 1024, /* rows a multiple of this apart fight over a few cache sets */
};

double stream_reuse(const Model *model, const RegisterTile *tile, const Stream *stream) {
    return axes_extent(model,
                       model->all & ~stream->axes & ~tile->inner & ~axis_bit(tile->vector_axis));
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

/* It lies beyond L2, and the rows are too few to hide the wait for it. One row is quick enough to
 * run ahead of itself. */
const Stream *swept_stream(const Model *model, const RegisterTile *tile) {
    const Job *job = model->job;
    const Stream *swept = NULL;
    double l2_bytes = (double)job->target.l2_bytes;
    FOR_EACH_STREAM(s, model) {
        if (!(s->axes & tile->inner) ||
            (!has_axis(s->axes, tile->vector_axis) && !is_packed(model, tile, s) &&
             s->footprint <= 4 * l2_bytes))
            continue;
        double rows = stream_reuse(model, tile, s);
        if (swept || !is_contiguous(s, tile->vector_axis) || s->is_written || s->is_window ||
            !s->access->is_affine || rows < 2 || rows > MOST_ROWS_IN_A_SWEEP ||
            (s->footprint <= l2_bytes && !job->tiny_tiles))
            return NULL;
        swept = s;
    }
    return loads_whole_lines(&job->target) ? swept : NULL;
}

static double reuse_worth_a_copy(const Model *model, const RegisterTile *tile,
                                 const Stream *stream) {
    const Target *target = &model->job->target;
    int64_t step = smallest_inner_step(model, tile, stream);
    double l2_shares = stream->footprint / (double)target->l2_bytes;
    bool may_conflict = step % CONFLICTING_STRIDE == 0;
    /* Whole rows cover all the sets between them. */
    bool is_dense = step <= model->axes[tile->vector_axis].extent * stream->element_bytes;
    if (swept_stream(model, tile))
        return REUSE_IN_A_SWEEP;
    if (loads_whole_lines(target) && l2_shares <= 1 && (is_dense || !may_conflict))
        return REUSE_OF_WHOLE_LINES;
    if (l2_shares > 1.5 || may_conflict)
        return REUSE_FROM_AFAR;
    return step % target->vector_bytes ? REUSE_IF_MISALIGNED : REUSE_FROM_NEAR;
}

/* An operand that can be loaded as vectors where it is. */
static bool repays_plain_copy(const Model *model, const RegisterTile *tile, const Stream *stream,
                              bool is_large) {
    int64_t step = smallest_inner_step(model, tile, stream),
            extent = model->axes[tile->vector_axis].extent;
    double reuse = stream_reuse(model, tile, stream);
    bool is_one_panel = step <= tile_width(model, tile) * stream->element_bytes;
    /* A narrow ragged operand is worth copying just to pad it, and sooner where a mask is dear. */
    bool is_ragged = has_dear_masks(model, tile)
                         ? extent < 4 * model->lanes && reuse >= REUSE_FROM_NEAR
                         : extent < model->lanes && extent & (extent - 1) && reuse >= REUSE_TO_PAD;
    bool is_reused = (reuse >= reuse_worth_a_copy(model, tile, stream) ||
                      (is_ragged && !has_dear_masks(model, tile))) &&
                     axes_extent(model, tile->inner) >= SHALLOWEST_COPY;
    return (is_ragged || (is_large && !is_one_panel)) && (is_reused || model->job->tiny_tiles);
}

/* Dot products have no cache blocks, so an operand that runs across the sum must fit L2 whole. */
static bool repays_transposing(const Model *model, const RegisterTile *tile, const Stream *stream) {
    for (int i = 0; i < model->axis_count; i++)
        if (!model->axes[i].is_exact)
            return false;
    return has_axis(stream->axes, tile->vector_axis) && !is_contiguous(stream, tile->vector_axis) &&
           stream->footprint <= 0.6 * (double)model->job->target.l2_bytes &&
           stream_reuse(model, tile, stream) >= (model->job->tiny_tiles ? 2 : REUSE_TO_TRANSPOSE);
}

bool is_packed(const Model *model, const RegisterTile *tile, const Stream *stream) {
    int v = tile->vector_axis;
    if (v == NO_AXIS || (tile->inner & ~model->reduced) || stream->is_written ||
        !is_unchecked_access(stream->access->op) || !stream->access->is_affine)
        return false;
    if (has_axis(model->reduced, v))
        return repays_transposing(model, tile, stream);
    if (!(stream->axes & tile->inner))
        return false;
    bool is_large =
        stream->footprint > (double)model->job->target.l1_bytes / 2 || model->job->tiny_tiles;
    bool is_computed = stream->operand != stream->access->op;
    if (!has_axis(stream->axes, v)) /* a broadcast operand is reused along the vector axis */
        return model->axes[v].extent > 2 * tile_width(model, tile) &&
               (is_computed ||
                (is_large && !stream->is_window && is_read_across_rows(model, tile, stream)));
    if (!is_contiguous(stream, v) || is_computed)
        return stream_reuse(model, tile, stream) >=
               (double)max64(REUSE_TO_GATHER, tile->copies[0] + 1);
    return !stream->is_window && repays_plain_copy(model, tile, stream, is_large);
}
