/* passes/normalize/views.c: the operands, sizes and bounds of memref views, as expressions. */
#include "passes/normalize/normalize.h"

#include "passes/analysis/access.h"

static const char *const slice_attrs[] = {"static_offsets", "static_sizes", "static_strides"};

static AffList merge(const Op *view, const char *attr, ValueList operands) {
    IntList statics = op_ints_attr(view, attr);
    AffList merged = {0};
    for (int i = 0, next = 0; i < statics.count; i++)
        LIST_PUSH(view->ctx, merged,
                  statics.at[i] == DYNAMIC ? aff_of(operands.at[next++])
                                           : aff_const(statics.at[i]));
    return merged;
}

AffList view_offsets(const Op *view) { return merge(view, slice_attrs[0], op_segment(view, 1)); }
AffList view_strides(const Op *view) { return merge(view, slice_attrs[2], op_segment(view, 3)); }

AffList view_sizes(const Op *view) {
    if (view->kind != OP_MEMREF_EXPAND_SHAPE)
        return merge(view, slice_attrs[1], op_segment(view, 2));
    return merge(view, "static_output_shape", op_operand_range(view, 1, view->operand_count - 1));
}

void view_set_slice(Op *view, AffList offsets, AffList sizes, AffList strides) {
    Builder b = builder_before(view);
    const AffList lists[] = {offsets, sizes, strides};
    ValueList operands = op_operand_range(view, 0, 1);
    int64_t segments[4] = {1};
    for (int i = 0; i < COUNT_OF(lists); i++) {
        IntList statics = {0};
        for (int j = 0; j < lists[i].count; j++) {
            LIST_PUSH(b.ctx, statics, static_part(lists[i].at[j]));
            if (LIST_LAST(statics) != DYNAMIC)
                continue;
            Value *operand = build_index(&b, lists[i].at[j]);
            LIST_PUSH(b.ctx, operands, operand);
            segments[i + 1]++;
        }
        op_set_attr(view, slice_attrs[i], attr_ints(b.ctx, 64, statics));
    }
    op_set_attr(view, "operandSegmentSizes", attr_ints(b.ctx, 32, (IntList){segments, 4, 0}));
    op_set_operands(view, operands);
}

Value *build_reinterpretation(Builder *b, Value *source, Aff offset, AffList sizes,
                              AffList strides) {
    IntList shape = {0}, steps = {0};
    for (int i = 0; i < sizes.count; i++) {
        LIST_PUSH(b->ctx, shape, static_part(sizes.at[i]));
        LIST_PUSH(b->ctx, steps, static_part(strides.at[i]));
    }
    Type type = *type_memref(source->type->element, shape);
    type.space = source->type->space;
    Value *view = build_value(b, OP_MEMREF_REINTERPRET_CAST, VALUES(source),
                              type_with_strides(&type, steps.at, static_part(offset)));
    op_set_attr(view->op, ATTR_TRUSTED, attr_unit(b->ctx));
    view_set_slice(view->op, AT(offset), sizes, strides);
    return view;
}

IntList view_source_axes(const Op *view) {
    const Type *result = op_result(view, 0)->type;
    IntList axes = {0};
    if (view->kind == OP_MEMREF_TRANSPOSE) {
        AffList permutation = op_attr(view, "permutation")->map->results;
        for (int i = 0; i < permutation.count; i++)
            LIST_PUSH(view->ctx, axes, permutation.at[i].terms[0].position);
        return axes;
    }
    /* Which of several axes of size 1 was dropped makes no difference to any address. Matching from
     * the end keeps the last axis, along which vectors run. */
    IntList sizes = op_ints_attr(view, slice_attrs[1]);
    axes = (IntList){NEW_ARRAY(view->ctx, int64_t, result->rank), result->rank, 0};
    for (int axis = sizes.count - 1, wanted = result->rank - 1; axis >= 0 && wanted >= 0; axis--)
        if (sizes.at[axis] == result->shape[wanted] || axis == wanted)
            axes.at[wanted--] = axis;
    return axes;
}

static bool forgets(int64_t from, int64_t to) { return to == DYNAMIC || to == from; }

static bool has_dense_strides(const Type *memref, const int64_t *strides) {
    int64_t dense[MAX_RANK], offset;
    type_strides(type_memref(memref->element, type_shape(memref)), dense, &offset);
    for (int i = 0; i < memref->rank; i++)
        if (strides[i] == DYNAMIC || strides[i] != dense[i])
            return false;
    return true;
}

bool cast_only_forgets(const Type *from, const Type *to) {
    if (from == to || to->rank == UNRANKED)
        return true;
    int64_t had[MAX_RANK], has[MAX_RANK], had_offset, has_offset;
    if (from->rank != to->rank || !type_strides(from, had, &had_offset) ||
        !type_strides(to, has, &has_offset) || !forgets(had_offset, has_offset))
        return false;
    for (int i = 0; i < to->rank; i++)
        if (!forgets(from->shape[i], to->shape[i]) || !forgets(had[i], has[i]))
            return false;
    /* The identity layout says more than its strides do. */
    return !type_has_identity_layout(to) || type_has_identity_layout(from) ||
           has_dense_strides(from, had);
}

Value *strip_casts(Value *memref) {
    enum { LONGEST_CHAIN = 16 };
    for (int i = 0; i < LONGEST_CHAIN; i++)
        if (value_is(memref, OP_MEMREF_CAST) && is_speculatable(memref->op))
            memref = op_operand(memref->op, 0);
    return memref;
}

static bool is_small(Aff a) { return a.constant >= INT32_MIN && a.constant <= INT32_MAX; }

AffList subview_conditions(const Op *subview, AffList source_sizes) {
    Context *ctx = subview->ctx;
    AffList offsets = view_offsets(subview), sizes = view_sizes(subview);
    AffList strides = view_strides(subview), conditions = {0};
    for (int i = 0; i < offsets.count; i++) {
        Aff first = offsets.at[i], size = sizes.at[i], stride = strides.at[i];
        if (!aff_is_const(stride) || !is_small(first) || !is_small(size) || !is_small(stride)) {
            LIST_PUSH(ctx, conditions, aff_const(-1));
            continue;
        }
        Aff last = aff_add(first, aff_scale(aff_plus(size, -1), stride.constant));
        Aff limit = aff_plus(source_sizes.at[i], -1);
        LIST_PUSH(ctx, conditions, size);
        LIST_PUSH(ctx, conditions, first);
        LIST_PUSH(ctx, conditions, aff_sub(limit, first));
        LIST_PUSH(ctx, conditions, stride.constant < 0 ? last : aff_sub(limit, last));
    }
    return conditions;
}

/* Proofs need one name for one size, so a memref.dim that exists is moved up rather than copied. */
static Aff dynamic_size(Value *memref, int axis) {
    enum { USES_SEARCHED = 512 };
    Builder b = builder_at_definition(memref);
    const Use *use = memref->uses;
    for (int i = 0; use && i < USES_SEARCHED; i++, use = use->next) {
        Op *dim = use->op;
        if (dim->kind != OP_MEMREF_DIM || !aff_is(aff_of(op_operand(dim, 1)), axis))
            continue;
        op_insert(dim, b.block, b.before);
        b = builder_before(dim);
        op_set_operand(dim, 1, build_index(&b, aff_const(axis)));
        return aff_var(op_result(dim, 0));
    }
    return build_dim(&b, memref, axis);
}

AffList memref_sizes(Value *memref) {
    const Type *type = memref->type;
    AffList sizes = {0}, sliced = {0};
    IntList axes = {0};
    if (value_is(memref, OP_MEMREF_SUBVIEW)) {
        sliced = view_sizes(memref->op);
        axes = view_source_axes(memref->op);
    }
    for (int i = 0; i < type->rank; i++) {
        Aff size = type->shape[i] != DYNAMIC ? aff_const(type->shape[i])
                   : sliced.count            ? sliced.at[axes.at[i]]
                                             : dynamic_size(memref, i);
        LIST_PUSH(type->ctx, sizes, size);
    }
    return sizes;
}

void refine_type(Value *memref, const Type *type) {
    if (type == memref->type)
        return;
    Builder b = builder_at_definition(memref);
    Value *cast = build_value(&b, OP_MEMREF_CAST, NO_VALUES, memref->type);
    value_replace_uses(memref, cast);
    op_set_operands(cast->op, VALUES(memref));
    memref->type = type;
}

/* True if constants alone show the view to lie inside the allocation that it starts from. */
static bool is_statically_inside(const Op *view) {
    const Value *source = op_operand(view, 0);
    while (value_is(source, OP_MEMREF_REINTERPRET_CAST) || value_is(source, OP_MEMREF_SUBVIEW) ||
           value_is(source, OP_MEMREF_EXPAND_SHAPE) || value_is(source, OP_MEMREF_COLLAPSE_SHAPE))
        source = op_operand(source->op, 0);
    if (view->operand_count > 1 || !source->op || !op_has(source->op, ALLOCATES) ||
        !type_has_identity_layout(source->type))
        return false;
    IntList sizes = op_ints_attr(view, "static_sizes"),
            strides = op_ints_attr(view, "static_strides");
    int64_t last = op_ints_attr(view, "static_offsets").at[0], reach;
    for (int i = 0; i < sizes.count; i++)
        if (last < 0 || sizes.at[i] < 1 || strides.at[i] < 0 ||
            __builtin_mul_overflow(sizes.at[i] - 1, strides.at[i], &reach) ||
            __builtin_add_overflow(last, reach, &last))
            return false;
    return last >= 0 && last < type_element_count(source->type);
}

static bool has_known_extent(const Value *memref) {
    const Op *root = memref_root(memref)->op;
    return root && (op_has(root, ALLOCATES) || root->kind == OP_MEMREF_GET_GLOBAL ||
                    root->kind == OP_MEMREF_REALLOC);
}

void trust_reinterpretations(const Op *root) {
    WALK(op, root)
        if (op->kind == OP_MEMREF_REINTERPRET_CAST && !has_known_extent(op_operand(op, 0)))
            op_set_attr(op, ATTR_TRUSTED, attr_unit(op->ctx));
}

bool is_checked_reinterpretation(const Op *op) {
    return op->kind == OP_MEMREF_REINTERPRET_CAST && !op_attr(op, ATTR_TRUSTED) &&
           has_known_extent(op_operand(op, 0)) && !is_statically_inside(op);
}

bool is_plain_reinterpretation(const Op *op) {
    /* The identity layout says things of the strides that are checked when the op runs. */
    const Type *type = op_result(op, 0)->type;
    return op->kind == OP_MEMREF_REINTERPRET_CAST && !is_checked_reinterpretation(op) &&
           (type->is_strided || op->operand_count == 1);
}
