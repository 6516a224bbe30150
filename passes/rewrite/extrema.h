/* passes/rewrite/extrema.h: what the planner needs to know of how float extrema are taken. */
#ifndef WEFT_PASSES_REWRITE_EXTREMA_H
#define WEFT_PASSES_REWRITE_EXTREMA_H

#include "passes/pass.h"

/* How many registers hold the op's running value: more than 1 only for a float extremum. */
int extremum_parts(const Target *target, const Op *op);

#endif
