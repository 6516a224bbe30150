/* passes/gpu/kernel.c: one kernel in the making, what it takes from the host, and its launch. */
#include "passes/gpu/kernel.h"
#include "passes/analysis/addresses.h"

#include <ctype.h>

static const Aff *strides_of(GpuNest *nest, Value *memref) {
    Aff *strides = map_get(&nest->strides, memref);
    if (strides)
        return strides;
    strides = NEW_ARRAY(nest->ctx, Aff, MAX_RANK);
    map_put(nest->ctx, &nest->strides, memref, strides);

    int rank = memref->type->rank;
    int64_t known[MAX_RANK], offset;
    type_strides(memref->type, known, &offset);
    Builder b = builder_at_definition(memref);
    const Op *metadata = NULL;
    for (int i = 0; i < rank; i++) {
        if (known[i] == DYNAMIC && !metadata)
            metadata = build_strided_metadata(&b, memref);
        strides[i] =
            known[i] == DYNAMIC ? aff_var(op_result(metadata, 2 + rank + i)) : aff_const(known[i]);
    }
    return strides;
}

Aff access_offset(GpuNest *nest, const Op *access) {
    const Aff *strides = strides_of(nest, access_memref(access));
    AffList subscripts = access_subscripts(access);
    Aff offset = aff_const(0);
    for (int i = 0; i < subscripts.count; i++)
        offset = aff_add(offset, index_times(&nest->host, subscripts.at[i], strides[i]));
    return offset;
}

Aff memref_address(GpuNest *nest, Value *memref) {
    Value *origin = map_get(&nest->origins, memref);
    if (!origin) {
        Builder b = builder_at_definition(memref);
        origin = build_addresses(&b, memref).origin;
        map_put(nest->ctx, &nest->origins, memref, origin);
    }
    return aff_var(origin);
}

static Builder kernel_entry(const Kernel *k) {
    Builder b = builder_before(op_body(k->func)->first);
    b.loc = k->b.loc;
    return b;
}

Value *kernel_capture(Kernel *k, Value *host) {
    Value *value = map_get(&k->stand_ins, host);
    if (value)
        return value;
    if (value_constant(host)) {
        Builder entry = kernel_entry(k);
        value = build_constant(&entry, value_constant(host));
    } else {
        const Type *type = host->type;
        value = value_create(type->kind == TYPE_MEMREF
                                 ? type_flat_memref(type->element, DYNAMIC, SPACE_DEVICE)
                                 : type);
        LIST_PUSH(k->ctx, k->captured, host);
    }
    map_put(k->ctx, &k->stand_ins, host, value);
    return value;
}

Value *kernel_buffer(Kernel *k, Value *host, bool is_written) {
    if (is_written)
        map_put(k->ctx, &k->written, host, host);
    return kernel_capture(k, host);
}

static Aff capture_variable(Context *ctx, const AffTerm *variable, void *kernel) {
    (void)ctx;
    return aff_of(kernel_capture(kernel, variable->value));
}

Aff kernel_capture_index(Kernel *k, Aff host) { return aff_rewrite(host, capture_variable, k); }

void kernel_require_multiple(Kernel *k, Aff host, int64_t divisor) {
    bool is_known = aff_is(aff_mod(host, divisor), 0);
    for (int i = 0; i < k->multiples.count; i++)
        is_known |= aff_equal(k->multiples.at[i], host) && k->divisors.at[i] == divisor;
    if (is_known)
        return;
    LIST_PUSH(k->ctx, k->multiples, host);
    LIST_PUSH(k->ctx, k->divisors, divisor);
}

Aff kernel_index(Kernel *k, OpKind kind) { return aff_var(build_gpu_index(&k->b, kind, 0)); }
void kernel_barrier(Kernel *k) { build_op(&k->b, OP_GPU_BARRIER, NO_VALUES, NO_TYPES); }

Value *kernel_array(Kernel *k, const Type *element, int64_t size, bool is_shared) {
    Builder entry = kernel_entry(k);
    return build_alloca(&entry, type_flat_memref(element, size, is_shared ? SPACE_SHARED : 0));
}

int access_width(const Type *element, int count) {
    bool is_plain = type_is_scalar(element) && element->width >= 8 &&
                    type_byte_size(element) * 8 == element->width;
    return is_plain ? (int)min64(count, WIDEST_ACCESS / type_byte_size(element)) : 1;
}

static Op *at_lane(Op *op, int lane) {
    op_set_attr(op, "static_position", attr_ints(op->ctx, 64, INTS(lane)));
    return op;
}

ValueList load_elements(Kernel *k, Value *buffer, Aff offset, int count, bool is_wide) {
    Builder *b = &k->b;
    const Type *element = buffer->type->element;
    int width = is_wide ? access_width(element, count) : 1;
    ValueList values = {0};
    for (int first = 0; first < count; first += width) {
        ValueList place = VALUES(buffer, index_value(b, aff_plus(offset, first)));
        if (width == 1) {
            LIST_PUSH(k->ctx, values, build_value(b, OP_MEMREF_LOAD, place, element));
            continue;
        }
        Value *vector = build_value(b, OP_VECTOR_LOAD, place, type_vector(element, INTS(width)));
        for (int lane = 0; lane < width; lane++) {
            Op *extract = build_op(b, OP_VECTOR_EXTRACT, VALUES(vector), TYPES(element));
            LIST_PUSH(k->ctx, values, op_result(at_lane(extract, lane), 0));
        }
    }
    return values;
}

void store_elements(Kernel *k, ValueList values, Value *buffer, Aff offset, bool is_wide) {
    Builder *b = &k->b;
    const Type *element = buffer->type->element;
    int width = is_wide ? access_width(element, values.count) : 1;
    for (int first = 0; first < values.count; first += width) {
        Value *stored = values.at[first];
        if (width > 1)
            stored =
                build_value(b, OP_VECTOR_FROM_ELEMENTS, (ValueList){values.at + first, width, 0},
                            type_vector(element, INTS(width)));
        Value *index = index_value(b, aff_plus(offset, first));
        build_op(b, width > 1 ? OP_VECTOR_STORE : OP_MEMREF_STORE, VALUES(stored, buffer, index),
                 NO_TYPES);
    }
}

/* Nothing in a kernel faults, so unlike on the host an unused load or division can go. */
static void erase_unused(Block *block) {
    for (Op *op = block->last->prev, *before; op; op = before) {
        before = op->prev;
        if (!op_is_used(op) && !(op_effects(op) & (WRITES | EFFECTS))) {
            op_erase(op);
            continue;
        }
        for (int i = 0; i < op->region_count; i++)
            if (op_block(op, i))
                erase_unused(op_block(op, i));
    }
}

/* A name that PTX accepts. */
static const char *kernel_name(const GpuNest *nest, const char *role) {
    const char *host = symbol_name(op_enclosing(nest->root, OP_FUNC));
    char *name = (char *)arena_format(nest->ctx, "%s_%.64s", role, host);
    for (char *c = name; *c; c++)
        if (!isascii(*c) || !isalnum((unsigned char)*c))
            *c = '_';
    return name;
}

static Kernel build_version(GpuNest *nest, const Launch *launch, bool is_wide) {
    Op *func = build_kernel(op_enclosing(nest->root, OP_MODULE), kernel_name(nest, launch->role),
                            NO_TYPES, INTS(launch->threads, 1, 1), nest->root->loc);
    if (launch->resident_blocks)
        op_set_attr(func, ATTR_RESIDENT_BLOCKS, attr_i64(nest->ctx, launch->resident_blocks));
    Kernel k = {.nest = nest,
                .ctx = nest->ctx,
                .b = builder_in(op_body(func)),
                .func = func,
                .threads = launch->threads,
                .is_wide = is_wide};
    launch->body(&k, launch->data);
    erase_unused(op_body(func));
    return k;
}

/* Turns the stand-ins for buffers, or for scalars, into arguments. Returns the host's values. */
static ValueList add_arguments(Kernel *k, bool buffers) {
    ValueList passed = {0};
    for (int i = 0; i < k->captured.count; i++) {
        Value *host = k->captured.at[i], *stand_in = map_get(&k->stand_ins, host);
        if (!stand_in->uses || (host->type->kind == TYPE_MEMREF) != buffers)
            continue;
        Value *arg = block_add_arg(op_body(k->func), stand_in->type);
        arg->name = host->name;
        value_replace_uses(stand_in, arg);
        LIST_PUSH(k->ctx, passed, host);
    }
    return passed;
}

/* LLVM would move an access to a noalias buffer across a barrier, so one that the kernel both reads
 * and writes is not marked. */
static bool is_unshared(const Kernel *k, ValueList buffers, int index) {
    const Value *buffer = buffers.at[index];
    bool is_written = map_get(&k->written, buffer);
    for (const Use *use = op_body(k->func)->args.at[index]->uses; use; use = use->next)
        if (is_written && op_has(use->op, READS))
            return false;
    for (int i = 0; i < buffers.count; i++)
        if (i != index && (is_written || map_get(&k->written, buffers.at[i])) &&
            memref_alias(buffer, buffers.at[i]) != ALIAS_NONE)
            return false;
    return true;
}

static void emit_launch(Kernel *k, Value *blocks) {
    Builder *host = &k->nest->host;
    ValueList buffers = add_arguments(k, true), args = {0};
    if (buffers.count) {
        IntList written = {0};
        for (int i = 0; i < buffers.count; i++)
            if (map_get(&k->written, buffers.at[i]))
                LIST_PUSH(k->ctx, written, i);
        Op *transfer =
            build_op(host, OP_TO_DEVICE, buffers, value_types(k->ctx, op_body(k->func)->args));
        op_set_attr(transfer, ATTR_WRITTEN, attr_ints(k->ctx, 64, written));
        args = op_results(transfer);
    }
    ValueList scalars = add_arguments(k, false);
    LIST_APPEND(k->ctx, args, scalars);
    func_update_type(k->func, NO_TYPES);
    for (int i = 0; i < buffers.count; i++)
        if (is_unshared(k, buffers, i))
            func_set_arg_attr(k->func, i, ATTR_NOALIAS, attr_unit(k->ctx));
    build_launch(host, k->func, blocks, args);
}

/* The divisors are powers of two. */
static Value *build_requirements(const Kernel *k) {
    Builder *host = &k->nest->host;
    Value *stray_bits = NULL;
    for (int i = 0; i < k->multiples.count; i++) {
        Value *number = index_value(host, k->multiples.at[i]);
        Value *mask = build_int(host, number->type, k->divisors.at[i] - 1);
        Value *bits = build_binary(host, OP_ANDI, number, mask);
        stray_bits = stray_bits ? build_binary(host, OP_ORI, stray_bits, bits) : bits;
    }
    return index_equal(host, aff_var(stray_bits), aff_const(0));
}

void launch_kernel(GpuNest *nest, Launch launch) {
    Builder *host = &nest->host;
    Value *blocks = index_value(host, launch.blocks);
    Kernel wide = build_version(nest, &launch, true);
    if (!wide.multiples.count) {
        emit_launch(&wide, blocks);
        return;
    }
    Kernel narrow = build_version(nest, &launch, false);
    Op *choice = build_scf_if(host, build_requirements(&wide), NO_TYPES, true);
    builder_enter(host, op_block(choice, 0));
    emit_launch(&wide, blocks);
    builder_enter(host, op_block(choice, 1));
    emit_launch(&narrow, blocks);
    builder_leave(host);
}
