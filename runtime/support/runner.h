/* runtime/support/runner.h: vector.print and the library of mlir-runner, with the same output. */
#ifndef WEFT_RUNTIME_SUPPORT_RUNNER_H
#define WEFT_RUNTIME_SUPPORT_RUNNER_H

#include "runtime/support/support.h"

typedef enum {
    ELEMENT_SIGNED,
    ELEMENT_UNSIGNED,
    ELEMENT_CHARACTER, /* upstream prints a memref of i8 through a C++ stream */
    ELEMENT_FLOAT,
    ELEMENT_BFLOAT,
    ELEMENT_COMPLEX,
    ELEMENT_4X4_F32,
} ElementKind;

typedef enum {
    PRINT_UNRANKED = 1 << 0,
    PRINT_DATA = 1 << 1,
} PrintFlag;

void weft_print_text(const char *text);
void weft_print_signed(int64_t integer);
void weft_print_unsigned(uint64_t integer);
void weft_print_float(double number);
void weft_print_flops(double flops);
/* `data` is dense, with `size` bytes in each element. */
void weft_print_vector(int kind, int64_t size, int64_t rank, const int64_t *shape,
                       const char *data);
void weft_print_memref(int kind, int64_t size, int64_t rank, const Descriptor *memref, int flags);
/* The number of elements that differ, or -1 if the layouts do. */
int64_t weft_verify_memref(int kind, int64_t size, int64_t rank, const Descriptor *actual,
                           int64_t expected_rank, const Descriptor *expected);
double weft_clock_seconds(void);
int64_t weft_clock_nanoseconds(void);

#endif
