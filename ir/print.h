/* ir/print.h: IR to MLIR text. */
#ifndef WEFT_IR_PRINT_H
#define WEFT_IR_PRINT_H

#include "ir/op.h"

#include <stdio.h>

void print_op(FILE *out, const Op *op);
/* For messages; these live in the context's arena. */
const char *type_to_string(const Type *type);
const char *attr_to_string(Context *ctx, const Attr *attr);

#endif
