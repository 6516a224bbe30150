/* passes/analysis/access.c: finding accesses, their strides, and what they can overlap. */
#include "passes/analysis/access.h"
#include "passes/pass.h"

bool affs_are_closed(AffList affs, const Op *root) {
    ValueList values = {0};
    for (int i = 0; i < affs.count; i++)
        aff_collect_values(affs.at[i], &values);
    for (int i = 0; i < values.count; i++)
        if (!iv_loop(values.at[i]) && value_is_inside(values.at[i], root))
            return false;
    return true;
}

static void collect(Op *op, const Op *root, OpList loops, AccessList *accesses) {
    Context *ctx = op->ctx;
    for (int i = 0; op_has(op, READS | WRITES) && i < op->operand_count; i++) {
        if (op_operand(op, i)->type->kind != TYPE_MEMREF)
            continue;
        Access access = {op, op_operand(op, i), op_has(op, WRITES), .loops = loops,
                         .position = accesses->count};
        if (op->kind == OP_AFFINE_LOAD || op->kind == OP_AFFINE_STORE) {
            access.subscripts = op_affs(op);
            access.is_affine = affs_are_closed(access.subscripts, root);
        }
        LIST_PUSH(ctx, *accesses, access);
    }
    if (op->kind == OP_AFFINE_FOR) {
        loops.capacity = 0; /* siblings share the outer list */
        LIST_PUSH(ctx, loops, op);
    }
    for (int r = 0; r < op->region_count; r++)
        for (int i = 0; i < op->regions[r].blocks.count; i++)
            FOR_EACH_OP(inner, op->regions[r].blocks.at[i])
                collect(inner, root, loops, accesses);
}

AccessList collect_accesses(Op *root) {
    AccessList accesses = {0};
    collect(root, root, (OpList){0}, &accesses);
    return accesses;
}

bool same_element(const Access *a, const Access *b) {
    return a->is_affine && b->is_affine && a->memref == b->memref &&
           affs_equal(a->subscripts, b->subscripts);
}

Op *ancestor_in(const Block *block, const Op *op) {
    while (op && op->block != block)
        op = op_parent(op);
    return (Op *)op;
}

int common_depth(const Access *a, const Access *b) {
    int depth = 0;
    while (depth < a->loops.count && depth < b->loops.count &&
           a->loops.at[depth] == b->loops.at[depth])
        depth++;
    return depth;
}

int64_t access_stride(const Access *access, const Value *iv) {
    int64_t strides[MAX_RANK], offset, total = 0;
    if (!access->is_affine || !type_strides(access->memref->type, strides, &offset))
        return DYNAMIC;
    for (int i = 0; i < access->subscripts.count; i++) {
        Aff subscript = access->subscripts.at[i];
        int64_t coeff = aff_coeff(subscript, iv), step;
        if (!aff_is_linear_in(subscript, iv) || (coeff && strides[i] == DYNAMIC) ||
            __builtin_mul_overflow(coeff, strides[i], &step) ||
            __builtin_add_overflow(total, step, &total))
            return DYNAMIC;
    }
    return total;
}

const Value *memref_root(const Value *memref) {
    while (memref->op && op_has(memref->op, VIEW))
        memref = op_operand(memref->op, 0);
    return memref;
}

static const Op *function_of_argument(const Value *value) {
    const Block *block = value->block;
    return block && !block->index && block->region->op->kind == OP_FUNC ? block->region->op : NULL;
}

static const Attr *argument_attr(const Value *value, const char *name) {
    const Op *func = function_of_argument(value);
    return func ? func_arg_attr(func, value->index, name) : NULL;
}

static bool is_allocation(const Value *root) { return root->op && op_has(root->op, ALLOCATES); }

/* True if we know where the memory came from, as we do not for what a call or a branch yields. */
static bool has_known_origin(const Value *root) {
    return is_allocation(root) || function_of_argument(root) ||
           value_is(root, OP_MEMREF_GET_GLOBAL);
}

static bool are_distinct(const Value *a, const Value *b) {
    if (a == b || !has_known_origin(a) || !has_known_origin(b))
        return false;
    if (value_is(a, OP_MEMREF_GET_GLOBAL) && value_is(b, OP_MEMREF_GET_GLOBAL))
        return !attr_equal(op_attr(a->op, "name"), op_attr(b->op, "name"));
    const Attr *group_a = argument_attr(a, ATTR_BUFFER), *group_b = argument_attr(b, ATTR_BUFFER);
    return is_allocation(a) || is_allocation(b) || argument_attr(a, ATTR_NOALIAS) ||
           argument_attr(b, ATTR_NOALIAS) || (group_a && group_b && !attr_equal(group_a, group_b));
}

/* True if the two are laid over their roots in the same way. */
static bool are_same_view(const Value *a, const Value *b) {
    if (a->type->rank != b->type->rank) /* as when only one has been split into complex parts */
        return false;
    if (a == b || !a->op || !b->op)
        return a == b ||
               (attr_equal(argument_attr(a, ATTR_BUFFER), argument_attr(b, ATTR_BUFFER)) &&
                argument_attr(a, ATTR_BUFFER));
    return a->op->kind == OP_MEMREF_COLLAPSE_SHAPE && b->op->kind == a->op->kind &&
           dict_equal(a->op->attrs, b->op->attrs) &&
           are_same_view(op_operand(a->op, 0), op_operand(b->op, 0));
}

/* Strides can make one element appear twice, unless the guard has seen that they do not. */
static bool has_distinct_elements(const Value *memref) {
    const Op *func = function_of_argument(memref_root(memref));
    return type_has_identity_layout(memref->type) || (func && op_attr(func, ATTR_IN_BOUNDS));
}

Alias memref_alias(const Value *a, const Value *b) {
    if (are_same_view(a, b))
        return has_distinct_elements(a) ? ALIAS_BY_SUBSCRIPT : ALIAS_UNKNOWN;
    return are_distinct(memref_root(a), memref_root(b)) ? ALIAS_NONE : ALIAS_UNKNOWN;
}

bool op_may_write(const Op *root, const Value *memref, bool or_read) {
    for (const Op *op = root; op; op = op_walk_next(op, root)) {
        if (op_has(op, EFFECTS))
            return true;
        for (int i = 0; op_has(op, WRITES | (or_read ? READS : 0)) && i < op->operand_count; i++)
            if (op_operand(op, i)->type->kind == TYPE_MEMREF &&
                memref_alias(op_operand(op, i), memref) != ALIAS_NONE)
                return true;
    }
    return false;
}

bool op_reads(const Op *root, const Value *memref) {
    WALK(op, root)
        if (op_has(op, READS) && access_memref(op) &&
            memref_root(access_memref(op)) == memref_root(memref))
            return true;
    return false;
}

bool is_other_element(const Access *fixed, const Access *other) {
    Alias alias = memref_alias(fixed->memref, other->memref);
    if (alias != ALIAS_BY_SUBSCRIPT || !fixed->is_affine || !other->is_affine)
        return alias == ALIAS_NONE;
    Facts facts = facts_in(other->op->block);
    for (int i = 0; i < fixed->subscripts.count; i++) {
        Aff gap = aff_sub(fixed->subscripts.at[i], other->subscripts.at[i]);
        if (facts_prove(facts, aff_plus(gap, -1)) || facts_prove(facts, aff_not(gap)))
            return true;
    }
    return false;
}

bool is_stored_before(const Access *element, const Op *place) {
    for (Op *op = place->prev; op && !op->region_count && !op_has(op, EFFECTS); op = op->prev)
        if (op->kind == OP_AFFINE_STORE && same_element(element, collect_accesses(op).at))
            return true;
    return false;
}

bool elements_exist_either_way(const Op *op) {
    const Op *func = op_enclosing(op, OP_FUNC);
    return op_attr(func, ATTR_IN_BOUNDS) && !op_attr(func, ATTR_UNPROVED);
}
