/* passes/analysis/indirect.h: accesses whose subscripts depend on data, as in T[ids[i], j]. Along
 * the loops that leave that data alone, they move like any other. */
#ifndef WEFT_PASSES_ANALYSIS_INDIRECT_H
#define WEFT_PASSES_ANALYSIS_INDIRECT_H

#include "passes/analysis/access.h"

/* A memref.load or memref.store, or an affine one that is checked as it runs. */
bool is_indirect(const Op *op);
bool contains_indirect(const Op *root);
/* The subscripts of any scalar load or store, looking through sums of indices. They are for
 * analysis: their values need not be valid affine operands. */
AffList indirect_subscripts(const Op *op);
/* True if, but for the loop's own counter, no value in `a` changes from one iteration to the next.
 */
bool is_steady(Aff a, const Op *loop);
/* How many elements each iteration moves the access by; DYNAMIC if that is not known. */
int64_t indirect_stride(const Op *op, const Op *loop);

#endif
