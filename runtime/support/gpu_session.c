/* runtime/support/gpu_session.c: keeps the two copies of each buffer in step during one call.
 *
 * Every byte has a home: the host, or the device if an argument pointed there. An allocation on the
 * device is given a window, untouched host addresses that stand in for it, so that guards, views
 * and nests left on the CPU work on it unchanged. Using a span away from home makes a mirror of it;
 * using it at home first brings back what was written in the mirror. */
#include "runtime/support/gpu_device.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ALIGNMENT = 256, /* a copy is as aligned as its original, up to this */
    /* Lists are searched in order, so past these lengths they are emptied. */
    MOST_MIRRORS = 256,
    MOST_WRITES = 32,
    SPARE_WINDOWS = 8,
};

typedef enum { ON_HOST, ON_DEVICE } Side;

typedef struct {
    char *begin, *end;
} Span;

/* A view that outlives its caller's. */
typedef struct SavedView {
    struct SavedView *next;
    GpuView view;
    int64_t dims[];
} SavedView;

typedef struct Window {
    struct Window *next;
    Span span;
    GpuAddress device;
} Window;

/* Mirrors never overlap. */
typedef struct Mirror {
    struct Mirror *next;
    Span span;
    Side home;
    GpuAddress allocation; /* of a mirror whose home is the host; 0 until it is needed */
    bool is_current;
    SavedView *writes; /* what home lacks */
    int write_count;
} Mirror;

typedef struct Session {
    struct Session *outer; /* of a call that is waiting for an external function */
    const Call *call;
    GpuDevice *device;
    Window *windows;
    SavedView *adopted;
    Mirror *mirrors;
    int mirror_count;
    bool has_used_windows;
    GpuAddress nothing; /* where empty buffers point */
} Session;

static _Thread_local Session *current;
/* Untouched windows cost no memory, and keeping them spares the next call a system call for each.
 */
static _Atomic(Window *) spare_windows[SPARE_WINDOWS];

static bool out_of_memory(void) {
    return gpu_fail(weft_driver_last_error(), "out of host memory while copying for the GPU");
}

static size_t span_size(Span span) { return (size_t)(span.end - span.begin); }
static bool overlap(Span a, Span b) { return a.begin < b.end && b.begin < a.end; }
static bool covers(Span a, Span b) { return a.begin <= b.begin && b.end <= a.end; }
static size_t misalignment(const char *pointer) { return (uintptr_t)pointer % ALIGNMENT; }

static Span view_span(const GpuView *view) {
    int64_t low = 0, high = 1;
    for (int64_t i = 0; i < view->rank; i++) {
        if (view->sizes[i] <= 0)
            return (Span){0};
        *(view->strides[i] < 0 ? &low : &high) += (view->sizes[i] - 1) * view->strides[i];
    }
    return (Span){view->first + low * view->element_size, view->first + high * view->element_size};
}

/* True if the strides, in some order, leave no gap. */
static bool is_dense(const GpuView *view) {
    int64_t covered = 1;
    for (int64_t round = 0; round < view->rank; round++)
        for (int64_t i = 0; i < view->rank; i++)
            if (llabs(view->strides[i]) == covered)
                covered *= view->sizes[i];
    return (size_t)(covered * view->element_size) == span_size(view_span(view));
}

static bool views_equal(const GpuView *a, const GpuView *b) {
    size_t size = (size_t)a->rank * sizeof(int64_t);
    return a->first == b->first && a->element_size == b->element_size && a->rank == b->rank &&
           (!size || (!memcmp(a->sizes, b->sizes, size) && !memcmp(a->strides, b->strides, size)));
}

static bool save_view(SavedView **list, const GpuView *view) {
    SavedView *saved = malloc(sizeof *saved + 2 * (size_t)view->rank * sizeof(int64_t));
    if (!saved)
        return out_of_memory();
    for (int64_t i = 0; i < view->rank; i++) {
        saved->dims[i] = view->sizes[i];
        saved->dims[view->rank + i] = view->strides[i];
    }
    saved->view = *view;
    saved->view.sizes = saved->dims;
    saved->view.strides = saved->dims + view->rank;
    saved->next = *list;
    *list = saved;
    return true;
}

static void free_views(SavedView **list) {
    for (SavedView *saved = *list; saved; saved = *list) {
        *list = saved->next;
        free(saved);
    }
}

static const Window *window_at(const Session *s, const char *pointer) {
    for (const Window *window = s->windows; window; window = window->next)
        if (window->span.begin <= pointer && pointer < window->span.end)
            return window;
    return NULL;
}

/* `mirror` may be NULL if the byte's home is the device. */
static GpuAddress device_address(const Session *s, const Mirror *mirror, const char *pointer) {
    if (mirror && mirror->home == ON_HOST)
        return mirror->allocation + misalignment(mirror->span.begin) +
               (size_t)(pointer - mirror->span.begin);
    const Window *window = window_at(s, pointer);
    return window->device + (size_t)(pointer - window->span.begin);
}

static bool copy_span(const Session *s, const Mirror *mirror, Span span, Side to) {
    GpuAddress address = device_address(s, mirror, span.begin);
    return to == ON_DEVICE ? weft_driver_upload(s->device, address, span.begin, span_size(span))
                           : weft_driver_download(s->device, span.begin, address, span_size(span));
}

static void copy_elements(const GpuView *view, int64_t axis, char *to, const char *from) {
    bool is_run = axis == view->rank - 1 && view->strides[axis] == 1;
    if (axis == view->rank || is_run) {
        memcpy(to, from, (size_t)(view->element_size * (is_run ? view->sizes[axis] : 1)));
        return;
    }
    int64_t step = view->strides[axis] * view->element_size;
    for (int64_t i = 0; i < view->sizes[axis]; i++)
        copy_elements(view, axis + 1, to + i * step, from + i * step);
}

/* Leaves the gaps between the elements alone: another thread may own them. */
static bool download_elements(const Session *s, const Mirror *mirror, const GpuView *view) {
    Span span = view_span(view);
    char *staging = malloc(span_size(span) + 1);
    if (!staging)
        return out_of_memory();
    bool ok = weft_driver_download(s->device, staging, device_address(s, mirror, span.begin),
                                   span_size(span));
    if (ok)
        copy_elements(view, 0, view->first, staging + (view->first - span.begin));
    free(staging);
    return ok;
}

static bool write_back(const Session *s, Mirror *mirror) {
    bool ok = true;
    for (const SavedView *write = mirror->writes; write && ok; write = write->next)
        ok = mirror->home == ON_HOST && !is_dense(&write->view)
                 ? download_elements(s, mirror, &write->view)
                 : copy_span(s, mirror, view_span(&write->view), mirror->home);
    free_views(&mirror->writes);
    mirror->write_count = 0;
    return ok;
}

static void drop_mirror(Session *s, Mirror **link) {
    Mirror *mirror = *link;
    *link = mirror->next;
    s->mirror_count--;
    if (mirror->allocation)
        weft_driver_release(s->device, mirror->allocation);
    free_views(&mirror->writes);
    free(mirror);
}

static bool drop_mirrors(Session *s, bool keep_writes) {
    bool ok = true;
    while (s->mirrors) {
        ok = ok && (!keep_writes || write_back(s, s->mirrors));
        drop_mirror(s, &s->mirrors);
    }
    return ok;
}

/* The mirror that covers `span`, which replaces any that hold only a part of it. */
static Mirror *mirror_of(Session *s, Span span, Side home) {
    for (Mirror **link = &s->mirrors; *link;) {
        Mirror *mirror = *link;
        if (covers(mirror->span, span))
            return mirror;
        if (!overlap(mirror->span, span)) {
            link = &mirror->next;
            continue;
        }
        if (!write_back(s, mirror))
            return NULL;
        span.begin = span.begin < mirror->span.begin ? span.begin : mirror->span.begin;
        span.end = span.end > mirror->span.end ? span.end : mirror->span.end;
        drop_mirror(s, link);
    }
    Mirror *mirror = malloc(sizeof *mirror);
    if (!mirror) {
        out_of_memory();
        return NULL;
    }
    *mirror = (Mirror){.next = s->mirrors, .span = span, .home = home};
    s->has_used_windows |= home == ON_DEVICE;
    s->mirror_count++;
    return s->mirrors = mirror;
}

static bool note_write(Mirror *mirror, const GpuView *view) {
    for (const SavedView *write = mirror->writes; write; write = write->next)
        if (views_equal(&write->view, view))
            return true;
    mirror->write_count++;
    return save_view(&mirror->writes, view);
}

static bool use_at_home(const Session *s, Span span, bool is_written) {
    for (Mirror *mirror = s->mirrors; mirror; mirror = mirror->next) {
        if (!overlap(mirror->span, span))
            continue;
        if (!write_back(s, mirror))
            return false;
        mirror->is_current &= !is_written;
    }
    return true;
}

static bool refresh(const Session *s, Mirror *mirror, Side side) {
    size_t size = misalignment(mirror->span.begin) + span_size(mirror->span);
    if (side == ON_DEVICE && !mirror->allocation &&
        !weft_driver_allocate(s->device, size, &mirror->allocation))
        return false;
    if (!mirror->is_current)
        mirror->is_current = copy_span(s, mirror, mirror->span, side);
    return mirror->is_current;
}

static Side home_of(const Session *s, const GpuView *view) {
    return window_at(s, view->first) ? ON_DEVICE : ON_HOST;
}

static bool use_view(Session *s, GpuView *view, Side side) {
    Span span = view_span(view);
    if (!span_size(span)) {
        bool ok = side == ON_HOST || s->nothing || weft_driver_allocate(s->device, 1, &s->nothing);
        view->device = s->nothing;
        return ok;
    }
    Side home = home_of(s, view);
    if (home == ON_DEVICE && !covers(window_at(s, view->first)->span, span))
        return gpu_fail(weft_driver_last_error(), "a memref runs past its device buffer");
    Mirror *mirror = home == side ? NULL : mirror_of(s, span, home);
    bool ok =
        home == side ? use_at_home(s, span, view->is_written) : mirror && refresh(s, mirror, side);
    if (ok && side == ON_DEVICE)
        view->device = device_address(s, mirror, view->first);
    return ok;
}

static bool is_away(const Session *s, const GpuView *view, Side side) {
    return span_size(view_span(view)) && home_of(s, view) != side;
}

/* Mirrors merge first, so that no address moves once it has been given out. Writes are noted last
 * and after any early write-back, so that none is taken for done before it has happened. */
static bool use_views(Session *s, GpuView *views, int64_t count, Side side) {
    for (int64_t i = 0; i < count; i++) {
        if (!is_away(s, &views[i], side))
            continue;
        Mirror *mirror = mirror_of(s, view_span(&views[i]), home_of(s, &views[i]));
        if (!mirror || (mirror->write_count > MOST_WRITES && !write_back(s, mirror)))
            return false;
    }
    for (int64_t i = 0; i < count; i++)
        if (!use_view(s, &views[i], side))
            return false;
    for (int64_t i = 0; i < count; i++)
        if (views[i].is_written && is_away(s, &views[i], side) &&
            !note_write(mirror_of(s, view_span(&views[i]), home_of(s, &views[i])), &views[i]))
            return false;
    return true;
}

static bool make_room(Session *s) {
    return s->mirror_count < MOST_MIRRORS || drop_mirrors(s, true);
}

static bool outside_session(void) {
    return gpu_fail(weft_driver_last_error(),
                    "a GPU kernel was reached from a thread or a callback "
                    "that did not enter through an exported function");
}

bool weft_gpu_to_device(GpuView *views, int64_t count) {
    if (!current)
        return outside_session();
    return make_room(current) && use_views(current, views, count, ON_DEVICE);
}

/* A worker thread has no session: the thread that it helps has seen to its memory. */
bool weft_gpu_to_host(GpuView *views, int64_t count) {
    Session *s = current;
    if (!s || count)
        return !s || use_views(s, views, count, ON_HOST);
    for (Mirror *mirror = s->mirrors; mirror; mirror = mirror->next)
        if (mirror->home == ON_HOST && !use_at_home(s, mirror->span, true))
            return false;
    for (SavedView *argument = s->adopted; argument; argument = argument->next)
        if (!use_views(s, &argument->view, 1, ON_HOST))
            return false;
    return true;
}

bool weft_gpu_forget(GpuView *views, int64_t count) {
    Session *s = current;
    for (int64_t i = 0; s && i < count; i++) {
        Span span = view_span(&views[i]);
        for (Mirror **link = &s->mirrors; *link;) {
            if (!overlap((*link)->span, span))
                link = &(*link)->next;
            else if (covers(span, (*link)->span) || write_back(s, *link))
                drop_mirror(s, link);
            else
                return false;
        }
    }
    return true;
}

bool weft_gpu_fresh(GpuView *views, int64_t count) {
    Session *s = current;
    if (s && !(make_room(s) && weft_gpu_forget(views, count)))
        return false;
    for (int64_t i = 0; s && i < count; i++) {
        if (!is_away(s, &views[i], ON_DEVICE))
            continue;
        Mirror *mirror = mirror_of(s, view_span(&views[i]), ON_HOST);
        if (!mirror)
            return false;
        mirror->is_current = true;
    }
    return true;
}

bool weft_gpu_launch(const GpuCode *code, uint64_t fingerprint, const uint64_t grid[3],
                     const uint64_t *args) {
    if (!current)
        return outside_session();
    return !grid[0] || !grid[1] || !grid[2] ||
           weft_driver_launch(current->device, code, fingerprint, grid, args);
}

static void close_window(Window *window) {
    if (!window)
        return;
    size_t lead = misalignment(window->span.begin);
    munmap(window->span.begin - lead, lead + span_size(window->span));
    free(window);
}

static void spare_window(Window *window) {
    static atomic_uint turn;
    close_window(atomic_exchange(&spare_windows[turn++ % SPARE_WINDOWS], window));
}

static Window *take_spare_window(GpuAllocation allocation) {
    for (int i = 0; i < SPARE_WINDOWS; i++) {
        Window *window = atomic_exchange(&spare_windows[i], NULL);
        if (window && window->device == allocation.start &&
            span_size(window->span) == allocation.size)
            return window;
        if (window)
            close_window(atomic_exchange(&spare_windows[i], window));
    }
    return NULL;
}

static const Window *window_for(Session *s, GpuAllocation allocation) {
    for (const Window *window = s->windows; window; window = window->next)
        if (window->device == allocation.start)
            return window;
    Window *window = take_spare_window(allocation);
    if (window) {
        window->next = s->windows;
        return s->windows = window;
    }
    size_t lead = allocation.start % ALIGNMENT;
    window = malloc(sizeof *window);
    char *pages = window ? mmap(NULL, lead + allocation.size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                         : MAP_FAILED;
    if (pages == MAP_FAILED) {
        free(window);
        out_of_memory();
        return NULL;
    }
    *window =
        (Window){s->windows, {pages + lead, pages + lead + allocation.size}, allocation.start};
    return s->windows = window;
}

bool weft_gpu_adopt(GpuView *views, int64_t count) {
    Session *s = current;
    for (GpuView *view = views; view < views + count; view++) {
        GpuAllocation allocation;
        if (!weft_driver_find(s->device, view->first, &allocation))
            return false;
        if (!allocation.size)
            continue;
        const Window *window = window_for(s, allocation);
        if (!window)
            return false;
        view->first = window->span.begin + ((uintptr_t)view->first - allocation.start);
        view->is_written = true; /* for all that an unknown piece of host code may do */
        if (span_size(view_span(view)) && !covers(window->span, view_span(view)))
            return gpu_fail(weft_driver_last_error(), "an argument runs past its device buffer");
        if (!save_view(&s->adopted, view))
            return false;
    }
    return true;
}

void *weft_gpu_disown(void *pointer) {
    return window_at(current, pointer) ? gpu_pointer(device_address(current, NULL, pointer))
                                       : pointer;
}

bool weft_gpu_begin(const Call *call, GpuKind kind) {
    GpuDevice *device = weft_driver_open(kind);
    if (!device)
        return false;
    Session *s = malloc(sizeof *s);
    if (!s)
        return out_of_memory();
    *s = (Session){.outer = current, .call = call, .device = device};
    current = s;
    return true;
}

bool weft_gpu_end(const Call *call, int status) {
    Session *s = current;
    if (!s || s->call != call)
        return true;
    bool ok = drop_mirrors(s, status == FAULT_NONE);
    if (s->nothing)
        weft_driver_release(s->device, s->nothing);
    for (Window *window = s->windows; window; window = s->windows) {
        s->windows = window->next;
        (s->has_used_windows ? close_window : spare_window)(window);
    }
    free_views(&s->adopted);
    GpuError first = *weft_driver_last_error();
    bool finished = weft_driver_synchronize(s->device);
    if (!ok)
        *weft_driver_last_error() = first;
    current = s->outer;
    free(s);
    return status != FAULT_NONE || (ok && finished);
}

int weft_gpu_status(const Call *call, int ok, int line, int column) {
    return ok ? FAULT_NONE : weft_fault(call, FAULT_DEVICE, line, column, "%s", weft_gpu_error());
}
