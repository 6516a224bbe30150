/* passes/rewrite/vectorize.c: run a loop's iterations in the lanes of vectors.
 *
 *   affine.for %j = 0 to 20 {           affine.for %j = 0 to 16 step 8 {
 *     %x = affine.load %A[%j]             %x = affine.vector_load %A[%j] : vector<8xf32>
 *     ...                         =>      ...
 *   } {weft.vectorize = 8}              }
 *                                       %x = affine.vector_load %A[12] : vector<8xf32>
 *
 * The loop may have loops inside, which the lanes then walk in step. Values that it carries must
 * be reductions whose order is free: each lane keeps a partial result, and they are combined at
 * the end; or with weft.scan, scans. The planner has checked that no dependence runs between the
 * lanes of a step.
 *
 * A register tile's edge is masked, unless it would gather for only a few live lanes; those go one
 * at a time. But masks are dear without registers for them, so a loop with none inside ends with a
 * whole step that reaches back over the one before, and takes one iteration at a time if it is too
 * short for that. Either way, a load waits for a store that it partly meets; so a short update of
 * one row after another ends in steps of ever fewer lanes. */
#include "passes/analysis/cost.h"
#include "passes/analysis/indirect.h"
#include "passes/analysis/lanes.h"
#include "passes/analysis/reduction.h"
#include "passes/rewrite/chunks.h"
#include "passes/rewrite/lanes.h"

#include <math.h>

enum { MOST_LANES = 1024, FEWEST_WORTH_COMBINING = 4, TOTALS_AT_ONCE = 4, SHORT_BODY = 40 };

typedef struct {
    Chunker chunker;
    const Job *job;
    int64_t width, edge_width;
} Vectorizer;

static Reduction carried_reduction(const Op *loop, int index) {
    return match_reduction(loop_carried(loop).at[index], &op_body(loop)->last->operands[index]);
}

static Lanes all_lanes(const Vectorizer *v, int64_t width) {
    return (Lanes){.job = v->job, .loop = v->chunker.loop, .width = width};
}

/* One step from `start`. `lanes` has its width and mask. */
static ValueList build_step(Lanes lanes, Builder *b, Aff start, ValueList partials) {
    const Op *loop = lanes.loop;
    lanes.values = NEW(b->ctx, Map);
    map_put(b->ctx, lanes.values, loop_iv(loop), build_index(b, start));
    for (int i = 0; i < partials.count; i++)
        map_put(b->ctx, lanes.values, loop_carried(loop).at[i], partials.at[i]);
    ValueList next = widen_block(&lanes, b, op_body(loop));
    for (int i = 0; lanes.mask && i < next.count; i++)
        next.at[i] = build_select(b, lanes.mask, next.at[i], partials.at[i]);
    return next;
}

static ValueList vectorize_exactly(Chunker *chunker, Builder *b, Aff start, int64_t count,
                                   ValueList partials) {
    const Vectorizer *v = (Vectorizer *)chunker;
    Lanes lanes = all_lanes(v, min64(round_up(count, v->edge_width), v->width));
    while (!partials.count && lanes.width % 2 == 0 && lanes.width <= v->edge_width &&
           lanes.width / 2 >= count)
        lanes.width /= 2;
    if (count < lanes.width) {
        lanes.mask = build_prefix_mask(&lanes, b, aff_const(count));
        lanes.live = count;
    }
    return build_step(lanes, b, start, partials);
}

static ValueList build_masked_edge(const Vectorizer *v, Builder *b, Bounds rest,
                                   ValueList partials) {
    Op *edge = build_for(b, rest, v->edge_width, partials);
    inherit_loop(edge, v->chunker.loop);
    Builder inner = builder_in(op_body(edge));
    Lanes lanes = all_lanes(v, v->edge_width);
    Aff start = aff_var(loop_iv(edge));
    AffList room = {0};
    for (int i = 0; i < rest.upper.count; i++)
        LIST_PUSH(b->ctx, room, aff_sub(rest.upper.at[i], start));
    lanes.mask =
        build_prefix_mask(&lanes, &inner, aff_var(build_extremum(&inner, OP_AFFINE_MIN, room)));
    block_set_yield(op_body(edge), build_step(lanes, &inner, start, loop_carried(edge)));
    return op_results(edge);
}

/* Steps of `width` over the bounds, with a masked edge. Partial results keep their width. */
static ValueList build_steps(Vectorizer v, Builder *b, Bounds bounds, int64_t width,
                             ValueList partials) {
    v.width = width;
    v.edge_width = partials.count ? width : min64(v.edge_width, width);
    return build_chunks(&v.chunker, b, bounds, width, partials);
}

static double body_cost(const Op *loop) {
    double cost = 0;
    WALK(op, loop)
        cost += fmax(1, op_cost(op));
    return cost;
}

/* How many iterations, one at a time, cost as much as a masked step. That gathers whatever is not
 * contiguous, and pays for its dead lanes too; but it hides the latency of a loop inside. */
static int64_t worth_of_masked_step(const Vectorizer *v) {
    const Op *loop = v->chunker.loop;
    double gathers = 0;
    WALK(op, loop) {
        if (!is_unchecked_access(op) || !affs_use(op_affs(op), loop_iv(loop)))
            continue;
        int64_t stride = access_stride(collect_accesses(op).at, loop_iv(loop));
        bool skips_gaps = v->job->target.has_mask_registers && op_has(op, READS);
        gathers += stride < 1 || stride > (skips_gaps ? SHUFFLED_STRIDE : 1);
    }
    double slots_per_lane = contains_loop(loop) ? 1 : 3;
    return 1 + (int64_t)(gathers * slots_per_lane * (double)v->edge_width / body_cost(loop));
}

static ValueList vectorize_fewer(Chunker *chunker, Builder *b, Bounds rest, int64_t size,
                                 ValueList partials) {
    const Vectorizer *v = (Vectorizer *)chunker;
    Facts facts = facts_in(b->block);
    if (facts_refute(facts, bounds_nonempty(b->ctx, rest)))
        return partials;
    int64_t worth = worth_of_masked_step(v);
    if (partials.count || worth == 1)
        return build_masked_edge(v, b, rest, partials);
    AffList is_long = step_fits(b->ctx, rest.lower.at[0], worth + 1, rest.upper);
    if (worth >= v->edge_width || worth >= size || facts_refute(facts, is_long))
        return build_steps(*v, b, rest, 1, partials);
    Op *test = build_if(b, is_long, NO_TYPES, true);
    Builder inner = builder_in(op_block(test, 0));
    build_masked_edge(v, &inner, rest, partials);
    inner = builder_in(op_block(test, 1));
    return build_steps(*v, &inner, rest, 1, partials);
}

static ValueList vectorize_halves(Chunker *chunker, Builder *b, Bounds rest, int64_t size,
                                  ValueList partials) {
    return build_chunks(chunker, b, rest, min64(size / 2, ((Vectorizer *)chunker)->edge_width),
                        partials);
}

static ValueList build_first_partials(const Vectorizer *v, Builder *b, int64_t width) {
    ValueList partials = loop_inits(v->chunker.loop);
    Lanes lanes = all_lanes(v, width);
    for (int i = 0; i < partials.count; i++) {
        OpKind combiner = carried_reduction(lanes.loop, i).combiner;
        if (!repeats_initial_value(combiner) && width > 1)
            partials.at[i] = build_constant(b, combiner_identity(combiner, partials.at[i]->type));
        partials.at[i] = build_splat(&lanes, b, partials.at[i]);
    }
    return partials;
}

/* Joins the partial results in a tree, until they have `width` lanes. */
static Value *build_narrowed(Builder *b, const Reduction *sum, Value *partials, Range lanes,
                             int64_t width) {
    int64_t count = (lanes.max - lanes.min + 1) / width, middle = lanes.min + count / 2 * width;
    if (count == 1)
        return partials->type->shape[0] == width
                   ? partials
                   : build_vector_shuffle(b, partials, partials, lane_run(b->ctx, middle, width));
    Value *low = build_narrowed(b, sum, partials, (Range){lanes.min, middle - 1}, width);
    Value *high = build_narrowed(b, sum, partials, (Range){middle, lanes.max}, width);
    Value *both = build_binary(b, sum->combiner, low, high);
    op_set_fastmath(both->op, op_fastmath(sum->steps.at[0]));
    return both;
}

/* `width` is that of the first partials. */
static ValueList build_totals(const Vectorizer *v, Builder *b, ValueList partials, int64_t width) {
    ValueList totals = loop_inits(v->chunker.loop);
    b->loc = v->chunker.loop->loc;
    for (int i = 0; i < totals.count; i++) {
        OpKind combiner = carried_reduction(v->chunker.loop, i).combiner;
        Value *total = build_across(b, combiner, partials.at[i]);
        if (type_is_float(total->type))
            op_set_fastmath(total->op, FASTMATH_REASSOC);
        bool has_initial = repeats_initial_value(combiner) || width == 1;
        totals.at[i] = has_initial ? total : build_binary(b, combiner, totals.at[i], total);
    }
    return totals;
}

static ValueList build_masked_loop(const Vectorizer *v, Builder *b, Bounds bounds, int64_t width) {
    ValueList partials = build_first_partials(v, b, width);
    return build_totals(v, b, build_steps(*v, b, bounds, width, partials), width);
}

/* A loop's range, where just one of the upper bounds can leave part of a step. */
typedef struct {
    Aff first, end;
    AffList caps; /* the other upper bounds */
} Span;

static bool find_span(const Vectorizer *v, Bounds bounds, Span *span) {
    *span = (Span){.first = bounds.lower.at[0]};
    for (int i = 0; i < bounds.upper.count; i++) {
        if (aff_is(aff_mod(aff_sub(bounds.upper.at[i], span->first), v->width), 0))
            LIST_PUSH(v->job->ctx, span->caps, bounds.upper.at[i]);
        else
            span->end = bounds.upper.at[i];
    }
    if (bounds.upper.count == 1)
        *span = (Span){span->first, bounds.upper.at[0], {0}};
    return bounds.lower.count == 1 && span->caps.count == bounds.upper.count - 1;
}

static Aff end_of_steps(Span span, int64_t width) {
    return aff_add(span.first,
                   aff_scale(aff_floordiv(aff_sub(span.end, span.first), width), width));
}

static Bounds part_of(Context *ctx, Span span, Aff from, Aff to) {
    Bounds bounds = bounds_between(ctx, from, to);
    LIST_APPEND(ctx, bounds.upper, span.caps);
    return bounds;
}

/* True if running an iteration again would store the same again. */
static bool is_repeatable(const Op *loop) {
    WALK(op, loop)
        if (op_has(op, READS) && op_may_write(loop, access_memref(op), false))
            return false;
    return true;
}

static bool updates_rows(const Op *loop) {
    return body_cost(loop) <= SHORT_BODY && !loop->result_count && !contains_loop(loop) &&
           (op_enclosing(loop, OP_AFFINE_FOR) || op_enclosing(loop, OP_SCF_FOR)) &&
           !is_repeatable(loop);
}

/* The step that ends at the span's end. Its lanes before `from` have run already. */
static ValueList build_last_step(const Vectorizer *v, Builder *b, Span span, Aff from,
                                 ValueList partials) {
    Lanes lanes = all_lanes(v, v->edge_width);
    Aff start = aff_plus(span.end, -lanes.width);
    Value *is_new = build_not(b, build_prefix_mask(&lanes, b, aff_sub(from, start)));
    lanes.mask = is_repeatable(lanes.loop) ? NULL : is_new;
    lanes.reaches_back = true;
    ValueList next = build_step(lanes, b, start, partials);
    for (int i = 0; !lanes.mask && i < next.count; i++)
        if (!repeats_initial_value(carried_reduction(lanes.loop, i).combiner))
            next.at[i] = build_select(b, is_new, next.at[i], partials.at[i]);
    return next;
}

/* What is left after the last whole register. At least one has run, if it is to reach back. */
static ValueList build_remainder(const Vectorizer *v, Builder *b, Span span, ValueList partials) {
    Aff from = end_of_steps(span, v->edge_width);
    Bounds rest = part_of(b->ctx, span, from, span.end);
    /* Reading back what the step before has only just stored would stall. */
    if (v->job->target.has_mask_registers ||
        (aff_is_const(aff_sub(span.end, from)) && !is_repeatable(v->chunker.loop)))
        return build_steps(*v, b, rest, v->edge_width, partials);
    Facts facts = facts_in(b->block);
    AffList is_left = facts_unproved(facts, bounds_nonempty(b->ctx, rest));
    if (facts_refute(facts, is_left))
        return partials;
    if (!is_left.count)
        return build_last_step(v, b, span, from, partials);
    Op *test = build_if(b, is_left, value_types(b->ctx, partials), false);
    Builder inner = builder_in(op_body(test));
    block_set_yield(op_body(test), build_last_step(v, &inner, span, from, partials));
    if (partials.count)
        block_set_yield(op_block(test, 1), partials);
    return op_results(test);
}

/* Full steps, then single registers, then the remainder. */
static ValueList build_long_stream(const Vectorizer *v, Builder *b, Span span) {
    Aff middle = end_of_steps(span, v->width);
    ValueList partials = build_first_partials(v, b, v->width);
    partials = build_steps(*v, b, part_of(b->ctx, span, span.first, middle), v->width, partials);
    for (int i = 0; i < partials.count; i++) {
        Reduction sum = carried_reduction(v->chunker.loop, i);
        partials.at[i] =
            build_narrowed(b, &sum, partials.at[i], (Range){0, v->width - 1}, v->edge_width);
    }
    Bounds registers = part_of(b->ctx, span, middle, end_of_steps(span, v->edge_width));
    if (v->width > v->edge_width)
        partials = build_steps(*v, b, registers, v->edge_width, partials);
    return build_totals(v, b, build_remainder(v, b, span, partials), v->width);
}

static ValueList build_stream(const Vectorizer *v, Builder *b, Bounds bounds, Span span) {
    const Op *loop = v->chunker.loop;
    int64_t fewest = !v->job->target.has_mask_registers ? v->edge_width
                     : loop->result_count               ? FEWEST_WORTH_COMBINING
                                                        : 0;
    Aff spare = aff_plus(aff_sub(span.end, span.first), -fewest);
    /* One masked step takes a known edge, whose registers can then overlap their latencies. */
    if (!fewest && aff_is_const(spare))
        return build_masked_loop(v, b, bounds, v->width);
    if (facts_prove(facts_in(b->block), spare))
        return build_long_stream(v, b, span);
    if (aff_is_const(spare) || (!fewest && !loop->result_count))
        return build_masked_loop(v, b, bounds, fewest ? v->edge_width : v->width);
    Op *test = build_if(b, AT(spare), value_types(b->ctx, op_results(loop)), true);
    Builder inner = builder_in(op_block(test, 0));
    block_set_yield(op_block(test, 0), build_long_stream(v, &inner, span));
    inner = builder_in(op_block(test, 1));
    block_set_yield(op_block(test, 1), build_masked_loop(v, &inner, bounds, 1));
    return op_results(test);
}

/* True if some expression would overflow between the first lane and the last. */
static bool is_too_steep(const Op *op, const Value *iv) {
    AffList affs = affs_in(op);
    for (int i = 0; i < affs.count; i++) {
        int64_t coeff = aff_coeff(affs.at[i], iv);
        if (coeff > INT64_MAX / MOST_LANES || coeff < INT64_MIN / MOST_LANES)
            return true;
    }
    return false;
}

static bool has_vector_form(const Op *loop) {
    if (loop->kind != OP_AFFINE_FOR || loop_step(loop) != 1 || op_without_vector_form(loop))
        return false;
    WALK(op, loop) {
        /* One that `promote` could not take out of memory. */
        bool is_accumulator =
            op_has(op, WRITES) && !affs_use(indirect_subscripts(op), loop_iv(loop));
        if (is_accumulator || is_too_steep(op, loop_iv(loop)))
            return false;
    }
    return true;
}

static bool vectorize(const Job *job, Op *loop, int64_t width, int64_t edge) {
    for (int i = 0; i < loop->result_count; i++)
        if (!carried_reduction(loop, i).may_reorder)
            return false;
    Vectorizer v = {{vectorize_exactly, vectorize_fewer, loop}, job, width, edge};
    Builder b = builder_before(loop);
    Bounds bounds = facts_tighten(facts_in(b.block), loop_bounds(loop));
    Span span;
    bool is_stream = !contains_loop(loop) && width % edge == 0 && find_span(&v, bounds, &span);
    if (is_stream && !(width & (width - 1)) && !aff_is_const(aff_sub(span.end, span.first)) &&
        updates_rows(loop)) {
        v.chunker.fewer = vectorize_halves;
        is_stream = false;
    }
    op_replace(loop, is_stream ? build_stream(&v, &b, bounds, span)
                               : build_masked_loop(&v, &b, bounds, width));
    return true;
}

/* Takes whole steps off the front of the loop, which is left to finish the rest. */
static bool vectorize_scan(const Job *job, Op *loop, int64_t width) {
    Scan scan = match_scan(loop);
    Bounds bounds = loop_bounds(loop);
    if (!scan.carries || bounds.lower.count != 1 || bounds.upper.count != 1)
        return false;
    Lanes lanes = {job, loop, width, .values = NEW(job->ctx, Map)};
    Builder b = builder_before(loop);
    ValueList inits = loop_inits(loop);
    for (int i = 0; i < inits.count; i++)
        inits.at[i] = build_splat(&lanes, &b, inits.at[i]);
    Span span = {bounds.lower.at[0], bounds.upper.at[0], {0}};
    Aff rest = end_of_steps(span, width);
    Op *steps = build_for(&b, bounds_between(b.ctx, span.first, rest), width, inits);
    inherit_loop(steps, loop);
    map_put(b.ctx, lanes.values, loop_iv(loop), loop_iv(steps));
    Builder inner = builder_in(op_body(steps));
    block_set_yield(op_body(steps), widen_scan(&lanes, &inner, &scan, loop_carried(steps)));
    for (int i = 0; i < inits.count; i++) {
        Value *last = build_value(&b, OP_VECTOR_EXTRACT, VALUES(op_result(steps, i)),
                                  op_result(loop, i)->type);
        op_set_attr(last->op, "static_position", attr_ints(b.ctx, 64, INTS(width - 1)));
        op_set_operand(loop, loop->operand_count - inits.count + i, last);
    }
    loop_set_bounds(loop,
                    facts_tighten(facts_in(b.block), (Bounds){AT(rest, span.first), bounds.upper}));
    return true;
}

bool pass_vectorize(const Job *job, Op *func) {
    bool changed = false;
    OpList loops = op_collect(func, OP_AFFINE_FOR);
    for (int i = loops.count - 1; i >= 0 && !context_out_of_memory(job->ctx); i--) {
        Op *loop = loops.at[i];
        IntList widths = take_ints(loop, PLAN_VECTORIZE, 1, MOST_LANES);
        IntList scan = take_ints(loop, PLAN_SCAN, 1, MOST_LANES / TOTALS_AT_ONCE);
        if (!(widths.count || scan.count) || !has_vector_form(loop))
            continue;
        if (widths.count)
            changed |= vectorize(job, loop, widths.at[0], min64(LIST_LAST(widths), widths.at[0]));
        else
            changed |= vectorize(job, loop, TOTALS_AT_ONCE * scan.at[0], scan.at[0]) ||
                       vectorize_scan(job, loop, scan.at[0]);
    }
    return changed;
}
