/* parser/air/memory.c: variables, globals, loads and stores. All memory is a memref of bytes, as
 * LLVM's is untyped, and each access takes a view of the one value that it touches:
 *
 *   %view = memref.view %bytes[%offset][] : memref<?xi8, 1> to memref<f32, 1>
 *   %x = memref.load %view[] : memref<f32, 1> */
#include "parser/air/import.h"

#include <string.h>

enum { MAX_ARRAY_BYTES = 256 << 10, MAX_TABLE_BYTES = 60 << 10, WORD_BYTES = 4 };

Value *air_access_at(Importer *im, Value *bytes, Value *offset, MemoryAccess access) {
    Type typed = *type_memref(access.type, (IntList){0});
    typed.space = bytes->type->space;
    Value *view =
        build_value(&im->b, OP_MEMREF_VIEW, VALUES(bytes, offset), type_intern(im->ctx, &typed));
    ValueList operands = {access.operands.at, access.operands.count, 0};
    LIST_PUSH(im->ctx, operands, view);
    bool is_store = access.kind == OP_MEMREF_STORE;
    Op *op = build_op(&im->b, access.kind, operands, is_store ? NO_TYPES : TYPES(access.type));
    if (access.kind == OP_MEMREF_ATOMIC_RMW)
        op_set_attr(op, "kind", attr_i64(im->ctx, access.update));
    Resource *resource = shader_resource(im->shader, bytes);
    if (resource && op_has(op, WRITES))
        resource->is_written = true;
    return is_store ? NULL : op_result(op, 0);
}

/* The widest piece, up to a word, that divides both numbers. */
static int piece_bytes(uint64_t alignment, uint64_t size) {
    return 1 << __builtin_ctzll(alignment | size | WORD_BYTES);
}

/* Copies `table` into new memory, or clears that if there is none. A group shares the work. */
static void initialize(Importer *im, Value *bytes, Value *table, int piece) {
    const Type *index = type_index(im->ctx), *type = type_int(im->ctx, 8 * piece);
    Builder before = air_enter_prologue(im);
    Value *first = air_index(im, 0), *step = air_index(im, piece);
    if (type_is_shared(bytes->type)) {
        builder_enter(&im->b, im->setup);
        first = air_with(im, OP_MULI, air_resize(im, im->thread_index, index, false), piece);
        step = air_with(im, OP_MULI, air_resize(im, im->thread_count, index, false), piece);
    }
    Value *at = air_enter_for(im, first, air_index(im, bytes->type->shape[0]), step, NO_VALUES);
    Value *value =
        table ? air_access_at(im, table, at, (MemoryAccess){.kind = OP_MEMREF_LOAD, .type = type})
              : air_number(im, type, 0);
    air_access_at(im, bytes, at,
                  (MemoryAccess){.kind = OP_MEMREF_STORE, .type = type, .operands = VALUES(value)});
    im->b = before;
}

Value *air_allocate(Importer *im, uint64_t size, int space, bool is_cleared) {
    if (size > (uint64_t)(MAX_ARRAY_BYTES - im->array_bytes)) {
        air_refuse(im, NULL, "its variables take more than %d KiB", MAX_ARRAY_BYTES >> 10);
        size = 0;
    }
    im->array_bytes += (int64_t)size;
    Builder before = air_enter_prologue(im);
    Value *bytes =
        build_alloca(&im->b, type_flat_memref(type_int(im->ctx, 8), (int64_t)size, space));
    im->b = before;
    if (is_cleared)
        initialize(im, bytes, NULL, piece_bytes(0, size));
    return bytes;
}

static uint64_t member_offset(Importer *im, LLVMTypeRef type, unsigned index) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind
               ? LLVMOffsetOfElement(im->layout, type, index)
               : index * LLVMABISizeOfType(im->layout, LLVMGetElementType(type));
}

/* Writes a constant as memory holds it, over zeros. */
static void serialize(Importer *im, LLVMValueRef constant, char *to) {
    LLVMTypeRef type = LLVMTypeOf(constant);
    const Type *plain = air_type(im, type);
    if (LLVMIsNull(constant) || LLVMIsUndef(constant))
        return;
    if (plain && type_is_scalar(plain) && !LLVMIsAConstantExpr(constant)) {
        uint64_t bits = type_is_float(plain)
                            ? float_to_bits(plain, LLVMConstRealGetDouble(constant, &(LLVMBool){0}))
                            : LLVMConstIntGetZExtValue(constant);
        memcpy(to, &bits, (size_t)ceil_div(plain->width, 8));
        return;
    }
    bool is_packed = plain && type_lane(plain)->width != 8 * type_byte_size(type_lane(plain));
    if (is_packed || !LLVMGetAggregateElement(constant, 0) ||
        (!plain && LLVMGetTypeKind(type) == LLVMVectorTypeKind)) {
        air_refuse(im, NULL, "a global holds an address or a type that is not supported");
        return;
    }
    uint64_t count = plain ? (uint64_t)plain->shape[0] : air_member_count(type);
    for (unsigned i = 0; i < count && !im->failed; i++)
        serialize(im, LLVMGetAggregateElement(constant, i), to + member_offset(im, type, i));
}

static Value *build_table(Importer *im, LLVMValueRef contents, uint64_t size) {
    if (size > MAX_TABLE_BYTES) {
        air_refuse(im, NULL, "a constant takes more than %d KiB", MAX_TABLE_BYTES >> 10);
        return NULL;
    }
    const Type *type = type_flat_memref(type_int(im->ctx, 8), (int64_t)size, 0);
    Type tensor = *type;
    tensor.kind = TYPE_TENSOR;
    char *data = arena_alloc(im->ctx, size);
    serialize(im, contents, data);
    Builder before = air_enter_prologue(im);
    Value *table = build_value(&im->b, OP_TABLE, NO_VALUES, type);
    im->b = before;
    Attr dense = {
        .kind = ATTR_DENSE, .type = type_intern(im->ctx, &tensor), .size = size, .data = data};
    op_set_attr(table->op, "value", attr_new(im->ctx, dense));
    return table;
}

static Value *import_global(Importer *im, LLVMValueRef global) {
    const char *name = air_name(im->ctx, global);
    LLVMTypeRef type = LLVMGlobalGetValueType(global);
    LLVMValueRef contents = LLVMGetInitializer(global);
    bool is_shared = LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == AIR_THREADGROUP;
    if (!contents || LLVMIsExternallyInitialized(global) ||
        (!is_shared && !LLVMIsGlobalConstant(global))) {
        air_refuse(im, name,
                   "'%s' is a function constant or a global variable, which are not supported",
                   name);
        return NULL;
    }
    if (!air_has_fixed_size(im, type))
        return NULL;
    uint64_t size = LLVMABISizeOfType(im->layout, type);
    if (!is_shared)
        return build_table(im, contents, size);
    Value *bytes = air_allocate(im, size, SPACE_SHARED, false);
    if (!LLVMIsUndef(contents))
        initialize(im, bytes, LLVMIsNull(contents) ? NULL : build_table(im, contents, size),
                   piece_bytes(0, size));
    return bytes;
}

/* NULL for a null pointer, or after refusing. */
static Value *memory_of(Importer *im, LLVMValueRef root) {
    Value *bytes = map_get(&im->memories, root);
    if (!bytes && LLVMIsAGlobalVariable(root)) {
        bytes = import_global(im, root);
        map_put(im->ctx, &im->memories, root, bytes);
    } else if (!bytes && LLVMIsAAllocaInst(root)) {
        LLVMValueRef count = LLVMGetOperand(root, 0);
        LLVMTypeRef type = LLVMGetAllocatedType(root);
        if (!LLVMIsAConstantInt(count) || !air_type(im, LLVMTypeOf(count)))
            air_refuse(im, "alloca", "arrays of variable length are not supported");
        if (im->failed || !air_has_fixed_size(im, type))
            return NULL;
        uint64_t size;
        if (__builtin_mul_overflow(LLVMABISizeOfType(im->layout, type),
                                   LLVMConstIntGetZExtValue(count), &size))
            size = UINT64_MAX;
        bytes = air_allocate(im, size, 0, false);
        map_put(im->ctx, &im->memories, root, bytes);
    }
    if (bytes && bytes->type->kind == TYPE_MEMREF)
        return bytes;
    if (!LLVMIsAConstantPointerNull(root))
        air_refuse(im, NULL,
                   "it reads or writes through a pointer that leads to no buffer or variable");
    return NULL;
}

Value *air_access(Importer *im, Pointer pointer, MemoryAccess access) {
    bool is_store = access.kind == OP_MEMREF_STORE;
    if (pointer.roots.count <= 1) {
        Value *bytes = pointer.roots.count ? memory_of(im, pointer.roots.at[0]) : NULL;
        if (bytes)
            return air_access_at(im, bytes, pointer.offset, access);
        return is_store ? NULL : air_number(im, access.type, 0);
    }
    Value *is_first =
        build_cmpi(&im->b, CMPI_EQ, pointer.selector, air_root_number(im, pointer.roots.at[0]));
    RefList choices[] = {{pointer.roots.at, 1, 0},
                         {pointer.roots.at + 1, pointer.roots.count - 1, 0}};
    Builder outer = im->b;
    Block *blocks[2];
    Value *results[2];
    for (int side = 0; side < 2; side++) {
        air_enter_new_block(im);
        blocks[side] = im->b.block;
        pointer.roots = choices[side];
        results[side] = air_access(im, pointer, access);
    }
    im->b = outer;
    Op *op = air_build_if(im, is_first, blocks[0], (ValueList){&results[0], !is_store, 0},
                          blocks[1], (ValueList){&results[1], !is_store, 0});
    return is_store ? NULL : op_result(op, 0);
}

/* `type` with whole bytes, which is how LLVM stores a bool. */
static const Type *padded(Importer *im, const Type *type) {
    if (type_lane(type)->width % 8 == 0)
        return type;
    if (type->kind == TYPE_VECTOR)
        air_refuse(im, NULL, "vectors of bits in memory are not supported");
    return type_shaped_like(type, type_int(im->ctx, (int)round_up(type_lane(type)->width, 8)));
}

/* What to move instead, so that each lane is aligned to its own size. */
static const Type *aligned(Importer *im, const Type *type, uint64_t alignment) {
    uint64_t size = (uint64_t)type_lane(type)->width / 8;
    if (alignment >= size && !(size & (size - 1)))
        return type;
    int piece = piece_bytes(alignment, size);
    return type_vector(type_int(im->ctx, 8 * piece),
                       INTS(type_element_count(type) * (int64_t)size / piece));
}

/* Loads into the parts from `*next` on, or stores them, and moves past them. */
static void transfer(Importer *im, Pointer at, LLVMTypeRef type, uint64_t alignment, bool is_store,
                     Value ***next) {
    const Type *plain = air_type(im, type);
    for (unsigned i = 0; !plain && i < air_member_count(type); i++) {
        uint64_t offset = member_offset(im, type, i);
        Pointer member = at;
        member.offset = air_with(im, OP_ADDI, at.offset, (int64_t)offset);
        transfer(im, member, air_member_type(type, i),
                 UINT64_C(1) << __builtin_ctzll(alignment | offset), is_store, next);
    }
    if (!plain)
        return;
    Value **part = (*next)++;
    const Type *whole = padded(im, plain), *moved = aligned(im, whole, alignment);
    if (is_store) {
        Value *value = air_bitcast(im, air_resize(im, *part, whole, false), moved);
        air_access(
            im, at,
            (MemoryAccess){.kind = OP_MEMREF_STORE, .type = moved, .operands = VALUES(value)});
    } else {
        Value *value = air_access(im, at, (MemoryAccess){.kind = OP_MEMREF_LOAD, .type = moved});
        *part = air_resize(im, air_bitcast(im, value, whole), plain, false);
    }
}

ValueList air_load_value(Importer *im, Pointer from, LLVMTypeRef type, unsigned alignment) {
    ValueList parts = {.count = air_part_types(im, type).count};
    parts.at = NEW_ARRAY(im->ctx, Value *, parts.count);
    transfer(im, from, type, alignment, false, &(Value **){parts.at});
    return parts;
}

void air_store_value(Importer *im, Pointer to, LLVMTypeRef type, unsigned alignment,
                     Value **parts) {
    transfer(im, to, type, alignment, true, &parts);
}

static uint64_t argument_alignment(LLVMValueRef call, unsigned argument) {
    unsigned kind = LLVMGetEnumAttributeKindForName("align", strlen("align"));
    LLVMAttributeRef given = LLVMGetCallSiteEnumAttribute(call, argument + 1, kind);
    return given ? LLVMGetEnumAttributeValue(given) : 1;
}

void air_fill_or_copy(Importer *im, LLVMValueRef call) {
    enum { TO, FROM, SIZE };
    LLVMValueRef from = LLVMGetOperand(call, FROM);
    bool is_copy = air_is_pointer(from);
    Value *size = air_operand(im, call, SIZE);
    int64_t known = 1;
    bool is_known = value_constant_int(size, &known);
    int piece =
        piece_bytes(argument_alignment(call, TO) | (is_copy ? argument_alignment(call, FROM) : 0),
                    (uint64_t)known);
    const Type *type = type_int(im->ctx, 8 * piece);
    Value *limit =
        is_known ? air_index(im, known) : air_resize(im, size, type_index(im->ctx), false);
    Value *first = air_index(im, 0);
    Value *at = air_enter_for(im, first, limit, air_index(im, piece), NO_VALUES);
    Value *value;
    if (is_copy) {
        Pointer source = air_pointer(im, from);
        source.offset = build_binary(&im->b, OP_ADDI, source.offset, at);
        value = air_access(im, source, (MemoryAccess){.kind = OP_MEMREF_LOAD, .type = type});
    } else {
        value = air_with(im, OP_MULI, air_resize(im, air_value(im, from), type, false), 0x01010101);
    }
    Pointer to = air_pointer(im, LLVMGetOperand(call, TO));
    to.offset = build_binary(&im->b, OP_ADDI, to.offset, at);
    air_access(im, to,
               (MemoryAccess){.kind = OP_MEMREF_STORE, .type = type, .operands = VALUES(value)});
    builder_leave(&im->b);
}
