/* passes/prepare/overlap_strips.c: take a chain of filters through an image a strip at a time, so
 * that the images in between are never whole.
 *
 *                                                 affine.for %t {
 *   affine.for %y { T[%y] = f(In[%y]) }             %T = memref.alloca() : 18 rows
 *   affine.for %y {                         =>      affine.for %p = 0 to 18 { T[%p] = .. }
 *     Out[%y] = g(T[%y], T[%y + 2]) }               affine.for %p = 0 to 16 { Out[..] = .. }
 *
 * The rows that two strips need are computed by both. Legal when each nest but the last writes only
 * its own rows of temporaries, and reads nothing else that the chain writes. */
#include "passes/analysis/fusion.h"
#include "passes/plan/model.h"
#include "passes/rewrite/edit.h"

enum { MOST_STAGES = 16, MOST_ACCESSES = 128, WIDEST_HALO = 16, LARGEST_WINDOW = 64 };
enum { FEWEST_ROWS = 8, ROWS_PER_HALO = 6, USUAL_ROWS = 24, TINY_ROWS = 3 };

/* A nest, or a temporary, and the rows of it that go with row 0 of the last nest. */
typedef struct {
    Op *op;
    Range rows;
} Stage;
typedef LIST(Stage) StageList;

typedef struct {
    StageList nests, buffers; /* the last first */
    AccessList accesses;      /* of the nests: an access's first loop is the one over its rows */
} Chain;

static Stage *find_stage(StageList stages, const Op *op) {
    for (Stage *s = stages.at; s < stages.at + stages.count; s++)
        if (s->op == op)
            return s;
    return NULL;
}

static Range offsets_of(const Access *access) {
    Aff offset = aff_sub(access->subscripts.at[0], aff_var(loop_iv(access->loops.at[0])));
    return facts_range(facts_in(access->op->block), offset);
}

/* The rows of the buffer that the chain uses; false unless they are near the strip. */
static bool find_rows(const Chain *chain, const Value *buffer, Range *rows) {
    *rows = (Range){INT64_MAX, INT64_MIN};
    for (const Access *a = chain->accesses.at; a < chain->accesses.at + chain->accesses.count;
         a++) {
        Range own = a->memref == buffer ? offsets_of(a) : (Range){0, 0};
        if (own.min < -WIDEST_HALO || own.max > WIDEST_HALO)
            return false;
        Range needed = find_stage(chain->nests, a->loops.at[0])->rows;
        if (a->memref == buffer)
            *rows = (Range){min64(rows->min, own.min + needed.min),
                            max64(rows->max, own.max + needed.max)};
    }
    return rows->min <= rows->max && rows->max - rows->min <= WIDEST_HALO;
}

/* A product is too dear to do twice, and wants all its rows at once. */
static bool is_filter(Op *loop, AccessList all) {
    if (!is_band_loop(loop) || has_plan(loop) || all.count > MOST_ACCESSES ||
        (op_effects(loop) & (EFFECTS | MAY_FAULT)))
        return false;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        double window = 1;
        for (int i = 0; a->is_write && i < a->loops.count; i++)
            if (!affs_use(a->subscripts, loop_iv(a->loops.at[i])))
                window *= (double)guess_extent(a->loops.at[i], all);
        if (!a->is_affine || !is_unchecked_access(a->op) || window > LARGEST_WINDOW)
            return false;
    }
    return true;
}

/* The one temporary that the nest writes, each row from the same row alone; or NULL. */
static Value *find_product(const Chain *chain, Op *loop, AccessList all) {
    Value *product = NULL;
    for (const Access *a = all.at; a < all.at + all.count; a++)
        product = a->is_write ? a->memref : product;
    if (!product || !product->op || !op_has(product->op, ALLOCATES) || product->type->rank < 2 ||
        product->op->block != loop->block || !is_only_subscripted(product))
        return NULL;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        if (a->memref == product ? aff_as_value(a->subscripts.at[0]) != loop_iv(loop) : a->is_write)
            return NULL;
        for (int i = 0; a->memref != product && i < chain->nests.count; i++)
            if (op_may_write(chain->nests.at[i].op, a->memref, false))
                return NULL;
    }
    return op_may_write(chain->nests.at[0].op, product, false) ? NULL : product;
}

static bool add_stage(Chain *chain, Op *loop) {
    AccessList all = collect_accesses(loop);
    if (chain->nests.count == MOST_STAGES || !is_filter(loop, all))
        return false;
    Range rows = {0, 0};
    if (chain->nests.count) {
        Value *product = find_product(chain, loop, all);
        if (!product || !find_rows(chain, product, &rows))
            return false;
        if (!find_stage(chain->buffers, product->op))
            LIST_PUSH(loop->ctx, chain->buffers, (Stage){product->op, rows});
        find_stage(chain->buffers, product->op)->rows = rows;
    }
    LIST_PUSH(loop->ctx, chain->nests, (Stage){loop, rows});
    LIST_APPEND(loop->ctx, chain->accesses, all);
    return true;
}

/* True if nothing outside the chain uses the temporary, and the chain no rows but those it makes.
 */
static bool is_private(const Chain *chain, const Stage *buffer) {
    Range rows;
    int uses = 0;
    for (const Use *use = buffer->op->results->uses; use; use = use->next)
        uses += use->op->kind != OP_MEMREF_DEALLOC;
    for (int i = 0; i < chain->accesses.count; i++)
        uses -= chain->accesses.at[i].memref == buffer->op->results;
    return !uses && find_rows(chain, buffer->op->results, &rows) && rows.min == buffer->rows.min &&
           rows.max == buffer->rows.max;
}

/* How many rows a strip has; 0 if the chain is unfit, or there is nothing to gain. */
static int64_t choose_strip(const Job *job, const Chain *chain) {
    int64_t halo = 0, rows = largest_extent(chain->nests.at[0].op, chain->accesses);
    double row_bytes = 0;
    for (const Stage *s = chain->buffers.at; s < chain->buffers.at + chain->buffers.count; s++) {
        if (!is_private(chain, s))
            return 0;
        const Type *type = s->op->results->type;
        halo = max64(halo, s->rows.max - s->rows.min);
        rows = type_element_count(type) == DYNAMIC ? DYNAMIC : rows;
        row_bytes += (double)type_element_count(type) * (double)type_byte_size(type->element) /
                     (double)max64(type->shape[0], 1);
    }
    int64_t fewest = max64(FEWEST_ROWS, ROWS_PER_HALO * halo);
    if (!halo || job->tiny_tiles)
        return halo ? TINY_ROWS : 0;
    if (rows == DYNAMIC)
        return max64(fewest, USUAL_ROWS);
    double cache = (double)job->target.l2_bytes;
    int64_t size = max64(fewest, (int64_t)(cache / 2 / row_bytes));
    return (double)rows * row_bytes > 2 * cache && rows >= 4 * size ? size : 0;
}

/* Moves a nest into the strip, counting its rows from `first`. */
static void move_nest(Builder *b, Op *loop, Aff first, int64_t count) {
    Bounds bounds = loop_bounds(loop);
    for (int i = 0; i < bounds.lower.count; i++)
        bounds.lower.at[i] = aff_sub(bounds.lower.at[i], first);
    for (int i = 0; i < bounds.upper.count; i++)
        bounds.upper.at[i] = aff_sub(bounds.upper.at[i], first);
    LIST_PUSH(b->ctx, bounds.lower, aff_const(0));
    LIST_PUSH(b->ctx, bounds.upper, aff_const(count));
    Op *rows = build_for(b, facts_tighten(facts_in(b->block), bounds), 1, NO_VALUES);
    inherit_loop(rows, loop);
    Builder inner = builder_in(op_body(rows));
    move_body(&inner, op_body(loop));
    substitute(loop_iv(loop), aff_add(first, aff_var(loop_iv(rows))));
    op_erase(loop);
}

/* A few very long rows must not ask for more memory as a strip than they did whole. */
static Value *build_strip(Builder *b, Op *alloc, Aff lowest, int64_t count) {
    Builder top = builder_before(alloc);
    IntList shape = {0}, whole = type_shape(alloc->results->type);
    LIST_APPEND(b->ctx, shape, whole);
    ValueList sizes = op_operands(alloc);
    if (whole.at[0] == DYNAMIC) {
        Aff rows = aff_sub(aff_of(sizes.at[0]), lowest);
        rows = aff_of(build_extremum(&top, OP_AFFINE_MIN, AT(rows, aff_const(count))));
        sizes.at[0] = build_extremum(&top, OP_AFFINE_MAX, AT(rows, aff_const(0)));
    } else {
        shape.at[0] =
            aff_is_const(lowest) ? max64(min64(whole.at[0] - lowest.constant, count), 0) : count;
    }
    return build_sized_alloca(b, type_memref(alloc->results->type->element, shape), sizes);
}

static void move_buffer(Builder *b, Op *alloc, Aff first, int64_t count) {
    Value *whole = op_result(alloc, 0);
    Aff lowest = aff_replace(first, loop_iv(b->block->region->op), aff_const(0));
    Value *strip = build_strip(b, alloc, lowest, count);
    strip->name = whole->name;
    op_set_attr(strip->op, "alignment", attr_i64(b->ctx, CACHE_LINE_BYTES));
    while (whole->uses) {
        Op *user = whole->uses->op;
        if (user->kind == OP_MEMREF_DEALLOC) {
            op_erase(user);
            continue;
        }
        AffList subscripts = op_affs(user);
        subscripts.at[0] = aff_sub(subscripts.at[0], first);
        redirect_access(user, strip, subscripts);
    }
    op_erase(alloc);
}

static void join(const Chain *chain, int64_t size) {
    Op *last = chain->nests.at[0].op;
    diag_remark(last->ctx, LIST_LAST(chain->nests).op->loc,
                "the nests down to line %d take overlapping strips of %lld rows", last->loc.line,
                (long long)size);
    clear_gap(LIST_LAST(chain->nests).op, last);
    Bounds rows = loop_bounds(last);
    Builder b = builder_before(last);
    for (int i = 0; i < rows.upper.count; i++)
        rows.upper.at[i] = aff_ceildiv(aff_sub(rows.upper.at[i], rows.lower.at[0]), size);
    Op *strips = build_for(&b, (Bounds){AT(aff_const(0)), rows.upper}, 1, NO_VALUES);
    loop_iv(strips)->name = "strip";
    builder_enter(&b, op_body(strips));
    Aff first = aff_add(rows.lower.at[0], aff_scale(aff_var(loop_iv(strips)), size));
    for (int i = chain->nests.count - 1; i >= 0; i--) {
        Stage nest = chain->nests.at[i];
        move_nest(&b, nest.op, aff_plus(first, nest.rows.min),
                  size + nest.rows.max - nest.rows.min);
    }
    b = builder_before(b.block->first);
    for (const Stage *s = chain->buffers.at; s < chain->buffers.at + chain->buffers.count; s++)
        move_buffer(&b, s->op, aff_plus(first, s->rows.min), size + s->rows.max - s->rows.min);
}

/* Takes the longest chain that ends at `last` and is fit. Returns the op to go on from. */
static Op *join_chain(const Job *job, Op *last, bool *changed) {
    int best = 0;
    Chain chain = {0};
    for (Op *op = last; op && add_stage(&chain, op); op = neighbour_of(op, -1))
        best = choose_strip(job, &chain) ? chain.nests.count : best;
    AffList start = best ? loop_bounds(last).lower : (AffList){0};
    if (start.count != 1 || !aff_is_known_on_entry(start.at[0]))
        return last->prev;
    chain = (Chain){0};
    for (Op *op = last; chain.nests.count < best; op = neighbour_of(op, -1))
        add_stage(&chain, op);
    Op *before = neighbour_of(LIST_LAST(chain.nests).op, -1);
    join(&chain, choose_strip(job, &chain));
    *changed = true;
    return before;
}

bool pass_overlap_strips(const Job *job, Op *func) {
    bool changed = false;
    for (Op *op = op_body(func)->last; op && !context_out_of_memory(job->ctx);)
        op = join_chain(job, op, &changed);
    return changed;
}
