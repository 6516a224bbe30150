/* codegen/sections.c: emits a long function as a series of calls to short ones.
 *
 * Several of LLVM's analyses take time that grows with the square or the cube of the branches and
 * loops in a function, and every checked access is a branch. A section is a run of ops from one
 * block, in a function that takes the values that they use and returns those that are used later.
 */
#include "codegen/emit.h"

enum { HEAVIEST_SECTION = 1000, LIGHTEST_SECTION = 100 };

int weight_of(const Op *root) {
    int weight = 0;
    for (const Op *op = root; op; op = op_walk_next(op, root))
        weight += op->region_count ? 16 : op_has(op, READS | WRITES | MAY_FAULT) ? 5 : 1;
    return weight;
}

/* A memref may be in the frame or the scratch memory of the function that makes it. */
static bool can_leave_function(const Op *op) {
    for (int i = 0; i < op->result_count; i++) {
        const Type *type = op_result(op, i)->type;
        if (type->kind == TYPE_MEMREF &&
            (type->rank == UNRANKED || !(op_has(op, VIEW) || op->kind == OP_MEMREF_ALLOC)))
            return false;
    }
    return !op_has(op, TERMINATOR);
}

static void add_input(const Emitter *e, Map *known, ValueList *inputs, Value *value) {
    if (map_get(known, value) || (value->op && map_get(known, value->op)))
        return;
    map_put(e->ctx, known, value, value);
    LIST_PUSH(e->ctx, *inputs, value);
}

/* A view is checked against the allocation beneath it, so that goes wherever it does. */
static ValueList inputs_of(const Emitter *e, OpList ops, Map *members) {
    ValueList inputs = {0};
    for (int i = 0; i < ops.count; i++) {
        ValueList used = op_free_values(ops.at[i]);
        for (int j = 0; j < used.count; j++) {
            Value *root = (Value *)view_root(used.at[j]);
            add_input(e, members, &inputs, used.at[j]);
            if (root != used.at[j] && value_of(e, root))
                add_input(e, members, &inputs, root);
        }
    }
    return inputs;
}

static ValueList outputs_of(const Emitter *e, OpList ops, const Map *members) {
    ValueList outputs = {0};
    for (int i = 0; i < ops.count; i++) {
        for (int j = 0; j < ops.at[i]->result_count; j++) {
            Value *result = op_result(ops.at[i], j);
            const Use *use = result->uses;
            while (use && map_get(members, use->op))
                use = use->next;
            if (use || ops.at[i]->kind == OP_MEMREF_ALLOC)
                LIST_PUSH(e->ctx, outputs, result);
        }
    }
    return outputs;
}

static LLVMValueRef define_section(Emitter *outer, OpList ops, ValueList inputs,
                                   ValueList outputs) {
    LLVMValueRef function = add_function(
        outer, "weft.section", internal_type(outer, value_types(outer->ctx, inputs), outputs.count),
        outer->effort);
    add_attribute(function, ON_FUNCTION, "noinline", 0);
    Emitter section = emitter_begin(outer->unit, function), *e = &section;
    e->op = outer->op;
    e->call = LLVMGetParam(function, 0);
    e->effort = outer->effort;
    e->stack_bytes = outer->stack_bytes;
    bind_parts(e, inputs,
               parameters_or_constants(e, outputs.count ? 2 : 1, parts_of(outer, inputs)));
    ScratchScope scope;
    open_scratch_scope(e, &scope);
    for (int i = 0; i < ops.count; i++)
        emit_op(e, ops.at[i]);
    close_scratch_scope(e);
    if (outputs.count)
        store_fields(e, parts_of(e, outputs), LLVMGetParam(function, 1));
    LLVMBuildRet(e->b, const_i32(e, FAULT_NONE));
    return function;
}

static void emit_section(Emitter *e, OpList ops) {
    Map members = {0};
    for (int i = 0; i < ops.count; i++)
        for (const Op *op = ops.at[i]; op; op = op_walk_next(op, ops.at[i]))
            map_put(e->ctx, &members, op, op);
    ValueList outputs = outputs_of(e, ops, &members), inputs = inputs_of(e, ops, &members);
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->b);
    LLVMValueRef function = define_section(e, ops, inputs, outputs);
    LLVMPositionBuilderAtEnd(e->b, here);
    emit_call(e, function, inputs, outputs);
}

void emit_in_sections(Emitter *e, const Block *block) {
    for (Op *op = block->first; op && !op_has(op, TERMINATOR);) {
        OpList run = {0};
        int weight = 0;
        for (; op && can_leave_function(op) && weight + weight_of(op) <= HEAVIEST_SECTION;
             op = op->next) {
            weight += weight_of(op);
            LIST_PUSH(e->ctx, run, op);
        }
        if (weight >= LIGHTEST_SECTION) {
            emit_section(e, run);
            continue;
        }
        for (int i = 0; i < run.count; i++)
            emit_op(e, run.at[i]);
        if (!run.count) {
            emit_op(e, op);
            op = op->next;
        }
    }
}
