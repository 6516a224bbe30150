/* runtime/refine.c: narrows a call's pattern where code for the whole of it would be slow.
 *
 * A loop over two elements costs several times its work unless its length is known. So does a walk
 * by a small step, whether a reversed or interleaved view gives it or an integer argument does.
 * That matters only beside a large buffer. Other axes, a batch for one, still vary with no
 * compilation. */
#include "runtime/frame.h"

#include <stdlib.h>

enum { LONGEST_SHORT_ROW = 16, LONGEST_SMALL_STEP = 4 };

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

/* A bit for the length of each. */
static uint32_t short_rows(const Frame *frame) {
    uint32_t lengths = 0;
    for (int i = 0; i < frame->function->signature.argument_count; i++) {
        if (!is_large(frame->values[i]))
            continue;
        int64_t length = row_length(frame->values[i]->rank, frame_descriptor(frame, i));
        lengths |= length <= LONGEST_SHORT_ROW ? 1U << length : 0;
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
        if (shape[axis] <= LONGEST_SHORT_ROW && lengths >> shape[axis] & 1)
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
    uint32_t lengths = short_rows(frame);
    int64_t *words = frame->pattern.words;
    for (int i = 0; i < frame->function->signature.argument_count; i++) {
        const weft_value *value = frame->values[i];
        if (value->rank != WEFT_SCALAR)
            words = refine_buffer(words, frame_descriptor(frame, i), lengths, is_large(value));
        else if (frame->function->arguments[i].steers_loops)
            *words++ = is_small_step(value->integer) ? value->integer : DYNAMIC;
    }
}
