/* codegen/llvm.c: shorthands for LLVM's builder. */
#include "codegen/emit.h"

#include <string.h>

LLVMValueRef const_i32(const Emitter *e, int64_t value) {
    return const_int_like(e, e->unit->i32, value);
}

LLVMValueRef const_i64(const Emitter *e, int64_t value) {
    return LLVMConstInt(e->unit->i64, (uint64_t)value, false);
}

LLVMValueRef const_bool(const Emitter *e, bool value) {
    return LLVMConstInt(e->unit->i1, value, false);
}

LLVMValueRef const_int_like(const Emitter *e, LLVMTypeRef type, int64_t value) {
    LLVMTypeRef lane = lane_type(type);
    unsigned width = LLVMGetIntTypeWidth(lane);
    uint64_t bits = (uint64_t)value & (width < 64 ? ((uint64_t)1 << width) - 1 : UINT64_MAX);
    return splat(e, LLVMConstInt(lane, bits, width > 64), lane_count(type));
}

LLVMValueRef const_float_like(const Emitter *e, LLVMTypeRef type, double value) {
    return splat(e, LLVMConstReal(lane_type(type), value), lane_count(type));
}

LLVMValueRef const_data(const Emitter *e, LLVMValueRef contents) {
    LLVMValueRef global = map_get(&e->unit->constants, contents);
    if (global)
        return global;
    global = LLVMAddGlobal(e->unit->module, LLVMTypeOf(contents), "");
    LLVMSetInitializer(global, contents);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetAlignment(global,
                     LLVMGetElementType(LLVMTypeOf(contents)) == e->unit->i8 ? 1 : sizeof(int64_t));
    LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
    map_put(e->ctx, &e->unit->constants, contents, global);
    return global;
}

LLVMValueRef const_string(const Emitter *e, const char *text) {
    return const_data(e, LLVMConstStringInContext2(e->unit->llvm, text, strlen(text), false));
}

LLVMValueRef const_iota(const Emitter *e, LLVMTypeRef lane, int64_t first, int count) {
    LLVMValueRef *lanes = NEW_ARRAY(e->ctx, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        lanes[i] = const_int_like(e, lane, first + i);
    return LLVMConstVector(lanes, (unsigned)count);
}

bool is_const_int(LLVMValueRef value, int64_t *integer) {
    if (!LLVMIsAConstantInt(value) || lane_count(LLVMTypeOf(value)) ||
        LLVMGetIntTypeWidth(LLVMTypeOf(value)) > 64)
        return false;
    *integer = LLVMConstIntGetSExtValue(value);
    return true;
}

static bool is_int(LLVMValueRef value, int64_t wanted) {
    int64_t integer;
    return is_const_int(value, &integer) && integer == wanted;
}

bool is_all_ones(LLVMValueRef value) { return value == LLVMConstAllOnes(LLVMTypeOf(value)); }

int lane_count(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (int)LLVMGetVectorSize(type) : 0;
}

LLVMTypeRef lane_type(LLVMTypeRef type) {
    return lane_count(type) ? LLVMGetElementType(type) : type;
}

LLVMTypeRef shaped_like(LLVMTypeRef like, LLVMTypeRef lane) {
    return lane_count(like) ? LLVMVectorType(lane, LLVMGetVectorSize(like)) : lane;
}

LLVMTypeRef int_type(const Emitter *e, int64_t width) {
    return LLVMIntTypeInContext(e->unit->llvm, (unsigned)width);
}

PartTypes types_of(const Emitter *e, Parts values) {
    PartTypes types = {0};
    for (int i = 0; i < values.count; i++)
        LIST_PUSH(e->ctx, types, LLVMTypeOf(values.at[i]));
    return types;
}

LLVMTypeRef struct_of(const Unit *unit, PartTypes fields) {
    return LLVMStructTypeInContext(unit->llvm, fields.at, (unsigned)fields.count, false);
}

LLVMTypeRef function_of(LLVMTypeRef result, PartTypes parameters) {
    return LLVMFunctionType(result, parameters.at, (unsigned)parameters.count, false);
}

LLVMValueRef splat(const Emitter *e, LLVMValueRef scalar, int lanes) {
    if (!lanes)
        return scalar;
    LLVMValueRef poison = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), (unsigned)lanes));
    LLVMValueRef zeros = LLVMConstNull(LLVMVectorType(e->unit->i32, (unsigned)lanes));
    return LLVMBuildShuffleVector(e->b, with_lane(e, poison, 0, scalar), poison, zeros, "");
}

LLVMValueRef lane_of(const Emitter *e, LLVMValueRef vector, int lane) {
    return LLVMBuildExtractElement(e->b, vector, const_i64(e, lane), "");
}

LLVMValueRef with_lane(const Emitter *e, LLVMValueRef vector, int lane, LLVMValueRef scalar) {
    return LLVMBuildInsertElement(e->b, vector, scalar, const_i64(e, lane), "");
}

LLVMValueRef vector_of(const Emitter *e, Parts lanes) {
    LLVMTypeRef type = LLVMVectorType(LLVMTypeOf(lanes.at[0]), (unsigned)lanes.count);
    LLVMValueRef vector = LLVMGetPoison(type);
    for (int i = 0; i < lanes.count; i++)
        vector = with_lane(e, vector, i, lanes.at[i]);
    return vector;
}

LLVMValueRef shuffle_lanes(const Emitter *e, LLVMValueRef a, LLVMValueRef b, IntList lanes) {
    LLVMValueRef *mask = NEW_ARRAY(e->ctx, LLVMValueRef, lanes.count);
    for (int i = 0; i < lanes.count; i++)
        mask[i] = const_i32(e, lanes.at[i]);
    return LLVMBuildShuffleVector(e->b, a, b, LLVMConstVector(mask, (unsigned)lanes.count), "");
}

LLVMValueRef slice_lanes(const Emitter *e, LLVMValueRef vector, int first, int count) {
    int lanes = lane_count(LLVMTypeOf(vector));
    if (!first && count == lanes)
        return vector;
    IntList mask = {0};
    for (int i = 0; i < count; i++)
        LIST_PUSH(e->ctx, mask, min64(first + i, lanes));
    return shuffle_lanes(e, vector, LLVMConstNull(LLVMTypeOf(vector)), mask);
}

LLVMValueRef concat_lanes(const Emitter *e, Parts vectors, int count) {
    while (vectors.count > 1) {
        LLVMTypeRef type = LLVMTypeOf(vectors.at[0]);
        LLVMValueRef all = const_iota(e, e->unit->i32, 0, 2 * lane_count(type));
        Parts pairs = {0};
        for (int i = 0; i < vectors.count; i += 2) {
            LLVMValueRef second = i + 1 < vectors.count ? vectors.at[i + 1] : LLVMConstNull(type);
            LIST_PUSH(e->ctx, pairs, LLVMBuildShuffleVector(e->b, vectors.at[i], second, all, ""));
        }
        vectors = pairs;
    }
    return slice_lanes(e, vectors.at[0], 0, count);
}

LLVMValueRef mask_bits(const Emitter *e, LLVMValueRef mask) {
    int lanes = lane_count(LLVMTypeOf(mask));
    return lanes ? LLVMBuildBitCast(e->b, mask, int_type(e, lanes), "") : mask;
}

LLVMValueRef no_lane_set(const Emitter *e, LLVMValueRef mask) {
    return LLVMIsNull(mask) ? const_bool(e, true)
                            : compare_int(e, LLVMIntEQ, mask_bits(e, mask), 0);
}

LLVMValueRef operate(const Emitter *e, LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildBinOp(e->b, opcode, a, b, "");
}

LLVMValueRef operate_int(const Emitter *e, LLVMOpcode opcode, LLVMValueRef a, int64_t b) {
    return operate(e, opcode, a, const_int_like(e, LLVMTypeOf(a), b));
}

LLVMValueRef compare(const Emitter *e, LLVMIntPredicate predicate, LLVMValueRef a, LLVMValueRef b) {
    if (a == b && predicate == LLVMIntEQ && !lane_count(LLVMTypeOf(a)))
        return const_bool(e, true);
    return LLVMBuildICmp(e->b, predicate, a, b, "");
}

LLVMValueRef compare_int(const Emitter *e, LLVMIntPredicate predicate, LLVMValueRef a, int64_t b) {
    return compare(e, predicate, a, const_int_like(e, LLVMTypeOf(a), b));
}

LLVMValueRef select_if(const Emitter *e, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b) {
    if (a == b || is_all_ones(condition))
        return a;
    return LLVMIsNull(condition) ? b : LLVMBuildSelect(e->b, condition, a, b, "");
}

LLVMValueRef resize_int(const Emitter *e, LLVMValueRef value, LLVMTypeRef lane, bool is_signed) {
    return LLVMBuildIntCast2(e->b, value, shaped_like(LLVMTypeOf(value), lane), is_signed, "");
}

LLVMValueRef reinterpret(const Emitter *e, LLVMValueRef value, LLVMTypeRef lane) {
    return LLVMBuildBitCast(e->b, value, shaped_like(LLVMTypeOf(value), lane), "");
}

LLVMValueRef both(const Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    if (is_all_ones(a) || LLVMIsNull(b))
        return b;
    return is_all_ones(b) || LLVMIsNull(a) ? a : operate(e, LLVMAnd, a, b);
}

LLVMValueRef either(const Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    if (LLVMIsNull(a) || is_all_ones(b))
        return b;
    return LLVMIsNull(b) || is_all_ones(a) ? a : operate(e, LLVMOr, a, b);
}

LLVMValueRef index_add(const Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    return is_int(a, 0) ? b : is_int(b, 0) ? a : operate(e, LLVMAdd, a, b);
}

LLVMValueRef index_sub(const Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    return is_int(b, 0) ? a : a == b ? LLVMConstNull(LLVMTypeOf(a)) : operate(e, LLVMSub, a, b);
}

LLVMValueRef index_mul(const Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    if (is_int(a, 1) || is_int(b, 0))
        return b;
    return is_int(b, 1) || is_int(a, 0) ? a : operate(e, LLVMMul, a, b);
}

LLVMValueRef index_min(const Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    int64_t x, y;
    if (is_const_int(a, &x) && is_const_int(b, &y))
        return x < y ? a : b;
    return call_generic(e, "llvm.smin", PARTS(a, b));
}

LLVMValueRef index_max(const Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    int64_t x, y;
    if (is_const_int(a, &x) && is_const_int(b, &y))
        return x > y ? a : b;
    return call_generic(e, "llvm.smax", PARTS(a, b));
}

LLVMValueRef call_function(const Emitter *e, LLVMValueRef function, Parts args) {
    return LLVMBuildCall2(e->b, LLVMGlobalGetValueType(function), function, args.at,
                          (unsigned)args.count, "");
}

LLVMValueRef call_pointer(const Emitter *e, LLVMValueRef function, LLVMTypeRef result, Parts args) {
    return LLVMBuildCall2(e->b, function_of(result, types_of(e, args)), function, args.at,
                          (unsigned)args.count, "");
}

LLVMValueRef call_intrinsic(const Emitter *e, const char *name, PartTypes overloads, Parts args) {
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    return call_function(
        e, LLVMGetIntrinsicDeclaration(e->unit->module, id, overloads.at, (size_t)overloads.count),
        args);
}

LLVMValueRef call_generic(const Emitter *e, const char *name, Parts args) {
    return call_intrinsic(e, name, PART_TYPES(LLVMTypeOf(args.at[0])), args);
}

LLVMValueRef declare_c(const Emitter *e, const char *name, LLVMTypeRef type) {
    LLVMValueRef function = LLVMGetNamedFunction(e->unit->module, name);
    if (!function) {
        function = LLVMAddFunction(e->unit->module, name, type);
        add_attribute(function, ON_FUNCTION, "nounwind", 0);
    }
    return function;
}

LLVMValueRef call_c(const Emitter *e, const char *name, LLVMTypeRef result, Parts args) {
    LLVMValueRef function = declare_c(e, name, function_of(result, types_of(e, args)));
    e->unit->changes_call |= args.count && args.at[0] == e->call;
    return call_pointer(e, function, result, args);
}

void add_attribute(LLVMValueRef function_or_call, int index, const char *name, uint64_t value) {
    LLVMContextRef llvm = LLVMGetTypeContext(LLVMTypeOf(function_or_call));
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAttributeRef attribute = LLVMCreateEnumAttribute(llvm, kind, value);
    if (LLVMIsAFunction(function_or_call))
        LLVMAddAttributeAtIndex(function_or_call, (LLVMAttributeIndex)index, attribute);
    else
        LLVMAddCallSiteAttribute(function_or_call, (LLVMAttributeIndex)index, attribute);
}

void add_string_attribute(LLVMValueRef function, const char *name, const char *value) {
    LLVMAddTargetDependentFunctionAttr(function, name, value);
}

LLVMMetadataRef metadata_of(const Emitter *e, const char *label, IntList numbers) {
    LIST(LLVMMetadataRef) fields = {0};
    if (label)
        LIST_PUSH(e->ctx, fields, LLVMMDStringInContext2(e->unit->llvm, label, strlen(label)));
    for (int i = 0; i < numbers.count; i++)
        LIST_PUSH(e->ctx, fields, LLVMValueAsMetadata(const_i32(e, numbers.at[i])));
    return LLVMMDNodeInContext2(e->unit->llvm, fields.at, (size_t)fields.count);
}

void set_metadata(const Emitter *e, LLVMValueRef instruction, const char *kind,
                  LLVMMetadataRef node) {
    LLVMContextRef llvm = e->unit->llvm;
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(llvm, kind, (unsigned)strlen(kind)),
                    LLVMMetadataAsValue(llvm, node));
}

LLVMBasicBlockRef new_block(const Emitter *e, const char *name) {
    return LLVMAppendBasicBlockInContext(e->unit->llvm, e->function, name);
}

void enter_block(const Emitter *e, LLVMBasicBlockRef block) {
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(e->b));
    LLVMPositionBuilderAtEnd(e->b, block);
}

LLVMValueRef stack_slot(const Emitter *e, LLVMTypeRef type) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->b);
    LLVMPositionBuilderBefore(e->b, LLVMGetLastInstruction(LLVMGetEntryBasicBlock(e->function)));
    LLVMValueRef slot = LLVMBuildAlloca(e->b, type, "");
    LLVMPositionBuilderAtEnd(e->b, here);
    return slot;
}

LLVMValueRef byte_offset(const Emitter *e, LLVMValueRef pointer, LLVMValueRef bytes) {
    return is_int(bytes, 0) ? pointer : LLVMBuildGEP2(e->b, e->unit->i8, pointer, &bytes, 1, "");
}

LLVMValueRef load_from(const Emitter *e, LLVMTypeRef type, LLVMValueRef pointer,
                       int64_t alignment) {
    LLVMValueRef load = LLVMBuildLoad2(e->b, type, pointer, "");
    LLVMSetAlignment(load, (unsigned)alignment);
    return load;
}

void store_to(const Emitter *e, LLVMValueRef value, LLVMValueRef pointer, int64_t alignment) {
    LLVMSetAlignment(LLVMBuildStore(e->b, value, pointer), (unsigned)alignment);
}

void store_fields(const Emitter *e, Parts fields, LLVMValueRef record) {
    LLVMTypeRef type = struct_of(e->unit, types_of(e, fields));
    for (int i = 0; i < fields.count; i++)
        LLVMBuildStore(e->b, fields.at[i],
                       LLVMBuildStructGEP2(e->b, type, record, (unsigned)i, ""));
}

Parts load_fields(const Emitter *e, PartTypes types, LLVMValueRef record) {
    LLVMTypeRef type = struct_of(e->unit, types);
    Parts fields = {0};
    for (int i = 0; i < types.count; i++) {
        LLVMValueRef field = LLVMBuildStructGEP2(e->b, type, record, (unsigned)i, "");
        LIST_PUSH(e->ctx, fields, LLVMBuildLoad2(e->b, types.at[i], field, ""));
    }
    return fields;
}

Parts parameters_of(const Emitter *e, int first) {
    Parts parameters = {0};
    for (unsigned i = (unsigned)first; i < LLVMCountParams(e->function); i++)
        LIST_PUSH(e->ctx, parameters, LLVMGetParam(e->function, i));
    return parameters;
}

Parts parameters_or_constants(const Emitter *e, int first, Parts passed) {
    Parts values = parameters_of(e, first);
    for (int i = 0; i < values.count; i++)
        if (LLVMIsConstant(passed.at[i]))
            values.at[i] = passed.at[i];
    return values;
}

Join join_new(const Emitter *e, PartTypes types, const char *name) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->b);
    Join join = {.block = new_block(e, name)};
    LLVMPositionBuilderAtEnd(e->b, join.block);
    for (int i = 0; i < types.count; i++)
        LIST_PUSH(e->ctx, join.phis, LLVMBuildPhi(e->b, types.at[i], ""));
    LLVMPositionBuilderAtEnd(e->b, here);
    return join;
}

void join_from_here(const Emitter *e, const Join *join, Parts values) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->b);
    for (int i = 0; i < values.count; i++)
        LLVMAddIncoming(join->phis.at[i], &values.at[i], &here, 1);
}

void jump_to(const Emitter *e, const Join *join, Parts values) {
    join_from_here(e, join, values);
    LLVMBuildBr(e->b, join->block);
}

LLVMValueRef aggregate_of(const Emitter *e, LLVMTypeRef type, Parts fields) {
    LLVMValueRef aggregate = LLVMGetPoison(type);
    for (int i = 0; i < fields.count; i++)
        aggregate = LLVMBuildInsertValue(e->b, aggregate, fields.at[i], (unsigned)i, "");
    return aggregate;
}

void fall_into_block(const Emitter *e, const char *name) {
    LLVMBasicBlockRef block = new_block(e, name);
    LLVMBuildBr(e->b, block);
    enter_block(e, block);
}

LLVMValueRef call_predicate(const Emitter *e, const char *name, Parts args) {
    return compare_int(e, LLVMIntNE, call_c(e, name, e->unit->i8, args), 0);
}
