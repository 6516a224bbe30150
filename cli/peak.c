/* cli/peak.c: measures how fast this machine multiplies and adds, with a kernel that weft compiles:
 * twelve independent chains, enough to fill two FMA units of latency up to six. */
#include "cli/cli.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

enum { CHAINS = 12, TRIPS = 4000000, ATTEMPTS = 5 };

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double seconds_now(void) { return seconds_on(CLOCK_MONOTONIC); }

/* Each # in `pattern` becomes the number of the chain. */
static void each_chain(FILE *out, const char *pattern, const char *between) {
    for (int chain = 0; chain < CHAINS; chain++) {
        fputs(chain ? between : "", out);
        for (const char *c = pattern; *c; c++)
            *c == '#' ? fprintf(out, "%d", chain) : fputc(*c, out);
    }
}

static void write_kernel(FILE *out, const char *type, int lanes) {
    fprintf(out, "!T = %s\n!V = vector<%dx%s>\n", type, lanes, type);
    fputs("func.func @peak(%trips: index, %x: !T) -> !T {\n"
          "%zero = arith.constant 0 : index\n"
          "%one = arith.constant 1 : index\n"
          "%v = vector.broadcast %x : !T to !V\n",
          out);
    each_chain(out, "%init# = arith.constant dense<#.0> : !V\n", "");
    each_chain(out, "%sum#", ", ");
    fputs(" = scf.for %i = %zero to %trips step %one iter_args(", out);
    each_chain(out, "%old# = %init#", ", ");
    fputs(") -> (", out);
    each_chain(out, "!V", ", ");
    fputs(") {\n", out);
    each_chain(out, "%new# = vector.fma %old#, %v, %v : !V\n", "");
    fputs("scf.yield ", out);
    each_chain(out, "%new#", ", ");
    fputs(" : ", out);
    each_chain(out, "!V", ", ");
    fputs("\n}\n%total0 = arith.addf %sum0, %v : !V\n", out);
    for (int chain = 1; chain < CHAINS; chain++)
        fprintf(out, "%%total%d = arith.addf %%total%d, %%sum%d : !V\n", chain, chain - 1, chain);
    fprintf(out, "%%all = vector.reduction <add>, %%total%d : !V into !T\nreturn %%all : !T\n}\n",
            CHAINS - 1);
}

static weft_status spin(weft_function *function, int64_t trips) {
    weft_value arguments[] = {weft_int(trips), weft_float(0.5)};
    return weft_call(function, arguments, 2, NULL, NULL);
}

typedef struct {
    pthread_t thread;
    weft_function *function;
    double trips_per_second;
} Spinner;

/* By the thread's own clock, which stops while another process has its CPU. */
static void *time_spinner(void *argument) {
    Spinner *spinner = argument;
    double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    spin(spinner->function, TRIPS);
    spinner->trips_per_second = TRIPS / (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start);
    return NULL;
}

static double trips_per_second(weft_function *function, int threads) {
    Spinner *spinners = allocate((size_t)threads, sizeof *spinners);
    for (int i = 0; i < threads; i++)
        spinners[i].function = function;
    int started = 1;
    while (started < threads &&
           !pthread_create(&spinners[started].thread, NULL, time_spinner, &spinners[started]))
        started++;
    time_spinner(spinners);
    double total = spinners->trips_per_second;
    for (int i = 1; i < started; i++) {
        pthread_join(spinners[i].thread, NULL);
        total += spinners[i].trips_per_second;
    }
    free(spinners);
    return total;
}

static double measure_width(const weft_options *options, weft_type type, int lanes, int threads) {
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return 0;
    write_kernel(out, weft_type_name(type), lanes);
    weft_module *module = NULL;
    weft_function *function;
    double best = 0;
    if (fclose(out) == 0 && !weft_load("peak", text, size, options, &module, NULL) &&
        !weft_find(module, NULL, &function, NULL) && !spin(function, 1))
        for (int i = 0; i < ATTEMPTS; i++)
            best = fmax(best, 2.0 * CHAINS * lanes * trips_per_second(function, threads));
    weft_module_free(module);
    free(text);
    return best;
}

double measure_peak(const char *cpu, weft_type type, int threads) {
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) == 0 && threads > CPU_COUNT(&usable))
        threads = CPU_COUNT(&usable);
    weft_options *options = weft_options_create();
    if (cpu)
        weft_options_set(options, "cpu", cpu, NULL);
    int lanes = 32 / (int)weft_type_size(type);
    double peak = fmax(measure_width(options, type, lanes, threads),
                       measure_width(options, type, 2 * lanes, threads));
    weft_options_free(options);
    return peak;
}
