/* passes/gpu/fold.c: finds how the values that loops carry can be computed in pieces.
 *
 * A value is a reduction if every path from its old value to its new one goes through one
 * associative op and nothing else, though the way may fork on a condition. It is a scan if anything
 * else reads it meanwhile. A key that is replaced by any better one is a selection, together with
 * the values that are replaced when it is. */
#include "passes/gpu/plan.h"

enum { MOST_STEPS = 256 };

typedef struct {
    const Op *loop;
    Map running; /* the values that depend on a carried one */
    Map on_path; /* the uses by which the carried value under study becomes its successor */
    const Value *carried;
    OpKind combiner;
    bool may_reorder;
    int steps;
} Tracer;

static bool is_running(const Tracer *t, const Value *value) { return map_get(&t->running, value); }

static void mark_running(Tracer *t, const Value *value) {
    if (is_running(t, value))
        return;
    map_put(value->type->ctx, &t->running, value, value);
    for (const Use *use = value->uses; use; use = use->next)
        for (const Op *op = use->op; op != t->loop; op = op_parent(op))
            for (int i = 0; i < op->result_count; i++)
                mark_running(t, op_result(op, i));
}

static bool trace(Tracer *t, const Use *use);

static bool trace_step(Tracer *t, const Op *op) {
    const Use *running = NULL;
    for (int i = 0; i < op->operand_count; i++) {
        if (running && is_running(t, op_operand(op, i)))
            return false;
        running = is_running(t, op_operand(op, i)) ? &op->operands[i] : running;
    }
    OpKind combiner = running ? combiner_at(running) : OP_COUNT;
    if (combiner == OP_COUNT || (t->combiner != OP_COUNT && t->combiner != combiner))
        return false;
    t->combiner = combiner;
    t->may_reorder &= step_may_reorder(op);
    return trace(t, running);
}

static bool trace(Tracer *t, const Use *use) {
    const Value *value = use->value;
    const Op *op = value->op;
    map_put(t->loop->ctx, &t->on_path, use, use);
    if (value == t->carried || !op || !is_running(t, value) || ++t->steps > MOST_STEPS)
        return value == t->carried;
    if (op->kind == OP_SELECT)
        return !is_running(t, op_operand(op, 0)) && trace(t, &op->operands[1]) &&
               trace(t, &op->operands[2]);
    if (op->kind == OP_AFFINE_IF || op->kind == OP_SCF_IF)
        return (op->kind == OP_AFFINE_IF || !is_running(t, op_operand(op, 0))) &&
               trace(t, &op_block(op, 0)->last->operands[value->index]) &&
               trace(t, &op_block(op, 1)->last->operands[value->index]);
    return trace_step(t, op);
}

static bool is_observed(const Tracer *t, const Value *value) {
    for (const Use *use = value->uses; use; use = use->next) {
        if (!map_get(&t->on_path, use))
            return true;
        const Op *op = use->op, *parent = op_parent(op);
        bool is_yield = op_has(op, TERMINATOR);
        if (is_yield && parent == t->loop)
            continue;
        if (is_observed(t, is_yield ? op_result(parent, (int)(use - op->operands)) : op->results))
            return true;
    }
    return false;
}

/* A NaN must never count as better: once taken, it would lose to anything. */
static bool is_ordering(const Op *test, bool keeps_when_true) {
    int64_t predicate = op_int_attr(test, "predicate", 0);
    if (test->kind == OP_CMPI)
        return predicate != CMPI_EQ && predicate != CMPI_NE;
    return test->kind == OP_CMPF &&
           (keeps_when_true ? predicate >= CMPF_UGT && predicate <= CMPF_ULE
                            : predicate >= CMPF_OGT && predicate <= CMPF_OLE);
}

/* The new value that carried value `index` takes when the test says so, or NULL. */
static const Value *selected_value(const Tracer *t, const Fold *fold, int index) {
    const Value *next = op_operand(op_body(t->loop)->last, index);
    int kept = fold->keeps_when_true ? 1 : 2;
    if (!value_is(next, OP_SELECT) || !value_has_one_use(next) ||
        op_operand(next->op, 0)->op != fold->test ||
        op_operand(next->op, kept) != loop_carried(t->loop).at[index])
        return NULL;
    const Value *taken = op_operand(next->op, 3 - kept);
    return is_running(t, taken) ? NULL : taken;
}

static void find_key(const Tracer *t, Fold *fold) {
    ValueList carried = loop_carried(t->loop);
    for (int i = 0; i < carried.count; i++) {
        const Value *next = op_operand(op_body(t->loop)->last, i);
        const Op *test = value_is(next, OP_SELECT) ? op_operand(next->op, 0)->op : NULL;
        if (!test || test->operand_count != 2)
            continue;
        Fold found = {.test = test,
                      .key = i,
                      .key_operand = op_operand(test, 1) == carried.at[i],
                      .keeps_when_true = op_operand(next->op, 1) == carried.at[i]};
        if (op_operand(test, found.key_operand) == carried.at[i] &&
            is_ordering(test, found.keeps_when_true) &&
            selected_value(t, &found, i) == op_operand(test, !found.key_operand)) {
            *fold = found;
            return;
        }
    }
}

static int count_uses(const Value *value) {
    int count = 0;
    for (const Use *use = value->uses; use; use = use->next)
        count++;
    return count;
}

bool find_fold(const Job *job, OpList chain, Fold *fold) {
    Tracer t = {.loop = LIST_LAST(chain)};
    ValueList carried = loop_carried(t.loop);
    for (int i = 0; i < carried.count; i++)
        mark_running(&t, carried.at[i]);
    *fold = (Fold){0};
    find_key(&t, fold);
    int selected = 0;
    for (int i = 0; i < carried.count; i++) {
        if (fold->test && selected_value(&t, fold, i)) {
            LIST_PUSH(job->ctx, fold->combiners, OP_SELECT);
            selected++;
            if (count_uses(carried.at[i]) != 1 + (i == fold->key))
                return false;
            continue;
        }
        t = (Tracer){t.loop, t.running, .carried = carried.at[i], OP_COUNT, .may_reorder = true};
        if (!trace(&t, &op_body(t.loop)->last->operands[i]) || t.combiner == OP_COUNT)
            return false;
        bool is_scan = is_observed(&t, carried.at[i]);
        if (!t.may_reorder && job->fp != FP_FAST && (is_scan || job->fp == FP_STRICT))
            return false;
        fold->is_scan |= is_scan;
        LIST_PUSH(job->ctx, fold->combiners, t.combiner);
    }
    return !fold->test || (!fold->is_scan && count_uses(fold->test->results) == selected);
}
