/* passes/rewrite/unroll.c: run several iterations of a loop at once, sharing the loops inside.
 *
 *   affine.for %i = 0 to 8 {                affine.for %i = 0 to 8 step 2 {
 *     affine.for %k { f(%i, %k) }     =>      affine.for %k { f(%i, %k); f(%i + 1, %k) }
 *   } {weft.unroll = 2}                     }
 *
 * Between loops the copies follow one another whole. The planner has checked that the iterations
 * may be interleaved. With weft.repeat, or in a loop that carries values, nothing is shared. */
#include "passes/rewrite/chunks.h"

enum { MOST_COPIES = 64 };

/* One iteration of the unrolled loop. */
typedef struct {
    Map values;
    Bounds bounds;     /* of the inner loop at hand, as this copy sees them */
    ValueList carried; /* by that loop */
} Copy;
typedef LIST(Copy *) CopyList;

static void jam_block(Builder *b, const Block *block, CopyList copies);

static void clone_composed(Builder *b, const Op *op, Map *values) {
    Op *clone = build_clone(b, op, values);
    for (Op *inner = clone; inner; inner = op_walk_next(inner, clone))
        op_compose_affs(inner);
}

static ValueList values_mapped(Context *ctx, ValueList values, const Map *copies) {
    ValueList mapped = {0};
    for (int i = 0; i < values.count; i++)
        LIST_PUSH(ctx, mapped, value_mapped(copies, values.at[i]));
    return mapped;
}

static void bind_values(Context *ctx, Map *map, ValueList originals, Value **copies) {
    for (int i = 0; i < originals.count; i++)
        map_put(ctx, map, originals.at[i], copies[i]);
}

/* Runs part of an inner loop's range for some of the copies together. */
static void jam_range(Builder *b, const Op *loop, Bounds bounds, CopyList copies) {
    Context *ctx = b->ctx;
    Facts facts = facts_in(b->block);
    if (!copies.count || facts_refute(facts, bounds_nonempty(ctx, bounds)))
        return;
    ValueList inits = {0}, yielded = {0};
    for (int c = 0; c < copies.count; c++)
        LIST_APPEND(ctx, inits, copies.at[c]->carried);
    Op *shared = build_for(b, facts_tighten(facts, bounds), loop_step(loop), inits);
    inherit_loop(shared, loop);
    int width = loop->result_count;
    for (int c = 0; c < copies.count; c++) {
        map_put(ctx, &copies.at[c]->values, loop_iv(loop), loop_iv(shared));
        bind_values(ctx, &copies.at[c]->values, loop_carried(loop),
                    loop_carried(shared).at + (ptrdiff_t)c * width);
    }
    Bounds *saved = NEW_ARRAY(ctx, Bounds, copies.count);
    for (int c = 0; c < copies.count; c++)
        saved[c] = copies.at[c]->bounds;
    Builder inner = builder_in(op_body(shared));
    jam_block(&inner, op_body(loop), copies);
    for (int c = 0; c < copies.count; c++) {
        Copy *copy = copies.at[c];
        ValueList own = values_mapped(ctx, op_operands(op_body(loop)->last), &copy->values);
        LIST_APPEND(ctx, yielded, own);
        copy->bounds = saved[c];
        copy->carried = (ValueList){0};
        for (int i = 0; i < width; i++)
            LIST_PUSH(ctx, copy->carried, op_result(shared, c * width + i));
    }
    block_set_yield(op_body(shared), yielded);
}

/* With constant bounds, each stretch is shared by just the copies that cover it. */
static void jam_stretches(Builder *b, const Op *loop, CopyList copies) {
    for (int64_t from = INT64_MIN; from != INT64_MAX;) {
        int64_t to = INT64_MAX;
        CopyList active = {0};
        for (int c = 0; c < copies.count; c++) {
            Bounds own = copies.at[c]->bounds;
            int64_t lower = own.lower.at[0].constant, upper = own.upper.at[0].constant;
            to = min64(to, lower > from ? lower : upper > from ? upper : to);
            if (lower <= from && from < upper)
                LIST_PUSH(b->ctx, active, copies.at[c]);
        }
        jam_range(b, loop, bounds_between(b->ctx, aff_const(from), aff_const(to)), active);
        from = to;
    }
}

/* Of one side's bounds, the single one that differs among the copies, at its tightest (`sign` is
 * 1 for lower bounds, -1 for upper). False if there are several, or no copy's is the tightest. */
static bool find_tightest(Facts facts, AffList written, CopyList copies, int sign,
                          AffList *tightest) {
    for (int i = 0; i < written.count; i++) {
        AffList own = {0};
        for (int c = 0; c < copies.count; c++)
            LIST_PUSH(facts.ctx, own,
                      affs_mapped(facts.ctx, AT(written.at[i]), &copies.at[c]->values).at[0]);
        bool is_common = true;
        for (int c = 1; c < own.count; c++)
            is_common &= aff_equal(own.at[0], own.at[c]);
        if (is_common)
            continue;
        Bounds binding = facts_tighten(facts, sign > 0 ? (Bounds){own, {0}} : (Bounds){{0}, own});
        own = sign > 0 ? binding.lower : binding.upper;
        LIST_APPEND(facts.ctx, *tightest, own);
    }
    return tightest->count <= 1;
}

/* Where the range slides with the copy, all share the middle, and each runs its own ends. */
static bool jam_middle(Builder *b, const Op *loop, CopyList copies) {
    Context *ctx = b->ctx;
    Bounds written = loop_bounds(loop), middle = {0};
    Bounds first = bounds_mapped(ctx, written, &copies.at[0]->values);
    Facts facts = facts_in(b->block);
    if (!find_tightest(facts, written.lower, copies, 1, &middle.lower) ||
        !find_tightest(facts, written.upper, copies, -1, &middle.upper))
        return false;
    for (int c = 0; middle.lower.count && c < copies.count; c++) {
        Bounds own = copies.at[c]->bounds;
        jam_range(b, loop, (Bounds){own.lower, affs_joined(ctx, own.upper, middle.lower)},
                  (CopyList){&copies.at[c], 1, 0});
    }
    jam_range(b, loop,
              (Bounds){affs_joined(ctx, first.lower, middle.lower),
                       affs_joined(ctx, first.upper, middle.upper)},
              copies);
    for (int c = 0; middle.upper.count && c < copies.count; c++) {
        Bounds own = copies.at[c]->bounds;
        AffList past_middle = affs_joined(ctx, middle.lower, middle.upper);
        jam_range(b, loop, (Bounds){affs_joined(ctx, own.lower, past_middle), own.upper},
                  (CopyList){&copies.at[c], 1, 0});
    }
    return true;
}

static void jam_loop(Builder *b, const Op *loop, CopyList copies) {
    Context *ctx = b->ctx;
    Facts facts = facts_in(b->block);
    bool all_equal = true, all_constant = true, is_dense = loop_step(loop) == 1;
    for (int c = 0; c < copies.count; c++) {
        Copy *copy = copies.at[c];
        copy->bounds = facts_tighten(facts, bounds_mapped(ctx, loop_bounds(loop), &copy->values));
        copy->carried = values_mapped(ctx, loop_inits(loop), &copy->values);
        all_equal &= affs_equal(copy->bounds.lower, copies.at[0]->bounds.lower) &&
                     affs_equal(copy->bounds.upper, copies.at[0]->bounds.upper);
        all_constant &= bounds_are_constant(copy->bounds);
    }
    if (all_equal)
        jam_range(b, loop, copies.at[0]->bounds, copies);
    else if (all_constant && is_dense)
        jam_stretches(b, loop, copies);
    else if (!is_dense || !jam_middle(b, loop, copies))
        for (int c = 0; c < copies.count; c++)
            jam_range(b, loop, copies.at[c]->bounds, (CopyList){&copies.at[c], 1, 0});
    for (int c = 0; c < copies.count; c++)
        bind_values(ctx, &copies.at[c]->values, op_results(loop), copies.at[c]->carried.at);
}

/* Takes one side of a test around loops, or with `side` -1 leaves each copy its own test. */
static ValueList jam_side(Builder *b, const Op *test, int side, CopyList copies) {
    ValueList results = {0};
    const Block *block = side < 0 ? NULL : op_block(test, side);
    if (block)
        jam_block(b, block, copies);
    for (int c = 0; c < copies.count && (block || side < 0); c++) {
        if (side < 0)
            clone_composed(b, test, &copies.at[c]->values);
        ValueList own = values_mapped(b->ctx, block ? op_operands(block->last) : op_results(test),
                                      &copies.at[c]->values);
        LIST_APPEND(b->ctx, results, own);
    }
    return results;
}

/* The copies share the loops under a test whenever they all pass it. */
static void jam_if(Builder *b, const Op *test, CopyList copies) {
    Context *ctx = b->ctx;
    Facts facts = facts_in(b->block);
    AffList all = {0}, first = {0};
    TypeList types = {0}, own_types = value_types(ctx, op_results(test));
    bool is_uniform = true;
    for (int c = 0; c < copies.count; c++) {
        AffList own =
            facts_unproved(facts, affs_mapped(ctx, if_conditions(test), &copies.at[c]->values));
        first = c ? first : own;
        is_uniform &= affs_equal(own, first);
        LIST_APPEND(ctx, all, own);
        LIST_APPEND(ctx, types, own_types);
    }
    Op *shared = build_if(b, facts_unproved(facts, all), types, op_block(test, 1) || !is_uniform);
    for (int side = 0; side < 2 && op_block(shared, side); side++) {
        Builder inner = builder_in(op_block(shared, side));
        block_set_yield(op_block(shared, side),
                        jam_side(&inner, test, side && !is_uniform ? -1 : side, copies));
    }
    for (int i = 0; i < types.count; i++)
        map_put(ctx, &copies.at[i / test->result_count]->values,
                op_result(test, i % test->result_count), op_result(shared, i));
}

static bool is_shared(const Op *op) {
    return op->kind == OP_AFFINE_FOR || (op->kind == OP_AFFINE_IF && contains_loop(op));
}

static void jam_block(Builder *b, const Block *block, CopyList copies) {
    for (const Op *from = block->first; from != block->last;) {
        const Op *to = from;
        while (to != block->last && !is_shared(to))
            to = to->next;
        for (int c = 0; c < copies.count; c++)
            for (const Op *op = from; op != to; op = op->next)
                clone_composed(b, op, &copies.at[c]->values);
        if (to == block->last)
            break;
        (to->kind == OP_AFFINE_FOR ? jam_loop : jam_if)(b, to, copies);
        from = to->next;
    }
}

static CopyList make_copies(Builder *b, const Op *loop, Aff start, int64_t count) {
    CopyList copies = {0};
    for (int c = 0; c < count; c++) {
        Copy *copy = NEW(b->ctx, Copy);
        map_put(b->ctx, &copy->values, loop_iv(loop), build_index(b, aff_plus(start, c)));
        LIST_PUSH(b->ctx, copies, copy);
    }
    return copies;
}

static ValueList jam_exactly(Chunker *chunker, Builder *b, Aff start, int64_t count,
                             ValueList carried) {
    jam_block(b, op_body(chunker->loop), make_copies(b, chunker->loop, start, count));
    return carried;
}

static ValueList repeat_exactly(Chunker *chunker, Builder *b, Aff start, int64_t count,
                                ValueList carried) {
    const Op *loop = chunker->loop;
    CopyList copies = make_copies(b, loop, start, count);
    for (int c = 0; c < count; c++) {
        bind_values(b->ctx, &copies.at[c]->values, loop_carried(loop), carried.at);
        jam_block(b, op_body(loop), (CopyList){&copies.at[c], 1, 0});
        carried = values_mapped(b->ctx, op_operands(op_body(loop)->last), &copies.at[c]->values);
    }
    return carried;
}

/* Where copies share loops, an edge of unknown length takes ever smaller powers of two. */
static ValueList unroll_fewer(Chunker *chunker, Builder *b, Bounds rest, int64_t size,
                              ValueList carried) {
    int64_t smaller = 1;
    while (chunker->exactly == jam_exactly && contains_loop(chunker->loop) && 2 * smaller < size)
        smaller *= 2;
    return build_chunks(chunker, b, rest, smaller, carried);
}

static bool unroll(Op *loop) {
    bool shares = op_attr(loop, PLAN_UNROLL);
    IntList factor = take_ints(loop, shares ? PLAN_UNROLL : PLAN_REPEAT, 1, MOST_COPIES);
    if (factor.count != 1 || loop->kind != OP_AFFINE_FOR || loop_step(loop) != 1)
        return false;
    Builder b = builder_before(loop);
    Chunker chunker = {shares && !loop->result_count ? jam_exactly : repeat_exactly, unroll_fewer,
                       loop};
    op_replace(loop, build_chunks(&chunker, &b, loop_bounds(loop), factor.at[0], loop_inits(loop)));
    return true;
}

/* Outer loops go first: what they copy is then unrolled knowing where each copy stands. */
static bool unroll_in(const Op *parent) {
    bool changed = false;
    for (int r = 0; r < parent->region_count; r++) {
        const Block *block = op_block(parent, r);
        for (Op *op = block ? block->first : NULL; op && !context_out_of_memory(op->ctx);) {
            const Op *previous = op->prev;
            if ((op_attr(op, PLAN_UNROLL) || op_attr(op, PLAN_REPEAT)) && unroll(op)) {
                op = previous ? previous->next : block->first;
                changed = true;
            } else {
                changed |= unroll_in(op);
                op = op->next;
            }
        }
    }
    return changed;
}

bool pass_unroll(const Job *job, Op *func) {
    (void)job;
    return unroll_in(func);
}
