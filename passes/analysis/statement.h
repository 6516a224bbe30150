/* passes/analysis/statement.h: a nest as statements that can be run or skipped one by one. */
#ifndef WEFT_PASSES_ANALYSIS_STATEMENT_H
#define WEFT_PASSES_ANALYSIS_STATEMENT_H

#include "passes/analysis/band.h"

/* The fewest neighbouring ops whose values nothing else uses. There may be loops among them. */
typedef struct {
    Op *first, *last;
    OpList loops;   /* around it, from the root of the nest inwards */
    AffList domain; /* it runs exactly when these are all >= 0 */
    AffList place;  /* where an iteration lies in a space to be tiled; for its user to fill in */
} Statement;
typedef LIST(Statement) StatementList;

/* In program order; empty unless the root is a plain loop. */
StatementList find_statements(Op *root);
/* The one that holds the op. */
Statement *statement_of(StatementList statements, const Op *op);

#endif
