/* codegen/view.c: memrefs made from other memrefs, and questions about them.
 *
 * An access is checked against its own memref's sizes alone. So a view is checked, when it is made,
 * to lie inside its source. */
#include "codegen/emit.h"

static Parts mixed_values(const Emitter *e, IntList fixed, ValueList dynamic) {
    Parts values = {0};
    for (int i = 0, next = 0; i < fixed.count; i++)
        LIST_PUSH(e->ctx, values,
                  fixed.at[i] == DYNAMIC ? value_of(e, dynamic.at[next++])
                                         : const_i64(e, fixed.at[i]));
    return values;
}

typedef struct {
    Parts offsets, sizes, strides;
} Window;

static Window window_of(const Emitter *e, const Op *op) {
    return (Window){mixed_values(e, op_ints_attr(op, "static_offsets"), op_segment(op, 1)),
                    mixed_values(e, op_ints_attr(op, "static_sizes"), op_segment(op, 2)),
                    mixed_values(e, op_ints_attr(op, "static_strides"), op_segment(op, 3))};
}

static void check_window(Emitter *e, LLVMValueRef ok, const Window *window, Memref *source) {
    Parts values = {0};
    const char *offsets = list_format(e, window->offsets, ", ", &values);
    const char *sizes = list_format(e, window->sizes, ", ", &values);
    const char *strides = list_format(e, window->strides, ", ", &values);
    const char *format =
        arena_format(e->ctx, "%s [%s] [%s] [%s] is out of bounds of %s", op_name(e->op), offsets,
                     sizes, strides, memref_format(e, source, &values));
    emit_check(e, ok, FAULT_BOUNDS, format, values);
}

/* The result's type, over the source's memory. */
static Memref view_of(const Op *op, const Memref *source) {
    return (Memref){
        op_result(op, 0)->type, source->allocated, source->aligned, source->offset, {0}, {0}};
}

static LLVMValueRef widen(const Emitter *e, LLVMValueRef index) {
    return resize_int(e, index, int_type(e, 128), true);
}

static LLVMValueRef slice_fits(const Emitter *e, const Window *window, int axis,
                               LLVMValueRef extent) {
    LLVMValueRef first = window->offsets.at[axis], size = window->sizes.at[axis], ends_inside;
    if (window->strides.at[axis] == const_i64(e, 1)) {
        ends_inside = compare(e, LLVMIntULE, size, index_sub(e, extent, first));
    } else {
        LLVMValueRef steps = operate_int(e, LLVMSub, widen(e, size), 1);
        LLVMValueRef reach = index_mul(e, steps, widen(e, window->strides.at[axis]));
        LLVMValueRef last = index_add(e, reach, widen(e, first));
        ends_inside = compare(e, LLVMIntULT, last, widen(e, extent));
        ends_inside = both(e, ends_inside, compare_int(e, LLVMIntSGT, size, 0));
    }
    LLVMValueRef fits = both(e, ends_inside, compare(e, LLVMIntULT, first, extent));
    return either(e, fits, compare_int(e, LLVMIntEQ, size, 0));
}

static void subview(Emitter *e, const Op *op) {
    Memref source = memref_of(e, op_operand(op, 0)), view = view_of(op, &source);
    Window window = window_of(e, op);
    IntList static_sizes = op_ints_attr(op, "static_sizes");
    LLVMValueRef ok = const_bool(e, true);
    for (int i = 0, kept = 0; i < source.type->rank; i++) {
        if (needs_bounds_check(e))
            ok = both(e, ok, slice_fits(e, &window, i, source.sizes[i]));
        view.offset =
            index_add(e, view.offset, index_mul(e, window.offsets.at[i], source.strides[i]));
        int to_come = view.type->rank - kept;
        if (!to_come || (to_come < source.type->rank - i && static_sizes.at[i] == 1 &&
                         view.type->shape[kept] != 1))
            continue;
        view.sizes[kept] = window.sizes.at[i];
        view.strides[kept++] = index_mul(e, window.strides.at[i], source.strides[i]);
    }
    check_window(e, ok, &window, &source);
    bind_memref(e, op_result(op, 0), &view);
}

const Value *view_root(const Value *memref) {
    while (memref->op && !memref->index && op_has(memref->op, VIEW))
        memref = op_operand(memref->op, 0);
    return memref;
}

/* Only an allocation that this function can see has a known extent: others are trusted. */
static void check_reinterpreted(Emitter *e, const Memref *view, const Window *window) {
    const Value *root = view_root(op_operand(e->op, 0));
    if (!needs_bounds_check(e) || op_attr(e->op, ATTR_TRUSTED) || !root->op || !value_of(e, root) ||
        !(op_has(root->op, ALLOCATES) || value_is(root, OP_MEMREF_GET_GLOBAL) ||
          value_is(root, OP_MEMREF_REALLOC)) ||
        !type_has_identity_layout(root->type))
        return;
    Memref whole = memref_of(e, root);
    LLVMValueRef count = product_of(e, memref_sizes(&whole));
    LLVMValueRef room =
        widen(e, index_mul(e, count, const_i64(e, type_byte_size(root->type->element))));
    Span span = memref_span(e, view, int_type(e, 128));
    int64_t size = type_byte_size(view->type->element);
    LLVMValueRef start =
        operate_int(e, LLVMMul, index_add(e, span.start, widen(e, view->offset)), size);
    if (view->aligned != whole.aligned)
        start = index_add(
            e, start,
            widen(e, LLVMBuildPtrDiff2(e->b, e->unit->i8, view->aligned, whole.aligned, "")));
    LLVMValueRef end = index_add(e, start, operate_int(e, LLVMMul, span.length, size));
    LLVMValueRef ok = compare(e, LLVMIntSLE, end, room);
    ok = both(e, ok, compare_int(e, LLVMIntSGE, start, 0));
    check_window(e, either(e, ok, memref_is_empty(e, view)), window, &whole);
}

static void reinterpret_cast(Emitter *e, const Op *op) {
    Memref source = memref_base(e, op_operand(op, 0)), view = view_of(op, &source);
    Window window = window_of(e, op);
    view.offset = window.offsets.at[0];
    for (int i = 0; i < view.type->rank; i++) {
        view.sizes[i] = window.sizes.at[i];
        view.strides[i] = window.strides.at[i];
    }
    check_reinterpreted(e, &view, &window);
    bind_conforming(e, op_result(op, 0), view, "the result of memref.reinterpret_cast");
}

static LLVMValueRef dense_bytes(const Emitter *e, Memref *memref) {
    LLVMValueRef count = product_of(e, memref_sizes(memref));
    return index_mul(e, count, const_i64(e, type_byte_size(memref->type->element)));
}

/* The bytes after the last lane of a vector element, which no access touches. */
static int64_t last_padding(const Type *element) {
    if (element->kind != TYPE_VECTOR || !element->rank)
        return 0;
    int64_t lanes = element->shape[element->rank - 1];
    const Type *row = type_vector(element->element, INTS(lanes));
    return type_byte_size(row) - ceil_div(lanes * element->element->width, 8);
}

bool has_dense_rows(const Value *memref) {
    if (!value_is(memref, OP_VECTOR_TYPE_CAST) ||
        !type_is_scalar(op_operand(memref->op, 0)->type->element))
        return false;
    for (const Use *use = memref->uses; use; use = use->next)
        if (use->op->kind != OP_MEMREF_LOAD && use->op->kind != OP_MEMREF_STORE &&
            use->op->kind != OP_AFFINE_LOAD && use->op->kind != OP_AFFINE_STORE)
            return false;
    return memref->type->element->kind == TYPE_VECTOR;
}

/* memref.view and vector.type_cast: other elements in the same bytes, from byte `shift` on. */
static void retype(Emitter *e, const Op *op, LLVMValueRef shift, ValueList sizes) {
    Memref source = memref_of(e, op_operand(op, 0));
    Memref view = memref_from_type(e, op_result(op, 0)->type);
    fill_dynamic_sizes(e, &view, sizes);
    if (needs_bounds_check(e) && !has_dense_rows(op_result(op, 0))) {
        LLVMValueRef room = dense_bytes(e, &source), bytes = dense_bytes(e, &view);
        if (op->kind == OP_VECTOR_TYPE_CAST)
            bytes = index_sub(e, bytes, const_i64(e, last_padding(view.type->element)));
        LLVMValueRef ok = compare(e, LLVMIntULE, bytes, index_sub(e, room, shift));
        ok = both(e, ok, compare(e, LLVMIntULE, shift, room));
        ok = both(e, ok, sizes_are_sane(e, &view));
        Parts values = {0};
        const char *inner = memref_format(e, &view, &values);
        const char *at = list_format(e, PARTS(shift), "", &values);
        const char *format =
            arena_format(e->ctx, "%s of %s at byte %s is out of bounds of %s", op_name(op), inner,
                         at, memref_format(e, &source, &values));
        emit_check(e, ok, FAULT_BOUNDS, format, values);
    }
    view.allocated = source.allocated;
    view.aligned = byte_offset(
        e, step_elements(e, source.type->element, source.aligned, source.offset), shift);
    bind_memref(e, op_result(op, 0), &view);
}

static IntList reassociated(const Op *op, int group) {
    return attr_int_list(op->ctx, op_attr(op, "reassociation")->items.at[group]);
}

/* Older MLIR gives no output shape, and allows one dynamic size in a group. */
static void infer_expanded_sizes(const Emitter *e, const Op *op, const Memref *source,
                                 Memref *view) {
    for (int group = 0; group < source->type->rank; group++) {
        IntList axes = reassociated(op, group);
        LLVMValueRef known = const_i64(e, 1);
        for (int i = 0; i < axes.count; i++)
            if (view->sizes[axes.at[i]])
                known = index_mul(e, known, view->sizes[axes.at[i]]);
        for (int i = 0; i < axes.count; i++)
            if (!view->sizes[axes.at[i]])
                view->sizes[axes.at[i]] = operate(e, LLVMUDiv, source->sizes[group],
                                                  index_max(e, known, const_i64(e, 1)));
    }
}

static void expand_shape(Emitter *e, const Op *op) {
    Memref source = memref_of(e, op_operand(op, 0)), view = view_of(op, &source);
    Parts given = mixed_values(
        e, op->operand_count > 1 ? op_ints_attr(op, "static_output_shape") : (IntList){0},
        op_operand_range(op, 1, op->operand_count - 1));
    for (int i = 0; i < view.type->rank; i++) {
        int64_t size = view.type->shape[i];
        view.sizes[i] = size != DYNAMIC ? const_i64(e, size) : i < given.count ? given.at[i] : NULL;
        view.strides[i] = const_i64(e, 1);
    }
    infer_expanded_sizes(e, op, &source, &view);
    LLVMValueRef ok = sizes_are_sane(e, &view);
    for (int group = 0; group < source.type->rank; group++) {
        IntList axes = reassociated(op, group);
        LLVMValueRef count = const_i64(e, 1);
        for (int i = axes.count - 1; i >= 0; i--) {
            view.strides[axes.at[i]] = index_mul(e, count, source.strides[group]);
            count = index_mul(e, count, view.sizes[axes.at[i]]);
        }
        ok = both(e, ok, compare(e, LLVMIntEQ, count, source.sizes[group]));
    }
    Parts values = {0};
    const char *from = memref_format(e, &source, &values), *to = memref_format(e, &view, &values);
    if (needs_bounds_check(e))
        emit_check(e, ok, FAULT_BOUNDS,
                   arena_format(e->ctx, "memref.expand_shape cannot make %s into %s", from, to),
                   values);
    bind_memref(e, op_result(op, 0), &view);
}

/* A group takes the stride of its innermost axis of more than one element. */
static void collapse_shape(Emitter *e, const Op *op) {
    Memref source = memref_of(e, op_operand(op, 0)), view = view_of(op, &source);
    LLVMValueRef ok = const_bool(e, true);
    for (int group = 0; group < view.type->rank; group++) {
        IntList axes = reassociated(op, group);
        LLVMValueRef count = source.sizes[LIST_LAST(axes)],
                     stride = source.strides[LIST_LAST(axes)];
        for (int i = axes.count - 2; i >= 0; i--) {
            LLVMValueRef size = source.sizes[axes.at[i]], own = source.strides[axes.at[i]];
            if (!type_has_identity_layout(source.type)) {
                LLVMValueRef is_unit = compare_int(e, LLVMIntEQ, size, 1);
                stride = select_if(e, compare_int(e, LLVMIntEQ, count, 1), own, stride);
                LLVMValueRef follows = compare(e, LLVMIntEQ, own, index_mul(e, stride, count));
                ok = both(e, ok, either(e, is_unit, follows));
            }
            count = index_mul(e, count, size);
        }
        view.sizes[group] = count;
        view.strides[group] = stride;
    }
    if (!is_all_ones(ok) && (!e->in_bounds || op_attr(op, ATTR_CHECKED)))
        emit_check(e, either(e, ok, memref_is_empty(e, &source)), FAULT_ARGUMENT,
                   "memref.collapse_shape of axes that are not contiguous", NO_PARTS);
    bind_memref(e, op_result(op, 0), &view);
}

static void transpose(Emitter *e, const Op *op) {
    Memref source = memref_of(e, op_operand(op, 0)), view = view_of(op, &source);
    const AffMap *permutation = op_attr(op, "permutation")->map;
    for (int i = 0; i < view.type->rank; i++) {
        int axis = permutation->results.at[i].terms[0].position;
        view.sizes[i] = source.sizes[axis];
        view.strides[i] = source.strides[axis];
    }
    bind_memref(e, op_result(op, 0), &view);
}

static bool is_cast_to_parts(const Op *op) {
    if (op->operand_count != 1 || op->result_count != 1)
        return false;
    const Type *from = op_operand(op, 0)->type, *to = op_result(op, 0)->type;
    return from->kind == TYPE_MEMREF && to->kind == TYPE_MEMREF && from->rank != UNRANKED &&
           from->element->kind == TYPE_COMPLEX && to->element == from->element->element &&
           to->rank == from->rank + 1;
}

/* Complex elements as floats, with a last axis for the two parts. */
static void cast_to_parts(Emitter *e, const Op *op) {
    Memref source = memref_of(e, op_operand(op, 0)), view = view_of(op, &source);
    LLVMValueRef two = const_i64(e, 2);
    view.offset = index_mul(e, source.offset, two);
    for (int i = 0; i < source.type->rank; i++) {
        view.sizes[i] = source.sizes[i];
        view.strides[i] = index_mul(e, source.strides[i], two);
    }
    view.sizes[source.type->rank] = two;
    view.strides[source.type->rank] = const_i64(e, 1);
    bind_conforming(e, op_result(op, 0), view, "a complex memref as its parts");
}

static void bind_described(Emitter *e, const Op *op, Described memref) {
    const Value *result = op_result(op, 0);
    int rank = result->type->rank;
    if (rank == UNRANKED) {
        bind_unranked(e, result, memref);
        return;
    }
    emit_check(e, compare_int(e, LLVMIntEQ, memref.rank, rank), FAULT_ARGUMENT,
               arena_format(e->ctx, "%s to rank %d of a memref of rank %%ld", op_name(op), rank),
               PARTS(memref.rank));
    read_value(e, result, memref.descriptor, arena_format(e->ctx, "the result of %s", op_name(op)));
}

static void cast(Emitter *e, const Op *op) {
    const Value *source = op_operand(op, 0), *result = op_result(op, 0);
    if (source->type->rank == UNRANKED) {
        bind_described(e, op, describe_memref(e, source));
    } else if (result->type->rank == UNRANKED) {
        LLVMValueRef rank = const_i64(e, source->type->rank);
        LLVMValueRef descriptor = allocate_checked(e, result, descriptor_bytes(e, rank));
        write_value(e, source, descriptor);
        bind_unranked(e, result, (Described){rank, descriptor});
    } else if (op->kind == OP_MEMREF_CAST) {
        bind_conforming(e, result, memref_of(e, source), "the source of memref.cast");
    } else {
        Memref same = memref_of(e, source);
        bind_memref(e, result, &same);
    }
}

static void reshape(Emitter *e, const Op *op) {
    Described source = describe_memref(e, op_operand(op, 0));
    Memref shape = memref_of(e, op_operand(op, 1));
    const Value *result = op_result(op, 0);
    bool is_ranked = result->type->rank != UNRANKED;
    LLVMValueRef bytes =
        descriptor_bytes(e, const_i64(e, is_ranked ? result->type->rank : MAX_RANK));
    Described view = {shape.sizes[0], allocate_checked(e, is_ranked ? NULL : result, bytes)};
    LLVMValueRef ok =
        call_predicate(e, "weft_reshape",
                       PARTS(source.rank, source.descriptor, view.rank, view.descriptor,
                             shape.aligned, const_i64(e, type_byte_size(shape.type->element))));
    emit_check(
        e, ok, FAULT_BOUNDS,
        "memref.reshape to a shape with another number of elements, or of a view that is not "
        "row-major",
        NO_PARTS);
    bind_described(e, op, view);
}

static LLVMValueRef rank_of(const Emitter *e, const Value *memref) {
    return memref->type->rank == UNRANKED ? describe_memref(e, memref).rank
                                          : const_i64(e, memref->type->rank);
}

static LLVMValueRef dim(Emitter *e, const Value *source, LLVMValueRef axis) {
    LLVMValueRef rank = rank_of(e, source);
    emit_check(e, compare(e, LLVMIntULT, axis, rank), FAULT_BOUNDS,
               "memref.dim of axis %ld of a memref of rank %ld", PARTS(axis, rank));
    if (source->type->rank == UNRANKED) {
        LLVMValueRef descriptor = describe_memref(e, source).descriptor;
        LLVMValueRef sizes = byte_offset(e, descriptor, const_i64(e, offsetof(Descriptor, dims)));
        const Type *index = type_index(e->ctx);
        return load_element(e, index, step_elements(e, index, sizes, axis));
    }
    Memref memref = memref_of(e, source);
    LLVMValueRef size = const_i64(e, 0);
    for (int i = 0; i < source->type->rank; i++)
        size = select_if(e, compare_int(e, LLVMIntEQ, axis, i), memref.sizes[i], size);
    return size;
}

bool emit_view_op(Emitter *e, const Op *op) {
    switch (op->kind) {
    case OP_MEMREF_SUBVIEW:
        subview(e, op);
        return true;
    case OP_MEMREF_REINTERPRET_CAST:
        reinterpret_cast(e, op);
        return true;
    case OP_MEMREF_VIEW:
        retype(e, op, operand_of(e, op, 1), op_operand_range(op, 2, op->operand_count - 2));
        return true;
    case OP_VECTOR_TYPE_CAST:
        retype(e, op, const_i64(e, 0), NO_VALUES);
        return true;
    case OP_MEMREF_EXPAND_SHAPE:
        expand_shape(e, op);
        return true;
    case OP_MEMREF_COLLAPSE_SHAPE:
        collapse_shape(e, op);
        return true;
    case OP_MEMREF_TRANSPOSE:
        transpose(e, op);
        return true;
    case OP_UNREALIZED_CONVERSION_CAST:
        if (is_cast_to_parts(op))
            cast_to_parts(e, op);
        return is_cast_to_parts(op);
    case OP_MEMREF_RESHAPE:
        reshape(e, op);
        return true;
    case OP_MEMREF_CAST:
    case OP_MEMREF_MEMORY_SPACE_CAST:
    case OP_MEMREF_ASSUME_ALIGNMENT:
        if (op->result_count)
            cast(e, op);
        return true;
    case OP_MEMREF_EXTRACT_STRIDED_METADATA:
        bind_parts(e, op_results(op), memref_fields(e, memref_of(e, op_operand(op, 0))));
        return true;
    case OP_MEMREF_EXTRACT_ALIGNED_POINTER_AS_INDEX:
        if (!op_attr(op, ATTR_TRUSTED))
            share_memref(e, op_operand(op, 0));
        bind_result(
            e, op,
            LLVMBuildPtrToInt(e->b, memref_base(e, op_operand(op, 0)).aligned, e->unit->i64, ""));
        return true;
    case OP_MEMREF_RANK:
        bind_result(e, op, rank_of(e, op_operand(op, 0)));
        return true;
    case OP_MEMREF_DIM:
        bind_result(e, op, dim(e, op_operand(op, 0), operand_of(e, op, 1)));
        return true;
    default:
        return false;
    }
}
