/* passes/prepare/winograd.c: compute a 3x3 convolution with a quarter of the multiplications, by
 * Winograd's F(4x4, 3x3) (Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks").
 *
 *   U[p] = transform(3x3 weights)         for each of 36 points p
 *   V[p] = transform(6x6 of the image)
 *   M[p, tile, f] = sum over c of V[p, tile, c] * U[p, c, f]     left to the planner
 *   4x4 of the output += transform(M)
 *
 * The smaller of U and V is made whole, and the other a block at a time, so that a block goes from
 * transform to product to output while it is in cache. It rounds differently, so needs --fp=fast.
 */
#include "passes/analysis/convolution.h"
#include "passes/plan/model.h"
#include "passes/rewrite/edit.h"

#include <math.h>
#include <string.h>

enum { WINDOW = 3, OUTPUT = 4, INPUT = 6, POINTS = INPUT * INPUT };
enum { TILES_PER_BLOCK = 24, LARGEST_RESIDENT_BYTES = 1 << 28 };
enum { NARROWEST_BLOCK = 128 }; /* in bytes: the filters that repay reading every tile again */

typedef struct {
    const Job *job;
    Convolution conv;
    Aff extents[CONV_ROLES];
    int64_t guesses[CONV_ROLES];
    Aff tiles_across, tiles_down, tiles, panels;
    int64_t lanes, panel; /* filters are laid out in panels as wide as a register tile */
    const Type *element;
} Winograd;

/* Part of the tiles, or of the panels: at most `room` of them from `first`, and none from `end`. */
typedef struct {
    Aff first, room, end;
    Value *buffer; /* their transform */
} Span;

static Value *scaled(Builder *b, double factor, Value *x) {
    return build_binary(b, OP_MULF, build_float(b, x->type, factor), x);
}

static Value *multiply_add(const Winograd *w, Builder *b, Value *x, Value *y, Value *addend) {
    return w->job->target.has_fma
               ? build_value(b, OP_FMA, VALUES(x, y, addend), x->type)
               : build_binary(b, OP_ADDF, addend, build_binary(b, OP_MULF, x, y));
}

/* factor * x + y */
static Value *axpy(const Winograd *w, Builder *b, double factor, Value *x, Value *y) {
    if (factor == 1 || factor == -1)
        return build_binary(b, factor > 0 ? OP_ADDF : OP_SUBF, y, x);
    return multiply_add(w, b, build_float(b, x->type, factor), x, y);
}

typedef void Transform(const Winograd *w, Builder *b, Value *const *in, Value **out);

static void transform_weights(const Winograd *w, Builder *b, Value *const *g, Value **u) {
    Value *ends = scaled(b, -1.0 / 6, axpy(w, b, 1, g[0], g[2]));
    Value *even = axpy(w, b, 1.0 / 24, g[0], scaled(b, 1.0 / 6, g[2]));
    u[0] = scaled(b, 1.0 / 4, g[0]);
    u[1] = axpy(w, b, -1.0 / 6, g[1], ends);
    u[2] = axpy(w, b, 1.0 / 6, g[1], ends);
    u[3] = axpy(w, b, 1.0 / 12, g[1], even);
    u[4] = axpy(w, b, -1.0 / 12, g[1], even);
    u[5] = g[2];
}

static void transform_image(const Winograd *w, Builder *b, Value *const *d, Value **v) {
    Value *even4 = axpy(w, b, -4, d[2], d[4]), *odd4 = axpy(w, b, -4, d[1], d[3]);
    Value *even1 = axpy(w, b, -1, d[2], d[4]), *odd1 = axpy(w, b, -1, d[1], d[3]);
    v[0] = axpy(w, b, 4, d[0], axpy(w, b, -5, d[2], d[4]));
    v[1] = axpy(w, b, 1, odd4, even4);
    v[2] = axpy(w, b, -1, odd4, even4);
    v[3] = axpy(w, b, 2, odd1, even1);
    v[4] = axpy(w, b, -2, odd1, even1);
    v[5] = axpy(w, b, 4, d[1], axpy(w, b, -5, d[3], d[5]));
}

static void transform_products(const Winograd *w, Builder *b, Value *const *m, Value **y) {
    Value *sum1 = axpy(w, b, 1, m[2], m[1]), *gap1 = axpy(w, b, -1, m[2], m[1]);
    Value *sum2 = axpy(w, b, 1, m[4], m[3]), *gap2 = axpy(w, b, -1, m[4], m[3]);
    y[0] = axpy(w, b, 1, sum2, axpy(w, b, 1, sum1, m[0]));
    y[1] = axpy(w, b, 2, gap2, gap1);
    y[2] = axpy(w, b, 4, sum2, sum1);
    y[3] = axpy(w, b, 8, gap2, axpy(w, b, 1, gap1, m[5]));
}

/* A square of elements in memory, each of which exists only where its conditions hold. */
typedef struct {
    int side;
    Value *memref;
    AffList subscripts[INPUT][INPUT], conditions[INPUT][INPUT];
} Patch;

static Value *load_or_zero(Builder *b, const Patch *patch, int y, int x) {
    AffList open = facts_unproved(facts_in(b->block), patch->conditions[y][x]);
    return build_load_if(b, open, patch->memref, patch->subscripts[y][x],
                         attr_zero(patch->memref->type->element));
}

/* Applies the transform down the columns, then along the rows. */
static void transform_patch(const Winograd *w, Builder *b, Transform *transform, const Patch *from,
                            const Patch *to, bool accumulates) {
    Value *half[INPUT][INPUT], *line[INPUT], *result[INPUT];
    for (int x = 0; x < from->side; x++) {
        for (int y = 0; y < from->side; y++)
            line[y] = load_or_zero(b, from, y, x);
        transform(w, b, line, result);
        for (int y = 0; y < to->side; y++)
            half[y][x] = result[y];
    }
    for (int y = 0; y < to->side; y++) {
        transform(w, b, half[y], result);
        for (int x = 0; x < to->side; x++) {
            Builder at = *b;
            AffList open = facts_unproved(facts_in(b->block), to->conditions[y][x]);
            if (open.count)
                builder_enter(&at, op_body(build_if(b, open, NO_TYPES, false)));
            if (accumulates)
                result[x] =
                    axpy(w, &at, 1, result[x], build_load(&at, to->memref, to->subscripts[y][x]));
            build_store(&at, result[x], to->memref, to->subscripts[y][x]);
        }
    }
}

/* Expressions of the convolution's loops, with each loop at the index given for its role. */
static AffList at_indices(const Winograd *w, AffList affs, const Aff *indices) {
    for (int role = 0; role < CONV_ROLES; role++)
        if (w->conv.loops[role])
            affs = affs_replace(w->job->ctx, affs, loop_iv(w->conv.loops[role]), indices[role]);
    return affs;
}

/* The square of one of the convolution's arrays that starts at `corner`, along two roles. Nothing
 * lies `margin` or more past their ends. */
static Patch array_patch(const Winograd *w, const Access *array, int side, const Aff *corner,
                         ConvRole down, int64_t margin) {
    Patch patch = {side, array->memref, {{{0}}}, {{{0}}}};
    for (int i = 0; i < side * side; i++) {
        Aff *indices = arena_copy(w->job->ctx, corner, CONV_ROLES * sizeof *corner);
        AffList conditions = {0};
        indices[down] = aff_plus(indices[down], i / side);
        indices[down + 1] = aff_plus(indices[down + 1], i % side);
        if (array == &w->conv.image)
            conditions = at_indices(w, w->conv.in_image, indices);
        for (ConvRole role = down; down == CONV_ROW && role <= CONV_COLUMN; role++)
            LIST_PUSH(w->job->ctx, conditions,
                      aff_plus(aff_sub(w->extents[role], indices[role]), margin - 1));
        patch.subscripts[i / side][i % side] = at_indices(w, array->subscripts, indices);
        patch.conditions[i / side][i % side] = conditions;
    }
    return patch;
}

/* The 36 points of a buffer, whose second axis they are. */
static Patch buffer_patch(const Winograd *w, Value *buffer, AffList subscripts) {
    Patch patch = {INPUT, buffer, {{{0}}}, {{{0}}}};
    for (int p = 0; p < POINTS; p++) {
        AffList *own = &patch.subscripts[p / INPUT][p % INPUT];
        LIST_APPEND(w->job->ctx, *own, subscripts);
        own->at[1] = aff_const(p);
    }
    return patch;
}

static Aff enter_loop(Builder *b, AffList upper) {
    Bounds bounds = facts_tighten(facts_in(b->block), (Bounds){AT(aff_const(0)), upper});
    Op *loop = build_for(b, bounds, 1, NO_VALUES);
    builder_enter(b, op_body(loop));
    return aff_var(loop_iv(loop));
}

static Aff enter_block(Builder *b, Span block) {
    return enter_loop(b, AT(block.room, aff_sub(block.end, block.first)));
}

static Aff enter_panel(const Winograd *w, Builder *b, Aff panel) {
    return enter_loop(
        b, AT(aff_const(w->panel), aff_sub(w->extents[CONV_FILTER], aff_scale(panel, w->panel))));
}

/* The transforms are parallel by construction, and too long to be worth analysing. */
static void mark(const Winograd *w, Aff iv, const char *plan) {
    Context *ctx = w->job->ctx;
    bool is_threads = !strcmp(plan, PLAN_PARALLEL);
    if (!is_threads || w->job->target.threads > 1)
        op_set_attr(iv_loop(aff_as_value(iv)), plan,
                    is_threads ? attr_unit(ctx) : attr_i64(ctx, w->lanes));
}

/* Numbers the tiles row by row through the batch. */
static void locate_tile(const Winograd *w, Aff tile, Aff *indices) {
    Context *ctx = w->job->ctx;
    Aff row = aff_binary(ctx, ATOM_FLOORDIV, tile, w->tiles_across);
    indices[CONV_COLUMN] = aff_scale(aff_binary(ctx, ATOM_MOD, tile, w->tiles_across), OUTPUT);
    if (w->conv.loops[CONV_BATCH]) {
        indices[CONV_BATCH] = aff_binary(ctx, ATOM_FLOORDIV, row, w->tiles_down);
        row = aff_binary(ctx, ATOM_MOD, row, w->tiles_down);
    }
    indices[CONV_ROW] = aff_scale(row, OUTPUT);
}

/* Splits into the tiles that lie wholly inside the array, and those that do not. */
static int split_border(Builder *b, const Patch *patch, Builder *sides) {
    AffList inside = {0};
    int last = patch->side - 1;
    for (int corner = 0; corner < 4; corner++)
        LIST_APPEND(b->ctx, inside, patch->conditions[corner / 2 * last][corner % 2 * last]);
    inside = facts_unproved(facts_in(b->block), inside);
    sides[0] = sides[1] = *b;
    if (!inside.count)
        return 1;
    Op *test = build_if(b, inside, NO_TYPES, true);
    builder_enter(&sides[0], op_block(test, 0));
    builder_enter(&sides[1], op_block(test, 1));
    return 2;
}

/* Here and below, one spare element along an axis keeps the 36 points in different cache sets. */
static void build_weights(const Winograd *w, Builder b, Span *panels, bool in_parallel) {
    Aff channels = w->extents[CONV_CHANNEL], indices[CONV_ROLES] = {{0}};
    panels->buffer = build_scratch(
        &b, w->element,
        AT(panels->room, aff_const(POINTS), aff_plus(channels, 1), aff_const(w->panel)));
    Aff c = indices[CONV_CHANNEL] = enter_loop(&b, AT(channels));
    if (in_parallel)
        mark(w, c, PLAN_PARALLEL);
    Aff slot = enter_block(&b, *panels), panel = aff_add(panels->first, slot);
    Aff f = enter_panel(w, &b, panel);
    mark(w, f, PLAN_VECTORIZE);
    indices[CONV_FILTER] = aff_add(aff_scale(panel, w->panel), f);
    Patch from = array_patch(w, &w->conv.weights, WINDOW, indices, CONV_WINDOW_ROW, 0);
    Patch to = buffer_patch(w, panels->buffer, AT(slot, aff_const(0), c, f));
    transform_patch(w, &b, transform_weights, &from, &to, false);
}

static void build_images(const Winograd *w, Builder b, Span *tiles, bool in_parallel) {
    Aff channels = w->extents[CONV_CHANNEL], indices[CONV_ROLES] = {{0}};
    Aff row = aff_plus(aff_scale(aff_ceildiv(channels, w->lanes), w->lanes), 16);
    tiles->buffer = build_scratch(&b, w->element, AT(tiles->room, aff_const(POINTS), row));
    Aff slot = enter_block(&b, *tiles);
    if (in_parallel)
        mark(w, slot, PLAN_PARALLEL);
    locate_tile(w, aff_add(tiles->first, slot), indices);
    Patch from = array_patch(w, &w->conv.image, INPUT, indices, CONV_ROW, WINDOW - 1);
    Builder sides[2];
    for (int side = 0, count = split_border(&b, &from, sides); side < count; side++) {
        Aff c = indices[CONV_CHANNEL] = enter_loop(&sides[side], AT(channels));
        mark(w, c, PLAN_VECTORIZE);
        from = array_patch(w, &w->conv.image, INPUT, indices, CONV_ROW, WINDOW - 1);
        Patch to = buffer_patch(w, tiles->buffer, AT(slot, aff_const(0), c));
        transform_patch(w, &sides[side], transform_image, &from, &to, false);
    }
}

static void build_products(const Winograd *w, Builder b, Span tiles, Span panels, Value *products,
                           bool clears) {
    Aff p = enter_loop(&b, AT(aff_const(POINTS)));
    Aff panel = enter_block(&b, panels), tile = enter_block(&b, tiles);
    Aff f = enter_panel(w, &b, aff_add(panels.first, panel));
    AffList sum = AT(tile, p, panel, f);
    if (clears) {
        build_store(&b, build_float(&b, w->element, 0), products, sum);
        return;
    }
    Aff c = enter_loop(&b, AT(w->extents[CONV_CHANNEL]));
    Value *v = build_load(&b, tiles.buffer, AT(tile, p, c));
    Value *u = build_load(&b, panels.buffer, AT(panel, p, c, f));
    Value *old = build_load(&b, products, sum);
    Value *next = multiply_add(w, &b, v, u, old);
    op_set_fastmath(next->op, FASTMATH_REASSOC);
    build_store(&b, next, products, sum);
}

static void build_outputs(const Winograd *w, Builder b, Span tiles, Span panels) {
    Aff indices[CONV_ROLES] = {{0}};
    Value *products = build_scratch(
        &b, w->element,
        AT(tiles.room, aff_const(POINTS), aff_plus(panels.room, 1), aff_const(w->panel)));
    build_products(w, b, tiles, panels, products, true);
    build_products(w, b, tiles, panels, products, false);
    Aff tile = enter_block(&b, tiles);
    locate_tile(w, aff_add(tiles.first, tile), indices);
    Patch to = array_patch(w, &w->conv.output, OUTPUT, indices, CONV_ROW, 0);
    Builder sides[2];
    for (int side = 0, count = split_border(&b, &to, sides); side < count; side++) {
        Aff slot = enter_block(&sides[side], panels), panel = aff_add(panels.first, slot);
        Aff f = enter_panel(w, &sides[side], panel);
        mark(w, f, PLAN_VECTORIZE);
        indices[CONV_FILTER] = aff_add(aff_scale(panel, w->panel), f);
        Patch from = buffer_patch(w, products, AT(tile, aff_const(0), slot, f));
        to = array_patch(w, &w->conv.output, OUTPUT, indices, CONV_ROW, 0);
        transform_patch(w, &sides[side], transform_products, &from, &to, true);
    }
}

static double guessed_tiles(const Winograd *w) {
    return (double)w->guesses[CONV_BATCH] * (double)ceil_div(w->guesses[CONV_ROW], OUTPUT) *
           (double)ceil_div(w->guesses[CONV_COLUMN], OUTPUT);
}

/* The smaller of the two transforms is the one made whole. */
static bool keeps_weights(const Winograd *w) {
    return (double)w->guesses[CONV_FILTER] <= guessed_tiles(w);
}

/* As wide as a register tile, unless the panels are tasks and too few for the threads. */
static int64_t choose_panel(const Winograd *w) {
    int64_t panel = w->lanes * max64(w->job->target.vector_registers / 8, 1);
    bool are_few = !keeps_weights(w) && w->guesses[CONV_FILTER] < panel * w->job->target.threads;
    return are_few ? min64(panel, NARROWEST_BLOCK / type_byte_size(w->element)) : panel;
}

static void build_convolution(const Winograd *w, Builder b) {
    Span tiles = {aff_const(0), w->tiles, w->tiles, NULL};
    Span panels = {aff_const(0), w->panels, w->panels, NULL};
    if (keeps_weights(w))
        build_weights(w, b, &panels, true);
    else
        build_images(w, b, &tiles, true);
    Span *moving = keeps_weights(w) ? &tiles : &panels;
    int64_t size = keeps_weights(w)
                       ? TILES_PER_BLOCK
                       : ceil_div(NARROWEST_BLOCK, w->panel * type_byte_size(w->element));
    Aff block = enter_loop(&b, AT(aff_ceildiv(moving->end, size)));
    mark(w, block, PLAN_PARALLEL);
    *moving = (Span){aff_scale(block, size), aff_const(size), moving->end, NULL};
    (keeps_weights(w) ? build_images : build_weights)(w, b, moving, false);
    build_outputs(w, b, tiles, panels);
}

/* Costs are in multiply-adds of one lane. */
static bool promises_gain(const Winograd *w) {
    const int64_t *n = w->guesses;
    double channels = (double)n[CONV_CHANNEL], filters = (double)n[CONV_FILTER],
           tiles = guessed_tiles(w);
    double direct = WINDOW * WINDOW * channels * filters * (double)n[CONV_BATCH] *
                    (double)n[CONV_ROW] * (double)n[CONV_COLUMN];
    channels = (double)round_up(n[CONV_CHANNEL], w->lanes);
    double own = tiles * (POINTS * (double)n[CONV_CHANNEL] * filters + 350 * (channels + filters)) +
                 250 * channels * filters;
    double resident = POINTS * channels * fmin(filters, tiles) * (double)type_byte_size(w->element);
    return w->job->tiny_tiles || (own < 0.8 * direct && resident <= LARGEST_RESIDENT_BYTES);
}

/* The transforms touch every weight and output, of which only those that meet the image are known
 * to exist. All do if the windows in the four corners reach it. */
static AffList corners_meet_image(const Winograd *w) {
    AffList conditions = {0};
    for (int corner = 0; corner < 4; corner++) {
        Aff indices[CONV_ROLES] = {{0}};
        for (int axis = 0; axis < 2; axis++) {
            if (corner >> axis & 1)
                indices[CONV_ROW + axis] = aff_plus(w->extents[CONV_ROW + axis], -1);
            else
                indices[CONV_WINDOW_ROW + axis] = aff_const(WINDOW - 1);
        }
        AffList own = at_indices(w, w->conv.in_image, indices);
        LIST_APPEND(w->job->ctx, conditions, own);
    }
    return conditions;
}

/* Fills in the sizes, and the conditions under which the window is 3x3 and meets the image. */
static bool measure(Winograd *w, OpList band, AffList *is_3x3) {
    Context *ctx = w->job->ctx;
    AccessList accesses = collect_accesses(band.at[0]);
    Facts facts = facts_in(band.at[0]->block);
    for (int role = 0; role < CONV_ROLES; role++) {
        const Op *loop = w->conv.loops[role];
        Aff extent = w->extents[role] = loop ? loop_bounds(loop).upper.at[0] : aff_const(1);
        w->guesses[role] = loop ? guess_extent(loop, accesses) : 1;
        if (!aff_is_known_on_entry(extent) || !facts_prove(facts, aff_plus(extent, -1)))
            return false;
        if (role == CONV_WINDOW_ROW || role == CONV_WINDOW_COLUMN) {
            LIST_PUSH(ctx, *is_3x3, aff_plus(extent, -WINDOW));
            LIST_PUSH(ctx, *is_3x3, aff_sub(aff_const(WINDOW), extent));
        }
    }
    w->element = w->conv.output.memref->type->element;
    w->lanes = max64(w->job->target.vector_bytes / type_byte_size(w->element), 1);
    w->panel = choose_panel(w);
    w->tiles_down = aff_ceildiv(w->extents[CONV_ROW], OUTPUT);
    w->tiles_across = aff_ceildiv(w->extents[CONV_COLUMN], OUTPUT);
    w->tiles = aff_binary(ctx, ATOM_PRODUCT, w->extents[CONV_BATCH],
                          aff_binary(ctx, ATOM_PRODUCT, w->tiles_down, w->tiles_across));
    w->panels = aff_ceildiv(w->extents[CONV_FILTER], w->panel);
    const Op *batch = w->conv.loops[CONV_BATCH];
    if (batch && affs_use(w->conv.in_image, loop_iv(batch)))
        return false;
    AffList corners = corners_meet_image(w);
    LIST_APPEND(ctx, *is_3x3, corners);
    *is_3x3 = facts_unproved(facts, *is_3x3);
    return type_is_float(w->element) && w->element->width >= 32 && !facts_refute(facts, *is_3x3);
}

static bool rewrite(const Job *job, Op *loop) {
    Winograd w = {.job = job};
    AffList is_3x3 = {0};
    OpList band = band_at(loop);
    if (has_plan(loop) || !match_convolution(band, &w.conv) || !measure(&w, band, &is_3x3) ||
        !promises_gain(&w))
        return false;
    diag_remark(job->ctx, loop->loc, "this convolution uses Winograd's F(4x4, 3x3)%s",
                is_3x3.count ? " when its window is 3x3" : "");
    Builder b = builder_before(loop);
    Op *choice = build_if(&b, is_3x3, NO_TYPES, true);
    op_move_before(loop, op_block(choice, 1)->last);
    builder_enter(&b, op_body(choice));
    build_convolution(&w, b);
    if (!is_3x3.count)
        inline_block(choice, op_body(choice));
    return true;
}

bool pass_winograd(const Job *job, Op *func) {
    if (job->fp != FP_FAST)
        return false;
    bool changed = false;
    FOR_EACH_OP(op, op_body(func))
        changed |= rewrite(job, op);
    return changed;
}
