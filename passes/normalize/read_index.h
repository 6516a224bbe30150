/* passes/normalize/read_index.h: integer arithmetic, read as affine expressions. */
#ifndef WEFT_PASSES_NORMALIZE_READ_INDEX_H
#define WEFT_PASSES_NORMALIZE_READ_INDEX_H

#include "passes/normalize/assume.h"

typedef struct {
    const Op *at;    /* where the value is used */
    Assumptions *as; /* gathers "this does not overflow"; if NULL, that must be proved */
    Map *casts;      /* from a narrow integer to its index_cast; lasts for the whole pass */
    int budget;
} Reader;

/* Each gives only valid affine operands, or returns false. */

/* The signed value of an index or an integer. */
bool read_index(Reader *r, Value *value, Aff *result);
/* What the map of an affine.min or affine.max gives. */
bool read_results(Reader *r, const Op *op, AffList *results);
/* A list whose minimum (OP_AFFINE_MIN) or maximum is the value. */
bool read_extremum(Reader *r, Value *value, OpKind kind, AffList *result);
/* Appends expressions that are all >= 0 exactly when the i1 is `expected`. */
bool read_condition(Reader *r, Value *value, bool expected, AffList *result);

/* The i1 under any `xor` with a constant; `expected` is flipped with each. */
const Value *strip_negations(const Value *value, bool *expected);
/* What an arith.cmpi says of its operands when its result is `expected`. */
IntPredicate relation_when(const Op *test, bool expected);

/* divisions.c */

typedef struct {
    AtomKind kind;
    Value *dividend;
    int64_t divisor;
} Division;

/* The value as a constant plus or minus another. */
Aff peel_constants(Value *value);
/* True if the select ends a division. One that rounds up is wrong for the smallest number. */
bool match_division(const Op *select, Division *division);

/* factor.c */
bool factor_loop(Reader *r, Op *loop);

/* raise_while.c */
bool raise_while(Reader *r, Op *op);

#endif
