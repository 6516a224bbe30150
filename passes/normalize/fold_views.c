/* passes/normalize/fold_views.c: access the memref itself, not a view of it.
 *
 *   affine.for %i = 0 to %n {                           affine.for %i = 0 to %n {
 *     %row = memref.subview %A[%i, 2] [1, 8] [1, 1]       affine.for %j = 0 to 8 {
 *     affine.for %j = 0 to 8 {                      =>      affine.store %x, %A[%i, %j + 2]
 *       affine.store %x, %row[%j]                         }
 *     }                                                 }
 *   }
 *
 * An access outside the view is a fault even if it is inside %A, and so is a view outside %A. Both
 * are ruled out first: by proof, or for a view that is made inside a loop, by a test before it. */
#include "passes/normalize/assume.h"

static AffList zeros(Context *ctx, int count) {
    return (AffList){NEW_ARRAY(ctx, Aff, count), count, count};
}

static bool through_subview(const Op *view, AffList subscripts, AffList *result) {
    AffList strides = view_strides(view);
    IntList axes = view_source_axes(view);
    *result = view_offsets(view);
    for (int i = 0; i < axes.count; i++) {
        Aff stride = strides.at[axes.at[i]], *subscript = &result->at[axes.at[i]];
        if (!aff_is_const(stride))
            return false;
        *subscript = aff_add(*subscript, aff_scale(subscripts.at[i], stride.constant));
    }
    return true;
}

/* A view of a flat buffer, such as a pointer to one row. */
static bool through_reinterpretation(const Op *view, AffList subscripts, AffList *result) {
    const Type *source = op_operand(view, 0)->type;
    if (source->rank != 1 || !type_has_identity_layout(source))
        return false;
    AffList strides = view_strides(view);
    *result = view_offsets(view);
    for (int i = 0; i < strides.count; i++)
        result->at[0] = aff_add(
            result->at[0], aff_binary(view->ctx, ATOM_PRODUCT, subscripts.at[i], strides.at[i]));
    return true;
}

static bool through_expansion(const Op *view, AffList subscripts, AffList *result) {
    const int64_t *shape = op_result(view, 0)->type->shape;
    AttrList groups = op_attr(view, "reassociation")->items;
    *result = zeros(view->ctx, groups.count);
    for (int i = 0; i < groups.count; i++) {
        IntList group = attr_int_list(view->ctx, groups.at[i]);
        for (int j = 0; j < group.count; j++) {
            if (j && shape[group.at[j]] == DYNAMIC)
                return false;
            result->at[i] = aff_add(aff_scale(result->at[i], j ? shape[group.at[j]] : 0),
                                    subscripts.at[group.at[j]]);
        }
    }
    return true;
}

/* Only axes of size 1 can be collapsed with no division in the subscripts. */
static bool through_collapse(const Op *view, AffList subscripts, AffList *result) {
    const Type *source = op_operand(view, 0)->type;
    AttrList groups = op_attr(view, "reassociation")->items;
    *result = zeros(view->ctx, source->rank);
    for (int i = 0; i < groups.count; i++) {
        IntList group = attr_int_list(view->ctx, groups.at[i]);
        int64_t wide = -1;
        for (int j = 0; j < group.count; j++) {
            if (source->shape[group.at[j]] != 1 && wide >= 0)
                return false;
            wide = source->shape[group.at[j]] != 1 ? group.at[j] : wide;
        }
        result->at[wide >= 0 ? wide : group.at[0]] = subscripts.at[i];
    }
    return true;
}

static bool source_subscripts(const Op *view, AffList subscripts, AffList *result) {
    switch (view->kind) {
    case OP_MEMREF_SUBVIEW:
        return through_subview(view, subscripts, result);
    case OP_MEMREF_REINTERPRET_CAST:
        return through_reinterpretation(view, subscripts, result);
    case OP_MEMREF_EXPAND_SHAPE:
        return through_expansion(view, subscripts, result);
    case OP_MEMREF_COLLAPSE_SHAPE:
        return through_collapse(view, subscripts, result);
    case OP_MEMREF_TRANSPOSE: {
        IntList axes = view_source_axes(view);
        *result = zeros(view->ctx, axes.count);
        for (int i = 0; i < axes.count; i++)
            result->at[axes.at[i]] = subscripts.at[i];
        return true;
    }
    case OP_MEMREF_ASSUME_ALIGNMENT:
        *result = subscripts;
        return true;
    default:
        return false;
    }
}

typedef struct {
    Op *op;
    AffList subscripts;
    IntList dims; /* as in LaneAccess */
} Edit;

static AffList advance(Context *ctx, AffList subscripts, int64_t dim, int64_t distance) {
    AffList moved = {0};
    LIST_APPEND(ctx, moved, subscripts);
    if (dim >= 0)
        moved.at[dim] = aff_plus(moved.at[dim], distance);
    return moved;
}

static bool has_unit_last_stride(const Type *memref) {
    int64_t strides[MAX_RANK], offset;
    return memref->rank > 0 && type_strides(memref, strides, &offset) &&
           strides[memref->rank - 1] == 1;
}

/* Finds the axis of the source that each axis of a vector steps along. Only a transfer can say
 * which; other accesses take the last ones. */
static bool find_dims(const Op *view, const LaneAccess *access, Edit *edit) {
    Context *ctx = view->ctx;
    bool is_fixed = op_is_affine_access(edit->op);
    for (int axis = 0; axis < access->dims.count; axis++) {
        AffList next;
        source_subscripts(view, advance(ctx, access->subscripts, access->dims.at[axis], 1), &next);
        int dim = next.count - 1;
        while (dim >= 0 && !affs_equal(next, advance(ctx, edit->subscripts, dim, 1)))
            dim--;
        if (access->dims.at[axis] >= 0 && (dim < 0 || int_position(edit->dims, dim) >= 0))
            return false;
        if (is_fixed && dim != next.count - access->dims.count + axis)
            return false;
        LIST_PUSH(ctx, edit->dims, dim);
    }
    return !is_fixed || !access->dims.count || has_unit_last_stride(op_operand(view, 0)->type);
}

static AffList last_lane(const Value *data, AffList subscripts, IntList dims) {
    for (int axis = 0; axis < dims.count; axis++)
        subscripts =
            advance(data->type->ctx, subscripts, dims.at[axis], data->type->shape[axis] - 1);
    return subscripts;
}

static bool plan_edit(Assumptions *as, Op *view, Op *user, Edit *edit) {
    LaneAccess access;
    *edit = (Edit){.op = user};
    if (!read_box_access(user, &access) || access.mask || access.clipped ||
        !source_subscripts(view, access.subscripts, &edit->subscripts) ||
        !affs_are_valid(edit->subscripts) || !find_dims(view, &access, edit))
        return false;
    bool is_wide = type_element_count(access.data->type) > 1;
    if (!is_wide && (view->kind == OP_MEMREF_TRANSPOSE || view->kind == OP_MEMREF_ASSUME_ALIGNMENT))
        return true; /* the source has the same bounds */
    bool is_trusted = view->kind == OP_MEMREF_REINTERPRET_CAST;
    AffList sizes = is_trusted ? view_sizes(view) : memref_sizes(op_result(view, 0));
    assume_in_bounds(as, user, access.subscripts, sizes);
    if (is_wide)
        assume_in_bounds(as, user, last_lane(access.data, access.subscripts, access.dims), sizes);
    if (is_trusted)
        assume_in_bounds(as, user, last_lane(access.data, edit->subscripts, edit->dims),
                         memref_sizes(op_operand(view, 0)));
    return true;
}

static void redirect_transfer(Edit edit, Value *source) {
    Builder b = builder_before(edit.op);
    bool reads = edit.op->result_count;
    ValueList operands = reads ? VALUES(source) : VALUES(op_operand(edit.op, 0), source);
    ValueList indices = build_indices(&b, edit.subscripts);
    LIST_APPEND(b.ctx, operands, indices);
    if (reads)
        LIST_PUSH(b.ctx, operands, op_segment(edit.op, 2).at[0]);
    Op *op = build_op(&b, edit.op->kind, operands, value_types(b.ctx, op_results(edit.op)));
    AffMap map = {.dim_count = indices.count};
    for (const int64_t *dim = edit.dims.at; dim < edit.dims.at + edit.dims.count; dim++)
        LIST_PUSH(b.ctx, map.results, *dim < 0 ? aff_const(0) : aff_dim(b.ctx, (int)*dim));
    op_set_segments(op, reads ? INTS(1, indices.count, 1, 0) : INTS(1, 1, indices.count, 0));
    op_set_attr(op, "permutation_map", attr_map(b.ctx, map));
    if (op_attr(edit.op, "in_bounds"))
        op_set_attr(op, "in_bounds", op_attr(edit.op, "in_bounds"));
    op_replace(edit.op, op_results(op));
}

static void apply_edit(Edit edit, const Op *view) {
    if (!op_is_affine_access(edit.op)) {
        redirect_transfer(edit, op_operand(view, 0));
        return;
    }
    op_set_operand(edit.op, op_has(edit.op, WRITES), op_operand(view, 0));
    op_set_affs(edit.op, edit.subscripts);
}

static OpList users_of(const Value *value) {
    OpList users = {0};
    for (const Use *use = value->uses; use; use = use->next)
        if (use->op->kind != OP_MEMREF_DIM || op_result(use->op, 0)->uses)
            LIST_PUSH(use->op->ctx, users, use->op);
    return users;
}

/* The view hinders the nest for as long as it is in it, so all of its uses must go. */
static bool fold_inner_view(Op *view) {
    Assumptions as = assumptions_for(view);
    OpList users = users_of(op_result(view, 0));
    Edit *edits = NEW_ARRAY(view->ctx, Edit, users.count);
    for (int i = 0; i < users.count; i++)
        if (!plan_edit(&as, view, users.at[i], &edits[i]))
            return false;
    AffList conditions = {0};
    if (view->kind == OP_MEMREF_SUBVIEW)
        conditions = subview_conditions(view, memref_sizes(op_operand(view, 0)));
    else if (is_plain_reinterpretation(view))
        conditions = view_sizes(view);
    else if (!is_speculatable(view))
        return false;
    for (int i = 0; i < conditions.count; i++)
        assume(&as, view, conditions.at[i]);
    if (!commit_assumptions(&as))
        return false;
    for (int i = 0; i < users.count; i++)
        apply_edit(edits[i], view);
    while (op_result(view, 0)->uses)
        op_erase(op_result(view, 0)->uses->op); /* a size that no one asked for */
    op_erase(view);
    return true;
}

/* Outside loops a view is as good as any other memref, and often better: it has more axes, or the
 * guard can compare its addresses. Folding pays where it shows exactly how two views overlap. */
static bool is_worth_folding(const Op *view) {
    if (view->kind == OP_MEMREF_REINTERPRET_CAST)
        return false;
    if (view->kind == OP_MEMREF_EXPAND_SHAPE) {
        const Type *type = op_result(view, 0)->type;
        int wide_axes = 0;
        for (int i = 0; i < type->rank; i++)
            wide_axes += type->shape[i] != 1;
        return wide_axes <= op_operand(view, 0)->type->rank;
    }
    return view->kind != OP_MEMREF_SUBVIEW || !op_segment(view, 1).count;
}

static bool fold_outer_view(Op *view) {
    if (!is_worth_folding(view))
        return false;
    bool changed = false;
    OpList users = users_of(op_result(view, 0));
    for (int i = 0; i < users.count; i++) {
        Assumptions none = {0};
        Edit edit;
        if (plan_edit(&none, view, users.at[i], &edit) && assumptions_are_proved(&none)) {
            apply_edit(edit, view);
            changed = true;
        }
    }
    return changed;
}

bool pass_fold_views(const Job *job, Op *func) {
    bool changed = false;
    OpList ops = all_ops(func);
    for (int i = ops.count - 1; i >= 0; i--) { /* a view of a view comes first */
        Op *op = ops.at[i];
        if (op_has(op, VIEW) && op->result_count == 1 && op->block)
            changed |= op_enclosing(op, OP_AFFINE_FOR) ? fold_inner_view(op) : fold_outer_view(op);
    }
    return tidy_up(job, func, changed);
}
