/* passes/gpu/map.c: replaces each planned nest by kernels and their launches.
 *
 *   affine.for %i = 0 to %n {                 %a, %b = weft.to_device(%A, %B) {written = [1]}
 *     %x = affine.load %A[%i]         =>      gpu.launch_func @kernels::@map blocks(%n ceildiv 256)
 *     affine.store %x, %B[%i]                     threads(256) args(%a, %b, %n)
 *   } {weft.gpu = {order = [0]}}
 *
 * It decides nothing, and trusts the plan. */
#include "passes/gpu/kernel.h"
#include "passes/rewrite/edit.h"

static bool is_power_of_two(int64_t n, int64_t most) {
    return n > 0 && n <= most && !(n & (n - 1));
}

static bool is_permutation(IntList order, int most) {
    uint64_t seen = 0;
    for (int i = 0; i < order.count && order.count <= most && order.count < 64; i++)
        seen |= order.at[i] >= 0 && order.at[i] < order.count ? (uint64_t)1 << order.at[i] : 0;
    return order.count && __builtin_popcountll(seen) == order.count;
}

/* A plan that was written by hand must at least be one that can be built. */
static bool is_well_formed(const Job *job, Op *loop, const char *name, const Op *root) {
    GpuPlan plan = plan_read(loop, name);
    int block = gpu_target(job)->block;
    return loop->kind == OP_AFFINE_FOR &&
           is_permutation(plan.order, loop_chain(loop, root).count) &&
           is_power_of_two(plan.lanes, MAX_LANES) && is_power_of_two(plan.unroll, 64) &&
           is_power_of_two(plan.team, block) && is_power_of_two(plan.finish_team, block) &&
           plan.head >= 0 && plan.head < plan.lanes && plan.splits > 0;
}

static bool can_spread(const Job *job, Op *loop, Op *root) {
    if (!is_well_formed(job, loop, ATTR_SPREAD, root))
        return false;
    GpuPlan plan = plan_read(root, ATTR_GPU);
    OpList loops = op_sublist(loop_chain(loop, root), 0, plan_read(loop, ATTR_SPREAD).order.count);
    return (plan.tile.count && plan.splits == 1) ||
           (loop->result_count ? find_fold(job, loops, &(Fold){0}) : plan.splits == 1);
}

static bool fits_contraction(Op *root) {
    GpuPlan plan = plan_read(root, ATTR_GPU);
    Contraction c;
    if (plan.tile.count != 3 || plan.sides.count != 2 || plan.registers.count != 2 ||
        plan.along_sum.count != 2 || plan.operand_lanes.count != 2 ||
        !find_contraction(root, plan.order.count, &c) ||
        plan_read(c.sum.at[0], ATTR_SPREAD).order.count != c.sum.count)
        return false;
    bool fits = plan.tile.at[2] >= MAX_LANES && is_power_of_two(plan.tile.at[2], 16);
    for (int s = 0; s < 2; s++)
        fits &= plan.sides.at[s] > 0 &&
                plan.sides.at[s] <= plan.order.count - plan.sides.at[0] * s &&
                plan.tile.at[s] >= 32 && is_power_of_two(plan.tile.at[s], 128) &&
                (plan.registers.at[s] == 4 || plan.registers.at[s] == 8) &&
                is_power_of_two(plan.operand_lanes.at[s], MAX_LANES);
    return fits &&
           plan.tile.at[0] * plan.tile.at[1] / (plan.registers.at[0] * plan.registers.at[1]) >=
               max64(plan.tile.at[0], plan.tile.at[1]);
}

static bool can_build(const Job *job, Op *root) {
    bool can = is_well_formed(job, root, ATTR_GPU, root) && !root->result_count &&
               !device_objection(job, root) && !large_temporary(root);
    OpList spread = ops_with_attr(root, ATTR_SPREAD);
    for (int i = 0; i < spread.count; i++)
        can &= can_spread(job, spread.at[i], root);
    can = can && (!plan_read(root, ATTR_GPU).tile.count || fits_contraction(root));
    return can || diag_error(job->ctx, root->loc, "this loop cannot take its " ATTR_GPU " plan");
}

bool pass_gpu_map(const Job *job, Op *func) {
    OpList roots = ops_with_attr(func, ATTR_GPU);
    for (int i = 0; i < roots.count && can_build(job, roots.at[i]); i++) {
        Op *root = roots.at[i];
        GpuNest nest = {job, job->ctx, root, plan_read(root, ATTR_GPU),
                        .host = builder_before(root)};
        nest.band = ops_in_order(loop_chain(root, root), nest.plan.order);
        nest.body = band_body(root, nest.band.count);
        mark_filled_outputs(&nest);
        faults_begin(&nest);
        if (nest.plan.tile.count)
            launch_contraction(&nest);
        else
            launch_teams(&nest);
        faults_end(&nest);
        op_erase(root);
    }
    return roots.count;
}
