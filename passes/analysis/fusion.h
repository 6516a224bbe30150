/* passes/analysis/fusion.h: whether two neighbouring bands can share their loops. */
#ifndef WEFT_PASSES_ANALYSIS_FUSION_H
#define WEFT_PASSES_ANALYSIS_FUSION_H

#include "passes/analysis/band.h"

/* The op before (`direction` -1) or after (1) this one, past any allocations and deallocations. */
Op *neighbour_of(const Op *op, int direction);

/* Finds, for each loop of `guest`, the depth of the loop of `host` that can take its place. The
 * guest's body may then run in the host's, in the first or last iteration of the host's other
 * loops, under any order of the host's loops that the host alone allows. Empty if there is none. */
IntList match_loops(OpList host, OpList guest);
/* The same for bands of one depth, where both may take sums of an array that they read once. */
IntList match_sums(OpList host, OpList guest);
/* Like match_loops(), where `host` may have further loops inside. */
IntList match_outer_loops(OpList host, OpList guest);

/* For two bands that each match `host`: true if both may run in its loops, one at each end. */
bool guests_agree(OpList host, OpList first, OpList second);

#endif
