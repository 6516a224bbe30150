/* bench/timer.c: times calls of C functions, with no interpreter between the calls. */
#include <stdint.h>
#include <time.h>

/* x86-64 and AArch64 pass integers and floats apart, and let a function ignore what it does not
 * take, so one signature can call any peer. A float is the low half of a double's bits. */
typedef intptr_t Word;
typedef void Function(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                      Word, double, double, double, double);

typedef struct {
    Function *function;
    Word words[14];
    double reals[4];
} Step;

double time_steps(const Step *steps, int64_t count, int64_t repeats);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* The seconds that it takes to make the calls in order, `repeats` times over. */
__attribute__((visibility("default"))) double time_steps(const Step *steps, int64_t count,
                                                         int64_t repeats) {
    double start = now();
    for (int64_t i = 0; i < repeats; i++) {
        for (const Step *step = steps; step < steps + count; step++) {
            const Word *w = step->words;
            const double *r = step->reals;
            step->function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11],
                           w[12], w[13], r[0], r[1], r[2], r[3]);
        }
    }
    return now() - start;
}
