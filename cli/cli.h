/* cli/cli.h: what the parts of the command share. The command is a client of weft.h alone. */
#ifndef WEFT_CLI_CLI_H
#define WEFT_CLI_CLI_H

#include "weft.h"

#include <stdbool.h>
#include <stdio.h>

enum { EXIT_ERROR = 1, EXIT_USAGE = 2 };

/* The command line. */
typedef struct {
    const char *command, *file;
    char **words; /* the ARGs */
    int word_count;
    weft_options *options;
    const char *entry, *output, *result_type, *device, *cpu;
    bool is_unoptimized, json, no_baseline, no_peak;
    double seconds;
} Request;

/* A function of a loaded file, and its arguments. */
typedef struct {
    weft_module *module;
    weft_function *function;
    const weft_signature *signature;
    weft_value *arguments;
    int *positions; /* of each argument in the signature, which may have bound ones between */
    int count;
} Invocation;

/* Every function that returns an int gives an exit status, and has printed why if it is not 0. */

int complain(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints and frees `*error`. */
int exit_status_of(weft_status status, weft_error **error);
int flush_output(void);
/* calloc(), or exit. */
void *allocate(size_t count, size_t size);

/* `words` must have room for `argc`. Exits after --help and --version. */
int read_command_line(int argc, char **argv, Request *request);
int set_option(weft_options *options, const char *name, const char *value);

/* Finds the function in `call->module`, and makes its arguments from the ARGs. */
int prepare_call(const Request *request, Invocation *call);
void release_call(Invocation *call);
/* As an ARG spells it, such as 4x8xf32. */
void print_shape(FILE *out, const weft_value *buffer);

int run_command(const Request *request, Invocation *call);
int bench_command(const Request *request, Invocation *call);

double seconds_now(void);
/* Multiply-adds at full rate on that many threads, in FLOP/s; 0 if it cannot be measured. */
double measure_peak(const char *cpu, weft_type type, int threads);

#endif
