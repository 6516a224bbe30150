/* parser/air/load.c: reads a module with LLVM and puts it in the form that the importer takes.
 *
 * LLVM trusts its input: damaged bitcode can crash it, abort it or make it allocate without end. So
 * a child process does all of that, and sends back either an error or bitcode that LLVM wrote. */
#include "parser/air/import.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#if LLVM_VERSION_MAJOR < 22 /* the older one frees its buffer, which is not used again */
#define LLVMParseIRInContext2 LLVMParseIRInContext
#endif

enum { CPU_SECONDS = 10, WALL_SECONDS = 120 };
#define EXTRA_MEMORY (UINT64_C(1) << 30)
#define BUFFER_NAME "air"
#define PREPARATION "always-inline,function(sroa<preserve-cfg>,lower-switch,lcssa)"

typedef struct {
    size_t size;
    size_t is_error;
} Reply;

_Noreturn static void reply(FILE *parent, bool is_error, const char *bytes, size_t size) {
    fwrite(&(Reply){size, is_error}, sizeof(Reply), 1, parent);
    fwrite(bytes, 1, size, parent);
    _exit(fflush(parent) != 0);
}

_Noreturn static void reply_error(FILE *parent, const char *message) {
    reply(parent, true, message, strlen(message));
}

static void on_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *parent) {
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
        reply_error(parent, LLVMGetDiagInfoDescription(diagnostic));
}

static void set_limit(int resource, rlim_t limit) {
    setrlimit(resource, &(struct rlimit){limit, limit});
}

static void confine_child(void) {
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    char pages_in_use[32];
    FILE *statm = fopen("/proc/self/statm", "re");
    if (statm && fgets(pages_in_use, sizeof pages_in_use, statm))
        set_limit(RLIMIT_AS,
                  strtoull(pages_in_use, NULL, 10) * (rlim_t)getpagesize() + EXTRA_MEMORY);
    set_limit(RLIMIT_CPU, CPU_SECONDS);
    set_limit(RLIMIT_CORE, 0);
    signal(SIGALRM, SIG_DFL);
    alarm(WALL_SECONDS); /* another thread may have held a lock of LLVM's at the fork */
}

static unsigned attribute_kind(const char *name) {
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

static void inline_everything(LLVMModuleRef module) {
    LLVMAttributeRef always =
        LLVMCreateEnumAttribute(LLVMGetModuleContext(module), attribute_kind("alwaysinline"), 0);
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
        if (LLVMIsDeclaration(f))
            continue;
        LLVMRemoveEnumAttributeAtIndex(f, LLVMAttributeFunctionIndex, attribute_kind("optnone"));
        LLVMRemoveEnumAttributeAtIndex(f, LLVMAttributeFunctionIndex, attribute_kind("noinline"));
        LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex, always);
        for (LLVMUseRef use = LLVMGetFirstUse(f); use; use = LLVMGetNextUse(use))
            if (LLVMIsACallInst(LLVMGetUser(use)))
                LLVMRemoveCallSiteEnumAttribute(LLVMGetUser(use), LLVMAttributeFunctionIndex,
                                                attribute_kind("noinline"));
    }
}

/* Frees nothing, as it ends the process. */
_Noreturn static void prepare(FILE *parent, const char *bytes, size_t size) {
    confine_child();
    LLVMContextRef llvm = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(llvm, on_diagnostic, parent);
    LLVMMemoryBufferRef input = LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes, size, BUFFER_NAME);
    LLVMModuleRef module;
    char *message = NULL;
    if (LLVMParseIRInContext2(llvm, input, &module, &message) ||
        LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        reply_error(parent, message);
    LLVMStripModuleDebugInfo(module);
    if (!*LLVMGetDataLayoutStr(module))
        LLVMSetDataLayout(module, "e-i64:64");
    inline_everything(module);
    LLVMErrorRef error = LLVMRunPasses(module, PREPARATION, NULL, LLVMCreatePassBuilderOptions());
    if (error)
        reply_error(parent, LLVMGetErrorMessage(error));
    LLVMMemoryBufferRef output = LLVMWriteBitcodeToMemoryBuffer(module);
    /* What the parent is about to do must be known to work. */
    if (LLVMParseBitcodeInContext2(llvm, output, &module) ||
        LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        reply_error(parent, message);
    reply(parent, false, LLVMGetBufferStart(output), LLVMGetBufferSize(output));
}

/* LLVM's message is "air:LINE:COLUMN: error: WHAT", or part of that, and then more lines. */
static void report(Context *ctx, const char *message) {
    Loc loc = {0};
    char *rest = (char *)text_after(message, BUFFER_NAME ":");
    if (rest) {
        loc.line = (int)strtol(rest, &rest, 10);
        loc.column = *rest == ':' ? (int)strtol(rest + 1, &rest, 10) : 0;
        const char *what = strstr(rest, "error: ");
        message = what ? text_after(what, "error: ") : rest;
    }
    diag_error(ctx, loc, "%s%s", loc.line ? "" : "the AIR is damaged: ",
               air_text(ctx, message, strcspn(message, "\n")));
}

static LLVMModuleRef receive(Context *ctx, LLVMContextRef llvm, FILE *child) {
    Reply header;
    char *bytes =
        fread(&header, sizeof header, 1, child) ? arena_try_alloc(ctx, header.size + 1) : NULL;
    if (!bytes || fread(bytes, 1, header.size, child) != header.size) {
        diag_error(ctx, (Loc){0},
                   "the AIR is damaged or invalid, or needs more than %d seconds or 1 GiB to read "
                   "and inline",
                   CPU_SECONDS);
        return NULL;
    }
    if (header.is_error) {
        report(ctx, bytes);
        return NULL;
    }
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(bytes, header.size, "", false);
    LLVMModuleRef module = NULL;
    LLVMParseBitcodeInContext2(llvm, buffer, &module);
    LLVMDisposeMemoryBuffer(buffer);
    return module;
}

LLVMModuleRef air_load(Context *ctx, LLVMContextRef llvm, const char *bytes, size_t size) {
    size_t mark = byte_order_mark_size(bytes, bytes + size);
    int ends[2] = {-1, -1};
    FILE *from_child = pipe2(ends, O_CLOEXEC) ? NULL : fdopen(ends[0], "r");
    pid_t child = from_child ? fork() : -1;
    if (!child) {
        close(ends[0]);
        prepare(fdopen(ends[1], "w"), bytes + mark, size - mark);
    }
    if (child < 0)
        diag_error(ctx, (Loc){0}, "cannot start a process to read the AIR: %s", strerror(errno));
    close(ends[1]);
    LLVMModuleRef module = child > 0 ? receive(ctx, llvm, from_child) : NULL;
    if (from_child)
        fclose(from_child);
    else
        close(ends[0]);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return module;
}
