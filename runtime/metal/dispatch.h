/* runtime/metal/dispatch.h: runs a shader once on Vulkan. */
#ifndef WEFT_RUNTIME_METAL_DISPATCH_H
#define WEFT_RUNTIME_METAL_DISPATCH_H

#include "ir/shader.h"
#include "weft.h"

typedef struct {
    Shader *shader;
    uint32_t grid[3], group[3]; /* in threads */
    /* For each resource: a buffer; for a texture, one of height x width [x channels]; for shared
     * memory, its size in bytes; for a sampler, nothing. */
    weft_value *values;
    bool checks_bounds;
} Dispatch;

/* The buffers change only if this succeeds. */
weft_status dispatch_shader(const Dispatch *dispatch, weft_error **error);

#endif
