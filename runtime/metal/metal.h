/* runtime/metal/metal.h: modules of Metal AIR. Each kernel is a function whose arguments are its
 * buffers, textures and threadgroup memory, and a call runs it on Vulkan over the grid in the
 * options. */
#ifndef WEFT_RUNTIME_METAL_METAL_H
#define WEFT_RUNTIME_METAL_METAL_H

#include "parser/air/air.h"
#include "runtime/module.h"

/* What weft_load(), weft_find(), weft_emit() and weft_call() do for such a module. */
weft_status metal_load(weft_module *module, weft_error **error);
weft_status metal_find(weft_module *module, const char *name, weft_function **function,
                       weft_error **error);
weft_status metal_emit(weft_module *module, const weft_output *output, FILE *out,
                       weft_error **error);
weft_status metal_call(weft_function *function, const weft_value *arguments, int count,
                       weft_error **error);

#endif
