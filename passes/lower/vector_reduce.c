/* passes/lower/vector_reduce.c: the rows of reductions, contractions, outer products and scans.
 *
 * A reduction runs across rows: each lane of the result adds up its own terms in index order, so
 * a contraction becomes broadcasts and whole-row arithmetic whatever its indexing maps are. */
#include "ir/linalg.h"
#include "passes/lower/rows.h"

/* An input, and the rows that have been made of it, by the index of their first element. */
typedef struct {
    View view;
    Value **rows;
} Input;

/* result[kept] = acc[kept] (+) the fold, over the reduced loops, of factor[0] (* factor[1]). */
typedef struct {
    Op *op;
    IntList extents, kept, reduced;
    Input factors[2], mask;
    Value *acc; /* may be NULL if the result is a scalar */
    bool adds_acc_last;
    int vector_loop;
    OpKind combiner;
} Fold;

static Input input_along(Value *vector, IntList loops) {
    return (Input){view_along(vector, loops),
                   NEW_ARRAY(vector->type->ctx, Value *, type_element_count(vector->type))};
}

static Value *input_row(Unroller *u, const Fold *fold, const Input *input, const int64_t *point) {
    int64_t index = view_index(&input->view, point);
    if (!input->rows[index])
        input->rows[index] =
            strided_row(u, input->view.vector, index, input->view.strides[fold->vector_loop],
                        fold->extents.at[fold->vector_loop]);
    return input->rows[index];
}

/* A contraction is a true reduction, so unless the bits must be kept it may use multiply-adds. */
static Value *build_fusable(Unroller *u, const Op *origin, OpKind kind, Value *lhs, Value *rhs) {
    Value *result = build_binary(&u->b, kind, lhs, rhs);
    if (origin->kind == OP_VECTOR_CONTRACT && (kind == OP_ADDF || kind == OP_MULF) &&
        u->job->optimize && u->job->fp != FP_STRICT)
        op_set_fastmath(result->op, FASTMATH_CONTRACT);
    return result;
}

static Value *build_term(Unroller *u, const Fold *fold, const int64_t *point) {
    const Type *element = type_lane(op_result(fold->op, 0)->type);
    Value *term = input_row(u, fold, &fold->factors[0], point);
    if (!fold->factors[1].rows)
        return term;
    term = build_conversion(&u->b, term, element, false);
    Value *other = input_row(u, fold, &fold->factors[1], point);
    other = build_conversion(&u->b, other, element, false);
    return build_fusable(u, fold->op, multiplier(element), term, other);
}

static IntList extents_of(const Fold *fold, IntList loops) {
    IntList extents = {0};
    for (int i = 0; i < loops.count; i++)
        LIST_PUSH(fold->op->ctx, extents, fold->extents.at[loops.at[i]]);
    return extents;
}

/* Sets those coordinates of `point` to entry `index` of their box. */
static void move_to(int64_t *point, IntList loops, IntList extents, int64_t index) {
    int64_t position[MAX_RANK];
    box_position(extents, index, position);
    for (int i = 0; i < loops.count; i++)
        point[loops.at[i]] = position[i];
}

static void fold_to_rows(Unroller *u, Fold *fold) {
    const Type *type = fold->acc->type;
    IntList reduced = extents_of(fold, fold->reduced);
    ValueList rows = rows_of(u, fold->acc);
    int64_t point[MAX_RANK] = {0};
    fold->vector_loop = (int)LIST_LAST(fold->kept);
    for (int row = 0; row < rows.count; row++) {
        move_to(point, fold->kept, type_shape(type), row * vector_lanes(type));
        Value *sum = fold->adds_acc_last ? build_float(&u->b, row_type(type), 0) : rows.at[row];
        for (int64_t step = 0; step < box_size(reduced); step++) {
            move_to(point, fold->reduced, reduced, step);
            Value *next =
                build_fusable(u, fold->op, fold->combiner, sum, build_term(u, fold, point));
            sum = u->mask ? build_select(&u->b, input_row(u, fold, &fold->mask, point), next, sum)
                          : next;
        }
        rows.at[row] = fold->adds_acc_last ? build_binary(&u->b, OP_ADDF, sum, rows.at[row]) : sum;
    }
    define_rows(u, op_result(fold->op, 0), rows);
}

static void fold_to_scalar(Unroller *u, Fold *fold) {
    Builder *b = &u->b;
    const Type *element = op_result(fold->op, 0)->type;
    Value *sum = fold->acc;
    int64_t point[MAX_RANK] = {0};
    fold->vector_loop = fold->extents.count - 1;
    for (int64_t at = 0; at < box_size(fold->extents); at += LIST_LAST(fold->extents)) {
        box_position(fold->extents, at, point);
        Value *term = build_term(u, fold, point);
        if (u->mask) {
            Value *nothing =
                build_uniform(b, term->type, combiner_identity(fold->combiner, element));
            term = build_select(b, input_row(u, fold, &fold->mask, point), term, nothing);
        }
        sum = build_vector_reduction(b, fold->combiner, sum ? VALUES(term, sum) : VALUES(term));
        op_set_fastmath(sum->op, op_fastmath(fold->op));
    }
    define_rows(u, op_result(fold->op, 0), VALUES(sum));
}

/* There is a step for each row of the result and each point that is reduced into it. */
static bool is_small_enough(const Fold *fold) {
    double steps = 1;
    int64_t vector_loop = fold->kept.count ? LIST_LAST(fold->kept) : fold->extents.count - 1;
    for (int loop = 0; loop < fold->extents.count; loop++)
        steps *= loop == vector_loop ? 1 : (double)fold->extents.at[loop];
    return check_unrolled_size(fold->op, steps);
}

static void unroll_fold(Unroller *u, Fold *fold) {
    Context *ctx = fold->op->ctx;
    fold->combiner = vector_combiner(fold->op, type_lane(op_result(fold->op, 0)->type));
    for (int loop = 0; loop < fold->extents.count; loop++)
        if (int_position(fold->kept, loop) < 0)
            LIST_PUSH(ctx, fold->reduced, loop);
    if (u->mask)
        fold->mask = input_along(u->mask, int_range(ctx, 0, fold->extents.count));
    if (!is_small_enough(fold))
        return;
    if (fold->kept.count)
        fold_to_rows(u, fold);
    else
        fold_to_scalar(u, fold);
}

IntList kept_axes(const Op *op) {
    IntList kept = {0};
    int rank = op->kind == OP_VECTOR_MULTI_REDUCTION ? op_operand(op, 0)->type->rank : 0;
    for (int axis = 0; axis < rank; axis++)
        if (int_position(op_ints_attr(op, "reduction_dims"), axis) < 0)
            LIST_PUSH(op->ctx, kept, axis);
    return kept;
}

/* vector.reduction and vector.multi_reduction. */
static void unroll_reduction(Unroller *u, Op *op) {
    Value *source = op_operand(op, 0);
    int rank = source->type->rank;
    Fold fold = {
        .op = op,
        .extents = rank ? type_shape(source->type) : INTS(1),
        .kept = kept_axes(op),
        .factors = {input_along(source, int_range(op->ctx, 0, rank))},
        .acc = op->operand_count > 1 ? op_operand(op, 1) : NULL,
    };
    unroll_fold(u, &fold);
}

/* Upstream peels batch loops, then the free loops of the left input, then those of the right. If
 * on the way what is left is a matrix times a vector, with the one reduction loop innermost, it
 * sums each dot product from zero and adds the accumulator last. */
bool adds_acc_last(const Op *contract) {
    IntList lhs = contract_loops(contract, 0), rhs = contract_loops(contract, 1);
    IntList kept = contract_loops(contract, 2);
    int64_t last_free = -1, reduced = -1;
    for (int i = 0; i < lhs.count; i++) {
        if (int_position(kept, lhs.at[i]) < 0)
            reduced = lhs.at[i];
        else if (int_position(rhs, lhs.at[i]) < 0)
            last_free = lhs.at[i];
    }
    for (int i = 0; i < rhs.count; i++)
        if (int_position(lhs, rhs.at[i]) < 0)
            last_free = rhs.at[i];
    return vector_combiner(contract, type_lane(op_result(contract, 0)->type)) == OP_ADDF &&
           contract_extents(contract).count == kept.count + 1 && last_free >= 0 &&
           last_free < reduced;
}

static void unroll_contract(Unroller *u, Op *op) {
    Fold fold = {
        .op = op,
        .extents = contract_extents(op),
        .kept = contract_loops(op, 2),
        .factors = {input_along(op_operand(op, 0), contract_loops(op, 0)),
                    input_along(op_operand(op, 1), contract_loops(op, 1))},
        .acc = op_operand(op, 2),
        .adds_acc_last = !u->mask && adds_acc_last(op),
    };
    unroll_fold(u, &fold);
}

static void unroll_outerproduct(Unroller *u, Op *op) {
    Builder *b = &u->b;
    const Type *type = op_result(op, 0)->type;
    OpKind combiner = vector_combiner(op, type->element);
    Value *lhs = op_operand(op, 0), *rhs = op_operand(op, 1);
    bool is_axpy = type->rank == 1;
    ValueList rows = {0};
    for (int64_t row = 0; row < row_count(type); row++) {
        Value *x = is_axpy ? lhs : build_broadcast(b, element_of(u, lhs, row), rhs->type);
        Value *y = is_axpy ? build_broadcast(b, rhs, type) : rhs;
        Value *acc = op->operand_count > 2 ? row_of(u, op_operand(op, 2), row) : NULL;
        bool is_fused = acc && combiner == OP_ADDF;
        Value *result = is_fused ? build_value(b, OP_VECTOR_FMA, VALUES(x, y, acc), acc->type)
                                 : build_binary(b, multiplier(type), x, y);
        if (acc && !is_fused)
            result = build_binary(b, combiner, result, acc);
        if (acc && u->mask)
            result = build_select(b, row_of(u, u->mask, row), result, acc);
        LIST_PUSH(op->ctx, rows, result);
    }
    define_rows(u, op_result(op, 0), rows);
}

/* Scans slices of the source, stacked along a new first axis, and then moves that axis back. */
static void unroll_scan(Unroller *u, Op *op) {
    Context *ctx = op->ctx;
    Value *source = op_operand(op, 0), *initial = op_operand(op, 1);
    const Type *type = source->type;
    int dim = (int)op_int_attr(op, "reduction_dim", 0);
    int lag = !op_int_attr(op, "inclusive", 0);
    OpKind combiner = vector_combiner(op, type->element);
    IntList slice_axes = {0}, stack_axes = INTS(dim), stack_shape = INTS(type->shape[dim]);
    for (int i = 0; i < type->rank; i++) {
        LIST_PUSH(ctx, slice_axes, i == dim ? -1 : i - (i > dim));
        if (i != dim || type->rank == 1) {
            LIST_PUSH(ctx, stack_axes, i == dim ? -1 : i);
            LIST_PUSH(ctx, stack_shape, i == dim ? 1 : type->shape[i]);
        }
    }
    View slice = view_along(source, slice_axes);
    int64_t stride = view_along(source, int_range(ctx, 0, type->rank)).strides[dim];
    ValueList running = lag ? rows_of(u, initial) : view_rows(u, &slice, initial->type),
              stack = {0};
    LIST_APPEND(ctx, stack, running);
    for (int64_t step = 1; step < type->shape[dim]; step++) {
        slice.offset = (step - lag) * stride;
        ValueList next = view_rows(u, &slice, initial->type);
        for (int i = 0; i < running.count; i++)
            running.at[i] = build_binary(&u->b, combiner, running.at[i], next.at[i]);
        LIST_APPEND(ctx, stack, running);
    }
    Value *stacked = vector_of_rows(u, type_vector(type->element, stack_shape), stack);
    View result = view_along(stacked, stack_axes);
    define_rows(u, op_result(op, 0), view_rows(u, &result, type));
    define_rows(u, op_result(op, 1), running);
}

bool unroll_reduction_op(Unroller *u, Op *op) {
    switch (op->kind) {
    case OP_VECTOR_REDUCTION:
    case OP_VECTOR_MULTI_REDUCTION:
        unroll_reduction(u, op);
        return true;
    case OP_VECTOR_CONTRACT:
        unroll_contract(u, op);
        return true;
    case OP_VECTOR_OUTERPRODUCT:
        unroll_outerproduct(u, op);
        return true;
    case OP_VECTOR_SCAN:
        unroll_scan(u, op);
        return true;
    default:
        return false;
    }
}
