/* passes/prepare/strips.c: take a few rows through several nests, while they are in cache.
 *
 *                                                      affine.for %t {
 *   affine.for %r { affine.for %k { T[%r, %k] = .. } }   affine.for %r in strip %t { .. T[%r, %k] =
 * } affine.for %r { affine.for %k { .. T[%r, %k] } }     affine.for %r in strip %t { .. T[%r, %k] }
 *                                                      }
 *
 * Each nest keeps its shape for the planner, threads share the strips, and `shrink` leaves a
 * temporary just one. Legal when the nests have the same rows, and any element that one writes and
 * another touches belongs to the same row in both. */
#include "passes/analysis/fusion.h"
#include "passes/plan/model.h"
#include "passes/rewrite/edit.h"

enum { MOST_NESTS = 32, MOST_ACCESSES = 64, USUAL_STRIP = 4, ROWS_IN_LANES = 16 };

typedef struct {
    OpList loops;
    AccessList accesses; /* of them all: an access's first loop is the one over its rows */
} Chain;

static const Value *row_of(const Access *access) { return loop_iv(access->loops.at[0]); }

static bool walks_a_row(const Access *access) {
    return access->loops.count > 1 && affs_use(access->subscripts, row_of(access)) &&
           affs_use(access->subscripts, loop_iv(LIST_LAST(access->loops)));
}

/* True if the access reads or writes fresh elements in every iteration of its loops. */
static bool is_stream(const Access *access) {
    for (int i = 0; i < access->loops.count; i++)
        if (!affs_use(access->subscripts, loop_iv(access->loops.at[i])) ||
            slides_with_others(access, access->loops.at[i]))
            return false;
    return true;
}

/* A product wants many rows at once, and so does a nest whose arrays run down its columns. */
static bool goes_row_by_row(Op *loop) {
    AccessList all = collect_accesses(loop);
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        bool has_stream = false;
        for (const Access *b = all.at; b < all.at + all.count; b++)
            has_stream |= b->loops.count >= a->loops.count && is_stream(b);
        if (!a->is_affine || !has_stream || (walks_a_row(a) && access_stride(a, row_of(a)) == 1))
            return false;
    }
    Nest nest = all.count <= MOST_ACCESSES ? analyze_nest(loop) : (Nest){.obstacle = ""};
    return !nest.obstacle && !carried_dependence(&nest, loop, false);
}

static bool meet_within_row(const Access *a, const Access *b) {
    Alias alias = a->is_write || b->is_write ? memref_alias(a->memref, b->memref) : ALIAS_NONE;
    for (int axis = 0; alias == ALIAS_BY_SUBSCRIPT && axis < a->subscripts.count; axis++)
        if (aff_as_value(a->subscripts.at[axis]) == row_of(a) &&
            aff_as_value(b->subscripts.at[axis]) == row_of(b))
            return true;
    return alias == ALIAS_NONE;
}

static bool add_to_chain(Chain *chain, Op *loop) {
    if (!is_band_loop(loop) || has_plan(loop) || chain->loops.count == MOST_NESTS)
        return false;
    Bounds own = loop_bounds(loop),
           first = chain->loops.count ? loop_bounds(chain->loops.at[0]) : own;
    if (!affs_equal(own.lower, AT(aff_const(0))) || own.upper.count != 1 ||
        !affs_equal(own.upper, first.upper) || !goes_row_by_row(loop))
        return false;
    AccessList all = collect_accesses(loop);
    for (int i = 0; i < chain->accesses.count; i++)
        for (int j = 0; j < all.count; j++)
            if (!meet_within_row(&chain->accesses.at[i], &all.at[j]))
                return false;
    LIST_PUSH(loop->ctx, chain->loops, loop);
    LIST_APPEND(loop->ctx, chain->accesses, all);
    return true;
}

/* What the chain touches for each row. */
typedef struct {
    double bytes;
    bool is_guess, is_met_twice;
} Row;

static Row measure_row(const Chain *chain) {
    Row row = {0};
    AccessList all = chain->accesses;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        const Access *earlier = all.at;
        while (earlier < a && !(earlier->memref == a->memref && walks_a_row(earlier)))
            earlier++;
        row.is_met_twice |= walks_a_row(a) && row_of(earlier) != row_of(a);
        if (earlier < a || !walks_a_row(a))
            continue;
        double bytes = (double)type_byte_size(a->memref->type->element);
        for (int i = 1; i < a->loops.count; i++) {
            AccessList own = {(Access *)a, 1, 0};
            bytes *= (double)guess_extent(a->loops.at[i], own);
            row.is_guess |= largest_extent(a->loops.at[i], own) == DYNAMIC;
        }
        row.bytes += bytes;
    }
    return row;
}

/* A recurrence along a row leaves only the rows to fill vectors. */
static bool has_recurrence(const Chain *chain) {
    for (int i = 0; i < chain->loops.count; i++) {
        Nest nest = analyze_nest(chain->loops.at[i]);
        OpList inner = op_collect(nest.root, OP_AFFINE_FOR);
        for (int j = 0; j < inner.count; j++)
            if (carried_dependence(&nest, inner.at[j], true))
                return true;
    }
    return false;
}

/* How many rows a strip has; 0 if there is nothing to gain. */
static int64_t choose_strip(const Job *job, const Chain *chain) {
    Row row = measure_row(chain);
    int64_t rows = largest_extent(chain->loops.at[0], chain->accesses);
    if (!row.is_met_twice || job->tiny_tiles)
        return row.is_met_twice ? 1 + chain->loops.count % 3 : 0;
    if (rows != DYNAMIC && !row.is_guess &&
        (double)rows * row.bytes <= (double)job->target.l1_bytes)
        return 0;
    int64_t fewest = has_recurrence(chain) ? ROWS_IN_LANES : 1;
    int64_t most = max64((int64_t)((double)job->target.l1_bytes / 2 / row.bytes), 1);
    if (row.is_guess)
        return max64(min64(most, USUAL_STRIP), fewest);
    int64_t size = fewest; /* a power of two is the likeliest to divide the rows */
    while (2 * size <= most)
        size *= 2;
    return size;
}

/* Returns the loop over strips. */
static Op *join_in_strips(const Chain *chain, int64_t size) {
    Op *strips = NULL;
    diag_remark(chain->loops.at[0]->ctx, chain->loops.at[0]->loc,
                "the nests down to line %d take %lld of %s at a time",
                LIST_LAST(chain->loops)->loc.line, (long long)size,
                value_label(loop_iv(chain->loops.at[0])));
    for (int i = 0; i < chain->loops.count; i++) {
        Op *own = size > 1 ? tile_loop(chain->loops.at[i], INTS(size)) : chain->loops.at[i];
        if (strips)
            fuse_bands((OpList){&strips, 1, 0}, (OpList){&own, 1, 0}, INTS(0), -1);
        else
            strips = own;
    }
    return strips;
}

static bool join_in(const Job *job, const Block *block) {
    bool changed = false;
    for (Op *op = block->first; op && !context_out_of_memory(job->ctx); op = op->next) {
        Chain chain = {0};
        for (Op *next = op; next && neighbour_of(op, 1) && add_to_chain(&chain, next);)
            next = neighbour_of(next, 1);
        int64_t size = chain.loops.count > 1 ? choose_strip(job, &chain) : 0;
        op = size ? join_in_strips(&chain, size) : op;
        changed |= size > 0;
        for (int r = 0; size <= 1 && r < op->region_count && op_block(op, r); r++)
            changed |= join_in(job, op_block(op, r));
    }
    return changed;
}

bool pass_strips(const Job *job, Op *func) { return join_in(job, op_body(func)); }
