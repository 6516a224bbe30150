/* codegen/emit.h: the state and the helpers that the files of the LLVM emitter share.
 *
 * Every function takes the running Call first and returns a status, followed by its results. An SSA
 * value becomes one LLVM value, except that a memref stays in parts, so that what its type fixes is
 * a constant. f16 and bf16 are held as their bits, in an i16: LLVM would otherwise call conversion
 * routines that a C library need not have. */
#ifndef WEFT_CODEGEN_EMIT_H
#define WEFT_CODEGEN_EMIT_H

#include "codegen/codegen.h"
#include "runtime/support/support.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

typedef LIST(LLVMValueRef) Parts;
typedef LIST(LLVMTypeRef) PartTypes;
#define PARTS(...) LIST_OF(Parts, LLVMValueRef, __VA_ARGS__)
#define PART_TYPES(...) LIST_OF(PartTypes, LLVMTypeRef, __VA_ARGS__)
#define NO_PARTS ((Parts){0})

typedef struct Emitter Emitter;

/* How much of LLVM's optimiser a function gets. */
typedef enum {
    EFFORT_NONE,    /* fallbacks */
    EFFORT_PLANNED, /* loops that weft planned, and code without loops: a short clean-up */
    EFFORT_FULL,
} Effort;

typedef struct {
    LLVMValueRef function;
    Effort effort;
} Definition;

/* What differs when the code is for a GPU. */
typedef struct {
    /* Offered every op first; returns whether it emitted it. */
    bool (*emit_op)(Emitter *e, const Op *op);
    /* Fills and terminates the block that a failed check branches to. */
    void (*emit_fault)(Emitter *e, Fault fault, const char *format, Parts values);
    const char *libm_prefix; /* such as "__nv_" */
} DeviceHooks;

/* One LLVM module in the making. */
typedef struct {
    Context *ctx;
    const Job *job;
    CodegenOptions options;
    const DeviceHooks *device; /* NULL for a CPU */
    LLVMContextRef llvm;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTargetMachineRef machine;
    LLVMTypeRef void_type, i1, i8, i16, i32, i64, f32, f64, ptr;
    Map symbols; /* func.func or memref.global to its LLVM value */
    Map strings; /* interned text to its LLVM constant */
    Map started; /* the func.funcs whose emission has begun */
    LIST(const Op *) reached;
    LIST(Definition) definitions;
    ImportList imports;
} Unit;

/* A block that gives back, at its end, the scratch memory taken inside it. */
typedef struct ScratchScope {
    LLVMBasicBlockRef start;
    LLVMValueRef mark; /* NULL until something is taken */
    struct ScratchScope *outer;
} ScratchScope;

/* One LLVM function in the making. */
struct Emitter {
    Unit *unit;
    Context *ctx;
    LLVMBuilderRef b;
    LLVMValueRef function, call;
    Map values;
    const Op *op;   /* being emitted: faults and errors take its location */
    bool in_bounds; /* only ops that carry ATTR_CHECKED are checked */
    Effort effort;
    LLVMValueRef fault_status; /* the phi of the block that returns a fault */
    ScratchScope *scope;
    int64_t stack_bytes;
};

/* A ranked memref. Element [i, j] is at aligned + offset + i * strides[0] + j * strides[1]. */
typedef struct {
    const Type *type;
    LLVMValueRef allocated, aligned, offset;
    LLVMValueRef sizes[MAX_RANK], strides[MAX_RANK];
} Memref;

/* unit.c. unit_close() must follow unit_open(), even one that failed. */
bool unit_open(Unit *unit, const Job *job, const char *triple, const char *cpu,
               const char *features);
void unit_close(Unit *unit);
bool unit_verify(Unit *unit);
bool unit_run_passes(Unit *unit, const char *pipeline);
bool unit_write(Unit *unit, OutputKind kind, Output *output);

/* llvm.c: shorthands for LLVM's builder. */
LLVMValueRef const_i32(const Emitter *e, int64_t value);
LLVMValueRef const_i64(const Emitter *e, int64_t value);
/* In every lane, if `type` is a vector. */
LLVMValueRef const_int_like(const Emitter *e, LLVMTypeRef type, int64_t value);
LLVMValueRef const_float_like(const Emitter *e, LLVMTypeRef type, double value);
LLVMValueRef const_string(const Emitter *e, const char *text);
/* <first, first + 1, ...> */
LLVMValueRef const_iota(const Emitter *e, LLVMTypeRef lane, int64_t first, int count);
bool is_const_int(LLVMValueRef value, int64_t *integer);
/* 0 for a scalar. */
int lane_count(LLVMTypeRef type);
LLVMTypeRef lane_type(LLVMTypeRef type);
/* `lane`, or a vector of it if `like` is a vector. */
LLVMTypeRef shaped_like(LLVMTypeRef like, LLVMTypeRef lane);
PartTypes types_of(const Emitter *e, Parts values);
LLVMTypeRef struct_of(const Unit *unit, PartTypes fields);
LLVMValueRef splat(const Emitter *e, LLVMValueRef scalar, int lanes);
/* Lanes past the vector's end are zero. */
LLVMValueRef slice_lanes(const Emitter *e, LLVMValueRef vector, int first, int count);
LLVMValueRef concat_lanes(const Emitter *e, Parts vectors, int count);
LLVMValueRef compare(const Emitter *e, LLVMIntPredicate predicate, LLVMValueRef a, LLVMValueRef b);
/* These fold their identities, and so emit nothing for what a type fixes. */
LLVMValueRef both(const Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef either(const Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef index_add(const Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef index_mul(const Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef index_min(const Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef index_max(const Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef call_intrinsic(const Emitter *e, const char *name, PartTypes overloads, Parts args);
/* Calls a C function, declaring it from the arguments. */
LLVMValueRef call_c(const Emitter *e, const char *name, LLVMTypeRef result, Parts args);
/* `index` is LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex or a parameter's, from 1. */
void add_attribute(LLVMValueRef function_or_call, int index, const char *name, uint64_t value);
void add_string_attribute(LLVMValueRef function, const char *name, const char *value);
LLVMBasicBlockRef new_block(const Emitter *e, const char *name);
/* Continues in `block`, which moves to after the current one. */
void enter_block(const Emitter *e, LLVMBasicBlockRef block);
/* An alloca in the function's entry block. */
LLVMValueRef stack_slot(const Emitter *e, LLVMTypeRef type);

/* value.c: types, constants, and the LLVM values of SSA values. */
/* Of a value in one piece; for a memref, its descriptor. */
LLVMTypeRef llvm_type(const Emitter *e, const Type *type);
LLVMValueRef llvm_constant(const Emitter *e, const Type *type, const Attr *attr);
LLVMValueRef value_of(const Emitter *e, const Value *value);
LLVMValueRef operand_of(const Emitter *e, const Op *op, int index);
Parts values_of(const Emitter *e, ValueList values);
void bind_value(Emitter *e, const Value *value, LLVMValueRef llvm);
void bind_result(Emitter *e, const Op *op, LLVMValueRef llvm);
Memref memref_of(const Emitter *e, const Value *value);
/* What the value's type fixes replaces what `memref` says. */
void bind_memref(Emitter *e, const Value *value, const Memref *memref);
/* A memref with the constants that its type fixes, and NULL for all else. */
Memref memref_from_type(const Emitter *e, const Type *type);
/* Values as calls and phis carry them: of a memref, its two pointers and what is dynamic. */
PartTypes part_types(const Emitter *e, TypeList types);
Parts parts_of(const Emitter *e, ValueList values);
void bind_parts(Emitter *e, ValueList values, Parts parts);

/* emit.c */
/* Starts the body of `function`. Set `call` unless the code is for a GPU. */
Emitter emitter_begin(Unit *unit, LLVMValueRef function);
void emit_op(Emitter *e, const Op *op);
/* Emits all but the terminator, and returns the parts of the terminator's operands. */
Parts emit_block(Emitter *e, const Block *block);
/* Reports, at the current op, something that cannot be compiled. */
void refuse(const Emitter *e, const char *format, ...) PRINTF_LIKE(2, 3);
bool needs_bounds_check(const Emitter *e);
/* Faults unless `ok`. Each %ld of `format` takes one of `values`, which are i64. */
void emit_check(Emitter *e, LLVMValueRef ok, Fault fault, const char *format, Parts values);
/* Returns `status`, an i32, from the function unless it is 0. */
void emit_status_check(Emitter *e, LLVMValueRef status);

/* affine.c: the variables of `aff` are SSA values. */
LLVMValueRef emit_aff(Emitter *e, Aff aff);

/* Each of these returns false for an op outside its family. */
bool emit_arith_op(Emitter *e, const Op *op);
bool emit_math_op(Emitter *e, const Op *op);
bool emit_affine_op(Emitter *e, const Op *op);
bool emit_control_op(Emitter *e, const Op *op);
bool emit_call_op(Emitter *e, const Op *op);
bool emit_access_op(Emitter *e, const Op *op);
bool emit_alloc_op(Emitter *e, const Op *op);
bool emit_view_op(Emitter *e, const Op *op);
bool emit_vector_op(Emitter *e, const Op *op);

#endif
