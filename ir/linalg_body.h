/* ir/linalg_body.h: the scalar computations that named linalg ops imply. */
#ifndef WEFT_IR_LINALG_BODY_H
#define WEFT_IR_LINALG_BODY_H

#include "ir/op.h"

typedef enum {
    BODY_COPY,        /* out = a */
    BODY_ELEMENTWISE, /* out = f(inputs) */
    BODY_CONTRACT,    /* out += a * b; with four inputs, out += (a - a0) * (b - b0) */
    BODY_POOL,        /* out = f(out, a) */
    BODY_RANDOM,      /* out = a hash of the position and a seed, scaled to [min, max) */
} LinalgBody;

/* Fills the op's empty region. `function` names f as upstream does, such as "max_signed". With
 * `converts_inputs` an element-wise body first converts them to the output's type, as the other
 * bodies always do. Reports an error if the element types do not allow it. */
bool linalg_build_body(Op *op, LinalgBody body, const char *function, bool converts_inputs);

#endif
