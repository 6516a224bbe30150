/* runtime/support/interrupts.h: puts off the signals by which a user ends a process, so that
 * temporary files are removed first. Threads that are started meanwhile never take them. */
#ifndef WEFT_RUNTIME_SUPPORT_INTERRUPTS_H
#define WEFT_RUNTIME_SUPPORT_INTERRUPTS_H

#include <signal.h>

/* Returns the mask that resume_interrupts() takes. */
static inline sigset_t defer_interrupts(void) {
    sigset_t interrupts, before;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGHUP);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &interrupts, &before);
    return before;
}

static inline void resume_interrupts(const sigset_t *before) {
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

#endif
