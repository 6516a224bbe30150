/* passes/lower/parallel.c: parallel loops become sequential ones that carry their reductions.
 *
 *   %s = affine.parallel (%i) = (0) to (%n)       %s = affine.for %i = 0 to %n
 *            reduce ("addf") -> f32 {                      iter_args(%acc = %zero) {
 *     affine.yield %x                        =>     %next = arith.addf %acc, %x
 *   }                                               affine.yield %next
 *                                                 }
 *
 * scf.parallel and scf.forall likewise become scf.for. Any order is allowed, and this one is
 * upstream's. An affine.parallel that the planner marked for threads stays. */
#include "ir/structured.h"
#include "passes/lower/lower.h"

/* The loop variables and carried values of the innermost loop built so far. */
typedef struct {
    Builder b;
    ValueList ivs, carried;
} Nest;

static void add_loop(Nest *nest, const Op *parallel, const Op *loop) {
    ValueList args = op_body(loop)->args;
    args.at[0]->name = op_body(parallel)->args.at[nest->ivs.count]->name;
    LIST_PUSH(loop->ctx, nest->ivs, args.at[0]);
    nest->carried = (ValueList){args.at + 1, args.count - 1, 0};
}

static void finish(Nest *nest, Op *parallel, ValueList reduced) {
    for (int i = 0; i < nest->ivs.count; i++)
        reduced = leave_yielding(&nest->b, reduced);
    op_replace(parallel, reduced);
}

static void lower_scf(Op *op) {
    static const char *const statics[] = {"staticLowerBound", "staticUpperBound", "staticStep"};
    Nest nest = {.b = builder_before(op), .carried = op_segment(op, 3)};
    ValueList range[COUNT_OF(statics)];
    for (int i = 0; i < COUNT_OF(statics); i++) {
        range[i] = op_segment(op, i);
        if (op->kind == OP_SCF_FORALL)
            range[i] = build_mixed_list(&nest.b, op_ints_attr(op, statics[i]), range[i]);
    }
    for (int i = 0; i < range[0].count; i++)
        add_loop(
            &nest, op,
            enter_scf_for(&nest.b, range[0].at[i], range[1].at[i], range[2].at[i], nest.carried));
    ValueList values = splice_block(&nest.b, op_body(op), nest.ivs);
    for (int i = 0; i < values.count; i++) {
        Block *combiner = op_block(op_body(op)->last, i);
        values.at[i] =
            splice_block(&nest.b, combiner, VALUES(nest.carried.at[i], values.at[i])).at[0];
    }
    finish(&nest, op, values);
}

/* The results of all its lower or upper bounds, whose operands start at `first`. */
static AffList bound_results(const Op *op, const AffMap *map, int first) {
    ValueList operands = op_operand_range(op, first, affmap_input_count(map));
    return affmap_apply(op->ctx, map, affs_of(op->ctx, operands));
}

static AffList take_group(AffList *rest, int64_t count) {
    AffList group = {rest->at, (int)count, 0};
    rest->at += count;
    return group;
}

static OpKind combiner_at(const Op *op, int result) {
    return atomic_combiner(op_attr(op, "reductions")->items.at[result],
                           type_lane(op_result(op, result)->type));
}

static Value *build_initial(Builder *b, OpKind combiner, const Type *type) {
    if (combiner == OP_ADDF)
        return build_float(b, type, 0); /* as upstream has it, though the identity is -0 */
    return build_uniform(b, type, combiner_identity(combiner, type_lane(type)));
}

static void lower_affine(Op *op) {
    Nest nest = {.b = builder_before(op)};
    for (int i = 0; i < op->result_count; i++)
        LIST_PUSH(op->ctx, nest.carried,
                  build_initial(&nest.b, combiner_at(op, i), op_result(op, i)->type));
    const AffMap *lower_map = op_attr(op, "lowerBoundsMap")->map;
    AffList lowers = bound_results(op, lower_map, 0);
    AffList uppers =
        bound_results(op, op_attr(op, "upperBoundsMap")->map, affmap_input_count(lower_map));
    IntList lower_groups = op_ints_attr(op, "lowerBoundsGroups");
    IntList upper_groups = op_ints_attr(op, "upperBoundsGroups");
    IntList steps = op_ints_attr(op, "steps");
    for (int i = 0; i < steps.count; i++) {
        Bounds bounds = {take_group(&lowers, lower_groups.at[i]),
                         take_group(&uppers, upper_groups.at[i])};
        Op *loop = build_for(&nest.b, bounds, steps.at[i], nest.carried);
        builder_enter(&nest.b, op_body(loop));
        add_loop(&nest, op, loop);
    }
    ValueList values = splice_block(&nest.b, op_body(op), nest.ivs);
    for (int i = 0; i < values.count; i++)
        values.at[i] = build_binary(&nest.b, combiner_at(op, i), nest.carried.at[i], values.at[i]);
    finish(&nest, op, values);
}

static bool is_users_parallel(const Op *op) {
    if (op->kind == OP_AFFINE_PARALLEL)
        return !op_attr(op, ATTR_THREADS) || op->result_count;
    return op->kind == OP_SCF_PARALLEL || op->kind == OP_SCF_FORALL;
}

static void lower_parallel(Op *op) {
    if (op->kind == OP_AFFINE_PARALLEL)
        lower_affine(op);
    else
        lower_scf(op);
}

bool pass_lower_parallel(const Job *job, Op *func) {
    (void)job;
    return lower_each(func, is_users_parallel, lower_parallel);
}
