/* codegen/spirv/memory.c: loads, stores and atomics.
 *
 * All memory holds unsigned integers, which are cast on the way in and out. The buffers of a mapped
 * nest are plain addresses. A bound buffer has one variable for each size of access. An array of
 * the kernel's own can have only one type, so it takes that of its narrowest access, and wider
 * values are put together from pieces. */
#include "codegen/spirv/emit.h"

#include <string.h>

enum { MAX_TABLE_UNITS = 65000 }; /* an instruction has fewer than 2^16 words */

typedef struct {
    SpvStorageClass storage;
    const Resource *resource; /* if the host supplies it */
    int unit;                 /* the bytes in one step of an offset */
    Id variables[REG_U64 + 1];
    Reg length; /* of an array, in units */
} Memory;

/* What a memref is. In PhysicalStorageBuffer the offset is the address. */
typedef struct {
    Memory *memory;
    Reg offset;
} Place;

static RegKind kind_of_size(int64_t bytes) { return (RegKind)(REG_U8 + __builtin_ctzll(bytes)); }
static int scalar_size(const Type *type) { return (int)type_byte_size(type_lane(type)); }
static bool is_address(Place p) {
    return p.memory->storage == SpvStorageClassPhysicalStorageBuffer;
}
static bool is_array(Place p) { return p.memory->length.id != 0; }

static void define_place(Emitter *e, const Value *memref, Place place) {
    map_put(e->ctx, &e->values, memref, arena_copy(e->ctx, &place, sizeof place));
}

static void define_memory(Emitter *e, const Value *memref, Memory memory, Reg offset) {
    define_place(e, memref, (Place){arena_copy(e->ctx, &memory, sizeof memory), offset});
}

static void require_buffer_access(Spv *s, RegKind kind) {
    if (kind == REG_U8)
        spv_require(s, SpvCapabilityStorageBuffer8BitAccess, "SPV_KHR_8bit_storage");
    if (kind == REG_U16)
        spv_require(s, SpvCapabilityStorageBuffer16BitAccess, NULL);
}

Id spv_at_address(Spv *s, Reg address, RegKind kind) {
    spv_require(s, SpvCapabilityPhysicalStorageBufferAddresses, "SPV_KHR_physical_storage_buffer");
    require_buffer_access(s, kind);
    Id type = spv_pointer_type(s, SpvStorageClassPhysicalStorageBuffer, spv_type(s, kind));
    return spv_emit(s, SpvOpConvertUToPtr, type, WORDS(address.id));
}

void spv_define_address(Emitter *e, const Value *memref, Reg address) {
    define_memory(e, memref, (Memory){.storage = SpvStorageClassPhysicalStorageBuffer, .unit = 1},
                  address);
}

static int narrowest_access(const Value *memref) {
    int narrowest = sizeof(uint64_t);
    for (const Use *use = memref->uses; use; use = use->next) {
        const Value *typed = use->op->kind == OP_MEMREF_VIEW ? op_result(use->op, 0) : memref;
        narrowest = (int)min64(narrowest, scalar_size(typed->type->element));
    }
    return memref->uses ? narrowest : (int)sizeof(uint32_t);
}

/* `contents` are the constants that it starts with, if any. */
static void define_array(Emitter *e, const Value *memref, Memory array, Words contents) {
    Spv *s = e->s;
    RegKind kind = kind_of_size(array.unit);
    Id type = spv_declare(s, SpvOpTypeArray, 0, WORDS(spv_type(s, kind), array.length.id));
    if (contents.count) {
        Id start = spv_declare_distinct(s, SpvOpConstantComposite, type, contents);
        Id pointer = spv_pointer_type(s, array.storage, type);
        array.variables[kind] =
            spv_declare_distinct(s, SpvOpVariable, pointer, WORDS(array.storage, start));
    } else {
        array.variables[kind] = spv_variable(s, array.storage, type);
    }
    define_memory(e, memref, array, spv_bits(s, REG_U32, 0));
}

static bool define_static_array(Emitter *e, const Op *op) {
    const Value *memref = op_result(op, 0);
    const Type *type = memref->type;
    if (type->rank != 1 || type->shape[0] == DYNAMIC || type->shape[0] > INT32_MAX / 8 ||
        !type_is_scalar(type->element) || type->element->width > 64)
        return false;
    int64_t bytes = type->shape[0] * type_byte_size(type->element);
    Memory array = {.storage =
                        type_is_shared(type) ? SpvStorageClassWorkgroup : SpvStorageClassFunction,
                    .unit = narrowest_access(memref)};
    int64_t units = max64(ceil_div(bytes, array.unit), 1);
    array.length = spv_bits(e->s, REG_U32, (uint64_t)units);
    Words contents = {0};
    if (op->kind == OP_TABLE) {
        if (units > MAX_TABLE_UNITS)
            return false;
        array.storage = SpvStorageClassPrivate;
        const char *data = op_attr(op, "value")->data;
        for (int64_t at = 0; at < units * array.unit; at += array.unit) {
            uint64_t bits = 0;
            memcpy(&bits, data + at, (size_t)min64(array.unit, bytes - at));
            LIST_PUSH(e->ctx, contents, spv_bits(e->s, kind_of_size(array.unit), bits).id);
        }
    }
    define_array(e, memref, array, contents);
    return true;
}

void spv_define_buffer(Emitter *e, const Resource *resource) {
    enum { DEFAULT_SHARED_BYTES = 1024 };
    Spv *s = e->s;
    Memory memory = {.storage = SpvStorageClassStorageBuffer, .resource = resource, .unit = 1};
    if (resource->kind == RESOURCE_BUFFER) {
        define_memory(e, resource->value, memory, spv_bits(s, REG_U32, 0));
        return;
    }
    memory.storage = SpvStorageClassWorkgroup;
    memory.unit = narrowest_access(resource->value);
    Reg bytes = spv_parameter(s, (uint32_t)resource->binding, DEFAULT_SHARED_BYTES);
    Id unit = spv_u32(s, (uint32_t)memory.unit);
    memory.length.kind = REG_U32;
    memory.length.id =
        spv_declare(s, SpvOpSpecConstantOp, spv_type(s, REG_U32), WORDS(SpvOpUDiv, bytes.id, unit));
    define_array(e, resource->value, memory, NO_WORDS);
}

static Id buffer_variable(Emitter *e, Memory *buffer, int size) {
    Spv *s = e->s;
    RegKind kind = kind_of_size(size);
    if (!buffer->variables[kind]) {
        require_buffer_access(s, kind);
        Id array = spv_declare(s, SpvOpTypeRuntimeArray, 0, WORDS(spv_type(s, kind)));
        spv_decorate(s, array, SpvDecorationArrayStride, WORDS((uint32_t)size));
        Id block = spv_block_type(s, WORDS(array), WORDS(0));
        buffer->variables[kind] = spv_bind(e, buffer->resource, buffer->storage, block);
        /* The host may bind one buffer twice, as Metal lets it. */
        spv_decorate(s, buffer->variables[kind], SpvDecorationAliased, NO_WORDS);
        if (!buffer->resource->is_written)
            spv_decorate(s, buffer->variables[kind], SpvDecorationNonWritable, NO_WORDS);
    }
    return buffer->variables[kind];
}

static void note_fault_unless(Emitter *e, Reg is_inside, const Resource *resource) {
    Spv *s = e->s;
    uint64_t fault = resource ? VULKAN_OUTSIDE_ARGUMENT + (uint64_t)resource->value->index
                              : VULKAN_OUTSIDE_ARRAY;
    Reg earlier = spv_get(s, e->fault);
    spv_set(s, e->fault, spv_select(s, is_inside, earlier, spv_bits(s, REG_U32, fault)));
}

/* A pointer to the `size` bytes at this place. In an array that must be its unit. */
static Id point_at(Emitter *e, Place place, int size) {
    Spv *s = e->s;
    Memory *memory = place.memory;
    RegKind kind = kind_of_size(size);
    if (is_address(place))
        return spv_at_address(s, place.offset, kind);
    Id type = spv_pointer_type(s, memory->storage, spv_type(s, kind));
    Reg index = place.offset;
    if (is_array(place)) {
        if (e->shader) { /* Vulkan's robust access protects buffers alone */
            Reg is_inside = spv_binary(s, SpvOpULessThan, index, memory->length);
            if (e->host == HOST_WEFT)
                note_fault_unless(e, is_inside, memory->resource);
            index = spv_select(s, is_inside, index, spv_bits(s, REG_U32, 0));
        }
        return spv_emit(s, SpvOpAccessChain, type, WORDS(memory->variables[kind], index.id));
    }
    Id variable = buffer_variable(e, memory, size);
    index = spv_int_op(s, SpvOpShiftRightLogical, index, __builtin_ctz((unsigned)size));
    if (e->host == HOST_WEFT) {
        Reg length = spv_scalar(s, SpvOpArrayLength, REG_U32, WORDS(variable, 0));
        note_fault_unless(e, spv_binary(s, SpvOpULessThan, index, length), memory->resource);
    }
    return spv_emit(s, SpvOpAccessChain, type, WORDS(variable, spv_u32(s, 0), index.id));
}

static Place advance(Emitter *e, Place place, int bytes) {
    place.offset = spv_int_op(e->s, SpvOpIAdd, place.offset, bytes / place.memory->unit);
    return place;
}

static int piece_size(Place place, int size) { return is_array(place) ? place.memory->unit : size; }

/* The operands of a load or store, with the alignment that a plain address must state. */
static Words with_alignment(Emitter *e, Words operands, Place place, int size) {
    if (is_address(place)) {
        LIST_PUSH(e->ctx, operands, SpvMemoryAccessAlignedMask);
        LIST_PUSH(e->ctx, operands, (uint32_t)size);
    }
    return operands;
}

static Reg load_scalar(Emitter *e, Place place, const Type *type) {
    Spv *s = e->s;
    int size = scalar_size(type), step = piece_size(place, size);
    Reg bits = spv_bits(s, size > 4 ? REG_U64 : REG_U32, 0);
    for (int at = 0; at < size; at += step) {
        Id pointer = point_at(e, advance(e, place, at), step);
        Reg piece = spv_scalar(s, SpvOpLoad, kind_of_size(step),
                               with_alignment(e, WORDS(pointer), place, step));
        piece = spv_resize(s, piece, bits.kind);
        bits =
            spv_binary(s, SpvOpIAdd, bits, spv_int_op(s, SpvOpIMul, piece, INT64_C(1) << 8 * at));
    }
    return spv_from_bits(e, bits, type);
}

static void store_scalar(Emitter *e, Place place, const Type *type, Reg value) {
    Spv *s = e->s;
    int size = scalar_size(type), step = piece_size(place, size);
    Reg bits = spv_to_bits(e, value, type);
    for (int at = 0; at < size; at += step) {
        Reg piece = spv_int_op(s, SpvOpShiftRightLogical, bits, 8 * at);
        piece = spv_resize(s, piece, kind_of_size(step));
        Id pointer = point_at(e, advance(e, place, at), step);
        spv_do(s, SpvOpStore, with_alignment(e, WORDS(pointer, piece.id), place, step));
    }
}

/* Repeats until no other thread has changed the word between the read and the exchange. */
static Reg atomic_float_add(Emitter *e, Id pointer, Id scope, Reg addend) {
    Spv *s = e->s;
    Id relaxed = spv_u32(s, SpvMemorySemanticsMaskNone);
    Local guess = spv_local(s, REG_U32);
    spv_set(s, guess, spv_scalar(s, SpvOpAtomicLoad, REG_U32, WORDS(pointer, scope, relaxed)));
    SpvLoop loop = spv_do_loop(s);
    Reg expected = spv_get(s, guess);
    Reg sum = spv_bitcast(s, spv_binary(s, SpvOpFAdd, spv_bitcast(s, expected), addend));
    Reg found = spv_scalar(s, SpvOpAtomicCompareExchange, REG_U32,
                           WORDS(pointer, scope, relaxed, relaxed, sum.id, expected.id));
    spv_set(s, guess, found);
    spv_end_do_loop(s, &loop, spv_binary(s, SpvOpINotEqual, found, expected));
    return spv_get(s, guess);
}

static bool emit_atomic(Emitter *e, const Op *op, Place place) {
    static const SpvOp updates[] = {
        [UPDATE_ADDI] = SpvOpAtomicIAdd,       [UPDATE_ANDI] = SpvOpAtomicAnd,
        [UPDATE_ASSIGN] = SpvOpAtomicExchange, [UPDATE_MAXS] = SpvOpAtomicSMax,
        [UPDATE_MAXU] = SpvOpAtomicUMax,       [UPDATE_MINS] = SpvOpAtomicSMin,
        [UPDATE_MINU] = SpvOpAtomicUMin,       [UPDATE_ORI] = SpvOpAtomicOr,
        [UPDATE_XORI] = SpvOpAtomicXor,
    };
    Spv *s = e->s;
    const Type *type = op_result(op, 0)->type;
    int64_t kind = op_int_attr(op, "kind", UPDATE_ASSIGN);
    if (type->width != 32 || piece_size(place, 4) != 4 || (kind != UPDATE_ADDF && !updates[kind]))
        return false;
    Id pointer = point_at(e, place, 4);
    Id scope = spv_u32(s, is_array(place) ? SpvScopeWorkgroup : SpvScopeDevice);
    Id relaxed = spv_u32(s, SpvMemorySemanticsMaskNone);
    Reg operand = spv_reg(e, op_operand(op, 0)), old;
    if (op->kind == OP_COMPARE_EXCHANGE)
        old = spv_scalar(
            s, SpvOpAtomicCompareExchange, REG_U32,
            WORDS(pointer, scope, relaxed, relaxed, spv_reg(e, op_operand(op, 1)).id, operand.id));
    else if (kind == UPDATE_ADDF)
        old = atomic_float_add(e, pointer, scope, operand);
    else
        old = spv_scalar(s, updates[kind], REG_U32,
                         WORDS(pointer, scope, relaxed, spv_to_bits(e, operand, type).id));
    spv_set_reg(e, op_result(op, 0), spv_from_bits(e, old, type));
    return true;
}

/* The place that the memref in operand `at` and the subscript after it name. False if the memref is
 * not a plain row or a single value. */
static bool locate(Emitter *e, const Op *op, int at, Place *place) {
    const Type *type = op_operand(op, at)->type;
    if (type->rank > 1 || !type_has_identity_layout(type))
        return false;
    *place = *(const Place *)map_get(&e->values, op_operand(op, at));
    if (!type->rank)
        return true;
    Spv *s = e->s;
    int size = (int)type_byte_size(type->element), unit = place->memory->unit;
    Reg steps = spv_resize(s, spv_reg(e, op_operand(op, at + 1)), place->offset.kind);
    steps = size >= unit
                ? spv_int_op(s, SpvOpIMul, steps, size / unit)
                : spv_int_op(s, SpvOpShiftRightLogical, steps, __builtin_ctz((unsigned)unit));
    place->offset = spv_binary(s, SpvOpIAdd, place->offset, steps);
    return true;
}

static void transfer(Emitter *e, Place place, const Value *value, bool is_store) {
    const Type *type = type_lane(value->type);
    Lanes lanes = is_store ? spv_lanes(e, value) : spv_define(e, value);
    for (int lane = 0; lane < lanes.count; lane++) {
        Place at = advance(e, place, lane * scalar_size(type));
        if (is_store)
            store_scalar(e, at, type, lanes.at[lane]);
        else
            lanes.at[lane] = load_scalar(e, at, type);
    }
}

bool spv_emit_memory(Emitter *e, const Op *op) {
    Place place;
    switch (op->kind) {
    case OP_MEMREF_ALLOCA:
    case OP_TABLE:
        return define_static_array(e, op);
    case OP_MEMREF_VIEW:
        if (!e->shader || !locate(e, op, 0, &place))
            return false;
        define_place(e, op_result(op, 0), place);
        return true;
    case OP_MEMREF_LOAD:
    case OP_VECTOR_LOAD:
        if (!locate(e, op, 0, &place))
            return false;
        transfer(e, place, op_result(op, 0), false);
        return true;
    case OP_MEMREF_STORE:
    case OP_VECTOR_STORE:
        if (!locate(e, op, 1, &place))
            return false;
        transfer(e, place, op_operand(op, 0), true);
        return true;
    case OP_MEMREF_ATOMIC_RMW:
        return locate(e, op, 1, &place) && emit_atomic(e, op, place);
    case OP_COMPARE_EXCHANGE:
        return locate(e, op, 2, &place) && emit_atomic(e, op, place);
    default:
        return false;
    }
}
