/* passes/gpu/faults.c: run-time checks in kernels.
 *
 *   %x = memref.load %T[%i] {weft.checked}   =>   kernel: if (%i < size) load, else note %i
 *                                                 host:   if (noted) memref.load %T[what was noted]
 *
 * A kernel skips the op that would fault, and the host repeats it, so the error is the CPU's. Each
 * op has a record: a flag, its subscripts, and again those that are out of range. Threads race to
 * fill it, but every value in the last part is one that faults. */
#include "passes/gpu/kernel.h"

static int rank_of(const Op *op) {
    return is_scalar_access(op) ? access_memref(op)->type->rank : 0;
}
static int record_size(const Op *op) { return 2 + 2 * rank_of(op); }

static int record_start(const GpuNest *nest, const Op *op) {
    int start = 0;
    for (int i = 0; i < nest->checked.count && nest->checked.at[i] != op; i++)
        start += record_size(nest->checked.at[i]);
    return start;
}

void faults_begin(GpuNest *nest) {
    Builder *host = &nest->host;
    WALK(op, nest->root)
        if (is_checked(op))
            LIST_PUSH(nest->ctx, nest->checked, op);
    if (!nest->checked.count)
        return;
    const Type *index = type_index(nest->ctx);
    int size = record_start(nest, NULL);
    nest->records = build_alloc(host, type_memref(index, INTS(size)), NO_VALUES);
    Value *zero = build_zero(host, index);
    for (int i = 0; i < size; i++)
        build_store(host, zero, nest->records, AT(aff_const(i)));
}

static void note(Kernel *k, const Op *op, int field, Value *value) {
    store_elements(k, VALUES(value), kernel_buffer(k, k->nest->records, true),
                   aff_const(record_start(k->nest, op) + field), false);
}

/* Builds the branch for an access that is in bounds, and notes one that is not. */
static Op *test_bounds(Kernel *k, Scope *scope, const Op *op) {
    Builder *b = &k->b;
    AffList subscripts = access_subscripts(op);
    ValueList indices = {0}, are_outside = {0};
    Value *all_inside = build_int(b, type_int(k->ctx, 1), 1);
    for (int i = 0; i < subscripts.count; i++) {
        Value *index = index_value(b, scope_index(k, scope, subscripts.at[i]));
        Builder at = builder_at_definition(access_memref(op));
        Value *size = index_value(b, kernel_capture_index(k, build_dim(&at, access_memref(op), i)));
        all_inside = conjoin(b, all_inside, build_cmpi(b, CMPI_ULT, index, size));
        LIST_PUSH(k->ctx, are_outside, build_cmpi(b, CMPI_UGE, index, size));
        LIST_PUSH(k->ctx, indices, index);
    }
    Op *test = build_scf_if(b, all_inside, value_types(k->ctx, op_results(op)), true);
    builder_enter(b, op_block(test, 1));
    BUILD_WHEN(b, k->is_real) {
        note(k, op, 0, index_value(b, aff_const(1)));
        for (int i = 0; i < indices.count; i++) {
            note(k, op, 1 + i, indices.at[i]);
            BUILD_WHEN(b, are_outside.at[i])
                note(k, op, 1 + indices.count + i, indices.at[i]);
        }
    }
    builder_leave(b);
    return test;
}

/* --unchecked vouches only for the iterations that exist. */
bool needs_test(const Kernel *k, const Op *op) {
    return is_checked(op) ||
           (k->nest->job->unchecked && k->is_real && depends_on_data(op, k->nest->root));
}

void enter_tested_access(Kernel *k, Scope *scope, const Op *op) {
    Builder *b = &k->b;
    Op *test = is_checked(op)
                   ? test_bounds(k, scope, op)
                   : build_scf_if(b, k->is_real, value_types(k->ctx, op_results(op)), true);
    builder_enter(b, op_block(test, 1));
    if (op->result_count)
        block_set_yield(b->block, VALUES(build_zero(b, op->results->type)));
    builder_enter(b, op_body(test));
}

Value *checked_divisor(Kernel *k, const Op *op, Value *divisor) {
    Builder *b = &k->b;
    Value *is_zero = build_cmpi(b, CMPI_EQ, divisor, build_zero(b, divisor->type));
    BUILD_WHEN(b, conjoin(b, k->is_real, is_zero))
        note(k, op, 0, index_value(b, aff_const(1)));
    return build_select(b, is_zero, build_int(b, divisor->type, 1), divisor);
}

static void repeat_access(Builder *host, const Op *op, ValueList record) {
    int rank = rank_of(op);
    ValueList operands = {0};
    if (!op->result_count)
        LIST_PUSH(host->ctx, operands, build_zero(host, op_operand(op, 0)->type));
    LIST_PUSH(host->ctx, operands, access_memref(op));
    for (int i = 0; i < rank; i++) {
        Value *outside = record.at[1 + rank + i];
        Value *is_unset = index_equal(host, aff_var(outside), aff_const(0));
        LIST_PUSH(host->ctx, operands, build_select(host, is_unset, record.at[1 + i], outside));
    }
    Op *again = build_op(host, op->result_count ? OP_MEMREF_LOAD : OP_MEMREF_STORE, operands,
                         value_types(host->ctx, op_results(op)));
    op_set_attr(again, ATTR_CHECKED, attr_unit(host->ctx));
    op_set_attr(again, ATTR_FAULTS, attr_unit(host->ctx));
}

/* The record's last field is never written. */
static void repeat_division(Builder *host, const Op *op, ValueList record) {
    Value *zero = LIST_LAST(record);
    if (zero->type != op->results->type)
        zero = build_value(host, OP_INDEX_CAST, VALUES(zero), op->results->type);
    build_binary(host, op->kind, build_int(host, zero->type, 1), zero);
}

void faults_end(GpuNest *nest) {
    Builder host = nest->host;
    for (int i = 0, start = 0; i < nest->checked.count; i++) {
        const Op *op = nest->checked.at[i];
        host.loc = op->loc;
        ValueList record = {0};
        while (record.count < record_size(op))
            LIST_PUSH(nest->ctx, record, build_load(&host, nest->records, AT(aff_const(start++))));
        BUILD_WHEN(&host, index_less(&host, aff_const(0), aff_var(record.at[0])))
            (is_scalar_access(op) ? repeat_access : repeat_division)(&host, op, record);
    }
    if (nest->records)
        build_op(&host, OP_MEMREF_DEALLOC, VALUES(nest->records), NO_TYPES);
}
