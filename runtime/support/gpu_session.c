/* runtime/support/gpu_session.c: keeps the two copies of each buffer in step during one call.
 *
 * Every byte has a home: the host, or the device if an argument pointed there, in which case the
 * host knows it by its place in a window. Using a span away from home makes a mirror of it. Using
 * it at home first brings back what was written in the mirror, and writing there ends the mirror.
 */
#include "runtime/support/gpu_device.h"
#include "runtime/support/gpu_window.h"

#include <stdlib.h>
#include <string.h>

/* Lists are searched in order, so past these lengths they are emptied. */
enum { MOST_MIRRORS = 256, MOST_WRITES = 32 };

typedef enum { ON_HOST, ON_DEVICE } Side;

/* A view that outlives its caller's. */
typedef struct SavedView {
    struct SavedView *next;
    GpuView view;
    int64_t dims[];
} SavedView;

/* Mirrors never overlap. */
typedef struct Mirror {
    struct Mirror *next;
    Span span;
    Side home;
    GpuAllocation copy; /* of a mirror whose home is the host; empty until it is needed */
    bool is_filled;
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
    GpuAllocation nothing; /* where empty buffers point */
} Session;

static _Thread_local Session *current;

static bool out_of_memory(void) {
    return gpu_fail(weft_driver_last_error(), "out of host memory while copying for the GPU");
}

static bool overlap(Span a, Span b) { return a.begin < b.end && b.begin < a.end; }
static bool covers(Span a, Span b) { return a.begin <= b.begin && b.end <= a.end; }
static size_t misalignment(const char *pointer) { return (uintptr_t)pointer % GPU_ALIGNMENT; }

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

/* `mirror` may be NULL if the byte's home is the device. */
static GpuAddress device_address(const Session *s, const Mirror *mirror, const char *pointer) {
    if (mirror && mirror->home == ON_HOST)
        return mirror->copy.start + misalignment(mirror->span.begin) +
               (size_t)(pointer - mirror->span.begin);
    const Window *window = weft_window_at(s->windows, pointer);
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
    weft_driver_give_back(s->device, mirror->copy);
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

/* No mirror outlasts a write, for that may be the one that frees the memory. */
static bool use_at_home(Session *s, Span span, bool is_written) {
    for (Mirror **link = &s->mirrors; *link;) {
        bool is_met = overlap((*link)->span, span);
        if (is_met && !write_back(s, *link))
            return false;
        if (is_met && is_written)
            drop_mirror(s, link);
        else
            link = &(*link)->next;
    }
    return true;
}

static bool fill(const Session *s, Mirror *mirror, Side side) {
    size_t size = GPU_ALIGNMENT + span_size(mirror->span);
    if (side == ON_DEVICE && !mirror->copy.size &&
        !weft_driver_borrow(s->device, size, &mirror->copy))
        return false;
    if (!mirror->is_filled)
        mirror->is_filled = copy_span(s, mirror, mirror->span, side);
    return mirror->is_filled;
}

static Side home_of(const Session *s, const GpuView *view) {
    return weft_window_at(s->windows, view->first) ? ON_DEVICE : ON_HOST;
}

static bool use_view(Session *s, GpuView *view, Side side) {
    Span span = view_span(view);
    if (!span_size(span)) {
        bool ok =
            side == ON_HOST || s->nothing.size || weft_driver_borrow(s->device, 1, &s->nothing);
        view->device = s->nothing.start;
        return ok;
    }
    Side home = home_of(s, view);
    if (home == ON_DEVICE && !covers(weft_window_at(s->windows, view->first)->span, span))
        return gpu_fail(weft_driver_last_error(), "a memref runs past its device buffer");
    Mirror *mirror = home == side ? NULL : mirror_of(s, span, home);
    bool ok =
        home == side ? use_at_home(s, span, view->is_written) : mirror && fill(s, mirror, side);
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
    for (Mirror *mirror = s->mirrors, *next; mirror; mirror = next) {
        next = mirror->next;
        if (mirror->home == ON_HOST && !use_at_home(s, mirror->span, true))
            return false;
    }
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

static bool is_mirrored(const Session *s, Span span) {
    const Mirror *mirror = s->mirrors;
    while (mirror && !overlap(mirror->span, span))
        mirror = mirror->next;
    return mirror;
}

/* A view with gaps is copied all the same, since another view may read what is in them. */
bool weft_gpu_fresh(GpuView *views, int64_t count) {
    Session *s = current;
    for (const GpuView *view = views; s && view < views + count; view++) {
        if (!is_away(s, view, ON_DEVICE) || !is_dense(view) || is_mirrored(s, view_span(view)))
            continue;
        Mirror *mirror = make_room(s) ? mirror_of(s, view_span(view), ON_HOST) : NULL;
        if (!mirror)
            return false;
        mirror->is_filled = true;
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

bool weft_gpu_adopt(GpuView *views, int64_t count) {
    Session *s = current;
    for (GpuView *view = views; view < views + count; view++) {
        GpuAllocation allocation;
        if (!weft_driver_find(s->device, view->first, &allocation))
            return false;
        if (!allocation.size)
            continue;
        const Window *window = weft_window_for(&s->windows, allocation);
        if (!window)
            return out_of_memory();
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
    return weft_window_at(current->windows, pointer)
               ? gpu_pointer(device_address(current, NULL, pointer))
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
    weft_driver_give_back(s->device, s->nothing);
    weft_windows_close(s->windows, s->has_used_windows);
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
