/* passes/analysis/band.h: a band is a chain of perfectly nested affine.for loops of step 1 that
 * carry no values, listed outermost first. Its iterations are a set of linear constraints. */
#ifndef WEFT_PASSES_ANALYSIS_BAND_H
#define WEFT_PASSES_ANALYSIS_BAND_H

#include "passes/analysis/facts.h"

/* The block's one op besides its terminator, or NULL. */
Op *only_op(const Block *block);
bool is_band_loop(const Op *op);
bool contains_loop(const Op *op);
/* The longest band that starts at `op`; empty if that is no plain loop. */
OpList band_at(Op *op);
/* True if it is not empty and its body has no loop. */
bool band_is_innermost(OpList band);
/* The first loops of the longest such bands in `root`. */
OpList innermost_bands(const Op *root);
ValueList band_ivs(OpList band);

/* Appends the band's constraints; false if they are not linear in its induction variables. */
bool band_constraints(OpList band, AffList *constraints);
/* Appends a constraint in lowest terms and with no division around `ivs`; false if it has none. */
bool add_linear_constraint(Context *ctx, AffList *constraints, Aff constraint, ValueList ivs);
/* Returns the bounds that the constraints put on `iv`, and leaves in their place what they imply
 * for the other variables (Fourier-Motzkin: perhaps less than all of it). */
Bounds eliminate(AffList *constraints, const Value *iv);

/* One list, then the other; neither changes. */
AffList affs_joined(Context *ctx, AffList a, AffList b);
/* The range that lies within both. */
Bounds bounds_joined(Context *ctx, Bounds a, Bounds b);
/* The loop's bounds, held to `range` as well. */
Bounds bounds_within(const Op *loop, Bounds range);
/* Adds the constraint on `loop` under which `slack >= 0` holds at `place` throughout an iteration.
 * False if that cannot be told. */
bool require_throughout(const Op *loop, const Op *place, Aff slack, AffList *constraints);

#endif
