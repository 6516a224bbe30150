/* passes/rewrite/grid.h: tiling a nest that is not a band. Each statement has a place in one space,
 * a grid is laid over that space, and each tile runs the nest as written, cut down to the
 * iterations that lie in it. Legal when no dependence leads to a lower place along any axis. */
#ifndef WEFT_PASSES_REWRITE_GRID_H
#define WEFT_PASSES_REWRITE_GRID_H

#include "passes/analysis/statement.h"
#include "passes/rewrite/edit.h"

typedef enum {
    ONE_THREAD,
    SHARE_FIRST_AXIS, /* no dependence moves along it */
    SHARE_WAVEFRONTS, /* the tiles of each antidiagonal of the first two axes */
} Sharing;

typedef struct {
    Op *root;
    StatementList statements;
    IntList sizes;   /* of a tile, along each axis of the places */
    AffList corners; /* the lowest place in the tile at hand */
} Grid;

/* For each statement, the parts of it that are to run, each as conditions on its loops. Only one
 * that is the whole body of a loop may have several, which then run one after another. */
typedef LIST(AffList) PartList;

/* True if the places have bounds that are known when the function starts. */
bool grid_is_bounded(const Grid *grid);
/* Builds the loops over the tiles before the root, and returns a builder inside them. */
Builder enter_grid(const Job *job, Grid *grid, Sharing sharing);
/* That a place lies in the tile at hand. */
AffList in_tile(const Grid *grid, AffList place);
/* Builds a copy of the nest that runs only those parts. */
void build_parts(Builder *b, const Grid *grid, const PartList *parts);

/* False on one thread, and inside a parallel loop, which the planner does better to share whole. */
bool may_use_threads(const Job *job, const Op *op);
/* Offers `rewrite` the unplanned nests of the function, and then the nests inside
 * those that it leaves alone. Returns whether it changed any. */
bool rewrite_nests(const Job *job, Op *func, Rewriter *rewrite);

#endif
