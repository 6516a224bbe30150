/* passes/plan/model.c: measuring a band. */
#include "passes/plan/model.h"
#include "passes/analysis/indirect.h"
#include "passes/rewrite/edit.h"
#include "passes/rewrite/lanes.h"

#include <math.h>

enum {
    USUAL_EXTENT = 256,
    USUAL_BATCH = 2,
    USUAL_SIDE = 28,
    USUAL_WINDOW = 3,
    LARGEST_WINDOW = 16,
    LARGEST_GUESS = 1 << 30
};

/* Longer ones cost the same, and would overflow when counted in bytes. */
#define LONGEST_STRIDE ((int64_t)1 << 32)

/* True if the subscript takes `points` as one long block among those that `blocks` counts. */
static bool is_block_of(Aff subscript, const Op *points, const Op *blocks) {
    int64_t size = aff_coeff(subscript, loop_iv(blocks));
    return size >= USUAL_EXTENT && aff_coeff(subscript, loop_iv(points)) == 1 &&
           facts_trip_count(facts_in(points->block), loop_bounds(points)).max <= size;
}

bool slides_with_others(const Access *access, const Op *loop) {
    for (int axis = 0; axis < access->subscripts.count; axis++) {
        Aff subscript = access->subscripts.at[axis];
        for (int i = 0; aff_uses(subscript, loop_iv(loop)) && i < access->loops.count; i++) {
            const Op *other = access->loops.at[i];
            if (other != loop && aff_uses(subscript, loop_iv(other)) &&
                !is_block_of(subscript, loop, other) && !is_block_of(subscript, other, loop))
                return true;
        }
    }
    return false;
}

int64_t largest_extent(const Op *loop, AccessList accesses) {
    int64_t most = facts_trip_count(facts_in(loop->block), loop_bounds(loop)).max;
    for (const Access *a = accesses.at; a < accesses.at + accesses.count; a++)
        for (int i = 0; i < a->subscripts.count; i++)
            if (aff_coeff(a->subscripts.at[i], loop_iv(loop)) &&
                a->memref->type->shape[i] != DYNAMIC)
                most = min64(most, a->memref->type->shape[i]);
    return most == INT64_MAX ? DYNAMIC : max64(1, min64(most, LARGEST_GUESS));
}

/* A batch of images with channels, over which a window slides. */
static bool is_feature_map(const Access *access) {
    for (int i = 0; access->subscripts.count > 3 && i < access->loops.count; i++)
        if (slides_with_others(access, access->loops.at[i]))
            return true;
    return false;
}

int64_t guess_extent(const Op *loop, AccessList accesses) {
    int64_t largest = largest_extent(loop, accesses), guess = USUAL_EXTENT;
    bool slides = false, is_stored = false, is_measured = bounds_are_constant(loop_bounds(loop));
    for (const Access *a = accesses.at; a < accesses.at + accesses.count; a++) {
        is_stored |= a->is_write && affs_use(a->subscripts, loop_iv(loop));
        slides |= slides_with_others(a, loop);
        is_measured |= affs_use(a->subscripts, loop_iv(loop)) && !slides_with_others(a, loop);
        if (is_feature_map(a))
            guess = slides_with_others(a, loop)                    ? USUAL_SIDE
                    : aff_uses(a->subscripts.at[0], loop_iv(loop)) ? USUAL_BATCH
                                                                   : guess;
    }
    /* The image says little about the size of a window that has no weights. */
    if (slides && !is_stored &&
        (largest == DYNAMIC ||
         (!is_measured && aff_is_known_on_entry(loop_bounds(loop).upper.at[0]))))
        return largest == DYNAMIC ? USUAL_WINDOW : min64(largest, USUAL_WINDOW);
    return largest != DYNAMIC ? largest : guess;
}

double axes_extent(const Model *model, AxisSet axes) {
    double product = 1;
    for (int i = 0; i < model->axis_count; i++)
        product *= has_axis(axes, i) ? (double)model->axes[i].extent : 1;
    return product;
}

bool comes_from_memory(const Model *model, bool in_all) {
    double bytes = 0;
    FOR_EACH_STREAM(s, model) {
        double whole =
            (double)type_element_count(s->access->memref->type) * (double)s->element_bytes;
        if (s->access->is_write || !s->is_written)
            bytes += in_all ? fmax(s->footprint, whole) : s->footprint;
    }
    return bytes > 0.5 * L3_BYTES;
}

double axis_reach(const Model *model, int axis) {
    double sum = 0;
    FOR_EACH_STREAM(s, model)
        sum += log2(1 + fabs((double)s->strides[axis])) * (s->access->is_write ? 2 : 1);
    return sum;
}

static Axis measure_axis(const Model *model, OpList band, int depth) {
    Op *loop = band.at[depth];
    Bounds bounds = loop_bounds(loop);
    Axis axis = {loop, guess_extent(loop, model->nest->accesses), .is_parallel = true};
    axis.is_exact = bounds_are_constant(bounds);
    ValueList ivs = band_ivs((OpList){band.at + model->first, band.count - model->first, 0});
    axis.can_tile = !aff_uses_any(bounds.lower.at[0], ivs) ||
                    facts_range(facts_in(op_body(loop)), aff_var(loop_iv(loop))).min != INT64_MIN;
    DependenceList all = model->nest->dependences;
    axis.safe_lanes = INT32_MAX;
    for (const Dependence *d = all.at; d < all.at + all.count; d++) {
        Range distance = d->distance[depth];
        axis.is_parallel &= d->level < model->first || (!distance.min && !distance.max);
        if (d->level == depth && !d->is_reorderable && d->source->position >= d->sink->position)
            axis.safe_lanes = min64(axis.safe_lanes, distance.min);
    }
    return axis;
}

static int64_t guess_stride(const Access *access, const Value *iv) {
    const Type *type = access->memref->type;
    double stride = 0, row = 1;
    for (int i = access->subscripts.count - 1; i >= 0; i--) {
        if (aff_uses(access->subscripts.at[i], iv))
            stride += row * fmax(1, fabs((double)aff_coeff(access->subscripts.at[i], iv)));
        row *= type->shape[i] == DYNAMIC ? USUAL_EXTENT : (double)type->shape[i];
    }
    return access->is_affine ? (int64_t)fmin(stride, LONGEST_STRIDE) : USUAL_EXTENT;
}

static bool is_repeated(const Model *model, const Access *load, Value *iv) {
    AffList next = affs_replace(iv->type->ctx, load->subscripts, iv, aff_plus(aff_var(iv), 1));
    AccessList all = model->nest->accesses;
    for (const Access *other = all.at; !load->is_write && other < all.at + all.count; other++)
        if (!other->is_write && other->memref == load->memref &&
            affs_equal(other->subscripts, next))
            return load->is_affine;
    return false;
}

static Stream measure_stream(const Model *model, const Access *access) {
    Stream stream = {access, .element_bytes = type_byte_size(access->memref->type->element),
                     .operand = access->op};
    AxisSet spanned = 0;
    for (int i = 0; i < model->axis_count; i++) {
        const Op *loop = model->axes[i].loop;
        int64_t exact = is_indirect(access->op) ? indirect_stride(access->op, loop)
                                                : access_stride(access, loop_iv(loop));
        stream.strides[i] = exact == DYNAMIC ? guess_stride(access, loop_iv(loop))
                                             : max64(-LONGEST_STRIDE, min64(exact, LONGEST_STRIDE));
        stream.exact_strides |= exact == DYNAMIC ? 0 : axis_bit(i);
        if (access->is_affine ? !affs_use(access->subscripts, loop_iv(loop)) : !exact)
            continue;
        stream.axes |= axis_bit(i);
        stream.repeated |= is_repeated(model, access, loop_iv(loop)) ? axis_bit(i) : 0;
        bool slides = slides_with_others(access, loop);
        stream.is_window |= slides;
        spanned |= slides && has_axis(model->reduced, i) ? 0 : axis_bit(i);
    }
    stream.footprint = axes_extent(model, spanned) * (double)stream.element_bytes;
    /* An array of unknown size may well be too large for the caches. */
    int unknown = 0;
    for (int i = 0; i < model->axis_count; i++)
        unknown += has_axis(spanned, i) && model->axes[i].extent == USUAL_EXTENT &&
                   largest_extent(model->axes[i].loop, model->nest->accesses) == DYNAMIC;
    stream.footprint *= unknown > 1 ? 16 : 1;
    stream.is_written = access->is_write || is_overwritten(model->nest, access->op, model->first);
    return stream;
}

/* Follows a load through the arithmetic that involves nothing else that varies. */
static void find_operand(const Model *model, Stream *stream, Map *members) {
    for (Op *op = stream->operand;
         op->kind != OP_AFFINE_STORE && op->result_count == 1 && value_has_one_use(op->results);) {
        Op *user = op->results->uses->op;
        if (!op_has(user, LANEWISE) || !op_has(user, PURE) || user->result_count != 1 ||
            user->block != op->block || user->results->type->width < 8)
            return;
        for (int i = 0; i < user->operand_count; i++)
            if (op_operand(user, i) != op->results &&
                value_is_inside(op_operand(user, i), model->axes[0].loop))
                return;
        map_put(op->ctx, members, user, stream);
        op = user;
        stream->operand = op_cost(op) > 0 ? op : stream->operand;
    }
}

/* Gives every op the axes that its result varies along. */
static void measure_work(Model *model) {
    Context *ctx = model->job->ctx;
    const Op *innermost = model->axes[model->axis_count - 1].loop;
    Map varies = {0}, members = {0};
    for (int i = 0; i < model->axis_count; i++)
        map_put(ctx, &varies, loop_iv(model->axes[i].loop),
                arena_copy(ctx, &(AxisSet){axis_bit(i)}, sizeof(AxisSet)));
    for (int i = 0; i < model->streams.count; i++)
        find_operand(model, &model->streams.at[i], &members);
    int64_t widest = 1;
    WALK(op, innermost) {
        AxisSet *axes = NEW(ctx, AxisSet);
        for (int i = 0; i < op->operand_count; i++) {
            const AxisSet *own = map_get(&varies, op_operand(op, i));
            *axes |= own ? *own : 0;
        }
        if (op->region_count ||
            (op_has(op, READS) && op_may_write(innermost, access_memref(op), false)))
            *axes = model->all;
        for (int i = 0; i < op->result_count; i++) {
            const Type *type = op_result(op, i)->type;
            map_put(ctx, &varies, op_result(op, i), axes);
            if (type_is_scalar(type) && type->kind != TYPE_INDEX)
                widest = max64(widest, type_byte_size(type));
        }
        if (op_has(op, WRITES))
            widest = max64(widest, type_byte_size(access_memref(op)->type->element));
        if (op_cost(op) > 0)
            LIST_PUSH(ctx, model->work,
                      (Work){*axes, op_cost(op), map_get(&members, op), runs_lane_by_lane(op)});
    }
    model->lanes = max64(1, model->job->target.vector_bytes / widest);
}

static void find_padding(Model *model) {
    OpList tests = op_collect(model->axes[0].loop, OP_AFFINE_IF);
    for (int t = 0; t < tests.count; t++) {
        AffList conditions = if_conditions(tests.at[t]);
        for (int c = 0; c < conditions.count; c++) {
            AxisSet used = 0;
            for (int i = 0; i < model->axis_count; i++)
                used |= aff_uses(conditions.at[c], loop_iv(model->axes[i].loop)) ? axis_bit(i) : 0;
            AxisSet window = used & model->reduced;
            for (int i = 0; window && i < model->axis_count; i++) {
                if (!has_axis(used, i))
                    continue;
                model->axes[i].tested_with |= used;
                model->axes[i].is_clipped |= axes_extent(model, window) <= LARGEST_WINDOW;
            }
        }
    }
}

Model build_model(const Job *job, const Nest *nest, OpList band, int first) {
    Model model = {job, nest, first, band.count - first, .lanes = 1};
    model.all = model.reduced = axis_bit(model.axis_count) - 1;
    for (int i = 0; i < model.axis_count; i++)
        model.axes[i] = measure_axis(&model, band, first + i);
    AccessList all = nest->accesses;
    for (const Access *a = all.at; a < all.at + all.count; a++)
        for (int i = 0; a->is_write && i < model.axis_count; i++)
            if (!a->is_affine || affs_use(a->subscripts, loop_iv(model.axes[i].loop)))
                model.reduced &= ~axis_bit(i);
    for (const Access *a = all.at; a < all.at + all.count; a++)
        LIST_PUSH(job->ctx, model.streams, measure_stream(&model, a));
    find_padding(&model);
    measure_work(&model);
    Lanes step = {job, LIST_LAST(band), .width = model.lanes};
    Map columns = find_column_groups(&step, op_body(step.loop));
    for (int i = 0; i < all.count; i++)
        model.streams.at[i].is_column = map_get(&columns, all.at[i].op);
    return model;
}
