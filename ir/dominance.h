/* ir/dominance.h: which blocks of a region lie on every path to which. */
#ifndef WEFT_IR_DOMINANCE_H
#define WEFT_IR_DOMINANCE_H

#include "ir/op.h"

typedef struct {
    Map nodes;
} Dominance;

/* Successors outside the region are ignored. */
Dominance dominance_of(Context *arena, const Region *region);
/* A block that no path reaches is dominated by all that come before it in dominance_order(), so
 * that not even dead code can define a value in terms of itself. */
bool dominates(const Dominance *dominance, const Block *dominator, const Block *block);
/* The region's blocks, each after those that dominate it; the unreachable ones come last. */
BlockList dominance_order(Context *arena, const Region *region);

#endif
