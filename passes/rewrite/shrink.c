/* passes/rewrite/shrink.c: give a temporary only the room that one iteration of a loop uses.
 *
 *   %T = memref.alloc(%n) : memref<?xf32>       affine.for %t {
 *   affine.for %t {                               %T = memref.alloca() : memref<64xf32>
 *     affine.for %p { %T[64 * %t + %p] = .. } =>  affine.for %p { %T[%p] = .. }
 *     affine.for %p { .. %T[64 * %t + %p] }       affine.for %p { .. %T[%p] }
 *
 * Legal when all accesses lie in the loop and its iterations touch separate parts of the buffer,
 * so that no value passes from one to another. Rows of unknown length stay whole. */
#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

enum { LARGEST_BUFFER = 1 << 23, USUAL_ROW = 128 };

/* Along one axis, every access is at `origin` plus something in `range`. */
typedef struct {
    Aff origin;
    Range range;
} Window;

static Aff part_outside(Aff a, const Op *loop) {
    Aff outside = aff_const(0);
    for (int i = 0; i < a.count; i++) {
        Aff term = aff_scale(aff_atom(a.ctx, &a.terms[i]), a.terms[i].coeff);
        ValueList values = {0};
        aff_collect_values(term, &values);
        bool is_outside = true;
        for (int j = 0; j < values.count; j++)
            is_outside &= values.at[j] == loop_iv(loop) || !value_is_inside(values.at[j], loop);
        outside = is_outside ? aff_add(outside, term) : outside;
    }
    return outside;
}

/* The part of an axis that one iteration of the loop touches; ANY_RANGE if that is unknown. */
static Window find_window(OpList accesses, const Op *loop, int axis) {
    Window window = {part_outside(op_affs(accesses.at[0]).at[axis], loop), {INT64_MAX, INT64_MIN}};
    for (int i = 0; i < accesses.count; i++) {
        Aff offset = aff_sub(op_affs(accesses.at[i]).at[axis], window.origin);
        Range range = facts_range(facts_in(accesses.at[i]->block), offset);
        if (range.min < -LARGEST_BUFFER || range.max > LARGEST_BUFFER || range.max < range.min)
            return (Window){aff_const(0), ANY_RANGE};
        window.range =
            (Range){min64(window.range.min, range.min), max64(window.range.max, range.max)};
    }
    return window;
}

static int64_t width(Window w) {
    return w.range.min == INT64_MIN ? DYNAMIC : w.range.max - w.range.min + 1;
}

static bool moves_past_itself(Window w, const Op *loop) {
    int64_t step = aff_coeff(w.origin, loop_iv(loop));
    return width(w) != DYNAMIC && aff_is_linear_in(w.origin, loop_iv(loop)) &&
           (step >= width(w) || step <= -width(w));
}

/* The outermost loop in `block` that holds all the accesses, or NULL. */
static Op *loop_around(OpList accesses, const Block *block) {
    Op *loop = ancestor_in(block, accesses.at[0]);
    for (int i = 0; loop && i < accesses.count; i++)
        if (!op_contains(loop, accesses.at[i]))
            return NULL;
    return loop && loop->kind == OP_AFFINE_FOR ? loop : NULL;
}

static void replace_buffer(Op *alloc, OpList accesses, const Op *loop, const Window *windows) {
    Context *ctx = alloc->ctx;
    Value *old = op_result(alloc, 0);
    IntList shape = {0};
    ValueList sizes = {0};
    for (int axis = 0, given = 0; axis < old->type->rank; axis++) {
        if (width(windows[axis]) != 1)
            LIST_PUSH(ctx, shape, width(windows[axis]));
        if (width(windows[axis]) == DYNAMIC)
            LIST_PUSH(ctx, sizes, op_operand(alloc, given));
        given += old->type->shape[axis] == DYNAMIC;
    }
    Builder b = builder_before(op_body(loop)->first);
    b.loc = alloc->loc;
    Value *buffer = build_sized_alloca(&b, type_memref(old->type->element, shape), sizes);
    buffer->name = old->name;
    if (shape.count)
        op_set_attr(buffer->op, "alignment", attr_i64(ctx, 64));
    for (int i = 0; i < accesses.count; i++) {
        AffList written = op_affs(accesses.at[i]), subscripts = {0};
        for (int axis = 0; axis < written.count; axis++)
            if (width(windows[axis]) == DYNAMIC)
                LIST_PUSH(ctx, subscripts, written.at[axis]);
            else if (width(windows[axis]) > 1)
                LIST_PUSH(ctx, subscripts,
                          aff_plus(aff_sub(written.at[axis], windows[axis].origin),
                                   -windows[axis].range.min));
        redirect_access(accesses.at[i], buffer, subscripts);
    }
    while (old->uses)
        op_erase(old->uses->op);
    op_erase(alloc);
}

static bool shrink(Op *alloc, int64_t most_bytes) {
    const Value *buffer = op_result(alloc, 0);
    OpList accesses = {0};
    for (const Use *use = buffer->uses; use; use = use->next)
        if (use->op->kind != OP_MEMREF_DEALLOC)
            LIST_PUSH(alloc->ctx, accesses, use->op);
    if (!accesses.count || !is_only_subscripted(buffer))
        return false;
    const Op *best = NULL;
    const Window *best_windows = NULL;
    for (const Op *loop = loop_around(accesses, alloc->block); loop;
         loop = loop_around(accesses, op_body(loop))) {
        Window *windows = NEW_ARRAY(alloc->ctx, Window, buffer->type->rank);
        bool is_separate = facts_trip_count(facts_in(loop->block), loop_bounds(loop)).max <= 1;
        double bytes = (double)type_byte_size(buffer->type->element);
        for (int axis = 0; axis < buffer->type->rank; axis++) {
            windows[axis] = find_window(accesses, loop, axis);
            is_separate |= moves_past_itself(windows[axis], loop);
            bytes *= width(windows[axis]) != DYNAMIC ? (double)width(windows[axis])
                     : buffer->type->shape[axis] == DYNAMIC && is_separate ? USUAL_ROW
                                                                           : 2.0 * LARGEST_BUFFER;
        }
        /* Lanes that each had a row of their own would have to share it. */
        bool splits_lanes =
            op_attr(loop, PLAN_VECTORIZE) && bytes > (double)type_byte_size(buffer->type->element);
        if (!is_separate || splits_lanes)
            break;
        if (bytes <= (double)most_bytes) {
            best = loop;
            best_windows = windows;
        }
    }
    if (best)
        replace_buffer(alloc, accesses, best, best_windows);
    return best;
}

bool pass_shrink(const Job *job, Op *func) {
    /* A GPU thread has room for a few values of its own, not for a row. */
    int64_t most_bytes = job->target.device == DEVICE_CPU ? LARGEST_BUFFER : CACHE_LINE_BYTES;
    bool changed = false;
    OpList buffers = local_buffers(func);
    for (int i = 0; i < buffers.count; i++)
        changed |= shrink(buffers.at[i], most_bytes);
    return changed;
}
