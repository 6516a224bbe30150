/* codegen/pitfalls.c: hides from LLVM's back ends what they would compile wrongly, or badly. It
 * runs after the optimiser, which may itself make such code. */
#include "codegen/emit.h"

#include <string.h>

/* The quick instruction selector folds a scalar load into a vector instruction, which then reads
 * past the element, and perhaps past the page. */
static bool is_load(LLVMValueRef instruction) { return LLVMIsALoadInst(instruction); }

/* A store of a vector, some of whose lanes were loaded from the same place, would become a masked
 * store. Before AVX-512, that is several times slower on AMD's cores. */
static bool stores_blend(LLVMValueRef instruction) {
    LLVMValueRef blend = LLVMIsAStoreInst(instruction) ? LLVMGetOperand(instruction, 0) : NULL;
    for (unsigned i = 1; LLVMIsASelectInst(blend) && lane_count(LLVMTypeOf(blend)) && i <= 2; i++)
        if (is_load(LLVMGetOperand(blend, i)) &&
            LLVMGetOperand(LLVMGetOperand(blend, i), 0) == LLVMGetOperand(instruction, 1))
            return true;
    return false;
}

static bool is_masked_integer_store(LLVMValueRef instruction) {
    static const char name[] = "llvm.masked.store";
    return LLVMIsAIntrinsicInst(instruction) &&
           LLVMGetIntrinsicID(LLVMGetCalledValue(instruction)) ==
               LLVMLookupIntrinsicID(name, strlen(name)) &&
           LLVMGetTypeKind(lane_type(LLVMTypeOf(LLVMGetOperand(instruction, 0)))) ==
               LLVMIntegerTypeKind;
}

static LLVMValueRef unknown_ones(const Unit *unit) {
    static const char name[] = "weft.ones";
    LLVMValueRef byte = LLVMGetNamedGlobal(unit->module, name);
    if (!byte) {
        byte = LLVMAddGlobal(unit->module, unit->i8, name);
        LLVMSetInitializer(byte, LLVMConstAllOnes(unit->i8));
        LLVMSetGlobalConstant(byte, true);
        LLVMSetExternallyInitialized(byte, true);
        LLVMSetLinkage(byte, LLVMPrivateLinkage);
    }
    return byte;
}

/* With AVX-512, LLVM 22 joins a truncation to a masked store; and if it can tell that just one lane
 * is live, it then stores that lane at its old width. So each mask is made unknowable. */
static void hide_mask(Unit *unit, LLVMValueRef store) {
    Emitter e = {.unit = unit, .ctx = unit->ctx, .b = unit->builder};
    LLVMPositionBuilderBefore(e.b, store);
    LLVMValueRef is_on =
        resize_int(&e, load_from(&e, unit->i8, unknown_ones(unit), 1), unit->i1, false);
    unsigned last = LLVMGetNumArgOperands(store) - 1;
    LLVMValueRef mask = LLVMGetOperand(store, last);
    LLVMSetOperand(store, last, both(&e, mask, splat(&e, is_on, lane_count(LLVMTypeOf(mask)))));
}

void avoid_back_end_faults(Unit *unit, bool hurries) {
    for (LLVMValueRef f = LLVMGetFirstFunction(unit->module); f; f = LLVMGetNextFunction(f)) {
        bool is_quick = hurries || is_hidden_from_passes(f);
        for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b)) {
            for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i)) {
                if ((is_quick && is_load(i)) || stores_blend(i))
                    LLVMSetVolatile(i, true);
                if (unit->job->target.has_mask_registers && is_masked_integer_store(i))
                    hide_mask(unit, i);
            }
        }
    }
}
