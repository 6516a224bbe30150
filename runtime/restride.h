/* runtime/restride.h: recompiles a function for strides that contradict an argument's type. */
#ifndef WEFT_RUNTIME_RESTRIDE_H
#define WEFT_RUNTIME_RESTRIDE_H

#include "ir/op.h"

/* True if no use of the memref, here or in a callee, depends on its layout. */
bool can_restride(const Value *memref);
/* Gives the memref these strides, and its views and callees theirs. */
void restride(Value *memref, const int64_t *strides, int64_t offset);

#endif
