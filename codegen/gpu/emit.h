/* codegen/gpu/emit.h: where the LLVM emitter meets GPUs. */
#ifndef WEFT_CODEGEN_GPU_EMIT_H
#define WEFT_CODEGEN_GPU_EMIT_H

#include "codegen/emit.h"
#include "codegen/gpu/gpu.h"

/* host.c: launches and transfers. False for any other op. */
bool emit_gpu_op(Emitter *e, const Op *op);

/* An entry point's session, which does nothing if the job is for the CPU. */
void emit_session_begin(Emitter *e, ValueList args);
/* `stored` is where the result has been written for the caller. */
void emit_session_result(Emitter *e, const Value *result, LLVMValueRef stored);
/* Takes the call's status, and gives the final one. */
LLVMValueRef emit_session_end(Emitter *e, LLVMValueRef status);

/* ptx.c */
bool ptx_emit(const Job *job, OpList kernels, Output *output);

#endif
