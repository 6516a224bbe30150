/* runtime/support/copy.c: memref.copy and memref.reshape, for any rank and layout. */
#include "runtime/support/support.h"

#include <string.h>

enum { MOST_DIMS = 32 };

typedef struct {
    char *data;
    int64_t strides[MOST_DIMS]; /* in bytes */
} Side;

/* A "run" is a stretch that is contiguous on both sides. */
typedef struct {
    int64_t rank, run_bytes;
    const int64_t *sizes;
    const int64_t *from_strides, *to_strides;
} Copy;

static void copy_run(char *to, const char *from, int64_t bytes) {
    if (bytes == 4) /* a constant size makes it one move */
        memcpy(to, from, 4);
    else if (bytes == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, (size_t)bytes);
}

static void copy_axis(const Copy *copy, int64_t axis, const char *from, char *to) {
    int64_t size = copy->sizes[axis];
    int64_t from_stride = copy->from_strides[axis], to_stride = copy->to_strides[axis];
    for (int64_t i = 0; i < size; i++) {
        if (axis + 1 < copy->rank)
            copy_axis(copy, axis + 1, from + i * from_stride, to + i * to_stride);
        else
            copy_run(to + i * to_stride, from + i * from_stride, copy->run_bytes);
    }
}

static void copy_between(Copy copy, const Side *from, const Side *to) {
    while (copy.rank && from->strides[copy.rank - 1] == copy.run_bytes &&
           to->strides[copy.rank - 1] == copy.run_bytes)
        copy.run_bytes *= copy.sizes[--copy.rank];
    copy.from_strides = from->strides;
    copy.to_strides = to->strides;
    if (copy.rank)
        copy_axis(&copy, 0, from->data, to->data);
    else
        copy_run(to->data, from->data, copy.run_bytes);
}

static Side side_of(const Copy *copy, const Descriptor *memref) {
    Side side = {.data = memref->aligned + memref->offset * copy->run_bytes};
    for (int64_t i = 0; i < copy->rank; i++)
        side.strides[i] = memref->dims[copy->rank + i] * copy->run_bytes;
    return side;
}

static bool ends_before(const Copy *copy, const Side *a, const Side *b) {
    uintptr_t end = (uintptr_t)a->data + (uintptr_t)copy->run_bytes, start = (uintptr_t)b->data;
    for (int64_t i = 0; i < copy->rank; i++) {
        end += (uintptr_t)(a->strides[i] > 0 ? a->strides[i] * (copy->sizes[i] - 1) : 0);
        start += (uintptr_t)(b->strides[i] < 0 ? b->strides[i] * (copy->sizes[i] - 1) : 0);
    }
    return end <= start;
}

static bool copy_safely(Call *call, int64_t element_size, int64_t rank, const Descriptor *from,
                        const Descriptor *to) {
    Copy copy = {.rank = rank, .run_bytes = element_size, .sizes = from->dims};
    Side temporary = {0};
    int64_t bytes = element_size;
    bool too_large = false;
    for (int64_t i = rank - 1; i >= 0 && !too_large; i--) {
        temporary.strides[i] = bytes;
        too_large = __builtin_mul_overflow(bytes, copy.sizes[i], &bytes);
    }
    if (too_large || !bytes)
        return !too_large;
    Side source = side_of(&copy, from), target = side_of(&copy, to);
    if (ends_before(&copy, &source, &target) || ends_before(&copy, &target, &source)) {
        copy_between(copy, &source, &target);
        return true;
    }
    size_t mark = weft_scratch_mark(call);
    temporary.data = weft_scratch_alloc(call, (size_t)bytes, sizeof(int64_t));
    if (!temporary.data)
        return false;
    copy_between(copy, &source, &temporary);
    copy_between(copy, &temporary, &target);
    weft_scratch_release(call, mark);
    return true;
}

int weft_copy(Call *call, int line, int column, int64_t element_size, int64_t rank,
              const Descriptor *from, int64_t to_rank, const Descriptor *to) {
    if (rank != to_rank || memcmp(from->dims, to->dims, (size_t)rank * sizeof(int64_t)) != 0)
        return weft_fault(call, FAULT_BOUNDS, line, column, "memref.copy: the shapes differ");
    if (!copy_safely(call, element_size, rank, from, to))
        return weft_fault(call, FAULT_MEMORY, line, column, "memref.copy: out of memory");
    return FAULT_NONE;
}

bool weft_reshape(int64_t rank, const Descriptor *from, int64_t to_rank, Descriptor *to,
                  const char *shape, int64_t width) {
    int64_t count = 1, to_count = 1;
    if (to_rank > MOST_DIMS)
        return false;
    *to = *from;
    for (int64_t i = 0; i < rank; i++)
        count *= from->dims[i];
    for (int64_t i = to_rank - 1; i >= 0; i--) {
        to->dims[i] = 0;
        memcpy(&to->dims[i], shape + i * width, (size_t)width);
        to->dims[to_rank + i] = to_count;
        if (to->dims[i] < 0 || __builtin_mul_overflow(to_count, to->dims[i], &to_count))
            return false;
    }
    return count == to_count;
}
