/* passes/prepare/solve.h: a nest that computes each element of a matrix from earlier rows and
 * columns of it, as `tile-solves` sees it. */
#ifndef WEFT_PASSES_PREPARE_SOLVE_H
#define WEFT_PASSES_PREPARE_SOLVE_H

#include "passes/analysis/dependence.h"
#include "passes/rewrite/grid.h"

/* Along a sum's loop, an operand leaves the tile by this axis, at its low or its high end. */
typedef struct {
    int axis;
    Aff subscript;
    bool is_low;
} Exit;

/* A statement `X[i, j] = X[i, j] (+) f(...)` in a loop over k. */
typedef struct {
    Statement *statement;
    const Access *load, *store;
    Reduction reduction;
    Aff coordinates[3]; /* i, j and k, where k grows with its loop */
    LIST(Exit) exits;
    bool goes_last;
} Sum;

typedef struct {
    Grid grid;
    Nest nest;
    LIST(Sum) sums;
    ValueList cells;   /* scalar temporaries, each now an array with an element for every place */
    int directions[2]; /* in which the rows, and the columns, are visited; 0 if in any order */
    int first_axis;    /* of the grid: 0 for the rows, 1 for the columns */
} Solve;

/* Fills in the rest from the grid's root, which it may change even where it returns false. */
bool match_solve(Solve *s);
/* True if the operand lies outside the tile in the first steps of the sum, and not in the last. */
bool is_early_exit(const Sum *sum, const Exit *exit);
/* A statement that waits for nothing, such as one that clears a sum, may precede the bulk. */
bool is_opening(const Solve *s, const Statement *statement);
/* Three values that belong nowhere, to stand for a sum's coordinates. */
ValueList new_coordinates(Context *ctx);
/* Restates expressions of the sum's loops in terms of those. */
AffList in_coordinates(const Sum *sum, ValueList ivs, AffList affs);

#endif
