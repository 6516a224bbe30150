/* passes/guard/bounds.c: tests, before a run starts, that its affine accesses stay in bounds.
 * For each side of each subscript, the solver gives the sizes under which some iteration crosses
 * it; the guard tests that those do not hold. */
#include "passes/analysis/band.h"
#include "passes/analysis/solver.h"
#include "passes/guard/guard.h"

#include <math.h>

/* Indices under this cannot overflow any sum that a rewrite makes of them. */
#define LARGEST_INDEX 0x1p40

typedef struct {
    Guard *guard;
    Solver solver;
    Map sizes;             /* from a memref to its sizes */
    AffList factors;       /* of products, which must not wrap */
    LIST(AffList) hazards; /* the run is unsafe if all conditions of any one hold */
} Prover;

static bool is_size_or_argument(const Value *value) {
    while (value_is(value, OP_INDEX_CAST))
        value = op_operand(value->op, 0);
    return value_is(value, OP_MEMREF_DIM) ||
           (value->block && value->block->region->op->kind == OP_FUNC);
}

/* An empty array or range leaves next to nothing to do, so it may as well take the slow path, and
 * the fast one can count on every such loop running. */
static void assume_loops_run(Prover *p, const Op *root) {
    Guard *guard = p->guard;
    for (const Op *op = root; op; op = op_walk_next(op, root)) {
        Bounds bounds = op->kind == OP_AFFINE_FOR ? loop_bounds(op) : (Bounds){0};
        if (bounds.lower.count != 1 || bounds.upper.count != 1 || !aff_is(bounds.lower.at[0], 0))
            continue;
        const Value *extent = aff_as_value(bounds.upper.at[0]);
        if (extent && is_size_or_argument(extent) && !affs_use(guard->assumed, extent))
            LIST_PUSH(op->ctx, guard->assumed, aff_plus(bounds.upper.at[0], -1));
    }
}

static Aff size_of(Prover *p, Value *memref, int axis) {
    Context *ctx = p->solver.ctx;
    Aff *sizes = map_get(&p->sizes, memref);
    if (sizes)
        return sizes[axis];
    sizes = NEW_ARRAY(ctx, Aff, memref->type->rank);
    bool is_fresh = memref->op && op_has(memref->op, ALLOCATES);
    for (int i = 0, given = 0; i < memref->type->rank; i++)
        sizes[i] = is_fresh && memref->type->shape[i] == DYNAMIC
                       ? aff_of(op_operand(memref->op, given++))
                       : build_dim(&p->guard->b, memref, i);
    map_put(ctx, &p->sizes, memref, sizes);
    return sizes[axis];
}

static bool is_computed_from_index(const Value *value, int depth) {
    if (value->type->kind == TYPE_INDEX)
        return true;
    for (int i = 0; depth && value->op && !op_has(value->op, READS) && i < value->op->operand_count;
         i++)
        if (is_computed_from_index(op_operand(value->op, i), depth - 1))
            return true;
    return false;
}

/* Collects the iterations in which the access runs. False if a condition that is not affine may be
 * what keeps it in bounds: a guard that ignored it would always fail. */
static bool collect_domain(const Prover *p, const Access *access, AffList *domain) {
    enum { CONDITION_DEPTH = 6 };
    bool is_complete = true;
    for (const Op *op = access->op; op->block != p->guard->b.block; op = op_parent(op)) {
        const Op *parent = op_parent(op);
        AffList constraints = block_constraints(op->block);
        LIST_APPEND(op->ctx, *domain, constraints);
        if (parent->kind == OP_SCF_IF)
            is_complete &= !is_computed_from_index(op_operand(parent, 0), CONDITION_DEPTH);
        else if (parent->kind == OP_AFFINE_IF)
            is_complete &= constraints.count > 0;
    }
    return is_complete;
}

/* True if they differ only in their constants, and `wide` holds whenever `narrow` does. */
static bool covers(AffList wide, AffList narrow) {
    for (int i = 0; wide.count == narrow.count && i < wide.count; i++) {
        Aff moved = narrow.at[i];
        moved.constant = max64(moved.constant, wide.at[i].constant);
        if (!aff_equal(moved, wide.at[i]))
            return false;
    }
    return wide.count == narrow.count;
}

static void add_hazard(Prover *p, AffList hazard) {
    for (AffList *known = p->hazards.at; known < p->hazards.at + p->hazards.count; known++) {
        if (covers(hazard, *known))
            *known = hazard;
        if (covers(*known, hazard))
            return;
    }
    LIST_PUSH(p->solver.ctx, p->hazards, hazard);
}

static void assume(Guard *guard, Aff condition) {
    if (!facts_prove(facts_with((Facts){guard->b.ctx, NULL}, guard->assumed), condition))
        LIST_PUSH(guard->b.ctx, guard->assumed, condition);
}

/* Later passes move and drop index arithmetic freely, so none of it may fault. */
static void assume_divisors_positive(Guard *guard, const Op *root) {
    AffList divisors = {0};
    for (const Op *op = root; op; op = op_walk_next(op, root))
        collect_divisors(op, &divisors);
    for (int i = 0; i < divisors.count; i++)
        assume(guard, aff_plus(divisors.at[i], -1));
}

/* Replaces each loop in `a` by the end of its range that makes `a` greatest (`sign` 1) or least. */
static bool find_extreme(const Access *access, ValueList ivs, int sign, Aff *a) {
    for (int i = ivs.count - 1; i >= 0; i--) {
        Bounds bounds = loop_bounds(access->loops.at[i]);
        bool takes_last = (aff_coeff(*a, ivs.at[i]) > 0) == (sign > 0);
        if (!aff_is_linear_in(*a, ivs.at[i]))
            return false;
        *a = aff_replace(*a, ivs.at[i],
                         takes_last ? aff_plus(bounds.upper.at[0], -1) : bounds.lower.at[0]);
    }
    return true;
}

static void add_factor(Prover *p, Aff factor) {
    for (int i = 0; i < p->factors.count; i++)
        if (aff_equal(p->factors.at[i], factor))
            return;
    LIST_PUSH(p->solver.ctx, p->factors, factor);
}

/* Has the guard test that no product in `a` wraps as the loops run; false if it cannot. */
static bool limit_factors(Prover *p, const Access *access, ValueList ivs, Aff a) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (!term->lhs || !aff_uses_any(aff_atom(a.ctx, term), ivs))
            continue;
        if (!limit_factors(p, access, ivs, *term->lhs) ||
            !limit_factors(p, access, ivs, *term->rhs))
            return false;
        for (int end = 0; term->kind == ATOM_PRODUCT && end < 4; end++) {
            Aff factor = end / 2 ? *term->rhs : *term->lhs;
            if (!find_extreme(access, ivs, end % 2 ? 1 : -1, &factor))
                return false;
            add_factor(p, factor);
        }
    }
    return true;
}

/* A stride known only at run time makes a product that the solver cannot see into. With the stride
 * taken to be positive, the product is at its worst at one end of its loops. */
static Aff at_worst_products(Prover *p, const Access *access, ValueList ivs, Aff inside) {
    Context *ctx = p->solver.ctx;
    Aff worst = inside;
    for (const AffTerm *term = inside.terms; inside.count && term < inside.terms + inside.count;
         term++) {
        if (term->kind != ATOM_PRODUCT ||
            aff_uses_any(*term->lhs, ivs) == aff_uses_any(*term->rhs, ivs))
            continue;
        Aff steps = aff_uses_any(*term->lhs, ivs) ? *term->lhs : *term->rhs;
        Aff stride = aff_uses_any(*term->lhs, ivs) ? *term->rhs : *term->lhs;
        if (!aff_as_value(stride) || !find_extreme(access, ivs, term->coeff > 0 ? -1 : 1, &steps) ||
            !limit_factors(p, access, ivs, aff_atom(ctx, term)))
            continue;
        assume(p->guard, aff_plus(stride, -1));
        Aff change = aff_sub(aff_binary(ctx, ATOM_PRODUCT, steps, stride), aff_atom(ctx, term));
        worst = aff_add(worst, aff_scale(change, term->coeff));
    }
    return worst;
}

static bool has_product(AffList affs) {
    for (int i = 0; i < affs.count; i++)
        for (int j = 0; j < affs.at[i].count; j++)
            if (affs.at[i].terms[j].kind == ATOM_PRODUCT)
                return true;
    return false;
}

/* Arranges for the guard to fail unless `inside` is >= 0 throughout; false if it cannot. */
static bool secure(Prover *p, const Access *access, AffList domain, bool is_complete, Aff inside) {
    Context *ctx = p->solver.ctx;
    Facts outer = facts_with((Facts){ctx, NULL}, p->guard->assumed);
    if (facts_prove(facts_with(outer, domain), inside))
        return true;
    ValueList ivs = band_ivs(access->loops);
    if (!has_product(domain)) /* else a test on the product itself keeps it in bounds */
        inside = at_worst_products(p, access, ivs, inside);
    outer = facts_with((Facts){ctx, NULL}, p->guard->assumed);
    domain.capacity = 0;
    LIST_PUSH(ctx, domain, aff_not(inside));
    AffList hazard;
    if (!solver_project(&p->solver, domain, ivs, &hazard) || facts_refute(outer, hazard))
        return true;
    hazard = facts_unproved(outer, hazard);
    if (hazard.count && is_complete)
        add_hazard(p, hazard);
    return hazard.count && is_complete;
}

static bool follows(const Op *later, const Op *op) {
    while (op && op->next != later)
        op = op->next;
    return op && later;
}

/* True if the memref, or a view of it, may be freed before `place`. `home` defines it. */
static bool may_be_freed_before(const Value *memref, const Block *home, const Op *place) {
    for (const Use *use = memref->uses; use; use = use->next) {
        bool frees = use->op->kind == OP_MEMREF_DEALLOC || use->op->kind == OP_MEMREF_REALLOC;
        if (frees ? !follows(ancestor_in(home, use->op), ancestor_in(home, place))
                  : op_has(use->op, VIEW) && may_be_freed_before(use->op->results, home, place))
            return true;
    }
    return false;
}

/* True if a branch may be all that keeps the access from freed memory. Its check pins it there. */
static bool needs_its_branch(const Prover *p, const Access *access) {
    const Value *root = memref_root(access->memref);
    return ancestor_in(p->guard->b.block, op_enclosing(access->op, OP_SCF_IF)) &&
           may_be_freed_before(root, value_block(root), access->op);
}

static bool secure_access(Prover *p, const Access *access) {
    AffList domain = {0};
    bool is_complete = collect_domain(p, access, &domain);
    bool is_safe = access->is_affine && !needs_its_branch(p, access);
    for (int i = 0; is_safe && i < domain.count; i++)
        is_safe = limit_factors(p, access, band_ivs(access->loops), domain.at[i]);
    for (int axis = 0; is_safe && axis < access->subscripts.count; axis++) {
        Aff subscript = access->subscripts.at[axis];
        Aff room = aff_not(aff_sub(subscript, size_of(p, access->memref, axis)));
        is_safe = secure(p, access, domain, is_complete, subscript) &&
                  secure(p, access, domain, is_complete, room);
    }
    return is_safe;
}

/* The guard computes what the loops may never reach, so it must not fault. A divisor that this
 * changes fails a test of its own. */
static Aff with_positive_divisors(Builder *b, Aff a) {
    Aff sum = aff_const(a.constant);
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        Aff atom = aff_atom(b->ctx, term);
        if (term->lhs) {
            Aff rhs = with_positive_divisors(b, *term->rhs);
            if (term->kind != ATOM_PRODUCT && rhs.count)
                rhs = aff_var(build_extremum(b, OP_AFFINE_MAX, AT(rhs, aff_const(1))));
            atom = aff_binary(b->ctx, term->kind, with_positive_divisors(b, *term->lhs), rhs);
        }
        sum = aff_add(sum, aff_scale(atom, term->coeff));
    }
    return sum;
}

static Value *build_test(Builder *b, Aff nonnegative) {
    Value *value = build_index(b, with_positive_divisors(b, nonnegative));
    Value *zero = build_index(b, aff_const(0));
    return build_cmpi(b, CMPI_SGE, value, zero);
}

typedef struct {
    AffList atoms;
    double magnitude;
    AffList definitions; /* sizes of arrays, and choices of minima and maxima */
    Map extrema;
} Operands;

static void add_choices(Operands *operands, Value *value) {
    if (!is_extremum(value) || map_get(&operands->extrema, value))
        return;
    map_put(value->op->ctx, &operands->extrema, value, value);
    AffList choices = op_affs(value->op);
    LIST_APPEND(value->op->ctx, operands->definitions, choices);
}

static void add_operands(const Guard *guard, Operands *operands, Aff a) {
    operands->magnitude = fmax(operands->magnitude, aff_magnitude(aff_without_constant(a)));
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        Aff atom = aff_atom(a.ctx, term);
        ValueList values = {0};
        aff_collect_values(atom, &values);
        bool is_new = true;
        for (int j = 0; j < values.count; j++)
            is_new &= !guard_owns(guard, values.at[j]);
        for (int j = 0; is_new && j < operands->atoms.count; j++)
            is_new = !aff_equal(operands->atoms.at[j], atom);
        if (is_new && (!term->lhs || term->kind == ATOM_PRODUCT || term->rhs->count))
            LIST_PUSH(a.ctx, operands->atoms, atom);
        else if (term->lhs)
            add_operands(guard, operands, *term->lhs);
        if (is_new && term->value)
            add_choices(operands, term->value);
    }
}

/* Proofs look into how sizes, minima and maxima were computed, so that must not have wrapped
 * either. A bare value cannot have, and may be huge to stand for "no limit". */
static void add_definitions(const Prover *p, Operands *operands) {
    for (int i = 0; i < p->guard->accesses.count; i++) {
        const Value *memref = p->guard->accesses.at[i].memref;
        const Aff *sizes = map_get(&p->sizes, memref);
        for (int axis = 0; sizes && axis < memref->type->rank; axis++)
            LIST_PUSH(p->solver.ctx, operands->definitions, sizes[axis]);
    }
    for (int i = 0; i < operands->definitions.count; i++) {
        Value *value = aff_as_value(operands->definitions.at[i]);
        if (value)
            add_choices(operands, value);
        else
            add_operands(p->guard, operands, operands->definitions.at[i]);
    }
}

static void require_within(Guard *guard, Aff a, int64_t limit) {
    Value *shifted = build_index(&guard->b, with_positive_divisors(&guard->b, aff_plus(a, limit)));
    Value *span = build_index(&guard->b, aff_const(2 * limit));
    guard_require(guard, build_cmpi(&guard->b, CMPI_ULT, shifted, span));
}

/* Proofs are about whole numbers, and hold for 64-bit ones only while nothing wraps. */
static void require_small_indices(Prover *p) {
    Guard *guard = p->guard;
    Operands operands = {.magnitude = 1};
    for (int i = 0; i < p->hazards.count; i++)
        for (int j = 0; j < p->hazards.at[i].count; j++)
            add_operands(guard, &operands, p->hazards.at[i].at[j]);
    for (int i = 0; i < guard->run.count; i++) {
        for (const Op *op = guard->run.at[i]; op; op = op_walk_next(op, guard->run.at[i])) {
            AffList affs = affs_in(op);
            for (int j = 0; j < affs.count; j++)
                add_operands(guard, &operands, affs.at[j]);
        }
    }
    add_definitions(p, &operands);
    int64_t limit = (int64_t)fmin(LARGEST_INDEX, 0x1p61 / operands.magnitude);
    Value *sizes = NULL; /* which are not negative, so that one test serves for all */
    for (int i = 0; i < operands.atoms.count; i++) {
        Value *value = aff_as_value(operands.atoms.at[i]);
        if (value && value_is(value, OP_MEMREF_DIM))
            sizes = sizes ? build_binary(&guard->b, OP_ORI, sizes, value) : value;
        else
            require_within(guard, operands.atoms.at[i], limit);
    }
    if (sizes) {
        Value *most = build_index(&guard->b, aff_const(limit));
        guard_require(guard, build_cmpi(&guard->b, CMPI_ULT, sizes, most));
    }
    for (int i = 0; i < p->factors.count; i++)
        require_within(guard, p->factors.at[i], (int64_t)sqrt(0x1p61 / operands.magnitude));
}

void guard_bounds(Guard *guard) {
    Builder *b = &guard->b;
    Prover p = {.guard = guard, .solver = {.ctx = b->ctx}};
    for (int i = 0; i < guard->run.count; i++) {
        assume_loops_run(&p, guard->run.at[i]);
        assume_divisors_positive(guard, guard->run.at[i]);
    }
    for (int i = 0; !guard->job->unchecked && i < guard->accesses.count; i++) {
        if (!guard->accesses.at[i].position) /* each nest gets a budget of its own */
            solver_release(&p.solver);
        if (!secure_access(&p, &guard->accesses.at[i]))
            LIST_PUSH(b->ctx, guard->unproved, guard->accesses.at[i].op);
    }
    solver_release(&p.solver);

    require_small_indices(&p);
    for (int i = 0; i < guard->assumed.count; i++)
        guard_require(guard, build_test(b, guard->assumed.at[i]));
    for (int i = 0; i < p.hazards.count; i++) {
        Value *avoided = NULL;
        for (int j = 0; j < p.hazards.at[i].count; j++) {
            Value *fails = build_test(b, aff_not(p.hazards.at[i].at[j]));
            avoided = avoided ? build_binary(b, OP_ORI, avoided, fails) : fails;
        }
        guard_require(guard, avoided);
    }
}
