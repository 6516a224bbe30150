/* ir/type.h: types. They are interned, so two are equal exactly when their pointers are. */
#ifndef WEFT_IR_TYPE_H
#define WEFT_IR_TYPE_H

#include "ir/aff.h"

/* A `?` size, stride or offset. Upstream uses the same number in static_sizes and the like. */
#define DYNAMIC INT64_MIN
#define UNRANKED (-1)
enum { MAX_RANK = 32 };

typedef struct Attr Attr;
typedef struct Type Type;
typedef LIST(const Type *) TypeList;
#define TYPES(...) LIST_OF(TypeList, const Type *, __VA_ARGS__)
#define NO_TYPES ((TypeList){0})

typedef enum {
    TYPE_INT,
    TYPE_INDEX,
    TYPE_F16,
    TYPE_BF16,
    TYPE_F32,
    TYPE_F64,
    TYPE_COMPLEX,
    TYPE_VECTOR,
    TYPE_MEMREF,
    TYPE_TENSOR, /* only as the type of an attribute */
    TYPE_FUNCTION,
    TYPE_OPAQUE, /* kept as text */
} TypeKind;

typedef enum { SIGNLESS, SIGNED, UNSIGNED } Signedness;

struct Type {
    TypeKind kind;
    int width;                /* scalars, in bits */
    Signedness sign;          /* INT */
    const Type *element;      /* COMPLEX, VECTOR, MEMREF, TENSOR */
    int rank;                 /* VECTOR, MEMREF, TENSOR */
    const int64_t *shape;     /* likewise */
    bool is_strided;          /* MEMREF with a strided<...> layout */
    const int64_t *strides;   /* likewise */
    int64_t offset;           /* likewise */
    const AffMap *layout_map; /* MEMREF with an affine_map layout other than the identity */
    const Attr *space;        /* MEMREF, or NULL */
    TypeList inputs, results; /* FUNCTION */
    const char *text;         /* OPAQUE; interned */
    Context *ctx;
};

/* The one type equal to `prototype`, whose arrays are copied. */
const Type *type_intern(Context *ctx, const Type *prototype);
const Type *type_int(Context *ctx, int width);
const Type *type_index(Context *ctx);
const Type *type_float(Context *ctx, TypeKind kind);
const Type *type_vector(const Type *element, IntList shape);
const Type *type_memref(const Type *element, IntList shape);
const Type *type_function(Context *ctx, TypeList inputs, TypeList results);
const Type *type_with_strides(const Type *memref, const int64_t *strides, int64_t offset);
const Type *type_row_major(const Type *memref);
/* `scalar`, or a vector of it if `like` is a vector. */
const Type *type_shaped_like(const Type *like, const Type *scalar);

static inline bool type_is_float(const Type *t) {
    return t->kind >= TYPE_F16 && t->kind <= TYPE_F64;
}
static inline bool type_is_integer(const Type *t) {
    return t->kind == TYPE_INT || t->kind == TYPE_INDEX;
}
static inline bool type_is_bool(const Type *t) {
    return t->kind == TYPE_INT && t->width == 1 && t->sign == SIGNLESS;
}
static inline bool type_is_scalar(const Type *t) { return type_is_integer(t) || type_is_float(t); }
/* A scalar that `arith` takes: it has no ops on si8 or ui8, not even constants. */
static inline bool type_is_arith_scalar(const Type *t) {
    return type_is_scalar(t) && t->sign == SIGNLESS;
}
/* A vector's element; any other type itself. */
static inline const Type *type_lane(const Type *t) {
    return t->kind == TYPE_VECTOR ? t->element : t;
}
/* A memref's element; any other type itself. */
static inline const Type *type_content(const Type *t) {
    return t->kind == TYPE_MEMREF ? t->element : t;
}
IntList type_shape(const Type *type);
/* DYNAMIC if either factor is, or if the product is too large for 64 bits. */
int64_t static_product(int64_t a, int64_t b);
/* The product of the shape: 1 for a scalar; DYNAMIC if unknown or too large for 64 bits. */
int64_t type_element_count(const Type *type);
/* What a scalar, complex or vector occupies as the element of a memref. */
int64_t type_byte_size(const Type *type);
/* Strides and offset, in elements, of a ranked memref in any layout; false if it is not linear. */
bool type_strides(const Type *memref, int64_t *strides, int64_t *offset);
static inline bool type_has_identity_layout(const Type *t) {
    return !t->is_strided && !t->layout_map;
}

#endif
