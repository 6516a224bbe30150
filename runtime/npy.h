/* runtime/npy.h: NumPy's .npy format. */
#ifndef WEFT_RUNTIME_NPY_H
#define WEFT_RUNTIME_NPY_H

#include "weft.h"

#include <stdio.h>

/* Reads a whole file into a row-major buffer that the caller owns. `name` appears in errors. */
weft_status npy_read(FILE *file, const char *name, weft_value *buffer, weft_error **error);

#endif
