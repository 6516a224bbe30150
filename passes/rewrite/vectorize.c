/* passes/rewrite/vectorize.c: run a loop's iterations in the lanes of vectors.
 *
 *   affine.for %j = 0 to 20 {           affine.for %j = 0 to 16 step 8 {
 *     %x = affine.load %A[%j]             %x = affine.vector_load %A[%j] : vector<8xf32>
 *     ...                         =>      ...
 *   } {weft.vectorize = 8}              }
 *                                       %x = vector.maskedload %A[16], (the first 4 lanes)
 *
 * The loop may have loops inside, which the lanes then walk in step. Values that it carries must
 * be reductions whose order is free: each lane keeps a partial result, and they are combined at
 * the end. The planner has checked that no dependence runs between the lanes of a step. */
#include "passes/analysis/lanes.h"
#include "passes/analysis/reduction.h"
#include "passes/rewrite/chunks.h"
#include "passes/rewrite/lanes.h"

enum { MOST_LANES = 1024 };

typedef struct {
    Chunker chunker;
    const Job *job;
    int64_t width, edge_width;
} Vectorizer;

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
    Lanes lanes = {v->job, chunker->loop, min64(round_up(count, v->edge_width), v->width), NULL, 0,
                   false,  NULL};
    while (!partials.count && lanes.width % 2 == 0 && lanes.width <= v->edge_width &&
           lanes.width / 2 >= count)
        lanes.width /= 2;
    if (count < lanes.width) {
        lanes.mask = build_prefix_mask(&lanes, b, aff_const(count));
        lanes.live = count;
    }
    return build_step(lanes, b, start, partials);
}

static ValueList vectorize_fewer(Chunker *chunker, Builder *b, Bounds rest, int64_t size,
                                 ValueList partials) {
    (void)size;
    const Vectorizer *v = (Vectorizer *)chunker;
    if (facts_refute(facts_in(b->block), bounds_nonempty(b->ctx, rest)))
        return partials;
    Op *edge = build_for(b, rest, v->edge_width, partials);
    inherit_loop(edge, chunker->loop);
    Builder inner = builder_in(op_body(edge));
    Lanes lanes = {v->job, chunker->loop, v->edge_width, NULL, 0, false, NULL};
    Aff start = aff_var(loop_iv(edge));
    AffList room = {0};
    for (int i = 0; i < rest.upper.count; i++)
        LIST_PUSH(b->ctx, room, aff_sub(rest.upper.at[i], start));
    lanes.mask =
        build_prefix_mask(&lanes, &inner, aff_var(build_extremum(&inner, OP_AFFINE_MIN, room)));
    block_set_yield(op_body(edge), build_step(lanes, &inner, start, loop_carried(edge)));
    return op_results(edge);
}

static Reduction carried_reduction(const Op *loop, int index) {
    return match_reduction(loop_carried(loop).at[index], &op_body(loop)->last->operands[index]);
}

static bool is_vectorizable(const Op *loop) {
    if (loop->kind != OP_AFFINE_FOR || loop_step(loop) != 1 || op_without_vector_form(loop))
        return false;
    for (int i = 0; i < loop->result_count; i++)
        if (!carried_reduction(loop, i).may_reorder)
            return false;
    WALK(op, loop) /* an accumulator that `promote` could not take out of memory */
        if (op->kind == OP_AFFINE_STORE && !affs_use(op_affs(op), loop_iv(loop)))
            return false;
    return true;
}

static Value *build_first_partials(Builder *b, OpKind combiner, Value *initial, int64_t width) {
    if (!repeats_initial_value(combiner))
        initial = build_constant(b, combiner_identity(combiner, initial->type));
    return build_splat(&(Lanes){.width = width}, b, initial);
}

static Value *build_total(Builder *b, OpKind combiner, Value *initial, Value *partials) {
    Value *total = build_value(b, OP_VECTOR_REDUCTION, VALUES(partials), initial->type);
    op_set_attr(total->op, "kind", combiner_kind(b->ctx, combiner));
    if (type_is_float(initial->type))
        op_set_fastmath(total->op, FASTMATH_REASSOC);
    return build_binary(b, combiner, initial, total);
}

static bool vectorize(const Job *job, Op *loop) {
    IntList widths = take_ints(loop, PLAN_VECTORIZE, 1, MOST_LANES);
    if (!widths.count || !is_vectorizable(loop))
        return false;
    int64_t width = widths.at[0], edge = min64(LIST_LAST(widths), width);
    Vectorizer v = {
        {vectorize_exactly, vectorize_fewer, loop}, job, width, loop->result_count ? width : edge};
    Builder b = builder_before(loop);
    ValueList results = loop_inits(loop), partials = {0};
    for (int i = 0; i < results.count; i++)
        LIST_PUSH(
            b.ctx, partials,
            build_first_partials(&b, carried_reduction(loop, i).combiner, results.at[i], width));
    partials = build_chunks(&v.chunker, &b, loop_bounds(loop), width, partials);
    b.loc = loop->loc;
    for (int i = 0; i < results.count; i++)
        results.at[i] =
            build_total(&b, carried_reduction(loop, i).combiner, results.at[i], partials.at[i]);
    op_replace(loop, results);
    return true;
}

bool pass_vectorize(const Job *job, Op *func) {
    bool changed = false;
    OpList loops = ops_with_attr(func, PLAN_VECTORIZE);
    for (int i = loops.count - 1; i >= 0 && !context_out_of_memory(job->ctx); i--)
        changed |= vectorize(job, loops.at[i]);
    return changed;
}
