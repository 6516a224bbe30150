/* passes/prepare/unroll_rows.c: write out the loops along short rows, so that a row is one
 * statement.
 *
 *   affine.for %r {                                    affine.for %r {
 *     affine.for %k = 0 to 2 { s += X[%r, %k] }   =>     s += X[%r, 0]; s += X[%r, 1]
 *     affine.for %k = 0 to 2 { X[%r, %k] /= s }          X[%r, 0] /= s; X[%r, 1] /= s
 *   }                                                  }
 *
 * Lanes then take a row each, read it once, and keep it in registers through all its loops. Nothing
 * changes order. `unroll-short` does the same after `distribute`, to loops too short for vectors.
 */
#include "passes/analysis/dependence.h"
#include "passes/analysis/lanes.h"
#include "passes/plan/model.h"
#include "passes/prepare/distribute.h"
#include "passes/rewrite/edit.h"

enum { LONGEST_ROW = 12, LONGEST_ROW_OF_BYTES = 8, MOST_OPS = 320, FEWEST_ROWS = 16 };

/* The ops that the block would have; more than MOST_OPS if a loop in it cannot be written out. */
static int64_t unrolled_size(const Block *block) {
    int64_t size = 0;
    for (const Op *op = block->first; op->next && size <= MOST_OPS; op = op->next) {
        int64_t trips = 1;
        if (op->kind == OP_AFFINE_FOR) {
            bool is_plain = is_band_loop(op) && bounds_are_constant(loop_bounds(op));
            trips = is_plain ? facts_trip_count(facts_in(block), loop_bounds(op)).max : INT64_MAX;
        }
        if (!trips || trips > LONGEST_ROW || (op->region_count && op->kind != OP_AFFINE_FOR))
            return MOST_OPS + 1;
        size += op->region_count ? trips * unrolled_size(op_body(op)) : 1;
    }
    return size;
}

/* The bytes between the rows, if the access walks a short one of its own for each; else 0. */
static int64_t row_pitch(const Access *access, const Op *rows) {
    int64_t pitch = access_stride(access, loop_iv(rows));
    int64_t bytes = type_byte_size(access->memref->type->element);
    if (pitch < 2 || pitch > (bytes > 1 ? LONGEST_ROW : LONGEST_ROW_OF_BYTES))
        return 0;
    for (int i = 1; i < access->loops.count; i++)
        if (access_stride(access, loop_iv(access->loops.at[i])) > 0)
            return pitch * bytes;
    return 0;
}

/* True if the band moves all that it moves alike, so that `collapse` can make one loop of it. */
static bool is_elementwise(AccessList all, const Access *walker, OpList band) {
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        bool stays = true, is_alike = true;
        for (int i = 0; i < band.count; i++) {
            int64_t stride = access_stride(a, loop_iv(band.at[i]));
            stays &= !stride;
            is_alike &= stride == access_stride(walker, loop_iv(band.at[i]));
        }
        if (!stays && !is_alike)
            return false;
    }
    return band_is_innermost(band) && type_element_count(walker->memref->type) != DYNAMIC;
}

/* An access that a loop inside leaves where it is, while others are read, makes it a product. */
static bool reuses_a_row(const Access *access, const Op *rows) {
    for (int i = 1; !access->is_write && row_pitch(access, rows) && i < access->loops.count; i++)
        if (!affs_use(access->subscripts, loop_iv(access->loops.at[i])))
            return true;
    return false;
}

/* Rows that a loop around reads again, as it does a filter's, belong to a larger product. */
static bool is_reused_outside(const Access *walker, const Op *rows) {
    for (const Op *outer = rows; (outer = op_enclosing(outer, OP_AFFINE_FOR));)
        if (!affs_use(walker->subscripts, loop_iv(outer)) &&
            !op_may_write(outer, walker->memref, false))
            return true;
    return false;
}

static bool holds_short_loops(const Job *job, const Op *loop) {
    return is_band_loop(loop) && contains_loop(loop) && !has_plan(loop) &&
           unrolled_size(op_body(loop)) <= MOST_OPS &&
           (facts_trip_count(facts_in(loop->block), loop_bounds(loop)).max >= FEWEST_ROWS ||
            job->tiny_tiles);
}

static bool has_short_rows(const Job *job, Op *loop) {
    if (!holds_short_loops(job, loop))
        return false;
    AccessList all = collect_accesses(loop);
    const Access *walker = NULL;
    bool scatters = false;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        if (reuses_a_row(a, loop))
            return false;
        scatters |= a->is_write && slides_with_others(a, loop);
        /* Rows that fill their registers are best taken along their length. */
        walker = row_pitch(a, loop) % job->target.vector_bytes ? a : walker;
    }
    if (!walker || is_reused_outside(walker, loop) || is_elementwise(all, walker, band_at(loop)))
        return false;
    Nest nest = analyze_nest(loop);
    return !nest.obstacle && !carried_dependence(&nest, loop, !scatters);
}

static void write_out(Op *loop) {
    Bounds bounds = loop_bounds(loop);
    Builder b = builder_before(loop);
    for (int64_t i = bounds.lower.at[0].constant; i < bounds.upper.at[0].constant; i++) {
        Map copies = {0};
        Value *index = value_create(type_index(b.ctx));
        map_put(b.ctx, &copies, loop_iv(loop), index);
        build_clone_body(&b, op_body(loop), &copies);
        substitute(index, aff_const(i));
    }
    op_erase(loop);
}

static void write_out_within(const Op *parent) {
    diag_remark(parent->ctx, parent->loc, "the short loops inside %s are written out",
                value_label(loop_iv(parent)));
    OpList loops = op_collect(parent, OP_AFFINE_FOR);
    for (int i = loops.count - 1; i >= 0; i--)
        write_out(loops.at[i]);
}

static bool unroll_in(const Job *job, const Block *block) {
    bool changed = false;
    FOR_EACH_OP(op, block) {
        if (!has_short_rows(job, op)) {
            for (int r = 0; r < op->region_count && op_block(op, r); r++)
                changed |= unroll_in(job, op_block(op, r));
            continue;
        }
        write_out_within(op);
        changed = true;
    }
    return changed;
}

bool pass_unroll_rows(const Job *job, Op *func) { return unroll_in(job, op_body(func)); }

/* True if vectors are of no use along the innermost loops inside. */
static bool has_only_narrow_loops(const Job *job, const Op *parent) {
    WALK(op, parent) {
        if (op->kind != OP_AFFINE_FOR || contains_loop(op))
            continue;
        int64_t trips = facts_trip_count(facts_in(op->block), loop_bounds(op)).max;
        AccessList all = collect_accesses(op);
        for (const Access *a = all.at; a < all.at + all.count; a++)
            if (access_stride(a, loop_iv(op)) == 1 &&
                trips * type_byte_size(a->memref->type->element) >= job->target.vector_bytes)
                return false;
    }
    return true;
}

/* Where `distribute` could not set them apart, such loops would keep the long one around them from
 * being planned at all. */
static bool unroll_short(const Job *job, Op *root) {
    bool changed = false;
    for (Op *loop = root; loop; loop = op_walk_next(loop, root)) {
        if (!holds_short_loops(job, loop) || band_is_innermost(band_at(loop)) ||
            !has_only_narrow_loops(job, loop))
            continue;
        write_out_within(loop);
        forward_within(op_body(loop));
        changed = true;
    }
    if (changed)
        distribute_nest(job, root);
    return changed;
}

bool pass_unroll_short(const Job *job, Op *func) {
    bool changed = false;
    FOR_EACH_OP(op, op_body(func))
        changed |= unroll_short(job, op);
    return changed;
}
