/* runtime/cache.c: kernels in memory, least recently used first out.
 *
 * The list holds one reference to a kernel and each running call another, so eviction never frees
 * running code. A kernel joins the list before it is compiled, so that other threads that want it
 * wait rather than compile it again. */
#include "runtime/cache.h"

#include "runtime/compile.h"
#include "runtime/disk.h"
#include "runtime/error.h"
#include "runtime/jit.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct weft_kernel {
    weft_kernel *next;
    atomic_int references;
    /* Until it is ready: the process whose thread is building it. The child of a fork() has no
     * such thread, and passes the kernel over. */
    pid_t builder;
    sem_t built; /* each thread that it lets through posts it again */
    Code code;
    int count;
    int64_t pattern[];
};

weft_address weft_kernel_address(const weft_kernel *kernel) { return kernel->code.entry; }

void weft_kernel_free(weft_kernel *kernel) {
    if (kernel && atomic_fetch_sub(&kernel->references, 1) == 1) {
        jit_unload(&kernel->code);
        sem_destroy(&kernel->built);
        free(kernel);
    }
}

static void release_list(weft_kernel *first) {
    for (weft_kernel *kernel = first, *next; kernel; kernel = next) {
        next = kernel->next;
        weft_kernel_free(kernel);
    }
}

void cache_clear(weft_function *function) { release_list(function->kernels); }

static bool serves(const weft_kernel *kernel, Pattern pattern) {
    return kernel->count == pattern.count &&
           memcmp(kernel->pattern, pattern.words, pattern.count * sizeof(int64_t)) == 0 &&
           (!kernel->builder || kernel->builder == getpid());
}

/* The link to the pattern's kernel, or the NULL that ends the list. */
static weft_kernel **find(weft_function *function, Pattern pattern) {
    weft_kernel **link = &function->kernels;
    while (*link && !serves(*link, pattern))
        link = &(*link)->next;
    return link;
}

static void move_to(weft_kernel **list, weft_kernel **link) {
    weft_kernel *kernel = *link;
    *link = kernel->next;
    kernel->next = *list;
    *list = kernel;
}

static void evict(weft_function *function, weft_kernel **evicted) {
    weft_module *module = function->module;
    int kept = 0;
    for (weft_kernel **link = &function->kernels; *link;)
        if (!(*link)->builder && ++kept > module->options.max_kernels) {
            move_to(evicted, link);
            module->statistics.evicted++;
        } else {
            link = &(*link)->next;
        }
}

static weft_status build(weft_function *function, Pattern pattern, Code *code, bool *was_on_disk,
                         weft_error **error) {
    weft_status status = check_runs_here(function->module, error);
    if (status)
        return status;
    DiskEntry entry = disk_entry(function, pattern);
    Bytes object = {0};
    *was_on_disk = disk_read(&entry, &object);
    if (!*was_on_disk && !(status = compile_kernel(function, pattern, &object, error)))
        disk_write(&entry, object);
    if (!status)
        status = jit_load(function, object, code, error);
    free(object.data);
    return status;
}

/* Called with the lock held; releases it. */
static weft_status add(weft_function *function, Pattern pattern, weft_kernel **added,
                       weft_error **error) {
    weft_module *module = function->module;
    size_t size = pattern.count * sizeof(int64_t);
    weft_kernel *kernel = malloc(sizeof *kernel + size), *dropped = NULL;
    if (kernel) {
        *kernel = (weft_kernel){.next = function->kernels,
                                .references = 1,
                                .builder = getpid(),
                                .count = pattern.count};
        memcpy(kernel->pattern, pattern.words, size);
        sem_init(&kernel->built, 0, 0);
        function->kernels = kernel;
    }
    pthread_mutex_unlock(&module->lock);
    if (!kernel)
        return fail_out_of_memory(error);

    Code code = {0};
    bool was_on_disk = false;
    weft_status status = build(function, pattern, &code, &was_on_disk, error);

    pthread_mutex_lock(&module->lock);
    kernel->code = code;
    kernel->builder = 0;
    sem_post(&kernel->built);
    move_to(status ? &dropped : &function->kernels, find(function, pattern));
    if (!status) {
        atomic_fetch_add(&kernel->references, 1);
        *added = kernel;
        ++*(was_on_disk ? &module->statistics.loaded_from_disk : &module->statistics.compiled);
        evict(function, &dropped);
    }
    pthread_mutex_unlock(&module->lock);
    release_list(dropped);
    return status;
}

/* Called with the lock held, which it lets go meanwhile. A signal may end the wait early. */
static void wait_for(weft_module *module, weft_kernel *kernel) {
    atomic_fetch_add(&kernel->references, 1);
    pthread_mutex_unlock(&module->lock);
    if (sem_wait(&kernel->built) == 0)
        sem_post(&kernel->built);
    weft_kernel_free(kernel);
    pthread_mutex_lock(&module->lock);
}

weft_status cache_acquire(weft_function *function, Pattern pattern, weft_kernel **kernel,
                          weft_error **error) {
    weft_module *module = function->module;
    pthread_mutex_lock(&module->lock);
    weft_kernel **link;
    while (*(link = find(function, pattern)) && (*link)->builder)
        wait_for(module, *link);
    if (!*link)
        return add(function, pattern, kernel, error);
    *kernel = *link;
    atomic_fetch_add_explicit(&(*kernel)->references, 1, memory_order_relaxed);
    move_to(&function->kernels, link);
    pthread_mutex_unlock(&module->lock);
    return WEFT_OK;
}
