/* passes/guard/guard.c: put each run of nests behind a test of all that optimising it relies on.
 *
 *   affine.for %i = 0 to %n {           %ok = (%A and %B hold %n elements, and do not overlap)
 *     %x = affine.load %A[%i]           scf.if %ok {
 *     affine.store %x, %B[%i]     =>      call @f_fast(%n, %A, %B)     // weft.in_bounds, noalias
 *   }                                   } else {
 *                                         call @f_checked(%n, %A, %B)  // the loops as written
 *                                       }
 *
 * Both functions start as the same code, so the result is right whichever way the test goes. */
#include "passes/guard/guard.h"

#include "ir/arguments.h"
#include "ir/calls.h"

void guard_require(Guard *guard, Value *condition) {
    guard->passes = build_both(&guard->b, guard->passes, condition);
}

bool guard_owns(const Guard *guard, const Value *value) {
    const Op *op = ancestor_in(guard->b.block, value->op ? value->op : value->block->region->op);
    return op && map_get(&guard->members, op);
}

static void record_assumptions(const Guard *guard, Op *fast, ValueList args) {
    Context *ctx = fast->ctx;
    ValueList indices = {0};
    for (int i = 0; i < args.count; i++)
        if (args.at[i]->type->kind == TYPE_INDEX)
            LIST_PUSH(ctx, indices, args.at[i]);
    AffList conditions = {0};
    for (int i = 0; i < guard->assumed.count; i++)
        if (aff_uses_any(guard->assumed.at[i], indices))
            LIST_PUSH(ctx, conditions, guard->assumed.at[i]);
    if (conditions.count)
        op_set_attr(fast, ATTR_ASSUME, attr_conditions(ctx, indices, conditions));
}

/* Writes what the guard proves on the function, and hands it the types that the guard shows. */
static void record_proofs(const Guard *guard, Op *fast, Op *call) {
    Context *ctx = fast->ctx;
    ValueList args = op_operands(call);
    op_set_attr(fast, ATTR_IN_BOUNDS, attr_unit(ctx));
    if (guard->job->unchecked)
        op_set_attr(fast, ATTR_UNPROVED, attr_unit(ctx));
    record_assumptions(guard, fast, args);
    for (int i = 0; i < guard->unproved.count; i++)
        op_set_attr(guard->unproved.at[i], ATTR_CHECKED, attr_unit(ctx));
    for (int i = 0; i < args.count; i++) {
        if (args.at[i]->type->kind != TYPE_MEMREF)
            continue;
        const Attr *buffer = map_get(&guard->buffer_of, args.at[i]);
        func_set_arg_attr(fast, i, buffer ? ATTR_BUFFER : ATTR_NOALIAS,
                          buffer ? buffer : attr_unit(ctx));
        const Type *narrowed = map_get(&guard->narrowed, args.at[i]);
        if (narrowed) {
            Builder b = builder_before(call);
            op_set_operand(call, i, build_value(&b, OP_MEMREF_CAST, VALUES(args.at[i]), narrowed));
            op_body(fast)->args.at[i]->type = narrowed;
        }
    }
    if (guard->job->target.device == DEVICE_CPU)
        orient_arguments(fast, call);
    func_update_type(fast, func_type(fast)->results);
}

static void add_fallback(const Guard *guard, Op *fast, Op *call, const char *name) {
    Op *checked = clone_function_as(fast, name);
    op_set_attr(checked, ATTR_FALLBACK, attr_unit(call->ctx));
    call_either(call, guard->passes, checked);
}

/* Spells every index out in the values that the guard tests, so that those are what is passed. */
static void compose_indices(Op *root) {
    for (Op *op = root; op; op = op_walk_next(op, root))
        op_compose_affs(op);
}

static void guard_run(const Job *job, const Op *func, OpList run) {
    Context *ctx = job->ctx;
    Guard guard = {.job = job, .run = run, .b = builder_before(run.at[0])};
    for (int i = 0; i < run.count; i++) {
        compose_indices(run.at[i]);
        map_put(ctx, &guard.members, run.at[i], run.at[i]);
        AccessList accesses = collect_accesses(run.at[i]);
        LIST_APPEND(ctx, guard.accesses, accesses);
    }
    guard_bounds(&guard);
    guard_overlap(&guard);

    Op *call = outline_ops(run, arena_format(ctx, "%s_fast", symbol_name(func)));
    Op *fast = symbol_lookup(func, op_attr(call, "callee")->text);
    if (guard.passes)
        add_fallback(&guard, fast, call, arena_format(ctx, "%s_checked", symbol_name(func)));
    record_proofs(&guard, fast, call);
}

bool pass_guard(const Job *job, Op *func) {
    if (op_attr(func, ATTR_IN_BOUNDS))
        return false;
    RunList runs = find_runs(func);
    for (int i = 0; i < runs.count && !context_out_of_memory(job->ctx); i++)
        guard_run(job, func, runs.at[i]);
    return runs.count > 0;
}
