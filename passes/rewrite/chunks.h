/* passes/rewrite/chunks.h: runs a range in steps of several iterations, then its edge. Unrolling
 * and vectorising both do this, and differ in what they build for a step. */
#ifndef WEFT_PASSES_REWRITE_CHUNKS_H
#define WEFT_PASSES_REWRITE_CHUNKS_H

#include "passes/rewrite/edit.h"

/* Each of these takes the values that the loop carries, and returns their next ones. */
typedef struct Chunker Chunker;
struct Chunker {
    /* Builds `count` iterations from `start`: a full step, or an edge of known length. */
    ValueList (*exactly)(Chunker *self, Builder *b, Aff start, int64_t count, ValueList carried);
    /* Builds an edge of unknown length: fewer than `size` iterations, perhaps none. */
    ValueList (*fewer)(Chunker *self, Builder *b, Bounds rest, int64_t size, ValueList carried);
    const Op *loop; /* the original */
};

ValueList build_chunks(Chunker *chunker, Builder *b, Bounds bounds, int64_t size,
                       ValueList carried);
/* That `count` iterations from `start` all lie below the upper bounds. */
AffList step_fits(Context *ctx, Aff start, int64_t count, AffList upper);

#endif
