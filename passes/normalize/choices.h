/* passes/normalize/choices.h: integer ops that come to one of two simple values, by where the loops
 * stand: a minimum or maximum, a select on indices, a remainder of what has wrapped at most once.
 */
#ifndef WEFT_PASSES_NORMALIZE_CHOICES_H
#define WEFT_PASSES_NORMALIZE_CHOICES_H

#include "passes/normalize/read_index.h"

typedef struct {
    /* For each outcome, expressions that lead to it if they are all >= 0. None if unknown. */
    AffList when[2];
    /* The outcome that most iterations have, or -1 if the op does not say. */
    int usual;
} Choice;

bool is_choice(const Op *op);
/* False if neither outcome can be told from affine expressions. */
bool read_choice(Reader *r, const Op *op, Choice *choice);
/* Replaces the op by its outcome, if the loops around it settle that. */
bool settle_choice(Reader *r, Op *op);

#endif
