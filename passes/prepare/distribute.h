/* passes/prepare/distribute.h: for a pass that makes new nests after `distribute` has run. */
#ifndef WEFT_PASSES_PREPARE_DISTRIBUTE_H
#define WEFT_PASSES_PREPARE_DISTRIBUTE_H

#include "passes/analysis/access.h"
#include "passes/pass.h"

/* Splits the loops at and under `root`. Returns whether it split any. */
bool distribute_nest(const Job *job, Op *root);
/* Builds a loop like this one, and moves into it some of the ops that were inside the original. */
void build_twin(Builder *b, const Op *loop, OpList ops);

/* True if one of the loops leaves the access where it is. */
bool ignores_a_loop(const Access *access, OpList loops);
/* crossed.c */
bool part_crossed_products(Op *root);

#endif
