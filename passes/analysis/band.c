/* passes/analysis/band.c: finding bands, and moving between their bounds and constraints. */
#include "passes/analysis/band.h"

enum { MOST_CONSTRAINTS = 96 };

Op *only_op(const Block *block) { return block->first->next == block->last ? block->first : NULL; }

bool is_band_loop(const Op *op) {
    return op && op->kind == OP_AFFINE_FOR && !op->result_count && loop_step(op) == 1;
}

bool contains_loop(const Op *op) {
    WALK(inner, op)
        if (inner->kind == OP_AFFINE_FOR || inner->kind == OP_SCF_FOR ||
            inner->kind == OP_AFFINE_PARALLEL)
            return true;
    return false;
}

OpList band_at(Op *op) {
    OpList band = {0};
    for (; is_band_loop(op); op = only_op(op_body(op)))
        LIST_PUSH(op->ctx, band, op);
    return band;
}

bool band_is_innermost(OpList band) { return band.count && !contains_loop(LIST_LAST(band)); }

OpList innermost_bands(const Op *root) {
    OpList firsts = {0};
    WALK(op, root) {
        const Op *parent = op_parent(op);
        bool is_inside_band = is_band_loop(parent) && only_op(op->block);
        if (!is_inside_band && band_is_innermost(band_at(op)))
            LIST_PUSH(root->ctx, firsts, op);
    }
    return firsts;
}

ValueList band_ivs(OpList band) {
    ValueList ivs = {0};
    for (int i = 0; i < band.count; i++)
        LIST_PUSH(band.at[i]->ctx, ivs, loop_iv(band.at[i]));
    return ivs;
}

/* A division that can be multiplied out of `a >= 0`; one around `ivs` if there is any. */
static const AffTerm *removable_division(Aff a, ValueList ivs) {
    const AffTerm *found = NULL;
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if ((term->kind == ATOM_FLOORDIV || term->kind == ATOM_CEILDIV) && !term->rhs->count &&
            (term->coeff == 1 || term->coeff == -1) && term->rhs->constant > 0 &&
            aff_magnitude(a) * (double)term->rhs->constant < 0x1p56 &&
            (!found || aff_uses_any(*term->lhs, ivs)))
            found = term;
    }
    return found;
}

static void add_distinct(Context *ctx, AffList *constraints, Aff a) {
    if (a.count)
        a = aff_floordiv(a, aff_common_factor(a, 0));
    for (int i = 0; i < constraints->count; i++) {
        Aff *known = &constraints->at[i];
        if (aff_is_const(aff_sub(a, *known))) {
            known->constant = min64(known->constant, a.constant);
            return;
        }
    }
    LIST_PUSH(ctx, *constraints, a);
}

bool add_linear_constraint(Context *ctx, AffList *constraints, Aff constraint, ValueList ivs) {
    for (const AffTerm *term; (term = removable_division(constraint, ivs));) {
        int64_t divisor = term->rhs->constant;
        Aff rest = aff_sub(constraint, aff_scale(aff_atom(ctx, term), term->coeff));
        bool rounds_up = (term->kind == ATOM_CEILDIV) == (term->coeff > 0);
        constraint = aff_add(aff_scale(rest, divisor), aff_scale(*term->lhs, term->coeff));
        constraint = aff_plus(constraint, rounds_up ? divisor - 1 : 0);
    }
    for (int i = 0; i < ivs.count; i++)
        if (!aff_is_linear_in(constraint, ivs.at[i]))
            return false;
    add_distinct(ctx, constraints, constraint);
    return true;
}

bool band_constraints(OpList band, AffList *constraints) {
    ValueList ivs = band_ivs(band);
    for (int i = 0; i < band.count; i++) {
        AffList own = block_constraints(op_body(band.at[i]));
        for (int j = 0; j < own.count; j++)
            if (!add_linear_constraint(band.at[i]->ctx, constraints, own.at[j], ivs))
                return false;
    }
    return true;
}

Bounds eliminate(AffList *constraints, const Value *iv) {
    Context *ctx = iv->type->ctx;
    AffList all = *constraints;
    Bounds bounds = {0};
    *constraints = (AffList){0};
    for (int i = 0; i < all.count; i++) {
        int64_t coeff = aff_coeff(all.at[i], iv);
        Aff rest = aff_replace(all.at[i], iv, aff_const(0));
        if (coeff > 0)
            LIST_PUSH(ctx, bounds.lower, aff_ceildiv(aff_scale(rest, -1), coeff));
        else if (coeff < 0)
            LIST_PUSH(ctx, bounds.upper, aff_ceildiv(aff_plus(rest, 1), -coeff));
        else
            add_distinct(ctx, constraints, rest);
    }
    for (int i = 0; i < all.count * all.count && constraints->count < MOST_CONSTRAINTS; i++) {
        Aff below = all.at[i / all.count], above = all.at[i % all.count];
        int64_t up = aff_coeff(below, iv), down = -aff_coeff(above, iv);
        if (up > 0 && down > 0 &&
            aff_magnitude(below) * (double)down + aff_magnitude(above) * (double)up < 0x1p56)
            add_distinct(ctx, constraints, aff_add(aff_scale(below, down), aff_scale(above, up)));
    }
    return bounds;
}

AffList affs_joined(Context *ctx, AffList a, AffList b) {
    a.capacity = 0;
    LIST_APPEND(ctx, a, b);
    return a;
}

Bounds bounds_joined(Context *ctx, Bounds a, Bounds b) {
    return (Bounds){affs_joined(ctx, a.lower, b.lower), affs_joined(ctx, a.upper, b.upper)};
}

Bounds bounds_within(const Op *loop, Bounds range) {
    return facts_tighten(facts_at(loop), bounds_joined(loop->ctx, loop_bounds(loop), range));
}

bool require_throughout(const Op *loop, const Op *place, Aff slack, AffList *constraints) {
    for (const Op *op = op_parent(place); op != loop; op = op_parent(op)) {
        if (op->kind != OP_AFFINE_FOR || !aff_is_linear_in(slack, loop_iv(op)))
            continue;
        Bounds bounds = loop_bounds(op);
        slack = aff_replace(slack, loop_iv(op),
                            aff_coeff(slack, loop_iv(op)) > 0 ? bounds.lower.at[0]
                                                              : aff_plus(bounds.upper.at[0], -1));
    }
    ValueList values = {0};
    aff_collect_values(slack, &values);
    for (int i = 0; i < values.count; i++)
        if (values.at[i] != loop_iv(loop) && value_is_inside(values.at[i], loop))
            return false;
    return !aff_uses(slack, loop_iv(loop)) ||
           add_linear_constraint(loop->ctx, constraints, slack, VALUES(loop_iv(loop)));
}
