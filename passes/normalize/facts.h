/* passes/normalize/facts.h: what the loops and conditions around an op say about an expression.
 *
 * The answers are cheap and one-sided: "no" and "unbounded" only mean that no proof was found. As
 * everywhere in the affine dialect, bounds and subscripts are taken not to overflow. */
#ifndef WEFT_PASSES_NORMALIZE_FACTS_H
#define WEFT_PASSES_NORMALIZE_FACTS_H

#include "ir/builder.h"

/* True if `a >= 0` whenever `at` runs. */
bool is_nonnegative(const Op *at, Aff a);
static inline bool is_at_most(const Op *at, Aff a, Aff b) {
    return is_nonnegative(at, aff_sub(b, a));
}
/* The best constant lower bound found, or INT64_MIN. */
int64_t least_value(const Op *at, Aff a);
/* The best constant upper bound found, or INT64_MAX. */
int64_t greatest_value(const Op *at, Aff a);

/* True if `a` uses a value that is defined inside `scope`. */
bool varies_in(Aff a, const Op *scope);
/* Expressions that do not vary in `scope`, an op around `at`, and are each at most `a` there. */
AffList lower_bounds_outside(const Op *at, Aff a, const Op *scope);

/* With `x mod n` spelled `x - n * (x floordiv n)`, so that the two cancel. */
Aff expand_mods(Aff a);
/* A list whose minimum (OP_AFFINE_MIN) or maximum is `a`, looking into affine.min and max. */
AffList spread_extremum(Context *ctx, OpKind kind, Aff a);
/* Without the entries that never decide the minimum (OP_AFFINE_MIN) or maximum of the list. */
AffList prune_extremum(const Op *at, OpKind kind, AffList affs);

#endif
