/* passes/prepare/distribute.c: split a loop so that a nest inside it becomes a band with it.
 *
 *   affine.for %j {                          %T = memref.alloca(%n)
 *     %t = memref.alloca()                   affine.for %j { T[%j] = 0 }
 *     t = 0                            =>    affine.for %j { affine.for %k { T[%j] += A[%k, %j] } }
 *     affine.for %k { t += A[%k, %j] }       affine.for %j { C[%j] = f(T[%j]) }
 *     C[%j] = f(t)
 *
 * The statements are first sorted by their dependences. A cut is then legal where no value crosses
 * it and no dependence runs back over it. A temporary that spans it gains an axis, which `shrink`
 * takes away again once the planner has fused the parts. */
#include "passes/prepare/distribute.h"
#include "passes/analysis/dependence.h"
#include "passes/rewrite/edit.h"

enum { SHORT_LOOP = 8, FEW_ROWS = 256, LONG_ROW = 1 << 14, SMALL_BLOCK = 512, MOST_GROUPS = 64 };

static bool is_local(const Access *access) { return value_is(access->memref, OP_MEMREF_ALLOCA); }

bool ignores_a_loop(const Access *access, OpList loops) {
    for (int i = 0; i < loops.count; i++)
        if (!affs_use(access->subscripts, loop_iv(loops.at[i])))
            return true;
    return false;
}

/* True if the loop and one of the band's move a subscript together, as a window's do. */
static bool slides_with(const Access *load, const Op *loop, OpList band) {
    for (int i = 0; !load->is_write && i < load->subscripts.count; i++)
        if (aff_uses(load->subscripts.at[i], loop_iv(loop)) &&
            aff_uses_any(load->subscripts.at[i], band_ivs(band)))
            return true;
    return false;
}

static bool moves_a_store(const Op *loop, AccessList all) {
    for (const Access *a = all.at; a < all.at + all.count; a++)
        if (a->is_write && affs_use(a->subscripts, loop_iv(loop)))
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
 * the one to vectorise, or as one along which, or on the way to which, its operands are reused. */
static bool is_wanted_by(const Nest *nest, Op *loop, int depth, OpList band) {
    OpList with_loop = {0};
    LIST_PUSH(loop->ctx, with_loop, loop);
    LIST_APPEND(loop->ctx, with_loop, band);
    AccessList accesses = collect_accesses(band.at[0]);
    for (Op *op = loop; only_op(op->block) && is_band_loop(op_parent(op)); op = op_parent(op))
        if (moves_a_store(op_parent(op), accesses))
            LIST_PUSH(loop->ctx, with_loop, op_parent(op));
    bool all_reused = true;
    for (const Access *a = accesses.at; a < accesses.at + accesses.count; a++) {
        if (!is_local(a) && a->subscripts.count > 1 && access_stride(a, loop_iv(loop)) == 1)
            return true;
        all_reused &= ignores_a_loop(a, with_loop) || slides_with(a, loop, band);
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
    op = ancestor_in(op_body(body->loop), op);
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
    if (range.min == INT64_MIN)
        return outer;
    LIST_PUSH(loop->ctx, outer.lower, aff_const(range.min));
    for (int i = 0; i < own.lower.count; i++)
        if (aff_is_known_on_entry(own.lower.at[i]))
            LIST_PUSH(loop->ctx, outer.lower, own.lower.at[i]);
    for (int i = 0; i < own.upper.count; i++)
        if (aff_is_known_on_entry(own.upper.at[i]))
            LIST_PUSH(loop->ctx, outer.upper, own.upper.at[i]);
    if (range.max != INT64_MAX)
        LIST_PUSH(loop->ctx, outer.upper, aff_const(range.max + 1));
    return facts_tighten(facts_in(loop->block), outer);
}

/* A loop over blocks is there to keep the temporaries inside it small. */
static bool steps_by_blocks(const Access *access, const Op *loop) {
    for (int i = 0; i < access->subscripts.count; i++)
        if (aff_coeff(access->subscripts.at[i], loop_iv(loop)) > SHORT_LOOP)
            return true;
    return false;
}

static bool is_short_row(const Value *temporary) {
    const Type *type = temporary->type;
    if (type->rank != 1 || type->shape[0] != DYNAMIC)
        return type_element_count(type) != DYNAMIC &&
               type_element_count(type) <= (type->rank > 1 ? SMALL_BLOCK : LONG_ROW);
    const Op *alloca = temporary->op;
    return facts_range(facts_in(alloca->block), aff_of(op_operand(alloca, 0))).max <= LONG_ROW;
}

static bool are_known_on_entry(AffList sides) {
    for (int i = 0; i < sides.count; i++)
        if (!aff_is_known_on_entry(sides.at[i]))
            return false;
    return true;
}

static bool runs_every_time(const Op *op, const Op *loop) {
    for (op = op_parent(op); op != loop; op = op_parent(op))
        if (op->kind != OP_AFFINE_FOR || !facts_trip_count(facts_at(op), loop_bounds(op)).min)
            return false;
    return true;
}

/* Bounds that move may cover far more than the loop ever runs through. True if the array that this
 * access is to must be about as long as they are. */
static bool vouches_for_span(const Access *access, const Op *loop, int64_t copies) {
    Bounds own = loop_bounds(loop);
    bool has_fixed_end = are_known_on_entry(own.upper);
    bool is_reached = runs_every_time(access->op, loop);
    if (copies <= LONG_ROW || (is_reached && has_fixed_end && are_known_on_entry(own.lower)))
        return true;
    Facts facts = facts_in(op_body(loop));
    Aff iv = aff_var(loop_iv(loop)), done = aff_sub(iv, aff_const(facts_range(facts, iv).min));
    for (int i = 0; i < access->subscripts.count; i++) {
        Aff subscript = access->subscripts.at[i];
        if (aff_uses(subscript, loop_iv(loop)) &&
            (copies / 2 <= access->memref->type->shape[i] ||
             (is_reached && has_fixed_end &&
              facts_range(facts, aff_sub(done, subscript)).max <= LONG_ROW)))
            return true;
    }
    return false;
}

/* True if the temporary would become a few short rows, or no larger than one of the program's own
 * arrays. */
static bool is_affordable(const Value *temporary, Op *loop) {
    Facts facts = facts_in(loop->block);
    int64_t copies = facts_trip_count(facts, outer_bounds(loop)).max;
    if (is_short_row(temporary) && copies <= FEW_ROWS)
        return true;
    /* A window that slides would get a copy for every place that it ever reaches. */
    if (temporary->type->rank && facts_trip_count(facts, loop_bounds(loop)).max < copies / 2)
        return false;
    AccessList all = collect_accesses(loop);
    for (const Access *own = all.at; own < all.at + all.count; own++) {
        for (const Access *other = all.at; own->memref == temporary && other < all.at + all.count;
             other++) {
            bool covers = !is_local(other) && other->subscripts.count > own->subscripts.count &&
                          !steps_by_blocks(other, loop);
            for (int i = 0; i < own->loops.count; i++)
                covers &= (i && !affs_use(own->subscripts, loop_iv(own->loops.at[i]))) ||
                          affs_use(other->subscripts, loop_iv(own->loops.at[i]));
            if (covers && vouches_for_span(other, loop, copies))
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

static Aff build_bound(Builder *b, OpKind kind, AffList sides) {
    return sides.count == 1 ? sides.at[0] : aff_of(build_extremum(b, kind, sides));
}

/* Rows too short for vectors give the last axis up to a loop that walks along other arrays. */
static bool takes_last_axis(const Type *temporary, Op *loop) {
    int64_t count = type_element_count(temporary);
    AccessList all = collect_accesses(loop);
    for (const Access *a = all.at; temporary->rank && a < all.at + all.count; a++)
        if (!is_local(a) && access_stride(a, loop_iv(loop)) == 1)
            return count != DYNAMIC && temporary->shape[temporary->rank - 1] < SHORT_LOOP;
    return false;
}

static void expand(Op *alloca, Op *loop) {
    Context *ctx = loop->ctx;
    Value *old = op_result(alloca, 0);
    Bounds bounds = outer_bounds(loop);
    Builder b = builder_before(op_body(op_enclosing(loop, OP_FUNC))->first);
    Aff first = build_bound(&b, OP_AFFINE_MAX, bounds.lower);
    Aff extent = aff_sub(build_bound(&b, OP_AFFINE_MIN, bounds.upper), first);
    int axis = takes_last_axis(old->type, loop) ? old->type->rank : 0;
    IntList shape = {0};
    ValueList sizes = {0}, old_sizes = op_operands(alloca);
    for (int i = 0; i <= old->type->rank; i++)
        LIST_PUSH(ctx, shape,
                  i != axis              ? old->type->shape[i - (i > axis)]
                  : aff_is_const(extent) ? max64(extent.constant, 0)
                                         : DYNAMIC);
    if (!aff_is_const(extent))
        LIST_PUSH(ctx, sizes, build_extremum(&b, OP_AFFINE_MAX, AT(extent, aff_const(0))));
    LIST_APPEND(ctx, sizes, old_sizes);
    b = builder_before(loop);
    Value *wide = build_sized_alloca(&b, type_memref(old->type->element, shape), sizes);
    wide->name = old->name;
    while (old->uses) {
        Op *access = old->uses->op;
        AffList own = AT(aff_sub(aff_var(loop_iv(loop)), first)), inner = op_affs(access);
        redirect_access(access, wide,
                        axis ? affs_joined(ctx, inner, own) : affs_joined(ctx, own, inner));
    }
    op_erase(alloca);
}

/* Puts the statements in this order, and joins those that share a value. */
static void arrange(const Job *job, Body *body, OpList statements) {
    Context *ctx = job->ctx;
    body->statements = statements;
    body->is_joined = NEW_ARRAY(ctx, bool, statements.count + 1);
    for (int i = 0; i < statements.count; i++)
        map_put(ctx, &body->position, statements.at[i], &statements.at[i]);
    for (int i = 0; i < statements.count + body->temporaries.count; i++) {
        bool is_temporary = i >= statements.count;
        const Op *op = is_temporary ? body->temporaries.at[i - statements.count] : statements.at[i];
        int first = is_temporary ? INT32_MAX : i, last = is_temporary ? -1 : i;
        for (int j = 0; j < op->result_count; j++)
            find_span(body, op_result(op, j), &first, &last);
        /* On a GPU each thread keeps its own scalars, which an array would only put in its way. */
        if (!is_temporary || job->target.device != DEVICE_CPU || !can_expand(op, body->loop))
            join(body, first, last);
    }
}

typedef uint64_t GroupSet;
static GroupSet group_bit(int group) { return (GroupSet)1 << group; }

/* Fills in, for each group of statements, those that it waits for, itself included. */
static void find_awaited(const Body *body, DependenceList all, const int *group_of, int count,
                         GroupSet *awaited) {
    for (int g = 0; g < count; g++)
        awaited[g] = group_bit(g);
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        awaited[group_of[position_of(body, d->sink->op)]] |=
            group_bit(group_of[position_of(body, d->source->op)]);
    for (int via = 0; via < count; via++)
        for (int g = 0; g < count; g++)
            awaited[g] |= awaited[g] & group_bit(via) ? awaited[via] : 0;
}

/* True if all that the group waits for, of those `left`, waits for it in turn. */
static bool is_ready(const GroupSet *awaited, int group, GroupSet left) {
    for (int g = 0; g < MOST_GROUPS; g++)
        if ((awaited[group] & left & group_bit(g)) && !(awaited[g] & group_bit(group)))
            return false;
    return left & group_bit(group);
}

/* The order nearest the written one in which dependences run backwards only within a cycle. */
static OpList sorted_statements(const Body *body, DependenceList dependences) {
    Context *ctx = body->loop->ctx;
    int *group_of = NEW_ARRAY(ctx, int, body->statements.count), count = 0;
    for (int i = 0; i < body->statements.count; i++)
        group_of[i] = body->is_joined[i] ? count - 1 : count++;
    if (count >= MOST_GROUPS)
        return body->statements;
    GroupSet awaited[MOST_GROUPS] = {0};
    find_awaited(body, dependences, group_of, count, awaited);
    OpList sorted = {0};
    for (GroupSet left = group_bit(count) - 1; left;) {
        int next = 0;
        while (!is_ready(awaited, next, left))
            next++;
        for (int i = 0; i < body->statements.count; i++)
            if (awaited[next] & left & group_bit(group_of[i]))
                LIST_PUSH(ctx, sorted, body->statements.at[i]);
        left &= ~awaited[next];
    }
    return sorted;
}

static Body read_body(const Job *job, const Nest *nest, Op *loop, int depth) {
    Body body = {.loop = loop};
    OpList statements = {0};
    for (Op *op = op_body(loop)->first; op->next; op = op->next) {
        OpList *list =
            op->kind == OP_MEMREF_ALLOCA && op->results->uses ? &body.temporaries : &statements;
        LIST_PUSH(job->ctx, *list, op);
    }
    DependenceList all = nest->dependences, inside = {0};
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        if (d->level >= depth && !d->commutes && op_contains(loop, d->source->op) &&
            op_contains(loop, d->sink->op))
            LIST_PUSH(job->ctx, inside, *d);
    arrange(job, &body, statements);
    arrange(job, &body, sorted_statements(&body, inside));
    for (const Dependence *d = inside.at; d < inside.at + inside.count; d++)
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

void build_twin(Builder *b, const Op *loop, OpList ops) {
    Op *twin = build_for(b, loop_bounds(loop), 1, NO_VALUES);
    inherit_loop(twin, loop);
    for (int i = 0; i < ops.count; i++)
        op_move_before(ops.at[i], op_body(twin)->last);
    WALK(op, twin)
        for (int i = 0; i < op->operand_count; i++)
            if (op_operand(op, i) == loop_iv(loop))
                op_set_operand(op, i, loop_iv(twin));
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
    for (int part = 0; part < cuts.count; part++)
        build_twin(&b, loop, owned[part]);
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

bool distribute_nest(const Job *job, Op *root) {
    if (!contains_loop(root) || band_is_innermost(band_at(root)) || has_plan(root))
        return false;
    bool changed = job->target.device == DEVICE_CPU && part_crossed_products(root);
    Nest nest = analyze_nest(root);
    return (!nest.obstacle && distribute_in(job, &nest, root, 0)) || changed;
}

bool pass_distribute(const Job *job, Op *func) {
    bool changed = false;
    FOR_EACH_OP(op, op_body(func))
        changed |= !context_out_of_memory(job->ctx) && distribute_nest(job, op);
    return changed;
}
