/* runtime/cache.h: each function's kernels, one for each pattern of arguments. */
#ifndef WEFT_RUNTIME_CACHE_H
#define WEFT_RUNTIME_CACHE_H

#include "runtime/frame.h"

/* The kernel for a pattern, compiled now if need be. The caller ends with weft_kernel_free(). */
weft_status cache_acquire(weft_function *function, Pattern pattern, weft_kernel **kernel,
                          weft_error **error);
void cache_clear(weft_function *function);

#endif
