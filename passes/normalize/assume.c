/* passes/normalize/assume.c: turning what a rewrite needs into a test before the loops. */
#include "passes/normalize/assume.h"

#include "passes/analysis/access.h"
#include "passes/analysis/addresses.h"

#define ATTR_VERSIONED "weft.versioned"
/* The test itself must not overflow, so it also demands that what it combines is of modest size. */
#define LARGEST_VALUE ((int64_t)1 << 40)
#define LARGEST_FACTOR ((int64_t)1 << 30)
#define LARGEST_TERM 0x1p60

Op *nest_of(const Op *op) {
    const Op *nest = op->kind == OP_SCF_FOR || op->kind == OP_SCF_WHILE ? op : NULL;
    for (; op->kind != OP_FUNC; op = op_parent(op))
        if (op->kind == OP_AFFINE_FOR || op_attr(op, ATTR_VERSIONED))
            nest = op;
    return (Op *)nest;
}

Assumptions assumptions_for(Op *op) {
    bool is_guarded = is_reserved(op_enclosing(op, OP_FUNC));
    return (Assumptions){.scope = is_guarded ? NULL : nest_of(op)};
}

static void add_clause(Assumptions *as, AffList alternatives) {
    AffList open = {0};
    for (int i = 0; i < alternatives.count; i++) {
        Aff a = alternatives.at[i];
        if (is_nonnegative(as->scope, a))
            return;
        if (!is_nonnegative(as->scope, aff_not(a)))
            LIST_PUSH(as->scope->ctx, open, a);
    }
    enum { RECENT = 32 };
    for (int i = 1; i <= as->clauses.count && i <= RECENT; i++)
        if (affs_equal(as->clauses.at[as->clauses.count - i], open))
            return;
    as->is_impossible |= !open.count;
    LIST_PUSH(as->scope->ctx, as->clauses, open);
}

static void demand_within(Assumptions *as, Aff a, int64_t limit) {
    as->is_impossible |= a.constant > limit / 2 || a.constant < -limit / 2;
    a.constant = 0;
    limit /= 2;
    Range range = range_at(as->scope, a);
    if (range.min >= -limit && range.max <= limit)
        return;
    for (int i = 0; i < as->modest.count; i++) {
        if (aff_equal(as->modest.at[i].a, a)) {
            as->modest.at[i].limit = min64(as->modest.at[i].limit, limit);
            return;
        }
    }
    LIST_PUSH(a.ctx, as->modest, (Modesty){a, limit});
}

static void demand_no_overflow(Assumptions *as, Aff a) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        double room = LARGEST_TERM / __builtin_fabs((double)term->coeff);
        if (term->value) {
            demand_within(as, aff_var(term->value), min64(LARGEST_VALUE, (int64_t)(room / 16)));
            continue;
        }
        demand_no_overflow(as, *term->lhs);
        demand_no_overflow(as, *term->rhs);
        bool is_product = term->kind == ATOM_PRODUCT;
        as->is_impossible |= !is_product && (!aff_is_const(*term->rhs) || term->rhs->constant < 1);
        demand_within(as, *term->lhs, is_product ? LARGEST_FACTOR : (int64_t)(room / 16));
        if (is_product)
            demand_within(as, *term->rhs, (int64_t)room / LARGEST_FACTOR);
    }
}

/* True if the term is a remainder, or a quotient that is scaled back up by at most its divisor. */
static bool is_no_larger_than_its_dividend(const AffTerm *term) {
    return term->lhs && term->kind != ATOM_PRODUCT &&
           (term->kind == ATOM_MOD ||
            __builtin_fabs((double)term->coeff) <= (double)term->rhs->constant);
}

void assume_no_overflow(Assumptions *as, Aff bound, int64_t scale) {
    as->is_impossible |= __builtin_fabs((double)bound.constant * (double)scale) > LARGEST_TERM;
    bound = aff_scale(bound, scale);
    for (const AffTerm *term = bound.terms; term < bound.terms + bound.count; term++) {
        ValueList values = {0};
        if (!is_no_larger_than_its_dividend(term))
            aff_collect_values(aff_atom(bound.ctx, term), &values);
        for (int i = 0; i < values.count; i++) {
            if (iv_loop(values.at[i]) || value_is(values.at[i], OP_MEMREF_DIM))
                continue;
            as->is_impossible |= !as->scope || value_is_inside(values.at[i], as->scope);
            if (!as->is_impossible)
                demand_no_overflow(as, aff_scale(aff_var(values.at[i]), term->coeff));
        }
    }
}

static Aff bound_products(Assumptions *as, const Op *at, Aff a);

/* For a product of which one factor varies: the least that factor can be, times the other. */
static Aff bound_product(Assumptions *as, const Op *at, const AffTerm *term) {
    bool is_left = aff_varies_in(*term->lhs, nest_of(at));
    Aff varying = is_left ? *term->lhs : *term->rhs, fixed = is_left ? *term->rhs : *term->lhs;
    varying = bound_products(as, at, aff_scale(varying, term->coeff));
    AffList bounds = facts_lower_bounds(facts_at(at), varying, nest_of(at));
    bounds = prune_extremum(as->scope, OP_AFFINE_MAX, bounds);
    as->is_impossible |= !bounds.count || aff_varies_in(fixed, nest_of(at));
    if (as->is_impossible)
        return aff_const(0);
    assume(as, at, fixed);
    return aff_binary(at->ctx, ATOM_PRODUCT, LIST_LAST(bounds), fixed);
}

/* An expression that is at most `a`, and in which no product varies. */
static Aff bound_products(Assumptions *as, const Op *at, Aff a) {
    Aff bound = a;
    for (int i = 0; i < a.count; i++) {
        Aff term = {.terms = &a.terms[i], .count = 1, .ctx = a.ctx};
        if (a.terms[i].kind == ATOM_PRODUCT && aff_varies_in(term, nest_of(at)))
            bound = aff_add(aff_sub(bound, term), bound_product(as, at, &a.terms[i]));
    }
    return bound;
}

void assume(Assumptions *as, const Op *at, Aff a) {
    AffList parts = spread_extremum(at->ctx, OP_AFFINE_MIN, a);

    for (int i = 0; i < parts.count && !as->is_impossible; i++) {
        if (is_nonnegative(at, parts.at[i]))
            continue;
        as->is_impossible = !as->scope;
        if (as->is_impossible)
            return;
        AffList bounds =
            facts_lower_bounds(facts_at(at), bound_products(as, at, parts.at[i]), nest_of(at));
        bounds = prune_extremum(as->scope, OP_AFFINE_MAX, bounds);
        for (int j = 0; j < bounds.count; j++)
            demand_no_overflow(as, bounds.at[j]);
        add_clause(as, bounds);
    }
}

void assume_in_bounds(Assumptions *as, const Op *at, AffList subscripts, AffList sizes) {
    for (int i = 0; i < subscripts.count; i++) {
        assume(as, at, subscripts.at[i]);
        assume(as, at, aff_plus(aff_sub(sizes.at[i], subscripts.at[i]), -1));
    }
}

static bool is_allocated(const Value *buffer) {
    return buffer->op && op_has(buffer->op, ALLOCATES);
}

/* True for memory that a fresh allocation cannot be: another one, an argument or a global. */
static bool has_known_origin(const Value *buffer) {
    const Block *block = buffer->block;
    return is_allocated(buffer) || value_is(buffer, OP_MEMREF_GET_GLOBAL) ||
           (block && !block->index && block->region->op->kind == OP_FUNC);
}

void assume_disjoint(Assumptions *as, Value *a, Value *b) {
    const Value *x = memref_root(a), *y = memref_root(b);
    if (x != y && (is_allocated(x) || is_allocated(y)) && has_known_origin(x) &&
        has_known_origin(y))
        return;
    int64_t strides[MAX_RANK], offset;
    as->is_impossible |=
        a == b || !as->scope || value_is_inside(a, as->scope) || value_is_inside(b, as->scope) ||
        !type_strides(a->type, strides, &offset) || !type_strides(b->type, strides, &offset);
    LIST_PUSH(a->type->ctx, as->disjoint, a);
    LIST_PUSH(a->type->ctx, as->disjoint, b);
}

/* For a strided array this takes a test, which is cheap if the axes come in the usual order. */
void assume_distinct_elements(Assumptions *as, const Op *at, Value *memref) {
    const Type *type = memref->type;
    if (type_has_identity_layout(type))
        return;
    int64_t strides[MAX_RANK], offset;
    as->is_impossible |= !type_strides(type, strides, &offset);
    AffList given =
        value_is(memref, OP_MEMREF_REINTERPRET_CAST) ? view_strides(memref->op) : (AffList){0};
    AffList sizes = memref_sizes(memref);
    Aff reach = aff_const(0);
    for (int i = type->rank - 1; i >= 0 && !as->is_impossible; i--) {
        Aff stride = given.count ? given.at[i] : aff_const(strides[i]);
        as->is_impossible |= aff_is(stride, DYNAMIC) || !aff_is_valid(reach);
        assume(as, at, aff_plus(aff_sub(stride, reach), -1));
        reach =
            aff_add(reach, aff_binary(at->ctx, ATOM_PRODUCT, aff_plus(sizes.at[i], -1), stride));
    }
}

bool assumptions_are_proved(const Assumptions *as) {
    return !as->is_impossible && !as->clauses.count && !as->modest.count && !as->disjoint.count;
}

static bool continues_run(const Op *earlier, const Op *later) {
    /* A result would stop being a valid symbol for the loops after it. */
    return earlier && later && earlier->kind == OP_AFFINE_FOR && later->kind == OP_AFFINE_FOR &&
           !earlier->result_count;
}

OpList versioned_run(Op *scope) {
    enum { REACH = 16 };
    Op *first = scope;
    int before = 0;
    for (; before < REACH && continues_run(first->prev, first); before++)
        first = first->prev;
    OpList run = {0};
    LIST_PUSH(scope->ctx, run, first);
    while (run.count <= before + REACH && continues_run(LIST_LAST(run), LIST_LAST(run)->next))
        LIST_PUSH(scope->ctx, run, LIST_LAST(run)->next);
    return run;
}

static bool can_be_outlined(OpList run) {
    for (int i = 0; i < run.count; i++)
        WALK(op, run.at[i])
            if (is_checked_reinterpretation(op))
                return false;
    return true;
}

static Op *version(Op *scope) {
    OpList run = versioned_run(scope);
    Op *last = LIST_LAST(run);
    Builder b = builder_before(run.at[0]);
    Value *always = build_int(&b, type_int(b.ctx, 1), 1);
    Op *choice = build_scf_if(&b, always, value_types(b.ctx, op_results(last)), true);
    op_set_attr(choice, ATTR_VERSIONED, attr_unit(b.ctx));
    for (int i = 0; i < last->result_count; i++)
        value_replace_uses(op_result(last, i), op_result(choice, i));
    builder_enter(&b, op_block(choice, 1));
    Map copies = {0};
    OpList written = {0};
    for (int i = 0; i < run.count; i++) {
        LIST_PUSH(b.ctx, written, build_clone(&b, run.at[i], &copies));
        op_move_before(run.at[i], op_body(choice)->last);
    }
    block_set_yield(op_body(choice), op_results(last));
    block_set_yield(b.block, op_results(LIST_LAST(written)));
    const char *name = symbol_name(op_enclosing(choice, OP_FUNC));
    outline_ops(written, arena_format(b.ctx, "%s_as_written", name));
    Op *fallback = op_parent(written.at[0]);
    op_set_attr(fallback, ATTR_FALLBACK, attr_unit(b.ctx));
    Job as_written = {.ctx = b.ctx}; /* the pipeline leaves a fallback alone */
    pass_lower_vector(&as_written, fallback);
    pass_lower_transfer(&as_written, fallback);
    return choice;
}

bool commit_assumptions(const Assumptions *as) {
    if (as->is_impossible || assumptions_are_proved(as))
        return !as->is_impossible;
    if (as->scope->kind != OP_SCF_IF && !can_be_outlined(versioned_run(as->scope)))
        return false;
    Op *choice = as->scope->kind == OP_SCF_IF ? as->scope : version(as->scope);
    Builder b = builder_before(choice);
    Value *holds = op_operand(choice, 0), *zero = build_index(&b, aff_const(0));
    for (int i = 0; i < as->clauses.count; i++) {
        Value *best = build_extremum(&b, OP_AFFINE_MAX, as->clauses.at[i]);
        holds = build_binary(&b, OP_ANDI, holds, build_cmpi(&b, CMPI_SGE, best, zero));
    }
    for (int i = 0; i < as->modest.count; i++) {
        Modesty m = as->modest.at[i];
        Value *shifted = build_index(&b, aff_plus(m.a, m.limit));
        Value *is_modest =
            build_cmpi(&b, CMPI_ULE, shifted, build_index(&b, aff_const(2 * m.limit)));
        holds = build_binary(&b, OP_ANDI, holds, is_modest);
    }
    for (int i = 0; i < as->disjoint.count; i += 2) {
        Addresses x = build_addresses(&b, as->disjoint.at[i]);
        Addresses y = build_addresses(&b, as->disjoint.at[i + 1]);
        holds = build_binary(&b, OP_ANDI, holds, build_disjoint(&b, &x, &y));
    }
    op_set_operand(choice, 0, holds);
    return true;
}
