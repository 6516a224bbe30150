/* runtime/symbols.h: what a kernel's undefined symbols stand for. */
#ifndef WEFT_RUNTIME_SYMBOLS_H
#define WEFT_RUNTIME_SYMBOLS_H

#include "runtime/module.h"

#define SLEEF_LIBRARY "libsleef.so.3"

/* The address of a symbol that a kernel of `function` imports; 0 after an error in `report`. */
uintptr_t resolve_symbol(const weft_function *function, const char *symbol, Context *report);
/* The absolute path of a library, if there is such a file; else its name, to be searched for. */
const char *library_path(Context *ctx, const char *name);

#endif
