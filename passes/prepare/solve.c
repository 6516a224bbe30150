/* passes/prepare/solve.c: finds the places of a nest's statements, the way in which values flow
 * among them, and the sums that have a bulk. */
#include "passes/prepare/solve.h"

enum { MOST_STATEMENTS = 16, MOST_SUMS = 4 };

/* The row and the column; a vector counts as a diagonal. */
static AffList element_of(const Access *access) {
    AffList at = access->subscripts, element = {0};
    for (int i = at.count - 2; at.count && access->is_affine && i < at.count; i++)
        LIST_PUSH(access->op->ctx, element, at.at[max64(i, 0)]);
    return element;
}

static bool is_at(const Access *access, AffList place) {
    AffList element = element_of(access);
    Facts facts = facts_in(access->op->block);
    for (int i = 0; i < element.count; i++) {
        Aff gap = aff_sub(element.at[i], place.at[i]);
        if (!facts_prove(facts, gap) || !facts_prove(facts, aff_scale(gap, -1)))
            return false;
    }
    return element.count > 0;
}

/* Gives a scalar temporary the row and column of the last element that its block writes. */
static bool spread_cell(Solve *s, Op *alloca) {
    AccessList all = collect_accesses(op_parent(alloca));
    AffList home = {0};
    for (const Access *a = all.at; a < all.at + all.count; a++)
        home = a->is_write && a->subscripts.count ? element_of(a) : home;
    if (alloca->results->type->rank || !is_only_subscripted(alloca->results) || !home.count)
        return false;
    for (const Access *a = all.at; a < all.at + all.count; a++)
        for (int i = 0; i < a->loops.count; i++)
            if (a->loops.at[i] != op_parent(alloca) && affs_use(home, loop_iv(a->loops.at[i])))
                return false;
    Builder b = builder_before(s->grid.root); /* a stand-in, until there is a tile to size it by */
    Value *cell = build_alloca(&b, type_memref(alloca->results->type->element, INTS(1, 1)));
    cell->name = alloca->results->name;
    while (alloca->results->uses)
        redirect_access(alloca->results->uses->op, cell, home);
    op_erase(alloca);
    LIST_PUSH(b.ctx, s->cells, cell);
    return true;
}

static bool find_places(const Solve *s, AccessList all) {
    for (const Access *a = all.at; a < all.at + all.count; a++)
        if (a->is_write)
            statement_of(s->grid.statements, a->op)->place = element_of(a);
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        const Statement *statement = statement_of(s->grid.statements, a->op);
        bool must_match = a->is_write || value_position(s->cells, a->memref) >= 0;
        if (!statement->place.count || (must_match && !is_at(a, statement->place)))
            return false;
        for (int i = statement->loops.count; i < a->loops.count; i++)
            if (affs_use(statement->place, loop_iv(a->loops.at[i])))
                return false;
    }
    for (int i = 0; i < s->grid.statements.count; i++)
        if (!s->grid.statements.at[i].place.count)
            return false;
    return true;
}

/* The store is at its own place, so only the reader's offset from its place separates the two. */
static bool follow_dependence(Solve *s, const Dependence *d) {
    const Access *other = d->source->is_write ? d->sink : d->source;
    const Statement *statement = statement_of(s->grid.statements, other->op);
    if (d->level >= statement->loops.count &&
        statement_of(s->grid.statements, d->source->op) == statement &&
        statement_of(s->grid.statements, d->sink->op) == statement)
        return true; /* it stays within one run of the statement */
    AffList element = element_of(other), place = statement->place;
    if (!element.count || memref_alias(d->source->memref, d->sink->memref) != ALIAS_BY_SUBSCRIPT)
        return false;
    Facts facts = facts_in(other->op->block);
    for (int axis = 0; axis < 2; axis++) {
        Aff gap = aff_scale(aff_sub(place.at[axis], element.at[axis]), other == d->sink ? 1 : -1);
        bool rises = facts_prove(facts, gap), falls = facts_prove(facts, aff_scale(gap, -1));
        int direction = rises - falls;
        if ((!rises && !falls) || direction * s->directions[axis] < 0)
            return false;
        s->directions[axis] = direction ? direction : s->directions[axis];
    }
    return true;
}

static bool find_exit(Sum *sum, const Access *operand, const Value *k) {
    AffList element = element_of(operand);
    Facts facts = facts_in(operand->op->block);
    for (int axis = 0; axis < element.count; axis++) {
        Aff gap = aff_sub(sum->statement->place.at[axis], element.at[axis]);
        bool is_low = facts_prove(facts, gap);
        if (aff_coeff(gap, k) && aff_is_linear_in(gap, k) &&
            (is_low || facts_prove(facts, aff_scale(gap, -1)))) {
            LIST_PUSH(facts.ctx, sum->exits, (Exit){axis, element.at[axis], is_low});
            return true;
        }
    }
    return false;
}

/* The loop that the statement's place ignores, if it has three and there is just one such. */
static const Value *summed_loop(const Statement *statement) {
    const Value *k = NULL;
    int count = 0;
    for (int i = 0; i < statement->loops.count; i++) {
        bool is_summed = !affs_use(statement->place, loop_iv(statement->loops.at[i]));
        k = is_summed ? loop_iv(statement->loops.at[i]) : k;
        count += is_summed;
    }
    const Block *body = op_body(LIST_LAST(statement->loops));
    bool is_alone = statement->first == body->first && statement->last->next == body->last;
    return statement->loops.count == 3 && count == 1 && is_alone ? k : NULL;
}

/* Expresses the statement's loops by `ivs`, which stand for the coordinates; false if it cannot. */
static bool invert(const Sum *sum, ValueList ivs, AffList *loops) {
    Context *ctx = sum->store->op->ctx;
    ValueList old = band_ivs(sum->statement->loops);
    AffList pending = {0};
    for (int i = 0; i < old.count; i++) {
        LIST_PUSH(ctx, *loops, aff_var(old.at[i]));
        LIST_PUSH(ctx, pending, aff_sub(sum->coordinates[i], aff_var(ivs.at[i])));
    }
    for (int i = 0; i < pending.count; i++) {
        Aff zero = pending.at[i];
        int solved = 0;
        while (solved < old.count &&
               (!aff_is_linear_in(zero, old.at[solved]) ||
                aff_magnitude(aff_const(aff_coeff(zero, old.at[solved]))) != 1))
            solved++;
        if (solved == old.count)
            return false;
        Value *iv = old.at[solved];
        Aff value = aff_sub(aff_var(iv), aff_scale(zero, aff_coeff(zero, iv)));
        pending = affs_replace(ctx, pending, iv, value);
        *loops = affs_replace(ctx, *loops, iv, value);
    }
    return true;
}

ValueList new_coordinates(Context *ctx) {
    static const char *const names[] = {"row", "column", "step"};
    ValueList ivs = {0};
    for (int i = 0; i < COUNT_OF(names); i++) {
        LIST_PUSH(ctx, ivs, value_create(type_index(ctx)));
        LIST_LAST(ivs)->name = names[i];
    }
    return ivs;
}

AffList in_coordinates(const Sum *sum, ValueList ivs, AffList affs) {
    AffList loops = {0};
    invert(sum, ivs, &loops);
    for (int i = 0; i < loops.count; i++)
        affs = affs_replace(ivs.at[0]->type->ctx, affs, loop_iv(sum->statement->loops.at[i]),
                            loops.at[i]);
    return affs;
}

static bool has_linear_form(const Sum *sum) {
    Context *ctx = sum->store->op->ctx;
    ValueList ivs = new_coordinates(ctx);
    if (!invert(sum, ivs, &(AffList){0}))
        return false;
    AffList all = in_coordinates(sum, ivs, sum->statement->domain);
    for (int i = 0; i < sum->exits.count; i++)
        LIST_PUSH(ctx, all, in_coordinates(sum, ivs, AT(sum->exits.at[i].subscript)).at[0]);
    for (int i = 0; i < all.count; i++)
        if (!add_linear_constraint(ctx, &(AffList){0}, all.at[i], ivs))
            return false;
    return true;
}

/* Of subscripts such as k and k + 1, each exit takes the last to leave, which keeps the bulk
 * square.
 */
static void align_exits(Sum *sum) {
    for (Exit *exit = sum->exits.at; exit < sum->exits.at + sum->exits.count; exit++) {
        for (int i = 0; i < sum->exits.count; i++) {
            Aff gap = aff_sub(sum->exits.at[i].subscript, exit->subscript);
            if (aff_is_const(gap) && (gap.constant > 0) == exit->is_low)
                exit->subscript = sum->exits.at[i].subscript;
        }
    }
}

static bool match_sum(const Solve *s, Sum *sum) {
    AccessList all = s->nest.accesses;
    const Value *k = summed_loop(sum->statement);
    for (const Access *a = all.at; a < sum->store && !sum->reduction.steps.count; a++)
        sum->reduction = match_memory_reduction(sum->load = a, sum->store);
    if (!k || !sum->reduction.steps.count || contains_loop(LIST_LAST(sum->statement->loops)))
        return false;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        if (statement_of(s->grid.statements, a->op) != sum->statement || a == sum->load ||
            a == sum->store)
            continue;
        if (a->is_write || (op_may_write(s->grid.root, a->memref, false) && !find_exit(sum, a, k)))
            return false;
    }
    if (!sum->exits.count)
        return false;
    Aff step = sum->exits.at[0].subscript;
    align_exits(sum);
    sum->coordinates[0] = sum->statement->place.at[0];
    sum->coordinates[1] = sum->statement->place.at[1];
    sum->coordinates[2] = aff_scale(step, aff_coeff(step, k) > 0 ? 1 : -1);
    return has_linear_form(sum);
}

bool is_early_exit(const Sum *sum, const Exit *exit) {
    return exit->is_low == (aff_coeff(exit->subscript, summed_loop(sum->statement)) > 0);
}

bool is_opening(const Solve *s, const Statement *statement) {
    DependenceList all = s->nest.dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        if (statement_of(s->grid.statements, d->sink->op) == statement)
            return false;
    return true;
}

/* True if the bulk may move to the start of the tile, or with `goes_last` to its end. */
static bool can_move(const Solve *s, const Sum *sum) {
    for (int i = 0; i < sum->exits.count; i++)
        if (is_early_exit(sum, &sum->exits.at[i]) == sum->goes_last && !sum->reduction.may_reorder)
            return false;
    DependenceList all = s->nest.dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++) {
        const Access *own = sum->goes_last ? d->source : d->sink;
        const Access *passed = sum->goes_last ? d->sink : d->source;
        if ((own != sum->load && own != sum->store) || passed == sum->load || passed == sum->store)
            continue;
        if (!d->commutes &&
            (sum->goes_last || !is_opening(s, statement_of(s->grid.statements, passed->op))))
            return false;
    }
    return true;
}

static void find_sums(Solve *s) {
    AccessList all = s->nest.accesses;
    for (const Access *a = all.at; a < all.at + all.count && s->sums.count < MOST_SUMS; a++) {
        Sum sum = {statement_of(s->grid.statements, a->op), .store = a};
        if (!a->is_write || !match_sum(s, &sum))
            continue;
        sum.goes_last = !can_move(s, &sum);
        if (can_move(s, &sum))
            LIST_PUSH(a->op->ctx, s->sums, sum);
    }
}

bool match_solve(Solve *s) {
    Grid *grid = &s->grid;
    OpList cells = local_buffers(grid->root);
    for (int i = 0; i < cells.count; i++)
        if (!spread_cell(s, cells.at[i]))
            return false;
    grid->statements = find_statements(grid->root);
    if (!grid->statements.count || grid->statements.count > MOST_STATEMENTS ||
        (op_effects(grid->root) & (EFFECTS | MAY_FAULT)) ||
        !find_places(s, collect_accesses(grid->root)))
        return false;
    s->nest = analyze_nest(grid->root);
    for (int i = 0; i < s->nest.dependences.count; i++)
        if (!follow_dependence(s, &s->nest.dependences.at[i]))
            return false;
    if (!s->nest.obstacle)
        find_sums(s);
    return s->sums.count > 0;
}
