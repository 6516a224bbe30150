/* passes/lower/layout.c: a layout that no strides can express moves from the type to the accesses.
 *
 *   #tiled = affine_map<(i) -> (i floordiv 4, i mod 4)>
 *   affine.load %A[%i] : memref<16xf32, #tiled>  =>  affine.load %A[%i floordiv 4, %i mod 4]
 *                                                      : memref<4x4xf32>
 *
 * The new shape is the box around the map's results, as in upstream's -normalize-memrefs, and
 * signatures change with it. That needs a static shape, and uses that only subscript the memref or
 * pass it on; anything else is refused. */
#include "ir/print.h"
#include "passes/lower/lower.h"

static bool is_mapped(const Type *type) {
    int64_t strides[MAX_RANK], offset;
    return type->kind == TYPE_MEMREF && type->layout_map && !type_strides(type, strides, &offset);
}

typedef struct {
    int64_t low, high;
} Range;

static bool range_of(Aff a, const Type *memref, Range *range);

static bool range_of_atom(const AffTerm *term, const Type *memref, Range *range) {
    if (term->kind == ATOM_DIM) {
        *range = (Range){0, max64(memref->shape[term->position], 1) - 1};
        return memref->shape[term->position] != DYNAMIC;
    }
    if (!term->lhs || term->kind == ATOM_PRODUCT || !aff_is_const(*term->rhs) ||
        term->rhs->constant < 1 || !range_of(*term->lhs, memref, range))
        return false;
    int64_t divisor = term->rhs->constant;
    int64_t (*divide)(int64_t, int64_t) = term->kind == ATOM_CEILDIV ? ceil_div : floor_div;
    *range = term->kind == ATOM_MOD
                 ? (Range){0, divisor - 1}
                 : (Range){divide(range->low, divisor), divide(range->high, divisor)};
    return true;
}

/* False if the range is unknown, or too large. */
static bool range_of(Aff a, const Type *memref, Range *range) {
    *range = (Range){a.constant, a.constant};
    for (int i = 0; i < a.count; i++) {
        Range atom;
        if (!range_of_atom(&a.terms[i], memref, &atom) ||
            __builtin_mul_overflow(atom.low, a.terms[i].coeff, &atom.low) ||
            __builtin_mul_overflow(atom.high, a.terms[i].coeff, &atom.high) ||
            __builtin_add_overflow(range->low, min64(atom.low, atom.high), &range->low) ||
            __builtin_add_overflow(range->high, max64(atom.low, atom.high), &range->high))
            return false;
    }
    return range->high < INT64_MAX;
}

static void refuse(const Op *op, const Type *memref, const char *reason) {
    if (diag_error_count(op->ctx))
        return;
    diag_error(op->ctx, op->loc, "the layout of %s is not strided, so %s", type_to_string(memref),
               reason);
}

/* The type that holds the same elements in the identity layout. */
static const Type *stored_type(const Op *op, const Type *type) {
    if (!is_mapped(type))
        return type;
    AffList results = type->layout_map->results;
    bool ok = type_element_count(type) != DYNAMIC && !type->layout_map->symbol_count &&
              results.count <= MAX_RANK;
    IntList shape = {0};
    for (int i = 0; ok && i < results.count; i++) {
        Range range;
        ok = range_of(results.at[i], type, &range) && range.high >= 0;
        LIST_PUSH(op->ctx, shape, ok ? range.high + 1 : 0);
    }
    if (!ok) {
        refuse(op, type, "it needs a static shape, no symbols, and results from 0 up");
        return type;
    }
    Type stored = *type_memref(type->element, shape);
    stored.space = type->space;
    return type_intern(op->ctx, &stored);
}

static AffList stored_subscripts(const Value *memref, AffList subscripts) {
    const Type *type = memref->type;
    return is_mapped(type) ? affmap_apply(type->ctx, type->layout_map, subscripts) : subscripts;
}

/* memref.load and store, whose indices follow the memref. */
static void map_indices(Op *op, int at) {
    Builder b = builder_before(op);
    AffList subscripts = {0};
    for (int i = at + 1; i < op->operand_count; i++)
        LIST_PUSH(op->ctx, subscripts, aff_of_operand(op_operand(op, i)));
    ValueList operands = op_operand_range(op, 0, at + 1);
    ValueList indices = build_indices(&b, stored_subscripts(op_operand(op, at), subscripts));
    LIST_APPEND(op->ctx, operands, indices);
    op_set_operands(op, operands);
}

static void expand_copy(Op *op, const Type *mapped) {
    Builder b = builder_before(op);
    Value *from = op_operand(op, 0), *to = op_operand(op, 1);
    AffList point = {0};
    for (int i = 0; i < mapped->rank; i++)
        LIST_PUSH(op->ctx, point, builder_enter_for(&b, aff_const(mapped->shape[i])));
    Value *element = build_load(&b, from, stored_subscripts(from, point));
    build_store(&b, element, to, stored_subscripts(to, point));
    op_erase(op);
}

static void replace_by_index(Op *op, int64_t index) {
    Builder b = builder_before(op);
    op_replace(op, VALUES(build_index(&b, aff_const(index))));
}

static bool only_passes_on(const Op *op) {
    return op_has(op, TERMINATOR | NESTS | ALLOCATES) || op->kind == OP_CALL ||
           op->kind == OP_SELECT || op->kind == OP_SCF_WHILE || op->kind == OP_SCF_EXECUTE_REGION ||
           op->kind == OP_MEMREF_DEALLOC || op->kind == OP_POISON || op->kind == OP_UNDEF;
}

/* `mapped` is the type of one of the op's operands or results. */
static void rewrite_user(Op *op, const Type *mapped) {
    int64_t axis;
    if (op->kind == OP_AFFINE_LOAD || op->kind == OP_AFFINE_STORE || op->kind == OP_AFFINE_PREFETCH)
        op_set_affs(op, stored_subscripts(access_memref(op), op_affs(op)));
    else if (op->kind == OP_MEMREF_LOAD || op->kind == OP_MEMREF_STORE)
        map_indices(op, op->kind == OP_MEMREF_STORE);
    else if (op->kind == OP_MEMREF_COPY &&
             op_operand(op, 0)->type->rank == op_operand(op, 1)->type->rank)
        expand_copy(op, mapped);
    else if (op->kind == OP_MEMREF_RANK)
        replace_by_index(op, mapped->rank);
    else if (op->kind == OP_MEMREF_DIM && value_constant_int(op_operand(op, 1), &axis) &&
             axis >= 0 && axis < mapped->rank)
        replace_by_index(op, mapped->shape[axis]);
    else if (!only_passes_on(op))
        refuse(op, mapped, arena_format(op->ctx, "'%s' cannot be compiled for it", op_name(op)));
}

static const Type *mapped_type_of(const Op *op) {
    for (int i = 0; i < op->operand_count + op->result_count; i++)
        if (is_mapped(op_value(op, i)->type))
            return op_value(op, i)->type;
    return NULL;
}

static TypeList stored_types(const Op *op, TypeList types) {
    TypeList stored = {0};
    for (int i = 0; i < types.count; i++)
        LIST_PUSH(op->ctx, stored, stored_type(op, types.at[i]));
    return stored;
}

static bool retype_signature(Op *func) {
    const Type *old = func_type(func);
    const Type *type =
        type_function(func->ctx, stored_types(func, old->inputs), stored_types(func, old->results));
    if (type != old)
        op_set_attr(func, "function_type", attr_type(type));
    return type != old;
}

static void retype_values(Op *op) {
    for (int i = 0; i < op->result_count; i++)
        op->results[i].type = stored_type(op, op->results[i].type);
    for (int i = 0; i < op->region_count; i++) {
        BlockList blocks = op->regions[i].blocks;
        for (int j = 0; j < blocks.count; j++)
            for (int k = 0; k < blocks.at[j]->args.count; k++)
                blocks.at[j]->args.at[k]->type = stored_type(op, blocks.at[j]->args.at[k]->type);
    }
}

static bool has_mapped_value(const Op *op) { return mapped_type_of(op) != NULL; }

static void lower_user(Op *op) {
    const Type *mapped = mapped_type_of(op);
    if (op->kind == OP_CALL) /* no pass visits a declaration */
        retype_signature(symbol_lookup(op, op_attr(op, "callee")->text));
    if (stored_type(op, mapped) != mapped)
        rewrite_user(op, mapped);
}

bool pass_lower_layout(const Job *job, Op *func) {
    (void)job;
    bool changed = lower_each(func, has_mapped_value, lower_user);
    changed |= retype_signature(func);
    for (Op *op = func; op; op = op_walk_next(op, func))
        retype_values(op);
    return changed;
}
