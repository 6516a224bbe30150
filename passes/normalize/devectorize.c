/* passes/normalize/devectorize.c: turn element-wise vector code back into a loop over its lanes.
 *
 *   %m = vector.create_mask %left : vector<8xi1>      affine.for %l = 0 to min(8, %left) {
 *   %w = vector.broadcast %s                            %x = affine.load %A[%i + %l]
 *   %x = vector.maskedload %A[%i], %m, %zero      =>    %y = arith.mulf %x, %s
 *   %y = arith.mulf %x, %w                              affine.store %y, %B[%i + %l]
 *   vector.maskedstore %B[%i], %m, %y                 }
 *
 * The planner then picks its own vectors. One store is converted at a time, with the loads, loops
 * and arithmetic just before it. Lanes come to be stored before later ones are loaded, so the
 * output must share no memory with any input, apart from each lane reading its own element. Every
 * lane that is stored must be in bounds, and be one that each load's mask lets through. */
#include "passes/normalize/assume.h"

typedef struct {
    const Job *job;
    LaneAccess store;
    int64_t width;
    Value *lane;
    Map scalars; /* from a value to what it holds in the current lane */
    Assumptions as;
    int budget;
} Unpacker;

static bool is_vector(const Value *value) { return value->type->kind == TYPE_VECTOR; }

static bool is_flat(const Value *value, int64_t width) {
    return !is_vector(value) || (value->type->rank == 1 &&
                                 (value->type->shape[0] == width || value->type->shape[0] == 1));
}

/* Appends limits such that a lane is on exactly if it is below them all. */
static bool read_mask(const Value *mask, AffList *limits) {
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

/* The access touches the lanes that are below all of `limits`. */
static bool read_limits(const LaneAccess *access, AffList *limits) {
    Context *ctx = access->memref->type->ctx;
    LIST_PUSH(ctx, *limits, aff_const(type_element_count(access->data->type)));
    if (access->is_clipped) {
        Aff size = memref_sizes(access->memref).at[access->axis];
        LIST_PUSH(ctx, *limits, aff_sub(size, access->subscripts.at[access->axis]));
    }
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

/* Also in lanes that the new code will not touch, or a fault would be lost. */
static void assume_no_fault(Assumptions *as, Op *op, const LaneAccess *access) {
    AffList limits = {0}, sizes = memref_sizes(access->memref);
    as->is_impossible |= !read_limits(access, &limits);
    for (int i = 0; access->mask && i < limits.count; i++)
        assume_no_wrap(as, op, limits.at[i]);
    assume_in_bounds(as, op, access->subscripts, sizes);
    if (as->is_impossible || !is_vector(access->data))
        return;
    Builder b = builder_before(op);
    Op *probe = build_for(&b, (Bounds){AT(aff_const(0)), limits}, 1, NO_VALUES);
    Aff subscript = aff_add(access->subscripts.at[access->axis], aff_var(loop_iv(probe)));
    assume_in_bounds(as, op_body(probe)->last, AT(subscript), AT(sizes.at[access->axis]));
    op_erase(probe);
}

static bool has_scalar_form(const Job *job, const Op *op) {
    if (op->kind == OP_VECTOR_FMA) /* math.fma rounds once even where the CPU cannot */
        return job->target.has_fma;
    return op_has(op, LANEWISE) || op->kind == OP_VECTOR_BROADCAST || op->kind == OP_VECTOR_STEP ||
           op->kind == OP_VECTOR_CREATE_MASK || op->kind == OP_VECTOR_CONSTANT_MASK ||
           (op->kind == OP_CONSTANT && uniform_constant(op_result(op, 0)));
}

static bool touches_vectors(const Op *op) {
    bool found = false;
    for (int i = 0; i < op->operand_count; i++)
        found |= is_vector(op_operand(op, i));
    for (int i = 0; i < op->result_count; i++)
        found |= is_vector(op_result(op, i));
    return found;
}

/* True if the op, and all in it, only reads, and can be done one lane at a time. */
static bool is_unpackable(const Unpacker *u, const Op *root) {
    for (const Op *op = root; op; op = op_walk_next(op, root)) {
        LaneAccess access;
        for (int i = 0; i < op->result_count; i++)
            if (!is_flat(op_result(op, i), u->width) || op_result(op, i)->type->kind == TYPE_MEMREF)
                return false;
        bool fits =
            read_access(op, &access)    ? !access.writes
            : op->kind == OP_AFFINE_FOR ? !is_reserved(op) && !has_unsafe_division(op)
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

static Aff lane_of(const Unpacker *u, const Value *value) {
    return type_element_count(value->type) == u->width ? aff_var(u->lane) : aff_const(0);
}

static ValueList unpack_pure(Unpacker *u, Builder *b, const Op *op);

/* A vector from before the ops being converted is recomputed for the lane, if it can be. */
static Value *scalar_of(Unpacker *u, Builder *b, Value *value) {
    Value *scalar = value_mapped(&u->scalars, value);
    const Op *op = value->op;
    if (!is_vector(scalar))
        return scalar;
    if (op && is_flat(value, u->width) && is_speculatable(op) && has_scalar_form(u->job, op) &&
        --u->budget > 0)
        return unpack_pure(u, b, op).at[value->index];
    /* Extracting the lane of a real vector would leave vector code in the nest. */
    Value *element = build_value(b, OP_VECTOR_EXTRACT, VALUES(value), value->type->element);
    op_set_attr(element->op, "static_position", attr_ints(b->ctx, 64, INTS(0)));
    if (value->type->rank != 1 || value->type->shape[0] != 1)
        op_set_attr(element->op, "weft.unknown_lane", attr_unit(b->ctx));
    return element;
}

static ValueList scalars_of(Unpacker *u, Builder *b, ValueList values) {
    for (int i = 0; i < values.count; i++)
        values.at[i] = scalar_of(u, b, values.at[i]);
    return values;
}

static Value *unpack_special(Unpacker *u, Builder *b, const Op *op) {
    Value *result = op_result(op, 0);
    if (op->kind == OP_CONSTANT)
        return build_constant(b, uniform_constant(result));
    if (op->kind == OP_VECTOR_BROADCAST)
        return scalar_of(u, b, op_operand(op, 0));
    Value *lane = build_index(b, lane_of(u, result));
    if (op->kind == OP_VECTOR_STEP)
        return lane;
    Value *limit = op->operand_count
                       ? scalar_of(u, b, op_operand(op, 0))
                       : build_index(b, aff_const(op_ints_attr(op, "mask_dim_sizes").at[0]));
    return build_cmpi(b, CMPI_SLT, lane, limit);
}

static ValueList unpack_pure(Unpacker *u, Builder *b, const Op *op) {
    if (!op_has(op, LANEWISE)) {
        ValueList one = {0};
        Value *scalar = unpack_special(u, b, op);
        LIST_PUSH(b->ctx, one, scalar);
        return one;
    }
    TypeList types = value_types(b->ctx, op_results(op));
    for (int i = 0; i < types.count; i++)
        types.at[i] = type_lane(types.at[i]);
    ValueList operands = scalars_of(u, b, op_operands(op));
    Op *scalar = build_op(b, op->kind == OP_VECTOR_FMA ? OP_FMA : op->kind, operands, types);
    scalar->attrs = (AttrDict){op->attrs.at, op->attrs.count, 0};
    return op_results(scalar);
}

static bool lanes_are_distinct(const LaneAccess *access) {
    int64_t strides[MAX_RANK], offset;
    const Type *type = access->memref->type;
    return type_has_identity_layout(type) ||
           (type_strides(type, strides, &offset) && strides[access->axis] != DYNAMIC &&
            strides[access->axis]);
}

static Op *unpack_access(Unpacker *u, Builder *b, const LaneAccess *access) {
    AffList subscripts = unpack_affs(u, access->subscripts), limits = {0};
    Aff lane = lane_of(u, access->data);
    if (is_vector(access->data))
        subscripts.at[access->axis] = aff_add(subscripts.at[access->axis], lane);
    Op *op = access->writes
                 ? build_store(b, scalar_of(u, b, access->data), access->memref, subscripts)
                 : build_load(b, access->memref, subscripts)->op;
    u->as.is_impossible |= !read_limits(access, &limits);
    limits = unpack_affs(u, limits);
    for (int i = 0; i < limits.count; i++)
        assume(&u->as, op, aff_plus(aff_sub(limits.at[i], lane), -1));
    if (access->memref != u->store.memref)
        assume_disjoint(&u->as, u->store.memref, access->memref);
    else if (!access->writes)
        u->as.is_impossible |= access->data->type != u->store.data->type ||
                               access->axis != u->store.axis || !lanes_are_distinct(access) ||
                               !affs_equal(access->subscripts, u->store.subscripts);
    return op;
}

static void record(Unpacker *u, ValueList originals, ValueList scalars) {
    for (int i = 0; i < originals.count; i++)
        map_put(u->job->ctx, &u->scalars, originals.at[i], scalars.at[i]);
}

static void unpack(Unpacker *u, Builder *b, Op *op);

static Op *unpack_loop(Unpacker *u, Builder *b, const Op *op) {
    Bounds bounds = loop_bounds(op);
    bounds.lower = unpack_affs(u, bounds.lower);
    bounds.upper = unpack_affs(u, bounds.upper);
    Op *loop = build_for(b, bounds, loop_step(op), scalars_of(u, b, loop_inits(op)));
    const Block *body = op_body(op);
    loop_iv(loop)->name = loop_iv(op)->name;
    record(u, body->args, op_body(loop)->args);
    Builder inside = builder_in(op_body(loop));
    for (Op *inner = body->first; inner != body->last; inner = inner->next)
        unpack(u, &inside, inner);
    block_set_yield(inside.block, scalars_of(u, &inside, op_operands(body->last)));
    return loop;
}

static void unpack(Unpacker *u, Builder *b, Op *op) {
    enum { OUTER_OPS_PER_OP = 32 };
    LaneAccess access;
    u->budget = OUTER_OPS_PER_OP;
    b->loc = op->loc;
    if (read_access(op, &access)) {
        assume_no_fault(&u->as, op, &access);
        record(u, op_results(op), op_results(unpack_access(u, b, &access)));
    } else if (op->kind == OP_AFFINE_FOR)
        record(u, op_results(op), op_results(unpack_loop(u, b, op)));
    else if (touches_vectors(op))
        record(u, op_results(op), unpack_pure(u, b, op));
    else
        build_clone(b, op, &u->scalars);
}

/* Erases what computed only masks and offsets; false if a lane of a real vector is still needed. */
static bool finish_lanes(const Op *lanes) {
    OpList ops = all_ops(lanes);
    bool is_complete = true;
    for (int i = ops.count - 1; i >= 0; i--) {
        if (is_speculatable(ops.at[i]) && !op_is_used(ops.at[i]))
            op_erase(ops.at[i]);
        else
            is_complete &= !op_attr(ops.at[i], "weft.unknown_lane");
    }
    return is_complete;
}

/* True for `if whole { unmasked } else { masked }`, where the masked code would do for both. */
static bool splits_off_a_tail(const Op *op, int64_t width) {
    const Block *whole = op_body(op), *tail = op_block(op, 1);
    if (op->result_count || !tail || !do_same_work(whole, tail, NULL, aff_const(0)))
        return false;
    WALK(inner, op) {
        LaneAccess access;
        AffList limits = {0};
        if (read_access(inner, &access) && access.mask && !read_mask(access.mask, &limits))
            return false;
        for (int i = 0; i < limits.count; i++)
            if (!is_at_most(whole->last, aff_const(width), limits.at[i]))
                return false;
    }
    return true;
}

/* Other code that needs a vector from these ops would have to compute it again. */
static bool keeps_its_vectors(OpList ops, const Op *end) {
    Map members = {0}, loaded = {0};
    for (int i = 0; i < ops.count; i++)
        map_put(end->ctx, &members, ops.at[i], ops.at[i]);
    map_put(end->ctx, &members, end, end);
    for (int i = 0; i < ops.count; i++) {
        const Op *op = ops.at[i];
        bool is_loaded = !is_speculatable(op);
        for (int j = 0; j < op->operand_count; j++)
            is_loaded |= map_get(&loaded, op_operand(op, j)) != NULL;
        for (int j = 0; is_loaded && j < op->result_count; j++) {
            const Value *result = op_result(op, j);
            if (!is_vector(result))
                continue;
            map_put(end->ctx, &loaded, result, result);
            for (const Use *use = result->uses; use; use = use->next) {
                const Op *user = use->op;
                while (user && !map_get(&members, user))
                    user = op_parent(user);
                if (!user)
                    return false;
            }
        }
    }
    return true;
}

/* The ops to convert, in order: those just before `end`, which is the store or an `if` around it.
 */
static OpList collect(const Unpacker *u, Op *end, Op *store) {
    OpList ops = {0};
    Op *first = end;
    while (first->prev && is_unpackable(u, first->prev))
        first = first->prev;
    for (Op *op = first; op != end; op = op->next)
        LIST_PUSH(op->ctx, ops, op);
    for (Op *op = end == store ? store : store->block->first; op != store; op = op->next) {
        if (!is_unpackable(u, op))
            return (OpList){0};
        LIST_PUSH(op->ctx, ops, op);
    }
    LIST_PUSH(end->ctx, ops, store);
    return keeps_its_vectors(ops, end) ? ops : (OpList){0};
}

static bool devectorize(const Job *job, Op *end) {
    Op *store = end->kind != OP_AFFINE_IF ? end
                : op_block(end, 1)        ? op_block(end, 1)->last->prev
                                          : NULL;
    Unpacker u = {.job = job};
    if (!store || !op_has(store, WRITES) || !read_access(store, &u.store) ||
        !is_vector(u.store.data) || !op_enclosing(end, OP_AFFINE_FOR) ||
        is_reserved(op_parent(end)))
        return false;
    u.width = u.store.data->type->shape[0];
    AffList limits = {0};
    if ((end != store && !splits_off_a_tail(end, u.width)) || !read_limits(&u.store, &limits))
        return false;
    for (int i = 0; end != store && i < limits.count; i++)
        if (aff_varies_in(limits.at[i], end))
            return false;
    OpList ops = collect(&u, end, store);
    if (!ops.count)
        return false;

    u.as = assumptions_for(end);
    Builder b = builder_before(end);
    limits = prune_extremum(end, OP_AFFINE_MIN, limits);
    Op *lanes = build_for(&b, (Bounds){AT(aff_const(0)), limits}, 1, NO_VALUES);
    u.lane = loop_iv(lanes);

    builder_enter(&b, op_body(lanes));
    for (int i = 0; i < ops.count; i++)
        unpack(&u, &b, ops.at[i]);
    u.as.is_impossible |= !finish_lanes(lanes);
    op_insert(lanes, block_create(job->ctx), NULL); /* out of the copy that a test falls back on */
    if (!commit_assumptions(&u.as)) {
        op_erase(lanes);
        return false;
    }
    diag_remark(job->ctx, store->loc, "this vector code is taken as a loop over its lanes");
    op_move_before(lanes, end);
    op_erase(end);
    for (int i = ops.count - 1; i >= 0; i--)
        if (ops.at[i]->block == lanes->block && !op_is_used(ops.at[i]))
            op_erase(ops.at[i]);
    return true;
}

bool pass_devectorize(const Job *job, Op *func) {
    bool changed = false;
    OpList ops = all_ops(func);
    for (int i = 0; i < ops.count && !is_reserved(func); i++)
        if ((op_has(ops.at[i], WRITES) || ops.at[i]->kind == OP_AFFINE_IF) && is_live(ops.at[i]))
            changed |= devectorize(job, ops.at[i]);
    return tidy_up(job, func, changed);
}
