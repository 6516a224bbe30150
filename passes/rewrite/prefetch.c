/* passes/rewrite/prefetch.c: ask early for an array that comes from memory in one long stream.
 *
 *   affine.for %i = 0 to 67108864 step 16 {      affine.for %i = 0 to 67108864 step 16 {
 *     affine.vector_load %X[%i]            =>      affine.prefetch %X[%i + 512]
 *                                                  affine.vector_load %X[%i]
 *
 * The CPU's own prefetcher keeps memory busy only when it has several streams to follow. A prefetch
 * cannot fault, and changes no result. */
#include "passes/rewrite/edit.h"
#include "passes/rewrite/streams.h"

enum { DISTANCE = 2048 /* bytes */, MOST_STREAMS = 2 };

static void build_prefetches(Op *load, int64_t bytes) {
    Builder b = builder_before(load);
    Value *memref = access_memref(load);
    for (int64_t ahead = DISTANCE; ahead < DISTANCE + bytes; ahead += CACHE_LINE_BYTES) {
        AffList at = op_affs(load);
        LIST_LAST(at) = aff_plus(LIST_LAST(at), ahead / type_byte_size(memref->type->element));
        build_prefetch(&b, memref, at, INTO_L1);
    }
}

static bool prefetch(const Job *job, Op *loop) {
    OpList firsts = {0};
    Map seen = {0};
    FOR_EACH_OP(op, op_body(loop)) {
        if (op->kind != OP_AFFINE_VECTOR_LOAD || !is_beyond_caches(job, access_memref(op)) ||
            map_get(&seen, access_memref(op)))
            continue;
        if (!streamed_bytes(job, op) || firsts.count == MOST_STREAMS)
            return false;
        map_put(job->ctx, &seen, access_memref(op), op);
        LIST_PUSH(job->ctx, firsts, op);
    }
    for (int i = 0; i < firsts.count; i++)
        build_prefetches(firsts.at[i], streamed_bytes(job, firsts.at[i]));
    return firsts.count > 0;
}

bool pass_prefetch(const Job *job, Op *func) {
    return rewrite_each(job, op_collect(func, OP_AFFINE_FOR), prefetch);
}
