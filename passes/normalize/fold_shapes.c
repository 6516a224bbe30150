/* passes/normalize/fold_shapes.c: the rules of `simplify` that spread static shapes.
 *
 * An op whose result turns out to have a more static type is remade with that type, followed by a
 * cast to the old one. Users then look through the cast, and it dies. */
#include "passes/normalize/normalize.h"

static const Type *with_shape(const Type *memref, const int64_t *shape) {
    Type prototype = *memref;
    prototype.shape = shape;
    return type_intern(memref->ctx, &prototype);
}

static bool fold_alloc(Op *op) {
    const Type *type = op_result(op, 0)->type;
    if (!op->operand_count || !type_has_identity_layout(type))
        return false;
    int64_t shape[MAX_RANK], size;
    ValueList dynamic = {0};
    for (int i = 0, next = 0; i < type->rank; i++) {
        shape[i] = type->shape[i];
        Value *operand = shape[i] == DYNAMIC ? op_operand(op, next++) : NULL;
        if (operand && value_constant_int(operand, &size) && size >= 0 && size <= INT32_MAX)
            shape[i] = size;
        else if (operand)
            LIST_PUSH(op->ctx, dynamic, operand);
    }
    const Type *refined = with_shape(type, shape);
    if (refined == type || (!dynamic.count && type_element_count(refined) == DYNAMIC))
        return false;
    op_set_operands(op, dynamic);
    op_set_attr(op, "operandSegmentSizes", attr_ints(op->ctx, 32, INTS(dynamic.count, 0)));
    refine_type(op_result(op, 0), refined);
    return true;
}

/* A small buffer that lives within one iteration is an alloca, which does not hinder its loop. */
static bool move_to_stack(Op *alloc) {
    enum { LARGEST = 1 << 14 };
    Value *buffer = op_result(alloc, 0);
    int64_t count = type_element_count(buffer->type);
    if (alloc->kind != OP_MEMREF_ALLOC || op_parent(alloc)->kind != OP_AFFINE_FOR ||
        alloc->operand_count || count == DYNAMIC || count > LARGEST ||
        !releases_allocas(alloc->block))
        return false;
    Op *release = NULL;
    for (const Use *use = buffer->uses; use; use = use->next) {
        if (use->op->kind == OP_MEMREF_DEALLOC && use->op->block == alloc->block && !release)
            release = use->op;
        else if (!op_has(use->op, READS | WRITES) || op_has(use->op, VIEW) ||
                 (use == use->op->operands && op_has(use->op, WRITES) && !op_has(use->op, READS)))
            return false;
    }
    if (release)
        op_erase(release);
    alloc->kind = OP_MEMREF_ALLOCA;
    return true;
}

static Value *build_source_dim(Builder *b, const Op *view, int64_t axis) {
    return build_index(b, build_dim(b, op_operand(view, 0), (int)axis));
}

/* The size of a dynamic axis in terms of what the memref was made from, or NULL. */
static Value *build_given_size(Builder *b, const Value *memref, int axis) {
    const Op *op = memref->op;
    int earlier = 0;
    for (int i = 0; i < axis; i++)
        earlier += memref->type->shape[i] == DYNAMIC;
    switch (op ? op->kind : OP_COUNT) {
    case OP_MEMREF_ALLOC:
    case OP_MEMREF_ALLOCA:
        return op_operand(op, earlier);
    case OP_MEMREF_VIEW:
        return op_operand(op, 2 + earlier);
    case OP_MEMREF_REINTERPRET_CAST:
        return build_index(b, view_sizes(op).at[axis]);
    case OP_MEMREF_SUBVIEW:
        return earlier < op_segment(op, 2).count ? op_segment(op, 2).at[earlier] : NULL;
    case OP_MEMREF_TRANSPOSE:
        return build_source_dim(b, op, view_source_axes(op).at[axis]);
    case OP_MEMREF_CAST:
        return op_operand(op, 0)->type->rank > axis ? build_source_dim(b, op, axis) : NULL;
    default:
        return NULL;
    }
}

static bool fold_dim(Op *op) {
    Value *memref = strip_casts(op_operand(op, 0));
    int64_t axis;
    if (!value_constant_int(op_operand(op, 1), &axis) || axis < 0 || axis >= memref->type->rank)
        return false;
    Builder b = builder_before(op);
    Value *size = memref->type->shape[axis] != DYNAMIC
                      ? build_index(&b, aff_const(memref->type->shape[axis]))
                      : build_given_size(&b, memref, (int)axis);
    if (size)
        op_replace(op, VALUES(size));
    return size;
}

static bool replace_by_constant(Builder *b, Value *value, int64_t constant) {
    if (constant == DYNAMIC || !value->uses)
        return false;
    value_replace_uses(value, build_index(b, aff_const(constant)));
    return true;
}

static bool fold_metadata(Op *op) {
    const Type *type = op_operand(op, 0)->type;
    int64_t strides[MAX_RANK], offset;
    if (!type_strides(type, strides, &offset))
        return false;
    Builder b = builder_before(op);
    bool changed = replace_by_constant(&b, op_result(op, 1), offset);
    for (int i = 0; i < type->rank; i++) {
        changed |= replace_by_constant(&b, op_result(op, 2 + i), type->shape[i]);
        changed |= replace_by_constant(&b, op_result(op, 2 + type->rank + i), strides[i]);
    }
    return changed;
}

static bool has_constant_operand(const Op *op) {
    for (int i = 0; i < op->operand_count; i++)
        if (value_is(op_operand(op, i), OP_CONSTANT))
            return true;
    return false;
}

/* a * b + c, where any may be DYNAMIC. */
static int64_t static_fma(int64_t a, int64_t b, int64_t c) {
    int64_t result;
    if (!a || !b)
        return c;
    return a == DYNAMIC || b == DYNAMIC || c == DYNAMIC || __builtin_mul_overflow(a, b, &result) ||
                   __builtin_add_overflow(result, c, &result)
               ? DYNAMIC
               : result;
}

/* Upstream's verifier refuses what it can see to be out of bounds, and that must stay a fault. */
static bool is_plausible_slice(int64_t first, int64_t size, int64_t stride, int64_t limit) {
    if ((first != DYNAMIC && first < 0) || (size != DYNAMIC && size < 1) || !stride)
        return false;
    int64_t last = size == DYNAMIC ? DYNAMIC : static_fma(size - 1, stride, first);
    return (last == DYNAMIC || last >= 0) && (limit == DYNAMIC || (first < limit && last < limit));
}

static const Type *subview_type(const Op *op, const Type *source) {
    AffList offsets = view_offsets(op), sizes = view_sizes(op), steps = view_strides(op);
    int64_t given[MAX_RANK], shape[MAX_RANK], strides[MAX_RANK], offset;
    if (!type_strides(source, given, &offset))
        return NULL;
    for (int i = 0; i < source->rank; i++) {
        int64_t first = static_part(offsets.at[i]), step = static_part(steps.at[i]);
        if (!is_plausible_slice(first, static_part(sizes.at[i]), step, source->shape[i]))
            return NULL;
        offset = static_fma(first, given[i], offset);
        given[i] = static_fma(step, given[i], 0);
    }
    IntList axes = view_source_axes(op);
    for (int i = 0; i < axes.count; i++) {
        shape[i] = static_part(sizes.at[axes.at[i]]);
        strides[i] = given[axes.at[i]];
    }
    return type_with_strides(with_shape(op_result(op, 0)->type, shape), strides, offset);
}

static const Type *reinterpreted_type(const Op *op) {
    AffList sizes = view_sizes(op), steps = view_strides(op);
    int64_t shape[MAX_RANK], strides[MAX_RANK];
    for (int i = 0; i < sizes.count; i++) {
        shape[i] = static_part(sizes.at[i]);
        strides[i] = static_part(steps.at[i]);
        if (aff_is_const(sizes.at[i]) && shape[i] < 0)
            return NULL;
    }
    const Type *type = with_shape(op_result(op, 0)->type, shape);
    return type_with_strides(type, strides, static_part(view_offsets(op).at[0]));
}

static bool fold_slice(Op *op) {
    Value *source = strip_casts(op_operand(op, 0));
    if (source == op_operand(op, 0) && !has_constant_operand(op))
        return false;
    const Type *type =
        op->kind == OP_MEMREF_SUBVIEW ? subview_type(op, source->type) : reinterpreted_type(op);
    if (!type || !cast_only_forgets(type, op_result(op, 0)->type))
        return false;
    int operands_before = op->operand_count;
    bool is_uncast = source != op_operand(op, 0);
    AffList offsets = view_offsets(op), sizes = view_sizes(op), strides = view_strides(op);
    if (!affs_are_valid(offsets) || !affs_are_valid(sizes) || !affs_are_valid(strides))
        return false;
    op_set_operand(op, 0, source);
    view_set_slice(op, offsets, sizes, strides);
    refine_type(op_result(op, 0), type);
    return is_uncast || op->operand_count < operands_before;
}

static const Type *transposed_type(const Op *op, const Type *source) {
    int64_t given[MAX_RANK], shape[MAX_RANK], strides[MAX_RANK], offset;
    if (!type_strides(source, given, &offset))
        return NULL;
    IntList axes = view_source_axes(op);
    for (int i = 0; i < axes.count; i++) {
        shape[i] = source->shape[axes.at[i]];
        strides[i] = given[axes.at[i]];
    }
    return type_with_strides(with_shape(source, shape), strides, offset);
}

/* For expand_shape and collapse_shape, once both sides are static. */
static const Type *regrouped_type(const Op *op, const Type *source) {
    const Type *result = op_result(op, 0)->type;
    bool expands = op->kind == OP_MEMREF_EXPAND_SHAPE;
    if (!type_has_identity_layout(source) || !type_has_identity_layout(result) ||
        type_element_count(source) == DYNAMIC || !source->rank || !result->rank)
        return NULL;
    int64_t shape[MAX_RANK];
    AffList sizes = expands ? view_sizes(op) : (AffList){0};
    for (int i = 0; i < sizes.count; i++)
        if ((shape[i] = static_part(sizes.at[i])) < 0)
            return NULL;
    AttrList groups = op_attr(op, "reassociation")->items;
    for (int i = 0; i < groups.count; i++) {
        IntList group = attr_int_list(op->ctx, groups.at[i]);
        int64_t product = 1;
        for (int j = 0; j < group.count; j++)
            product = static_fma(product, (expands ? shape : source->shape)[group.at[j]], 0);
        if (!expands)
            shape[i] = product;
        else if (product != source->shape[i])
            return NULL;
    }
    return with_shape(result, shape);
}

static bool fold_reshaping(Op *op) {
    Value *source = strip_casts(op_operand(op, 0));
    if (source == op_operand(op, 0))
        return false;
    const Type *type = op->kind == OP_MEMREF_TRANSPOSE          ? transposed_type(op, source->type)
                       : op->kind == OP_MEMREF_ASSUME_ALIGNMENT ? source->type
                                                                : regrouped_type(op, source->type);
    if (!type || !cast_only_forgets(type, op_result(op, 0)->type))
        return false;
    if (op->kind == OP_MEMREF_EXPAND_SHAPE)
        op_set_attr(op, "static_output_shape", attr_ints(op->ctx, 64, type_shape(type)));
    op_set_operands(op, VALUES(source));
    refine_type(op_result(op, 0), type);
    return true;
}

static bool fold_cast(Op *op) {
    Value *source = strip_casts(op_operand(op, 0));
    const Type *type = op_result(op, 0)->type;
    if (source->type == type && source->op != op) {
        op_replace(op, VALUES(source));
        return true;
    }
    if (source == op_operand(op, 0) || !cast_only_forgets(source->type, type) || source->op == op)
        return false;
    op_set_operand(op, 0, source);
    return true;
}

static bool shapes_may_agree(const Type *a, const Type *b) {
    for (int i = 0; a->rank == b->rank && i < a->rank; i++)
        if (a->shape[i] != DYNAMIC && b->shape[i] != DYNAMIC && a->shape[i] != b->shape[i])
            return false;
    return a->rank == b->rank;
}

/* True if the op means the same, and stays valid, when its memrefs get more static types. */
static bool takes_any_layout(const Op *op) {
    if (op->kind == OP_MEMREF_COPY)
        return shapes_may_agree(strip_casts(op_operand(op, 0))->type,
                                strip_casts(op_operand(op, 1))->type);
    return (op_has(op, READS | WRITES) && !op->region_count && !op_has(op, VIEW | EFFECTS)) ||
           op->kind == OP_MEMREF_DEALLOC || op->kind == OP_MEMREF_RANK ||
           op->kind == OP_MEMREF_EXTRACT_STRIDED_METADATA ||
           op->kind == OP_MEMREF_EXTRACT_ALIGNED_POINTER_AS_INDEX ||
           (op->kind == OP_MEMREF_DIM && is_speculatable(op));
}

static bool bypass_casts(Op *op) {
    bool changed = false;
    bool stores_first = op->kind == OP_MEMREF_STORE || op->kind == OP_AFFINE_STORE;
    for (int i = stores_first; i < op->operand_count; i++) {
        Value *operand = op_operand(op, i);
        if (value_is(operand, OP_MEMREF_CAST) && strip_casts(operand) != operand &&
            takes_any_layout(op)) {
            op_set_operand(op, i, strip_casts(operand));
            changed = true;
        }
    }
    return changed;
}

bool fold_shapes(Op *op) {
    if (bypass_casts(op))
        return true;
    Builder b = builder_before(op);
    switch (op->kind) {
    case OP_MEMREF_ALLOC:
    case OP_MEMREF_ALLOCA:
        return fold_alloc(op) || move_to_stack(op);
    case OP_MEMREF_DIM:
        return fold_dim(op);
    case OP_MEMREF_RANK:
        return op_operand(op, 0)->type->rank != UNRANKED &&
               replace_by_constant(&b, op_result(op, 0), op_operand(op, 0)->type->rank);
    case OP_MEMREF_EXTRACT_STRIDED_METADATA:
        return fold_metadata(op);
    case OP_MEMREF_CAST:
        return fold_cast(op);
    case OP_MEMREF_SUBVIEW:
    case OP_MEMREF_REINTERPRET_CAST:
        return fold_slice(op);
    case OP_MEMREF_TRANSPOSE:
    case OP_MEMREF_ASSUME_ALIGNMENT:
    case OP_MEMREF_EXPAND_SHAPE:
    case OP_MEMREF_COLLAPSE_SHAPE:
        return fold_reshaping(op);
    default:
        return false;
    }
}
