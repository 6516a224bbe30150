/* passes/lower/large.c: ops on vectors too large for any registers become loops over buffers.
 *
 *   %c = arith.addf %a, %b : vector<64x64xf32>  =>  %C = memref.alloca() : memref<64x64xf32>
 *                                                   affine.for %i, %j {
 *                                                     %C[%i, %j] = %A[%i, %j] + %B[%i, %j]
 *                                                   }
 *
 * Unrolled, they would take seconds to compile; as loops they are fused and planned like any other.
 * Each result has a buffer of its own, so it keeps its value as long as the vector would. Vectors
 * from and for other ops are stored and loaded whole. Terms are combined in the order in which
 * lower-vector combines them, so the bits are the same. */
#include "ir/linalg.h"
#include "passes/lower/rows.h"

enum { LARGEST_UNROLLED = 1024 };

typedef struct {
    Builder b;     /* just before the op that is being lowered */
    Map buffers;   /* from a result that has been lowered to the buffer that holds it */
    OpList loads;  /* which stand for those results */
    ValueList ins; /* the op's operands, with a buffer for each vector that is not uniform */
    Value *mask;   /* the vector.create_mask that limits the op, or NULL */
} Lowering;

static Value *build_buffer(Builder *b, const Type *type) {
    return build_alloca(b, type_memref(type_lane(type), type_shape(type)));
}

/* `operands` end in a buffer, to which its first subscripts are added. */
static Op *build_whole_access(Builder *b, OpKind kind, ValueList operands, TypeList results) {
    Value *zero = build_index(b, aff_const(0));
    for (int i = LIST_LAST(operands)->type->rank; i > 0; i--)
        LIST_PUSH(b->ctx, operands, zero);
    return build_op(b, kind, operands, results);
}

static Value *build_input(Lowering *l, Value *operand) {
    if (operand->type->kind != TYPE_VECTOR)
        return operand;
    const Attr *constant = value_constant(operand);
    if (constant && constant->is_splat)
        return build_constant(&l->b, attr_dense_element(constant, 0));
    Value *buffer = map_get(&l->buffers, operand);
    if (!buffer) {
        buffer = build_buffer(&l->b, operand->type);
        build_whole_access(&l->b, OP_VECTOR_STORE, VALUES(operand, buffer), NO_TYPES);
    }
    return buffer;
}

static void define_result(Lowering *l, Value *result, Value *buffer) {
    OpKind kind = result->type->kind == TYPE_VECTOR ? OP_VECTOR_LOAD : OP_MEMREF_LOAD;
    Op *load = build_whole_access(&l->b, kind, VALUES(buffer), TYPES(result->type));
    buffer->name = result->name;
    value_replace_uses(result, op_result(load, 0));
    map_put(l->b.ctx, &l->buffers, op_result(load, 0), buffer);
    LIST_PUSH(l->b.ctx, l->loads, load);
}

/* A nest, and a builder inside it. */
typedef struct {
    Builder b;
    AffList point;
} Nest;

static Nest build_nest(const Lowering *l, IntList extents) {
    Nest nest = {.b = l->b};
    for (int i = 0; i < extents.count; i++) {
        Aff iv = builder_enter_for(&nest.b, aff_const(extents.at[i]));
        aff_as_value(iv)->name = arena_format(l->b.ctx, "d%d", i);
        LIST_PUSH(l->b.ctx, nest.point, iv);
    }
    return nest;
}

/* Axis i runs along loop loops[i], unless it has only one element. */
static AffList subscripts_of(const Nest *nest, const Value *buffer, IntList loops) {
    AffList subscripts = {0};
    for (int i = 0; i < buffer->type->rank; i++)
        LIST_PUSH(nest->b.ctx, subscripts,
                  buffer->type->shape[i] == 1 ? aff_const(0) : nest->point.at[loops.at[i]]);
    return subscripts;
}

static Value *build_get(Nest *nest, Value *input, IntList loops) {
    return input->type->kind == TYPE_MEMREF
               ? build_load(&nest->b, input, subscripts_of(nest, input, loops))
               : input;
}

static void build_put(Nest *nest, Value *element, Value *buffer, IntList loops) {
    build_store(&nest->b, element, buffer, subscripts_of(nest, buffer, loops));
}

static IntList all_loops(const Nest *nest) { return int_range(nest->b.ctx, 0, nest->point.count); }

static void build_copy(const Lowering *l, Value *input, IntList loops, Value *out) {
    Nest nest = build_nest(l, type_shape(out->type));
    build_put(&nest, build_get(&nest, input, loops), out, all_loops(&nest));
}

/* The condition that the mask, whose axes run along those loops, is on; NULL if there is none. */
static Value *build_is_on(Nest *nest, const Value *mask, IntList loops) {
    Value *condition = NULL;
    for (int i = 0; mask && i < loops.count; i++) {
        Value *position = aff_as_value(nest->point.at[loops.at[i]]);
        Value *is_under = build_cmpi(&nest->b, CMPI_SLT, position, op_operand(mask->op, i));
        condition = build_both(&nest->b, condition, is_under);
    }
    return condition;
}

static void enter_if(Builder *b, Value *condition) {
    if (condition)
        builder_enter(b, op_body(build_scf_if(b, condition, NO_TYPES, false)));
}

/* A nest whose body runs only where the mask is on. */
static Nest build_masked_nest(const Lowering *l, IntList extents) {
    Nest nest = build_nest(l, extents);
    enter_if(&nest.b, build_is_on(&nest, l->mask, all_loops(&nest)));
    return nest;
}

/* Each of these fills `outs`, a buffer for each result. */

static void lower_broadcast(Lowering *l, const Op *op, ValueList outs) {
    int rank = op_operand(op, 0)->type->rank;
    build_copy(l, l->ins.at[0], int_range(op->ctx, outs.at[0]->type->rank - rank, rank),
               outs.at[0]);
}

static void lower_transpose(Lowering *l, const Op *op, ValueList outs) {
    build_copy(l, l->ins.at[0], transposed_axes(op), outs.at[0]);
}

static void lower_lanewise(Lowering *l, const Op *op, ValueList outs) {
    Nest nest = build_nest(l, type_shape(outs.at[0]->type));
    ValueList lanes = {0};
    TypeList types = {0};
    for (int i = 0; i < l->ins.count; i++)
        LIST_PUSH(op->ctx, lanes, build_get(&nest, l->ins.at[i], all_loops(&nest)));
    for (int i = 0; i < outs.count; i++)
        LIST_PUSH(op->ctx, types, outs.at[i]->type->element);
    Op *scalar = build_op(&nest.b, op->kind == OP_VECTOR_FMA ? OP_FMA : op->kind, lanes, types);
    scalar->attrs = (AttrDict){op->attrs.at, op->attrs.count, 0};
    for (int i = 0; i < outs.count; i++)
        build_put(&nest, op_result(scalar, i), outs.at[i], all_loops(&nest));
}

static void build_accumulation(Nest *nest, OpKind combiner, Value *term, Value *out, IntList kept) {
    build_put(nest, build_binary(&nest->b, combiner, build_get(nest, out, kept), term), out, kept);
}

static void lower_reduction(Lowering *l, const Op *op, ValueList outs) {
    Value *out = outs.at[0];
    build_copy(l, l->ins.at[1], int_range(op->ctx, 0, out->type->rank), out);
    Nest nest = build_masked_nest(l, type_shape(op_operand(op, 0)->type));
    build_accumulation(&nest, vector_combiner(op, out->type->element),
                       build_get(&nest, l->ins.at[0], all_loops(&nest)), out, kept_axes(op));
}

static void lower_contract(Lowering *l, const Op *op, ValueList outs) {
    Value *out = outs.at[0], *acc = l->ins.at[2], *factors[2];
    const Type *element = out->type->element;
    IntList axes = int_range(op->ctx, 0, out->type->rank);
    bool is_acc_last = !l->mask && adds_acc_last(op);
    build_copy(l, is_acc_last ? build_float(&l->b, element, 0) : acc, axes, out);

    Nest nest = build_masked_nest(l, contract_extents(op));
    for (int i = 0; i < COUNT_OF(factors); i++) {
        Value *factor = build_get(&nest, l->ins.at[i], contract_loops(op, i));
        factors[i] = build_conversion(&nest.b, factor, element, false);
    }
    Value *term = build_binary(&nest.b, multiplier(element), factors[0], factors[1]);
    build_accumulation(&nest, vector_combiner(op, element), term, out, contract_loops(op, 2));
    if (is_acc_last) {
        nest = build_nest(l, type_shape(out->type));
        build_accumulation(&nest, OP_ADDF, build_get(&nest, acc, axes), out, axes);
    }
}

/* Moves the transfer's indices to the nest's point. Returns the condition that the mask is on there
 * and they are in bounds, or NULL if that goes without saying. */
static Value *locate(Nest *nest, const Op *op, const Transfer *t, const Value *mask) {
    Builder *b = &nest->b;
    IntList in_bounds = op_ints_attr(op, "in_bounds");
    Value *condition = build_is_on(nest, mask, t->axes);
    for (int i = 0; i < t->axes.count; i++) {
        int axis = (int)t->axes.at[i], dim = (int)t->dims.at[axis];
        Value **index = &t->indices.at[dim];
        *index = build_binary(b, OP_ADDI, *index, aff_as_value(nest->point.at[axis]));
        if (in_bounds.count && in_bounds.at[axis])
            continue;
        Value *size = build_index(b, build_dim(b, t->memref, dim));
        condition = build_both(b, condition, build_cmpi(b, CMPI_SLT, *index, size));
    }
    return condition;
}

static void lower_read(Lowering *l, const Op *op, ValueList outs) {
    Transfer t = transfer_of(op);
    Nest nest = build_nest(l, type_shape(t.vector));
    Builder *b = &nest.b;
    Value *condition = locate(&nest, op, &t, l->mask);
    if (condition) {
        Op *choice = build_scf_if(b, condition, TYPES(t.vector->element), true);
        block_set_yield(op_block(choice, 1), op_segment(op, 2));
        builder_enter(b, op_body(choice));
    }
    Value *element = build_memref_load(b, t.memref, t.indices);
    element = condition ? leave_yielding(b, VALUES(element)).at[0] : element;
    build_put(&nest, element, outs.at[0], all_loops(&nest));
}

static void lower_write(Lowering *l, const Op *op, ValueList outs) {
    (void)outs;
    Transfer t = transfer_of(op);
    Nest nest = build_nest(l, type_shape(t.vector));
    Value *element = build_get(&nest, l->ins.at[0], all_loops(&nest));
    enter_if(&nest.b, locate(&nest, op, &t, l->mask));
    build_memref_store(&nest.b, element, t.memref, t.indices);
}

typedef void OpLowering(Lowering *l, const Op *op, ValueList outs);

/* NULL for an op that is left to be unrolled. */
static OpLowering *lowering_of(const Op *op) {
    switch (op->kind) {
    case OP_VECTOR_BROADCAST:
        return lower_broadcast;
    case OP_VECTOR_TRANSPOSE:
        return lower_transpose;
    case OP_VECTOR_MULTI_REDUCTION:
        return lower_reduction;
    case OP_VECTOR_CONTRACT:
        return lower_contract;
    case OP_VECTOR_TRANSFER_READ:
    case OP_VECTOR_TRANSFER_WRITE:
        if (access_memref(op)->type->element->kind == TYPE_VECTOR)
            return NULL;
        return op->result_count ? lower_read : lower_write;
    default:
        return op_has(op, LANEWISE) ? lower_lanewise : NULL;
    }
}

static bool has_large(TypeList types) {
    for (int i = 0; i < types.count; i++)
        if (is_unrolled(types.at[i]) && type_element_count(types.at[i]) > LARGEST_UNROLLED)
            return true;
    return false;
}

static bool is_large(const Op *op) {
    for (int i = 0; i < op->operand_count + op->result_count; i++)
        if (has_large(TYPES(op_value(op, i)->type)))
            return true;
    return false;
}

static Value *own_mask(const Op *op) {
    return op_has(op, READS | WRITES) ? transfer_of(op).mask : NULL;
}

static Value *mask_of(const Op *op) {
    return op_parent(op)->kind == OP_VECTOR_MASK ? op_operand(op_parent(op), 0) : own_mask(op);
}

/* Only a mask that is a box becomes conditions on loop variables. */
static bool can_lower(const Op *op) {
    if (!is_large(op) || !lowering_of(op))
        return false;
    const Value *mask = mask_of(op);
    bool has_no_axis = op_has(op, READS | WRITES) && !transfer_of(op).axes.count;
    return !mask || (value_is(mask, OP_VECTOR_CREATE_MASK) && !has_no_axis);
}

static void lower_large_op(Lowering *l, Op *op) {
    l->mask = mask_of(op);
    if (op_parent(op)->kind == OP_VECTOR_MASK)
        inline_block(op_parent(op), op->block);
    l->b = builder_before(op);
    l->ins = op_operand_range(op, 0, op->operand_count - (own_mask(op) != NULL));
    for (int i = 0; i < l->ins.count; i++)
        l->ins.at[i] = build_input(l, l->ins.at[i]);
    ValueList outs = {0};
    for (int i = 0; i < op->result_count; i++)
        LIST_PUSH(op->ctx, outs, build_buffer(&l->b, op_result(op, i)->type));
    lowering_of(op)(l, op, outs);
    for (int i = 0; i < outs.count; i++)
        define_result(l, op_result(op, i), outs.at[i]);
    op_erase(op);
    if (l->mask && !l->mask->uses)
        op_erase(l->mask->op);
}

bool pass_lower_large(const Job *job, Op *func) {
    /* LLVM takes even longer to store and load such a vector than to pass it. */
    if (has_large(func_type(func)->inputs) || has_large(func_type(func)->results))
        return false;
    OpList ops = {0};
    WALK(op, func)
        if (can_lower(op))
            LIST_PUSH(job->ctx, ops, op);
    Lowering l = {0};
    for (int i = 0; i < ops.count && !context_out_of_memory(job->ctx); i++)
        lower_large_op(&l, ops.at[i]);
    for (int i = 0; i < l.loads.count; i++)
        if (!op_result(l.loads.at[i], 0)->uses)
            op_erase(l.loads.at[i]);
    return ops.count > 0;
}
