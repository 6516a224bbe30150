/* ir/attr.h: attributes, the immutable constants attached to ops. */
#ifndef WEFT_IR_ATTR_H
#define WEFT_IR_ATTR_H

#include "ir/type.h"

typedef struct {
    const char *name;
    const Attr *value;
} NamedAttr;
typedef LIST(NamedAttr) AttrDict;
typedef LIST(const Attr *) AttrList;

typedef enum {
    ATTR_UNIT,
    ATTR_INT,     /* type, integer: sign-extended, except that i1 and uiN are zero-extended */
    ATTR_FLOAT,   /* type, bits */
    ATTR_STRING,  /* text, size */
    ATTR_SYMBOL,  /* text, without the @; items hold the rest of @a::@b */
    ATTR_TYPE,    /* type */
    ATTR_ARRAY,   /* items */
    ATTR_DICT,    /* dict */
    ATTR_INTS,    /* array<i64: 1, 2>: type (of an element), ints */
    ATTR_MAP,     /* map */
    ATTR_SET,     /* map */
    ATTR_DENSE,   /* type, data, size: row-major, type_byte_size() each; one element if is_splat */
    ATTR_DIALECT, /* #text<body>, such as #vector.kind<add>; body is NULL without brackets */
    ATTR_OPAQUE,  /* text: any other syntax, printed as it was read */
} AttrKind;

struct Attr {
    AttrKind kind;
    bool is_splat;
    const Type *type;
    union {
        int64_t integer;
        uint64_t bits;
        size_t size;
    };
    union {
        const char *text; /* NUL-terminated */
        const void *data;
        const AffMap *map;
    };
    union {
        const char *body;
        AttrList items;
        AttrDict dict;
        IntList ints;
    };
};

/* Constructors copy the lists that they are given. */
const Attr *attr_new(Context *ctx, Attr prototype);
const Attr *attr_unit(Context *ctx);
/* Wraps `integer` to the type's width. */
const Attr *attr_int(const Type *type, int64_t integer);
const Attr *attr_i64(Context *ctx, int64_t integer);
/* Rounds `number` to the type. */
const Attr *attr_float(const Type *type, double number);
const Attr *attr_string(Context *ctx, const char *text);
const Attr *attr_symbol(Context *ctx, const char *name);
const Attr *attr_type(const Type *type);
const Attr *attr_array(Context *ctx, AttrList items);
const Attr *attr_dict(Context *ctx, AttrDict dict);
/* array<iWIDTH: ...> */
const Attr *attr_ints(Context *ctx, int width, IntList ints);
const Attr *attr_map(Context *ctx, AffMap map);
const Attr *attr_set(Context *ctx, AffMap set);
const Attr *attr_dialect(Context *ctx, const char *name, const char *body);
/* A vector or tensor with `scalar` in every place. */
const Attr *attr_splat(const Type *type, const Attr *scalar);

/* Zero of any scalar or vector type. */
const Attr *attr_zero(const Type *type);

bool attr_equal(const Attr *a, const Attr *b);
double attr_float_value(const Attr *attr);
/* Element `index` of a dense attribute of integers or floats. */
const Attr *attr_dense_element(const Attr *dense, int64_t index);
/* The integers of array<...>, [1, 2] or dense<...>; empty for NULL or anything else. */
IntList attr_int_list(Context *ctx, const Attr *attr);

/* IEEE bits of any float type, rounded to nearest even. */
uint64_t float_to_bits(const Type *type, double number);
double float_from_bits(const Type *type, uint64_t bits);

const Attr *dict_get(AttrDict dict, const char *name);
bool dict_equal(AttrDict a, AttrDict b);
/* Sets an entry, or removes it if `value` is NULL. `name` must live as long as the context. */
void dict_set(Context *ctx, AttrDict *dict, const char *name, const Attr *value);

#endif
