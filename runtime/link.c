/* runtime/link.c: runs `ld` on a kernel and the support library, in a private folder. The library
 * travels inside weft, so neither an installed copy nor a C compiler is needed. */
#include "runtime/link.h"

#include "runtime/support/interrupts.h"
#include "runtime/symbols.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
        "support_archive: .incbin \"" SUPPORT_ARCHIVE "\"\n"
        "support_archive_end:\n"
        ".popsection");
extern const char support_archive[] __attribute__((visibility("hidden")));
extern const char support_archive_end[] __attribute__((visibility("hidden")));

#if defined(__x86_64__)
#define HOST_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define HOST_MACHINE EM_AARCH64
#endif

typedef LIST(const char *) Command;
typedef struct {
    const char *object, *archive, *result, *log;
} Paths;

bool can_link(Piece object) {
    Elf64_Ehdr header;
    memcpy(&header, object.data, sizeof header);
    return header.e_machine == HOST_MACHINE;
}

static void append(Context *ctx, Command *command, Command more) {
    for (int i = 0; i < more.count; i++)
        LIST_PUSH(ctx, *command, more.at[i]);
}
#define APPEND(ctx, command, ...) append(ctx, command, LIST_OF(Command, const char *, __VA_ARGS__))

/* The library is found again where it is now, with no LD_LIBRARY_PATH. */
static void append_library(Context *ctx, Command *command, const char *name) {
    const char *path = library_path(ctx, name);
    if (*path != '/') {
        APPEND(ctx, command, arena_format(ctx, "-l:%s", name));
        return;
    }
    int folder = (int)(strrchr(path, '/') + 1 - path);
    APPEND(ctx, command, "-rpath", arena_format(ctx, "%.*s", folder, path), path);
}

static Command linker_command(Context *ctx, Paths paths, LinkKind kind,
                              const weft_options *options) {
    Command command = {0};
    APPEND(ctx, &command, "ld", "-o", paths.result, "--strip-debug", paths.object, paths.archive);
    if (kind == LINK_OBJECT) {
        APPEND(ctx, &command, "-r", NULL);
        return command;
    }
    /* Threads of the pool outlive a dlclose(), so their code must. */
    APPEND(ctx, &command, "-shared", "--eh-frame-hdr", "--gc-sections", "-z", "noexecstack", "-z",
           "relro", "-z", "nodelete", "--as-needed");
    for (int i = 0; i < options->libraries.count; i++)
        append_library(ctx, &command, options->libraries.at[i]);
    APPEND(ctx, &command, "-l:libpthreadpool.so.0", arena_format(ctx, "-l:%s", SLEEF_LIBRARY),
           "-l:libm.so.6", "-l:libc.so.6", NULL);
    return command;
}

/* With the signal mask of the host, so that Ctrl-C stops it. */
static bool run(Context *ctx, Command command, const char *log, const sigset_t *mask) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    pid_t child;
    int failure =
        posix_spawnp(&child, command.at[0], &actions, &attributes, (char **)command.at, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (failure)
        return diag_error(ctx, (Loc){0}, "cannot run the linker, %s (from binutils): %s",
                          command.at[0], strerror(failure));
    int status = 0; /* stays so if the host reaps its children itself; the result then tells */
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!status)
        return true;
    Bytes said = {0};
    file_read(log, 1 << 20, &said);
    diag_error(ctx, (Loc){0}, "the linker failed: %s", said.data ? said.data : "");
    free(said.data);
    return false;
}

static bool report_file(Context *ctx, const char *verb, const char *path) {
    return diag_error(ctx, (Loc){0}, "cannot %s '%s': %s", verb, path, strerror(errno));
}

static bool put(Context *ctx, const char *path, Piece piece) {
    return file_write(path, 0600, piece, (Piece){0}) || report_file(ctx, "write", path);
}

static void forward(Context *ctx, const char *path, FILE *out) {
    Bytes result;
    if (!file_read(path, PTRDIFF_MAX, &result)) {
        report_file(ctx, "read", path);
        return;
    }
    fwrite(result.data, 1, result.size, out);
    free(result.data);
}

void link_support(Context *ctx, Piece object, LinkKind kind, const weft_options *options,
                  FILE *out) {
    const char *temporary = secure_getenv("TMPDIR");
    temporary = temporary && *temporary == '/' ? temporary : P_tmpdir;
    char *folder = (char *)arena_format(ctx, "%s/weft-XXXXXX", temporary);
    sigset_t mask = defer_interrupts();
    if (!mkdtemp(folder)) {
        report_file(ctx, "make a folder in", temporary);
        resume_interrupts(&mask);
        return;
    }
    Paths paths = {arena_format(ctx, "%s/kernel.o", folder),
                   arena_format(ctx, "%s/support.a", folder),
                   arena_format(ctx, "%s/result", folder), arena_format(ctx, "%s/log", folder)};
    Piece archive = {support_archive, (size_t)(support_archive_end - support_archive)};
    if (put(ctx, paths.object, object) && put(ctx, paths.archive, archive) &&
        run(ctx, linker_command(ctx, paths, kind, options), paths.log, &mask))
        forward(ctx, paths.result, out);
    const char *made[] = {paths.object, paths.archive, paths.result, paths.log, folder};
    for (int i = 0; i < COUNT_OF(made); i++)
        (void)remove(made[i]);
    resume_interrupts(&mask);
}
