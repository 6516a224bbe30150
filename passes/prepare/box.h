/* passes/prepare/box.h: bands that run from 0 to sizes known on entry, and buffers of that shape.
 */
#ifndef WEFT_PASSES_PREPARE_BOX_H
#define WEFT_PASSES_PREPARE_BOX_H

#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

bool is_box(OpList band);
static inline Aff extent_of(const Op *loop) { return loop_bounds(loop).upper.at[0]; }
/* True if the access is made, unchecked, in every iteration of the band, to an array outside it. */
bool is_plain_access(OpList band, const Access *access);

/* Enters loops from 0 to each size, and returns their variables. */
AffList enter_box(Builder *b, AffList sizes, const char *name);
/* Moves the builder into a test that the band runs: only then are its subscripts in bounds. */
Builder when_band_runs(Builder b, OpList band);
/* Like build_scratch(), for the sizes of a band that may not run, which may be negative. */
Value *build_box_buffer(Builder *b, const Type *element, AffList sizes, const char *name);

#endif
