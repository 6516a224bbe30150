/* parser/air/instructions.c: LLVM's instructions, and the way from a call to its intrinsic. */
#include "parser/air/import.h"

#include <string.h>

/* The op table knows each op's opcode. This is the way back. */
static OpKind op_of_opcode(LLVMOpcode opcode) {
    static const LLVMOpcode opcodes[OP_COUNT] = {
#define OP(id, spelling, syntax, types, traits, llvm) [OP_##id] = llvm,
#include "ir/ops.def"
#undef OP
    };
    int kind = 0;
    while (kind < OP_COUNT && opcodes[kind] != opcode)
        kind++;
    return opcode == LLVMFNeg ? OP_NEGF : (OpKind)kind;
}

static Value *compare_integers(Importer *im, LLVMValueRef instruction) {
    static const IntPredicate predicates[] = {[LLVMIntEQ] = CMPI_EQ,   [LLVMIntNE] = CMPI_NE,
                                              [LLVMIntUGT] = CMPI_UGT, [LLVMIntUGE] = CMPI_UGE,
                                              [LLVMIntULT] = CMPI_ULT, [LLVMIntULE] = CMPI_ULE,
                                              [LLVMIntSGT] = CMPI_SGT, [LLVMIntSGE] = CMPI_SGE,
                                              [LLVMIntSLT] = CMPI_SLT, [LLVMIntSLE] = CMPI_SLE};
    Value *sides[2];
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        sides[i] = air_is_pointer(operand) ? air_address(im, operand) : air_value(im, operand);
    }
    return build_cmpi(&im->b, predicates[LLVMGetICmpPredicate(instruction)], sides[0], sides[1]);
}

/* extractelement or insertelement, whose last operand is the position. */
static Value *access_lane(Importer *im, LLVMValueRef instruction, const Type *type) {
    int last = LLVMGetNumOperands(instruction) - 1;
    bool is_insert = last == 2;
    Value *vector = air_operand(im, instruction, 0), *position = air_operand(im, instruction, last);
    ValueList operands = {0};
    if (is_insert)
        LIST_PUSH(im->ctx, operands, air_operand(im, instruction, 1));
    LIST_PUSH(im->ctx, operands, vector);
    int64_t lane;
    if (!value_constant_int(position, &lane) || lane < 0 || lane >= vector->type->shape[0]) {
        lane = DYNAMIC;
        LIST_PUSH(im->ctx, operands, air_resize(im, position, type_index(im->ctx), false));
    } else if (!is_insert) {
        return air_lane(im, vector, (int)lane);
    }
    Value *result =
        build_value(&im->b, is_insert ? OP_VECTOR_INSERT : OP_VECTOR_EXTRACT, operands, type);
    op_set_attr(result->op, "static_position", attr_ints(im->ctx, 64, INTS(lane)));
    return result;
}

static ValueList all_operands(Importer *im, LLVMValueRef instruction) {
    ValueList operands = {0};
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        LIST_PUSH(im->ctx, operands, air_operand(im, instruction, i));
    return operands;
}

static Value *shuffle(Importer *im, LLVMValueRef instruction, const Type *type) {
    IntList mask = {0};
    for (unsigned i = 0; i < LLVMGetNumMaskElements(instruction); i++)
        LIST_PUSH(im->ctx, mask, LLVMGetMaskValue(instruction, i));
    Value *result = build_value(&im->b, OP_VECTOR_SHUFFLE, all_operands(im, instruction), type);
    op_set_attr(result->op, "mask", attr_ints(im->ctx, 64, mask));
    return result;
}

/* An instruction that gives one scalar or vector. NULL if it is unknown. */
static Value *compute(Importer *im, LLVMValueRef instruction, const Type *type) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    switch (opcode) {
    case LLVMICmp:
        return compare_integers(im, instruction);
    case LLVMFCmp: { /* in LLVM's order */
        static const FloatPredicate predicates[] = {
            CMPF_FALSE, CMPF_OEQ, CMPF_OGT, CMPF_OGE, CMPF_OLT, CMPF_OLE, CMPF_ONE, CMPF_ORD,
            CMPF_UNO,   CMPF_UEQ, CMPF_UGT, CMPF_UGE, CMPF_ULT, CMPF_ULE, CMPF_UNE, CMPF_TRUE};
        ValueList sides = all_operands(im, instruction);
        return build_cmpf(&im->b, predicates[LLVMGetFCmpPredicate(instruction)], sides.at[0],
                          sides.at[1]);
    }
    case LLVMBitCast:
        return air_bitcast(im, air_operand(im, instruction, 0), type);
    case LLVMPtrToInt:
        return air_resize(im, air_address(im, LLVMGetOperand(instruction, 0)), type, false);
    case LLVMExtractElement:
    case LLVMInsertElement:
        return access_lane(im, instruction, type);
    case LLVMShuffleVector:
        return shuffle(im, instruction, type);
    default:
        break;
    }
    OpKind kind = op_of_opcode(opcode);
    if (kind == OP_COUNT)
        return NULL;
    Value *result = build_value(&im->b, kind, all_operands(im, instruction), type);
    if (!LLVMIsACastInst(instruction) && LLVMCanValueUseFastMathFlags(instruction))
        op_set_fastmath(result->op, LLVMGetFastMathFlags(instruction)); /* the bits are the same */
    return result;
}

static ValueList choose_parts(Importer *im, LLVMValueRef instruction) {
    Value *condition = air_operand(im, instruction, 0);
    ValueList if_true = air_parts_for(im, LLVMGetOperand(instruction, 1), instruction);
    ValueList if_false = air_parts_for(im, LLVMGetOperand(instruction, 2), instruction);
    ValueList parts = {0};
    for (int i = 0; i < if_true.count; i++)
        LIST_PUSH(im->ctx, parts, build_select(&im->b, condition, if_true.at[i], if_false.at[i]));
    return parts;
}

/* extractvalue or insertvalue. */
static ValueList access_member(Importer *im, LLVMValueRef instruction) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
    int first = 0;
    for (unsigned level = 0; level < LLVMGetNumIndices(instruction); level++) {
        unsigned index = LLVMGetIndices(instruction)[level];
        for (unsigned i = 0; i < index; i++)
            first += air_part_types(im, air_member_type(type, i)).count;
        type = air_member_type(type, index);
    }
    int count = air_part_types(im, type).count;
    bool is_insert = LLVMIsAInsertValueInst(instruction) != NULL;
    ValueList whole = air_parts(im, LLVMGetOperand(instruction, 0)), parts = {0};
    ValueList fresh = is_insert ? air_parts(im, LLVMGetOperand(instruction, 1)) : NO_VALUES;
    for (int i = 0; i < whole.count; i++) {
        bool is_member = i >= first && i < first + count;
        if (is_insert || is_member)
            LIST_PUSH(im->ctx, parts, is_insert && is_member ? fresh.at[i - first] : whole.at[i]);
    }
    return parts;
}

static void load_or_store(Importer *im, LLVMValueRef instruction) {
    bool is_store = LLVMIsAStoreInst(instruction) != NULL;
    LLVMValueRef value = is_store ? LLVMGetOperand(instruction, 0) : instruction;
    if (air_is_pointer(value)) {
        air_refuse(im, is_store ? "store ptr" : "load ptr",
                   "pointers in memory, as in an argument buffer, are not supported");
        return;
    }
    Pointer pointer = air_pointer(im, LLVMGetOperand(instruction, is_store));
    unsigned alignment = LLVMGetAlignment(instruction);
    if (is_store)
        air_store_value(im, pointer, LLVMTypeOf(value), alignment, air_parts(im, value).at);
    else
        air_define(im, value, air_load_value(im, pointer, LLVMTypeOf(value), alignment));
}

static bool starts_with_any(const char *name, const char *const *prefixes) {
    while (*prefixes && !text_after(name, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static bool check_operand_types(Importer *im, LLVMValueRef instruction) {
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        if (!air_check_type(im, LLVMTypeOf(LLVMGetOperand(instruction, (unsigned)i))))
            return false;
    return air_check_type(im, LLVMTypeOf(instruction));
}

static bool import_intrinsic(Importer *im, LLVMValueRef call, const char *name) {
    const char *stem = text_after(name, "fast_") ? text_after(name, "fast_") : name;
    Intrinsic intrinsic = {.call = call,
                           .name = name,
                           .stem = intern(im->ctx, stem, strcspn(stem, ".")),
                           .is_signed = strstr(name, ".s.") != NULL,
                           .type = air_type(im, LLVMTypeOf(call))};
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LLVMValueRef argument = LLVMGetOperand(call, i);
        LIST_PUSH(im->ctx, intrinsic.arguments,
                  air_type(im, LLVMTypeOf(argument)) ? air_value(im, argument) : NULL);
    }
    return air_import_math(im, &intrinsic) || air_import_simd(im, &intrinsic) ||
           air_import_atomic(im, &intrinsic) || air_import_texture(im, &intrinsic);
}

static void import_call(Importer *im, LLVMValueRef call) {
    static const char *const hints[] = {"llvm.lifetime.", "llvm.assume", "llvm.dbg.",
                                        "llvm.experimental.noalias.", NULL};
    static const char *const block_moves[] = {"llvm.memset.p", "llvm.memcpy.p", NULL};
    static const char *const tracing[] = {"air.intersect", "air.allocate_intersection", NULL};
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (!LLVMIsAFunction(callee)) {
        air_refuse(im, NULL, "calls through pointers and inline assembly are not supported");
        return;
    }
    const char *name = air_name(im->ctx, callee), *at = arena_format(im->ctx, "@%s(", name);
    const char *rest =
        text_after(name, "air.") ? text_after(name, "air.") : text_after(name, "llvm.");
    if (starts_with_any(name, hints) && !LLVMGetFirstUse(call))
        return;
    if (!LLVMIsDeclaration(callee))
        air_refuse(im, at, "'%s' cannot be inlined; recursion is not supported", name);
    else if (!rest)
        air_refuse(im, at, "it calls '%s', which is not defined", name);
    else if (starts_with_any(name, tracing))
        air_refuse(im, at, "ray tracing (%s) is not supported", name);
    else if (!check_operand_types(im, call))
        return;
    else if (starts_with_any(name, block_moves) && LLVMGetIntrinsicID(callee))
        air_fill_or_copy(im, call);
    else if (!import_intrinsic(im, call, rest))
        air_refuse(im, at, "the intrinsic %s is not supported", name);
}

static void refuse_instruction(Importer *im, LLVMValueRef instruction) {
    char *printed = LLVMPrintValueToString(instruction);
    const char *assigned = strstr(printed, " = ");
    const char *start = assigned ? assigned + strlen(" = ") : printed + strspn(printed, " ");
    const char *opcode = air_text(im->ctx, start, strcspn(start, " "));
    LLVMDisposeMessage(printed);
    air_refuse(im, opcode, "the instruction '%s' is not supported", opcode);
}

void air_import_instruction(Importer *im, LLVMValueRef instruction) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (opcode == LLVMCall) {
        import_call(im, instruction);
        return;
    }
    if (opcode == LLVMAlloca || !check_operand_types(im, instruction))
        return; /* a variable is made when it is first accessed */
    const Type *type = air_type(im, LLVMTypeOf(instruction));
    Value *result = NULL;
    if (opcode == LLVMLoad || opcode == LLVMStore)
        load_or_store(im, instruction);
    else if (opcode == LLVMSelect)
        air_define(im, instruction, choose_parts(im, instruction));
    else if (opcode == LLVMFreeze)
        air_define(im, instruction, air_parts(im, LLVMGetOperand(instruction, 0)));
    else if (opcode == LLVMExtractValue || opcode == LLVMInsertValue)
        air_define(im, instruction, access_member(im, instruction));
    else if (air_is_pointer(instruction))
        air_define(im, instruction, air_derive_pointer(im, instruction));
    else if (type && (result = compute(im, instruction, type)))
        air_define(im, instruction, VALUES(result));
    else
        refuse_instruction(im, instruction);
}
