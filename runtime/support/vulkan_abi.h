/* runtime/support/vulkan_abi.h: what weft's SPIR-V and the host that launches it agree on. */
#ifndef WEFT_RUNTIME_SUPPORT_VULKAN_ABI_H
#define WEFT_RUNTIME_SUPPORT_VULKAN_ABI_H

#include <stdint.h>

/* The push constants. A shader written out for another host has only the first member. */
typedef struct {
    uint32_t grid_threads[3]; /* of a shader */
    uint32_t first_block[3];  /* added to the block's position, so that a grid can be split */
    /* Each thread ends with a loop of this many trips, and reports a fault if it made fewer. */
    uint32_t canary_trips;
    uint32_t zero;      /* one that the driver cannot fold */
    uint64_t fault;     /* the address of the 32-bit word that receives a VulkanFault */
    uint64_t arguments; /* of a mapped nest: the address of one 64-bit slot for each */
} VulkanLaunch;

typedef enum {
    VULKAN_NO_FAULT,
    VULKAN_LOOP_CUT,        /* the driver stopped a loop early */
    VULKAN_OUTSIDE_ARRAY,   /* a shader reached outside an array of its own */
    VULKAN_OUTSIDE_ARGUMENT /* plus the number of the shader's argument */
} VulkanFault;

/* A shader's specialization constants 0 to 2 are its block size. Those from here on are the sizes
 * in bytes of its shared arguments. */
enum { VULKAN_FIRST_SHARED_SIZE = 3 };

/* Mapped nests shuffle within runs of this many threads. */
enum { VULKAN_MIN_SUBGROUP = 4 };

#endif
