/* passes/normalize/read_index.c: integer arithmetic, read as affine expressions.
 *
 * Sums and products of narrow integers wrap, but they stay congruent to the same sums and products
 * of indices. So only a value that is widened, divided or compared has to be shown to fit. */
#include "passes/normalize/read_index.h"

enum { READ_BUDGET = 96 };

static bool is_top_level(const Value *value) {
    return value_block(value)->region->op->kind == OP_FUNC;
}

/* Larger numbers belong to hashes and sentinels, which mean to wrap. */
static bool is_modest(Aff a) {
    const int64_t limit = (int64_t)1 << 40;
    bool modest = a.constant > -limit && a.constant < limit;
    for (int i = 0; i < a.count; i++)
        modest &= a.terms[i].coeff > -limit && a.terms[i].coeff < limit;
    return modest;
}

static Aff widened(Reader *r, Value *value) {
    Value *cast = map_get(r->casts, value);
    if (cast)
        return aff_var(cast);
    Builder b = builder_at_definition(value);
    for (const Use *use = value->uses; use && !cast; use = use->next)
        if (use->op->kind == OP_INDEX_CAST && op_result(use->op, 0)->type->kind == TYPE_INDEX)
            cast = op_result(use->op, 0);
    if (cast)
        op_insert(cast->op, b.block, b.before);
    else
        cast = build_value(&b, OP_INDEX_CAST, VALUES(value), type_index(b.ctx));
    map_put(b.ctx, r->casts, value, cast);
    return aff_var(cast);
}

static bool holds(Reader *r, const Value *about, Aff a) {
    /* A top-level value can be a symbol as it is, and a short integer may well mean to wrap. */
    if (!r->as || is_top_level(about) || width_of(about->type) < 32)
        return is_nonnegative(r->at, a);
    assume(r->as, r->at, a);
    return !r->as->is_impossible;
}

static bool read_congruent(Reader *r, Value *value, Aff *result);
static bool read_exact(Reader *r, Value *value, Aff *result);

static bool read_product(Reader *r, const Op *op, Aff *result) {
    Aff a, b;
    if (!read_congruent(r, op_operand(op, 0), &a) || !read_congruent(r, op_operand(op, 1), &b))
        return false;
    if (a.count && b.count && is_top_level(op_result(op, 0)))
        return false;
    if (!(a.count && b.count) && (double)a.constant * (double)b.constant > 0x1p60)
        return false;
    *result = aff_binary(op->ctx, ATOM_PRODUCT, a, b);
    return true;
}

/* A division or a comparison sees the high bits, which 64-bit arithmetic may mean to lose. */
static bool stays_whole(const Reader *r, Assumptions *as, const Value *value, Aff a) {
    const int64_t largest = (int64_t)1 << 62;
    if (width_of(value->type) < 64 || aff_is_const(a) || aff_as_value(a))
        return true;
    Range range = range_at(r->at, a);
    if (range.min > -largest && range.max < largest)
        return true;
    as = as ? as : &(Assumptions){0};
    assume_no_overflow(as, a, 1);
    return aff_magnitude(aff_without_constant(a)) < LARGEST_SCALE && !as->is_impossible;
}

/* A plain sum is divided as it stands, but a factor would cancel against the divisor. */
static bool read_dividend(Reader *r, Value *value, Aff *a) {
    return read_exact(r, value, a) &&
           (aff_magnitude(aff_without_constant(*a)) <= a->count ||
            stays_whole(r, is_top_level(value) ? NULL : r->as, value, *a));
}

static bool read_comparand(Reader *r, Value *value, Aff *a) {
    return read_exact(r, value, a) && stays_whole(r, r->as, value, *a);
}

static bool read_by_constant(Reader *r, const Op *op, Aff *result) {
    int64_t n;
    Aff a;
    if (!value_constant_int(op_operand(op, 1), &n) || n < 1)
        return false;
    if (op->kind == OP_SHLI || op->kind == OP_SHRSI || op->kind == OP_SHRUI) {
        if (n >= min64(width_of(op_operand(op, 0)->type) - 1, 20))
            return false;
        n = (int64_t)1 << n;
    }
    if (op->kind == OP_ANDI && (n > INT32_MAX || (n & (n + 1))))
        return false;
    bool wraps_alike = op->kind == OP_SHLI || op->kind == OP_ANDI;
    if (!(wraps_alike ? read_congruent : read_dividend)(r, op_operand(op, 0), &a))
        return false;
    bool rounds_alike = wraps_alike || op->kind == OP_FLOORDIVSI || op->kind == OP_CEILDIVSI ||
                        op->kind == OP_SHRSI;
    if (!rounds_alike && !is_nonnegative(r->at, a))
        return false;
    *result = op->kind == OP_SHLI                                    ? aff_scale(a, n)
              : op->kind == OP_ANDI                                  ? aff_mod(a, n + 1)
              : op->kind == OP_REMSI || op->kind == OP_REMUI         ? aff_mod(a, n)
              : op->kind == OP_CEILDIVSI || op->kind == OP_CEILDIVUI ? aff_ceildiv(a, n)
                                                                     : aff_floordiv(a, n);
    return true;
}

static bool read_division(Reader *r, const Op *select, Aff *result) {
    Division d;
    Aff a;
    if (!match_division(select, &d) || !read_dividend(r, d.dividend, &a) ||
        (d.kind == ATOM_CEILDIV &&
         !stays_whole(r, is_top_level(d.dividend) ? NULL : r->as, d.dividend, aff_scale(a, -1))))
        return false;
    *result = aff_binary(select->ctx, d.kind, a, aff_const(d.divisor));
    return true;
}

static bool read_operands(Reader *r, const Op *op, AffList *results) {
    const AffMap *map = op_attr(op, "map")->map;
    bool divides = false;
    for (const Aff *a = map->results.at; a < map->results.at + map->results.count; a++)
        for (int i = 0; i < a->count; i++)
            divides |= a->terms[i].lhs != NULL;
    AffList inputs = {0};
    for (int i = 0; i < op->operand_count; i++) {
        LIST_PUSH(op->ctx, inputs, aff_const(0));
        if (!(divides ? read_dividend : read_exact)(r, op_operand(op, i), &LIST_LAST(inputs)))
            return false;
    }
    *results = affmap_apply(op->ctx, map, inputs);
    return !has_unsafe_division(op);
}

static bool read_op(Reader *r, const Op *op, Aff *result) {
    Aff a, b;
    AffList results;
    switch (op->kind) {
    case OP_ADDI:
    case OP_SUBI:
        if (!read_congruent(r, op_operand(op, 0), &a) || !read_congruent(r, op_operand(op, 1), &b))
            return false;
        *result = op->kind == OP_ADDI ? aff_add(a, b) : aff_sub(a, b);
        return true;
    case OP_MULI:
        return read_product(r, op, result);
    case OP_SHLI:
    case OP_SHRSI:
    case OP_SHRUI:
    case OP_ANDI:
    case OP_DIVSI:
    case OP_DIVUI:
    case OP_REMSI:
    case OP_REMUI:
    case OP_FLOORDIVSI:
    case OP_CEILDIVSI:
    case OP_CEILDIVUI:
        return read_by_constant(r, op, result);
    case OP_INDEX_CAST:
    case OP_INDEX_CASTUI:
    case OP_EXTSI:
    case OP_EXTUI:
    case OP_TRUNCI:
        if (width_of(op_operand(op, 0)->type) >= width_of(op_result(op, 0)->type))
            return read_congruent(r, op_operand(op, 0), result);
        return read_exact(r, op_operand(op, 0), result) &&
               (op->kind == OP_INDEX_CAST || op->kind == OP_EXTSI ||
                holds(r, op_operand(op, 0), *result));
    case OP_SELECT:
        return read_division(r, op, result);
    case OP_AFFINE_APPLY:
        if (!read_operands(r, op, &results))
            return false;
        *result = results.at[0];
        return true;
    default:
        return false;
    }
}

static bool fits(Reader *r, const Value *value, Aff a) {
    if (width_of(value->type) == 64)
        return true;
    int64_t half = (int64_t)1 << (width_of(value->type) - 1);
    return holds(r, value, aff_plus(a, half)) && holds(r, value, aff_sub(aff_const(half - 1), a));
}

/* An expression that equals the value modulo 2 to the power of its width. */
static bool read_congruent(Reader *r, Value *value, Aff *result) {
    int64_t constant;
    if (!type_is_integer(value->type) || width_of(value->type) < 8 || width_of(value->type) > 64)
        return false;
    if (value_constant_int(value, &constant)) {
        *result = aff_const(constant);
        return true;
    }
    bool is_symbol = is_top_level(value);
    bool is_opaque = map_get(r->casts, value); /* an earlier reading had to take it as it is */
    if (value->op && !is_opaque && --r->budget > 0 && read_op(r, value->op, result) &&
        is_modest(*result) && (!is_symbol || fits(r, value, *result)))
        return true;
    if (value->type->kind != TYPE_INDEX && !is_symbol)
        return false;
    *result = value->type->kind == TYPE_INDEX ? aff_var(value) : widened(r, value);
    return true;
}

static bool read_exact(Reader *r, Value *value, Aff *result) {
    return read_congruent(r, value, result) && (is_top_level(value) || fits(r, value, *result));
}

bool read_index(Reader *r, Value *value, Aff *result) {
    r->budget = READ_BUDGET;
    return read_exact(r, value, result) && aff_is_valid(*result);
}

bool read_results(Reader *r, const Op *op, AffList *results) {
    r->budget = READ_BUDGET;
    return read_operands(r, op, results) && affs_are_valid(*results);
}

/* OP_AFFINE_MIN or OP_AFFINE_MAX if the op picks between its last two operands so; or OP_COUNT. */
static OpKind picks(const Op *op) {
    if (op->kind == OP_MINSI || op->kind == OP_MAXSI)
        return op->kind == OP_MINSI ? OP_AFFINE_MIN : OP_AFFINE_MAX;
    if (op->kind != OP_SELECT || !value_is(op_operand(op, 0), OP_CMPI))
        return OP_COUNT;
    const Op *test = op_operand(op, 0)->op;
    int64_t predicate = op_int_attr(test, "predicate", CMPI_EQ);
    Value *a = op_operand(test, 0), *b = op_operand(test, 1);
    bool in_order = op_operand(op, 1) == a && op_operand(op, 2) == b;
    bool swapped = op_operand(op, 1) == b && op_operand(op, 2) == a;
    if (predicate < CMPI_SLT || predicate > CMPI_SGE || !(in_order || swapped))
        return OP_COUNT;
    return (predicate <= CMPI_SLE) == in_order ? OP_AFFINE_MIN : OP_AFFINE_MAX;
}

/* If the value is a minimum or maximum of that kind, what it chooses among. */
static bool read_choices(Reader *r, const Value *value, OpKind kind, AffList *choices) {
    if (value_is(value, OP_INDEX_CAST) &&
        width_of(op_operand(value->op, 0)->type) <= width_of(value->type))
        value = op_operand(value->op, 0);
    const Op *op = value->op;
    if (op && op->kind == kind)
        return read_operands(r, op, choices);
    *choices = (AffList){NEW_ARRAY(r->at->ctx, Aff, 2), 2, 2};
    return op && picks(op) == kind &&
           read_exact(r, op_operand(op, op->operand_count - 2), &choices->at[0]) &&
           read_exact(r, op_operand(op, op->operand_count - 1), &choices->at[1]);
}

/* A choice that loses may stand for "no limit", and would win if what `a` adds made it wrap. */
static bool can_spread(Reader *r, Aff a, Value *value, OpKind kind, AffList choices) {
    Assumptions none = {0}, *as = r->as ? r->as : &none;
    int64_t coeff = aff_coeff(a, value);
    Aff added = aff_replace(a, value, aff_const(0));
    if (coeff == 1 && is_nonnegative(r->at, aff_scale(added, kind == OP_AFFINE_MIN ? -1 : 1)))
        return true;
    for (int i = 0; i < choices.count; i++)
        if (!aff_as_value(aff_replace(a, value, choices.at[i])))
            assume_no_overflow(as, choices.at[i], coeff);
    return !as->is_impossible;
}

static void spread(Reader *r, Aff a, OpKind kind, AffList *result) {
    OpKind opposite = kind == OP_AFFINE_MIN ? OP_AFFINE_MAX : OP_AFFINE_MIN;
    for (int i = 0; i < a.count; i++) {
        Value *value = a.terms[i].value;
        AffList choices;
        if (!value || !aff_is_linear_in(a, value) || value_is_affine_symbol(value) ||
            (r->budget -= 8) < 0 ||
            !read_choices(r, value, a.terms[i].coeff > 0 ? kind : opposite, &choices) ||
            !can_spread(r, a, value, kind, choices))
            continue;
        for (int j = 0; j < choices.count; j++)
            spread(r, aff_replace(a, value, choices.at[j]), kind, result);
        return;
    }
    LIST_PUSH(r->at->ctx, *result, a);
}

bool read_extremum(Reader *r, Value *value, OpKind kind, AffList *result) {
    r->budget = READ_BUDGET;
    AffList choices = {NEW(r->at->ctx, Aff), 1, 1};
    if (!read_exact(r, value, &choices.at[0]) && !read_choices(r, value, kind, &choices))
        return false;
    *result = (AffList){0};
    for (int i = 0; i < choices.count; i++)
        spread(r, choices.at[i], kind, result);
    return affs_are_valid(*result);
}

static bool is_known_nonnegative(const Reader *r, Aff a, const AffList *known) {
    for (int i = 0; i < known->count; i++)
        if (aff_equal(known->at[i], a))
            return true;
    return is_nonnegative(r->at, a);
}

/* Sizes and counters are taken to be far from the limits; an argument may stand for "no limit". */
static bool is_far_from_limit(const Reader *r, Aff a, int sign) {
    if (range_at(r->at, aff_scale(a, sign)).max < (int64_t)1 << 48)
        return true;
    ValueList values = {0};
    aff_collect_values(a, &values);
    for (int i = 0; i < values.count; i++) {
        Range own = range_at(r->at, aff_var(values.at[i]));
        bool is_count = iv_loop(values.at[i]) || value_is(values.at[i], OP_MEMREF_DIM);
        if (own.min < -((int64_t)1 << 48) || (own.max > (int64_t)1 << 48 && !is_count))
            return false;
    }
    return true;
}

/* True if `a - b` cannot pass the largest number. */
static bool cannot_exceed(const Reader *r, Aff a, Aff b, const AffList *known) {
    return is_known_nonnegative(r, b, known) ||
           (is_far_from_limit(r, a, 1) && is_far_from_limit(r, b, -1));
}

/* a + gap <= b. Their difference wraps if they are far apart, which needs one to be negative:
 * either that is ruled out, or the condition is made to fail on it. */
static bool add_at_most(Reader *r, Aff a, int gap, Aff b, AffList *result) {
    if (!is_modest(a) || !is_modest(b))
        return false;
    if (!aff_is(a, -gap) && !(cannot_exceed(r, b, a, result) && cannot_exceed(r, a, b, result))) {
        if (!is_known_nonnegative(r, a, result))
            return false;
        LIST_PUSH(r->at->ctx, *result, b);
    }
    LIST_PUSH(r->at->ctx, *result, aff_plus(aff_sub(b, a), -gap));
    return true;
}

IntPredicate relation_when(const Op *test, bool expected) {
    static const IntPredicate negated[] = {CMPI_NE,  CMPI_EQ,  CMPI_SGE, CMPI_SGT, CMPI_SLE,
                                           CMPI_SLT, CMPI_UGE, CMPI_UGT, CMPI_ULE, CMPI_ULT};
    IntPredicate predicate = (IntPredicate)op_int_attr(test, "predicate", CMPI_EQ);
    return expected ? predicate : negated[predicate];
}

const Value *strip_negations(const Value *value, bool *expected) {
    enum { LONGEST_CHAIN = 8 };
    int64_t flips;
    for (int i = 0; i < LONGEST_CHAIN && value_is(value, OP_XORI) &&
                    value_constant_int(op_operand(value->op, 1), &flips);
         i++) {
        *expected = *expected != flips;
        value = op_operand(value->op, 0);
    }
    return value;
}

static bool read_comparison(Reader *r, const Op *test, bool expected, AffList *result) {
    IntPredicate predicate = relation_when(test, expected);
    Aff a, b;
    if (predicate == CMPI_NE || !read_comparand(r, op_operand(test, 0), &a) ||
        !read_comparand(r, op_operand(test, 1), &b))
        return false;
    if (predicate == CMPI_EQ)
        return add_at_most(r, a, 0, b, result) && add_at_most(r, b, 0, a, result);
    int relation = (int)(predicate - CMPI_SLT) % 4; /* <, <=, >, >= */
    Aff low = relation < 2 ? a : b, high = relation < 2 ? b : a;
    if (predicate >= CMPI_ULT) {
        if (!is_known_nonnegative(r, high, result))
            return false;
        LIST_PUSH(test->ctx, *result, low);
    }
    return add_at_most(r, low, relation % 2 == 0, high, result);
}

static bool read_conjunction(Reader *r, const Value *value, bool expected, AffList *result) {
    const Op *op = strip_negations(value, &expected)->op;
    if (!op || --r->budget < 0)
        return false;
    if (op->kind == (expected ? OP_ANDI : OP_ORI))
        return read_conjunction(r, op_operand(op, 0), expected, result) &&
               read_conjunction(r, op_operand(op, 1), expected, result);
    return op->kind == OP_CMPI && read_comparison(r, op, expected, result);
}

bool read_condition(Reader *r, Value *value, bool expected, AffList *result) {
    r->budget = READ_BUDGET;
    return read_conjunction(r, value, expected, result) && affs_are_valid(*result);
}
