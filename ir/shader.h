/* ir/shader.h: a kernel whose buffers and textures its host binds, such as one from Metal.
 *
 * It is a kernel as in ir/gpu.h, with these differences:
 *
 *   memory   every memref holds bytes, and each access goes through a memref.view of one value
 *   threads  all three axes are used, and the block size is only a default
 *   control  scf.while too; every thread of a block reaches each gpu.barrier
 *   index    has 32 bits, as an offset into a bound buffer does
 *
 *   %n = weft.grid_threads : vector<3xi32>            the grid, which need not be whole blocks
 *   %m = weft.table {value = dense<...>}              constant bytes
 *   %old = weft.compare_exchange(%expected, %new, %view)
 *   %s = weft.sampler {weft.resource = {...}}         a sampler that the kernel itself defines
 *   %size = weft.texture_size(%texture, %level)
 *   %texel = weft.texture_sample(%texture, %s, %xy, %level)
 *   %texel = weft.texture_read(%texture, %xy, %level)
 *   weft.texture_write(%texture, %xy, %texel)         a texel is four f32 or four i32 */
#ifndef WEFT_IR_SHADER_H
#define WEFT_IR_SHADER_H

#include "ir/gpu.h"

/* The first three are numbered as their descriptor sets are. */
typedef enum {
    RESOURCE_BUFFER,
    RESOURCE_TEXTURE,
    RESOURCE_SAMPLER,
    RESOURCE_THREADGROUP /* shared memory whose size the host chooses */
} ResourceKind;

typedef enum { TEXEL_FLOAT, TEXEL_SIGNED, TEXEL_UNSIGNED } TexelKind;

/* Numbered as VkSamplerAddressMode is. */
typedef enum { WRAP_REPEAT, WRAP_MIRROR, WRAP_EDGE, WRAP_BORDER } Wrap;
typedef enum { BORDER_TRANSPARENT, BORDER_BLACK, BORDER_WHITE } Border;

typedef struct {
    bool mag_linear, min_linear, mip_linear;
    bool in_pixels; /* coordinates run to the texture's size, not to 1 */
    Wrap wrap[2];
    Border border;
    double min_level, max_level;
} SamplerState;

typedef struct {
    ResourceKind kind;
    int binding; /* for shared memory, the specialization constant that holds its size */
    const char *name, *type_name; /* as the kernel's source has them */
    Value *value;
    bool is_written;
    TexelKind texel;
    bool is_storage;       /* a texture that the kernel may write */
    unsigned image_format; /* its SpvImageFormat, if the host has said; else 0 */
    bool is_constant;      /* a sampler whose state the kernel gives */
    SamplerState sampler;  /* that state, else Metal's default */
} Resource;

typedef struct {
    Op *module, *kernel;
    LIST(Resource *) resources; /* the kernel's arguments, then its constant samplers */
} Shader;

/* The `kind` of memref.atomic_rmw, for those kinds that shaders have. */
typedef enum {
    UPDATE_ADDF,
    UPDATE_ADDI,
    UPDATE_ANDI,
    UPDATE_ASSIGN,
    UPDATE_MAXS = 6,
    UPDATE_MAXU,
    UPDATE_MINS = 10,
    UPDATE_MINU,
    UPDATE_ORI = 14,
    UPDATE_XORI
} AtomicUpdate;

#define ATTR_RESOURCE "weft.resource"

/* The resource that this argument or sampler is, or NULL. */
Resource *shader_resource(const Shader *shader, const Value *value);
/* What a host needs to know of it, as a dictionary of strings and numbers. */
const Attr *resource_description(Context *ctx, const Resource *resource);

/* The verifier's rules for the ops of ir/ops/shader.def. */
bool verify_shader_op(const Op *op);

#endif
