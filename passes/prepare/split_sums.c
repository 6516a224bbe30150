/* passes/prepare/split_sums.c: reduce a long run in blocks of a fixed size, then reduce those.
 *
 *                                     affine.for %t { P[%t] = 0 }
 *   affine.for %i { s += X[%i] }  =>  affine.for %t { affine.for %p { P[%t] += X[%t, %p] } }
 *                                     affine.for %t { s += P[%t] }
 *
 * Rounding errors then grow with the depth of the tree, not the length of the run, and the blocks
 * can go to any number of threads without changing a bit. Down columns, each block has a row of
 * partial results. Legal when the loops carry nothing but reductions whose order is free. */
#include "passes/plan/model.h"
#include "passes/rewrite/edit.h"

#include <stdlib.h>

enum { LONG_RUN = 16384, BLOCK = 4096, FEWEST_BLOCKS = 4, USUAL_ROWS = 64 };
/* A float sum's error grows with its longest chain of additions. Lanes share a block of a row. */
enum { SUMMED_BLOCK = 1024, SUMMED_ROWS = 256, SUMMED_PARTIALS = 128 };

typedef struct {
    Op *load, *store;
    OpKind combiner;
    Value *partials;
} Sum;
typedef LIST(Sum) SumList;

/* The innermost loops of a band, which are split as one. Those that move the sums are columns. */
typedef struct {
    OpList loops;
    SumList sums;
    int level; /* in the tree: 0 for the user's own loops */
} Run;

static bool is_rectangular(const Op *loop) {
    Bounds bounds = loop_bounds(loop);
    return bounds.lower.count == 1 && bounds.upper.count == 1 && aff_is_const(bounds.lower.at[0]) &&
           aff_is_known_on_entry(bounds.upper.at[0]) &&
           facts_trip_count(facts_in(loop->block), bounds).min > 0;
}

static Aff start_of(const Op *loop) { return loop_bounds(loop).lower.at[0]; }

static Aff extent_of(const Op *loop) {
    return aff_sub(loop_bounds(loop).upper.at[0], start_of(loop));
}

/* The partial results are added to the element even if no iteration would have reached it. */
static bool is_sure_to_exist(const Access *element, OpList band) {
    return is_unchecked_access(element->op) && !value_is_inside(element->memref, band.at[0]) &&
           (element->op->block == op_body(LIST_LAST(band)) || !element->subscripts.count);
}

/* The reductions of the innermost loop that has any: those whose element it does not move. */
static SumList find_sums(OpList band) {
    AccessList all = collect_accesses(band.at[0]);
    SumList sums = {0};
    for (int depth = band.count - 1; depth >= 0 && !sums.count; depth--) {
        for (const Access *store = all.at; store < all.at + all.count; store++) {
            for (const Access *load = all.at; load < store; load++) {
                Reduction sum = match_memory_reduction(load, store);
                if (sum.may_reorder && is_sure_to_exist(store, band) &&
                    !affs_use(store->subscripts, loop_iv(band.at[depth])))
                    LIST_PUSH(store->op->ctx, sums, (Sum){load->op, store->op, sum.combiner, NULL});
            }
        }
    }
    return sums;
}

static bool is_column(SumList sums, const Op *loop) {
    for (int i = 0; i < sums.count; i++)
        if (affs_use(op_affs(sums.at[i].store), loop_iv(loop)))
            return true;
    return false;
}

/* An access that every loop moves, or NULL. A product has none, and is left to the planner; so is a
 * band in which no array is as large as the partial results could be. */
static const Access *find_stream(OpList band) {
    AccessList all = collect_accesses(band.at[0]);
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        bool uses_all = true;
        for (int i = 0; i < band.count; i++)
            uses_all &=
                affs_use(a->subscripts, loop_iv(band.at[i])) && !slides_with_others(a, band.at[i]);
        if (uses_all)
            return a;
    }
    return NULL;
}

/* True if the stream is known to take shorter steps along the one loop than along the other. */
static bool is_finer(const Access *stream, const Op *loop, const Op *other) {
    int64_t own = access_stride(stream, loop_iv(loop)),
            theirs = access_stride(stream, loop_iv(other));
    return own != DYNAMIC && (theirs == DYNAMIC ? own == 1 : llabs(own) < llabs(theirs));
}

/* The depth of the outermost loop that the run must take in: the innermost that reduces, or one
 * around it that takes shorter steps. -1 if the band is better left whole. */
static int needed_depth(OpList band, SumList sums) {
    const Access *stream = find_stream(band);
    int reducing = band.count - 1;
    while (reducing >= 0 && is_column(sums, band.at[reducing]))
        reducing--;
    if (!stream || reducing < 0)
        return -1;
    /* Down columns of unknown length, only accuracy is worth a second version. */
    if (access_stride(stream, loop_iv(band.at[reducing])) != 1 &&
        !bounds_are_constant(loop_bounds(band.at[reducing])) && sums.at[0].combiner != OP_ADDF)
        return -1;
    for (int depth = 0; depth < reducing; depth++)
        if (is_column(sums, band.at[depth]) && is_finer(stream, band.at[depth], band.at[reducing]))
            return depth;
    return reducing;
}

/* Nothing else may touch a sum's element while it is held in parts. */
static bool are_undisturbed(const Nest *nest, SumList sums) {
    DependenceList all = nest->dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        for (int i = 0; i < sums.count && !d->is_reorderable; i++)
            if (d->source->op == sums.at[i].store || d->sink->op == sums.at[i].store)
                return false;
    return !nest->obstacle;
}

/* How many of the band's innermost loops make a run; 0 if there is none. */
static int run_length(OpList band) {
    SumList sums = find_sums(band);
    int needed = sums.count ? needed_depth(band, sums) : -1, first = band.count;
    if (needed < 0)
        return 0;
    Nest nest = analyze_nest(band.at[0]);
    while (first > 0 && is_rectangular(band.at[first - 1]) &&
           !carried_dependence(&nest, band.at[first - 1], true) &&
           (first > needed || !is_column(sums, band.at[first - 1])))
        first--;
    return first <= needed && are_undisturbed(&nest, sums) ? band.count - first : 0;
}

static Run run_of(OpList band, int length, int level) {
    OpList loops = {band.at + band.count - length, length, 0};
    return (Run){loops, find_sums(loops), level};
}

/* A band over the partial results: a loop from 0 for each of `axes`. */
static AffList enter_loops(Builder *b, OpList axes) {
    AffList ivs = {0};
    for (int i = 0; i < axes.count; i++) {
        LIST_PUSH(b->ctx, ivs, builder_enter_for(b, extent_of(axes.at[i])));
        aff_as_value(LIST_LAST(ivs))->name = loop_iv(axes.at[i])->name;
    }
    return ivs;
}

/* The subscripts of the element that a partial result belongs to. */
static AffList element_of(const Sum *sum, OpList axes, AffList position) {
    AffList subscripts = op_affs(sum->store);
    for (int i = 0; i < axes.count; i++)
        subscripts = affs_replace(sum->store->ctx, subscripts, loop_iv(axes.at[i]),
                                  aff_add(position.at[i], start_of(axes.at[i])));
    return subscripts;
}

/* Tiles loop `depth`, and returns the loops that then tell partial results apart: those that
 * reduce, as far as the blocks, and the columns. */
static OpList cut_blocks(Run *run, int depth, int64_t size) {
    Context *ctx = run->loops.at[0]->ctx;
    OpList axes = {0}, columns = {0};
    for (int i = 0; i < run->loops.count; i++) {
        if (is_column(run->sums, run->loops.at[i]))
            LIST_PUSH(ctx, columns, run->loops.at[i]);
        else if (i < depth)
            LIST_PUSH(ctx, axes, run->loops.at[i]);
    }
    if (size > 1)
        run->loops.at[depth] = tile_loop(run->loops.at[depth], INTS(size));
    LIST_PUSH(ctx, axes, run->loops.at[depth]);
    LIST_APPEND(ctx, axes, columns);
    return axes;
}

/* Gives each block of `size` iterations of loop `depth` its own partial results. Returns the first
 * loop of the band that combines them. */
static Op *split(Run run, int depth, int64_t size) {
    OpList axes = cut_blocks(&run, depth, size);
    Op *first = run.loops.at[0];
    Context *ctx = first->ctx;
    AffList extents = {0}, position = {0};
    for (int i = 0; i < axes.count; i++) {
        LIST_PUSH(ctx, extents, extent_of(axes.at[i]));
        LIST_PUSH(ctx, position, aff_sub(aff_var(loop_iv(axes.at[i])), start_of(axes.at[i])));
    }
    Builder before = builder_before(first), after = builder_after(first);
    for (Sum *s = run.sums.at; s < run.sums.at + run.sums.count; s++)
        s->partials = build_scratch(&before, s->load->results->type, extents);
    AffList cleared = enter_loops(&before, axes), combined = enter_loops(&after, axes);
    for (Sum *s = run.sums.at; s < run.sums.at + run.sums.count; s++) {
        Value *memref = access_memref(s->store);
        Value *start =
            repeats_initial_value(s->combiner)
                ? build_load(&before, memref, element_of(s, axes, cleared))
                : build_constant(&before, combiner_identity(s->combiner, s->load->results->type));
        build_store(&before, start, s->partials, cleared);
        Value *part = build_load(&after, s->partials, combined);
        Value *total = build_load(&after, memref, element_of(s, axes, combined));
        total = build_binary(&after, s->combiner, total, part);
        if (type_is_float(total->type))
            op_set_fastmath(total->op, FASTMATH_REASSOC);
        build_store(&after, total, memref, element_of(s, axes, combined));
        redirect_access(s->load, s->partials, position);
        redirect_access(s->store, s->partials, position);
    }
    diag_remark(ctx, first->loc,
                "a long reduction is taken in blocks, whose results are then combined");
    return first->next;
}

/* Gives two loops of a run each other's places. */
static void exchange(Op *outer, Op *inner) {
    Bounds bounds = loop_bounds(outer);
    loop_set_bounds(outer, loop_bounds(inner));
    loop_set_bounds(inner, bounds);
    Value *first = loop_iv(outer), *second = loop_iv(inner), *spare = value_create(first->type);
    value_replace_uses(first, spare);
    value_replace_uses(second, first);
    value_replace_uses(spare, second);
    spare->name = first->name;
    first->name = second->name;
    second->name = spare->name;
}

/* Blocks are cut from the innermost loops, which should therefore follow the memory. */
static bool put_rows_innermost(OpList band, Run run, IntList reducing) {
    const Access *stream = find_stream(band);
    Op *last = run.loops.at[LIST_LAST(reducing)], *finest = last;
    for (int i = 0; i < reducing.count; i++)
        finest = is_finer(stream, run.loops.at[reducing.at[i]], finest)
                     ? run.loops.at[reducing.at[i]]
                     : finest;
    if (finest != last)
        exchange(finest, last);
    return finest != last;
}

static int64_t block_size(const Job *job, Run run, int reducing) {
    OpKind combiner = run.sums.at[0].combiner;
    if (job->tiny_tiles)
        return 4;
    if (combiner != OP_ADDF) /* an extremum is exact, and slow to finish */
        return repeats_initial_value(combiner) && run.loops.count == 1 ? LONG_RUN : BLOCK;
    if (run.level || reducing < run.loops.count)
        return run.level ? SUMMED_PARTIALS : SUMMED_ROWS;
    /* While the data is in cache, ending a block takes time that nothing hides. */
    double bytes = (double)type_byte_size(run.sums.at[0].load->results->type);
    for (int i = 0; i < run.loops.count; i++)
        bytes *=
            (double)facts_trip_count(facts_in(run.loops.at[i]->block), loop_bounds(run.loops.at[i]))
                .max;
    return bytes <= (double)job->target.l2_bytes ? BLOCK : SUMMED_BLOCK;
}

static bool split_band(const Job *job, Op *first, int level);

/* Splits the loop where the run first grows long. If its length is unknown, there is a version
 * for a long one, and the original is left for a short one. */
static bool split_if_long(const Job *job, OpList band, Run run, int depth, int64_t size,
                          int64_t fewest) {
    Aff is_long = aff_plus(extent_of(run.loops.at[depth]), -fewest * size);
    int64_t largest = largest_extent(run.loops.at[depth], collect_accesses(band.at[0]));
    if (largest != DYNAMIC && largest < fewest * size)
        return false;
    if (aff_is_const(is_long)) {
        split_band(job, split(run, depth, size), run.level + 1);
        return true;
    }
    Builder b = builder_before(band.at[0]);
    Op *choice = build_if(&b, AT(is_long), NO_TYPES, true);
    op_move_before(band.at[0], op_block(choice, 1)->last);
    builder_enter(&b, op_body(choice));
    OpList twin = band_at(build_clone(&b, band.at[0], &(Map){0}));
    Op *rest = split(run_of(twin, run.loops.count, run.level), depth, size);
    /* That is deep enough for 10^8 elements. Down columns, lanes do not stand for a level. */
    if (run.sums.at[0].combiner == OP_ADDF && run.level < (band_at(rest).count > 1 ? 2 : 1))
        split_band(job, rest, run.level + 1);
    return true;
}

static bool split_band(const Job *job, Op *first, int level) {
    OpList band = band_at(first);
    int length = band_is_innermost(band) && !has_plan(first) ? run_length(band) : 0;
    if (!length)
        return false;
    Run run = run_of(band, length, level);
    IntList reducing = {0};
    for (int depth = 0; depth < length; depth++)
        if (!is_column(run.sums, run.loops.at[depth]))
            LIST_PUSH(job->ctx, reducing, depth);
    int64_t room = block_size(job, run, reducing.count);
    int64_t fewest =
        level || job->tiny_tiles ? FEWEST_BLOCKS : max64(LONG_RUN / room, FEWEST_BLOCKS);
    bool changed = put_rows_innermost(band, run, reducing);
    for (int i = reducing.count - 1; i >= 0; i--) {
        Aff extent = extent_of(run.loops.at[reducing.at[i]]);
        bool is_end = !i || i == reducing.count - 1 || aff_is_const(extent);
        bool did_split = is_end && split_if_long(job, band, run, (int)reducing.at[i], room, fewest);
        changed |= did_split;
        if (did_split && aff_is_const(extent))
            break;
        room = max64(room / (aff_is_const(extent) ? extent.constant : USUAL_ROWS), 1);
    }
    return changed;
}

static bool split_sums(const Job *job, Op *first) { return split_band(job, first, 0); }

bool pass_split_sums(const Job *job, Op *func) { return rewrite_bands(job, func, split_sums); }
