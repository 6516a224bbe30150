/* passes/gpu/complex.c: has loops carry the parts of a complex number, so that a complex sum is
 * seen to be two reductions.
 *
 *   for iter_args(%z = %z0) {                  for iter_args(%a = re %z0, %b = im %z0) {
 *     yield create(re %z + %x, im %z + %y) =>    yield %a + %x, %b + %y
 *
 * It computes the same values.  */
#include "passes/gpu/plan.h"
#include "passes/rewrite/edit.h"

static const OpKind parts[] = {OP_COMPLEX_RE, OP_COMPLEX_IM};

static Value *build_part(Op *before, int part, Value *whole) {
    Builder b = builder_before(before);
    return build_value(&b, parts[part], VALUES(whole), whole->type->element);
}

/* `real` was the whole number, and its users go on seeing that. */
static void rejoin(Builder b, Value *real, Value *imaginary) {
    Value *whole = build_value(&b, OP_COMPLEX_CREATE, VALUES(imaginary, imaginary), real->type);
    value_replace_uses(real, whole);
    real->type = imaginary->type;
    op_set_operand(whole->op, 0, real);
}

/* The real part takes the number's place, and the imaginary part a new one. */
static Op *split_carried(Op *loop, int index) {
    Value *init = loop_inits(loop).at[index];
    loop = add_result(loop, build_part(loop, 1, init));
    op_set_operand(loop, loop->operand_count - loop->result_count + index,
                   build_part(loop, 0, init));
    Op *yield = op_body(loop)->last;
    Value *next = op_operand(yield, index);
    op_set_operand(yield, index, build_part(yield, 0, next));
    op_set_operand(yield, yield->operand_count - 1, build_part(yield, 1, next));
    rejoin(builder_before(op_body(loop)->first), loop_carried(loop).at[index],
           LIST_LAST(op_body(loop)->args));
    rejoin(builder_after(loop), op_result(loop, index), op_result(loop, loop->result_count - 1));
    return loop;
}

void split_complex_values(const Op *func) {
    OpList loops = op_collect(func, OP_AFFINE_FOR);
    for (int i = 0; i < loops.count; i++)
        for (int index = loops.at[i]->result_count - 1; index >= 0; index--)
            if (op_result(loops.at[i], index)->type->kind == TYPE_COMPLEX)
                loops.at[i] = split_carried(loops.at[i], index);
    for (int part = 0; part < 2; part++) {
        OpList readers = op_collect(func, parts[part]);
        for (int i = 0; i < readers.count; i++)
            if (value_is(op_operand(readers.at[i], 0), OP_COMPLEX_CREATE))
                op_replace(readers.at[i],
                           VALUES(op_operand(op_operand(readers.at[i], 0)->op, part)));
    }
}
