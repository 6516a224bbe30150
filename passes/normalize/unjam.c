/* passes/normalize/unjam.c: the step of `raise` that undoes register blocking.
 *
 *   affine.for %i = 0 to 8 step 2 {                    affine.for %i = 0 to 8 {
 *     %r:2 = affine.for %k iter_args(%s, %t) {           %r = affine.for %k iter_args(%s) {
 *       affine.yield %s + A[%i, %k],              =>       affine.yield %s + A[%i, %k]
 *                    %t + A[%i + 1, %k]                  }
 *     }                                                  B[%i] = %r
 *     B[%i] = %r#0; B[%i + 1] = %r#1                   }
 *   }
 *
 * Legal when the stores are copies of a first few, each a fraction of the step further on, and the
 * order of the copies cannot matter: each has its own slice of the one output, which overlaps no
 * input, and nothing faults. */
#include "passes/normalize/unpack.h"

enum { MOST_STORES = 64 };

typedef struct {
    Op *loop;
    OpList loads, stores;
    LaneAccess outputs[MOST_STORES]; /* of the stores */
    int axis;                        /* of the output, which the loop counts along */
    int64_t first;                   /* the least constant in the subscripts of that axis */
} Jam;

static int64_t extent_along(const LaneAccess *access, int axis) {
    return int_position(access->dims, axis) < 0 ? 1 : access->data->type->shape[0];
}

/* True if the two differ by constants, and by enough to share no element. */
static bool lie_apart(const LaneAccess *a, const LaneAccess *b) {
    bool is_apart = false;
    for (int i = 0; a->memref == b->memref && i < a->subscripts.count; i++) {
        Aff gap = aff_sub(a->subscripts.at[i], b->subscripts.at[i]);
        if (!aff_is_const(gap) || gap.constant > INT32_MAX || gap.constant < -INT32_MAX)
            return false;
        is_apart |= gap.constant >= extent_along(b, i) || -gap.constant >= extent_along(a, i);
    }
    return is_apart;
}

static bool add_store(Jam *jam, Op *store, const LaneAccess *access) {
    if (jam->stores.count == MOST_STORES)
        return false;
    for (int i = 0; i < jam->stores.count; i++)
        if (store->block != jam->stores.at[i]->block || !lie_apart(access, &jam->outputs[i]))
            return false;
    jam->outputs[jam->stores.count] = *access;
    LIST_PUSH(store->ctx, jam->stores, store);
    return true;
}

static bool collect_accesses_of(Jam *jam) {
    WALK(op, jam->loop) {
        LaneAccess access;
        if (is_reserved(op) || has_unsafe_division(op))
            return false;
        if (is_speculatable(op) || op->kind == OP_AFFINE_FOR || op->kind == OP_AFFINE_YIELD)
            continue;
        if (!read_access(op, &access) || access.mask || access.clipped ||
            value_is_inside(access.memref, jam->loop) ||
            (access.writes && !add_store(jam, op, &access)))
            return false;
        if (!access.writes)
            LIST_PUSH(op->ctx, jam->loads, op);
    }
    return jam->stores.count > 1;
}

static bool find_axis(Jam *jam) {
    AffList subscripts = jam->outputs[0].subscripts;
    Aff counter = aff_var(loop_iv(jam->loop));
    while (jam->axis < subscripts.count &&
           aff_varies_in(aff_sub(subscripts.at[jam->axis], counter), jam->loop))
        jam->axis++;
    jam->first = INT64_MAX;
    for (int i = 0; jam->axis < subscripts.count && i < jam->stores.count; i++)
        jam->first = min64(jam->first, jam->outputs[i].subscripts.at[jam->axis].constant);
    return jam->axis < subscripts.count;
}

/* Adds to `kept` the stores of the first slice, and the loads that they need; false unless all
 * other stores are their copies. */
static bool splits_into(const Jam *jam, int copies, Map *kept) {
    int64_t slice = loop_step(jam->loop) / copies;
    int firsts = 0, repeats = 0;
    for (int i = 0; i < jam->stores.count; i++) {
        int64_t offset = jam->outputs[i].subscripts.at[jam->axis].constant - jam->first;
        if (offset + extent_along(&jam->outputs[i], jam->axis) > slice)
            continue;
        map_put(jam->loop->ctx, kept, jam->stores.at[i], jam->stores.at[i]);
        firsts++;
        for (int j = 0; j < jam->stores.count; j++) {
            int64_t distance =
                jam->outputs[j].subscripts.at[jam->axis].constant - jam->first - offset;
            repeats +=
                distance > 0 && distance < slice * copies && distance % slice == 0 &&
                repeats_store(jam->loop, jam->stores.at[i], jam->stores.at[j], distance, kept);
        }
    }
    return firsts * copies == jam->stores.count && firsts + repeats == jam->stores.count;
}

static bool assume_order_is_free(const Jam *jam, Aff span) {
    Assumptions as = assumptions_for(jam->loop);
    Value *output = jam->outputs[0].memref;
    assume_no_overflow(&as, span, 1);
    assume_distinct_elements(&as, jam->loop, output);
    for (int i = 0; i < jam->loads.count + jam->stores.count; i++) {
        Op *op = i < jam->loads.count ? jam->loads.at[i] : jam->stores.at[i - jam->loads.count];
        LaneAccess access;
        read_access(op, &access);
        assume_no_fault(&as, op, &access);
        if (access.memref != output)
            assume_disjoint(&as, output, access.memref);
    }
    return commit_assumptions(&as);
}

/* What computed the other copies is left to die. */
static void keep_only(const Jam *jam, const Map *kept) {
    for (int i = 0; i < jam->stores.count; i++)
        if (!map_get(kept, jam->stores.at[i]))
            op_erase(jam->stores.at[i]);
    for (int i = 0; i < jam->loads.count; i++) {
        Op *load = jam->loads.at[i];
        Builder b = builder_before(load);
        if (!map_get(kept, load))
            op_replace(load, VALUES(build_value(&b, OP_UNDEF, NO_VALUES, load->results->type)));
    }
}

bool unjam(Op *loop) {
    int64_t step = loop_step(loop);
    Jam jam = {.loop = loop};
    if (step == 1 || step > INT32_MAX || loop->result_count || count_copies(loop) > 1 ||
        !collect_accesses_of(&jam) || !find_axis(&jam))
        return false;
    Bounds bounds = loop_bounds(loop);
    if (bounds.lower.count > 1 || bounds.upper.count > 1)
        return false;
    Aff start = bounds.lower.at[0], span = aff_sub(bounds.upper.at[0], start);
    for (int copies = jam.stores.count; copies > 1; copies--) {
        Map kept = {0};
        if (jam.stores.count % copies || step % copies || !splits_into(&jam, copies, &kept))
            continue;
        if (!assume_order_is_free(&jam, span))
            return false;
        keep_only(&jam, &kept);
        Aff end = aff_add(start, aff_scale(aff_ceildiv(span, step), step));
        loop_set_bounds(loop, bounds_between(loop->ctx, start, end));
        op_set_attr(loop, "step", attr_int(type_index(loop->ctx), step / copies));
        diag_remark(loop->ctx, loop->loc, "the %d copies in loop %s are taken as one", copies,
                    value_label(loop_iv(loop)));
        return true;
    }
    return false;
}
