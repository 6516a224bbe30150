/* passes/plan/model.h: an innermost band as the planner sees it: axes, the streams of data that
 * move along them, and the arithmetic on those. Sizes that are unknown are guessed. */
#ifndef WEFT_PASSES_PLAN_MODEL_H
#define WEFT_PASSES_PLAN_MODEL_H

#include "passes/analysis/band.h"
#include "passes/analysis/cost.h"
#include "passes/analysis/dependence.h"
#include "passes/pass.h"

enum { MOST_AXES = 12, NO_AXIS = -1 };

typedef uint32_t AxisSet;
static inline AxisSet axis_bit(int axis) { return axis == NO_AXIS ? 0 : 1U << axis; }
static inline bool has_axis(AxisSet set, int axis) { return set & axis_bit(axis); }

typedef struct {
    Op *loop;
    int64_t extent;
    bool is_exact;    /* its bounds are constants */
    bool is_parallel; /* no dependence has any distance along it */
    bool can_tile;
    bool is_clipped;     /* it is a padded window, or one slides along it */
    AxisSet tested_with; /* the axes that share a condition with it */
    int64_t safe_lanes;  /* how many iterations may run in step without meeting a dependence */
} Axis;

typedef struct {
    const Access *access;
    AxisSet axes;
    int64_t strides[MOST_AXES]; /* in elements */
    AxisSet repeated;           /* along these, its next step reads what another load does now */
    AxisSet exact_strides;      /* those that are no guess */
    int64_t element_bytes;
    double footprint; /* in bytes */
    bool is_window;   /* two axes move it along one subscript, as in a convolution */
    bool is_written;  /* its elements are, by this access or another */
    bool is_column;   /* along the innermost axis, it is moved with its neighbours in the row */
    Op *operand;      /* the last op that computes on this load alone; the load if none does */
} Stream;

typedef struct {
    AxisSet axes;
    double cost;          /* in issue slots, for one vector or scalar */
    const Stream *stream; /* if it is part of that stream's operand */
    bool is_per_lane;     /* a vector costs more than its lanes would */
} Work;

typedef struct {
    const Job *job;
    const Nest *nest;
    int first; /* how many of the nest's loops stay outside */
    int axis_count;
    Axis axes[MOST_AXES];
    AxisSet all, reduced; /* reduced: the axes that no store moves along */
    LIST(Stream) streams;
    LIST(Work) work;
    int64_t lanes; /* of the widest element in a register */
} Model;

#define FOR_EACH_STREAM(s, model)                                                                  \
    for (const Stream *s = (model)->streams.at; s < (model)->streams.at + (model)->streams.count;  \
         s++)

static inline bool is_contiguous(const Stream *stream, int axis) {
    return stream->strides[axis] == 1 && has_axis(stream->exact_strides, axis);
}

/* Models the loops of `band` from `first` on. The nest starts at the band's first loop. */
Model build_model(const Job *job, const Nest *nest, OpList band, int first);
/* The product of their extents. */
double axes_extent(const Model *model, AxisSet axes);
/* True if what the band touches is too large for the caches; or, `in_all`, its arrays whole. */
bool comes_from_memory(const Model *model, bool in_all);
/* The further an axis moves the streams, the further out it belongs. Stores count double. */
double axis_reach(const Model *model, int axis);
/* True if another loop moves a subscript that this one does. */
bool slides_with_others(const Access *access, const Op *loop);
/* As many iterations as its bounds, or the arrays that it indexes, allow; DYNAMIC if nothing says.
 */
int64_t largest_extent(const Op *loop, AccessList accesses);
/* How many iterations a loop probably has. */
int64_t guess_extent(const Op *loop, AccessList accesses);

#endif
