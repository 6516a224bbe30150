/* passes/gpu/prepare.c: brings bands to the form that kernels take, with the shared rewrites.
 *
 *   for i, j: C[i, j] = 0                     for i, j:
 *   for k, i, j: C[i, j] += A[i, k] B[k, j]     %c = for k iter_args(0): += A[i, k] B[k, j]
 *   for i, j: C[i, j] = max(C[i, j], 0)   =>    C[i, j] = max(%c, 0)
 *
 * A loop may move outwards when no dependence in its band has a distance in it. A neighbour may
 * join when match_outer_loops() says so. */
#include "passes/analysis/fusion.h"
#include "passes/gpu/plan.h"
#include "passes/rewrite/edit.h"

static bool is_free(const Nest *analysis, int depth) {
    for (int i = 0; i < analysis->dependences.count; i++) {
        const Dependence *d = &analysis->dependences.at[i];
        if (d->depth > depth && (d->distance[depth].min || d->distance[depth].max))
            return false;
    }
    return !analysis->obstacle;
}

static void order_band(OpList band) {
    Context *ctx = band.at[0]->ctx;
    Nest analysis = analyze_nest(band.at[0]);
    if (!band_constraints(band, &(AffList){0}))
        return;
    for (int i = 0; i < band.count; i++)
        op_set_attr(band.at[i], PLAN_ORDER,
                    attr_i64(ctx, is_free(&analysis, i) ? i : band.count + i));
}

static void order_bands(Op *root) {
    OpList band = band_at(root), inside = child_ops(band.count ? LIST_LAST(band) : root);
    if (band.count > 1)
        order_band(band);
    for (int i = 0; i < inside.count; i++)
        order_bands(inside.at[i]);
}

/* A prologue that wrote anything but first values would keep the host from being a contraction. */
static bool only_initialises(OpList guest, OpList host) {
    AccessList accesses = collect_accesses(guest.at[0]);
    for (int i = 0; i < accesses.count; i++)
        if (accesses.at[i].is_write && !op_may_write(host.at[0], accesses.at[i].memref, false))
            return false;
    return true;
}

/* The depths of the host's outermost loops that the guest can share, or none. */
static IntList match_guest(const Job *job, OpList host, OpList guest, int direction) {
    if (!guest.count || guest.count >= host.count || device_objection(job, guest.at[0]) ||
        (direction < 0 && !only_initialises(guest, host)))
        return (IntList){0};
    OpList outer = op_sublist(host, 0, guest.count);
    Nest analysis = analyze_nest(host.at[0]);
    bool is_parallel = parallel_band(host.at[0], &analysis).count >= outer.count;
    return is_parallel ? match_outer_loops(outer, guest) : (IntList){0};
}

/* The host's accesses include those of a guest that has joined, so the next is held to them too. */
static void attach_neighbour(const Job *job, OpList host, int side) {
    OpList guest = band_at(neighbour_of(host.at[0], side));
    IntList depths = match_guest(job, host, guest, side);
    if (!depths.count)
        return;
    if (guest.at[0]->loc.line != host.at[0]->loc.line) /* else distribute parted them */
        diag_remark(job->ctx, guest.at[0]->loc,
                    "this runs just %s the nest of line %d, in its kernel",
                    side > 0 ? "after" : "before", host.at[0]->loc.line);
    fuse_bands(op_sublist(host, 0, guest.count), guest, depths, -side);
}

static void attach_in(const Job *job, const Op *parent) {
    for (int r = 0; r < parent->region_count; r++) {
        for (Op *op = op_block(parent, r) ? op_block(parent, r)->first : NULL; op; op = op->next) {
            OpList band = band_at(op);
            if (!band_is_innermost(band))
                attach_in(job, band.count ? LIST_LAST(band) : op);
            else if (!device_objection(job, op))
                for (int side = -1; side <= 1; side += 2)
                    attach_neighbour(job, band, side);
        }
    }
}

bool pass_gpu_prepare(const Job *job, Op *func) {
    bool has_candidate = false;
    FOR_EACH_OP(op, op_body(func)) {
        if (!op_attr(func, ATTR_IN_BOUNDS) || !op->region_count || device_objection(job, op))
            continue;
        has_candidate = true;
        order_bands(op);
    }
    if (!has_candidate)
        return false;
    pass_interchange(job, func);
    attach_in(job, func);
    pass_shrink(job, func);
    pass_forward(job, func);
    pass_promote(job, func);
    pass_forward(job, func);
    OpList allocas = op_collect(func, OP_MEMREF_ALLOCA);
    for (int i = 0; i < allocas.count; i++)
        dissolve_cell(allocas.at[i], true);
    return true;
}
