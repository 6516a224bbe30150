/* passes/normalize/raise_while.c: the step of `raise` that counts the trips of an scf.while.
 *
 *   scf.while (%i = %n) {
 *     scf.condition(%i >= 0) %i             affine.for %t = 0 to %n + 1 iter_args(%i = %n) {
 *   } do {                           =>       use(%i)
 *     use(%i)                                 affine.yield %i - 1
 *     scf.yield %i - 1                      }
 *   }
 *
 * Legal when the test compares a counter of constant step with a fixed limit, and the counter does
 * not wrap on its way there. The half before the test runs once more than the half after it, so one
 * of the two must be free of effects. */
#include "passes/normalize/read_index.h"

enum { LARGEST_STEP = 1 << 20 };

/* The loop goes on while `counter + offset` stands in that relation to `limit`. */
typedef struct {
    const Value *counter;
    Value *start, *limit;
    int64_t offset, step;
    IntPredicate relation;
} Test;

static ValueList forwarded(const Op *loop) {
    const Op *condition = op_body(loop)->last;
    return op_operand_range(condition, 1, condition->operand_count - 1);
}

/* The argument of the loop to which the value adds `*offset`, or NULL. */
static const Value *find_counter(const Op *loop, Value *value, int64_t *offset) {
    Aff sum = peel_constants(value);
    const Value *base = sum.terms->value;
    if (base->block == op_block(loop, 1))
        sum = aff_replace(sum, base, peel_constants(forwarded(loop).at[base->index]));
    *offset = sum.constant;
    bool is_near = *offset >= -LARGEST_STEP && *offset <= LARGEST_STEP;
    return is_near && sum.terms->coeff == 1 && sum.terms->value->block == op_body(loop)
               ? sum.terms->value
               : NULL;
}

/* As in C, where an int meets a size_t. */
static Value *before_widening(Value *value) {
    bool widens = (value_is(value, OP_EXTSI) || value_is(value, OP_INDEX_CAST)) &&
                  width_of(op_operand(value->op, 0)->type) <= width_of(value->type);
    return widens ? op_operand(value->op, 0) : value;
}

static bool match_test(const Op *loop, Test *test) {
    static const IntPredicate swapped[] = {CMPI_EQ,  CMPI_NE,  CMPI_SGT, CMPI_SGE, CMPI_SLT,
                                           CMPI_SLE, CMPI_UGT, CMPI_UGE, CMPI_ULT, CMPI_ULE};
    bool expected = true;
    const Value *condition = strip_negations(op_operand(op_body(loop)->last, 0), &expected);
    for (int side = 0; value_is(condition, OP_CMPI) && side < 2; side++) {
        const Value *counter =
            find_counter(loop, before_widening(op_operand(condition->op, side)), &test->offset);
        if (!counter)
            continue;
        Value *next = op_operand(op_block(loop, 1)->last, counter->index);
        IntPredicate relation = relation_when(condition->op, expected);
        test->relation = side ? swapped[relation] : relation;
        test->counter = counter;
        test->start = op_operand(loop, counter->index);
        test->limit = op_operand(condition->op, !side);
        if (find_counter(loop, next, &test->step) == counter && test->step)
            return true;
    }
    return false;
}

static bool approaches_limit(const Test *test) {
    if (test->relation <= CMPI_NE)
        return test->relation == CMPI_NE && (test->step == 1 || test->step == -1);
    return ((test->relation - CMPI_SLT) % 4 < 2) == (test->step > 0);
}

static void assume_in_range(Assumptions *as, const Op *loop, const Test *test, Aff a) {
    const Type *type = test->start->type;
    if (test->relation >= CMPI_ULT)
        assume(as, loop, a);
    if (type->kind == TYPE_INDEX || type->width == 64) {
        assume_no_overflow(as, a, 1);
        return;
    }
    int64_t half = (int64_t)1 << (type->width - 1);
    assume(as, loop, aff_plus(a, half));
    assume(as, loop, aff_sub(aff_const(half - 1), a));
}

static bool read_limits(Reader *r, const Test *test, AffList *limits) {
    bool is_fixed =
        read_extremum(r, test->limit, test->step > 0 ? OP_AFFINE_MIN : OP_AFFINE_MAX, limits);
    for (int i = 0; is_fixed && i < limits->count; i++)
        is_fixed = !aff_varies_in(limits->at[i], r->at);
    return is_fixed;
}

/* `for (i = start; i < limit; i++)`, which cannot wrap. */
static bool is_plain(const Test *test) {
    return test->step == 1 && !test->offset && test->relation == CMPI_SLT &&
           test->start->type == test->limit->type;
}

static bool read_plain_bounds(Reader *r, const Test *test, Bounds *bounds) {
    return read_extremum(r, test->start, OP_AFFINE_MAX, &bounds->lower) &&
           read_limits(r, test, &bounds->upper);
}

/* `extra` is 1 if the body runs once before the first test. */
static bool count_trips(Reader *r, Assumptions *as, const Test *test, int extra, Bounds *bounds) {
    const Op *loop = r->at;
    int64_t sign = test->step > 0 ? 1 : -1, stride = sign * test->step;
    bool is_inclusive = test->relation > CMPI_NE && (test->relation - CMPI_SLT) % 2;
    bool keeps_counter = test->step == 1;
    Aff start;
    if (!read_index(r, test->start, &start) || !read_limits(r, test, &bounds->upper))
        return false;
    start = aff_plus(start, test->offset);
    assume_in_range(as, loop, test, start);
    /* From here on, a counter that goes down is negated. */
    Aff first = aff_plus(aff_scale(start, sign), -extra * stride);
    for (Aff *end = bounds->upper.at; end < bounds->upper.at + bounds->upper.count; end++) {
        if (test->relation >= CMPI_ULT)
            assume(as, loop, *end);
        *end = aff_plus(aff_scale(*end, sign), is_inclusive);
        assume_in_range(as, loop, test, aff_scale(aff_plus(*end, stride - 1), sign));
        if (extra || test->relation == CMPI_NE)
            assume(as, loop, aff_plus(aff_sub(*end, first), -extra));
        if (!keeps_counter)
            *end = aff_ceildiv(aff_sub(*end, first), stride);
    }
    LIST_PUSH(loop->ctx, bounds->lower, keeps_counter ? first : aff_const(0));
    return true;
}

static bool has_no_effects(const Block *block) {
    for (const Op *op = block->first; op != block->last; op = op->next)
        if (!is_speculatable(op))
            return false;
    return true;
}

/* The results of a loop that ends on its test: what the last trip forwarded. */
static Op *yield_forwarded(Op *loop, ValueList *results) {
    IntList positions = {0};
    for (int i = 0; i < results->count; i++) {
        Value *value = results->at[i];
        int position = value_position(op_operands(op_body(loop)->last), value);
        if (position < 0) {
            Builder b = builder_before(loop);
            position = loop->result_count;
            loop = add_result(loop, build_value(&b, OP_POISON, NO_VALUES, value->type));
            op_set_operand(op_body(loop)->last, position, value);
        }
        LIST_PUSH(loop->ctx, positions, position);
    }
    for (int i = 0; i < results->count; i++)
        results->at[i] = op_result(loop, (int)positions.at[i]);
    return loop;
}

static void convert(Op *op, const Test *test, Bounds bounds, bool ends_on_test) {
    Block *before = op_body(op);
    Builder b = builder_before(op);
    Op *loop = build_for(&b, bounds, 1, op_operands(op));
    copy_annotations(op, loop);
    loop_iv(loop)->name = test->counter->name;
    Map last_test = {0};
    for (int i = 0; i < before->args.count; i++)
        map_put(b.ctx, &last_test, before->args.at[i], op_result(loop, i));
    ValueList results = ends_on_test ? NO_VALUES : build_clone_body(&b, before, &last_test);
    builder_enter(&b, op_body(loop));
    ValueList passed = splice_block(&b, before, loop_carried(loop));
    block_set_yield(b.block, splice_block(&b, op_block(op, 1), forwarded(op)));
    /* From the largest of several starts, no expression counts the trips. */
    if (bounds.lower.count > 1) {
        b = builder_at_definition(loop_iv(loop));
        value_replace_uses(loop_carried(loop).at[test->counter->index],
                           build_as(&b, loop_iv(loop), test->start->type));
    }
    results = ends_on_test ? passed : results;
    results = (ValueList){results.at + 1, results.count - 1, 0};
    if (ends_on_test)
        loop = yield_forwarded(loop, &results);
    op_replace(op, results);
    remove_carried(loop); /* now, for the loops inside whose bounds use the counter */
}

bool raise_while(Reader *r, Op *op) {
    Assumptions none = {0}, *as = r->as ? r->as : &none;
    bool ends_on_test = !has_no_effects(op_body(op));
    Test test;
    Bounds bounds = {0};
    if ((ends_on_test && !(has_no_effects(op_block(op, 1)) && has_only_scalar_results(op))) ||
        is_reserved(op) || !match_test(op, &test) || !approaches_limit(&test) ||
        !(is_plain(&test) && !ends_on_test ? read_plain_bounds(r, &test, &bounds)
                                           : count_trips(r, as, &test, ends_on_test, &bounds)) ||
        !commit_assumptions(as))
        return false;
    convert(op, &test, bounds, ends_on_test);
    return true;
}
