/* codegen/gpu/gpu.h: a mapped module's kernels as PTX or SPIR-V, for the job's device. */
#ifndef WEFT_CODEGEN_GPU_GPU_H
#define WEFT_CODEGEN_GPU_GPU_H

#include "ir/gpu.h"
#include "passes/pass.h"

/* All of them, as one file's contents in the context's arena. It is an error if there is none. */
bool gpu_emit_kernels(const Job *job, const Op *module, const void **code, size_t *size);

#endif
