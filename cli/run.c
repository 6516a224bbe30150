/* cli/run.c: `weft run` calls a function, and shows and saves what it produced. */
#include "cli/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* As mlir-runner does, which spells out what is not finite in LLVM's way. */
static void print_float(FILE *out, double number, const char *after) {
    if (isfinite(number))
        fprintf(out, "%e%s", number, after);
    else
        fprintf(out, "%s%s", isnan(number) ? "nan" : number < 0 ? "-INF" : "INF", after);
}

static void print_scalar(FILE *out, weft_value scalar) {
    if (scalar.type == WEFT_U64) {
        fprintf(out, "%" PRIu64 "\n", (uint64_t)scalar.integer);
    } else if (scalar.type < WEFT_F16) {
        fprintf(out, "%" PRId64 "\n", scalar.integer);
    } else if (scalar.type < WEFT_COMPLEX_F32) {
        print_float(out, scalar.real, "\n");
    } else {
        print_float(out, scalar.real, scalar.imaginary < 0 ? "" : "+");
        print_float(out, scalar.imaginary, "i\n");
    }
}

/* A complex number counts by its magnitude. */
static double number_at(const weft_value *buffer, int64_t position) {
    if (buffer->type == WEFT_F32 && !buffer->strides)
        return ((const float *)buffer->data)[position];
    weft_value scalar = weft_element(buffer, position);
    return scalar.type == WEFT_U64          ? (double)(uint64_t)scalar.integer
           : scalar.type < WEFT_F16         ? (double)scalar.integer
           : scalar.type < WEFT_COMPLEX_F32 ? scalar.real
                                            : hypot(scalar.real, scalar.imaginary);
}

static void print_summary(const char *name, const weft_value *buffer) {
    int64_t count = weft_element_count(buffer), nans = 0;
    double least = INFINITY, most = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++) {
        double number = number_at(buffer, i);
        least = number < least ? number : least;
        most = number > most ? number : most;
        if (isnan(number))
            nans++;
        else
            sum += number;
    }
    printf("%s: ", name);
    print_shape(stdout, buffer);
    int digits = buffer->type < WEFT_F16 ? 15 : 7;
    if (count > nans)
        printf(" min=%.*g max=%.*g sum=%.*g", digits, least, digits, most, digits, sum);
    if (nans)
        printf(" nan=%" PRId64, nans);
    putchar('\n');
}

static int show_buffer(const Request *request, const char *role, int index,
                       const weft_value *buffer) {
    char name[32], path[PATH_MAX + sizeof name + sizeof "/.npy"];
    snprintf(name, sizeof name, "%s%d", role, index);
    print_summary(name, buffer);
    if (!request->output)
        return 0;
    snprintf(path, sizeof path, "%s/%s.npy", request->output, name);
    weft_error *error = NULL;
    return exit_status_of(weft_npy_save(path, buffer, &error), &error);
}

/* With its parents. */
static int make_folder(const char *folder) {
    char path[PATH_MAX];
    bool fits = snprintf(path, sizeof path, "%s/", folder) < PATH_MAX;
    errno = *folder ? ENAMETOOLONG : ENOENT;
    bool ok = fits && *folder;
    for (char *slash = path; ok && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        ok = mkdir(path, ACCESSPERMS) == 0 || errno == EEXIST;
        *slash = '/';
    }
    struct stat status; /* the final slash makes a plain file fail */
    if (ok && stat(path, &status) == 0)
        return 0;
    return complain(EXIT_ERROR, "cannot make the folder '%s': %s", folder, strerror(errno));
}

static bool wants_no_result(const Request *request) {
    return request->result_type && !strcmp(request->result_type, "void");
}

static int check_result_type(const Request *request, const weft_signature *signature) {
    const char *type = request->result_type;
    if (!type || wants_no_result(request) ||
        (signature->result_count == 1 && signature->results->rank == WEFT_SCALAR &&
         signature->results->type && !strcmp(weft_type_name(signature->results->type), type)))
        return 0;
    return complain(EXIT_ERROR, "@%s does not return one %s, as --entry-point-result says",
                    signature->name, type);
}

/* mlir-runner writes a program's result through a stream of its own, so in a pipe it overtakes what
 * the program printed but did not flush. Existing tests expect that order. */
static bool print_as_runner(const Invocation *call, const weft_value *results) {
    if (call->count || call->signature->result_count != 1 || results->rank != WEFT_SCALAR)
        return false;
    FILE *out = fdopen(dup(STDOUT_FILENO), "w");
    if (out)
        print_scalar(out, *results);
    return out && fclose(out) == 0;
}

static int show_outputs(const Request *request, const Invocation *call, const weft_value *results) {
    const weft_signature *signature = call->signature;
    if (!wants_no_result(request) && print_as_runner(call, results))
        return 0;
    int failure = 0;
    for (int i = 0; i < call->count && !failure; i++)
        if (signature->arguments[call->positions[i]].flags & WEFT_WRITTEN)
            failure = show_buffer(request, "arg", call->positions[i], &call->arguments[i]);
    for (int i = 0; i < signature->result_count && !failure && !wants_no_result(request); i++)
        if (results[i].rank == WEFT_SCALAR)
            print_scalar(stdout, results[i]);
        else
            failure = show_buffer(request, "result", i, &results[i]);
    return failure;
}

int run_command(const Request *request, Invocation *call) {
    int failure = prepare_call(request, call);
    if (failure || (failure = check_result_type(request, call->signature)) ||
        (request->output && (failure = make_folder(request->output))))
        return failure;
    int result_count = call->signature->result_count;
    weft_value *results = allocate((size_t)result_count, sizeof *results);
    weft_error *error = NULL;
    failure = exit_status_of(
        weft_call(call->function, call->arguments, call->count, results, &error), &error);
    if (!failure)
        failure = show_outputs(request, call, results);
    for (int i = 0; i < result_count; i++)
        weft_value_free(&results[i]);
    free(results);
    return failure;
}
