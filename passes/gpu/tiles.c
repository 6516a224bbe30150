/* passes/gpu/tiles.c: a contraction, a tile of results to each block.
 *
 *   for rows, columns:                  stage the first slices of a and b in shared memory
 *     r = first(...)                    for each slice of the sum:
 *     for sum: r = f(r, a, b)    =>       update the thread's results from the staged slice
 *     last(r)                             stage the next, which is in registers, in the other half
 *                                         fetch the one after that; barrier
 *                                       last(r) for each result
 *
 * Rows, columns and the sum may each be several loops, flattened, so a convolution needs no copy of
 * its input. Every result sees its terms in their written order, and none that is not there, so
 * only splitting the sum changes any bits. Positions past an edge are clamped to it, and never
 * used. */
#include "passes/gpu/kernel.h"

enum {
    ROWS,
    COLUMNS,
    RUN = 4,     /* adjacent rows or columns that a thread reads from shared memory at once */
    PADDING = 4, /* of each staged line, so that transposing stores spread over the banks */
};

typedef struct {
    Contraction found;
    OpList batch, sides[2];
    Partials partials; /* with no buffers, unless the sum is split */
    Spread spread;
} Problem;

/* Where one of a thread's fetches comes from and goes to, relative to the block's slice. */
typedef struct {
    Lanes lanes; /* with the row or column bound */
    Aff line, term;
} Fetch;

typedef struct {
    Space space;
    Aff size, first; /* in all, and where the block's tile begins */
    Aff own;         /* where the thread's first run begins in the tile */
    int tile, registers, lanes;
    bool along_sum;
    Value *operand, *shared;
    LIST(Fetch) fetches;
} Side;

typedef struct {
    Kernel *k;
    const Problem *problem;
    Lanes batch;
    Side sides[2];
    Space sum;
    Aff terms, first_result; /* the latter among the partial results */
    int depth;               /* terms in a slice */
    int output_lanes;
} Tiler;

/* Groups of `lanes` never straddle a line's end in a kernel that uses them. */
static int usable_lanes(Kernel *k, OpList loops, int64_t lanes) {
    if (!k->is_wide || lanes == 1)
        return 1;
    Space last = space_of(k->nest, NULL, NULL, op_sublist(loops, loops.count - 1, 1));
    kernel_require_multiple(k, last.count.at[0], lanes);
    return (int)lanes;
}

/* Binds the group of `lanes` at `position`, or the last group if that is past the end. */
static Lanes place(Kernel *k, const Lanes *outer, Space space, Aff size, int tile, Aff position,
                   int lanes) {
    Builder *b = &k->b;
    Aff group = index_quotient(b, position, aff_const(lanes));
    if (!aff_is(aff_mod(size, tile), 0))
        group = index_least(b, group, aff_plus(index_quotient(b, size, aff_const(lanes)), -1));
    Lanes inner = lanes_inside(k, outer, (int)max64(outer->count, lanes));
    space_place(k, space_groups(b, space, lanes), group, &inner);
    return inner;
}

static Lanes place_on(Kernel *k, const Lanes *outer, const Side *side, Aff in_tile, int lanes) {
    return place(k, outer, side->space, side->size, side->tile, aff_add(side->first, in_tile),
                 lanes);
}

/* Neighbouring threads fetch along whichever direction is contiguous in the operand. */
static void plan_fetches(Tiler *t, Side *side) {
    Kernel *k = t->k;
    Builder *b = &k->b;
    int across = (side->along_sum ? t->depth : side->tile) / side->lanes;
    int down = side->along_sum ? side->tile : t->depth;
    Aff thread = kernel_index(k, OP_GPU_THREAD_ID);
    Aff minor = aff_scale(index_remainder(b, thread, aff_const(across)), side->lanes);
    Aff major = index_quotient(b, thread, aff_const(across));
    if (k->threads > across * down) /* spare threads repeat another's work */
        major = index_remainder(b, major, aff_const(down));
    for (int skipped = 0; skipped < down; skipped += k->threads / across) {
        Fetch fetch = {.line = side->along_sum ? aff_plus(major, skipped) : minor,
                       .term = side->along_sum ? minor : aff_plus(major, skipped)};
        fetch.lanes = place_on(k, &t->batch, side, fetch.line, side->along_sum ? 1 : side->lanes);
        LIST_PUSH(k->ctx, side->fetches, fetch);
    }
}

static ValueList fetch_slice(const Tiler *t, Aff slice) {
    ValueList fetched = {0};
    for (const Side *side = t->sides; side < t->sides + 2; side++) {
        for (int i = 0; i < side->fetches.count; i++) {
            const Fetch *fetch = &side->fetches.at[i];
            Aff term = aff_add(aff_scale(slice, t->depth), fetch->term);
            Lanes lanes = place(t->k, &fetch->lanes, t->sum, t->terms, t->depth, term,
                                side->along_sum ? side->lanes : 1);
            ValueList values = lanes_value(t->k, lanes, side->operand);
            LIST_APPEND(t->k->ctx, fetched, values);
        }
    }
    return fetched;
}

static Aff staged_at(const Tiler *t, const Side *side, Aff half, Aff term, Aff line) {
    return aff_add(aff_scale(aff_add(aff_scale(half, t->depth), term), side->tile + PADDING), line);
}

static void stage_slice(const Tiler *t, Aff half, ValueList fetched) {
    Value **next = fetched.at;
    for (const Side *side = t->sides; side < t->sides + 2; side++) {
        int run = side->along_sum ? 1 : side->lanes;
        for (int i = 0; i < side->fetches.count; i++) {
            const Fetch *fetch = &side->fetches.at[i];
            for (int lane = 0; lane < side->lanes; lane += run, next += run) {
                Aff at = staged_at(t, side, half, aff_plus(fetch->term, lane), fetch->line);
                store_elements(t->k, (ValueList){next, run, 0}, side->shared, at, true);
            }
        }
    }
}

/* Where the thread's row or column `index` lies in the tile. Its runs are spread evenly. */
static Aff own_line(const Side *side, Aff run, Aff in_run) {
    return aff_add(aff_add(side->own, aff_scale(run, side->tile * RUN / side->registers)), in_run);
}

static ValueList update(const Tiler *t, Aff half, Aff term, ValueList results) {
    Kernel *k = t->k;
    ValueList lines[2] = {0}, next = {0};
    for (int s = ROWS; s <= COLUMNS; s++) {
        const Side *side = &t->sides[s];
        for (int run = 0; run < side->registers / RUN; run++) {
            Aff at = staged_at(t, side, half, term, own_line(side, aff_const(run), aff_const(0)));
            ValueList loaded = load_elements(k, side->shared, at, RUN, true);
            LIST_APPEND(k->ctx, lines[s], loaded);
        }
    }
    const Op *loop = LIST_LAST(t->problem->found.sum);
    for (int i = 0; i < results.count; i++) {
        Lanes one = lanes_inside(k, &t->batch, 1);
        bind_one(k, one.at[0], t->sides[ROWS].operand, lines[ROWS].at[i / lines[COLUMNS].count]);
        bind_one(k, one.at[0], t->sides[COLUMNS].operand,
                 lines[COLUMNS].at[i % lines[COLUMNS].count]);
        bind_one(k, one.at[0], loop_carried(loop).at[0], results.at[i]);
        LIST_PUSH(k->ctx, next, lanes_value(k, one, op_operand(op_body(loop)->last, 0)).at[0]);
    }
    return next;
}

static ValueList update_in_loop(const Tiler *t, Aff half, Aff count, ValueList results) {
    const Op *loop = enter_range(&t->k->b, aff_const(0), count, aff_const(1), results);
    return leave_yielding(&t->k->b, update(t, half, aff_var(loop_iv(loop)), loop_carried(loop)));
}

static ValueList update_from_slice(const Tiler *t, Aff half, ValueList results) {
    if (!t->k->is_wide) /* a second choice, and so not worth the time to compile it unrolled */
        return update_in_loop(t, half, aff_const(t->depth), results);
    for (int term = 0; term < t->depth; term++)
        results = update(t, half, aff_const(term), results);
    return results;
}

static ValueList fetch_if_below(const Tiler *t, Aff slice, Aff end, ValueList otherwise) {
    Builder *b = &t->k->b;
    const Op *test =
        build_scf_if(b, index_less(b, slice, end), value_types(b->ctx, otherwise), true);
    block_set_yield(op_block(test, 1), otherwise);
    builder_enter(b, op_body(test));
    return leave_yielding(b, fetch_slice(t, slice));
}

static ValueList nothing_fetched(const Tiler *t) {
    ValueList zeros = {0};
    for (const Side *side = t->sides; side < t->sides + 2; side++)
        for (int i = 0; i < side->fetches.count * side->lanes; i++)
            LIST_PUSH(t->k->ctx, zeros, build_zero(&t->k->b, side->operand->type));
    return zeros;
}

/* Fetches are carried round the loop: within one trip, NVIDIA's assembler would move them down to
 * the stores that use them, and expose their latency. */
static ValueList run_sum(const Tiler *t, Aff begin, Aff end, ValueList results) {
    Builder *b = &t->k->b;
    Aff two = aff_const(2), depth = aff_const(t->depth);
    Aff whole = index_greatest(b, index_least(b, end, index_quotient(b, t->terms, depth)), begin);
    ValueList first = fetch_if_below(t, begin, end, nothing_fetched(t));
    ValueList carried = fetch_if_below(t, aff_plus(begin, 1), end, nothing_fetched(t));
    int fetched_count = carried.count;
    stage_slice(t, index_remainder(b, begin, two), first);
    kernel_barrier(t->k);

    LIST_APPEND(b->ctx, carried, results);
    const Op *loop = enter_range(b, begin, whole, aff_const(1), carried);
    Aff slice = aff_var(loop_iv(loop)), half = index_remainder(b, slice, two);
    ValueList fetched = {loop_carried(loop).at, fetched_count, 0};
    results = update_from_slice(t, half, (ValueList){fetched.at + fetched_count, results.count, 0});
    stage_slice(t, aff_sub(aff_const(1), half), fetched);
    carried = fetch_if_below(t, aff_plus(slice, 2), end, fetched);
    kernel_barrier(t->k);
    LIST_APPEND(b->ctx, carried, results);
    results = (ValueList){leave_yielding(b, carried).at + fetched_count, results.count, 0};

    if (aff_is(aff_mod(t->terms, t->depth), 0))
        return results;
    Aff left = index_choose(b, index_less(b, whole, end), index_remainder(b, t->terms, depth),
                            aff_const(0));
    return update_in_loop(t, index_remainder(b, whole, two), left, results);
}

/* The place in the tile of the thread's result `index`, counted row by row. */
static void locate_result(const Tiler *t, Aff index, Aff lines[2]) {
    Builder *b = &t->k->b;
    Aff columns = aff_const(t->sides[COLUMNS].registers);
    lines[ROWS] = index_quotient(b, index, columns);
    lines[COLUMNS] = index_remainder(b, index, columns);
    for (int s = ROWS; s <= COLUMNS; s++) {
        Aff run = index_quotient(b, lines[s], aff_const(RUN));
        lines[s] = own_line(&t->sides[s], run, aff_sub(lines[s], aff_scale(run, RUN)));
    }
}

static Lanes place_result(const Tiler *t, const Aff lines[2]) {
    Lanes row = place_on(t->k, &t->batch, &t->sides[ROWS], lines[ROWS], 1);
    return place_on(t->k, &row, &t->sides[COLUMNS], lines[COLUMNS], t->output_lanes);
}

static ValueList first_results(const Tiler *t) {
    Kernel *k = t->k;
    Value *init = loop_inits(t->problem->found.sum.at[0]).at[0];
    ValueList results = {0};
    while (results.count < t->sides[ROWS].registers * t->sides[COLUMNS].registers) {
        Aff lines[2];
        locate_result(t, aff_const(results.count), lines);
        ValueList values = lanes_value(k, place_result(t, lines), init);
        for (int i = 0; t->problem->partials.buffers.count && i < values.count; i++)
            values.at[i] = state_identity(k, &t->problem->spread, VALUES(values.at[i])).at[0];
        LIST_APPEND(k->ctx, results, values);
    }
    return results;
}

static void finish_group(const Tiler *t, Aff index, ValueList results) {
    Kernel *k = t->k;
    Builder *b = &k->b;
    Aff lines[2], at[2];
    locate_result(t, index, lines);
    Value *is_inside = NULL;
    for (int s = ROWS; s <= COLUMNS; s++) {
        at[s] = aff_add(t->sides[s].first, lines[s]);
        if (!aff_is(aff_mod(t->sides[s].size, t->sides[s].tile), 0))
            is_inside = conjoin(b, is_inside, index_less(b, at[s], t->sides[s].size));
    }
    BUILD_WHEN(b, is_inside) {
        if (t->problem->partials.buffers.count) {
            Aff row = index_times(b, at[ROWS], t->sides[COLUMNS].size);
            store_elements(k, results, partials_in(k, &t->problem->partials, true).at[0],
                           aff_add(t->first_result, aff_add(row, at[COLUMNS])), true);
            continue;
        }
        Lanes lanes = place_result(t, lines);
        const Op *sum = t->problem->found.sum.at[0];
        bind_lanes(k, lanes, op_results(sum), results);
        for (int i = 0; i < k->nest->body.count; i++)
            if (k->nest->body.at[i] != sum)
                clone_op(k, lanes, k->nest->body.at[i]);
    }
}

/* A long epilogue is a loop over a private copy of the results, rather than repeated for each. */
static void finish_results(const Tiler *t, ValueList results) {
    Kernel *k = t->k;
    int lanes = t->output_lanes;
    if (k->is_wide && k->nest->plan.unroll > 1) {
        for (int i = 0; i < results.count; i += lanes)
            finish_group(t, aff_const(i), (ValueList){results.at + i, lanes, 0});
        return;
    }
    Value *copy = kernel_array(k, results.at[0]->type, results.count, false);
    store_elements(k, results, copy, aff_const(0), true);
    const Op *loop =
        enter_range(&k->b, aff_const(0), aff_const(results.count / lanes), aff_const(1), NO_VALUES);
    Aff index = aff_scale(aff_var(loop_iv(loop)), lanes);
    finish_group(t, index, load_elements(k, copy, index, lanes, true));
    leave_yielding(&k->b, NO_VALUES);
}

/* Takes the fastest-varying digit off `number`. */
static Aff take_digit(Builder *b, Aff *number, Aff base) {
    Aff digit = index_remainder(b, *number, base);
    *number = index_quotient(b, *number, base);
    return digit;
}

/* A warp covers 4 by 8 threads' results, interleaved so that neighbours read the same runs: shared
 * memory then serves each read in two passes instead of four. */
static void place_thread(Tiler *t) {
    Builder *b = &t->k->b;
    int across = t->sides[COLUMNS].tile / t->sides[COLUMNS].registers;
    int near = (int)min64(across, 8);
    Aff thread = kernel_index(t->k, OP_GPU_THREAD_ID);
    Aff row = take_digit(b, &thread, aff_const(2));
    Aff column = take_digit(b, &thread, aff_const(near));
    row = aff_add(row, aff_scale(take_digit(b, &thread, aff_const(2)), 2));
    column = aff_add(column, aff_scale(take_digit(b, &thread, aff_const(across / near)), near));
    t->sides[ROWS].own = aff_scale(aff_add(row, aff_scale(thread, 4)), RUN);
    t->sides[COLUMNS].own = aff_scale(column, RUN);
}

static Side describe_side(Tiler *t, int s) {
    Kernel *k = t->k;
    const GpuPlan *plan = &k->nest->plan;
    Side side = {.space = space_of(k->nest, k, t->batch.at[0], t->problem->sides[s]),
                 .tile = (int)plan->tile.at[s],
                 .registers = (int)plan->registers.at[s],
                 .along_sum = plan->along_sum.at[s],
                 .operand = t->problem->found.operands[s]};
    side.size = space_size(&k->b, side.space);
    side.lanes = usable_lanes(k, side.along_sum ? t->sum.loops : side.space.loops,
                              plan->operand_lanes.at[s]);
    side.shared =
        kernel_array(k, side.operand->type, (int64_t)2 * t->depth * (side.tile + PADDING), true);
    return side;
}

/* False if a condition on all that follows the sum fails even in the tile's best corner. */
static Value *may_be_needed(const Tiler *t) {
    Kernel *k = t->k;
    const Op *test = t->problem->found.sum.at[0]->next;
    if (test->kind != OP_AFFINE_IF || test != LIST_LAST(k->nest->body) || op_block(test, 1) ||
        may_fault(k->nest->root))
        return NULL;
    AffList conditions = if_conditions(test);
    Value *all = NULL;
    for (Aff *condition = conditions.at; condition < conditions.at + conditions.count;
         condition++) {
        Scope *corner = lanes_inside(k, &t->batch, 1).at[0];
        for (const Side *side = t->sides; side < t->sides + 2; side++) {
            const Op *loop = side->space.loops.at[0];
            if (side->space.loops.count > 1 || !aff_is_linear_in(*condition, loop_iv(loop)))
                return all;
            Aff best = aff_plus(side->first,
                                aff_coeff(*condition, loop_iv(loop)) > 0 ? side->tile - 1 : 0);
            bind_index(k, corner, loop_iv(loop),
                       aff_add(side->space.lower.at[0], aff_scale(best, loop_step(loop))));
        }
        if (affs_are_closed(AT(*condition), k->nest->root))
            all = conjoin(&k->b, all,
                          index_less(&k->b, aff_const(-1), scope_index(k, corner, *condition)));
    }
    return all;
}

static void build_tiles(Kernel *k, const void *data) {
    Builder *b = &k->b;
    const Problem *problem = data;
    Tiler t = {k, problem, lanes_inside(k, NULL, 1), .depth = (int)k->nest->plan.tile.at[2]};
    t.sum = space_of(k->nest, k, t.batch.at[0], problem->spread.loops);
    t.terms = space_size(b, t.sum);
    t.output_lanes = usable_lanes(k, problem->sides[COLUMNS], k->nest->plan.lanes);
    Aff block = kernel_index(k, OP_GPU_BLOCK_ID);
    for (int s = COLUMNS; s >= ROWS; s--) {
        Side *side = &t.sides[s];
        *side = describe_side(&t, s);
        Aff tiles = index_ceil_quotient(b, side->size, aff_const(side->tile));
        side->first = aff_scale(take_digit(b, &block, tiles), side->tile);
    }
    t.first_result =
        index_times(b, block, index_times(b, t.sides[ROWS].size, t.sides[COLUMNS].size));
    Space batch = space_of(k->nest, k, t.batch.at[0], problem->batch);
    space_place(k, batch, take_digit(b, &block, space_size(b, batch)), &t.batch);
    place_thread(&t);
    plan_fetches(&t, &t.sides[ROWS]);
    plan_fetches(&t, &t.sides[COLUMNS]);

    Aff begin = aff_const(0), end = index_ceil_quotient(b, t.terms, aff_const(t.depth));
    if (problem->partials.buffers.count) {
        Aff share = index_ceil_quotient(b, end, kernel_capture_index(k, problem->partials.splits));
        begin = aff_var(index_value(b, index_times(b, block, share)));
        end = index_least(b, aff_add(begin, share), end);
    }
    end = index_choose(b, may_be_needed(&t), end, begin);
    finish_results(&t, run_sum(&t, begin, end, first_results(&t)));
}

static Problem describe_problem(const GpuNest *nest) {
    const GpuPlan *plan = &nest->plan;
    int rows = (int)plan->sides.at[ROWS], columns = (int)plan->sides.at[COLUMNS];
    int batch = nest->band.count - rows - columns;
    Problem problem = {.batch = op_sublist(nest->band, 0, batch),
                       .sides = {op_sublist(nest->band, batch, rows),
                                 op_sublist(nest->band, batch + rows, columns)}};
    find_contraction(nest->root, nest->band.count, &problem.found);
    if (problem.found.loops[ROWS] >> LIST_LAST(plan->order) & 1)
        contraction_swap(&problem.found);
    problem.spread = spread_of(nest, problem.found.sum.at[0]);
    problem.spread.loops = ops_in_order(problem.found.sum, problem.spread.plan.order);
    return problem;
}

void launch_contraction(GpuNest *nest) {
    Builder *host = &nest->host;
    const GpuPlan *plan = &nest->plan;
    Problem problem = describe_problem(nest);
    Launch launch = {"contract",   space_size(host, space_of(nest, NULL, NULL, problem.batch)),
                     .threads = 1, .resident_blocks = (int)plan->resident,
                     build_tiles,  &problem};
    for (int s = ROWS; s <= COLUMNS; s++) {
        Aff size = space_size(host, space_of(nest, NULL, NULL, problem.sides[s]));
        Aff tiles = index_ceil_quotient(host, size, aff_const(plan->tile.at[s]));
        launch.blocks = index_times(host, launch.blocks, tiles);
        launch.threads *= (int)(plan->tile.at[s] / plan->registers.at[s]);
    }
    if (plan->splits == 1) {
        launch_kernel(nest, launch);
        return;
    }
    Spread written = spread_of(nest, problem.found.sum.at[0]);
    Aff points = space_size(host, space_of(nest, NULL, NULL, nest->band));
    problem.partials = partials_create(nest, &written, points, count_splits(nest, launch.blocks));
    launch.blocks = index_times(host, launch.blocks, problem.partials.splits);
    launch_kernel(nest, launch);
    launch_finish(nest, &written, &problem.partials);
}
