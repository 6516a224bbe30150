/* codegen/affine.c: affine expressions, and the ops that are controlled by them. */
#include "codegen/emit.h"

/* The values of a map's dims, then of its symbols. */
typedef struct {
    Parts inputs;
    int dim_count;
} Bindings;

static LLVMValueRef emit_sum(Emitter *e, Aff aff, const Bindings *bindings);

static LLVMValueRef divide_by_power_of_two(const Emitter *e, AtomKind kind, LLVMValueRef dividend,
                                           int64_t divisor) {
    if (kind == ATOM_MOD)
        return operate_int(e, LLVMAnd, dividend, divisor - 1);
    LLVMValueRef floor = operate_int(e, LLVMAShr, dividend, __builtin_ctzll((uint64_t)divisor));
    if (kind == ATOM_FLOORDIV)
        return floor;
    LLVMValueRef inexact =
        compare_int(e, LLVMIntNE, operate_int(e, LLVMAnd, dividend, divisor - 1), 0);
    return index_add(e, floor, resize_int(e, inexact, e->unit->i64, false));
}

static LLVMValueRef divide(Emitter *e, AtomKind kind, LLVMValueRef dividend, LLVMValueRef divisor) {
    int64_t known;
    if (is_const_int(divisor, &known) && known > 0 && !(known & (known - 1)))
        return divide_by_power_of_two(e, kind, dividend, known);
    emit_check(e, compare_int(e, LLVMIntSGT, divisor, 0), FAULT_DIVISION,
               "affine division by %ld: the divisor must be positive", PARTS(divisor));
    /* With the bits of a negative dividend flipped, unsigned division rounds down. */
    LLVMValueRef sign = operate_int(e, LLVMAShr, dividend, 63);
    LLVMValueRef flipped = operate(e, LLVMUDiv, operate(e, LLVMXor, dividend, sign), divisor);
    LLVMValueRef floor = operate(e, LLVMXor, flipped, sign);
    if (kind == ATOM_FLOORDIV)
        return floor;
    LLVMValueRef remainder = index_sub(e, dividend, index_mul(e, floor, divisor));
    if (kind == ATOM_MOD)
        return remainder;
    LLVMValueRef inexact = compare_int(e, LLVMIntNE, remainder, 0);
    return index_add(e, floor, resize_int(e, inexact, e->unit->i64, false));
}

static LLVMValueRef emit_atom(Emitter *e, const AffTerm *term, const Bindings *bindings) {
    if (term->kind == ATOM_VALUE)
        return value_of(e, term->value);
    if (term->kind == ATOM_DIM || term->kind == ATOM_SYMBOL)
        return bindings->inputs
            .at[term->position + (term->kind == ATOM_DIM ? 0 : bindings->dim_count)];
    LLVMValueRef lhs = emit_sum(e, *term->lhs, bindings), rhs = emit_sum(e, *term->rhs, bindings);
    return term->kind == ATOM_PRODUCT ? index_mul(e, lhs, rhs) : divide(e, term->kind, lhs, rhs);
}

static LLVMValueRef emit_sum(Emitter *e, Aff aff, const Bindings *bindings) {
    LLVMValueRef sum = const_i64(e, 0);
    for (int i = 0; i < aff.count; i++) {
        LLVMValueRef atom = emit_atom(e, &aff.terms[i], bindings);
        int64_t coeff = aff.terms[i].coeff;
        sum = coeff == -1 ? index_sub(e, sum, atom)
                          : index_add(e, sum, index_mul(e, atom, const_i64(e, coeff)));
    }
    return index_add(e, sum, const_i64(e, aff.constant));
}

LLVMValueRef emit_aff(Emitter *e, Aff aff) { return emit_sum(e, aff, &(Bindings){0}); }

Parts evaluate_map(Emitter *e, const AffMap *map, Parts inputs) {
    Bindings bindings = {inputs, map->dim_count};
    Parts results = {0};
    for (int i = 0; i < map->results.count; i++)
        LIST_PUSH(e->ctx, results, emit_sum(e, map->results.at[i], &bindings));
    return results;
}

LLVMValueRef emit_extremum(const Emitter *e, OpKind kind, Parts numbers) {
    LLVMValueRef result = numbers.at[0];
    for (int i = 1; i < numbers.count; i++)
        result = (kind == OP_AFFINE_MAX ? index_max : index_min)(e, result, numbers.at[i]);
    return result;
}

static LLVMValueRef emit_bound(Emitter *e, OpKind kind, const Attr *map, ValueList operands) {
    return emit_extremum(e, kind, evaluate_map(e, map->map, values_of(e, operands)));
}

static void emit_for(Emitter *e, const Op *op) {
    LoopRange range = {.step = const_i64(e, loop_step(op))};
    range.lower = emit_bound(e, OP_AFFINE_MAX, op_attr(op, "lowerBoundMap"), op_segment(op, 0));
    range.upper = emit_bound(e, OP_AFFINE_MIN, op_attr(op, "upperBoundMap"), op_segment(op, 1));
    emit_loop(e, op, range);
}

static void emit_if(Emitter *e, const Op *op) {
    const AffMap *set = op_attr(op, "condition")->map;
    Parts constraints = evaluate_map(e, set, values_of(e, op_operands(op)));
    LLVMValueRef holds = const_bool(e, true);
    for (int i = 0; i < constraints.count; i++) {
        LLVMIntPredicate predicate =
            set->is_equality && set->is_equality[i] ? LLVMIntEQ : LLVMIntSGE;
        holds = both(e, holds, compare_int(e, predicate, constraints.at[i], 0));
    }
    emit_conditional(e, op, holds);
}

bool emit_affine_op(Emitter *e, const Op *op) {
    switch (op->kind) {
    case OP_AFFINE_APPLY:
    case OP_AFFINE_MIN:
    case OP_AFFINE_MAX:
        bind_result(e, op, emit_bound(e, op->kind, op_attr(op, "map"), op_operands(op)));
        return true;
    case OP_AFFINE_FOR:
        emit_for(e, op);
        return true;
    case OP_AFFINE_IF:
        emit_if(e, op);
        return true;
    case OP_AFFINE_PARALLEL:
        return emit_parallel(e, op);
    default:
        return false;
    }
}
