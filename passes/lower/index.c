/* passes/lower/index.c: other spellings of index arithmetic become arith ops and affine.apply.
 *
 *   index.add %a, %b                              =>  arith.addi %a, %b : index
 *   affine.delinearize_index %i into (4, 8)       =>  %i floordiv 8, %i mod 8
 *   affine.linearize_index [%i, %j] by (4, 8)     =>  %i * 8 + %j
 *
 * An index has 64 bits on every target. */
#include "ir/structured.h"
#include "passes/lower/lower.h"

static const OpKind same_in_arith[OP_COUNT] = {
    [OP_INDEX_ADD] = OP_ADDI,           [OP_INDEX_SUB] = OP_SUBI,
    [OP_INDEX_MUL] = OP_MULI,           [OP_INDEX_MAXS] = OP_MAXSI,
    [OP_INDEX_MAXU] = OP_MAXUI,         [OP_INDEX_MINS] = OP_MINSI,
    [OP_INDEX_MINU] = OP_MINUI,         [OP_INDEX_SHL] = OP_SHLI,
    [OP_INDEX_SHRS] = OP_SHRSI,         [OP_INDEX_SHRU] = OP_SHRUI,
    [OP_INDEX_AND] = OP_ANDI,           [OP_INDEX_OR] = OP_ORI,
    [OP_INDEX_XOR] = OP_XORI,           [OP_INDEX_DIVS] = OP_DIVSI,
    [OP_INDEX_DIVU] = OP_DIVUI,         [OP_INDEX_CEILDIVS] = OP_CEILDIVSI,
    [OP_INDEX_CEILDIVU] = OP_CEILDIVUI, [OP_INDEX_FLOORDIVS] = OP_FLOORDIVSI,
    [OP_INDEX_REMS] = OP_REMSI,         [OP_INDEX_REMU] = OP_REMUI,
};

static Value *build_as_type(Builder *b, Value *value, const Type *type) {
    return value->type == type ? value
                               : build_value(b, OP_UNREALIZED_CONVERSION_CAST, VALUES(value), type);
}

static const Type *signless(const Type *type) {
    return type->kind == TYPE_INT ? type_int(type->ctx, type->width) : type;
}

/* The index dialect also casts to and from siN and uiN, which arith does not. */
static Value *build_cast(Builder *b, const Op *op) {
    const Type *type = op_result(op, 0)->type;
    Value *source = build_as_type(b, op_operand(op, 0), signless(op_operand(op, 0)->type));
    OpKind kind = op->kind == OP_INDEX_CASTS ? OP_INDEX_CAST : OP_INDEX_CASTUI;
    return build_as_type(b, build_value(b, kind, VALUES(source), signless(type)), type);
}

/* `kind` is PRODUCT, FLOORDIV or MOD. The result is a valid affine operand if it can be. */
static Value *build_with_size(Builder *b, AtomKind kind, Value *index, Value *size) {
    Aff factor = aff_of_operand(size);
    if (aff_is_const(factor) ? factor.constant > 0 : value_is_affine_symbol(size))
        return build_index(b, aff_binary(b->ctx, kind, aff_of_operand(index), factor));
    if (kind != ATOM_MOD)
        return build_binary(b, kind == ATOM_PRODUCT ? OP_MULI : OP_FLOORDIVSI, index, size);
    Value *quotient = build_binary(b, OP_FLOORDIVSI, index, size);
    return build_binary(b, OP_SUBI, index, build_binary(b, OP_MULI, quotient, size));
}

Value *build_index_sum(Builder *b, Value *lhs, Value *rhs) {
    return build_index(b, aff_add(aff_of_operand(lhs), aff_of_operand(rhs)));
}

Value *build_linearized(Builder *b, ValueList indices, ValueList basis) {
    Value *linear = indices.count ? indices.at[0] : build_index(b, aff_const(0));
    for (int i = 1; i < indices.count; i++) {
        linear =
            build_with_size(b, ATOM_PRODUCT, linear, basis.at[basis.count - indices.count + i]);
        linear = build_index_sum(b, linear, indices.at[i]);
    }
    return linear;
}

ValueList build_delinearized(Builder *b, Value *linear, ValueList basis, int count) {
    ValueList indices = {NEW_ARRAY(b->ctx, Value *, count), count, count};
    for (int i = count - 1; i > 0; i--) {
        Value *size = basis.at[basis.count - count + i];
        indices.at[i] = build_with_size(b, ATOM_MOD, linear, size);
        linear = build_with_size(b, ATOM_FLOORDIV, linear, size);
    }
    if (count)
        indices.at[0] = linear;
    return indices;
}

static Value *build_replacement(Builder *b, const Op *op) {
    switch (op->kind) {
    case OP_INDEX_CONSTANT:
    case OP_INDEX_BOOL_CONSTANT:
        return build_int(b, op_result(op, 0)->type, op_int_attr(op, "value", 0));
    case OP_INDEX_SIZEOF:
        return build_index(b, aff_const(type_index(b->ctx)->width));
    case OP_INDEX_CMP:
        return build_cmpi(b, (IntPredicate)index_predicate(op), op_operand(op, 0),
                          op_operand(op, 1));
    case OP_INDEX_CASTS:
    case OP_INDEX_CASTU:
        return build_cast(b, op);
    case OP_AFFINE_LINEARIZE_INDEX:
        return build_linearized(
            b, op_segment(op, 0),
            build_mixed_list(b, op_ints_attr(op, "static_basis"), op_segment(op, 1)));
    default:
        return build_binary(b, same_in_arith[op->kind], op_operand(op, 0), op_operand(op, 1));
    }
}

static void lower_index_op(Op *op) {
    Builder b = builder_before(op);
    if (op->kind == OP_AFFINE_DELINEARIZE_INDEX) {
        ValueList basis = build_mixed_list(&b, op_ints_attr(op, "static_basis"),
                                           op_operand_range(op, 1, op->operand_count - 1));
        op_replace(op, build_delinearized(&b, op_operand(op, 0), basis, op->result_count));
    } else {
        op_replace(op, VALUES(build_replacement(&b, op)));
    }
}

static bool is_index_op(const Op *op) {
    return op_in_dialect(op, "index") || op->kind == OP_AFFINE_LINEARIZE_INDEX ||
           op->kind == OP_AFFINE_DELINEARIZE_INDEX;
}

bool pass_lower_index(const Job *job, Op *func) {
    (void)job;
    return lower_each(func, is_index_op, lower_index_op);
}
