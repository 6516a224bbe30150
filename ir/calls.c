/* ir/calls.c: a second version of a function, and a choice between the two where it is called. */
#include "ir/calls.h"
#include "ir/builder.h"

Op *clone_function_as(Op *func, const char *base) {
    Context *ctx = func->ctx;
    Op *copy = op_clone(func, &(Map){0});
    op_set_attr(copy, "sym_name", attr_string(ctx, symbol_unique_name(func, base)));
    op_set_attr(copy, "sym_visibility", attr_string(ctx, "private"));
    op_move_after(copy, func);
    symbol_define(copy);
    return copy;
}

Op *call_either(Op *call, Value *condition, const Op *other) {
    Builder b = builder_before(call);
    Op *choice = build_scf_if(&b, condition, func_type(other)->results, true);
    for (int i = 0; i < call->result_count; i++)
        value_replace_uses(op_result(call, i), op_result(choice, i));
    op_move_before(call, op_block(choice, 0)->last);
    block_set_yield(call->block, op_results(call));
    builder_enter(&b, op_block(choice, 1));
    Op *second = build_call(&b, other, op_operands(call));
    block_set_yield(b.block, op_results(second));
    return second;
}
