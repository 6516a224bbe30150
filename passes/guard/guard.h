/* passes/guard/guard.h: the parts of the guard. */
#ifndef WEFT_PASSES_GUARD_GUARD_H
#define WEFT_PASSES_GUARD_GUARD_H

#include "passes/analysis/access.h"
#include "passes/pass.h"

typedef LIST(OpList) RunList;

/* Groups the function's nests into runs of adjacent ops that can go behind one guard. Whatever a
 * run's bounds and subscripts use is moved in front of it, and its private buffers into it. */
RunList find_runs(Op *func);

/* Appends the divisors in the op's maps that are not positive constants, and so may fault. */
void collect_divisors(const Op *op, AffList *divisors);

/* A guard in the making. Its tests are built in front of the run. */
typedef struct {
    const Job *job;
    OpList run;
    Map members; /* the ops of the run */
    AccessList accesses;
    Builder b;
    Value *passes;   /* i1: all tests so far hold; NULL while there are none */
    AffList assumed; /* conditions on index values that are among those tests */
    OpList unproved; /* accesses that keep their own check */
    Map buffer_of;   /* from a memref that may be updated in place, to its ATTR_BUFFER */
    Map narrowed;    /* from a memref, to the more exact type that a test has shown it to have */
} Guard;

void guard_require(Guard *guard, Value *condition);
bool guard_owns(const Guard *guard, const Value *value);
void guard_bounds(Guard *guard);
void guard_overlap(Guard *guard);
/* Changes the types of the arguments; the caller updates that of the function. */
void orient_arguments(Op *fast, Op *call);

#endif
