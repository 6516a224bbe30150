/* runtime/support/copy.c: memref.copy and memref.reshape, for any rank and layout. */
#include "runtime/support/support.h"

#include <stdlib.h>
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

/* Inlined for each common `bytes`, which makes a run one move. */
static inline void copy_runs(const Copy *copy, size_t bytes, int64_t count, const char *from,
                             char *to) {
    int64_t from_stride = copy->from_strides[copy->rank - 1];
    int64_t to_stride = copy->to_strides[copy->rank - 1];
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, bytes);
}

/* Takes `count` runs of the last axis. */
static void copy_axis(const Copy *copy, int64_t axis, int64_t count, const char *from, char *to) {
    if (axis + 1 < copy->rank)
        for (int64_t i = 0; i < copy->sizes[axis]; i++)
            copy_axis(copy, axis + 1, count, from + i * copy->from_strides[axis],
                      to + i * copy->to_strides[axis]);
    else if (copy->run_bytes == 1)
        copy_runs(copy, 1, count, from, to);
    else if (copy->run_bytes == 2)
        copy_runs(copy, 2, count, from, to);
    else if (copy->run_bytes == 4)
        copy_runs(copy, 4, count, from, to);
    else if (copy->run_bytes == 8)
        copy_runs(copy, 8, count, from, to);
    else
        copy_runs(copy, (size_t)copy->run_bytes, count, from, to);
}

/* Where each run of the last axis has a cache line to itself, as in a transpose, a strip of them
 * is finished while their lines are at hand. */
static int64_t strip_length(const Copy *copy) {
    enum { CACHE_LINE = 64, STRIP = 32 };
    int64_t last = copy->rank - 1;
    bool is_scattered =
        llabs(copy->from_strides[last]) > CACHE_LINE || llabs(copy->to_strides[last]) > CACHE_LINE;
    return is_scattered && copy->run_bytes < CACHE_LINE ? STRIP : copy->sizes[last];
}

static void copy_between(Copy copy, const Side *from, const Side *to) {
    while (copy.rank && from->strides[copy.rank - 1] == copy.run_bytes &&
           to->strides[copy.rank - 1] == copy.run_bytes)
        copy.run_bytes *= copy.sizes[--copy.rank];
    if (!copy.rank) {
        memcpy(to->data, from->data, (size_t)copy.run_bytes);
        return;
    }
    copy.from_strides = from->strides;
    copy.to_strides = to->strides;
    int64_t last = copy.rank - 1, size = copy.sizes[last], strip = strip_length(&copy);
    for (int64_t i = 0; i < size; i += strip)
        copy_axis(&copy, 0, size - i < strip ? size - i : strip,
                  from->data + i * from->strides[last], to->data + i * to->strides[last]);
}

/* NULL `strides` are row-major. */
static Side side_at(const Copy *copy, char *data, const int64_t *strides) {
    Side side = {.data = data};
    for (int64_t i = copy->rank - 1, dense = 1; i >= 0; dense *= copy->sizes[i--])
        side.strides[i] = (strides ? strides[i] : dense) * copy->run_bytes;
    return side;
}

void weft_copy_apart(int64_t element_size, int64_t rank, const int64_t *sizes, void *from,
                     const int64_t *from_strides, void *to, const int64_t *to_strides) {
    Copy copy = {.rank = rank, .run_bytes = element_size, .sizes = sizes};
    Side source = side_at(&copy, from, from_strides), target = side_at(&copy, to, to_strides);
    copy_between(copy, &source, &target);
}

static Side side_of(const Copy *copy, const Descriptor *memref) {
    return side_at(copy, memref->aligned + memref->offset * copy->run_bytes,
                   memref->dims + copy->rank);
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
    int64_t bytes = element_size;
    bool too_large = false;
    for (int64_t i = 0; i < rank; i++) {
        if (!copy.sizes[i])
            return true;
        too_large |= __builtin_mul_overflow(bytes, copy.sizes[i], &bytes);
    }
    if (too_large)
        return false;
    Side source = side_of(&copy, from), target = side_of(&copy, to);
    if (ends_before(&copy, &source, &target) || ends_before(&copy, &target, &source)) {
        copy_between(copy, &source, &target);
        return true;
    }
    size_t mark = weft_scratch_mark(call);
    Side temporary = side_at(&copy, weft_scratch_alloc(call, (size_t)bytes, sizeof(int64_t)), NULL);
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
    bool is_row_major = true;
    for (int64_t i = rank - 1; i >= 0; count *= from->dims[i--])
        is_row_major &= from->dims[i] == 1 || from->dims[rank + i] == count;
    for (int64_t i = to_rank - 1; i >= 0; i--) {
        to->dims[i] = 0;
        memcpy(&to->dims[i], shape + i * width, (size_t)width);
        to->dims[to_rank + i] = to_count;
        if (to->dims[i] < 0 || __builtin_mul_overflow(to_count, to->dims[i], &to_count))
            return false;
    }
    return count == to_count && (is_row_major || !count);
}
