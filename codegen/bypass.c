/* codegen/bypass.c: stores that pass the caches by, and the fence that completes them. Only x86
 * gains by them; elsewhere they are ordinary stores. */
#include "codegen/address.h"

static void store_past_caches(const Emitter *e, LLVMValueRef vector, LLVMValueRef pointer,
                              int64_t alignment) {
    LLVMValueRef store = LLVMBuildStore(e->b, vector, pointer);
    LLVMSetAlignment(store, (unsigned)alignment);
    set_metadata(e, store, "nontemporal", metadata_of(e, NULL, INTS(1)));
}

/* The instructions need aligned addresses, so it takes the widest that this one allows. */
static void emit_bypassing_store(Emitter *e, const Op *op, LLVMValueRef vector, int64_t bytes) {
    Access access = access_of(e, op);
    LLVMValueRef pointer = valid_pointer(e, &access);
    LLVMValueRef address = LLVMBuildPtrToInt(e->b, pointer, e->unit->i64, "");
    LLVMBasicBlockRef done = new_block(e, "stored");
    for (int64_t width = min64(bytes & -bytes, e->unit->job->target.vector_bytes);
         width >= SHUFFLE_BYTES; width /= 2) {
        LLVMBasicBlockRef aligned = new_block(e, "aligned"), otherwise = new_block(e, "unaligned");
        LLVMValueRef excess = operate_int(e, LLVMAnd, address, width - 1);
        LLVMBuildCondBr(e->b, compare_int(e, LLVMIntEQ, excess, 0), aligned, otherwise);
        enter_block(e, aligned);
        store_past_caches(e, vector, pointer, width);
        LLVMBuildBr(e->b, done);
        enter_block(e, otherwise);
    }
    store_element(e, access.memref.type->element, vector, pointer);
    LLVMBuildBr(e->b, done);
    enter_block(e, done);
}

bool emit_bypass_op(Emitter *e, const Op *op) {
    bool is_x86 = !e->unit->device && target_is_x86(&e->unit->job->target);
    if (op->kind == OP_FENCE && is_x86)
        call_intrinsic(e, "llvm.x86.sse.sfence", (PartTypes){0}, NO_PARTS);
    if (op->kind != OP_AFFINE_VECTOR_STORE || !op_attr(op, ATTR_BYPASS) || !is_x86 ||
        needs_bounds_check(e))
        return op->kind == OP_FENCE && !op->result_count;
    const Type *element = access_memref(op)->type->element;
    LLVMValueRef vector = operand_of(e, op, 0);
    if (!type_is_scalar(element) || element->width != 8 * type_byte_size(element))
        return false;
    emit_bypassing_store(e, op, vector, lane_count(LLVMTypeOf(vector)) * type_byte_size(element));
    return true;
}
