/* passes/gpu/contraction.c: finds the two operands of a contraction from what each value varies
 * with, so that matrix products, convolutions and their kin in any semiring all look alike. */
#include "passes/gpu/plan.h"

/* Bits beside those of the band's loops. */
static const uint64_t ON_SUM = (uint64_t)1 << 62, ON_RESULT = (uint64_t)1 << 63;

typedef struct {
    const Op *root;
    Map variation; /* from a value to its bits */
    Map visited;
    ValueList inputs; /* of the ops that combine the operands */
    uint64_t output;  /* the band's loops that the combination varies with */
} Finder;

static void set_variation(Finder *f, const Value *value, uint64_t bits) {
    map_put(f->root->ctx, &f->variation, value, arena_copy(f->root->ctx, &bits, sizeof bits));
}

static uint64_t variation(Finder *f, const Value *value) {
    const uint64_t *known = map_get(&f->variation, value);
    if (known || !value->op || !value_is_inside(value, f->root))
        return known ? *known : 0;
    uint64_t bits = 0;
    ValueList inputs = op_free_values(value->op);
    for (int i = 0; i < inputs.count; i++)
        bits |= variation(f, inputs.at[i]);
    set_variation(f, value, bits);
    return bits;
}

/* Walks back from the new result, through all that varies as widely as it does, to the operands. */
static bool find_inputs(Finder *f, Value *value) {
    uint64_t bits = variation(f, value);
    if (!bits || bits == ON_RESULT || map_get(&f->visited, value))
        return true;
    map_put(f->root->ctx, &f->visited, value, value);
    if (!(bits & ON_RESULT) && (bits & f->output) != f->output) {
        LIST_PUSH(f->root->ctx, f->inputs, value);
        return true;
    }
    const Op *op = value->op;
    bool is_arithmetic = op && !op->region_count && !op_has(op, READS);
    for (int i = 0; is_arithmetic && i < op->operand_count; i++)
        is_arithmetic = find_inputs(f, op_operand(op, i));
    return is_arithmetic;
}

static bool can_stage(const Type *type) {
    return type_is_scalar(type) && type_byte_size(type) * 8 == type->width;
}

static bool reads_written_memory(const Value *value, const Op *root, Map *seen) {
    if (!value->op || !value_is_inside(value, root) || map_get(seen, value))
        return false;
    map_put(root->ctx, seen, value, value);
    bool reads = !is_floating(value->op, root);
    ValueList inputs = op_free_values(value->op);
    for (int i = 0; !reads && i < inputs.count; i++)
        reads = reads_written_memory(inputs.at[i], root, seen);
    return reads;
}

static bool has_fixed_inputs(const Op *op, const Op *root) {
    Map seen = {0};
    ValueList inputs = op_free_values(op);
    for (int i = 0; i < inputs.count; i++)
        if (reads_written_memory(inputs.at[i], root, &seen))
            return false;
    return !op->region_count || is_floating(op, root);
}

/* Threads past an edge run it too, while others store, so only what is fixed may decide a fault. */
static bool can_run_early(const Op *op, const Op *root) {
    bool is_risky = false;
    for (const Op *inner = op; inner; inner = op_walk_next(inner, op)) {
        if (inner->kind == OP_AFFINE_FOR || op_has(inner, WRITES | ALLOCATES))
            return false;
        is_risky |= is_checked(inner) || depends_on_data(inner, root);
    }
    return !is_risky || has_fixed_inputs(op, root);
}

/* A tile computes only what its results need, so each op that may fault must be among that. */
static bool needs_all_that_faults(const Block *body) {
    bool faults = false, has_branch = false;
    FOR_EACH_OP(op, body) {
        if (may_fault(op) && (op->result_count != 1 || !op->results->uses))
            return false;
        faults |= may_fault(op);
        has_branch |= op->region_count > 0;
    }
    return !faults || !has_branch;
}

/* Operands are read out of turn, and the first value long before the last is stored. */
bool find_sum(Op *root, int depth, OpList *sum) {
    OpList body = band_body(root, depth);
    int at = 0;
    while (at < body.count && can_run_early(body.at[at], root))
        at++;
    if (at == body.count || body.at[at]->kind != OP_AFFINE_FOR || body.at[at]->result_count != 1)
        return false;
    *sum = loop_chain(body.at[at], root);
    bool fits = can_stage(body.at[at]->results->type);
    for (int i = 0; i < sum->count; i++)
        fits &= has_fixed_bounds(sum->at[i], root);
    FOR_EACH_OP(op, op_body(LIST_LAST(*sum)))
        fits &= is_floating(op, root);
    return fits && needs_all_that_faults(op_body(LIST_LAST(*sum)));
}

bool find_contraction(Op *root, int depth, Contraction *found) {
    if (depth < 2 || !find_sum(root, depth, &found->sum))
        return false;
    Finder f = {.root = root};
    OpList band = loop_chain(root, root);
    for (int i = 0; i < depth; i++)
        set_variation(&f, loop_iv(band.at[i]), (uint64_t)1 << i);
    for (int i = 0; i < found->sum.count; i++)
        set_variation(&f, loop_iv(found->sum.at[i]), ON_SUM);
    const Op *innermost = LIST_LAST(found->sum);
    set_variation(&f, loop_carried(innermost).at[0], ON_RESULT);

    Value *next = op_operand(op_body(innermost)->last, 0);
    f.output = variation(&f, next) & ~(ON_SUM | ON_RESULT);
    if (!find_inputs(&f, next) || f.inputs.count != 2 ||
        reads_written_memory(next, root, &(Map){0}))
        return false;
    for (int side = 0; side < 2; side++) {
        found->operands[side] = f.inputs.at[side];
        found->loops[side] = variation(&f, f.inputs.at[side]) & f.output;
    }
    return can_stage(f.inputs.at[0]->type) && can_stage(f.inputs.at[1]->type) &&
           (found->loops[0] & ~found->loops[1]) && (found->loops[1] & ~found->loops[0]);
}

void contraction_swap(Contraction *c) {
    *c = (Contraction){c->sum, {c->operands[1], c->operands[0]}, {c->loops[1], c->loops[0]}};
}
