/* codegen/codegen.h: lowered IR to LLVM IR, assembly, objects and C headers for a CPU.
 *
 * An exported function @NAME gets two entry points.
 *
 *   int weft_call_NAME(result pointers..., arguments...)
 *       returns 0, or a Fault that weft_last_fault() then describes (runtime/support/support.h).
 *       There is one pointer for each result, to storage laid out as a memref element or an MLIR
 *       descriptor. Arguments travel as entry_passing() says. The caller free()s the `allocated`
 *       pointer of a memref result, unless it is an argument's or another result's; it is NULL for
 *       a global. An argument's `allocated` is only handed back, or freed by memref.dealloc.
 *   _mlir_ciface_NAME
 *       has upstream's signature, and so can only print a fault and abort. */
#ifndef WEFT_CODEGEN_CODEGEN_H
#define WEFT_CODEGEN_CODEGEN_H

#include "passes/pass.h"

#define CALL_PREFIX "weft_call_"
#define CIFACE_PREFIX "_mlir_ciface_"
/* On a declaration: the host supplies the function, even if one of its name is built in. */
#define ATTR_REGISTERED "weft.registered"

/* Fills the CPU's fields, all but `threads`, from a name that LLVM knows; NULL, "host" and "native"
 * mean this machine. Reports an unknown name. The strings live as long as the context. */
bool target_for_cpu(Context *ctx, const char *cpu, Target *target);
/* True if the target has this machine's architecture and no instruction that it lacks. */
bool target_runs_here(const Target *target);
/* Registers LLVM's back ends. Any thread may call it, any number of times. */
void codegen_initialize(void);

typedef enum { OUTPUT_OBJECT, OUTPUT_ASSEMBLY, OUTPUT_LLVM_IR } OutputKind;

typedef struct {
    OutputKind kind;
    /* For a JIT: the one function to export, with only what it reaches. NULL exports every public
     * function, each behind a check that the CPU has the instructions. */
    const Op *entry;
    /* With `entry`: emit _mlir_ciface_NAME as well. */
    bool with_ciface;
    /* For a JIT: leave the storage of memref.globals to the caller, so that all the kernels of a
     * module share it and weights never pass through LLVM. */
    bool import_globals;
    /* The number of threads to run on; 0 asks weft_default_threads() at run time. */
    int threads;
} CodegenOptions;

/* A symbol that the program declares but does not define. Code also refers to the support library,
 * to libc and libm, and to SLEEF. */
typedef struct {
    const char *symbol;
    const Op *op; /* a func.func without a body, or a memref.global */
} Import;
typedef LIST(Import) ImportList;

/* It lives in the context's arena. Objects are position-independent, for the small code model. */
typedef struct {
    const char *data;
    size_t size;
    ImportList imports;
} Output;

/* Compiles a module that has been through the pipeline. Reports what it cannot compile. */
bool codegen_module(const Job *job, const Op *module, const CodegenOptions *options,
                    Output *output);
/* The C header for what codegen_module() exports without an `entry`. */
bool codegen_header(const Op *module, FILE *out);

/* The storage of an imported memref.global. One without an `initial_value` attribute is defined by
 * someone else under its own name, as an external function is. */
size_t global_size(const Op *global);
size_t global_alignment(const Op *global);
/* `storage` must be zeroed. */
void global_initialize(const Op *global, void *storage);

typedef enum {
    PASS_INTEGER, /* in the smallest of 8, 16, 32 and 64 bits that holds it; f16, bf16: their bits
                   */
    PASS_FLOAT,
    PASS_DOUBLE,
    PASS_POINTER, /* to a memref's descriptor, a complex number or a vector */
} Passing;
Passing entry_passing(const Type *type);

#endif
