/* passes/plan/plan.h: what is to be done to one band. The plan is data: nothing here edits loops.
 *
 * Every plan has one shape, of which most bands use only a part:
 *
 *   blocks of the parallel axes            shared among threads
 *     blocks of the inner axes
 *       pack the vector operands           sized for L2
 *       the other axes
 *         panels of the unrolled axis
 *           pack the broadcast operands    sized for L1
 *           the unrolled axes          \
 *             the vector axis           >  the register tile
 *               the inner axes         /   accumulators stay in registers across these
 *
 * Where few rows share a large operand, they all sweep it together: the block that is packed is
 * then one tile wide, and the ones to come are prefetched. */
#ifndef WEFT_PASSES_PLAN_PLAN_H
#define WEFT_PASSES_PLAN_PLAN_H

#include "passes/plan/model.h"

enum { UNROLLED_AXES = 2 };

typedef struct {
    int vector_axis; /* NO_AXIS: scalar code */
    int64_t vectors; /* how many registers lie along it */
    int unrolled[UNROLLED_AXES];
    int64_t copies[UNROLLED_AXES];
    AxisSet inner;
    int window;   /* an inner axis whose steps meet what the neighbouring copies read, or NO_AXIS */
    int64_t taps; /* how many of those steps are taken at once, to share their loads */
    double cycles; /* for the whole band */
} RegisterTile;

/* One loop of the result: an axis, stepping by `size` of its iterations. */
typedef struct {
    int axis;
    int64_t size;
} Piece;

typedef struct {
    const Model *model;
    RegisterTile tile;
    int64_t blocks[MOST_AXES]; /* 0: not split; 1: wholly outside */
    AxisSet threaded;
    AffList is_worth_sharing; /* where sizes are unknown: conditions on the function's arguments */
    LIST(Piece) order;
    int vector_pack_at, broadcast_pack_at; /* the first piece that each kind of copy serves */
    const Stream *swept;
    bool is_prefetched; /* that stream is */
    bool is_plain;      /* keeps to the written order, without blocks or copies */
} Plan;

static inline int64_t tile_width(const Model *model, const RegisterTile *tile) {
    return tile->vectors * model->lanes;
}

/* True if the tile has a ragged edge, on a CPU where masking it costs a register and time. */
static inline bool has_dear_masks(const Model *model, const RegisterTile *tile) {
    return !model->job->target.has_mask_registers &&
           model->axes[tile->vector_axis].extent % model->lanes;
}

/* registers.c: the cheapest tile along that axis; `may_unroll` allows other axes in it. */
RegisterTile choose_register_tile(const Model *model, int vector_axis, bool may_unroll);

/* The subscript that both the copies and the window of the tile move, if they overlap; or -1. */
int sliding_subscript(const Model *model, const RegisterTile *tile, const Stream *stream);

/* price.c */
bool fits_in_registers(const Model *model, const RegisterTile *tile);
/* In cycles, for the whole band. */
double price_tile(const Model *model, const RegisterTile *tile);
/* How many steps along the axis let lanes that each walk a row transpose them; 0 if none do. */
int64_t transposed_columns(const Model *model, const RegisterTile *tile, int axis);
/* How many times a tile holds something that varies along these axes. */
double instances(const RegisterTile *tile, AxisSet axes);
/* The share of the stream's loads that no other copy or tap makes too. */
double loaded_share(const Model *model, const RegisterTile *tile, const Stream *s);

/* memory.c: the part of that price that is spent waiting for data. */
double price_memory(const Model *model, const RegisterTile *tile);

/* packing.c */
bool is_packed(const Model *model, const RegisterTile *tile, const Stream *stream);
/* How many times the axes outside the tile read each element of the stream. */
double stream_reuse(const Model *model, const RegisterTile *tile, const Stream *stream);
/* The operand that all the rows should sweep together, or NULL. */
const Stream *swept_stream(const Model *model, const RegisterTile *tile);
/* True for a broadcast operand whose every step lands on another cache line. */
bool is_read_across_rows(const Model *model, const RegisterTile *tile, const Stream *stream);

/* blocks.c. With `keep_sums`, here and below, the inner axes keep their written order. */
void choose_blocks(Plan *plan, bool keep_sums);
/* How many iterations of the unrolled axis one copy of the broadcast operands serves. */
int64_t broadcast_panel(const Plan *plan);
/* How many iterations of the axis one register tile spans. */
int64_t tile_size(const Plan *plan, int axis);
/* threads.c: splits blocks further, until there is work for every thread. */
void choose_tasks(Plan *plan);
/* The block size that shares a loop with other loops inside it among threads; 0 if not worth it. */
int64_t choose_outer_task(const Job *job, Op *loop, AccessList accesses);
/* The size that cuts an axis into `count` nearly equal blocks of whole tiles. */
int64_t even_block(const Plan *plan, int axis, int64_t count);

/* order.c */
void choose_order(Plan *plan, bool keep_sums);
/* A dependence that the plan would break, or NULL. */
const Dependence *broken_dependence(const Plan *plan);

/* record.c: leaves the plan on the loops as attributes, and in words as remarks. */
void record_plan(const Plan *plan);

#endif
