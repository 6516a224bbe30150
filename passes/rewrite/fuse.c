/* passes/rewrite/fuse.c: move a band into its neighbour.
 *
 *   affine.for %j { C[%j] = 0 } {weft.prologue = [0]}        affine.for %j {
 *   affine.for %j {                                            affine.for %k {
 *     affine.for %k { C[%j] += A[%k, %j] }              =>       affine.if (%k <= 0) { C[%j] = 0 }
 *   }                                                            C[%j] += A[%k, %j]
 *
 * The result is still one band, so it tiles and reorders as the host would; `peel` then lifts the
 * test out of whichever loops end up innermost. Legal when match_loops() says so. */
#include "passes/analysis/fusion.h"
#include "passes/rewrite/edit.h"

void clear_gap(Op *first, Op *second) {
    for (Op *op = first->next, *next; op != second; op = next) {
        next = op->next;
        if (op_has(op, ALLOCATES))
            op_move_before(op, first);
        else if (op->kind == OP_MEMREF_DEALLOC)
            op_move_after(op, second);
    }
}

void fuse_bands(OpList host, OpList guest, IntList depths, int direction) {
    clear_gap(direction > 0 ? guest.at[0] : host.at[0], direction > 0 ? host.at[0] : guest.at[0]);
    Block *body = op_body(LIST_LAST(host));
    Builder b = builder_before(direction > 0 ? body->first : body->last);
    b.loc = guest.at[0]->loc;
    AffList at_end = {0};
    for (int depth = 0; depth < host.count; depth++) {
        Value *iv = loop_iv(host.at[depth]);
        int twin = int_position(depths, depth);
        Bounds bounds = loop_bounds(host.at[depth]);
        if (twin >= 0)
            value_replace_uses(loop_iv(guest.at[twin]), iv);
        else if (direction > 0)
            LIST_PUSH(b.ctx, at_end, aff_sub(bounds.lower.at[0], aff_var(iv)));
        else
            LIST_PUSH(b.ctx, at_end, aff_plus(aff_sub(aff_var(iv), bounds.upper.at[0]), 1));
    }
    if (at_end.count)
        builder_enter(&b, op_body(build_if(&b, at_end, NO_TYPES, false)));
    move_body(&b, op_body(LIST_LAST(guest)));
    op_erase(guest.at[0]);
}

static bool fuse_marked(Op *loop, const char *name, int direction) {
    OpList guest = band_at(loop), host = band_at(neighbour_of(loop, direction));
    IntList depths = take_ints(loop, name, 0, host.count - 1);
    for (int i = 0; i < depths.count; i++)
        if (int_position(depths, depths.at[i]) != i)
            return false;
    if (!guest.count || depths.count != guest.count)
        return false;
    fuse_bands(host, guest, depths, direction);
    return true;
}

bool pass_fuse(const Job *job, Op *func) {
    (void)job;
    bool changed = false;
    OpList prologues = ops_with_attr(func, PLAN_PROLOGUE);
    for (int i = prologues.count - 1; i >= 0; i--) /* the nearest to its host first */
        changed |= fuse_marked(prologues.at[i], PLAN_PROLOGUE, 1);
    OpList epilogues = ops_with_attr(func, PLAN_EPILOGUE);
    for (int i = 0; i < epilogues.count; i++)
        changed |= fuse_marked(epilogues.at[i], PLAN_EPILOGUE, -1);
    return changed;
}
