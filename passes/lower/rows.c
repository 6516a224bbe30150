/* passes/lower/rows.c: taking vectors apart into rows, and making rows of their elements. */
#include "passes/lower/rows.h"

const Type *row_type(const Type *vector) {
    return type_vector(vector->element, INTS(vector_lanes(vector)));
}

int64_t row_count(const Type *vector) { return type_element_count(vector) / vector_lanes(vector); }

int64_t box_size(IntList shape) {
    int64_t size = 1;
    for (int i = 0; i < shape.count; i++)
        size *= shape.at[i];
    return size;
}

void box_position(IntList shape, int64_t index, int64_t *position) {
    for (int i = shape.count - 1; i >= 0; i--) {
        position[i] = index % shape.at[i];
        index /= shape.at[i];
    }
}

void row_position(const Type *vector, int64_t row, int64_t *position) {
    box_position(type_shape(vector), row * vector_lanes(vector), position);
}

IntList int_range(Context *ctx, int64_t first, int64_t count) {
    IntList range = {NEW_ARRAY(ctx, int64_t, count), (int)count, (int)count};
    for (int i = 0; i < count; i++)
        range.at[i] = first + i;
    return range;
}

bool check_unrolled_size(const Op *op, double steps) {
    enum { MOST_STEPS = 1 << 16 };
    if (steps <= MOST_STEPS)
        return true;
    diag_error(op->ctx, op->loc, "this op is too large to unroll: it takes over %d steps",
               MOST_STEPS);
    return diag_note(op->ctx, op->loc, "write it on memrefs, as loops or a linalg op");
}

/* Ops on rows. */

static Value *build_at(Builder *b, OpKind kind, ValueList operands, const Type *type,
                       IntList position, Value *dynamic) {
    if (dynamic)
        LIST_PUSH(b->ctx, operands, dynamic);
    Value *result = build_value(b, kind, operands, type);
    op_set_attr(result->op, "static_position", attr_ints(b->ctx, 64, position));
    return result;
}

Value *build_extract(Builder *b, Value *row, int64_t lane, Value *dynamic) {
    if (value_is(row, OP_VECTOR_BROADCAST) && op_operand(row->op, 0)->type == row->type->element)
        return op_operand(row->op, 0);
    return build_at(b, OP_VECTOR_EXTRACT, VALUES(row), row->type->element, INTS(lane), dynamic);
}

Value *build_insert(Builder *b, Value *scalar, Value *row, int64_t lane, Value *dynamic) {
    return build_at(b, OP_VECTOR_INSERT, VALUES(scalar, row), row->type, INTS(lane), dynamic);
}

Value *build_broadcast(Builder *b, Value *scalar, const Type *vector) {
    return build_value(b, OP_VECTOR_BROADCAST, VALUES(scalar), vector);
}

Value *build_shuffle_of(Builder *b, Value *first, Value *second, IntList picks) {
    const Type *type = type_vector(first->type->element, INTS(picks.count));
    Value *result = build_value(b, OP_VECTOR_SHUFFLE, VALUES(first, second), type);
    op_set_attr(result->op, "mask", attr_ints(b->ctx, 64, picks));
    return result;
}

Value *build_poison(Builder *b, const Type *type) {
    return build_value(b, OP_POISON, NO_VALUES, type);
}

/* Between whole vectors and rows. */

Value *build_whole(Builder *b, const Type *type, ValueList rows) {
    if (type->rank <= 1)
        return type->rank ? rows.at[0]
                          : build_broadcast(b, build_extract(b, rows.at[0], 0, NULL), type);
    Value *whole = build_poison(b, type);
    int64_t position[MAX_RANK];
    for (int row = 0; row < rows.count; row++) {
        row_position(type, row, position);
        whole = build_at(b, OP_VECTOR_INSERT, VALUES(rows.at[row], whole), type,
                         (IntList){position, type->rank - 1, 0}, NULL);
    }
    return whole;
}

static Value *build_constant_row(Builder *b, const Attr *dense, int64_t row) {
    Attr part = *dense;
    part.type = row_type(dense->type);
    if (!dense->is_splat) {
        part.size = (size_t)(vector_lanes(part.type) * type_byte_size(part.type->element));
        part.data = (const char *)dense->data + (size_t)row * part.size;
    }
    return build_constant(b, attr_new(b->ctx, part));
}

/* A row is taken out right where its vector is defined, so that every later use can share it. */
static Value *build_row(Value *vector, int64_t row) {
    Builder b = vector->op ? builder_after(vector->op) : builder_before(vector->block->first);
    const Type *type = vector->type;
    if (value_constant(vector))
        return build_constant_row(&b, value_constant(vector), row);
    if (value_is(vector, OP_POISON) || value_is(vector, OP_UNDEF))
        return build_value(&b, vector->op->kind, NO_VALUES, row_type(type));
    int64_t position[MAX_RANK];
    row_position(type, row, position);
    IntList outer = {position, (int)max64(type->rank - 1, 0), 0};
    Value *part = build_at(&b, OP_VECTOR_EXTRACT, VALUES(vector),
                           type->rank ? row_type(type) : type->element, outer, NULL);
    return type->rank ? part : build_broadcast(&b, part, row_type(type));
}

Value *row_of(Unroller *u, Value *vector, int64_t row) {
    if (!is_unrolled(vector->type))
        return vector;
    Value **rows = map_get(&u->rows, vector);
    if (!rows) {
        rows = NEW_ARRAY(u->b.ctx, Value *, row_count(vector->type));
        map_put(u->b.ctx, &u->rows, vector, rows);
    }
    if (value_constant(vector) && value_constant(vector)->is_splat)
        row = 0;
    if (!rows[row])
        rows[row] = build_row(vector, row);
    return rows[row];
}

ValueList rows_of(Unroller *u, Value *vector) {
    ValueList rows = {0};
    for (int64_t row = 0; row < row_count(vector->type); row++)
        LIST_PUSH(u->b.ctx, rows, row_of(u, vector, row));
    return rows;
}

Value *element_of(Unroller *u, Value *vector, int64_t index) {
    if (vector->type->kind != TYPE_VECTOR)
        return vector;
    int64_t lanes = vector_lanes(vector->type);
    return build_extract(&u->b, row_of(u, vector, index / lanes), index % lanes, NULL);
}

void define_rows(Unroller *u, Value *result, ValueList rows) {
    if (is_unrolled(result->type))
        map_put(u->b.ctx, &u->rows, result,
                arena_copy(u->b.ctx, rows.at, (size_t)rows.count * sizeof *rows.at));
    else
        value_replace_uses(result, rows.at[0]);
}

Value *vector_of_rows(Unroller *u, const Type *type, ValueList rows) {
    if (!is_unrolled(type))
        return rows.at[0];
    Value *vector = value_create(type);
    define_rows(u, vector, rows);
    return vector;
}

/* Views. */

View view_along(Value *vector, IntList axes) {
    View view = {.vector = vector};
    int64_t stride = 1;
    for (int i = vector->type->rank - 1; i >= 0; i--) {
        if (axes.at[i] >= 0 && vector->type->shape[i] > 1)
            view.strides[axes.at[i]] = stride;
        stride *= vector->type->shape[i];
    }
    return view;
}

int64_t view_index(const View *view, const int64_t *position) {
    int64_t index = view->offset;
    for (int i = 0; i < MAX_RANK; i++)
        if (view->strides[i])
            index += position[i] * view->strides[i];
    return index;
}

Value *strided_row(Unroller *u, Value *vector, int64_t index, int64_t stride, int64_t count) {
    Context *ctx = u->b.ctx;
    const Type *type = type_vector(type_lane(vector->type), INTS(count));
    int64_t lanes = vector_lanes(vector->type);
    bool is_vector = vector->type->kind == TYPE_VECTOR;
    if (is_vector && count == lanes && index % lanes == 0 && (stride == 1 || count == 1))
        return row_of(u, vector, index / lanes);
    if (!stride || count == 1)
        return build_broadcast(&u->b, element_of(u, vector, index), type);

    int64_t first = index / lanes, last = (index + (count - 1) * stride) / lanes;
    if (last - first <= 1 || count == 2) {
        IntList picks = {0};
        for (int64_t i = 0, at = index; i < count; i++, at += stride)
            LIST_PUSH(ctx, picks, at % lanes + (at / lanes == first ? 0 : lanes));
        Value *first_row = row_of(u, vector, first);
        return build_shuffle_of(&u->b, first_row, row_of(u, vector, last), picks);
    }
    ValueList elements = {0};
    for (int64_t i = 0; i < count; i++)
        LIST_PUSH(ctx, elements, element_of(u, vector, index + i * stride));
    return build_value(&u->b, OP_VECTOR_FROM_ELEMENTS, elements, type);
}

ValueList view_rows(Unroller *u, const View *view, const Type *type) {
    ValueList rows = {0};
    int64_t position[MAX_RANK], previous = -1;
    int64_t stride = type->rank ? view->strides[type->rank - 1] : 0;
    for (int64_t row = 0; row < row_count(type); row++) {
        row_position(type, row, position);
        int64_t index = view_index(view, position);
        Value *next = index == previous
                          ? LIST_LAST(rows)
                          : strided_row(u, view->vector, index, stride, vector_lanes(type));
        LIST_PUSH(u->b.ctx, rows, next);
        previous = index;
    }
    return rows;
}
