/* codegen/spirv/spirv.h: kernels to Vulkan compute shaders. The words live in the context's arena,
 * and runtime/support/vulkan_abi.h says how to launch them. */
#ifndef WEFT_CODEGEN_SPIRV_SPIRV_H
#define WEFT_CODEGEN_SPIRV_SPIRV_H

#include "ir/shader.h"
#include "passes/pass.h"

/* Mapped nests, as one module with an entry point named after each. */
bool spirv_emit(const Job *job, OpList kernels, const uint32_t **words, size_t *word_count);

typedef enum {
    HOST_OTHER,    /* the user's own program, which is told of no fault */
    HOST_WEFT,     /* weft's driver, which hears of loops cut short and accesses out of bounds */
    HOST_UNCHECKED /* the same, but for the bounds */
} ShaderHost;

bool spirv_emit_shader(const Shader *shader, ShaderHost host, const uint32_t **words,
                       size_t *word_count);
/* What the user's program must bind and push, as JSON. */
void spirv_print_interface(FILE *out, const Shader *shader);

#endif
