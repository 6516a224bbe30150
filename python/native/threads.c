/* python/native/threads.c: calls into the library, which run without the GIL.
 *
 * Python does not wait for its daemon threads, and exit() destroys LLVM's globals under one that is
 * compiling. So calls are counted, and awaited once no more can start: but not for ever, since a
 * kernel may never end. */
#include "python/native/native.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { PATIENCE_MILLISECONDS = 3000 };

static atomic_int running;

PyThreadState *enter_library(void) {
    running++;
    return PyEval_SaveThread();
}

void leave_library(PyThreadState *thread) {
    running--;
    PyEval_RestoreThread(thread);
}

static void await_calls(void) {
    for (int waited = 0; running > 0 && waited < PATIENCE_MILLISECONDS; waited++)
        usleep(1000);
}

static void forget_calls(void) { running = 0; }

void await_calls_at_exit(void) {
    (void)Py_AtExit(await_calls);
    (void)pthread_atfork(NULL, NULL, forget_calls);
}
