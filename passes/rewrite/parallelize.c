/* passes/rewrite/parallelize.c: hand the iterations of loops to the thread pool.
 *
 *   affine.for %i = 0 to 4 {
 *     affine.for %j = 0 to %n {           affine.parallel (%i, %j) = (0, 0) to (4, %n) {
 *     } {weft.parallel}             =>    } {weft.threads}
 *   } {weft.parallel}
 *
 * The planner has checked that they carry no dependence. */
#include "passes/rewrite/edit.h"

/* The marked loops from `first` whose bounds do not depend on one another. */
static OpList rectangular_band(Op *first) {
    OpList band = band_at(first);
    for (int i = 0; i < band.count; i++) {
        bool fits = op_attr(band.at[i], PLAN_PARALLEL);
        for (int j = 0; j < i; j++)
            fits &= !bounds_use(loop_bounds(band.at[i]), loop_iv(band.at[j]));
        band.count = fits ? band.count : i;
    }
    return band;
}

static void set_side(Op *parallel, OpList band, bool is_upper, ValueList *operands) {
    Context *ctx = parallel->ctx;
    AffList all = {0};
    int32_t *groups = NEW_ARRAY(ctx, int32_t, band.count);
    for (int i = 0; i < band.count; i++) {
        AffList own = is_upper ? loop_bounds(band.at[i]).upper : loop_bounds(band.at[i]).lower;
        LIST_APPEND(ctx, all, own);
        groups[i] = own.count;
    }
    Type tensor = {.kind = TYPE_TENSOR,
                   .element = type_int(ctx, 32),
                   .rank = 1,
                   .shape = (int64_t[]){band.count}};
    Attr sizes = {.kind = ATTR_DENSE,
                  .type = type_intern(ctx, &tensor),
                  .data = groups,
                  .size = sizeof *groups * (size_t)band.count};
    op_set_attr(parallel, is_upper ? "upperBoundsGroups" : "lowerBoundsGroups",
                attr_new(ctx, sizes));
    op_set_attr(parallel, is_upper ? "upperBoundsMap" : "lowerBoundsMap",
                attr_map(ctx, affmap_bind(ctx, all, operands)));
}

static void parallelize(OpList band) {
    Builder b = builder_before(band.at[0]);
    Op *parallel = build_region_op(&b, OP_AFFINE_PARALLEL, NO_VALUES, NO_TYPES, 1);
    ValueList operands = {0};
    set_side(parallel, band, false, &operands);
    set_side(parallel, band, true, &operands);
    op_set_operands(parallel, operands);
    Block *body = region_add_block(&parallel->regions[0], NO_TYPES);
    AttrList steps = {0};
    for (int i = 0; i < band.count; i++) {
        Value *iv = block_add_arg(body, type_index(b.ctx));
        iv->name = loop_iv(band.at[i])->name;
        value_replace_uses(loop_iv(band.at[i]), iv);
        LIST_PUSH(b.ctx, steps, attr_i64(b.ctx, 1));
    }
    op_set_attr(parallel, "steps", attr_array(b.ctx, steps));
    op_set_attr(parallel, "reductions", attr_array(b.ctx, (AttrList){0}));
    op_set_attr(parallel, ATTR_THREADS, op_attr(band.at[0], PLAN_PARALLEL));
    builder_enter(&b, body);
    move_body(&b, op_body(LIST_LAST(band)));
    build_op(&b, OP_AFFINE_YIELD, NO_VALUES, NO_TYPES);
    op_erase(band.at[0]);
}

bool pass_parallelize(const Job *job, Op *func) {
    (void)job;
    bool changed = false;
    OpList loops = ops_with_attr(func, PLAN_PARALLEL);
    for (int i = 0; i < loops.count; i++) {
        Op *loop = loops.at[i];
        bool is_outermost = op_contains(func, loop) && !op_enclosing(loop, OP_AFFINE_PARALLEL);
        OpList band = is_outermost ? rectangular_band(loop) : (OpList){0};
        if (band.count)
            parallelize(band);
        op_set_attr(loop, PLAN_PARALLEL, NULL);
        changed |= band.count > 0;
    }
    return changed;
}
