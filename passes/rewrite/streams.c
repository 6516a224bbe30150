/* passes/rewrite/streams.c: vector loops that sweep arrays too large for any cache. */
#include "passes/rewrite/streams.h"

enum { SHORTEST_RUN = 1024 /* bytes */ };

bool is_beyond_caches(const Job *job, const Value *memref) {
    int64_t count = type_element_count(memref->type);
    return job->tiny_tiles ||
           (count != DYNAMIC &&
            (double)count * (double)type_byte_size(memref->type->element) >= L3_BYTES);
}

int64_t streamed_bytes(const Job *job, Op *op) {
    const Op *loop = op_parent(op);
    if (loop->kind != OP_AFFINE_FOR || contains_loop(loop))
        return 0;
    Access access = {op, access_memref(op), .is_affine = true, .subscripts = op_affs(op)};
    int64_t stride = access_stride(&access, loop_iv(loop)), moved = 0;
    int64_t bytes = type_byte_size(access.memref->type->element);
    FOR_EACH_OP(other, op_body(loop))
        if (other->kind == op->kind && access_memref(other) == access.memref)
            moved += type_element_count(
                (op_has(op, WRITES) ? op_operand(other, 0) : op_result(other, 0))->type);
    double run = (double)stride * (double)bytes *
                 (double)facts_trip_count(facts_in(loop->block), loop_bounds(loop)).max;
    bool is_dense =
        stride > 0 && stride <= moved && moved % stride == 0 && moved / stride == loop_step(loop);
    return is_dense && (run >= SHORTEST_RUN || job->tiny_tiles) ? moved * bytes : 0;
}

void build_prefetch(Builder *b, Value *memref, AffList subscripts, Locality locality) {
    Op *prefetch = build_op(b, OP_AFFINE_PREFETCH, VALUES(memref), NO_TYPES);
    op_set_affs(prefetch, subscripts);
    op_set_attr(prefetch, "isWrite", attr_int(type_int(b->ctx, 1), false));
    op_set_attr(prefetch, "isDataCache", attr_int(type_int(b->ctx, 1), true));
    op_set_attr(prefetch, "localityHint", attr_int(type_int(b->ctx, 32), locality));
}
