/* passes/rewrite/widen_memory.c: the vector form of a load or store, by its stride and mask. */
#include "passes/analysis/access.h"
#include "passes/analysis/indirect.h"
#include "passes/rewrite/lanes.h"

IntList lane_run(Context *ctx, int64_t first, int64_t count) {
    IntList lanes = {0};
    for (int64_t i = 0; i < count; i++)
        LIST_PUSH(ctx, lanes, first + i);
    return lanes;
}

Value *build_vector_shuffle(Builder *b, Value *low, Value *high, IntList picks) {
    const Type *type = type_vector(low->type->element, INTS(picks.count));
    Value *picked = build_value(b, OP_VECTOR_SHUFFLE, VALUES(low, high), type);
    op_set_attr(picked->op, "mask", attr_ints(b->ctx, 64, picks));
    return picked;
}

Value *build_concatenation(Builder *b, ValueList vectors) {
    if (vectors.count == 1)
        return vectors.at[0];
    int half = 1;
    while (2 * half < vectors.count)
        half *= 2;
    Value *low = build_concatenation(b, (ValueList){vectors.at, half, 0});
    Value *high = build_concatenation(b, (ValueList){vectors.at + half, vectors.count - half, 0});
    return build_vector_shuffle(b, low, high,
                                lane_run(b->ctx, 0, low->type->shape[0] + high->type->shape[0]));
}

Value *build_vector_load(Builder *b, int64_t width, Value *memref, AffList subscripts) {
    const Type *type = type_vector(memref->type->element, INTS(width));
    Value *vector = build_value(b, OP_AFFINE_VECTOR_LOAD, VALUES(memref), type);
    op_set_affs(vector->op, subscripts);
    return vector;
}

void build_vector_store(Builder *b, Value *vector, Value *memref, AffList subscripts) {
    op_set_affs(build_op(b, OP_AFFINE_VECTOR_STORE, VALUES(vector, memref), NO_TYPES), subscripts);
}

/* One that the type leaves open is asked for where the memref is defined. */
Value *build_stride(Builder *b, Value *memref, int axis) {
    int64_t strides[MAX_RANK], offset;
    type_strides(memref->type, strides, &offset);
    if (strides[axis] != DYNAMIC)
        return build_index(b, aff_const(strides[axis]));
    Builder early = memref->op ? builder_after(memref->op) : builder_before(memref->block->first);
    return op_result(build_strided_metadata(&early, memref), 2 + memref->type->rank + axis);
}

/* Each lane's distance from the first, in elements. */
static Value *build_offsets(const Lanes *lanes, Builder *b, const Access *access, int64_t stride) {
    const Type *index = type_index(b->ctx);
    if (stride != DYNAMIC)
        return build_ramp(lanes, b, index, stride);
    Value *step = build_int(b, index, 0);
    for (int axis = 0; axis < access->subscripts.count; axis++) {
        int64_t coeff = aff_coeff(access->subscripts.at[axis], loop_iv(lanes->loop));
        if (!coeff)
            continue;
        Value *own = build_stride(b, access->memref, axis);
        own = build_binary(b, OP_MULI, own, build_int(b, index, coeff));
        step = build_binary(b, OP_ADDI, step, own);
    }
    Value *numbers = build_ramp(lanes, b, index, 1);
    return build_binary(b, OP_MULI, numbers, build_splat(lanes, b, step));
}

/* True if the loop around the lanes may come back to the elements that they have just written. */
static bool is_revisited(const Lanes *lanes, const Op *access) {
    const Op *outer = op_parent(lanes->loop);
    bool moves = outer->kind == OP_AFFINE_FOR && !is_indirect(access) &&
                 affs_use(op_affs(access), loop_iv(outer));
    return (outer->kind == OP_AFFINE_FOR || outer->kind == OP_SCF_FOR) && !moves &&
           op_may_write(lanes->loop, access_memref(access), false);
}

/* True if a few short accesses beat a masked one. Without mask registers, masked stores are slow,
 * and narrow elements have no masked load. With them, a load still waits for a masked store whose
 * dead lanes it meets. And only a load of just what was stored need not wait for the cache. */
static bool is_short(const Lanes *lanes, const Op *access) {
    const Value *memref = access_memref(access);
    bool has_masks = lanes->job->target.has_mask_registers;
    if (op_has(access, WRITES))
        return !has_masks || op_reads(lanes->loop, memref);
    return is_revisited(lanes, access) || (!has_masks && type_byte_size(memref->type->element) < 4);
}

static Op *build_short(const Lanes *lanes, Builder *b, ValueList place, Value *stored) {
    if (stored) {
        ValueList operands = {0};
        LIST_PUSH(b->ctx, operands,
                  build_vector_shuffle(b, stored, stored, lane_run(b->ctx, 0, lanes->live)));
        LIST_APPEND(b->ctx, operands, place);
        return build_op(b, OP_VECTOR_STORE, operands, NO_TYPES);
    }
    const Type *type = type_vector(place.at[0]->type->element, INTS(lanes->live));
    Value *live = build_value(b, OP_VECTOR_LOAD, place, type);
    IntList picks = lane_run(b->ctx, 0, lanes->width);
    for (int64_t lane = lanes->live; lane < lanes->width; lane++)
        picks.at[lane] = lanes->live;
    return build_vector_shuffle(b, live, build_constant(b, attr_zero(type)), picks)->op;
}

Op *build_masked(const Lanes *lanes, Builder *b, const Op *access, ValueList place, Value *offsets,
                 Value *stored) {
    if (!offsets && lanes->mask && lanes->live && is_short(lanes, access))
        return build_short(lanes, b, place, stored);
    const Type *type = lanes_type(lanes, place.at[0]->type->element);
    if (offsets)
        LIST_PUSH(b->ctx, place, offsets);
    LIST_PUSH(b->ctx, place,
              lanes->mask ? lanes->mask : build_int(b, lanes_type(lanes, type_int(b->ctx, 1)), 1));
    LIST_PUSH(b->ctx, place, stored ? stored : build_constant(b, attr_zero(type)));
    if (stored)
        return build_op(b, offsets ? OP_VECTOR_SCATTER : OP_VECTOR_MASKEDSTORE, place, NO_TYPES);
    return build_op(b, offsets ? OP_VECTOR_GATHER : OP_VECTOR_MASKEDLOAD, place, TYPES(type));
}

static Op *widen_masked(const Lanes *lanes, Builder *b, const Access *access, Value *stored) {
    int64_t stride = access_stride(access, loop_iv(lanes->loop));
    ValueList place = {0};
    LIST_PUSH(b->ctx, place, access->memref);
    ValueList indices = build_indices(b, affs_mapped(b->ctx, access->subscripts, lanes->values));
    LIST_APPEND(b->ctx, place, indices);
    Value *offsets = stride == 1 ? NULL : build_offsets(lanes, b, access, stride);
    return build_masked(lanes, b, access->op, place, offsets, stored);
}

static bool needs_mask(const Lanes *lanes, const Access *access) {
    return lanes->mask && !(access->memref->op && op_attr(access->memref->op, PLAN_PADDED));
}

Value *widen_load(const Lanes *lanes, Builder *b, Op *load) {
    Access access = collect_accesses(load).at[0];
    Lanes read = lanes->readers ? *lanes->readers : *lanes;
    read.mask = read.reaches_back ? NULL : read.mask;
    if (access_stride(&access, loop_iv(lanes->loop)) != 1 || needs_mask(&read, &access))
        return op_result(widen_masked(&read, b, &access, NULL), 0);
    return build_vector_load(b, lanes->width, access.memref,
                             affs_mapped(b->ctx, access.subscripts, lanes->values));
}

/* Lanes that walk backwards are turned round, and stored from the last. */
static void store_backwards(const Lanes *lanes, Builder *b, const Access *access, Value *vector) {
    Value *iv = loop_iv(lanes->loop);
    AffList last =
        affs_replace(b->ctx, access->subscripts, iv, aff_plus(aff_var(iv), lanes->width - 1));
    IntList picks = {0};
    for (int64_t lane = lanes->width - 1; lane >= 0; lane--)
        LIST_PUSH(b->ctx, picks, lane);
    vector = build_vector_shuffle(b, vector, vector, picks);
    build_vector_store(b, vector, access->memref, affs_mapped(b->ctx, last, lanes->values));
}

void widen_store(const Lanes *lanes, Builder *b, Op *store, Value *vector) {
    Access access = collect_accesses(store).at[0];
    AffList subscripts = affs_mapped(b->ctx, access.subscripts, lanes->values);
    if (access_stride(&access, loop_iv(lanes->loop)) == -1 && !lanes->mask) {
        store_backwards(lanes, b, &access, vector);
        return;
    }
    if (access_stride(&access, loop_iv(lanes->loop)) != 1 ||
        (needs_mask(lanes, &access) && !lanes->reaches_back)) {
        widen_masked(lanes, b, &access, vector);
        return;
    }
    if (lanes->mask && lanes->reaches_back)
        vector = build_select(b, lanes->mask, vector,
                              build_vector_load(b, lanes->width, access.memref, subscripts));
    build_vector_store(b, vector, access.memref, subscripts);
}

/* One for each cache line, if the lanes follow each other; else just the first lane's. */
void widen_prefetch(const Lanes *lanes, Builder *b, Op *prefetch) {
    Value *iv = loop_iv(lanes->loop);
    Access access = {prefetch, access_memref(prefetch), .is_affine = true,
                     .subscripts = op_affs(prefetch)};
    int64_t step = access_stride(&access, iv) == 1
                       ? ceil_div(CACHE_LINE_BYTES, type_byte_size(access.memref->type->element))
                       : lanes->width;
    for (int64_t lane = 0; lane < lanes->width; lane += step) {
        AffList own = affs_replace(b->ctx, access.subscripts, iv, aff_plus(aff_var(iv), lane));
        op_set_affs(build_clone(b, prefetch, lanes->values),
                    affs_mapped(b->ctx, own, lanes->values));
    }
}
