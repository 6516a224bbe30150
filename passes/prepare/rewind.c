/* passes/prepare/rewind.c: start a search at the element that it takes as its first best.
 *
 *   best = X[0]                                      best = X[0]
 *   affine.for %k = 1 to %n {                  =>    affine.for %k = 0 to %n {
 *     best = max(best, X[%k]) }                        best = max(best, X[%k]) }
 *
 * Its vectors then lie as the row does, without straddling cache lines or leaving a ragged end.
 * Legal when the added iteration touches only elements that were touched just before the loop, and
 * changes none of them. */
#include "passes/analysis/reduction.h"
#include "passes/rewrite/edit.h"

enum { SHORTEST_LOOP = 16 };

/* The iteration before the loop's first, as far as its values are known. */
typedef struct {
    Op *loop;
    Aff index;
    Map values; /* to one from before the loop, or for a comparison that fails, to the loop */
} Trial;

/* What the ops just before the loop show the element to hold; NULL if they do not. */
static Value *known_contents(const Trial *trial, Op *access) {
    Access element = collect_accesses(access).at[0];
    element.subscripts =
        affs_replace(access->ctx, element.subscripts, loop_iv(trial->loop), trial->index);
    for (Op *op = trial->loop->prev; op && !op->region_count; op = op->prev) {
        if (is_unchecked_access(op) && same_element(&element, collect_accesses(op).at))
            return op->kind == OP_AFFINE_STORE ? op_operand(op, 0)
                   : element.is_write          ? NULL
                                               : op->results;
        if (op_may_write(op, element.memref, false))
            break;
    }
    return NULL;
}

static bool is_idempotent(OpKind kind) {
    return repeats_initial_value(kind) || kind == OP_MAXSI || kind == OP_MINSI ||
           kind == OP_MAXUI || kind == OP_MINUI;
}

/* False if the op might change something, or fault. */
static bool try_op(Trial *trial, Op *op) {
    void *known[3] = {NULL}, *result = NULL;
    for (int i = 0; i < op->operand_count && i < COUNT_OF(known); i++)
        known[i] = map_get(&trial->values, op_operand(op, i));
    if (is_unchecked_access(op)) {
        result = known_contents(trial, op);
        if (!result || op->kind == OP_AFFINE_STORE)
            return result && result == known[0];
    } else if (!op_has(op, PURE) || op->result_count != 1) {
        return false;
    } else if (op->kind == OP_SELECT) {
        result = known[0] == trial->loop ? known[2] : NULL;
    } else if (known[0] && known[0] == known[1]) {
        result = is_idempotent(op->kind) ? known[0] : is_strict_order(op) ? trial->loop : NULL;
    }
    if (result)
        map_put(op->ctx, &trial->values, op->results, result);
    return true;
}

static bool rewind_loop(const Job *job, Op *first) {
    Op *loop = LIST_LAST(band_at(first));
    Bounds bounds = loop_bounds(loop);
    if (bounds.lower.count != 1 || !aff_is(bounds.lower.at[0], 1) || has_plan(loop) ||
        (facts_trip_count(facts_in(loop->block), bounds).max < SHORTEST_LOOP && !job->tiny_tiles))
        return false;
    Trial trial = {loop, aff_const(0), {0}};
    for (Op *op = op_body(loop)->first; op->next; op = op->next)
        if (!try_op(&trial, op))
            return false;
    loop_set_bounds(loop, (Bounds){AT(trial.index), bounds.upper});
    return true;
}

bool pass_rewind(const Job *job, Op *func) { return rewrite_bands(job, func, rewind_loop); }
