/* codegen/emit.h: the state and the helpers that the files of the LLVM emitter share.
 *
 * Every function takes the running Call first and returns a status, followed by its results. An SSA
 * value becomes one LLVM value, except that a memref stays in parts, so that what its type fixes is
 * a constant, and that some vectors are in pieces. f16 and bf16 are held as their bits, in an i16:
 * LLVM would otherwise call conversion routines that a C library need not have. */
#ifndef WEFT_CODEGEN_EMIT_H
#define WEFT_CODEGEN_EMIT_H

#include "codegen/codegen.h"
#include "codegen/llvm.h"
#include "runtime/support/support.h"

#include <llvm-c/TargetMachine.h>

/* How much of LLVM's optimiser a function gets. */
typedef enum {
    EFFORT_NONE,     /* it is too large for more */
    EFFORT_PLANNED,  /* a short clean-up; also all that -O0 and fallbacks get */
    EFFORT_STRAIGHT, /* it has no loops: the clean-up, and the full pipeline if that runs anyway */
    EFFORT_FULL,
} Effort;

/* What differs when the code is for a GPU. */
typedef struct {
    /* Offered every op first; returns whether it emitted it. */
    bool (*emit_op)(Emitter *e, const Op *op);
    /* Fills and terminates the block that a failed check branches to. */
    void (*emit_fault)(Emitter *e, Fault fault, const char *format, Parts values);
    const char *libm_prefix; /* such as "__nv_" */
} DeviceHooks;

/* One LLVM module in the making. */
struct Unit {
    Context *ctx;
    const Job *job;
    CodegenOptions options;
    const DeviceHooks *device; /* NULL for a CPU */
    LLVMContextRef llvm;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTargetMachineRef machine;
    LLVMTypeRef void_type, i1, i8, i16, i32, i64, f32, f64, ptr;
    Map symbols;              /* func.func or memref.global to its LLVM value */
    Map constants;            /* LLVM constant to the global that holds it */
    LIST(const Op *) reached; /* the functions to emit */
    Map started, imported;    /* sets of functions */
    ImportList imports;
    bool has_unplanned_loops;
    bool
        changes_call; /* some function hands its Call to the support library, other than to fault */
    const Op *refused; /* the last op that an error was reported at */
};

/* A block that gives back, at its end, the scratch memory taken inside it. */
typedef struct ScratchScope {
    LLVMBasicBlockRef start;
    LLVMValueRef mark; /* NULL until something is taken */
    struct ScratchScope *outer;
} ScratchScope;

typedef struct {
    int first, count;
} Lanes;

/* One LLVM function in the making. */
struct Emitter {
    Unit *unit;
    Context *ctx;
    LLVMBuilderRef b;
    LLVMValueRef function, call;
    Map values, pieces;
    Lanes window;    /* if it has a count, vectors mean only these of their lanes */
    bool as_scalars; /* vectors have one lane, and mean it */
    const Op *op;    /* being emitted: faults and errors take its location */
    const Op *loop;  /* the innermost one around it, if weft planned that */
    bool in_bounds;  /* only ops that carry ATTR_CHECKED are checked */
    bool is_long;    /* it is emitted in sections */
    Effort effort;
    Join fault_exit; /* takes a status, and returns it */
    ScratchScope *scope;
    int64_t stack_bytes;
};

/* A ranked memref. Element [i, j] is at aligned + offset + i * strides[0] + j * strides[1]. */
typedef struct {
    const Type *type;
    LLVMValueRef allocated, aligned, offset;
    LLVMValueRef sizes[MAX_RANK], strides[MAX_RANK];
} Memref;
static inline Parts memref_sizes(Memref *memref) {
    return (Parts){memref->sizes, memref->type->rank, 0};
}

/* target.c */
/* As weft_check_cpu() takes them. */
uint64_t target_feature_bits(const Target *target);

/* unit.c. unit_close() must follow unit_open(), even one that failed. */
bool unit_open(Unit *unit, const Job *job, const char *triple, const char *cpu,
               const char *features);
void unit_close(Unit *unit);
/* Switches to the back end that LLVM uses at -O0, whose time is linear. */
void unit_hurry(Unit *unit);
bool unit_verify(Unit *unit);
bool unit_run_passes(Unit *unit, const char *pipeline);
bool unit_write(Unit *unit, OutputKind kind, Output *output);

/* module.c */
void set_effort(Unit *unit, LLVMValueRef function, Effort effort);
bool is_hidden_from_passes(LLVMValueRef function);

/* pitfalls.c: the last change to a module. `hurries`: all of it goes to the quick back end. */
void avoid_back_end_faults(Unit *unit, bool hurries);

/* value.c. The type of a memref is that of its descriptor. */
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
/* Fills the strides that are NULL as the identity layout has them. */
void fill_dense_strides(const Emitter *e, Memref *memref);
/* All that a descriptor holds, in its order. */
Parts memref_fields(const Emitter *e, Memref memref);
Memref memref_from_fields(const Type *type, const LLVMValueRef *fields);
/* The value in a form that a call can take. */
LLVMValueRef carried(const Emitter *e, LLVMValueRef value);
/* Values as calls and phis carry them: of a memref, its two pointers and what is dynamic. */
PartTypes part_types(const Emitter *e, TypeList types);
Parts parts_of(const Emitter *e, ValueList values);
void bind_parts(Emitter *e, ValueList values, Parts parts);
void bind_zeros(Emitter *e, ValueList values);
/* Values that are in no function, to bind things to. */
ValueList stand_ins(Context *ctx, TypeList types);

/* pieces.c */
enum { LONGEST_PIECE = 128 };
bool is_in_pieces(const Emitter *e, const Type *type);
Lanes next_piece(const Emitter *e, const Type *vector, Lanes previous);
#define FOR_EACH_PIECE(lanes, e, vector)                                                           \
    for (Lanes lanes = {0}; (lanes = next_piece(e, vector, lanes)).count;)
LLVMValueRef some_lanes(const Emitter *e, const Value *vector, Lanes wanted);
/* Pieces are bound in order. */
void bind_piece(Emitter *e, const Value *vector, Lanes lanes, LLVMValueRef piece);
/* The type by whose pieces the op is emitted, or NULL if it is emitted whole. */
const Type *piecewise_type(const Emitter *e, const Op *op);
/* The lanes of the smallest register that holds the vector, or else of the largest. */
int lanes_per_register(const Emitter *e, LLVMTypeRef vector, int lane_bytes);
/* Applies something that takes just `lanes` lanes to vectors of any length. */
typedef LLVMValueRef RegisterFunction(const Emitter *e, const char *name, Parts args);
LLVMValueRef map_registers(const Emitter *e, RegisterFunction *apply, const char *name, Parts args,
                           int lanes);

/* emit.c. Set the new emitter's `call`, unless the code is for a GPU. */
Emitter emitter_begin(Unit *unit, LLVMValueRef function);
void emit_op(Emitter *e, const Op *op);
bool has_memref(TypeList types);
void emit_all_but_terminator(Emitter *e, const Block *block);
/* The same, as a scope for scratch memory. Returns the parts of the terminator's operands. */
Parts emit_block(Emitter *e, const Block *block);
/* Reports, at the current op, something that cannot be compiled. */
void refuse_op(const Emitter *e, const char *format, ...) PRINTF_LIKE(2, 3);
bool needs_bounds_check(const Emitter *e);
/* Faults unless `ok`. Each %ld of `format` takes one of `values`, which are i64. */
void emit_check(Emitter *e, LLVMValueRef ok, Fault fault, const char *format, Parts values);
/* The same in two halves. What is emitted between them runs only if the check fails. */
LLVMBasicBlockRef begin_fault(Emitter *e, LLVMValueRef ok);
void end_fault(Emitter *e, LLVMBasicBlockRef passed, Fault fault, const char *format, Parts values);
/* Returns `status`, an i32, from the function unless it is 0. */
void emit_status_check(Emitter *e, LLVMValueRef status);
/* Pieces of a fault's format. Numbers that are not constants are appended to `values`. */
const char *list_format(const Emitter *e, Parts numbers, const char *separator, Parts *values);
const char *memref_format(const Emitter *e, Memref *memref, Parts *values);
const char *literal_format(const Emitter *e, const char *text);

/* Each of these returns false for an op outside its family. */
bool emit_arith_op(Emitter *e, const Op *op);
bool emit_bypass_op(Emitter *e, const Op *op);
bool emit_dot_op(Emitter *e, const Op *op);
bool emit_math_op(Emitter *e, const Op *op);
bool emit_affine_op(Emitter *e, const Op *op);
bool emit_control_op(Emitter *e, const Op *op);
bool emit_call_op(Emitter *e, const Op *op);
bool emit_access_op(Emitter *e, const Op *op);
bool emit_alloc_op(Emitter *e, const Op *op);
bool emit_view_op(Emitter *e, const Op *op);
bool emit_vector_op(Emitter *e, const Op *op);

/* arith.c: a binary op that cannot fault, with the current op's fastmath flags. */
LLVMValueRef emit_binary(const Emitter *e, OpKind kind, const Type *type, LLVMValueRef lhs,
                         LLVMValueRef rhs);
LLVMValueRef with_fastmath(const Emitter *e, LLVMValueRef value);

/* elementary.c: a function of a vector of f32 or f64, in line. NULL if it is a library's to do. */
LLVMValueRef emit_elementary(const Emitter *e, OpKind kind, LLVMValueRef x);

/* convert.c: f16 and bf16 to and from f32. A value of another type is left as it is. */
LLVMValueRef widen_half(const Emitter *e, const Type *type, LLVMValueRef value);
LLVMValueRef narrow_half(const Emitter *e, const Type *type, LLVMValueRef value);
Parts widened_operands(const Emitter *e, const Op *op);
LLVMValueRef emit_conversion(const Emitter *e, const Op *op, LLVMOpcode opcode);

/* affine.c: the variables of `aff` are SSA values. */
LLVMValueRef emit_aff(Emitter *e, Aff aff);
Parts evaluate_map(Emitter *e, const AffMap *map, Parts inputs);
/* `kind` is OP_AFFINE_MIN or OP_AFFINE_MAX. */
LLVMValueRef emit_extremum(const Emitter *e, OpKind kind, Parts numbers);

/* control.c */
typedef struct {
    LLVMValueRef lower, upper, step;
    bool is_unsigned;
} LoopRange;
void emit_loop(Emitter *e, const Op *op, LoopRange range);
/* True if the op is or holds an innermost loop that the planner left scalar, other than a short
 * edge or one in a task of its own. LLVM's optimiser still has work to do on those. */
bool has_long_scalar_loop(const Op *root);
void emit_conditional(Emitter *e, const Op *op, LLVMValueRef condition);
/* Returns the parts of what the region returns or yields. */
Parts emit_flow_graph(Emitter *e, const Region *region, TypeList results);

/* sections.c: roughly what the op, with all that is in it, costs LLVM. */
int weight_of(const Op *root);
/* Does what emit_all_but_terminator() does. */
void emit_in_sections(Emitter *e, const Block *block);

/* parallel.c: false for a loop that passes/lower should have removed. */
bool emit_parallel(Emitter *e, const Op *op);

/* address.c: a memref's elements lie in the `length` places from `start` on. */
typedef struct {
    LLVMValueRef start, length;
} Span;
/* Counted from the element whose subscripts are all 0, in integers of `type`. */
Span memref_span(const Emitter *e, const Memref *memref, LLVMTypeRef type);
LLVMValueRef memref_is_empty(const Emitter *e, const Memref *memref);
LLVMValueRef product_of(const Emitter *e, Parts factors);
LLVMValueRef step_elements(const Emitter *e, const Type *element, LLVMValueRef pointer,
                           LLVMValueRef count);

/* alloc.c */
void fill_dynamic_sizes(const Emitter *e, Memref *memref, ValueList sizes);
/* True if none is negative, and the bytes of so many elements can be counted. */
LLVMValueRef sizes_are_sane(const Emitter *e, const Memref *memref);

/* view.c: the memref that a chain of views starts from. */
const Value *view_root(const Value *memref);
/* True for a vector.type_cast of scalars that is only loaded and stored. Its vectors lie where
 * those scalars do, while in any other memref each row is padded to a power of two. */
bool has_dense_rows(const Value *memref);

/* scratch.c. A scope starts at the top of the current block. */
void open_scratch_scope(Emitter *e, ScratchScope *scope);
void close_scratch_scope(Emitter *e);
void use_scratch(Emitter *e);
/* Memory for as long as the memref `owner` lives, or for the current op if that is NULL. */
LLVMValueRef allocate_temporary(Emitter *e, const Value *owner, LLVMValueRef bytes,
                                int64_t alignment);
/* The same, with a fault if there is none. */
LLVMValueRef allocate_checked(Emitter *e, const Value *owner, LLVMValueRef bytes);
LLVMValueRef is_allocated(const Emitter *e, LLVMValueRef memory);
void mark_as_fresh(LLVMValueRef call, int64_t alignment);

/* global.c */
LLVMValueRef global_for(const Emitter *e, const Op *global);

/* abi.c: in memory an integer fills whole bytes. The values may be vectors of `element`. */
LLVMTypeRef storage_type(const Emitter *e, const Type *type);
int64_t element_alignment(const Type *type);
LLVMValueRef to_storage(const Emitter *e, const Type *element, LLVMValueRef value);
LLVMValueRef from_storage(const Emitter *e, const Type *element, LLVMValueRef stored);
LLVMValueRef load_element(const Emitter *e, const Type *element, LLVMValueRef pointer);
void store_element(const Emitter *e, const Type *element, LLVMValueRef value, LLVMValueRef pointer);
/* A vector of any rank with its rows end to end. These move the pointer past it. */
LLVMValueRef load_rows(const Emitter *e, const Type *element, LLVMTypeRef type,
                       LLVMValueRef *pointer);
void store_rows(const Emitter *e, const Type *element, LLVMValueRef rows, bool sign_extend,
                LLVMValueRef *pointer);
/* A memref of any rank, as the support library takes it. */
typedef struct {
    LLVMValueRef rank, descriptor;
} Described;
Described describe_memref(const Emitter *e, const Value *value);
void bind_unranked(Emitter *e, const Value *value, Described memref);
LLVMValueRef descriptor_bytes(const Emitter *e, LLVMValueRef rank);
/* At least the pointers and the offset, of a memref of any rank. */
Memref memref_base(const Emitter *e, const Value *value);
/* Faults if `actual` contradicts the value's type. `subject` starts the message. */
void bind_conforming(Emitter *e, const Value *value, Memref actual, const char *subject);
/* A value of any type, from and to where C keeps it. */
void read_value(Emitter *e, const Value *value, LLVMValueRef pointer, const char *subject);
void write_value(const Emitter *e, const Value *value, LLVMValueRef pointer);
/* Types as upstream passes and returns them. */
LLVMTypeRef foreign_type(const Emitter *e, const Type *type);
LLVMTypeRef foreign_result_type(const Emitter *e, TypeList results);
LLVMValueRef foreign_result_at(const Emitter *e, TypeList results, LLVMValueRef record, int index);
bool ciface_returns_by_pointer(TypeList results);
void extend_as_c_does(LLVMValueRef function_or_call, int index, const Type *type);

/* function.c. A new function is internal, and for the job's CPU. */
LLVMValueRef add_function(const Emitter *e, const char *name, LLVMTypeRef type, Effort effort);
/* Of a function that emit_call() can call. */
LLVMTypeRef internal_type(const Emitter *e, TypeList inputs, bool has_results);
/* The parts of `args` are the function's parameters from number `first` on. */
void mark_noalias(const Emitter *e, LLVMValueRef function, int first, ValueList args,
                  const bool *is_noalias);
Effort effort_for(const Job *job, const Op *func);
/* For a function with ATTR_IN_BOUNDS, or an affine.parallel in one. */
Effort planned_effort(const Job *job, const Op *body);
bool is_too_large_to_optimize(const Op *func);
/* Reports what is past a limit of the code generator. */
bool is_compilable(const Op *func);
/* Declares it, and adds it to those that the unit has reached. */
LLVMValueRef function_for(const Emitter *e, const Op *func);
void emit_function(Unit *unit, const Op *func);
LLVMValueRef emit_call(Emitter *e, LLVMValueRef callee, ValueList operands, ValueList results);

/* external.c */
void emit_external_call(Emitter *e, const Op *callee, ValueList operands, ValueList results);
/* Keeps a memref's memory from being freed when the call ends. */
void share_memref(const Emitter *e, const Value *memref);
/* Refuses a name that means something to LLVM. */
const char *foreign_name(const Emitter *e, const char *name);

/* runner.c */
void emit_print(Emitter *e, const Op *op);
/* False unless the runner's library has a function of this name and type. */
bool emit_runner_call(Emitter *e, const char *name, ValueList args, ValueList results);

/* entry.c. A name that an outer or earlier module has taken gets a number. */
typedef struct {
    const char *name;
    const Op *func;
} Export;
typedef LIST(Export) ExportList;
ExportList module_exports(const Op *module);
bool is_callable_from_c(const Op *func);
void emit_entry_points(Unit *unit, Export exported);

#endif
