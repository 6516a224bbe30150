/* passes/prepare/version.c: give nests of unknown size further versions, for when a product has few
 * rows, or an array few columns.
 *
 *                                 scf.if %m > 6 { call @f_fast(%m, ...) }
 *   call @f_fast(%m, ...)   =>    else { call @f_fast_6(%m, ...) }       // weft.assume: %m <= 6
 *
 * A plan for many rows starts by copying the matrix that they share, which takes longer than a few
 * rows do; one for long rows gains nothing on short ones. Each version starts as the same code, and
 * is then planned from what it may assume. */
#include "ir/arguments.h"
#include "ir/calls.h"
#include "passes/plan/model.h"
#include "passes/rewrite/edit.h"

enum { FEW_ROWS = 6, FEW_COLUMNS = 7, MOST_BANDS = 8 };
enum { SWEEPING_ROWS = 96 }; /* where loads are whole lines, so many still do without the copy */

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

/* A row of complex numbers has a stride of 2. */
static bool runs_along_rows(AccessList all, const Op *loop) {
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        int64_t stride = access_stride(a, loop_iv(loop));
        if (a->subscripts.count > 1 && (stride == 1 || stride == 2))
            return true;
    }
    return false;
}

/* True if it is the innermost loop to run along the rows of an array, and no window is inside. */
static bool counts_columns(OpList band, const Op *loop) {
    AccessList all = collect_accesses(band.at[0]);
    for (int i = band.count - 1; i >= 0 && band.count > 1; i--) {
        for (const Access *a = all.at; a < all.at + all.count; a++)
            if (slides_with_others(a, band.at[i]))
                return false;
        if (runs_along_rows(all, band.at[i]))
            return loop == band.at[i] && largest_extent(loop, all) == DYNAMIC;
    }
    return false;
}

/* True if nothing is around the band, or just a loop over a batch that it writes. */
static bool is_whole_nest(const Op *func, OpList band) {
    const Op *batch = op_parent(band.at[0]);
    if (batch->kind != OP_AFFINE_FOR || op_parent(batch) != func)
        return batch == func;
    AccessList all = collect_accesses(band.at[0]);
    for (const Access *a = all.at; a < all.at + all.count; a++)
        if (a->is_write && (!a->subscripts.count || !aff_uses(a->subscripts.at[0], loop_iv(batch))))
            return false;
    for (int i = 0; i < band.count; i++)
        if (bounds_use(loop_bounds(band.at[i]), loop_iv(batch)))
            return false;
    return true;
}

/* The argument that ends the first loop of the function's bands to pass the test, or NULL. */
static const Value *find_count(const Op *func, bool (*test)(OpList band, const Op *loop)) {
    OpList bands = innermost_bands(func);
    for (int i = 0; bands.count <= MOST_BANDS && i < bands.count; i++) {
        OpList band = band_at(bands.at[i]);
        for (int depth = 0; is_whole_nest(func, band) && depth < band.count; depth++) {
            const Value *count = aff_as_value(loop_bounds(band.at[depth]).upper.at[0]);
            if (count && count->block == op_body(func) && test(band, band.at[depth]))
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

static Op *clone_version(Op *general, int most, const char *words) {
    Context *ctx = general->ctx;
    Op *few = clone_function_as(general, arena_format(ctx, "%s_%d", symbol_name(general), most));
    op_set_attr(few, ATTR_VERSION, attr_string(ctx, words));
    return few;
}

static Value *build_comparison(Op *call, IntPredicate predicate, Value *count, int limit) {
    Builder b = builder_before(call);
    return build_cmpi(&b, predicate, count, build_int(&b, count->type, limit));
}

static void add_version(Op *call, Op *general, const Value *count, int most, const char *words) {
    Op *few = clone_version(general, most, words);
    assume_at_most(few, count->index, most);
    call_either(call, build_comparison(call, CMPI_SGT, op_operand(call, count->index), most), few);
}

/* True for a dense array of unknown width, along whose rows only loops to `columns` run. */
static bool is_as_wide_as(const Value *array, const Value *columns) {
    const Type *type = array->type;
    bool is_wide = type->kind == TYPE_MEMREF && type->rank > 1 && !type->space &&
                   type_has_identity_layout(type) && type->shape[type->rank - 1] == DYNAMIC;
    for (const Use *use = array->uses; is_wide && use; use = use->next) {
        const Value *last =
            is_unchecked_access(use->op) ? aff_as_value(LIST_LAST(op_affs(use->op))) : NULL;
        is_wide = last && iv_loop(last) &&
                  aff_as_value(loop_bounds(iv_loop(last)).upper.at[0]) == columns;
    }
    return is_wide;
}

/* Arrays of one column are vectors, once their types say so. */
static void add_column_version(const Job *job, Op *call, Op *general, const Value *columns) {
    Op *one = clone_version(general, 1, "with one column");
    Builder b = builder_before(call);
    Value *is_wider = build_comparison(call, CMPI_NE, op_operand(call, columns->index), 1);
    ValueList args = op_body(one)->args;
    for (int i = 0; i < args.count; i++) {
        if (!is_as_wide_as(args.at[i], args.at[columns->index]))
            continue;
        IntList shape = {0}, written = type_shape(args.at[i]->type);
        LIST_APPEND(b.ctx, shape, written);
        LIST_LAST(shape) = 1;
        args.at[i]->type = type_memref(args.at[i]->type->element, shape);
        Value *width = build_index(&b, build_dim(&b, op_operand(call, i), shape.count - 1));
        is_wider = build_binary(&b, OP_ORI, is_wider, build_comparison(call, CMPI_NE, width, 1));
    }
    Op *narrow = call_either(call, is_wider, one);
    b = builder_before(narrow);
    for (int i = 0; i < args.count; i++)
        if (args.at[i]->type != op_operand(narrow, i)->type)
            op_set_operand(
                narrow, i,
                build_value(&b, OP_MEMREF_CAST, VALUES(op_operand(narrow, i)), args.at[i]->type));
    func_update_type(one, func_type(one)->results);
    b = builder_before(op_body(one)->first);
    value_replace_uses(args.at[columns->index], build_index(&b, aff_const(1)));
    pass_simplify(job, one);
}

static bool version(const Job *job, Op *call) {
    Op *general = symbol_lookup(call, op_attr(call, "callee")->text);
    if (!op_attr(general, ATTR_IN_BOUNDS) || !op_body(general) || has_plan(general))
        return false;
    const Value *rows = find_count(general, counts_rows);
    const Value *columns = rows || job->sees_arguments ? NULL : find_count(general, counts_columns);
    if (rows) {
        add_version(call, general, rows, 1, "with one row");
        add_version(call, general, rows, loads_whole_lines(&job->target) ? SWEEPING_ROWS : FEW_ROWS,
                    "with a few rows");
    } else if (columns) {
        add_column_version(job, call, general, columns);
        add_version(call, general, columns, FEW_COLUMNS, "with a few columns");
    }
    return rows || columns;
}

bool pass_version(const Job *job, Op *func) {
    return rewrite_each(
        job, job->target.device == DEVICE_CPU ? op_collect(func, OP_CALL) : (OpList){0}, version);
}
