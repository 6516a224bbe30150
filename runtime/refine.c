/* runtime/refine.c: narrows a call's pattern where code for the whole of it would be slow.
 *
 * A loop over two elements costs several times its work unless its length is known. So does a walk
 * by a small step, whether a reversed or interleaved view gives it or an integer argument does.
 * That matters only beside a large buffer. Other axes, a batch for one, still vary with no
 * compilation. */
#include "runtime/frame.h"

#include <stdlib.h>

enum { LONGEST_SHORT = 16, LONGEST_SMALL_STEP = 4 };

/* The extent of the axis along which elements are nearest, of those that have several. */
static int64_t row_length(int rank, const Descriptor *buffer) {
    const int64_t *shape = buffer->dims, *strides = shape + rank;
    int row = -1;
    for (int axis = 0; axis < rank; axis++)
        if (shape[axis] > 1 && (row < 0 || llabs(strides[axis]) <= llabs(strides[row])))
            row = axis;
    return shape[row];
}

static bool is_large(const weft_value *value) {
    return value->rank > 0 && weft_element_count(value) >= LARGE_BUFFER;
}

static bool is_small_step(int64_t step) {
    return step >= -LONGEST_SMALL_STEP && step <= LONGEST_SMALL_STEP;
}

static uint32_t bit_if_short(int64_t length) { return length <= LONGEST_SHORT ? 1U << length : 0; }

/* A bit for each short length that is a row of a large buffer, or a side of a square window. */
static uint32_t short_lengths(const Frame *frame) {
    uint32_t lengths = 0;
    for (int i = 0; i < frame->function->signature.argument_count; i++) {
        const weft_value *value = frame->values[i];
        if (is_large(value))
            lengths |= bit_if_short(row_length(value->rank, frame_descriptor(frame, i)));
        for (int axis = 1; axis < value->rank; axis++)
            if (value->shape[axis] == value->shape[axis - 1])
                lengths |= bit_if_short(value->shape[axis]);
    }
    return lengths;
}

/* A loop may take its bound from any buffer, so every extent of such a length is made known.
 * Returns the rest of the pattern. */
static int64_t *refine_buffer(int64_t *words, const Descriptor *buffer, uint32_t lengths,
                              bool has_many) {
    Layout layout = (Layout)*words++;
    int rank = (int)*words++;
    const int64_t *shape = buffer->dims, *strides = shape + rank;
    for (int axis = 0; axis < rank; axis++, words++)
        if (lengths & bit_if_short(shape[axis]))
            *words = shape[axis];
    for (int axis = 0; layout >= LAYOUT_STRIDED && axis < rank; axis++, words++)
        if (has_many && shape[axis] > 1 && strides[axis] && is_small_step(strides[axis]))
            *words = strides[axis];
    return words;
}

void refine_pattern(Frame *frame) {
    Specialize level = frame->pattern.level;
    if (!frame->has_large_buffer || level == SPECIALIZE_NONE || level == SPECIALIZE_VALUES ||
        !frame->function->module->options.code.level)
        return;
    uint32_t lengths = short_lengths(frame);
    int64_t *words = frame->pattern.words;
    for (int i = 0; i < frame->function->signature.argument_count; i++) {
        const weft_value *value = frame->values[i];
        if (value->rank != WEFT_SCALAR)
            words = refine_buffer(words, frame_descriptor(frame, i), lengths, is_large(value));
        else if (frame->function->arguments[i].steers_loops)
            *words++ = is_small_step(value->integer) ? value->integer : DYNAMIC;
    }
}
