/* passes/analysis/schedule.h: asks isl's scheduler for a space in which a nest can be tiled. */
#ifndef WEFT_PASSES_ANALYSIS_SCHEDULE_H
#define WEFT_PASSES_ANALYSIS_SCHEDULE_H

#include "passes/analysis/dependence.h"
#include "passes/analysis/statement.h"

/* Gives the statements places, along no axis of which any dependence runs backwards. Returns the
 * number of axes: 0 if isl finds none within the work budget. */
int schedule_places(const Nest *nest, StatementList statements);

#endif
