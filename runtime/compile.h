/* runtime/compile.h: one trip through the compiler, in a context of its own. */
#ifndef WEFT_RUNTIME_COMPILE_H
#define WEFT_RUNTIME_COMPILE_H

#include "runtime/frame.h"

typedef struct {
    Job job;
    Op *module;
    Op *entry;         /* NULL if the whole module is compiled */
    weft_status blame; /* the status of an error: at first WEFT_BAD_INPUT */
} Compilation;

/* Parses the text and specialises it: for `only` and `pattern`, either of which may be NULL. On
 * success, compilation_end() must follow. */
weft_status compilation_begin(Compilation *c, weft_module *module, const weft_function *only,
                              const Pattern *pattern, weft_error **error);
/* Frees everything; reports the errors, if there were any. */
weft_status compilation_end(Compilation *c, weft_error **error);

/* The object that the JIT loads. */
weft_status compile_kernel(const weft_function *function, Pattern pattern, Bytes *object,
                           weft_error **error);

#endif
