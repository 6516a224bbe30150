/* passes/normalize/same_work.c: do two blocks make the same accesses, with the same values?
 *
 * Accesses and loops must match one for one. What is computed in between is compared by following
 * operands, so neither its order nor its place matters. */
#include "passes/normalize/normalize.h"

typedef struct {
    Map twins; /* from a value of the second block to the equal value of the first */
    const Value *iv;
    Aff meaning;
    const Op *shared; /* if set, both are parts of this loop */
    const Op *store;  /* if set, loads and loops are followed too, back from this later store... */
    Map *loads;       /* ...and the loads that its twin needs are gathered here */
    int depth;
} Match;

/* What one part of a loop computes, another cannot take over: it has moved on. */
static Value *twin_of(const Match *m, Value *value) {
    bool is_stale = m->shared && value_is_inside(value, m->shared) && !map_get(&m->twins, value);
    return is_stale ? value_create(value->type) : value_mapped(&m->twins, value);
}

static Aff translate(Context *ctx, const AffTerm *variable, void *data) {
    (void)ctx;
    const Match *m = data;
    return variable->value == m->iv ? m->meaning : aff_var(twin_of(m, variable->value));
}

static bool same_affs(Match *m, AffList first, AffList second) {
    for (int i = 0; first.count == second.count && i < first.count; i++)
        if (!aff_equal(expand_mods(first.at[i]),
                       expand_mods(aff_rewrite(second.at[i], translate, m))))
            return false;
    return first.count == second.count;
}

static bool same_value(Match *m, Value *a, Value *b);

static bool same_operands(Match *m, ValueList first, ValueList second) {
    for (int i = 0; first.count == second.count && i < first.count; i++)
        if (!same_value(m, first.at[i], second.at[i]))
            return false;
    return first.count == second.count;
}

static bool same_effect(Match *m, const Op *a, const Op *b);

static bool same_load(Match *m, Op *a, const Op *b) {
    LaneAccess load, store;
    if (a->block != b->block || !read_access(b, &load) || !read_access(m->store, &store) ||
        !same_effect(m, a, b))
        return false;
    map_put(a->ctx, m->loads, a, a);
    return load.memref != store.memref ||
           (load.data->type == store.data->type && affs_equal(load.subscripts, store.subscripts) &&
            (!load.dims.count || load.dims.at[0] == store.dims.at[0]));
}

/* Two values that a loop carries are equal if they start so, and an iteration keeps them so. */
static bool same_carried(Match *m, const Op *loop, int a, int b) {
    ValueList carried = loop_carried(loop), inits = loop_inits(loop);
    const Op *yield = op_body(loop)->last;
    if (map_get(&m->twins, carried.at[b]))
        return map_get(&m->twins, carried.at[b]) == carried.at[a];
    map_put(loop->ctx, &m->twins, carried.at[b], carried.at[a]);
    return same_value(m, inits.at[a], inits.at[b]) &&
           same_value(m, op_operand(yield, a), op_operand(yield, b));
}

static bool same_origin(Match *m, const Value *a, const Value *b) {
    if (m->store && !a->op && !b->op)
        return a->block == b->block && a->index && b->index && value_is_inside(a, m->shared) &&
               same_carried(m, a->block->region->op, a->index - 1, b->index - 1);
    if (!a->op || !b->op || a->op->kind != b->op->kind)
        return false;
    if (m->store && !is_speculatable(a->op))
        return value_is_inside(a, m->shared) &&
               (a->op->kind == OP_AFFINE_FOR
                    ? a->op == b->op && same_carried(m, a->op, a->index, b->index)
                    : same_load(m, a->op, b->op));
    return a->index == b->index && is_speculatable(a->op) &&
           dict_equal(a->op->attrs, b->op->attrs) &&
           same_operands(m, op_operands(a->op), op_operands(b->op));
}

static bool same_value(Match *m, Value *a, Value *b) {
    enum { DEEPEST = 64 };
    if (a->type != b->type)
        return false;
    if (twin_of(m, b) == a ||
        (a->type->kind == TYPE_INDEX && same_affs(m, AT(aff_of(a)), AT(aff_of(b)))))
        return true;
    if (m->depth > DEEPEST)
        return false;
    m->depth++;
    bool same = same_origin(m, a, b);
    m->depth--;
    if (same)
        map_put(a->type->ctx, &m->twins, b, a);
    return same;
}

static bool pair_up(Match *m, ValueList first, ValueList second) {
    for (int i = 0; first.count == second.count && i < first.count; i++) {
        if (first.at[i]->type != second.at[i]->type)
            return false;
        map_put(first.at[i]->type->ctx, &m->twins, second.at[i], first.at[i]);
    }
    return first.count == second.count;
}

static bool same_block(Match *m, const Block *first, const Block *second);

static bool same_effect(Match *m, const Op *a, const Op *b) {
    LaneAccess x, y;
    if (read_access(a, &x) && read_access(b, &y))
        return x.memref == twin_of(m, y.memref) && x.writes == y.writes &&
               x.dims.count == y.dims.count && (!x.dims.count || x.dims.at[0] == y.dims.at[0]) &&
               x.clipped == y.clipped && (!m->iv || (!x.mask && !y.mask && !x.clipped)) &&
               same_affs(m, x.subscripts, y.subscripts) &&
               (!x.writes || same_value(m, x.data, y.data));
    if (a->kind != b->kind || is_reserved(a) || is_reserved(b))
        return false;
    if (a->kind == OP_AFFINE_YIELD)
        return same_operands(m, op_operands(a), op_operands(b));
    return a->kind == OP_AFFINE_FOR && loop_step(a) == loop_step(b) &&
           loop_bounds(a).lower.count == loop_bounds(b).lower.count &&
           same_affs(m, affs_in(a), affs_in(b)) && same_operands(m, loop_inits(a), loop_inits(b)) &&
           pair_up(m, op_body(a)->args, op_body(b)->args) && same_block(m, op_body(a), op_body(b));
}

static const Op *next_effect(const Op *op) {
    while (op && is_speculatable(op))
        op = op->next;
    return op;
}

static bool same_block(Match *m, const Block *first, const Block *second) {
    const Op *a = next_effect(first->first), *b = next_effect(second->first);
    for (; a && b; a = next_effect(a->next), b = next_effect(b->next))
        if (!same_effect(m, a, b) || !pair_up(m, op_results(a), op_results(b)))
            return false;
    return !a && !b;
}

bool do_same_work(const Block *first, const Block *second, const Value *iv, Aff meaning) {
    return same_block(&(Match){.iv = iv, .meaning = meaning}, first, second);
}

bool repeats_work(const Op *loop, OpList first, OpList later, int64_t distance) {
    Value *iv = loop_iv(loop);
    Match m = {.iv = iv, .meaning = aff_plus(aff_var(iv), -distance), .shared = loop};
    for (int i = 0; i < first.count; i++)
        if (!same_effect(&m, first.at[i], later.at[i]) ||
            !pair_up(&m, op_results(first.at[i]), op_results(later.at[i])))
            return false;
    return true;
}

bool repeats_store(const Op *loop, const Op *first, const Op *later, int64_t distance, Map *loads) {
    Value *iv = loop_iv(loop);
    Match m = {.iv = iv,
               .meaning = aff_plus(aff_var(iv), -distance),
               .shared = loop,
               .store = later,
               .loads = loads};
    WALK(op, loop) {
        if (op->kind != OP_AFFINE_FOR || op == loop)
            continue;
        if (!same_affs(&m, affs_in(op), affs_in(op)))
            return false;
        map_put(op->ctx, &m.twins, loop_iv(op), loop_iv(op));
    }
    return same_effect(&m, first, later);
}
