/* passes/analysis/solver.h: integer questions about a system of constraints, answered by isl.
 *
 * Each constraint is an expression that must be >= 0. What is not affine counts as a free
 * variable, and a question past the work budget gets the cautious answer, so a system always
 * seems to have at least the solutions that it has. */
#ifndef WEFT_PASSES_ANALYSIS_SOLVER_H
#define WEFT_PASSES_ANALYSIS_SOLVER_H

#include "passes/analysis/facts.h"

/* Start from {ctx}, and end with solver_release(). The budget covers all questions in between. */
typedef struct {
    Context *ctx;
    struct isl_ctx *isl;
} Solver;
void solver_release(Solver *solver);

/* False if there is no solution. Otherwise fills in the range of each objective. */
bool solver_ranges(Solver *solver, AffList constraints, AffList objectives, Range *ranges);
/* False if there is no solution. Otherwise gives conditions on the other variables that hold
 * whenever some values of `hidden` satisfy the system. */
bool solver_project(Solver *solver, AffList constraints, ValueList hidden, AffList *conditions);

/* For those who go on in isl. Its context is NULL when out of memory. */
struct isl_ctx *solver_isl(Solver *solver);
/* Gives the values of `columns`, which are distinct, for which the system has a solution. */
struct isl_basic_set *solver_set(Solver *solver, AffList constraints, ValueList columns);
/* Takes the value; false unless it is an integer with room to spare. */
struct isl_val;
bool take_integer(struct isl_val *value, int64_t *integer);

#endif
