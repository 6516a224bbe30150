/* passes/lower/transfer.c: a transfer of one row becomes a load or a store.
 *
 *   vector.transfer_read %A[%i], %pad  =>  %room = affine.apply (size of %A) - %i
 *                                          %mask = vector.create_mask %room
 *                                          vector.maskedload %A[%i], %mask, (%pad in each lane)
 *
 * No mask is made for a row that is declared or known to be in bounds. A row whose elements are
 * not adjacent in memory is moved by a loop over its lanes. */
#include "passes/lower/rows.h"

/* How many lanes lie inside the memref; NULL if all do. */
static Value *build_room(Builder *b, const Op *op, const Transfer *t) {
    IntList in_bounds = op_ints_attr(op, "in_bounds");
    if (in_bounds.count && in_bounds.at[0])
        return NULL;
    int dim = (int)t->dims.at[0];
    Aff room = aff_sub(build_dim(b, t->memref, dim), aff_of_operand(t->indices.at[dim]));
    bool fits = aff_is_const(room) && room.constant >= vector_lanes(t->vector);
    return fits ? NULL : build_index(b, room);
}

static Value *build_padding(Builder *b, const Op *read) {
    return build_broadcast(b, op_segment(read, 2).at[0], op_result(read, 0)->type);
}

static ValueList build_contiguous(Builder *b, const Op *op, const Transfer *t, Value *room) {
    const Type *mask_type = type_shaped_like(t->vector, type_int(b->ctx, 1));
    Value *inside = room ? build_value(b, OP_VECTOR_CREATE_MASK, VALUES(room), mask_type) : NULL;
    Value *mask = build_both(b, inside, t->mask);
    bool reads = op->result_count;
    ValueList operands = reads || mask ? VALUES(t->memref) : VALUES(op_operand(op, 0), t->memref);
    LIST_APPEND(b->ctx, operands, t->indices);
    OpKind kind = reads ? OP_VECTOR_LOAD : OP_VECTOR_STORE;
    if (mask) {
        kind = reads ? OP_VECTOR_MASKEDLOAD : OP_VECTOR_MASKEDSTORE;
        LIST_PUSH(b->ctx, operands, mask);
        LIST_PUSH(b->ctx, operands, reads ? build_padding(b, op) : op_operand(op, 0));
    }
    return op_results(build_op(b, kind, operands, reads ? TYPES(t->vector) : NO_TYPES));
}

static ValueList build_lane_loop(Builder *b, const Op *op, const Transfer *t, Value *room) {
    ValueList carried = {0};
    if (op->result_count)
        LIST_PUSH(b->ctx, carried, build_padding(b, op));
    Value *zero = build_index(b, aff_const(0));
    Value *one = build_index(b, aff_const(1));
    Value *end = build_index(b, aff_const(vector_lanes(t->vector)));
    end = room ? build_binary(b, OP_MINSI, end, room) : end;
    ValueList args = op_body(enter_scf_for(b, zero, end, one, carried))->args;
    Value *lane = args.at[0];
    carried = (ValueList){args.at + 1, carried.count, 0};
    if (t->mask) {
        Value *is_on = build_extract(b, t->mask, DYNAMIC, lane);
        Op *choice = build_scf_if(b, is_on, value_types(b->ctx, carried), false);
        if (carried.count)
            block_set_yield(op_block(choice, 1), carried);
        builder_enter(b, op_body(choice));
    }
    Value **index = &t->indices.at[t->dims.at[0]];
    *index = build_binary(b, OP_ADDI, *index, lane);
    ValueList results = {0};
    if (op->result_count) {
        Value *element = build_memref_load(b, t->memref, t->indices);
        LIST_PUSH(b->ctx, results, build_insert(b, element, carried.at[0], DYNAMIC, lane));
    } else {
        build_memref_store(b, build_extract(b, op_operand(op, 0), DYNAMIC, lane), t->memref,
                           t->indices);
    }
    return leave_yielding(b, t->mask ? leave_yielding(b, results) : results);
}

static void lower_transfer(Op *op) {
    Builder b = builder_before(op);
    Transfer t = transfer_of(op);
    Value *room = build_room(&b, op, &t);
    bool is_contiguous =
        t.dims.at[0] == t.indices.count - 1 && memref_is_contiguous_row(t.memref->type);
    op_replace(op, (is_contiguous ? build_contiguous : build_lane_loop)(&b, op, &t, room));
}

bool pass_lower_transfer(const Job *job, Op *func) {
    (void)job;
    return lower_each(func, is_row_transfer, lower_transfer);
}
