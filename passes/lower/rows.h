/* passes/lower/rows.h: a vector of any rank as a list of rows, each a vector of rank 1.
 *
 * Rows run along the last dimension and are listed in row-major order. A vector of rank 0 is one
 * row of one lane. An element's `index` is its place in the row-major order of the whole vector. */
#ifndef WEFT_PASSES_LOWER_ROWS_H
#define WEFT_PASSES_LOWER_ROWS_H

#include "ir/structured.h"
#include "passes/lower/lower.h"

typedef struct {
    const Job *job;
    Builder b;   /* just before the op that is being lowered */
    Value *mask; /* of the vector.mask around that op, or NULL */
    Map rows;    /* from a vector whose rank is not 1 to those of its rows that exist */
} Unroller;

static inline bool is_unrolled(const Type *t) { return t->kind == TYPE_VECTOR && t->rank != 1; }
const Type *row_type(const Type *vector);
int64_t row_count(const Type *vector);
/* Sets `position` to the coordinates of entry `index` in a box of that shape. */
void box_position(IntList shape, int64_t index, int64_t *position);
/* The coordinates of the row's first element. */
void row_position(const Type *vector, int64_t row, int64_t *position);
int64_t box_size(IntList shape);

/* Refuses an op that would take so many steps that compiling it might seem never to end. */
bool check_unrolled_size(const Op *op, double steps);

Value *row_of(Unroller *u, Value *vector, int64_t row);
ValueList rows_of(Unroller *u, Value *vector);
Value *element_of(Unroller *u, Value *vector, int64_t index);
/* Gives an op's result its rows; a scalar counts as its own row. */
void define_rows(Unroller *u, Value *result, ValueList rows);
/* A value that only stands for these rows, to be read by the functions here. */
Value *vector_of_rows(Unroller *u, const Type *type, ValueList rows);
/* The rows, put together into a real value. */
Value *build_whole(Builder *b, const Type *type, ValueList rows);

/* A vector seen through other axes: at `position` is its element offset + position . strides. */
typedef struct {
    Value *vector;
    int64_t offset, strides[MAX_RANK];
} View;
/* The view in which axis axes[i] is the vector's dimension i; a negative entry is left at 0. */
View view_along(Value *vector, IntList axes);
int64_t view_index(const View *view, const int64_t *position);
/* The `count` elements from `index` on, `stride` apart, as a row. */
Value *strided_row(Unroller *u, Value *vector, int64_t index, int64_t stride, int64_t count);
/* The rows of the vector of that type which holds what the view shows. */
ValueList view_rows(Unroller *u, const View *view, const Type *type);
/* 0, 1, ..., count - 1, from `first` on. */
IntList int_range(Context *ctx, int64_t first, int64_t count);

/* Ops on rows. A position is DYNAMIC where `dynamic` gives it. */
Value *build_broadcast(Builder *b, Value *scalar, const Type *vector);
Value *build_extract(Builder *b, Value *row, int64_t lane, Value *dynamic);
Value *build_insert(Builder *b, Value *scalar, Value *row, int64_t lane, Value *dynamic);
Value *build_shuffle_of(Builder *b, Value *first, Value *second, IntList picks);
Value *build_poison(Builder *b, const Type *type);

/* For each axis of a vector.transpose's operand, the axis of the result that it becomes. */
IntList transposed_axes(const Op *op);
/* The axes of its operand that a vector.reduction or multi_reduction does not reduce. */
IntList kept_axes(const Op *op);
/* True if a vector.contract sums its terms from zero, and only then adds its accumulator. */
bool adds_acc_last(const Op *contract);
static inline OpKind multiplier(const Type *type) {
    return type_is_float(type_lane(type)) ? OP_MULF : OP_MULI;
}
/* True for a vector.bitcast in which neither element's width is a multiple of the other's. */
bool lanes_straddle(const Op *bitcast);

/* Each of these defines the results of the ops that it knows, and returns false for any other. */
bool unroll_shape_op(Unroller *u, Op *op);
bool unroll_reduction_op(Unroller *u, Op *op);
bool unroll_memory_op(Unroller *u, Op *op);

#endif
