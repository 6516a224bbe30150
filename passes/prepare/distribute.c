/* passes/prepare/distribute.c: split a loop so that a nest inside it becomes a band with it.
 *
 *   affine.for %j {                          %T = memref.alloca(%n)
 *     %t = memref.alloca()                   affine.for %j { T[%j] = 0 }
 *     t = 0                            =>    affine.for %j { affine.for %k { T[%j] += A[%k, %j] } }
 *     affine.for %k { t += A[%k, %j] }       affine.for %j { C[%j] = f(T[%j]) }
 *     C[%j] = f(t)
 *
 * A cut is legal where no value crosses it and no dependence runs back over it. A temporary that
 * spans it gains an axis, which `shrink` takes away again once the planner has fused the parts. */
#include "passes/analysis/dependence.h"
#include "passes/rewrite/edit.h"

enum { SHORT_LOOP = 8, FEW_ROWS = 256, LONG_ROW = 1 << 16 };

static bool is_local(const Access *access) { return value_is(access->memref, OP_MEMREF_ALLOCA); }

static bool ignores_a_loop(const Access *access, OpList loops) {
    for (int i = 0; i < loops.count; i++)
        if (!affs_use(access->subscripts, loop_iv(loops.at[i])))
            return true;
    return false;
}

static bool is_recurrence(const Nest *nest, OpList band, int depth) {
    int carriers = 0;
    for (int level = depth; level < depth + band.count; level++) {
        bool carries = false;
        for (const Dependence *d = nest->dependences.at;
             !carries && d < nest->dependences.at + nest->dependences.count; d++)
            carries = d->level == level && d->level < d->depth && !d->is_reorderable &&
                      op_contains(band.at[0], d->source->op) &&
                      op_contains(band.at[0], d->sink->op);
        carriers += carries;
    }
    return carriers == band.count;
}

/* Splitting costs another pass over memory, so the band inside must have a use for the loop: as
 * the one to vectorise, or as one along which its operands are reused. */
static bool is_wanted_by(const Nest *nest, Op *loop, int depth, OpList band) {
    OpList with_loop = {0};
    LIST_PUSH(loop->ctx, with_loop, loop);
    LIST_APPEND(loop->ctx, with_loop, band);
    AccessList accesses = collect_accesses(band.at[0]);
    bool all_reused = true;
    for (const Access *a = accesses.at; a < accesses.at + accesses.count; a++) {
        if (!is_local(a) && a->subscripts.count > 1 && access_stride(a, loop_iv(loop)) == 1)
            return true;
        all_reused &= ignores_a_loop(a, with_loop);
    }
    int64_t points = 1;
    for (int i = 0; i < band.count && points < SHORT_LOOP; i++)
        points *= min64(facts_trip_count(facts_in(band.at[i]->block), loop_bounds(band.at[i])).max,
                        SHORT_LOOP);
    return all_reused || points < SHORT_LOOP || is_recurrence(nest, band, depth + 1);
}

typedef struct {
    Op *loop;
    OpList statements; /* the ops of the body, less its temporaries */
    OpList temporaries;
    Map position;    /* from a statement to its slot in the list */
    bool *is_joined; /* statement i must stay with the one before */
} Body;

static int position_of(const Body *body, const Op *op) {
    while (op && op->block != op_body(body->loop))
        op = op_parent(op);
    Op **slot = op ? map_get(&body->position, op) : NULL;
    return slot ? (int)(slot - body->statements.at) : -1;
}

static void join(const Body *body, int first, int last) {
    for (int i = first + 1; first >= 0 && i <= last; i++)
        body->is_joined[i] = true;
}

static void find_span(const Body *body, const Value *value, int *first, int *last) {
    for (const Use *use = value->uses; use; use = use->next) {
        int at = position_of(body, use->op);
        *first = (int)min64(*first, at);
        *last = (int)max64(*last, at);
    }
}

/* Bounds that cover the loop's wherever it stands; a side is empty if there is none. */
static Bounds outer_bounds(const Op *loop) {
    Bounds own = loop_bounds(loop), outer = {0};
    Range range = facts_range(facts_in(op_body(loop)), aff_var(loop_iv(loop)));
    if (range.min != INT64_MIN)
        LIST_PUSH(loop->ctx, outer.lower, aff_const(range.min));
    for (int i = 0; i < own.upper.count; i++)
        if (aff_is_known_on_entry(own.upper.at[i]))
            LIST_PUSH(loop->ctx, outer.upper, own.upper.at[i]);
    if (range.max != INT64_MAX)
        LIST_PUSH(loop->ctx, outer.upper, aff_const(range.max + 1));
    return outer;
}

/* True if the temporary would become a few rows, or no larger than an array of the program's own.
 */
static bool is_affordable(const Value *temporary, Op *loop) {
    if (temporary->type->rank <= 1 &&
        facts_trip_count(facts_in(loop->block), loop_bounds(loop)).max <= FEW_ROWS)
        return true;
    AccessList all = collect_accesses(loop);
    for (const Access *own = all.at; own < all.at + all.count; own++) {
        for (const Access *other = all.at; own->memref == temporary && other < all.at + all.count;
             other++) {
            bool covers = !is_local(other) && other->subscripts.count > own->subscripts.count;
            for (int i = 0; i < own->loops.count; i++)
                covers &= (i && !affs_use(own->subscripts, loop_iv(own->loops.at[i]))) ||
                          affs_use(other->subscripts, loop_iv(own->loops.at[i]));
            if (covers)
                return true;
        }
    }
    return false;
}

static bool can_expand(const Op *alloca, Op *loop) {
    Bounds bounds = outer_bounds(loop);
    for (int i = 0; i < alloca->operand_count; i++)
        if (value_is_inside(op_operand(alloca, i), loop))
            return false;
    return bounds.lower.count && bounds.upper.count && alloca->results->type->rank < MAX_RANK &&
           is_only_subscripted(alloca->results) && is_affordable(alloca->results, loop);
}

/* Upper bounds, known on entry, of a loop over one block of a longer range: that range's length. */
static AffList whole_lengths(const Op *loop) {
    AffList lengths = {0}, upper = loop_bounds(loop).upper;
    const Op *blocks = op_enclosing(loop, OP_AFFINE_FOR);
    if (!blocks || !facts_prove(facts_in(loop->block), aff_var(loop_iv(blocks))))
        return lengths;
    for (int i = 0; i < upper.count; i++) {
        Aff first = aff_replace(upper.at[i], loop_iv(blocks), aff_const(0));
        if (aff_coeff(upper.at[i], loop_iv(blocks)) < 0 && aff_is_known_on_entry(first) &&
            aff_is_linear_in(upper.at[i], loop_iv(blocks)))
            LIST_PUSH(loop->ctx, lengths, first);
    }
    return lengths;
}

/* How many copies of the temporary the loop needs. A long one gets no more than there are trips. */
static Aff count_copies(Builder *top, const Type *temporary, const Op *loop) {
    Bounds bounds = outer_bounds(loop);
    int64_t length = type_element_count(temporary);
    AffList ends = length == DYNAMIC || length > LONG_ROW ? whole_lengths(loop) : (AffList){0};
    LIST_PUSH(top->ctx, ends, bounds.upper.at[0]);
    ends = facts_tighten(facts_in(top->block), (Bounds){{0}, ends}).upper;
    return aff_sub(aff_of(build_extremum(top, OP_AFFINE_MIN, ends)), bounds.lower.at[0]);
}

static void expand(Op *alloca, Op *loop) {
    Context *ctx = loop->ctx;
    Value *old = op_result(alloca, 0);
    Bounds bounds = outer_bounds(loop);
    Builder b = builder_before(op_body(op_enclosing(loop, OP_FUNC))->first);
    Aff extent = count_copies(&b, old->type, loop);
    IntList shape = {0};
    ValueList sizes = {0}, old_sizes = op_operands(alloca);
    LIST_PUSH(ctx, shape, aff_is_const(extent) ? max64(extent.constant, 0) : DYNAMIC);
    LIST_APPEND(ctx, shape, type_shape(old->type));
    if (!aff_is_const(extent))
        LIST_PUSH(ctx, sizes, build_extremum(&b, OP_AFFINE_MAX, AT(extent, aff_const(0))));
    LIST_APPEND(ctx, sizes, old_sizes);
    b = builder_before(loop);
    Value *wide = build_sized_alloca(&b, type_memref(old->type->element, shape), sizes);
    wide->name = old->name;
    while (old->uses) {
        Op *access = old->uses->op;
        AffList subscripts = {0}, inner = op_affs(access);
        LIST_PUSH(ctx, subscripts, aff_sub(aff_var(loop_iv(loop)), bounds.lower.at[0]));
        LIST_APPEND(ctx, subscripts, inner);
        redirect_access(access, wide, subscripts);
    }
    op_erase(alloca);
}

static Body read_body(const Job *job, const Nest *nest, Op *loop, int depth) {
    Context *ctx = loop->ctx;
    Body body = {.loop = loop};
    for (Op *op = op_body(loop)->first; op->next; op = op->next) {
        OpList *list = op->kind == OP_MEMREF_ALLOCA && op->results->uses ? &body.temporaries
                                                                         : &body.statements;
        LIST_PUSH(ctx, *list, op);
    }
    body.is_joined = NEW_ARRAY(ctx, bool, body.statements.count + 1);
    for (int i = 0; i < body.statements.count; i++)
        map_put(ctx, &body.position, body.statements.at[i], &body.statements.at[i]);
    for (int i = 0; i < body.statements.count + body.temporaries.count; i++) {
        bool is_temporary = i >= body.statements.count;
        const Op *op =
            is_temporary ? body.temporaries.at[i - body.statements.count] : body.statements.at[i];
        int first = is_temporary ? INT32_MAX : i, last = is_temporary ? -1 : i;
        for (int j = 0; j < op->result_count; j++)
            find_span(&body, op_result(op, j), &first, &last);
        /* On a GPU each thread keeps its own scalars, which an array would only put in its way. */
        if (!is_temporary || job->target.device != DEVICE_CPU || !can_expand(op, loop))
            join(&body, first, last);
    }
    for (const Dependence *d = nest->dependences.at;
         d < nest->dependences.at + nest->dependences.count; d++)
        if (d->level >= depth)
            join(&body, position_of(&body, d->sink->op), position_of(&body, d->source->op));
    return body;
}

/* Where each part starts: on both sides of every band that can stand alone and wants to. */
static IntList choose_cuts(const Nest *nest, const Body *body, int depth) {
    int nests = 0;
    for (int i = 0; i < body->statements.count; i++)
        nests += body->statements.at[i]->kind == OP_AFFINE_FOR;
    bool is_wanted = false;
    IntList cuts = {0};
    LIST_PUSH(body->loop->ctx, cuts, 0);
    for (int i = 0; i < body->statements.count; i++) {
        OpList band = band_at(body->statements.at[i]);
        if (!band_is_innermost(band) || body->is_joined[i] || body->is_joined[i + 1])
            continue;
        is_wanted = is_wanted || nests == 1 || is_wanted_by(nest, body->loop, depth, band);
        for (int cut = i; cut <= i + 1; cut++)
            if (cut > LIST_LAST(cuts) && cut < body->statements.count)
                LIST_PUSH(body->loop->ctx, cuts, cut);
    }
    return is_wanted ? cuts : (IntList){0};
}

static void split(const Body *body, IntList cuts) {
    Op *loop = body->loop;
    int *part_of = NEW_ARRAY(loop->ctx, int, body->statements.count);
    for (int i = 1; i < body->statements.count; i++)
        part_of[i] = part_of[i - 1] + (int_position(cuts, i) >= 0);
    OpList *owned = NEW_ARRAY(loop->ctx, OpList, cuts.count);
    for (int i = 0; i < body->temporaries.count; i++) {
        Op *alloca = body->temporaries.at[i];
        int first = INT32_MAX, last = -1;
        find_span(body, alloca->results, &first, &last);
        if (part_of[first] == part_of[last])
            LIST_PUSH(loop->ctx, owned[part_of[first]], alloca);
        else
            expand(alloca, loop);
    }
    for (int i = 0; i < body->statements.count; i++)
        LIST_PUSH(loop->ctx, owned[part_of[i]], body->statements.at[i]);
    Builder b = builder_before(loop);
    for (int part = 0; part < cuts.count; part++) {
        Op *twin = build_for(&b, loop_bounds(loop), 1, NO_VALUES);
        inherit_loop(twin, loop);
        for (int i = 0; i < owned[part].count; i++)
            op_move_before(owned[part].at[i], op_body(twin)->last);
        WALK(op, twin)
            for (int i = 0; i < op->operand_count; i++)
                if (op_operand(op, i) == loop_iv(loop))
                    op_set_operand(op, i, loop_iv(twin));
    }
    op_erase(loop);
}

/* Inner loops go first. Accesses are only moved, so the nest's dependences hold throughout. */
static bool distribute_in(const Job *job, const Nest *nest, Op *op, int depth) {
    bool changed = false, is_loop = op->kind == OP_AFFINE_FOR;
    for (int r = 0; r < op->region_count && op_block(op, r); r++)
        FOR_EACH_OP(inner, op_block(op, r))
            changed |= distribute_in(job, nest, inner, depth + is_loop);
    if (!is_band_loop(op) || only_op(op_body(op)) || !contains_loop(op))
        return changed;
    Body body = read_body(job, nest, op, depth);
    IntList cuts = choose_cuts(nest, &body, depth);
    if (cuts.count > 1)
        split(&body, cuts);
    return changed || cuts.count > 1;
}

bool pass_distribute(const Job *job, Op *func) {
    bool changed = false;
    FOR_EACH_OP(op, op_body(func)) {
        if (!op_attr(func, ATTR_IN_BOUNDS) || context_out_of_memory(job->ctx))
            break;
        if (!contains_loop(op) || band_is_innermost(band_at(op)) || has_plan(op))
            continue;
        Nest nest = analyze_nest(op);
        changed |= !nest.obstacle && distribute_in(job, &nest, op, 0);
    }
    return changed;
}
