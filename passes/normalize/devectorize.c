/* passes/normalize/devectorize.c: turn vector code back into loops over its lanes.
 *
 *   %m = vector.create_mask %left : vector<8xi1>      affine.for %l = 0 to min(8, %left) {
 *   %w = vector.broadcast %s                            %x = affine.load %A[%i + %l]
 *   %x = vector.maskedload %A[%i], %m, %zero      =>    %y = arith.mulf %x, %s
 *   %y = arith.mulf %x, %w                              affine.store %y, %B[%i + %l]
 *   vector.maskedstore %B[%i], %m, %y                 }
 *
 * The planner then picks its own vectors. One store, of any rank, is converted at a time, with the
 * loads, loops and arithmetic just before it. Lanes come to be stored before later ones are loaded,
 * so the output must share no memory with any input, apart from each lane reading its own element.
 * Every lane that is stored must be in bounds, and be one that each load's mask lets through. */
#include "passes/normalize/unpack.h"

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

/* A loop for each axis of the store, just before `end`; NULL if they cannot be bounded there. */
static Op *build_lanes(Unpacker *u, Builder *b, Op *end) {
    AffList limits[MAX_RANK] = {0};
    for (int axis = 0; axis < u->shape->rank; axis++) {
        if (!read_limits(&u->store, axis, &limits[axis]))
            return NULL;
        for (int i = 0; i < limits[axis].count; i++)
            if (aff_varies_in(limits[axis].at[i], end))
                return NULL;
    }
    for (int axis = 0; axis < u->shape->rank; axis++) {
        Bounds bounds = {AT(aff_const(0)), prune_extremum(end, OP_AFFINE_MIN, limits[axis])};
        Op *loop = build_for(b, bounds, 1, NO_VALUES);
        LIST_PUSH(b->ctx, u->lane, aff_var(loop_iv(loop)));
        builder_enter(b, op_body(loop));
    }
    return end->prev;
}

static bool devectorize(const Job *job, Op *end) {
    Op *store = end->kind != OP_AFFINE_IF ? end
                : op_block(end, 1)        ? op_block(end, 1)->last->prev
                                          : NULL;
    Unpacker u = {.job = job};
    if (!store || !op_has(store, WRITES) || !read_box_access(store, &u.store) ||
        !u.store.dims.count || !op_enclosing(end, OP_AFFINE_FOR) || is_reserved(op_parent(end)))
        return false;
    u.shape = u.store.data->type;
    if (end != store && !splits_off_a_tail(end, u.shape->shape[0]))
        return false;
    OpList ops = collect(&u, end, store);
    Builder b = builder_before(end);
    Op *lanes = ops.count ? build_lanes(&u, &b, end) : NULL;
    if (!lanes)
        return false;

    u.as = assumptions_for(end);
    if (u.shape->rank > 1)
        assume_distinct_elements(&u.as, end, u.store.memref);
    for (int i = 0; i < ops.count; i++)
        unpack(&u, &b, ops.at[i]);
    if (!commit_lanes(&u, lanes, end))
        return false;
    op_erase(end);
    erase_unused(ops, lanes->block);
    return true;
}

bool pass_devectorize(const Job *job, Op *func) {
    bool changed = false;
    OpList ops = all_ops(func);
    for (int i = 0; i < ops.count && !is_reserved(func); i++) {
        Op *op = ops.at[i];
        if ((op_has(op, WRITES) || op->kind == OP_AFFINE_IF) && is_live(op))
            changed |= devectorize(job, op);
        else if (op->kind == OP_VECTOR_REDUCTION && is_live(op))
            changed |= devectorize_sum(job, op);
    }
    return tidy_up(job, func, changed);
}

/* Most passes know only rows. A function waits for its own only if a loop in it stores a box, which
 * is easier to take apart whole. */
bool pass_early_rows(const Job *job, Op *func) {
    bool stores_a_box = false, has_mask = false;
    WALK(op, func) {
        has_mask |= op->kind == OP_VECTOR_MASK;
        stores_a_box |= op_has(op, WRITES) && op_parent(op) != func && op->operand_count &&
                        is_vector(op_operand(op, 0)) && op_operand(op, 0)->type->rank > 1;
    }
    return (has_mask || !stores_a_box) && pass_lower_vector(job, func);
}
