/* passes/gpu/kernel.h: the tools with which a planned nest is rebuilt as kernels. */
#ifndef WEFT_PASSES_GPU_KERNEL_H
#define WEFT_PASSES_GPU_KERNEL_H

#include "passes/gpu/plan.h"
#include "passes/lower/lower.h"

/* index.c: subscripts are worked out as Affs, whose variables may be any index value, and emitted
 * as arith ops, on the host or in a kernel. */
Value *index_value(Builder *b, Aff a);
Aff index_times(Builder *b, Aff a, Aff c);
/* These three take operands that are not negative. */
Aff index_quotient(Builder *b, Aff a, Aff divisor);
Aff index_remainder(Builder *b, Aff a, Aff divisor);
Aff index_ceil_quotient(Builder *b, Aff a, Aff divisor);
Aff index_least(Builder *b, Aff a, Aff c);
Aff index_greatest(Builder *b, Aff a, Aff c);
Value *index_less(Builder *b, Aff a, Aff c);
Value *index_equal(Builder *b, Aff a, Aff c);
Aff index_choose(Builder *b, Value *condition, Aff if_true, Aff if_false);
/* Either condition may be NULL, which is true. */
Value *conjoin(Builder *b, Value *first, Value *second);
/* Enters the body of a new scf.for, which leave_yielding() ends. */
Op *enter_range(Builder *b, Aff begin, Aff end, Aff step, ValueList inits);
/* Runs the statement that follows with the builder inside an scf.if, unless `condition` is NULL. */
#define BUILD_WHEN(b, condition) BUILD_WHEN_AT(b, condition, __LINE__)
#define BUILD_WHEN_AT(b, condition, line) BUILD_WHEN_AS(b, condition, line)
#define BUILD_WHEN_AS(b, condition, line)                                                          \
    for (int when##line = enter_when(b, condition); when##line;                                    \
         when##line = leave_when(b, when##line))
int enter_when(Builder *b, Value *condition);
int leave_when(Builder *b, int entered);

/* A planned nest, and the host code that is taking its place. */
typedef struct {
    const Job *job;
    Context *ctx;
    Op *root;
    GpuPlan plan;
    OpList band; /* in the plan's order */
    OpList body;
    Builder host;
    Map strides, origins; /* of each memref, once they have been asked for */
    OpList checked;       /* the ops that may fault... */
    Value *records;       /* ...and the buffer in which kernels say that they did */
} GpuNest;

/* What the nest's values are in one of the iterations that a thread runs. */
typedef struct Scope {
    const struct Scope *outer;
    Map values;  /* to a Value */
    Map indices; /* to an Aff */
} Scope;

/* Independent iterations whose ops are emitted side by side, so that accesses can be wide. */
typedef struct {
    Scope *at[MAX_LANES];
    int count;
    Value *iv;    /* what they differ in: it counts up from lane to lane */
    int64_t head; /* its loop's iterations before the first group of lanes */
} Lanes;

typedef struct {
    GpuNest *nest;
    Context *ctx;
    Builder b;
    Op *func;
    int threads;
    bool is_wide;       /* it may use wide accesses, and ask for what they need */
    AffList multiples;  /* of the host's values: each must be a multiple of... */
    IntList divisors;   /* ...this, or the kernel cannot be used */
    ValueList captured; /* the host's values that it uses */
    Map stand_ins, written;
    Value *is_real; /* false in a thread whose results are not used; NULL if there is none */
} Kernel;

/* kernel.c */

/* Fills a kernel, with its builder. */
typedef void KernelBody(Kernel *k, const void *data);
typedef struct {
    const char *role; /* starts the kernel's name */
    Aff blocks;
    int threads, resident_blocks;
    KernelBody *body;
    const void *data;
} Launch;
/* If the kernel asks for aligned data, it is built a second time, not wide, for all other data. */
void launch_kernel(GpuNest *nest, Launch launch);
Value *kernel_capture(Kernel *k, Value *host);
Aff kernel_capture_index(Kernel *k, Aff host);
void kernel_require_multiple(Kernel *k, Aff host, int64_t divisor);
Aff kernel_index(Kernel *k, OpKind kind);
void kernel_barrier(Kernel *k);
/* In shared memory, or private to the thread. */
Value *kernel_array(Kernel *k, const Type *element, int64_t size, bool is_shared);
/* The distance of an access from its memref's first element, in the nest's own values. */
Aff access_offset(GpuNest *nest, const Op *access);
/* Where the memref's first element is, in bytes, as the host computes it. */
Aff memref_address(GpuNest *nest, Value *memref);

/* How many of `count` adjacent elements one access can move. */
int access_width(const Type *element, int count);
/* Accesses to a kernel's flat buffers. If `is_wide`, the offset is aligned to that width. */
ValueList load_elements(Kernel *k, Value *buffer, Aff offset, int count, bool is_wide);
void store_elements(Kernel *k, ValueList values, Value *buffer, Aff offset, bool is_wide);
Value *kernel_buffer(Kernel *k, Value *host, bool is_written);

/* clone.c */

/* `count` new scopes inside `outer`'s, or inside its only one. With NULL they are outermost. */
Lanes lanes_inside(Kernel *k, const Lanes *outer, int count);
Lanes single_lane(Lanes lanes, int index);
void bind_one(Kernel *k, Scope *scope, const Value *source, Value *value);
void bind_all(Kernel *k, Scope *scope, ValueList sources, ValueList values);
/* `all` holds one run of values for each lane. */
void bind_lanes(Kernel *k, Lanes lanes, ValueList sources, ValueList all);
void bind_index(Kernel *k, Scope *scope, const Value *source, Aff index);
/* The value in each lane. If the nest defines it and it has no copy yet, it is cloned first. */
ValueList lanes_value(Kernel *k, Lanes lanes, Value *source);
ValueList scope_values(Kernel *k, Scope *scope, ValueList sources);
Aff scope_index(Kernel *k, Scope *scope, Aff source);
/* `kind` is OP_AFFINE_MIN or OP_AFFINE_MAX. */
Aff scope_extremum(Kernel *k, Scope *scope, OpKind kind, AffList affs);
void clone_op(Kernel *k, Lanes lanes, const Op *op);
void clone_ops(Kernel *k, Lanes lanes, OpList ops);

/* faults.c. The nest's launches go between these two. */
void faults_begin(GpuNest *nest);
void faults_end(GpuNest *nest);
bool needs_test(const Kernel *k, const Op *access);
/* Enters the branch of a new scf.if in which it is safe. The if has the access's results. */
void enter_tested_access(Kernel *k, Scope *scope, const Op *op);
/* A divisor that is never 0. */
Value *checked_divisor(Kernel *k, const Op *op, Value *divisor);

/* outputs.c: goes before the nest's launches. */
void mark_filled_outputs(GpuNest *nest);

/* space.c */

/* Rectangular loops as one range of points. A point is a group of `lanes` iterations of the last.
 */
typedef struct {
    OpList loops;
    AffList lower, count;
    int lanes;
    int64_t head; /* iterations of the last loop that come before the space */
} Space;
/* In the kernel, or on the host if `k` is NULL. */
Space space_of(GpuNest *nest, Kernel *k, Scope *scope, OpList loops);
Aff space_size(Builder *b, Space space);
/* The iterations that make whole groups of `lanes`. */
Space space_groups(Builder *b, Space space, int lanes);
/* The last loop's iterations before the plan's groups, in them, and after them. */
typedef enum { PART_HEAD, PART_GROUPS, PART_TAIL, PART_COUNT } Part;
Space space_part(Builder *b, Space space, const GpuPlan *plan, Part part);
/* Binds the induction variables in each lane. */
void space_place(Kernel *k, Space space, Aff point, Lanes *lanes);

/* team.c: folds across the threads of a team. A state has a value for each that the loops carry
 * and, with a selection, the position at which that was made. */
typedef struct {
    OpList loops; /* as they are nested */
    GpuPlan plan;
    Fold fold;
    const Type *position; /* NULL without a selection */
} Spread;
Spread spread_of(const GpuNest *nest, Op *loop);
/* What an empty piece of the loops gives. */
ValueList state_identity(Kernel *k, const Spread *spread, ValueList inits);
ValueList state_combine(Kernel *k, const Spread *spread, ValueList first, ValueList second);
ValueList state_choose(Kernel *k, Value *condition, ValueList if_true, ValueList if_false);
/* The loops' results, from the state of all their iterations. */
ValueList state_results(Kernel *k, const Spread *spread, ValueList inits, ValueList state);
/* Runs the innermost body in each lane, on the lanes' states end to end, and returns the new ones.
 * Without `effects`, it runs only what the states need. */
ValueList state_advance(Kernel *k, const Spread *spread, Lanes lanes, ValueList states,
                        bool effects);
/* One buffer for each value. */
void state_store(Kernel *k, ValueList state, ValueList buffers, Aff offset);
ValueList state_load(Kernel *k, ValueList buffers, Aff offset);

typedef struct {
    ValueList total, before; /* of the whole team, and of its lower ranks */
} TeamFold;
/* Folds each `total`, at first the thread's own, across a team of `size`. Every thread of the block
 * must get here. */
void team_fold(Kernel *k, int size, const Spread *spread, ValueList identity, TeamFold *folds,
               int count);

/* The states of a split loop, one for each split and point, with the points adjacent. */
typedef struct {
    Aff splits, points; /* the host's */
    ValueList buffers;
} Partials;
/* `teams` is how many there would be without splitting. */
Aff count_splits(GpuNest *nest, Aff teams);
Partials partials_create(GpuNest *nest, const Spread *spread, Aff points, Aff splits);
ValueList partials_in(Kernel *k, const Partials *partials, bool are_written);
void partials_free(GpuNest *nest, const Partials *partials);

/* Where a thread stands among the teams. */
typedef struct {
    int size;
    Aff rank, split, splits;
    Value *is_active; /* false past the last point, where a team only keeps the others company */
    Lanes point;      /* one lane, with the band's induction variables */
} Team;

/* spread.c: a team's share of a spread loop. */
/* This thread's part of it, as a state; for a scan, without its effects. */
ValueList spread_reduce(Kernel *k, const Team *team, const Spread *spread, ValueList identity);
/* Runs the team's stretch of a scan from the values `carry`, and returns those at its end. */
ValueList spread_scan(Kernel *k, const Team *team, const Spread *spread, ValueList carry);

/* threads.c */
void launch_teams(GpuNest *nest);
/* The launch that combines partial results and runs the rest of the band's body. It frees them. */
void launch_finish(GpuNest *nest, const Spread *spread, const Partials *partials);

/* tiles.c */
void launch_contraction(GpuNest *nest);

#endif
