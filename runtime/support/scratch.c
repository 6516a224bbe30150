/* runtime/support/scratch.c: a stack for large allocas, such as packed panels.
 *
 * It is a list of chunks, numbered as if they lay end to end, so that a mark is one number. A call
 * borrows a stack from its thread, which keeps as many as it has needed at once: a task of a
 * parallel loop, or a kernel that a host function calls, takes another. */
#include "runtime/support/internal.h"

#include <pthread.h>
#include <stdlib.h>

enum { SMALLEST_CHUNK = 256 << 10, MOST_KEPT = 64 << 20 };

typedef struct Chunk {
    struct Chunk *previous, *next;
    size_t start, size;
    char data[];
} Chunk;

typedef struct Scratch {
    Chunk *current;
    size_t top;
    Chunk *first;          /* empty, so that `current` is never NULL */
    struct Scratch *spare; /* the next that the thread keeps */
} Scratch;

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;

static void free_chunks(Chunk *chunk) {
    for (Chunk *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
}

static void destroy(void *kept) {
    for (Scratch *scratch = kept, *spare; scratch; scratch = spare) {
        spare = scratch->spare;
        free_chunks(scratch->first);
        free(scratch);
    }
}

static void create_key(void) { has_key = pthread_key_create(&key, destroy) == 0; }

/* The key's destructor must not outlive the library's code. */
__attribute__((destructor(UNLOAD_SCRATCH))) static void unload(void) {
    if (!has_key)
        return;
    destroy(pthread_getspecific(key));
    pthread_key_delete(key);
}

static Scratch *borrow(void) {
    pthread_once(&key_once, create_key);
    Scratch *scratch = has_key ? pthread_getspecific(key) : NULL;
    if (scratch) {
        pthread_setspecific(key, scratch->spare);
        return scratch;
    }
    scratch = calloc(1, sizeof *scratch);
    if (scratch && (scratch->current = scratch->first = calloc(1, sizeof(Chunk))))
        return scratch;
    free(scratch);
    return NULL;
}

void weft_scratch_end(Scratch *scratch) {
    Chunk *last_kept = scratch->first;
    while (last_kept->next && last_kept->next->start + last_kept->next->size <= MOST_KEPT)
        last_kept = last_kept->next;
    free_chunks(last_kept->next);
    last_kept->next = NULL;
    scratch->current = scratch->first;
    scratch->top = 0;
    scratch->spare = has_key ? pthread_getspecific(key) : NULL;
    if (has_key && pthread_setspecific(key, scratch) == 0)
        return;
    scratch->spare = NULL;
    destroy(scratch);
}

/* Moves on to a chunk of at least `size` bytes. */
static bool advance(Scratch *scratch, size_t size) {
    Chunk *current = scratch->current;
    if (!current->next || current->next->size < size) {
        size_t start = current->start + current->size;
        size_t least = start < SMALLEST_CHUNK ? SMALLEST_CHUNK
                       : start < MOST_KEPT    ? start
                                              : MOST_KEPT;
        size = size < least ? least : size;
        free_chunks(current->next);
        current->next = malloc(sizeof(Chunk) + size);
        if (!current->next)
            return false;
        *current->next = (Chunk){.previous = current, .start = start, .size = size};
    }
    scratch->current = current->next;
    scratch->top = scratch->current->start;
    return true;
}

void *weft_scratch_alloc(Call *call, size_t size, size_t alignment) {
    if (!call->scratch)
        call->scratch = borrow();
    Scratch *scratch = call->scratch;
    if (!scratch || size > LARGEST_ALLOCATION || alignment > LARGEST_ALLOCATION)
        return NULL;
    size_t room = scratch->current->start + scratch->current->size - scratch->top;
    if (room < size + alignment && !advance(scratch, size + alignment))
        return NULL;
    char *memory = scratch->current->data + (scratch->top - scratch->current->start);
    size_t padding = -(uintptr_t)memory & (alignment - 1);
    scratch->top += padding + size;
    return memory + padding;
}

size_t weft_scratch_mark(const Call *call) { return call->scratch ? call->scratch->top : 0; }

void weft_scratch_release(Call *call, size_t mark) {
    Scratch *scratch = call->scratch;
    if (!scratch)
        return;
    while (scratch->current->start > mark)
        scratch->current = scratch->current->previous;
    scratch->top = mark;
}
