/* runtime/support/parallel.c: runs the tasks of an affine.parallel on the process's pthreadpool.
 *
 * Each thread draws task numbers from one counter, which balances the load. A caller that finds the
 * pool busy, with its own outer loop or another thread's, runs its tasks itself. */
#include "runtime/support/internal.h"

#include <pthreadpool.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MOST_THREADS = 1024 };

/* Both fields name a process, so that the child of a fork() takes its copy of the pool, which has
 * no threads, for nobody's. */
static _Atomic pid_t pool_user;
static pid_t pool_creator;
static pthreadpool_t pool;
/* The pool orders memory as it hands work over and back, but out of ThreadSanitizer's sight.
 * Counting the handovers does the same in its sight. */
static atomic_uint handovers;

typedef struct {
    _Alignas(64) _Atomic int64_t next; /* on a cache line of its own */
    _Alignas(64) Call *caller;
    Task *task;
    const void *captures;
    int64_t count;
    /* The fault of the lowest task that failed, as on one thread. */
    atomic_flag fault_lock;
    int64_t failed_task;
    int status;
    FaultReport *report;
} Loop;

static bool claim_pool(pid_t self) { return atomic_exchange(&pool_user, self) != self; }

static bool grow_pool(pid_t self, size_t threads) {
    if (pool_creator != self)
        pool = NULL;
    pool_creator = self;
    if (!pool || pthreadpool_get_threads_count(pool) < threads) {
        pthreadpool_destroy(pool);
        pool = pthreadpool_create(threads);
    }
    return pool != NULL;
}

/* The workers must not outlive the library's code. */
__attribute__((destructor(UNLOAD_POOL))) static void unload(void) {
    pid_t self = getpid();
    if (claim_pool(self) && pool_creator == self)
        pthreadpool_destroy(pool);
}

static void record_fault(Loop *loop, int64_t task, int status) {
    while (atomic_flag_test_and_set(&loop->fault_lock))
        continue;
    if (!loop->status || task < loop->failed_task) {
        loop->failed_task = task;
        loop->status = status;
        *loop->report = weft_thread_fault;
    }
    atomic_flag_clear(&loop->fault_lock);
    atomic_exchange(&loop->next, loop->count);
}

static void work(void *data, size_t worker) {
    (void)worker;
    Loop *loop = data;
    (void)atomic_load(&handovers);
    Call call = {.file = loop->caller->file, .caller = loop->caller};
    for (int64_t task; (task = atomic_fetch_add(&loop->next, 1)) < loop->count;) {
        int status = loop->task(&call, loop->captures, task);
        if (status)
            record_fault(loop, task, status);
    }
    weft_end_call(&call, FAULT_NONE);
    atomic_fetch_add(&handovers, 1);
}

static int run_on_pool(Call *call, Task *task, const void *captures, int64_t count, int threads) {
    FaultReport report;
    Loop loop = {.caller = call,
                 .task = task,
                 .captures = captures,
                 .count = count,
                 .fault_lock = ATOMIC_FLAG_INIT,
                 .report = &report};
    atomic_fetch_add(&handovers, 1);
    pthreadpool_parallelize_1d(pool, work, &loop, (size_t)(count < threads ? count : threads), 0);
    (void)atomic_load(&handovers);
    if (loop.status)
        weft_thread_fault = report;
    return loop.status;
}

/* Asked once: it reads the environment and makes a system call. */
static int default_threads(void) {
    static atomic_int known;
    if (!known)
        known = weft_default_threads();
    return known;
}

int weft_parallel(Call *call, Task *task, const void *captures, int64_t count, int threads) {
    threads = threads ? threads : default_threads();
    threads = threads < MOST_THREADS ? threads : MOST_THREADS;
    pid_t self = threads > 1 && count > 1 && !call->caller ? getpid() : 0;
    if (self && claim_pool(self)) {
        bool has_pool = grow_pool(self, (size_t)threads);
        int status = has_pool ? run_on_pool(call, task, captures, count, threads) : FAULT_NONE;
        atomic_store(&pool_user, 0);
        if (has_pool)
            return status;
    }
    int status = FAULT_NONE;
    for (int64_t i = 0; i < count && !status; i++)
        status = task(call, captures, i);
    return status;
}
