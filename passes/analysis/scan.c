/* passes/analysis/scan.c: recognising scans. */
#include "passes/analysis/scan.h"
#include "passes/analysis/reduction.h"

enum { MOST_CARRIES = 16 };

/* Sets of carried values, by position. */
typedef uint32_t CarrySet;

static CarrySet sources_of(const Map *sources, const Value *value) {
    const CarrySet *set = map_get(sources, value);
    return set ? *set : 0;
}

static void set_sources(Map *sources, const Value *value, CarrySet set) {
    Context *ctx = value->type->ctx;
    map_put(ctx, sources, value, arena_copy(ctx, &set, sizeof set));
}

/* Finds the carried values that each value depends on; false if an op is out of place in a scan. */
static bool find_sources(const Op *loop, Map *sources) {
    for (int i = 0; i < loop->result_count; i++)
        set_sources(sources, loop_carried(loop).at[i], 1U << i);
    for (const Op *op = op_body(loop)->first; op->next; op = op->next) {
        if (op->kind != OP_AFFINE_LOAD && op->kind != OP_AFFINE_STORE &&
            (!op_has(op, PURE) || op->result_count != 1))
            return false;
        CarrySet set = 0;
        for (int i = 0; i < op->operand_count; i++)
            set |= sources_of(sources, op_operand(op, i));
        if (op->result_count)
            set_sources(sources, op->results, set);
    }
    return true;
}

/* The identity of an extremum is infinite or NaN, which a step must not have ruled out. */
static bool may_regroup(const Op *step) {
    return step_may_reorder(step) && !(repeats_initial_value(step->kind) &&
                                       op_fastmath(step) & (FASTMATH_NNAN | FASTMATH_NINF));
}

static bool add_step(Carry *carry, Op *step, const Map *sources, CarrySet own) {
    const Use *running = NULL;
    int count = 0;
    for (const Use *use = step->operands; use < step->operands + step->operand_count; use++) {
        count += (sources_of(sources, use->value) & own) != 0;
        running = !running && sources_of(sources, use->value) & own ? use : running;
    }
    LIST_PUSH(step->ctx, carry->steps, step);
    if (step->kind == OP_SELECT) {
        carry->restarts |= count == 1;
        return running != step->operands;
    }
    OpKind combiner = count == 1 ? combiner_at(running) : OP_COUNT;
    bool is_alike = carry->combiner == OP_COUNT || carry->combiner == combiner;
    carry->combiner = combiner;
    return combiner != OP_COUNT && is_alike && may_regroup(step);
}

static bool match_total(Carry *carry, const Op *loop, int index, const Map *sources) {
    Context *ctx = loop->ctx;
    CarrySet own = 1U << index;
    Map leads_on = {0}; /* to the new total */
    map_put(ctx, &leads_on, op_operand(op_body(loop)->last, index), loop);
    for (const Op *op = op_body(loop)->last->prev; op; op = op->prev)
        for (int i = 0;
             op->result_count && map_get(&leads_on, op->results) && i < op->operand_count; i++)
            map_put(ctx, &leads_on, op_operand(op, i), loop);
    FOR_EACH_OP(op, op_body(loop))
        if (op->result_count && map_get(&leads_on, op->results) &&
            sources_of(sources, op->results) & own && !add_step(carry, op, sources, own))
            return false;
    return carry->combiner != OP_COUNT;
}

Scan match_scan(Op *loop) {
    Map sources = {0};
    if (!loop->result_count || loop->result_count > MOST_CARRIES || !find_sources(loop, &sources))
        return (Scan){0};
    ValueList next = op_operands(op_body(loop)->last);
    CarrySet totals = 0;
    for (int i = 0; i < next.count; i++)
        totals |= sources_of(&sources, next.at[i]) ? 1U << i : 0;
    Scan scan = {loop, NEW_ARRAY(loop->ctx, Carry, next.count), {{0}}};
    for (int i = 0; i < next.count; i++) {
        scan.carries[i].combiner = OP_COUNT;
        if (totals >> i & 1 && ((sources_of(&sources, next.at[i]) & totals) != 1U << i ||
                                !match_total(&scan.carries[i], loop, i, &sources)))
            return (Scan){0};
    }
    for (Op *op = op_body(loop)->first; op->next; op = op->next) {
        CarrySet set = op->result_count ? sources_of(&sources, op->results) : 0;
        Stage stage = !op->result_count || set & totals ? NEEDS_TOTALS
                      : set                             ? NEEDS_DELAYS
                                                        : NEEDS_NOTHING;
        LIST_PUSH(loop->ctx, scan.stages[stage], op);
    }
    return scan;
}

Value *build_keeps_total(Builder *b, const Scan *scan, int index, const Map *copies,
                         const Type *mask) {
    Map keeps = {0};
    Value *no = build_int(b, mask, 0), *last = build_int(b, mask, -1);
    map_put(b->ctx, &keeps, loop_carried(scan->loop).at[index], last);
    OpList steps = scan->carries[index].steps;
    for (int i = 0; i < steps.count; i++) {
        Value *own[3] = {no, no, no};
        for (int j = 0; j < steps.at[i]->operand_count; j++)
            if (map_get(&keeps, op_operand(steps.at[i], j)))
                last = own[j] = map_get(&keeps, op_operand(steps.at[i], j));
        if (steps.at[i]->kind == OP_SELECT)
            last =
                build_select(b, value_mapped(copies, op_operand(steps.at[i], 0)), own[1], own[2]);
        map_put(b->ctx, &keeps, steps.at[i]->results, last);
    }
    return last;
}
