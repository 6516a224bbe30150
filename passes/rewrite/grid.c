/* passes/rewrite/grid.c: the loops over a grid's tiles, and the nest within one of them. */
#include "passes/rewrite/grid.h"
#include "passes/analysis/dependence.h"

/* A stencil's places lean with time. Its tiles must follow, or most of them would be empty. */
static int64_t lean(const Grid *grid, int axis) {
    AffList place = grid->statements.at[0].place;
    const Value *time = loop_iv(grid->root);
    return axis && aff_coeff(place.at[0], time) == 1 ? max64(aff_coeff(place.at[axis], time), 0)
                                                     : 0;
}

static AffList known_on_entry(Context *ctx, AffList affs) {
    AffList known = {0};
    for (int i = 0; i < affs.count; i++)
        if (aff_is_known_on_entry(affs.at[i]))
            LIST_PUSH(ctx, known, affs.at[i]);
    return known;
}

/* The bounds of a statement's place along the axis, less the lean. A side may have none. */
static Bounds upright_bounds(const Grid *grid, const Statement *s, int axis) {
    Context *ctx = grid->root->ctx;
    Value *upright = value_create(type_index(ctx));
    Aff gap = aff_sub(aff_add(aff_var(upright), aff_scale(s->place.at[0], lean(grid, axis))),
                      s->place.at[axis]);
    AffList system = {0}, given = AT(gap, aff_scale(gap, -1));
    LIST_APPEND(ctx, given, s->domain);
    for (int i = 0; i < given.count; i++) /* to leave one out only widens the bounds */
        add_linear_constraint(ctx, &system, given.at[i], band_ivs(s->loops));
    for (int i = s->loops.count - 1; i >= 0; i--)
        eliminate(&system, loop_iv(s->loops.at[i]));
    Bounds bounds = eliminate(&system, upright);
    return (Bounds){known_on_entry(ctx, bounds.lower), known_on_entry(ctx, bounds.upper)};
}

bool grid_is_bounded(const Grid *grid) {
    for (int axis = 0; axis < grid->sizes.count; axis++) {
        for (int i = 0; i < grid->statements.count; i++) {
            Bounds bounds = upright_bounds(grid, &grid->statements.at[i], axis);
            if (!bounds.lower.count || !bounds.upper.count)
                return false;
        }
    }
    return true;
}

static Aff build_least(Builder *top, AffList affs) {
    affs = facts_tighten(facts_in(top->block), (Bounds){{0}, affs}).upper;
    return affs.count == 1 ? affs.at[0] : aff_of(build_extremum(top, OP_AFFINE_MIN, affs));
}

static Aff build_greatest(Builder *top, AffList affs) {
    affs = facts_tighten(facts_in(top->block), (Bounds){affs, {0}}).lower;
    return affs.count == 1 ? affs.at[0] : aff_of(build_extremum(top, OP_AFFINE_MAX, affs));
}

/* Appends that the tile with these corners meets the range of the places along the axis. */
static void bound_axis(Builder *top, const Grid *grid, int axis, AffList *constraints) {
    AffList starts = {0}, ends = {0};
    for (int i = 0; i < grid->statements.count; i++) {
        Bounds own = upright_bounds(grid, &grid->statements.at[i], axis);
        LIST_PUSH(top->ctx, starts, build_greatest(top, own.lower));
        LIST_PUSH(top->ctx, ends, build_least(top, own.upper));
    }
    Aff start = build_least(top, starts), end = build_greatest(top, ends);
    int64_t slope = lean(grid, axis);
    Aff corner = aff_sub(grid->corners.at[axis], aff_scale(grid->corners.at[0], slope));
    LIST_PUSH(top->ctx, *constraints, aff_sub(aff_plus(corner, grid->sizes.at[axis] - 1), start));
    LIST_PUSH(top->ctx, *constraints,
              aff_not(aff_sub(aff_plus(corner, -slope * (grid->sizes.at[0] - 1)), end)));
}

bool may_use_threads(const Job *job, const Op *op) {
    for (Op *loop = op_enclosing(op, OP_AFFINE_FOR); loop && job->target.threads > 1;
         loop = op_enclosing(loop, OP_AFFINE_FOR)) {
        Nest nest = analyze_nest(loop);
        if (!nest.obstacle && !carried_dependence(&nest, loop, false))
            return false;
    }
    return job->target.threads > 1;
}

Builder enter_grid(const Job *job, Grid *grid, Sharing sharing) {
    Context *ctx = job->ctx;
    if (!may_use_threads(job, grid->root))
        sharing = ONE_THREAD;
    ValueList counters = {0};
    for (int axis = 0; axis < grid->sizes.count; axis++) {
        LIST_PUSH(ctx, counters, value_create(type_index(ctx)));
        LIST_LAST(counters)->name = sharing == SHARE_WAVEFRONTS && !axis ? "front" : "tile";
    }
    for (int axis = 0; axis < grid->sizes.count; axis++) {
        Aff tile = aff_var(counters.at[axis]);
        if (sharing == SHARE_WAVEFRONTS && axis < 2)
            tile = axis ? aff_sub(aff_var(counters.at[0]), tile) : aff_var(counters.at[1]);
        LIST_PUSH(ctx, grid->corners, aff_scale(tile, grid->sizes.at[axis]));
    }
    Builder top = builder_before(op_body(op_enclosing(grid->root, OP_FUNC))->first);
    AffList limits = {0}, constraints = {0};
    for (int axis = 0; axis < grid->sizes.count; axis++)
        bound_axis(&top, grid, axis, &limits);
    for (int i = 0; i < limits.count; i++)
        add_linear_constraint(ctx, &constraints, limits.at[i], counters);
    Builder b = builder_before(grid->root);
    Map copies = {0};
    OpList loops = build_band(&b, &constraints, counters, &copies);
    grid->corners = affs_mapped(ctx, grid->corners, &copies);
    if (sharing != ONE_THREAD) {
        op_set_attr(loops.at[sharing == SHARE_WAVEFRONTS], PLAN_PARALLEL, attr_unit(ctx));
        diag_remark(ctx, b.loc, "threads share the tiles%s",
                    sharing == SHARE_WAVEFRONTS ? " of each wavefront" : "");
    }
    /* The test keeps these loops out of the bands inside, which are planned for any thread count.
     */
    builder_enter(&b, op_body(build_if(&b, AT(aff_const(0)), NO_TYPES, false)));
    return b;
}

AffList in_tile(const Grid *grid, AffList place) {
    Context *ctx = grid->root->ctx;
    AffList conditions = {0};
    for (int axis = 0; axis < grid->sizes.count; axis++) {
        Aff offset = aff_sub(place.at[axis], grid->corners.at[axis]);
        LIST_PUSH(ctx, conditions, offset);
        LIST_PUSH(ctx, conditions, aff_not(aff_plus(offset, -grid->sizes.at[axis])));
    }
    return conditions;
}

static void put_under_test(Op *first, const Op *last, AffList conditions) {
    Builder b = builder_before(first);
    Op *test = build_if(&b, conditions, NO_TYPES, false);
    for (const Op *end = last->next; test->next != end;)
        op_move_before(test->next, op_body(test)->last);
}

static void keep_parts(const Statement *s, PartList parts, const Map *copies) {
    Context *ctx = s->first->ctx;
    Op *loop = LIST_LAST(s->loops);
    Builder b = builder_before(loop);
    for (int i = 0; i < parts.count - 1; i++) {
        Map own = {0};
        Block *body = op_body(build_clone(&b, loop, &own));
        put_under_test(body->first, body->last->prev,
                       affs_mapped(ctx, affs_mapped(ctx, parts.at[i], copies), &own));
    }
    put_under_test(s->first, s->last,
                   parts.count ? affs_mapped(ctx, LIST_LAST(parts), copies) : AT(aff_const(-1)));
}

static bool is_plain_test(const Op *op) { return op->kind == OP_AFFINE_IF && !op_block(op, 1); }

static bool all_imply(const Block *block, Aff condition) {
    for (const Op *op = block->first; op->next; op = op->next)
        if (!is_plain_test(op) || !facts_prove(facts_in(op_body(op)), condition))
            return false;
    return true;
}

/* The conditions of the tests in the block that hold under all of them. */
static AffList common_conditions(const Block *block) {
    AffList common = {0};
    for (const Op *op = block->first; is_plain_test(op); op = op->next) {
        AffList own = if_conditions(op);
        for (int i = 0; i < own.count; i++)
            if (affs_are_closed(AT(own.at[i]), block->region->op) && all_imply(block, own.at[i]))
                LIST_PUSH(op->ctx, common, own.at[i]);
    }
    return facts_unproved(facts_in(block), common);
}

static bool does_nothing(const Op *op) {
    for (int r = 0; r < op->region_count && op_block(op, r); r++)
        if (op_block(op, r)->first->next)
            return false;
    return !op->result_count;
}

/* Moves conditions outwards, until they are the bounds of loops, and drops what is left empty. */
static void lift_conditions(Op *op) {
    if (op->kind != OP_AFFINE_FOR && op->kind != OP_AFFINE_IF)
        return;
    for (int r = 0; r < op->region_count && op_block(op, r); r++)
        FOR_EACH_OP(inner, op_block(op, r))
            lift_conditions(inner);
    Block *body = op_body(op);
    if (does_nothing(op) ||
        (is_plain_test(op) && facts_refute(facts_in(op->block), if_conditions(op)))) {
        op_erase(op);
    } else if (is_plain_test(op)) {
        AffList all = if_conditions(op), common = common_conditions(body);
        LIST_APPEND(op->ctx, all, common);
        if_set_conditions(op, all);
    } else if (is_band_loop(op)) {
        AffList common = common_conditions(body);
        if (common.count)
            put_under_test(body->first, body->last->prev, common);
        tighten_loop(op, facts_in(op->block));
    }
}

void build_parts(Builder *b, const Grid *grid, const PartList *parts) {
    Map copies = {0};
    Op *copy = build_clone(b, grid->root, &copies);
    StatementList statements = find_statements(copy);
    for (int i = 0; i < statements.count; i++)
        keep_parts(&statements.at[i], parts[i], &copies);
    lift_conditions(copy);
}

static bool rewrite_in(const Job *job, const Block *block, Rewriter *rewrite) {
    bool changed = false;
    FOR_EACH_OP(op, block) {
        if (!contains_loop(op) || context_out_of_memory(job->ctx))
            continue;
        bool is_done = is_band_loop(op) && !has_plan(op) && rewrite(job, op);
        changed |= is_done;
        for (int r = 0; !is_done && !op_attr(op, PLAN_PARALLEL) && r < op->region_count; r++)
            changed |= op_block(op, r) && rewrite_in(job, op_block(op, r), rewrite);
    }
    return changed;
}

bool rewrite_nests(const Job *job, Op *func, Rewriter *rewrite) {
    return rewrite_in(job, op_body(func), rewrite);
}
