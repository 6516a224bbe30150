/* codegen/parallel.c: affine.parallel as tasks for the thread pool.
 *
 * The body becomes a function of the values that it uses and of a task's number. Those values are
 * parameters, so that they can stay noalias; a stub unpacks them from the struct that the pool
 * hands round. Constants need no passing. */
#include "codegen/emit.h"
#include "ir/arguments.h"

/* Each loop's lower bound, then each loop's trip count. */
static Parts emit_ranges(Emitter *e, const Op *op) {
    const AffMap *lower_map = op_attr(op, "lowerBoundsMap")->map;
    const AffMap *upper_map = op_attr(op, "upperBoundsMap")->map;
    Parts inputs = values_of(e, op_operands(op));
    Parts lowers = evaluate_map(e, lower_map, inputs);
    inputs.at += inputs.count ? lower_map->dim_count + lower_map->symbol_count : 0;
    Parts uppers = evaluate_map(e, upper_map, inputs), ranges = {0}, trips = {0};
    IntList steps = op_ints_attr(op, "steps");
    for (int i = 0; i < steps.count; i++) {
        lowers.count = (int)op_ints_attr(op, "lowerBoundsGroups").at[i];
        uppers.count = (int)op_ints_attr(op, "upperBoundsGroups").at[i];
        LLVMValueRef lower = emit_extremum(e, OP_AFFINE_MAX, lowers);
        LLVMValueRef upper = index_max(e, emit_extremum(e, OP_AFFINE_MIN, uppers), lower);
        LLVMValueRef padded =
            index_add(e, index_sub(e, upper, lower), const_i64(e, steps.at[i] - 1));
        LIST_PUSH(e->ctx, ranges, lower);
        LIST_PUSH(e->ctx, trips, operate_int(e, LLVMUDiv, padded, steps.at[i]));
        lowers.at += lowers.count;
        uppers.at += uppers.count;
    }
    LIST_APPEND(e->ctx, ranges, trips);
    return ranges;
}

/* The last loop varies fastest. */
static void bind_induction_variables(Emitter *e, const Op *op, const LLVMValueRef *ranges,
                                     LLVMValueRef task) {
    IntList steps = op_ints_attr(op, "steps");
    for (int i = steps.count - 1; i >= 0; i--) {
        LLVMValueRef trips = ranges[steps.count + i];
        LLVMValueRef trip = i ? operate(e, LLVMURem, task, trips) : task;
        task = i ? operate(e, LLVMUDiv, task, trips) : task;
        LLVMValueRef distance = index_mul(e, trip, const_i64(e, steps.at[i]));
        bind_value(e, op_body(op)->args.at[i], index_add(e, ranges[i], distance));
    }
}

/* A buffer that aliases nothing in the function aliases nothing in a task, unless the task can also
 * reach it through a view. */
static bool *find_noalias(const Op *op, ValueList used) {
    const Op *func = op_enclosing(op, OP_FUNC);
    bool *is_noalias = NEW_ARRAY(op->ctx, bool, used.count);
    for (int i = 0; i < used.count; i++) {
        const Value *value = used.at[i];
        if (value->type->kind != TYPE_MEMREF)
            continue;
        bool is_argument = value->block == op_body(func);
        if (!is_argument && !(value->op && op_has(value->op, ALLOCATES)))
            return NEW_ARRAY(op->ctx, bool, used.count);
        is_noalias[i] = !is_argument || func_arg_attr(func, value->index, ATTR_NOALIAS);
    }
    return is_noalias;
}

static LLVMValueRef add_helper(const Emitter *e, const char *role, PartTypes parameters,
                               Effort effort) {
    size_t length;
    const char *name = arena_format(e->ctx, "%s.%s", LLVMGetValueName2(e->function, &length), role);
    return add_function(e, name, function_of(e->unit->i32, parameters), effort);
}

/* `captures` are the parts of `used`, then the ranges. */
static LLVMValueRef emit_task(const Emitter *outer, const Op *op, ValueList used, Parts captures) {
    PartTypes parameters = PART_TYPES(outer->unit->ptr, outer->unit->i64);
    PartTypes types = types_of(outer, captures);
    LIST_APPEND(outer->ctx, parameters, types);
    Effort effort = outer->in_bounds ? planned_effort(outer->unit->job, op) : outer->effort;
    Emitter task = emitter_begin(outer->unit, add_helper(outer, "task", parameters, effort)),
            *e = &task;
    e->op = op;
    e->call = LLVMGetParam(e->function, 0);
    e->in_bounds = outer->in_bounds;
    e->effort = effort;
    mark_noalias(e, e->function, 2, used, find_noalias(op, used));

    Parts inputs = parameters_or_constants(e, 2, captures);
    bind_parts(e, used, inputs);
    const LLVMValueRef *ranges = inputs.at + (inputs.count - 2 * op_body(op)->args.count);
    bind_induction_variables(e, op, ranges, LLVMGetParam(e->function, 1));
    emit_block(e, op_body(op));
    LLVMBuildRet(e->b, const_i32(e, FAULT_NONE));
    return e->function;
}

static LLVMValueRef emit_stub(const Emitter *outer, LLVMValueRef task, Parts captures,
                              Parts passed) {
    const Unit *unit = outer->unit;
    LLVMValueRef stub =
        add_helper(outer, "stub", PART_TYPES(unit->ptr, unit->ptr, unit->i64), EFFORT_PLANNED);
    Emitter e = emitter_begin(outer->unit, stub);
    Parts loaded = load_fields(&e, types_of(&e, passed), LLVMGetParam(stub, 1));
    Parts args = PARTS(LLVMGetParam(stub, 0), LLVMGetParam(stub, 2));
    for (int i = 0, next = 0; i < captures.count; i++)
        LIST_PUSH(e.ctx, args,
                  LLVMIsConstant(captures.at[i]) ? LLVMGetPoison(LLVMTypeOf(captures.at[i]))
                                                 : loaded.at[next++]);
    LLVMBuildRet(e.b, call_function(&e, task, args));
    return stub;
}

static LLVMValueRef emit_thread_count(Emitter *e, const Op *op) {
    const Op *func = op_enclosing(op, OP_FUNC);
    const Attr *when = op_attr(op, ATTR_THREADS);
    LLVMValueRef threads = const_i32(e, when ? e->unit->options.threads : 1);
    if (!is_set_on_arguments(func, when) || op_enclosing(op, OP_AFFINE_PARALLEL))
        return threads;
    Parts margins = evaluate_map(e, when->map, values_of(e, index_arguments(func)));
    for (int i = 0; i < margins.count; i++)
        threads =
            select_if(e, compare_int(e, LLVMIntSGE, margins.at[i], 0), threads, const_i32(e, 1));
    return threads;
}

bool emit_parallel(Emitter *e, const Op *op) {
    int rank = op_body(op)->args.count;
    if (op->result_count || !rank || e->unit->device)
        return false;
    Parts ranges = emit_ranges(e, op);
    LLVMValueRef count = product_of(e, (Parts){ranges.at + rank, rank, 0});
    if (LLVMIsNull(count))
        return true;
    ValueList used = op_free_values(op);
    Parts captures = parts_of(e, used), passed = {0};
    LIST_APPEND(e->ctx, captures, ranges);
    for (int i = 0; i < captures.count; i++)
        if (!LLVMIsConstant(captures.at[i]))
            LIST_PUSH(e->ctx, passed, captures.at[i]);

    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->b);
    LLVMValueRef stub = emit_stub(e, emit_task(e, op, used, captures), captures, passed);
    LLVMPositionBuilderAtEnd(e->b, here);
    LLVMValueRef record = stack_slot(e, struct_of(e->unit, types_of(e, passed)));
    store_fields(e, passed, record);
    LLVMValueRef threads = emit_thread_count(e, op);
    emit_status_check(
        e, call_c(e, "weft_parallel", e->unit->i32, PARTS(e->call, stub, record, count, threads)));
    return true;
}
