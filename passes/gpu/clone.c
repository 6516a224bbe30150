/* passes/gpu/clone.c: copies a nest's ops into a kernel, for one or several iterations at a time.
 *
 *   %x = affine.load %A[%i, %j]           %v = vector.load %a[%i * 64 + %j] : vector<4xf32>
 *   %y = math.exp %x                =>    %y0 = math.exp %v[0]  ...  %y3 = math.exp %v[3]
 *
 * Affine ops become arith and scf, and subscripts flat offsets. Lanes are independent iterations,
 * so their ops may interleave, and they share every loop and branch that is the same for them all.
 */
#include "passes/gpu/kernel.h"

Lanes lanes_inside(Kernel *k, const Lanes *outer, int count) {
    Lanes lanes = {.count = count, .iv = outer ? outer->iv : NULL, .head = outer ? outer->head : 0};
    for (int i = 0; i < count; i++) {
        lanes.at[i] = NEW(k->ctx, Scope);
        lanes.at[i]->outer = outer ? outer->at[i % outer->count] : NULL;
    }
    return lanes;
}

Lanes single_lane(Lanes lanes, int index) { return (Lanes){.at = {lanes.at[index]}, .count = 1}; }

void bind_one(Kernel *k, Scope *scope, const Value *source, Value *value) {
    map_put(k->ctx, &scope->values, source, value);
}

void bind_all(Kernel *k, Scope *scope, ValueList sources, ValueList values) {
    for (int i = 0; i < sources.count; i++)
        bind_one(k, scope, sources.at[i], values.at[i]);
}

void bind_index(Kernel *k, Scope *scope, const Value *source, Aff index) {
    map_put(k->ctx, &scope->indices, source, arena_copy(k->ctx, &index, sizeof index));
}

static const Scope *scope_that_binds(const Scope *scope, const Value *source) {
    while (scope && !map_get(&scope->values, source) && !map_get(&scope->indices, source))
        scope = scope->outer;
    return scope;
}

static bool is_hosts(const Kernel *k, const Value *source) {
    return !value_is_inside(source, k->nest->root);
}

static void demand(Kernel *k, Lanes lanes, const Value *source) {
    if (!scope_that_binds(lanes.at[0], source) && !is_hosts(k, source))
        clone_op(k, lanes, source->op);
}

static Value *scope_value(Kernel *k, Scope *scope, Value *source) {
    if (value_constant(source) || is_hosts(k, source))
        return kernel_capture(k, source);
    demand(k, (Lanes){.at = {scope}, .count = 1}, source);
    const Scope *owner = scope_that_binds(scope, source);
    const Aff *index = map_get(&owner->indices, source);
    return index ? index_value(&k->b, *index) : map_get(&owner->values, source);
}

ValueList scope_values(Kernel *k, Scope *scope, ValueList sources) {
    ValueList values = {0};
    for (int i = 0; i < sources.count; i++)
        LIST_PUSH(k->ctx, values, scope_value(k, scope, sources.at[i]));
    return values;
}

ValueList lanes_value(Kernel *k, Lanes lanes, Value *source) {
    demand(k, lanes, source);
    ValueList values = {0};
    for (int i = 0; i < lanes.count; i++)
        LIST_PUSH(k->ctx, values, scope_value(k, lanes.at[i], source));
    return values;
}

typedef struct {
    Kernel *k;
    Scope *scope;
} Translation;

static Aff translate_variable(Context *ctx, const AffTerm *variable, void *data) {
    (void)ctx;
    const Translation *t = data;
    const Scope *owner = scope_that_binds(t->scope, variable->value);
    const Aff *index = owner ? map_get(&owner->indices, variable->value) : NULL;
    return index ? *index : aff_of(scope_value(t->k, t->scope, variable->value));
}

Aff scope_index(Kernel *k, Scope *scope, Aff source) {
    return aff_rewrite(source, translate_variable, &(Translation){k, scope});
}

/* True if `a` is made of the host's values and, if they are allowed, induction variables. */
static bool is_made_of(const Kernel *k, Aff a, bool with_ivs) {
    ValueList values = {0};
    aff_collect_values(a, &values);
    for (int i = 0; i < values.count; i++)
        if (!is_hosts(k, values.at[i]) && !(with_ivs && iv_loop(values.at[i])))
            return false;
    return true;
}

static bool is_uniform(const Kernel *k, Lanes lanes, AffList affs) {
    for (int i = 0; i < affs.count; i++)
        if (!is_made_of(k, affs.at[i], true) || aff_uses(affs.at[i], lanes.iv))
            return false;
    return true;
}

/* Finds the host's expressions on which it depends whether `a` is a multiple of `width`. */
static bool find_alignment(const Kernel *k, Aff a, int width, AffList *conditions) {
    Aff fixed = aff_const(a.constant);
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        Aff part = aff_scale(aff_atom(k->ctx, term), term->coeff);
        if (term->coeff % width == 0)
            continue;
        if (is_made_of(k, part, false))
            fixed = aff_add(fixed, part);
        else if (term->kind == ATOM_PRODUCT && is_made_of(k, *term->rhs, false))
            LIST_PUSH(k->ctx, *conditions, aff_scale(*term->rhs, term->coeff));
        else if (term->kind == ATOM_PRODUCT && is_made_of(k, *term->lhs, false))
            LIST_PUSH(k->ctx, *conditions, aff_scale(*term->lhs, term->coeff));
        else
            return false;
    }
    LIST_PUSH(k->ctx, *conditions, fixed);
    return !aff_is_const(fixed) || fixed.constant % width == 0;
}

/* True if the lanes' elements are adjacent, and aligned in every launch of this kernel. */
static bool make_wide(Kernel *k, Lanes lanes, Value *memref, Aff offset) {
    const Type *element = memref->type->element;
    int width = access_width(element, lanes.count);
    if (!k->is_wide || width == 1 || !is_hosts(k, memref) || !is_made_of(k, offset, true) ||
        !aff_is_linear_in(offset, lanes.iv) || aff_coeff(offset, lanes.iv) != 1)
        return false;
    const Op *loop = iv_loop(lanes.iv);
    AffList lower = loop_bounds(loop).lower, conditions = {0};
    if (loop_step(loop) != 1 || lower.count != 1 ||
        !find_alignment(k, aff_replace(offset, lanes.iv, aff_plus(lower.at[0], lanes.head)), width,
                        &conditions))
        return false;
    for (int i = 0; i < conditions.count; i++)
        kernel_require_multiple(k, conditions.at[i], width);
    kernel_require_multiple(k, memref_address(k->nest, memref), width * type_byte_size(element));
    return true;
}

static void clone_access(Kernel *k, Lanes lanes, const Op *op) {
    Value *memref = access_memref(op);
    bool is_store = op_has(op, WRITES);
    Aff offset = access_offset(k->nest, op);
    bool is_tested = needs_test(k, op);
    bool is_wide = !is_tested && make_wide(k, lanes, memref, offset);
    ValueList stored = is_store ? lanes_value(k, lanes, op_operand(op, 0)) : NO_VALUES;
    int count = is_wide ? lanes.count : 1;
    for (int first = 0; first < lanes.count; first += count) {
        Value *buffer = is_hosts(k, memref) ? kernel_buffer(k, memref, is_store)
                                            : scope_value(k, lanes.at[first], memref);
        Aff at = scope_index(k, lanes.at[first], offset);
        if (is_tested)
            enter_tested_access(k, lanes.at[first], op);
        ValueList loaded = is_store ? NO_VALUES : load_elements(k, buffer, at, count, is_wide);
        if (is_store)
            store_elements(k, (ValueList){stored.at + first, count, 0}, buffer, at, is_wide);
        if (is_tested)
            loaded = leave_yielding(&k->b, loaded);
        for (int i = 0; i < loaded.count; i++)
            bind_one(k, lanes.at[first + i], op_result(op, 0), loaded.at[i]);
    }
}

Aff scope_extremum(Kernel *k, Scope *scope, OpKind kind, AffList affs) {
    Aff best = scope_index(k, scope, affs.at[0]);
    for (int i = 1; i < affs.count; i++) {
        Aff next = scope_index(k, scope, affs.at[i]);
        best = kind == OP_AFFINE_MIN ? index_least(&k->b, best, next)
                                     : index_greatest(&k->b, best, next);
    }
    return best;
}

/* Lists with one run of values for each lane. */
static ValueList gather_lanes(Kernel *k, Lanes lanes, ValueList sources) {
    for (int i = 0; i < sources.count; i++)
        demand(k, lanes, sources.at[i]);
    ValueList all = {0};
    for (int i = 0; i < lanes.count; i++) {
        ValueList own = scope_values(k, lanes.at[i], sources);
        LIST_APPEND(k->ctx, all, own);
    }
    return all;
}

void bind_lanes(Kernel *k, Lanes lanes, ValueList sources, ValueList all) {
    for (int i = 0; i < lanes.count; i++)
        for (int j = 0; j < sources.count; j++)
            bind_one(k, lanes.at[i], sources.at[j], all.at[i * sources.count + j]);
}

static ValueList clone_block(Kernel *k, Lanes inner, const Block *block) {
    clone_ops(k, inner, block_ops(block));
    return leave_yielding(&k->b, gather_lanes(k, inner, op_operands(block->last)));
}

static void clone_loop(Kernel *k, Lanes lanes, const Op *loop) {
    Bounds bounds = loop_bounds(loop);
    Aff begin = scope_extremum(k, lanes.at[0], OP_AFFINE_MAX, bounds.lower);
    Aff end = scope_extremum(k, lanes.at[0], OP_AFFINE_MIN, bounds.upper);
    ValueList inits = gather_lanes(k, lanes, loop_inits(loop));
    Op *copy = enter_range(&k->b, begin, end, aff_const(loop_step(loop)), inits);
    op_set_attr(copy, ATTR_COLD, op_attr(loop, ATTR_COLD));
    Lanes inner = lanes_inside(k, &lanes, lanes.count);
    for (int i = 0; i < lanes.count; i++)
        bind_one(k, inner.at[i], loop_iv(loop), loop_iv(copy));
    bind_lanes(k, inner, loop_carried(loop), loop_carried(copy));
    bind_lanes(k, lanes, op_results(loop), clone_block(k, inner, op_body(loop)));
}

/* 0 <= a <= most, in the 32 bits that a GPU computes in if `a` is known to fit. */
static Value *test_range(Kernel *k, Scope *scope, Facts facts, Aff a, int64_t most) {
    Builder *b = &k->b;
    Range range = facts_range(facts, a);
    Value *number = index_value(b, scope_index(k, scope, a));
    if (range.min >= INT32_MIN && range.max <= INT32_MAX) {
        number = build_value(b, OP_INDEX_CAST, VALUES(number), type_int(k->ctx, 32));
        most = min64(most, INT32_MAX);
    }
    return build_cmpi(b, CMPI_ULE, number, build_int(b, number->type, most));
}

static Value *test_conditions(Kernel *k, Scope *scope, const Op *branch) {
    if (branch->kind == OP_SCF_IF)
        return scope_value(k, scope, op_operand(branch, 0));
    AffList conditions = if_conditions(branch);
    Facts facts = facts_in(branch->block);
    Value *all = NULL;
    for (int i = 0; i < conditions.count; i++) {
        int64_t most = INT64_MAX;
        for (int j = conditions.count - 1; j > i; j--) { /* the other end of a range is free */
            Aff width = aff_add(conditions.at[i], conditions.at[j]);
            if (aff_is_const(width) && width.constant >= 0) {
                most = min64(most, width.constant);
                conditions.at[j] = conditions.at[--conditions.count];
            }
        }
        all = conjoin(&k->b, all, test_range(k, scope, facts, conditions.at[i], most));
    }
    return all ? all : build_int(&k->b, type_int(k->ctx, 1), 1);
}

static void clone_branch(Kernel *k, Lanes lanes, const Op *branch) {
    TypeList types = {0};
    for (int i = 0; i < lanes.count * branch->result_count; i++)
        LIST_PUSH(k->ctx, types, op_result(branch, i % branch->result_count)->type);
    Value *condition = test_conditions(k, lanes.at[0], branch);
    const Op *copy = build_scf_if(&k->b, condition, types, op_block(branch, 1));
    for (int side = 0; side < 2 && op_block(branch, side); side++) {
        builder_enter(&k->b, op_block(copy, side));
        clone_block(k, lanes_inside(k, &lanes, lanes.count), op_block(branch, side));
    }
    bind_lanes(k, lanes, op_results(branch), op_results(copy));
}

static bool is_shared_by_lanes(const Kernel *k, Lanes lanes, const Op *op) {
    if (op->kind == OP_AFFINE_FOR)
        return is_uniform(k, lanes, loop_bounds(op).lower) &&
               is_uniform(k, lanes, loop_bounds(op).upper);
    if (op->kind == OP_AFFINE_IF)
        return is_uniform(k, lanes, if_conditions(op));
    return op->kind == OP_SCF_IF && is_hosts(k, op_operand(op, 0));
}

static void clone_scalar(Kernel *k, Scope *scope, const Op *op) {
    const Value *result = op_result(op, 0);
    if (op->kind == OP_AFFINE_APPLY || op->kind == OP_AFFINE_MIN || op->kind == OP_AFFINE_MAX) {
        bind_index(k, scope, result, scope_extremum(k, scope, op->kind, op_affs(op)));
    } else if (op->kind == OP_POISON) {
        bind_one(k, scope, result, build_zero(&k->b, result->type));
    } else if (op->kind == OP_MEMREF_ALLOCA) {
        int64_t size = max64(type_element_count(result->type), 1);
        bind_one(k, scope, result, kernel_array(k, result->type->element, size, false));
    } else {
        ValueList operands = scope_values(k, scope, op_operands(op));
        if (is_checked(op))
            operands.at[1] = checked_divisor(k, op, operands.at[1]);
        Op *copy = build_op(&k->b, op->kind, operands, value_types(k->ctx, op_results(op)));
        LIST_APPEND(k->ctx, copy->attrs, op->attrs);
        copy->loc = op->loc;
        bind_all(k, scope, op_results(op), op_results(copy));
    }
}

void clone_op(Kernel *k, Lanes lanes, const Op *op) {
    if (op->kind == OP_CONSTANT)
        return;
    for (int i = 0; i < op->operand_count; i++)
        demand(k, lanes, op_operand(op, i));
    if (is_scalar_access(op)) {
        clone_access(k, lanes, op);
    } else if (op->region_count && (lanes.count == 1 || is_shared_by_lanes(k, lanes, op))) {
        (op->kind == OP_AFFINE_FOR ? clone_loop : clone_branch)(k, lanes, op);
    } else {
        for (int i = 0; i < lanes.count; i++)
            if (op->region_count)
                clone_op(k, single_lane(lanes, i), op);
            else
                clone_scalar(k, lanes.at[i], op);
    }
}

void clone_ops(Kernel *k, Lanes lanes, OpList ops) {
    for (int i = 0; i < ops.count; i++)
        clone_op(k, lanes, ops.at[i]);
}
