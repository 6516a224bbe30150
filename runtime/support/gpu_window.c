/* runtime/support/gpu_window.c: opens and closes windows. Untouched ones cost no memory, so a few
 * are kept, which spares the next call two system calls for each. */
#include "runtime/support/gpu_window.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { SPARE_WINDOWS = 8 };

static _Atomic(Window *) spares[SPARE_WINDOWS];

static Window *open_window(GpuAllocation allocation) {
    size_t lead = allocation.start % GPU_ALIGNMENT;
    Window *window = malloc(sizeof *window);
    char *pages = window ? mmap(NULL, lead + allocation.size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                         : MAP_FAILED;
    if (pages == MAP_FAILED) {
        free(window);
        return NULL;
    }
    *window = (Window){NULL, {pages + lead, pages + lead + allocation.size}, allocation.start};
    return window;
}

static void close_window(Window *window) {
    if (!window)
        return;
    size_t lead = window->device % GPU_ALIGNMENT;
    munmap(window->span.begin - lead, lead + span_size(window->span));
    free(window);
}

static Window *take_spare(GpuAllocation allocation) {
    for (int i = 0; i < SPARE_WINDOWS; i++) {
        Window *window = atomic_exchange(&spares[i], NULL);
        if (window && window->device == allocation.start &&
            span_size(window->span) == allocation.size)
            return window;
        if (window)
            close_window(atomic_exchange(&spares[i], window));
    }
    return NULL;
}

const Window *weft_window_for(Window **list, GpuAllocation allocation) {
    for (const Window *window = *list; window; window = window->next)
        if (window->device == allocation.start)
            return window;
    Window *window = take_spare(allocation);
    window = window ? window : open_window(allocation);
    if (window) {
        window->next = *list;
        *list = window;
    }
    return window;
}

const Window *weft_window_at(const Window *list, const char *pointer) {
    while (list && !(list->span.begin <= pointer && pointer < list->span.end))
        list = list->next;
    return list;
}

void weft_windows_close(Window *list, bool were_touched) {
    static atomic_uint turn;
    for (Window *next; list; list = next) {
        next = list->next;
        close_window(were_touched ? list : atomic_exchange(&spares[turn++ % SPARE_WINDOWS], list));
    }
}
