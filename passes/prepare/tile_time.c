/* passes/prepare/tile_time.c: take a strip of rows through several sweeps of a stencil while it is
 * in cache.
 *
 *    sweep 2    ..##....##..      First each strip does what it can alone (.), which narrows
 *    sweep 1    ...#....#...      with every sweep. Then the wedges between strips (#) are
 *    sweep 0    ............      filled in. The strips are parallel, and so are the wedges.
 *
 * Legal when every sweep's rows are independent, and any two accesses to a written array are at
 * most a fixed number of rows apart, by which each sweep then narrows. Every element gets the same
 * operations on the same values. */
#include "passes/plan/model.h"
#include "passes/rewrite/edit.h"

#include <math.h>
#include <stdlib.h>

enum {
    WIDEST_REACH = 4,
    MOST_SWEEPS = 8,
    FEWEST_ROWS = 16,
    FEWEST_STRIPS = 4,
    MOST_STEPS = 16,
    LONGEST_LEAD = 1024, /* rows before row 0 */
    LARGEST_STRIP = 6,   /* caches */
    MOST_ACCESSES = 128
};

/* One band in the time loop. It sweeps over rows, or stays on a single one. */
typedef struct {
    Op *loop;
    bool is_one_row;
    int64_t row;
} Sweep;

/* An access to a written array, and its row relative to its sweep's. */
typedef struct {
    const Access *access;
    int sweep;
    int64_t offset;
} Touch;

typedef struct {
    Op *time;
    LIST(Sweep) sweeps;
    LIST(Touch) touches;
    int64_t reach;
    double row_bytes, rows;
} Stencil;

static bool add_sweep(Stencil *s, Op *loop) {
    AccessList all = collect_accesses(loop);
    Sweep sweep = {loop, true, DYNAMIC};
    for (const Access *a = all.at; a < all.at + all.count; a++)
        sweep.is_one_row &=
            !a->is_write || (a->subscripts.count && aff_is_const(a->subscripts.at[0]));
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        if (!is_unchecked_access(a->op) || !a->is_affine)
            return false;
        if (!op_may_write(s->time, a->memref, false))
            continue;
        if (!a->subscripts.count || s->touches.count == MOST_ACCESSES)
            return false;
        Aff row = a->subscripts.at[0];
        sweep.row = sweep.row == DYNAMIC ? row.constant : sweep.row;
        Aff offset = aff_sub(row, sweep.is_one_row ? aff_const(sweep.row) : aff_var(loop_iv(loop)));
        if (!aff_is_const(offset) || llabs(offset.constant) > WIDEST_REACH)
            return false;
        LIST_PUSH(loop->ctx, s->touches, (Touch){a, s->sweeps.count, offset.constant});
    }
    LIST_PUSH(loop->ctx, s->sweeps, sweep);
    return sweep.row != DYNAMIC;
}

static bool find_reach(Stencil *s) {
    for (const Touch *a = s->touches.at; a < s->touches.at + s->touches.count; a++) {
        for (const Touch *b = s->touches.at;
             a->access->is_write && b < s->touches.at + s->touches.count; b++) {
            Alias alias = memref_alias(a->access->memref, b->access->memref);
            if (alias == ALIAS_NONE)
                continue;
            if (alias == ALIAS_UNKNOWN || (a->sweep == b->sweep && a->offset != b->offset))
                return false;
            s->reach = max64(s->reach, llabs(a->offset - b->offset));
        }
    }
    return s->reach > 0;
}

/* Adds each array once, by the loops that move through it. */
static void measure(Stencil *s) {
    AccessList all = collect_accesses(s->time);
    Map seen = {0};
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        if (a->loops.count != a->subscripts.count + 1 || map_get(&seen, a->memref))
            continue;
        map_put(s->time->ctx, &seen, a->memref, a);
        double bytes = (double)type_byte_size(a->memref->type->element);
        for (int i = 2; i < a->loops.count; i++)
            bytes *= (double)guess_extent(a->loops.at[i], all);
        s->row_bytes += bytes;
        s->rows = fmax(s->rows, (double)guess_extent(a->loops.at[1], all));
    }
}

static bool match_stencil(Stencil *s) {
    if (!is_band_loop(s->time) || has_plan(s->time) || loop_bounds(s->time).lower.count != 1 ||
        (op_effects(s->time) & (EFFECTS | MAY_FAULT | ALLOCATES)))
        return false;
    for (Op *op = op_body(s->time)->first; op->next; op = op->next)
        if (!band_is_innermost(band_at(op)) || s->sweeps.count == MOST_SWEEPS || !add_sweep(s, op))
            return false;
    measure(s);
    return find_reach(s);
}

/* The first row of any sweep; false if there is none, or an end is not known on entry. */
static bool find_first_row(const Stencil *s, int64_t *first) {
    *first = INT64_MAX;
    for (const Sweep *sweep = s->sweeps.at; sweep < s->sweeps.at + s->sweeps.count; sweep++) {
        Aff row = sweep->is_one_row ? aff_const(sweep->row) : aff_var(loop_iv(sweep->loop));
        *first = min64(*first, facts_range(facts_in(op_body(sweep->loop)), row).min);
        AffList ends = loop_bounds(sweep->loop).upper;
        for (int i = 0; !sweep->is_one_row && i < ends.count; i++)
            if (!aff_is_known_on_entry(ends.at[i]))
                return false;
    }
    return *first >= -LONGEST_LEAD;
}

/* Where the last sweep to end does so. */
static Aff build_end(const Stencil *s) {
    Builder top = builder_before(op_body(op_enclosing(s->time, OP_FUNC))->first);
    AffList ends = {0};
    for (const Sweep *sweep = s->sweeps.at; sweep < s->sweeps.at + s->sweeps.count; sweep++) {
        AffList own = loop_bounds(sweep->loop).upper;
        Aff end = sweep->is_one_row ? aff_const(sweep->row + 1)
                  : own.count == 1  ? own.at[0]
                                    : aff_of(build_extremum(&top, OP_AFFINE_MIN, own));
        LIST_PUSH(top.ctx, ends, end);
    }
    ends = facts_tighten(facts_in(top.block), (Bounds){ends, {0}}).lower;
    return aff_of(build_extremum(&top, OP_AFFINE_MAX, ends));
}

static void build_sweep(Builder *b, const Sweep *sweep, Bounds rows, Map *copies) {
    if (sweep->is_one_row) {
        Op *test =
            build_if(b, bounds_constraints(b->ctx, aff_const(sweep->row), rows), NO_TYPES, false);
        op_move_before(build_clone(b, sweep->loop, copies), op_body(test)->last);
        return;
    }
    Op *loop = build_clone(b, sweep->loop, copies);
    loop_set_bounds(loop, bounds_joined(b->ctx, loop_bounds(loop), rows));
}

static void tile(const Job *job, const Stencil *s, int64_t first, Aff end, int64_t height,
                 int64_t steps) {
    Op *block = tile_loop(s->time, INTS(steps)), *time = only_op(op_body(block));
    Builder b = builder_before(time);
    Aff strips = aff_ceildiv(aff_plus(end, -first), height);
    for (int is_wedge = 0; is_wedge <= 1; is_wedge++) {
        BUILD_FOR(&b, strip, aff_plus(strips, is_wedge)) {
            if (job->target.threads > 1)
                op_set_attr(b.block->region->op, PLAN_PARALLEL, attr_unit(b.ctx));
            Op *own_time = build_for(&b, loop_bounds(time), 1, NO_VALUES);
            inherit_loop(own_time, time);
            Builder inner = builder_in(op_body(own_time));
            Map copies = {0};
            map_put(b.ctx, &copies, loop_iv(time), loop_iv(own_time));
            Aff edge = aff_plus(aff_scale(strip, height), first);
            for (int i = 0; i < s->sweeps.count; i++) {
                Aff done = aff_plus(aff_scale(aff_var(loop_iv(own_time)), s->sweeps.count), i);
                Aff margin = aff_scale(done, s->reach);
                Bounds rows =
                    is_wedge ? bounds_between(b.ctx, aff_sub(edge, margin), aff_add(edge, margin))
                             : bounds_between(b.ctx, aff_add(edge, margin),
                                              aff_sub(aff_plus(edge, height), margin));
                build_sweep(&inner, &s->sweeps.at[i], rows, &copies);
            }
        }
    }
    op_erase(time);
}

static bool tile_time(const Job *job, Op *loop) {
    Stencil s = {.time = loop};
    int64_t first;
    if (!match_stencil(&s) || !find_first_row(&s, &first))
        return false;
    double cache = (double)job->target.l2_bytes;
    int64_t per_step = 2 * s.reach * s.sweeps.count;
    int64_t height = job->tiny_tiles ? 2 * per_step
                                     : max64((int64_t)(0.7 * cache / fmax(s.row_bytes, 1)),
                                             max64(FEWEST_ROWS, 2 * per_step));
    /* Planes so large that a strip of them is far past the cache are left for `tile-waves` to cut.
     */
    if (!job->tiny_tiles &&
        (s.rows * s.row_bytes < 2 * cache || (double)height * s.row_bytes > LARGEST_STRIP * cache ||
         s.rows < FEWEST_STRIPS * (double)height))
        return false;
    int64_t steps = min64(height / per_step, MOST_STEPS);
    diag_remark(job->ctx, loop->loc,
                "loop %s is tiled: strips of %lld rows go through %lld steps at a time",
                value_label(loop_iv(loop)), (long long)height, (long long)steps);
    tile(job, &s, first, build_end(&s), height, steps);
    return true;
}

bool pass_tile_time(const Job *job, Op *func) {
    bool changed = false;
    FOR_EACH_OP(op, op_body(func))
        changed |= tile_time(job, op);
    return changed;
}
