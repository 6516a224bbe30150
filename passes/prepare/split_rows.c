/* passes/prepare/split_rows.c: where every row of a large matrix adds to one vector, give each
 * block of rows a vector of its own.
 *
 *   affine.for %i {                          affine.for %t {
 *     t = dot(A[%i, :], x)                     P[%t, :] = 0
 *     y[:] += t * A[%i, :]           =>        affine.for %i in block %t { ...; P[%t, :] += ... } }
 *   }                                        affine.for %t { y[:] += P[%t, :] }
 *
 * Threads can then share the rows, as they do in the nests around, and each keeps its own part of
 * the matrix in its cache. The blocks do not depend on the number of threads, so nor do the bits.
 * Legal when the rows have nothing between them but sums whose order is free. */
#include "passes/plan/model.h"
#include "passes/rewrite/grid.h"

enum { BLOCKS = 16, FEWEST_ROWS = 64, USUAL_ROWS = 128, TINY_ROWS = 3 };
enum { SMALLEST_MATRIX = 8 /* L2 caches */, MOST_ACCESSES = 64, LATEST_START = 1024 };

/* A sum that all the rows add to. */
typedef struct {
    const Access *load, *store;
    OpKind combiner;
    Op *columns;
} Total;

typedef struct {
    Nest nest;
    const Access *matrix;
    Op *rows;
    LIST(Total) totals;
} Split;

/* A read that both of its loops move, one of them along the rows. */
static bool find_matrix(Split *s, Op *root) {
    AccessList all = collect_accesses(root);
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        if (a->loops.count > 2 || !is_unchecked_access(a->op) || all.count > MOST_ACCESSES)
            return false;
        for (int i = 0; a->loops.count == 2 && i < 2; i++) {
            if (access_stride(a, loop_iv(a->loops.at[!i])) == 1 &&
                affs_use(a->subscripts, loop_iv(a->loops.at[i])) && !slides_with_others(a, root)) {
                s->matrix = a;
                s->rows = a->loops.at[i];
            }
        }
    }
    return s->matrix && (s->rows == root || only_op(op_body(root)) == s->rows);
}

static bool add_total(Split *s, const Access *store) {
    for (int i = 0; i < s->totals.count; i++)
        if (s->totals.at[i].store == store)
            return true;
    if (store->loops.count != 2 || store->op->block != op_body(store->loops.at[1]) ||
        op_parent(store->loops.at[1]) != s->nest.root ||
        affs_use(store->subscripts, loop_iv(s->rows)))
        return false;
    Total total = {.store = store, .columns = store->loops.at[store->loops.at[0] == s->rows]};
    for (const Access *a = s->nest.accesses.at; a < store && !total.load; a++) {
        Reduction sum = match_memory_reduction(a, store);
        total.load = sum.steps.count ? a : NULL;
        total.combiner = sum.combiner;
    }
    LIST_PUSH(store->op->ctx, s->totals, total);
    return access_stride(store, loop_iv(total.columns)) == 1 &&
           !bounds_use(loop_bounds(total.columns), loop_iv(s->rows));
}

static bool find_totals(Split *s) {
    int depth = s->rows != s->nest.root;
    DependenceList all = s->nest.dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        if (d->level <= depth && (d->distance[depth].min || d->distance[depth].max) &&
            !(d->is_reorderable && add_total(s, d->source->is_write ? d->source : d->sink)))
            return false;
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        for (int i = 0; i < s->totals.count && !d->is_reorderable; i++)
            if (d->source == s->totals.at[i].store || d->sink == s->totals.at[i].store)
                return false;
    return s->totals.count > 0;
}

/* Partial sums are numbered from 0, so a loop that starts far from there must have an array that
 * reaches as far. */
static bool starts_within_reach(const Op *loop, const Access *access) {
    Facts facts = facts_in(op_body(loop));
    for (int i = 0; i < access->subscripts.count; i++)
        if (facts_range(facts, aff_sub(aff_var(loop_iv(loop)), access->subscripts.at[i])).max <=
            LATEST_START)
            return true;
    AffList starts = loop_bounds(loop).lower;
    return starts.count == 1 && facts_range(facts, starts.at[0]).max <= LATEST_START;
}

/* True if the loop runs, from 0 or later, up to a bound that is known on entry. */
static bool is_sized(const Op *loop, const Access *access) {
    Bounds bounds = loop_bounds(loop);
    return is_band_loop(loop) && starts_within_reach(loop, access) && bounds.upper.count == 1 &&
           aff_is_known_on_entry(bounds.upper.at[0]) &&
           facts_prove(facts_in(loop->block), bounds.upper.at[0]) &&
           facts_prove(facts_in(op_body(loop)), aff_var(loop_iv(loop)));
}

/* How many rows a block has; 0 if there is nothing to gain. */
static int64_t choose_block(const Job *job, const Split *s) {
    AccessList all = s->nest.accesses;
    const Op *columns = s->totals.at[0].columns;
    int64_t rows = largest_extent(s->rows, all), length = largest_extent(columns, all);
    if (job->tiny_tiles)
        return TINY_ROWS;
    if (rows == DYNAMIC || length == DYNAMIC) /* they may be few, so only if all else fails */
        return s->rows == s->nest.root &&
                       (!only_op(op_body(s->rows)) || carried_dependence(&s->nest, columns, false))
                   ? USUAL_ROWS
                   : 0;
    double bytes =
        (double)rows * (double)length * (double)type_byte_size(s->matrix->memref->type->element);
    int64_t size = ceil_div(rows, BLOCKS);
    return bytes >= SMALLEST_MATRIX * (double)job->target.l2_bytes && size >= FEWEST_ROWS ? size
                                                                                          : 0;
}

/* Builds a loop over a total's columns, and leaves the builder inside it. */
static Aff enter_columns(Builder *b, const Total *total) {
    Op *loop = build_for(b, loop_bounds(total->columns), 1, NO_VALUES);
    inherit_loop(loop, total->columns);
    builder_enter(b, op_body(loop));
    return aff_var(loop_iv(loop));
}

static AffList element_at(const Total *total, Aff column) {
    return affs_replace(total->columns->ctx, total->store->subscripts, loop_iv(total->columns),
                        column);
}

/* The planner goes by the sizes of arrays, so this is a constant where it can be. */
static Aff room_for(const Total *total) {
    const Type *type = total->store->memref->type;
    bool is_known = type->shape[type->rank - 1] != DYNAMIC &&
                    aff_as_value(LIST_LAST(total->store->subscripts)) == loop_iv(total->columns);
    return is_known ? aff_const(type->shape[type->rank - 1])
                    : loop_bounds(total->columns).upper.at[0];
}

static void split_total(const Total *total, Op *blocks) {
    Value *array = total->store->memref;
    const Type *element = array->type->element;
    Aff block = aff_var(loop_iv(blocks)), count = loop_bounds(blocks).upper.at[0];
    Builder b = builder_before(blocks);
    Value *parts = build_scratch(&b, element, AT(count, room_for(total)));

    b = builder_before(op_body(blocks)->first);
    Aff column = enter_columns(&b, total);
    Value *start = repeats_initial_value(total->combiner)
                       ? build_load(&b, array, element_at(total, column))
                       : build_constant(&b, combiner_identity(total->combiner, element));
    build_store(&b, start, parts, AT(block, column));
    redirect_access(total->load->op, parts, AT(block, aff_var(loop_iv(total->columns))));
    redirect_access(total->store->op, parts, AT(block, aff_var(loop_iv(total->columns))));

    b = builder_after(blocks);
    block = builder_enter_for(&b, count);
    aff_as_value(block)->name = "block";
    column = enter_columns(&b, total);
    Value *part = build_load(&b, parts, AT(block, column));
    Value *sum = build_load(&b, array, element_at(total, column));
    sum = build_binary(&b, total->combiner, sum, part);
    build_store(&b, sum, array, element_at(total, column));
}

static bool split_rows(const Job *job, Op *root) {
    Split s = {0};
    if (only_op(root->block) && is_band_loop(op_parent(root)))
        return false; /* it is the inside of a deeper band */
    if (!find_matrix(&s, root) || !is_sized(s.rows, s.matrix) ||
        facts_trip_count(facts_in(root->block), loop_bounds(s.rows)).min < 1 ||
        bounds_use(loop_bounds(s.rows), loop_iv(root)))
        return false;
    s.nest = analyze_nest(root);
    int64_t size = !s.nest.obstacle && find_totals(&s) ? choose_block(job, &s) : 0;
    for (int i = 0; i < s.totals.count; i++)
        size = is_sized(s.totals.at[i].columns, s.totals.at[i].store) ? size : 0;
    if (!size)
        return false;
    diag_remark(job->ctx, root->loc, "each block of %lld rows has sums of its own, then combined",
                (long long)size);
    Builder b = builder_before(root);
    Bounds rows = loop_bounds(s.rows);
    Aff first = aff_scale(builder_enter_for(&b, aff_ceildiv(rows.upper.at[0], size)), size);
    if (may_use_threads(job, root)) {
        op_set_attr(root->prev, PLAN_PARALLEL, attr_unit(job->ctx));
        diag_remark(job->ctx, root->loc, "threads share the blocks");
    }
    loop_iv(root->prev)->name = "block";
    op_move_before(root, b.block->last);
    LIST_PUSH(job->ctx, rows.lower, first);
    LIST_PUSH(job->ctx, rows.upper, aff_plus(first, size));
    loop_set_bounds(s.rows, facts_tighten(facts_in(s.rows->block), rows));
    for (int i = 0; i < s.totals.count; i++)
        split_total(&s.totals.at[i], op_parent(root));
    return true;
}

bool pass_split_rows(const Job *job, Op *func) { return rewrite_nests(job, func, split_rows); }
