/* passes/plan/threads.c: chooses the tasks that threads share. Only parallel axes are ever split,
 * so the number of threads cannot change a result. */
#include "passes/plan/plan.h"
#include "passes/rewrite/edit.h"

#include <math.h>

#define SMALLEST_TASK_CYCLES 12e3 /* a few times what it costs to wake a thread */
#define USUAL_TASK_CYCLES 60e3    /* where sizes are unknown */
#define GOOD_BALANCE 0.95
enum {
    USUAL_SHARED_ROWS = 192,
    USUAL_SHARED_COLUMNS = 64,
    SHORT_ROW = 64,
    TASKS_PER_THREAD = 8,
    SHALLOW_PRODUCT = 128,
    ROWS_WORTH_A_COPY = 8,     /* packing takes as long as this many rows of the product */
    SHORTEST_SHARED_ROW = 4096 /* bytes */
};

static int64_t block_of(const Plan *plan, int axis) {
    return plan->blocks[axis] ? plan->blocks[axis] : plan->model->axes[axis].extent;
}

static double task_count(const Plan *plan, AxisSet axes) {
    double count = 1;
    for (int i = 0; i < plan->model->axis_count; i++)
        if (has_axis(axes, i))
            count *= (double)ceil_div(plan->model->axes[i].extent, block_of(plan, i));
    return count;
}

/* The share of the threads' time that is spent working, if the largest tasks set the pace. */
static double balance(const Plan *plan, AxisSet axes) {
    double threads = plan->model->job->target.threads, largest = 1;
    for (int i = 0; i < plan->model->axis_count; i++)
        largest *=
            has_axis(axes, i) ? (double)min64(block_of(plan, i), plan->model->axes[i].extent) : 1;
    return axes_extent(plan->model, axes) /
           (ceil(task_count(plan, axes) / threads) * threads * largest);
}

static AxisSet packed_axes(const Plan *plan) {
    const Model *model = plan->model;
    AxisSet axes = plan->swept ? plan->swept->axes : 0;
    FOR_EACH_STREAM(s, model)
        if (has_axis(s->axes, plan->tile.vector_axis) && is_packed(model, &plan->tile, s))
            axes |= s->axes;
    return plan->is_plain ? 0 : axes;
}

/* Where memory sets the pace, cores that share short rows prefetch one another's lines away. */
static bool leaves_short_rows(const Plan *plan, int axis, int64_t block) {
    const Model *model = plan->model;
    double work = 0;
    for (int i = 0; i < model->work.count; i++)
        work += model->work.at[i].cost;
    FOR_EACH_STREAM(s, model)
        if (work <= model->streams.count && s->strides[axis] == 1 &&
            axes_extent(model, model->all & ~s->axes) == 1 && s->axes != axis_bit(axis) &&
            block * s->element_bytes < SHORTEST_SHARED_ROW && !model->job->tiny_tiles)
            return true;
    return false;
}

/* Removes the axis that moves the arrays furthest. Nests that cut that one cut their arrays alike,
 * whatever their written order, so each thread finds its part in its own cache. */
static int take_widest(const Model *model, AxisSet *axes) {
    int widest = NO_AXIS;
    for (int i = 0; i < model->axis_count; i++)
        if (has_axis(*axes, i) &&
            (widest == NO_AXIS || axis_reach(model, i) > axis_reach(model, widest)))
            widest = i;
    *axes &= ~axis_bit(widest);
    return widest;
}

/* Makes the widest block that can shrink a little smaller; false if none can. */
static bool split_one(Plan *plan, AxisSet axes) {
    while (axes) {
        int i = take_widest(plan->model, &axes);
        int64_t extent = plan->model->axes[i].extent, now = block_of(plan, i);
        if (even_block(plan, i, extent) >= now)
            continue;
        int64_t count = ceil_div(extent, now) + 1;
        while (even_block(plan, i, count) >= now)
            count += 1 + count / 8;
        if (leaves_short_rows(plan, i, even_block(plan, i, count)))
            continue;
        plan->blocks[i] = even_block(plan, i, count);
        return true;
    }
    return false;
}

/* In a sequential loop, what one step leaves in a core's cache the next may want on another. */
static double smallest_task(const Model *model) {
    bool is_repeated = model->first || op_enclosing(model->nest->root, OP_AFFINE_FOR);
    return model->job->tiny_tiles ? 0 : SMALLEST_TASK_CYCLES * (is_repeated ? 8 : 1);
}

/* The tasks of one loop form a box, so an axis that another of them bounds cannot join them. */
static bool is_bounded_by(const Model *model, int axis, AxisSet others) {
    for (int i = 0; i < axis; i++)
        if (has_axis(others, i) &&
            bounds_use(loop_bounds(model->axes[axis].loop), loop_iv(model->axes[i].loop)))
            return true;
    return false;
}

/* Its blocks then differ in work, and only a good many of them even out. */
static bool is_triangular(const Model *model) {
    for (int i = 0; i < model->axis_count; i++)
        if (is_bounded_by(model, i, model->all))
            return true;
    return false;
}

/* The time that the tasks take, over that of a perfect split. A thread may take whole rows of them.
 */
static double slowdown(const Plan *plan, AxisSet rows, AxisSet columns) {
    double rows_per_copy = axes_extent(plan->model, rows) / task_count(plan, rows);
    return (1 + (columns ? ROWS_WORTH_A_COPY / rows_per_copy : 0)) /
           fmax(balance(plan, rows | columns), balance(plan, rows));
}

/* Each task packs its own columns and reads its own rows, so the longer side is the one to cut. But
 * a shallow product mostly moves its output, and cores that share its rows get in each other's way.
 * More tasks even out better, and so win unless they are clearly slower. */
static void split_until_balanced(Plan *plan, AxisSet axes) {
    const Model *model = plan->model;
    AxisSet columns = axes & packed_axes(plan), rows = axes & ~columns;
    bool is_shallow = axes_extent(model, plan->tile.inner) <= SHALLOW_PRODUCT;
    double smallest = smallest_task(model), least = slowdown(plan, rows, columns),
           fewest = is_triangular(model) ? 4 * model->job->target.threads : 1;
    Plan finer = *plan;
    while ((balance(&finer, axes) < GOOD_BALANCE || task_count(&finer, axes) < fewest) &&
           task_count(&finer, axes) < TASKS_PER_THREAD * model->job->target.threads &&
           plan->tile.cycles / (task_count(&finer, axes) + 1) >= smallest) {
        bool is_wide = axes_extent(model, columns) / task_count(&finer, columns) >
                       axes_extent(model, rows) / task_count(&finer, rows) * (is_shallow ? 8 : 0.5);
        if (!split_one(&finer, is_wide ? columns : rows) &&
            !split_one(&finer, is_wide ? rows : columns))
            return;
        least = fmin(least, slowdown(&finer, rows, columns));
        if (task_count(plan, axes) < fewest ||
            slowdown(&finer, rows, columns) * GOOD_BALANCE <= least)
            *plan = finer;
    }
}

/* Has each call work out its own size; false if the bounds do not allow that. */
static bool test_size(Plan *plan) {
    const Model *model = plan->model;
    Context *ctx = model->job->ctx;
    Aff points = aff_const(1);
    for (int i = 0; i < model->axis_count; i++) {
        Bounds bounds = loop_bounds(model->axes[i].loop);
        Aff extent = aff_sub(bounds.upper.at[0], bounds.lower.at[0]);
        if (!aff_is_known_on_entry(extent) || model->job->tiny_tiles)
            return false;
        points = aff_binary(ctx, ATOM_PRODUCT, points, extent);
    }
    double fewest = 2 * smallest_task(model) / plan->tile.cycles * axes_extent(model, model->all);
    LIST_PUSH(ctx, plan->is_worth_sharing, aff_plus(points, -(int64_t)fewest));
    return true;
}

/* With sizes unknown, tasks get a fixed amount of work. Unless a call can test its size, that is
 * enough to make a small one a single task. */
static void split_by_work(Plan *plan, AxisSet axes) {
    const Model *model = plan->model;
    AxisSet columns = axes & packed_axes(plan);
    bool is_tested = test_size(plan);
    double cycles = is_tested ? SMALLEST_TASK_CYCLES : USUAL_TASK_CYCLES;
    double room = cycles / plan->tile.cycles * axes_extent(model, axes);
    room = model->job->tiny_tiles ? 2 : columns ? USUAL_SHARED_ROWS : room;
    for (int i = model->axis_count - 1; i >= 0; i--) {
        const Axis *axis = &model->axes[i];
        if (!has_axis(axes, i))
            continue;
        double wanted = has_axis(columns, i) ? USUAL_SHARED_COLUMNS * (plan->swept ? 8 : 1)
                                             : fmin(fmax(room, 1), 0x1p24);
        int64_t unit = even_block(plan, i, axis->extent), size = round_up((int64_t)wanted, unit);
        while (leaves_short_rows(plan, i, size))
            size *= 2;
        if (plan->blocks[i] ? size < plan->blocks[i] : !axis->is_exact || size < axis->extent)
            plan->blocks[i] = size;
        int64_t likely =
            axis->is_exact || is_tested ? axis->extent : min64(axis->extent, SHORT_ROW);
        room /= has_axis(columns, i) ? 1 : (double)min64(size, likely);
    }
}

void choose_tasks(Plan *plan) {
    const Model *model = plan->model;
    AxisSet axes = 0;
    bool is_sized = true;
    for (int i = 0; i < model->axis_count; i++) {
        if (!model->axes[i].is_parallel || !model->axes[i].can_tile ||
            has_axis(plan->tile.inner, i) || is_bounded_by(model, i, axes))
            continue;
        axes |= axis_bit(i);
        is_sized &= largest_extent(model->axes[i].loop, model->nest->accesses) != DYNAMIC;
    }
    if (is_sized && !model->job->tiny_tiles && plan->tile.cycles < 2 * smallest_task(model))
        return;
    (is_sized ? split_until_balanced : split_by_work)(plan, axes);
    for (int i = 0; i < model->axis_count; i++)
        plan->threaded |= has_axis(axes, i) && plan->blocks[i] ? axis_bit(i) : 0;
}

/* As if every op were vectorised. */
static double guess_cycles(const Op *parent, AccessList accesses) {
    double cycles = 0;
    for (int r = 0; r < parent->region_count && op_block(parent, r); r++)
        FOR_EACH_OP(op, op_block(parent, r))
            cycles += (op->kind == OP_AFFINE_FOR ? (double)guess_extent(op, accesses) : 1) *
                      (op->region_count ? guess_cycles(op, accesses) : (1 + op_cost(op)) / 16);
    return cycles;
}

int64_t choose_outer_task(const Job *job, Op *loop, AccessList accesses) {
    int64_t extent = guess_extent(loop, accesses), threads = job->target.threads;
    double each = guess_cycles(loop, accesses);
    if (job->tiny_tiles)
        return 2;
    if (largest_extent(loop, accesses) == DYNAMIC)
        return (int64_t)ceil(USUAL_TASK_CYCLES / each);
    if (extent < threads || each * (double)extent < 2 * SMALLEST_TASK_CYCLES)
        return 0;
    return max64(ceil_div(extent, TASKS_PER_THREAD * threads),
                 (int64_t)(SMALLEST_TASK_CYCLES / each));
}
