/* passes/normalize/carried.c: the step of `raise` that rids loops of what they need not carry.
 *
 *   %end = affine.for %i = 0 to 8 iter_args(%p = %start) {      affine.for %i = 0 to 8 {
 *     use(%p)                                              =>     use(%start + %i * %n)
 *     affine.yield %p + %n                                      }
 *   }                                                           %end = %start + 8 * %n
 *
 * Sums and products wrap alike, so the closed form has the same bits. A value that only ever goes
 * round, and that nothing else waits for, is dropped. */
#include "passes/normalize/normalize.h"

enum { MOST_VISITS = 64, MOST_RESULTS = 64 };

static bool is_fixed_in(const Value *value, const Op *loop, int *budget) {
    if (!value_is_inside(value, loop))
        return true;
    bool is_fixed = value->op && is_speculatable(value->op) && --*budget > 0;
    for (int i = 0; is_fixed && i < value->op->operand_count; i++)
        is_fixed = is_fixed_in(op_operand(value->op, i), loop, budget);
    return is_fixed;
}

static void move_out_of(const Value *value, Op *loop) {
    if (!value_is_inside(value, loop))
        return;
    for (int i = 0; i < value->op->operand_count; i++)
        move_out_of(op_operand(value->op, i), loop);
    op_move_before(value->op, loop);
}

/* Finds what an iteration adds to or takes from a carried value; false unless all of it is fixed.
 */
static bool find_increments(const Op *loop, int index, UseList *increments) {
    int budget = MOST_VISITS;
    for (const Value *next = op_operand(op_body(loop)->last, index);
         next != loop_carried(loop).at[index];) {
        if (!(value_is(next, OP_ADDI) || value_is(next, OP_SUBI)) || !type_is_integer(next->type) ||
            --budget < 0)
            return false;
        const Use *operands = next->op->operands;
        bool is_right = is_fixed_in(operands[1].value, loop, &budget);
        if (!is_right &&
            (value_is(next, OP_SUBI) || !is_fixed_in(operands[0].value, loop, &budget)))
            return false;
        LIST_PUSH(loop->ctx, *increments, &operands[is_right]);
        next = operands[!is_right].value;
    }
    return true;
}

static Value *build_advanced(Builder *b, Value *start, Value *stride, Value *trips) {
    trips = build_as(b, trips, start->type);
    return build_binary(b, OP_ADDI, start, build_binary(b, OP_MULI, trips, stride));
}

static bool replace_counter(Op *loop, int index) {
    UseList increments = {0};
    if (loop->kind != OP_AFFINE_FOR || !find_increments(loop, index, &increments))
        return false;
    Value *start = loop_inits(loop).at[index], *current = start, *last = start;
    if (increments.count) {
        Bounds bounds = loop_bounds(loop);
        if (loop_step(loop) != 1 || bounds.lower.count > 1 || has_unsafe_division(loop))
            return false;
        Builder b = builder_before(loop);
        Value *stride = build_int(&b, start->type, 0);
        for (int i = 0; i < increments.count; i++) {
            move_out_of(increments.at[i]->value, loop);
            stride = build_binary(&b, increments.at[i]->op->kind, stride, increments.at[i]->value);
        }
        Value *first = build_index(&b, bounds.lower.at[0]);
        Value *end =
            build_binary(&b, OP_MAXSI, build_extremum(&b, OP_AFFINE_MIN, bounds.upper), first);
        last = build_advanced(&b, start, stride, build_binary(&b, OP_SUBI, end, first));
        Builder inside = builder_at_definition(loop_iv(loop));
        current = build_advanced(&inside, start, stride,
                                 build_binary(&inside, OP_SUBI, loop_iv(loop), first));
    }
    value_replace_uses(loop_carried(loop).at[index], current);
    value_replace_uses(op_result(loop, index), last);
    return true;
}

typedef struct {
    Map seen;
    int budget;
} Search;

static bool is_needed(Search *s, const Value *value);

static bool is_result_needed(Search *s, const Op *op, int index) {
    return is_needed(s, op_result(op, index)) ||
           (op_is_for(op) && is_needed(s, loop_carried(op).at[index]));
}

static bool is_use_needed(Search *s, const Use *use) {
    const Op *op = use->op, *parent = op_parent(op);
    int position = (int)(use - op->operands), first_init = op->operand_count - op->result_count;
    if (op_has(op, TERMINATOR) && (op_is_for(parent) || op_is_if(parent)))
        return is_result_needed(s, parent, position);
    if (op_is_for(op) && position >= first_init)
        return is_result_needed(s, op, position - first_init);
    return !op_has(op, LANEWISE) || !is_speculatable(op) || op->result_count != 1 ||
           is_needed(s, op_result(op, 0));
}

static bool is_needed(Search *s, const Value *value) {
    if (map_get(&s->seen, value))
        return false;
    map_put(value->type->ctx, &s->seen, value, value);
    for (const Use *use = value->uses; use; use = use->next)
        if (--s->budget < 0 || is_use_needed(s, use))
            return true;
    return false;
}

/* What still uses the value is needless too, so any other will do. */
static bool cut_off(Op *op, int index) {
    const Type *type = op_result(op, index)->type;
    if (!type_is_scalar(type_lane(type)) ||
        is_result_needed(&(Search){.budget = MOST_VISITS}, op, index))
        return false;
    Builder b = builder_before(op);
    Value *any = build_value(&b, OP_POISON, NO_VALUES, type);
    value_replace_uses(op_result(op, index), any);
    if (op_is_for(op))
        value_replace_uses(loop_carried(op).at[index], any);
    return true;
}

bool remove_carried(Op *op) {
    if (!(op_is_for(op) || op_is_if(op)) || is_reserved(op) || op->result_count > MOST_RESULTS)
        return false;
    int count = op->result_count;
    for (int i = count - 1; i >= 0; i--)
        if (cut_off(op, i) || replace_counter(op, i))
            op = remove_result(op, i);
    return op->result_count < count;
}
