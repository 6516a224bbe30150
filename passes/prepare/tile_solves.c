/* passes/prepare/tile_solves.c: find the matrix product inside a factorisation, a triangular solve,
 * or a dynamic programme over intervals, whatever the order of its loops.
 *
 *                                        for each tile (I, J) of X {
 *   affine.for %i { affine.for %j {        for i in I, j in J, k below I {
 *     affine.for %k = 0 to %i {       =>     X[i, j] -= L[i, k] * X[k, j] }
 *       X[i, j] -= L[i, k] * X[k, j] }     the nest as written, for i in I, j in J, k in I
 *     X[i, j] /= L[i, i]                 }
 *
 * A statement's place is the element that it writes. The tiling is legal when every value flows to
 * a later place, and is overwritten only from one. The steps of a sum whose operands lie in other
 * tiles are its bulk: those operands stand still during this tile, so the bulk is a plain product.
 * It goes first or last, whichever takes it past nothing else that touches its elements. */
#include "passes/analysis/solver.h"
#include "passes/plan/model.h"
#include "passes/prepare/distribute.h"
#include "passes/prepare/solve.h"

/* A side is whole register tiles of most shapes. Past it, the rest outweighs what the bulk gains.
 */
enum { SIDE = 48, FREE_SIDE = 4 * SIDE, TINY_SIDE = 4 };

/* From a row and a column to the axes of the grid, which always count upwards. */
static AffList on_grid(const Solve *s, AffList element) {
    AffList place = {0};
    for (int i = 0; i < 2; i++) {
        int axis = i ^ s->first_axis;
        LIST_PUSH(s->grid.root->ctx, place,
                  s->directions[axis] < 0 ? aff_not(element.at[axis]) : element.at[axis]);
    }
    return place;
}

static int64_t side(const Solve *s, int axis) { return s->grid.sizes.at[axis ^ s->first_axis]; }

/* The tile's lowest row or column. */
static Aff origin(const Solve *s, int axis) {
    Aff corner = s->grid.corners.at[axis ^ s->first_axis];
    return s->directions[axis] < 0 ? aff_plus(aff_scale(corner, -1), -side(s, axis)) : corner;
}

static Aff has_left(const Solve *s, const Exit *exit) {
    Aff offset = aff_sub(exit->subscript, origin(s, exit->axis));
    return exit->is_low ? aff_not(offset) : aff_plus(offset, -side(s, exit->axis));
}

/* A band over the rows and columns of the tile, counted from its origin, and the bulk's steps. */
static void build_bulk(Builder b, const Solve *s, Sum sum) {
    Context *ctx = b.ctx;
    AffList given =
        affs_joined(ctx, sum.statement->domain, in_tile(&s->grid, sum.statement->place));
    for (int i = 0; i < sum.exits.count; i++)
        LIST_PUSH(ctx, given, has_left(s, &sum.exits.at[i]));
    for (int axis = 0; axis < 2; axis++)
        sum.coordinates[axis] = aff_sub(sum.coordinates[axis], origin(s, axis));
    ValueList ivs = new_coordinates(ctx);
    AffList constraints = {0};
    given = in_coordinates(&sum, ivs, given);
    for (int i = 0; i < given.count; i++)
        add_linear_constraint(ctx, &constraints, given.at[i], ivs);
    b.loc = LIST_LAST(sum.statement->loops)->loc;
    AffList is_not_empty = constraints;
    for (int i = ivs.count - 1; i >= 0; i--)
        eliminate(&is_not_empty, ivs.at[i]);
    builder_enter(&b, op_body(build_if(&b, is_not_empty, NO_TYPES, false)));
    Map copies = {0};
    build_band(&b, &constraints, ivs, &copies);
    AffList loops = affs_of(ctx, band_ivs(sum.statement->loops));
    loops = affs_mapped(ctx, in_coordinates(&sum, ivs, loops), &copies);
    ValueList stand_ins = new_coordinates(ctx);
    for (int i = 0; i < loops.count; i++)
        map_put(ctx, &copies, loop_iv(sum.statement->loops.at[i]), stand_ins.at[i]);
    build_clone_body(&b, op_body(LIST_LAST(sum.statement->loops)), &copies);
    for (int i = 0; i < loops.count; i++)
        substitute(stand_ins.at[i], loops.at[i]);
}

static bool can_hold(Context *ctx, AffList conditions, AffList context) {
    Solver solver = {.ctx = ctx};
    bool can = solver_ranges(&solver, affs_joined(ctx, conditions, context), (AffList){0}, NULL);
    solver_release(&solver);
    return can;
}

/* What the bulk leaves of a sum, in the order of its steps. `context` holds throughout. */
static PartList find_rest(const Solve *s, const Sum *sum, AffList context) {
    Context *ctx = s->grid.root->ctx;
    AffList tile = in_tile(&s->grid, sum->statement->place), left = {0}, needed = {0};
    context = affs_joined(ctx, context, sum->statement->domain);
    for (int i = 0; i < sum->exits.count; i++)
        LIST_PUSH(ctx, left, has_left(s, &sum->exits.at[i]));
    PartList before = {0}, after = {0};
    for (int i = 0; i < left.count; i++) {
        AffList part = affs_joined(ctx, affs_joined(ctx, tile, needed), AT(aff_not(left.at[i])));
        AffList later = {left.at + i + 1, left.count - i - 1, 0};
        if (!can_hold(ctx, affs_joined(ctx, part, later), context))
            continue; /* the others imply it */
        PartList *parts = is_early_exit(sum, &sum->exits.at[i]) ? &after : &before;
        LIST_PUSH(ctx, *parts, part);
        LIST_PUSH(ctx, needed, left.at[i]);
    }
    while (after.count)
        LIST_PUSH(ctx, before, after.at[--after.count]);
    return before;
}

/* Rows that each hold a recurrence of their own take its steps together, and so fill vectors. */
static void run_rows_in_step(Op *rows) {
    OpList band = band_at(rows);
    if (band.count != 2 || band_is_innermost(band) ||
        bounds_use(loop_bounds(band.at[1]), loop_iv(rows)))
        return;
    Nest nest = analyze_nest(rows);
    StatementList statements = find_statements(band.at[1]);
    if (!statements.count || nest.obstacle || carried_dependence(&nest, rows, false))
        return;
    op_move_before(band.at[1], rows);
    for (Op *op = op_body(band.at[1])->first; op->next;) {
        const Statement *statement = statement_of(statements, op);
        OpList ops = {0};
        for (const Op *end = statement ? statement->last->next : op->next; op != end; op = op->next)
            LIST_PUSH(rows->ctx, ops, op);
        Builder b = builder_before(op);
        build_twin(&b, rows, ops);
    }
    op_erase(rows);
}

/* Builds the opening statements, or else all that is neither opening nor bulk. */
static void build_phase(Builder *b, const Solve *s, bool is_opening_phase, AffList context) {
    StatementList all = s->grid.statements;
    PartList *parts = NEW_ARRAY(b->ctx, PartList, all.count);
    for (int i = 0; i < all.count; i++) {
        AffList tile = in_tile(&s->grid, all.at[i].place);
        if (is_opening(s, &all.at[i]) == is_opening_phase &&
            can_hold(b->ctx, affs_joined(b->ctx, tile, all.at[i].domain), context))
            LIST_PUSH(b->ctx, parts[i], tile);
    }
    for (const Sum *sum = s->sums.at; !is_opening_phase && sum < s->sums.at + s->sums.count; sum++)
        parts[sum->statement - all.at] = find_rest(s, sum, context);
    build_parts(b, &s->grid, parts);
}

/* On each side of the diagonal, other operands leave the tile first, and other statements run. */
static void build_rest(Builder *b, const Solve *s) {
    if (!s->directions[0] || !s->directions[1]) {
        build_phase(b, s, false, (AffList){0});
        return;
    }
    Aff is_below = aff_plus(aff_sub(origin(s, 0), origin(s, 1)), -side(s, 0));
    Op *test = build_if(b, AT(is_below), NO_TYPES, true);
    for (int r = 0; r < 2; r++) {
        Builder inner = builder_in(op_block(test, r));
        build_phase(&inner, s, false, block_constraints(inner.block));
        run_rows_in_step(inner.block->first);
    }
}

/* A temporary is needed only within its tile. */
static void localize_cell(Builder *b, const Solve *s, Value *cell) {
    Builder top = builder_before(b->block->first);
    Value *own =
        build_scratch(&top, cell->type->element, AT(aff_const(side(s, 0)), aff_const(side(s, 1))));
    own->name = cell->name;
    while (cell->uses) {
        AffList at = op_affs(cell->uses->op);
        redirect_access(cell->uses->op, own,
                        AT(aff_sub(at.at[0], origin(s, 0)), aff_sub(at.at[1], origin(s, 1))));
    }
}

static void tile(const Job *job, Solve *s) {
    diag_remark(job->ctx, s->grid.root->loc,
                "this nest is tiled by the elements that it writes, %lld x %lld at a time",
                (long long)side(s, 0), (long long)side(s, 1));
    Builder b = enter_grid(job, &s->grid,
                           s->directions[s->first_axis] ? SHARE_WAVEFRONTS : SHARE_FIRST_AXIS);
    build_phase(&b, s, true, (AffList){0});
    for (int is_last = 0; is_last <= 1; is_last++) {
        for (int i = 0; i < s->sums.count; i++)
            if (s->sums.at[i].goes_last == is_last)
                build_bulk(b, s, s->sums.at[i]);
        if (!is_last)
            build_rest(&b, s);
    }
    op_erase(s->grid.root);
    for (int i = 0; i < s->cells.count; i++)
        localize_cell(&b, s, s->cells.at[i]);
    FOR_EACH_OP(op, b.block)
        distribute_nest(job, op);
}

static bool lay_grid(const Job *job, Solve *s) {
    Grid *grid = &s->grid;
    s->first_axis = !s->directions[1];
    int64_t first = s->directions[s->first_axis] ? SIDE : FREE_SIDE;
    LIST_PUSH(job->ctx, grid->sizes, job->tiny_tiles ? TINY_SIDE : first);
    LIST_PUSH(job->ctx, grid->sizes, job->tiny_tiles ? TINY_SIDE : SIDE);
    for (int i = 0; i < grid->statements.count; i++)
        grid->statements.at[i].place = on_grid(s, grid->statements.at[i].place);
    return grid_is_bounded(grid);
}

/* True if three loops that are all worth tiling lead to a read of an array that the nest writes. */
static bool is_candidate(const Job *job, Op *root) {
    AccessList all = collect_accesses(root);
    bool is_deep = false;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        if (!is_unchecked_access(a->op) || !a->is_affine || a->loops.count > 3)
            return false;
        bool is_large = a->loops.count == 3 && !a->is_write && a->subscripts.count > 1;
        for (int i = 0; is_large && i < a->loops.count; i++)
            is_large = guess_extent(a->loops.at[i], all) > (job->tiny_tiles ? 2 : 2 * SIDE);
        is_deep |= is_large && op_may_write(root, a->memref, false);
    }
    return is_deep;
}

/* The temporaries are spread in a copy, so that a nest that is declined stays as it was. */
static bool tile_solve(const Job *job, Op *root) {
    if (!is_candidate(job, root))
        return false;
    Builder b = builder_before(root);
    Solve s = {.grid.root = build_clone(&b, root, &(Map){0})};
    bool matches = match_solve(&s) && lay_grid(job, &s);
    if (matches)
        tile(job, &s);
    op_erase(matches ? root : s.grid.root);
    for (int i = 0; i < s.cells.count; i++)
        op_erase(s.cells.at[i]->op);
    return matches;
}

bool pass_tile_solves(const Job *job, Op *func) { return rewrite_nests(job, func, tile_solve); }
