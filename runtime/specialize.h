/* runtime/specialize.h: narrows a parsed module to one function, and that to its arguments. */
#ifndef WEFT_RUNTIME_SPECIALIZE_H
#define WEFT_RUNTIME_SPECIALIZE_H

#include "runtime/frame.h"

/* Erases all that `entry` does not reach in its module, and leaves it the only public function. */
void keep_only(Op *entry);
/* `func` is a copy of the function. Replaces its bound scalars by constants, and gives its
 * arguments the types that the pattern describes, if there is one. */
void specialize(Op *func, const weft_function *function, const Pattern *pattern);

#endif
