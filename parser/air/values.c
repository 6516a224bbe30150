/* parser/air/values.c: LLVM's types and constants, and small pieces of IR that all files build.
 * A struct or array has no type in the IR: it is the list of the scalars and vectors in it. */
#include "ir/linalg.h"
#include "parser/air/import.h"

#include <string.h>

enum { MAX_VECTOR_LANES = 64, MAX_MEMBERS = 1024 };

const Type *air_type(Importer *im, LLVMTypeRef type) {
    switch (LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind:
        return LLVMGetIntTypeWidth(type) <= 64 ? type_int(im->ctx, (int)LLVMGetIntTypeWidth(type))
                                               : NULL;
    case LLVMHalfTypeKind:
        return type_float(im->ctx, TYPE_F16);
    case LLVMBFloatTypeKind:
        return type_float(im->ctx, TYPE_BF16);
    case LLVMFloatTypeKind:
        return type_float(im->ctx, TYPE_F32);
    case LLVMVectorTypeKind: {
        const Type *lane = air_type(im, LLVMGetElementType(type));
        unsigned lanes = LLVMGetVectorSize(type);
        return lane && lanes <= MAX_VECTOR_LANES ? type_vector(lane, INTS(lanes)) : NULL;
    }
    default:
        return NULL;
    }
}

static bool is_aggregate(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ||
           LLVMGetTypeKind(type) == LLVMArrayTypeKind;
}

uint64_t air_member_count(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMCountStructElementTypes(type)
                                                       : LLVMGetArrayLength2(type);
}

LLVMTypeRef air_member_type(LLVMTypeRef type, unsigned index) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(type, index)
                                                       : LLVMGetElementType(type);
}

/* False if it holds anything but scalars and vectors, or more members than the budget. */
static bool flatten(Importer *im, LLVMTypeRef type, TypeList *parts, int *budget) {
    const Type *plain = air_type(im, type);
    if (plain)
        LIST_PUSH(im->ctx, *parts, plain);
    if (plain || !is_aggregate(type))
        return plain != NULL;
    for (unsigned i = 0; i < air_member_count(type); i++)
        if (--*budget < 0 || !flatten(im, air_member_type(type, i), parts, budget))
            return false;
    return true;
}

TypeList air_part_types(Importer *im, LLVMTypeRef type) {
    TypeList parts = {0};
    flatten(im, type, &parts, &(int){MAX_MEMBERS});
    return parts;
}

bool air_check_type(Importer *im, LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind == LLVMVoidTypeKind || kind == LLVMPointerTypeKind ||
        flatten(im, type, &(TypeList){0}, &(int){MAX_MEMBERS}))
        return true;
    char *printed = LLVMPrintTypeToString(type);
    const char *text = air_text(im->ctx, printed, strlen(printed));
    LLVMDisposeMessage(printed);
    return air_refuse(im, text, "values of type %s are not supported", text);
}

static bool is_scalable(LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind == LLVMArrayTypeKind)
        return is_scalable(LLVMGetElementType(type));
    if (kind == LLVMStructTypeKind) /* a sized one is scalable throughout, or not at all */
        return air_member_count(type) && is_scalable(air_member_type(type, 0));
    return kind == LLVMScalableVectorTypeKind || kind == LLVMTargetExtTypeKind;
}

bool air_has_fixed_size(Importer *im, LLVMTypeRef type) {
    return (LLVMTypeIsSized(type) && !is_scalable(type)) ||
           air_refuse(im, NULL, "it keeps in memory a type that has no fixed size");
}

Value *air_number(Importer *im, const Type *type, int64_t number) {
    return type_is_float(type_lane(type)) ? build_float(&im->b, type, (double)number)
                                          : build_int(&im->b, type, number);
}

Value *air_i32(Importer *im, int64_t number) {
    return build_int(&im->b, type_int(im->ctx, 32), number);
}

Value *air_index(Importer *im, int64_t number) {
    return build_int(&im->b, type_index(im->ctx), number);
}

static Value *plain_constant(Importer *im, LLVMValueRef constant, const Type *type) {
    if (LLVMIsUndef(constant) || LLVMIsNull(constant))
        return air_number(im, type, 0);
    if (LLVMIsAConstantInt(constant))
        return build_int(&im->b, type, LLVMConstIntGetSExtValue(constant));
    if (LLVMIsAConstantFP(constant))
        return build_float(&im->b, type, LLVMConstRealGetDouble(constant, &(LLVMBool){0}));
    if (LLVMIsAConstantExpr(constant) || type->kind != TYPE_VECTOR) {
        air_refuse(im, NULL, "constant expressions that give numbers are not supported");
        return air_number(im, type, 0);
    }
    LLVMValueRef first = LLVMGetAggregateElement(constant, 0);
    bool is_splat = true;
    ValueList lanes = {0};
    for (unsigned i = 0; i < type->shape[0]; i++) {
        LLVMValueRef element = LLVMGetAggregateElement(constant, i);
        Value *lane = plain_constant(im, element, type->element);
        LIST_PUSH(im->ctx, lanes, lane);
        is_splat &= element == first;
    }
    return is_splat ? build_constant(&im->b, attr_splat(type, value_constant(lanes.at[0])))
                    : air_from_lanes(im, lanes, type);
}

static void append_constant(Importer *im, LLVMValueRef constant, ValueList *parts) {
    LLVMTypeRef type = LLVMTypeOf(constant);
    if (!is_aggregate(type)) {
        Value *part = plain_constant(im, constant, air_type(im, type));
        LIST_PUSH(im->ctx, *parts, part);
        return;
    }
    for (unsigned i = 0; i < air_member_count(type); i++)
        append_constant(im, LLVMGetAggregateElement(constant, i), parts);
}

ValueList air_parts(Importer *im, LLVMValueRef value) {
    const ValueList *known = map_get(&im->parts, value);
    if (known)
        return (ValueList){known->at, known->count, 0};
    ValueList parts = {0};
    if (!air_is_pointer(value))
        append_constant(im, value, &parts);
    else if (LLVMIsAConstantExpr(value))
        parts = air_derive_pointer(im, value);
    else /* a root */
        LIST_PUSH(im->ctx, parts, air_index(im, 0));
    return parts;
}

void air_define(Importer *im, LLVMValueRef value, ValueList parts) {
    ValueList *kept = NEW(im->ctx, ValueList);
    for (int i = 0; i < parts.count; i++)
        LIST_PUSH(im->ctx, *kept, parts.at[i]);
    map_put(im->ctx, &im->parts, value, kept);
}

Value *air_value(Importer *im, LLVMValueRef value) { return air_parts(im, value).at[0]; }

Value *air_operand(Importer *im, LLVMValueRef user, int index) {
    return air_value(im, LLVMGetOperand(user, (unsigned)index));
}

Value *air_unary(Importer *im, OpKind kind, Value *a) {
    return build_value(&im->b, kind, VALUES(a), a->type);
}

Value *air_with(Importer *im, OpKind kind, Value *a, int64_t b) {
    return build_binary(&im->b, kind, a, air_number(im, a->type, b));
}

Value *air_compare(Importer *im, IntPredicate predicate, Value *a, int64_t b) {
    return build_cmpi(&im->b, predicate, a, air_number(im, a->type, b));
}

Value *air_scale(Importer *im, Value *x, double factor) {
    return build_binary(&im->b, OP_MULF, x, build_float(&im->b, x->type, factor));
}

Value *air_not(Importer *im, Value *condition) { return air_with(im, OP_XORI, condition, -1); }

Value *air_resize(Importer *im, Value *value, const Type *type, bool is_signed) {
    const Type *from = type_lane(value->type), *to = type_lane(type);
    if (!is_signed && (from->kind == TYPE_INDEX) != (to->kind == TYPE_INDEX))
        return build_value(&im->b, OP_INDEX_CASTUI, VALUES(value), type);
    return build_conversion(&im->b, value, to, !is_signed);
}

Value *air_bitcast(Importer *im, Value *value, const Type *type) {
    if (value->type == type)
        return value;
    if (type_is_scalar(value->type) && type_is_scalar(type))
        return build_value(&im->b, OP_BITCAST, VALUES(value), type);
    if (type_is_scalar(value->type))
        value = air_from_lanes(im, VALUES(value), type_vector(value->type, INTS(1)));
    if (!type_is_scalar(type))
        return build_value(&im->b, OP_VECTOR_BITCAST, VALUES(value), type);
    return air_lane(im, air_bitcast(im, value, type_vector(type, INTS(1))), 0);
}

Value *air_lane(Importer *im, Value *value, int lane) {
    if (type_is_scalar(value->type))
        return value;
    if (value_is(value, OP_VECTOR_FROM_ELEMENTS))
        return op_operand(value->op, lane);
    Value *element = build_value(&im->b, OP_VECTOR_EXTRACT, VALUES(value), value->type->element);
    op_set_attr(element->op, "static_position", attr_ints(im->ctx, 64, INTS(lane)));
    return element;
}

Value *air_from_lanes(Importer *im, ValueList lanes, const Type *type) {
    return type_is_scalar(type) ? lanes.at[0]
                                : build_value(&im->b, OP_VECTOR_FROM_ELEMENTS, lanes, type);
}

Value *air_reduce(Importer *im, OpKind combiner, Value *vector) {
    return type_is_scalar(vector->type) ? vector
                                        : build_vector_reduction(&im->b, combiner, VALUES(vector));
}
