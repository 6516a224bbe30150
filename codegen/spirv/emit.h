/* codegen/spirv/emit.h: what the files of the SPIR-V emitter share. */
#ifndef WEFT_CODEGEN_SPIRV_EMIT_H
#define WEFT_CODEGEN_SPIRV_EMIT_H

#include "codegen/spirv/module.h"
#include "codegen/spirv/spirv.h"
#include "runtime/support/vulkan_abi.h"

/* A scalar is one register, and a vector one for each lane. */
typedef LIST(Reg) Lanes;

typedef struct {
    Context *ctx;
    Spv *s;
    const Shader *shader; /* NULL for mapped nests */
    ShaderHost host;
    RegKind index_kind;
    Id launch, thread_id, block_id; /* variables */
    Reg unknown_zero;               /* in a mapped nest */
    Local fault;                    /* the thread's last VulkanFault */
    Map values;                     /* to Lanes, or to what memory.c and texture.c keep */
    int depth;                      /* of the block being emitted */
    bool has_barrier, failed;
} Emitter;

/* Each spv_emit_* that returns a bool says whether it knew what to do with the op. */

/* kernel.c */
Lanes spv_define(Emitter *e, const Value *value);
Lanes spv_lanes(const Emitter *e, const Value *value);
static inline Reg spv_reg(const Emitter *e, const Value *v) { return spv_lanes(e, v).at[0]; }
static inline void spv_set_reg(Emitter *e, const Value *v, Reg r) { spv_define(e, v).at[0] = r; }
/* A variable at the resource's set and binding. */
Id spv_bind(Emitter *e, const Resource *resource, SpvStorageClass storage, Id type);
/* All but the terminator. */
void spv_emit_block(Emitter *e, const Block *block);

/* control.c */
void spv_emit_if(Emitter *e, const Op *op);
void spv_emit_for(Emitter *e, const Op *op);
void spv_emit_while(Emitter *e, const Op *op);

/* arith.c */
RegKind reg_kind_of(const Emitter *e, const Type *scalar);
Reg spv_constant(Emitter *e, const Attr *scalar);
Reg spv_sign_extend(Emitter *e, Reg r, const Type *from, RegKind to);
/* A scalar as memory holds it, in the low bits of an integer, and the reverse. */
Reg spv_to_bits(Emitter *e, Reg r, const Type *type);
Reg spv_from_bits(Emitter *e, Reg bits, const Type *type);
/* An op of one or two operands of `type`. The result's id is 0 if there is no way to do it. */
Reg spv_arithmetic(Emitter *e, OpKind kind, const Type *type, Reg a, Reg b);
bool spv_emit_lanewise(Emitter *e, const Op *op);

/* math.c */
Reg spv_float_op(Spv *s, OpKind kind, Reg a, Reg b);
Reg spv_copysign(Spv *s, Reg size, Reg sign);
Reg spv_either_is_nan(Spv *s, Reg a, Reg b);

/* vector.c */
bool spv_emit_vector(Emitter *e, const Op *op);

/* memory.c */
/* A pointer to the integer of that kind at a device address. */
Id spv_at_address(Spv *s, Reg address, RegKind kind);
void spv_define_address(Emitter *e, const Value *memref, Reg address);
void spv_define_buffer(Emitter *e, const Resource *resource);
bool spv_emit_memory(Emitter *e, const Op *op);

/* texture.c */
void spv_define_handle(Emitter *e, const Resource *resource);
void spv_emit_texture(Emitter *e, const Op *op);

#endif
