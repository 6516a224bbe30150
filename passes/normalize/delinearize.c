/* passes/normalize/delinearize.c: recover the axes of an array that is stored flat.
 *
 *   affine.for %i = 0 to %m {                 %V = memref.reinterpret_cast %A to
 *     affine.for %j = 0 to %n {                      sizes: [%m, %n], strides: [%lda, 1]
 *       affine.load %A[%i * %lda + %j]   =>   scf.if (%m - 1) * %lda + %n <= dim(%A) {
 *     }                                         ... affine.load %V[%i, %j]
 *   }                                         } else { the loops as they were }
 *
 * Each access keeps its address. A reinterpret_cast is trusted, so the test shows that the view
 * lies inside %A, and the subscripts inside the view. Rows that overlap (%n > %lda) are a view that
 * overlaps itself, which is the guard's concern. Loops that may be fused share one view. */
#include "passes/normalize/assume.h"

enum { MOST_AXES = 8 };

typedef struct {
    Aff stride;
    Aff *subscripts; /* one for each access */
} Axis;

typedef struct {
    Value *memref;
    OpList accesses;
    bool is_written, has_other_users;
    Aff offset;
    LIST(Axis) axes; /* the innermost first */
    Assumptions as;
} Array;

static Aff term_of(Aff a, int i) { return (Aff){.terms = &a.terms[i], .count = 1, .ctx = a.ctx}; }

static bool varies(const Array *array, int access, Aff a) {
    return aff_varies_in(a, nest_of(array->accesses.at[access]));
}

static Axis new_axis(const Array *array, Aff stride) {
    return (Axis){stride, NEW_ARRAY(array->memref->type->ctx, Aff, array->accesses.count)};
}

static Axis *find_axis(const Array *array, Aff stride) {
    for (int i = 0; i < array->axes.count; i++)
        if (aff_equal(array->axes.at[i].stride, stride))
            return &array->axes.at[i];
    return NULL;
}

/* Shares out `index * stride` among axes, one for each symbolic factor of a product. */
static void split_products(Array *array, int access, Aff index, Aff stride) {
    Context *ctx = array->memref->type->ctx;
    if (!find_axis(array, stride))
        LIST_PUSH(ctx, array->axes, new_axis(array, stride));
    Aff rest = index;
    for (int i = 0; i < index.count && array->axes.count <= MOST_AXES; i++) {
        const AffTerm *term = &index.terms[i];
        if (term->kind != ATOM_PRODUCT)
            continue;
        bool is_left = varies(array, access, *term->lhs);
        if (is_left == varies(array, access, *term->rhs))
            continue;
        Aff inner = aff_scale(is_left ? *term->lhs : *term->rhs, term->coeff);
        Aff factor = is_left ? *term->rhs : *term->lhs;
        split_products(array, access, inner, aff_binary(ctx, ATOM_PRODUCT, factor, stride));
        rest = aff_sub(rest, term_of(index, i));
    }
    Aff *subscript = &find_axis(array, stride)->subscripts[access];
    *subscript = aff_add(*subscript, rest);
}

static Aff fixed_part(const Array *array, int access) {
    Aff a = array->axes.at[0].subscripts[access], fixed = aff_const(0);
    for (int i = 0; i < a.count; i++)
        if (!varies(array, access, term_of(a, i)))
            fixed = aff_add(fixed, term_of(a, i));
    return fixed;
}

/* Moves whole rows, as in `lda + j` or `k * lda + j` with a fixed k, to the axis of that stride. */
static void move_fixed_rows(Array *array, int access) {
    Aff *column = &array->axes.at[0].subscripts[access], fixed = fixed_part(array, access);
    for (int i = 0; i < fixed.count; i++) {
        const AffTerm *term = &fixed.terms[i];
        Axis *axis = find_axis(array, aff_atom(fixed.ctx, term));
        Aff rows = aff_const(1), rest = aff_sub(*column, term_of(fixed, i));
        if (!axis && term->kind == ATOM_PRODUCT) {
            bool is_right = find_axis(array, *term->rhs);
            axis = find_axis(array, is_right ? *term->rhs : *term->lhs);
            rows = is_right ? *term->lhs : *term->rhs;
        }
        if (axis && range_at(array->accesses.at[access], rest).min != INT64_MIN) {
            axis->subscripts[access] =
                aff_add(axis->subscripts[access], aff_scale(rows, term->coeff));
            *column = rest;
        }
    }
}

/* Symbols that every access adds, and that no loop needs to stay positive, are the view's offset.
 */
static void take_offset(Array *array) {
    Aff *columns = array->axes.at[0].subscripts, offset = fixed_part(array, 0);
    for (int i = 0; i < array->accesses.count; i++)
        if (!aff_equal(fixed_part(array, i), offset) ||
            range_at(array->accesses.at[i], aff_sub(columns[i], offset)).min < 0)
            return;
    for (int i = 0; i < array->accesses.count; i++)
        columns[i] = aff_sub(columns[i], offset);
    array->offset = offset;
}

/* The smallest coefficient of a loop that is over `above`, or 0. */
static int64_t next_row_length(const Array *array, const Axis *axis, int64_t above) {
    int64_t length = 0;
    for (int i = 0; i < array->accesses.count; i++) {
        Aff a = axis->subscripts[i];
        for (int j = 0; j < a.count; j++) {
            int64_t coeff = a.terms[j].coeff;
            Op *loop = a.terms[j].value ? iv_loop(a.terms[j].value) : NULL;
            coeff = coeff < 0 && coeff > INT32_MIN ? -coeff : coeff;
            if (loop && coeff > above && coeff <= INT32_MAX && (!length || coeff < length) &&
                !is_tile_loop(loop))
                length = coeff;
        }
    }
    return length;
}

/* Divides an axis into rows of `length` and columns, if every column stays inside its row. */
static bool split_rows(Array *array, int position, int64_t length) {
    enum { SHORTEST_UNPROVED = 16 };
    Axis whole = array->axes.at[position];
    Axis rows = new_axis(array, aff_scale(whole.stride, length));
    Axis columns = new_axis(array, whole.stride);
    Assumptions as = array->as;
    bool is_useful = false;
    for (int i = 0; i < array->accesses.count; i++) {
        const Op *at = array->accesses.at[i];
        Aff a = whole.subscripts[i], column = a;
        for (int j = 0; j < a.count; j++)
            if (a.terms[j].coeff % length == 0)
                column = aff_sub(column, term_of(a, j));
        int64_t least = range_at(at, column).min;
        if (least == INT64_MIN)
            return false;
        column = aff_plus(column, floor_mod(least, length) - least);
        Aff room = aff_sub(aff_const(length - 1), column);
        /* Windows overlap on purpose, and would fail the test on every call. */
        if ((length < SHORTEST_UNPROVED || !array->is_written) && !is_nonnegative(at, room))
            return false;
        assume(&as, at, room);
        columns.subscripts[i] = column;
        rows.subscripts[i] = aff_floordiv(aff_sub(a, column), length);
        is_useful |= varies(array, i, column);
    }
    if (as.is_impossible || !is_useful)
        return false;
    array->as = as;
    LIST_PUSH(as.scope->ctx, array->axes, rows);
    for (int i = array->axes.count - 1; i > position + 1; i--)
        array->axes.at[i] = array->axes.at[i - 1];
    array->axes.at[position] = columns;
    array->axes.at[position + 1] = rows;
    return true;
}

static void split_constants(Array *array) {
    enum { MOST_TRIES = 8 };
    for (int i = 0; i < array->axes.count && array->axes.count < MOST_AXES; i++) {
        int64_t length = 1;
        for (int tries = 0; tries < MOST_TRIES; tries++)
            if (!(length = next_row_length(array, &array->axes.at[i], length)) ||
                split_rows(array, i, length))
                break;
    }
}

static int loop_depth(const Axis *axis) {
    ValueList values = {0};
    aff_collect_values(axis->subscripts[0], &values);
    int deepest = 0;
    for (int i = 0; i < values.count; i++) {
        int depth = 0;
        for (const Op *op = iv_loop(values.at[i]); op; op = op_parent(op))
            depth++;
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

static bool is_multiple_of(Aff stride, Aff other) {
    return stride.count == 1 && stride.terms[0].kind == ATOM_PRODUCT &&
           (aff_equal(*stride.terms[0].rhs, other) || is_multiple_of(*stride.terms[0].rhs, other));
}

/* Nothing says which of two symbolic strides is the larger; usually it is the outer loop's. */
static void order_axes(Array *array) {
    Axis *axes = array->axes.at;
    for (int i = 2; i < array->axes.count; i++) {
        for (int j = i; j > 1 && !is_multiple_of(axes[j].stride, axes[j - 1].stride) &&
                        loop_depth(&axes[j]) > loop_depth(&axes[j - 1]);
             j--) {
            Axis outer = axes[j - 1];
            axes[j - 1] = axes[j];
            axes[j] = outer;
        }
    }
}

/* One more than the largest subscript, in terms of what is known before the loops. */
static Aff build_size(Builder *b, Array *array, const Axis *axis) {
    AffList sizes = {0};
    for (int i = 0; i < array->accesses.count; i++) {
        const Op *at = array->accesses.at[i];
        assume(&array->as, at, axis->subscripts[i]);
        Aff negated = aff_not(axis->subscripts[i]);
        AffList bounds = facts_lower_bounds(facts_at(at), negated, nest_of(at));
        array->as.is_impossible |= !bounds.count;
        if (array->as.is_impossible)
            return aff_const(0);
        for (int j = 0; j < bounds.count; j++)
            bounds.at[j] = aff_scale(bounds.at[j], -1);
        bounds = prune_extremum(array->as.scope, OP_AFFINE_MIN, bounds);
        LIST_PUSH(b->ctx, sizes,
                  bounds.count > 1 ? aff_var(build_extremum(b, OP_AFFINE_MIN, bounds))
                                   : bounds.at[0]);
        sizes = prune_extremum(array->as.scope, OP_AFFINE_MAX, sizes);
    }
    return sizes.count > 1 ? aff_var(build_extremum(b, OP_AFFINE_MAX, sizes)) : sizes.at[0];
}

static Value *build_view(Builder *b, Array *array, int64_t unit, int64_t start) {
    const Op *at = array->accesses.at[0];
    AffList sizes = {0}, strides = {0};
    Aff last = array->offset;
    assume(&array->as, at, array->offset);
    for (int i = array->axes.count - 1; i >= 0; i--) {
        Aff stride = array->axes.at[i].stride, size = build_size(b, array, &array->axes.at[i]);
        assume(&array->as, at, stride);
        array->as.is_impossible |=
            aff_is_const(size) && (size.constant < 1 || size.constant > INT32_MAX);
        last = aff_add(last, aff_binary(b->ctx, ATOM_PRODUCT, aff_plus(size, -1), stride));
        /* The view is made even if the loops do not run, or the test fails. */
        if (!aff_is_const(size) && !is_nonnegative(op_enclosing(at, OP_FUNC), size))
            size = aff_var(build_extremum(b, OP_AFFINE_MAX, AT(size, aff_const(0))));
        LIST_PUSH(b->ctx, sizes, size);
        LIST_PUSH(b->ctx, strides, aff_scale(stride, unit));
    }
    array->as.is_impossible |= !aff_is_valid(last);
    assume(&array->as, at, aff_plus(aff_sub(memref_sizes(array->memref).at[0], last), -1));
    if (array->as.is_impossible)
        return NULL;
    Aff offset = start != DYNAMIC ? aff_const(start)
                                  : aff_var(op_result(build_strided_metadata(b, array->memref), 1));
    offset = aff_add(offset, aff_scale(array->offset, unit));
    Value *view = build_reinterpretation(b, array->memref, offset, sizes, strides);
    view->name = array->memref->name;
    return view;
}

static bool delinearize(Array *array, Op *nest) {
    int64_t unit, start;
    array->as = assumptions_for(nest);
    if (array->has_other_users || value_is_inside(array->memref, nest_of(array->accesses.at[0])) ||
        !type_strides(array->memref->type, &unit, &start) || unit == DYNAMIC)
        return false;
    for (int i = 0; i < array->accesses.count; i++)
        split_products(array, i, op_affs(array->accesses.at[i]).at[0], aff_const(1));
    if (array->axes.count > MOST_AXES)
        return false;
    for (int i = 0; i < array->accesses.count && array->axes.count > 1; i++)
        move_fixed_rows(array, i);
    take_offset(array);
    order_axes(array);
    split_constants(array);
    if (array->axes.count < 2)
        return false;
    Builder b = builder_before(versioned_run(array->as.scope).at[0]);
    Value *view = build_view(&b, array, unit, start);
    if (!view || !commit_assumptions(&array->as))
        return false;
    diag_remark(b.ctx, array->accesses.at[0]->loc, "%s is taken as an array of %d axes",
                value_label(array->memref), array->axes.count);
    for (int i = 0; i < array->accesses.count; i++) {
        Op *access = array->accesses.at[i];
        AffList subscripts = {0};
        for (int j = array->axes.count - 1; j >= 0; j--)
            LIST_PUSH(b.ctx, subscripts, array->axes.at[j].subscripts[i]);
        op_set_operand(access, op_has(access, WRITES), view);
        op_set_affs(access, subscripts);
    }
    return true;
}

typedef LIST(Array *) ArrayList;

static void note_user(Op *op, Map *known, ArrayList *arrays) {
    for (int i = 0; i < op->operand_count; i++) {
        Value *memref = op_operand(op, i);
        if (memref->type->kind != TYPE_MEMREF || memref->type->rank != 1)
            continue;
        Array *array = map_get(known, memref);
        if (!array) {
            array = NEW(op->ctx, Array);
            array->memref = memref;
            map_put(op->ctx, known, memref, array);
            LIST_PUSH(op->ctx, *arrays, array);
        }
        array->has_other_users |= (op->kind != OP_AFFINE_LOAD && op->kind != OP_AFFINE_STORE) ||
                                  has_unsafe_division(op) || is_reserved(op);
        array->is_written |= op_has(op, WRITES);
        LIST_PUSH(op->ctx, array->accesses, op);
    }
}

bool pass_delinearize(const Job *job, Op *func) {
    bool changed = false;
    Map done = {0};
    OpList loops = op_collect(func, OP_AFFINE_FOR);
    for (int i = 0; i < loops.count; i++) {
        Op *scope = map_get(&done, loops.at[i]) ? NULL : assumptions_for(loops.at[i]).scope;
        OpList run = scope ? versioned_run(scope) : (OpList){0};
        Map known = {0};
        ArrayList arrays = {0};
        for (int j = 0; j < run.count; j++) {
            for (Op *op = run.at[j]; op; op = op_walk_next(op, run.at[j])) {
                if (op->kind == OP_AFFINE_FOR)
                    map_put(job->ctx, &done, op, op);
                if (op_enclosing(op, OP_AFFINE_FOR))
                    note_user(op, &known, &arrays);
            }
        }
        for (int j = 0; j < arrays.count; j++)
            changed |= delinearize(arrays.at[j], scope);
    }
    return tidy_up(job, func, changed);
}
