/* passes/lower/vector_shape.c: the rows of ops that make, pick or rearrange a vector's elements. */
#include "passes/lower/rows.h"

static const Type *result_type(const Op *op) { return op_result(op, 0)->type; }

static void define_view(Unroller *u, Value *result, const View *view) {
    define_rows(u, result, view_rows(u, view, result->type));
}

/* The vector as the trailing dimensions of one of that rank. */
static View trailing_view(Value *vector, int rank) {
    int own = vector->type->rank;
    return view_along(vector, int_range(vector->type->ctx, rank - own, own));
}

static void unroll_broadcast(Unroller *u, Op *op) {
    View view = trailing_view(op_operand(op, 0), result_type(op)->rank);
    define_view(u, op_result(op, 0), &view);
}

IntList transposed_axes(const Op *op) {
    IntList order = op_ints_attr(op, "permutation"), axes = {0};
    for (int i = 0; i < order.count; i++)
        LIST_PUSH(op->ctx, axes, int_position(order, i));
    return axes;
}

static void unroll_transpose(Unroller *u, Op *op) {
    View view = view_along(op_operand(op, 0), transposed_axes(op));
    define_view(u, op_result(op, 0), &view);
}

static void unroll_shape_cast(Unroller *u, Op *op) {
    View view = trailing_view(op_result(op, 0), result_type(op)->rank);
    view.vector = op_operand(op, 0);
    define_view(u, op_result(op, 0), &view);
}

/* The vector, from the op's `offsets` on. */
static View slice_view(const Op *op, Value *vector) {
    View view = trailing_view(vector, vector->type->rank);
    IntList offsets = op_ints_attr(op, "offsets");
    for (int i = 0; i < offsets.count; i++)
        view.offset += offsets.at[i] * view.strides[i];
    return view;
}

static void unroll_extract_slice(Unroller *u, Op *op) {
    View view = slice_view(op, op_operand(op, 0));
    define_view(u, op_result(op, 0), &view);
}

static void unroll_insert_slice(Unroller *u, Op *op) {
    Value *part = op_operand(op, 0), *whole = op_operand(op, 1);
    View target = slice_view(op, whole);
    ValueList rows = rows_of(u, whole);
    int64_t lanes = vector_lanes(whole->type), width = vector_lanes(part->type);
    int64_t position[MAX_RANK] = {0};
    IntList picks = int_range(op->ctx, 0, lanes);
    for (int64_t i = 0; i < width; i++)
        picks.at[target.offset % lanes + i] = lanes + i;
    for (int64_t row = 0; row < row_count(part->type); row++) {
        row_position(part->type, row, position + whole->type->rank - part->type->rank);
        Value **slot = &rows.at[view_index(&target, position) / lanes];
        Value *source = row_of(u, part, row);
        *slot = width == lanes ? source : build_shuffle_of(&u->b, *slot, source, picks);
    }
    define_rows(u, op_result(op, 0), rows);
}

static void unroll_deinterleave(Unroller *u, Op *op) {
    View view = trailing_view(op_operand(op, 0), result_type(op)->rank);
    view.strides[result_type(op)->rank - 1] = 2;
    define_view(u, op_result(op, 0), &view);
    view.offset = 1;
    define_view(u, op_result(op, 1), &view);
}

static void unroll_interleave(Unroller *u, Op *op) {
    int64_t lanes = vector_lanes(result_type(op));
    IntList picks = {0};
    for (int64_t i = 0; i < lanes; i++)
        LIST_PUSH(op->ctx, picks, i / 2 + i % 2 * (lanes / 2));
    ValueList rows = rows_of(u, op_operand(op, 0));
    for (int i = 0; i < rows.count; i++)
        rows.at[i] = build_shuffle_of(&u->b, rows.at[i], row_of(u, op_operand(op, 1), i), picks);
    define_rows(u, op_result(op, 0), rows);
}

static void unroll_shuffle(Unroller *u, Op *op) {
    IntList picks = op_ints_attr(op, "mask");
    ValueList both = rows_of(u, op_operand(op, 0)), second = rows_of(u, op_operand(op, 1));
    LIST_APPEND(op->ctx, both, second);
    if (result_type(op)->rank == 1) {
        define_rows(u, op_result(op, 0),
                    VALUES(build_shuffle_of(&u->b, both.at[0], both.at[1], picks)));
        return;
    }
    int64_t block = row_count(result_type(op)) / picks.count;
    ValueList rows = {0};
    for (int i = 0; i < picks.count; i++)
        for (int64_t row = 0; row < block; row++) /* -1 asks for poison, which anything refines */
            LIST_PUSH(op->ctx, rows, both.at[max64(picks.at[i], 0) * block + row]);
    define_rows(u, op_result(op, 0), rows);
}

bool lanes_straddle(const Op *bitcast) {
    int from = op_operand(bitcast, 0)->type->element->width;
    int to = result_type(bitcast)->element->width;
    return from % to && to % from;
}

/* LLVM folds such a cast of a constant wrongly, so each lane is put together from smaller parts. */
static Value *build_straddling_cast(Unroller *u, Value *row, const Type *type) {
    Builder *b = &u->b;
    int width = type->element->width, part_width = (int)gcd64(width, row->type->element->width);
    int64_t lanes = vector_lanes(type), per_lane = width / part_width;
    Value *parts = build_value(b, OP_VECTOR_BITCAST, VALUES(row),
                               type_vector(type_int(b->ctx, part_width), INTS(lanes * per_lane)));
    Value *bits = build_int(b, type_shaped_like(type, type_int(b->ctx, width)), 0);
    for (int64_t i = 0; i < per_lane; i++) {
        Value *part = strided_row(u, parts, i, per_lane, lanes);
        part = build_value(b, OP_EXTUI, VALUES(part), bits->type);
        part = build_binary(b, OP_SHLI, part, build_int(b, bits->type, i * part_width));
        bits = build_binary(b, OP_ORI, bits, part);
    }
    return build_value(b, OP_VECTOR_BITCAST, VALUES(bits), type);
}

static void unroll_bitcast(Unroller *u, Op *op) {
    const Type *type = row_type(result_type(op));
    ValueList rows = rows_of(u, op_operand(op, 0));
    for (int i = 0; i < rows.count; i++)
        rows.at[i] = lanes_straddle(op)
                         ? build_straddling_cast(u, rows.at[i], type)
                         : build_value(&u->b, OP_VECTOR_BITCAST, VALUES(rows.at[i]), type);
    define_rows(u, op_result(op, 0), rows);
}

/* The position of a vector.extract or insert, which selects rows and then perhaps a lane. */
typedef struct {
    const Type *whole;
    int outer; /* how many coordinates select rows */
    bool has_lane;
    int64_t coordinates[MAX_RANK];
    Value *dynamic[MAX_RANK];
} Place;

static Place place_of(const Op *op, int whole_at) {
    IntList position = op_ints_attr(op, "static_position");
    Place place = {.whole = op_operand(op, whole_at)->type};
    for (int i = 0, next = whole_at + 1; i < position.count; i++) {
        place.coordinates[i] = position.at[i];
        place.dynamic[i] = position.at[i] == DYNAMIC ? op_operand(op, next++) : NULL;
    }
    place.has_lane = position.count == place.whole->rank;
    place.outer = (int)max64(position.count - place.has_lane, 0);
    return place;
}

/* False if the place cannot be in that row. Else it is when `condition` holds, or that is NULL. */
static bool may_select_row(Builder *b, const Place *place, int64_t row, Value **condition) {
    int64_t position[MAX_RANK];
    row_position(place->whole, row, position);
    for (int i = 0; i < place->outer; i++)
        if (!place->dynamic[i] && place->coordinates[i] != position[i])
            return false;
    *condition = NULL;
    for (int i = 0; i < place->outer; i++) {
        if (!place->dynamic[i])
            continue;
        Value *here = build_index(b, aff_const(position[i]));
        *condition = build_both(b, *condition, build_cmpi(b, CMPI_EQ, place->dynamic[i], here));
    }
    return true;
}

static void unroll_extract(Unroller *u, Op *op) {
    Place place = place_of(op, 0);
    const Type *type = result_type(op);
    int count = (int)row_count(type);
    ValueList rows = {NEW_ARRAY(op->ctx, Value *, count), count, count};
    for (int64_t row = 0; row < row_count(place.whole); row++) {
        Value *condition, **slot = &rows.at[row % count];
        if (!may_select_row(&u->b, &place, row, &condition))
            continue;
        Value *source = row_of(u, op_operand(op, 0), row);
        *slot = *slot ? build_select(&u->b, condition, source, *slot) : source;
    }
    for (int i = 0; i < count; i++)
        if (!rows.at[i])
            rows.at[i] = build_poison(&u->b, row_type(place.whole));
    if (place.has_lane) {
        Value *element = build_extract(&u->b, rows.at[0], place.coordinates[place.outer],
                                       place.dynamic[place.outer]);
        rows.at[0] =
            type == element->type ? element : build_broadcast(&u->b, element, row_type(type));
    }
    define_rows(u, op_result(op, 0), rows);
}

static void unroll_insert(Unroller *u, Op *op) {
    Place place = place_of(op, 1);
    Value *part = op_operand(op, 0);
    ValueList rows = rows_of(u, op_operand(op, 1));
    for (int row = 0; row < rows.count; row++) {
        Value *condition, *updated;
        if (!may_select_row(&u->b, &place, row, &condition))
            continue;
        if (place.has_lane)
            updated = build_insert(&u->b, element_of(u, part, 0), rows.at[row],
                                   place.coordinates[place.outer], place.dynamic[place.outer]);
        else
            updated = row_of(u, part, row % row_count(part->type));
        rows.at[row] = condition ? build_select(&u->b, condition, updated, rows.at[row]) : updated;
    }
    define_rows(u, op_result(op, 0), rows);
}

static void unroll_from_elements(Unroller *u, Op *op) {
    int lanes = (int)vector_lanes(result_type(op));
    ValueList rows = {0};
    for (int first = 0; first < op->operand_count; first += lanes)
        LIST_PUSH(op->ctx, rows,
                  build_value(&u->b, OP_VECTOR_FROM_ELEMENTS, op_operand_range(op, first, lanes),
                              row_type(result_type(op))));
    define_rows(u, op_result(op, 0), rows);
}

static void unroll_to_elements(Unroller *u, Op *op) {
    for (int i = 0; i < op->result_count; i++)
        define_rows(u, op_result(op, i), VALUES(element_of(u, op_operand(op, 0), i)));
}

/* A row has lanes on only if each of its outer coordinates is under that dimension's size. */
static void unroll_mask(Unroller *u, Op *op) {
    Builder *b = &u->b;
    const Type *type = result_type(op);
    ValueList sizes = op->kind == OP_VECTOR_CREATE_MASK
                          ? op_operands(op)
                          : build_mixed_list(b, op_ints_attr(op, "mask_dim_sizes"), NO_VALUES);
    Value *on = build_value(b, OP_VECTOR_CREATE_MASK, VALUES(LIST_LAST(sizes)), row_type(type));
    Value *off = type->rank ? build_int(b, on->type, 0) : NULL;
    ValueList rows = {0};
    for (int64_t row = 0, position[MAX_RANK]; row < row_count(type); row++) {
        row_position(type, row, position);
        Value *result = on;
        for (int i = 0; i < type->rank - 1 && result != off; i++) {
            int64_t size;
            if (value_constant_int(sizes.at[i], &size)) {
                result = position[i] < size ? result : off;
                continue;
            }
            Value *here = build_index(b, aff_const(position[i]));
            result = build_select(b, build_cmpi(b, CMPI_SLT, here, sizes.at[i]), result, off);
        }
        LIST_PUSH(op->ctx, rows, result);
    }
    define_rows(u, op_result(op, 0), rows);
}

bool unroll_shape_op(Unroller *u, Op *op) {
    static void (*const unrollers[OP_COUNT])(Unroller *, Op *) = {
        [OP_VECTOR_BROADCAST] = unroll_broadcast,
        [OP_VECTOR_TRANSPOSE] = unroll_transpose,
        [OP_VECTOR_SHAPE_CAST] = unroll_shape_cast,
        [OP_VECTOR_EXTRACT_STRIDED_SLICE] = unroll_extract_slice,
        [OP_VECTOR_INSERT_STRIDED_SLICE] = unroll_insert_slice,
        [OP_VECTOR_DEINTERLEAVE] = unroll_deinterleave,
        [OP_VECTOR_INTERLEAVE] = unroll_interleave,
        [OP_VECTOR_SHUFFLE] = unroll_shuffle,
        [OP_VECTOR_BITCAST] = unroll_bitcast,
        [OP_VECTOR_EXTRACT] = unroll_extract,
        [OP_VECTOR_INSERT] = unroll_insert,
        [OP_VECTOR_FROM_ELEMENTS] = unroll_from_elements,
        [OP_VECTOR_TO_ELEMENTS] = unroll_to_elements,
        [OP_VECTOR_CREATE_MASK] = unroll_mask,
        [OP_VECTOR_CONSTANT_MASK] = unroll_mask,
    };
    if (unrollers[op->kind])
        unrollers[op->kind](u, op);
    return unrollers[op->kind] != NULL;
}
