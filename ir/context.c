/* ir/context.c: the arena, the containers that live in it, and diagnostics. */
#include "ir/internal.h"

#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ALIGNMENT = 8,
    FIRST_CHUNK = 32 << 10,
    LARGEST_CHUNK = 4 << 20,
    RESERVE = 32 << 20, /* address space only, until it is needed */
};

struct Chunk {
    Chunk *next;
    char data[];
};

Context *context_create(void) {
    Context *ctx = calloc(1, sizeof *ctx);
    if (!ctx)
        return NULL;
    ctx->reserve = mmap(NULL, RESERVE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (ctx->reserve == MAP_FAILED) {
        free(ctx);
        return NULL;
    }
    ctx->chunk_size = FIRST_CHUNK;
    return ctx;
}

void context_destroy(Context *ctx) {
    if (!ctx)
        return;
    for (Chunk *chunk = ctx->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    munmap(ctx->reserve, RESERVE);
    free(ctx);
}

static char *add_chunk(Context *ctx, size_t size) {
    Chunk *chunk = size < SIZE_MAX / 2 ? calloc(1, sizeof *chunk + size) : NULL;
    if (!chunk)
        return NULL;
    chunk->next = ctx->chunks;
    ctx->chunks = chunk;
    return chunk->data;
}

static void *take_from_chunks(Context *ctx, size_t size) {
    if (size > ctx->chunk_size / 4)
        return add_chunk(ctx, size);
    size_t padded = (size + ALIGNMENT) / ALIGNMENT * ALIGNMENT; /* leaves ASan a gap to watch */
    if (padded > ctx->room) {
        size_t grown = ctx->chunk_size < LARGEST_CHUNK ? 2 * ctx->chunk_size : ctx->chunk_size;
        char *fresh = add_chunk(ctx, grown);
        if (!fresh)
            return NULL;
        ASAN_POISON_MEMORY_REGION(fresh, grown);
        ctx->cursor = fresh;
        ctx->room = ctx->chunk_size = grown;
    }
    char *memory = ctx->cursor;
    ctx->cursor += padded;
    ctx->room -= padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *arena_try_alloc(Context *ctx, size_t size) {
    void *memory = take_from_chunks(ctx, size);
    if (!memory && !ctx->out_of_memory) {
        ctx->out_of_memory = true;
        diag_error(ctx, (Loc){0}, "out of memory");
    }
    return memory;
}

void *arena_alloc(Context *ctx, size_t size) {
    void *memory = arena_try_alloc(ctx, size);
    if (memory)
        return memory;
    memory = ctx->reserve + ctx->reserve_used;
    ctx->reserve_used += (size + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    return memory;
}

ArenaMark arena_mark(const Context *ctx) { return (ArenaMark){ctx->cursor, ctx->room}; }

/* Working that has run into a new chunk stays, as does the error that memory ran out. */
void arena_rewind(Context *ctx, ArenaMark mark) {
    if (!mark.cursor || mark.cursor + mark.room != ctx->cursor + ctx->room || ctx->out_of_memory)
        return;
    size_t used = mark.room - ctx->room;
    ASAN_UNPOISON_MEMORY_REGION(mark.cursor, used);
    memset(mark.cursor, 0, used);
    ASAN_POISON_MEMORY_REGION(mark.cursor, used);
    ctx->cursor = mark.cursor;
    ctx->room = mark.room;
}

void *arena_copy(Context *ctx, const void *data, size_t size) {
    void *copy = arena_alloc(ctx, size);
    return size ? memcpy(copy, data, size) : copy;
}

const char *arena_vformat(Context *ctx, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    size_t size = (size_t)max64(vsnprintf(NULL, 0, format, args), 0) + 1;
    char *text = arena_alloc(ctx, size);
    (void)vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}

const char *arena_format(Context *ctx, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = arena_vformat(ctx, format, args);
    va_end(args);
    return text;
}

bool context_out_of_memory(const Context *ctx) { return ctx->out_of_memory; }

/* A container too large for the reserve stays as it is: the compilation has failed anyway. */
static void *alloc_container(Context *ctx, size_t size) {
    return size <= RESERVE / 32 ? arena_alloc(ctx, size) : arena_try_alloc(ctx, size);
}

void *list_reserve(Context *ctx, void *items, int *count, int *capacity, size_t item_size) {
    if (*count < *capacity)
        return items;
    int wanted = *count < 2 ? 2 * *count + 2 : 2 * *count;
    void *grown = alloc_container(ctx, (size_t)wanted * item_size);
    if (!grown) {
        --*count;
        return items;
    }
    *capacity = wanted;
    return *count ? memcpy(grown, items, (size_t)*count * item_size) : grown;
}

/* One open-addressed table serves Map, whose keys are their own hash, and the intern pools. */
struct MapEntry {
    uint64_t hash;
    const void *value;
};

static struct MapEntry *probe(const Map *map, uint64_t hash, Matches *matches, const void *key) {
    size_t mask = map->capacity - 1;
    for (size_t slot = (hash * 0x9E3779B97F4A7C15U) >> 32;; slot++) {
        struct MapEntry *entry = &map->entries[slot & mask];
        if (!entry->hash || (entry->hash == hash && (!matches || matches(entry->value, key))))
            return entry;
    }
}

static bool never_matches(const void *value, const void *key) {
    (void)value;
    (void)key;
    return false;
}

static void make_room(Context *ctx, Map *map) {
    if (4 * (map->count + 1) <= 3 * map->capacity)
        return;
    Map old = *map;
    size_t wanted = old.capacity ? 2 * old.capacity : 8;
    struct MapEntry *grown = alloc_container(ctx, wanted * sizeof *grown);
    if (!grown)
        return; /* a quarter of it is still free */
    *map = (Map){grown, old.count, wanted};
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].hash)
            *probe(map, old.entries[i].hash, never_matches, NULL) = old.entries[i];
}

static const void **slot_for(Context *ctx, Map *map, uint64_t hash, Matches *matches,
                             const void *key) {
    make_room(ctx, map);
    struct MapEntry *entry = probe(map, hash, matches, key);
    map->count += !entry->hash;
    entry->hash = hash;
    return &entry->value;
}

void *map_get(const Map *map, const void *key) {
    return map->count ? (void *)probe(map, (uintptr_t)key, NULL, NULL)->value : NULL;
}

void map_put(Context *ctx, Map *map, const void *key, const void *value) {
    *slot_for(ctx, map, (uintptr_t)key, NULL, NULL) = value;
}

const void **pool_slot(Context *ctx, Map *pool, uint64_t hash, Matches *matches, const void *key) {
    return slot_for(ctx, pool, hash | 1, matches, key);
}

uint64_t hash_bytes(uint64_t hash, const void *data, size_t size) {
    const unsigned char *bytes = data;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * 0x100000001B3U; /* FNV-1a */
    return hash;
}

typedef struct {
    size_t length;
    const char *text;
} Name;

static bool same_name(const void *value, const void *key) {
    const Name *a = value, *b = key;
    return a->length == b->length && (!a->length || !memcmp(a->text, b->text, a->length));
}

const char *intern(Context *ctx, const char *text, size_t length) {
    Name key = {length, text};
    const void **slot =
        pool_slot(ctx, &ctx->names, hash_bytes(HASH_SEED, text, length), same_name, &key);
    if (!*slot) {
        char *copy = arena_alloc(ctx, length + 1);
        key.text = length ? memcpy(copy, text, length) : copy;
        *slot = arena_copy(ctx, &key, sizeof key);
    }
    return ((const Name *)*slot)->text;
}

void context_set_source(Context *ctx, Source source) { ctx->source = source; }
Source context_source(const Context *ctx) { return ctx->source; }

PRINTF_LIKE(4, 0)
static void report(Context *ctx, Severity severity, Loc loc, const char *format, va_list args) {
    Diagnostic diagnostic = {severity, loc, arena_vformat(ctx, format, args), ctx->circumstance};
    LIST_PUSH(ctx, ctx->diagnostics, diagnostic);
    ctx->error_count += severity == DIAG_ERROR;
}

bool diag_error(Context *ctx, Loc loc, const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(ctx, DIAG_ERROR, loc, format, args);
    va_end(args);
    return false;
}

bool diag_note(Context *ctx, Loc loc, const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(ctx, DIAG_NOTE, loc, format, args);
    va_end(args);
    return false;
}

void diag_remark(Context *ctx, Loc loc, const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(ctx, DIAG_REMARK, loc, format, args);
    va_end(args);
}

void diag_qualify_remarks(Context *ctx, const char *circumstance) {
    ctx->circumstance = circumstance;
}
int diag_error_count(const Context *ctx) { return ctx->error_count; }
DiagnosticList diag_list(const Context *ctx) { return ctx->diagnostics; }
