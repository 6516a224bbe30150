/* passes/prepare/split_search.c: let each lane keep its own best element, and pick among those.
 *
 *   affine.for %k {                  affine.for %t { affine.for %l = 0 to 32 {
 *     if (X[%k] > best) {      =>      if (X[32 * %t + %l] > BEST[%l]) {
 *       best = X[%k]                     BEST[%l] = X[32 * %t + %l]; WHEN[%l] = %t; ... } } }
 *       at = %k } }                  affine.for %l { the greatest; of equals, the earliest }
 *
 * The loop over lanes is then parallel. The result is exactly the original's, ties, NaN and the
 * sign of zero included, since the same element wins. A very long search first finds the best key
 * of each block, which is a plain reduction that threads can share, and then looks in one block. */
#include "passes/analysis/indirect.h"
#include "passes/analysis/lanes.h"
#include "passes/analysis/reduction.h"
#include "passes/rewrite/edit.h"

enum { REGISTERS_PER_STEP = 2, SHORTEST_SPLIT = 8 /* steps */, MOST_TRACKED = 8 };
enum { BLOCK = 2048, BLOCKS_AT_ONCE = 32 };

/* An element that takes a new value whenever the comparison holds. */
typedef struct {
    const Access *load, *store;
    Value *lanes;
} Tracked;

typedef struct {
    Op *loop, *comparison;
    Tracked tracked[MOST_TRACKED]; /* the first is the key */
    int count;
    int key_side; /* which operand of the comparison is the key */
} Search;

static int use_count(const Value *value) {
    int count = 0;
    for (const Use *use = value->uses; use; use = use->next)
        count++;
    return count;
}

/* Matches `element = select(comparison, candidate, element)`, where nothing else sees the element.
 */
static bool add_tracked(Search *search, AccessList all, const Access *store) {
    const Op *choice = op_operand(store->op, 0)->op;
    if (!is_unchecked_access(store->op) || !choice || choice->kind != OP_SELECT ||
        !value_has_one_use(choice->results) || store->op->block != op_body(search->loop) ||
        affs_use(store->subscripts, loop_iv(search->loop)) || search->count == MOST_TRACKED)
        return false;
    Op *comparison = op_operand(choice, 0)->op;
    if (!comparison || (search->comparison && search->comparison != comparison))
        return false;
    search->comparison = comparison;
    Tracked tracked = {.store = store};
    for (const Access *other = all.at; other < all.at + all.count; other++) {
        if (other < store && other->op == op_operand(choice, 2)->op && same_element(store, other))
            tracked.load = other;
        else if (other != store && !is_other_element(store, other))
            return false;
    }
    if (!tracked.load || !is_strict_order(comparison))
        return false;
    int side = value_position(op_operands(comparison), tracked.load->op->results);
    search->tracked[search->count++] = tracked;
    if (side >= 0) {
        search->tracked[search->count - 1] = search->tracked[0];
        search->tracked[0] = tracked;
        search->key_side = search->key_side < 0 ? side : MOST_TRACKED;
    }
    return use_count(tracked.load->op->results) == 1 + (side >= 0) &&
           (side < 0 || op_operand(comparison, !side) == op_operand(choice, 1));
}

static bool match_search(Search *search) {
    Op *loop = search->loop;
    AccessList all = collect_accesses(loop);
    bool is_contiguous = false;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        is_contiguous |= access_stride(a, loop_iv(loop)) == 1;
        if (a->is_write && !add_tracked(search, all, a))
            return false;
    }
    Bounds bounds = loop_bounds(loop);
    return is_contiguous && (search->key_side == 0 || search->key_side == 1) &&
           use_count(search->comparison->results) == search->count && bounds.lower.count == 1 &&
           bounds.upper.count == 1 && !op_without_vector_form(loop) && !contains_indirect(loop);
}

static Value *build_beats(Builder *b, const Search *search, Value *key, Value *best) {
    Op *comparison = build_clone(b, search->comparison, &(Map){0});
    op_set_operands(comparison, search->key_side ? VALUES(key, best) : VALUES(best, key));
    return comparison->results;
}

static Value *build_ties(Builder *b, Value *key, Value *best) {
    return type_is_float(key->type) ? build_cmpf(b, CMPF_OEQ, key, best)
                                    : build_cmpi(b, CMPI_EQ, key, best);
}

/* Keeps the better of `key` and the element. NaN never is, as it never wins the comparison. */
static void build_best(Builder *b, const Search *search, Value *key, Value *memref, AffList at) {
    int64_t predicate = op_int_attr(search->comparison, "predicate", 0);
    bool is_float = type_is_float(key->type), is_unsigned = predicate >= CMPI_ULT;
    bool is_greater = predicate == (is_float ? CMPF_OGT : is_unsigned ? CMPI_UGT : CMPI_SGT);
    static const OpKind kinds[][2] = {
        {OP_MINSI, OP_MAXSI}, {OP_MINUI, OP_MAXUI}, {OP_MINNUMF, OP_MAXNUMF}};
    OpKind kind = kinds[is_float ? 2 : is_unsigned][is_greater == search->key_side];
    Value *best = build_binary(b, kind, build_load(b, memref, at), key);
    if (is_float)
        op_set_fastmath(best->op, FASTMATH_REASSOC);
    build_store(b, best, memref, at);
}

/* A cell that holds the best of `count` keys. */
static Value *build_winner(Builder *b, const Search *search, Value *keys, Aff count) {
    Value *winner = build_alloca(b, type_memref(keys->type->element, (IntList){0}));
    build_store(b, build_load(b, keys, AT(aff_const(0))), winner, (AffList){0});
    BUILD_FOR(b, i, count) {
        aff_as_value(i)->name = "candidate";
        build_best(b, search, build_load(b, keys, AT(i)), winner, (AffList){0});
    }
    return winner;
}

/* Takes the results of the lane that found the best key first. A lane that never won has step 0,
 * and still holds the values that the search began with; if that key is NaN, so do all. */
static void build_final_round(Builder *b, const Search *search, Value *steps, int64_t lanes) {
    const Type *counter = steps->type->element;
    Value *keys = search->tracked[0].lanes;
    Value *winner = build_winner(b, search, keys, aff_const(lanes));
    Value *best = build_load(b, winner, (AffList){0});
    Value *width = build_int(b, counter, lanes), *never = build_int(b, counter, -1);
    Value *earliest = build_alloca(b, type_memref(counter, (IntList){0}));
    build_store(b, never, earliest, (AffList){0});
    BUILD_FOR(b, lane, aff_const(lanes)) {
        aff_as_value(lane)->name = "candidate";
        Value *start = build_binary(b, OP_MULI, build_load(b, steps, AT(lane)), width);
        Value *offset = build_value(b, OP_INDEX_CAST, VALUES(aff_as_value(lane)), counter);
        Value *place = build_binary(b, OP_ADDI, start, offset);
        Value *is_best = build_ties(b, build_load(b, keys, AT(lane)), best);
        Value *own = build_select(b, is_best, place, never);
        build_store(b, build_binary(b, OP_MINUI, build_load(b, earliest, (AffList){0}), own),
                    earliest, (AffList){0});
    }
    Value *lane = build_binary(b, OP_REMUI, build_load(b, earliest, (AffList){0}), width);
    lane = build_value(b, OP_INDEX_CAST, VALUES(lane), type_index(b->ctx));
    for (const Tracked *t = search->tracked; t < search->tracked + search->count; t++) {
        Value *own =
            build_value(b, OP_MEMREF_LOAD, VALUES(t->lanes, lane), t->lanes->type->element);
        build_store(b, own, t->store->memref, t->store->subscripts);
    }
}

/* The loop's body at one iteration. `copies` gets its values. */
static void build_iteration(Builder *b, const Op *loop, Aff iteration, Map *copies) {
    Value *index = value_create(type_index(b->ctx));
    map_put(b->ctx, copies, loop_iv(loop), index);
    build_clone_body(b, op_body(loop), copies);
    substitute(index, iteration);
}

static void split(Search *search, int64_t lanes) {
    Op *loop = search->loop;
    Context *ctx = loop->ctx;
    int64_t most = facts_trip_count(facts_in(loop->block), loop_bounds(loop)).max;
    const Type *counter = type_int(ctx, most < INT32_MAX ? 32 : 64);
    Bounds bounds = loop_bounds(loop);
    Aff first = bounds.lower.at[0], count = aff_floordiv(aff_sub(bounds.upper.at[0], first), lanes);
    Builder b = builder_before(loop);
    /* The tracked elements need not exist if the loop does not run. */
    builder_enter(&b, op_body(build_if(&b, AT(aff_plus(count, -1)), NO_TYPES, false)));
    Value *steps = build_scratch(&b, counter, AT(aff_const(lanes)));
    for (Tracked *t = search->tracked; t < search->tracked + search->count; t++)
        t->lanes = build_scratch(&b, t->load->op->results->type, AT(aff_const(lanes)));
    BUILD_FOR(&b, lane, aff_const(lanes)) {
        aff_as_value(lane)->name = "lane";
        build_store(&b, build_int(&b, counter, 0), steps, AT(lane));
        for (const Tracked *t = search->tracked; t < search->tracked + search->count; t++)
            build_store(&b, build_load(&b, t->load->memref, t->load->subscripts), t->lanes,
                        AT(lane));
    }

    /* Whole steps go to the lanes, and the original loop finishes what is left. */
    BUILD_FOR(&b, step, count) {
        aff_as_value(step)->name = loop_iv(loop)->name;
        BUILD_FOR(&b, lane, aff_const(lanes)) {
            aff_as_value(lane)->name = "lane";
            Map copies = {0};
            build_iteration(&b, loop, aff_add(first, aff_add(aff_scale(step, lanes), lane)),
                            &copies);
            AccessList copied = collect_accesses(b.block->region->op);
            for (const Tracked *t = search->tracked; t < search->tracked + search->count; t++) {
                redirect_access(copied.at[t->load->position].op, t->lanes, AT(lane));
                redirect_access(copied.at[t->store->position].op, t->lanes, AT(lane));
            }
            Value *number = build_index(&b, aff_plus(step, 1));
            Value *now = build_value(&b, OP_INDEX_CAST, VALUES(number), counter);
            Value *wins = value_mapped(&copies, search->comparison->results);
            build_store(&b, build_select(&b, wins, now, build_load(&b, steps, AT(lane))), steps,
                        AT(lane));
        }
    }
    build_final_round(&b, search, steps, lanes);
    LIST_PUSH(ctx, bounds.lower, aff_add(first, aff_scale(count, lanes)));
    loop_set_bounds(loop, facts_tighten(facts_in(loop->block), bounds));
    diag_remark(ctx, loop->loc, "loop %s searches in %lld lanes, whose winners are then compared",
                value_label(loop_iv(loop)), (long long)lanes);
}

/* An array of each block's best key. */
static Value *build_block_bests(Builder *b, const Search *search, Aff blocks, int64_t size) {
    const Access *best = search->tracked[0].load;
    Value *bests = build_scratch(b, best->op->results->type, AT(blocks));
    BUILD_FOR(b, block, blocks)
        build_store(b, build_load(b, best->memref, best->subscripts), bests, AT(block));
    Aff first = loop_bounds(search->loop).lower.at[0];
    BUILD_FOR(b, block, blocks) {
        aff_as_value(block)->name = "block";
        BUILD_FOR(b, offset, aff_const(size)) {
            aff_as_value(offset)->name = loop_iv(search->loop)->name;
            Map copies = {0};
            Aff iteration = aff_add(first, aff_add(aff_scale(block, size), offset));
            build_iteration(b, search->loop, iteration, &copies);
            Op *end = b->block->last->prev;
            Op *comparison = value_mapped(&copies, search->comparison->results)->op;
            build_best(b, search, op_operand(comparison, !search->key_side), bests, AT(block));
            for (Op *op = end, *earlier; op; op = earlier) { /* only the key is wanted */
                earlier = op->prev;
                if (op->kind == OP_AFFINE_STORE ||
                    (op->result_count == 1 && !op->results->uses && op_has(op, PURE | READS)))
                    op_erase(op);
            }
        }
    }
    return bests;
}

static bool split_into_lanes(const Job *job, Op *loop);

/* Takes whole blocks off the front of the loop. Only the first that holds the best key is searched:
 * after it, no other can beat that. */
static bool take_blocks(const Job *job, const Search *search) {
    Op *loop = search->loop;
    Bounds bounds = loop_bounds(loop);
    int64_t size = job->tiny_tiles ? 7 : BLOCK, at_once = job->tiny_tiles ? 3 : BLOCKS_AT_ONCE;
    Aff first = bounds.lower.at[0], length = aff_sub(bounds.upper.at[0], first);
    Range trips = facts_trip_count(facts_in(loop->block), bounds);
    if (!aff_is_known_on_entry(length) || trips.max < size * at_once)
        return false;
    if (trips.min < 1) { /* blocks are counted from the length, which must not be negative */
        Builder b = builder_before(loop);
        op_move_before(loop,
                       op_body(build_if(&b, AT(aff_plus(length, -1)), NO_TYPES, false))->last);
    }
    Aff blocks = aff_scale(aff_floordiv(length, size * at_once), at_once);
    Builder b = builder_before(loop);
    builder_enter(&b, op_body(build_if(&b, AT(aff_plus(blocks, -1)), NO_TYPES, false)));
    Value *bests = build_block_bests(&b, search, blocks, size);
    Value *winner = build_winner(&b, search, bests, blocks);
    BUILD_FOR(&b, block, blocks) {
        const Access *best = search->tracked[0].load;
        Value *own = build_load(&b, bests, AT(block));
        Value *is_best = build_ties(&b, own, build_load(&b, winner, (AffList){0}));
        Value *is_new =
            build_beats(&b, search, own, build_load(&b, best->memref, best->subscripts));
        Op *test = build_scf_if(&b, build_binary(&b, OP_ANDI, is_best, is_new), NO_TYPES, false);
        Builder inner = builder_in(op_body(test));
        Op *twin = build_clone(&inner, loop, &(Map){0});
        Aff start = aff_add(first, aff_scale(block, size));
        loop_set_bounds(twin, bounds_between(b.ctx, start, aff_plus(start, size)));
        split_into_lanes(job, twin);
    }
    loop_set_bounds(
        loop, bounds_between(b.ctx, aff_add(first, aff_scale(blocks, size)), bounds.upper.at[0]));
    diag_remark(b.ctx, loop->loc, "loop %s searches only the block that has the best key",
                value_label(loop_iv(loop)));
    return true;
}

static bool split_into_lanes(const Job *job, Op *loop) {
    Search search = {.loop = loop, .key_side = -1};
    if (!match_search(&search))
        return false;
    int64_t key_bytes = type_byte_size(search.tracked[0].load->op->results->type);
    int64_t lanes =
        job->tiny_tiles ? 3 : REGISTERS_PER_STEP * job->target.vector_bytes / max64(key_bytes, 4);
    Range trips = facts_trip_count(facts_in(search.loop->block), loop_bounds(search.loop));
    if (trips.max < (job->tiny_tiles ? 1 : SHORTEST_SPLIT) * lanes)
        return false;
    split(&search, lanes);
    return true;
}

static bool split_band(const Job *job, Op *first) {
    Search search = {.loop = LIST_LAST(band_at(first)), .key_side = -1};
    if (has_plan(first) || !match_search(&search))
        return false;
    bool has_blocks = take_blocks(job, &search);
    return split_into_lanes(job, search.loop) || has_blocks;
}

bool pass_split_search(const Job *job, Op *func) { return rewrite_bands(job, func, split_band); }
