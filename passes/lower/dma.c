/* passes/lower/dma.c: a DMA, of the affine or the memref dialect, becomes a copy loop.
 *
 *   affine.dma_start %A[%i], %B[0], %tag[0], %n  =>  scf.for %k = 0 to %n {
 *   affine.dma_wait %tag[0], %n                        %x = memref.load %A[%i + %k]
 *                                                      memref.store %x, %B[%k]
 *                                                    }
 *
 * A transfer may end at any time before the wait, so it may end at once. */
#include "passes/lower/lower.h"

/* One end of a DMA: a position in the row-major order of a memref's elements. */
typedef struct {
    Value *memref, *start;
    ValueList shape;
} Place;

/* The operands that subscript the memref at `*at`, which then moves past them. */
static ValueList take_subscripts(const Op *op, const char *map_name, int *at) {
    const AffMap *map = op->kind == OP_AFFINE_DMA_START ? op_attr(op, map_name)->map : NULL;
    int count = map ? affmap_input_count(map) : op_operand(op, *at)->type->rank;
    *at += 1 + count;
    return op_operand_range(op, *at - count, count);
}

static Place build_place(Builder *b, const Op *op, const char *map_name, int *at) {
    Place place = {.memref = op_operand(op, *at)};
    ValueList indices = take_subscripts(op, map_name, at);
    if (op->kind == OP_AFFINE_DMA_START)
        indices = build_indices(
            b, affmap_apply(b->ctx, op_attr(op, map_name)->map, affs_of(b->ctx, indices)));
    for (int i = 0; i < indices.count; i++)
        LIST_PUSH(b->ctx, place.shape, build_index(b, build_dim(b, place.memref, i)));
    place.start = build_linearized(b, indices, place.shape);
    return place;
}

static ValueList build_indices_at(Builder *b, const Place *place, Value *offset) {
    Value *linear = build_index_sum(b, place->start, offset);
    return build_delinearized(b, linear, place->shape, place->shape.count);
}

static int64_t memory_space(const Value *memref) {
    const Attr *space = memref->type->space;
    return space && space->kind == ATTR_INT ? space->integer : 0;
}

/* A stride applies to the end in the slower memory, which is the one with the lower number. */
static void build_copy_loop(Builder *b, const Op *op) {
    int at = 0;
    Place from = build_place(b, op, "src_map", &at);
    Place to = build_place(b, op, "dst_map", &at);
    Value *count = op->kind == OP_MEMREF_DMA_START ? op_operand(op, at++) : NULL;
    take_subscripts(op, "tag_map", &at);
    count = count ? count : op_operand(op, at++);

    Value *zero = build_index(b, aff_const(0));
    Value *one = build_index(b, aff_const(1));
    Op *loop = enter_scf_for(b, zero, count, one, NO_VALUES);
    Value *dense = op_body(loop)->args.at[0], *strided = dense;
    if (at < op->operand_count) {
        ValueList run = build_delinearized(b, dense, VALUES(op_operand(op, at + 1)), 2);
        strided = build_linearized(b, run, VALUES(op_operand(op, at)));
    }
    bool gathers = memory_space(from.memref) <= memory_space(to.memref);
    Value *element =
        build_memref_load(b, from.memref, build_indices_at(b, &from, gathers ? strided : dense));
    build_memref_store(b, element, to.memref, build_indices_at(b, &to, gathers ? dense : strided));
}

static bool starts_dma(const Op *op) {
    return op->kind == OP_AFFINE_DMA_START || op->kind == OP_MEMREF_DMA_START;
}

static bool is_dma(const Op *op) {
    return starts_dma(op) || op->kind == OP_AFFINE_DMA_WAIT || op->kind == OP_MEMREF_DMA_WAIT;
}

static void lower_dma(Op *op) {
    Builder b = builder_before(op);
    if (starts_dma(op))
        build_copy_loop(&b, op);
    op_erase(op);
}

bool pass_lower_dma(const Job *job, Op *func) {
    (void)job;
    return lower_each(func, is_dma, lower_dma);
}
