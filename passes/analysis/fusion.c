/* passes/analysis/fusion.c: two bands can share loops when each element that passes between them
 * belongs to one iteration of the shared loops, the same one in both. */
#include "passes/analysis/fusion.h"
#include "passes/analysis/dependence.h"

Op *neighbour_of(const Op *op, int direction) {
    Op *other = direction < 0 ? op->prev : op->next;
    while (other && (other->kind == OP_MEMREF_DEALLOC || op_has(other, ALLOCATES)))
        other = direction < 0 ? other->prev : other->next;
    return other;
}

typedef struct {
    Context *ctx;
    OpList host, guest;
    IntList depths;
} Match;

static Aff to_host(Context *ctx, const AffTerm *variable, void *data) {
    const Match *m = data;
    int loop = value_position(band_ivs(m->guest), variable->value);
    return loop < 0 ? aff_atom(ctx, variable) : aff_var(loop_iv(m->host.at[m->depths.at[loop]]));
}

static AffList in_host_terms(Match *m, AffList affs) {
    AffList mapped = {0};
    for (int i = 0; i < affs.count; i++)
        LIST_PUSH(m->ctx, mapped, aff_rewrite(affs.at[i], to_host, m));
    return mapped;
}

/* The one loop of the band that a subscript moves with, or -1. */
static int sole_loop(Aff subscript, OpList band) {
    int found = -1;
    for (int i = 0; i < band.count; i++) {
        const Value *iv = loop_iv(band.at[i]);
        if (!aff_is_linear_in(subscript, iv) || (aff_coeff(subscript, iv) && found >= 0))
            return -1;
        found = aff_coeff(subscript, iv) ? i : found;
    }
    return found;
}

/* Pairs the loops that index the same axes of one array. */
static IntList pair_loops(const Match *m, const Access *in_host, const Access *in_guest) {
    IntList depths = {0};
    for (int loop = 0; loop < m->guest.count; loop++) {
        int depth = -1;
        for (int axis = 0; depth < 0 && axis < in_guest->subscripts.count; axis++)
            if (sole_loop(in_guest->subscripts.at[axis], m->guest) == loop)
                depth = sole_loop(in_host->subscripts.at[axis], m->host);
        if (depth < 0 || int_position(depths, depth) >= 0)
            return (IntList){0};
        LIST_PUSH(m->ctx, depths, depth);
    }
    return depths;
}

static bool is_subset(AffList some, AffList all) {
    for (int i = 0; i < some.count; i++) {
        bool found = false;
        for (int j = 0; j < all.count; j++)
            found |= aff_equal(some.at[i], all.at[j]);
        if (!found)
            return false;
    }
    return true;
}

/* The shared loops must cover the same points, and the others have a first and a last iteration
 * that do not move. */
static bool domains_agree(Match *m) {
    AffList of_host = {0}, of_guest = {0};
    ValueList host_ivs = band_ivs(m->host);
    for (int i = 0; i < m->host.count; i++) {
        Bounds bounds = loop_bounds(m->host.at[i]);
        int loop = int_position(m->depths, i);
        if (loop >= 0) {
            AffList own = block_constraints(op_body(m->host.at[i]));
            AffList other = in_host_terms(m, block_constraints(op_body(m->guest.at[loop])));
            LIST_APPEND(m->ctx, of_host, own);
            LIST_APPEND(m->ctx, of_guest, other);
        } else if (bounds.lower.count != 1 || bounds.upper.count != 1 ||
                   aff_uses_any(bounds.lower.at[0], host_ivs) ||
                   aff_uses_any(bounds.upper.at[0], host_ivs) ||
                   facts_trip_count(facts_in(m->host.at[0]->block), bounds).min < 1) {
            return false;
        }
    }
    return is_subset(of_host, of_guest) && is_subset(of_guest, of_host);
}

/* Constant subscripts may differ, as those of the two parts of a complex number do. */
static bool vary_alike(AffList a, AffList b) {
    for (int i = 0; i < a.count; i++)
        if ((a.at[i].count || b.at[i].count) && !aff_equal(a.at[i], b.at[i]))
            return false;
    return true;
}

static bool stays_in_iteration(Match *m, const Access *in_host, const Access *in_guest) {
    if (!in_host->is_affine || !in_guest->is_affine ||
        memref_alias(in_host->memref, in_guest->memref) != ALIAS_BY_SUBSCRIPT ||
        !vary_alike(in_host->subscripts, in_host_terms(m, in_guest->subscripts)))
        return false;
    for (int loop = 0; loop < m->guest.count; loop++) {
        bool has_own_axis = false;
        for (int axis = 0; axis < in_guest->subscripts.count; axis++)
            has_own_axis |= sole_loop(in_guest->subscripts.at[axis], m->guest) == loop;
        if (!has_own_axis)
            return false;
    }
    return true;
}

static bool elements_agree(Match *m, AccessList of_host, AccessList of_guest) {
    for (const Access *a = of_host.at; a < of_host.at + of_host.count; a++)
        for (const Access *b = of_guest.at; b < of_guest.at + of_guest.count; b++)
            if ((a->is_write || b->is_write) && memref_alias(a->memref, b->memref) != ALIAS_NONE &&
                !stays_in_iteration(m, a, b))
                return false;
    return true;
}

static bool runs_in_any_order(OpList band, bool allow_sums) {
    Nest nest = analyze_nest(band.at[0]);
    for (int i = 0; !nest.obstacle && i < band.count; i++)
        if (carried_dependence(&nest, band.at[i], allow_sums))
            return false;
    return !nest.obstacle;
}

static IntList match(OpList host, OpList guest, bool allow_sums) {
    enum { MOST_ACCESSES = 128, MOST_TRIES = 16 };
    if (!band_is_innermost(guest) || guest.count > host.count || (op_effects(host.at[0]) & EFFECTS))
        return (IntList){0};
    Match m = {host.at[0]->ctx, host, guest, {0}};
    AccessList of_host = collect_accesses(host.at[0]), of_guest = collect_accesses(guest.at[0]);
    int tries = 0;
    for (int i = 0; i < of_host.count && of_host.count + of_guest.count <= MOST_ACCESSES; i++) {
        for (int j = 0; j < of_guest.count && tries < MOST_TRIES; j++) {
            const Access *a = &of_host.at[i], *b = &of_guest.at[j];
            if (a->memref != b->memref || !a->is_affine || !b->is_affine)
                continue;
            m.depths = pair_loops(&m, a, b);
            tries += m.depths.count > 0;
            if (!m.depths.count || !domains_agree(&m) || !elements_agree(&m, of_host, of_guest))
                continue;
            allow_sums = allow_sums && stays_in_iteration(&m, a, b);
            return runs_in_any_order(guest, allow_sums) ? m.depths : (IntList){0};
        }
    }
    return (IntList){0};
}

IntList match_outer_loops(OpList host, OpList guest) { return match(host, guest, false); }

IntList match_sums(OpList host, OpList guest) {
    return band_is_innermost(host) ? match(host, guest, true) : (IntList){0};
}

IntList match_loops(OpList host, OpList guest) {
    return band_is_innermost(host) ? match_outer_loops(host, guest) : (IntList){0};
}

bool guests_agree(OpList host, OpList first, OpList second) {
    Match m = {host.at[0]->ctx, host, first, match_loops(host, first)};
    if (!m.depths.count)
        return false;
    AccessList moved = collect_accesses(first.at[0]);
    for (Access *a = moved.at; a < moved.at + moved.count; a++)
        a->subscripts = in_host_terms(&m, a->subscripts);
    m = (Match){m.ctx, host, second, match_loops(host, second)};
    return m.depths.count && elements_agree(&m, moved, collect_accesses(second.at[0]));
}
