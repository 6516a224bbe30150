/* codegen/scratch.c: memory that lasts to the end of a block: allocas, and unranked descriptors.
 *
 * A small piece of fixed size that no later iteration can see is a slot on the machine's stack,
 * which LLVM may turn into registers. All others come from the thread's scratch stack, so that
 * neither a size nor a trip count can overflow the real one. */
#include "codegen/emit.h"

enum { LARGEST_SLOT = 16 << 10, LARGEST_FRAME = 64 << 10, LARGEST_SLOT_ALIGNMENT = 256 };

void open_scratch_scope(Emitter *e, ScratchScope *scope) {
    *scope = (ScratchScope){.start = LLVMGetInsertBlock(e->b), .outer = e->scope};
    e->scope = scope;
}

void close_scratch_scope(Emitter *e) {
    if (e->scope->mark)
        call_c(e, "weft_scratch_release", e->unit->void_type, PARTS(e->call, e->scope->mark));
    e->scope = e->scope->outer;
}

/* Calls a support function at the start of the scope, right after `previous` if that is set. */
static LLVMValueRef call_at_scope_start(const Emitter *e, LLVMValueRef previous, const char *name,
                                        LLVMTypeRef result, Parts args) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->b);
    LLVMValueRef next =
        previous ? LLVMGetNextInstruction(previous) : LLVMGetFirstInstruction(e->scope->start);
    while (next && LLVMIsAPHINode(next))
        next = LLVMGetNextInstruction(next);
    LLVMPositionBuilder(e->b, e->scope->start, next);
    LLVMValueRef call = call_c(e, name, result, args);
    LLVMPositionBuilderAtEnd(e->b, here);
    return call;
}

void use_scratch(Emitter *e) {
    if (!e->scope->mark)
        e->scope->mark =
            call_at_scope_start(e, NULL, "weft_scratch_mark", e->unit->i64, PARTS(e->call));
}

/* True if the memref, or a view of it, may leave its block through a terminator. */
static bool escapes(const Value *memref, int *budget) {
    if (--*budget < 0)
        return true;
    for (const Use *use = memref->uses; use; use = use->next) {
        if (op_has(use->op, TERMINATOR))
            return true;
        for (int i = 0; i < use->op->result_count; i++) {
            const Value *result = op_result(use->op, i);
            if (result->type->kind == TYPE_MEMREF && escapes(result, budget))
                return true;
        }
    }
    return false;
}

static bool may_branch_on_data(const Emitter *e) {
    if (!e->in_bounds || e->unit->device)
        return !e->in_bounds;
    const Op *func = op_enclosing(e->op, OP_FUNC);
    WALK(op, func)
        if (op->kind == OP_SCF_IF || op->kind == OP_SCF_FOR || op_attr(op, ATTR_CHECKED) ||
            (op_has(op, MAY_FAULT) && op_has(op, LANEWISE)))
            return true;
    return false;
}

/* It starts as zeros where LLVM's undef could slip through a check, or take neither of two ways. */
static LLVMValueRef take_slot(Emitter *e, int64_t size, int64_t alignment) {
    LLVMValueRef slot = stack_slot(e, LLVMArrayType2(e->unit->i8, (uint64_t)size));
    LLVMSetAlignment(slot, (unsigned)alignment);
    e->stack_bytes += size + alignment;
    if (may_branch_on_data(e)) {
        LLVMBasicBlockRef here = LLVMGetInsertBlock(e->b);
        LLVMPositionBuilderBefore(e->b, LLVMGetNextInstruction(slot));
        LLVMBuildMemSet(e->b, slot, LLVMConstNull(e->unit->i8), const_i64(e, size),
                        (unsigned)alignment);
        LLVMPositionBuilderAtEnd(e->b, here);
    }
    return slot;
}

LLVMValueRef allocate_temporary(Emitter *e, const Value *owner, LLVMValueRef bytes,
                                int64_t alignment) {
    int64_t size;
    bool is_reusable =
        is_const_int(bytes, &size) && size >= 0 && !(owner && escapes(owner, &(int){10000}));
    if (is_reusable &&
        (e->unit->device || (size <= LARGEST_SLOT && alignment <= LARGEST_SLOT_ALIGNMENT &&
                             (size <= 16 || e->stack_bytes + size <= LARGEST_FRAME))))
        return take_slot(e, size, alignment);

    use_scratch(e);
    Parts args = PARTS(e->call, bytes, const_i64(e, alignment));
    /* One piece serves every trip round a loop that is no scope of its own. */
    LLVMValueRef memory = is_reusable ? call_at_scope_start(e, e->scope->mark, "weft_scratch_alloc",
                                                            e->unit->ptr, args)
                                      : call_c(e, "weft_scratch_alloc", e->unit->ptr, args);
    mark_as_fresh(memory, alignment);
    return memory;
}

LLVMValueRef allocate_checked(Emitter *e, const Value *owner, LLVMValueRef bytes) {
    LLVMValueRef memory = allocate_temporary(e, owner, bytes, sizeof(int64_t));
    emit_check(e, is_allocated(e, memory), FAULT_MEMORY, "out of memory", NO_PARTS);
    return memory;
}

void mark_as_fresh(LLVMValueRef call, int64_t alignment) {
    add_attribute(call, ON_RESULT, "noalias", 0);
    add_attribute(call, ON_RESULT, "align", (uint64_t)min64(alignment, LARGEST_SLOT_ALIGNMENT));
}

LLVMValueRef is_allocated(const Emitter *e, LLVMValueRef memory) {
    return LLVMIsAAllocaInst(memory) ? const_bool(e, true) : LLVMBuildIsNotNull(e->b, memory, "");
}
