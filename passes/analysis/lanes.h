/* passes/analysis/lanes.h: whether a loop's body can be written with vectors. Whether its
 * iterations may run together is a matter of dependences, and asked separately. */
#ifndef WEFT_PASSES_ANALYSIS_LANES_H
#define WEFT_PASSES_ANALYSIS_LANES_H

#include "ir/affine.h"

/* The first op in the loop that has no vector form along it, or NULL. */
const Op *op_without_vector_form(const Op *loop);

#endif
