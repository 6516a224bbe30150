/* passes/gpu/plan_teams.c: plans a nest that is no contraction. Memory bounds such nests, so the
 * aims are that neighbouring threads touch neighbouring elements, and that there are enough
 * threads. */
#include "passes/gpu/plan.h"

enum {
    THREADS_PER_PROCESSOR = 2048,
    MOST_SPLITS = 4096,
    UNROLL = 4,
    MOST_UNROLLED_OPS = 640,
};

typedef struct {
    OpList loops;
    Fold fold;
    GpuPlan plan;
    double trips;
} Candidate;
typedef LIST(Candidate) Candidates;

/* A scan reads a whole tile before it runs any of it, with every thread of the block in step. */
static bool can_scan(const Nest *analysis, OpList loops) {
    for (int i = 0; i < analysis->dependences.count; i++) {
        const Dependence *d = &analysis->dependences.at[i];
        int depth = d->level < d->depth ? d->level : d->depth - 1;
        if (d->source->is_write && !d->sink->is_write &&
            op_contains(loops.at[0], d->source->loops.at[depth]))
            return false;
    }
    return has_fixed_bounds(loops.at[0], analysis->root);
}

OpList spreadable_loops(const Job *job, const Nest *analysis, Op *loop, Fold *fold) {
    *fold = (Fold){0};
    if (!loop->result_count || analysis->obstacle)
        return parallel_band(loop, analysis);
    OpList loops = loop_chain(loop, analysis->root);
    bool can = find_fold(job, loops, fold) && (!fold->is_scan || can_scan(analysis, loops));
    for (int i = 0; i < loops.count; i++)
        can &= !carried_dependence(analysis, loops.at[i], false);
    return can ? loops : (OpList){0};
}

static void choose_lanes(const Planner *p, Op *fastest, GpuPlan *plan) {
    bool is_contiguous = false;
    for (int i = 0; i < p->analysis.accesses.count; i++)
        is_contiguous |= access_stride(&p->analysis.accesses.at[i], loop_iv(fastest)) == 1;
    bool is_long = trip_estimate(LIST_OF(OpList, Op *, fastest)) >= 2 * MAX_LANES;
    if (is_contiguous && is_long && op_size(fastest) * MAX_LANES <= MOST_UNROLLED_OPS) {
        plan->lanes = MAX_LANES;
        plan->head = best_head(p->analysis.accesses, fastest);
    }
}

static Candidate describe_candidate(const Planner *p, OpList loops, Fold fold) {
    Candidate c = {loops, fold, PLAIN_PLAN, trip_estimate(loops)};
    c.plan.order = first_depths(p->ctx, loops.count);
    if (!fold.is_scan && !fold.test) /* of equal keys, a thread must meet the earlier first */
        c.plan.order = fastest_last(p->analysis.accesses, loops, c.plan.order);
    if (!fold.is_scan || loops.count == 1) /* else each row's leftovers would come out of turn */
        choose_lanes(p, loops.at[LIST_LAST(c.plan.order)], &c.plan);
    return c;
}

/* None if the body has something that a team cannot share. */
static Candidates find_candidates(const Planner *p, OpList body) {
    Candidates all = {0};
    for (int i = 0; i < body.count; i++) {
        Op *op = body.at[i];
        Fold fold;
        OpList loops = op->kind == OP_AFFINE_FOR ? spreadable_loops(p->job, &p->analysis, op, &fold)
                                                 : (OpList){0};
        if (loops.count)
            LIST_PUSH(p->ctx, all, describe_candidate(p, loops, fold));
        else if (op_has(op, ALLOCATES) || (op->result_count && (op_effects(op) & WRITES)))
            return (Candidates){0};
    }
    return all;
}

/* Both launches run what precedes the loop, and its pieces run at the same time as what follows. */
static bool can_split(const Candidate *c, OpList body) {
    Op *loop = c->loops.at[0];
    int at = 0;
    while (body.at[at] != loop)
        if (op_effects(body.at[at++]) & WRITES)
            return false;
    for (int i = 0; i < body.count; i++) {
        bool is_concurrent = c->fold.is_scan && i > at;
        if (i != at && (i < at || is_concurrent) && ops_conflict(body.at[i], loop))
            return false;
        for (int before = 0; is_concurrent && before < at; before++)
            if (ops_conflict(body.at[before], body.at[i]))
                return false;
    }
    return loop->result_count > 0;
}

static int64_t power_of_two_within(double wanted, int64_t most) {
    int64_t size = 1;
    while (2 * size <= most && (double)(2 * size) <= wanted)
        size *= 2;
    return size;
}

static double full_device(const Planner *p) {
    return (double)p->target->processors * THREADS_PER_PROCESSOR;
}

static int64_t choose_team(const Planner *p, const Candidate *longest, bool may_split) {
    AccessList accesses = p->analysis.accesses;
    double points = trip_estimate(p->band), groups = longest->trips / (double)longest->plan.lanes;
    int64_t across = scatter(accesses, p->band.at[LIST_LAST(p->plan.order)]);
    int64_t along = scatter(accesses, longest->loops.at[LIST_LAST(longest->plan.order)]);
    bool is_known = trip_count(p->band) != DYNAMIC;
    bool has_few_points = is_known && points < (may_split ? 32 : full_device(p) / 64);
    if (along >= across && !has_few_points)
        return 1;
    /* A warp needs no barrier, so a team is larger only if each thread has plenty left to do. */
    int64_t warp = power_of_two_within(groups / 2, 32);
    if (!is_known && trip_count(longest->loops) == DYNAMIC)
        return warp;
    double plenty = points * 32 < full_device(p) ? 2 : 2 * UNROLL;
    return max64(warp, power_of_two_within(groups / plenty, p->target->block));
}

static void choose_splits(Planner *p, const Candidate *c) {
    GpuPlan *plan = &p->plan;
    int64_t points = trip_count(p->band);
    double pieces = c->trips / (double)(plan->team * c->plan.lanes * UNROLL * 2);
    int64_t splits = c->fold.is_scan ? min64(MOST_SPLITS, 256 * plan->team) : MOST_SPLITS;
    if (trip_count(c->loops) != DYNAMIC && pieces < (double)splits)
        splits = (int64_t)pieces;
    int64_t teams = (int64_t)full_device(p) / plan->team *
                    (plan->team == 1   ? 1
                     : c->fold.is_scan ? 4
                                       : 2);
    if (points != DYNAMIC)
        splits = points * plan->team * 2 > (int64_t)full_device(p)
                     ? 1
                     : min64(splits, teams / max64(points, 1));
    if (splits < 2)
        return;
    plan->splits = splits;
    plan->teams = teams;
    plan->finish_team =
        points == DYNAMIC ? plan->team : power_of_two_within((double)splits / 4, p->target->block);
}

static const char *describe_spread(const Planner *p, const Candidate *c) {
    const char *verb = c->fold.is_scan ? "scan" : c->fold.combiners.count ? "reduce" : "share";
    return arena_format(p->ctx, "%s %s", verb, name_loops(c->loops));
}

static const char *describe_teams(const Planner *p, const char *work) {
    const GpuPlan *plan = &p->plan;
    const char *text = plan->team > 1
                           ? arena_format(p->ctx, "teams of %d %s", (int)plan->team, work)
                           : arena_format(p->ctx, "single threads %s", work);
    if (trip_count(p->band) != 1)
        text = arena_format(p->ctx, "for each %s, %s", name_loops(p->band), text);
    if (plan->splits == 1)
        return text;
    return arena_format(p->ctx, "%s, in up to %d pieces that a second launch joins", text,
                        (int)plan->splits);
}

static const char *plan_points(Planner *p) {
    OpList order = ops_in_order(p->band, p->plan.order);
    if (trip_count(p->band) == 1)
        return "one thread runs it, so that its data stays on the device";
    bool has_loops = op_collect(LIST_LAST(p->band), OP_AFFINE_FOR).count;
    if (!has_loops || trip_estimate(p->band) >= MAX_LANES * full_device(p))
        choose_lanes(p, LIST_LAST(order), &p->plan);
    return arena_format(p->ctx, "%s over threads, with neighbours along %s%s", name_loops(p->band),
                        value_label(loop_iv(LIST_LAST(order))),
                        p->plan.lanes > 1 ? ", 4 to a thread" : "");
}

const char *plan_teams(Planner *p) {
    GpuPlan *plan = &p->plan;
    plan->order = fastest_last(p->analysis.accesses, p->band, first_depths(p->ctx, p->band.count));
    OpList body = block_ops(op_body(LIST_LAST(p->band)));
    Candidates candidates = find_candidates(p, body);
    const Candidate *longest = candidates.at;
    for (int i = 1; i < candidates.count; i++)
        longest = candidates.at[i].trips > longest->trips ? &candidates.at[i] : longest;
    bool may_split = candidates.count == 1 && can_split(longest, body);
    if (longest)
        plan->team = choose_team(p, longest, may_split);
    if (may_split)
        choose_splits(p, longest);
    if (plan->team == 1 && plan->splits == 1)
        return plan_points(p);

    const char *work = "";
    for (Candidate *c = candidates.at; c < candidates.at + candidates.count; c++) {
        double groups = c->trips / (double)(plan->team * c->plan.lanes);
        int64_t room = MOST_UNROLLED_OPS / (op_size(c->loops.at[0]) * c->plan.lanes);
        c->plan.unroll = power_of_two_within(groups, min64(UNROLL, room));
        plan_write(c->loops.at[0], ATTR_SPREAD, &c->plan);
        work = arena_format(p->ctx, "%s%s%s", work, *work ? " and " : "", describe_spread(p, c));
    }
    return describe_teams(p, work);
}
