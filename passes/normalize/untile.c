/* passes/normalize/untile.c: undo hand-made strips and tiles.
 *
 *   affine.for %t = 0 to %n ceildiv 32 {                  affine.for %k = 0 to %m {
 *     affine.for %k = 0 to %m {                             affine.for %j = 0 to %n {
 *       affine.for %j = 0 to min(32, %n - 32 * %t) {  =>      ... %C[%j]
 *         ... %C[32 * %t + %j]
 *
 * If the loop that counts tiles stands right around the loop over a tile, the order of iterations
 * does not change. Otherwise it moves in past the loops between. That is legal if the nest writes
 * one array, overlapping nothing else, always at the same subscripts; and if those subscripts fix
 * either the merged loop or all that it passes, so that each element sees its updates in order. */
#include "passes/normalize/assume.h"

typedef struct {
    Op *tiles, *points;
    OpList between;
    int64_t size;  /* of a tile */
    Aff start;     /* of tile 0 */
    int64_t shift; /* the merged counter is `shift * tile + point` */
    Bounds others; /* its bounds, apart from the tile's own */
} Tiling;

static bool is_map_operand(const Use *use) {
    const Op *op = use->op;
    int position = (int)(use - op->operands);
    if (op->kind == OP_AFFINE_FOR)
        return position < op->operand_count - op->result_count;
    return affs_in(op).count && !(op_has(op, WRITES) && !position);
}

/* In terms of the merged counter, for which the point loop's own variable stands. */
static Aff merge(Context *ctx, const AffTerm *variable, void *data) {
    const Tiling *t = data;
    Aff self = aff_atom(ctx, variable);
    return variable->value != loop_iv(t->points)
               ? self
               : aff_sub(self, aff_scale(aff_var(loop_iv(t->tiles)), t->shift));
}

/* True if `iv` is used only in the point loop, and only by way of the merged counter. */
static bool is_used_only_merged(Tiling *t, const Value *iv) {
    for (const Use *use = iv->uses; use; use = use->next) {
        if (use->op == t->points)
            continue;
        if (!op_contains(t->points, use->op) || !is_map_operand(use) ||
            has_unsafe_division(use->op))
            return false;
        AffList affs = affs_in(use->op);
        for (int i = 0; i < affs.count; i++)
            if (aff_uses(aff_rewrite(affs.at[i], merge, t), loop_iv(t->tiles)))
                return false;
    }
    return true;
}

/* Exactly one bound on this side must move with the tile. */
static bool split_side(const Tiling *t, AffList side, Aff *moving, AffList *others) {
    Value *tile = loop_iv(t->tiles);
    int count = 0;
    *others = (AffList){0};
    for (int i = 0; i < side.count; i++) {
        Aff bound = aff_add(side.at[i], aff_scale(aff_var(tile), t->shift));
        if (aff_uses(bound, tile))
            *moving = bound, count++;
        else
            LIST_PUSH(t->tiles->ctx, *others, bound);
    }
    return count == 1;
}

static bool matches(Tiling *t, Bounds bounds) {
    Aff lower, upper;
    if (!split_side(t, bounds.lower, &lower, &t->others.lower) ||
        !split_side(t, bounds.upper, &upper, &t->others.upper))
        return false;
    t->size = aff_coeff(lower, loop_iv(t->tiles));
    t->start = aff_sub(lower, aff_scale(aff_var(loop_iv(t->tiles)), t->size));
    return t->size > 0 && t->size <= INT32_MAX && aff_is(aff_sub(upper, lower), t->size) &&
           !aff_varies_in(t->start, t->tiles) && is_used_only_merged(t, loop_iv(t->tiles)) &&
           (!t->shift || is_used_only_merged(t, loop_iv(t->points)));
}

/* The point loop counts either from the tile's start, or from the same number in every tile. */
static bool is_point_loop(Tiling *t) {
    Bounds bounds = loop_bounds(t->points);
    t->shift = 0;
    if (matches(t, bounds))
        return true;
    for (int i = 0; i < bounds.lower.count; i++) {
        for (int j = 0; j < bounds.upper.count; j++) {
            Aff size = aff_sub(bounds.upper.at[j], bounds.lower.at[i]);
            t->shift = size.constant;
            if (aff_is_const(size) && size.constant > 0 && matches(t, bounds))
                return true;
        }
    }
    return false;
}

/* The loop inside, if this one only hands it what they carry, and takes that back. */
static Op *relayed_loop(const Op *loop) {
    Op *inner = only_op(op_body(loop));
    bool relays = inner && inner->kind == OP_AFFINE_FOR &&
                  inner->result_count == loop->result_count && loop_step(loop) == 1 &&
                  loop_step(inner) == 1 && !is_reserved(loop) && !is_reserved(inner) &&
                  !has_unsafe_division(loop) && !has_unsafe_division(inner);
    for (int i = 0; relays && i < loop->result_count; i++)
        relays = loop_inits(inner).at[i] == loop_carried(loop).at[i] &&
                 value_has_one_use(loop_carried(loop).at[i]) &&
                 op_operand(op_body(loop)->last, i) == op_result(inner, i);
    return relays ? inner : NULL;
}

static bool find_tiling(Op *loop, Tiling *t) {
    enum { FARTHEST = 12 };
    *t = (Tiling){.tiles = loop, .points = loop};
    if (loop->kind == OP_AFFINE_FOR && loop->result_count) {
        t->points = relayed_loop(loop);
        return t->points && is_point_loop(t);
    }
    while (is_simple_loop(t->points) && t->between.count < FARTHEST) {
        t->points = only_op(op_body(t->points));
        if (is_simple_loop(t->points) && is_point_loop(t))
            return true;
        LIST_PUSH(loop->ctx, t->between, t->points);
    }
    return false;
}

bool is_tile_loop(Op *loop) { return find_tiling(loop, &(Tiling){0}); }

/* True if some subscript is a multiple of `iv`, plus what is fixed for the whole tiling. */
static bool is_fixed_by(Tiling *t, AffList subscripts, Value *iv) {
    for (int i = 0; i < subscripts.count; i++) {
        Aff a = aff_rewrite(subscripts.at[i], merge, t);
        int64_t coeff = aff_coeff(a, iv);
        if (coeff && !aff_varies_in(aff_sub(a, aff_scale(aff_var(iv), coeff)), t->tiles))
            return true;
    }
    return false;
}

static bool assume_reordering_is_legal(Tiling *t, Assumptions *as) {
    LaneAccess output = {0}, access;
    WALK(op, t->points)
        if (op_has(op, WRITES) && !read_access(op, &output))
            return false;
    if (!output.memref || value_is_inside(output.memref, t->tiles))
        return false;
    bool fixes_all_between = true;
    for (int i = 0; i < t->between.count; i++)
        fixes_all_between &= is_fixed_by(t, output.subscripts, loop_iv(t->between.at[i]));
    if (!fixes_all_between && !is_fixed_by(t, output.subscripts, loop_iv(t->points)))
        return false;
    assume_distinct_elements(as, t->points, output.memref);
    WALK(op, t->points) {
        if (is_speculatable(op) || op_has(op, TERMINATOR) || op->kind == OP_SCF_IF ||
            ((op->kind == OP_AFFINE_FOR || op->kind == OP_AFFINE_IF) && !has_unsafe_division(op)))
            continue;
        if (!read_access(op, &access) || access.data->type->kind == TYPE_VECTOR)
            return false;
        if (access.memref == output.memref ? !affs_equal(access.subscripts, output.subscripts)
                                           : access.writes)
            return false;
        if (access.memref != output.memref)
            assume_disjoint(as, output.memref, access.memref);
        /* Or a different access might be the first to fault. */
        assume_in_bounds(as, op, access.subscripts, memref_sizes(access.memref));
    }
    return true;
}

/* Takes over the conditions of an `if` that cuts the last tile short. */
static void absorb_guard(Op *loop, Bounds *bounds) {
    Op *guard = only_op(op_body(loop));
    while (is_simple_loop(guard))
        guard = only_op(op_body(guard));
    if (!guard || guard->kind != OP_AFFINE_IF || op_block(guard, 1))
        return;
    AffList conditions = if_conditions(guard), kept = {0};
    for (int i = 0; i < conditions.count; i++) {
        Aff limit = aff_plus(aff_add(conditions.at[i], aff_var(loop_iv(loop))), 1);
        /* It may be one past the largest number. */
        bool may_wrap = conditions.at[i].constant >= (limit.count ? 0 : INT64_MAX);
        if (may_wrap || aff_varies_in(limit, loop) || has_unsafe_division(guard))
            LIST_PUSH(loop->ctx, kept, conditions.at[i]);
        else
            LIST_PUSH(loop->ctx, bounds->upper, limit);
    }
    if (kept.count)
        if_set_conditions(guard, kept);
    else
        inline_block(guard, op_body(guard));
}

static AffList merge_each(Tiling *t, AffList affs) {
    for (int i = 0; i < affs.count; i++)
        affs.at[i] = aff_rewrite(affs.at[i], merge, t);
    return affs;
}

static void merge_in_maps(Tiling *t, Op *op) {
    if (op->kind == OP_AFFINE_FOR) {
        Bounds bounds = loop_bounds(op);
        loop_set_bounds(op, (Bounds){merge_each(t, bounds.lower), merge_each(t, bounds.upper)});
    } else if (op->kind == OP_AFFINE_IF) {
        if_set_conditions(op, merge_each(t, if_conditions(op)));
    } else if (affs_in(op).count) {
        op_set_affs(op, merge_each(t, op_affs(op)));
    }
}

static void merge_loops(Tiling *t) {
    Context *ctx = t->tiles->ctx;
    Bounds tiles = loop_bounds(t->tiles), bounds = t->others;
    for (int i = 0; i < tiles.lower.count; i++)
        LIST_PUSH(ctx, bounds.lower, aff_add(t->start, aff_scale(tiles.lower.at[i], t->size)));
    for (int i = 0; i < tiles.upper.count; i++)
        LIST_PUSH(ctx, bounds.upper, aff_add(t->start, aff_scale(tiles.upper.at[i], t->size)));
    WALK(op, t->points)
        if (!has_unsafe_division(op))
            merge_in_maps(t, op);
    if (!loop_iv(t->points)->name)
        loop_iv(t->points)->name = loop_iv(t->tiles)->name;
    absorb_guard(t->points, &bounds);
    bounds.lower = prune_extremum(t->tiles, OP_AFFINE_MAX, bounds.lower);
    bounds.upper = prune_extremum(t->tiles, OP_AFFINE_MIN, bounds.upper);
    loop_set_bounds(t->points, bounds);
    for (int i = 0; i < t->tiles->result_count; i++)
        value_replace_uses(loop_carried(t->tiles).at[i], loop_inits(t->tiles).at[i]);
    inline_block(t->tiles, op_body(t->tiles));
}

static bool untile(Op *loop) {
    Tiling t;
    if (!find_tiling(loop, &t))
        return false;
    Assumptions as = assumptions_for(loop);
    AffList counts = affs_in(loop);
    for (int i = 0; i < counts.count; i++)
        assume_no_overflow(&as, counts.at[i], t.size);
    if ((t.between.count && !assume_reordering_is_legal(&t, &as)) || !commit_assumptions(&as))
        return false;
    diag_remark(loop->ctx, loop->loc, "loop %s is merged with the loop over its tile",
                value_label(loop_iv(loop)));
    merge_loops(&t);
    return true;
}

bool pass_untile(const Job *job, Op *func) {
    bool changed = false;
    OpList loops = op_collect(func, OP_AFFINE_FOR);
    for (int i = loops.count - 1; i >= 0 && !is_reserved(func); i--) { /* inner loops come first */
        Op *loop = loops.at[i];
        if (is_live(loop))
            changed |= untile(loop);
    }
    return tidy_up(job, func, changed);
}
