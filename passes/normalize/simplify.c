/* passes/normalize/simplify.c: fold, hoist, merge and erase, in one walk forwards and one back.
 *
 *   %d = memref.cast %A : memref<8xf32> to memref<?xf32>
 *   %n = memref.dim %d, %c0                          %s = arith.mulf %x, %x
 *   affine.for %i = 0 to %n {                        affine.for %i = 0 to 8 {
 *     %j = affine.apply (d0) -> (7 - d0) (%i)   =>     affine.store %s, %A[7 - %i]
 *     %s = arith.mulf %x, %x                         }
 *     affine.store %s, %d[%j]
 *   }
 *
 * Every rule keeps the bits of each result and every fault. Only ops that cannot fault are moved,
 * and a load stands in for a later one only if no write and no loop's head lies between them. */
#include "passes/analysis/cost.h"
#include "passes/normalize/normalize.h"

typedef struct {
    Context *ctx;
    const Region *top; /* the function's body */
    Op *prologue_end;  /* the last of the leading ops that need only arguments, or NULL */
    Map in_prologue;
    Map available;   /* from a hash to the latest op that had it */
    uintptr_t epoch; /* changes wherever memory may */
    Map epochs;      /* of loads */
    bool changed;
} Simplifier;

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 29);
}

static uint64_t hash_aff(uint64_t hash, Aff a) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        hash = mix(mix(hash, (uint64_t)term->coeff), term->kind);
        hash = term->lhs ? hash_aff(hash_aff(hash, *term->lhs), *term->rhs)
                         : mix(hash, (uint64_t)term->position);
    }
    return mix(hash, (uint64_t)a.constant);
}

static uint64_t hash_attr(const Attr *attr) {
    uint64_t hash = attr->kind;
    switch (attr->kind) {
    case ATTR_INT:
    case ATTR_FLOAT:
        return mix(hash, attr->bits);
    case ATTR_DENSE:
        for (size_t i = 0; i < attr->size && i < 256; i++)
            hash = mix(hash, ((const unsigned char *)attr->data)[i]);
        return hash;
    case ATTR_SYMBOL:
        for (const char *c = attr->text; *c; c++)
            hash = mix(hash, (unsigned char)*c);
        return hash;
    case ATTR_INTS:
        for (int i = 0; i < attr->ints.count; i++)
            hash = mix(hash, (uint64_t)attr->ints.at[i]);
        return hash;
    case ATTR_MAP:
        for (int i = 0; i < attr->map->results.count; i++)
            hash = hash_aff(hash, attr->map->results.at[i]);
        return hash;
    default:
        return hash;
    }
}

/* No address goes into it, so that the output is the same from run to run. */
static uint64_t hash_op(const Op *op) {
    const Type *type = op_result(op, 0)->type;
    uint64_t hash = mix(mix(op->kind, type->kind), (uint64_t)type_element_count(type));
    hash = mix(mix(hash, type_lane(type)->kind), (uint64_t)type_lane(type)->width);
    for (int i = 0; i < op->operand_count; i++)
        hash = mix(hash, op_operand(op, i)->id);
    for (int i = 0; i < op->attrs.count; i++)
        hash += hash_attr(op->attrs.at[i].value);
    return hash | 1;
}

static const void *as_key(uintptr_t word) {
    return (const void *)word; /* NOLINT(performance-no-int-to-ptr) */
}

static bool same_op(const Op *a, const Op *b) {
    bool same = a->kind == b->kind && a->operand_count == b->operand_count &&
                a->result_count == b->result_count;
    for (int i = 0; same && i < a->operand_count; i++)
        same = op_operand(a, i) == op_operand(b, i);
    for (int i = 0; same && i < a->result_count; i++)
        same = op_result(a, i)->type == op_result(b, i)->type;
    return same && dict_equal(a->attrs, b->attrs);
}

/* For an op that was visited before `op`. */
static bool dominates(const Op *earlier, const Op *op) {
    for (; earlier->block && op && op->block; op = op_parent(op))
        if (op->block == earlier->block ||
            (op->block->region == earlier->block->region && !earlier->block->index))
            return true;
    return false;
}

static void merge_with_earlier(Simplifier *s, Op *op) {
    bool reads = op_has(op, READS);
    if (!op->result_count || op->region_count || op_has(op, WRITES | EFFECTS | ALLOCATES) ||
        !op_has(op, PURE | MAY_FAULT | READS))
        return;
    const void *key = as_key(hash_op(op));
    Op *earlier = map_get(&s->available, key);
    if (earlier && earlier != op && dominates(earlier, op) && same_op(earlier, op) &&
        (!reads || map_get(&s->epochs, earlier) == as_key(s->epoch))) {
        op_replace(op, op_results(earlier));
        s->changed = true;
        return;
    }
    map_put(s->ctx, &s->available, key, op);
    if (reads)
        map_put(s->ctx, &s->epochs, op, as_key(s->epoch));
}

static void move_to_prologue(Simplifier *s, Op *op) {
    Block *entry = s->top->blocks.at[0];
    Op *before = s->prologue_end ? s->prologue_end->next : entry->first;
    s->changed |= before != op;
    op_insert(op, entry, before);
}

/* Hoists an op that needs only values of the function's top level; returns whether to its start. */
static bool hoist(Simplifier *s, Op *op) {
    if (!is_speculatable(op))
        return false;
    bool needs_only_arguments = true;
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = op_operand(op, i);
        if (value_block(operand)->region != s->top)
            return false;
        needs_only_arguments &=
            operand->op ? map_get(&s->in_prologue, operand->op) != NULL : !operand->block->index;
    }
    if (needs_only_arguments) {
        move_to_prologue(s, op);
        return true;
    }
    Op *outermost = op;
    while (outermost->block->region != s->top)
        outermost = op_parent(outermost);
    s->changed |= outermost != op;
    op_move_before(op, outermost);
    return false;
}

static bool is_cheap_and_safe(const Block *block) {
    enum { MOST_OPS = 6 };
    int count = 0;
    for (const Op *op = block->first; op != block->last; op = op->next)
        if (++count > MOST_OPS || !is_speculatable(op))
            return false;
    return !is_costly(block);
}

/* An scf.if that only computes a little becomes selects, which do not hinder vectors. */
static bool convert_to_selects(Op *op) {
    if (op->kind != OP_SCF_IF || !op->result_count || is_reserved(op) ||
        !is_cheap_and_safe(op_block(op, 0)) || !is_cheap_and_safe(op_block(op, 1)) ||
        !has_only_scalar_results(op))
        return false;
    Builder b = builder_before(op);
    ValueList results = move_body(&b, op_block(op, 0));
    ValueList otherwise = move_body(&b, op_block(op, 1));
    for (int i = 0; i < results.count; i++)
        results.at[i] = build_select(&b, op_operand(op, 0), results.at[i], otherwise.at[i]);
    op_replace(op, results);
    return true;
}

static void visit_regions(Simplifier *s, const Op *parent);

static void visit(Simplifier *s, Op *op) {
    if (op->region_count && !op_has(op, ISOLATED)) {
        s->epoch += op->kind != OP_SCF_IF && op->kind != OP_AFFINE_IF;
        visit_regions(s, op);
        s->changed |= convert_to_selects(op);
    }
    s->epoch += op_has(op, WRITES | EFFECTS);
    if (!op->block)
        return;
    bool is_in_prologue = hoist(s, op);
    merge_with_earlier(s, op);
    if (is_in_prologue && op->block) {
        map_put(s->ctx, &s->in_prologue, op, op);
        s->prologue_end = op;
    }
}

static void visit_block(Simplifier *s, const Block *block) {
    for (Op *op = block->first, *next; op && !context_out_of_memory(s->ctx); op = next) {
        Op *visited = op->prev;
        if (fold_arithmetic(op) || fold_shapes(op) || fold_control(op)) {
            s->changed = true;
            next = visited ? visited->next : block->first; /* whatever now stands in its place */
        } else {
            next = op->next;
            visit(s, op);
        }
    }
}

static void visit_regions(Simplifier *s, const Op *parent) {
    for (int r = 0; r < parent->region_count; r++) {
        BlockList blocks = parent->regions[r].blocks;
        for (int i = 0; i < blocks.count; i++) {
            s->epoch += i > 0;
            visit_block(s, blocks.at[i]);
        }
    }
}

bool pass_simplify(const Job *job, Op *func) {
    Simplifier s = {.ctx = job->ctx, .top = &func->regions[0], .epoch = 1};
    trust_reinterpretations(func);
    visit_regions(&s, func);
    return erase_dead_code(job, func) || s.changed;
}
