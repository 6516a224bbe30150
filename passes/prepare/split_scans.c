/* passes/prepare/split_scans.c: cut one long scan into blocks that can run side by side.
 *
 *   affine.for %k {           affine.for %piece {
 *     s += X[%k]        =>      C[0] = s
 *     Y[%k] = s                 affine.for %t { affine.for %j { C[%t + 1] += X[%piece, %t, %j] } }
 *   }                           affine.for %t { C[%t + 1] += C[%t] }
 *                               s = C[last]
 *                               affine.for %t { affine.for %j {
 *                                 C[%t] += X[%piece, %t, %j]; Y[%piece, %t, %j] = C[%t] } } }
 *
 * A piece stays in cache between its two readings, and no size depends on the number of threads.
 * The running value may also be the previous element, as in Y[%k] = Y[%k - 1] + X[%k]. Legal when
 * the loop carries nothing but such values, each under one associative op whose other operands do
 * not depend on any of them. */
#include "passes/analysis/dependence.h"
#include "passes/analysis/lanes.h"
#include "passes/rewrite/edit.h"

/* Blocks are an odd number of cache lines long, so that they fall in different sets. */
typedef struct {
    int64_t blocks, lines;
} Piece;
static const Piece PIECES[] = {{64, 129}, {16, 17}}, TINY_PIECES[] = {{9, 5}, {3, 2}};

/* A value that each iteration stores and the next one loads. */
typedef struct {
    const Access *load, *store;
    OpKind combiner;
    Value *carries;
} Running;

typedef struct {
    Op *loop;
    Nest nest;
    LIST(Running) running;
    Map steps;  /* the ops between a running value's load and its store */
    Map needed; /* those, and all that they use */
} Scan;

static AffList subscripts_at(const Scan *scan, const Access *access, Aff iteration) {
    return affs_replace(scan->loop->ctx, access->subscripts, loop_iv(scan->loop), iteration);
}

static bool stays_put(const Scan *scan, const Access *access) {
    return !affs_use(access->subscripts, loop_iv(scan->loop));
}

static void find_running(Scan *scan) {
    AccessList all = scan->nest.accesses;
    Aff previous = aff_plus(aff_var(loop_iv(scan->loop)), -1);
    for (const Access *store = all.at; store < all.at + all.count; store++)
        for (const Access *load = all.at; store->is_write && load < store; load++)
            if (!load->is_write && load->memref == store->memref &&
                affs_equal(load->subscripts, subscripts_at(scan, store, previous)))
                LIST_PUSH(scan->loop->ctx, scan->running, (Running){load, store, OP_COUNT, NULL});
}

static bool carries_only_running(const Scan *scan) {
    DependenceList all = scan->nest.dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++) {
        bool is_known = d->level > 0;
        for (int i = 0; i < scan->running.count; i++) {
            const Running *r = &scan->running.at[i];
            is_known |= (d->source == r->load || d->source == r->store) &&
                        (d->sink == r->load || d->sink == r->store);
        }
        if (!is_known)
            return false;
    }
    return true;
}

/* The ops whose results depend on a running value. */
static Map dependent_ops(const Scan *scan) {
    Context *ctx = scan->loop->ctx;
    Map dependent = {0};
    for (int i = 0; i < scan->running.count; i++)
        map_put(ctx, &dependent, scan->running.at[i].load->op, scan->loop);
    FOR_EACH_OP(op, op_body(scan->loop))
        for (int i = 0; i < op->operand_count; i++)
            if (op_operand(op, i)->op && map_get(&dependent, op_operand(op, i)->op))
                map_put(ctx, &dependent, op, scan->loop);
    return dependent;
}

/* The op's one operand that depends on a running value, or NULL. */
static const Use *running_operand(const Op *op, const Map *dependent) {
    const Use *found = NULL;
    for (const Use *use = op->operands; use < op->operands + op->operand_count; use++) {
        if (!use->value->op || !map_get(dependent, use->value->op))
            continue;
        if (found)
            return NULL;
        found = use;
    }
    return found;
}

/* Follows the stored value back to the load. */
static bool match_steps(const Job *job, Scan *scan, Running *r, const Map *dependent) {
    for (Op *step = op_operand(r->store->op, 0)->op; step != r->load->op;) {
        const Use *use = step ? running_operand(step, dependent) : NULL;
        OpKind combiner = use ? combiner_at(use) : OP_COUNT;
        if (combiner == OP_COUNT || (r->combiner != OP_COUNT && r->combiner != combiner) ||
            !(step_may_reorder(step) || job->fp == FP_FAST) || map_get(&scan->steps, step))
            return false;
        r->combiner = combiner;
        map_put(job->ctx, &scan->steps, step, step);
        step = use->value->op;
    }
    return r->combiner != OP_COUNT && r->load->op->results->type->width >= 8;
}

/* The totals are taken ahead of the loop's stores, so they must not read one. */
static bool find_needed(Scan *scan) {
    Context *ctx = scan->loop->ctx;
    for (Op *op = op_body(scan->loop)->last; op; op = op->prev) {
        if (map_get(&scan->steps, op))
            map_put(ctx, &scan->needed, op, op);
        for (int i = 0; map_get(&scan->needed, op) && i < op->operand_count; i++)
            if (op_operand(op, i)->op)
                map_put(ctx, &scan->needed, op_operand(op, i)->op, op);
    }
    DependenceList all = scan->nest.dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        if (d->source < d->sink && map_get(&scan->needed, d->sink->op))
            return false;
    return true;
}

/* True if the body is straight-line code that cannot fault, on consecutive elements. */
static bool is_plain_stream(const Scan *scan) {
    FOR_EACH_OP(op, op_body(scan->loop))
        if (op->region_count || op_has(op, MAY_FAULT))
            return false;
    AccessList all = scan->nest.accesses;
    for (const Access *a = all.at; a < all.at + all.count; a++)
        if (!a->is_affine || (!stays_put(scan, a) && access_stride(a, loop_iv(scan->loop)) != 1))
            return false;
    return true;
}

static bool match_scan(const Job *job, Scan *scan) {
    Bounds bounds = loop_bounds(scan->loop);
    if (bounds.lower.count != 1 || bounds.upper.count != 1 || op_without_vector_form(scan->loop))
        return false;
    scan->nest = analyze_nest(scan->loop);
    if (scan->nest.obstacle || !is_plain_stream(scan))
        return false;
    find_running(scan);
    Map dependent = dependent_ops(scan);
    bool is_observed = false; /* else these are reductions */
    for (Running *r = scan->running.at; r < scan->running.at + scan->running.count; r++) {
        if (!match_steps(job, scan, r, &dependent))
            return false;
        is_observed |= !match_memory_reduction(r->load, r->store).steps.count;
    }
    return is_observed && carries_only_running(scan) && find_needed(scan);
}

/* True if the band's outer loops may have enough scans to fill a vector, in one pass. */
static bool rows_fill_a_vector(const Job *job, const Scan *scan, OpList band) {
    double bytes = (double)type_byte_size(scan->running.at[0].load->op->results->type);
    for (int i = 0; i < band.count - 1; i++)
        if (affs_use(scan->running.at[0].store->subscripts, loop_iv(band.at[i])))
            bytes *=
                (double)facts_trip_count(facts_in(band.at[i]->block), loop_bounds(band.at[i])).max;
    return bytes == SHUFFLE_BYTES || bytes >= job->target.vector_bytes;
}

static void allow_reordering(Op *step) {
    if (type_is_float(step->results->type))
        op_set_fastmath(step, op_fastmath(step) | FASTMATH_REASSOC);
}

/* One iteration, with its running values in `slot` of the carries. */
static void build_iteration(Builder *b, const Scan *scan, Aff iteration, Aff slot,
                            bool only_totals) {
    Map copies = {0}, skipped = {0};
    Value *index = value_create(type_index(b->ctx));
    map_put(b->ctx, &copies, loop_iv(scan->loop), index);
    const Running *end = scan->running.at + scan->running.count;
    for (const Running *r = scan->running.at; r < end; r++) {
        map_put(b->ctx, &copies, r->load->op->results, build_load(b, r->carries, AT(slot)));
        map_put(b->ctx, &skipped, r->load->op, index);
        if (stays_put(scan, r->store))
            map_put(b->ctx, &skipped, r->store->op, index);
    }
    for (const Op *op = op_body(scan->loop)->first; op->next; op = op->next) {
        if (map_get(&skipped, op) || (only_totals && !map_get(&scan->needed, op)))
            continue;
        Op *copy = build_clone(b, op, &copies);
        if (only_totals && map_get(&scan->steps, op))
            allow_reordering(copy);
    }
    for (const Running *r = scan->running.at; r < end; r++)
        build_store(b, value_mapped(&copies, op_operand(r->store->op, 0)), r->carries, AT(slot));
    substitute(index, iteration);
}

static void build_blocks(Builder *b, const Scan *scan, Aff first, int64_t blocks, int64_t length,
                         bool only_totals) {
    BUILD_FOR(b, block, aff_const(blocks)) {
        aff_as_value(block)->name = "block";
        BUILD_FOR(b, offset, aff_const(length)) {
            aff_as_value(offset)->name = loop_iv(scan->loop)->name;
            build_iteration(b, scan, aff_add(first, aff_add(aff_scale(block, length), offset)),
                            aff_plus(block, only_totals), only_totals);
        }
    }
}

static void build_piece(Builder *b, Scan *scan, Aff first, int64_t blocks, int64_t length) {
    Running *end = scan->running.at + scan->running.count;
    for (Running *r = scan->running.at; r < end; r++) {
        Value *start = build_load(b, r->load->memref, subscripts_at(scan, r->load, first));
        r->carries = build_scratch(b, start->type, AT(aff_const(blocks + 1)));
        build_store(b, start, r->carries, AT(aff_const(0)));
        if (!repeats_initial_value(r->combiner))
            start = build_constant(b, combiner_identity(r->combiner, start->type));
        BUILD_FOR(b, block, aff_const(blocks))
            build_store(b, start, r->carries, AT(aff_plus(block, 1)));
    }
    build_blocks(b, scan, first, blocks, length, true);
    for (const Running *r = scan->running.at; r < end; r++) {
        BUILD_FOR(b, block, aff_const(blocks)) {
            Value *before = build_load(b, r->carries, AT(block));
            Value *total = build_load(b, r->carries, AT(aff_plus(block, 1)));
            build_store(b, build_binary(b, r->combiner, before, total), r->carries,
                        AT(aff_plus(block, 1)));
        }
        if (stays_put(scan, r->store))
            build_store(b, build_load(b, r->carries, AT(aff_const(blocks))), r->store->memref,
                        r->store->subscripts);
    }
    build_blocks(b, scan, first, blocks, length, false);
}

/* Takes whole pieces off the front of the loop, which is left to finish the rest. */
static void take_pieces(Scan *scan, int64_t blocks, int64_t length) {
    Op *loop = scan->loop;
    Bounds bounds = loop_bounds(loop);
    int64_t size = blocks * length;
    if (facts_trip_count(facts_in(loop->block), bounds).max < size)
        return;
    Aff first = bounds.lower.at[0], count = aff_floordiv(aff_sub(bounds.upper.at[0], first), size);
    Builder b = builder_before(loop);
    BUILD_FOR(&b, piece, count) {
        aff_as_value(piece)->name = "piece";
        build_piece(&b, scan, aff_add(first, aff_scale(piece, size)), blocks, length);
    }
    loop_set_bounds(
        loop, bounds_between(b.ctx, aff_add(first, aff_scale(count, size)), bounds.upper.at[0]));
}

/* Pieces are counted from the loop's length, which must not be negative. */
static void skip_if_empty(Op *loop) {
    Bounds bounds = loop_bounds(loop);
    Aff length = aff_sub(bounds.upper.at[0], bounds.lower.at[0]);
    if (facts_prove(facts_in(loop->block), length))
        return;
    Builder b = builder_before(loop);
    op_move_before(loop, op_body(build_if(&b, AT(length), NO_TYPES, false))->last);
}

static bool split_scan(const Job *job, OpList band) {
    Scan scan = {.loop = LIST_LAST(band)};
    const Piece *pieces = job->tiny_tiles ? TINY_PIECES : PIECES;
    if (has_plan(band.at[0]) || !match_scan(job, &scan))
        return false;
    int64_t bytes = type_byte_size(scan.running.at[0].load->op->results->type);
    int64_t line = job->tiny_tiles ? 1 : CACHE_LINE_BYTES / bytes;
    Piece smallest = pieces[COUNT_OF(PIECES) - 1];
    if (rows_fill_a_vector(job, &scan, band) ||
        facts_trip_count(facts_in(scan.loop->block), loop_bounds(scan.loop)).max <
            smallest.blocks * smallest.lines * line)
        return false;
    skip_if_empty(scan.loop);
    for (int i = 0; i < COUNT_OF(PIECES); i++)
        take_pieces(&scan, pieces[i].blocks, pieces[i].lines * line);
    diag_remark(job->ctx, scan.loop->loc,
                "loop %s is scanned in blocks, each from the total of those before it",
                value_label(loop_iv(scan.loop)));
    return true;
}

bool pass_split_scans(const Job *job, Op *func) {
    if (job->target.device != DEVICE_CPU || !op_attr(func, ATTR_IN_BOUNDS))
        return false;
    bool changed = false;
    OpList bands = innermost_bands(func);
    for (int i = 0; i < bands.count; i++)
        changed |= split_scan(job, band_at(bands.at[i]));
    return changed;
}
