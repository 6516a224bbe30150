/* passes/normalize/facts.c: bounds by Fourier-Motzkin elimination, one chain of facts at a time.
 *
 * To bound `a` from below, take its innermost atom, and subtract a multiple of a known `fact >= 0`
 * that cancels it. Each choice of fact is a branch of a search with a fixed budget. Unlike the
 * prover of passes/analysis, whose facts it shares, it can stop at a bound that is still symbolic.
 */
#include "passes/normalize/facts.h"

#include "passes/analysis/facts.h"

enum { SEARCH_BUDGET = 200, ENCLOSING_OPS = 24 };
/* A rank is a depth of nesting, then a tier, then a value's id. */
#define RANK_TIER ((int64_t)1 << 32)
#define RANK_DEPTH ((int64_t)1 << 44)

typedef struct {
    const Op *at;
    const Op *scope; /* stop at what does not vary in this; if NULL, at a constant */
    bool wants_sign; /* stop at the first bound that is not negative */
    int budget;
    bool has_context;
    AffList context; /* the facts that the ops around `at` give */
    int64_t best;
    AffList bounds;
} Search;

static bool is_extremum(const Value *value) {
    return value_is(value, OP_AFFINE_MIN) || value_is(value, OP_AFFINE_MAX);
}

static int64_t aff_rank(Aff a);

/* An atom outranks all that it is computed from, so it is eliminated first. */
static int64_t atom_rank(const AffTerm *atom) {
    if (atom->lhs)
        return max64(aff_rank(*atom->lhs), aff_rank(*atom->rhs)) +
               (atom->kind == ATOM_MOD ? 2 : 1) * RANK_TIER;
    int64_t rank = atom->value->id + (is_extremum(atom->value) ? 64 * RANK_TIER : 0);
    const Block *block = value_block(atom->value);
    for (const Op *op = block && block->region ? block->region->op : NULL; op; op = op_parent(op))
        rank += RANK_DEPTH;
    return rank;
}

static const AffTerm *leading_term(Aff a) {
    const AffTerm *lead = NULL;
    int64_t highest = -1;
    for (int i = 0; i < a.count; i++) {
        int64_t rank = atom_rank(&a.terms[i]);
        lead = rank > highest ? &a.terms[i] : lead;
        highest = max64(highest, rank);
    }
    return lead;
}

static int64_t aff_rank(Aff a) { return a.count ? atom_rank(leading_term(a)) : 0; }

static AffList context_facts(const Op *at) {
    AffList facts = {0};
    for (int depth = 0; depth < ENCLOSING_OPS && at->kind != OP_FUNC; depth++, at = op_parent(at)) {
        AffList constraints = block_constraints(at->block);
        if (op_parent(at)->kind == OP_AFFINE_FOR) {
            AffList runs = bounds_nonempty(at->ctx, loop_bounds(op_parent(at)));
            LIST_APPEND(at->ctx, constraints, runs);
        }
        LIST_APPEND(at->ctx, facts, constraints);
    }
    return facts;
}

static void add_range(AffList *facts, Aff a, int64_t low, int64_t high) {
    LIST_PUSH(a.ctx, *facts, aff_sub(a, aff_const(low)));
    LIST_PUSH(a.ctx, *facts, aff_sub(aff_const(high), a));
}

static void add_value_facts(Value *value, AffList *facts) {
    Aff self = aff_var(value);

    if (value_is(value, OP_INDEX_CAST) || value_is(value, OP_INDEX_CASTUI)) {
        int width = op_operand(value->op, 0)->type->width;
        int64_t span = (int64_t)1 << min64(width, 32);
        int64_t low = value_is(value, OP_INDEX_CAST) ? -span / 2 : 0;
        if (width <= 32)
            add_range(facts, self, low, low + span - 1);
    }
    if (!is_extremum(value))
        return;
    AffList choices = op_affs(value->op);
    int sign = value_is(value, OP_AFFINE_MAX) ? 1 : -1;
    for (int i = 0; i < choices.count; i++)
        LIST_PUSH(self.ctx, *facts, aff_scale(aff_sub(self, choices.at[i]), sign));
}

/* The facts that follow from what the atom is. */
static AffList atom_facts(Context *ctx, const AffTerm *atom) {
    AffList facts = atom_constraints(ctx, atom);
    Aff self = aff_atom(ctx, atom);
    if (atom->value)
        add_value_facts(atom->value, &facts);
    if (atom->kind == ATOM_MOD)
        add_range(&facts, aff_sub(self, expand_mods(self)), 0, 0);
    return facts;
}

static int64_t atom_coeff(Aff a, const AffTerm *atom) {
    for (int i = 0; i < a.count; i++) {
        AffTerm scaled = *atom;
        scaled.coeff = a.terms[i].coeff;
        if (aff_equal((Aff){.terms = &scaled, .count = 1}, (Aff){.terms = &a.terms[i], .count = 1}))
            return scaled.coeff;
    }
    return 0;
}

static void eliminate(Search *s, Aff a, int64_t scale);

static bool is_finished(const Search *s) {
    return s->budget <= 0 || (s->wants_sign && s->best >= 0);
}

static void try_facts(Search *s, AffList facts, Aff a, const AffTerm *lead, int64_t scale) {
    for (int i = 0; i < facts.count && !is_finished(s); i++) {
        Aff fact = facts.at[i];
        int64_t coeff = atom_coeff(fact, lead);
        if (!coeff || (coeff > 0) != (lead->coeff > 0) || aff_rank(fact) > atom_rank(lead))
            continue;
        int64_t common = gcd64(coeff, lead->coeff) * (coeff > 0 ? 1 : -1);
        int64_t times_a = coeff / common, times_fact = lead->coeff / common;
        if ((aff_magnitude(a) + (double)scale) * (double)times_a +
                aff_magnitude(fact) * (double)times_fact <
            0x1p62)
            eliminate(s, aff_sub(aff_scale(a, times_a), aff_scale(fact, times_fact)),
                      scale * times_a);
    }
}

/* `scale` times the expression that was asked about is at least `a`. */
static void eliminate(Search *s, Aff a, int64_t scale) {
    s->budget--;
    if (aff_is_const(a))
        s->best = max64(s->best, ceil_div(a.constant, scale));
    if (s->scope && !varies_in(a, s->scope))
        LIST_PUSH(s->at->ctx, s->bounds, aff_ceildiv(a, scale));
    else if (!aff_is_const(a)) {
        if (!s->has_context)
            s->context = context_facts(s->at);
        s->has_context = true;
        const AffTerm *lead = leading_term(a);
        try_facts(s, s->context, a, lead, scale);
        try_facts(s, atom_facts(a.ctx, lead), a, lead, scale);
    }
}

static Search search(const Op *at, Aff a, const Op *scope, bool wants_sign) {
    Search s = {at, scope, wants_sign, .budget = SEARCH_BUDGET, .best = INT64_MIN};
    eliminate(&s, a, 1);
    return s;
}

bool is_nonnegative(const Op *at, Aff a) { return search(at, a, NULL, true).best >= 0; }

int64_t least_value(const Op *at, Aff a) { return search(at, a, NULL, false).best; }

int64_t greatest_value(const Op *at, Aff a) {
    int64_t least = least_value(at, aff_scale(a, -1));
    return least == INT64_MIN ? INT64_MAX : -least;
}

bool varies_in(Aff a, const Op *scope) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (term->lhs ? varies_in(*term->lhs, scope) || varies_in(*term->rhs, scope)
                      : value_is_inside(term->value, scope))
            return true;
    }
    return false;
}

AffList lower_bounds_outside(const Op *at, Aff a, const Op *scope) {
    return search(at, a, scope, false).bounds;
}

static void spread(Context *ctx, OpKind kind, Aff a, AffList *list, int *budget) {
    for (int i = 0; i < a.count; i++) {
        Value *value = a.terms[i].value;
        if (!value || !is_extremum(value) || (value->op->kind == kind) != (a.terms[i].coeff > 0) ||
            !aff_is_linear_in(a, value) || --*budget < 0)
            continue;
        AffList choices = op_affs(value->op);
        for (int j = 0; j < choices.count; j++)
            spread(ctx, kind, aff_replace(a, value, choices.at[j]), list, budget);
        return;
    }
    LIST_PUSH(ctx, *list, a);
}

AffList spread_extremum(Context *ctx, OpKind kind, Aff a) {
    enum { MOST_EXPANSIONS = 8 };
    AffList list = {0};
    spread(ctx, kind, a, &list, &(int){MOST_EXPANSIONS});
    return list;
}

static bool never_beats(const Op *at, OpKind kind, Aff a, Aff other) {
    if (aff_is_const(a) && aff_is_const(other))
        return kind == OP_AFFINE_MIN ? other.constant <= a.constant : a.constant <= other.constant;
    /* The largest and smallest numbers serve as "no limit", and differences with them wrap. */
    if (aff_magnitude(a) + aff_magnitude(other) >= 0x1p62)
        return false;
    return kind == OP_AFFINE_MIN ? is_at_most(at, other, a) : is_at_most(at, a, other);
}

AffList prune_extremum(const Op *at, OpKind kind, AffList affs) {
    enum { LONGEST = 12 }; /* every pair is compared */
    if (affs.count > LONGEST)
        return affs;
    AffList kept = {0};
    for (int i = 0; i < affs.count; i++) {
        bool is_needed = true;
        for (int j = 0; is_needed && j < kept.count; j++)
            is_needed = !never_beats(at, kind, affs.at[i], kept.at[j]);
        for (int j = i + 1; is_needed && j < affs.count; j++)
            is_needed = !never_beats(at, kind, affs.at[i], affs.at[j]);
        if (is_needed)
            LIST_PUSH(at->ctx, kept, affs.at[i]);
    }
    return kept;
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
