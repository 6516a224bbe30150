/* parser/air/threads.c: the intrinsics by which threads work together: barriers, simd operations
 * and atomics.
 *
 * Metal kernels count on simdgroups of 32 threads, and a Vulkan subgroup may have anything from 4
 * to 128. So a simd operation goes through shared memory instead, and means the same everywhere:
 *
 *   values[thread] = x; present[simdgroup] |= 1 << lane
 *   barrier
 *   the result, from the values of the lanes that are present
 *   barrier
 *   present[simdgroup] &= ~(1 << lane) */
#include "parser/air/import.h"

#include <string.h>

enum { WORD_BYTES = 4, QUAD_WIDTH = 4 };

/* A thread's part in one exchange. All values are i32. */
typedef struct {
    int width;
    Value *lane, *first; /* the thread is first + lane in its threadgroup */
    Value *present;      /* a bit for each lane */
} Exchange;

static Value *word_offset(Importer *im, Value *word) {
    return air_with(im, OP_MULI, air_resize(im, word, type_index(im->ctx), false), WORD_BYTES);
}

static void barrier(Importer *im) { build_op(&im->b, OP_GPU_BARRIER, NO_VALUES, NO_TYPES); }

static Value *access_presence(Importer *im, MemoryAccess access) {
    Value *simdgroup = air_with(im, OP_DIVUI, im->thread_index, SIMD_WIDTH);
    access.type = simdgroup->type;
    return air_access_at(im, im->simd_present, word_offset(im, simdgroup), access);
}

static void toggle_presence(Importer *im) {
    Value *lane = air_with(im, OP_REMUI, im->thread_index, SIMD_WIDTH);
    Value *bit = build_binary(&im->b, OP_SHLI, air_i32(im, 1), lane);
    access_presence(im, (MemoryAccess){.kind = OP_MEMREF_ATOMIC_RMW,
                                       .operands = VALUES(bit),
                                       .update = UPDATE_XORI});
}

/* `x` is a scalar of at most 32 bits. */
static Exchange begin_exchange(Importer *im, Value *x, int width) {
    const Type *i32 = type_int(im->ctx, 32);
    if (!im->simd_values) {
        im->simd_values = air_allocate(im, MAX_GROUP_THREADS * WORD_BYTES, SPACE_SHARED, false);
        im->simd_present = air_allocate(im, MAX_GROUP_THREADS / 8, SPACE_SHARED, true);
    }
    Value *word = air_resize(im, air_bitcast(im, x, type_int(im->ctx, x->type->width)), i32, false);
    air_access_at(im, im->simd_values, word_offset(im, im->thread_index),
                  (MemoryAccess){.kind = OP_MEMREF_STORE, .type = i32, .operands = VALUES(word)});
    toggle_presence(im);
    barrier(im);

    Exchange exchange = {.width = width, .lane = air_with(im, OP_REMUI, im->thread_index, width)};
    exchange.first = build_binary(&im->b, OP_SUBI, im->thread_index, exchange.lane);
    Value *bits = access_presence(im, (MemoryAccess){.kind = OP_MEMREF_LOAD});
    bits = build_binary(&im->b, OP_SHRUI, bits, air_with(im, OP_REMUI, exchange.first, SIMD_WIDTH));
    exchange.present = air_with(im, OP_ANDI, bits, (INT64_C(1) << width) - 1);
    return exchange;
}

static void end_exchange(Importer *im) {
    barrier(im);
    toggle_presence(im);
}

static Value *read_lane(Importer *im, const Exchange *exchange, Value *lane, const Type *type) {
    Value *offset = word_offset(im, build_binary(&im->b, OP_ADDI, exchange->first, lane));
    Value *word = air_access_at(im, im->simd_values, offset,
                                (MemoryAccess){.kind = OP_MEMREF_LOAD, .type = lane->type});
    return air_bitcast(im, air_resize(im, word, type_int(im->ctx, type->width), false), type);
}

/* Combines, in order, the values of the lanes that have a bit in `lanes`. */
static Value *fold_lanes(Importer *im, const Exchange *exchange, Value *lanes, OpKind combiner,
                         Value *start) {
    Value *first = air_i32(im, 0), *limit = air_i32(im, exchange->width);
    Value *lane = air_enter_for(im, first, limit, air_i32(im, 1), VALUES(start));
    Block *body = im->b.block;
    Value *total = body->args.at[1];
    Value *takes_part =
        air_resize(im, build_binary(&im->b, OP_SHRUI, lanes, lane), type_int(im->ctx, 1), false);
    Value *more = build_binary(&im->b, combiner, total, read_lane(im, exchange, lane, start->type));
    block_set_yield(body, VALUES(build_select(&im->b, takes_part, more, total)));
    builder_leave(&im->b);
    return op_result(body->region->op, 0);
}

static OpKind combiner_named(const char *name, const Type *type, bool is_signed) {
    static const struct {
        const char *name;
        OpKind floats, signed_ints, unsigned_ints;
    } combiners[] = {
        {"sum", OP_ADDF, OP_ADDI, OP_ADDI},      {"product", OP_MULF, OP_MULI, OP_MULI},
        {"max", OP_MAXNUMF, OP_MAXSI, OP_MAXUI}, {"min", OP_MINNUMF, OP_MINSI, OP_MINUI},
        {"and", OP_COUNT, OP_ANDI, OP_ANDI},     {"all", OP_COUNT, OP_ANDI, OP_ANDI},
        {"or", OP_COUNT, OP_ORI, OP_ORI},        {"any", OP_COUNT, OP_ORI, OP_ORI},
        {"xor", OP_COUNT, OP_XORI, OP_XORI},
    };
    for (int i = 0; i < COUNT_OF(combiners); i++)
        if (!strcmp(name, combiners[i].name))
            return type_is_float(type) ? combiners[i].floats
                   : is_signed         ? combiners[i].signed_ints
                                       : combiners[i].unsigned_ints;
    return OP_COUNT;
}

/* A reduction or a prefix scan; NULL if `name` is neither. */
static Value *combine(Importer *im, const Exchange *exchange, const char *name, const Type *type,
                      bool is_signed) {
    const char *inclusive = text_after(name, "prefix_inclusive_");
    const char *exclusive = text_after(name, "prefix_exclusive_");
    OpKind combiner = combiner_named(inclusive   ? inclusive
                                     : exclusive ? exclusive
                                                 : name,
                                     type, is_signed);
    if (combiner == OP_COUNT)
        return NULL;
    Value *lanes = exchange->present;
    if (inclusive || exclusive) {
        Value *bound =
            build_binary(&im->b, OP_SHLI, air_i32(im, inclusive ? 2 : 1), exchange->lane);
        lanes = build_binary(&im->b, OP_ANDI, lanes, air_with(im, OP_SUBI, bound, 1));
    }
    Value *start = combiner == OP_ADDF ? air_number(im, type, 0)
                                       : build_constant(&im->b, combiner_identity(combiner, type));
    return fold_lanes(im, exchange, lanes, combiner, start);
}

/* The lane that a shuffle reads; NULL if `name` is no shuffle. */
static Value *source_lane(Importer *im, const Exchange *exchange, const char *name,
                          Value *operand) {
    static const struct {
        const char *name;
        OpKind step;
        bool wraps;
    } shuffles[] = {{"shuffle_xor", OP_XORI, false},
                    {"shuffle_up", OP_SUBI, false},
                    {"shuffle_down", OP_ADDI, false},
                    {"shuffle_rotate_up", OP_SUBI, true},
                    {"shuffle_rotate_down", OP_ADDI, true}};
    if (!strcmp(name, "broadcast_first"))
        return air_unary(im, OP_CTTZ, exchange->present);
    if (!operand || !type_is_integer(operand->type))
        return NULL;
    operand = air_resize(im, operand, exchange->lane->type, false);
    if (!strcmp(name, "shuffle") || !strcmp(name, "broadcast"))
        return air_with(im, OP_REMUI, operand, exchange->width);
    for (int i = 0; i < COUNT_OF(shuffles); i++) {
        if (strcmp(name, shuffles[i].name) != 0)
            continue;
        Value *lane = build_binary(&im->b, shuffles[i].step, exchange->lane, operand);
        if (shuffles[i].wraps)
            return air_with(im, OP_REMUI, lane, exchange->width);
        return build_select(&im->b, air_compare(im, CMPI_ULT, lane, exchange->width), lane,
                            exchange->lane);
    }
    return NULL;
}

/* The operations that ask which lanes are present, or which of them hold `true`. */
static Value *poll_lanes(Importer *im, const Intrinsic *call, const char *name, int width) {
    bool is_ballot = !strcmp(name, "ballot"), is_first = !strcmp(name, "is_first");
    Value *x = is_ballot && call->arguments.count ? call->arguments.at[0] : NULL;
    if (!type_is_integer(call->type) || (is_ballot && (!x || x->type != type_int(im->ctx, 1))) ||
        (!is_ballot && !is_first && strcmp(name, "active_threads_mask") != 0))
        return NULL;
    Value *bit = x ? air_resize(im, x, type_int(im->ctx, 32), false) : air_i32(im, 1);
    bit = build_binary(&im->b, OP_SHLI, bit, air_with(im, OP_REMUI, im->thread_index, width));
    Exchange exchange = begin_exchange(im, bit, width);
    Value *result = exchange.present;
    if (is_ballot)
        result = fold_lanes(im, &exchange, exchange.present, OP_ORI, air_i32(im, 0));
    if (is_first)
        result =
            build_cmpi(&im->b, CMPI_EQ, air_unary(im, OP_CTTZ, exchange.present), exchange.lane);
    end_exchange(im);
    return air_resize(im, result, call->type, false);
}

static Value *exchange_values(Importer *im, const Intrinsic *call, const char *name, int width) {
    Value *x = call->arguments.count ? call->arguments.at[0] : NULL;
    const Type *type = type_lane(call->type);
    if (!x || x->type != call->type || type->width > 32)
        return NULL;
    ValueList results = {0};
    for (int i = 0; i < type_element_count(call->type); i++) {
        Exchange exchange = begin_exchange(im, air_lane(im, x, i), width);
        Value *lane = source_lane(im, &exchange, name,
                                  call->arguments.count > 1 ? call->arguments.at[1] : NULL);
        Value *result = lane ? read_lane(im, &exchange, lane, type)
                             : combine(im, &exchange, name, type, call->is_signed);
        if (!result)
            return NULL;
        end_exchange(im);
        LIST_PUSH(im->ctx, results, result);
    }
    return air_from_lanes(im, results, call->type);
}

bool air_import_simd(Importer *im, const Intrinsic *call) {
    if (!strcmp(call->name, "wg.barrier") || !strcmp(call->name, "simdgroup.barrier")) {
        barrier(im);
        return !LLVMGetFirstUse(call->call);
    }
    const char *of_quad = text_after(call->stem, "quad_");
    const char *name = of_quad ? of_quad : text_after(call->stem, "simd_");
    if (!name || !call->type)
        return false;
    int width = of_quad ? QUAD_WIDTH : SIMD_WIDTH;
    Value *result = poll_lanes(im, call, name, width);
    if (!result)
        result = exchange_values(im, call, name, width);
    if (result)
        air_define(im, call->call, VALUES(result));
    return result != NULL;
}

/* The expected value is in memory, and is replaced by the one that was found. */
static Value *compare_exchange(Importer *im, const Intrinsic *call, Pointer target) {
    enum { EXPECTED = 1, DESIRED };
    const Type *i32 = type_int(im->ctx, 32);
    Value *desired = call->arguments.count > DESIRED ? call->arguments.at[DESIRED] : NULL;
    if (!desired || desired->type != call->type ||
        !air_is_pointer(LLVMGetOperand(call->call, EXPECTED)))
        return NULL;
    Pointer slot = air_pointer(im, LLVMGetOperand(call->call, EXPECTED));
    Value *expected = air_access(im, slot, (MemoryAccess){.kind = OP_MEMREF_LOAD, .type = i32});
    desired = air_bitcast(im, desired, i32);
    Value *found = air_access(im, target,
                              (MemoryAccess){.kind = OP_COMPARE_EXCHANGE,
                                             .type = i32,
                                             .operands = VALUES(expected, desired)});
    air_access(im, slot,
               (MemoryAccess){.kind = OP_MEMREF_STORE, .type = i32, .operands = VALUES(found)});
    return found;
}

static Value *update(Importer *im, const Intrinsic *call, const char *name, Pointer target,
                     const Type *type) {
    static const struct {
        const char *name;
        AtomicUpdate if_signed, if_unsigned;
    } updates[] = {
        {"add.", UPDATE_ADDI, UPDATE_ADDI},       {"sub.", UPDATE_ADDI, UPDATE_ADDI},
        {"and.", UPDATE_ANDI, UPDATE_ANDI},       {"or.", UPDATE_ORI, UPDATE_ORI},
        {"xor.", UPDATE_XORI, UPDATE_XORI},       {"max.", UPDATE_MAXS, UPDATE_MAXU},
        {"min.", UPDATE_MINS, UPDATE_MINU},       {"xchg.", UPDATE_ASSIGN, UPDATE_ASSIGN},
        {"store.", UPDATE_ASSIGN, UPDATE_ASSIGN}, {"load.", UPDATE_ORI, UPDATE_ORI},
    };
    const Type *i32 = type_int(im->ctx, 32);
    int row = 0;
    while (row < COUNT_OF(updates) && !text_after(name, updates[row].name))
        row++;
    bool is_load = text_after(name, "load.") != NULL;
    Value *operand = is_load ? air_number(im, type, 0) : call->arguments.at[1];
    if (row == COUNT_OF(updates) || !operand || operand->type != type)
        return NULL;
    AtomicUpdate kind = call->is_signed ? updates[row].if_signed : updates[row].if_unsigned;
    if (text_after(name, "sub."))
        operand = air_with(im, type == i32 ? OP_MULI : OP_MULF, operand, -1);
    if (type != i32 && kind == UPDATE_ADDI)
        kind = UPDATE_ADDF;
    else if (type != i32 && kind != UPDATE_ASSIGN && !is_load)
        return NULL;
    else
        operand = air_bitcast(im, operand, i32);
    return air_access(im, target,
                      (MemoryAccess){OP_MEMREF_ATOMIC_RMW, operand->type, VALUES(operand), kind});
}

/* Metal's atomics are all relaxed, so the arguments that give the order and scope are ignored. */
bool air_import_atomic(Importer *im, const Intrinsic *call) {
    const char *name = text_after(call->name, "atomic.global.");
    if (!name)
        name = text_after(call->name, "atomic.local.");
    if (!name || call->arguments.count < 2 || !air_is_pointer(LLVMGetOperand(call->call, 0)))
        return false;
    const Value *stored = text_after(name, "store.") ? call->arguments.at[1] : NULL;
    const Type *type = stored && !LLVMGetFirstUse(call->call) ? stored->type : call->type;
    if (!type || !type_is_scalar(type) || type->width != 32)
        return false;
    Pointer target = air_pointer(im, LLVMGetOperand(call->call, 0));
    for (int i = 0; i < target.roots.count; i++)
        if (LLVMGetPointerAddressSpace(LLVMTypeOf(target.roots.at[i])) % 2 == 0)
            return false; /* neither AIR_DEVICE nor AIR_THREADGROUP */
    Value *old = text_after(name, "cmpxchg.") ? compare_exchange(im, call, target)
                                              : update(im, call, name, target, type);
    if (old)
        air_define(im, call->call, VALUES(air_bitcast(im, old, type)));
    return old != NULL;
}
