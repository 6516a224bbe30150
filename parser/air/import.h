/* parser/air/import.h: what the files of the AIR importer share. */
#ifndef WEFT_PARSER_AIR_IMPORT_H
#define WEFT_PARSER_AIR_IMPORT_H

#include "ir/text.h"
#include "parser/air/air.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

enum { SIMD_WIDTH = 32, MAX_GROUP_THREADS = 1024 }; /* as on Apple's GPUs */
enum { AIR_THREAD = 0, AIR_DEVICE = 1, AIR_CONSTANT = 2, AIR_THREADGROUP = 3 }; /* address spaces */

typedef LIST(LLVMValueRef) RefList;

/* A byte of some argument, variable or global: its root. Which one may depend on the path taken. */
typedef struct {
    RefList roots;
    Value *offset;   /* index */
    Value *selector; /* i32: the number of the root; NULL if there is no choice */
} Pointer;

typedef struct {
    Context *ctx;
    Builder b;
    Shader *shader;
    LLVMValueRef function;
    LLVMTargetDataRef layout;
    Map parts;    /* from an LLVM value to the ValueList that stands for it */
    Map roots;    /* from a pointer to its RefList */
    Map memories; /* from a root to its memref, texture or sampler */
    Map numbers;  /* from a root to its number */
    Block *setup; /* gives shared memory its first contents */
    /* vector<3xi32>. A group at the edge of the grid may be smaller than the rest. */
    Value *grid, *full_group, *group, *group_position, *local_position;
    Value *thread_index, *thread_count;                    /* i32, within the group */
    Value *simd_values, *simd_present, *vote, *vote_count; /* memrefs, made when first needed */
    int64_t array_bytes;
    bool failed;
} Importer;

/* load.c: a verified module with its calls inlined, no switch, and in LCSSA
 * form. NULL after reporting an error. */
LLVMModuleRef air_load(Context *ctx, LLVMContextRef llvm, const char *bytes, size_t size);

/* air.c */
/* Reports the first error only, where `culprit` first occurs if the source is text. Returns false.
 * Functions that have to return a value go on with a stand-in. */
bool air_refuse(Importer *im, const char *culprit, const char *format, ...) PRINTF_LIKE(3, 4);
/* Empty unless this is a metadata node. */
RefList air_node_operands(Context *ctx, LLVMValueRef node);
/* A copy that is safe to show. */
const char *air_text(Context *ctx, const char *bytes, size_t size);
const char *air_name(Context *ctx, LLVMValueRef value);

/* arguments.c */
/* Defines the thread's position, and returns whether it is inside the grid. */
Value *air_locate_thread(Importer *im);
bool air_import_arguments(Importer *im, LLVMValueRef descriptions);
const Type *air_sampler_type(Context *ctx);

/* control.c */
/* Imports the function's body at the builder. */
void air_import_body(Importer *im);
Op *air_build_if(Importer *im, Value *condition, Block *then, ValueList then_yields,
                 Block *otherwise, ValueList else_yields);
/* Runs `body` with `inits` as its arguments, then with `nexts` for as long as `again` holds. */
Op *air_build_loop(Importer *im, ValueList inits, Block *body, Value *again, ValueList nexts);
/* Opens an scf.for over indices, and returns its variable. builder_leave() closes it. */
Value *air_enter_for(Importer *im, Value *first, Value *limit, Value *step, ValueList inits);
/* Moves the builder to a new block that belongs nowhere yet, and returns where it was. */
Builder air_enter_new_block(Importer *im);
/* The same, to the part of the kernel that precedes its body. */
Builder air_enter_prologue(Importer *im);

/* converge.c: rearranges an scf.if so that all threads of the group reach each barrier in it. */
void air_converge(Importer *im, Op *guard);

/* values.c */
/* A scalar or vector type; NULL for any other. */
const Type *air_type(Importer *im, LLVMTypeRef type);
bool air_check_type(Importer *im, LLVMTypeRef type);
/* Whether LLVM can be asked for its size. Refuses it if not. */
bool air_has_fixed_size(Importer *im, LLVMTypeRef type);
/* The fields of a struct or the items of an array. */
uint64_t air_member_count(LLVMTypeRef type);
LLVMTypeRef air_member_type(LLVMTypeRef type, unsigned index);
/* The types of the parts that a value of this type, which is no pointer, is made of. */
TypeList air_part_types(Importer *im, LLVMTypeRef type);
ValueList air_parts(Importer *im, LLVMValueRef value);
void air_define(Importer *im, LLVMValueRef value, ValueList parts);
/* The one part of a scalar or vector. */
Value *air_value(Importer *im, LLVMValueRef value);
Value *air_operand(Importer *im, LLVMValueRef user, int index);
Value *air_number(Importer *im, const Type *type, int64_t number);
Value *air_i32(Importer *im, int64_t number);
Value *air_index(Importer *im, int64_t number);
Value *air_unary(Importer *im, OpKind kind, Value *a);
/* With a constant of a's type on the right. */
Value *air_with(Importer *im, OpKind kind, Value *a, int64_t b);
Value *air_compare(Importer *im, IntPredicate predicate, Value *a, int64_t b);
Value *air_scale(Importer *im, Value *x, double factor);
static inline bool air_is_float(const Value *v) { return type_is_float(type_lane(v->type)); }
static inline int air_width(const Value *v) { return type_lane(v->type)->width; }
Value *air_not(Importer *im, Value *condition);
/* Between integer or index types, or between float types, of the same shape. */
Value *air_resize(Importer *im, Value *value, const Type *type, bool is_signed);
Value *air_bitcast(Importer *im, Value *value, const Type *type);
/* A scalar is its own only lane. */
Value *air_lane(Importer *im, Value *value, int lane);
Value *air_from_lanes(Importer *im, ValueList lanes, const Type *type);
Value *air_reduce(Importer *im, OpKind combiner, Value *vector);

/* instructions.c: anything but a phi or a terminator. */
void air_import_instruction(Importer *im, LLVMValueRef instruction);

/* pointers.c */
static inline bool air_is_pointer(LLVMValueRef value) {
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind;
}
RefList air_roots(Importer *im, LLVMValueRef pointer);
Value *air_root_number(Importer *im, LLVMValueRef root);
Pointer air_pointer(Importer *im, LLVMValueRef value);
/* The parts of `value` as the phi or select that takes it needs them. */
ValueList air_parts_for(Importer *im, LLVMValueRef value, LLVMValueRef user);
/* For a getelementptr or a cast of a pointer. */
ValueList air_derive_pointer(Importer *im, LLVMValueRef derived);
/* An i64 that orders the bytes of one root, and tells roots apart. */
Value *air_address(Importer *im, LLVMValueRef value);

/* memory.c */
typedef struct {
    OpKind kind; /* a load, a store or an atomic op */
    const Type *type;
    ValueList operands; /* those before the memref */
    AtomicUpdate update;
} MemoryAccess;
Value *air_access_at(Importer *im, Value *bytes, Value *offset, MemoryAccess access);
Value *air_access(Importer *im, Pointer pointer, MemoryAccess access);
/* Shared memory that starts as zeros if `is_cleared`, or memory of the thread's own. */
Value *air_allocate(Importer *im, uint64_t size, int space, bool is_cleared);
ValueList air_load_value(Importer *im, Pointer from, LLVMTypeRef type, unsigned alignment);
void air_store_value(Importer *im, Pointer to, LLVMTypeRef type, unsigned alignment, Value **parts);
/* llvm.memset or llvm.memcpy. */
void air_fill_or_copy(Importer *im, LLVMValueRef call);

/* The intrinsics. Each importer returns false, having reported nothing, unless it knows the call's
 * name and types. */
typedef struct {
    LLVMValueRef call;
    const char *name; /* without "air." or "llvm." */
    const char *stem; /* up to the next dot, and without "fast_" */
    bool is_signed;
    const Type *type;    /* of the result if that is a scalar or vector, else NULL */
    ValueList arguments; /* NULL for those that are not scalars or vectors */
} Intrinsic;
bool air_import_math(Importer *im, const Intrinsic *call);
/* convert.c: the part of that whose types differ. NULL if it is none of those. */
Value *air_mixed_type_function(Importer *im, const Intrinsic *call);
bool air_import_simd(Importer *im, const Intrinsic *call);
bool air_import_atomic(Importer *im, const Intrinsic *call);
bool air_import_texture(Importer *im, const Intrinsic *call);
/* texture.c */
extern const SamplerState air_default_sampler;

#endif
