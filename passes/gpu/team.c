/* passes/gpu/team.c: the states of a fold, and how threads combine them: by shuffles within a
 * subgroup, through shared memory within a block, and through a buffer between launches. */
#include "passes/gpu/kernel.h"

#include <math.h>

/* A GPU takes two instructions to add or choose 64 bits, and a search does little else. */
static const Type *position_type(OpList loops) {
    double positions = trip_count(loops) == DYNAMIC ? INFINITY : trip_estimate(loops);
    for (int i = 0; i < loops.count; i++)
        positions *= (double)loop_step(loops.at[i]);
    return positions <= INT32_MAX ? type_int(loops.at[0]->ctx, 32) : type_index(loops.at[0]->ctx);
}

Spread spread_of(const GpuNest *nest, Op *loop) {
    Spread spread = {.plan = plan_read(loop, ATTR_SPREAD)};
    spread.loops = op_sublist(loop_chain(loop, nest->root), 0, spread.plan.order.count);
    find_fold(nest->job, spread.loops, &spread.fold);
    spread.position = spread.fold.test ? position_type(spread.loops) : NULL;
    return spread;
}

ValueList state_identity(Kernel *k, const Spread *spread, ValueList inits) {
    ValueList state = {0};
    for (int i = 0; i < inits.count; i++) {
        OpKind combiner = spread->fold.combiners.at[i];
        Value *value = inits.at[i]; /* an extremum may meet its first candidate many times */
        if (combiner != OP_SELECT && !repeats_initial_value(combiner))
            value = build_constant(&k->b, combiner_identity(combiner, value->type));
        LIST_PUSH(k->ctx, state, value);
    }
    if (spread->position)
        LIST_PUSH(k->ctx, state, build_int(&k->b, spread->position, -1));
    return state;
}

ValueList state_choose(Kernel *k, Value *condition, ValueList if_true, ValueList if_false) {
    ValueList chosen = {0};
    for (int i = 0; condition && i < if_true.count; i++)
        LIST_PUSH(k->ctx, chosen, build_select(&k->b, condition, if_true.at[i], if_false.at[i]));
    return condition ? chosen : if_true;
}

/* What the loop as written would do on meeting the later candidate after the earlier. */
static ValueList select_better(Kernel *k, const Fold *fold, ValueList first, ValueList second) {
    Value *in_order = build_cmpi(&k->b, CMPI_SLT, LIST_LAST(first), LIST_LAST(second));
    ValueList earlier = state_choose(k, in_order, first, second);
    ValueList later = state_choose(k, in_order, second, first);
    Map operands = {0};
    map_put(k->ctx, &operands, op_operand(fold->test, fold->key_operand), earlier.at[fold->key]);
    map_put(k->ctx, &operands, op_operand(fold->test, !fold->key_operand), later.at[fold->key]);
    Value *test = op_result(build_clone(&k->b, fold->test, &operands), 0);
    return fold->keeps_when_true ? state_choose(k, test, earlier, later)
                                 : state_choose(k, test, later, earlier);
}

ValueList state_combine(Kernel *k, const Spread *spread, ValueList first, ValueList second) {
    const Fold *fold = &spread->fold;
    ValueList better = fold->test ? select_better(k, fold, first, second) : first, state = {0};
    for (int i = 0; i < first.count; i++) {
        Value *value = better.at[i];
        if (i < fold->combiners.count && fold->combiners.at[i] != OP_SELECT)
            value = build_binary(&k->b, fold->combiners.at[i], first.at[i], second.at[i]);
        LIST_PUSH(k->ctx, state, value);
    }
    return state;
}

ValueList state_results(Kernel *k, const Spread *spread, ValueList inits, ValueList state) {
    ValueList results = {0};
    for (int i = 0; i < inits.count; i++) {
        OpKind combiner = spread->fold.combiners.at[i];
        Value *value = state.at[i];
        if (combiner != OP_SELECT)
            value = build_binary(&k->b, combiner, inits.at[i], value);
        LIST_PUSH(k->ctx, results, value);
    }
    return results;
}

/* A number that grows as the loops, in their written order, go on. */
static Aff position_of(Kernel *k, const Spread *spread, Scope *scope) {
    Space written = space_of(k->nest, k, scope, spread->loops);
    Aff position = aff_const(0);
    for (int i = 0; i < spread->loops.count; i++) {
        const Op *loop = spread->loops.at[i];
        Aff passed = aff_sub(scope_index(k, scope, aff_var(loop_iv(loop))), written.lower.at[i]);
        Aff length = aff_scale(written.count.at[i], loop_step(loop));
        position = aff_add(index_times(&k->b, position, length), passed);
    }
    return position;
}

static Value *next_position(Kernel *k, const Spread *spread, Lanes lane, Value *old) {
    Value *test = lanes_value(k, lane, spread->fold.test->results).at[0];
    Value *here = index_value(&k->b, position_of(k, spread, lane.at[0]));
    if (here->type != spread->position)
        here = build_value(&k->b, OP_INDEX_CAST, VALUES(here), spread->position);
    return spread->fold.keeps_when_true ? build_select(&k->b, test, old, here)
                                        : build_select(&k->b, test, here, old);
}

ValueList state_advance(Kernel *k, const Spread *spread, Lanes lanes, ValueList states,
                        bool effects) {
    const Op *loop = LIST_LAST(spread->loops);
    int size = states.count / lanes.count;
    for (int i = 0; size && i < lanes.count; i++)
        bind_all(k, lanes.at[i], loop_carried(loop), (ValueList){states.at + i * size, size, 0});
    if (effects)
        clone_ops(k, lanes, block_ops(op_body(loop)));
    ValueList yielded = op_operands(op_body(loop)->last), next = {0};
    for (int i = 0; i < yielded.count; i++)
        lanes_value(k, lanes, yielded.at[i]);
    for (int i = 0; i < lanes.count; i++) {
        ValueList state = scope_values(k, lanes.at[i], yielded);
        LIST_APPEND(k->ctx, next, state);
        if (spread->position)
            LIST_PUSH(k->ctx, next,
                      next_position(k, spread, single_lane(lanes, i), states.at[next.count]));
    }
    return next;
}

static Value *shuffle_word(Kernel *k, Value *word, int distance) {
    enum { WIDEST_SUBGROUP = 128 };
    int width = k->nest->job->target.device == DEVICE_CUDA ? 32 : WIDEST_SUBGROUP;
    return build_shuffle(&k->b, SHUFFLE_XOR, word, build_int(&k->b, word->type, distance), width);
}

static Value *convert(Kernel *k, OpKind cast, Value *value, const Type *type) {
    return build_value(&k->b, cast, VALUES(value), type);
}

/* The value that the thread `distance` away holds. Only 32 bits travel at a time. */
static Value *exchange(Kernel *k, Value *value, int distance) {
    Builder *b = &k->b;
    const Type *type = value->type, *i32 = type_int(k->ctx, 32);
    if (type_is_float(type)) {
        Value *bits = convert(k, OP_BITCAST, value, type_int(k->ctx, type->width));
        return convert(k, OP_BITCAST, exchange(k, bits, distance), type);
    }
    if (type->kind == TYPE_INDEX || (type->width != 32 && type->width != 64)) {
        bool is_index = type->kind == TYPE_INDEX;
        const Type *words = type_int(k->ctx, (int)round_up(type->width, 32));
        Value *wide = convert(k, is_index ? OP_INDEX_CAST : OP_EXTUI, value, words);
        return convert(k, is_index ? OP_INDEX_CAST : OP_TRUNCI, exchange(k, wide, distance), type);
    }
    if (type == i32)
        return shuffle_word(k, value, distance);
    Value *half = build_int(b, type, 32);
    Value *low = shuffle_word(k, convert(k, OP_TRUNCI, value, i32), distance);
    Value *upper = build_binary(b, OP_SHRUI, value, half);
    Value *high = shuffle_word(k, convert(k, OP_TRUNCI, upper, i32), distance);
    high = build_binary(b, OP_SHLI, convert(k, OP_EXTUI, high, type), half);
    return build_binary(b, OP_ORI, high, convert(k, OP_EXTUI, low, type));
}

/* A butterfly: after each step, runs of twice the length know their total. */
static void fold_subgroup(Kernel *k, int size, const Spread *spread, TeamFold *fold) {
    Builder *b = &k->b;
    Value *thread = build_gpu_index(b, OP_GPU_THREAD_ID, 0);
    for (int distance = 1; distance < size; distance *= 2) {
        ValueList other = {0};
        for (int i = 0; i < fold->total.count; i++)
            LIST_PUSH(k->ctx, other, exchange(k, fold->total.at[i], distance));
        Value *bit = build_binary(b, OP_ANDI, thread, index_value(b, aff_const(distance)));
        Value *is_upper = index_equal(b, aff_var(bit), aff_const(distance));
        ValueList extended = state_combine(k, spread, other, fold->before);
        fold->before = state_choose(k, is_upper, extended, fold->before);
        fold->total = state_combine(k, spread, fold->total, other);
    }
}

void state_store(Kernel *k, ValueList state, ValueList buffers, Aff offset) {
    for (int i = 0; i < state.count; i++)
        store_elements(k, VALUES(state.at[i]), buffers.at[i], offset, false);
}

ValueList state_load(Kernel *k, ValueList buffers, Aff offset) {
    ValueList state = {0};
    for (int i = 0; i < buffers.count; i++)
        LIST_PUSH(k->ctx, state, load_elements(k, buffers.at[i], offset, 1, false).at[0]);
    return state;
}

static void fold_subgroups(Kernel *k, int size, const Spread *spread, ValueList identity,
                           TeamFold *folds, int count) {
    Builder *b = &k->b;
    int subgroup = gpu_target(k->nest->job)->subgroup, in_block = k->threads / subgroup;
    ValueList shared = {0};
    for (int i = 0; i < identity.count; i++)
        LIST_PUSH(k->ctx, shared,
                  kernel_array(k, identity.at[i]->type, (int64_t)count * in_block, true));
    Aff thread = kernel_index(k, OP_GPU_THREAD_ID);
    Aff own = index_quotient(b, thread, aff_const(subgroup));
    Aff rank = size == k->threads ? own : index_remainder(b, own, aff_const(size / subgroup));
    BUILD_WHEN(b, index_equal(b, thread, aff_scale(own, subgroup)))
        for (int i = 0; i < count; i++)
            state_store(k, folds[i].total, shared, aff_plus(own, (int64_t)i * in_block));
    kernel_barrier(k);
    for (int i = 0; i < count; i++) {
        Aff first = aff_plus(aff_sub(own, rank), (int64_t)i * in_block);
        ValueList total = state_load(k, shared, first), before = identity;
        for (int other = 1; other < size / subgroup; other++) {
            before = state_choose(k, index_equal(b, rank, aff_const(other)), total, before);
            ValueList part = state_load(k, shared, aff_plus(first, other));
            total = state_combine(k, spread, total, part);
        }
        folds[i] = (TeamFold){total, state_combine(k, spread, before, folds[i].before)};
    }
    if (spread->fold.is_scan) /* its next round stores here again */
        kernel_barrier(k);
}

void team_fold(Kernel *k, int size, const Spread *spread, ValueList identity, TeamFold *folds,
               int count) {
    int subgroup = gpu_target(k->nest->job)->subgroup;
    for (int i = 0; i < count; i++) {
        folds[i].before = identity;
        fold_subgroup(k, (int)min64(size, subgroup), spread, &folds[i]);
    }
    if (size > subgroup && identity.count)
        fold_subgroups(k, size, spread, identity, folds, count);
}

static Value *build_scratch(Builder *host, const Type *element, Aff size) {
    ValueList sizes = {0};
    if (!aff_is_const(size))
        LIST_PUSH(host->ctx, sizes, index_value(host, size));
    return build_alloc(host, type_memref(element, INTS(sizes.count ? DYNAMIC : size.constant)),
                       sizes);
}

Aff count_splits(GpuNest *nest, Aff teams) {
    Builder *host = &nest->host;
    Aff wanted = index_quotient(host, aff_const(nest->plan.teams),
                                index_greatest(host, teams, aff_const(1)));
    Aff splits = index_least(host, wanted, aff_const(nest->plan.splits));
    return index_greatest(host, splits, aff_const(1));
}

Partials partials_create(GpuNest *nest, const Spread *spread, Aff points, Aff splits) {
    Builder *host = &nest->host;
    Partials partials = {splits, points, {0}};
    Aff size = index_times(host, partials.splits, points);
    TypeList types = value_types(nest->ctx, op_results(spread->loops.at[0]));
    if (spread->position)
        LIST_PUSH(nest->ctx, types, spread->position);
    for (int i = 0; i < types.count; i++)
        LIST_PUSH(nest->ctx, partials.buffers, build_scratch(host, types.at[i], size));
    return partials;
}

ValueList partials_in(Kernel *k, const Partials *partials, bool are_written) {
    ValueList buffers = {0};
    for (int i = 0; i < partials->buffers.count; i++)
        LIST_PUSH(k->ctx, buffers, kernel_buffer(k, partials->buffers.at[i], are_written));
    return buffers;
}

void partials_free(GpuNest *nest, const Partials *partials) {
    for (int i = 0; i < partials->buffers.count; i++)
        build_op(&nest->host, OP_MEMREF_DEALLOC, VALUES(partials->buffers.at[i]), NO_TYPES);
}
