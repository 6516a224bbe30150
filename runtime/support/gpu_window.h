/* runtime/support/gpu_window.h: untouched host addresses that stand in for an allocation on a
 * device, so that guards, views and nests left on the CPU work on it unchanged. */
#ifndef WEFT_RUNTIME_SUPPORT_GPU_WINDOW_H
#define WEFT_RUNTIME_SUPPORT_GPU_WINDOW_H

#include "runtime/support/gpu.h"

/* A copy is as aligned as its original, up to this. */
enum { GPU_ALIGNMENT = 256 };

typedef struct {
    char *begin, *end;
} Span;
static inline size_t span_size(Span span) { return (size_t)(span.end - span.begin); }

typedef struct Window {
    struct Window *next;
    Span span;
    GpuAddress device;
} Window;

/* The list's window for the allocation, which is added if need be. NULL if out of memory. */
const Window *weft_window_for(Window **list, GpuAllocation allocation);
/* NULL if the pointer is in none. */
const Window *weft_window_at(const Window *list, const char *pointer);
/* `were_touched` says whether the host has used their pages. */
void weft_windows_close(Window *list, bool were_touched);

#endif
