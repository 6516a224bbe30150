/* passes/lower/vector_memory.c: loads, stores and transfers, one row at a time.
 *
 * A transfer moves its box in the memref's own order, so that its rows are contiguous wherever
 * they can be; permuting and broadcasting happen in registers. */
#include "passes/lower/rows.h"

static Value *build_offset(Builder *b, Value *index, int64_t offset) {
    return offset ? build_index(b, aff_plus(aff_of_operand(index), offset)) : index;
}

/* Loads and stores. */

static Value *accessed_vector(const Op *op) {
    if (op->result_count)
        return op_result(op, 0);
    return op_operand(op, op_operand(op, 0)->type->kind == TYPE_VECTOR ? 0 : op->operand_count - 1);
}

/* vector.load or store of one element of a memref of vectors. */
static void replace_element_access(Unroller *u, Op *op) {
    Op *access = build_op(&u->b, op->result_count ? OP_MEMREF_LOAD : OP_MEMREF_STORE,
                          op_operands(op), value_types(op->ctx, op_results(op)));
    if (op->result_count)
        define_rows(u, op_result(op, 0), rows_of(u, op_result(access, 0)));
}

static Value *build_lane_count(Builder *b, Value *mask) {
    const Type *index = type_index(b->ctx);
    Value *ones =
        build_value(b, OP_INDEX_CASTUI, VALUES(mask), type_shaped_like(mask->type, index));
    return build_vector_reduction(b, OP_ADDI, VALUES(ones));
}

static Op *build_row_access(Unroller *u, const Op *op, ValueList operands, int64_t row) {
    ValueList row_operands = {0};
    for (int i = 0; i < operands.count; i++)
        LIST_PUSH(op->ctx, row_operands, row_of(u, operands.at[i], row));
    TypeList type = TYPES(row_type(accessed_vector(op)->type));
    return build_op(&u->b, op->kind, row_operands, op->result_count ? type : NO_TYPES);
}

/* The vector's dimensions are the memref's last ones. */
static Op *build_box_row(Unroller *u, const Op *op, int64_t row) {
    const Type *type = accessed_vector(op)->type;
    int64_t position[MAX_RANK];
    row_position(type, row, position);
    ValueList operands = op_operands(op);
    int outer = access_memref(op)->type->rank - type->rank;
    if (op_is_affine_access(op)) {
        AffList subscripts = op_affs(op);
        for (int i = 0; i < type->rank; i++)
            subscripts.at[outer + i] = aff_plus(subscripts.at[outer + i], position[i]);
        Op *access = build_row_access(u, op, operands, row);
        op_set_affs(access, subscripts);
        return access;
    }
    Value **indices = operands.at + (op->kind == OP_VECTOR_STORE ? 2 : 1);
    for (int i = 0; i < type->rank; i++)
        indices[outer + i] = build_offset(&u->b, indices[outer + i], position[i]);
    return build_row_access(u, op, operands, row);
}

static void unroll_access(Unroller *u, Op *op) {
    bool is_packed = op->kind == OP_VECTOR_EXPANDLOAD || op->kind == OP_VECTOR_COMPRESSSTORE;
    bool is_box = !is_packed && op->kind != OP_VECTOR_GATHER && op->kind != OP_VECTOR_SCATTER;
    ValueList operands = op_operands(op), rows = {0};
    for (int64_t row = 0; row < row_count(accessed_vector(op)->type); row++) {
        if (is_packed && row) { /* it goes on where the row before ended */
            Value **index = &operands.at[operands.count - 3];
            Value *mask = row_of(u, operands.at[operands.count - 2], row - 1);
            *index = build_binary(&u->b, OP_ADDI, *index, build_lane_count(&u->b, mask));
        }
        Op *access = is_box ? build_box_row(u, op, row) : build_row_access(u, op, operands, row);
        if (op->result_count)
            LIST_PUSH(op->ctx, rows, op_result(access, 0));
    }
    if (op->result_count)
        define_rows(u, op_result(op, 0), rows);
}

/* Transfers. Each moves a series of units: rows of the box, or else single elements. */

typedef struct {
    const Op *op;
    Transfer t;
    const Type *box;   /* the moved elements, in the memref's order */
    const Type *unit;  /* a row, or the memref's element */
    IntList outer;     /* the shape of the series */
    IntList in_bounds; /* by axis of the vector; may be empty */
    AffList sizes;     /* of the memref, by outer axis of the box */
} Series;

static bool is_in_bounds(const Series *s, int box_axis) {
    return s->in_bounds.count && s->in_bounds.at[s->t.axes.at[box_axis]];
}

static bool moves_rows(const Series *s) { return s->outer.count < s->t.shape.count; }

static int dim_of(const Series *s, int box_axis) {
    return (int)s->t.dims.at[s->t.axes.at[box_axis]];
}

static Series series_of(Unroller *u, const Op *op) {
    Series s = {.op = op, .t = transfer_of(op), .in_bounds = op_ints_attr(op, "in_bounds")};
    s.t.mask = u->mask ? u->mask : s.t.mask;
    const Type *element = s.t.memref->type->element;
    bool by_rows = s.t.shape.count && element->kind != TYPE_VECTOR;
    IntList shape = {s.t.shape.at, s.t.shape.count, 0};
    LIST_APPEND(op->ctx, shape, type_shape(element));
    s.box = type_vector(s.t.vector->element, shape);
    s.unit = by_rows ? row_type(s.box) : element;
    s.outer = (IntList){s.t.shape.at, s.t.shape.count - by_rows, 0};
    for (int i = 0; i < s.outer.count; i++)
        LIST_PUSH(op->ctx, s.sizes,
                  is_in_bounds(&s, i) ? aff_const(0) : build_dim(&u->b, s.t.memref, dim_of(&s, i)));
    return s;
}

/* Where unit `n` starts, and the condition for moving it, which is NULL if it always holds. */
static ValueList locate_unit(Unroller *u, const Series *s, int64_t n, Value **condition) {
    Builder *b = &u->b;
    int64_t position[MAX_RANK];
    box_position(s->outer, n, position);
    ValueList indices = {0};
    LIST_APPEND(b->ctx, indices, s->t.indices);
    *condition = s->t.mask && !moves_rows(s) ? element_of(u, s->t.mask, n) : NULL;
    for (int i = 0; i < s->outer.count; i++) {
        Value **index = &indices.at[dim_of(s, i)];
        *index = build_offset(b, *index, position[i]);
        Aff room = aff_sub(s->sizes.at[i], aff_of_operand(*index));
        if (is_in_bounds(s, i) || (aff_is_const(room) && room.constant > 0))
            continue;
        Value *size = build_index(b, s->sizes.at[i]);
        *condition = build_both(b, *condition, build_cmpi(b, CMPI_SLT, *index, size));
    }
    return indices;
}

/* A transfer of row `n`: a write of `row`, or a read if that is NULL. */
static Op *build_row_transfer(Unroller *u, const Series *s, int64_t n, ValueList indices,
                              Value *row) {
    Context *ctx = u->b.ctx;
    ValueList operands = row ? VALUES(row, s->t.memref) : VALUES(s->t.memref);
    LIST_APPEND(ctx, operands, indices);
    if (!row)
        LIST_PUSH(ctx, operands, op_segment(s->op, 2).at[0]);
    if (s->t.mask)
        LIST_PUSH(ctx, operands, row_of(u, s->t.mask, n));
    Op *op = build_op(&u->b, s->op->kind, operands, row ? NO_TYPES : TYPES(s->unit));
    int masks = s->t.mask != NULL, last = s->outer.count;
    IntList segments = row ? INTS(1, 1, indices.count, masks) : INTS(1, indices.count, 1, masks);
    AffMap map = {.dim_count = indices.count};
    LIST_PUSH(ctx, map.results, aff_dim(ctx, dim_of(s, last)));
    const Attr *in_bounds = attr_int(type_int(ctx, 1), is_in_bounds(s, last));
    op_set_segments(op, segments);
    op_set_attr(op, "permutation_map", attr_map(ctx, map));
    op_set_attr(op, "in_bounds", attr_array(ctx, (AttrList){&in_bounds, 1, 0}));
    return op;
}

static Value *build_unit_read(Unroller *u, const Series *s, int64_t n) {
    Builder *b = &u->b;
    Value *condition;
    ValueList indices = locate_unit(u, s, n, &condition);
    if (condition) {
        Value *padding = op_segment(s->op, 2).at[0];
        padding = moves_rows(s) ? build_broadcast(b, padding, s->unit) : padding;
        Op *choice = build_scf_if(b, condition, TYPES(s->unit), true);
        block_set_yield(op_block(choice, 1), VALUES(padding));
        builder_enter(b, op_body(choice));
    }
    Value *unit = moves_rows(s) ? op_result(build_row_transfer(u, s, n, indices, NULL), 0)
                                : build_memref_load(b, s->t.memref, indices);
    return condition ? leave_yielding(b, VALUES(unit)).at[0] : unit;
}

static void unroll_transfer_read(Unroller *u, Op *op) {
    Series s = series_of(u, op);
    ValueList rows = {0};
    for (int64_t n = 0; n < box_size(s.outer); n++) {
        Value *unit = build_unit_read(u, &s, n);
        if (unit->type->kind != TYPE_VECTOR)
            unit = build_broadcast(&u->b, unit, row_type(s.box));
        ValueList more = rows_of(u, unit);
        LIST_APPEND(op->ctx, rows, more);
    }
    IntList axes = {s.t.axes.at, s.t.axes.count, 0};
    for (int i = s.t.dims.count; i < s.t.vector->rank; i++)
        LIST_PUSH(op->ctx, axes, i);
    View view = view_along(vector_of_rows(u, s.box, rows), axes);
    define_rows(u, op_result(op, 0), view_rows(u, &view, s.t.vector));
}

static void unroll_transfer_write(Unroller *u, Op *op) {
    Builder *b = &u->b;
    Series s = series_of(u, op);
    IntList axes = {0};
    for (int i = 0; i < s.t.vector->rank; i++)
        LIST_PUSH(op->ctx, axes, i < s.t.dims.count ? int_position(s.t.axes, i) : i);
    View view = view_along(op_operand(op, 0), axes);
    ValueList rows = view_rows(u, &view, s.box);
    int per_unit = (int)row_count(s.unit);
    for (int64_t n = 0; n < box_size(s.outer); n++) {
        ValueList own = {rows.at + n * per_unit, per_unit, 0};
        Value *unit = s.unit->kind == TYPE_VECTOR ? build_whole(b, s.unit, own)
                                                  : build_extract(b, own.at[0], 0, NULL);
        Value *condition;
        ValueList indices = locate_unit(u, &s, n, &condition);
        if (condition)
            builder_enter(b, op_body(build_scf_if(b, condition, NO_TYPES, false)));
        if (moves_rows(&s))
            build_row_transfer(u, &s, n, indices, unit);
        else
            build_memref_store(b, unit, s.t.memref, indices);
        if (condition)
            builder_leave(b);
    }
}

bool unroll_memory_op(Unroller *u, Op *op) {
    if (op->kind == OP_VECTOR_TRANSFER_READ)
        unroll_transfer_read(u, op);
    else if (op->kind == OP_VECTOR_TRANSFER_WRITE)
        unroll_transfer_write(u, op);
    else if (!op_has(op, READS | WRITES))
        return false;
    else if (access_memref(op)->type->element->kind == TYPE_VECTOR)
        replace_element_access(u, op);
    else
        unroll_access(u, op);
    return true;
}
