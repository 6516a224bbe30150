/* passes/analysis/cost.h: roughly what arithmetic takes. */
#ifndef WEFT_PASSES_ANALYSIS_COST_H
#define WEFT_PASSES_ANALYSIS_COST_H

#include "ir/op.h"

/* In issue slots, for one vector or scalar. Loads and stores are priced elsewhere. */
double op_cost(const Op *op);
/* True for a division of integers by a variable, which no vector instruction does. */
bool runs_lane_by_lane(const Op *op);
/* True if skipping the block is worth a branch that may be mispredicted. */
bool is_costly(const Block *block);

#endif
