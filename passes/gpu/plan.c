/* passes/gpu/plan.c: chooses the nests that run on the GPU, and leaves a plan on each.
 *
 * A loop that carries nothing heads a band. One that carries only a fold is enclosed, with the
 * scalar ops around it, in a band of one point. Any other stays on the host, and launches what is
 * inside it if all of that can be mapped: a part left on the CPU would drag the data back on every
 * trip. */
#include "passes/gpu/plan.h"
#include "passes/analysis/band.h"

typedef enum { ON_CPU, AS_BAND, AS_FOLD, AS_HOST_LOOP } Placement;

static int loop_depth(const Op *root) {
    int deepest = 0;
    OpList ops = child_ops(root);
    for (int i = 0; i < ops.count; i++)
        deepest = (int)max64(deepest, loop_depth(ops.at[i]));
    return deepest + (root->kind == OP_AFFINE_FOR);
}

/* The iterations that one thread is known to run, if `shared` loops from the root are shared out.
 */
static double known_serial_trips(Op *root, int shared) {
    double inside = 0;
    OpList ops = child_ops(root);
    for (int i = 0; i < ops.count; i++)
        inside += known_serial_trips(ops.at[i], shared - (root->kind == OP_AFFINE_FOR));
    if (root->kind != OP_AFFINE_FOR || shared > 0)
        return inside;
    GpuPlan spread = plan_read(root, ATTR_SPREAD);
    if (spread.order.count)
        return known_serial_trips(root, spread.order.count);
    int64_t trips = trip_count(LIST_OF(OpList, Op *, root));
    return (double)max64(trips, 1) * (1 + inside);
}

static Placement place_loop(const Job *job, Op *loop, int host_depth, const char **reason);

/* True if every loop in the op's blocks has a place other than the CPU, and there is one. */
static bool maps_throughout(const Job *job, const Op *parent, int host_depth) {
    OpList ops = child_ops(parent);
    for (int i = 0; i < ops.count; i++) {
        Op *op = ops.at[i];
        const char *reason;
        if (op->kind == OP_AFFINE_FOR ? place_loop(job, op, host_depth, &reason) == ON_CPU
                                      : contains_loop(op) && !maps_throughout(job, op, host_depth))
            return false;
    }
    return contains_loop(parent);
}

static bool maps_anything(const Job *job, const Op *parent) {
    OpList ops = child_ops(parent);
    for (int i = 0; i < ops.count; i++) {
        Op *op = ops.at[i];
        const char *reason;
        if (op->kind == OP_AFFINE_FOR
                ? !device_objection(job, op) && place_loop(job, op, 0, &reason) != ON_CPU
                : op->kind != OP_SCF_FOR && maps_anything(job, op))
            return true;
    }
    return false;
}

static const char *why_sequential(const Nest *analysis, const Op *loop) {
    const Dependence *dependence = carried_dependence(analysis, loop, false);
    if (analysis->obstacle)
        return analysis->obstacle;
    return dependence ? describe_dependence(dependence, dependence->level)
                      : "it carries a value that must be computed in order";
}

/* A launch costs microseconds, so under two host loops it must replace two loops of its own. */
static Placement place_loop(const Job *job, Op *loop, int host_depth, const char **reason) {
    Nest analysis = analyze_nest(loop);
    Fold fold;
    *reason = why_sequential(&analysis, loop);
    if (loop_depth(loop) < host_depth)
        return ON_CPU;
    const Op *temporary = large_temporary(loop);
    if (temporary) {
        *reason = arena_format(job->ctx,
                               "the buffer of line %d is too large for each thread to have its own",
                               temporary->loc.line);
        return maps_throughout(job, loop, host_depth + 1) ? AS_HOST_LOOP : ON_CPU;
    }
    OpList band = parallel_band(loop, &analysis);
    if (band.count && (trip_count(band) != 1 || !contains_loop(LIST_LAST(band))))
        return AS_BAND;
    if (loop->result_count && spreadable_loops(job, &analysis, loop, &fold).count)
        return AS_FOLD;
    return maps_throughout(job, loop, host_depth + 1) ? AS_HOST_LOOP : ON_CPU;
}

static void clear_plans(Op *root) {
    WALK(op, root) {
        op_set_attr(op, ATTR_GPU, NULL);
        op_set_attr(op, ATTR_SPREAD, NULL);
    }
}

static void leave_on_cpu(const Op *loop, const char *reason) {
    diag_remark(loop->ctx, loop->loc, "loop %s runs on the CPU: %s", value_label(loop_iv(loop)),
                reason);
}

/* Starts the plan afresh. NULL if the nest is no contraction. */
static const char *plan_as_contraction(Planner *p, const Job *job, Op *root) {
    *p = (Planner){job, job->ctx, gpu_target(job), analyze_nest(root), .plan = PLAIN_PLAN};
    p->band = parallel_band(root, &p->analysis);
    if (p->band.count && pad_with_zeros(root, p->band.count))
        p->analysis = analyze_nest(root);
    return p->band.count ? plan_tiles(p) : NULL;
}

static void plan_band(const Job *job, Op *written) {
    Planner p;
    Op *box = copy_as_box(written);
    const char *summary = box ? plan_as_contraction(&p, job, box) : NULL;
    Op *root = summary ? box : written;
    if (box)
        op_erase(summary ? written : box);
    summary = summary ? summary : plan_as_contraction(&p, job, root);
    summary = summary ? summary : plan_teams(&p);
    if (!p.plan.tile.count &&
        known_serial_trips(root, p.band.count) > (double)p.target->longest_loop) {
        clear_plans(root);
        leave_on_cpu(root, "one thread would loop for longer than some Vulkan drivers allow");
        return;
    }
    plan_write(root, ATTR_GPU, &p.plan);
    diag_remark(job->ctx, root->loc, "on the GPU: %s", summary);
}

/* The ops between the loops of one block that are waiting to be enclosed. */
typedef struct {
    const Job *job;
    bool wants_scalars; /* false if the data they touch is on the host anyway */
    Op *first, *last;
    bool has_fold, touches_memory, writes;
} Run;

static void close_run(Run *run) {
    if (run->has_fold || (run->touches_memory && run->wants_scalars))
        plan_band(run->job, enclose_ops(run->first, run->last));
    *run = (Run){run->job, run->wants_scalars, .first = NULL};
}

static void extend_run(Run *run, Op *op) {
    for (Op *start = op; !run->first; start = start->prev)
        run->first = start->prev && is_cell_load(start->prev) ? NULL : start;
    run->last = op;
    run->touches_memory |= (op_effects(op) & (READS | WRITES)) && !is_cell_load(op);
    run->writes |= op_effects(op) & WRITES;
}

static void plan_block(const Job *job, const Block *block, int host_depth);

static void plan_inside(const Job *job, const Op *op, int host_depth) {
    for (int r = 0; r < op->region_count; r++)
        if (op_block(op, r))
            plan_block(job, op_block(op, r), host_depth);
}

static void plan_loop(Run *run, Op *loop, int host_depth) {
    const Job *job = run->job;
    const char *reason = device_objection(job, loop);
    Placement placement = reason ? ON_CPU : place_loop(job, loop, host_depth, &reason);
    if (placement != AS_FOLD || run->has_fold || run->writes)
        close_run(run);
    if (placement == AS_FOLD) {
        extend_run(run, loop);
        run->has_fold = true;
    } else if (placement == AS_BAND) {
        plan_band(job, loop);
    } else if (placement == AS_HOST_LOOP) {
        diag_remark(job->ctx, loop->loc,
                    "loop %s stays on the host and launches its body, since %s",
                    value_label(loop_iv(loop)), reason);
        plan_inside(job, loop, host_depth + 1);
    } else {
        leave_on_cpu(loop, reason);
    }
}

static void plan_block(const Job *job, const Block *block, int host_depth) {
    Run run = {job, host_depth || maps_anything(job, block->region->op), .first = NULL};
    OpList ops = block_ops(block);
    for (int i = 0; i < ops.count; i++) {
        Op *op = ops.at[i];
        if (op->kind == OP_AFFINE_FOR) {
            plan_loop(&run, op, host_depth);
        } else if (contains_loop(op) || (op_effects(op) & ALLOCATES) || device_objection(job, op)) {
            close_run(&run);
            if (op->kind == OP_AFFINE_IF || op->kind == OP_SCF_IF)
                plan_inside(job, op, host_depth);
        } else {
            extend_run(&run, op);
        }
    }
    close_run(&run);
}

bool pass_gpu_plan(const Job *job, Op *func) {
    clear_plans(func);
    if (!op_attr(func, ATTR_IN_BOUNDS) || job->target.device == DEVICE_CPU)
        return false;
    plan_block(job, op_body(func), 0);
    return true;
}
