/* passes/rewrite/split_vectors.c: hold a vector of three, five, ... registers as that many values.
 *
 *   %x = affine.vector_load %A[%j] : vector<24xf32>   =>   %x0 = ... %A[%j] : vector<8xf32>
 *                                                          %x1 = ... %A[%j + 8], and so on
 *
 * LLVM halves a wide vector until it fits, but takes any other length from block to block one lane
 * at a time. Every lane computes what it did before. */
#include "passes/rewrite/lanes.h"

typedef struct {
    Context *ctx;
    Map parts; /* from a value that has been split to its ValueList */
    OpList replaced;
} Splitter;

/* The largest power of two that divides the length, if that leaves several parts; else 0. */
static int64_t part_length(const Type *type) {
    int64_t length = type->kind == TYPE_VECTOR && type->rank == 1 ? type->shape[0] : 0;
    int64_t part = length & -length;
    return part > 1 && part < length ? part : 0;
}

static int part_count(const Type *type) {
    return part_length(type) ? (int)(type->shape[0] / part_length(type)) : 1;
}

static const Type *part_type(const Type *type) {
    return part_length(type) ? type_vector(type->element, INTS(part_length(type))) : type;
}

static Value *part_of(const Splitter *s, Builder *b, Value *value, int index) {
    const ValueList *parts = map_get(&s->parts, value);
    int64_t length = part_length(value->type);
    if (parts || !length)
        return parts ? parts->at[index] : value;
    return build_vector_shuffle(b, value, value, lane_run(b->ctx, index * length, length));
}

static ValueList flatten(const Splitter *s, Builder *b, ValueList values) {
    ValueList flat = {0};
    for (int i = 0; i < values.count; i++)
        for (int part = 0; part < part_count(values.at[i]->type); part++)
            LIST_PUSH(b->ctx, flat, part_of(s, b, values.at[i], part));
    return flat;
}

/* Hands out `flat` among `values`. One that is not split is simply replaced. */
static void assign(Splitter *s, ValueList values, Value **flat) {
    for (int i = 0; i < values.count; i++) {
        ValueList parts = {flat, part_count(values.at[i]->type), 0};
        flat += parts.count;
        if (parts.count == 1)
            value_replace_uses(values.at[i], parts.at[0]);
        else
            map_put(s->ctx, &s->parts, values.at[i], arena_copy(s->ctx, &parts, sizeof parts));
    }
}

static void split_region_op(Splitter *s, Op *op) {
    Builder b = builder_before(op);
    TypeList types = {0};
    for (int i = 0; i < op->result_count; i++)
        for (int part = 0; part < part_count(op_result(op, i)->type); part++)
            LIST_PUSH(s->ctx, types, part_type(op_result(op, i)->type));
    if (op->kind == OP_AFFINE_FOR) {
        Block *body = op_body(op);
        ValueList old = loop_carried(op);
        body->args = (ValueList){body->args.at, 1, 0};
        for (int i = 0; i < types.count; i++)
            block_add_arg(body, types.at[i]);
        assign(s, old, body->args.at + 1);
    }
    Op *fresh = with_results(op, flatten(s, &b, op_operands(op)), types);
    assign(s, op_results(op), op_results(fresh).at);
    LIST_PUSH(s->ctx, s->replaced, op);
}

/* Moves one part of a contiguous access, or of a mask, along by `offset` lanes. */
static void advance(Op *part, int64_t offset) {
    if (op_is_affine_access(part)) {
        AffList subscripts = op_affs(part);
        LIST_LAST(subscripts) = aff_plus(LIST_LAST(subscripts), offset);
        op_set_affs(part, subscripts);
    } else if (part->kind == OP_CONSTANT) {
        const Attr *scalar = attr_dense_element(op_attr(part, "value"), 0);
        op_set_attr(part, "value", attr_splat(part->results->type, scalar));
    } else if (part->kind == OP_VECTOR_CREATE_MASK || part->kind == OP_VECTOR_MASKEDLOAD ||
               part->kind == OP_VECTOR_MASKEDSTORE) {
        bool is_mask = part->kind == OP_VECTOR_CREATE_MASK;
        int at = is_mask ? 0 : part->operand_count - 3;
        Builder before = builder_before(part);
        Value *amount = build_index(&before, aff_const(is_mask ? -offset : offset));
        op_set_operand(part, at, build_binary(&before, OP_ADDI, op_operand(part, at), amount));
    }
}

/* The type of the vectors that the op works on part by part; NULL if it does not. */
static const Type *partwise_type(const Splitter *s, const Op *op) {
    const Value *memref = access_memref(op);
    if (op_attr(op, ATTR_CHECKED) || op->result_count > 1 || (memref && !memref->type->rank))
        return NULL;
    switch (op->kind) {
    case OP_CONSTANT:
        return op_attr(op, "value")->is_splat ? op->results->type : NULL;
    case OP_VECTOR_BROADCAST:
        return type_is_scalar(op_operand(op, 0)->type) ? op->results->type : NULL;
    case OP_AFFINE_VECTOR_STORE:
        return map_get(&s->parts, op_operand(op, 0)) ? op_operand(op, 0)->type : NULL;
    case OP_VECTOR_MASKEDSTORE:
    case OP_VECTOR_SCATTER:
        return op_operand(op, op->operand_count - 1)->type;
    case OP_AFFINE_VECTOR_LOAD:
    case OP_VECTOR_MASKEDLOAD:
    case OP_VECTOR_GATHER:
    case OP_VECTOR_CREATE_MASK:
        return op->results->type;
    default:
        return op_has(op, LANEWISE) ? op->results->type : NULL;
    }
}

static void split_op(Splitter *s, Op *op, const Type *type) {
    Builder b = builder_before(op);
    ValueList results = {0};
    for (int index = 0; index < part_count(type); index++) {
        ValueList operands = op_operands(op);
        for (int i = 0; i < operands.count; i++)
            operands.at[i] = part_of(s, &b, operands.at[i], index);
        Op *part = build_op(&b, op->kind, operands,
                            op->result_count ? TYPES(part_type(op->results->type)) : NO_TYPES);
        part->attrs = op->attrs;
        advance(part, index * part_length(type));
        LIST_PUSH(s->ctx, results, part->results);
    }
    assign(s, op_results(op), results.at);
    LIST_PUSH(s->ctx, s->replaced, op);
}

/* Any other op gets its operands whole again. */
static void join_operands(const Splitter *s, Op *op) {
    Builder b = builder_before(op);
    for (int i = 0; i < op->operand_count; i++) {
        const ValueList *parts = map_get(&s->parts, op_operand(op, i));
        if (parts)
            op_set_operand(op, i, build_concatenation(&b, *parts));
    }
}

static bool is_splittable_region_op(const Op *op) {
    return op->kind == OP_AFFINE_FOR || op->kind == OP_AFFINE_IF || op->kind == OP_SCF_IF;
}

static void split_block(Splitter *s, const Block *block) {
    FOR_EACH_OP(op, block) {
        const Type *type = op->region_count ? NULL : partwise_type(s, op);
        const Op *holder = op;
        bool has_odd_result = false;
        for (int i = 0; i < op->result_count; i++)
            has_odd_result |= part_length(op_result(op, i)->type) > 0;
        Builder b = builder_before(op);
        if (type && part_length(type)) {
            split_op(s, op, type);
        } else if (has_odd_result && is_splittable_region_op(op)) {
            split_region_op(s, op);
            holder = op->prev;
        } else if (op == block->last && is_splittable_region_op(block->region->op)) {
            op_set_operands(op, flatten(s, &b, op_operands(op)));
        } else {
            join_operands(s, op);
        }
        for (int r = 0; r < holder->region_count && op_block(holder, r); r++)
            split_block(s, op_block(holder, r));
    }
}

bool pass_split_vectors(const Job *job, Op *func) {
    Splitter s = {.ctx = job->ctx};
    if (op_attr(func, ATTR_IN_BOUNDS))
        split_block(&s, op_body(func));
    for (int i = s.replaced.count - 1; i >= 0; i--)
        op_erase(s.replaced.at[i]);
    return s.replaced.count > 0;
}
