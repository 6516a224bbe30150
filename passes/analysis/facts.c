/* passes/analysis/facts.c: bounds by Fourier-Motzkin elimination, one chain of facts at a time.
 *
 * To bound `a` from below, take its innermost atom, and subtract a multiple of a known `fact >= 0`
 * that cancels it. Each choice of fact is a branch of a search with a fixed budget. */
#include "passes/analysis/facts.h"
#include "ir/arguments.h"
#include "passes/pass.h"

#include <math.h>

enum { SEARCH_BUDGET = 200 };
#define LARGEST_SAFE_MAGNITUDE 0x1p62
/* A rank is a depth of nesting, then a tier, then a value's id. */
#define RANK_TIER ((int64_t)1 << 32)
#define RANK_DEPTH ((int64_t)1 << 44)

typedef struct Fact {
    Aff nonnegative;
    const AffTerm *leader; /* its term of highest rank, which it bounds */
    const struct Fact *older;
} Fact;

double aff_magnitude(Aff a) {
    double sum = fabs((double)a.constant);
    for (int i = 0; i < a.count; i++)
        sum +=
            fabs((double)a.terms[i].coeff) * (a.terms[i].lhs ? aff_magnitude(*a.terms[i].lhs) : 1);
    return sum;
}

bool is_extremum(const Value *value) {
    return value_is(value, OP_AFFINE_MIN) || value_is(value, OP_AFFINE_MAX);
}

static int64_t leading_rank(Aff a, const AffTerm **leader);

/* An atom outranks all that it is computed from, so it is eliminated first. */
static int64_t atom_rank(const AffTerm *atom) {
    const AffTerm *unused;
    if (atom->lhs)
        return max64(leading_rank(*atom->lhs, &unused), leading_rank(*atom->rhs, &unused)) +
               (atom->kind == ATOM_MOD ? 2 : 1) * RANK_TIER;
    int64_t rank = atom->value->id + (is_extremum(atom->value) ? 64 * RANK_TIER : 0);
    for (const Block *b = value_block(atom->value); b && b->region; b = b->region->op->block)
        rank += RANK_DEPTH;
    return rank;
}

static int64_t leading_rank(Aff a, const AffTerm **leader) {
    int64_t highest = 0;
    for (int i = 0; i < a.count; i++) {
        int64_t rank = atom_rank(&a.terms[i]);
        if (rank >= highest) {
            *leader = &a.terms[i];
            highest = rank;
        }
    }
    return highest;
}

static const AffTerm *leading_term(Aff a) {
    const AffTerm *leader = a.terms;
    if (a.count > 1)
        leading_rank(a, &leader);
    return leader;
}

Facts facts_with(Facts facts, AffList nonnegative) {
    for (int i = 0; i < nonnegative.count; i++) {
        Aff a = nonnegative.at[i];
        if (!a.count)
            continue;
        Fact *fact = NEW(facts.ctx, Fact);
        *fact = (Fact){a, leading_term(a), facts.newest};
        facts.newest = fact;
    }
    return facts;
}

Aff expand_mods(Aff a) {
    Aff expanded = a;
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (term->kind != ATOM_MOD || !aff_is_const(*term->rhs) || term->rhs->constant < 1)
            continue;
        int64_t divisor = term->rhs->constant;
        Aff remainder = aff_sub(*term->lhs, aff_scale(aff_floordiv(*term->lhs, divisor), divisor));
        expanded =
            aff_add(expanded, aff_scale(aff_sub(remainder, aff_atom(a.ctx, term)), term->coeff));
    }
    return expanded;
}

static void add_range(Context *ctx, AffList *facts, Aff a, int64_t low, int64_t high) {
    LIST_PUSH(ctx, *facts, aff_sub(a, aff_const(low)));
    LIST_PUSH(ctx, *facts, aff_sub(aff_const(high), a));
}

AffList atom_constraints(Context *ctx, const AffTerm *term) {
    Aff atom = aff_atom(ctx, term);
    AffList facts = {0};
    if (term->value && value_is(term->value, OP_MEMREF_DIM))
        LIST_PUSH(ctx, facts, atom);
    if (!term->lhs || term->kind == ATOM_PRODUCT || term->rhs->count || term->rhs->constant < 1)
        return facts;
    int64_t divisor = term->rhs->constant;
    if (term->kind == ATOM_MOD) {
        add_range(ctx, &facts, aff_sub(atom, expand_mods(atom)), 0, 0);
        add_range(ctx, &facts, atom, 0, divisor - 1);
    } else {
        Aff excess = aff_sub(*term->lhs, aff_scale(atom, divisor));
        add_range(ctx, &facts, aff_scale(excess, term->kind == ATOM_CEILDIV ? -1 : 1), 0,
                  divisor - 1);
    }
    return facts;
}

/* What a widening cast, a minimum or a maximum says about its result. */
static AffList value_constraints(Value *value) {
    Aff self = aff_var(value);
    AffList facts = {0};
    if (value_is(value, OP_INDEX_CAST) || value_is(value, OP_INDEX_CASTUI)) {
        int width = op_operand(value->op, 0)->type->width;
        int64_t span = (int64_t)1 << min64(width, 32);
        int64_t low = value_is(value, OP_INDEX_CAST) ? -span / 2 : 0;
        if (width <= 32)
            add_range(self.ctx, &facts, self, low, low + span - 1);
    }
    AffList choices = is_extremum(value) ? op_affs(value->op) : (AffList){0};
    int sign = value_is(value, OP_AFFINE_MAX) ? 1 : -1;
    for (int i = 0; i < choices.count; i++)
        if (aff_magnitude(aff_without_constant(choices.at[i])) < LARGEST_SCALE)
            LIST_PUSH(self.ctx, facts, aff_scale(aff_sub(self, choices.at[i]), sign));
    return facts;
}

static bool same_atom(const AffTerm *a, const AffTerm *b) {
    return a->kind == b->kind && a->value == b->value &&
           (!a->lhs || (aff_equal(*a->lhs, *b->lhs) && aff_equal(*a->rhs, *b->rhs)));
}

typedef struct {
    Facts facts;
    const Op *scope; /* stop at what does not vary in this; if NULL, at a constant */
    int64_t enough;  /* stop once `best` reaches this */
    int budget;
    int64_t best;
    AffList bounds;
} Search;

static void eliminate(Search *s, Aff a, int64_t scale);

static bool is_finished(const Search *s) { return s->budget <= 0 || s->best >= s->enough; }

static void try_facts(Search *s, Facts facts, Aff a, const AffTerm *term, int64_t scale) {
    for (const Fact *f = facts.newest; f && !is_finished(s); f = f->older) {
        if ((f->leader->coeff > 0) != (term->coeff > 0) || !same_atom(f->leader, term))
            continue;
        if (term->coeff == INT64_MIN || f->leader->coeff == INT64_MIN) /* it has no negation */
            continue;
        int64_t common = gcd64(term->coeff, f->leader->coeff) * (term->coeff > 0 ? 1 : -1);
        int64_t times_a = f->leader->coeff / common, times_fact = term->coeff / common;
        if ((aff_magnitude(a) + (double)scale) * (double)times_a +
                aff_magnitude(f->nonnegative) * (double)times_fact <
            LARGEST_SAFE_MAGNITUDE)
            eliminate(s, aff_sub(aff_scale(a, times_a), aff_scale(f->nonnegative, times_fact)),
                      scale * times_a);
    }
}

/* `scale` times the expression that was asked about is at least `a`. */
static void eliminate(Search *s, Aff a, int64_t scale) {
    Facts none = {s->facts.ctx, NULL};
    s->budget -= !aff_is_const(a);
    if (s->scope && !aff_varies_in(a, s->scope)) {
        LIST_PUSH(none.ctx, s->bounds, aff_ceildiv(a, scale));
    } else if (aff_is_const(a)) {
        s->best = max64(s->best, ceil_div(a.constant, scale));
    } else {
        const AffTerm *term = leading_term(a);
        try_facts(s, s->facts, a, term, scale);
        if (!is_finished(s))
            try_facts(s, facts_with(none, atom_constraints(none.ctx, term)), a, term, scale);
        if (!is_finished(s) && term->value)
            try_facts(s, facts_with(none, value_constraints(term->value)), a, term, scale);
    }
}

static Search search(Facts facts, Aff a, const Op *scope, int64_t enough) {
    Search s = {facts, scope, enough, .budget = SEARCH_BUDGET, .best = INT64_MIN};
    ArenaMark mark = arena_mark(facts.ctx);
    eliminate(&s, a, 1);
    if (!s.bounds.count) /* proofs are many, and would outweigh the IR a thousandfold */
        arena_rewind(facts.ctx, mark);
    return s;
}

bool facts_prove(Facts facts, Aff nonnegative) {
    return search(facts, nonnegative, NULL, 0).best >= 0;
}

Range facts_range(Facts facts, Aff a) {
    int64_t negated = search(facts, aff_scale(a, -1), NULL, INT64_MAX).best;
    return (Range){search(facts, a, NULL, INT64_MAX).best,
                   negated == INT64_MIN ? INT64_MAX : -negated};
}

AffList facts_lower_bounds(Facts facts, Aff a, const Op *scope) {
    return search(facts, a, scope, INT64_MAX).bounds;
}

AffList facts_unproved(Facts facts, AffList conditions) {
    AffList open = {0};
    for (int i = 0; i < conditions.count; i++) {
        if (facts_prove(facts, conditions.at[i]))
            continue;
        LIST_PUSH(facts.ctx, open, conditions.at[i]);
        facts = facts_with(facts, AT(conditions.at[i]));
    }
    return open;
}

bool facts_refute(Facts facts, AffList conditions) {
    for (int i = 0; i < conditions.count; i++) {
        if (facts_prove(facts, aff_not(conditions.at[i])))
            return true;
        facts = facts_with(facts, AT(conditions.at[i]));
    }
    return false;
}

Aff facts_settle(Facts facts, Aff a) {
    Aff sum = aff_const(a.constant);
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        Aff atom = aff_atom(a.ctx, term);
        if (term->lhs && term->kind != ATOM_PRODUCT && aff_is_const(*term->rhs) &&
            term->rhs->constant > 0) {
            Aff dividend = facts_settle(facts, *term->lhs);
            atom = aff_binary(a.ctx, term->kind, dividend, *term->rhs);
            Aff quotient =
                term->kind == ATOM_MOD ? aff_floordiv(dividend, term->rhs->constant) : atom;
            Range range = facts_range(facts, quotient);
            if (range.min == range.max)
                atom = term->kind == ATOM_MOD ? aff_sub(dividend, aff_scale(*term->rhs, range.min))
                                              : aff_const(range.min);
        }
        sum = aff_add(sum, aff_scale(atom, term->coeff));
    }
    return sum;
}

static bool proves_at_most(Facts facts, Aff a, Aff b) {
    if (aff_is_const(a) && aff_is_const(b))
        return a.constant <= b.constant;
    /* The largest and smallest numbers serve as "no limit", and differences with them wrap. */
    return aff_magnitude(a) + aff_magnitude(b) < LARGEST_SAFE_MAGNITUDE &&
           facts_prove(facts, aff_sub(b, a));
}

AffList facts_prune(Facts facts, OpKind kind, AffList list) {
    enum { LONGEST = 64 }; /* every pair is compared */
    if (list.count > LONGEST)
        return list;
    AffList kept = {0};
    for (int i = 0; i < list.count; i++) {
        bool dominated = false;
        for (int j = -kept.count; !dominated && j < list.count - i - 1; j++) {
            Aff rival = j < 0 ? kept.at[-1 - j] : list.at[i + 1 + j];
            dominated = kind == OP_AFFINE_MAX ? proves_at_most(facts, list.at[i], rival)
                                              : proves_at_most(facts, rival, list.at[i]);
        }
        if (!dominated)
            LIST_PUSH(facts.ctx, kept, list.at[i]);
    }
    return kept;
}

Bounds facts_tighten(Facts facts, Bounds bounds) {
    return (Bounds){facts_prune(facts, OP_AFFINE_MAX, bounds.lower),
                    facts_prune(facts, OP_AFFINE_MIN, bounds.upper)};
}

Range facts_trip_count(Facts facts, Bounds bounds) {
    Range trips = {INT64_MAX, INT64_MAX};
    AffList spans = bounds_nonempty(facts.ctx, bounds);
    for (int i = 0; i < spans.count; i++) {
        Range span = facts_range(facts, aff_plus(spans.at[i], 1));
        trips = (Range){min64(trips.min, span.min), min64(trips.max, span.max)};
    }
    return (Range){max64(trips.min, 0), max64(trips.max, 0)};
}

AffList bounds_constraints(Context *ctx, Aff index, Bounds bounds) {
    AffList constraints = {0};
    for (int i = 0; i < bounds.lower.count; i++)
        LIST_PUSH(ctx, constraints, aff_sub(index, bounds.lower.at[i]));
    for (int i = 0; i < bounds.upper.count; i++)
        LIST_PUSH(ctx, constraints, aff_not(aff_sub(index, bounds.upper.at[i])));
    return constraints;
}

AffList bounds_nonempty(Context *ctx, Bounds bounds) {
    AffList conditions = {0};
    for (int i = 0; i < bounds.lower.count; i++) {
        AffList below = bounds_constraints(ctx, bounds.lower.at[i], (Bounds){{0}, bounds.upper});
        LIST_APPEND(ctx, conditions, below);
    }
    return conditions;
}

bool bounds_are_constant(Bounds bounds) {
    return bounds.lower.count == 1 && bounds.upper.count == 1 && aff_is_const(bounds.lower.at[0]) &&
           aff_is_const(bounds.upper.at[0]);
}

bool bounds_use(Bounds bounds, const Value *value) {
    return affs_use(bounds.lower, value) || affs_use(bounds.upper, value);
}

static AffList loop_constraints(const Op *loop) {
    Bounds bounds = loop_bounds(loop);
    Aff iv = aff_var(loop_iv(loop));
    AffList constraints = bounds_constraints(loop->ctx, iv, bounds);
    int64_t step = loop_step(loop);
    for (int i = 0; step > 1 && bounds.lower.count == 1 && i < bounds.upper.count; i++) {
        Aff first = bounds.lower.at[0];
        Aff steps = aff_floordiv(aff_not(aff_sub(first, bounds.upper.at[i])), step);
        LIST_PUSH(loop->ctx, constraints, aff_sub(aff_add(first, aff_scale(steps, step)), iv));
    }
    return constraints;
}

AffList block_constraints(const Block *block) {
    const Op *op = block->region->op;
    if (op->kind == OP_AFFINE_FOR)
        return loop_constraints(op);
    if (op->kind == OP_FUNC)
        return argument_conditions(op, op_attr(op, ATTR_ASSUME));
    AffList conditions = op->kind == OP_AFFINE_IF ? if_conditions(op) : (AffList){0};
    if (block == op_body(op))
        return conditions;
    if (conditions.count != 1) /* the negation of a conjunction is not one */
        return (AffList){0};
    conditions.at[0] = aff_not(conditions.at[0]);
    return conditions;
}

Facts facts_in(const Block *block) {
    const Op *op = block->region->op;
    Facts outer = op_has(op, ISOLATED) || !op->block ? (Facts){op->ctx, NULL} : facts_in(op->block);
    if (op->kind == OP_AFFINE_FOR)
        outer = facts_with(outer, bounds_nonempty(op->ctx, loop_bounds(op)));
    return facts_with(outer, block_constraints(block));
}

Facts facts_at(const Op *op) {
    return op->kind == OP_FUNC ? (Facts){op->ctx, NULL} : facts_in(op->block);
}
