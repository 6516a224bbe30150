/* codegen/emit.c: walks a block, hands each op to its family, and emits run-time checks. */
#include "codegen/gpu/emit.h"

#include "ir/print.h"

Emitter emitter_begin(Unit *unit, LLVMValueRef function) {
    Emitter e = {.unit = unit, .ctx = unit->ctx, .b = unit->builder, .function = function};
    LLVMPositionBuilderAtEnd(e.b, new_block(&e, "entry"));
    fall_into_block(&e, "start");
    return e;
}

void refuse_op(const Emitter *e, const char *format, ...) {
    if (e->op && e->op == e->unit->refused)
        return;
    e->unit->refused = e->op;
    va_list args;
    va_start(args, format);
    diag_error(e->ctx, e->op ? e->op->loc : (Loc){0}, "%s", arena_vformat(e->ctx, format, args));
    va_end(args);
}

static bool emit_by_family(Emitter *e, const Op *op) {
    return emit_bypass_op(e, op) || emit_dot_op(e, op) || emit_view_op(e, op) ||
           emit_arith_op(e, op) || emit_access_op(e, op) || emit_affine_op(e, op) ||
           emit_vector_op(e, op) || emit_control_op(e, op) || emit_math_op(e, op) ||
           emit_call_op(e, op) || emit_alloc_op(e, op) || emit_gpu_op(e, op);
}

static bool has_one_lane(const Emitter *e, const Type *type) {
    return type->kind == TYPE_VECTOR && type->rank < 2 && !e->as_scalars &&
           lane_count(llvm_type(e, type)) == 1;
}

/* LLVM's back ends crash on some arithmetic on vectors of one lane. */
static void emit_as_scalar(Emitter *e, const Op *op) {
    e->as_scalars = true;
    emit_op(e, op);
    e->as_scalars = false;
}

void emit_op(Emitter *e, const Op *op) {
    const Op *outer = e->op;
    const DeviceHooks *device = e->unit->device;
    e->op = op;
    const Type *piecewise = piecewise_type(e, op);
    if (piecewise) {
        FOR_EACH_PIECE(lanes, e, piecewise) {
            e->window = lanes;
            emit_op(e, op);
        }
        e->window = (Lanes){0};
    } else if (op_has(op, LANEWISE) && has_one_lane(e, op_result(op, 0)->type)) {
        emit_as_scalar(e, op);
    } else if (!(device && device->emit_op(e, op)) && !emit_by_family(e, op)) {
        refuse_op(e, "'%s' cannot be compiled for this device", op_name(op));
        bind_zeros(e, op_results(op));
    }
    e->op = outer;
}

void emit_all_but_terminator(Emitter *e, const Block *block) {
    if (e->is_long) {
        emit_in_sections(e, block);
        return;
    }
    for (const Op *op = block->first; op && !op_has(op, TERMINATOR); op = op->next)
        emit_op(e, op);
}

bool has_memref(TypeList types) {
    for (int i = 0; i < types.count; i++)
        if (types.at[i]->kind == TYPE_MEMREF)
            return true;
    return false;
}

Parts emit_block(Emitter *e, const Block *block) {
    bool is_terminated = block->last && op_has(block->last, TERMINATOR);
    ValueList yielded = is_terminated ? op_operands(block->last) : NO_VALUES;
    /* A yielded memref may be an alloca of this block, which must then outlive it. */
    bool is_scope = !has_memref(value_types(e->ctx, yielded));
    ScratchScope scope;
    if (is_scope)
        open_scratch_scope(e, &scope);
    emit_all_but_terminator(e, block);
    if (is_scope)
        close_scratch_scope(e);
    return parts_of(e, yielded);
}

bool needs_bounds_check(const Emitter *e) {
    return !e->unit->job->unchecked && (!e->in_bounds || op_attr(e->op, ATTR_CHECKED));
}

static const Join *fault_exit(Emitter *e) {
    if (!e->fault_exit.block) {
        LLVMBasicBlockRef here = LLVMGetInsertBlock(e->b);
        e->fault_exit = join_new(e, PART_TYPES(e->unit->i32), "failed");
        LLVMPositionBuilderAtEnd(e->b, e->fault_exit.block);
        LLVMBuildRet(e->b, e->fault_exit.phis.at[0]);
        LLVMPositionBuilderAtEnd(e->b, here);
    }
    return &e->fault_exit;
}

LLVMBasicBlockRef begin_fault(Emitter *e, LLVMValueRef ok) {
    LLVMBasicBlockRef passed = new_block(e, "ok"), failed = new_block(e, "fault");
    set_metadata(e, LLVMBuildCondBr(e->b, ok, passed, failed), "prof",
                 metadata_of(e, "branch_weights", INTS(1 << 20, 1)));
    LLVMMoveBasicBlockAfter(passed, LLVMGetInsertBlock(e->b));
    LLVMPositionBuilderAtEnd(e->b, failed);
    return passed;
}

static void report_fault(Emitter *e, Fault fault, const char *format, Parts values) {
    const Unit *unit = e->unit;
    PartTypes fixed = PART_TYPES(unit->ptr, unit->i32, unit->i32, unit->i32, unit->ptr);
    LLVMTypeRef type = LLVMFunctionType(unit->i32, fixed.at, (unsigned)fixed.count, true);
    Parts args = PARTS(e->call, const_i32(e, fault), const_i32(e, e->op->loc.line),
                       const_i32(e, e->op->loc.column), const_string(e, format));
    LIST_APPEND(e->ctx, args, values);
    LLVMValueRef reporter = declare_c(e, "weft_fault", type);
    LLVMValueRef call = LLVMBuildCall2(e->b, type, reporter, args.at, (unsigned)args.count, "");
    add_attribute(call, ON_FUNCTION, "cold", 0);
    jump_to(e, fault_exit(e), PARTS(const_i32(e, fault)));
}

void end_fault(Emitter *e, LLVMBasicBlockRef passed, Fault fault, const char *format,
               Parts values) {
    if (e->unit->device)
        e->unit->device->emit_fault(e, fault, format, values);
    else
        report_fault(e, fault, format, values);
    LLVMPositionBuilderAtEnd(e->b, passed);
}

void emit_check(Emitter *e, LLVMValueRef ok, Fault fault, const char *format, Parts values) {
    if (!is_all_ones(ok))
        end_fault(e, begin_fault(e, ok), fault, format, values);
}

void emit_status_check(Emitter *e, LLVMValueRef status) {
    LLVMBasicBlockRef passed = new_block(e, "ok");
    const Join *failed = fault_exit(e);
    join_from_here(e, failed, PARTS(status));
    LLVMBuildCondBr(e->b, compare_int(e, LLVMIntEQ, status, 0), passed, failed->block);
    enter_block(e, passed);
}

const char *list_format(const Emitter *e, Parts numbers, const char *separator, Parts *values) {
    const char *format = "";
    for (int i = 0; i < numbers.count; i++) {
        int64_t known;
        const char *before = i ? separator : "";
        if (is_const_int(numbers.at[i], &known)) {
            format = arena_format(e->ctx, "%s%s%lld", format, before, (long long)known);
        } else {
            format = arena_format(e->ctx, "%s%s%%ld", format, before);
            LIST_PUSH(e->ctx, *values, numbers.at[i]);
        }
    }
    return format;
}

const char *memref_format(const Emitter *e, Memref *memref, Parts *values) {
    const char *shape = list_format(e, memref_sizes(memref), "x", values);
    return arena_format(e->ctx, "memref<%s%s%s>", shape, *shape ? "x" : "",
                        literal_format(e, type_to_string(memref->type->element)));
}

const char *literal_format(const Emitter *e, const char *text) {
    LIST(char) escaped = {0};
    for (; *text; text++) {
        LIST_PUSH(e->ctx, escaped, *text);
        if (*text == '%')
            LIST_PUSH(e->ctx, escaped, '%');
    }
    LIST_PUSH(e->ctx, escaped, '\0');
    return escaped.at;
}
