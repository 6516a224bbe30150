/* codegen/alloc.c: memref.alloc, alloca, realloc, dealloc and get_global. */
#include "codegen/emit.h"

void fill_dynamic_sizes(const Emitter *e, Memref *memref, ValueList sizes) {
    for (int i = 0, next = 0; i < memref->type->rank; i++)
        if (!memref->sizes[i])
            memref->sizes[i] = value_of(e, sizes.at[next++]);
}

/* The layout map's value where subscript `axis` is 1 and the others are 0. */
static LLVMValueRef layout_at(Emitter *e, const Type *type, Parts symbols, int axis) {
    Parts inputs = {0};
    for (int i = 0; i < type->rank; i++)
        LIST_PUSH(e->ctx, inputs, const_i64(e, i == axis));
    LIST_APPEND(e->ctx, inputs, symbols);
    return evaluate_map(e, type->layout_map, inputs).at[0];
}

static void fill_layout(Emitter *e, Memref *memref, Parts symbols) {
    const Type *type = memref->type;
    int next = 0;
    if (type_has_identity_layout(type))
        fill_dense_strides(e, memref);
    if (!memref->offset)
        memref->offset = type->layout_map ? layout_at(e, type, symbols, -1) : symbols.at[next++];
    for (int i = 0; i < type->rank; i++)
        if (!memref->strides[i])
            memref->strides[i] = type->layout_map
                                     ? index_sub(e, layout_at(e, type, symbols, i), memref->offset)
                                     : symbols.at[next++];
}

LLVMValueRef sizes_are_sane(const Emitter *e, const Memref *memref) {
    /* In floating point, the product cannot wrap round. */
    LLVMValueRef bytes = LLVMConstReal(e->unit->f64, (double)type_byte_size(memref->type->element));
    LLVMValueRef ok = const_bool(e, true);
    for (int i = 0; i < memref->type->rank; i++) {
        ok = both(e, ok, compare_int(e, LLVMIntSGE, memref->sizes[i], 0));
        bytes =
            operate(e, LLVMFMul, bytes, LLVMBuildSIToFP(e->b, memref->sizes[i], e->unit->f64, ""));
    }
    return both(e, ok,
                LLVMBuildFCmp(e->b, LLVMRealULT, bytes, LLVMConstReal(e->unit->f64, 0x1p62), ""));
}

/* The bytes that hold every element, or -1, which no allocator grants. Negative strides may put
 * `*before` elements ahead of the aligned pointer. */
static LLVMValueRef bytes_needed(const Emitter *e, Memref *memref, LLVMValueRef *before) {
    LLVMValueRef ok = sizes_are_sane(e, memref), count;
    int64_t size = type_byte_size(memref->type->element);
    *before = const_i64(e, 0);
    if (type_has_identity_layout(memref->type)) {
        count = product_of(e, memref_sizes(memref));
    } else {
        LLVMTypeRef wide = int_type(e, 128);
        Span span = memref_span(e, memref, wide);
        LLVMValueRef start = index_add(e, span.start, resize_int(e, memref->offset, wide, true));
        LLVMValueRef is_behind = compare_int(e, LLVMIntSLT, start, 0);
        count = index_add(e, span.length, select_if(e, is_behind, LLVMConstNull(wide), start));
        ok = both(e, ok, compare_int(e, LLVMIntULT, count, INT64_MAX / size));
        count = resize_int(e, count, e->unit->i64, false);
        start = resize_int(e, start, e->unit->i64, false);
        *before = select_if(e, is_behind, LLVMBuildNeg(e->b, start, ""), *before);
    }
    return select_if(e, ok, index_mul(e, count, const_i64(e, size)), const_i64(e, -1));
}

static int64_t alignment_for(const Op *op, LLVMValueRef bytes) {
    int64_t size, natural = element_alignment(op_result(op, 0)->type->element);
    if (op->kind == OP_MEMREF_ALLOCA && (!is_const_int(bytes, &size) || size >= CACHE_LINE_BYTES))
        natural = CACHE_LINE_BYTES;
    int64_t asked = op_int_attr(op, "alignment", 0);
    return asked > natural && !(asked & (asked - 1)) ? asked : natural;
}

/* The operands from `first` on are the dynamic sizes, then the layout's symbols. */
static Memref allocate(Emitter *e, const Op *op, int first) {
    Memref memref = memref_from_type(e, op_result(op, 0)->type);
    fill_dynamic_sizes(e, &memref, op_operand_range(op, first, op->operand_count - first));
    for (int i = 0; i < memref.type->rank; i++)
        first += memref.type->shape[i] == DYNAMIC;
    fill_layout(e, &memref, values_of(e, op_operand_range(op, first, op->operand_count - first)));

    LLVMValueRef before, bytes = bytes_needed(e, &memref, &before), memory;
    int64_t alignment = alignment_for(op, bytes);
    if (op->kind == OP_MEMREF_ALLOCA) {
        memory = allocate_temporary(e, op_result(op, 0), bytes, alignment);
    } else {
        memory =
            call_c(e, "weft_alloc", e->unit->ptr, PARTS(e->call, bytes, const_i64(e, alignment)));
        mark_as_fresh(memory, alignment);
        memref.allocated = memory;
    }
    Parts values = {0};
    const char *format = arena_format(e->ctx, "%s cannot allocate %s", op_name(op),
                                      memref_format(e, &memref, &values));
    emit_check(e, is_allocated(e, memory), FAULT_MEMORY, format, values);
    memref.aligned = step_elements(e, memref.type->element, memory, before);
    bind_memref(e, op_result(op, 0), &memref);
    return memref;
}

static void deallocate(Emitter *e, const Value *memref) {
    LLVMValueRef freed =
        call_predicate(e, "weft_free", PARTS(e->call, memref_base(e, memref).allocated));
    emit_check(e, freed, FAULT_MEMORY,
               arena_format(e->ctx, "%s of memory that was already freed", op_name(e->op)),
               NO_PARTS);
}

static void reallocate(Emitter *e, const Op *op) {
    Memref old = memref_of(e, op_operand(op, 0)), fresh = allocate(e, op, 1);
    LLVMValueRef kept = index_min(e, old.sizes[0], fresh.sizes[0]);
    LLVMValueRef bytes = index_mul(e, kept, const_i64(e, type_byte_size(old.type->element)));
    LLVMBuildMemMove(e->b, fresh.aligned, 1, old.aligned, 1, bytes);
    deallocate(e, op_operand(op, 0));
}

static void get_global(Emitter *e, const Op *op) {
    Memref memref = memref_from_type(e, op_result(op, 0)->type);
    memref.aligned = global_for(e, symbol_lookup(op, op_attr(op, "name")->text));
    if (!type_has_identity_layout(memref.type))
        refuse_op(e, "a memref.global must have the identity layout");
    fill_dense_strides(e, &memref);
    bind_memref(e, op_result(op, 0), &memref);
}

/* An undefined memref is empty if its type allows, and else has memory, so that it is safe to use.
 */
static void define_memref(Emitter *e, const Op *op) {
    const Value *result = op_result(op, 0);
    if (result->type->rank == UNRANKED) {
        LLVMValueRef empty =
            LLVMConstNull(LLVMArrayType2(e->unit->i64, sizeof(Descriptor) / sizeof(int64_t) + 2));
        bind_unranked(e, result, (Described){const_i64(e, 1), const_data(e, empty)});
        return;
    }
    bind_zeros(e, op_results(op));
    Memref memref = memref_of(e, result);
    LLVMValueRef before, memory = allocate_checked(e, result, bytes_needed(e, &memref, &before));
    memref.aligned = step_elements(e, memref.type->element, memory, before);
    bind_memref(e, result, &memref);
}

bool emit_alloc_op(Emitter *e, const Op *op) {
    switch (op->kind) {
    case OP_POISON:
    case OP_UNDEF:
        define_memref(e, op);
        return true;
    case OP_MEMREF_ALLOC:
    case OP_MEMREF_ALLOCA:
        allocate(e, op, 0);
        return true;
    case OP_MEMREF_REALLOC:
        reallocate(e, op);
        return true;
    case OP_MEMREF_DEALLOC:
        deallocate(e, op_operand(op, 0));
        return true;
    case OP_MEMREF_GET_GLOBAL:
        get_global(e, op);
        return true;
    default:
        return false;
    }
}
