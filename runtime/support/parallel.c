/* runtime/support/parallel.c: runs the tasks of an affine.parallel on the process's pthreadpool.
 *
 * Each thread has a share of consecutive tasks, the same in every loop of that length, so that it
 * finds its data in its own cache. One that runs out takes from the far ends of the others' shares.
 * A caller that finds the pool busy, with its own outer loop or another thread's, runs its tasks
 * itself. So does one whose threads have lately had no core to run on. */
#include "runtime/support/internal.h"
#include "runtime/support/interrupts.h"

#include <pthreadpool.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_THREADS = 1024,
    GRACE_NANOSECONDS = 50000,
    STALL_NANOSECONDS = 1000000,
    LONGEST_STALL_NANOSECONDS = 30000000, /* any longer, and the whole process was suspended */
    RESTS_PER_STALL = 8
};

/* Both fields name a process, so that the child of a fork() takes its copy of the pool, which has
 * no threads, for nobody's. */
static _Atomic pid_t pool_user;
static pid_t pool_creator;
static pthreadpool_t pool;
/* The pool orders memory as it hands work over and back, but out of ThreadSanitizer's sight.
 * Counting the handovers does the same in its sight. */
static atomic_uint handovers;

/* Whoever lowers `left` from above 0 has one task: its owner the first, any other the last. */
typedef struct {
    _Alignas(64) _Atomic int64_t left;
    _Atomic int64_t end;
    int64_t first;
    atomic_bool is_started;
} Share;
/* These belong to the pool's user. */
static Share shares[MOST_THREADS];
static int64_t resting_until;

typedef struct {
    Call *caller;
    Task *task;
    const void *captures;
    size_t share_count;
    _Atomic int64_t last_busy; /* when a thread that had tasks last ran out */
    /* The fault of the lowest task that failed, as on one thread. Later tasks are skipped. */
    atomic_flag fault_lock;
    _Atomic int64_t failed_task;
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
        sigset_t mask = defer_interrupts();
        pool = pthreadpool_create(threads);
        resume_interrupts(&mask);
    }
    return pool != NULL;
}

/* The workers must not outlive the library's code. */
__attribute__((destructor(UNLOAD_POOL))) static void unload(void) {
    pid_t self = getpid();
    if (claim_pool(self) && pool_creator == self)
        pthreadpool_destroy(pool);
}

static void run_task(Loop *loop, Call *call, int64_t task) {
    int status = task < loop->failed_task ? loop->task(call, loop->captures, task) : FAULT_NONE;
    if (!status)
        return;
    while (atomic_flag_test_and_set(&loop->fault_lock))
        continue;
    if (task < loop->failed_task) {
        loop->failed_task = task;
        loop->status = status;
        *loop->report = weft_thread_fault;
    }
    atomic_flag_clear(&loop->fault_lock);
}

static bool take_from(Share *share) {
    return share->left > 0 && atomic_fetch_sub(&share->left, 1) > 0;
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* A thread that is only slow to wake keeps its share: the pool will wait for it in any case. */
static void wait_for_owner(const Share *share, int64_t *deadline) {
    if (!share->is_started && !*deadline)
        *deadline = now() + GRACE_NANOSECONDS;
    while (!share->is_started && now() < *deadline)
        continue;
}

static void work(void *data, size_t worker) {
    Loop *loop = data;
    (void)atomic_load(&handovers);
    Call call = {.file = loop->caller->file, .caller = loop->caller};
    Share *own = &shares[worker];
    own->is_started = true;
    int64_t task = own->first, deadline = 0;
    while (take_from(own))
        run_task(loop, &call, task++);
    bool was_busy = task != own->first;
    for (size_t i = 1; i < loop->share_count; i++) {
        Share *other = &shares[(worker + i) % loop->share_count];
        wait_for_owner(other, &deadline);
        for (; take_from(other); was_busy = true)
            run_task(loop, &call, atomic_fetch_sub(&other->end, 1) - 1);
    }
    if (was_busy)
        loop->last_busy = now();
    weft_end_call(&call, FAULT_NONE);
    atomic_fetch_add(&handovers, 1);
}

static int run_on_pool(Call *call, Task *task, const void *captures, int64_t count, int threads) {
    FaultReport report;
    int64_t share_count = count < threads ? count : threads;
    Loop loop = {.caller = call,
                 .task = task,
                 .captures = captures,
                 .share_count = (size_t)share_count,
                 .fault_lock = ATOMIC_FLAG_INIT,
                 .failed_task = count,
                 .report = &report};
    for (int64_t i = 0, first = 0; i < share_count; i++) {
        int64_t size = count / share_count + (i < count % share_count);
        shares[i] = (Share){size, first + size, first, false};
        first += size;
    }
    atomic_fetch_add(&handovers, 1);
    pthreadpool_parallelize_1d(pool, work, &loop, loop.share_count, 0);
    (void)atomic_load(&handovers);
    /* The pool waits for every thread, even one that has no core and nothing left to do. */
    int64_t end = now(), stall = end - loop.last_busy;
    stall = stall < LONGEST_STALL_NANOSECONDS ? stall : LONGEST_STALL_NANOSECONDS;
    resting_until = stall > STALL_NANOSECONDS ? end + RESTS_PER_STALL * stall : 0;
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
        bool has_pool =
            (!resting_until || now() > resting_until) && grow_pool(self, (size_t)threads);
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
