/* passes/plan/packing.c: decides which operands a register tile should read from a copy. */
#include "passes/plan/plan.h"
#include "passes/rewrite/edit.h"

#include <stdlib.h>

enum {
    REUSE_TO_GATHER = 4,       /* for a copy that saves a gather or some arithmetic on every use */
    REUSE_FROM_AFAR = 7,       /* for one that only brings the operand nearer */
    REUSE_FROM_NEAR = 28,      /* the same, when it is nearly as good where it is */
    REUSE_IF_MISALIGNED = 20,  /* ...but its vectors straddle cache lines */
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

/* An operand that can be loaded as vectors where it is. */
static bool repays_plain_copy(const Model *model, const RegisterTile *tile, const Stream *stream,
                              bool is_large) {
    const Target *target = &model->job->target;
    int64_t step = smallest_inner_step(model, tile, stream),
            extent = model->axes[tile->vector_axis].extent;
    double reuse = stream_reuse(model, tile, stream);
    bool is_one_panel = step <= tile_width(model, tile) * stream->element_bytes;
    /* Where a mask is dear, a narrow ragged operand is worth copying just to pad it. */
    bool is_ragged =
        has_dear_masks(model, tile) && extent < 4 * model->lanes && reuse >= REUSE_FROM_NEAR;
    bool is_near = stream->footprint <= (double)target->l2_bytes * 1.5 && step % CONFLICTING_STRIDE;
    int64_t near_reuse = step % target->vector_bytes ? REUSE_IF_MISALIGNED : REUSE_FROM_NEAR;
    bool is_reused = reuse >= (double)(is_near ? near_reuse : REUSE_FROM_AFAR) &&
                     axes_extent(model, tile->inner) >= SHALLOWEST_COPY;
    return (is_ragged || (is_large && !is_one_panel)) && (is_reused || model->job->tiny_tiles);
}

bool is_packed(const Model *model, const RegisterTile *tile, const Stream *stream) {
    int v = tile->vector_axis;
    if (v == NO_AXIS || has_axis(model->reduced, v) || !(stream->axes & tile->inner) ||
        (tile->inner & ~model->reduced) || stream->is_written ||
        !is_unchecked_access(stream->access->op) || !stream->access->is_affine)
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
