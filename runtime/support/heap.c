/* runtime/support/heap.c: memref.alloc and dealloc.
 *
 * The memory is plain malloc memory, since a host may free what a kernel returns. A table beside it
 * remembers what one call did with each address, to notice a second dealloc, and to free at the end
 * what nobody can reach: a bufferised program need not have any dealloc. */
#include "runtime/support/internal.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef enum {
    FOREIGN, /* the call did not allocate it */
    LIVE,
    SHARED, /* live, and known outside the kernel */
    FREED
} State;

typedef struct {
    void *memory;
    State state;
} Entry;

typedef struct Heap {
    pthread_mutex_t lock;
    Entry *entries;
    size_t count, capacity;
} Heap;

/* The call's heap, locked; NULL if out of memory. Workers may race to create it. */
static Heap *lock_heap(Call *call) {
    while (call->caller)
        call = call->caller;
    Heap *heap = __atomic_load_n(&call->heap, __ATOMIC_ACQUIRE);
    if (!heap) {
        Heap *fresh = malloc(sizeof *fresh);
        if (!fresh)
            return NULL;
        *fresh = (Heap){.lock = PTHREAD_MUTEX_INITIALIZER};
        if (__atomic_compare_exchange_n(&call->heap, &heap, fresh, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            heap = fresh;
        else
            free(fresh);
    }
    pthread_mutex_lock(&heap->lock);
    return heap;
}

static Entry *find(Entry *entries, size_t capacity, const void *memory) {
    size_t slot = (uintptr_t)memory * 0x9e3779b97f4a7c15U >> 32;
    for (;; slot++) {
        Entry *entry = &entries[slot & (capacity - 1)];
        if (!entry->memory || entry->memory == memory)
            return entry;
    }
}

static bool make_room(Heap *heap) {
    if (2 * heap->count < heap->capacity)
        return true;
    size_t capacity = heap->capacity ? 2 * heap->capacity : 16;
    Entry *entries = calloc(capacity, sizeof *entries);
    if (!entries)
        return false;
    for (size_t i = 0; i < heap->capacity; i++)
        if (heap->entries[i].memory)
            *find(entries, capacity, heap->entries[i].memory) = heap->entries[i];
    free(heap->entries);
    heap->entries = entries;
    heap->capacity = capacity;
    return true;
}

static bool is_live(State state) { return state == LIVE || state == SHARED; }

/* Swaps the address's state with `*state`; false if out of memory. */
static bool exchange_state(Call *call, void *memory, State *state) {
    Heap *heap = lock_heap(call);
    if (!heap)
        return false;
    bool has_room = make_room(heap);
    Entry *entry = heap->entries ? find(heap->entries, heap->capacity, memory) : NULL;
    bool done = entry && (has_room || entry->memory);
    if (done) {
        State previous = entry->state;
        heap->count += !entry->memory;
        if (*state != FOREIGN || !is_live(previous))
            *entry = (Entry){memory, *state};
        *state = previous;
    }
    pthread_mutex_unlock(&heap->lock);
    return done;
}

void weft_ask_for_huge_pages(void *memory, size_t size) {
    enum { LARGE = 4 << 20 };
    if (size < LARGE)
        return;
    size_t before_page = -(uintptr_t)memory % (size_t)getpagesize();
    (void)madvise((char *)memory + before_page, size - before_page, MADV_HUGEPAGE);
}

void *weft_alloc(Call *call, size_t size, size_t alignment) {
    enum { CACHE_LINE = 64, SMALL = 256 };
    size_t least = size < SMALL ? _Alignof(max_align_t) : CACHE_LINE;
    void *memory;
    if (size > LARGEST_ALLOCATION || alignment > LARGEST_ALLOCATION ||
        posix_memalign(&memory, alignment < least ? least : alignment, size ? size : 1))
        return NULL;
    weft_ask_for_huge_pages(memory, size);
    if (exchange_state(call, memory, &(State){LIVE}))
        return memory;
    free(memory);
    return NULL;
}

bool weft_free(Call *call, void *memory) {
    State state = FREED;
    if (memory && exchange_state(call, memory, &state) && state == FREED)
        return false;
    free(memory);
    return true;
}

void weft_receive(Call *call, void *memory) {
    if (memory)
        exchange_state(call, memory, &(State){FOREIGN});
}

void weft_share(Call *call, void *memory) {
    Heap *heap = memory ? lock_heap(call) : NULL;
    if (!heap)
        return;
    Entry *entry = heap->entries ? find(heap->entries, heap->capacity, memory) : NULL;
    if (entry && entry->state == LIVE)
        entry->state = SHARED;
    pthread_mutex_unlock(&heap->lock);
}

void weft_heap_end(Heap *heap, bool has_faulted) {
    for (size_t i = 0; i < heap->capacity; i++)
        if (heap->entries[i].state == LIVE || (has_faulted && heap->entries[i].state == SHARED))
            free(heap->entries[i].memory);
    free(heap->entries);
    free(heap);
}
