/* runtime/npy.h: NumPy's .npy format. */
#ifndef WEFT_RUNTIME_NPY_H
#define WEFT_RUNTIME_NPY_H

#include "weft.h"

/* Decodes a whole file into a row-major buffer that the caller owns. `name` appears in errors. */
weft_status npy_decode(const char *name, const void *bytes, size_t size, weft_value *buffer,
                       weft_error **error);

#endif
