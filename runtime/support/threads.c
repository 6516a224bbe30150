/* runtime/support/threads.c: how many threads to use when nobody has said. */
#include "runtime/support/support.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static long usable_cpus(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus)
                                                         : sysconf(_SC_NPROCESSORS_ONLN);
}

int weft_default_threads(void) {
    const char *setting = getenv("WEFT_NUM_THREADS");
    long threads = setting ? strtol(setting, NULL, 10) : 0;
    if (threads < 1 || threads > INT_MAX)
        threads = usable_cpus();
    return threads < 1 ? 1 : (int)threads;
}
