/* passes/prepare/version.c: give a product of unknown size further versions, for when it has one
 * row or a few.
 *
 *                                      scf.if %m <= 6 {
 *   call @f_fast(%m, ...)        =>      call @f_fast_6(%m, ...)    // weft.assume: %m <= 6
 *                                      } else { call @f_fast(%m, ...) }
 *
 * A plan for many rows starts by copying the matrix that they share, which takes longer than a few
 * rows do. The versions start as the same code, and each is then planned from what it may assume.
 */
#include "ir/arguments.h"
#include "ir/calls.h"
#include "passes/plan/model.h"
#include "passes/rewrite/edit.h"

enum { FEW_ROWS = 6, MOST_BANDS = 8 };

/* True if the loop is all that reuses some operand of a sum, and is not the one to vectorise. */
static bool counts_rows(OpList band, const Op *loop) {
    AccessList all = collect_accesses(band.at[0]);
    bool reuses = false, sums = false;
    if (largest_extent(loop, all) != DYNAMIC)
        return false;
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        int ignored = 0;
        for (int i = 0; i < band.count; i++)
            ignored += !affs_use(a->subscripts, loop_iv(band.at[i]));
        bool moves = affs_use(a->subscripts, loop_iv(loop));
        for (int i = 0; i < band.count; i++)
            if (slides_with_others(a, band.at[i]))
                return false; /* a window is not copied */
        if (a->is_write && (!moves || access_stride(a, loop_iv(loop)) == 1))
            return false;
        sums |= a->is_write && ignored;
        reuses |= !moves && ignored == 1 && band.count > 2;
    }
    return reuses && sums;
}

/* The argument that counts the rows of the first such product in the function, or NULL. */
static const Value *row_count(const Op *func) {
    OpList bands = innermost_bands(func);
    for (int i = 0; bands.count <= MOST_BANDS && i < bands.count; i++) {
        OpList band = band_at(bands.at[i]);
        for (int depth = 0; op_parent(band.at[0]) == func && depth < band.count; depth++) {
            Bounds bounds = loop_bounds(band.at[depth]);
            const Value *count = aff_as_value(bounds.upper.at[0]);
            if (count && count->block == op_body(func) && counts_rows(band, band.at[depth]))
                return count;
        }
    }
    return NULL;
}

static void assume_at_most(Op *func, int argument, int most) {
    AffList assumed = argument_conditions(func, op_attr(func, ATTR_ASSUME));
    LIST_PUSH(func->ctx, assumed,
              aff_sub(aff_const(most), aff_var(op_body(func)->args.at[argument])));
    op_set_attr(func, ATTR_ASSUME, attr_conditions(func->ctx, index_arguments(func), assumed));
}

static void add_version(Op *call, Op *general, const Value *rows, int most, const char *words) {
    Context *ctx = call->ctx;
    Op *few = clone_function_as(general, arena_format(ctx, "%s_%d", symbol_name(general), most));
    assume_at_most(few, rows->index, most);
    op_set_attr(few, ATTR_VERSION, attr_string(ctx, words));
    Builder b = builder_before(call);
    Value *limit = build_int(&b, rows->type, most);
    call_either(call, build_cmpi(&b, CMPI_SGT, op_operand(call, rows->index), limit), few);
}

static bool version(Op *call) {
    Op *general = symbol_lookup(call, op_attr(call, "callee")->text);
    const Value *rows = op_attr(general, ATTR_IN_BOUNDS) && op_body(general) && !has_plan(general)
                            ? row_count(general)
                            : NULL;
    if (!rows)
        return false;
    add_version(call, general, rows, 1, "with one row");
    add_version(call, general, rows, FEW_ROWS, "with a few rows");
    return true;
}

bool pass_version(const Job *job, Op *func) {
    bool changed = false;
    OpList calls = job->target.device == DEVICE_CPU ? op_collect(func, OP_CALL) : (OpList){0};
    for (int i = 0; i < calls.count; i++)
        changed |= version(calls.at[i]);
    return changed;
}
