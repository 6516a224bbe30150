/* passes/analysis/reduction.h: updates of the form x = x (+) y, for an associative (+). */
#ifndef WEFT_PASSES_ANALYSIS_REDUCTION_H
#define WEFT_PASSES_ANALYSIS_REDUCTION_H

#include "passes/analysis/access.h"

typedef struct {
    OpKind combiner;  /* arith.addf also stands for subf and fma, and arith.addi for subi */
    OpList steps;     /* the ops from the old value to the new one; empty if it is no reduction */
    bool may_reorder; /* exact, or every step has fastmath<reassoc> */
} Reduction;

/* What the op does to the running value that it takes at this use; OP_COUNT if it is not a step. */
OpKind combiner_at(const Use *use);
bool step_may_reorder(const Op *step);
/* True for a float minimum or maximum. Its identity is NaN or infinite, which a step's fastmath
 * flags may rule out, so partial results start from the initial value: taking it twice is harmless.
 */
bool repeats_initial_value(OpKind combiner);
/* True for `<` or `>`, which no value bears to itself. */
bool is_strict_order(const Op *comparison);
/* Follows a running value to the use that stores or yields it. Nothing else may see it on the way.
 */
Reduction match_reduction(const Value *running, const Use *end);
/* The same for a load and a store of one element. */
Reduction match_memory_reduction(const Access *load, const Access *store);

#endif
