/* runtime/work.c: counts the arithmetic of one call without running it.
 *
 * It walks the lowered loops as written, evaluating only the integers that control them. A loop
 * whose body does the same work every time is walked once; any other is sampled. Both arms of a
 * condition count as the larger, which is how a padded convolution is usually counted. */
#include "runtime/compile.h"
#include "runtime/error.h"
#include "runtime/usage.h"
#include "runtime/value.h"

#include <math.h>
#include <string.h>

#define UNKNOWN INT64_MIN
enum { MOST_SAMPLES = 256, MOST_STEPS = 50000000, MOST_DEPTH = 512 };

/* NaN where it cannot be known. */
typedef struct {
    double floats, integers;
} Count;

/* What a block argument holds on this visit. */
typedef struct {
    int64_t integer;
    Value *passed; /* instead, for an argument of a callee */
    bool was_read;
} Binding;

typedef struct {
    Context *ctx;
    Map bindings;
    int64_t steps;
    int depth;
} Walk;

static int64_t evaluate(Walk *w, const Value *value);
static Count count_block(Walk *w, const Block *block);

static Binding *binding_of(Walk *w, const Value *argument) {
    Binding *binding = map_get(&w->bindings, argument);
    if (!binding)
        map_put(w->ctx, &w->bindings, argument, binding = NEW(w->ctx, Binding));
    return binding;
}

static int64_t apply(OpKind kind, int64_t a, int64_t b) {
    if (a == UNKNOWN || b == UNKNOWN)
        return UNKNOWN;
    switch (kind) {
    case OP_ADDI:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case OP_SUBI:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case OP_MULI:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    case OP_MINSI:
    case OP_MINUI:
        return min64(a, b);
    case OP_MAXSI:
    case OP_MAXUI:
        return max64(a, b);
    case OP_DIVSI:
    case OP_DIVUI:
        return b > 0 ? a / b : UNKNOWN;
    case OP_FLOORDIVSI:
        return b > 0 ? floor_div(a, b) : UNKNOWN;
    case OP_CEILDIVSI:
    case OP_CEILDIVUI:
        return b > 0 ? ceil_div(a, b) : UNKNOWN;
    case OP_REMSI:
    case OP_REMUI:
        return b > 0 ? floor_mod(a, b) : UNKNOWN;
    default:
        return UNKNOWN;
    }
}

/* `first` is the operand that the map's first dimension stands for. */
static int64_t evaluate_aff(Walk *w, Aff a, const AffMap *map, const Use *first) {
    static const OpKind operations[] = {[ATOM_FLOORDIV] = OP_FLOORDIVSI,
                                        [ATOM_CEILDIV] = OP_CEILDIVSI,
                                        [ATOM_MOD] = OP_REMSI,
                                        [ATOM_PRODUCT] = OP_MULI};
    int64_t sum = a.constant;
    for (const AffTerm *term = a.terms; a.count && term < a.terms + a.count; term++) {
        int position = term->position + (term->kind == ATOM_SYMBOL ? map->dim_count : 0);
        int64_t atom = term->kind == ATOM_DIM || term->kind == ATOM_SYMBOL
                           ? evaluate(w, first[position].value)
                           : apply(operations[term->kind], evaluate_aff(w, *term->lhs, map, first),
                                   evaluate_aff(w, *term->rhs, map, first));
        sum = apply(OP_ADDI, sum, apply(OP_MULI, term->coeff, atom));
    }
    return sum;
}

/* Combines `count` of the map's results, from `start` on. */
static int64_t evaluate_results(Walk *w, const AffMap *map, int start, int count, const Use *first,
                                OpKind combiner) {
    int64_t result = evaluate_aff(w, map->results.at[start], map, first);
    for (int i = 1; i < count; i++)
        result = apply(combiner, result, evaluate_aff(w, map->results.at[start + i], map, first));
    return result;
}

static int64_t evaluate_map(Walk *w, const AffMap *map, const Use *first, OpKind combiner) {
    return evaluate_results(w, map, 0, map->results.count, first, combiner);
}

static int64_t evaluate_extent(Walk *w, const Value *memref, int64_t axis) {
    for (int hops = 0; memref && hops < MOST_DEPTH; hops++) {
        const Type *type = memref->type;
        if (type->rank != UNRANKED && (axis < 0 || axis >= type->rank))
            break;
        if (type->rank != UNRANKED && type->shape[axis] != DYNAMIC)
            return type->shape[axis];
        const Op *op = memref->op;
        if (!op || op->kind == OP_MEMREF_CAST) {
            memref = op ? op_operand(op, 0) : binding_of(w, memref)->passed;
            continue;
        }
        int earlier = 0; /* sizes that are operands come in the order of their axes */
        for (int i = 0; i < axis && type->rank != UNRANKED; i++)
            earlier += type->shape[i] == DYNAMIC;
        if (op->kind == OP_MEMREF_SUBVIEW || op->kind == OP_MEMREF_REINTERPRET_CAST) {
            IntList segments = op_ints_attr(op, "operandSegmentSizes");
            return earlier < segments.at[2]
                       ? evaluate(w, op_operand(op, 1 + (int)segments.at[1] + earlier))
                       : UNKNOWN;
        }
        return op_has(op, ALLOCATES) ? evaluate(w, op_operand(op, earlier)) : UNKNOWN;
    }
    return UNKNOWN;
}

static int64_t evaluate_op(Walk *w, const Op *op) {
    switch (op->kind) {
    case OP_CONSTANT:
        return op_int_attr(op, "value", UNKNOWN);
    case OP_INDEX_CAST:
    case OP_INDEX_CASTUI:
    case OP_EXTSI:
    case OP_EXTUI:
    case OP_TRUNCI:
        return evaluate(w, op_operand(op, 0));
    case OP_MEMREF_DIM:
        return evaluate_extent(w, op_operand(op, 0), evaluate(w, op_operand(op, 1)));
    case OP_AFFINE_APPLY:
    case OP_AFFINE_MIN:
    case OP_AFFINE_MAX:
        return evaluate_map(w, op_attr(op, "map")->map, op->operands,
                            op->kind == OP_AFFINE_MAX ? OP_MAXSI : OP_MINSI);
    default:
        return op->operand_count == 2 && op_has(op, LANEWISE)
                   ? apply(op->kind, evaluate(w, op_operand(op, 0)), evaluate(w, op_operand(op, 1)))
                   : UNKNOWN;
    }
}

static int64_t evaluate(Walk *w, const Value *value) {
    if (++w->steps > MOST_STEPS || w->depth >= MOST_DEPTH)
        return UNKNOWN;
    Binding *binding = value->op ? NULL : map_get(&w->bindings, value);
    if (binding)
        binding->was_read = true;
    w->depth++;
    int64_t result = value->op                      ? evaluate_op(w, value->op)
                     : !binding                     ? UNKNOWN
                     : binding->passed              ? evaluate(w, binding->passed)
                     : type_is_integer(value->type) ? binding->integer
                                                    : UNKNOWN;
    w->depth--;
    return result;
}

/* Nothing, done an unknown number of times, is nothing. */
static Count add_scaled(Count sum, Count more, double times) {
    return (Count){sum.floats + (more.floats ? more.floats * times : 0),
                   sum.integers + (more.integers ? more.integers * times : 0)};
}

typedef struct {
    int64_t lower, upper, step;
} Range;

static int loop_axes(const Op *loop) {
    return loop->kind == OP_AFFINE_PARALLEL ? op_body(loop)->args.count : 1;
}

static int64_t parallel_bound(Walk *w, const Op *loop, const char *side, int axis, const Use *first,
                              OpKind combiner) {
    bool is_lower = *side == 'l';
    const Attr *groups = op_attr(loop, is_lower ? "lowerBoundsGroups" : "upperBoundsGroups");
    IntList sizes = attr_int_list(w->ctx, groups);
    int start = 0;
    for (int i = 0; i < axis; i++)
        start += (int)sizes.at[i];
    return evaluate_results(w, op_attr(loop, side)->map, start, (int)sizes.at[axis], first,
                            combiner);
}

static Range loop_range(Walk *w, const Op *loop, int axis) {
    if (loop->kind == OP_SCF_FOR)
        return (Range){evaluate(w, op_operand(loop, 0)), evaluate(w, op_operand(loop, 1)),
                       evaluate(w, op_operand(loop, 2))};
    bool is_for = loop->kind == OP_AFFINE_FOR;
    const AffMap *lower = op_attr(loop, is_for ? "lowerBoundMap" : "lowerBoundsMap")->map;
    const Use *first = loop->operands, *second = first + lower->dim_count + lower->symbol_count;
    if (is_for)
        return (Range){evaluate_map(w, lower, first, OP_MAXSI),
                       evaluate_map(w, op_attr(loop, "upperBoundMap")->map, second, OP_MINSI),
                       loop_step(loop)};
    return (Range){parallel_bound(w, loop, "lowerBoundsMap", axis, first, OP_MAXSI),
                   parallel_bound(w, loop, "upperBoundsMap", axis, second, OP_MINSI),
                   op_ints_attr(loop, "steps").at[axis]};
}

static Count count_loop(Walk *w, const Op *loop, int axis) {
    if (axis == loop_axes(loop))
        return count_block(w, op_body(loop));
    Range range = loop_range(w, loop, axis);
    int64_t trips = apply(OP_CEILDIVSI, apply(OP_SUBI, range.upper, range.lower), range.step);
    Binding *iv = binding_of(w, op_body(loop)->args.at[axis]);
    Count sum = {0};
    if (trips == UNKNOWN) {
        iv->integer = UNKNOWN;
        return add_scaled(sum, count_loop(w, loop, axis + 1), NAN);
    }
    int64_t samples = min64(trips, MOST_SAMPLES);
    for (int64_t i = 0; i < samples; i++) {
        int64_t trip = (int64_t)(((double)i + 0.5) * (double)trips / (double)samples);
        *iv = (Binding){.integer = range.lower + trip * range.step};
        Count body = count_loop(w, loop, axis + 1);
        if (!iv->was_read && i == 0)
            return add_scaled(sum, body, (double)trips);
        sum = add_scaled(sum, body, (double)trips / (double)samples);
    }
    return sum;
}

static Count count_call(Walk *w, const Op *call) {
    const Op *callee = defined_callee(call);
    if (!callee || op_attr(callee, ATTR_FALLBACK)) /* the other arm does the same work */
        return (Count){0};
    for (int i = 0; i < call->operand_count; i++)
        binding_of(w, op_body(callee)->args.at[i])->passed = op_operand(call, i);
    Count count = count_block(w, op_body(callee));
    return callee->regions[0].blocks.count > 1 ? (Count){NAN, NAN} : count;
}

static Count count_regions(Walk *w, const Op *op) {
    Count most = {0};
    for (int i = 0; i < op->region_count; i++) {
        Count arm = op_block(op, i) ? count_block(w, op_block(op, i)) : (Count){0};
        if (op->kind == OP_SCF_WHILE || op->regions[i].blocks.count > 1)
            arm = add_scaled((Count){0}, arm, NAN);
        most.floats = most.floats > arm.floats || isnan(most.floats) ? most.floats : arm.floats;
        most.integers =
            most.integers > arm.integers || isnan(most.integers) ? most.integers : arm.integers;
    }
    return most;
}

/* Arithmetic gives the type that it takes, unlike a cast, a comparison or a selection. */
static Count count_arithmetic(const Op *op) {
    if (!op->operand_count || !op->result_count)
        return (Count){0};
    const Type *type = op_operand(op, 0)->type;
    bool is_arithmetic = op_has(op, LANEWISE) && type == op_result(op, 0)->type;
    if (!is_arithmetic && op->kind != OP_VECTOR_REDUCTION)
        return (Count){0};
    double count = (double)type_element_count(type);
    count *= op->kind == OP_FMA || op->kind == OP_VECTOR_FMA ? 2 : 1;
    const Type *lane = type_lane(type);
    return (Count){type_is_float(lane) ? count : 0,
                   lane->kind == TYPE_INT && lane->width > 1 ? count : 0};
}

static Count count_op(Walk *w, const Op *op) {
    switch (op->kind) {
    case OP_AFFINE_FOR:
    case OP_AFFINE_PARALLEL:
    case OP_SCF_FOR:
        return count_loop(w, op, 0);
    case OP_CALL:
        return count_call(w, op);
    default:
        return op->region_count ? count_regions(w, op) : count_arithmetic(op);
    }
}

static Count count_block(Walk *w, const Block *block) {
    if (w->steps > MOST_STEPS || w->depth >= MOST_DEPTH) {
        w->steps = MOST_STEPS + 1;
        return (Count){NAN, NAN};
    }
    Count sum = {0};
    w->depth++;
    for (const Op *op = block->first; op; op = op->next, w->steps++)
        sum = add_scaled(sum, count_op(w, op), 1);
    w->depth--;
    return sum;
}

static double count_bytes(const Frame *frame) {
    const weft_signature *signature = &frame->function->signature;
    double bytes = 0;
    for (int i = 0; i < signature->argument_count; i++) {
        const weft_value *value = frame->values[i];
        unsigned flags = signature->arguments[i].flags;
        int passes = !!(flags & WEFT_READ) + !!(flags & WEFT_WRITTEN);
        bytes += passes * (double)weft_element_count(value) * (double)weft_type_size(value->type);
    }
    return bytes;
}

/* Lanes that a mask or an edge turns off do no work. The passes ahead of the guard leave them out,
 * as they turn vector code into loops. NULL, for lowering alone, if there is none. */
static const char *passes_to_count_after(const Op *module) {
    static const char *const names[] = {
#define PASS(name, function, stage) name,
#include "passes/pipeline.def"
#undef PASS
    };
    if (!op_collect(module, OP_VECTOR_TRANSFER_READ).count &&
        !op_collect(module, OP_VECTOR_MASKEDLOAD).count)
        return NULL;
    const char *passes = names[0];
    for (int i = 1; strcmp(names[i], "guard") != 0; i++)
        passes = arena_format(module->ctx, "%s,%s", passes, names[i]);
    return passes;
}

static weft_status count_work(const Frame *frame, weft_work *work, weft_error **error) {
    weft_module *module = frame->function->module;
    Compilation c;
    weft_status status = compilation_begin(&c, module, frame->function, &frame->pattern, error);
    if (status)
        return status;
    c.job = (Job){.ctx = c.job.ctx, .target = c.job.target};
    if (run_pipeline(&c.job, c.module, passes_to_count_after(c.module))) {
        Count count = count_regions(&(Walk){.ctx = c.job.ctx}, c.entry);
        *work = (weft_work){isnan(count.floats) ? -1 : round(count.floats),
                            isnan(count.integers) ? -1 : round(count.integers), count_bytes(frame),
                            module->target.threads};
    }
    return compilation_end(&c, error);
}

weft_status weft_count_work(weft_function *function, const weft_value *arguments, int count,
                            weft_work *work, weft_error **error) {
    Frame frame;
    weft_status status = frame_begin(&frame, function, arguments, count, SPECIALIZE_VALUES, error);
    if (status)
        return status;
    status = count_work(&frame, work, error);
    frame_end(&frame);
    return status;
}
