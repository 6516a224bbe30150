/* codegen/entry.c: weft_call_NAME and _mlir_ciface_NAME, the doors through which C calls in. */
#include "codegen/gpu/emit.h"

#include <string.h>

Passing entry_passing(const Type *type) {
    if (type->kind == TYPE_F32 || type->kind == TYPE_F64)
        return type->kind == TYPE_F32 ? PASS_FLOAT : PASS_DOUBLE;
    return type_is_scalar(type) ? PASS_INTEGER : PASS_POINTER;
}

static bool has_function_type(TypeList types) {
    for (int i = 0; i < types.count; i++)
        if (types.at[i]->kind == TYPE_FUNCTION)
            return true;
    return false;
}

bool is_callable_from_c(const Op *func) {
    const Type *type = func_type(func);
    return op_body(func) && !has_function_type(type->inputs) && !has_function_type(type->results);
}

static void collect_exports(const Op *module, ExportList *exports, Map *taken) {
    Context *ctx = module->ctx;
    FOR_EACH_OP(op, op_body(module)) {
        if (op->kind != OP_FUNC || !symbol_is_public(op) || !is_callable_from_c(op))
            continue;
        const char *name = intern(ctx, symbol_name(op), strlen(symbol_name(op)));
        for (int copy = 2; map_get(taken, name); copy++) {
            name = arena_format(ctx, "%s_%d", symbol_name(op), copy);
            name = intern(ctx, name, strlen(name));
        }
        map_put(ctx, taken, name, op);
        LIST_PUSH(ctx, *exports, (Export){name, op});
    }
    FOR_EACH_OP(op, op_body(module))
        if (op->kind == OP_MODULE)
            collect_exports(op, exports, taken);
}

ExportList module_exports(const Op *module) {
    ExportList exports = {0};
    collect_exports(module, &exports, &(Map){0});
    return exports;
}

static LLVMTypeRef entry_type(const Emitter *e, const Type *type) {
    PartTypes parameters = {0};
    for (int i = 0; i < type->results.count; i++)
        LIST_PUSH(e->ctx, parameters, e->unit->ptr);
    for (int i = 0; i < type->inputs.count; i++) {
        const Type *input = type->inputs.at[i];
        LIST_PUSH(e->ctx, parameters,
                  entry_passing(input) == PASS_POINTER ? e->unit->ptr : storage_type(e, input));
    }
    return function_of(e->unit->i32, parameters);
}

static Emitter begin_door(const Emitter *outer, const char *prefix, const char *name,
                          LLVMTypeRef type) {
    name = arena_format(outer->ctx, "%s%s", prefix, name);
    Emitter e = emitter_begin(outer->unit, add_function(outer, name, type, EFFORT_PLANNED));
    e.op = outer->op;
    return e;
}

/* One that nothing will change can be a constant, which spares a tiny kernel its stores. */
static LLVMValueRef begin_call(const Emitter *e, bool is_constant) {
    _Static_assert(offsetof(Call, file) == 0, "the file's name is stored first");
    const char *file = context_source(e->ctx).name;
    Parts fields = {0};
    LIST_PUSH(e->ctx, fields, const_string(e, file ? file : "<input>"));
    while (fields.count < (int)(sizeof(Call) / sizeof(void *)))
        LIST_PUSH(e->ctx, fields, LLVMConstNull(e->unit->ptr));
    LLVMValueRef fresh = LLVMConstArray2(e->unit->ptr, fields.at, (uint64_t)fields.count);
    if (is_constant)
        return const_data(e, fresh);
    LLVMValueRef call = stack_slot(e, LLVMTypeOf(fresh));
    LLVMBuildStore(e->b, fresh, call);
    return call;
}

/* Most calls have taken no memory, and so have nothing to give back. */
static void end_call(Emitter *e, LLVMValueRef status) {
    LLVMValueRef taken = const_i64(e, 0);
    const size_t fields[] = {offsetof(Call, heap), offsetof(Call, scratch)};
    for (int i = 0; i < COUNT_OF(fields); i++) {
        LLVMValueRef field = byte_offset(e, e->call, const_i64(e, (int64_t)fields[i]));
        taken = either(e, taken, load_from(e, e->unit->i64, field, sizeof(void *)));
    }
    LLVMBasicBlockRef done = begin_fault(e, compare_int(e, LLVMIntEQ, taken, 0));
    call_c(e, "weft_end_call", e->unit->void_type, PARTS(e->call, status));
    LLVMBuildBr(e->b, done);
    enter_block(e, done);
}

static void read_argument(Emitter *e, const Value *arg, LLVMValueRef parameter, int index) {
    if (entry_passing(arg->type) != PASS_POINTER) {
        bind_value(e, arg, from_storage(e, arg->type, parameter));
        return;
    }
    const char *subject = arena_format(e->ctx, "argument %d", index);
    bool trusts_pointers = e->unit->options.entry && !e->unit->options.with_ciface;
    if (!trusts_pointers)
        emit_check(e, LLVMBuildIsNotNull(e->b, parameter, ""), FAULT_ARGUMENT,
                   arena_format(e->ctx, "%s is NULL", subject), NO_PARTS);
    read_value(e, arg, parameter, subject);
}

/* An unranked result's descriptor must outlive the call. */
static void write_result(Emitter *e, const Value *result, LLVMValueRef pointer) {
    if (result->type->kind == TYPE_MEMREF)
        share_memref(e, result);
    if (result->type->kind == TYPE_MEMREF && result->type->rank == UNRANKED) {
        Described memref = describe_memref(e, result);
        LLVMValueRef bytes = descriptor_bytes(e, memref.rank);
        LLVMValueRef copy =
            call_c(e, "weft_alloc", e->unit->ptr, PARTS(e->call, bytes, const_i64(e, 1)));
        emit_check(e, is_allocated(e, copy), FAULT_MEMORY, "out of memory", NO_PARTS);
        call_c(e, "weft_share", e->unit->void_type, PARTS(e->call, copy));
        LLVMBuildMemCpy(e->b, copy, 1, memref.descriptor, 1, bytes);
        bind_unranked(e, result, (Described){memref.rank, copy});
    }
    write_value(e, result, pointer);
    emit_session_result(e, result, pointer);
}

/* Checks the arguments, calls the function, and ends the call on every path. */
static LLVMValueRef emit_checked_entry(const Emitter *outer, const char *prefix, Export exported) {
    const Type *type = func_type(exported.func);
    Emitter door = begin_door(outer, prefix, exported.name, entry_type(outer, type)), *e = &door;
    bool is_plain = !e->unit->changes_call && !has_memref(type->results) &&
                    e->unit->job->target.device == DEVICE_CPU;
    e->call = begin_call(e, is_plain);
    e->fault_exit = join_new(e, PART_TYPES(e->unit->i32), "finish");
    Parts parameters = parameters_of(e, 0);
    ValueList args = stand_ins(e->ctx, type->inputs), results = stand_ins(e->ctx, type->results);
    for (int i = 0; i < args.count; i++)
        read_argument(e, args.at[i], parameters.at[results.count + i], i);
    emit_session_begin(e, args);
    LLVMValueRef call = emit_call(e, function_for(e, exported.func), args, results);
    if (effort_for(e->unit->job, exported.func) == EFFORT_STRAIGHT)
        add_attribute(call, ON_FUNCTION, "alwaysinline", 0);
    for (int i = 0; i < results.count; i++)
        write_result(e, results.at[i], parameters.at[i]);
    jump_to(e, &e->fault_exit, PARTS(const_i32(e, FAULT_NONE)));

    enter_block(e, e->fault_exit.block);
    LLVMValueRef status = emit_session_end(e, e->fault_exit.phis.at[0]);
    if (!is_plain)
        end_call(e, status);
    LLVMBuildRet(e->b, status);
    return e->function;
}

/* For a function that runs before the CPU has been checked. */
static void use_baseline_instructions(LLVMValueRef function) {
    add_string_attribute(function, "target-features", "");
}

static LLVMValueRef emit_cpu_gate(const Emitter *outer, const char *name, LLVMValueRef entry) {
    Emitter gate = begin_door(outer, CALL_PREFIX, name, LLVMGlobalGetValueType(entry)), *e = &gate;
    use_baseline_instructions(e->function);
    LLVMValueRef needed = const_i64(e, (int64_t)target_feature_bits(&e->unit->job->target));
    LLVMValueRef flag = LLVMAddGlobal(e->unit->module, e->unit->i8, "weft.cpu_is_checked");
    LLVMSetInitializer(flag, LLVMConstNull(e->unit->i8));
    LLVMSetLinkage(flag, LLVMPrivateLinkage);
    LLVMValueRef is_checked = load_from(e, e->unit->i8, flag, 1);
    LLVMSetOrdering(is_checked, LLVMAtomicOrderingMonotonic);
    LLVMBasicBlockRef checked = begin_fault(e, compare_int(e, LLVMIntNE, is_checked, 0));
    emit_status_check(
        e, call_c(e, "weft_check_cpu", e->unit->i32, PARTS(begin_call(e, true), needed)));
    LLVMSetOrdering(LLVMBuildStore(e->b, LLVMConstAllOnes(e->unit->i8), flag),
                    LLVMAtomicOrderingMonotonic);
    LLVMBuildBr(e->b, checked);
    enter_block(e, checked);
    LLVMBuildRet(e->b, call_function(e, entry, parameters_of(e, 0)));
    return e->function;
}

static bool has_vector(TypeList types) {
    for (int i = 0; i < types.count; i++)
        if (types.at[i]->kind == TYPE_VECTOR)
            return true;
    return false;
}

static LLVMTypeRef ciface_type(const Emitter *e, const Type *type) {
    bool fills_record = ciface_returns_by_pointer(type->results);
    PartTypes parameters = {0};
    if (fills_record)
        LIST_PUSH(e->ctx, parameters, e->unit->ptr);
    for (int i = 0; i < type->inputs.count; i++) {
        const Type *input = type->inputs.at[i];
        LIST_PUSH(e->ctx, parameters,
                  input->kind == TYPE_MEMREF ? e->unit->ptr : foreign_type(e, input));
    }
    return function_of(fills_record ? e->unit->void_type : foreign_result_type(e, type->results),
                       parameters);
}

static LLVMValueRef forward_argument(const Emitter *e, const Type *type, LLVMValueRef parameter) {
    if (type_is_scalar(type))
        return to_storage(e, type, reinterpret(e, parameter, llvm_type(e, type)));
    if (type->kind == TYPE_MEMREF)
        return parameter;
    LLVMValueRef slot = stack_slot(e, LLVMTypeOf(parameter));
    LLVMBuildStore(e->b, parameter, slot);
    return slot;
}

static LLVMValueRef emit_ciface(const Emitter *outer, Export exported, LLVMValueRef entry) {
    const Type *type = func_type(exported.func);
    Emitter door = begin_door(outer, CIFACE_PREFIX, exported.name, ciface_type(outer, type)),
            *e = &door;
    /* Which registers carry a vector depends on the features. */
    if (!has_vector(type->inputs) && !has_vector(type->results))
        use_baseline_instructions(e->function);
    bool fills_record = ciface_returns_by_pointer(type->results);
    bool returns_value = type->results.count && !fills_record;
    LLVMTypeRef returned = foreign_result_type(e, type->results);
    LLVMValueRef record = fills_record    ? LLVMGetParam(e->function, 0)
                          : returns_value ? stack_slot(e, returned)
                                          : NULL;
    Parts args = {0}, parameters = parameters_of(e, fills_record);
    for (int i = 0; i < type->results.count; i++)
        LIST_PUSH(e->ctx, args, foreign_result_at(e, type->results, record, i));
    for (int i = 0; i < parameters.count; i++)
        LIST_PUSH(e->ctx, args, forward_argument(e, type->inputs.at[i], parameters.at[i]));

    LLVMBasicBlockRef passed =
        begin_fault(e, compare_int(e, LLVMIntEQ, call_function(e, entry, args), 0));
    call_c(e, "weft_abort", e->unit->void_type, NO_PARTS);
    LLVMBuildUnreachable(e->b);
    LLVMPositionBuilderAtEnd(e->b, passed);
    if (returns_value) {
        extend_as_c_does(e->function, ON_RESULT, type->results.at[0]);
        LLVMBuildRet(e->b, LLVMBuildLoad2(e->b, returned, record, ""));
    } else {
        LLVMBuildRetVoid(e->b);
    }
    return e->function;
}

void emit_entry_points(Unit *unit, Export exported) {
    Emitter e = {.unit = unit, .ctx = unit->ctx, .b = unit->builder, .op = exported.func};
    bool checks_cpu = !unit->options.entry && target_feature_bits(&unit->job->target);
    LLVMValueRef entry = emit_checked_entry(&e, checks_cpu ? "weft.entry." : CALL_PREFIX, exported);
    if (checks_cpu)
        entry = emit_cpu_gate(&e, exported.name, entry);
    LLVMSetLinkage(entry, LLVMExternalLinkage);
    if (!unit->options.entry || unit->options.with_ciface)
        LLVMSetLinkage(emit_ciface(&e, exported, entry), LLVMExternalLinkage);
}
