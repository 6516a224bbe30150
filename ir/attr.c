/* ir/attr.c: making, comparing and reading attributes. */
#include "ir/attr.h"

#include <math.h>
#include <string.h>

#define COPY_LIST(ctx, list)                                                                       \
    ((list).at = arena_copy(ctx, (list).at, sizeof *(list).at * (size_t)(list).count),             \
     (list).capacity = 0)

const Attr *attr_new(Context *ctx, Attr prototype) {
    if (prototype.kind == ATTR_ARRAY || prototype.kind == ATTR_SYMBOL)
        COPY_LIST(ctx, prototype.items);
    else if (prototype.kind == ATTR_DICT)
        COPY_LIST(ctx, prototype.dict);
    else if (prototype.kind == ATTR_INTS)
        COPY_LIST(ctx, prototype.ints);
    return arena_copy(ctx, &prototype, sizeof prototype);
}

const Attr *attr_unit(Context *ctx) {
    (void)ctx;
    static const Attr unit = {.kind = ATTR_UNIT};
    return &unit;
}

const Attr *attr_int(const Type *type, int64_t integer) {
    if (type->width > 0 && type->width < 64) {
        uint64_t span = (uint64_t)1 << type->width, low = (uint64_t)integer & (span - 1);
        bool negative = type->sign != UNSIGNED && type->width > 1 && low >= span / 2;
        integer = (int64_t)(negative ? low - span : low);
    }
    return attr_new(type->ctx, (Attr){.kind = ATTR_INT, .type = type, .integer = integer});
}

const Attr *attr_i64(Context *ctx, int64_t integer) { return attr_int(type_int(ctx, 64), integer); }

static const Attr *attr_float_bits(const Type *type, uint64_t bits) {
    return attr_new(type->ctx, (Attr){.kind = ATTR_FLOAT, .type = type, .bits = bits});
}

const Attr *attr_float(const Type *type, double number) {
    return attr_float_bits(type, float_to_bits(type, number));
}

static const Attr *attr_text(Context *ctx, AttrKind kind, const char *text) {
    size_t size = strlen(text);
    return attr_new(ctx, (Attr){.kind = kind, .text = intern(ctx, text, size), .size = size});
}

const Attr *attr_string(Context *ctx, const char *text) {
    return attr_text(ctx, ATTR_STRING, text);
}

const Attr *attr_symbol(Context *ctx, const char *name) {
    return attr_text(ctx, ATTR_SYMBOL, name);
}

const Attr *attr_type(const Type *type) {
    return attr_new(type->ctx, (Attr){.kind = ATTR_TYPE, .type = type});
}

const Attr *attr_array(Context *ctx, AttrList items) {
    return attr_new(ctx, (Attr){.kind = ATTR_ARRAY, .items = items});
}

const Attr *attr_dict(Context *ctx, AttrDict dict) {
    return attr_new(ctx, (Attr){.kind = ATTR_DICT, .dict = dict});
}

const Attr *attr_ints(Context *ctx, int width, IntList ints) {
    return attr_new(ctx, (Attr){.kind = ATTR_INTS, .type = type_int(ctx, width), .ints = ints});
}

static const Attr *attr_affine(Context *ctx, AttrKind kind, AffMap map) {
    COPY_LIST(ctx, map.results);
    if (map.is_equality)
        map.is_equality = arena_copy(ctx, map.is_equality, (size_t)map.results.count);
    return attr_new(ctx, (Attr){.kind = kind, .map = arena_copy(ctx, &map, sizeof map)});
}

const Attr *attr_map(Context *ctx, AffMap map) { return attr_affine(ctx, ATTR_MAP, map); }
const Attr *attr_set(Context *ctx, AffMap set) { return attr_affine(ctx, ATTR_SET, set); }

const Attr *attr_dialect(Context *ctx, const char *name, const char *body) {
    return attr_new(ctx, (Attr){.kind = ATTR_DIALECT, .text = name, .body = body});
}

const Attr *attr_splat(const Type *type, const Attr *scalar) {
    size_t size = (size_t)type_byte_size(type->element);
    const void *data = arena_copy(type->ctx, &scalar->bits, size); /* little-endian hosts */
    return attr_new(
        type->ctx,
        (Attr){.kind = ATTR_DENSE, .is_splat = true, .type = type, .data = data, .size = size});
}

const Attr *attr_zero(const Type *type) {
    const Type *lane = type_lane(type);
    const Attr *zero = type_is_float(lane) ? attr_float(lane, 0) : attr_int(lane, 0);
    return type == lane ? zero : attr_splat(type, zero);
}

static bool same_text(const char *a, const char *b) { return a && b ? !strcmp(a, b) : a == b; }

static bool same_items(AttrList a, AttrList b) {
    bool equal = a.count == b.count;
    for (int i = 0; equal && i < a.count; i++)
        equal = attr_equal(a.at[i], b.at[i]);
    return equal;
}

bool dict_equal(AttrDict a, AttrDict b) {
    bool equal = a.count == b.count;
    for (int i = 0; equal && i < a.count; i++)
        equal = attr_equal(a.at[i].value, dict_get(b, a.at[i].name));
    return equal;
}

bool attr_equal(const Attr *a, const Attr *b) {
    if (a == b || !a || !b || a->kind != b->kind || a->type != b->type)
        return a == b;
    switch (a->kind) {
    case ATTR_UNIT:
    case ATTR_TYPE:
        return true;
    case ATTR_INT:
    case ATTR_FLOAT:
        return a->bits == b->bits;
    case ATTR_STRING:
    case ATTR_DENSE:
        return a->size == b->size && (!a->size || !memcmp(a->data, b->data, a->size));
    case ATTR_SYMBOL:
        return same_text(a->text, b->text) && same_items(a->items, b->items);
    case ATTR_ARRAY:
        return same_items(a->items, b->items);
    case ATTR_DICT:
        return dict_equal(a->dict, b->dict);
    case ATTR_INTS:
        return a->ints.count == b->ints.count &&
               !memcmp(a->ints.at, b->ints.at, sizeof(int64_t) * (size_t)a->ints.count);
    case ATTR_MAP:
    case ATTR_SET:
        return affmap_equal(a->map, b->map);
    case ATTR_DIALECT:
    case ATTR_OPAQUE:
        return same_text(a->text, b->text) && same_text(a->body, b->body);
    }
    return false;
}

double attr_float_value(const Attr *attr) { return float_from_bits(attr->type, attr->bits); }

const Attr *attr_dense_element(const Attr *dense, int64_t index) {
    const Type *element = dense->type->element;
    int64_t size = type_byte_size(element);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)dense->data + (dense->is_splat ? 0 : index * size), (size_t)size);
    return type_is_float(element) ? attr_float_bits(element, bits)
                                  : attr_int(element, (int64_t)bits);
}

IntList attr_int_list(Context *ctx, const Attr *attr) {
    enum { LONGEST_SPLAT = 1 << 16 };
    IntList ints = {0};
    if (!attr || attr->kind == ATTR_INTS)
        return attr ? attr->ints : ints;
    if (attr->kind == ATTR_ARRAY) {
        for (int i = 0; i < attr->items.count; i++) {
            if (attr->items.at[i]->kind != ATTR_INT)
                return (IntList){0};
            LIST_PUSH(ctx, ints, attr->items.at[i]->integer);
        }
    } else if (attr->kind == ATTR_DENSE && type_is_integer(attr->type->element)) {
        int64_t count = type_element_count(attr->type);
        for (int64_t i = 0; i < count && (count <= LONGEST_SPLAT || !attr->is_splat); i++)
            LIST_PUSH(ctx, ints, attr_dense_element(attr, i)->integer);
    }
    return ints;
}

/* The 16-bit formats, which C cannot convert to portably, differ only in their fraction's width. */
static int fraction_bits(const Type *type) { return type->kind == TYPE_F16 ? 10 : 7; }

static uint64_t narrow_to_bits(int fraction, double number) {
    int bias = (1 << (14 - fraction)) - 1;
    uint64_t sign = signbit(number) ? 0x8000 : 0, infinity = 0x8000 - (1U << fraction);
    if (!isfinite(number))
        return sign | infinity | (isnan(number) ? 1U << (fraction - 1) : 0);
    int exponent = number == 0 ? 1 - bias : (int)max64(ilogb(number), 1 - bias);
    /* The significand's leading bit, or a carry out of it, adds to the exponent field. */
    uint64_t bits = ((uint64_t)(exponent + bias - 1) << fraction) +
                    (uint64_t)nearbyint(ldexp(fabs(number), fraction - exponent));
    return sign | (bits < infinity ? bits : infinity);
}

static double narrow_from_bits(int fraction, uint64_t bits) {
    int bias = (1 << (14 - fraction)) - 1, field = (int)(bits & 0x7FFF) >> fraction;
    int low = (int)bits & ((1 << fraction) - 1);
    double magnitude = field == 2 * bias + 1 ? (low ? NAN : INFINITY)
                       : field               ? ldexp(low + (1 << fraction), field - bias - fraction)
                                             : ldexp(low, 1 - bias - fraction);
    return bits & 0x8000 ? -magnitude : magnitude;
}

typedef union {
    double f64;
    float f32;
    uint64_t u64;
    uint32_t u32;
} FloatBits;

uint64_t float_to_bits(const Type *type, double number) {
    if (type->width == 16)
        return narrow_to_bits(fraction_bits(type), number);
    return type->width == 32 ? (FloatBits){.f32 = (float)number}.u32
                             : (FloatBits){.f64 = number}.u64;
}

double float_from_bits(const Type *type, uint64_t bits) {
    if (type->width == 16)
        return narrow_from_bits(fraction_bits(type), bits);
    return type->width == 32 ? (FloatBits){.u32 = (uint32_t)bits}.f32
                             : (FloatBits){.u64 = bits}.f64;
}

const Attr *dict_get(AttrDict dict, const char *name) {
    for (int i = 0; i < dict.count; i++)
        if (!strcmp(dict.at[i].name, name))
            return dict.at[i].value;
    return NULL;
}

/* Always writes to a fresh array: clones of an op share theirs. */
void dict_set(Context *ctx, AttrDict *dict, const char *name, const Attr *value) {
    if (dict_get(*dict, name) == value)
        return;
    AttrDict fresh = {NEW_ARRAY(ctx, NamedAttr, dict->count + 1), 0, 0};
    for (int i = 0; i < dict->count; i++)
        if (strcmp(dict->at[i].name, name) != 0)
            fresh.at[fresh.count++] = dict->at[i];
    if (value)
        fresh.at[fresh.count++] = (NamedAttr){name, value};
    *dict = fresh;
}
