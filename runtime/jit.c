/* runtime/jit.c: ORC links an object in memory, and gdb and perf are told of its functions.
 *
 * Each kernel has an LLJIT to itself. One costs little beside a compilation; in return no two
 * kernels share a name or a lock, and disposing of it gives back every byte. */
#include "runtime/jit.h"

#include "codegen/codegen.h"
#include "runtime/error.h"
#include "runtime/symbols.h"

#include <fcntl.h>
#include <inttypes.h>
#include <llvm-c/Core.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/LLJITUtils.h>
#include <llvm-c/Object.h>
#include <llvm-c/OrcEE.h>
#include <llvm/Config/llvm-config.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *name;
    uint64_t offset, size;
} Definition;

typedef struct {
    LIST(const char *) imports;
    LIST(Definition) functions; /* those in .text */
} ObjectSymbols;

weft_status check_runs_here(const weft_module *module, weft_error **error) {
    if (target_runs_here(&module->target))
        return WEFT_OK;
    return fail(error, WEFT_BAD_INPUT, "this machine cannot run code for the CPU '%s'",
                module->target.cpu);
}

/* Consumes `failure`. */
static bool succeeded(Context *ctx, LLVMErrorRef failure) {
    if (!failure)
        return true;
    char *message = LLVMGetErrorMessage(failure);
    diag_error(ctx, (Loc){0}, "cannot load the compiled code: %s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

static void add_symbol(Context *ctx, LLVMBinaryRef binary, LLVMSymbolIteratorRef symbol,
                       LLVMSectionIteratorRef section, ObjectSymbols *symbols) {
    const char *name = arena_format(ctx, "%s", LLVMGetSymbolName(symbol));
    uint64_t size = LLVMGetSymbolSize(symbol);
    LLVMMoveToContainingSection(section, symbol);
    if (!LLVMObjectFileIsSectionIteratorAtEnd(binary, section)) {
        if (size && !strcmp(LLVMGetSectionName(section), ".text"))
            LIST_PUSH(ctx, symbols->functions,
                      (Definition){name, LLVMGetSymbolAddress(symbol), size});
    } else if (*name) {
        LIST_PUSH(ctx, symbols->imports, name);
    }
}

static bool read_symbols(Context *ctx, LLVMMemoryBufferRef object, ObjectSymbols *symbols) {
    char *message = NULL;
    LLVMBinaryRef binary = LLVMCreateBinary(object, NULL, &message);
    if (!binary) {
        diag_error(ctx, (Loc){0}, "cannot read the compiled code: %s", message);
        LLVMDisposeMessage(message);
        return false;
    }
    LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(binary);
    LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(binary);
    LLVMMoveToNextSymbol(symbol); /* the first names the source file */
    for (; !LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol); LLVMMoveToNextSymbol(symbol))
        add_symbol(ctx, binary, symbol, section, symbols);
    LLVMDisposeSymbolIterator(symbol);
    LLVMDisposeSectionIterator(section);
    LLVMDisposeBinary(binary);
    return true;
}

/* ORC would print it. */
static void record_failure(void *ctx, LLVMErrorRef failure) { succeeded(ctx, failure); }
static void ignore_failure(void *unused, LLVMErrorRef failure) {
    (void)unused;
    if (failure)
        LLVMConsumeError(failure);
}

#if LLVM_VERSION_MAJOR >= 22
/* RuntimeDyld rather than JITLink, whose plugin tells gdb of new code but never of freed code. */
static LLVMOrcObjectLayerRef create_layer(void *unused, LLVMOrcExecutionSessionRef session,
                                          const char *triple) {
    (void)unused, (void)triple;
    LLVMOrcObjectLayerRef layer =
        LLVMOrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManagerReserveAlloc(session, true);
    LLVMOrcRTDyldObjectLinkingLayerRegisterJITEventListener(layer,
                                                            LLVMCreateGDBRegistrationListener());
    return layer;
}

static LLVMErrorRef create_jit(LLVMOrcLLJITRef *jit) {
    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(builder, create_layer, NULL);
    return LLVMOrcCreateLLJIT(jit, builder);
}
#else
/* Here only JITLink keeps an object's sections within the 2 GiB that its code can reach. */
static LLVMErrorRef create_jit(LLVMOrcLLJITRef *jit) {
    LLVMErrorRef failure = LLVMOrcCreateLLJIT(jit, NULL);
    if (!failure)
        ignore_failure(NULL, LLVMOrcLLJITEnableDebugSupport(*jit));
    return failure;
}
#endif

static bool define_imports(Context *ctx, const weft_function *function,
                           const ObjectSymbols *symbols, LLVMOrcLLJITRef jit) {
    int count = symbols->imports.count;
    LLVMOrcCSymbolMapPair *pairs = NEW_ARRAY(ctx, LLVMOrcCSymbolMapPair, count);
    for (int i = 0; i < count; i++)
        pairs[i].Sym.Address = resolve_symbol(function, symbols->imports.at[i], ctx);
    if (diag_error_count(ctx) || !count)
        return !diag_error_count(ctx);
    for (int i = 0; i < count; i++) {
        pairs[i].Name = LLVMOrcLLJITMangleAndIntern(jit, symbols->imports.at[i]);
        pairs[i].Sym.Flags.GenericFlags = LLVMJITSymbolGenericFlagsExported;
    }
    LLVMOrcMaterializationUnitRef unit = LLVMOrcAbsoluteSymbols(pairs, (size_t)count);
    if (succeeded(ctx, LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit), unit)))
        return true;
    LLVMOrcDisposeMaterializationUnit(unit);
    return false;
}

/* perf looks names up in this file. `perf record` sets PERF_BUILDID_DIR for what it starts. */
static void tell_perf(const ObjectSymbols *symbols, const char *entry, uint64_t address) {
    if (!secure_getenv("PERF_BUILDID_DIR") && !secure_getenv("WEFT_PERF_MAP"))
        return;
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    const Definition *first = symbols->functions.at, *end = first + symbols->functions.count;
    for (const Definition *f = first; f < end; f++)
        address -= strcmp(f->name, entry) == 0 ? f->offset : 0;
    for (const Definition *f = first; f < end; f++)
        dprintf(fd, "%" PRIx64 " %" PRIx64 " %.*s\n", address + f->offset, f->size,
                (int)strcspn(f->name, "\n"), f->name);
    close(fd);
}

/* Takes the object. */
static void link_object(Context *ctx, const weft_function *function, LLVMMemoryBufferRef object,
                        Code *code) {
    codegen_initialize();
    ObjectSymbols symbols = {0};
    if (!read_symbols(ctx, object, &symbols) || !succeeded(ctx, create_jit(&code->jit)) ||
        !define_imports(ctx, function, &symbols, code->jit)) {
        LLVMDisposeMemoryBuffer(object);
        return;
    }
    LLVMOrcExecutionSessionRef session = LLVMOrcLLJITGetExecutionSession(code->jit);
    LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(code->jit);
    const char *entry = arena_format(ctx, CALL_PREFIX "%s", function->signature.name);
    LLVMOrcExecutorAddress address;
    LLVMOrcExecutionSessionSetErrorReporter(session, record_failure, ctx);
    if (succeeded(ctx, LLVMOrcLLJITAddObjectFile(code->jit, library, object)) &&
        succeeded(ctx, LLVMOrcLLJITLookup(code->jit, &address, entry))) {
        code->entry = (weft_address)address;
        tell_perf(&symbols, entry, address);
    }
    LLVMOrcExecutionSessionSetErrorReporter(session, ignore_failure, NULL);
}

weft_status jit_load(const weft_function *function, Bytes object, Code *code, weft_error **error) {
    Context *ctx = context_create();
    if (!ctx)
        return fail_out_of_memory(error);
    context_set_source(ctx, function->module->source);
    link_object(ctx, function,
                LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data, object.size, "kernel"),
                code);
    weft_status status = diag_error_count(ctx) ? fail_from(error, WEFT_BAD_INPUT, ctx) : WEFT_OK;
    context_destroy(ctx);
    return status;
}

void jit_unload(Code *code) {
    if (code->jit)
        ignore_failure(NULL, LLVMOrcDisposeLLJIT(code->jit));
}
