/* passes/normalize/borders.c: set apart the ends of a loop at which a subscript is clamped,
 * mirrored or wrapped round.
 *
 *                                            affine.for %j = 0 to 1 { use(%A[max(%j - 1, 0)]) }
 *   affine.for %j = 0 to %n {          =>    affine.for %j = 1 to %n { use(%A[%j - 1]) }
 *     use(%A[max(%j - 1, 0)]) }
 *
 * The iterations keep their order, so any cut is legal. `raise` then drops the choices that the
 * new bounds settle, which leaves the middle affine. */
#include "passes/normalize/choices.h"

enum { SHORTEST_LOOP = 12, LARGEST_BODY = 512, MOST_CUTS = 12, MOST_VISITS = 256 };

typedef struct {
    Op *loop;
    Facts facts;  /* around the loop */
    Bounds usual; /* of the iterations in which the choices seen so far go their usual way */
    Map casts, visited;
} Border;

/* The iterations of the loop throughout which all the conditions hold at `place`. False if it has
 * none, or they cannot be told. */
static bool find_range(const Border *border, const Op *place, AffList conditions, Bounds *range) {
    const Op *loop = border->loop;
    AffList constraints = {0};
    for (int i = 0; i < conditions.count; i++)
        if (!require_throughout(loop, place, conditions.at[i], &constraints))
            return false;
    constraints = facts_unproved(facts_in(op_body(loop)), constraints);
    *range = eliminate(&constraints, loop_iv(loop));
    return range->lower.count + range->upper.count &&
           facts_trip_count(border->facts, bounds_within(loop, *range)).max >= SHORTEST_LOOP / 2;
}

/* How many iterations a range leaves out, as far as constants tell. */
static int64_t known_loss(const Border *border, Bounds range) {
    Bounds own = loop_bounds(border->loop);
    AffList losses = {0};
    for (int i = 0; i < range.lower.count; i++)
        LIST_PUSH(border->facts.ctx, losses, aff_sub(range.lower.at[i], own.lower.at[0]));
    for (int i = 0; i < range.upper.count; i++)
        LIST_PUSH(border->facts.ctx, losses, aff_sub(LIST_LAST(own.upper), range.upper.at[i]));
    int64_t loss = 0;
    for (int i = 0; i < losses.count; i++)
        loss += aff_is_const(losses.at[i]) ? min64(max64(losses.at[i].constant, 0), INT32_MAX)
                                           : INT32_MAX;
    return loss;
}

static void add_choice(Border *border, const Op *place, Choice choice) {
    Facts facts = facts_at(place);
    AffList open[2];
    for (int i = 0; i < 2; i++)
        open[i] = facts_unproved(facts, choice.when[i]);
    for (int i = 0; i < 2; i++)
        if (!choice.when[i].count && open[!i].count == 1)
            LIST_PUSH(facts.ctx, open[i], aff_not(open[!i].at[0]));
    Bounds ranges[2], *best = NULL;
    for (int i = 0; i < 2; i++)
        if (choice.usual != !i && find_range(border, place, open[i], &ranges[i]) &&
            (!best || known_loss(border, ranges[i]) < known_loss(border, *best)))
            best = &ranges[i];
    if (best)
        border->usual = bounds_joined(facts.ctx, border->usual, *best);
}

static void add_remainders(Border *border, const Op *place, Aff a) {
    for (const AffTerm *term = a.terms; a.count && term < a.terms + a.count; term++) {
        if (term->kind != ATOM_MOD || !aff_is_const(*term->rhs) ||
            !aff_uses(*term->lhs, loop_iv(border->loop)))
            continue;
        int64_t period = term->rhs->constant;
        Range turns = range_at(place, aff_floordiv(*term->lhs, max64(period, 1)));
        if (period < SHORTEST_LOOP || turns.min < -1 || turns.max > 1)
            continue;
        for (int64_t first = turns.min; first < turns.max; first++) {
            Aff past = aff_sub(*term->lhs, aff_scale(*term->rhs, first + 1));
            add_choice(border, place, (Choice){{AT(aff_not(past)), AT(past)}, -1});
        }
    }
}

/* Finds the choices that an index is computed from. */
static void add_index(Border *border, Value *index) {
    Op *op = index->op;
    if (!op || !type_is_integer(index->type) || !value_is_inside(index, border->loop) ||
        !op_has(op, PURE | MAY_FAULT) || map_get(&border->visited, op) ||
        border->visited.count > MOST_VISITS)
        return;
    map_put(op->ctx, &border->visited, op, op);
    Choice choice;
    Assumptions unused = assumptions_for(op);
    if (is_choice(op) && read_choice(&(Reader){op, &unused, &border->casts, 0}, op, &choice))
        add_choice(border, op, choice);
    if (op->kind == OP_AFFINE_APPLY)
        add_remainders(border, op, op_affs(op).at[0]);
    for (int i = 0; i < op->operand_count; i++)
        add_index(border, op_operand(op, i));
}

static Bounds usual_range(Op *loop) {
    Border border = {.loop = loop, .facts = facts_at(loop)};
    int size = 0;
    WALK(op, loop) {
        if (++size > LARGEST_BODY || op_has(op, EFFECTS))
            return (Bounds){0};
        AffList subscripts = op_is_affine_access(op) ? op_affs(op) : (AffList){0};
        for (int i = 0; i < subscripts.count; i++)
            add_remainders(&border, op, subscripts.at[i]);
        bool is_unraised = op->kind == OP_MEMREF_LOAD || op->kind == OP_MEMREF_STORE;
        for (int i = op_has(op, WRITES); is_unraised && i < op->operand_count; i++)
            add_index(&border, op_operand(op, i));
    }
    return facts_tighten(border.facts, border.usual);
}

static void settle(Op *part) {
    raise_within(part);
    WALK(op, part) {
        if (!(op_is_affine_access(op) || op->kind == OP_AFFINE_APPLY) || has_unsafe_division(op))
            continue;
        AffList affs = op_affs(op);
        for (int i = 0; i < affs.count; i++)
            affs.at[i] = facts_settle(facts_at(op), affs.at[i]);
        op_set_affs(op, affs);
    }
}

/* Puts a copy before the loop, to run part of its range; the loop carries on from there. */
static Op *build_part(Op *loop, Bounds range) {
    Builder b = builder_before(loop);
    Op *part = build_clone(&b, loop, &(Map){0});
    loop_set_bounds(part, bounds_within(loop, range));
    for (int i = 0; i < loop->result_count; i++)
        op_set_operand(loop, loop->operand_count - loop->result_count + i, op_result(part, i));
    return part;
}

/* Returns the middle, or NULL if there is no cut to make. */
static Op *cut(Op *loop) {
    if (loop->kind != OP_AFFINE_FOR || loop_step(loop) != 1 || is_reserved(loop) ||
        has_unsafe_division(loop) ||
        facts_trip_count(facts_at(loop), loop_bounds(loop)).max < SHORTEST_LOOP)
        return NULL;
    Bounds usual = usual_range(loop);
    usual.lower.count = usual.lower.count > 0;
    usual.upper.count = usual.upper.count > 0;
    AffList points = affs_joined(loop->ctx, usual.lower, usual.upper);
    Assumptions as = assumptions_for(loop);
    for (int i = 0; i < points.count; i++)
        assume_no_overflow(&as, points.at[i], 1);
    if (!points.count || !affs_are_valid(points) || !commit_assumptions(&as))
        return NULL;
    Op *before = usual.lower.count ? build_part(loop, (Bounds){{0}, usual.lower}) : NULL;
    Op *middle = build_part(loop, usual);
    Op *after = usual.upper.count ? build_part(loop, (Bounds){points, {0}}) : NULL;
    op_replace(loop, loop_inits(loop));
    Op *parts[] = {middle, before, after};
    for (int i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            settle(parts[i]);
    return middle;
}

/* Outer loops go first, and only the middle is cut further: the code grows by two copies a cut. */
static bool cut_within(const Op *parent, int *cuts) {
    bool changed = false;
    OpList children = {0};
    for (int r = 0; r < parent->region_count; r++)
        for (int i = 0; i < parent->regions[r].blocks.count; i++)
            FOR_EACH_OP(op, parent->regions[r].blocks.at[i])
                if (op->region_count)
                    LIST_PUSH(op->ctx, children, op);
    for (int i = 0; i < children.count && !context_out_of_memory(parent->ctx); i++) {
        Op *op = children.at[i];
        int own = 0, *count = cuts ? cuts : op->kind == OP_AFFINE_FOR ? &own : NULL;
        for (Op *middle; count && *count < MOST_CUTS && (middle = cut(op)); op = middle) {
            ++*count;
            changed = true;
        }
        changed |= cut_within(op, count);
    }
    return changed;
}

bool pass_borders(const Job *job, Op *func) {
    /* A GPU's threads each make their own choice, and would only lose by more launches. */
    return job->target.device == DEVICE_CPU && !is_reserved(func) &&
           tidy_up(job, func, cut_within(func, NULL));
}
