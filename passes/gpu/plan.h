/* passes/gpu/plan.h: the GPU plan, which travels as dictionaries on loops, and the view of a nest
 * that the planner and the rewrites share.
 *
 * A nest with `weft.gpu` becomes one launch, or two if a sum is split. Its band, the perfectly
 * nested parallel loops at its top, is flattened, and each point of it is given to a team of
 * threads. Loops in the band's body that carry `weft.gpu_spread` are shared out among the team; all
 * else runs in each thread as written. A contraction instead gives a tile of points to each block.
 */
#ifndef WEFT_PASSES_GPU_PLAN_H
#define WEFT_PASSES_GPU_PLAN_H

#include "ir/gpu.h"
#include "passes/analysis/dependence.h"
#include "passes/normalize/normalize.h"

#define ATTR_GPU "weft.gpu"
#define ATTR_SPREAD "weft.gpu_spread"
#define ATTR_FAULTS "weft.faults" /* an access that is made only to report a fault */

enum { MAX_LANES = 4, WIDEST_ACCESS = 16 /* bytes */ };

/* Both attributes have this form. A field that is left out is as in PLAIN_PLAN. */
typedef struct {
    IntList order;  /* perfectly nested loops by depth, from the slowest to vary to the fastest */
    int64_t lanes;  /* consecutive iterations of the fastest that a thread takes together */
    int64_t head;   /* iterations before the first such group, so that its accesses are aligned */
    int64_t unroll; /* such groups that a thread has in flight, or stores without a loop */

    int64_t team;        /* threads for each point: a power of two */
    int64_t splits;      /* the most teams that share one point's spread loop... */
    int64_t teams;       /* ...as far as it takes to make this many teams in all */
    int64_t finish_team; /* threads for each point in the launch that combines their results */

    /* Contractions. `order` holds the batch loops, then the row loops, then the column loops. */
    IntList sides;         /* how many rows and columns that makes */
    IntList tile;          /* rows, columns and terms of the sum that a block stages at a time */
    IntList registers;     /* rows and columns that a thread accumulates */
    IntList along_sum;     /* for each operand, 1 if threads read it along the sum */
    IntList operand_lanes; /* and how many elements at a time */
    int64_t resident;      /* blocks that should fit on a multiprocessor together */
} GpuPlan;

#define PLAIN_PLAN                                                                                 \
    ((GpuPlan){.lanes = 1,                                                                         \
               .unroll = 1,                                                                        \
               .team = 1,                                                                          \
               .splits = 1,                                                                        \
               .teams = 1,                                                                         \
               .finish_team = 1,                                                                   \
               .resident = 1})
GpuPlan plan_read(const Op *loop, const char *name);
void plan_write(Op *loop, const char *name, const GpuPlan *plan);

/* What the planner knows of a GPU. */
typedef struct {
    int block;            /* threads, outside contractions */
    int subgroup;         /* threads that can surely shuffle with each other */
    int processors;       /* blocks that run side by side, at least */
    int shared_bytes;     /* for one block */
    int largest_tile;     /* of a contraction, in rows or columns */
    int64_t longest_loop; /* iterations in one thread */
} GpuTarget;
const GpuTarget *gpu_target(const Job *job);

/* nest.c */

/* True if the op may be moved anywhere inside `root`: it only computes, or reads what `root` does
 * not write. */
bool is_floating(const Op *op, const Op *root);
/* True if it, or an op inside, is checked. It must then run wherever it did, used or not. */
bool may_fault(const Op *root);
/* True if `loop` has the same bounds throughout `outer`. */
bool has_fixed_bounds(const Op *loop, const Op *outer);
/* The loop that is all of `loop`'s body but for floating ops that cannot fault, or NULL. */
Op *sole_loop(const Op *loop, const Op *root);
/* `loop` and the sole loops inside it, while they are rectangular and pass on what it carries. */
OpList loop_chain(Op *loop, const Op *root);
OpList ops_in_order(OpList ops, IntList order);
OpList op_sublist(OpList ops, int first, int count);
/* All but the terminator. */
OpList block_ops(const Block *block);
/* The same, for each of its regions. */
OpList child_ops(const Op *parent);
/* What each point of a band of this depth runs. */
OpList band_body(Op *root, int depth);
/* The loops at the start of `loop`'s chain that carry nothing at all. */
OpList parallel_band(Op *loop, const Nest *analysis);
Value *build_zero(Builder *b, const Type *type);
/* Aligned for the widest access. */
Value *build_alloc(Builder *b, const Type *memref, ValueList sizes);
bool is_scalar_access(const Op *op);
AffList access_subscripts(const Op *op);
/* True if one may write what the other touches. */
bool ops_conflict(Op *a, Op *b);

/* support.c: why the device cannot run the op or something in it, or NULL if it can. */
const char *device_objection(const Job *job, const Op *root);
/* A buffer inside it that is too large for each thread to have one, or NULL. */
const Op *large_temporary(const Op *root);
/* True for an access that may be out of bounds, or a division that may be by zero. */
bool is_checked(const Op *op);
/* True for a load whose subscripts, or whether it runs at all, may depend on other loads. */
bool depends_on_data(const Op *op, const Op *root);
/* True for the math functions that are no instruction. */
bool calls_library(const Op *op);

/* enclose.c: puts a run of ops in a loop of one trip, so that they are a nest like any other. */
Op *enclose_ops(Op *first, Op *last);
/* True for a load of a value that such a loop left for the host. */
bool is_cell_load(const Op *op);

/* padding.c: brings a sum that skips terms to the form of a contraction. */
bool pad_with_zeros(Op *root, int depth);
/* The conditions, beyond the facts, under which an affine.load is in bounds. */
AffList unproved_bounds(const Op *load, Facts facts);

/* triangle.c: a copy, just before it, whose loops are rectangular. NULL if it is no triangle. */
Op *copy_as_box(Op *root);

/* fold.c */

/* How the values that a chain of loops carries can be computed in pieces. */
typedef struct {
    /* One for each. OP_SELECT marks the members of a selection, such as a maximum and its index:
     * they all take new values when `test` finds a better key. */
    LIST(OpKind) combiners;
    const Op *test;       /* NULL without a selection */
    int key, key_operand; /* which carried value the test reads, and as which operand */
    bool keeps_when_true;
    bool is_scan; /* something else sees the running values */
} Fold;
/* False if there is no such way that `job` allows. */
bool find_fold(const Job *job, OpList chain, Fold *fold);

/* contraction.c */

/* result = fold(result, f(a[rows, sum], b[sum, columns])), as the band's body holds it. */
typedef struct {
    OpList sum;
    Value *operands[2];
    uint64_t loops[2]; /* for each operand, a bit for each depth of the band that it varies with */
} Contraction;
/* The first chain of loops in the body of a band of this depth, if it only updates one value. */
bool find_sum(Op *root, int depth, OpList *sum);
bool find_contraction(Op *root, int depth, Contraction *found);
void contraction_swap(Contraction *c);

/* A nest whose band is parallel, while its plan is being made. */
typedef struct {
    const Job *job;
    Context *ctx;
    const GpuTarget *target;
    Nest analysis;
    OpList band;
    GpuPlan plan;
} Planner;

/* measure.c */

/* Of all the loops together; DYNAMIC if that is not known. */
int64_t trip_count(OpList loops);
/* The same, with a guess for what is not known. */
double trip_estimate(OpList loops);
/* How well the accesses coalesce when neighbouring threads differ in this loop; 0 if none does. */
int64_t contiguity(AccessList accesses, const Op *loop);
/* The opposite: the weight of the accesses for which neighbours would be far apart. */
int64_t scatter(AccessList accesses, const Op *loop);
/* The iterations to take singly so that the most accesses of those that follow are aligned. */
int64_t best_head(AccessList accesses, const Op *loop);
/* `depths`, with the one of the most contiguous of those loops moved to the end. */
IntList fastest_last(AccessList accesses, OpList loops, IntList depths);
IntList first_depths(Context *ctx, int count);
/* Such as "%i, %j". */
const char *name_loops(OpList loops);

/* plan_tiles.c and plan_teams.c. They fill in the plan, and say what it is. NULL: no contraction.
 */
const char *plan_tiles(Planner *p);
const char *plan_teams(Planner *p);
/* The loops from `loop` in that can be shared out among threads, perhaps none. */
OpList spreadable_loops(const Job *job, const Nest *analysis, Op *loop, Fold *fold);

#endif
