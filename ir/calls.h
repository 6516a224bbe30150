/* ir/calls.h: a second version of a function, and a choice between the two where it is called. */
#ifndef WEFT_IR_CALLS_H
#define WEFT_IR_CALLS_H

#include "ir/op.h"

/* A private copy just after the function, named after `base`. */
Op *clone_function_as(Op *func, const char *base);
/* Makes the call only if `condition` holds; otherwise calls `other` with the same operands,
 * and returns that call. */
Op *call_either(Op *call, Value *condition, const Op *other);

#endif
