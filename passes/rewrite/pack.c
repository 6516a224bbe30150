/* passes/rewrite/pack.c: copy an operand that is about to be reused into a buffer laid out in the
 * order in which it will be read.
 *
 *                                               %panel = memref.alloca() : memref<256x16xf32>
 *                                               affine.for %k { affine.for %j {
 *   affine.for %i { affine.for %j {               %panel[%k, %j] = alpha * B[%j, %k] } }
 *     affine.for %k {                     =>    affine.for %i { affine.for %j { affine.for %k {
 *       alpha * B[%j, %k] {weft.pack = 3}         %panel[%k, %j]
 *
 * Arithmetic on the operand alone, such as scaling or widening, moves into the copy. Legal when
 * those loops write nothing that the operand reads. */
#include "passes/analysis/dependence.h"
#include "passes/rewrite/edit.h"

enum { LARGEST_BUFFER = 1 << 24, ROWS_AT_ONCE = 8 };

typedef struct {
    Op *operand;
    OpList loops;     /* those that the buffer serves, outermost first */
    OpList slice;     /* the ops that compute the operand, in order */
    AccessList loads; /* among them */
    OpList axes;      /* the loops that it varies with, in the buffer's order */
    Range *ranges;    /* of each of those */
} Pack;

/* The loops may write other parts of the same array, as in a factorisation. */
static bool may_change(Op *loops, const Op *load) {
    if (!op_may_write(loops, access_memref(load), false))
        return false;
    Nest nest = analyze_nest(loops);
    return is_overwritten(&nest, load, 0);
}

static bool collect_slice(Pack *p, Op *op) {
    for (int i = 0; i < p->slice.count; i++)
        if (p->slice.at[i] == op)
            return true;
    if (op->kind == OP_AFFINE_LOAD) {
        Access load = collect_accesses(op).at[0];
        if (op_attr(op, ATTR_CHECKED) || value_is_inside(load.memref, p->loops.at[0]) ||
            !affs_are_closed(load.subscripts, p->loops.at[0]) || may_change(p->loops.at[0], op))
            return false;
        LIST_PUSH(op->ctx, p->loads, load);
    }
    for (int i = 0; op->kind != OP_AFFINE_LOAD && i < op->operand_count; i++) {
        Value *input = op_operand(op, i);
        if (value_is_inside(input, p->loops.at[0]) && !(input->op && collect_slice(p, input->op)))
            return false;
    }
    LIST_PUSH(op->ctx, p->slice, op);
    return op->kind == OP_AFFINE_LOAD || op_has(op, PURE);
}

static bool varies_with(const Pack *p, const Op *loop) {
    for (int i = 0; i < p->loads.count; i++)
        if (affs_use(p->loads.at[i].subscripts, loop_iv(loop)))
            return true;
    return false;
}

/* Orders loops by how far they move through the source: an outer axis, then a longer step. */
static double source_reach(const Pack *p, const Op *loop) {
    AffList subscripts = p->loads.at[0].subscripts;
    double reach = 0;
    for (int i = 0; i < subscripts.count; i++)
        reach =
            reach * 0x1p24 + aff_magnitude(aff_const(aff_coeff(subscripts.at[i], loop_iv(loop))));
    return reach;
}

static void move_last(OpList list, int index) {
    Op *moved = list.at[index];
    for (; index + 1 < list.count; index++)
        list.at[index] = list.at[index + 1];
    list.at[index] = moved;
}

/* The axes keep the loops' order, but the last is the one that will be read, or else copied, as
 * vectors. */
static void choose_axes(Pack *p) {
    for (int i = 0; i < p->loops.count; i++)
        if (varies_with(p, p->loops.at[i]))
            LIST_PUSH(p->operand->ctx, p->axes, p->loops.at[i]);
    int last = 0;
    for (int i = 1; i < p->axes.count && !op_attr(p->axes.at[last], PLAN_VECTORIZE); i++)
        if (op_attr(p->axes.at[i], PLAN_VECTORIZE) ||
            source_reach(p, p->axes.at[i]) < source_reach(p, p->axes.at[last]))
            last = i;
    if (p->axes.count)
        move_last(p->axes, last);
}

/* True if the original loops read every element that the copy will. */
static bool copy_is_exact(const Pack *p) {
    for (const Op *op = p->operand; op != p->loops.at[0]; op = op_parent(op))
        if (op_parent(op)->kind != OP_AFFINE_FOR)
            return false;
    ValueList ivs = band_ivs(p->loops);
    for (int i = 0; i < p->loops.count; i++) {
        const Op *loop = p->loops.at[i];
        bool is_axis = varies_with(p, loop);
        for (int j = 0; j < i; j++)
            if (bounds_use(loop_bounds(loop), ivs.at[j]) &&
                is_axis != varies_with(p, p->loops.at[j]))
                return false;
        if (!is_axis && facts_trip_count(facts_in(loop->block), loop_bounds(loop)).min < 1)
            return false;
    }
    return true;
}

/* The lanes that the buffer's rows are rounded up to, so that their edges need no mask; or 1. */
static int64_t padding(const Pack *p) {
    const Op *loop = LIST_LAST(p->axes);
    IntList widths = op_ints_attr(loop, PLAN_VECTORIZE);
    bool is_aligned = widths.count == 2 && widths.at[1] > 0 && widths.at[1] <= PAGE_BYTES &&
                      widths.at[0] % widths.at[1] == 0 &&
                      affs_equal(loop_bounds(loop).lower, AT(aff_const(0))) && copy_is_exact(p);
    /* A loop that it bounds would in turn make it start, in the copy, partway through a vector. */
    for (int i = 0; i < p->loops.count; i++)
        is_aligned &= !bounds_use(loop_bounds(p->loops.at[i]), loop_iv(loop));
    return is_aligned ? widths.at[1] : 1;
}

static const Type *buffer_type(Pack *p) {
    Context *ctx = p->operand->ctx;
    const Type *element = p->operand->results->type;
    Facts facts = facts_in(p->operand->block);
    IntList shape = {NEW_ARRAY(ctx, int64_t, p->axes.count), p->axes.count, 0};
    p->ranges = NEW_ARRAY(ctx, Range, p->axes.count);
    int64_t bytes = type_byte_size(element);
    for (int i = p->axes.count - 1; i >= 0; i--) {
        Range range = p->ranges[i] = facts_range(facts, aff_var(loop_iv(p->axes.at[i])));
        if (range.min < -LARGEST_BUFFER || range.max > LARGEST_BUFFER || range.max < range.min)
            return NULL;
        shape.at[i] = round_up(range.max - range.min + 1, i == p->axes.count - 1 ? padding(p) : 1);
        /* Rows or panels a whole number of pages apart would fight for the same cache sets. */
        if (i == 1 && bytes * shape.at[i] % PAGE_BYTES == 0 && bytes < PAGE_BYTES)
            shape.at[i] += ceil_div(CACHE_LINE_BYTES, bytes);
        bytes *= shape.at[i];
        if (bytes > LARGEST_BUFFER)
            return NULL;
    }
    return type_memref(element, shape);
}

static AffList buffer_subscripts(const Pack *p) {
    AffList subscripts = {0};
    for (int i = 0; i < p->axes.count; i++)
        LIST_PUSH(p->operand->ctx, subscripts,
                  aff_plus(aff_var(loop_iv(p->axes.at[i])), -p->ranges[i].min));
    return subscripts;
}

/* The points to copy: all that will be read, and none outside the buffer or the source. */
static bool copy_domain(const Pack *p, AffList *domain) {
    Context *ctx = p->operand->ctx;
    if (!band_constraints(p->loops, domain))
        return false;
    for (int i = p->loops.count - 1; i >= 0; i--)
        if (!varies_with(p, p->loops.at[i]))
            eliminate(domain, loop_iv(p->loops.at[i]));
    AffList limits = {0};
    for (int i = 0; i < p->axes.count; i++) {
        Aff iv = aff_var(loop_iv(p->axes.at[i]));
        LIST_PUSH(ctx, limits, aff_plus(iv, -p->ranges[i].min));
        LIST_PUSH(ctx, limits, aff_sub(aff_const(p->ranges[i].max), iv));
    }
    Block *entry = op_body(op_enclosing(p->operand, OP_FUNC));
    for (int i = 0; i < p->loads.count && !copy_is_exact(p); i++) {
        const Access *load = &p->loads.at[i];
        if (value_block(load->memref) != entry && type_element_count(load->memref->type) == DYNAMIC)
            return false;
        Builder top =
            load->memref->op ? builder_after(load->memref->op) : builder_before(entry->first);
        for (int axis = 0; axis < load->subscripts.count; axis++) {
            Aff subscript = load->subscripts.at[axis], size = build_dim(&top, load->memref, axis);
            LIST_PUSH(ctx, limits, subscript);
            LIST_PUSH(ctx, limits, aff_not(aff_sub(subscript, size)));
        }
    }
    for (int i = 0; i < limits.count; i++)
        if (!add_linear_constraint(ctx, domain, limits.at[i], band_ivs(p->axes)))
            return false;
    return true;
}

/* The copy walks the source in memory order, but its last loop is the buffer's. */
static ValueList copy_order(const Pack *p) {
    OpList order = {arena_copy(p->operand->ctx, p->axes.at, sizeof(Op *) * (size_t)p->axes.count),
                    p->axes.count, 0};
    for (int unsorted = order.count - 1; unsorted > 0; unsorted--) {
        int nearest = 0;
        for (int i = 1; i < unsorted; i++)
            if (source_reach(p, order.at[i]) <= source_reach(p, order.at[nearest]))
                nearest = i;
        move_last((OpList){order.at, unsorted, 0}, nearest);
    }
    return band_ivs(order);
}

static void mark_copy(const Job *job, const Pack *p, OpList copy) {
    const Attr *width = op_attr(LIST_LAST(p->axes), PLAN_VECTORIZE);
    int64_t lanes = job->target.vector_bytes / type_byte_size(p->operand->results->type);
    Range range = p->ranges[p->axes.count - 1];
    if (!width)
        width = attr_ints(job->ctx, 64, INTS(min64(2 * lanes, range.max - range.min + 1), lanes));
    op_set_attr(LIST_LAST(copy), PLAN_VECTORIZE, width);
    const Access *source = &p->loads.at[0];
    int64_t bytes = type_byte_size(source->memref->type->element);
    ValueList order = copy_order(p);
    if (access_stride(source, LIST_LAST(order)) == 1) {
        /* From beyond L2, several rows at once keep more of their lines in flight. */
        int64_t elements = type_element_count(source->memref->type);
        if (copy.count > 2 && (elements == DYNAMIC || elements > job->target.l2_bytes / bytes))
            op_set_attr(copy.at[copy.count - 3], PLAN_UNROLL, attr_i64(job->ctx, ROWS_AT_ONCE));
    } else if (copy.count > 1 && access_stride(source, order.at[copy.count - 2]) == 1) {
        /* Neighbouring columns are taken together, and transposed. */
        op_set_attr(copy.at[copy.count - 2], PLAN_UNROLL,
                    attr_i64(job->ctx, SHUFFLE_BYTES / bytes));
    }
}

static bool pack(const Job *job, Op *operand) {
    Context *ctx = job->ctx;
    IntList depth = take_ints(operand, PLAN_PACK, 1, INT32_MAX);
    Pack p = {.operand = operand};
    for (Op *loop = op_enclosing(operand, OP_AFFINE_FOR);
         depth.count && is_band_loop(loop) && p.loops.count < depth.at[0];
         loop = op_enclosing(loop, OP_AFFINE_FOR))
        LIST_PUSH(ctx, p.loops, loop);
    for (int i = p.loops.count; i > 1; i--)
        move_last((OpList){p.loops.at, i, 0}, 0);
    if (!p.loops.count || operand->result_count != 1 || !type_is_scalar(operand->results->type) ||
        !collect_slice(&p, operand) || !p.loads.count)
        return false;
    choose_axes(&p);
    const Type *type = p.axes.count && p.axes.count <= MAX_RANK ? buffer_type(&p) : NULL;
    AffList domain = {0};
    if (!type || !copy_domain(&p, &domain))
        return false;

    Builder b = builder_before(p.loops.at[0]);
    b.loc = operand->loc;
    Value *buffer = build_alloca(&b, type);
    buffer->name = "packed";
    op_set_attr(buffer->op, PLAN_PADDED, padding(&p) > 1 ? attr_unit(ctx) : NULL);
    op_set_attr(buffer->op, "alignment", attr_i64(ctx, CACHE_LINE_BYTES));
    Op *when = build_if(&b, (AffList){0}, NO_TYPES, false);
    builder_enter(&b, op_body(when));
    Map copies = {0};
    OpList copy = build_band(&b, &domain, copy_order(&p), &copies);
    if_set_conditions(when, facts_unproved(facts_in(when->block), domain));
    for (int i = 0; i < p.slice.count; i++)
        op_compose_affs(build_clone(&b, p.slice.at[i], &copies));
    AffList subscripts = buffer_subscripts(&p);
    build_store(&b, value_mapped(&copies, operand->results), buffer,
                affs_mapped(ctx, subscripts, &copies));
    mark_copy(job, &p, copy);

    b = builder_before(operand);
    op_replace(operand, VALUES(build_load(&b, buffer, subscripts)));
    for (int i = p.slice.count - 2; i >= 0; i--)
        if (p.slice.at[i]->result_count == 1 && !p.slice.at[i]->results->uses)
            op_erase(p.slice.at[i]);
    return true;
}

bool pass_pack(const Job *job, Op *func) {
    bool changed = false;
    OpList operands = ops_with_attr(func, PLAN_PACK);
    for (int i = 0; i < operands.count; i++)
        changed |= operands.at[i]->block && pack(job, operands.at[i]);
    return changed;
}
