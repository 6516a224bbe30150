/* passes/normalize/unpack.c: the scalar code that computes one lane of some vector code.
 *
 * Ops are converted in order. A vector with the shape of the lanes gets its scalar at once; any
 * other element is computed where it is asked for, which is safe because none of the ops writes.
 * Terms are combined as lower-vector combines them. */
#include "passes/normalize/unpack.h"

#include "ir/linalg.h"
#include "passes/lower/rows.h"

bool read_mask(const Value *mask, AffList *limits) {
    enum { MOST_LIMITS = 8 };
    Context *ctx = mask->type->ctx;
    const Op *op = mask->op;
    if (limits->count >= MOST_LIMITS)
        return false;
    if (uniform_constant(mask))
        LIST_PUSH(ctx, *limits,
                  aff_const(uniform_constant(mask)->integer ? mask->type->shape[0] : 0));
    else if (value_is(mask, OP_VECTOR_CONSTANT_MASK))
        LIST_PUSH(ctx, *limits, aff_const(op_ints_attr(op, "mask_dim_sizes").at[0]));
    else if (value_is(mask, OP_VECTOR_CREATE_MASK)) {
        AffList choices = spread_extremum(ctx, OP_AFFINE_MIN, aff_of(op_operand(op, 0)));
        LIST_APPEND(ctx, *limits, choices);
    } else if (value_is(mask, OP_ANDI)) {
        LIST_PUSH(ctx, *limits, aff_const(mask->type->shape[0])); /* bounds the recursion */
        return read_mask(op_operand(op, 0), limits) && read_mask(op_operand(op, 1), limits);
    } else
        return false;
    return true;
}

bool read_limits(const LaneAccess *access, int axis, AffList *limits) {
    Context *ctx = access->memref->type->ctx;
    int64_t dim = access->dims.at[axis];
    LIST_PUSH(ctx, *limits, aff_const(access->data->type->shape[axis]));
    if (is_clipped_along(access, axis))
        LIST_PUSH(ctx, *limits,
                  aff_sub(memref_sizes(access->memref).at[dim], access->subscripts.at[dim]));
    return (!access->mask || read_mask(access->mask, limits)) && affs_are_valid(*limits);
}

/* A choice that loses may stand for "no limit", and would win if what the mask adds made it wrap.
 */
static void assume_no_wrap(Assumptions *as, const Op *at, Aff limit) {
    for (int i = 0; i < limit.count; i++)
        if (limit.terms[i].coeff == 1 && is_at_most(at, limit, aff_atom(at->ctx, &limit.terms[i])))
            return;
    assume_no_overflow(as, limit, 1);
}

void assume_no_fault(Assumptions *as, Op *op, const LaneAccess *access) {
    AffList sizes = memref_sizes(access->memref);
    assume_in_bounds(as, op, access->subscripts, sizes);
    for (int axis = 0; axis < access->dims.count; axis++) {
        AffList limits = {0};
        int64_t dim = access->dims.at[axis];
        as->is_impossible |= !read_limits(access, axis, &limits);
        for (int i = 0; access->mask && i < limits.count; i++)
            assume_no_wrap(as, op, limits.at[i]);
        if (as->is_impossible || dim < 0)
            continue;
        Builder b = builder_before(op);
        Op *probe = build_for(&b, (Bounds){AT(aff_const(0)), limits}, 1, NO_VALUES);
        Aff subscript = aff_add(access->subscripts.at[dim], aff_var(loop_iv(probe)));
        assume_in_bounds(as, op_body(probe)->last, AT(subscript), AT(sizes.at[dim]));
        op_erase(probe);
    }
}

static bool has_scalar_form(const Job *job, const Op *op) {
    switch (op->kind) {
    case OP_VECTOR_FMA: /* math.fma rounds once even where the CPU cannot */
    case OP_VECTOR_OUTERPRODUCT:
        return job->target.has_fma;
    case OP_VECTOR_BROADCAST:
    case OP_VECTOR_TRANSPOSE:
    case OP_VECTOR_CONTRACT:
    case OP_VECTOR_STEP:
        return true;
    case OP_VECTOR_CREATE_MASK:
    case OP_VECTOR_CONSTANT_MASK:
        return op->results->type->rank == 1;
    case OP_CONSTANT:
        return uniform_constant(op->results);
    default:
        return op_has(op, LANEWISE);
    }
}

static bool touches_vectors(const Op *op) {
    bool found = false;
    for (int i = 0; i < op->operand_count; i++)
        found |= is_vector(op_operand(op, i));
    for (int i = 0; i < op->result_count; i++)
        found |= is_vector(op_result(op, i));
    return found;
}

static bool has_lanes(const Unpacker *u, const Value *value) {
    return is_vector(value) && type_shaped_like(u->shape, value->type->element) == value->type;
}

bool is_unpackable(const Unpacker *u, const Op *root) {
    for (const Op *op = root; op; op = op_walk_next(op, root)) {
        LaneAccess access;
        for (const Value *v = op->results; v < op->results + op->result_count; v++)
            if (v->type->kind == TYPE_MEMREF ||
                (op->region_count && is_vector(v) && !has_lanes(u, v)))
                return false;
        bool fits =
            read_box_access(op, &access) ? !access.writes
            : op->kind == OP_AFFINE_FOR  ? !is_reserved(op) && !has_unsafe_division(op)
            : op->kind == OP_AFFINE_YIELD
                ? true
                : is_speculatable(op) && (!touches_vectors(op) || has_scalar_form(u->job, op));
        if (!fits)
            return false;
    }
    return true;
}

static Aff to_scalar(Context *ctx, const AffTerm *variable, void *data) {
    (void)ctx;
    return aff_var(value_mapped(&((Unpacker *)data)->scalars, variable->value));
}

static AffList unpack_affs(Unpacker *u, AffList affs) {
    AffList unpacked = {0};
    for (int i = 0; i < affs.count; i++)
        LIST_PUSH(u->job->ctx, unpacked, aff_rewrite(affs.at[i], to_scalar, u));
    u->as.is_impossible |= !affs_are_valid(unpacked);
    return unpacked;
}

static Value *element_at(Unpacker *u, Builder *b, Value *value, AffList at);

static ValueList elements_at(Unpacker *u, Builder *b, ValueList values, AffList at) {
    for (int i = 0; i < values.count; i++)
        values.at[i] = element_at(u, b, values.at[i], at);
    return values;
}

/* The element of an operand whose axis i runs along axes[i] of `point`, or has one element. */
static Value *element_along(Unpacker *u, Builder *b, Value *operand, AffList point, IntList axes) {
    AffList at = {0};
    for (int i = 0; i < operand->type->rank; i++)
        LIST_PUSH(b->ctx, at, operand->type->shape[i] == 1 ? aff_const(0) : point.at[axes.at[i]]);
    return element_at(u, b, operand, at);
}

static Value *unpack_outerproduct(Unpacker *u, Builder *b, const Op *op, AffList at) {
    Value *x = element_along(u, b, op_operand(op, 0), at, INTS(0));
    Value *y = element_along(u, b, op_operand(op, 1), at, INTS(1));
    Value *acc = op->operand_count > 2 ? element_at(u, b, op_operand(op, 2), at) : NULL;
    OpKind combiner = vector_combiner(op, x->type);
    if (acc && combiner == OP_ADDF)
        return build_value(b, OP_FMA, VALUES(x, y, acc), x->type);
    Value *product = build_binary(b, multiplier(x->type), x, y);
    return acc ? build_binary(b, combiner, product, acc) : product;
}

/* Combines with `sum` the terms of a contraction, over its loops from `loop` on that it reduces. */
static Value *build_terms(Unpacker *u, Builder *b, const Op *op, AffList point, int loop,
                          Value *sum) {
    while (int_position(contract_loops(op, 2), loop) >= 0)
        loop++;
    if (loop < point.count) {
        Aff extent = aff_const(contract_extents(op).at[loop]);
        Op *terms = build_for(b, bounds_between(b->ctx, aff_const(0), extent), 1, VALUES(sum));
        Builder inside = builder_in(op_body(terms));
        point.at[loop] = aff_var(loop_iv(terms));
        sum = build_terms(u, &inside, op, point, loop + 1, loop_carried(terms).at[0]);
        block_set_yield(inside.block, VALUES(sum));
        return terms->results;
    }
    Value *factors[2];
    for (int i = 0; i < COUNT_OF(factors); i++) {
        Value *factor = element_along(u, b, op_operand(op, i), point, contract_loops(op, i));
        factors[i] = build_conversion(b, factor, sum->type, false);
    }
    Value *term = build_binary(b, multiplier(sum->type), factors[0], factors[1]);
    return build_binary(b, vector_combiner(op, sum->type), sum, term);
}

/* Where the order is free, the sum runs on from the accumulator, as the plain loop's does. */
static Value *unpack_contract(Unpacker *u, Builder *b, const Op *op, AffList at) {
    IntList kept = contract_loops(op, 2);
    int loops = contract_extents(op).count;
    AffList point = {NEW_ARRAY(b->ctx, Aff, loops), loops, 0};
    for (int i = 0; i < kept.count; i++)
        point.at[kept.at[i]] = at.at[i];
    Value *acc = element_at(u, b, op_operand(op, 2), at);
    if (u->job->fp != FP_STRICT || !adds_acc_last(op))
        return build_terms(u, b, op, point, 0, acc);
    Value *sum = build_terms(u, b, op, point, 0, build_float(b, acc->type, 0));
    return build_binary(b, OP_ADDF, sum, acc);
}

static Value *unpack_special(Unpacker *u, Builder *b, const Op *op, AffList at) {
    switch (op->kind) {
    case OP_CONSTANT:
        return build_constant(b, uniform_constant(op->results));
    case OP_VECTOR_BROADCAST: {
        int rank = op_operand(op, 0)->type->rank;
        return element_along(u, b, op_operand(op, 0), at, int_range(b->ctx, at.count - rank, rank));
    }
    case OP_VECTOR_TRANSPOSE:
        return element_along(u, b, op_operand(op, 0), at, transposed_axes(op));
    case OP_VECTOR_OUTERPRODUCT:
        return unpack_outerproduct(u, b, op, at);
    case OP_VECTOR_CONTRACT:
        return unpack_contract(u, b, op, at);
    case OP_VECTOR_STEP:
        return build_index(b, at.at[0]);
    default: { /* a mask */
        Value *limit = op->operand_count
                           ? element_at(u, b, op_operand(op, 0), at)
                           : build_index(b, aff_const(op_ints_attr(op, "mask_dim_sizes").at[0]));
        return build_cmpi(b, CMPI_SLT, build_index(b, at.at[0]), limit);
    }
    }
}

static ValueList unpack_pure(Unpacker *u, Builder *b, const Op *op, AffList at) {
    if (!op_has(op, LANEWISE)) {
        ValueList one = {0};
        Value *scalar = unpack_special(u, b, op, at);
        LIST_PUSH(b->ctx, one, scalar);
        return one;
    }
    TypeList types = value_types(b->ctx, op_results(op));
    for (int i = 0; i < types.count; i++)
        types.at[i] = type_lane(types.at[i]);
    ValueList operands = elements_at(u, b, op_operands(op), at);
    Op *scalar = build_op(b, op->kind == OP_VECTOR_FMA ? OP_FMA : op->kind, operands, types);
    scalar->attrs = (AttrDict){op->attrs.at, op->attrs.count, 0};
    return op_results(scalar);
}

static bool lanes_are_distinct(const LaneAccess *access) {
    int64_t strides[MAX_RANK], offset, dim = access->dims.at[0];
    const Type *type = access->memref->type;
    return type_has_identity_layout(type) ||
           (type_strides(type, strides, &offset) && strides[dim] != DYNAMIC && strides[dim]);
}

static AffList subscripts_at(Unpacker *u, const LaneAccess *access, AffList at) {
    AffList subscripts = unpack_affs(u, access->subscripts);
    for (int i = 0; i < access->dims.count; i++)
        if (access->dims.at[i] >= 0)
            subscripts.at[access->dims.at[i]] =
                aff_add(subscripts.at[access->dims.at[i]], at.at[i]);
    return subscripts;
}

static Op *unpack_access(Unpacker *u, Builder *b, const LaneAccess *access, AffList at) {
    AffList subscripts = subscripts_at(u, access, at);
    Op *op = access->writes
                 ? build_store(b, element_at(u, b, access->data, at), access->memref, subscripts)
                 : build_load(b, access->memref, subscripts)->op;
    for (int axis = 0; axis < access->dims.count; axis++) {
        AffList limits = {0};
        u->as.is_impossible |= !read_limits(access, axis, &limits);
        limits = unpack_affs(u, limits);
        for (int i = 0; i < limits.count; i++)
            assume(&u->as, op, aff_plus(aff_sub(limits.at[i], at.at[axis]), -1));
    }
    if (access->memref == u->store.memref && !access->writes)
        u->as.is_impossible |= !lanes_are_distinct(&u->store) ||
                               !affs_equal(subscripts, subscripts_at(u, &u->store, u->lane));
    else if (u->store.memref && !access->writes)
        assume_disjoint(&u->as, u->store.memref, access->memref);
    return op;
}

static Value *element_at(Unpacker *u, Builder *b, Value *value, AffList at) {
    Value *scalar = value_mapped(&u->scalars, value);
    if (!is_vector(value) || (scalar != value && affs_equal(at, u->lane)))
        return scalar;
    const Op *op = value->op;
    bool is_unpacked = map_get(&u->unpacked, value);
    LaneAccess access;
    if (op && is_unpacked && read_box_access(op, &access))
        return unpack_access(u, b, &access, at)->results;
    if (op && is_speculatable(op) && has_scalar_form(u->job, op) && --u->budget > 0)
        return unpack_pure(u, b, op, at).at[value->index];
    /* Extracting the lane of a real vector would leave vector code in the nest. */
    Value *element = build_value(b, OP_VECTOR_EXTRACT, VALUES(value), value->type->element);
    op_set_attr(element->op, "static_position", attr_ints(b->ctx, 64, INTS(0)));
    if (is_unpacked || value->type->rank != 1 || value->type->shape[0] != 1)
        op_set_attr(element->op, "weft.unknown_lane", attr_unit(b->ctx));
    return element;
}

Value *unpacked_lane(Unpacker *u, Builder *b, Value *value) {
    return element_at(u, b, value, u->lane);
}

static void record(Unpacker *u, ValueList originals, ValueList scalars) {
    for (int i = 0; i < originals.count; i++) {
        map_put(u->job->ctx, &u->unpacked, originals.at[i], originals.at[i]);
        if (scalars.count)
            map_put(u->job->ctx, &u->scalars, originals.at[i], scalars.at[i]);
    }
}

static Op *unpack_loop(Unpacker *u, Builder *b, const Op *op) {
    Bounds bounds = loop_bounds(op);
    bounds.lower = unpack_affs(u, bounds.lower);
    bounds.upper = unpack_affs(u, bounds.upper);
    Op *loop = build_for(b, bounds, loop_step(op), elements_at(u, b, loop_inits(op), u->lane));
    const Block *body = op_body(op);
    loop_iv(loop)->name = loop_iv(op)->name;
    record(u, body->args, op_body(loop)->args);
    Builder inside = builder_in(op_body(loop));
    for (Op *inner = body->first; inner != body->last; inner = inner->next)
        unpack(u, &inside, inner);
    block_set_yield(inside.block, elements_at(u, &inside, op_operands(body->last), u->lane));
    return loop;
}

void unpack(Unpacker *u, Builder *b, Op *op) {
    enum { OUTER_OPS_PER_OP = 32 };
    LaneAccess access;
    bool is_access = read_box_access(op, &access);
    u->budget = OUTER_OPS_PER_OP;
    b->loc = op->loc;
    if (is_access)
        assume_no_fault(&u->as, op, &access);
    if (op->kind == OP_AFFINE_FOR)
        record(u, op_results(op), op_results(unpack_loop(u, b, op)));
    else if (op->result_count && is_vector(op->results) && !has_lanes(u, op->results))
        record(u, op_results(op), NO_VALUES);
    else if (is_access)
        record(u, op_results(op), op_results(unpack_access(u, b, &access, u->lane)));
    else if (touches_vectors(op))
        record(u, op_results(op), unpack_pure(u, b, op, u->lane));
    else
        build_clone(b, op, &u->scalars);
}

/* Erases masks, offsets and lanes that went unused; false if a lane of a real vector is still
 * needed. */
static bool finish_lanes(const Op *lanes) {
    OpList ops = all_ops(lanes);
    bool is_complete = true;
    for (int i = ops.count - 1; i >= 0; i--) {
        if ((is_speculatable(ops.at[i]) || ops.at[i]->kind == OP_AFFINE_LOAD) &&
            !op_is_used(ops.at[i]))
            op_erase(ops.at[i]);
        else
            is_complete &= !op_attr(ops.at[i], "weft.unknown_lane");
    }
    return is_complete;
}

bool commit_lanes(Unpacker *u, Op *lanes, Op *end) {
    u->as.is_impossible |= !finish_lanes(lanes);
    op_insert(lanes, block_create(end->ctx), NULL); /* out of the copy that a test falls back on */
    if (!commit_assumptions(&u->as)) {
        op_erase(lanes);
        return false;
    }
    diag_remark(end->ctx, end->loc, "this vector code is taken as a loop over its lanes");
    op_move_before(lanes, end);
    return true;
}

void erase_unused(OpList ops, const Block *block) {
    for (int i = ops.count - 1; i >= 0; i--)
        if (ops.at[i]->block == block && !op_is_used(ops.at[i]))
            op_erase(ops.at[i]);
}
