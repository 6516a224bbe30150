/* ir/affine.c: between ops that hold a map and operands, and expressions over values. */
#include "ir/affine.h"

/* How many definitions one question may look through: chains in the input can be of any length. */
enum { COMPOSE_BUDGET = 16, VALIDITY_BUDGET = 1000 };

static int count_terms(Aff a) {
    int count = a.count;
    for (int i = 0; i < a.count; i++)
        if (a.terms[i].lhs)
            count += count_terms(*a.terms[i].lhs) + count_terms(*a.terms[i].rhs);
    return count;
}

/* A symbol may turn out to be such a number, and fault; written into a map, it would be invalid. */
static bool has_divisor_under_one(Aff a) {
    for (const AffTerm *t = a.terms; a.count && t < a.terms + a.count; t++)
        if (t->lhs && ((t->kind != ATOM_PRODUCT && aff_is_const(*t->rhs) && t->rhs->constant < 1) ||
                       has_divisor_under_one(*t->lhs) || has_divisor_under_one(*t->rhs)))
            return true;
    return false;
}

static Aff compose(Value *value, int *budget) {
    enum { LARGEST_COMPOSED = 64 };
    int64_t constant;
    if (value_constant_int(value, &constant))
        return aff_const(constant);
    if (!value_is(value, OP_AFFINE_APPLY) || --*budget < 0)
        return aff_var(value);
    const Op *apply = value->op;
    AffList inputs = {0};
    for (int i = 0; i < apply->operand_count; i++)
        LIST_PUSH(apply->ctx, inputs, compose(op_operand(apply, i), budget));
    Aff composed = affmap_apply(apply->ctx, op_attr(apply, "map")->map, inputs).at[0];
    return count_terms(composed) <= LARGEST_COMPOSED && !has_divisor_under_one(composed)
               ? composed
               : aff_var(value);
}

Aff aff_of(Value *value) { return compose(value, &(int){COMPOSE_BUDGET}); }

AffList affs_of(Context *ctx, ValueList values) {
    AffList affs = {0};
    for (int i = 0; i < values.count; i++)
        LIST_PUSH(ctx, affs, aff_of(values.at[i]));
    return affs;
}

void aff_collect_values(Aff a, ValueList *values) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (term->lhs) {
            aff_collect_values(*term->lhs, values);
            aff_collect_values(*term->rhs, values);
        } else if (term->value && value_position(*values, term->value) < 0) {
            LIST_PUSH(a.ctx, *values, term->value);
        }
    }
}

bool aff_uses_any(Aff a, ValueList values) {
    for (int i = 0; i < values.count; i++)
        if (aff_uses(a, values.at[i]))
            return true;
    return false;
}

bool aff_varies_in(Aff a, const Op *scope) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (term->lhs ? aff_varies_in(*term->lhs, scope) || aff_varies_in(*term->rhs, scope)
                      : value_is_inside(term->value, scope))
            return true;
    }
    return false;
}

static bool is_top_level(const Value *value) {
    const Block *block = value_block(value);
    return block && block->region && op_has(block->region->op, ISOLATED);
}

static bool is_symbol(const Value *value, int *budget);

/* A size of a memref made inside a loop is a symbol if the operand that gave it is one. */
static bool is_symbolic_dim(const Op *dim, int *budget) {
    const Value *memref = op_operand(dim, 0);
    int64_t axis;
    if (is_top_level(memref) || !value_constant_int(op_operand(dim, 1), &axis))
        return is_top_level(memref);
    while (value_is(memref, OP_MEMREF_CAST) && op_operand(memref->op, 0)->type->rank != UNRANKED)
        memref = op_operand(memref->op, 0);
    bool is_alloc = value_is(memref, OP_MEMREF_ALLOC), is_view = value_is(memref, OP_MEMREF_VIEW);
    if (!(is_alloc || is_view || value_is(memref, OP_MEMREF_SUBVIEW)) || axis < 0 ||
        axis >= memref->type->rank)
        return false;
    if (memref->type->shape[axis] != DYNAMIC)
        return true;
    IntList segments = op_ints_attr(memref->op, ATTR_SEGMENTS);
    int64_t operand = is_alloc ? 0 : is_view ? 2 : segments.count > 1 ? 1 + segments.at[1] : -1;
    for (int i = 0; i < axis; i++)
        operand += memref->type->shape[i] == DYNAMIC;
    return operand >= 0 && operand < memref->op->operand_count &&
           is_symbol(op_operand(memref->op, (int)operand), budget);
}

static bool is_symbol(const Value *value, int *budget) {
    if (value->type->kind != TYPE_INDEX)
        return false;
    const Op *op = value->op;
    if (is_top_level(value) || !op || --*budget < 0)
        return is_top_level(value);
    if (op->kind == OP_MEMREF_DIM)
        return op->operand_count == 2 && is_symbolic_dim(op, budget);
    int64_t divisor;
    bool valid = op_has(op, PURE) ||
                 (op_has(op, MAY_FAULT) && op_has(op, LANEWISE) && op->operand_count == 2 &&
                  value_constant_int(op_operand(op, 1), &divisor) && divisor > 0);
    for (int i = 0; valid && i < op->operand_count; i++)
        valid = is_symbol(op_operand(op, i), budget);
    return valid;
}

bool value_is_affine_symbol(const Value *value) {
    return is_symbol(value, &(int){VALIDITY_BUDGET});
}

static bool is_dim(const Value *value, int *budget) {
    if (value->type->kind != TYPE_INDEX)
        return false;
    const Op *op = value->op;
    if (!op) {
        const Op *owner = value->block && value->block->region ? value->block->region->op : NULL;
        return is_top_level(value) || iv_loop(value) ||
               (owner && owner->kind == OP_AFFINE_PARALLEL);
    }
    if (is_top_level(value) ||
        (op->kind != OP_AFFINE_APPLY && op->kind != OP_AFFINE_DELINEARIZE_INDEX &&
         op->kind != OP_AFFINE_LINEARIZE_INDEX))
        return value_is_affine_symbol(value);
    bool valid = true; /* past the budget too: the verifier checks each link of a chain */
    for (int i = 0; valid && i < op->operand_count && --*budget > 0; i++)
        valid = is_dim(op_operand(op, i), budget);
    return valid;
}

bool value_is_affine_dim(const Value *value) { return is_dim(value, &(int){4 * COMPOSE_BUDGET}); }

static bool uses_only_symbols(Aff a) {
    ValueList values = {0};
    aff_collect_values(a, &values);
    for (int i = 0; i < values.count; i++)
        if (!value_is_affine_symbol(values.at[i]))
            return false;
    return true;
}

bool aff_is_valid(Aff a) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (!term->lhs ? term->value && !value_is_affine_dim(term->value)
                       : !aff_is_valid(*term->lhs) || !aff_is_valid(*term->rhs))
            return false;
        if (term->lhs && !uses_only_symbols(*term->rhs) &&
            !(term->kind == ATOM_PRODUCT && uses_only_symbols(*term->lhs)))
            return false;
    }
    return true;
}

typedef struct {
    ValueList dims, symbols;
} Binding;

static Aff bind_value(Context *ctx, const AffTerm *variable, void *data) {
    const Binding *binding = data;
    int dim = value_position(binding->dims, variable->value);
    return dim >= 0 ? aff_dim(ctx, dim)
                    : aff_symbol(ctx, value_position(binding->symbols, variable->value));
}

AffMap affmap_bind(Context *ctx, AffList results, ValueList *operands) {
    ValueList values = {0};
    for (int i = 0; i < results.count; i++)
        aff_collect_values(results.at[i], &values);
    Binding binding = {0};
    for (int i = 0; i < values.count; i++) {
        ValueList *group = value_is_affine_symbol(values.at[i]) ? &binding.symbols : &binding.dims;
        LIST_PUSH(ctx, *group, values.at[i]);
    }
    AffMap map = {.dim_count = binding.dims.count, .symbol_count = binding.symbols.count};
    for (int i = 0; i < results.count; i++)
        LIST_PUSH(ctx, map.results, aff_rewrite(results.at[i], bind_value, &binding));
    LIST_APPEND(ctx, *operands, binding.dims);
    LIST_APPEND(ctx, *operands, binding.symbols);
    return map;
}

static AffList apply_attr(const Op *op, const char *name, ValueList operands) {
    return affmap_apply(op->ctx, op_attr(op, name)->map, affs_of(op->ctx, operands));
}

/* How many operands come before those of the map. */
static int leading_operands(const Op *op) {
    return op_has(op, WRITES) ? 2 : op_has(op, READS) ? 1 : 0;
}

AffList op_affs(const Op *op) {
    int first = leading_operands(op);
    return apply_attr(op, "map", op_operand_range(op, first, op->operand_count - first));
}

void op_set_affs(Op *op, AffList affs) {
    ValueList operands = op_operand_range(op, 0, leading_operands(op));
    op_set_attr(op, "map", attr_map(op->ctx, affmap_bind(op->ctx, affs, &operands)));
    op_set_operands(op, operands);
}

bool op_is_affine_access(const Op *op) {
    return op->kind == OP_AFFINE_LOAD || op->kind == OP_AFFINE_STORE ||
           op->kind == OP_AFFINE_VECTOR_LOAD || op->kind == OP_AFFINE_VECTOR_STORE;
}

Value *access_memref(const Op *op) {
    for (int i = 0; i < op->operand_count; i++)
        if (op_operand(op, i)->type->kind == TYPE_MEMREF)
            return op_operand(op, i);
    return NULL;
}

Bounds bounds_between(Context *ctx, Aff lower, Aff upper) {
    Aff *both = arena_copy(ctx, (Aff[]){lower, upper}, 2 * sizeof(Aff));
    return (Bounds){{&both[0], 1, 0}, {&both[1], 1, 0}};
}

Bounds loop_bounds(const Op *loop) {
    AffList lower = apply_attr(loop, "lowerBoundMap", op_segment(loop, 0));
    return (Bounds){lower, apply_attr(loop, "upperBoundMap", op_segment(loop, 1))};
}

void loop_set_bounds(Op *loop, Bounds bounds) {
    Context *ctx = loop->ctx;
    ValueList inits = loop_inits(loop), operands = {0};
    op_set_attr(loop, "lowerBoundMap", attr_map(ctx, affmap_bind(ctx, bounds.lower, &operands)));
    int lower = operands.count;
    op_set_attr(loop, "upperBoundMap", attr_map(ctx, affmap_bind(ctx, bounds.upper, &operands)));
    IntList segments = INTS(lower, operands.count - lower, inits.count);
    op_set_segments(loop, segments);
    LIST_APPEND(ctx, operands, inits);
    op_set_operands(loop, operands);
}

int64_t loop_step(const Op *loop) { return op_int_attr(loop, "step", 1); }

ValueList loop_inits(const Op *loop) {
    return op_operand_range(loop, loop->operand_count - loop->result_count, loop->result_count);
}

ValueList loop_carried(const Op *loop) {
    ValueList args = op_body(loop)->args;
    return (ValueList){args.at + 1, args.count - 1, 0};
}

Op *iv_loop(const Value *value) {
    const Region *region = value->block && !value->index ? value->block->region : NULL;
    return region && region->op->kind == OP_AFFINE_FOR ? region->op : NULL;
}

AffList if_conditions(const Op *op) {
    const AffMap *set = op_attr(op, "condition")->map;
    AffList conditions = apply_attr(op, "condition", op_operands(op));
    for (int i = 0; set->is_equality && i < set->results.count; i++)
        if (set->is_equality[i])
            LIST_PUSH(op->ctx, conditions, aff_scale(conditions.at[i], -1));
    return conditions;
}

void if_set_conditions(Op *op, AffList conditions) {
    ValueList operands = {0};
    AffMap set = affmap_bind(op->ctx, conditions.count ? conditions : AT(aff_const(0)), &operands);
    op_set_attr(op, "condition", attr_set(op->ctx, set));
    op_set_operands(op, operands);
}

static bool has_one_map(const Op *op) {
    return op_is_affine_access(op) || op->kind == OP_AFFINE_PREFETCH ||
           op->kind == OP_AFFINE_APPLY || op->kind == OP_AFFINE_MIN || op->kind == OP_AFFINE_MAX;
}

AffList affs_in(const Op *op) {
    if (op->kind == OP_AFFINE_IF)
        return if_conditions(op);
    if (op->kind != OP_AFFINE_FOR)
        return has_one_map(op) ? op_affs(op) : (AffList){0};
    Bounds bounds = loop_bounds(op);
    LIST_APPEND(op->ctx, bounds.lower, bounds.upper);
    return bounds.lower;
}

void op_compose_affs(Op *op) {
    if (op->kind == OP_AFFINE_FOR)
        loop_set_bounds(op, loop_bounds(op));
    else if (op->kind == OP_AFFINE_IF)
        if_set_conditions(op, if_conditions(op));
    else if (has_one_map(op))
        op_set_affs(op, op_affs(op));
}
