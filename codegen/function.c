/* codegen/function.c: functions and calls. A func.func becomes
 *
 *   i32 @weft.NAME(ptr call, ptr results, the parts of its arguments...)
 *
 * where `results`, if it has any, is room for a struct of their parts. Only the functions that an
 * entry point reaches are emitted. */
#include "codegen/emit.h"

#include "ir/print.h"

/* Past this many ops, LLVM's optimiser takes longer than the function is likely to run. */
enum { LARGEST_OPTIMIZED = 5000 };
enum { LARGEST_INLINED = 150, HEAVIEST_WHOLE = 3000 };
/* LLVM takes minutes over vectors much larger than these. */
enum { LONGEST_ROW = 8192, LARGEST_VECTOR = 65536 };

LLVMValueRef add_function(const Emitter *e, const char *name, LLVMTypeRef type, Effort effort) {
    const Target *target = &e->unit->job->target;
    LLVMValueRef function = LLVMAddFunction(e->unit->module, name, type);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    add_attribute(function, ON_FUNCTION, "nounwind", 0);
    add_attribute(function, ON_FUNCTION, "uwtable", 2);
    add_string_attribute(function, "tune-cpu", target->cpu);
    add_string_attribute(function, "target-features", target->features);
    /* Recursion turned into a loop would run away for ever, not to a fault. */
    add_string_attribute(function, "disable-tail-calls", "true");
    if (target_is_x86(target)) {
        /* Else some CPUs' tuning splits 512-bit vectors, even those passed to SLEEF. */
        add_string_attribute(function, "min-legal-vector-width", "512");
        add_string_attribute(function, "prefer-vector-width", "512");
    }
    set_effort(e->unit, function, effort);
    return function;
}

static bool fit_llvm(const Op *op, TypeList types) {
    for (int i = 0; i < types.count; i++) {
        const Type *type = types.at[i];
        if (type->kind == TYPE_MEMREF && type->element->kind == TYPE_MEMREF)
            return diag_error(op->ctx, op->loc, "%s cannot be compiled: its elements are memrefs",
                              type_to_string(type));
        if (type->kind == TYPE_VECTOR && type->rank &&
            (type->shape[type->rank - 1] > LONGEST_ROW ||
             type_element_count(type) > LARGEST_VECTOR))
            return diag_error(
                op->ctx, op->loc,
                "%s is too large to compile: a vector may have %d elements in a row and %d in all",
                type_to_string(type), LONGEST_ROW, LARGEST_VECTOR);
    }
    return true;
}

bool is_compilable(const Op *func) {
    if (!fit_llvm(func, func_type(func)->inputs) || !fit_llvm(func, func_type(func)->results))
        return false;
    WALK(op, func) {
        for (int i = 0; i < op->result_count; i++)
            if (!fit_llvm(op, TYPES(op_result(op, i)->type)))
                return false;
        for (int i = 0; op->kind == OP_RETURN && i < op->operand_count; i++) {
            if (value_is(view_root(op_operand(op, i)), OP_MEMREF_ALLOCA)) {
                diag_error(op->ctx, op->loc,
                           "this returns a memref.alloca, which ends with its function");
                return diag_note(op->ctx, view_root(op_operand(op, i))->op->loc,
                                 "use memref.alloc here");
            }
        }
    }
    return true;
}

static int count_ops(const Op *root) {
    int count = 0;
    WALK(op, root)
        count++;
    return count;
}

bool is_too_large_to_optimize(const Op *func) { return count_ops(func) > LARGEST_OPTIMIZED; }

Effort planned_effort(const Job *job, const Op *body) {
    bool needs_llvm =
        job->optimize && !is_too_large_to_optimize(body) && has_long_scalar_loop(body);
    return needs_llvm ? EFFORT_FULL : EFFORT_PLANNED;
}

Effort effort_for(const Job *job, const Op *func) {
    bool loops = func->regions[0].blocks.count > 1;
    WALK(op, func) {
        loops |= op->kind == OP_AFFINE_FOR || op->kind == OP_SCF_FOR || op->kind == OP_SCF_WHILE ||
                 op->successors.count;
    }
    if (op_attr(func, ATTR_IN_BOUNDS))
        return planned_effort(job, func);
    if (is_too_large_to_optimize(func))
        return EFFORT_NONE;
    if (!job->optimize || op_attr(func, ATTR_FALLBACK))
        return EFFORT_PLANNED;
    return loops ? EFFORT_FULL : EFFORT_STRAIGHT;
}

void mark_noalias(const Emitter *e, LLVMValueRef function, int first, ValueList args,
                  const bool *is_noalias) {
    for (int i = 0; i < args.count; i++) {
        const Type *type = args.at[i]->type;
        if (is_noalias[i] && type->kind == TYPE_MEMREF && type->rank != UNRANKED)
            add_attribute(function, first + 2, "noalias", 0); /* the aligned pointer */
        first += part_types(e, TYPES(type)).count;
    }
}

static int leading_parameters(const Type *type) { return type->results.count ? 2 : 1; }

LLVMTypeRef internal_type(const Emitter *e, TypeList inputs, bool has_results) {
    PartTypes parameters = PART_TYPES(e->unit->ptr, e->unit->ptr), parts = part_types(e, inputs);
    parameters.count = has_results ? 2 : 1;
    LIST_APPEND(e->ctx, parameters, parts);
    return function_of(e->unit->i32, parameters);
}

LLVMValueRef function_for(const Emitter *e, const Op *func) {
    Unit *unit = e->unit;
    LLVMValueRef function = map_get(&unit->symbols, func);
    if (function)
        return function;
    const Type *type = func_type(func);
    function = add_function(e, arena_format(e->ctx, "weft.%s", symbol_name(func)),
                            internal_type(e, type->inputs, type->results.count),
                            effort_for(unit->job, func));
    map_put(e->ctx, &unit->symbols, func, function);
    LIST_PUSH(e->ctx, unit->reached, func);
    return function;
}

static bool has_unranked(TypeList types) {
    for (int i = 0; i < types.count; i++)
        if (types.at[i]->kind == TYPE_MEMREF && types.at[i]->rank == UNRANKED)
            return true;
    return false;
}

void emit_function(Unit *unit, const Op *func) {
    Emitter emitter = emitter_begin(unit, map_get(&unit->symbols, func)), *e = &emitter;
    const Type *type = func_type(func);
    map_put(e->ctx, &unit->started, func, func);
    e->op = func;
    e->call = LLVMGetParam(e->function, 0);
    e->in_bounds = op_attr(func, ATTR_IN_BOUNDS) != NULL;
    e->effort = effort_for(unit->job, func);
    e->is_long = !e->in_bounds && weight_of(func) > HEAVIEST_WHOLE;

    ValueList args = op_body(func) ? op_body(func)->args : stand_ins(e->ctx, type->inputs);
    bind_parts(e, args, parameters_of(e, leading_parameters(type)));
    bool *is_noalias = NEW_ARRAY(e->ctx, bool, args.count);
    for (int i = 0; i < args.count; i++)
        is_noalias[i] = func_arg_attr(func, i, ATTR_NOALIAS) != NULL;
    mark_noalias(e, e->function, leading_parameters(type), args, is_noalias);

    ScratchScope scope;
    open_scratch_scope(e, &scope);
    Parts results;
    if (op_body(func)) {
        results = emit_flow_graph(e, func->regions, type->results);
    } else { /* a func.constant names it */
        ValueList values = stand_ins(e->ctx, type->results);
        emit_external_call(e, func, args, values);
        results = parts_of(e, values);
    }
    /* The descriptor of an unranked result is scratch memory, which the caller releases. */
    if (!has_unranked(type->results))
        close_scratch_scope(e);
    if (results.count)
        store_fields(e, results, LLVMGetParam(e->function, 1));
    LLVMBuildRet(e->b, const_i32(e, FAULT_NONE));
}

LLVMValueRef emit_call(Emitter *e, LLVMValueRef callee, ValueList operands, ValueList results) {
    TypeList types = value_types(e->ctx, results);
    PartTypes fields = part_types(e, types);
    Parts args = PARTS(e->call), parts = parts_of(e, operands);
    LLVMValueRef record = types.count ? stack_slot(e, struct_of(e->unit, fields)) : NULL;
    if (record)
        LIST_PUSH(e->ctx, args, record);
    LIST_APPEND(e->ctx, args, parts);
    if (e->scope && has_unranked(types))
        use_scratch(e);
    LLVMValueRef call = call_pointer(e, callee, e->unit->i32, args);
    emit_status_check(e, call);
    bind_parts(e, results, load_fields(e, fields, record));
    return call;
}

static void check_depth(Emitter *e) {
    emit_check(e, call_predicate(e, "weft_stack_has_room", NO_PARTS), FAULT_STACK,
               "recursion is too deep for the stack", NO_PARTS);
}

static const Op *referenced(const Op *op, const char *attribute) {
    const Attr *reference = op_attr(op, attribute);
    const Op *symbol = symbol_lookup(op, reference->text);
    for (int i = 0; i < reference->items.count; i++)
        symbol = symbol_lookup(symbol, reference->items.at[i]->text);
    return symbol;
}

static void emit_direct_call(Emitter *e, const Op *op) {
    const Op *callee = referenced(op, "callee");
    if (!op_body(callee)) {
        emit_external_call(e, callee, op_operands(op), op_results(op));
        return;
    }
    /* In any cycle of calls, the function emitted last calls one that was started before it. */
    if (map_get(&e->unit->started, callee))
        check_depth(e);
    bool is_first_call = !map_get(&e->unit->symbols, callee);
    LLVMValueRef call = emit_call(e, function_for(e, callee), op_operands(op), op_results(op));
    /* A tiny nest can take less time than a call to it does, so it joins its guard. */
    if (is_first_call && e->effort == EFFORT_STRAIGHT && count_ops(callee) <= LARGEST_INLINED &&
        effort_for(e->unit->job, callee) == EFFORT_PLANNED && !op_attr(callee, ATTR_FALLBACK))
        add_attribute(call, ON_FUNCTION, "alwaysinline", 0);
    if (op_attr(callee, ATTR_FALLBACK))
        add_attribute(call, ON_FUNCTION, "cold", 0);
}

static void emit_indirect_call(Emitter *e, const Op *op) {
    LLVMValueRef callee = operand_of(e, op, 0);
    emit_check(e, LLVMBuildIsNotNull(e->b, callee, ""), FAULT_ARGUMENT,
               "func.call_indirect of an undefined function", NO_PARTS);
    check_depth(e);
    emit_call(e, callee, op_operand_range(op, 1, op->operand_count - 1), op_results(op));
}

bool emit_call_op(Emitter *e, const Op *op) {
    if (e->unit->device)
        return false;
    switch (op->kind) {
    case OP_CALL:
        emit_direct_call(e, op);
        return true;
    case OP_CALL_INDIRECT:
        emit_indirect_call(e, op);
        return true;
    case OP_FUNC_CONSTANT:
        bind_result(e, op, function_for(e, referenced(op, "value")));
        return true;
    default:
        return false;
    }
}
