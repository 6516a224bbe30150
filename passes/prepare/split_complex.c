/* passes/prepare/split_complex.c: keep a complex number as two floats, which later passes know.
 *
 *   %z = affine.load %Z[%i] : memref<?xcomplex<f32>>      %re = affine.load %Z[%i, 0]
 *   %im = complex.im %z                              =>   %im = affine.load %Z[%i, 1]
 *                                                           : memref<?x2xf32>
 *
 * Loops, branches and selects carry the two parts likewise. An argument is cast by the caller, so
 * all that the guard proved of it still stands: the bytes are the same. */
#include "passes/rewrite/edit.h"

enum { PARTS = 2 };

static bool is_complex(const Value *value) { return value->type->kind == TYPE_COMPLEX; }

static Value *build_part(Builder *b, Value *whole, int part) {
    return build_value(b, part ? OP_COMPLEX_IM : OP_COMPLEX_RE, VALUES(whole),
                       whole->type->element);
}

static bool doubles(int64_t *count) {
    return *count == DYNAMIC || !__builtin_mul_overflow(*count, PARTS, count);
}

/* The type with the parts as a last axis; NULL unless the memref is complex and only subscripted.
 */
static const Type *type_as_parts(const Value *memref) {
    const Type *type = memref->type;
    if (type->kind != TYPE_MEMREF || type->element->kind != TYPE_COMPLEX ||
        type->rank == UNRANKED || type->rank == MAX_RANK || type->layout_map)
        return NULL;
    for (const Use *use = memref->uses; use; use = use->next)
        if (!is_unchecked_access(use->op) && !(memref->op && use->op->kind == OP_MEMREF_DEALLOC))
            return NULL;
    int64_t shape[MAX_RANK], strides[MAX_RANK];
    Type parts = *type;
    bool fits = doubles(&parts.offset);
    for (int i = 0; i < type->rank; i++) {
        shape[i] = type->shape[i];
        strides[i] = type->is_strided ? type->strides[i] : DYNAMIC;
        fits &= doubles(&strides[i]);
    }
    shape[parts.rank] = PARTS;
    strides[parts.rank++] = 1;
    parts.element = type->element->element;
    parts.shape = shape;
    parts.strides = type->is_strided ? strides : NULL;
    return fits ? type_intern(type->ctx, &parts) : NULL;
}

static void split_access(Op *access, Value *memref, const Type *complex) {
    Builder b = builder_before(access);
    bool is_load = access->kind == OP_AFFINE_LOAD;
    ValueList parts = {0};
    for (int part = 0; part < PARTS; part++) {
        AffList subscripts = op_affs(access);
        LIST_PUSH(b.ctx, subscripts, aff_const(part));
        if (is_load)
            LIST_PUSH(b.ctx, parts, build_load(&b, memref, subscripts));
        else
            build_store(&b, build_part(&b, op_operand(access, 0), part), memref, subscripts);
    }
    op_replace(access,
               is_load ? VALUES(build_value(&b, OP_COMPLEX_CREATE, parts, complex)) : NO_VALUES);
}

static bool split_memref(Value *memref) {
    const Type *parts = type_as_parts(memref), *complex = memref->type->element;
    if (!parts)
        return false;
    OpList accesses = {0};
    for (const Use *use = memref->uses; use; use = use->next)
        if (is_unchecked_access(use->op))
            LIST_PUSH(parts->ctx, accesses, use->op);
    memref->type = parts;
    for (int i = 0; i < accesses.count; i++)
        split_access(accesses.at[i], memref, complex);
    return true;
}

/* False if the function can be reached by other means than these calls. */
static bool find_calls(const Op *func, OpList *calls) {
    const Attr *name = attr_symbol(func->ctx, symbol_name(func));
    WALK(op, op_parent(func)) {
        for (int i = 0; i < op->attrs.count; i++) {
            if (op->attrs.at[i].value->kind != name->kind ||
                !attr_equal(op->attrs.at[i].value, name))
                continue;
            if (op->kind != OP_CALL || symbol_lookup(op, name->text) != func)
                return false;
            LIST_PUSH(func->ctx, *calls, op);
        }
    }
    return !symbol_is_public(func);
}

static bool split_arguments(Op *func) {
    ValueList args = op_body(func)->args;
    OpList calls = {0};
    bool has_any = false;
    for (int i = 0; i < args.count; i++)
        has_any |= type_as_parts(args.at[i]) != NULL;
    if (!has_any || !find_calls(func, &calls))
        return false;
    for (int i = 0; i < args.count; i++) {
        if (!split_memref(args.at[i]))
            continue;
        for (Op **call = calls.at; call < calls.at + calls.count; call++) {
            Builder b = builder_before(*call);
            op_set_operand(*call, i,
                           build_value(&b, OP_UNREALIZED_CONVERSION_CAST,
                                       VALUES(op_operand(*call, i)), args.at[i]->type));
        }
    }
    func_update_type(func, func_type(func)->results);
    return true;
}

/* Makes `value` the real part of what its users see. */
static void narrow_to_real(Builder b, Value *value, Value *imaginary) {
    Value *whole = build_value(&b, OP_COMPLEX_CREATE, NO_VALUES, value->type);
    value_replace_uses(value, whole);
    value->type = imaginary->type;
    op_set_operands(whole->op, VALUES(value, imaginary));
}

/* Gives a loop or branch one more result, for the imaginary part of result `index`. */
static Op *split_result(Op *op, int index) {
    Builder b = builder_before(op);
    Value *initial;
    if (op->kind == OP_AFFINE_FOR) {
        Value *whole = loop_inits(op).at[index];
        op_set_operand(op, op->operand_count - op->result_count + index, build_part(&b, whole, 0));
        initial = build_part(&b, whole, 1);
    } else {
        initial = build_float(&b, op_result(op, index)->type->element, 0);
    }
    op = add_result(op, initial);
    int last = op->result_count - 1;
    for (int r = 0; r < op->region_count; r++) {
        Op *yield = op_block(op, r)->last;
        Value *whole = op_operand(yield, index);
        b = builder_before(yield);
        op_set_operand(yield, index, build_part(&b, whole, 0));
        op_set_operand(yield, last, build_part(&b, whole, 1));
    }
    if (op->kind == OP_AFFINE_FOR)
        narrow_to_real(builder_before(op_body(op)->first), loop_carried(op).at[index],
                       loop_carried(op).at[last]);
    narrow_to_real(builder_after(op), op_result(op, index), op_result(op, last));
    return op;
}

static void split_select(Op *select) {
    Builder b = builder_before(select);
    ValueList parts = {0};
    for (int part = 0; part < PARTS; part++) {
        Value *if_true = build_part(&b, op_operand(select, 1), part);
        Value *if_false = build_part(&b, op_operand(select, 2), part);
        LIST_PUSH(b.ctx, parts, build_select(&b, op_operand(select, 0), if_true, if_false));
    }
    op_replace(select, VALUES(build_value(&b, OP_COMPLEX_CREATE, parts, select->results->type)));
}

static bool split_op(Op *op) {
    if (op->kind == OP_MEMREF_ALLOCA || op->kind == OP_MEMREF_ALLOC)
        return split_memref(op->results);
    if (op->kind == OP_SELECT && is_complex(op->results)) {
        split_select(op);
        return true;
    }
    bool changed = false;
    bool yields = op->kind == OP_AFFINE_FOR || op->kind == OP_AFFINE_IF || op->kind == OP_SCF_IF;
    for (int i = 0; yields && i < op->result_count; i++) {
        if (is_complex(op_result(op, i))) {
            op = split_result(op, i);
            changed = true;
        }
    }
    return changed;
}

/* Takes each part where its number is made, which leaves none in the loops. */
static bool fold_parts(const Op *func, int part) {
    OpList readers = op_collect(func, part ? OP_COMPLEX_IM : OP_COMPLEX_RE);
    for (Op **op = readers.at; op < readers.at + readers.count; op++) {
        Value *whole = op_operand(*op, 0);
        if (value_is(whole, OP_COMPLEX_CREATE)) {
            op_replace(*op, VALUES(op_operand(whole->op, part)));
            if (!whole->uses)
                op_erase(whole->op);
        } else if (value_is(whole, OP_COMPLEX_CONSTANT)) {
            Builder b = builder_before(*op);
            op_replace(*op,
                       VALUES(build_constant(&b, op_attr(whole->op, "value")->items.at[part])));
        } else if (whole->op) {
            op_move_after(*op, whole->op);
        } else if (*op != whole->block->first) {
            op_move_before(*op, whole->block->first);
        }
    }
    return readers.count > 0;
}

bool pass_split_complex(const Job *job, Op *func) {
    bool changed = split_arguments(func);
    OpList ops = {0};
    WALK(op, func)
        if (op->result_count)
            LIST_PUSH(job->ctx, ops, op);
    for (int i = 0; i < ops.count; i++)
        changed |= split_op(ops.at[i]);
    for (int part = 0; part < PARTS; part++)
        changed |= fold_parts(func, part);
    return changed;
}
