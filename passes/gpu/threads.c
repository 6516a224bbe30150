/* passes/gpu/threads.c: gives each point of a band to a thread, or to a team of them.
 *
 *   for %i {                           kernel: %i = thread / 32
 *     %s = for %j reduce A[%i, %j]       %s = (this thread's share of %j), folded over the team
 *     S[%i] = %s                  =>     if first in its team: S[%i] = %s
 *     for %j: B[%i, %j] = f(%s)          for this thread's share of %j: B[%i, %j] = f(%s)
 *   }
 *
 * Every thread of a team computes what lies between the spread loops, the first alone stores, and
 * barriers keep ops that conflict in order. When there are too few points to fill the device, a
 * first launch folds pieces of the loop into partial results, and a second finishes. */
#include "passes/gpu/kernel.h"

typedef struct {
    int team_size;
    const Spread *spread; /* with `partials`, the loop that is split */
    const Partials *partials;
    bool for_each_split;
} Stage;

static Aff global_thread(Kernel *k) {
    Aff first = aff_scale(kernel_index(k, OP_GPU_BLOCK_ID), k->threads);
    return aff_add(first, kernel_index(k, OP_GPU_THREAD_ID));
}

/* Threads from `first` on take a point of the space each. Returns the next that is free. */
static Aff run_points(Kernel *k, Space space, Aff thread, Aff first) {
    Builder *b = &k->b;
    Aff size = space_size(b, space), end = aff_add(first, size);
    if (aff_is(size, 0))
        return end;
    Value *has_begun = aff_is(first, 0) ? NULL : index_less(b, aff_plus(first, -1), thread);
    BUILD_WHEN(b, conjoin(b, has_begun, index_less(b, thread, end))) {
        Lanes lanes = lanes_inside(k, NULL, space.lanes);
        space_place(k, space, aff_sub(thread, first), &lanes);
        clone_ops(k, lanes, k->nest->body);
    }
    return end;
}

static void build_points(Kernel *k, const void *data) {
    (void)data;
    const GpuPlan *plan = &k->nest->plan;
    Space all = space_of(k->nest, k, lanes_inside(k, NULL, 1).at[0], k->nest->band);
    Aff thread = global_thread(k);
    Aff taken = run_points(k, space_part(&k->b, all, plan, PART_GROUPS), thread, aff_const(0));
    taken = run_points(k, space_part(&k->b, all, plan, PART_HEAD), thread, taken);
    run_points(k, space_part(&k->b, all, plan, PART_TAIL), thread, taken);
}

/* Also gives the number of the team's point, and how many points there are. */
static Team join_team(Kernel *k, const Stage *stage, Aff *point, Aff *points) {
    Builder *b = &k->b;
    Team team = {.size = stage->team_size, .splits = aff_const(1)};
    team.point = lanes_inside(k, NULL, 1);
    Space band = space_of(k->nest, k, team.point.at[0], k->nest->band);
    *points = space_size(b, band);
    if (stage->for_each_split)
        team.splits = kernel_capture_index(k, stage->partials->splits);

    Aff thread = kernel_index(k, OP_GPU_THREAD_ID), number = kernel_index(k, OP_GPU_BLOCK_ID);
    team.rank = thread;
    if (team.size < k->threads) {
        Aff in_block = index_quotient(b, thread, aff_const(team.size));
        team.rank = index_remainder(b, thread, aff_const(team.size));
        number = aff_add(aff_scale(number, k->threads / team.size), in_block);
        Aff teams = index_times(b, *points, team.splits);
        k->is_real = team.is_active = index_less(b, number, teams);
        number = index_least(b, number, aff_plus(teams, -1));
    }
    team.split = stage->for_each_split ? index_quotient(b, number, *points) : aff_const(0);
    *point = aff_sub(number, index_times(b, team.split, *points));
    space_place(k, band, *point, &team.point);
    return team;
}

static Value *is_leader(Kernel *k, const Team *team) {
    Value *is_first = team->size > 1 ? index_equal(&k->b, team->rank, aff_const(0)) : NULL;
    return conjoin(&k->b, team->is_active, is_first);
}

static ValueList team_total(Kernel *k, const Team *team, const Spread *spread, ValueList identity,
                            ValueList own) {
    TeamFold fold = {.total = own};
    team_fold(k, team->size, spread, identity, &fold, 1);
    return fold.total;
}

static ValueList inits_of(Kernel *k, const Team *team, const Spread *spread) {
    return scope_values(k, team->point.at[0], loop_inits(spread->loops.at[0]));
}

static void run_spread(Kernel *k, const Team *team, Op *loop) {
    Spread spread = spread_of(k->nest, loop);
    ValueList results = inits_of(k, team, &spread);
    if (spread.fold.is_scan) {
        results = spread_scan(k, team, &spread, results);
    } else {
        ValueList identity = state_identity(k, &spread, results);
        ValueList own = spread_reduce(k, team, &spread, identity);
        results = state_results(k, &spread, results, team_total(k, team, &spread, identity, own));
    }
    bind_all(k, team->point.at[0], op_results(loop), results);
}

static void build_whole(Kernel *k, const void *stage) {
    Aff point, points;
    Team team = join_team(k, stage, &point, &points);
    Value *leads = is_leader(k, &team);
    OpList body = k->nest->body;
    for (int i = 0, unfenced = 0; i < body.count; i++) {
        for (int before = unfenced; before < i; before++) {
            if (ops_conflict(body.at[before], body.at[i])) {
                kernel_barrier(k);
                unfenced = before = i;
            }
        }
        if (op_attr(body.at[i], ATTR_SPREAD))
            run_spread(k, &team, body.at[i]);
        else if (op_effects(body.at[i]) & WRITES)
            BUILD_WHEN(&k->b, leads)
                clone_op(k, lanes_inside(k, &team.point, 1), body.at[i]);
        else
            clone_op(k, team.point, body.at[i]);
    }
}

/* Runs the body up to the split loop, and returns what follows that. */
static OpList run_until(Kernel *k, const Team *team, const Spread *spread) {
    OpList body = k->nest->body;
    int at = 0;
    while (body.at[at] != spread->loops.at[0])
        clone_op(k, team->point, body.at[at++]);
    return op_sublist(body, at + 1, body.count - at - 1);
}

static void build_partial(Kernel *k, const void *data) {
    const Stage *stage = data;
    const Spread *spread = stage->spread;
    Aff point, points;
    Team team = join_team(k, stage, &point, &points);
    run_until(k, &team, spread);
    ValueList identity = state_identity(k, spread, inits_of(k, &team, spread));
    ValueList own = spread_reduce(k, &team, spread, identity);
    ValueList total = team_total(k, &team, spread, identity, own);
    BUILD_WHEN(&k->b, is_leader(k, &team))
        state_store(k, total, partials_in(k, stage->partials, true),
                    aff_add(index_times(&k->b, team.split, points), point));
}

static void build_finish(Kernel *k, const void *data) {
    Builder *b = &k->b;
    const Stage *stage = data;
    const Spread *spread = stage->spread;
    Aff point, points;
    Team team = join_team(k, stage, &point, &points);
    OpList rest = run_until(k, &team, spread);
    ValueList inits = inits_of(k, &team, spread), identity = state_identity(k, spread, inits);

    Aff needed =
        stage->for_each_split ? team.split : kernel_capture_index(k, stage->partials->splits);
    const Op *loop = enter_range(b, team.rank, needed, aff_const(team.size), identity);
    Aff offset = aff_add(index_times(b, aff_var(loop_iv(loop)), points), point);
    ValueList part = state_load(k, partials_in(k, stage->partials, false), offset);
    ValueList own = leave_yielding(b, state_combine(k, spread, loop_carried(loop), part));
    ValueList results =
        state_results(k, spread, inits, team_total(k, &team, spread, identity, own));

    Value *finishes = is_leader(k, &team);
    if (stage->for_each_split) {
        results = spread_scan(k, &team, spread, results);
        finishes = conjoin(b, finishes, index_equal(b, aff_plus(team.split, 1), team.splits));
    }
    bind_all(k, team.point.at[0], op_results(spread->loops.at[0]), results);
    BUILD_WHEN(b, finishes)
        clone_ops(k, team.point, rest);
}

static void launch_stage(GpuNest *nest, const char *role, KernelBody *body, Aff teams,
                         Stage stage) {
    int threads = gpu_target(nest->job)->block;
    if (stage.for_each_split)
        teams = index_times(&nest->host, teams, stage.partials->splits);
    Aff blocks = index_ceil_quotient(&nest->host, teams, aff_const(threads / stage.team_size));
    launch_kernel(nest, (Launch){role, blocks, threads, .body = body, .data = &stage});
}

void launch_finish(GpuNest *nest, const Spread *spread, const Partials *partials) {
    bool is_scan = spread->fold.is_scan;
    Stage stage = {(int)(is_scan ? nest->plan.team : nest->plan.finish_team), spread, partials,
                   is_scan};
    launch_stage(nest, is_scan ? "scan" : "finish", build_finish, partials->points, stage);
    partials_free(nest, partials);
}

static void launch_pieces(GpuNest *nest, Op *loop, Aff points, Aff splits) {
    Spread spread = spread_of(nest, loop);
    Partials partials = partials_create(nest, &spread, points, splits);
    launch_stage(nest, "partial", build_partial, points,
                 (Stage){(int)nest->plan.team, &spread, &partials, true});
    launch_finish(nest, &spread, &partials);
}

/* Whether there are enough points to go without splitting may be known only at run time. */
static void launch_spread(GpuNest *nest, Op *loop, Aff points) {
    Builder *host = &nest->host;
    Stage whole = {.team_size = (int)nest->plan.team};
    Aff splits = nest->plan.splits > 1 ? count_splits(nest, points) : aff_const(1);
    if (aff_is(splits, 1)) {
        launch_stage(nest, "team", build_whole, points, whole);
    } else if (aff_is_const(splits)) {
        launch_pieces(nest, loop, points, splits);
    } else {
        const Op *choice =
            build_scf_if(host, index_equal(host, splits, aff_const(1)), NO_TYPES, true);
        builder_enter(host, op_block(choice, 0));
        launch_stage(nest, "team", build_whole, points, whole);
        builder_enter(host, op_block(choice, 1));
        launch_pieces(nest, loop, points, splits);
        builder_leave(host);
    }
}

void launch_teams(GpuNest *nest) {
    Builder *host = &nest->host;
    Space band = space_of(nest, NULL, NULL, nest->band);
    Op *spread_loop = NULL;
    for (int i = 0; i < nest->body.count; i++)
        spread_loop = op_attr(nest->body.at[i], ATTR_SPREAD) ? nest->body.at[i] : spread_loop;

    if (spread_loop) {
        launch_spread(nest, spread_loop, space_size(host, band));
        return;
    }
    Aff threads = aff_const(0);
    for (Part part = PART_HEAD; part < PART_COUNT; part++)
        threads = aff_add(threads, space_size(host, space_part(host, band, &nest->plan, part)));
    launch_stage(nest, "map", build_points, threads, (Stage){.team_size = 1});
}
