/* passes/prepare/collapse.c: make one long loop of two short ones that are contiguous together.
 *
 *   affine.for %i = 0 to 100 {            %flat = memref.collapse_shape %A [[0, 1]]
 *     affine.for %j = 0 to 3 {      =>    affine.for %j = 0 to 300 {
 *       use(%A[%i, %j])                     use(%flat[%j])
 *
 * Vectors and register tiles then meet one edge instead of many. The loops must be neighbours, or
 * both be free to move. A band's prologue and epilogue are collapsed with it, to stay its match. */
#include "passes/analysis/fusion.h"
#include "passes/plan/model.h"
#include "passes/rewrite/edit.h"

enum { LONG_ENOUGH = 256, WHOLE_STEPS = 32, MOST_MEMBERS = 3 };

/* A band, and for each loop of the group's host, its own twin or NULL. */
typedef struct {
    Op *first;
    Op *twins[MOST_AXES];
} Member;

typedef struct {
    Member members[MOST_MEMBERS];
    int count;
} Group;

static int64_t constant_extent(const Op *loop) {
    Bounds bounds = loop_bounds(loop);
    return bounds_are_constant(bounds) && aff_is(bounds.lower.at[0], 0)
               ? bounds.upper.at[0].constant
               : 0;
}

static bool is_only_a_subscript(const Value *iv) {
    for (const Use *use = iv->uses; use; use = use->next)
        if (!is_unchecked_access(use->op) ||
            (use->op->kind == OP_AFFINE_STORE && use == use->op->operands))
            return false;
    return true;
}

/* A view would keep a temporary that only these bands use from shrinking. */
static bool is_groups_own(const Group *group, const Value *memref) {
    bool is_own = memref->op && op_has(memref->op, ALLOCATES);
    for (const Use *use = memref->uses; is_own && use; use = use->next) {
        is_own = use->op->kind == OP_MEMREF_DEALLOC;
        for (int i = 0; i < group->count; i++)
            is_own |= op_contains(group->members[i].first, use->op);
    }
    return is_own;
}

/* The axes of an array that must become one. */
typedef struct {
    int first, last;
} Span;

/* Widens each array's span for one member; false if the two loops do not move as one. */
static bool find_spans(const Group *group, const Member *m, int outer, int inner, Map *spans) {
    Context *ctx = m->first->ctx;
    if (!m->twins[outer] || !m->twins[inner])
        return !m->twins[outer] && !m->twins[inner];
    const Value *p = loop_iv(m->twins[outer]), *q = loop_iv(m->twins[inner]);
    AccessList all = collect_accesses(m->first);
    for (const Access *a = all.at; a < all.at + all.count; a++) {
        int64_t big = access_stride(a, p), small = access_stride(a, q);
        if (!is_unchecked_access(a->op) || big == DYNAMIC || small == DYNAMIC ||
            (double)big != (double)small * (double)constant_extent(m->twins[inner]))
            return false;
        for (int axis = 0; axis < a->subscripts.count; axis++) {
            if (!aff_uses(a->subscripts.at[axis], p) && !aff_uses(a->subscripts.at[axis], q))
                continue;
            const Span *old = map_get(spans, a->memref);
            Span span = {old && old->first < axis ? old->first : axis,
                         old && old->last > axis ? old->last : axis};
            map_put(ctx, spans, a->memref, arena_copy(ctx, &span, sizeof span));
            const Type *type = a->memref->type;
            if (span.first < span.last &&
                (!type_has_identity_layout(type) || type_element_count(type) == DYNAMIC ||
                 value_block(a->memref) != m->first->block ||
                 is_groups_own(group, memref_root(a->memref))))
                return false;
        }
    }
    return is_only_a_subscript(p) && is_only_a_subscript(q);
}

static Value *build_view(Op *before, Value *memref, Span span) {
    Context *ctx = before->ctx;
    AttrList groups = {0}, members = {0};
    IntList shape = {0};
    for (int axis = 0; axis < memref->type->rank; axis++) {
        LIST_PUSH(ctx, members, attr_i64(ctx, axis));
        if (axis <= span.first || axis > span.last)
            LIST_PUSH(ctx, shape, 1);
        LIST_LAST(shape) *= memref->type->shape[axis];
        if (axis < span.first || axis >= span.last) {
            LIST_PUSH(ctx, groups, attr_array(ctx, members));
            members.count = 0;
        }
    }
    Type flat = *memref->type;
    flat.rank = shape.count;
    flat.shape = shape.at;
    Builder b = builder_before(before);
    Value *view =
        build_value(&b, OP_MEMREF_COLLAPSE_SHAPE, VALUES(memref), type_intern(ctx, &flat));
    op_set_attr(view->op, "reassociation", attr_array(ctx, groups));
    view->name = memref->name;
    return view;
}

static void view_arrays(const Group *group, const Map *spans) {
    Op *start = group->members[0].first;
    Context *ctx = start->ctx;
    for (int i = 1; i < group->count; i++) {
        if (neighbour_of(group->members[0].first, -1) == group->members[i].first)
            start = group->members[i].first;
    }
    for (int i = 0; i < group->count; i++) /* the views go in front, so their arrays must too */
        if (group->members[i].first != start)
            clear_gap(start, group->members[i].first);
    Map views = {0};
    for (int i = 0; i < group->count; i++) {
        AccessList all = collect_accesses(group->members[i].first);
        for (const Access *a = all.at; a < all.at + all.count; a++) {
            const Span *span = map_get(spans, a->memref);
            /* A checked access is in neither loop, and must go on being checked along each axis. */
            if (!span || span->first == span->last || !is_unchecked_access(a->op))
                continue;
            if (!map_get(&views, a->memref))
                map_put(ctx, &views, a->memref, build_view(start, a->memref, *span));
            AffList flat = {0};
            for (int axis = 0; axis < a->subscripts.count; axis++) {
                if (axis <= span->first || axis > span->last)
                    LIST_PUSH(ctx, flat, aff_const(0));
                LIST_LAST(flat) = aff_add(aff_scale(LIST_LAST(flat), a->memref->type->shape[axis]),
                                          a->subscripts.at[axis]);
            }
            redirect_access(a->op, map_get(&views, a->memref), flat);
        }
    }
}

/* The inner loop takes over the outer's iterations. */
static void join_loops(Member *m, int outer, int inner) {
    Op *gone = m->twins[outer], *kept = m->twins[inner];
    if (!gone)
        return;
    Aff extent = aff_const(constant_extent(gone) * constant_extent(kept));
    loop_set_bounds(kept, bounds_between(kept->ctx, aff_const(0), extent));
    substitute(loop_iv(gone), aff_const(0));
    if (loop_iv(gone)->name && loop_iv(kept)->name)
        loop_iv(kept)->name =
            arena_format(kept->ctx, "%s_%s", loop_iv(gone)->name, loop_iv(kept)->name);
    m->first = m->first == gone ? op_body(gone)->first : m->first;
    inline_block(gone, op_body(gone));
}

static bool may_join(const Model *model, int outer, int inner) {
    int64_t rows = constant_extent(model->axes[outer].loop),
            row = constant_extent(model->axes[inner].loop);
    if (outer == inner || rows < 2 || rows > INT32_MAX || row < 2)
        return false;
    /* A long row is still worth joining for its ragged end, unless a tile may want the axis. */
    bool has_tile = model->reduced && model->reduced != model->all;
    if (row >= LONG_ENOUGH && (has_tile || row % WHOLE_STEPS == 0))
        return false;
    bool is_free = true;
    for (int i = 0; i < model->nest->dependences.count; i++)
        is_free &= model->nest->dependences.at[i].is_reorderable;
    return inner == outer + 1 || is_free ||
           (model->axes[outer].is_parallel && model->axes[inner].is_parallel);
}

static Group find_group(OpList host) {
    Group group = {.members[0].first = host.at[0], .count = 1};
    for (int i = 0; i < host.count; i++)
        group.members[0].twins[i] = host.at[i];
    for (int direction = -1; direction <= 1; direction += 2) {
        OpList guest = band_at(neighbour_of(host.at[0], direction));
        IntList depths = guest.count < host.count ? match_loops(host, guest) : (IntList){0};
        for (int i = 0; i < depths.count; i++)
            group.members[group.count].twins[depths.at[i]] = guest.at[i];
        if (depths.count)
            group.members[group.count++].first = guest.at[0];
    }
    return group;
}

/* Joins one pair of loops, if there is one. */
static bool collapse_pair(const Job *job, Group *group) {
    OpList host = band_at(group->members[0].first);
    Nest nest = analyze_nest(host.at[0]);
    Model model = nest.obstacle ? (Model){0} : build_model(job, &nest, host, 0);
    for (int pair = model.axis_count * model.axis_count - 1; pair >= 0; pair--) {
        int outer = pair % host.count, inner = pair / host.count;
        Map spans = {0};
        bool fits = may_join(&model, outer, inner);
        for (int i = 0; fits && i < group->count; i++)
            fits = find_spans(group, &group->members[i], outer, inner, &spans);
        if (!fits)
            continue;
        view_arrays(group, &spans);
        for (int i = 0; i < group->count; i++)
            join_loops(&group->members[i], outer, inner);
        return true;
    }
    return false;
}

bool pass_collapse(const Job *job, Op *func) {
    LIST(OpList) bands = {0};
    FOR_EACH_OP(op, op_body(func))
        if (band_is_innermost(band_at(op)) && !has_plan(op))
            LIST_PUSH(job->ctx, bands, band_at(op));
    bool changed = false;
    Map done = {0}; /* the bands that went with a deeper one */
    for (int depth = MOST_AXES; depth > 1; depth--) {
        for (int i = 0; i < bands.count; i++) {
            if (bands.at[i].count != depth || map_get(&done, bands.at[i].at[0]))
                continue;
            Group group = find_group(bands.at[i]);
            for (int m = 0; m < group.count; m++)
                map_put(job->ctx, &done, group.members[m].first, group.members[m].first);
            for (; collapse_pair(job, &group); changed = true)
                group = find_group(band_at(group.members[0].first));
        }
    }
    return changed;
}
