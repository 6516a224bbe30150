/* passes/analysis/dependence.h: which accesses of a nest must keep their order, and across which
 * loops. What cannot be modelled is a dependence at any distance. */
#ifndef WEFT_PASSES_ANALYSIS_DEPENDENCE_H
#define WEFT_PASSES_ANALYSIS_DEPENDENCE_H

#include "passes/analysis/reduction.h"

/* The sink may touch an element after the source does, and one of them writes it. */
typedef struct {
    const Access *source, *sink;
    int depth;           /* the number of loops around both */
    int level;           /* the outermost of those in which the two can differ; `depth` if none */
    Range *distance;     /* for each of those loops: the sink's iteration less the source's */
    bool is_reorderable; /* both belong to one reduction whose order is free */
    bool commutes;       /* each belongs to such a reduction, and the two have one combiner */
} Dependence;
typedef LIST(Dependence) DependenceList;

typedef struct {
    Op *root; /* the loops around it are taken to stand still */
    AccessList accesses;
    DependenceList dependences;
    const char *obstacle; /* if set, why the nest was not analysed: it must run as written */
} Nest;

Nest analyze_nest(Op *root);

/* Constraints that hold between its two iterations, with `twins` for the sink's loops. They say
 * nothing of the loops' bounds. */
AffList dependence_system(const Dependence *d, ValueList *twins);
/* True if, when they touch one element, each loop around both is at one iteration for both. */
bool meet_within_iteration(const Access *a, const Access *b);
/* A dependence that `loop` carries, or NULL. Reorderable ones count unless `allow_reductions`. */
const Dependence *carried_dependence(const Nest *nest, const Op *loop, bool allow_reductions);
/* True if, while the outermost `fixed` loops stand still, the nest may write what the load reads.
 */
bool is_overwritten(const Nest *nest, const Op *load, int fixed);
/* Such as "line 12 reads what line 14 wrote 3 iterations earlier". */
const char *describe_dependence(const Dependence *dependence, int depth);

#endif
