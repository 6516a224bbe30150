/* cli/bench.c: `weft bench` times a call, and sets it beside the machine's peak and -O0. */
#include "cli/cli.h"

#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FEWEST_SAMPLES = 5, MOST_SAMPLES = 10000, BASELINE_LIMIT_SECONDS = 10 };
#define SHORTEST_SAMPLE 50e-6 /* calls are batched until the clock's own cost is lost in one */

typedef struct {
    double median, least, most;
    double spread; /* between the quartiles, as a share of the median */
    int64_t calls;
} Timing;

/* What is not known is NaN. */
typedef struct {
    Timing timing;
    weft_work work;
    double compile_seconds, peak, baseline;
    bool baseline_was_stopped;
} Findings;

/* A kernel that works in place is given a copy, restored before each sample, or its data would
 * drift into denormals. On a GPU every buffer is a copy, so that transfers are not timed. */
typedef struct {
    const Invocation *call;
    weft_function *function;
    weft_value *arguments; /* those with an owner are the copies */
    unsigned device;       /* that holds them, or 0 */
} Trial;

static bool is_updated(const Invocation *call, int index) {
    unsigned flags = call->signature->arguments[call->positions[index]].flags;
    return flags & WEFT_READ && flags & WEFT_WRITTEN;
}

static int copy_arguments(Trial *trial, unsigned device) {
    const Invocation *call = trial->call;
    trial->device = device;
    trial->arguments = allocate((size_t)call->count, sizeof *trial->arguments);
    weft_error *error = NULL;
    weft_status status = WEFT_OK;
    for (int i = 0; i < call->count && !status; i++) {
        const weft_value *given = &call->arguments[i];
        weft_value *copy = &trial->arguments[i];
        *copy = *given;
        copy->owner = NULL;
        if (given->rank != WEFT_SCALAR && (device || is_updated(call, i)) &&
            !(status =
                  weft_allocate_on(device, given->type, given->rank, given->shape, copy, &error)))
            status = weft_buffer_copy(copy, given, &error);
    }
    return exit_status_of(status, &error);
}

static int time_batch(const Trial *trial, int64_t calls, double *seconds) {
    const Invocation *call = trial->call;
    weft_error *error = NULL;
    weft_status status = WEFT_OK;
    for (int i = 0; i < call->count && !status; i++)
        if (is_updated(call, i))
            status = weft_buffer_copy(&trial->arguments[i], &call->arguments[i], &error);
    double start = seconds_now();
    for (int64_t i = 0; i < calls && !status; i++)
        status = weft_call(trial->function, trial->arguments, call->count, NULL, &error);
    *seconds = (seconds_now() - start) / (double)calls;
    return exit_status_of(status, &error);
}

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The first call only warms up, unless it is so slow that nothing else would fit, and it compiled
 * nothing: neither a narrower kernel than weft_specialize gives, nor in a GPU's driver. */
static int measure(const Trial *trial, double budget, Timing *timing) {
    static double samples[MOST_SAMPLES];
    int64_t compiled = weft_module_statistics(trial->call->module).compiled;
    int failure = time_batch(trial, 1, &samples[0]);
    int count = samples[0] > fmax(1, 2 * budget) && !trial->device &&
                weft_module_statistics(trial->call->module).compiled == compiled;
    int64_t batch = 1;
    for (double start = seconds_now(); !failure && count < MOST_SAMPLES;) {
        double spent = seconds_now() - start;
        if (count && (samples[0] > 1 ? samples[0] * count > budget
                                     : spent > budget && (count >= FEWEST_SAMPLES || spent > 1)))
            break;
        failure = time_batch(trial, batch, &samples[count]);
        if (!count && samples[0] * (double)batch < SHORTEST_SAMPLE)
            batch *= 2;
        else
            count++;
    }
    if (failure)
        return failure;
    qsort(samples, (size_t)count, sizeof *samples, ascending);
    double median = (samples[(count - 1) / 2] + samples[count / 2]) / 2;
    *timing = (Timing){median, samples[0], samples[count - 1],
                       (samples[3 * count / 4] - samples[count / 4]) / median, count * batch};
    return 0;
}

static int compile(const Trial *trial, double *seconds) {
    weft_kernel *kernel;
    weft_error *error = NULL;
    double start = seconds_now();
    weft_status status = weft_specialize(trial->function, trial->call->arguments,
                                         trial->call->count, &kernel, &error);
    *seconds = seconds_now() - start;
    weft_kernel_free(kernel);
    return exit_status_of(status, &error);
}

static _Noreturn void baseline_process(const Request *request, Trial trial, int answer) {
    size_t size;
    const char *text = weft_module_text(trial.call->module, &size);
    weft_module *module;
    Timing timing;
    double compile_seconds;
    if (set_option(request->options, "O", "0") || set_option(request->options, "device", "cpu") ||
        weft_load(request->file, text, size, request->options, &module, NULL) ||
        weft_find(module, trial.call->signature->name, &trial.function, NULL) ||
        compile(&trial, &compile_seconds) || copy_arguments(&trial, 0))
        _exit(EXIT_ERROR);
    signal(SIGALRM, SIG_DFL);
    alarm(BASELINE_LIMIT_SECONDS);
    _exit(measure(&trial, fmin(request->seconds, 0.2), &timing) ||
          write(answer, &timing.median, sizeof timing.median) < 0);
}

/* In a process of its own, which can be stopped if -O0 takes too long. */
static void measure_baseline(const Request *request, const Trial *trial, Findings *findings) {
    int ends[2], status = 0;
    if (pipe(ends) != 0)
        return;
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        baseline_process(request, *trial, ends[1]);
    close(ends[1]);
    double seconds;
    if (read(ends[0], &seconds, sizeof seconds) == sizeof seconds)
        findings->baseline = seconds;
    close(ends[0]);
    if (child > 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status) &&
        WTERMSIG(status) == SIGALRM) {
        findings->baseline = BASELINE_LIMIT_SECONDS;
        findings->baseline_was_stopped = true;
    }
}

static weft_type widest_float(const Invocation *call) {
    for (int i = 0; i < call->count; i++) {
        weft_type type = call->signature->arguments[call->positions[i]].type;
        if (type == WEFT_F64 || type == WEFT_COMPLEX_F64)
            return WEFT_F64;
    }
    return WEFT_F32;
}

static int investigate(const Request *request, const Invocation *call, Findings *findings) {
    Trial trial = {.call = call, .function = call->function};
    weft_error *error = NULL;
    int failure = compile(&trial, &findings->compile_seconds);
    if (failure || (failure = exit_status_of(weft_count_work(call->function, call->arguments,
                                                             call->count, &findings->work, &error),
                                             &error)))
        return failure;
    const char *name = request->device ? request->device : "cpu";
    unsigned device = !strcmp(name, "cuda")     ? WEFT_ON_CUDA
                      : !strcmp(name, "vulkan") ? WEFT_ON_VULKAN
                                                : 0;
    failure = copy_arguments(&trial, device);
    if (!failure)
        failure = measure(&trial, request->seconds, &findings->timing);
    if (!failure && !request->no_baseline && !request->is_unoptimized)
        measure_baseline(request, &trial, findings);
    if (!failure && !request->no_peak && !device && findings->work.float_ops > 0)
        findings->peak = measure_peak(request->cpu, widest_float(call), findings->work.threads);
    for (int i = 0; i < call->count; i++)
        weft_value_free(&trial.arguments[i]);
    free(trial.arguments);
    return failure;
}

static void print_duration(double seconds) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    int unit = 0;
    for (; seconds < 0.9995 && unit < 3; unit++)
        seconds *= 1000;
    printf("%.3g %s", seconds, units[unit]);
}

static void print_table(const Invocation *call, const Findings *f) {
    double median = f->timing.median;
    printf("@%s on %d thread%s\n  time        ", call->signature->name, f->work.threads,
           f->work.threads == 1 ? "" : "s");
    print_duration(median);
    printf(" (median of %" PRId64 " calls, spread %.1f%%)\n", f->timing.calls,
           100 * f->timing.spread);
    if (f->work.float_ops > 0) {
        printf("  arithmetic  %.4g GFLOP/s", f->work.float_ops / median / 1e9);
        if (f->peak > 0)
            printf(", %.0f%% of the measured peak of %.4g",
                   100 * f->work.float_ops / median / f->peak, f->peak / 1e9);
        putchar('\n');
    } else if (f->work.integer_ops > 0) {
        printf("  arithmetic  %.4g GOP/s on integers\n", f->work.integer_ops / median / 1e9);
    }
    if (f->work.bytes > 0)
        printf("  memory      %.4g GB/s of arguments\n", f->work.bytes / median / 1e9);
    if (f->baseline > 0) {
        const char *over = f->baseline_was_stopped ? "over " : "";
        printf("  -O0         %s", over);
        print_duration(f->baseline);
        printf(": a gain of %s%.1fx\n", over, f->baseline / median);
    }
}

/* A name may hold any bytes, but JSON must be UTF-8. */
static void print_json_string(const char *text) {
    iconv_t reader = iconv_open("WCHAR_T", "UTF-8");
    putchar('"');
    for (size_t left = strlen(text); left;) {
        const char *start = text;
        wchar_t c = 0;
        iconv(reader, (char **)&text, &left, &(char *){(char *)&c}, &(size_t){sizeof c});
        if (text == start) {
            c = 0xFFFD;
            text++, left--;
        }
        if (c < ' ' || c == '"' || c == '\\' || c == 0xFFFD)
            printf("\\u%04x", (unsigned)c);
        else
            printf("%.*s", (int)(text - start), start);
    }
    putchar('"');
    iconv_close(reader);
}

static void print_json(const Invocation *call, const Findings *f) {
    double median = f->timing.median, flops = f->work.float_ops;
    const struct {
        const char *key;
        double number;
    } fields[] = {
        {"threads", f->work.threads},
        {"calls", (double)f->timing.calls},
        {"median_seconds", median},
        {"min_seconds", f->timing.least},
        {"max_seconds", f->timing.most},
        {"spread", f->timing.spread},
        {"compile_seconds", f->compile_seconds},
        {"flops", flops},
        {"integer_ops", f->work.integer_ops},
        {"bytes", f->work.bytes},
        {"gflops", flops / median / 1e9},
        {"gbytes_per_second", f->work.bytes / median / 1e9},
        {"peak_gflops", f->peak / 1e9},
        {"peak_share", flops / median / f->peak},
        {"O0_seconds", f->baseline},
        {"gain", f->baseline / median},
    };
    printf("{\"function\": ");
    print_json_string(call->signature->name);
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        printf(", \"%s\": ", fields[i].key);
        if (isfinite(fields[i].number) && fields[i].number >= 0)
            printf("%.15g", fields[i].number);
        else
            printf("null");
    }
    printf(", \"gain_is_lower_bound\": %s}\n", f->baseline_was_stopped ? "true" : "false");
}

int bench_command(const Request *request, Invocation *call) {
    int failure = prepare_call(request, call);
    if (failure)
        return failure;
    /* What the kernel prints, call after call, would bury the report. */
    int terminal = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    Findings findings = {.peak = NAN, .baseline = NAN};
    failure = investigate(request, call, &findings);
    fflush(stdout);
    dup2(terminal, STDOUT_FILENO);
    close(terminal);
    close(nowhere);
    if (!failure)
        (request->json ? print_json : print_table)(call, &findings);
    return failure;
}
