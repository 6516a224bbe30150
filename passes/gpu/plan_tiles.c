/* passes/gpu/plan_tiles.c: plans a contraction: which loops are rows and columns, how each operand
 * is read, and the tile and the split of the sum that a small model of the device finds quickest.
 */
#include "passes/analysis/band.h"
#include "passes/gpu/plan.h"

#include <math.h>

enum { ROWS, COLUMNS, SMALLEST_SIDE = 8, MOST_SPLITS = 16, LONG_EPILOGUE = 24 /* ops */ };

typedef struct {
    int tile[2], registers[2];
    int resident; /* blocks that fit on a multiprocessor */
    double rate;  /* the share of its multiply-adds that a full multiprocessor then reaches */
} Shape;

static const Shape shapes[] = {
    {{128, 128}, {8, 8}, 2, 0.70}, {{128, 64}, {8, 8}, 3, 0.66}, {{64, 128}, {8, 8}, 3, 0.66},
    {{64, 64}, {8, 4}, 4, 0.56},   {{128, 32}, {8, 4}, 4, 0.50}, {{32, 128}, {4, 8}, 4, 0.50},
    {{32, 32}, {4, 4}, 8, 0.35},
};

typedef struct {
    double batch, sides[2], terms;
    int64_t operand_bytes[2], result_bytes;
    bool may_split;
} Sizes;

static int threads_of(const Shape *shape) {
    return shape->tile[ROWS] / shape->registers[ROWS] * shape->tile[COLUMNS] /
           shape->registers[COLUMNS];
}

/* The terms in a slice, or 0 if the shape does not fit the device. */
static int depth_for(const Planner *p, const Shape *shape, const Sizes *sizes) {
    enum { MOST_RESULT_BYTES = 256, PADDING = 4 };
    int64_t per_term = 0;
    for (int s = ROWS; s <= COLUMNS; s++)
        per_term += (int64_t)2 * (shape->tile[s] + PADDING) * sizes->operand_bytes[s];
    if (max64(shape->tile[ROWS], shape->tile[COLUMNS]) > p->target->largest_tile ||
        sizes->result_bytes * shape->registers[ROWS] * shape->registers[COLUMNS] >
            MOST_RESULT_BYTES)
        return 0;
    if (16 * per_term <= p->target->shared_bytes && sizes->terms > 16)
        return 16;
    return 8 * per_term <= p->target->shared_bytes ? 8 : 0;
}

static double count_tiles(const Shape *shape, const Sizes *sizes) {
    return sizes->batch * ceil(sizes->sides[ROWS] / shape->tile[ROWS]) *
           ceil(sizes->sides[COLUMNS] / shape->tile[COLUMNS]);
}

/* In cycles, for the busiest multiprocessor. */
static double predict(const Planner *p, const Shape *shape, const Sizes *sizes, int splits) {
    const double lanes = 128;            /* multiply-adds in a cycle */
    const double ends = 24;              /* a tile's start and finish, in terms of the sum */
    const double launch = 5000;          /* of the kernel that joins the splits... */
    const double joined_per_cycle = 200; /* ...and the partial results that pass through it */
    double blocks = ceil(count_tiles(shape, sizes) * splits / p->target->processors);
    double warps = fmin(blocks, shape->resident) * threads_of(shape) / 32;
    double busy = fmin(1, 0.4 + 0.05 * warps); /* few warps leave latencies exposed */
    double work = (double)shape->tile[ROWS] * shape->tile[COLUMNS] * (sizes->terms / splits + ends);
    double results = sizes->batch * sizes->sides[ROWS] * sizes->sides[COLUMNS];
    return blocks * work / (lanes * shape->rate * busy) +
           (splits > 1 ? launch + results * splits / joined_per_cycle : 0);
}

static bool choose_shape(Planner *p, const Sizes *sizes) {
    double best = INFINITY;
    for (const Shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        int depth = depth_for(p, shape, sizes);
        for (int splits = 1; depth && splits <= (sizes->may_split ? MOST_SPLITS : 1); splits++) {
            double cycles = predict(p, shape, sizes, splits);
            if (cycles >= best)
                continue;
            best = cycles;
            p->plan.tile = p->plan.registers = (IntList){0};
            for (int s = ROWS; s <= COLUMNS; s++) {
                LIST_PUSH(p->ctx, p->plan.tile, shape->tile[s]);
                LIST_PUSH(p->ctx, p->plan.registers, shape->registers[s]);
            }
            LIST_PUSH(p->ctx, p->plan.tile, depth);
            p->plan.resident = shape->resident;
            p->plan.splits = splits;
            p->plan.teams = splits > 1 ? splits * (int64_t)count_tiles(shape, sizes) : 1;
        }
    }
    return best < INFINITY;
}

static IntList depths_in(const Planner *p, uint64_t loops) {
    IntList depths = {0};
    for (int i = 0; i < p->band.count; i++)
        if (loops >> i & 1)
            LIST_PUSH(p->ctx, depths, i);
    return depths;
}

/* The accesses inside the sum, or outside it, that vary with one of these loops. */
static AccessList accesses_on(const Planner *p, const Op *sum, bool inside, IntList depths) {
    AccessList found = {0};
    for (int i = 0; i < p->analysis.accesses.count; i++) {
        const Access *access = &p->analysis.accesses.at[i];
        bool varies = false;
        for (int j = 0; j < depths.count; j++)
            varies |= affs_use(access->subscripts, loop_iv(p->band.at[depths.at[j]]));
        if (varies && op_contains(sum, access->op) == inside && (inside || access->is_write))
            LIST_PUSH(p->ctx, found, *access);
    }
    return found;
}

static int64_t lanes_along(AccessList accesses, Op *loop) {
    int64_t trips = trip_count(LIST_OF(OpList, Op *, loop));
    bool is_unit = accesses.count && access_stride(accesses.at, loop_iv(loop)) == 1;
    return is_unit && (trips == DYNAMIC || trips % MAX_LANES == 0) ? MAX_LANES : 1;
}

static void plan_operand(Planner *p, AccessList loads, Op *last_of_side, Op *last_of_sum,
                         bool is_flattened) {
    bool along_sum = contiguity(loads, last_of_sum) > contiguity(loads, last_of_side);
    /* Single elements along a sum of several loops would have each thread track many rows. */
    along_sum &= !is_flattened || lanes_along(loads, last_of_sum) > 1;
    LIST_PUSH(p->ctx, p->plan.along_sum, along_sum);
    LIST_PUSH(p->ctx, p->plan.operand_lanes,
              lanes_along(loads, along_sum ? last_of_sum : last_of_side));
}

static bool has_short_epilogue(const Op *sum) {
    int ops = 0;
    FOR_EACH_OP(op, sum->block) {
        if (op != sum && (op->kind == OP_AFFINE_FOR || contains_loop(op)))
            return false;
        for (const Op *inner = op; op != sum && inner; inner = op_walk_next(inner, op))
            ops += calls_library(inner) ? LONG_EPILOGUE : 1;
    }
    return ops < LONG_EPILOGUE;
}

/* The columns are the side along which the results are contiguous. */
static void find_sides(const Planner *p, Contraction *c, AccessList stores, IntList sides[2]) {
    IntList own = fastest_last(stores, p->band, depths_in(p, c->loops[ROWS] ^ c->loops[COLUMNS]));
    if (c->loops[ROWS] >> LIST_LAST(own) & 1)
        contraction_swap(c);
    IntList rows = depths_in(p, c->loops[ROWS] & ~c->loops[COLUMNS]);
    sides[ROWS] = fastest_last(accesses_on(p, c->sum.at[0], true, rows), p->band, rows);
    sides[COLUMNS] =
        fastest_last(stores, p->band, depths_in(p, c->loops[COLUMNS] & ~c->loops[ROWS]));
}

static const char *describe(const Planner *p, const Contraction *c, const IntList sides[2]) {
    const int64_t *tile = p->plan.tile.at, *registers = p->plan.registers.at;
    const char *split = p->plan.splits > 1 ? arena_format(p->ctx, ", and the sum split %d ways",
                                                          (int)p->plan.splits)
                                           : "";
    return arena_format(p->ctx,
                        "a contraction of rows %s and columns %s over %s; %dx%dx%d tiles in shared "
                        "memory, %dx%d in registers%s",
                        name_loops(ops_in_order(p->band, sides[ROWS])),
                        name_loops(ops_in_order(p->band, sides[COLUMNS])), name_loops(c->sum),
                        (int)tile[0], (int)tile[1], (int)tile[2], (int)registers[0],
                        (int)registers[1], split);
}

const char *plan_tiles(Planner *p) {
    GpuPlan *plan = &p->plan, sum_plan = PLAIN_PLAN;
    Contraction c;
    if (!find_contraction(p->band.at[0], p->band.count, &c))
        return NULL;
    Op *sum = c.sum.at[0];
    IntList every = first_depths(p->ctx, p->band.count), sides[2];
    AccessList stores = accesses_on(p, sum, false, every);
    find_sides(p, &c, stores, sides);
    IntList batch = depths_in(p, ~(c.loops[ROWS] ^ c.loops[COLUMNS]));

    Fold fold;
    bool is_order_free = find_fold(p->job, c.sum, &fold) && !fold.test && !fold.is_scan;
    Sizes sizes = {trip_estimate(ops_in_order(p->band, batch)), .terms = trip_estimate(c.sum),
                   .result_bytes = type_byte_size(sum->results->type),
                   .may_split = is_order_free && trip_count(p->band) != DYNAMIC};
    for (int s = ROWS; s <= COLUMNS; s++) {
        sizes.sides[s] = trip_estimate(ops_in_order(p->band, sides[s]));
        sizes.operand_bytes[s] = type_byte_size(c.operands[s]->type);
    }
    if (fmin(sizes.sides[ROWS], sizes.sides[COLUMNS]) < SMALLEST_SIDE || !choose_shape(p, &sizes))
        return NULL;

    sum_plan.order = first_depths(p->ctx, c.sum.count);
    if (is_order_free)
        sum_plan.order = fastest_last(accesses_on(p, sum, true, every), c.sum, sum_plan.order);
    plan_write(sum, ATTR_SPREAD, &sum_plan);
    plan->order = batch;
    for (int s = ROWS; s <= COLUMNS; s++) {
        LIST_APPEND(p->ctx, plan->order, sides[s]);
        LIST_PUSH(p->ctx, plan->sides, sides[s].count);
        plan_operand(p, accesses_on(p, sum, true, sides[s]), p->band.at[LIST_LAST(sides[s])],
                     c.sum.at[LIST_LAST(sum_plan.order)], c.sum.count > 1);
    }
    plan->lanes = lanes_along(stores, p->band.at[LIST_LAST(plan->order)]);
    if (plan->splits > 1 || has_short_epilogue(sum))
        plan->unroll = plan->registers.at[ROWS] * plan->registers.at[COLUMNS] / plan->lanes;
    return describe(p, &c, sides);
}
