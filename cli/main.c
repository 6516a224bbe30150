/* cli/main.c: loads the file, and runs one of the commands on it. */
#include "cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

int complain(int status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    fputs("weft: error: ", stderr);
    vfprintf(stderr, format, args);
    fputs(status == EXIT_USAGE ? "\nTry 'weft --help'.\n" : "\n", stderr);
    va_end(args);
    return status;
}

int exit_status_of(weft_status status, weft_error **error) {
    if (!status)
        return 0;
    const char *text = weft_error_text(*error);
    fflush(stdout); /* what the kernel printed comes first */
    fprintf(stderr, "%s%s", strncmp(text, "error: ", 7) == 0 ? "weft: " : "", text);
    weft_error_free(*error);
    *error = NULL;
    return status == WEFT_BAD_OPTION ? EXIT_USAGE : EXIT_ERROR;
}

int flush_output(void) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    return complain(EXIT_ERROR, "cannot write to standard output: %s", strerror(errno));
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory)
        exit(complain(EXIT_ERROR, "out of memory"));
    return memory;
}

/* With -e or ARGs, only that function, as the JIT would see it. */
static int emit(const Request *request, Invocation *call, const char *format) {
    int failure = request->entry || request->word_count ? prepare_call(request, call) : 0;
    weft_output output = {format, call->function, call->arguments, call->count};
    const char *path = request->output ? request->output : "-";
    weft_error *error = NULL;
    return failure ? failure
                   : exit_status_of(weft_emit_file(call->module, &output, path, &error), &error);
}

static const char *ending(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot ? dot + 1 : "";
}

static int compile_command(const Request *request, Invocation *call) {
    return emit(request, call, ending(request->output));
}

static int opt_command(const Request *request, Invocation *call) {
    return emit(request, call, "mlir");
}

static int explain_command(const Request *request, Invocation *call) {
    return emit(request, call, "explain");
}

/* Loading has checked MLIR whole, but a Metal kernel is read only when it is looked for. */
static int check_command(const Request *request, Invocation *call) {
    if (request->word_count)
        return complain(EXIT_USAGE, "check takes one file");
    weft_error *error = NULL;
    if (request->entry)
        return prepare_call(request, call);
    int failure = 0;
    const char *name;
    for (int i = 0; (name = weft_function_name(call->module, i)); i++)
        failure |= exit_status_of(weft_find(call->module, name, &call->function, &error), &error);
    return failure;
}

typedef struct {
    const char *name;
    int (*run)(const Request *request, Invocation *call); /* after loading */
} Command;

static const Command commands[] = {
    {"run", run_command},
    {"compile", compile_command},
    {"opt", opt_command},
    {"check", check_command},
    {"explain", explain_command},
    {"bench", bench_command},
    {NULL, NULL},
};

/* The ending of a GPU's code chooses the device. */
static int check_compile_output(const Request *request) {
    static const struct {
        const char *ending, *device;
    } kinds[] = {{"ll", NULL}, {"s", NULL},     {"o", NULL},       {"so", NULL},
                 {"h", NULL},  {"ptx", "cuda"}, {"spv", "vulkan"}, {"json", "vulkan"}};
    for (size_t i = 0; request->output && i < sizeof kinds / sizeof *kinds; i++) {
        const char *device = kinds[i].device;
        if (strcmp(kinds[i].ending, ending(request->output)) != 0)
            continue;
        if (device && request->device && strcmp(device, request->device) != 0)
            return complain(EXIT_USAGE, "a .%s file is for --device=%s", kinds[i].ending, device);
        return device ? set_option(request->options, "device", device) : 0;
    }
    return complain(
        EXIT_USAGE,
        "compile needs -o and a name that ends in .ll, .s, .o, .so, .h, .ptx, .spv or .json");
}

static int perform(const Request *request) {
    const Command *command = commands;
    while (command->name && strcmp(command->name, request->command) != 0)
        command++;
    if (!command->name)
        return complain(EXIT_USAGE, "there is no command '%s'", request->command);
    if (!request->file)
        return complain(EXIT_USAGE, "%s needs a file, or - for standard input", command->name);
    int failure = command->run == compile_command ? check_compile_output(request) : 0;
    if (failure)
        return failure;

    Invocation call = {0};
    weft_error *error = NULL;
    failure = exit_status_of(weft_load_file(request->file, request->options, &call.module, &error),
                             &error);
    if (!failure)
        failure = command->run(request, &call);
    release_call(&call);
    return failure;
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is an error like a full disk */
    Request request = {.words = allocate((size_t)argc, sizeof(char *)),
                       .options = weft_options_create()};
    int failure = read_command_line(argc, argv, &request);
    if (!failure)
        failure = perform(&request);
    if (!failure)
        failure = flush_output();
    weft_options_free(request.options);
    free(request.words);
    return failure;
}
