/* parser/air/pointers.c: a pointer becomes an offset into a memref that is known where it is used.
 * Vulkan's bound buffers have no addresses, so one that may point into several carries a selector.
 */
#include "parser/air/import.h"

enum { MAX_ROOTS = 64 };

/* The opcode of an instruction or constant expression, else 0. */
static LLVMOpcode opcode_of(LLVMValueRef value) {
    return LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value) : LLVMGetInstructionOpcode(value);
}

/* The operands from `*first` up to the one returned are what the pointer comes from. */
static int source_operands(LLVMValueRef pointer, int *first) {
    LLVMOpcode opcode = opcode_of(pointer);
    *first = opcode == LLVMSelect;
    if (opcode == LLVMSelect || opcode == LLVMPHI)
        return LLVMGetNumOperands(pointer);
    return opcode == LLVMGetElementPtr || opcode == LLVMBitCast || opcode == LLVMAddrSpaceCast ||
           opcode == LLVMFreeze;
}

RefList air_roots(Importer *im, LLVMValueRef pointer) {
    RefList *roots = map_get(&im->roots, pointer);
    if (roots)
        return *roots;
    roots = NEW(im->ctx, RefList);
    RefList work = {0};
    Map seen = {0};
    LIST_PUSH(im->ctx, work, pointer);
    while (work.count) {
        LLVMValueRef value = work.at[--work.count];
        if (map_get(&seen, value) || LLVMIsUndef(value))
            continue;
        map_put(im->ctx, &seen, value, value);
        const RefList *known = map_get(&im->roots, value);
        int first, end = source_operands(value, &first);
        if (!end)
            LIST_PUSH(im->ctx, *roots, value);
        for (int i = 0; known && i < known->count; i++)
            LIST_PUSH(im->ctx, work, known->at[i]);
        for (int i = first; !known && i < end; i++)
            LIST_PUSH(im->ctx, work, LLVMGetOperand(value, (unsigned)i));
    }
    if (roots->count > MAX_ROOTS)
        air_refuse(im, NULL, "a pointer may point into more than %d objects", MAX_ROOTS);
    map_put(im->ctx, &im->roots, pointer, roots);
    return *roots;
}

Value *air_root_number(Importer *im, LLVMValueRef root) {
    if (!root || LLVMIsAConstantPointerNull(root))
        return air_i32(im, 0);
    if (!map_get(&im->numbers, root))
        map_put(im->ctx, &im->numbers, root, attr_i64(im->ctx, (int64_t)im->numbers.count + 1));
    return air_i32(im, ((const Attr *)map_get(&im->numbers, root))->integer);
}

Pointer air_pointer(Importer *im, LLVMValueRef value) {
    ValueList parts = air_parts(im, value);
    return (Pointer){air_roots(im, value), parts.at[0], parts.count > 1 ? parts.at[1] : NULL};
}

static Value *selector_of(Importer *im, Pointer pointer) {
    return pointer.selector ? pointer.selector
                            : air_root_number(im, pointer.roots.count ? pointer.roots.at[0] : NULL);
}

ValueList air_parts_for(Importer *im, LLVMValueRef value, LLVMValueRef user) {
    if (!air_is_pointer(value) || air_roots(im, user).count < 2)
        return air_parts(im, value);
    Pointer pointer = air_pointer(im, value);
    ValueList parts = {0};
    LIST_PUSH(im->ctx, parts, pointer.offset);
    LIST_PUSH(im->ctx, parts, selector_of(im, pointer));
    return parts;
}

/* AIR widens subscripts to i64. Looking through that spares most kernels all 64-bit arithmetic. */
static Value *subscript(Importer *im, Value *value) {
    bool is_widened = value_is(value, OP_EXTUI) || value_is(value, OP_EXTSI);
    return air_resize(im, is_widened ? op_operand(value->op, 0) : value, type_index(im->ctx),
                      !value_is(value, OP_EXTUI));
}

static Value *add_offset(Importer *im, Value *offset, Value *more) {
    int64_t known;
    if (value_constant_int(more, &known) && !known)
        return offset;
    if (value_constant_int(offset, &known) && !known)
        return more;
    return build_binary(&im->b, OP_ADDI, offset, more);
}

static Value *element_offset(Importer *im, LLVMValueRef gep, Value *offset) {
    LLVMTypeRef type = LLVMGetGEPSourceElementType(gep);
    uint64_t fixed = 0;
    for (int i = 1; i < LLVMGetNumOperands(gep); i++) {
        LLVMValueRef operand = LLVMGetOperand(gep, (unsigned)i);
        if (!air_check_type(im, LLVMTypeOf(operand)))
            break;
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            unsigned field = (unsigned)LLVMConstIntGetZExtValue(operand);
            fixed += LLVMOffsetOfElement(im->layout, type, field);
            type = LLVMStructGetTypeAtIndex(type, field);
            continue;
        }
        if (i > 1)
            type = LLVMGetElementType(type);
        if (!air_has_fixed_size(im, type))
            break;
        uint64_t stride = LLVMABISizeOfType(im->layout, type);
        if (LLVMIsAConstantInt(operand)) {
            fixed += stride * (uint64_t)LLVMConstIntGetSExtValue(operand);
        } else {
            Value *steps = subscript(im, air_value(im, operand));
            offset = add_offset(im, offset, air_with(im, OP_MULI, steps, (int64_t)stride));
        }
    }
    return add_offset(im, offset, air_index(im, (int64_t)fixed));
}

ValueList air_derive_pointer(Importer *im, LLVMValueRef derived) {
    ValueList parts = {0};
    if (!source_operands(derived, &(int){0})) {
        air_refuse(im, "inttoptr", "pointers made from integers are not supported");
        LIST_PUSH(im->ctx, parts, air_index(im, 0));
        return parts;
    }
    Pointer base = air_pointer(im, LLVMGetOperand(derived, 0));
    if (opcode_of(derived) == LLVMGetElementPtr)
        base.offset = element_offset(im, derived, base.offset);
    LIST_PUSH(im->ctx, parts, base.offset);
    if (base.selector)
        LIST_PUSH(im->ctx, parts, base.selector);
    return parts;
}

Value *air_address(Importer *im, LLVMValueRef value) {
    enum { ROOT_SHIFT = 40 };
    const Type *i64 = type_int(im->ctx, 64);
    Pointer pointer = air_pointer(im, value);
    Value *base =
        air_with(im, OP_SHLI, air_resize(im, selector_of(im, pointer), i64, false), ROOT_SHIFT);
    return build_binary(&im->b, OP_ADDI, base, air_resize(im, pointer.offset, i64, true));
}
