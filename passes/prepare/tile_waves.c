/* passes/prepare/tile_waves.c: tile any stencil or recurrence in the skewed space that isl's
 * scheduler finds for it, so that its data stays in cache, and threads have work where no loop is
 * parallel.
 *
 *   affine.for %t { affine.for %i {            for each tile (T, I) {
 *     A[%i] = f(A[%i - 1], A[%i + 1])    =>      affine.for %t in T {
 *                                                  affine.for %i with %t + %i in I { ... }
 *
 * Legal because no dependence runs backwards along an axis of that space. So the tiles of one
 * antidiagonal are independent, and every element gets the same operations on the same values. */
#include "passes/analysis/schedule.h"
#include "passes/plan/model.h"
#include "passes/rewrite/grid.h"

#include <math.h>

enum {
    MOST_STATEMENTS = 16,
    MOST_ACCESSES = 128,
    MOST_DEPENDENCES = 256,
    COLOURS = 2,          /* as many sweeps as a loop may repeat within one step */
    STEPS = 8,            /* of time, in a tile */
    ROWS = 64,            /* of a single sweep, in a tile */
    FEWEST_ROWS = 16,     /* of a tile of several sweeps */
    SHORTEST_RUN = 256,   /* along the contiguous axis */
    FEWEST_TILES = 8,     /* across the space, so that a wavefront has several */
    LEAST_WORK = 1 << 20, /* iterations, to repay the threads' meeting after each wavefront */
    USUAL_WIDTH = 2048,   /* of a plane whose size is unknown */
    USUAL_DEPTH = 256,    /* of a volume */
};

typedef struct {
    Grid grid;
    Nest nest;
    const Access *busiest; /* the store that runs most often */
    double point_bytes;    /* an element of each array that every sweep meets again */
} Waves;

static double extent_of(const Waves *w, const Op *loop) {
    int64_t extent = largest_extent(loop, w->nest.accesses);
    bool is_volume = w->busiest && w->busiest->loops.count > 3;
    return extent != DYNAMIC ? (double)extent : is_volume ? USUAL_DEPTH : USUAL_WIDTH;
}

static double iterations(const Waves *w, const Access *access, int from) {
    double count = 1;
    for (int i = from; i < access->loops.count; i++)
        count *= extent_of(w, access->loops.at[i]);
    return count;
}

/* True if the root does not move it, or only among a few buffers, and every other loop does. */
static bool is_swept(const Access *access) {
    for (int i = 0; i < access->subscripts.count; i++)
        if (aff_coeff(access->subscripts.at[i], loop_iv(access->loops.at[0])))
            return false;
    for (int i = 1; i < access->loops.count; i++)
        if (!affs_use(access->subscripts, loop_iv(access->loops.at[i])))
            return false;
    return true;
}

static void measure(Waves *w) {
    AccessList all = w->nest.accesses;
    for (const Access *a = all.at; a < all.at + all.count; a++)
        if (a->is_write && (!w->busiest || iterations(w, a, 0) >= iterations(w, w->busiest, 0)))
            w->busiest = a;
    Map seen = {0};
    for (const Access *a = all.at; w->busiest && a < all.at + all.count; a++) {
        if (a->loops.count < w->busiest->loops.count || !is_swept(a) || map_get(&seen, a->memref))
            continue;
        map_put(a->op->ctx, &seen, a->memref, a);
        bool alternates = affs_use(a->subscripts, loop_iv(w->grid.root));
        w->point_bytes += (double)type_byte_size(a->memref->type->element) * (1 + alternates);
    }
}

static bool move_together(const Access *a, const Access *b) {
    for (int i = 0; a->subscripts.count == b->subscripts.count && i < a->subscripts.count; i++)
        for (int j = 0; j < a->loops.count; j++)
            if (aff_coeff(aff_sub(a->subscripts.at[i], b->subscripts.at[i]),
                          loop_iv(a->loops.at[j])))
                return false;
    return true;
}

/* True if what a statement reads of the arrays that change lies at a fixed offset from what it
 * writes, and not always at none. Any other nest would only use up the scheduler's budget. */
static bool is_stencil(const Waves *w) {
    AccessList all = w->nest.accesses;
    bool has_neighbours = false;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        if (!op_may_write(w->grid.root, a->memref, false))
            continue;
        const Statement *s = statement_of(w->grid.statements, a->op);
        for (const Access *store = all.at; store < all.at + all.count; store++) {
            if (!store->is_write || statement_of(w->grid.statements, store->op) != s)
                continue;
            if (!a->is_affine || !move_together(store, a))
                return false;
            has_neighbours |= a->subscripts.count == store->subscripts.count &&
                              !affs_equal(a->subscripts, store->subscripts);
        }
    }
    return has_neighbours;
}

static bool outgrows_cache(const Job *job, const Waves *w) {
    double bytes = w->point_bytes * iterations(w, w->busiest, 1);
    return is_swept(w->busiest) && (job->tiny_tiles || bytes > 2 * (double)job->target.l2_bytes);
}

/* True if all that the loop carries runs down its body, so that lanes can take it in step. */
static bool runs_in_step(const Nest *nest, const Op *loop) {
    DependenceList all = nest->dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        if (d->level < d->depth && d->source->loops.at[d->level] == loop &&
            d->source->position >= d->sink->position)
            return false;
    return true;
}

/* Holds for one thread too, so that the code, and with it the bits, is the same for any number. */
static bool lacks_parallel_loop(const Job *job, const Waves *w) {
    if (runs_in_step(&w->nest, LIST_LAST(w->busiest->loops)))
        return false;
    for (int i = 0; i < w->busiest->loops.count; i++)
        if (!carried_dependence(&w->nest, w->busiest->loops.at[i], false))
            return false;
    return job->tiny_tiles || iterations(w, w->busiest, 0) >= LEAST_WORK;
}

/* True if the first axis is the root, and every statement leans with it alike. */
static bool follows_root(const Waves *w) {
    StatementList all = w->grid.statements;
    Value *time = loop_iv(w->grid.root);
    for (const Statement *s = all.at; s < all.at + all.count; s++)
        for (int axis = 0; axis < s->place.count; axis++)
            if (axis ? aff_coeff(aff_sub(s->place.at[axis], all.at[0].place.at[axis]), time)
                     : !aff_is_const(aff_sub(s->place.at[0], aff_var(time))))
                return false;
    return true;
}

/* The innermost loop of the busiest statement that moves along the axis, or NULL. */
static const Op *loop_along(const Waves *w, int axis) {
    const Statement *s = statement_of(w->grid.statements, w->busiest->op);
    for (int i = s->loops.count - 1; i >= 0; i--)
        if (aff_coeff(s->place.at[axis], loop_iv(s->loops.at[i])))
            return s->loops.at[i];
    return NULL;
}

/* Shares the cache among the axes, the last first. One that fits whole is not cut. */
static bool choose_sizes(const Job *job, Waves *w, int axes) {
    IntList *sizes = &w->grid.sizes;
    *sizes = (IntList){NEW_ARRAY(job->ctx, int64_t, axes), axes, 0};
    sizes->at[0] = job->tiny_tiles ? 2 : is_swept(w->busiest) ? STEPS : ROWS;
    double room = (double)job->target.l2_bytes / 2 / fmax(w->point_bytes, 1) /
                  iterations(w, w->busiest, axes);
    for (int axis = axes - 1; axis > 0; axis--) {
        const Op *loop = loop_along(w, axis);
        if (!loop)
            return false;
        double extent = extent_of(w, loop), size = room / pow(FEWEST_ROWS, axis - 1);
        int64_t unit = access_stride(w->busiest, loop_iv(loop)) == 1 ? SHORTEST_RUN : FEWEST_ROWS;
        size = axis == 1 ? fmin(size, extent / FEWEST_TILES) : size;
        sizes->at[axis] = job->tiny_tiles ? 7 : max64((int64_t)size / unit, 1) * unit;
        bool is_whole = (double)sizes->at[axis] >= extent || (size >= extent && !job->tiny_tiles);
        sizes->count -= is_whole && axis == sizes->count - 1;
        room /= fmin((double)sizes->at[axis], extent);
    }
    return sizes->count > 1;
}

/* A nest is tiled already if it has long loops that do not move its store, or bounds that move with
 * a loop around it. */
static bool is_whole(const Waves *w) {
    for (int i = 1; i < w->busiest->loops.count; i++) {
        const Op *loop = w->busiest->loops.at[i];
        if (!affs_use(w->busiest->subscripts, loop_iv(loop)) && extent_of(w, loop) > COLOURS)
            return false;
    }
    for (const Op *loop = w->grid.root; (loop = op_enclosing(loop, OP_AFFINE_FOR));)
        for (int i = 0; i < w->busiest->loops.count; i++)
            if (bounds_use(loop_bounds(w->busiest->loops.at[i]), loop_iv(loop)))
                return false;
    return true;
}

static bool match_waves(const Job *job, Waves *w) {
    Op *root = w->grid.root;
    StatementList all = w->grid.statements = find_statements(root);
    w->nest.accesses = collect_accesses(root);
    if (all.count > MOST_STATEMENTS || w->nest.accesses.count > MOST_ACCESSES ||
        (op_effects(root) & (EFFECTS | MAY_FAULT)) || ops_with_attr(root, ATTR_CHECKED).count)
        return false;
    measure(w);
    if (!w->busiest || w->busiest->loops.count < 2 || !is_whole(w) || !is_stencil(w))
        return false;
    w->nest = analyze_nest(root);
    if (w->nest.obstacle || w->nest.dependences.count > MOST_DEPENDENCES ||
        !carried_dependence(&w->nest, root, true) ||
        !(outgrows_cache(job, w) || lacks_parallel_loop(job, w)))
        return false;
    int axes = schedule_places(&w->nest, all);
    return axes > 1 && follows_root(w) && choose_sizes(job, w, axes) && grid_is_bounded(&w->grid);
}

static bool tile_waves(const Job *job, Op *root) {
    Waves w = {.grid.root = root};
    if (!match_waves(job, &w))
        return false;
    StatementList all = w.grid.statements;
    diag_remark(job->ctx, root->loc,
                "this nest is tiled along %d skewed axes, %lld steps at a time", w.grid.sizes.count,
                (long long)w.grid.sizes.at[0]);
    Builder b = enter_grid(job, &w.grid, SHARE_WAVEFRONTS);
    PartList *parts = NEW_ARRAY(job->ctx, PartList, all.count);
    for (int i = 0; i < all.count; i++)
        LIST_PUSH(job->ctx, parts[i], in_tile(&w.grid, all.at[i].place));
    build_parts(&b, &w.grid, parts);
    op_erase(root);
    return true;
}

bool pass_tile_waves(const Job *job, Op *func) { return rewrite_nests(job, func, tile_waves); }
