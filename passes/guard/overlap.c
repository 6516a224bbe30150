/* passes/guard/overlap.c: tests, before a run starts, that what it writes overlaps neither its
 * other arrays nor itself, and that rows are contiguous where the type leaves that open. */
#include "passes/analysis/addresses.h"
#include "passes/analysis/dependence.h"
#include "passes/guard/guard.h"

typedef struct {
    Value *memref;
    bool is_written;
    Addresses at; /* built when first needed */
} Array;
typedef LIST(Array) ArrayList;

static Value *constant(Builder *b, int64_t value) { return build_index(b, aff_const(value)); }

static void measure(Builder *b, Array *array) {
    if (!array->at.origin)
        array->at = build_addresses(b, array->memref);
}

static Value *build_identical(Builder *b, const Addresses *x, const Addresses *y) {
    Value *same = build_cmpi(b, CMPI_EQ, x->origin, y->origin);
    for (int i = 0; i < x->strides.count; i++) {
        Value *same_stride = build_cmpi(b, CMPI_EQ, x->strides.at[i], y->strides.at[i]);
        Value *same_size = build_cmpi(b, CMPI_EQ, x->sizes.at[i], y->sizes.at[i]);
        same = build_binary(b, OP_ANDI, same, build_binary(b, OP_ANDI, same_stride, same_size));
    }
    return same;
}

/* No element appears twice if each axis steps past everything that the finer axes reach. */
static void require_distinct_elements(Guard *guard, const Addresses *array) {
    Builder *b = &guard->b;
    Value *zero = constant(b, 0);
    ValueList steps = {0}, reaches = {0};
    for (int i = 0; i < array->strides.count; i++) {
        Value *negated = build_binary(b, OP_SUBI, zero, array->strides.at[i]);
        LIST_PUSH(b->ctx, steps, build_binary(b, OP_MAXSI, array->strides.at[i], negated));
        LIST_PUSH(b->ctx, reaches, build_reach(b, array->sizes.at[i], steps.at[i]));
    }
    for (int i = 0; i < steps.count; i++) {
        Value *finer_reach = zero;
        for (int j = 0; j < steps.count; j++) {
            if (j == i)
                continue;
            Value *is_finer = build_cmpi(b, CMPI_SLE, steps.at[j], steps.at[i]);
            Value *reach = build_select(b, is_finer, reaches.at[j], zero);
            finer_reach = build_binary(b, OP_ADDI, finer_reach, reach);
        }
        Value *clears = build_cmpi(b, CMPI_SGT, steps.at[i], finer_reach);
        Value *is_single = build_cmpi(b, CMPI_SLE, array->sizes.at[i], constant(b, 1));
        guard_require(guard, build_binary(b, OP_ORI, clears, is_single));
    }
}

/* Only a compiled library meets an unknown innermost stride: the JIT knows whether it is 1. */
static void require_contiguous_rows(Guard *guard, Array *array) {
    const Type *type = array->memref->type;
    int64_t strides[MAX_RANK], offset;
    type_strides(type, strides, &offset);
    if (!type->rank || strides[type->rank - 1] != DYNAMIC || array->memref->op ||
        guard->job->sees_arguments)
        return;
    for (int i = 0; i < type->rank; i++)
        if (strides[i] == 1)
            return;
    measure(&guard->b, array);
    Value *one = constant(&guard->b, 1);
    guard_require(guard, build_cmpi(&guard->b, CMPI_EQ, LIST_LAST(array->at.strides), one));
    strides[type->rank - 1] = 1;
    map_put(type->ctx, &guard->narrowed, array->memref, type_with_strides(type, strides, offset));
}

/* True if the loops would be just as free to move were the two one array. */
static bool suits_update_in_place(const Guard *guard, const Array *output, const Array *input) {
    const Type *a = output->memref->type, *b = input->memref->type;
    if (input->is_written || map_get(&guard->buffer_of, input->memref) || a->rank != b->rank ||
        a->element != b->element)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (a->shape[i] != b->shape[i] && a->shape[i] != DYNAMIC && b->shape[i] != DYNAMIC)
            return false;
    /* Arrays whose rows run differently are not one array. */
    int64_t strides_a[MAX_RANK], strides_b[MAX_RANK], offset;
    type_strides(a, strides_a, &offset);
    type_strides(b, strides_b, &offset);
    for (int i = 0; i < a->rank; i++)
        if ((strides_a[i] == 1) != (strides_b[i] == 1) && a->shape[i] != 1 && b->shape[i] != 1 &&
            (i < a->rank - 1 || (strides_a[i] != DYNAMIC && strides_b[i] != DYNAMIC)))
            return false;
    AccessList all = guard->accesses;
    bool share_a_loop = false;
    for (const Access *write = all.at; write < all.at + all.count; write++) {
        if (!write->is_write || write->memref != output->memref)
            continue;
        for (const Access *read = all.at; read < all.at + all.count; read++) {
            if (read->memref != input->memref)
                continue;
            /* Loops that would read back their own output were not written for it. */
            bool reads_back = common_depth(write, read) > 0 && write->position < read->position &&
                              affs_equal(write->subscripts, read->subscripts);
            if (reads_back || !meet_within_iteration(write, read))
                return false;
            share_a_loop |= common_depth(write, read) > 0;
        }
    }
    return share_a_loop;
}

static void require_no_overlap(Guard *guard, Array *output, Array *other, int number) {
    Builder *b = &guard->b;
    measure(b, output);
    measure(b, other);
    Value *harmless = build_disjoint(b, &output->at, &other->at);
    if (suits_update_in_place(guard, output, other)) {
        harmless = build_binary(b, OP_ORI, harmless, build_identical(b, &output->at, &other->at));
        map_put(b->ctx, &guard->buffer_of, output->memref, attr_i64(b->ctx, number));
        map_put(b->ctx, &guard->buffer_of, other->memref, attr_i64(b->ctx, number));
    }
    guard_require(guard, harmless);
}

static ArrayList collect_arrays(const Guard *guard) {
    ArrayList arrays = {0};
    for (int i = 0; i < guard->accesses.count; i++) {
        const Access *access = &guard->accesses.at[i];
        if (guard_owns(guard, access->memref))
            continue;
        int at = 0;
        while (at < arrays.count && arrays.at[at].memref != access->memref)
            at++;
        if (at == arrays.count)
            LIST_PUSH(guard->b.ctx, arrays, (Array){.memref = access->memref});
        arrays.at[at].is_written |= access->is_write;
    }
    return arrays;
}

void guard_overlap(Guard *guard) {
    ArrayList arrays = collect_arrays(guard);
    for (int i = 0; i < arrays.count; i++) {
        Array *array = &arrays.at[i];
        require_contiguous_rows(guard, array);
        if (!array->is_written)
            continue;
        if (!type_has_identity_layout(array->memref->type)) {
            measure(&guard->b, array);
            require_distinct_elements(guard, &array->at);
        }
        for (int j = 0; j < arrays.count; j++)
            if ((j > i || !arrays.at[j].is_written) &&
                memref_alias(array->memref, arrays.at[j].memref) != ALIAS_NONE)
                require_no_overlap(guard, array, &arrays.at[j], i);
    }
}
