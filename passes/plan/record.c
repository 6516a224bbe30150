/* passes/plan/record.c: writes a plan down, for the rewrites and for `weft explain`. */
#include "ir/arguments.h"
#include "passes/plan/plan.h"
#include "passes/rewrite/attrs.h"

enum { LONGEST_UNROLLED_BODY = 112, LONGEST_UNROLLED_LOOP = 7 };
/* With one, a panel that straddles cache lines would wait for its last. */
enum { PANELS_AHEAD = 2 };

static const char *label(const Plan *plan, int axis) {
    return value_label(loop_iv(plan->model->axes[axis].loop));
}

static const char *append(Context *ctx, const char *list, const char *item) {
    return list ? arena_format(ctx, "%s, %s", list, item) : item;
}

static void record_pieces(const Plan *plan) {
    const Model *model = plan->model;
    Context *ctx = model->job->ctx;
    const char *order = NULL, *blocks = NULL, *threads = NULL;
    bool moves = false;
    for (int i = 0; i < plan->order.count; i++) {
        Piece piece = plan->order.at[i];
        moves |= piece.axis != i;
        if (piece.size == 1)
            order = append(ctx, order, label(plan, piece.axis));
    }
    for (int axis = 0; axis < model->axis_count; axis++) {
        Op *loop = model->axes[axis].loop;
        IntList sizes = {0}, ranks = {0};
        for (int i = 0; i < plan->order.count; i++) {
            if (plan->order.at[i].axis != axis)
                continue;
            LIST_PUSH(ctx, ranks, i);
            if (plan->order.at[i].size > 1)
                LIST_PUSH(ctx, sizes, plan->order.at[i].size);
        }
        op_set_attr(loop, PLAN_TILE, sizes.count ? attr_ints(ctx, 64, sizes) : NULL);
        op_set_attr(loop, PLAN_ORDER, moves ? attr_ints(ctx, 64, ranks) : NULL);
        if (plan->blocks[axis] > 1)
            blocks = append(
                ctx, blocks,
                arena_format(ctx, "%s by %lld", label(plan, axis), (long long)plan->blocks[axis]));
        if (has_axis(plan->threaded, axis)) {
            ValueList arguments = index_arguments(op_enclosing(loop, OP_FUNC));
            op_set_attr(loop, PLAN_PARALLEL,
                        plan->is_worth_sharing.count
                            ? attr_conditions(ctx, arguments, plan->is_worth_sharing)
                            : attr_unit(ctx));
            threads = append(ctx, threads, label(plan, axis));
        }
    }
    Loc loc = model->axes[0].loop->loc;
    if (moves && model->axis_count > 1)
        diag_remark(ctx, loc, "the loops run in the order %s", order);
    if (blocks)
        diag_remark(ctx, loc, "they are tiled: %s", blocks);
    if (threads)
        diag_remark(ctx, loc, "threads share %s", threads);
}

/* Short inner loops are unrolled whole: neighbouring copies of a window then share their loads. */
static void record_short_loops(const Plan *plan) {
    const Model *model = plan->model;
    const RegisterTile *tile = &plan->tile;
    int64_t length = tile->vectors * tile->copies[0] * max64(model->work.count, 1);
    for (int i = plan->order.count - 1; i >= 0; i--) {
        int axis = plan->order.at[i].axis;
        const Axis *a = &model->axes[axis];
        length *= a->extent;
        if (!has_axis(tile->inner, axis) || !a->is_exact || plan->blocks[axis] ||
            a->extent > LONGEST_UNROLLED_LOOP || length > LONGEST_UNROLLED_BODY)
            return;
        op_set_attr(a->loop, PLAN_REPEAT, attr_i64(model->job->ctx, a->extent));
    }
}

static void record_window(const Plan *plan) {
    const Model *model = plan->model;
    const RegisterTile *tile = &plan->tile;
    Context *ctx = model->job->ctx;
    Op *loop = model->axes[tile->window].loop;
    op_set_attr(loop, PLAN_REPEAT, attr_i64(ctx, tile->taps));
    FOR_EACH_STREAM(s, model)
        if (sliding_subscript(model, tile, s) >= 0)
            op_set_attr(s->access->op, PLAN_SLIDE,
                        attr_i64(ctx, sliding_subscript(model, tile, s)));
    diag_remark(ctx, loop->loc, "loop %s takes %lld steps at once, which share their loads with %s",
                label(plan, tile->window), (long long)tile->taps, label(plan, tile->unrolled[0]));
}

static void record_tile(const Plan *plan) {
    const Model *model = plan->model;
    const RegisterTile *tile = &plan->tile;
    Context *ctx = model->job->ctx;
    int v = tile->vector_axis;
    if (v == NO_AXIS)
        return;
    Op *loop = model->axes[v].loop;
    op_set_attr(loop, PLAN_VECTORIZE,
                attr_ints(ctx, 64, INTS(tile_width(model, tile), model->lanes)));
    diag_remark(ctx, loop->loc, "loop %s is vectorised: %lld x %lld lanes%s", label(plan, v),
                (long long)tile->vectors, (long long)model->lanes,
                has_axis(model->reduced, v) ? ", combined at the end" : "");
    for (int i = 0; i < UNROLLED_AXES && tile->unrolled[i] != NO_AXIS; i++) {
        loop = model->axes[tile->unrolled[i]].loop;
        op_set_attr(loop, PLAN_UNROLL, attr_i64(ctx, tile->copies[i]));
        diag_remark(ctx, loop->loc, "loop %s is unrolled by %lld into the register tile",
                    label(plan, tile->unrolled[i]), (long long)tile->copies[i]);
    }
    for (int i = 0; i < model->axis_count; i++)
        if (model->axes[i].is_clipped && !has_axis(model->reduced, i) && tile_size(plan, i) > 1)
            op_set_attr(model->axes[i].loop, PLAN_ISOLATE,
                        attr_i64(ctx, i == v ? model->lanes : tile_size(plan, i)));
    (tile->window == NO_AXIS ? record_short_loops : record_window)(plan);
    int last = LIST_LAST(plan->order).axis;
    loop = model->axes[last].loop;
    if (has_axis(tile->inner, last) && !op_attr(loop, PLAN_REPEAT) &&
        transposed_columns(model, tile, last))
        op_set_attr(loop, PLAN_REPEAT, attr_i64(ctx, transposed_columns(model, tile, last)));
}

static void record_packs(const Plan *plan) {
    const Model *model = plan->model;
    Context *ctx = model->job->ctx;
    FOR_EACH_STREAM(s, model) {
        if (plan->is_plain || !is_packed(model, &plan->tile, s))
            continue;
        bool is_vector = has_axis(s->axes, plan->tile.vector_axis);
        int first = is_vector ? plan->vector_pack_at : plan->broadcast_pack_at;
        op_set_attr(s->operand, PLAN_PACK, attr_i64(ctx, plan->order.count - first));
        diag_remark(ctx, s->access->op->loc, "%s is packed, %s", value_label(s->access->memref),
                    is_vector ? "a block at a time" : "a panel at a time");
    }
}

static void record_sweep(const Plan *plan) {
    Context *ctx = plan->model->job->ctx;
    const Access *load = plan->swept->access;
    const Value *lane = loop_iv(plan->model->axes[plan->tile.vector_axis].loop);
    int64_t distance = PANELS_AHEAD * tile_width(plan->model, &plan->tile);
    IntList offsets = {0};
    for (int i = 0; i < load->subscripts.count; i++)
        LIST_PUSH(ctx, offsets,
                  aff_scale(aff_const(distance), aff_coeff(load->subscripts.at[i], lane)).constant);
    op_set_attr(load->op, PLAN_AHEAD, attr_ints(ctx, 64, offsets));
    diag_remark(ctx, load->op->loc, "%s is prefetched, two tiles ahead", value_label(load->memref));
}

void record_plan(const Plan *plan) {
    record_pieces(plan);
    record_tile(plan);
    record_packs(plan);
    if (plan->is_prefetched)
        record_sweep(plan);
}
