/* passes/rewrite/streams.h: vector loops that sweep arrays too large for any cache. */
#ifndef WEFT_PASSES_REWRITE_STREAMS_H
#define WEFT_PASSES_REWRITE_STREAMS_H

#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

bool is_beyond_caches(const Job *job, const Value *memref);
/* How far each step of an innermost loop moves this vector load or store, if it and the others of
 * its kind in that array leave no gap along one long row; else 0. */
int64_t streamed_bytes(const Job *job, Op *op);

typedef enum { INTO_L2 = 2, INTO_L1 = 3 } Locality;
void build_prefetch(Builder *b, Value *memref, AffList subscripts, Locality locality);

#endif
