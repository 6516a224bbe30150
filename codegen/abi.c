/* codegen/abi.c: values as memory and C see them: MLIR's descriptors, and integers in whole bytes.
 */
#include "codegen/emit.h"

#include "ir/print.h"

enum { WORD = sizeof(int64_t) };

LLVMTypeRef storage_type(const Emitter *e, const Type *type) {
    return type->kind == TYPE_INT ? int_type(e, 8 * type_byte_size(type)) : llvm_type(e, type);
}

int64_t element_alignment(const Type *type) {
    const Type *scalar = type->element ? type->element : type;
    return type_is_scalar(scalar) ? min64(type_byte_size(scalar), type_byte_size(type)) : WORD;
}

LLVMValueRef to_storage(const Emitter *e, const Type *element, LLVMValueRef value) {
    return element->kind == TYPE_INT ? resize_int(e, value, storage_type(e, element), false)
                                     : value;
}

LLVMValueRef from_storage(const Emitter *e, const Type *element, LLVMValueRef stored) {
    return element->kind == TYPE_INT ? resize_int(e, stored, llvm_type(e, element), false) : stored;
}

LLVMValueRef load_element(const Emitter *e, const Type *element, LLVMValueRef pointer) {
    LLVMValueRef stored =
        load_from(e, storage_type(e, element), pointer, element_alignment(element));
    return from_storage(e, element, stored);
}

void store_element(const Emitter *e, const Type *element, LLVMValueRef value,
                   LLVMValueRef pointer) {
    store_to(e, to_storage(e, element, value), pointer, element_alignment(element));
}

LLVMValueRef load_rows(const Emitter *e, const Type *element, LLVMTypeRef type,
                       LLVMValueRef *pointer) {
    if (!lane_count(type)) {
        Parts rows = {0};
        for (unsigned i = 0; i < LLVMGetArrayLength2(type); i++)
            LIST_PUSH(e->ctx, rows, load_rows(e, element, LLVMGetElementType(type), pointer));
        return aggregate_of(e, type, rows);
    }
    LLVMValueRef row = load_from(e, shaped_like(type, storage_type(e, element)), *pointer, 1);
    *pointer = step_elements(e, element, *pointer, const_i64(e, lane_count(type)));
    return from_storage(e, element, row);
}

void store_rows(const Emitter *e, const Type *element, LLVMValueRef rows, bool sign_extend,
                LLVMValueRef *pointer) {
    int lanes = lane_count(LLVMTypeOf(rows));
    if (!lanes) {
        for (unsigned i = 0; i < LLVMGetArrayLength2(LLVMTypeOf(rows)); i++)
            store_rows(e, element, LLVMBuildExtractValue(e->b, rows, i, ""), sign_extend, pointer);
        return;
    }
    if (type_is_integer(element))
        rows = resize_int(e, rows, storage_type(e, element), sign_extend);
    store_to(e, rows, *pointer, 1);
    *pointer = step_elements(e, element, *pointer, const_i64(e, lanes));
}

LLVMValueRef descriptor_bytes(const Emitter *e, LLVMValueRef rank) {
    LLVMValueRef dims = index_mul(e, rank, const_i64(e, 2 * (int64_t)WORD));
    return index_add(e, dims, const_i64(e, sizeof(Descriptor)));
}

static Parts load_descriptor_fields(const Emitter *e, int rank, LLVMValueRef descriptor) {
    PartTypes types = PART_TYPES(e->unit->ptr, e->unit->ptr, e->unit->i64);
    for (int i = 0; i < 2 * rank; i++)
        LIST_PUSH(e->ctx, types, e->unit->i64);
    return load_fields(e, types, descriptor);
}

static Memref load_descriptor(const Emitter *e, const Type *type, LLVMValueRef descriptor) {
    return memref_from_fields(type, load_descriptor_fields(e, type->rank, descriptor).at);
}

Memref memref_base(const Emitter *e, const Value *value) {
    if (value->type->rank != UNRANKED)
        return memref_of(e, value);
    const Type *base = type_memref(value->type->element, (IntList){0});
    return load_descriptor(e, base, describe_memref(e, value).descriptor);
}

Described describe_memref(const Emitter *e, const Value *value) {
    if (value->type->rank == UNRANKED) {
        LLVMValueRef rank = LLVMBuildExtractValue(e->b, value_of(e, value), 0, "");
        return (Described){rank, LLVMBuildExtractValue(e->b, value_of(e, value), 1, "")};
    }
    LLVMValueRef descriptor = stack_slot(e, llvm_type(e, value->type));
    write_value(e, value, descriptor);
    return (Described){const_i64(e, value->type->rank), descriptor};
}

void bind_unranked(Emitter *e, const Value *value, Described memref) {
    LLVMTypeRef type = llvm_type(e, value->type);
    bind_value(e, value, aggregate_of(e, type, PARTS(memref.rank, memref.descriptor)));
}

/* A stride matters only where it is multiplied by something other than 0. */
static LLVMValueRef conforms(const Emitter *e, const Type *type, const Memref *actual,
                             bool even_where_unused) {
    Memref wanted = memref_from_type(e, type);
    LLVMValueRef sizes_fit = const_bool(e, true), strides_fit = sizes_fit;
    for (int i = 0; i < type->rank; i++) {
        LLVMValueRef size = actual->sizes[i];
        sizes_fit = both(e, sizes_fit,
                         wanted.sizes[i] ? compare(e, LLVMIntEQ, size, wanted.sizes[i])
                                         : compare_int(e, LLVMIntSGE, size, 0));
        wanted.sizes[i] = wanted.sizes[i] ? wanted.sizes[i] : size;
    }
    if (type_has_identity_layout(type))
        fill_dense_strides(e, &wanted);
    for (int i = 0; i < type->rank; i++) {
        if (!wanted.strides[i] || wanted.strides[i] == actual->strides[i])
            continue;
        LLVMValueRef is_equal = compare(e, LLVMIntEQ, actual->strides[i], wanted.strides[i]);
        LLVMValueRef is_unused = compare_int(e, LLVMIntEQ, wanted.sizes[i], 1);
        strides_fit =
            both(e, strides_fit, even_where_unused ? is_equal : either(e, is_equal, is_unused));
    }
    if (!is_all_ones(strides_fit) && !even_where_unused)
        strides_fit = either(e, strides_fit, memref_is_empty(e, &wanted));
    return both(e, sizes_fit, strides_fit);
}

/* Nearly every memref passes the stricter test, which is the shorter. */
static void check_conforms(Emitter *e, const Type *type, Memref *actual, const char *subject) {
    LLVMValueRef is_exact = conforms(e, type, actual, true);
    if (is_all_ones(is_exact))
        return;
    LLVMBasicBlockRef done = begin_fault(e, is_exact);
    Parts values = {0};
    const char *sizes = list_format(e, memref_sizes(actual), ", ", &values);
    const char *strides = list_format(e, (Parts){actual->strides, type->rank, 0}, ", ", &values);
    emit_check(e, conforms(e, type, actual, false), FAULT_ARGUMENT,
               arena_format(e->ctx, "%s has sizes [%s] and strides [%s], which do not fit %s",
                            subject, sizes, strides, literal_format(e, type_to_string(type))),
               values);
    LLVMBuildBr(e->b, done);
    enter_block(e, done);
}

void bind_conforming(Emitter *e, const Value *value, Memref actual, const char *subject) {
    const Type *type = value->type;
    if (!e->in_bounds || op_attr(e->op, ATTR_CHECKED))
        check_conforms(e, type, &actual, subject);
    /* An offset other than the type's is harmless: the pointer makes up the difference. */
    LLVMValueRef offset = memref_from_type(e, type).offset;
    if (offset)
        actual.aligned =
            step_elements(e, type->element, actual.aligned, index_sub(e, actual.offset, offset));
    bind_memref(e, value, &actual);
}

void read_value(Emitter *e, const Value *value, LLVMValueRef pointer, const char *subject) {
    const Type *type = value->type;
    if (type->kind != TYPE_MEMREF) {
        bind_value(e, value, load_element(e, type, pointer));
    } else if (type->rank != UNRANKED) {
        bind_conforming(e, value, load_descriptor(e, type, pointer), subject);
    } else {
        Parts fields = load_fields(e, PART_TYPES(e->unit->i64, e->unit->ptr), pointer);
        emit_check(e, compare_int(e, LLVMIntULE, fields.at[0], MAX_RANK), FAULT_ARGUMENT,
                   arena_format(e->ctx, "%s has rank %%ld, but the limit is %d", subject, MAX_RANK),
                   PARTS(fields.at[0]));
        bind_unranked(e, value, (Described){fields.at[0], fields.at[1]});
    }
}

void write_value(const Emitter *e, const Value *value, LLVMValueRef pointer) {
    if (value->type->kind != TYPE_MEMREF)
        store_element(e, value->type, value_of(e, value), pointer);
    else if (value->type->rank == UNRANKED)
        store_to(e, value_of(e, value), pointer, WORD);
    else
        store_fields(e, memref_fields(e, memref_of(e, value)), pointer);
}

LLVMTypeRef foreign_type(const Emitter *e, const Type *type) {
    /* bf16 travels in the same registers as f16. */
    bool is_half = type_is_float(type_lane(type)) && type_lane(type)->width == 16 && type->rank < 2;
    LLVMTypeRef own = llvm_type(e, type);
    return is_half ? shaped_like(own, LLVMHalfTypeInContext(e->unit->llvm)) : own;
}

LLVMTypeRef foreign_result_type(const Emitter *e, TypeList results) {
    PartTypes fields = {0};
    for (int i = 0; i < results.count; i++)
        LIST_PUSH(e->ctx, fields, foreign_type(e, results.at[i]));
    return results.count > 1 ? struct_of(e->unit, fields)
           : results.count   ? fields.at[0]
                             : e->unit->void_type;
}

LLVMValueRef foreign_result_at(const Emitter *e, TypeList results, LLVMValueRef record, int index) {
    if (!index)
        return record;
    return LLVMBuildStructGEP2(e->b, foreign_result_type(e, results), record, (unsigned)index, "");
}

bool ciface_returns_by_pointer(TypeList results) {
    return results.count > 1 || (results.count && (results.at[0]->kind == TYPE_MEMREF ||
                                                   results.at[0]->kind == TYPE_COMPLEX));
}

void extend_as_c_does(LLVMValueRef function_or_call, int index, const Type *type) {
    if (type->kind == TYPE_INT && type->width < 32)
        add_attribute(function_or_call, index,
                      type->width == 1 || type->sign == UNSIGNED ? "zeroext" : "signext", 0);
}
