/* passes/prepare/widen_sums.c: take a sum of f16 or bf16 in f32, and round it once.
 *
 *                                           affine.for %j { W[%j] = ext(C[%j]) }
 *   affine.for %j { affine.for %k {         affine.for %j { affine.for %k {
 *     C[%j] += A[%k] * B[%k, %j]      =>      W[%j] += ext(A[%k]) * ext(B[%k, %j]) } }
 *   } }                                     affine.for %j { C[%j] = trunc(W[%j]) }
 *
 * A CPU computes in f32 anyway, and rounding at every step costs ten times the arithmetic. Legal
 * when the sum may be reordered, and nothing else in the band touches C. */
#include "passes/analysis/reduction.h"
#include "passes/plan/model.h"
#include "passes/prepare/box.h"

enum { SHORTEST_SUM = 4 };

typedef struct {
    OpList band, kept; /* kept: the loops that pick the element */
    const Access *load, *store;
    Op *step;
} Sum;

/* True if a subscript moves with this loop and with no other of the band. */
static bool has_own_subscript(const Sum *s, const Op *loop) {
    for (int i = 0; i < s->store->subscripts.count; i++) {
        Aff subscript = s->store->subscripts.at[i];
        if (aff_coeff(subscript, loop_iv(loop)) && aff_is_linear_in(subscript, loop_iv(loop)) &&
            !aff_uses_any(aff_replace(subscript, loop_iv(loop), aff_const(0)), band_ivs(s->band)))
            return true;
    }
    return false;
}

static bool sort_loops(Sum *s, AccessList all) {
    double terms = 1;
    for (int i = 0; i < s->band.count; i++) {
        Op *loop = s->band.at[i];
        if (!affs_use(s->store->subscripts, loop_iv(loop)))
            terms *= (double)guess_extent(loop, all);
        else if (has_own_subscript(s, loop))
            LIST_PUSH(loop->ctx, s->kept, loop);
        else
            return false;
    }
    return terms >= SHORTEST_SUM;
}

static bool match(Sum *s, AccessList all) {
    const Type *element = s->store->memref->type->element;
    if (!type_is_float(element) || element->width != 16 || !is_plain_access(s->band, s->store))
        return false;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        if (a == s->store || memref_alias(a->memref, s->store->memref) == ALIAS_NONE)
            continue;
        if (s->load || a->is_write || !is_plain_access(s->band, a))
            return false;
        s->load = a;
    }
    Reduction reduction = s->load ? match_memory_reduction(s->load, s->store) : (Reduction){0};
    s->step = reduction.steps.count == 1 && reduction.may_reorder ? reduction.steps.at[0] : NULL;
    return s->step && s->step->kind == OP_ADDF && sort_loops(s, all);
}

static Value *build_wide(Builder *b, Value *narrow) {
    return build_value(b, OP_EXTF, VALUES(narrow), type_float(b->ctx, TYPE_F32));
}

static AffList kept_extents(const Sum *s) {
    AffList extents = {0};
    for (int i = 0; i < s->kept.count; i++)
        LIST_PUSH(s->step->ctx, extents, extent_of(s->kept.at[i]));
    return extents;
}

static void build_copy(Builder b, const Sum *s, Value *wide, bool inwards) {
    b.loc = s->step->loc;
    b = when_band_runs(b, s->band);
    AffList at = enter_box(&b, kept_extents(s), "sum"), element = s->store->subscripts;
    for (int i = 0; i < at.count; i++)
        element = affs_replace(b.ctx, element, loop_iv(s->kept.at[i]), at.at[i]);
    Value *narrow = s->store->memref;
    if (inwards) {
        build_store(&b, build_wide(&b, build_load(&b, narrow, element)), wide, at);
        return;
    }
    Value *total = build_load(&b, wide, at);
    build_store(&b, build_value(&b, OP_TRUNCF, VALUES(total), narrow->type->element), narrow,
                element);
}

static Value *build_step(const Job *job, Builder *b, Value *old, Value *term) {
    if (!value_is(term, OP_MULF) || !value_has_one_use(term))
        return build_binary(b, OP_ADDF, old, build_wide(b, term));
    Value *lhs = build_wide(b, op_operand(term->op, 0));
    Value *rhs = build_wide(b, op_operand(term->op, 1));
    return job->target.has_fma ? build_value(b, OP_FMA, VALUES(lhs, rhs, old), old->type)
                               : build_binary(b, OP_ADDF, old, build_binary(b, OP_MULF, lhs, rhs));
}

static void widen(const Job *job, const Sum *s) {
    Builder b = builder_before(s->band.at[0]);
    Value *wide = build_box_buffer(&b, type_float(b.ctx, TYPE_F32), kept_extents(s), "sums");
    build_copy(b, s, wide, true);
    build_copy(builder_after(s->band.at[0]), s, wide, false);

    b = builder_before(s->store->op);
    AffList at = affs_of(b.ctx, band_ivs(s->kept));
    Value *term = op_operand(s->step, op_operand(s->step, 0) == s->load->op->results);
    Value *total = build_step(job, &b, build_load(&b, wide, at), term);
    op_set_fastmath(total->op, op_fastmath(s->step));
    build_store(&b, total, wide, at);
    op_erase(s->store->op);
    op_erase(s->step);
    op_erase(s->load->op);
    if (!term->uses && value_is(term, OP_MULF))
        op_erase(term->op);
}

static bool widen_sums(const Job *job, Op *first) {
    OpList band = band_at(first);
    if (has_plan(first) || !is_box(band) || op_effects(first) != (READS | WRITES))
        return false;
    AccessList all = collect_accesses(first);
    for (const Access *store = all.at; store < all.at + all.count; store++) {
        Sum sum = {.band = band, .store = store};
        if (store->is_write && match(&sum, all)) {
            diag_remark(job->ctx, sum.step->loc, "this sum is taken in f32");
            widen(job, &sum);
            return true;
        }
    }
    return false;
}

bool pass_widen_sums(const Job *job, Op *func) { return rewrite_bands(job, func, widen_sums); }
