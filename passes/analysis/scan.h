/* passes/analysis/scan.h: loops whose carried values can be found for many iterations at once. */
#ifndef WEFT_PASSES_ANALYSIS_SCAN_H
#define WEFT_PASSES_ANALYSIS_SCAN_H

#include "ir/builder.h"

/* Either a running total under one associative op, which selects may skip or start again; or a
 * delay: something that the iteration before computed from its own data, such as its key. */
typedef struct {
    OpKind combiner; /* OP_COUNT for a delay */
    OpList steps;    /* the ops from the old total to the new one, in order */
    bool restarts;
} Carry;

/* What an op needs, and so how early it can run. Stores come last. */
typedef enum { NEEDS_NOTHING, NEEDS_DELAYS, NEEDS_TOTALS } Stage;

typedef struct {
    Op *loop;
    Carry *carries; /* NULL if the loop is no scan */
    OpList stages[NEEDS_TOTALS + 1];
} Scan;

/* The body must be straight-line code that cannot fault. Its accesses are not looked at. */
Scan match_scan(Op *loop);
/* Whether the new total still counts the old: all ones or 0, of the integer type `mask`. `copies`
 * has the conditions of the selects. */
Value *build_keeps_total(Builder *b, const Scan *scan, int index, const Map *copies,
                         const Type *mask);

#endif
