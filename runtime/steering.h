/* runtime/steering.h: which integer arguments are worth compiling in. */
#ifndef WEFT_RUNTIME_STEERING_H
#define WEFT_RUNTIME_STEERING_H

#include "ir/op.h"

/* True if it scales a subscript, is the step of a loop, or selects a case, here or in a callee. */
bool steers_loops(const Value *integer);

#endif
