/* passes/analysis/dependence.c: distances between pairs of accesses. Subscripts that match term
 * for term are solved on sight; the solver takes the rest. */
#include "passes/analysis/dependence.h"
#include "passes/analysis/indirect.h"
#include "passes/analysis/solver.h"

enum {
    MOST_ACCESSES = 512,
    MOST_DEPTH = 24,
    MOST_PAIRS = 8192,
    MOST_SOLVED_PAIRS = 256,
    PAIRS_PER_BUDGET = 16, /* the solver then starts afresh */
};

typedef enum { INDEPENDENT, SOLVED, UNSOLVED } Verdict;

static bool uses_loops(Aff a, OpList loops, int from, int to) {
    for (int i = from; i < to; i++)
        if (aff_uses(a, loop_iv(loops.at[i])))
            return true;
    return false;
}

/* Narrows `distance` by one pair of subscripts. */
static Verdict compare_subscripts(const Access *a, const Access *b, int axis, Range *distance) {
    Aff x = a->subscripts.at[axis], y = b->subscripts.at[axis], gap = aff_sub(x, y);
    int depth = common_depth(a, b), mover = -1;
    if (!aff_is_const(gap) || uses_loops(x, a->loops, depth, a->loops.count))
        return UNSOLVED;
    for (int i = 0; i < depth; i++) {
        const Value *iv = loop_iv(a->loops.at[i]);
        if (!aff_is_linear_in(x, iv) || (aff_coeff(x, iv) && mover >= 0))
            return UNSOLVED;
        mover = aff_coeff(x, iv) ? i : mover;
    }
    if (mover < 0)
        return gap.constant ? INDEPENDENT : SOLVED;
    int64_t coeff = aff_coeff(x, loop_iv(a->loops.at[mover]));
    if (aff_magnitude(gap) > 0x1p62)
        return UNSOLVED;
    int64_t steps = gap.constant / coeff;
    if (gap.constant % coeff || steps < distance[mover].min || steps > distance[mover].max)
        return INDEPENDENT;
    distance[mover] = (Range){steps, steps};
    return SOLVED;
}

static Verdict distances_on_sight(const Access *a, const Access *b, Range *distance) {
    Verdict verdict = SOLVED;
    for (int axis = 0; axis < a->subscripts.count; axis++) {
        Verdict one = compare_subscripts(a, b, axis, distance);
        if (one == INDEPENDENT)
            return INDEPENDENT;
        verdict = one == UNSOLVED ? UNSOLVED : verdict;
    }
    return verdict;
}

static bool is_zero(Range r) { return !r.min && !r.max; }

/* Every iteration has its own copy of a buffer that is allocated inside the loop. */
static Range *initial_distances(const Access *a, const Access *b) {
    int depth = common_depth(a, b);
    Range *distance = NEW_ARRAY(a->op->ctx, Range, depth);
    const Value *root = memref_root(a->memref);
    bool is_fresh = root->op && op_has(root->op, ALLOCATES) && root == memref_root(b->memref);
    for (int i = 0; i < depth; i++)
        distance[i] = is_fresh && value_is_inside(root, a->loops.at[i]) ? (Range){0, 0} : ANY_RANGE;
    return distance;
}

bool meet_within_iteration(const Access *a, const Access *b) {
    if (!a->is_affine || !b->is_affine || a->subscripts.count != b->subscripts.count)
        return false;
    Range *distance = initial_distances(a, b);
    if (distances_on_sight(a, b, distance) == INDEPENDENT)
        return true;
    for (int i = 0; i < common_depth(a, b); i++)
        if (!is_zero(distance[i]))
            return false;
    return true;
}

/* The iterations in which the access runs. Bounds that vary in ways we cannot follow are dropped.
 */
static AffList domain_of(const Access *access, const Op *root) {
    Context *ctx = root->ctx;
    AffList domain = {0};
    for (const Op *op = access->op; op != root; op = op_parent(op)) {
        AffList constraints = block_constraints(op->block);
        for (int i = 0; i < constraints.count; i++)
            if (affs_are_closed(AT(constraints.at[i]), root))
                LIST_PUSH(ctx, domain, constraints.at[i]);
    }
    return domain;
}

/* What the loops and tests around the nest say. */
static AffList context_of(const Op *root) {
    AffList context = {0};
    for (const Op *op = root; !op_has(op_parent(op), ISOLATED); op = op_parent(op)) {
        AffList own = block_constraints(op->block);
        LIST_APPEND(root->ctx, context, own);
    }
    return context;
}

static bool are_comparable(const Access *a, const Access *b) {
    return a->is_affine && b->is_affine && memref_alias(a->memref, b->memref) == ALIAS_BY_SUBSCRIPT;
}

static void push_equality(Context *ctx, AffList *system, Aff zero) {
    LIST_PUSH(ctx, *system, zero);
    LIST_PUSH(ctx, *system, aff_scale(zero, -1));
}

/* Adds "they touch one element" to constraints on the sink's loops, and renames those to `twins`.
 */
static AffList meeting_system(const Access *source, const Access *sink, AffList system,
                              ValueList *twins) {
    Context *ctx = source->op->ctx;
    AffList subscripts = sink->subscripts;
    for (int i = 0; i < sink->loops.count; i++) {
        Value *iv = loop_iv(sink->loops.at[i]);
        LIST_PUSH(ctx, *twins, value_create(iv->type));
        system = affs_replace(ctx, system, iv, aff_var(LIST_LAST(*twins)));
        subscripts = affs_replace(ctx, subscripts, iv, aff_var(LIST_LAST(*twins)));
    }
    for (int i = 0; are_comparable(source, sink) && i < subscripts.count; i++)
        push_equality(ctx, &system, aff_sub(subscripts.at[i], source->subscripts.at[i]));
    return system;
}

static Aff gap_at(const Access *source, ValueList twins, int depth) {
    return aff_sub(aff_var(twins.at[depth]), aff_var(loop_iv(source->loops.at[depth])));
}

/* "Both run, and touch one element". `gaps` gets the distances. */
static AffList conflict_system(const Nest *nest, const Access *source, const Access *sink,
                               AffList *gaps) {
    Context *ctx = nest->root->ctx;
    ValueList twins = {0};
    AffList system = meeting_system(source, sink, domain_of(sink, nest->root), &twins);
    AffList source_domain = domain_of(source, nest->root), context = context_of(nest->root);
    LIST_APPEND(ctx, system, source_domain);
    LIST_APPEND(ctx, system, context);
    for (int i = 0; i < common_depth(source, sink); i++)
        LIST_PUSH(ctx, *gaps, gap_at(source, twins, i));
    return system;
}

AffList dependence_system(const Dependence *d, ValueList *twins) {
    Context *ctx = d->source->op->ctx;
    AffList system = meeting_system(d->source, d->sink, (AffList){0}, twins);
    for (int i = 0; i < d->depth; i++) {
        Range distance = d->distance[i];
        if (distance.min == distance.max)
            push_equality(ctx, &system, aff_plus(gap_at(d->source, *twins, i), -distance.min));
        else if (i == d->level)
            LIST_PUSH(ctx, system, aff_plus(gap_at(d->source, *twins, i), -distance.min));
    }
    return system;
}

/* The reduction of free order that an access belongs to. */
typedef struct {
    const Access *store; /* NULL if there is none */
    OpKind combiner;
} Membership;

typedef struct {
    Nest nest;
    Solver solver;
    int solved_pairs;
    Membership *members; /* by position */
} Analysis;

static Range intersect(Range a, Range b) {
    return (Range){max64(a.min, b.min), min64(a.max, b.max)};
}

/* Splits a conflict by the loop that carries it, down to `last`. `system` is empty if `known` is
 * all there is. */
static void add_levels(Analysis *an, const Access *source, const Access *sink, const Range *known,
                       int last, AffList system, AffList gaps) {
    Context *ctx = an->nest.root->ctx;
    int depth = common_depth(source, sink);
    Membership from = an->members[source->position], to = an->members[sink->position];
    bool commutes = from.store && to.store && from.combiner == to.combiner;
    for (int level = 0; level <= last; level++) {
        Range *distance = NEW_ARRAY(ctx, Range, depth);
        bool exists = level < depth ? known[level].max > 0 : source->position < sink->position;
        for (int i = level; i < depth; i++)
            distance[i] = i == level ? (Range){1, INT64_MAX} : ANY_RANGE;
        if (exists && system.count) {
            AffList here = {system.at, system.count, 0};
            if (level < depth)
                LIST_PUSH(ctx, here, aff_plus(gaps.at[level], -1));
            AffList objectives = {level < depth ? gaps.at + level : NULL, depth - level, 0};
            exists = solver_ranges(&an->solver, here, objectives, distance + level);
        }
        for (int i = level; i < depth; i++)
            distance[i] = intersect(intersect(distance[i], known[i]),
                                    i == level ? (Range){1, INT64_MAX} : ANY_RANGE);
        if (exists)
            LIST_PUSH(ctx, an->nest.dependences,
                      (Dependence){source, sink, depth, level, distance,
                                   commutes && from.store == to.store, commutes});
        if (level == depth || known[level].min > 0 || known[level].max < 0)
            return;
        if (system.count)
            push_equality(ctx, &system, gaps.at[level]);
    }
}

static bool has_moving_bounds(const Access *access, int depth) {
    for (int i = depth; i < access->loops.count; i++)
        for (int j = 0; j < depth; j++)
            if (bounds_use(loop_bounds(access->loops.at[i]), loop_iv(access->loops.at[j])))
                return true;
    return false;
}

/* Within one iteration they nearly always do meet, unless each has its own side of a diagonal. A
 * test may keep a store from meeting itself, as when only the last iteration copies a result out.
 */
static bool is_worth_solving(const Access *a, const Access *b, Verdict verdict) {
    int depth = common_depth(a, b);
    if (verdict == SOLVED)
        return a == b && op_parent(a->op)->kind == OP_AFFINE_IF && !meet_within_iteration(a, b);
    return !meet_within_iteration(a, b) || has_moving_bounds(a, depth) ||
           has_moving_bounds(b, depth);
}

static void add_pair(Analysis *an, const Access *source, const Access *sink) {
    Range *known = initial_distances(source, sink);
    AffList system = {0}, gaps = {0};
    if (are_comparable(source, sink)) {
        Verdict verdict = distances_on_sight(source, sink, known);
        if (verdict == INDEPENDENT)
            return;
        if (is_worth_solving(source, sink, verdict) && an->solved_pairs++ < MOST_SOLVED_PAIRS) {
            if (an->solved_pairs % PAIRS_PER_BUDGET == 0)
                solver_release(&an->solver);
            system = conflict_system(&an->nest, source, sink, &gaps);
        }
    }
    add_levels(an, source, sink, known, common_depth(source, sink), system, gaps);
}

/* True if no loop from `depth` inwards changes the data that the subscript depends on. */
static bool is_steady_from(const Access *access, int axis, int depth) {
    for (int i = depth; i < access->loops.count; i++)
        if (!is_steady(access->subscripts.at[axis], access->loops.at[i]))
            return false;
    return true;
}

/* A subscript that depends on data can be compared while that data stands still: so, in
 * O[ids[i], j], the first tells nothing about `i`, but the second keeps the steps of `j` apart. */
static void add_indirect_pair(Analysis *an, const Access *source, const Access *sink) {
    Access a = *source, b = *sink;
    a.subscripts = indirect_subscripts(a.op);
    b.subscripts = indirect_subscripts(b.op);
    for (int level = 0; level <= common_depth(&a, &b); level++) {
        Range *known = initial_distances(&a, &b);
        bool may_meet = true;
        for (int axis = 0; axis < a.subscripts.count; axis++)
            if (is_steady_from(&a, axis, level) && is_steady_from(&b, axis, level))
                may_meet &= compare_subscripts(&a, &b, axis, known) != INDEPENDENT;
        for (int i = 0; i < level; i++) {
            may_meet &= known[i].min <= 0 && known[i].max >= 0;
            known[i] = (Range){0, 0};
        }
        if (may_meet)
            add_levels(an, source, sink, known, level, (AffList){0}, (AffList){0});
    }
}

static bool is_scalar_access(const Access *a) { return a->is_affine || is_indirect(a->op); }

static Membership *find_reductions(AccessList accesses, Context *ctx) {
    Membership *members = NEW_ARRAY(ctx, Membership, accesses.count);
    for (int store = 0; store < accesses.count; store++) {
        for (int load = 0; accesses.at[store].is_write && load < store; load++) {
            Reduction found = match_memory_reduction(&accesses.at[load], &accesses.at[store]);
            if (found.may_reorder)
                members[load] = members[store] = (Membership){&accesses.at[store], found.combiner};
        }
    }
    return members;
}

static const char *find_obstacle(Op *root, AccessList accesses) {
    WALK(op, root)
        if (op_has(op, EFFECTS))
            return arena_format(root->ctx, "line %d has %s, whose effects are unknown",
                                op->loc.line, op_name(op));
    for (int i = 0; i < accesses.count; i++)
        if (accesses.at[i].loops.count > MOST_DEPTH)
            return "it is nested too deeply to analyse";
    return accesses.count > MOST_ACCESSES ? "it has too many accesses to analyse" : NULL;
}

Nest analyze_nest(Op *root) {
    AccessList accesses = collect_accesses(root);
    Analysis an = {.nest = {root, accesses, .obstacle = find_obstacle(root, accesses)},
                   .solver = {.ctx = root->ctx}};
    if (an.nest.obstacle)
        return an.nest;
    an.members = find_reductions(accesses, root->ctx);
    int pairs = 0;
    for (int i = 0; i < accesses.count * accesses.count && pairs <= MOST_PAIRS; i++) {
        const Access *source = &accesses.at[i / accesses.count];
        const Access *sink = &accesses.at[i % accesses.count];
        Alias alias = source->is_write || sink->is_write
                          ? memref_alias(source->memref, sink->memref)
                          : ALIAS_NONE;
        pairs += alias != ALIAS_NONE;
        if (alias == ALIAS_BY_SUBSCRIPT && !are_comparable(source, sink) &&
            is_scalar_access(source) && is_scalar_access(sink))
            add_indirect_pair(&an, source, sink);
        else if (alias != ALIAS_NONE)
            add_pair(&an, source, sink);
    }
    solver_release(&an.solver);
    if (pairs > MOST_PAIRS)
        an.nest.obstacle = "it has too many dependences to analyse";
    return an.nest;
}

const Dependence *carried_dependence(const Nest *nest, const Op *loop, bool allow_reductions) {
    for (int i = 0; i < nest->dependences.count; i++) {
        const Dependence *d = &nest->dependences.at[i];
        if (d->level < d->depth && d->source->loops.at[d->level] == loop &&
            !(allow_reductions && d->is_reorderable))
            return d;
    }
    return NULL;
}

bool is_overwritten(const Nest *nest, const Op *load, int fixed) {
    DependenceList all = nest->dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        if (d->level >= fixed && (d->source->op == load || d->sink->op == load))
            return true;
    return nest->obstacle;
}

const char *describe_dependence(const Dependence *dependence, int depth) {
    const Access *source = dependence->source, *sink = dependence->sink;
    Context *ctx = source->op->ctx;
    Range distance = dependence->distance[depth];
    const char *when = distance.min != distance.max || distance.min < 1
                           ? "in another iteration"
                           : arena_format(ctx, "%lld iteration%s earlier", (long long)distance.min,
                                          distance.min == 1 ? "" : "s");
    bool is_certain = source->is_affine && sink->is_affine && source->memref == sink->memref;
    const char *verb = sink->is_write ? "overwrite" : "read";
    return arena_format(ctx, "line %d %s%s%s what line %d %s %s", sink->op->loc.line,
                        is_certain ? "" : "may ", verb, is_certain ? "s" : "", source->op->loc.line,
                        source->is_write ? "wrote" : "read", when);
}
