/* runtime/value.h: the host's scalars and buffers, and how they map to the IR's types. */
#ifndef WEFT_RUNTIME_VALUE_H
#define WEFT_RUNTIME_VALUE_H

#include "ir/attr.h"
#include "passes/target.h"
#include "weft.h"

static inline bool is_integer_type(weft_type t) { return t >= WEFT_BOOL && t <= WEFT_U64; }
static inline bool is_unsigned_type(weft_type t) { return t >= WEFT_U8 && t <= WEFT_U64; }
static inline bool is_complex_type(weft_type t) { return t >= WEFT_COMPLEX_F32; }

/* The type that holds a scalar or complex of the IR in memory. */
weft_type host_type(const Type *type);

/* Converts between a scalar and its bytes. */
weft_value scalar_load(weft_type type, const void *address);
void scalar_store(weft_type type, void *address, const weft_value *scalar);

/* True if a parameter of this type can hold the scalar: an integer exactly, a float rounded. */
bool scalar_fits(const weft_value *scalar, const Type *type);
double scalar_real(const weft_value *scalar);

static inline Device device_of(const weft_value *view) {
    return view->flags & WEFT_ON_CUDA     ? DEVICE_CUDA
           : view->flags & WEFT_ON_VULKAN ? DEVICE_VULKAN
                                          : DEVICE_CPU;
}

/* True if the type, rank and shape describe a buffer, whose dense size is then set. */
bool buffer_is_valid(const weft_value *view, size_t *size);
/* The size in bytes of a dense buffer; false if an extent is negative or the size overflows. */
bool dense_size(weft_type type, int rank, const int64_t *shape, size_t *size);

/* Makes `view` own copies of its shape and strides, and `allocation`, which may be NULL and is
 * freed even on failure. */
weft_status buffer_adopt(weft_value *view, void *allocation, weft_error **error);
/* A row-major copy that the caller owns. */
weft_status buffer_clone(const weft_value *view, weft_value *copy, weft_error **error);
/* Between buffers of one type and shape that do not overlap. */
void buffer_copy(const weft_value *to, const weft_value *from);
bool buffer_is_row_major(const weft_value *view);
/* True if their spans of addresses meet. */
bool buffers_overlap(const weft_value *a, const weft_value *b);
bool buffer_may_overlap_itself(const weft_value *view);

/* For messages: "memref<4x8xf32>", "the integer 7". The value need not be valid. */
enum { VALUE_TEXT_SIZE = 32 + WEFT_MAX_RANK * sizeof "-9223372036854775807x" };
void value_describe(const weft_value *value, char text[VALUE_TEXT_SIZE]);

#endif
