/* passes/normalize/outline.c: give a nest a function of its own, where only that makes it affine.
 *
 *   scf.while ... {                               scf.while ... {
 *     %n = memref.load %sizes[%k]                   %n = memref.load %sizes[%k]
 *     scf.for %i = %c0 to %n step %c1 {     =>      func.call @f_nest(%n, %A)
 *       memref.store %x, %A[%i]                   }
 *     }
 *   }                                             func.func private @f_nest(%n, %A) {
 *                                                   affine.for %i = 0 to %n { ...
 *
 * A symbol must be fixed for a whole function. A value that is only fixed for the length of the
 * nest becomes one by being passed as an argument. */
#include "passes/normalize/normalize.h"

typedef struct {
    const Op *loop;
    Map irregular; /* values that depend on data that the nest reads or carries */
    Map foreign;   /* values that depend on an outer value that is not a symbol */
    bool gains;
} Survey;

static bool is_foreign(const Survey *s, const Value *value) {
    if (value_is_inside(value, s->loop))
        return map_get(&s->foreign, value);
    return value_block(value)->region->op->kind != OP_FUNC && !value_is_affine_symbol(value);
}

static void mark(Map *set, ValueList values) {
    for (int i = 0; i < values.count; i++)
        map_put(values.at[i]->type->ctx, set, values.at[i], values.at[i]);
}

/* False if the op would still not be affine. */
static bool survey_op(Survey *s, const Op *op) {
    int64_t step;
    if (op_has(op, EFFECTS | ALLOCATES) || is_checked_reinterpretation(op) ||
        (op->kind == OP_SCF_FOR && (!value_constant_int(op_operand(op, 2), &step) || step < 1)))
        return false;
    bool is_loop = op->kind == OP_SCF_FOR || op->kind == OP_AFFINE_FOR;
    bool is_unraised = op->kind == OP_SCF_FOR || op->kind == OP_MEMREF_LOAD ||
                       op->kind == OP_MEMREF_STORE || op->kind == OP_VECTOR_LOAD ||
                       op->kind == OP_VECTOR_STORE;
    int first = !is_unraised || is_loop ? 0 : op_has(op, WRITES) ? 2 : 1;
    int end = op->operand_count - (is_loop ? op->result_count : 0);
    bool is_irregular = false, uses_foreign = false;
    for (int i = first; i < end; i++) {
        is_irregular |= map_get(&s->irregular, op_operand(op, i)) != NULL;
        uses_foreign |= is_foreign(s, op_operand(op, i));
    }
    s->gains |= is_unraised && uses_foreign;
    if (is_irregular || !is_speculatable(op))
        mark(&s->irregular, op_results(op));
    if (uses_foreign)
        mark(&s->foreign, op_results(op));
    if (is_loop)
        mark(&s->irregular, loop_carried(op));
    return !(is_unraised && is_irregular);
}

/* A call and its guard cost too much for a short loop. */
static bool repays_a_call(const Op *loop) {
    WALK(op, loop)
        if (op->kind == OP_SCF_FOR || op->kind == OP_AFFINE_FOR)
            return true;
    if (loop->kind == OP_SCF_FOR)
        return true;
    enum { FEWEST_TRIPS = 32 };
    Bounds bounds = loop_bounds(loop);
    return range_at(loop, aff_sub(bounds.upper.at[0], bounds.lower.at[0])).max >= FEWEST_TRIPS;
}

/* A single row is vectorised where it stands, which leaves the loops around it to the threads. */
static bool is_row_of_a_nest(const Op *loop) {
    const Op *around = op_enclosing(loop, OP_AFFINE_FOR);
    return loop->kind == OP_AFFINE_FOR && !contains_loop(loop) && around &&
           !(op_effects(around) & (EFFECTS | ALLOCATES));
}

static bool is_worth_outlining(const Op *loop) {
    Survey s = {.loop = loop};
    if (op_parent(loop)->kind == OP_FUNC || is_reserved(loop) || is_row_of_a_nest(loop))
        return false;
    for (const Op *op = loop; op; op = op_walk_next(op, loop))
        if (!survey_op(&s, op))
            return false;
    return s.gains && repays_a_call(loop);
}

static bool outline_within(const Job *job, const Op *parent, const char *name, int depth) {
    enum { DEEPEST = 16 }; /* each level surveys all below it */
    bool changed = false;
    for (int r = 0; r < parent->region_count && depth < DEEPEST; r++) {
        for (int i = 0; i < parent->regions[r].blocks.count; i++) {
            FOR_EACH_OP(op, parent->regions[r].blocks.at[i]) {
                if ((op->kind != OP_SCF_FOR && op->kind != OP_AFFINE_FOR) ||
                    !is_worth_outlining(op)) {
                    changed |= outline_within(job, op, name, depth + 1);
                    continue;
                }
                outline_ops(LIST_OF(OpList, Op *, op), name);
                Op *outlined = op_parent(op);
                pass_simplify(job, outlined);
                pass_raise(job, outlined);
                changed = true;
            }
        }
    }
    return changed;
}

bool pass_outline(const Job *job, Op *func) {
    return !is_reserved(func) &&
           outline_within(job, func, arena_format(job->ctx, "%s_nest", symbol_name(func)), 0);
}
