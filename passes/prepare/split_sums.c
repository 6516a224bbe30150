/* passes/prepare/split_sums.c: reduce a long run in blocks of a fixed size, then reduce those.
 *
 *                                       affine.for %t { P[%t] = 0 }
 *   affine.for %i { s += X[%i] }   =>   affine.for %t { affine.for %p { P[%t] += X[4096 * %t + %p]
 * } } affine.for %t { s += P[%t] }
 *
 * Rounding errors then grow with the depth of the tree, not the length of the run, and the blocks
 * can go to any number of threads without changing a bit. Legal when the loops carry nothing but
 * reductions whose order is free. */
#include "passes/plan/model.h"
#include "passes/rewrite/edit.h"

enum { BLOCK = 4096, SHORTEST_SPLIT = 4 /* blocks */, USUAL_ROWS = 64 };

typedef struct {
    Op *load, *store;
    OpKind combiner;
    Value *partials;
} Sum;
typedef LIST(Sum) SumList;

static bool is_rectangular(const Op *loop) {
    Bounds bounds = loop_bounds(loop);
    return bounds.lower.count == 1 && bounds.upper.count == 1 && aff_is(bounds.lower.at[0], 0) &&
           aff_is_known_on_entry(bounds.upper.at[0]) &&
           facts_trip_count(facts_in(loop->block), bounds).min > 0;
}

static Aff extent_of(const Op *loop) { return loop_bounds(loop).upper.at[0]; }

/* The partial results are added to the element even if no iteration would have reached it. */
static bool is_sure_to_exist(const Access *element, OpList band) {
    return is_unchecked_access(element->op) && !value_is_inside(element->memref, band.at[0]) &&
           (element->op->block == op_body(LIST_LAST(band)) || !element->subscripts.count);
}

/* The reductions whose element the innermost loop does not move. */
static SumList find_sums(OpList band, AccessList all) {
    SumList sums = {0};
    for (const Access *store = all.at; store < all.at + all.count; store++) {
        for (const Access *load = all.at; load < store; load++) {
            Reduction sum = match_memory_reduction(load, store);
            if (sum.may_reorder && is_sure_to_exist(store, band) &&
                !affs_use(store->subscripts, loop_iv(LIST_LAST(band))))
                LIST_PUSH(store->op->ctx, sums, (Sum){load->op, store->op, sum.combiner, NULL});
        }
    }
    return sums;
}

/* The innermost loops that only reduce. A product's operands are reused, and it is left to the
 * planner; so is a band in which no array is as large as the partial results could be. */
static OpList reducing_loops(OpList band) {
    AccessList all = collect_accesses(band.at[0]);
    SumList sums = find_sums(band, all);
    bool streams = false;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        bool uses_all = true;
        for (int i = 0; i < band.count; i++)
            uses_all &=
                affs_use(a->subscripts, loop_iv(band.at[i])) && !slides_with_others(a, band.at[i]);
        /* Down columns of unknown length, a second version would cost more than it is likely to
         * gain. */
        streams |= uses_all && (access_stride(a, loop_iv(LIST_LAST(band))) == 1 ||
                                bounds_are_constant(loop_bounds(LIST_LAST(band))));
    }
    if (!sums.count || !streams)
        return (OpList){0};
    Nest nest = analyze_nest(band.at[0]);
    int first = band.count;
    for (bool reduces = !nest.obstacle; reduces && first > 0; first -= reduces) {
        const Op *loop = band.at[first - 1];
        reduces = is_rectangular(loop) && !carried_dependence(&nest, loop, true);
        for (int i = 0; i < sums.count; i++)
            reduces &= !affs_use(op_affs(sums.at[i].store), loop_iv(loop));
    }
    /* Nothing else may touch a sum's element while it is held in parts. */
    for (const Dependence *d = nest.dependences.at;
         d < nest.dependences.at + nest.dependences.count; d++)
        for (int i = 0; i < sums.count && !d->is_reorderable; i++)
            if (d->source->op == sums.at[i].store || d->sink->op == sums.at[i].store)
                return (OpList){0};
    return (OpList){band.at + first, band.count - first, 0};
}

static AffList enter_loops(Builder *b, AffList extents) {
    AffList ivs = {0};
    for (int i = 0; i < extents.count; i++)
        LIST_PUSH(b->ctx, ivs, builder_enter_for(b, extents.at[i]));
    return ivs;
}

/* Gives each block of `size` iterations of loop `depth` its own partial results. Returns the first
 * loop of the band that combines them. */
static Op *split(OpList loops, int depth, int64_t size) {
    Context *ctx = loops.at[0]->ctx;
    SumList sums = find_sums(loops, collect_accesses(loops.at[0]));
    Op *blocks = size > 1 ? tile_loop(loops.at[depth], INTS(size)) : loops.at[depth];
    Op *first = depth ? loops.at[0] : blocks;
    AffList extents = {0}, position = {0};
    for (int i = 0; i <= depth; i++) {
        LIST_PUSH(ctx, extents, extent_of(i < depth ? loops.at[i] : blocks));
        LIST_PUSH(ctx, position, aff_var(loop_iv(i < depth ? loops.at[i] : blocks)));
    }
    Builder before = builder_before(first), after = builder_after(first);
    for (Sum *s = sums.at; s < sums.at + sums.count; s++)
        s->partials = build_scratch(&before, s->load->results->type, extents);
    AffList cleared = enter_loops(&before, extents), combined = enter_loops(&after, extents);
    for (Sum *s = sums.at; s < sums.at + sums.count; s++) {
        Value *start =
            repeats_initial_value(s->combiner)
                ? build_load(&before, access_memref(s->load), op_affs(s->load))
                : build_constant(&before, combiner_identity(s->combiner, s->load->results->type));
        build_store(&before, start, s->partials, cleared);
        Value *part = build_load(&after, s->partials, combined);
        Value *total = build_load(&after, access_memref(s->load), op_affs(s->load));
        total = build_binary(&after, s->combiner, total, part);
        if (type_is_float(total->type))
            op_set_fastmath(total->op, FASTMATH_REASSOC);
        build_store(&after, total, access_memref(s->store), op_affs(s->store));
        redirect_access(s->load, s->partials, position);
        redirect_access(s->store, s->partials, position);
    }
    diag_remark(ctx, first->loc,
                "a long reduction is taken in blocks, whose results are then combined");
    return first->next;
}

static bool split_band(const Job *job, Op *first);

/* Splits the loop where the run first grows long. If its length is unknown, there is a version
 * for a long one, and the original is left for a short one. */
static bool split_if_long(const Job *job, OpList band, int reducing, int depth, int64_t size) {
    OpList loops = {band.at + band.count - reducing, reducing, 0};
    Aff is_long = aff_plus(extent_of(loops.at[depth]), -SHORTEST_SPLIT * size);
    int64_t largest = largest_extent(loops.at[depth], collect_accesses(band.at[0]));
    if (largest != DYNAMIC && largest < SHORTEST_SPLIT * size)
        return false;
    if (aff_is_const(is_long)) {
        split_band(job, split(loops, depth, size));
        return true;
    }
    Builder b = builder_before(band.at[0]);
    Op *choice = build_if(&b, AT(is_long), NO_TYPES, true);
    op_move_before(band.at[0], op_block(choice, 1)->last);
    builder_enter(&b, op_body(choice));
    OpList twin = band_at(build_clone(&b, band.at[0], &(Map){0}));
    split((OpList){twin.at + twin.count - reducing, reducing, 0}, depth, size);
    return true;
}

static bool split_band(const Job *job, Op *first) {
    OpList band = band_at(first);
    OpList loops = band_is_innermost(band) && !has_plan(first) ? reducing_loops(band) : (OpList){0};
    int64_t room = job->tiny_tiles ? 4 : BLOCK;
    bool changed = false;
    for (int depth = loops.count - 1; depth >= 0; depth--) {
        Aff extent = extent_of(loops.at[depth]);
        bool is_end = !depth || depth == loops.count - 1 || aff_is_const(extent);
        bool did_split = is_end && split_if_long(job, band, loops.count, depth, room);
        changed |= did_split;
        if (did_split && aff_is_const(extent))
            break;
        room = max64(room / (aff_is_const(extent) ? extent.constant : USUAL_ROWS), 1);
    }
    return changed;
}

bool pass_split_sums(const Job *job, Op *func) { return rewrite_cpu_bands(job, func, split_band); }
