/* runtime/value.c: the host's types and scalars. */
#include "runtime/value.h"

#include "runtime/error.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
    Type part; /* floats, and the halves of a complex */
} types[] = {
    [WEFT_BOOL] = {"i1", 1, {0}},
    [WEFT_I8] = {"i8", 1, {0}},
    [WEFT_I16] = {"i16", 2, {0}},
    [WEFT_I32] = {"i32", 4, {0}},
    [WEFT_I64] = {"i64", 8, {0}},
    [WEFT_U8] = {"ui8", 1, {0}},
    [WEFT_U16] = {"ui16", 2, {0}},
    [WEFT_U32] = {"ui32", 4, {0}},
    [WEFT_U64] = {"ui64", 8, {0}},
    [WEFT_F16] = {"f16", 2, {.kind = TYPE_F16, .width = 16}},
    [WEFT_BF16] = {"bf16", 2, {.kind = TYPE_BF16, .width = 16}},
    [WEFT_F32] = {"f32", 4, {.kind = TYPE_F32, .width = 32}},
    [WEFT_F64] = {"f64", 8, {.kind = TYPE_F64, .width = 64}},
    [WEFT_COMPLEX_F32] = {"complex<f32>", 8, {.kind = TYPE_F32, .width = 32}},
    [WEFT_COMPLEX_F64] = {"complex<f64>", 16, {.kind = TYPE_F64, .width = 64}},
};

static bool is_known(weft_type type) { return (unsigned)type < (unsigned)COUNT_OF(types); }
const char *weft_type_name(weft_type type) { return is_known(type) ? types[type].name : NULL; }
size_t weft_type_size(weft_type type) { return is_known(type) ? types[type].size : 0; }

weft_type host_type(const Type *type) {
    switch (type->kind) {
    case TYPE_INDEX:
        return WEFT_I64;
    case TYPE_INT: {
        int width = type->width, step = (width > 8) + (width > 16) + (width > 32);
        if (width == 1 || width > 64)
            return width == 1 ? WEFT_BOOL : WEFT_UNSUPPORTED;
        return (weft_type)((type->sign == UNSIGNED ? WEFT_U8 : WEFT_I8) + step);
    }
    case TYPE_F16:
    case TYPE_BF16:
    case TYPE_F32:
    case TYPE_F64:
        return (weft_type)(WEFT_F16 + (type->kind - TYPE_F16));
    case TYPE_COMPLEX:
        return type->element->kind == TYPE_F32   ? WEFT_COMPLEX_F32
               : type->element->kind == TYPE_F64 ? WEFT_COMPLEX_F64
                                                 : WEFT_UNSUPPORTED;
    default:
        return WEFT_UNSUPPORTED;
    }
}

weft_value weft_buffer(void *data, weft_type type, int rank, const int64_t *shape) {
    return (weft_value){.type = type, .rank = rank, .data = data, .shape = shape};
}

weft_value weft_int(int64_t integer) {
    return (weft_value){.type = WEFT_I64, .rank = WEFT_SCALAR, .integer = integer};
}

weft_value weft_float(double real) {
    return (weft_value){.type = WEFT_F64, .rank = WEFT_SCALAR, .real = real};
}

/* Every supported host is little-endian, so a narrow value is the start of a wide one. */
static uint64_t load_bits(const void *address, size_t size) {
    uint64_t bits = 0;
    memcpy(&bits, address, size);
    return bits;
}

weft_value scalar_load(weft_type type, const void *address) {
    weft_value scalar = {.type = type, .rank = WEFT_SCALAR};
    if (is_integer_type(type)) {
        uint64_t bits = load_bits(address, types[type].size);
        int spare = is_unsigned_type(type) ? 0 : 64 - 8 * (int)types[type].size;
        scalar.integer =
            type == WEFT_BOOL ? (int64_t)(bits & 1) : (int64_t)(bits << spare) >> spare;
        return scalar;
    }
    const Type *part = &types[type].part;
    size_t size = (size_t)part->width / 8;
    scalar.real = float_from_bits(part, load_bits(address, size));
    if (is_complex_type(type))
        scalar.imaginary = float_from_bits(part, load_bits((const char *)address + size, size));
    return scalar;
}

/* Toward zero, saturating, and 0 for NaN. */
static int64_t to_integer(double real) {
    return real >= 0x1p63 ? INT64_MAX : real >= -0x1p63 ? (int64_t)real : real < 0 ? INT64_MIN : 0;
}

double scalar_real(const weft_value *scalar) {
    return !is_integer_type(scalar->type) ? scalar->real
           : scalar->type == WEFT_U64     ? (double)(uint64_t)scalar->integer
                                          : (double)scalar->integer;
}

bool scalar_fits(const weft_value *scalar, const Type *type) {
    if (!weft_type_size(scalar->type))
        return false;
    if (!type_is_integer(type))
        return type->kind == TYPE_COMPLEX || !is_complex_type(scalar->type);
    if (!is_integer_type(scalar->type))
        return false;
    int width = type->kind == TYPE_INDEX ? 64 : type->width;
    if (scalar->integer < 0 && scalar->type != WEFT_U64)
        return type->sign != UNSIGNED && scalar->integer >> (width - 1) == -1;
    int magnitude = width - (type->sign == SIGNED || type->kind == TYPE_INDEX);
    return magnitude == 64 || !((uint64_t)scalar->integer >> magnitude);
}

void scalar_store(weft_type type, void *address, const weft_value *scalar) {
    if (is_integer_type(type)) {
        int64_t integer =
            is_integer_type(scalar->type) ? scalar->integer : to_integer(scalar->real);
        integer = type == WEFT_BOOL ? integer != 0 : integer;
        memcpy(address, &integer, types[type].size);
        return;
    }
    const Type *part = &types[type].part;
    size_t size = (size_t)part->width / 8;
    uint64_t bits = float_to_bits(part, scalar_real(scalar));
    memcpy(address, &bits, size);
    if (is_complex_type(type)) {
        bits = float_to_bits(part, is_complex_type(scalar->type) ? scalar->imaginary : 0);
        memcpy((char *)address + size, &bits, size);
    }
}

/* In the C locale, whatever the host's is. */
static double read_float(const char *text, char **end) {
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
    double number = plain ? strtod_l(text, end, plain) : strtod(text, end);
    if (plain)
        freelocale(plain);
    return number;
}

weft_status weft_parse_scalar(const char *text, weft_value *scalar, weft_error **error) {
    if (!strcmp(text, "true") || !strcmp(text, "false")) {
        *scalar = weft_int(*text == 't');
        return WEFT_OK;
    }
    char *end;
    bool is_negative = *text == '-';
    int base = strpbrk(text, "xX") ? 16 : 10;
    errno = 0;
    *scalar =
        weft_int(is_negative ? strtoll(text, &end, base) : (int64_t)strtoull(text, &end, base));
    scalar->type = is_negative || scalar->integer >= 0 ? WEFT_I64 : WEFT_U64;
    if (*end || errno || (is_negative && !scalar->integer))
        *scalar = weft_float(read_float(text, &end));
    if (end > text && (*end == '+' || *end == '-')) {
        scalar->type = WEFT_COMPLEX_F64;
        scalar->imaginary = read_float(end, &end);
        end = *end == 'i' || *end == 'j' ? end + 1 : (char *)text;
    }
    return end == text || *end ? fail(error, WEFT_BAD_ARGUMENT, "'%s' is not a number", text)
                               : WEFT_OK;
}

void value_describe(const weft_value *value, char text[VALUE_TEXT_SIZE]) {
    const char *type = weft_type_name(value->type);
    int rank = value->rank;
    if (!type || rank < WEFT_SCALAR || rank > WEFT_MAX_RANK || (rank > 0 && !value->shape)) {
        sprintf(text, "not a valid weft_value");
    } else if (rank != WEFT_SCALAR) {
        text += sprintf(text, "memref<");
        for (int axis = 0; axis < rank; axis++)
            text += sprintf(text, "%" PRId64 "x", value->shape[axis]);
        sprintf(text, "%s>", type);
    } else if (is_integer_type(value->type)) {
        sprintf(text, value->type == WEFT_U64 ? "the integer %" PRIu64 : "the integer %" PRId64,
                value->integer);
    } else if (is_complex_type(value->type)) {
        sprintf(text, "a complex number");
    } else {
        sprintf(text, "the float %g", value->real);
    }
}
