/* passes/analysis/facts.c: bounds an expression by replacing its innermost variable with each of
 * that variable's known bounds in turn, until only a constant is left. */
#include "passes/analysis/facts.h"
#include "passes/pass.h"

#include <math.h>

enum { SEARCH_BUDGET = 200 };
#define LARGEST_SAFE_MAGNITUDE 0x1p61

typedef struct Fact {
    Aff nonnegative;
    const AffTerm *leader; /* its innermost term, which it bounds */
    const struct Fact *older;
} Fact;

double aff_magnitude(Aff a) {
    double sum = fabs((double)a.constant);
    for (int i = 0; i < a.count; i++)
        sum +=
            fabs((double)a.terms[i].coeff) * (a.terms[i].lhs ? aff_magnitude(*a.terms[i].lhs) : 1);
    return sum;
}

static int64_t term_depth(const AffTerm *term);

static const AffTerm *innermost_term(Aff a) {
    const AffTerm *leader = NULL;
    int64_t deepest = -1;
    for (int i = 0; i < a.count; i++) {
        int64_t depth = term_depth(&a.terms[i]);
        if (depth >= deepest) {
            leader = &a.terms[i];
            deepest = depth;
        }
    }
    return leader;
}

static int64_t aff_depth(Aff a) { return a.count ? term_depth(innermost_term(a)) : 0; }

/* Orders values by nesting, then by age; a division comes just after what it divides. */
static int64_t term_depth(const AffTerm *term) {
    if (term->lhs)
        return max64(aff_depth(*term->lhs), aff_depth(*term->rhs)) + 1;
    int64_t nesting = 0;
    for (const Block *b = value_block(term->value); b && b->region; b = b->region->op->block)
        nesting++;
    return (nesting << 42) + ((int64_t)term->value->id << 10);
}

Facts facts_with(Facts facts, AffList nonnegative) {
    for (int i = 0; i < nonnegative.count; i++) {
        Aff a = nonnegative.at[i];
        if (!a.count)
            continue;
        Fact *fact = NEW(facts.ctx, Fact);
        *fact = (Fact){a, innermost_term(a), facts.newest};
        facts.newest = fact;
    }
    return facts;
}

AffList atom_constraints(Context *ctx, const AffTerm *term) {
    Aff atom = aff_atom(ctx, term);
    AffList facts = {0};
    if (term->value && value_is(term->value, OP_MEMREF_DIM))
        LIST_PUSH(ctx, facts, atom);
    if (!term->lhs || term->kind == ATOM_PRODUCT || term->rhs->count || term->rhs->constant < 1)
        return facts;
    int64_t divisor = term->rhs->constant;
    Aff excess = term->kind == ATOM_MOD ? atom : aff_sub(*term->lhs, aff_scale(atom, divisor));
    if (term->kind == ATOM_CEILDIV)
        excess = aff_scale(excess, -1);
    LIST_PUSH(ctx, facts, excess);
    LIST_PUSH(ctx, facts, aff_sub(aff_const(divisor - 1), excess));
    return facts;
}

static bool same_atom(const AffTerm *a, const AffTerm *b) {
    return a->kind == b->kind && a->value == b->value &&
           (!a->lhs || (aff_equal(*a->lhs, *b->lhs) && aff_equal(*a->rhs, *b->rhs)));
}

/* The best constant lower bound found; the search stops once it reaches `enough`. */
static int64_t lower_bound(Facts facts, Aff a, int64_t enough, int *budget) {
    if (!a.count || --*budget < 0)
        return a.count ? INT64_MIN : a.constant;
    const AffTerm *term = innermost_term(a);
    int64_t best = INT64_MIN;
    Facts candidates = facts_with(facts, atom_constraints(facts.ctx, term));
    for (const Fact *f = candidates.newest; f && best < enough; f = f->older) {
        if ((f->leader->coeff > 0) != (term->coeff > 0) || !same_atom(f->leader, term))
            continue;
        int64_t common = gcd64(term->coeff, f->leader->coeff) * (term->coeff > 0 ? 1 : -1);
        int64_t scale = f->leader->coeff / common, times = term->coeff / common;
        if ((double)scale * aff_magnitude(a) + (double)times * aff_magnitude(f->nonnegative) >
            LARGEST_SAFE_MAGNITUDE)
            continue;
        Aff rest = aff_sub(aff_scale(a, scale), aff_scale(f->nonnegative, times));
        int64_t bound = lower_bound(facts, rest, enough > 0 ? INT64_MAX : 0, budget);
        if (bound != INT64_MIN)
            best = max64(best, ceil_div(bound, scale));
    }
    return best;
}

bool facts_prove(Facts facts, Aff nonnegative) {
    return lower_bound(facts, nonnegative, 0, &(int){SEARCH_BUDGET}) >= 0;
}

Range facts_range(Facts facts, Aff a) {
    int64_t negated = lower_bound(facts, aff_scale(a, -1), INT64_MAX, &(int){SEARCH_BUDGET});
    return (Range){lower_bound(facts, a, INT64_MAX, &(int){SEARCH_BUDGET}),
                   negated == INT64_MIN ? INT64_MAX : -negated};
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

/* `sign` is 1 for a list whose maximum counts, and -1 for one whose minimum does. */
static AffList drop_dominated(Facts facts, AffList list, int sign) {
    AffList kept = {0};
    for (int i = 0; i < list.count; i++) {
        bool dominated = false;
        for (int j = -kept.count; !dominated && j < list.count - i - 1; j++) {
            Aff rival = j < 0 ? kept.at[-1 - j] : list.at[i + 1 + j];
            dominated = facts_prove(facts, aff_scale(aff_sub(rival, list.at[i]), sign));
        }
        if (!dominated)
            LIST_PUSH(facts.ctx, kept, list.at[i]);
    }
    return kept;
}

Bounds facts_tighten(Facts facts, Bounds bounds) {
    return (Bounds){drop_dominated(facts, bounds.lower, 1),
                    drop_dominated(facts, bounds.upper, -1)};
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

static AffList assumptions(const Op *func) {
    const Attr *attr = op_attr(func, ATTR_ASSUME);
    AffList inputs = {0};
    ValueList args = op_body(func)->args;
    for (int i = 0; i < args.count; i++)
        if (args.at[i]->type->kind == TYPE_INDEX)
            LIST_PUSH(func->ctx, inputs, aff_var(args.at[i]));
    bool fits = attr && attr->kind == ATTR_SET &&
                attr->map->dim_count + attr->map->symbol_count == inputs.count;
    return fits ? affmap_apply(func->ctx, attr->map, inputs) : (AffList){0};
}

AffList block_constraints(const Block *block) {
    const Op *op = block->region->op;
    if (op->kind == OP_AFFINE_FOR)
        return loop_constraints(op);
    if (op->kind == OP_FUNC)
        return assumptions(op);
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
    return facts_with(outer, block_constraints(block));
}
