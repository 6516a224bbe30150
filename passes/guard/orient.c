/* passes/guard/orient.c: hand the fast function views whose last axis has stride 1, the only kind
 * that MLIR's vector accesses take.
 *
 *   strided<[1, ?]>, A[%i, %j]    =>    strided<[?, 1]>, A[%j, %i]
 *   strided<[?, 2]>, A[%i, %j]    =>    strided<[?, 2, 1]>, A[%i, %j, 0]
 *
 * Every access names the same element as before. */
#include "passes/guard/guard.h"
#include "passes/normalize/normalize.h"

enum { AS_IT_IS = -2, NEW_AXIS = -1 };

/* The axis to move to the end, or one of the two above. */
static int choose_last_axis(const Value *arg) {
    int64_t strides[MAX_RANK], offset;
    int rank = arg->type->rank;
    if (!type_strides(arg->type, strides, &offset) || !rank || rank == MAX_RANK ||
        strides[rank - 1] == 1)
        return AS_IT_IS;
    for (const Use *use = arg->uses; use; use = use->next)
        if ((use->op->kind != OP_AFFINE_LOAD && use->op->kind != OP_AFFINE_STORE) ||
            op_attr(use->op, ATTR_CHECKED))
            return AS_IT_IS; /* a fault must name the user's own subscripts */
    for (int axis = rank - 2; axis >= 0; axis--)
        if (strides[axis] == 1 && arg->type->shape[axis] != 1)
            return axis;
    return NEW_AXIS;
}

/* The old axis that each new one is: reversed, if that brings `last` to the end. */
static IntList new_axes(Context *ctx, int rank, int last) {
    IntList axes = {0};
    for (int i = 0; i < rank; i++)
        if ((last ? i : rank - 1 - i) != last)
            LIST_PUSH(ctx, axes, last ? i : rank - 1 - i);
    LIST_PUSH(ctx, axes, last);
    return axes;
}

static Aff known_or(int64_t known, Value *otherwise) {
    return known == DYNAMIC ? aff_var(otherwise) : aff_const(known);
}

static Value *build_view(Builder *b, Value *memref, IntList axes) {
    const Type *old = memref->type;
    int64_t old_strides[MAX_RANK], offset;
    type_strides(old, old_strides, &offset);
    const Op *layout = build_strided_metadata(b, memref);
    AffList sizes = {0}, strides = {0};
    for (int i = 0; i < axes.count; i++) {
        int axis = (int)axes.at[i];
        LIST_PUSH(b->ctx, sizes,
                  axis == NEW_AXIS ? aff_const(1)
                                   : known_or(old->shape[axis], op_result(layout, 2 + axis)));
        LIST_PUSH(b->ctx, strides,
                  axis == NEW_AXIS
                      ? aff_const(1)
                      : known_or(old_strides[axis], op_result(layout, 2 + old->rank + axis)));
    }
    return build_reinterpretation(b, op_result(layout, 0), known_or(offset, op_result(layout, 1)),
                                  sizes, strides);
}

static void orient(Op *call, Value *arg, int last) {
    Builder b = builder_before(call);
    IntList axes = new_axes(b.ctx, arg->type->rank, last);
    Value *view = build_view(&b, op_operand(call, arg->index), axes);
    op_set_operand(call, arg->index, view);
    arg->type = view->type;
    OpList accesses = {0};
    for (const Use *use = arg->uses; use; use = use->next)
        LIST_PUSH(b.ctx, accesses, use->op);
    for (int i = 0; i < accesses.count; i++) {
        AffList old = op_affs(accesses.at[i]), subscripts = {0};
        for (int j = 0; j < axes.count; j++)
            LIST_PUSH(b.ctx, subscripts,
                      axes.at[j] == NEW_AXIS ? aff_const(0) : old.at[axes.at[j]]);
        op_set_affs(accesses.at[i], subscripts);
    }
}

void orient_arguments(Op *fast, Op *call) {
    ValueList args = op_body(fast)->args;
    int *last = NEW_ARRAY(fast->ctx, int, args.count);
    for (int i = 0; i < args.count; i++)
        last[i] = args.at[i]->type->kind == TYPE_MEMREF ? choose_last_axis(args.at[i]) : AS_IT_IS;
    for (int i = 0; i < args.count; i++) {
        /* Arguments that may be one array must go on being subscripted alike. */
        const Attr *buffer = func_arg_attr(fast, i, ATTR_BUFFER);
        bool is_free = last[i] != AS_IT_IS;
        for (int j = 0; is_free && buffer && j < args.count; j++)
            is_free =
                last[j] == last[i] || !attr_equal(buffer, func_arg_attr(fast, j, ATTR_BUFFER));
        if (is_free)
            orient(call, args.at[i], last[i]);
    }
}
