/* runtime/support/runner.c: vector.print and the library of mlir-runner, with the same output. */
#include "runtime/support/runner.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef struct {
    ElementKind kind;
    int64_t size;
} Element;

void weft_print_text(const char *text) { fputs(text, stdout); }
void weft_print_signed(int64_t integer) { printf("%" PRId64, integer); }
void weft_print_unsigned(uint64_t integer) { printf("%" PRIu64, integer); }
void weft_print_float(double number) { printf("%g", number); }
void weft_print_flops(double flops) { fprintf(stderr, "%lf GFLOPS\n", flops / 1e9); }

static int64_t nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

double weft_clock_seconds(void) { return (double)nanoseconds(CLOCK_REALTIME) * 1e-9; }
int64_t weft_clock_nanoseconds(void) { return nanoseconds(CLOCK_MONOTONIC); }

static uint64_t read_bits(const char *data, int64_t size) {
    uint64_t bits = 0;
    memcpy(&bits, data, (size_t)size);
    return bits;
}

static double half_value(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? (1024 + fraction) * 0x1p-25 * (1 << exponent)
                                      : fraction * 0x1p-24;
    return bits >> 15 ? -magnitude : magnitude;
}

static double read_float(Element element, const char *data) {
    union {
        uint64_t bits;
        float f32;
        double f64;
    } number = {read_bits(data, element.size)};
    if (element.kind == ELEMENT_BFLOAT)
        number.bits <<= 16;
    else if (element.size == 2)
        return half_value(number.bits);
    return element.size == 8 ? number.f64 : number.f32;
}

static void print_element(FILE *out, Element element, const char *data) {
    static const char *const row_starts[] = {"((", "),   (", "),   (", "),  ("};
    Element half = {ELEMENT_FLOAT, element.size / 2}, f32 = {ELEMENT_FLOAT, 4};
    int unused_bits = (int)(64 - 8 * element.size);
    switch (element.kind) {
    case ELEMENT_SIGNED:
        fprintf(out, "%" PRId64,
                (int64_t)(read_bits(data, element.size) << unused_bits) >> unused_bits);
        break;
    case ELEMENT_UNSIGNED:
        fprintf(out, "%" PRIu64, read_bits(data, element.size));
        break;
    case ELEMENT_CHARACTER:
        fputc(*data, out);
        break;
    case ELEMENT_FLOAT:
    case ELEMENT_BFLOAT:
        fprintf(out, "%g", read_float(element, data));
        break;
    case ELEMENT_COMPLEX:
        fprintf(out, "(%g,%g)", read_float(half, data), read_float(half, data + half.size));
        break;
    case ELEMENT_4X4_F32:
        for (int64_t i = 0; i < 16; i++)
            fprintf(out, "%s%g", i % 4 ? ", " : row_starts[i / 4], read_float(f32, data + 4 * i));
        fputs("))", out);
        break;
    }
}

/* Returns the end of what it printed. */
static const char *print_rows(Element element, int64_t rank, const int64_t *shape,
                              const char *data) {
    if (!rank) {
        print_element(stdout, element, data);
        return data + element.size;
    }
    for (int64_t i = 0; i < *shape; i++) {
        fputs(i ? ", " : "( ", stdout);
        data = print_rows(element, rank - 1, shape + 1, data);
    }
    fputs(" )", stdout);
    return data;
}

void weft_print_vector(int kind, int64_t size, int64_t rank, const int64_t *shape,
                       const char *data) {
    print_rows((Element){(ElementKind)kind, size}, rank, shape, data);
}

static void print_list(FILE *out, const char *label, const int64_t *items, int64_t count) {
    fprintf(out, " %s = [", label);
    for (int64_t i = 0; i < count; i++)
        fprintf(out, "%s%" PRId64, i ? ", " : "", items[i]);
    fputc(']', out);
}

static void print_layout(FILE *out, int64_t rank, const Descriptor *memref) {
    fprintf(out, "base@ = %#" PRIxPTR " rank = %" PRId64 " offset = %" PRId64,
            (uintptr_t)memref->aligned, rank, memref->offset);
    print_list(out, "sizes", memref->dims, rank);
    print_list(out, "strides", memref->dims + rank, rank);
}

static void print_axis(Element element, int64_t rank, const Descriptor *memref, int64_t axis,
                       int64_t offset) {
    if (axis == rank) {
        print_element(stdout, element, memref->aligned + offset * element.size);
        return;
    }
    fputc('[', stdout);
    for (int64_t i = 0; i < memref->dims[axis]; i++) {
        if (i)
            printf(", %s%*s", axis + 1 < rank ? "\n" : "", (int)axis + 1, "");
        print_axis(element, rank, memref, axis + 1, offset + i * memref->dims[rank + axis]);
    }
    fputc(']', stdout);
}

void weft_print_memref(int kind, int64_t size, int64_t rank, const Descriptor *memref, int flags) {
    fputs(flags & PRINT_UNRANKED ? "Unranked Memref " : "Memref ", stdout);
    print_layout(stdout, rank, memref);
    if (flags & PRINT_DATA) {
        fputs(rank ? " data = \n" : " data = \n[", stdout);
        print_axis((Element){(ElementKind)kind, size}, rank, memref, 0, memref->offset);
        fputs(rank ? "" : "]", stdout);
    }
    fputc('\n', stdout);
    fflush(stdout);
}

static bool is_close(Element element, const char *actual, const char *expected) {
    Element half = {ELEMENT_FLOAT, element.size / 2};
    if (element.kind == ELEMENT_COMPLEX)
        return read_float(half, actual) == read_float(half, expected) &&
               read_float(half, actual + half.size) == read_float(half, expected + half.size);
    if (element.kind != ELEMENT_FLOAT || element.size == 2)
        return memcmp(actual, expected, (size_t)element.size) == 0;
    double a = read_float(element, actual), b = read_float(element, expected);
    return isfinite(a) && isfinite(b) &&
           fabs(a - b) <= (element.size == 4 ? 1e-6 : 1e-12) * fabs(b);
}

typedef struct {
    Element element;
    int64_t rank, errors;
    const Descriptor *actual, *expected;
} Comparison;

static void compare_axis(Comparison *c, int64_t axis, int64_t offset) {
    enum { MOST_REPORTED = 10 };
    if (axis < c->rank) {
        for (int64_t i = 0; i < c->actual->dims[axis]; i++)
            compare_axis(c, axis + 1, offset + i * c->actual->dims[c->rank + axis]);
        return;
    }
    const char *actual = c->actual->aligned + offset * c->element.size;
    const char *expected = c->expected->aligned + offset * c->element.size;
    if (is_close(c->element, actual, expected) || c->errors++ >= MOST_REPORTED)
        return;
    print_element(stderr, c->element, actual);
    fputs(" != ", stderr);
    print_element(stderr, c->element, expected);
    fprintf(stderr, " offset = %" PRId64 "\n", offset);
}

int64_t weft_verify_memref(int kind, int64_t size, int64_t rank, const Descriptor *actual,
                           int64_t expected_rank, const Descriptor *expected) {
    if (rank != expected_rank || actual->offset != expected->offset ||
        memcmp(actual->dims, expected->dims, 2 * (size_t)rank * sizeof(int64_t)) != 0) {
        print_layout(stderr, rank, actual);
        print_layout(stderr, expected_rank, expected);
        return -1;
    }
    Comparison comparison = {{(ElementKind)kind, size}, rank, 0, actual, expected};
    compare_axis(&comparison, 0, actual->offset);
    return comparison.errors;
}
