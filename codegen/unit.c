/* codegen/unit.c: the life of one LLVM module: opened, verified, optimised and written. */
#include "codegen/emit.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <string.h>

#define REGISTER(name)                                                                             \
    (LLVMInitialize##name##TargetInfo(), LLVMInitialize##name##Target(),                           \
     LLVMInitialize##name##TargetMC(), LLVMInitialize##name##AsmPrinter())

static void register_back_ends(void) {
    REGISTER(X86);
    REGISTER(AArch64);
    REGISTER(NVPTX);
}

void codegen_initialize(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_back_ends);
}

/* Takes LLVM's message. */
static bool fail(const Unit *unit, const char *activity, char *message) {
    diag_error(unit->ctx, (Loc){0}, "LLVM failed to %s: %s", activity, message);
    LLVMDisposeMessage(message);
    return false;
}

/* Without a handler LLVM prints its errors and exits. */
static void on_diagnostic(LLVMDiagnosticInfoRef info, void *ctx) {
    if (LLVMGetDiagInfoSeverity(info) == LLVMDSError)
        fail(&(Unit){.ctx = ctx}, "compile", LLVMGetDiagInfoDescription(info));
}

bool unit_open(Unit *unit, const Job *job, const char *triple, const char *cpu,
               const char *features) {
    codegen_initialize();
    LLVMContextRef llvm = LLVMContextCreate();
    *unit = (Unit){.ctx = job->ctx,
                   .job = job,
                   .llvm = llvm,
                   .module = LLVMModuleCreateWithNameInContext("weft", llvm),
                   .builder = LLVMCreateBuilderInContext(llvm),
                   .void_type = LLVMVoidTypeInContext(llvm),
                   .i1 = LLVMInt1TypeInContext(llvm),
                   .i8 = LLVMInt8TypeInContext(llvm),
                   .i16 = LLVMInt16TypeInContext(llvm),
                   .i32 = LLVMInt32TypeInContext(llvm),
                   .i64 = LLVMInt64TypeInContext(llvm),
                   .f32 = LLVMFloatTypeInContext(llvm),
                   .f64 = LLVMDoubleTypeInContext(llvm),
                   .ptr = LLVMPointerTypeInContext(llvm, 0)};
    LLVMContextSetDiagnosticHandler(llvm, on_diagnostic, job->ctx);
    LLVMTargetRef target;
    char *message;
    if (LLVMGetTargetFromTriple(triple, &target, &message))
        return fail(unit, "find its back end", message);
    unit->machine = LLVMCreateTargetMachine(target, triple, cpu, features, LLVMCodeGenLevelDefault,
                                            LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(unit->machine);
    LLVMSetModuleDataLayout(unit->module, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(unit->module, triple);
    return true;
}

void unit_close(Unit *unit) {
    LLVMDisposeBuilder(unit->builder);
    LLVMDisposeModule(unit->module);
    LLVMDisposeTargetMachine(unit->machine);
    LLVMContextDispose(unit->llvm);
}

void unit_hurry(Unit *unit) {
    LLVMTargetMachineRef careful = unit->machine;
    char *cpu = LLVMGetTargetMachineCPU(careful);
    unit->machine =
        LLVMCreateTargetMachine(LLVMGetTargetMachineTarget(careful), LLVMGetTarget(unit->module),
                                cpu, "", LLVMCodeGenLevelNone, LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMDisposeMessage(cpu);
    LLVMDisposeTargetMachine(careful);
}

bool unit_verify(Unit *unit) {
    char *message;
    if (diag_error_count(unit->ctx))
        return false;
    if (LLVMVerifyModule(unit->module, LLVMReturnStatusAction, &message))
        return fail(unit, "verify the generated code", message);
    LLVMDisposeMessage(message);
    return true;
}

bool unit_run_passes(Unit *unit, const char *pipeline) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(unit->module, pipeline, unit->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!error)
        return true;
    char *message = LLVMGetErrorMessage(error);
    fail(unit, "optimise", LLVMCreateMessage(message));
    LLVMDisposeErrorMessage(message);
    return false;
}

/* The copy ends in a NUL, so that text can be used as a string. */
static bool keep(const Unit *unit, const char *data, size_t size, Output *output) {
    char *copy = arena_try_alloc(unit->ctx, size + 1);
    if (copy)
        *output = (Output){memcpy(copy, data, size), size, unit->imports};
    return copy && !diag_error_count(unit->ctx);
}

bool unit_write(Unit *unit, OutputKind kind, Output *output) {
    if (kind == OUTPUT_LLVM_IR) {
        char *text = LLVMPrintModuleToString(unit->module);
        bool kept = keep(unit, text, strlen(text), output);
        LLVMDisposeMessage(text);
        return kept;
    }
    LLVMCodeGenFileType type = kind == OUTPUT_OBJECT ? LLVMObjectFile : LLVMAssemblyFile;
    LLVMMemoryBufferRef buffer;
    char *message;
    if (LLVMTargetMachineEmitToMemoryBuffer(unit->machine, unit->module, type, &message, &buffer))
        return fail(unit, "generate code", message);
    bool kept = keep(unit, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer), output);
    LLVMDisposeMemoryBuffer(buffer);
    return kept;
}
