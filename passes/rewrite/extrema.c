/* passes/rewrite/extrema.c: take a run of float maxima or minima in parts that cost one instruction
 * each, and settle NaN and the sign of zero once, at its end.
 *
 *   %m = affine.for ... (%a = %x0) {       %hi, %lo, %top = affine.for ... {
 *     %b = arith.maximumf %a, %x     =>      maxsi %hi, %x;  minui %lo, %x;  maxui %top, %x
 *   }                                      }
 *                                          %m = NaN if %top is, else %lo if %hi < 0, else %hi
 *
 * x86's own maximum is `a > b ? a : b`, so that an exact one takes five instructions that wait for
 * one another. The parts do not wait. A lone number is its own parts, and a run may pass through
 * loops, branches and masks. The result is exact, so this is always legal. */
#include "passes/rewrite/extrema.h"
#include "passes/rewrite/lanes.h"

#include <math.h>

enum { MOST_PARTS = 3 };

/* The parts are of the run's own type, whatever is done to their bits. */
typedef struct {
    OpKind kind; /* of the run; OP_COUNT for a number that is in none */
    Value *at[MOST_PARTS];
} Parts;

typedef struct {
    const Job *job;
    Map parts; /* of each value that settles some */
    bool changed;
} Runs;

static bool is_max(OpKind kind) { return kind == OP_MAXIMUMF || kind == OP_MAXNUMF; }
static bool drops_nan(OpKind kind) { return kind == OP_MAXNUMF || kind == OP_MINNUMF; }

static bool has_integer_extrema(const Target *target, const Type *type) {
    return type_lane(type)->width < 64 || target->has_mask_registers;
}

static int part_count(const Target *target, OpKind kind, const Type *type) {
    if (target->has_exact_extrema || target->device != DEVICE_CPU)
        return 1;
    if (drops_nan(kind))
        return type_lane(type)->width >= 32 && has_integer_extrema(target, type) ? 2 : 1;
    return kind == OP_MAXIMUMF || kind == OP_MINIMUMF ? MOST_PARTS : 1;
}

int extremum_parts(const Target *target, const Op *op) {
    if (op->result_count != 1 || !type_is_float(type_lane(op->results->type)))
        return 1;
    unsigned careless = FASTMATH_NNAN | (drops_nan(op->kind) ? 0 : FASTMATH_NSZ);
    return (op_fastmath(op) & careless) == careless
               ? 1
               : part_count(target, op->kind, op->results->type);
}

static Value *build_bits(Builder *b, Value *number) {
    const Type *lane = type_int(b->ctx, type_lane(number->type)->width);
    return build_value(b, OP_BITCAST, VALUES(number), type_shaped_like(number->type, lane));
}

static Value *build_on_bits(Builder *b, OpKind kind, Value *x, Value *y) {
    Value *lhs = build_bits(b, x);
    Value *rhs = build_bits(b, y);
    return build_value(b, OP_BITCAST, VALUES(build_binary(b, kind, lhs, rhs)), x->type);
}

/* All ones, which is a NaN, where either is NaN; else 0. */
static Value *build_nan_mask(Builder *b, Value *x, Value *y) {
    const Type *lane = type_int(b->ctx, type_lane(x->type)->width);
    Value *is_nan = build_cmpf(b, CMPF_UNO, x, y);
    Value *mask = build_value(b, OP_EXTSI, VALUES(is_nan), type_shaped_like(x->type, lane));
    return build_value(b, OP_BITCAST, VALUES(mask), x->type);
}

/* The CPU's own: `old`, unless `next` is beyond it. */
static Value *build_pick(Builder *b, OpKind kind, Value *old, Value *next) {
    return build_select(b, build_cmpf(b, is_max(kind) ? CMPF_OGT : CMPF_OLT, next, old), next, old);
}

static Value *build_worst(Builder *b, OpKind kind, const Type *type) {
    return build_float(b, type, is_max(kind) ? -INFINITY : INFINITY);
}

static Parts build_combined(const Target *target, Builder *b, OpKind kind, Parts x, Parts y) {
    Parts both = {kind, {0}};
    if (drops_nan(kind)) {
        /* The best that is not NaN; and bits that tell whether infinity was among the NaNs. */
        both.at[0] = build_pick(b, kind, x.at[0], y.at[0]);
        both.at[1] = build_on_bits(b, is_max(kind) ? OP_MINSI : OP_MINUI, x.at[1], y.at[1]);
    } else if (has_integer_extrema(target, x.at[0]->type)) {
        /* As integers, positive numbers keep their order, and negative ones reverse it. */
        static const OpKind kinds[] = {OP_MAXSI, OP_MINUI, OP_MAXUI};
        for (int i = 0; i < MOST_PARTS; i++)
            both.at[i] = build_on_bits(b, kinds[i], x.at[i], y.at[i]);
    } else {
        /* The best, perhaps with the wrong zero; its sign; and whether there was a NaN. */
        both.at[0] = build_pick(b, kind, x.at[0], y.at[0]);
        both.at[1] = build_on_bits(b, is_max(kind) ? OP_ANDI : OP_ORI, x.at[1], y.at[1]);
        both.at[2] = build_nan_mask(b, x.at[2], y.at[2]);
    }
    return both;
}

static Value *build_number(const Target *target, Builder *b, Parts parts) {
    const Type *type = parts.at[0]->type;
    if (drops_nan(parts.kind)) {
        Value *is_worst = build_cmpf(b, CMPF_OEQ, parts.at[0], build_worst(b, parts.kind, type));
        return build_select(b, is_worst, parts.at[1], parts.at[0]);
    }
    Value *best, *witness = parts.at[2];
    if (has_integer_extrema(target, type)) {
        /* Each of the two maxima finds the NaNs of one sign. */
        Value *end = parts.at[is_max(parts.kind) ? 0 : 2], *bits = build_bits(b, end);
        Value *is_negative = build_cmpi(b, CMPI_SLT, bits, build_int(b, bits->type, 0));
        best = is_max(parts.kind) ? build_select(b, is_negative, parts.at[1], end)
                                  : build_select(b, is_negative, end, parts.at[1]);
        witness = parts.at[is_max(parts.kind) ? 2 : 0];
    } else {
        best = build_binary(b, OP_COPYSIGN, parts.at[0], parts.at[1]);
    }
    return build_on_bits(b, OP_ORI, best, build_nan_mask(b, witness, witness));
}

/* The kind of run that the value settles, or OP_COUNT. */
static OpKind settled_kind(const Runs *runs, const Value *value) {
    const Parts *parts = map_get(&runs->parts, value);
    return parts ? parts->kind : OP_COUNT;
}

static Parts parts_of(const Runs *runs, OpKind kind, Value *value) {
    return settled_kind(runs, value) == kind ? *(const Parts *)map_get(&runs->parts, value)
                                             : (Parts){OP_COUNT, {value, value, value}};
}

/* Parts that others may be added to: a pick would never get past a NaN. */
static Parts build_start(const Runs *runs, Builder *b, OpKind kind, Value *value) {
    Parts parts = parts_of(runs, kind, value);
    if (drops_nan(kind) && parts.kind != kind)
        parts.at[0] = build_pick(b, kind, build_worst(b, kind, value->type), value);
    return parts;
}

/* Gives the users of `value`, which may be one of the parts, the number that they stand for. */
static void settle(Runs *runs, Builder *b, Value *value, Parts parts) {
    Value *stand_in = value_create(value->type);
    value_replace_uses(value, stand_in);
    Value *number = build_number(&runs->job->target, b, parts);
    value_replace_uses(stand_in, number);
    runs->changed = true;
    map_put(b->ctx, &runs->parts, number, arena_copy(b->ctx, &parts, sizeof parts));
}

static bool has_lanes(const Value *value) {
    const Type *type = value->type;
    return type->kind == TYPE_VECTOR && type->rank == 1 && type->shape[0] > 1;
}

static bool is_step(const Runs *runs, const Op *op) {
    return extremum_parts(&runs->job->target, op) > 1 && has_lanes(op->results);
}

/* Alone, a step is quicker as it is. */
static bool is_in_a_run(const Runs *runs, const Op *step) {
    for (const Use *use = step->results->uses; use; use = use->next)
        if (use->op->kind == step->kind)
            return true;
    return settled_kind(runs, op_operand(step, 0)) == step->kind ||
           settled_kind(runs, op_operand(step, 1)) == step->kind;
}

/* A run often starts from its identity, which need not be met. */
static bool skip_identity(Runs *runs, Op *step) {
    const Type *type = step->results->type;
    const Attr *identity = attr_splat(type, combiner_identity(step->kind, type->element));
    for (int i = 0; i < 2; i++) {
        if (attr_equal(value_constant(op_operand(step, i)), identity)) {
            op_replace(step, VALUES(op_operand(step, !i)));
            return runs->changed = true;
        }
    }
    return false;
}

static void split_step(Runs *runs, Op *step) {
    if (skip_identity(runs, step))
        return;
    Builder b = builder_before(step);
    int first = (op_fastmath(step) & FASTMATH_REASSOC) &&
                settled_kind(runs, op_operand(step, 1)) == step->kind;
    Parts old = build_start(runs, &b, step->kind, op_operand(step, first));
    Parts next = parts_of(runs, step->kind, op_operand(step, !first));
    settle(runs, &b, step->results, build_combined(&runs->job->target, &b, step->kind, old, next));
    op_erase(step);
}

static void split_select(Runs *runs, Op *choice, OpKind kind) {
    Builder b = builder_before(choice);
    Parts taken = parts_of(runs, kind, op_operand(choice, 1));
    Parts other = parts_of(runs, kind, op_operand(choice, 2));
    for (int i = 0; i < part_count(&runs->job->target, kind, choice->results->type); i++)
        taken.at[i] = build_select(&b, op_operand(choice, 0), taken.at[i], other.at[i]);
    settle(runs, &b, choice->results, taken);
    op_erase(choice);
}

static Parts build_picked(const Runs *runs, Builder *b, Parts parts, IntList lanes) {
    for (int i = 0; i < part_count(&runs->job->target, parts.kind, parts.at[0]->type); i++)
        parts.at[i] = build_vector_shuffle(b, parts.at[i], parts.at[i], lanes);
    return parts;
}

static void split_shuffle(Runs *runs, Op *shuffle, Parts parts) {
    Builder b = builder_before(shuffle);
    settle(runs, &b, shuffle->results,
           build_picked(runs, &b, parts, op_ints_attr(shuffle, "mask")));
    op_erase(shuffle);
}

/* Folds the upper half of the lanes onto the lower, until one is left. An odd one is met twice. */
static void split_reduction(Runs *runs, Op *reduction, OpKind kind) {
    const Target *target = &runs->job->target;
    Builder b = builder_before(reduction);
    Parts parts = build_start(runs, &b, kind, op_operand(reduction, 0));
    parts.kind = kind;
    for (int64_t width = parts.at[0]->type->shape[0]; width > 1; width = (width + 1) / 2) {
        int64_t half = (width + 1) / 2, kept = max64(half, 2);
        IntList low = lane_run(b.ctx, 0, kept), high = lane_run(b.ctx, width - half, kept);
        LIST_LAST(high) = width - 1; /* a vector of one lane would be a scalar, and branch */
        Parts lower = build_picked(runs, &b, parts, low);
        parts = build_combined(target, &b, kind, lower, build_picked(runs, &b, parts, high));
    }
    Value *numbers = build_number(target, &b, parts);
    op_set_operand(reduction, 0, build_vector_shuffle(&b, numbers, numbers, INTS(0)));
    runs->changed = true;
}

static bool has_blocks(const Op *op) {
    return op->kind == OP_AFFINE_FOR || op->kind == OP_AFFINE_IF || op->kind == OP_SCF_IF;
}

/* The kind of the step that makes the value, seen through masks and blocks; else OP_COUNT. */
static OpKind kind_behind(const Runs *runs, const Value *value) {
    if (value_is(value, OP_SELECT))
        value = op_operand(value->op, 1);
    if (value->op && has_blocks(value->op))
        return kind_behind(runs, op_operand(op_body(value->op)->last, value->index));
    return value->op && is_step(runs, value->op) ? value->op->kind : OP_COUNT;
}

/* A result of a loop or branch that becomes the first of some parts. The others are new results. */
typedef struct {
    OpKind kind;
    int count, results[MOST_PARTS];
} Passage;

static Parts parts_among(ValueList values, Passage passage) {
    Parts parts = {passage.kind, {0}};
    for (int i = 0; i < passage.count; i++)
        parts.at[i] = values.at[passage.results[i]];
    return parts;
}

/* Returns what stands for the op. */
static Op *open_passage(Runs *runs, Op *op, Passage *passage) {
    Builder b = builder_before(op);
    int result = passage->results[0], operand = op->operand_count - op->result_count + result;
    bool is_loop = op->kind == OP_AFFINE_FOR;
    Value *initial =
        is_loop ? op_operand(op, operand) : build_float(&b, op_result(op, result)->type, 0);
    Parts start = build_start(runs, &b, passage->kind, initial);
    if (is_loop)
        op_set_operand(op, operand, start.at[0]);
    for (int i = 1; i < passage->count; i++) {
        passage->results[i] = op->result_count;
        op = add_result(op, start.at[i]);
    }
    b = builder_before(op_body(op)->first);
    if (is_loop)
        settle(runs, &b, loop_carried(op).at[result], parts_among(loop_carried(op), *passage));
    return op;
}

static void close_passage(Runs *runs, Op *op, Passage passage) {
    for (int r = 0; r < op->region_count; r++) {
        Op *yield = op_block(op, r)->last;
        Builder b = builder_before(yield);
        Parts parts = build_start(runs, &b, passage.kind, op_operand(yield, passage.results[0]));
        for (int i = 0; i < passage.count; i++)
            op_set_operand(yield, passage.results[i], parts.at[i]);
    }
    Builder b = builder_after(op);
    settle(runs, &b, op_result(op, passage.results[0]), parts_among(op_results(op), passage));
}

static void split_in(Runs *runs, const Block *block);

static void split_within(Runs *runs, Op *op) {
    LIST(Passage) passages = {0};
    for (int i = 0; has_blocks(op) && i < op->result_count; i++) {
        OpKind kind = kind_behind(runs, op_result(op, i));
        int count = part_count(&runs->job->target, kind, op_result(op, i)->type);
        if (count > 1)
            LIST_PUSH(op->ctx, passages, (Passage){kind, count, {i}});
    }
    for (int i = 0; i < passages.count; i++)
        op = open_passage(runs, op, &passages.at[i]);
    for (int r = 0; r < op->region_count && op_block(op, r); r++)
        split_in(runs, op_block(op, r));
    for (int i = 0; i < passages.count; i++)
        close_passage(runs, op, passages.at[i]);
}

/* The kind of run that both of these operands settle, or OP_COUNT. */
static OpKind common_kind(const Runs *runs, const Op *op, int first, int second) {
    OpKind kind = settled_kind(runs, op_operand(op, first));
    return settled_kind(runs, op_operand(op, second)) == kind ? kind : OP_COUNT;
}

static void split_op(Runs *runs, Op *op) {
    if (op->region_count) {
        split_within(runs, op);
    } else if (is_step(runs, op) && is_in_a_run(runs, op)) {
        split_step(runs, op);
    } else if (op->kind == OP_SELECT && common_kind(runs, op, 1, 2) != OP_COUNT) {
        split_select(runs, op, common_kind(runs, op, 1, 2));
    } else if (op->kind == OP_VECTOR_SHUFFLE && op_operand(op, 0) == op_operand(op, 1)) {
        const Parts *parts = map_get(&runs->parts, op_operand(op, 0));
        if (parts)
            split_shuffle(runs, op, *parts);
    } else if (op->kind == OP_VECTOR_REDUCTION && has_lanes(op_operand(op, 0))) {
        OpKind kind = combiner_of_kind(op_attr(op, "kind"), op->results->type);
        if (part_count(&runs->job->target, kind, op->results->type) > 1)
            split_reduction(runs, op, kind);
    }
}

static void split_in(Runs *runs, const Block *block) {
    FOR_EACH_OP(op, block)
        split_op(runs, op);
}

bool pass_extrema(const Job *job, Op *func) {
    Runs runs = {.job = job};
    split_in(&runs, op_body(func));
    return runs.changed;
}
