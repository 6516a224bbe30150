/* codegen/access.c: loads, stores, atomics, prefetches and copies. */
#include "codegen/address.h"

/* memref.atomic_rmw's `kind`, as the op that combines; "assign" has none. */
static const OpKind atomic_combiners[] = {
    OP_ADDF,     OP_ADDI,    OP_ANDI,  OP_COUNT, OP_MAXIMUMF, OP_MAXNUMF, OP_MAXSI, OP_MAXUI,
    OP_MINIMUMF, OP_MINNUMF, OP_MINSI, OP_MINUI, OP_MULF,     OP_MULI,    OP_ORI,   OP_XORI,
};

/* The lanes of a vector lie at consecutive addresses, and may run past the end of a row. */
static void check_lanes(Emitter *e, Access *access, int64_t lanes) {
    if (!needs_bounds_check(e) || e->window.first)
        return;
    Span span = span_from_access(e, access);
    LLVMValueRef ok = span_holds(e, span, const_i64(e, 0), const_i64(e, lanes));
    if (!is_all_ones(ok))
        end_access_fault(e, begin_fault(e, ok), access,
                         arena_format(e->ctx, " (%lld lanes)", (long long)lanes), NO_PARTS);
}

static LLVMValueRef checked_pointer(Emitter *e, const Op *op, const Type *moved) {
    Access access = access_of(e, op);
    if (moved == access.memref.type->element)
        check_element(e, &access);
    else
        check_lanes(e, &access, type_element_count(moved));
    return valid_pointer(e, &access);
}

static void move_dense_rows(Emitter *e, const Op *op) {
    Access access = access_of(e, op);
    const Type *vector = access.memref.type->element;
    check_element(e, &access);
    LLVMValueRef first = index_mul(e, access.linear, const_i64(e, type_element_count(vector)));
    LLVMValueRef pointer = step_elements(e, vector->element, access.memref.aligned, first);
    if (op->result_count)
        bind_result(e, op, load_rows(e, vector->element, llvm_type(e, vector), &pointer));
    else
        store_rows(e, vector->element, operand_of(e, op, 0), false, &pointer);
}

static void emit_load(Emitter *e, const Op *op) {
    const Type *type = op_result(op, 0)->type, *element = op_operand(op, 0)->type->element;
    LLVMTypeRef stored = storage_type(e, element);
    if (type != element)
        stored = shaped_like(llvm_type(e, type), stored);
    LLVMValueRef pointer = checked_pointer(e, op, type);
    bind_result(
        e, op, from_storage(e, element, load_from(e, stored, pointer, element_alignment(element))));
}

static void emit_store(Emitter *e, const Op *op) {
    LLVMValueRef pointer = checked_pointer(e, op, op_operand(op, 0)->type);
    store_element(e, op_operand(op, 1)->type->element, operand_of(e, op, 0), pointer);
}

/* It is only a hint, so it may point anywhere. */
static void emit_prefetch(Emitter *e, const Op *op) {
    if (!op_int_attr(op, "isDataCache", true))
        return;
    Access access = access_of(e, op);
    call_generic(e, "llvm.prefetch",
                 PARTS(access_pointer(e, &access), const_i32(e, op_int_attr(op, "isWrite", 0) != 0),
                       const_i32(e, op_int_attr(op, "localityHint", 3)), const_i32(e, 1)));
}

static LLVMValueRef updated_value(Emitter *e, const Op *op, LLVMValueRef old) {
    if (op->kind == OP_MEMREF_GENERIC_ATOMIC_RMW) {
        bind_value(e, op_body(op)->args.at[0], old);
        return emit_block(e, op_body(op)).at[0];
    }
    OpKind combiner = atomic_combiners[op_int_attr(op, "kind", 0)];
    LLVMValueRef operand = operand_of(e, op, 0);
    return combiner == OP_COUNT ? operand
                                : emit_binary(e, combiner, op_result(op, 0)->type, old, operand);
}

/* One loop of compare-and-swap serves every kind and type. */
static void emit_atomic(Emitter *e, const Op *op) {
    const Type *type = op_result(op, 0)->type;
    int64_t size = type_byte_size(type);
    LLVMTypeRef bits = int_type(e, 8 * size);
    LLVMValueRef pointer = checked_pointer(e, op, type);
    LLVMValueRef first = load_from(e, bits, pointer, size);
    LLVMSetOrdering(first, LLVMAtomicOrderingMonotonic);
    Join retry = join_new(e, PART_TYPES(bits), "atomic");
    jump_to(e, &retry, PARTS(first));
    enter_block(e, retry.block);
    LLVMValueRef expected = retry.phis.at[0];
    LLVMValueRef old = from_storage(e, type, reinterpret(e, expected, storage_type(e, type)));
    LLVMValueRef updated = updated_value(e, op, old);
    LLVMValueRef outcome = LLVMBuildAtomicCmpXchg(
        e->b, pointer, expected, reinterpret(e, to_storage(e, type, updated), bits),
        LLVMAtomicOrderingAcquireRelease, LLVMAtomicOrderingMonotonic, false);
    join_from_here(e, &retry, PARTS(LLVMBuildExtractValue(e->b, outcome, 0, "")));
    LLVMBasicBlockRef done = new_block(e, "atomic.end");
    LLVMBuildCondBr(e->b, LLVMBuildExtractValue(e->b, outcome, 1, ""), done, retry.block);
    enter_block(e, done);
    bind_result(e, op, old);
}

static void check_same_shape(Emitter *e, Memref *from, Memref *to) {
    LLVMValueRef ok = const_bool(e, true);
    for (int i = 0; i < from->type->rank; i++)
        ok = both(e, ok, compare(e, LLVMIntEQ, from->sizes[i], to->sizes[i]));
    Parts values = {0};
    const char *source = memref_format(e, from, &values), *target = memref_format(e, to, &values);
    emit_check(e, ok, FAULT_BOUNDS,
               arena_format(e->ctx, "memref.copy from %s to %s: the shapes differ", source, target),
               values);
}

static void emit_copy(Emitter *e, const Op *op) {
    const Value *from = op_operand(op, 0), *to = op_operand(op, 1);
    LLVMValueRef size = const_i64(e, type_byte_size(from->type->element));
    if (from->type->rank != UNRANKED && to->type->rank != UNRANKED) {
        Memref source = memref_of(e, from), target = memref_of(e, to);
        check_same_shape(e, &source, &target);
        if (type_has_identity_layout(from->type) && type_has_identity_layout(to->type)) {
            LLVMValueRef bytes = index_mul(e, product_of(e, memref_sizes(&source)), size);
            LLVMBuildMemMove(e->b, target.aligned, 1, source.aligned, 1, bytes);
            return;
        }
    }
    Described source = describe_memref(e, from), target = describe_memref(e, to);
    emit_status_check(
        e, call_c(e, "weft_copy", e->unit->i32,
                  PARTS(e->call, const_i32(e, op->loc.line), const_i32(e, op->loc.column), size,
                        source.rank, source.descriptor, target.rank, target.descriptor)));
}

bool emit_access_op(Emitter *e, const Op *op) {
    switch (op->kind) {
    case OP_AFFINE_LOAD:
    case OP_AFFINE_VECTOR_LOAD:
    case OP_MEMREF_LOAD:
    case OP_VECTOR_LOAD:
        (has_dense_rows(op_operand(op, 0)) ? move_dense_rows : emit_load)(e, op);
        return true;
    case OP_AFFINE_STORE:
    case OP_AFFINE_VECTOR_STORE:
    case OP_MEMREF_STORE:
    case OP_VECTOR_STORE:
        (has_dense_rows(op_operand(op, 1)) ? move_dense_rows : emit_store)(e, op);
        return true;
    case OP_AFFINE_PREFETCH:
    case OP_MEMREF_PREFETCH:
        emit_prefetch(e, op);
        return true;
    case OP_MEMREF_ATOMIC_RMW:
    case OP_MEMREF_GENERIC_ATOMIC_RMW:
        emit_atomic(e, op);
        return true;
    case OP_MEMREF_COPY:
        emit_copy(e, op);
        return true;
    default:
        return emit_masked_op(e, op);
    }
}
