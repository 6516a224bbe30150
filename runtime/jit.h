/* runtime/jit.h: loads a compiled object into this process. */
#ifndef WEFT_RUNTIME_JIT_H
#define WEFT_RUNTIME_JIT_H

#include "runtime/module.h"

typedef struct {
    struct LLVMOrcOpaqueLLJIT *jit;
    weft_address entry; /* weft_call_NAME */
} Code;

/* Refuses a module that was loaded for a CPU whose code this one cannot run. */
weft_status check_runs_here(const weft_module *module, weft_error **error);
/* Names every import that is missing. */
weft_status jit_load(const weft_function *function, Bytes object, Code *code, weft_error **error);
void jit_unload(Code *code);

#endif
