/* ir/gpu.h: IR that has been mapped to a GPU.
 *
 * A kernel is a func.func with `gpu.kernel` and `gpu.known_block_size`, inside the module's one
 * gpu.module. Those that the planner makes are flat, so that the emitters are thin:
 *
 *   arguments  buffers first, each a memref<?xT, 1> of scalars, then scalars. A buffer is just an
 *              address: it is never asked for its size, and subscripts may be negative
 *   memory     memref.load and store; vector.load and store of 2 or 4 scalars, aligned to their
 *              size; static memref.alloca of rank 1 in the entry block, private to the thread, or
 *              shared by the block if it is in space 3. Nothing is checked, and nothing faults
 *   control    scf.for with a positive step and scf.if, both with results; no affine op, no call
 *   values     arith and math on scalars; vector.extract and vector.from_elements
 *   threads    gpu.thread_id and gpu.block_id, along x alone; gpu.barrier, which orders both shared
 *              and device memory within a block; gpu.shuffle `xor` and `up` of an i32, by less
 *              than the target's subgroup size, with every thread of the block taking part
 *
 * On the host, a memref always names host memory, and the support library keeps a copy of it on the
 * device for as long as the outermost call lasts:
 *
 *   %a, %b = weft.to_device(%A, %B) {written = array<i64: 1>}   the copies, brought up to date
 *   weft.to_host(%A, %B) {written = array<i64: 1>}   the host is about to use these; if there are
 *                                                    no operands, to read and write anything
 *   weft.fresh(%A)    nothing in it is worth copying: it is new, or a kernel is about to fill it
 *   weft.forget(%A)   about to be freed: drop the copy */
#ifndef WEFT_IR_GPU_H
#define WEFT_IR_GPU_H

#include "ir/builder.h"

enum { SPACE_DEVICE = 1, SPACE_SHARED = 3 };
typedef enum { SHUFFLE_XOR, SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_IDX } ShuffleMode;

#define ATTR_KERNEL "gpu.kernel"
#define ATTR_BLOCK_SIZE "gpu.known_block_size" /* array<i32: x, y, z> */
#define ATTR_WRITTEN "written"                 /* the positions of the operands that may change */
/* Kernel: how many blocks should fit on a multiprocessor at once, which caps its registers. */
#define ATTR_RESIDENT_BLOCKS "weft.resident_blocks"
#define ATTR_COLD "weft.cold" /* loop: it seldom runs, and is not worth unrolling */

/* memref<SIZExT, SPACE> */
const Type *type_flat_memref(const Type *element, int64_t size, int space);
bool type_is_shared(const Type *memref);

/* An empty kernel named after `base`, in the gpu.module of `module`, which is made if need be. */
Op *build_kernel(Op *module, const char *base, TypeList inputs, IntList block_size, Loc loc);
OpList module_kernels(const Op *module);
Op *build_launch(Builder *b, const Op *kernel, Value *blocks, ValueList args);
/* NULL if there is none of that name. */
Op *launched_kernel(const Op *launch);
/* Operands 0 to 2 of a launch are its grid, and 3 to 5 its block. */
ValueList launch_args(const Op *launch);

/* `kind` is OP_GPU_THREAD_ID, BLOCK_ID, BLOCK_DIM or GRID_DIM; axes x, y and z are 0, 1 and 2. */
Value *build_gpu_index(Builder *b, OpKind kind, int axis);
int gpu_index_axis(const Op *op);
/* Operands: the value, the i32 `offset`, and a width that emitters ignore. Result 1 is unused. */
Value *build_shuffle(Builder *b, ShuffleMode mode, Value *value, Value *offset, int width);
ShuffleMode shuffle_mode(const Op *op);

bool transfer_writes(const Op *transfer, int operand);

/* The verifier's rules for the ops of ir/ops/gpu.def. */
bool verify_gpu_op(const Op *op);

#endif
