/* passes/target.h: what the planner knows of a machine. */
#ifndef WEFT_PASSES_TARGET_H
#define WEFT_PASSES_TARGET_H

#include "ir/op.h"

enum {
    CACHE_LINE_BYTES = 64,
    PAGE_BYTES = 4096,
    L3_BYTES = 32 << 20, /* about what one core can use; libc may report a whole socket's */
    SHUFFLED_STRIDE = 4, /* up to this, a strided load is a wide one and shuffles */
    SHUFFLE_BYTES = 16,  /* the part of a register within which any shuffle is cheap */
};

typedef enum { DEVICE_CPU, DEVICE_CUDA, DEVICE_VULKAN } Device;

typedef struct {
    /* The CPU, which also runs whatever a GPU does not. */
    const char *triple, *cpu, *features; /* as LLVM names them */
    int vector_bytes, vector_registers;
    bool has_fma;
    bool has_mask_registers; /* masked loads and stores cost no more than plain ones */
    bool has_exact_extrema;  /* one instruction gives a float maximum, with NaN and signed zeros */
    int64_t l1_bytes, l2_bytes;
    int threads; /* the most that the code will be run on */

    Device device;
    const char *arch; /* of the GPU, such as "sm_90" */
} Target;

/* Such cores feed a register tile from L2 at full speed, and have loads to spare for prefetches. */
static inline bool loads_whole_lines(const Target *target) {
    return target->vector_bytes == CACHE_LINE_BYTES;
}

bool target_has(const Target *target, const char *feature);
bool target_is_x86(const Target *target);
/* True if one of its instructions does this weft.dot_* op, and is worth using. */
bool target_has_dot(const Target *target, OpKind dot);

#endif
