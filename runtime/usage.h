/* runtime/usage.h: what a function, as written, may do to a buffer that it is given. */
#ifndef WEFT_RUNTIME_USAGE_H
#define WEFT_RUNTIME_USAGE_H

#include "ir/op.h"

/* WEFT_READ and WEFT_WRITTEN, through views, calls and control flow. Works in `scratch`. */
unsigned buffer_usage(Context *scratch, Value *memref);

/* The function that a func.call calls, if it has a body; else NULL. */
Op *defined_callee(const Op *call);

#endif
