/* codegen/spirv/control.c: loops and ifs. Values cross the edges of a region in
 * variables of the function, which every driver turns back into SSA form. */
#include "codegen/spirv/emit.h"

/* One variable for each lane of each of these values. */
static Local *create_carriers(Emitter *e, ValueList values) {
    LIST(Local) carriers = {0};
    for (int i = 0; i < values.count; i++) {
        RegKind kind = reg_kind_of(e, type_lane(values.at[i]->type));
        for (int lane = 0; lane < type_element_count(values.at[i]->type); lane++)
            LIST_PUSH(e->ctx, carriers, spv_local(e->s, kind));
    }
    return carriers.at;
}

static void save(Emitter *e, const Local *carriers, ValueList values) {
    for (int i = 0; i < values.count && !e->failed; i++) {
        Lanes lanes = spv_lanes(e, values.at[i]);
        for (int lane = 0; lane < lanes.count; lane++)
            spv_set(e->s, *carriers++, lanes.at[lane]);
    }
}

static void restore(Emitter *e, const Local *carriers, ValueList values) {
    for (int i = 0; i < values.count; i++) {
        Lanes lanes = spv_define(e, values.at[i]);
        for (int lane = 0; lane < lanes.count; lane++)
            lanes.at[lane] = spv_get(e->s, *carriers++);
    }
}

static void emit_yielding(Emitter *e, const Block *block, const Local *carriers) {
    spv_emit_block(e, block);
    save(e, carriers, op_operands(block->last));
}

void spv_emit_if(Emitter *e, const Op *op) {
    Local *results = create_carriers(e, op_results(op));
    Selection selection = spv_if(e->s, spv_reg(e, op_operand(op, 0)));
    emit_yielding(e, op_block(op, 0), results);
    spv_else(e->s, &selection);
    if (op_block(op, 1))
        emit_yielding(e, op_block(op, 1), results);
    spv_end_if(e->s, &selection);
    restore(e, results, op_results(op));
}

/* A narrow counter is kept extended, so that it cannot wrap. */
void spv_emit_for(Emitter *e, const Op *op) {
    enum { FIRST, LIMIT, STEP, INITS };
    Spv *s = e->s;
    const Block *body = op_body(op);
    const Value *iv = body->args.at[0];
    bool is_unsigned = op_attr(op, "unsignedCmp") != NULL;
    RegKind kind = reg_kind_of(e, iv->type) == REG_U64 ? REG_U64 : REG_U32;
    Reg range[INITS];
    for (int i = 0; i < INITS; i++) {
        Reg given = spv_reg(e, op_operand(op, i));
        range[i] =
            is_unsigned ? spv_resize(s, given, kind) : spv_sign_extend(e, given, iv->type, kind);
    }
    ValueList carried = {body->args.at + 1, body->args.count - 1, 0};
    Local *carriers = create_carriers(e, carried);
    Local counter = spv_local(s, kind);
    save(e, carriers, op_operand_range(op, INITS, carried.count));
    spv_set(s, counter, range[FIRST]);

    SpvLoop loop = spv_loop(s);
    Reg count = spv_get(s, counter);
    SpvOp below = is_unsigned ? SpvOpULessThan : SpvOpSLessThan;
    spv_loop_while(s, &loop, spv_binary(s, below, count, range[LIMIT]));
    spv_set_reg(e, iv, spv_from_bits(e, count, iv->type));
    restore(e, carriers, carried);
    emit_yielding(e, body, carriers);
    spv_set(s, counter, spv_binary(s, SpvOpIAdd, count, range[STEP]));
    spv_end_loop(s, &loop);
    restore(e, carriers, op_results(op));
}

void spv_emit_while(Emitter *e, const Op *op) {
    Spv *s = e->s;
    const Block *test = op_block(op, 0), *body = op_block(op, 1);
    ValueList passed = op_operand_range(test->last, 1, op->result_count);
    Local *carriers = create_carriers(e, test->args), *results = create_carriers(e, passed);
    save(e, carriers, op_operands(op));

    SpvLoop loop = spv_do_loop(s);
    restore(e, carriers, test->args);
    spv_emit_block(e, test);
    if (e->failed)
        return;
    save(e, results, passed);
    restore(e, results, body->args);
    Reg again = spv_reg(e, op_operand(test->last, 0));
    Selection goes_on = spv_if(s, again);
    emit_yielding(e, body, carriers);
    spv_end_if(s, &goes_on);
    spv_end_do_loop(s, &loop, again);
    restore(e, results, op_results(op));
}
