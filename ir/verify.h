/* ir/verify.h: checks the rules that passes and back ends rely on. */
#ifndef WEFT_IR_VERIFY_H
#define WEFT_IR_VERIFY_H

#include "ir/op.h"

/* Reports every independent mistake in the op and all inside it. */
bool verify(const Op *op);

#endif
