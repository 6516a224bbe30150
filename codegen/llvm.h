/* codegen/llvm.h: shorthands for LLVM's builder. Those on integers and floats take vectors too. */
#ifndef WEFT_CODEGEN_LLVM_H
#define WEFT_CODEGEN_LLVM_H

#include "ir/context.h"

#include <llvm-c/Core.h>

typedef struct Emitter Emitter;
typedef struct Unit Unit;

typedef LIST(LLVMValueRef) Parts;
typedef LIST(LLVMTypeRef) PartTypes;
#define PARTS(...) LIST_OF(Parts, LLVMValueRef, __VA_ARGS__)
#define PART_TYPES(...) LIST_OF(PartTypes, LLVMTypeRef, __VA_ARGS__)
#define NO_PARTS ((Parts){0})

LLVMTypeRef int_type(const Emitter *e, int64_t width);
/* 0 for a scalar. */
int lane_count(LLVMTypeRef type);
LLVMTypeRef lane_type(LLVMTypeRef type);
/* `lane`, or a vector of it if `like` is a vector. */
LLVMTypeRef shaped_like(LLVMTypeRef like, LLVMTypeRef lane);
PartTypes types_of(const Emitter *e, Parts values);
LLVMTypeRef struct_of(const Unit *unit, PartTypes fields);
LLVMTypeRef function_of(LLVMTypeRef result, PartTypes parameters);

LLVMValueRef const_bool(const Emitter *e, bool value);
LLVMValueRef const_i32(const Emitter *e, int64_t value);
LLVMValueRef const_i64(const Emitter *e, int64_t value);
LLVMValueRef const_int_like(const Emitter *e, LLVMTypeRef type, int64_t value);
LLVMValueRef const_float_like(const Emitter *e, LLVMTypeRef type, double value);
/* <first, first + 1, ...> */
LLVMValueRef const_iota(const Emitter *e, LLVMTypeRef lane, int64_t first, int count);
/* The address of a read-only copy. */
LLVMValueRef const_data(const Emitter *e, LLVMValueRef contents);
LLVMValueRef const_string(const Emitter *e, const char *text);
/* True for a scalar constant of up to 64 bits. */
bool is_const_int(LLVMValueRef value, int64_t *integer);
bool is_all_ones(LLVMValueRef value);

LLVMValueRef operate(const Emitter *e, LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef operate_int(const Emitter *e, LLVMOpcode opcode, LLVMValueRef a, int64_t b);
LLVMValueRef compare(const Emitter *e, LLVMIntPredicate predicate, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef compare_int(const Emitter *e, LLVMIntPredicate predicate, LLVMValueRef a, int64_t b);
LLVMValueRef resize_int(const Emitter *e, LLVMValueRef value, LLVMTypeRef lane, bool is_signed);
LLVMValueRef reinterpret(const Emitter *e, LLVMValueRef value, LLVMTypeRef lane);
/* These fold their identities, and so emit nothing for what a type fixes. */
LLVMValueRef select_if(const Emitter *e, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef both(const Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef either(const Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef index_add(const Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef index_sub(const Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef index_mul(const Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef index_min(const Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef index_max(const Emitter *e, LLVMValueRef a, LLVMValueRef b);

/* With 0 lanes, the scalar itself. */
LLVMValueRef splat(const Emitter *e, LLVMValueRef scalar, int lanes);
LLVMValueRef vector_of(const Emitter *e, Parts lanes);
LLVMValueRef lane_of(const Emitter *e, LLVMValueRef vector, int lane);
LLVMValueRef with_lane(const Emitter *e, LLVMValueRef vector, int lane, LLVMValueRef scalar);
LLVMValueRef shuffle_lanes(const Emitter *e, LLVMValueRef a, LLVMValueRef b, IntList lanes);
/* Lanes past the vector's end are zero. */
LLVMValueRef slice_lanes(const Emitter *e, LLVMValueRef vector, int first, int count);
/* The first `count` lanes of vectors of one type, laid end to end. */
LLVMValueRef concat_lanes(const Emitter *e, Parts vectors, int count);
/* An integer with a bit for each lane. */
LLVMValueRef mask_bits(const Emitter *e, LLVMValueRef mask);
LLVMValueRef no_lane_set(const Emitter *e, LLVMValueRef mask);
LLVMValueRef aggregate_of(const Emitter *e, LLVMTypeRef type, Parts fields);

/* An alloca in the function's entry block. */
LLVMValueRef stack_slot(const Emitter *e, LLVMTypeRef type);
LLVMValueRef byte_offset(const Emitter *e, LLVMValueRef pointer, LLVMValueRef bytes);
LLVMValueRef load_from(const Emitter *e, LLVMTypeRef type, LLVMValueRef pointer, int64_t alignment);
void store_to(const Emitter *e, LLVMValueRef value, LLVMValueRef pointer, int64_t alignment);
/* `record` points to a struct of just these fields. */
Parts load_fields(const Emitter *e, PartTypes types, LLVMValueRef record);
void store_fields(const Emitter *e, Parts fields, LLVMValueRef record);

Parts parameters_of(const Emitter *e, int first);
/* The same, for a function with one caller: where that passes a constant, the constant. */
Parts parameters_or_constants(const Emitter *e, int first, Parts passed);
LLVMValueRef call_function(const Emitter *e, LLVMValueRef function, Parts args);
LLVMValueRef call_pointer(const Emitter *e, LLVMValueRef function, LLVMTypeRef result, Parts args);
LLVMValueRef call_intrinsic(const Emitter *e, const char *name, PartTypes overloads, Parts args);
/* An intrinsic that is overloaded on the type of its first argument. */
LLVMValueRef call_generic(const Emitter *e, const char *name, Parts args);
LLVMValueRef declare_c(const Emitter *e, const char *name, LLVMTypeRef type);
/* Calls a C function, declaring it from the arguments. */
LLVMValueRef call_c(const Emitter *e, const char *name, LLVMTypeRef result, Parts args);
/* The same, for one that returns bool. */
LLVMValueRef call_predicate(const Emitter *e, const char *name, Parts args);

/* `index` is one of these, or a parameter's, counted from 1. */
enum { ON_FUNCTION = -1, ON_RESULT = 0 };
void add_attribute(LLVMValueRef function_or_call, int index, const char *name, uint64_t value);
void add_string_attribute(LLVMValueRef function, const char *name, const char *value);

/* A node of `label`, unless that is NULL, and then the numbers. */
LLVMMetadataRef metadata_of(const Emitter *e, const char *label, IntList numbers);
void set_metadata(const Emitter *e, LLVMValueRef instruction, const char *kind,
                  LLVMMetadataRef node);

LLVMBasicBlockRef new_block(const Emitter *e, const char *name);
/* Continues in `block`, which moves to after the current one. */
void enter_block(const Emitter *e, LLVMBasicBlockRef block);
void fall_into_block(const Emitter *e, const char *name);

/* A block with arguments. */
typedef struct {
    LLVMBasicBlockRef block;
    Parts phis;
} Join;
Join join_new(const Emitter *e, PartTypes types, const char *name);
/* Gives the arguments for the branch that will end the current block. */
void join_from_here(const Emitter *e, const Join *join, Parts values);
void jump_to(const Emitter *e, const Join *join, Parts values);

#endif
