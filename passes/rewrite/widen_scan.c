/* passes/rewrite/widen_scan.c: one vector step of a scan.
 *
 * Each lane first finds what its iteration does to a total. In a few rounds it then takes in the
 * lanes before it, twice as many each time, and last of all the total that the step began with.
 * That total is carried in every lane, and a delay as the whole vector of the step before. */
#include "passes/rewrite/lanes.h"

/* What some iterations do to a total: they add `term`, to the total if `keeps`, else to nothing. */
typedef struct {
    Value *term, *keeps; /* `keeps` is NULL if they always do */
} Effect;

typedef struct {
    OpKind combiner;
    Effect none; /* of no iterations */
} Monoid;

static Effect build_sequence(Builder *b, const Monoid *m, Effect first, Effect second) {
    if (second.keeps) {
        Value *zero = build_int(b, second.keeps->type, 0);
        Value *is_kept = build_cmpi(b, CMPI_SLT, second.keeps, zero);
        first.term = build_select(b, is_kept, first.term, m->none.term);
    }
    Effect both = {build_binary(b, m->combiner, first.term, second.term), NULL};
    both.keeps = first.keeps ? build_binary(b, OP_ANDI, first.keeps, second.keeps) : NULL;
    return both;
}

/* A pick past the last lane gives no effect. */
static Effect build_picked(Builder *b, const Monoid *m, Effect effect, IntList picks) {
    Effect picked = {build_vector_shuffle(b, effect.term, m->none.term, picks), NULL};
    picked.keeps =
        effect.keeps ? build_vector_shuffle(b, effect.keeps, m->none.keeps, picks) : NULL;
    return picked;
}

/* Within a part of a register the lanes shift; between parts, one lane is broadcast. */
static Effect build_prefixes(const Lanes *lanes, Builder *b, const Monoid *m, Effect own) {
    int64_t side = SHUFFLE_BYTES / type_byte_size(own.term->type->element);
    for (int64_t reach = 1; reach < lanes->width; reach *= 2) {
        IntList picks = {0};
        for (int64_t lane = 0; lane < lanes->width; lane++) {
            bool has_more = reach < side ? lane % side >= reach : (lane & reach) != 0;
            int64_t from = reach < side ? lane - reach : lane - lane % reach - 1;
            LIST_PUSH(b->ctx, picks, has_more ? from : lanes->width + lane);
        }
        own = build_sequence(b, m, build_picked(b, m, own, picks), own);
    }
    return own;
}

/* What each lane carries in: the last lane of `earlier`, then all but the last of `own`. */
static Value *build_delayed(const Lanes *lanes, Builder *b, Value *earlier, Value *own) {
    return build_vector_shuffle(b, earlier, own, lane_run(b->ctx, lanes->width - 1, lanes->width));
}

static Value *next_value(const Scan *scan, int index) {
    return op_operand(op_body(scan->loop)->last, index);
}

/* Gives every lane its old and new totals, and returns the one to carry on. */
static Value *widen_total(const Lanes *lanes, Builder *b, const Scan *scan, int index,
                          Value *total) {
    const Carry *carry = &scan->carries[index];
    Value *old = loop_carried(scan->loop).at[index], *next = next_value(scan, index);
    Value *identity = build_constant(b, combiner_identity(carry->combiner, old->type));
    Monoid m = {carry->combiner, {build_splat(lanes, b, identity), NULL}};
    map_put(b->ctx, lanes->values, old, m.none.term);
    widen_ops(lanes, b, carry->steps);
    Effect effect = {value_mapped(lanes->values, next), NULL};
    if (carry->restarts) {
        const Type *mask =
            lanes_type(lanes, type_int(b->ctx, (int)(8 * type_byte_size(old->type))));
        m.none.keeps = build_int(b, mask, -1);
        effect.keeps = build_keeps_total(b, scan, index, lanes->values, mask);
    }
    effect = build_prefixes(lanes, b, &m, effect);
    Value *totals = build_sequence(b, &m, (Effect){total, NULL}, effect).term;
    map_put(b->ctx, lanes->values, old, build_delayed(lanes, b, total, totals));
    map_put(b->ctx, lanes->values, next, totals);
    /* The next step then waits for one op, and not for a shuffle. */
    IntList last = {0};
    while (last.count < lanes->width)
        LIST_PUSH(b->ctx, last, lanes->width - 1);
    return build_sequence(b, &m, (Effect){total, NULL}, build_picked(b, &m, effect, last)).term;
}

ValueList widen_scan(const Lanes *lanes, Builder *b, const Scan *scan, ValueList carried) {
    ValueList next = op_operands(op_body(scan->loop)->last), results = op_results(scan->loop);
    widen_ops(lanes, b, scan->stages[NEEDS_NOTHING]);
    for (int i = 0; i < next.count; i++) {
        if (scan->carries[i].combiner != OP_COUNT)
            continue;
        results.at[i] = widen_value(lanes, b, next.at[i]);
        map_put(b->ctx, lanes->values, loop_carried(scan->loop).at[i],
                build_delayed(lanes, b, carried.at[i], results.at[i]));
    }
    widen_ops(lanes, b, scan->stages[NEEDS_DELAYS]);
    for (int i = 0; i < next.count; i++)
        if (scan->carries[i].combiner != OP_COUNT)
            results.at[i] = widen_total(lanes, b, scan, i, carried.at[i]);
    OpList rest = {0}, all = scan->stages[NEEDS_TOTALS];
    for (int i = 0; i < all.count; i++)
        if (!all.at[i]->result_count || value_position(next, all.at[i]->results) < 0)
            LIST_PUSH(b->ctx, rest, all.at[i]);
    widen_ops(lanes, b, rest);
    return results;
}
