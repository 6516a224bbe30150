/* runtime/buffer.c: views of memory on the host or a GPU, and who owns it. */
#include "runtime/error.h"
#include "runtime/support/gpu_calls.h"
#include "runtime/value.h"

#include <stdlib.h>

enum { CACHE_LINE = 64 };

bool dense_size(weft_type type, int rank, const int64_t *shape, size_t *size) {
    int64_t bytes = (int64_t)weft_type_size(type);
    bool is_empty = false;
    for (int axis = 0; axis < rank; axis++) {
        is_empty |= shape[axis] == 0;
        if (shape[axis] < 0 || __builtin_mul_overflow(bytes, max64(shape[axis], 1), &bytes))
            return false;
    }
    *size = is_empty ? 0 : (size_t)bytes;
    return true;
}

bool buffer_is_row_major(const weft_value *view) {
    uint64_t stride = 1;
    bool in_order = true;
    for (int axis = view->rank - 1; view->strides && axis >= 0; axis--) {
        in_order &= view->shape[axis] == 1 || (uint64_t)view->strides[axis] == stride;
        stride *= (uint64_t)view->shape[axis];
    }
    return in_order || stride == 0;
}

int64_t weft_element_count(const weft_value *buffer) {
    int64_t count = 1;
    for (int axis = 0; axis < buffer->rank; axis++)
        count *= buffer->shape[axis];
    return count;
}

static char *element_address(const weft_value *buffer, int64_t position) {
    int64_t offset = buffer->strides ? 0 : position;
    for (int axis = buffer->rank - 1; buffer->strides && axis >= 0; axis--) {
        offset += position % buffer->shape[axis] * buffer->strides[axis];
        position /= buffer->shape[axis];
    }
    return (char *)buffer->data + offset * (int64_t)weft_type_size(buffer->type);
}

weft_value weft_element(const weft_value *buffer, int64_t position) {
    return scalar_load(buffer->type, element_address(buffer, position));
}

void weft_set_element(const weft_value *buffer, int64_t position, weft_value scalar) {
    scalar_store(buffer->type, element_address(buffer, position), &scalar);
}

static void release(Device device, void *allocation) {
    if (device == DEVICE_CPU)
        free(allocation);
    else if (allocation)
        weft_gpu_release((GpuKind)device, allocation);
}

typedef struct {
    Device device;
    void *allocation;
    int64_t shape_and_strides[];
} Owner;

weft_status buffer_adopt(weft_value *view, void *allocation, weft_error **error) {
    int rank = view->rank;
    Owner *owner = malloc(sizeof *owner + 2 * (size_t)rank * sizeof(int64_t));
    if (!owner) {
        release(device_of(view), allocation);
        return fail_out_of_memory(error);
    }
    owner->device = device_of(view);
    owner->allocation = allocation;
    int64_t *shape = owner->shape_and_strides, *strides = shape + rank;
    for (int axis = 0; axis < rank; axis++) {
        shape[axis] = view->shape[axis];
        strides[axis] = view->strides ? view->strides[axis] : 0;
    }
    view->strides = buffer_is_row_major(view) ? NULL : strides;
    view->shape = shape;
    view->owner = owner;
    return WEFT_OK;
}

bool buffer_is_valid(const weft_value *view, size_t *size) {
    return weft_type_size(view->type) && view->rank >= 0 && view->rank <= WEFT_MAX_RANK &&
           (view->shape || !view->rank) && dense_size(view->type, view->rank, view->shape, size);
}

static weft_status fail_on_device(weft_error **error) {
    return fail(error, WEFT_SYSTEM_ERROR, "%s", weft_gpu_error());
}

weft_status weft_allocate_on(unsigned device, weft_type type, int rank, const int64_t *shape,
                             weft_value *buffer, weft_error **error) {
    weft_value view = weft_buffer(NULL, type, rank, shape);
    view.flags = device & WEFT_ON_DEVICE;
    size_t size;
    if (!buffer_is_valid(&view, &size))
        return fail(error, WEFT_BAD_ARGUMENT, "a buffer's type or shape is invalid, or too large");
    void *allocation = device ? NULL : calloc(1, size + CACHE_LINE);
    if (!device && !allocation)
        return fail(error, WEFT_OUT_OF_MEMORY, "cannot allocate a buffer of %zu bytes", size);
    if (!device)
        weft_ask_for_huge_pages(allocation, size);
    if (device && !weft_gpu_allocate((GpuKind)device_of(&view), size, &allocation))
        return fail_on_device(error);
    view.data = (char *)allocation + (-(uintptr_t)allocation % CACHE_LINE);
    weft_status status = buffer_adopt(&view, allocation, error);
    if (!status)
        *buffer = view;
    return status;
}

weft_status weft_allocate(weft_type type, int rank, const int64_t *shape, weft_value *buffer,
                          weft_error **error) {
    return weft_allocate_on(0, type, rank, shape, buffer, error);
}

void buffer_copy(const weft_value *to, const weft_value *from) {
    if (weft_element_count(to))
        weft_copy_apart((int64_t)weft_type_size(to->type), to->rank, to->shape, from->data,
                        from->strides, to->data, to->strides);
}

weft_status buffer_clone(const weft_value *view, weft_value *copy, weft_error **error) {
    weft_status status = weft_allocate(view->type, view->rank, view->shape, copy, error);
    if (!status)
        buffer_copy(copy, view);
    return status;
}

typedef struct {
    uintptr_t start, end;
} Span;

static Span span_of(const weft_value *view) {
    int64_t size = (int64_t)weft_type_size(view->type), count = weft_element_count(view);
    Span span = {(uintptr_t)view->data, (uintptr_t)view->data};
    span.end += (uintptr_t)(size * (view->strides ? count > 0 : count));
    for (int axis = 0; view->strides && count && axis < view->rank; axis++)
        *(view->strides[axis] < 0 ? &span.start : &span.end) +=
            (uintptr_t)(view->strides[axis] * (view->shape[axis] - 1) * size);
    return span;
}

bool buffers_overlap(const weft_value *a, const weft_value *b) {
    Span x = span_of(a), y = span_of(b);
    return x.start < x.end && y.start < y.end && x.start < y.end && y.start < x.end;
}

/* It does not if each stride steps over all that the shorter ones can reach. */
bool buffer_may_overlap_itself(const weft_value *view) {
    for (int axis = 0; view->strides && axis < view->rank; axis++) {
        int64_t stride = llabs(view->strides[axis]), reach = 0;
        for (int other = 0; other < view->rank; other++)
            if (other != axis && llabs(view->strides[other]) <= stride)
                reach += llabs(view->strides[other]) * (view->shape[other] - 1);
        if (view->shape[axis] > 1 && stride <= reach)
            return true;
    }
    return false;
}

void weft_value_free(weft_value *value) {
    Owner *owner = value ? value->owner : NULL;
    if (!owner)
        return;
    release(owner->device, owner->allocation);
    free(owner);
    *value = (weft_value){0};
}

static bool can_copy(const weft_value *to, const weft_value *from, size_t *size) {
    bool alike = buffer_is_valid(to, size) && buffer_is_valid(from, size) &&
                 to->type == from->type && to->rank == from->rank;
    for (int axis = 0; alike && axis < to->rank; axis++)
        alike = to->shape[axis] == from->shape[axis];
    return alike && !(to->flags & WEFT_READ_ONLY) && !buffers_overlap(to, from);
}

weft_status weft_buffer_copy(const weft_value *to, const weft_value *from, weft_error **error) {
    size_t size;
    if (!can_copy(to, from, &size))
        return fail(error, WEFT_BAD_ARGUMENT,
                    "a copy needs separate buffers of one type and shape, and a writable target");
    Device device = device_of(to) ? device_of(to) : device_of(from);
    if (device == DEVICE_CPU) {
        buffer_copy(to, from);
        return WEFT_OK;
    }
    if ((device_of(to) && device_of(from)) || !buffer_is_row_major(to) ||
        !buffer_is_row_major(from))
        return fail(error, WEFT_BAD_ARGUMENT,
                    "a copy to or from a GPU needs row-major buffers, one of them on the host");
    return weft_gpu_copy((GpuKind)device, to->data, from->data, size) ? WEFT_OK
                                                                      : fail_on_device(error);
}
