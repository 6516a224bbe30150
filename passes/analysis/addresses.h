/* passes/analysis/addresses.h: where a strided memref lies in memory, for tests at run time. */
#ifndef WEFT_PASSES_ANALYSIS_ADDRESSES_H
#define WEFT_PASSES_ANALYSIS_ADDRESSES_H

#include "ir/builder.h"

typedef struct {
    ValueList sizes, strides;
    Value *origin;        /* the address of element 0 */
    Value *begin, *bytes; /* the span that holds every element */
} Addresses;

Addresses build_addresses(Builder *b, Value *memref);
/* How far apart the first and last elements along an axis are. */
Value *build_reach(Builder *b, Value *size, Value *stride);
/* An i1. If either memref is empty, it may be true or false. */
Value *build_disjoint(Builder *b, const Addresses *x, const Addresses *y);

#endif
