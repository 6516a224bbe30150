/* runtime/frame.c: checks a call's arguments, fills in their descriptors and finds their pattern.
 * This is the hot path of weft_call: unless something is wrong, it allocates nothing. */
#include "runtime/frame.h"

#include "runtime/error.h"
#include "runtime/value.h"

#include <stdlib.h>
#include <string.h>

enum {
    SCALAR_WORDS = 2, /* enough for a complex number */
    UNRANKED_WORDS = 2,
    DESCRIPTOR_WORDS = sizeof(Descriptor) / sizeof(int64_t),
};

static size_t most_axes(const weft_parameter *parameter) {
    return parameter->rank == WEFT_UNRANKED ? WEFT_MAX_RANK : (size_t)max64(parameter->rank, 0);
}

static size_t storage_words(const weft_parameter *parameter) {
    return UNRANKED_WORDS + DESCRIPTOR_WORDS + 2 * most_axes(parameter);
}

/* Besides its storage, each argument and result has a slot, a pointer and a value. */
void measure_frame(weft_function *function) {
    const weft_signature *signature = &function->signature;
    for (int i = 0; i < signature->argument_count; i++)
        function->pattern_words += 2 + 2 * most_axes(&signature->arguments[i]);
    function->frame_words = function->pattern_words;
    for (int i = 0; i < signature->argument_count; i++)
        function->frame_words += 3 + storage_words(&signature->arguments[i]);
    for (int i = 0; i < signature->result_count; i++)
        function->frame_words += 3 + storage_words(&signature->results[i]);
}

static void *take(Frame *frame, size_t words) {
    frame->next_word += words;
    return frame->next_word - words;
}

/* libffi wants the address of a pointer argument. */
static void *take_pointer_to(Frame *frame, void *storage) {
    return memcpy(take(frame, 1), &storage, sizeof storage);
}

weft_status fail_on_argument(const weft_function *function, int index, weft_error **error,
                             const char *format, ...) {
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    const char *name = function->signature.arguments[index].name;
    return fail_at(error, WEFT_BAD_ARGUMENT, function->module->source, function->op->loc,
                   "argument %d%s%s%s of @%s %s", index, *name ? " (%" : "", name, *name ? ")" : "",
                   function->signature.name, message);
}

__attribute__((cold)) static weft_status fail_on_type(const weft_function *function, int index,
                                                      const weft_value *value, weft_error **error) {
    const weft_parameter *parameter = &function->signature.arguments[index];
    if (!parameter->type)
        return fail_on_argument(function, index, error, "has the type %s, which no host can pass",
                                parameter->spelling);
    char given[VALUE_TEXT_SIZE];
    value_describe(value, given);
    return fail_on_argument(function, index, error, "must be %s, but is %s", parameter->spelling,
                            given);
}

static weft_status add_scalar(Frame *frame, int index, void **slot, weft_error **error) {
    const weft_function *function = frame->function;
    const weft_parameter *parameter = &function->signature.arguments[index];
    const Parameter *kept = &function->arguments[index];
    const weft_value *value = frame->values[index];
    if (value->rank != WEFT_SCALAR || !parameter->type || !scalar_fits(value, kept->type))
        return fail_on_type(function, index, value, error);

    int64_t *storage = memset(take(frame, SCALAR_WORDS), 0, SCALAR_WORDS * sizeof(int64_t));
    scalar_store(parameter->type, storage, value);
    *slot = is_complex_type(parameter->type) ? take_pointer_to(frame, storage) : storage;
    if (parameter->flags & WEFT_BOUND) {
        int64_t bound = 0;
        scalar_store(parameter->type, &bound, &kept->bound);
        if (bound != *storage)
            return fail_on_argument(function, index, error, "is bound to a different value");
    }
    if (frame->pattern.level == SPECIALIZE_VALUES && is_integer_type(parameter->type))
        frame->pattern.words[frame->pattern.count++] = value->integer;
    else if (kept->steers_loops)
        frame->pattern.words[frame->pattern.count++] = DYNAMIC;
    return WEFT_OK;
}

static bool type_and_rank_match(const weft_value *value, const weft_parameter *parameter,
                                const Parameter *kept) {
    bool is_ranked = parameter->rank != WEFT_UNRANKED;
    return parameter->type && (value->type == parameter->type || value->type == kept->twin) &&
           (is_ranked ? value->rank == parameter->rank : (unsigned)value->rank <= WEFT_MAX_RANK) &&
           (value->shape || !value->rank);
}

/* Fills `dims` with the shape and its row-major strides; false if the shape will not do. */
static bool take_shape(int rank, const int64_t *shape, const int64_t *written, int64_t *dims) {
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        int64_t extent = dims[axis] = shape[axis];
        dims[rank + axis] = stride;
        if (extent < 0 || __builtin_mul_overflow(stride, extent, &stride) ||
            (written && written[axis] != DYNAMIC && written[axis] != extent))
            return false;
    }
    return true;
}

/* The stride of an axis with one element means nothing, so it becomes what the type asks for. */
static bool conform(const Parameter *kept, int rank, const int64_t *shape, int64_t *strides) {
    bool is_empty = false, fits = true;
    for (int axis = 0; axis < rank; axis++)
        is_empty |= shape[axis] == 0;
    for (int axis = 0; axis < rank; axis++)
        fits &= kept->strides[axis] == DYNAMIC || kept->strides[axis] == strides[axis] ||
                shape[axis] == 1 || is_empty;
    for (int axis = 0; fits && axis < rank; axis++)
        strides[axis] = kept->strides[axis] == DYNAMIC ? strides[axis] : kept->strides[axis];
    return fits;
}

/* `dims` comes with row-major strides, and leaves with those that the kernel is given. */
static inline Layout choose_layout(const Parameter *kept, const weft_value *value, Specialize level,
                                   int64_t *dims) {
    int rank = value->rank;
    bool is_row_major = !value->strides || buffer_is_row_major(value);
    bool is_unranked = kept->type->rank == UNRANKED;
    for (int axis = 0; !is_row_major && axis < rank; axis++)
        dims[rank + axis] = dims[axis] == 1 ? 1 : value->strides[axis];

    if (!(kept->strides ? conform(kept, rank, dims, dims + rank)
                        : is_row_major || (is_unranked && kept->takes_any_strides)))
        return LAYOUT_RESTRIDED;
    if (level == SPECIALIZE_NONE && !is_unranked)
        return LAYOUT_AS_WRITTEN;
    return is_row_major && kept->may_be_row_major ? LAYOUT_ROW_MAJOR : LAYOUT_STRIDED;
}

/* Code for `?` shapes suffers only where a loop is too short to be worth its set-up: a single row,
 * the three channels of a pixel, a 3x3 filter. */
static int64_t extent_class(int64_t extent, Specialize level) {
    bool is_tiny = extent == 1 || extent == 3;
    return level >= SPECIALIZE_SHAPES || (level == SPECIALIZE_CLASSES && is_tiny) ? extent
                                                                                  : DYNAMIC;
}

static int64_t stride_class(int64_t stride, int64_t extent, bool is_last, Specialize level) {
    bool is_exact = level >= SPECIALIZE_SHAPES && stride != 0;
    return is_exact || (stride == 1 && (extent != 1 || is_last)) ? stride : DYNAMIC;
}

static void add_to_pattern(Pattern *pattern, Layout layout, int rank,
                           const Descriptor *descriptor) {
    const int64_t *shape = descriptor->dims, *strides = shape + rank;
    int64_t *word = pattern->words + pattern->count;
    *word++ = layout;
    *word++ = rank;
    for (int axis = 0; axis < rank; axis++)
        *word++ = extent_class(shape[axis], pattern->level);
    for (int axis = 0; layout >= LAYOUT_STRIDED && axis < rank; axis++)
        *word++ = stride_class(strides[axis], shape[axis], axis == rank - 1, pattern->level);
    pattern->count = (int)(word - pattern->words);
}

static bool can_take(const Parameter *kept, Layout layout) {
    return layout != LAYOUT_RESTRIDED || kept->takes_any_strides;
}

/* For a view that is misaligned, as one in a network buffer may be, or whose strides the function
 * cannot take. */
static weft_status plan_copy(Frame *frame, int index, Layout *layout, int64_t *dims,
                             weft_error **error) {
    const weft_function *function = frame->function;
    const weft_value *value = frame->values[index];
    weft_value copy = weft_buffer(NULL, value->type, value->rank, value->shape);
    take_shape(value->rank, value->shape, NULL, dims);
    *layout = choose_layout(&function->arguments[index], &copy, frame->pattern.level, dims);
    if (!can_take(&function->arguments[index], *layout) || value->flags & WEFT_ON_DEVICE)
        return fail_on_argument(function, index, error,
                                "must be aligned, and have the strides of %s",
                                function->signature.arguments[index].spelling);
    if (!frame->copies)
        frame->copies = calloc((size_t)function->signature.argument_count, sizeof copy);
    if (!frame->copies)
        return fail_out_of_memory(error);
    frame->copies[index] = copy;
    return WEFT_OK;
}

static weft_status add_buffer(Frame *frame, int index, void **slot, weft_error **error) {
    const weft_function *function = frame->function;
    const weft_parameter *parameter = &function->signature.arguments[index];
    const Parameter *kept = &function->arguments[index];
    const weft_value *value = frame->values[index];
    if (!type_and_rank_match(value, parameter, kept))
        return fail_on_type(function, index, value, error);

    int rank = value->rank;
    Descriptor *descriptor = take(frame, DESCRIPTOR_WORDS + 2 * (size_t)rank);
    *slot = take_pointer_to(frame, descriptor);
    descriptor->allocated = NULL;
    descriptor->offset = kept->offset;
    if (!take_shape(rank, value->shape, parameter->shape, descriptor->dims))
        return fail_on_type(function, index, value, error);
    frame->has_large_buffer |= rank && descriptor->dims[0] * descriptor->dims[rank] >= LARGE_BUFFER;
    Layout layout = choose_layout(kept, value, frame->pattern.level, descriptor->dims);
    size_t alignment = kept->size >> is_complex_type(value->type);
    if (!can_take(kept, layout) || (uintptr_t)value->data & (alignment - 1)) {
        weft_status status = plan_copy(frame, index, &layout, descriptor->dims, error);
        if (status)
            return status;
    }
    add_to_pattern(&frame->pattern, layout, rank, descriptor);
    return WEFT_OK;
}

__attribute__((cold)) static weft_status fail_on_count(const weft_function *function, int count,
                                                       weft_error **error) {
    int wanted = function->unbound_count;
    return fail_at(error, WEFT_BAD_ARGUMENT, function->module->source, function->op->loc,
                   "@%s takes %d argument%s, but was given %d", function->signature.name, wanted,
                   wanted == 1 ? "" : "s", count);
}

static weft_status add_arguments(Frame *frame, const weft_value *arguments, bool has_bound,
                                 weft_error **error) {
    const weft_function *function = frame->function;
    const weft_signature *signature = &function->signature;
    weft_status status = WEFT_OK;
    for (int i = 0; i < signature->argument_count && !status; i++) {
        const weft_parameter *parameter = &signature->arguments[i];
        bool is_left_out = !has_bound && parameter->flags & WEFT_BOUND;
        frame->values[i] = is_left_out ? &function->arguments[i].bound : arguments++;
        void **slot = &frame->slots[signature->result_count + i];
        status = parameter->rank == WEFT_SCALAR ? add_scalar(frame, i, slot, error)
                                                : add_buffer(frame, i, slot, error);
    }
    return status;
}

weft_status frame_begin(Frame *frame, const weft_function *function, const weft_value *arguments,
                        int count, Specialize level, weft_error **error) {
    if (function->module->is_metal)
        return fail(error, WEFT_BAD_INPUT, "a Metal kernel can only be run or compiled");
    const weft_signature *signature = &function->signature;
    if (count != function->unbound_count && count != signature->argument_count)
        return fail_on_count(function, count, error);
    frame->function = function;
    frame->copies = NULL;
    frame->heap = NULL;
    frame->has_large_buffer = false;
    if (function->frame_words > (size_t)COUNT_OF(frame->stack) &&
        !(frame->heap = malloc(function->frame_words * sizeof(int64_t))))
        return fail_out_of_memory(error);
    frame->next_word = frame->heap ? frame->heap : frame->stack;
    frame->slots = take(frame, (size_t)signature->result_count + (size_t)signature->argument_count);
    frame->values = take(frame, (size_t)signature->argument_count);
    frame->pattern = (Pattern){take(frame, function->pattern_words), 0, level};
    for (int i = 0; i < signature->result_count; i++)
        frame->slots[i] =
            take_pointer_to(frame, take(frame, storage_words(&signature->results[i])));

    weft_status status = add_arguments(frame, arguments, count == signature->argument_count, error);
    if (status)
        frame_end(frame);
    return status;
}

void frame_end(Frame *frame) {
    for (int i = 0; frame->copies && i < frame->function->signature.argument_count; i++)
        weft_value_free(&frame->copies[i]);
    if (frame->copies)
        free(frame->copies);
    if (frame->heap)
        free(frame->heap);
}
