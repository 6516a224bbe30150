/* passes/analysis/facts.h: what the enclosing loops and conditions say about index expressions.
 * A quick, incomplete prover: "false" and "unbounded" only mean that no proof was found. As
 * everywhere in the affine dialect, bounds and subscripts are taken not to overflow. */
#ifndef WEFT_PASSES_ANALYSIS_FACTS_H
#define WEFT_PASSES_ANALYSIS_FACTS_H

#include "ir/affine.h"

/* Inclusive; INT64_MIN and INT64_MAX stand for "no bound". */
typedef struct {
    int64_t min, max;
} Range;
#define ANY_RANGE ((Range){INT64_MIN, INT64_MAX})

/* A value: adding to a copy leaves the original as it was. */
typedef struct {
    Context *ctx;
    const struct Fact *newest;
} Facts;

/* What holds inside the block. */
Facts facts_in(const Block *block);
/* What holds whenever the op runs. */
Facts facts_at(const Op *op);
/* Adds that each expression is >= 0. */
Facts facts_with(Facts facts, AffList nonnegative);
bool facts_prove(Facts facts, Aff nonnegative);
Range facts_range(Facts facts, Aff a);
/* Expressions that are each at most `a`, and do not vary in `scope`. */
AffList facts_lower_bounds(Facts facts, Aff a, const Op *scope);
/* The conditions that are not known to hold. */
AffList facts_unproved(Facts facts, AffList conditions);
/* True if the conditions cannot all hold. */
bool facts_refute(Facts facts, AffList conditions);
/* The same expression, less each division whose quotient is known. */
Aff facts_settle(Facts facts, Aff a);
/* The list, less what never decides its minimum (OP_AFFINE_MIN) or maximum. */
AffList facts_prune(Facts facts, OpKind kind, AffList list);
/* The same loop bounds, less those that never bind. */
Bounds facts_tighten(Facts facts, Bounds bounds);
/* How many times a loop of step 1 with these bounds can run. */
Range facts_trip_count(Facts facts, Bounds bounds);

/* Expressions that are all >= 0 exactly when `index` lies within the bounds. */
AffList bounds_constraints(Context *ctx, Aff index, Bounds bounds);
/* Expressions that are all >= 0 exactly when a loop with these bounds runs. */
AffList bounds_nonempty(Context *ctx, Bounds bounds);
bool bounds_are_constant(Bounds bounds);
bool bounds_use(Bounds bounds, const Value *value);
/* What the op around the block says about it: a loop's range, or the side of an affine.if. */
AffList block_constraints(const Block *block);
/* What an atom's own definition says about it. */
AffList atom_constraints(Context *ctx, const AffTerm *term);
/* With `x mod n` spelled `x - n * (x floordiv n)`, so that the two cancel. */
Aff expand_mods(Aff a);
/* True for the result of an affine.min or affine.max. */
bool is_extremum(const Value *value);
/* Multiplied by less than this, no size or counter wraps. */
#define LARGEST_SCALE 0x1p22
/* The sum of the sizes of its constant and coefficients, nested ones multiplied in. */
double aff_magnitude(Aff a);

#endif
