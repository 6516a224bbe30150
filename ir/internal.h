/* ir/internal.h: the inside of a context, for the files of ir/ alone. */
#ifndef WEFT_IR_INTERNAL_H
#define WEFT_IR_INTERNAL_H

#include "ir/context.h"

typedef struct Chunk Chunk;

struct Context {
    Chunk *chunks;
    char *cursor, *reserve;
    size_t room, chunk_size, reserve_used;
    bool out_of_memory;

    Map names, types; /* intern pools */
    const struct Type *index_type;
    uint32_t value_count, symbol_suffix;

    Source source;
    DiagnosticList diagnostics;
    int error_count;
    const char *circumstance; /* of remarks */
};

#define HASH_SEED 0xCBF29CE484222325U
uint64_t hash_bytes(uint64_t hash, const void *data, size_t size);

/* The place of the pool's entry that matches `key`. If it holds NULL, the caller must fill it. */
typedef bool Matches(const void *entry, const void *key);
const void **pool_slot(Context *ctx, Map *pool, uint64_t hash, Matches *matches, const void *key);

#endif
