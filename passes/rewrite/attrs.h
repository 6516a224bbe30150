/* passes/rewrite/attrs.h: the plan, as attributes. Each rewrite consumes its own and trusts it. */
#ifndef WEFT_PASSES_PLAN_ATTRS_H
#define WEFT_PASSES_PLAN_ATTRS_H

/* On a band's first loop: join the next (or previous) band. For each loop, the depth of its twin.
 */
#define PLAN_PROLOGUE "weft.prologue"
#define PLAN_EPILOGUE "weft.epilogue"
/* On a loop: block sizes, largest first, each a multiple of the next. */
#define PLAN_TILE "weft.tile"
/* On a loop: for each loop that tiling makes of it, its rank in the band. */
#define PLAN_ORDER "weft.order"
/* On a loop: its outermost part is spread over threads; if this is a set on the function's
 * arguments, only when they are in it. */
#define PLAN_PARALLEL "weft.parallel"
/* On a loop: run this many iterations at once, sharing the loops inside. */
#define PLAN_UNROLL "weft.unroll"
/* On a loop: run this many iterations at once, one after another. */
#define PLAN_REPEAT "weft.repeat"
/* On a load: the axis along which unrolled copies of it overlap. */
#define PLAN_SLIDE "weft.slide"
/* On a loop whose ends clip the loops inside it: set those ends apart, in steps of this size. */
#define PLAN_ISOLATE "weft.isolate"
/* On a loop: the lanes of a full step, and optionally those of the steps at its edge. */
#define PLAN_VECTORIZE "weft.vectorize"
/* On a loop with iter_args, all scans or all reductions: its lanes. The planner leaves it whole. */
#define PLAN_SCAN "weft.scan"
/* On a load, or on arithmetic on loads: compute it ahead for this many of the innermost loops. */
#define PLAN_PACK "weft.pack"
/* On a load: prefetch the element this far on along each axis. */
#define PLAN_AHEAD "weft.ahead"
/* On a packed buffer: its rows end in whole vectors, whose spare lanes may be read and written. */
#define PLAN_PADDED "weft.padded"

#endif
