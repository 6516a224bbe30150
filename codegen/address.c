/* codegen/address.c: where an access lands in a memref, and whether that is inside it. */
#include "codegen/address.h"

static LLVMTypeRef element_bytes(const Emitter *e, const Type *element) {
    return LLVMArrayType2(e->unit->i8, (uint64_t)type_byte_size(element));
}

LLVMValueRef step_elements(const Emitter *e, const Type *element, LLVMValueRef pointer,
                           LLVMValueRef count) {
    if (LLVMIsNull(count) && !lane_count(LLVMTypeOf(count)))
        return pointer;
    return LLVMBuildGEP2(e->b, element_bytes(e, element), pointer, &count, 1, "");
}

LLVMValueRef memref_is_empty(const Emitter *e, const Memref *memref) {
    LLVMValueRef is_empty = const_bool(e, false);
    for (int i = 0; i < memref->type->rank; i++)
        is_empty = either(e, is_empty, compare_int(e, LLVMIntEQ, memref->sizes[i], 0));
    return is_empty;
}

LLVMValueRef product_of(const Emitter *e, Parts factors) {
    LLVMValueRef product = const_i64(e, 1);
    for (int i = 0; i < factors.count; i++)
        product = index_mul(e, product, factors.at[i]);
    return product;
}

Span memref_span(const Emitter *e, const Memref *memref, LLVMTypeRef type) {
    LLVMValueRef zero = LLVMConstNull(type), low = zero, high = const_int_like(e, type, 1);
    for (int i = 0; i < memref->type->rank; i++) {
        LLVMValueRef last = operate_int(e, LLVMSub, resize_int(e, memref->sizes[i], type, true), 1);
        LLVMValueRef stride = resize_int(e, memref->strides[i], type, true);
        LLVMValueRef reach = index_mul(e, last, stride);
        LLVMValueRef is_reversed = compare_int(e, LLVMIntSLT, stride, 0);
        low = index_add(e, low, select_if(e, is_reversed, reach, zero));
        high = index_add(e, high, select_if(e, is_reversed, zero, reach));
    }
    LLVMValueRef length = index_sub(e, high, low);
    return (Span){low, select_if(e, memref_is_empty(e, memref), zero, length)};
}

/* The subscript as a sum of values that this function has, looking through affine.apply. */
static Aff composed(const Emitter *e, Value *value) {
    Aff aff = aff_of(value);
    ValueList values = {0};
    aff_collect_values(aff, &values);
    for (int i = 0; i < values.count; i++)
        if (!value_of(e, values.at[i]))
            return aff_var(value);
    return aff;
}

static LLVMValueRef add_distance(Emitter *e, LLVMValueRef sum, Aff steps, LLVMValueRef stride) {
    return index_add(e, sum, index_mul(e, emit_aff(e, steps), stride));
}

/* In planned loops an address is frozen(what the loop does not change) + what it does + a constant.
 * The freeze hides the outer loops from LLVM's strength reduction, which is slow on deep nests and
 * would derive each row of a tile from the one before, with an addition in the inner loop. */
static LLVMValueRef planned_linear(Emitter *e, const Memref *memref, AffList subscripts) {
    LLVMValueRef fixed = const_i64(e, 0), moving = fixed, row = fixed, constant = fixed;
    for (int i = 0; i < subscripts.count; i++) {
        Aff subscript = subscripts.at[i], varying = aff_const(0),
            shift = aff_const(subscript.constant);
        for (int t = 0; t < subscript.count; t++) {
            Aff term = aff_scale(aff_atom(e->ctx, &subscript.terms[t]), subscript.terms[t].coeff);
            varying = aff_varies_in(term, e->loop) ? aff_add(varying, term) : varying;
        }
        LLVMValueRef stride = memref->strides[i];
        fixed = add_distance(e, fixed, aff_sub(aff_sub(subscript, varying), shift), stride);
        moving = add_distance(e, moving, varying, stride);
        LLVMValueRef *sum = LLVMIsConstant(stride) ? &constant : &row;
        *sum = add_distance(e, *sum, shift, stride);
    }
    fixed = index_add(e, fixed, row);
    if (!LLVMIsConstant(fixed))
        fixed = LLVMBuildFreeze(e->b, fixed, "");
    return index_add(e, index_add(e, fixed, moving), constant);
}

static Access whole_access(Emitter *e, const Op *op) {
    int at = 0;
    while (op_operand(op, at)->type->kind != TYPE_MEMREF)
        at++;
    const Value *base = op_operand(op, at);
    Access access = {.memref = memref_of(e, base), .name = base->name, .linear = const_i64(e, 0)};
    const Attr *map = op_attr(op, "map");
    bool has_map = op_is_affine_access(op) || op->kind == OP_AFFINE_PREFETCH;
    ValueList operands =
        op_operand_range(op, at + 1, has_map ? op->operand_count - at - 1 : base->type->rank);
    if (e->loop && !needs_bounds_check(e)) {
        AffList affs = {0};
        for (int i = 0; i < operands.count; i++)
            LIST_PUSH(e->ctx, affs, composed(e, operands.at[i]));
        access.linear = planned_linear(e, &access.memref,
                                       has_map ? affmap_apply(e->ctx, map->map, affs) : affs);
        return access;
    }
    access.subscripts = values_of(e, operands);
    if (has_map)
        access.subscripts = evaluate_map(e, map->map, access.subscripts);
    for (int i = 0; i < access.subscripts.count; i++) {
        LLVMValueRef distance = index_mul(e, access.subscripts.at[i], access.memref.strides[i]);
        access.linear = index_add(e, access.linear, distance);
    }
    return access;
}

Access access_of(Emitter *e, const Op *op) {
    Access access = whole_access(e, op);
    if (op->kind != OP_VECTOR_GATHER && op->kind != OP_VECTOR_SCATTER)
        access.linear = index_add(e, access.linear, const_i64(e, e->window.first));
    return access;
}

LLVMValueRef access_pointer(const Emitter *e, const Access *access) {
    const Memref *memref = &access->memref;
    LLVMValueRef first = step_elements(e, memref->type->element, memref->aligned, memref->offset);
    return step_elements(e, memref->type->element, first, access->linear);
}

LLVMValueRef valid_pointer(const Emitter *e, const Access *access) {
    LLVMValueRef pointer = access_pointer(e, access);
    if (!LLVMIsNull(access->linear) && LLVMIsAGetElementPtrInst(pointer))
        LLVMSetIsInBounds(pointer, true);
    return pointer;
}

void end_access_fault(Emitter *e, LLVMBasicBlockRef passed, Access *access, const char *detail,
                      Parts detail_values) {
    Parts values = {0};
    const char *subscripts = list_format(e, access->subscripts, ", ", &values);
    LIST_APPEND(e->ctx, values, detail_values);
    const char *name = access->name ? arena_format(e->ctx, "of %%%s", access->name) : "at ";
    const char *format = arena_format(e->ctx, "%s %s[%s]%s is out of bounds of %s", op_name(e->op),
                                      literal_format(e, name), subscripts, detail,
                                      memref_format(e, &access->memref, &values));
    end_fault(e, passed, FAULT_BOUNDS, format, values);
}

void check_element(Emitter *e, Access *access) {
    if (!needs_bounds_check(e))
        return;
    LLVMValueRef ok = const_bool(e, true);
    for (int i = 0; i < access->subscripts.count; i++)
        ok = both(e, ok, compare(e, LLVMIntULT, access->subscripts.at[i], access->memref.sizes[i]));
    if (!is_all_ones(ok))
        end_access_fault(e, begin_fault(e, ok), access, "", NO_PARTS);
}

Span span_from_access(const Emitter *e, Access *access) {
    Memref *memref = &access->memref;
    Span span = type_has_identity_layout(memref->type)
                    ? (Span){const_i64(e, 0), product_of(e, memref_sizes(memref))}
                    : memref_span(e, memref, e->unit->i64);
    return (Span){index_sub(e, span.start, access->linear), span.length};
}

LLVMValueRef span_holds(const Emitter *e, Span span, LLVMValueRef first, LLVMValueRef count) {
    LLVMValueRef spare = index_sub(e, span.length, index_sub(e, count, const_i64(e, 1)));
    LLVMValueRef starts = index_max(e, spare, const_i64(e, 0));
    return compare(e, LLVMIntULT, index_sub(e, first, span.start), starts);
}
