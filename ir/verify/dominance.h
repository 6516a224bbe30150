/* ir/verify/dominance.h: which blocks of a region lie on every path to which. */
#ifndef WEFT_IR_VERIFY_DOMINANCE_H
#define WEFT_IR_VERIFY_DOMINANCE_H

#include "ir/op.h"

typedef struct {
    Map nodes;
} Dominance;

/* Successors outside the region are ignored. */
Dominance dominance_of(Context *arena, const Region *region);
/* True also if no path reaches `block`. */
bool dominates(const Dominance *dominance, const Block *dominator, const Block *block);

#endif
