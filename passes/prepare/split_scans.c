/* passes/prepare/split_scans.c: have scans along a row run in lanes, and long ones on threads.
 *
 *   affine.for %k {           affine.for %piece iter_args(%s) {
 *     s += X[%k]        =>      affine.for %t { C[%t] = the total of block %t }
 *     Y[%k] = s                 affine.for %t { C[%t] = %s and the totals before it }
 *   }                           affine.for %t {
 *                                 affine.for %k in block %t iter_args(%c = C[%t]) { .. }
 * {weft.scan} } }
 *
 * A piece stays in cache between its two readings. Where there are rows enough for the threads,
 * there are no pieces. The running value may also be the previous element, as in Y[%k] = Y[%k - 1]
 * + X[%k]. Legal when the loop carries nothing but such values, and match_scan() accepts them. */
#include "passes/analysis/dependence.h"
#include "passes/analysis/indirect.h"
#include "passes/analysis/lanes.h"
#include "passes/analysis/scan.h"
#include "passes/rewrite/edit.h"

enum { BLOCKS = 32, BLOCK_BYTES = 32 << 10, SHORTEST_SCAN = 16, USUAL_THREADS = 8 };

/* A value that each iteration stores and the next one loads. */
typedef struct {
    const Access *load, *store;
} Running;
typedef LIST(Running) RunningList;

static AffList subscripts_at(const Op *loop, const Access *access, Aff iteration) {
    return affs_replace(loop->ctx, access->subscripts, loop_iv(loop), iteration);
}

static bool stays_put(const Op *loop, const Access *access) {
    return !affs_use(access->subscripts, loop_iv(loop));
}

static RunningList find_running(const Nest *nest) {
    RunningList running = {0};
    AccessList all = nest->accesses;
    Aff previous = aff_plus(aff_var(loop_iv(nest->root)), -1);
    for (const Access *store = all.at; store < all.at + all.count; store++)
        for (const Access *load = all.at; store->is_write && load < store; load++)
            if (!load->is_write && load->memref == store->memref &&
                affs_equal(load->subscripts, subscripts_at(nest->root, store, previous)))
                LIST_PUSH(nest->root->ctx, running, (Running){load, store});
    return running;
}

/* Loads will run ahead of the stores, so no other may read what one wrote. */
static bool passes_only(const Nest *nest, RunningList running) {
    DependenceList all = nest->dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++) {
        bool is_known = d->level > 0 && d->sink->is_write;
        for (const Running *r = running.at; r < running.at + running.count; r++)
            is_known |= (d->source == r->load || d->source == r->store) &&
                        (d->sink == r->load || d->sink == r->store);
        if (!is_known)
            return false;
    }
    return true;
}

static bool is_along_a_row(const Nest *nest) {
    AccessList all = nest->accesses;
    for (const Access *a = all.at; a < all.at + all.count; a++)
        if (!a->is_affine || a->op->block != op_body(nest->root) ||
            (!stays_put(nest->root, a) && access_stride(a, loop_iv(nest->root)) != 1))
            return false;
    return true;
}

/* Empty unless something sees one of them: else they are reductions. */
static RunningList running_values(Op *loop) {
    Nest *nest = NEW(loop->ctx, Nest);
    *nest = analyze_nest(loop);
    RunningList running =
        !nest->obstacle && is_along_a_row(nest) ? find_running(nest) : (RunningList){0};
    for (const Running *r = running.at; r < running.at + running.count; r++)
        if (!match_memory_reduction(r->load, r->store).steps.count)
            return passes_only(nest, running) ? running : (RunningList){0};
    return (RunningList){0};
}

/* A twin of the loop that carries the running values itself. */
static Op *build_carrying(Builder *b, const Op *loop, RunningList running) {
    Bounds bounds = loop_bounds(loop);
    ValueList inits = {0}, next = {0};
    for (const Running *r = running.at; r < running.at + running.count; r++)
        LIST_PUSH(b->ctx, inits,
                  build_load(b, r->load->memref, subscripts_at(loop, r->load, bounds.lower.at[0])));
    Op *twin = build_for(b, bounds, 1, inits);
    inherit_loop(twin, loop);
    Map copies = {0}, gone = {0};
    map_put(b->ctx, &copies, loop_iv(loop), loop_iv(twin));
    for (int i = 0; i < running.count; i++) {
        const Access *load = running.at[i].load, *store = running.at[i].store;
        map_put(b->ctx, &copies, load->op->results, loop_carried(twin).at[i]);
        map_put(b->ctx, &gone, load->op, twin);
        if (stays_put(loop, store)) {
            map_put(b->ctx, &gone, store->op, twin);
            build_store(b, op_result(twin, i), store->memref, store->subscripts);
        }
    }
    Builder inner = builder_in(op_body(twin));
    for (const Op *op = op_body(loop)->first; op->next; op = op->next)
        if (!map_get(&gone, op))
            build_clone(&inner, op, &copies);
    for (const Running *r = running.at; r < running.at + running.count; r++)
        LIST_PUSH(b->ctx, next, value_mapped(&copies, op_operand(r->store->op, 0)));
    block_set_yield(op_body(twin), next);
    return twin;
}

static void set_liberties(const Job *job, const Op *loop) {
    FOR_EACH_OP(op, op_body(loop)) {
        if (job->fp == FP_FAST &&
            (op->kind == OP_ADDF || op->kind == OP_SUBF || op->kind == OP_MULF ||
             op->kind == OP_FMA || repeats_initial_value(op->kind)))
            op_set_fastmath(op, op_fastmath(op) | FASTMATH_REASSOC);
        if (repeats_initial_value(op->kind))
            op_set_fastmath(op, op_fastmath(op) & ~(unsigned)(FASTMATH_NNAN | FASTMATH_NINF));
    }
}

static int64_t widest_bytes(const Op *loop) {
    int64_t bytes = 1;
    WALK(op, loop)
        if (op->result_count && op->results->type->kind != TYPE_INDEX)
            bytes = max64(bytes, type_byte_size(op->results->type));
    return bytes;
}

/* Puts a twin that is marked as a scan in the loop's place. Returns it, or NULL if it is none. */
static Op *mark_scan(const Job *job, Op *loop, RunningList running) {
    Builder b = builder_before(loop);
    AffList is_run = bounds_nonempty(b.ctx, loop_bounds(loop));
    Op *test = build_if(&b, is_run, NO_TYPES, false);
    builder_enter(&b, op_body(test));
    Op *twin = build_carrying(&b, loop, running);
    set_liberties(job, twin);
    if (!match_scan(twin).carries) {
        op_erase(test);
        return NULL;
    }
    int64_t lanes = job->tiny_tiles ? 4 : job->target.vector_bytes / widest_bytes(twin);
    op_set_attr(twin, PLAN_SCAN, attr_i64(b.ctx, lanes));
    op_erase(loop);
    if (!facts_unproved(facts_in(test->block), is_run).count)
        inline_block(test, op_body(test));
    return twin;
}

/* A scan in blocks. Slot %t of each array is what block %t starts with. */
typedef struct {
    Scan scan;
    int64_t blocks, length;
    Aff first;
    ValueList starts;
} Piece;

static bool is_delay(const Piece *piece, int index) {
    return piece->scan.carries[index].combiner == OP_COUNT;
}

/* Like the scan's loop, for one block. Its body is empty. */
static Op *build_block(Builder *b, const Piece *piece, Aff block, ValueList inits, Map *copies) {
    const Op *original = piece->scan.loop;
    Op *loop =
        build_for(b, bounds_between(b->ctx, aff_const(0), aff_const(piece->length)), 1, inits);
    inherit_loop(loop, original);
    Builder inner = builder_in(op_body(loop));
    Aff start = aff_add(piece->first, aff_scale(block, piece->length));
    map_put(b->ctx, copies, loop_iv(original),
            build_index(&inner, aff_add(start, aff_var(loop_iv(loop)))));
    for (int i = 0; i < original->result_count; i++)
        map_put(b->ctx, copies, loop_carried(original).at[i], loop_carried(loop).at[i]);
    return loop;
}

static void clone_ops(Builder *b, OpList ops, Map *copies) {
    for (int i = 0; i < ops.count; i++)
        op_compose_affs(build_clone(b, ops.at[i], copies));
}

static ValueList next_values(const Piece *piece, const Map *copies) {
    ValueList next = op_operands(op_body(piece->scan.loop)->last);
    for (int i = 0; i < next.count; i++)
        next.at[i] = value_mapped(copies, next.at[i]);
    return next;
}

/* A delay is known from the last iteration of the block before. */
static void build_delays(Builder *b, const Piece *piece) {
    BUILD_FOR(b, block, aff_const(piece->blocks)) {
        Map copies = {0};
        Aff end = aff_add(piece->first, aff_scale(aff_plus(block, 1), piece->length));
        map_put(b->ctx, &copies, loop_iv(piece->scan.loop), build_index(b, aff_plus(end, -1)));
        clone_ops(b, piece->scan.stages[NEEDS_NOTHING], &copies);
        ValueList next = next_values(piece, &copies);
        for (int i = 0; i < next.count; i++)
            if (is_delay(piece, i))
                build_store(b, next.at[i], piece->starts.at[i], AT(aff_plus(block, 1)));
    }
}

/* Leaves each block's own total in the next block's slot. Where a total may start again, `keeps`
 * gets an array of whether it did not. */
static void build_totals(Builder *b, const Piece *piece, Aff block, ValueList keeps) {
    const Scan *scan = &piece->scan;
    ValueList inits = {0};
    for (int i = 0; i < keeps.count; i++)
        LIST_PUSH(b->ctx, inits,
                  is_delay(piece, i)
                      ? build_load(b, piece->starts.at[i], AT(block))
                      : build_constant(b, combiner_identity(scan->carries[i].combiner,
                                                            op_result(scan->loop, i)->type)));
    for (int i = 0; i < keeps.count; i++)
        if (keeps.at[i])
            LIST_PUSH(b->ctx, inits, build_int(b, keeps.at[i]->type->element, -1));
    Map copies = {0};
    Op *loop = build_block(b, piece, block, inits, &copies);
    Builder inner = builder_in(op_body(loop));
    clone_ops(&inner, scan->stages[NEEDS_NOTHING], &copies);
    clone_ops(&inner, scan->stages[NEEDS_DELAYS], &copies);
    for (int i = 0; i < keeps.count; i++)
        clone_ops(&inner, scan->carries[i].steps, &copies);
    ValueList next = next_values(piece, &copies);
    for (int i = 0; i < keeps.count; i++) {
        if (!is_delay(piece, i))
            build_store(b, op_result(loop, i), piece->starts.at[i], AT(aff_plus(block, 1)));
        if (!keeps.at[i])
            continue;
        build_store(b, op_result(loop, next.count), keeps.at[i], AT(block));
        Value *now = build_keeps_total(&inner, scan, i, &copies, keeps.at[i]->type->element);
        now = build_binary(&inner, OP_ANDI, loop_carried(loop).at[next.count], now);
        LIST_PUSH(b->ctx, next, now);
    }
    block_set_yield(op_body(loop), next);
}

static void build_start(Builder *b, OpKind combiner, Value *starts, Value *keeps, Aff block) {
    Value *own = build_load(b, starts, AT(aff_plus(block, 1)));
    Value *total = build_binary(b, combiner, build_load(b, starts, AT(block)), own);
    if (keeps) {
        Value *kept = build_load(b, keeps, AT(block));
        total =
            build_select(b, build_cmpi(b, CMPI_NE, kept, build_int(b, kept->type, 0)), total, own);
    }
    build_store(b, total, starts, AT(aff_plus(block, 1)));
}

static ValueList load_starts(Builder *b, const Piece *piece, Aff block) {
    ValueList starts = {0};
    for (int i = 0; i < piece->starts.count; i++)
        LIST_PUSH(b->ctx, starts, build_load(b, piece->starts.at[i], AT(block)));
    return starts;
}

static ValueList build_piece(Builder *b, Piece *piece, ValueList carried) {
    const Carry *carries = piece->scan.carries;
    ValueList keeps = {0};
    Aff blocks = aff_const(piece->blocks);
    for (int i = 0; i < carried.count; i++) {
        const Type *type = carried.at[i]->type,
                   *mask = type_int(b->ctx, (int)(8 * type_byte_size(type)));
        LIST_PUSH(b->ctx, piece->starts, build_scratch(b, type, AT(aff_plus(blocks, 1))));
        LIST_PUSH(b->ctx, keeps, carries[i].restarts ? build_scratch(b, mask, AT(blocks)) : NULL);
        build_store(b, carried.at[i], piece->starts.at[i], AT(aff_const(0)));
    }
    for (int i = 0; i < carried.count; i++) {
        if (is_delay(piece, i)) {
            build_delays(b, piece);
            break;
        }
    }
    BUILD_FOR(b, block, blocks) {
        aff_as_value(block)->name = "block";
        build_totals(b, piece, block, keeps);
    }
    BUILD_FOR(b, block, blocks)
        for (int i = 0; i < carried.count; i++)
            if (!is_delay(piece, i))
                build_start(b, carries[i].combiner, piece->starts.at[i], keeps.at[i], block);
    BUILD_FOR(b, block, blocks) {
        aff_as_value(block)->name = "block";
        Map copies = {0};
        Op *loop = build_block(b, piece, block, load_starts(b, piece, block), &copies);
        Builder inner = builder_in(op_body(loop));
        for (const Op *op = op_body(piece->scan.loop)->first; op->next; op = op->next)
            op_compose_affs(build_clone(&inner, op, &copies));
        block_set_yield(op_body(loop), next_values(piece, &copies));
    }
    return load_starts(b, piece, blocks);
}

static Piece piece_for(const Job *job, Op *loop) {
    return (Piece){match_scan(loop), job->tiny_tiles ? 3 : BLOCKS,
                   job->tiny_tiles ? 5 : BLOCK_BYTES / widest_bytes(loop), .starts = {0}};
}

/* Takes whole pieces off the front of the loop, which is left to finish the rest. */
static void take_pieces(const Job *job, Op *loop) {
    Piece piece = piece_for(job, loop);
    Bounds bounds = loop_bounds(loop);
    int64_t size = piece.blocks * piece.length;
    Aff first = bounds.lower.at[0], count = aff_floordiv(aff_sub(bounds.upper.at[0], first), size);
    Builder b = builder_before(loop);
    Op *pieces = build_for(&b, bounds_between(b.ctx, aff_const(0), count), 1, loop_inits(loop));
    loop_iv(pieces)->name = "piece";
    piece.first = aff_add(first, aff_scale(aff_var(loop_iv(pieces)), size));
    builder_enter(&b, op_body(pieces));
    block_set_yield(op_body(pieces), build_piece(&b, &piece, loop_carried(pieces)));
    for (int i = 0; i < loop->result_count; i++)
        op_set_operand(loop, loop->operand_count - loop->result_count + i, op_result(pieces, i));
    loop_set_bounds(
        loop, bounds_between(b.ctx, aff_add(first, aff_scale(count, size)), bounds.upper.at[0]));
    diag_remark(b.ctx, loop->loc,
                "loop %s is scanned in blocks, each from the total of those before it",
                value_label(loop_iv(loop)));
}

/* Blocks change how floats round, which the number of threads must not. */
static int threads_to_feed(const Job *job, const Op *loop) {
    for (int i = 0; i < loop->result_count; i++)
        if (type_is_float(op_result(loop, i)->type))
            return USUAL_THREADS;
    return job->target.threads;
}

/* If the number of rows in the band is unknown, there is a version for just one. */
static void share_if_few_rows(const Job *job, Op *band, Op *loop) {
    Piece piece = piece_for(job, loop);
    double count = 1;
    AffList is_single = {0};
    for (const Op *rows = loop; (rows = op_enclosing(rows, OP_AFFINE_FOR));) {
        Bounds bounds = loop_bounds(rows);
        Aff extent = aff_sub(bounds.upper.at[0], bounds.lower.at[0]);
        if (aff_is_const(extent))
            count *= (double)extent.constant;
        else if (aff_is_known_on_entry(extent) && op_contains(band, rows))
            LIST_PUSH(job->ctx, is_single, aff_sub(aff_const(1), extent));
        else
            return;
    }
    if (count >= threads_to_feed(job, loop) || threads_to_feed(job, loop) == 1 ||
        facts_trip_count(facts_in(loop->block), loop_bounds(loop)).max <
            piece.blocks * piece.length)
        return;
    if (is_single.count) {
        Builder b = builder_before(band);
        Op *choice = build_if(&b, is_single, NO_TYPES, true);
        op_move_before(band, op_block(choice, 1)->last);
        builder_enter(&b, op_body(choice));
        loop = ops_with_attr(build_clone(&b, band, &(Map){0}), PLAN_SCAN).at[0];
    }
    take_pieces(job, loop);
}

static bool split_scan(const Job *job, Op *first) {
    OpList band = band_at(first);
    Op *loop = LIST_LAST(band);
    Bounds bounds = loop_bounds(loop);
    if (has_plan(first) || bounds.lower.count != 1 || bounds.upper.count != 1 ||
        (facts_trip_count(facts_in(loop->block), bounds).max < SHORTEST_SCAN && !job->tiny_tiles) ||
        op_without_vector_form(loop) || contains_indirect(loop))
        return false;
    RunningList running = running_values(loop);
    Op *scan = running.count ? mark_scan(job, loop, running) : NULL;
    if (!scan)
        return false;
    diag_remark(job->ctx, scan->loc, "loop %s is a scan, and runs in %lld lanes",
                value_label(loop_iv(scan)), (long long)op_int_attr(scan, PLAN_SCAN, 1));
    share_if_few_rows(job, first, scan);
    return true;
}

bool pass_split_scans(const Job *job, Op *func) { return rewrite_bands(job, func, split_scan); }
