/* codegen/masked.c: vector accesses under a mask. Only their active lanes must be in bounds. */
#include "codegen/address.h"

#include <llvm/Config/llvm-config.h>

/* The last two operands of each of these ops are a mask and a vector. */
typedef struct {
    Access access;
    const Type *element;
    LLVMValueRef mask;
    LLVMValueRef vector;  /* as stored: the lanes to write, or those to keep where none is read */
    LLVMValueRef offsets; /* of a gather or scatter, as i64; else NULL */
    int lanes;
} Masked;

static LLVMValueRef count_bits(const Emitter *e, const char *intrinsic, Parts args) {
    return resize_int(e, call_generic(e, intrinsic, args), e->unit->i64, false);
}

/* The common case, that all the lanes fit, needs no look at the mask. */
static void check_consecutive(Emitter *e, Masked *m, bool is_compressed) {
    Span span = span_from_access(e, &m->access);
    LLVMValueRef first = const_i64(e, 0), count = const_i64(e, m->lanes);
    LLVMValueRef all_fit = span_holds(e, span, first, count);
    if (is_all_ones(all_fit))
        return;
    LLVMBasicBlockRef at_edge = new_block(e, "edge"), done = new_block(e, "ok");
    LLVMBuildCondBr(e->b, all_fit, done, at_edge);
    enter_block(e, at_edge);
    LLVMValueRef bits = mask_bits(e, m->mask);
    if (is_compressed) {
        count = count_bits(e, "llvm.ctpop", PARTS(bits));
    } else {
        first = count_bits(e, "llvm.cttz", PARTS(bits, const_bool(e, false)));
        LLVMValueRef after = count_bits(e, "llvm.ctlz", PARTS(bits, const_bool(e, false)));
        count = index_sub(e, index_sub(e, count, after), first);
    }
    LLVMValueRef fits = span_holds(e, span, first, count);
    LLVMBasicBlockRef passed = begin_fault(e, either(e, fits, compare_int(e, LLVMIntEQ, bits, 0)));
    first = index_add(e, first, const_i64(e, e->window.first));
    LLVMValueRef last = operate_int(e, LLVMSub, index_add(e, first, count), 1);
    end_access_fault(e, passed, &m->access, " (lanes %ld to %ld)", PARTS(first, last));
    LLVMBuildBr(e->b, done);
    enter_block(e, done);
}

static void check_scattered(Emitter *e, Masked *m) {
    Span span = span_from_access(e, &m->access);
    LLVMValueRef places = operate(e, LLVMSub, m->offsets, splat(e, span.start, m->lanes));
    LLVMValueRef outside = compare(e, LLVMIntUGE, places, splat(e, span.length, m->lanes));
    outside = both(e, outside, m->mask);
    LLVMValueRef ok = no_lane_set(e, outside);
    if (is_all_ones(ok))
        return;
    LLVMBasicBlockRef passed = begin_fault(e, ok);
    LLVMValueRef lane =
        count_bits(e, "llvm.cttz", PARTS(mask_bits(e, outside), const_bool(e, false)));
    LLVMValueRef offset = LLVMBuildExtractElement(e->b, m->offsets, lane, "");
    lane = index_add(e, lane, const_i64(e, e->window.first));
    end_access_fault(e, passed, &m->access, " (lane %ld, at offset %ld)", PARTS(lane, offset));
}

/* `args` lack the alignment, which before LLVM 22 is an operand that follows the pointer. */
static LLVMValueRef call_masked(const Emitter *e, const char *name, const Masked *m, Parts args,
                                int pointer_at) {
    PartTypes overloads = PART_TYPES(LLVMTypeOf(m->vector), LLVMTypeOf(args.at[pointer_at]));
    int64_t alignment = element_alignment(m->element);
#if LLVM_VERSION_MAJOR < 22
    Parts aligned = {args.at, pointer_at + 1, 0};
    LIST_PUSH(e->ctx, aligned, const_i32(e, alignment));
    for (int i = pointer_at + 1; i < args.count; i++)
        LIST_PUSH(e->ctx, aligned, args.at[i]);
    return call_intrinsic(e, name, overloads, aligned);
#else
    LLVMValueRef call = call_intrinsic(e, name, overloads, args);
    add_attribute(call, pointer_at + 1, "align", (uint64_t)alignment);
    return call;
#endif
}

/* True if they are constants, or constants times one number. */
static bool is_strided(const Value *offsets) {
    return value_constant(offsets) ||
           (value_is(offsets, OP_MULI) && is_strided(op_operand(offsets->op, 0)) &&
            is_strided(op_operand(offsets->op, 1))) ||
           value_is(offsets, OP_VECTOR_BROADCAST);
}

/* An access for each lane beats a gather or scatter, which AMD's cores run from microcode. Only
 * AVX-512's repay that, where the offsets would have to be taken out of a register each time. */
static bool goes_lane_by_lane(const Emitter *e, const Masked *m) {
    return LLVMIsConstant(m->mask) &&
           (!e->unit->job->target.has_mask_registers || LLVMIsConstant(m->offsets) ||
            is_strided(op_operand(e->op, e->op->operand_count - 3)));
}

static bool is_live(const Emitter *e, const Masked *m, int lane) {
    return !LLVMIsNull(lane_of(e, m->mask, lane));
}

static LLVMValueRef lane_pointer(const Emitter *e, const Masked *m, LLVMValueRef base, int lane) {
    return step_elements(e, m->element, base, lane_of(e, m->offsets, lane));
}

/* Loads whole vectors from the lowest offset to the highest, and shuffles the lanes out of them.
 * NULL unless the offsets are constants that lie close together. */
static LLVMValueRef gather_by_shuffle(const Emitter *e, const Masked *m, LLVMValueRef base) {
    int64_t *offsets = NEW_ARRAY(e->ctx, int64_t, m->lanes), low = INT32_MAX, high = INT32_MIN;
    for (int i = 0; i < m->lanes; i++) {
        if (!LLVMIsConstant(m->offsets) || !is_const_int(lane_of(e, m->offsets, i), &offsets[i]) ||
            offsets[i] != (int32_t)offsets[i])
            return NULL;
        low = min64(low, offsets[i]);
        high = max64(high, offsets[i]);
    }
    int64_t length = high - low + 1, loads = ceil_div(length, m->lanes);
    if (length < m->lanes || loads > SHUFFLED_STRIDE)
        return NULL;
    /* The last load overlaps the one before it, so as to end at the highest offset. */
    int64_t last_start = (loads - 1) * m->lanes, overlap = loads * m->lanes - length;
    Parts vectors = {0};
    for (int64_t start = 0; start <= last_start; start += m->lanes) {
        LLVMValueRef at = const_i64(e, low + min64(start, length - m->lanes));
        LIST_PUSH(e->ctx, vectors,
                  load_from(e, LLVMTypeOf(m->vector), step_elements(e, m->element, base, at),
                            element_alignment(m->element)));
    }
    for (int i = 0; i < m->lanes; i++)
        offsets[i] += (offsets[i] - low >= last_start ? overlap : 0) - low;
    LLVMValueRef all = concat_lanes(e, vectors, (int)loads * m->lanes);
    return shuffle_lanes(e, all, all, (IntList){offsets, m->lanes, 0});
}

/* The step between the offsets, if it is short enough for a mask to skip the gaps; else 0. */
static int64_t short_stride(const Emitter *e, const Masked *m) {
    int64_t stride = 0, offset;
    if (!e->unit->job->target.has_mask_registers || !LLVMIsConstant(m->offsets) ||
        !is_const_int(lane_of(e, m->offsets, 1), &stride) || stride < 1 || stride > SHUFFLED_STRIDE)
        return 0;
    for (int i = 0; i < m->lanes; i++)
        if (!is_const_int(lane_of(e, m->offsets, i), &offset) || offset != i * stride)
            return 0;
    return stride;
}

/* Loads consecutive elements, of which those in the gaps are masked off. */
static LLVMValueRef gather_across_gaps(const Emitter *e, Masked m, LLVMValueRef base,
                                       int64_t stride) {
    IntList spread = {0}, picks = {0};
    for (int64_t i = 0; i < m.lanes * stride; i++)
        LIST_PUSH(e->ctx, spread, i % stride ? m.lanes : i / stride);
    for (int64_t i = 0; i < m.lanes; i++)
        LIST_PUSH(e->ctx, picks, i * stride);
    m.mask = shuffle_lanes(e, m.mask, LLVMConstNull(LLVMTypeOf(m.mask)), spread);
    m.vector = shuffle_lanes(e, m.vector, LLVMConstNull(LLVMTypeOf(m.vector)), spread);
    LLVMValueRef all = call_masked(e, "llvm.masked.load", &m, PARTS(base, m.mask, m.vector), 0);
    return shuffle_lanes(e, all, all, picks);
}

static LLVMValueRef gather(const Emitter *e, const Masked *m, LLVMValueRef base) {
    if (!goes_lane_by_lane(e, m)) {
        int64_t stride = short_stride(e, m);
        if (stride)
            return gather_across_gaps(e, *m, base, stride);
        LLVMValueRef pointers = step_elements(e, m->element, base, m->offsets);
        return call_masked(e, "llvm.masked.gather", m, PARTS(pointers, m->mask, m->vector), 0);
    }
    LLVMValueRef shuffled = is_all_ones(m->mask) ? gather_by_shuffle(e, m, base) : NULL;
    if (shuffled)
        return shuffled;
    Parts lanes = {0};
    for (int i = 0; i < m->lanes; i++)
        LIST_PUSH(e->ctx, lanes,
                  is_live(e, m, i)
                      ? load_from(e, storage_type(e, m->element), lane_pointer(e, m, base, i),
                                  element_alignment(m->element))
                      : lane_of(e, m->vector, i));
    return vector_of(e, lanes);
}

static void scatter(const Emitter *e, const Masked *m, LLVMValueRef base) {
    if (!goes_lane_by_lane(e, m)) {
        LLVMValueRef pointers = step_elements(e, m->element, base, m->offsets);
        call_masked(e, "llvm.masked.scatter", m, PARTS(m->vector, pointers, m->mask), 1);
        return;
    }
    for (int i = 0; i < m->lanes; i++) {
        if (!is_live(e, m, i))
            continue;
        LLVMValueRef pointer = lane_pointer(e, m, base, i);
        store_to(e, lane_of(e, m->vector, i), pointer, element_alignment(m->element));
    }
}

static LLVMValueRef read_lanes(const Emitter *e, const Masked *m, LLVMValueRef base) {
    if (m->offsets)
        return gather(e, m, base);
    if (is_all_ones(m->mask))
        return load_from(e, LLVMTypeOf(m->vector), base, element_alignment(m->element));
    Parts args = PARTS(base, m->mask, m->vector);
    if (e->op->kind == OP_VECTOR_EXPANDLOAD)
        return call_intrinsic(e, "llvm.masked.expandload", PART_TYPES(LLVMTypeOf(m->vector)), args);
    return call_masked(e, "llvm.masked.load", m, args, 0);
}

static void write_lanes(const Emitter *e, const Masked *m, LLVMValueRef base) {
    if (m->offsets)
        scatter(e, m, base);
    else if (is_all_ones(m->mask))
        store_to(e, m->vector, base, element_alignment(m->element));
    else if (e->op->kind == OP_VECTOR_COMPRESSSTORE)
        call_generic(e, "llvm.masked.compressstore", PARTS(m->vector, base, m->mask));
    else
        call_masked(e, "llvm.masked.store", m, PARTS(m->vector, base, m->mask), 1);
}

bool emit_masked_op(Emitter *e, const Op *op) {
    bool is_scattered = op->kind == OP_VECTOR_GATHER || op->kind == OP_VECTOR_SCATTER;
    bool is_compressed = op->kind == OP_VECTOR_EXPANDLOAD || op->kind == OP_VECTOR_COMPRESSSTORE;
    if (!is_scattered && !is_compressed && op->kind != OP_VECTOR_MASKEDLOAD &&
        op->kind != OP_VECTOR_MASKEDSTORE)
        return false;
    int last = op->operand_count - 1;
    Masked m = {.access = access_of(e, op), .mask = operand_of(e, op, last - 1)};
    m.element = m.access.memref.type->element;
    m.vector = to_storage(e, m.element, operand_of(e, op, last));
    m.lanes = lane_count(LLVMTypeOf(m.mask));
    if (is_scattered)
        m.offsets = resize_int(e, operand_of(e, op, last - 2), e->unit->i64, true);

    if (needs_bounds_check(e) && is_scattered)
        check_scattered(e, &m);
    else if (needs_bounds_check(e))
        check_consecutive(e, &m, is_compressed);
    LLVMValueRef base = access_pointer(e, &m.access);
    if (is_scattered && m.lanes == 1) {
        base = lane_pointer(e, &m, base, 0);
        m.offsets = NULL;
    }
    if (op->result_count)
        bind_result(e, op, from_storage(e, m.element, read_lanes(e, &m, base)));
    else
        write_lanes(e, &m, base);
    return true;
}
