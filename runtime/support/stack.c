/* runtime/support/stack.c: stops recursion before it overflows the thread's stack. */
#include "runtime/support/support.h"

#include <pthread.h>

/* MARGIN leaves room for the frames between two checks, and for libc. With `ulimit -s unlimited`
 * only DEEPEST keeps a runaway from taking all memory. */
enum { MARGIN = 512 << 10, DEEPEST = 1 << 30 };

/* A frame in [low, limit) is too deep. One below `low` is on a fiber's stack, of unknown size. */
typedef struct {
    uintptr_t low, limit;
} DangerZone;

static DangerZone find_danger_zone(void) {
    pthread_attr_t attributes;
    void *start = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &start, &size);
        pthread_attr_destroy(&attributes);
    }
    size_t margin = size > DEEPEST ? size - DEEPEST : 0;
    margin += size / 2 < MARGIN ? size / 2 : MARGIN;
    return (DangerZone){(uintptr_t)start, (uintptr_t)start + margin + 1};
}

bool weft_stack_has_room(void) {
    static _Thread_local DangerZone zone;
    if (!zone.limit)
        zone = find_danger_zone();
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    return frame < zone.low || frame >= zone.limit;
}
