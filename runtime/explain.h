/* runtime/explain.h: the text of `weft explain`. */
#ifndef WEFT_RUNTIME_EXPLAIN_H
#define WEFT_RUNTIME_EXPLAIN_H

#include "passes/pass.h"

#include <stdio.h>

/* After the job's passes have run. */
void print_remarks(const Job *job, FILE *out);

#endif
