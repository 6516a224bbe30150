/* codegen/value.c: LLVM's types and constants for the IR's, and the LLVM values of SSA values. */
#include "codegen/emit.h"

#include "ir/print.h"

#include <string.h>

static bool is_ranked_memref(const Type *type) {
    return type->kind == TYPE_MEMREF && type->rank != UNRANKED;
}

static LLVMTypeRef vector_type(const Emitter *e, const Type *type) {
    unsigned lanes = type->rank ? (unsigned)type->shape[type->rank - 1] : 1;
    LLVMTypeRef nested = LLVMVectorType(llvm_type(e, type->element),
                                        e->window.count ? (unsigned)e->window.count : lanes);
    for (int axis = type->rank - 2; axis >= 0; axis--)
        nested = LLVMArrayType2(nested, (uint64_t)type->shape[axis]);
    return nested;
}

static LLVMTypeRef descriptor_type(const Unit *unit, int rank) {
    if (rank == UNRANKED)
        return struct_of(unit, PART_TYPES(unit->i64, unit->ptr));
    LLVMTypeRef dims = LLVMArrayType2(unit->i64, (uint64_t)rank);
    PartTypes fields = PART_TYPES(unit->ptr, unit->ptr, unit->i64, dims, dims);
    fields.count = rank ? 5 : 3;
    return struct_of(unit, fields);
}

LLVMTypeRef llvm_type(const Emitter *e, const Type *type) {
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_INDEX:
    case TYPE_F16:
    case TYPE_BF16:
        return int_type(e, type->width);
    case TYPE_F32:
        return e->unit->f32;
    case TYPE_F64:
        return e->unit->f64;
    case TYPE_COMPLEX: {
        LLVMTypeRef part = llvm_type(e, type->element);
        return struct_of(e->unit, PART_TYPES(part, part));
    }
    case TYPE_VECTOR:
        return e->as_scalars ? llvm_type(e, type->element) : vector_type(e, type);
    case TYPE_MEMREF:
        return descriptor_type(e->unit, type->rank);
    case TYPE_FUNCTION:
        return e->unit->ptr;
    default:
        if (type->kind != TYPE_OPAQUE || strcmp(type->text, "!llvm.ptr") != 0)
            refuse_op(e, "a value of type %s cannot be compiled", type_to_string(type));
        return e->unit->ptr;
    }
}

static LLVMValueRef scalar_constant(const Emitter *e, const Type *type, uint64_t bits) {
    LLVMValueRef integer = const_int_like(e, int_type(e, type->width), (int64_t)bits);
    return LLVMConstBitCast(integer, llvm_type(e, type));
}

/* The part of a dense constant that starts at element `*next`. */
static LLVMValueRef dense_constant(const Emitter *e, LLVMTypeRef type, const Attr *dense,
                                   int64_t *next) {
    const Type *element = dense->type->element;
    int64_t size = type_byte_size(element);
    int lanes = lane_count(type), count = lanes ? lanes : (int)LLVMGetArrayLength2(type);
    LLVMValueRef *items = NEW_ARRAY(e->ctx, LLVMValueRef, count);
    for (int i = 0; i < count; i++) {
        uint64_t bits = 0;
        if (i && dense->is_splat) {
            items[i] = items[0];
        } else if (lanes) {
            memcpy(&bits, (const char *)dense->data + *next * size, (size_t)size);
            *next += !dense->is_splat;
            items[i] = scalar_constant(e, element, bits);
        } else {
            items[i] = dense_constant(e, LLVMGetElementType(type), dense, next);
        }
    }
    return lanes ? LLVMConstVector(items, (unsigned)count)
                 : LLVMConstArray2(LLVMGetElementType(type), items, (uint64_t)count);
}

LLVMValueRef llvm_constant(const Emitter *e, const Type *type, const Attr *attr) {
    if (attr->kind == ATTR_INT || attr->kind == ATTR_FLOAT)
        return scalar_constant(e, type, attr->bits);
    if (attr->kind == ATTR_DENSE && type->kind == TYPE_VECTOR)
        return dense_constant(e, llvm_type(e, type), attr, &(int64_t){0});
    if (attr->kind == ATTR_ARRAY && type->kind == TYPE_COMPLEX) {
        LLVMValueRef parts[] = {llvm_constant(e, type->element, attr->items.at[0]),
                                llvm_constant(e, type->element, attr->items.at[1])};
        return LLVMConstStructInContext(e->unit->llvm, parts, 2, false);
    }
    refuse_op(e, "this constant of type %s cannot be compiled", type_to_string(type));
    return LLVMConstNull(llvm_type(e, type));
}

LLVMValueRef value_of(const Emitter *e, const Value *value) {
    const Type *type = value->type;
    if (type->kind != TYPE_VECTOR || type->rank > 1)
        return map_get(&e->values, value);
    Lanes all = {0, (int)type_element_count(type)};
    LLVMValueRef vector = some_lanes(e, value, e->window.count ? e->window : all);
    return e->as_scalars ? lane_of(e, vector, 0) : vector;
}

LLVMValueRef operand_of(const Emitter *e, const Op *op, int index) {
    return value_of(e, op_operand(op, index));
}

Parts values_of(const Emitter *e, ValueList values) {
    Parts parts = {0};
    for (int i = 0; i < values.count; i++)
        LIST_PUSH(e->ctx, parts, value_of(e, values.at[i]));
    return parts;
}

void bind_value(Emitter *e, const Value *value, LLVMValueRef llvm) {
    if (e->as_scalars)
        llvm = vector_of(e, PARTS(llvm));
    if (e->window.count)
        bind_piece(e, value, e->window, llvm);
    else if (is_in_pieces(e, value->type))
        FOR_EACH_PIECE(lanes, e, value->type)
            bind_piece(e, value, lanes, slice_lanes(e, llvm, lanes.first, lanes.count));
    else
        map_put(e->ctx, &e->values, value, llvm);
}

void bind_result(Emitter *e, const Op *op, LLVMValueRef llvm) {
    bind_value(e, op_result(op, 0), llvm);
}

static int field_count(const Type *type) { return 3 + 2 * type->rank; }

/* The fields are numbered in the order of a descriptor. */
static LLVMValueRef *field_at(Memref *memref, int field) {
    int rank = memref->type->rank;
    if (field < 3)
        return field == 0 ? &memref->allocated : field == 1 ? &memref->aligned : &memref->offset;
    return field < 3 + rank ? &memref->sizes[field - 3] : &memref->strides[field - 3 - rank];
}

Parts memref_fields(const Emitter *e, Memref memref) {
    Parts fields = {0};
    for (int i = 0; i < field_count(memref.type); i++)
        LIST_PUSH(e->ctx, fields, *field_at(&memref, i));
    return fields;
}

Memref memref_from_fields(const Type *type, const LLVMValueRef *fields) {
    Memref memref = {.type = type};
    for (int i = 0; i < field_count(type); i++)
        *field_at(&memref, i) = fields[i];
    return memref;
}

static LLVMValueRef unless_dynamic(const Emitter *e, int64_t number) {
    return number == DYNAMIC ? NULL : const_i64(e, number);
}

Memref memref_from_type(const Emitter *e, const Type *type) {
    int64_t strides[MAX_RANK] = {0}, offset = 0;
    if (!type_strides(type, strides, &offset))
        refuse_op(e, "the layout of %s is not linear", type_to_string(type));
    Memref memref = {.type = type, .offset = unless_dynamic(e, offset)};
    for (int i = 0; i < type->rank; i++) {
        memref.sizes[i] = unless_dynamic(e, type->shape[i]);
        memref.strides[i] = unless_dynamic(e, strides[i]);
    }
    return memref;
}

void fill_dense_strides(const Emitter *e, Memref *memref) {
    for (int i = memref->type->rank - 1; i >= 0; i--)
        if (!memref->strides[i])
            memref->strides[i] = i + 1 < memref->type->rank
                                     ? index_mul(e, memref->strides[i + 1], memref->sizes[i + 1])
                                     : const_i64(e, 1);
}

Memref memref_of(const Emitter *e, const Value *value) {
    return memref_from_fields(value->type, map_get(&e->values, value));
}

/* The identity layout's strides follow from its sizes. */
static int carried_field_count(const Type *type) {
    return field_count(type) - (type_has_identity_layout(type) ? type->rank : 0);
}

void bind_memref(Emitter *e, const Value *value, const Memref *memref) {
    Memref given = *memref, bound = memref_from_type(e, value->type);
    given.type = value->type;
    if (!given.allocated)
        given.allocated = LLVMConstNull(e->unit->ptr);
    for (int i = 0; i < carried_field_count(value->type); i++)
        if (!*field_at(&bound, i))
            *field_at(&bound, i) = *field_at(&given, i);
    fill_dense_strides(e, &bound);
    map_put(e->ctx, &e->values, value, memref_fields(e, bound).at);
}

/* The numbers of the fields that a call or a phi must carry. */
static IntList carried_fields(const Emitter *e, const Type *type) {
    Memref fixed = memref_from_type(e, type);
    IntList fields = {0};
    for (int i = 0; i < carried_field_count(type); i++)
        if (!*field_at(&fixed, i))
            LIST_PUSH(e->ctx, fields, i);
    return fields;
}

/* A mask of one lane goes as a byte: with AVX-512, LLVM 22 aborts on a call that takes one. */
static LLVMTypeRef carried_type(const Emitter *e, LLVMTypeRef type) {
    if (LLVMGetTypeKind(type) == LLVMArrayTypeKind)
        return LLVMArrayType2(carried_type(e, LLVMGetElementType(type)), LLVMGetArrayLength2(type));
    return type == LLVMVectorType(e->unit->i1, 1) ? LLVMVectorType(e->unit->i8, 1) : type;
}

/* To a value's carried type, or back. */
static LLVMValueRef recast(const Emitter *e, LLVMValueRef value, LLVMTypeRef type) {
    if (LLVMTypeOf(value) == type)
        return value;
    if (lane_count(type))
        return resize_int(e, value, lane_type(type), false);
    LLVMValueRef rows = LLVMGetPoison(type);
    for (unsigned i = 0; i < LLVMGetArrayLength2(type); i++) {
        LLVMValueRef row = LLVMBuildExtractValue(e->b, value, i, "");
        rows = LLVMBuildInsertValue(e->b, rows, recast(e, row, LLVMGetElementType(type)), i, "");
    }
    return rows;
}

LLVMValueRef carried(const Emitter *e, LLVMValueRef value) {
    return recast(e, value, carried_type(e, LLVMTypeOf(value)));
}

static LLVMTypeRef piece_type(const Emitter *e, const Type *type, Lanes lanes) {
    return LLVMVectorType(llvm_type(e, type->element), (unsigned)lanes.count);
}

PartTypes part_types(const Emitter *e, TypeList types) {
    PartTypes parts = {0};
    for (int i = 0; i < types.count; i++) {
        const Type *type = types.at[i];
        if (is_ranked_memref(type)) {
            int count = carried_fields(e, type).count;
            for (int j = 0; j < count; j++)
                LIST_PUSH(e->ctx, parts, j < 2 ? e->unit->ptr : e->unit->i64);
        } else if (is_in_pieces(e, type)) {
            FOR_EACH_PIECE(lanes, e, type)
                LIST_PUSH(e->ctx, parts, carried_type(e, piece_type(e, type, lanes)));
        } else {
            LIST_PUSH(e->ctx, parts, carried_type(e, llvm_type(e, type)));
        }
    }
    return parts;
}

Parts parts_of(const Emitter *e, ValueList values) {
    Parts parts = {0};
    for (int i = 0; i < values.count; i++) {
        const Value *value = values.at[i];
        if (is_ranked_memref(value->type)) {
            Memref memref = memref_of(e, value);
            IntList fields = carried_fields(e, memref.type);
            for (int j = 0; j < fields.count; j++)
                LIST_PUSH(e->ctx, parts, *field_at(&memref, (int)fields.at[j]));
        } else if (is_in_pieces(e, value->type)) {
            FOR_EACH_PIECE(lanes, e, value->type)
                LIST_PUSH(e->ctx, parts, carried(e, some_lanes(e, value, lanes)));
        } else {
            LIST_PUSH(e->ctx, parts, carried(e, value_of(e, value)));
        }
    }
    return parts;
}

void bind_parts(Emitter *e, ValueList values, Parts parts) {
    for (int i = 0, next = 0; i < values.count; i++) {
        const Value *value = values.at[i];
        if (is_ranked_memref(value->type)) {
            Memref memref = {.type = value->type};
            IntList fields = carried_fields(e, memref.type);
            for (int j = 0; j < fields.count; j++)
                *field_at(&memref, (int)fields.at[j]) = parts.at[next++];
            bind_memref(e, value, &memref);
        } else if (is_in_pieces(e, value->type)) {
            FOR_EACH_PIECE(lanes, e, value->type)
                bind_piece(e, value, lanes,
                           recast(e, parts.at[next++], piece_type(e, value->type, lanes)));
        } else {
            bind_value(e, value, recast(e, parts.at[next++], llvm_type(e, value->type)));
        }
    }
}

void bind_zeros(Emitter *e, ValueList values) {
    PartTypes types = part_types(e, value_types(e->ctx, values));
    Parts zeros = {0};
    for (int i = 0; i < types.count; i++)
        LIST_PUSH(e->ctx, zeros, LLVMConstNull(types.at[i]));
    bind_parts(e, values, zeros);
}

ValueList stand_ins(Context *ctx, TypeList types) {
    ValueList values = {0};
    for (int i = 0; i < types.count; i++)
        LIST_PUSH(ctx, values, value_create(types.at[i]));
    return values;
}
