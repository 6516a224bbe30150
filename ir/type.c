/* ir/type.c: interning of types, and their sizes and layouts. */
#include "ir/attr.h"
#include "ir/internal.h"

#include <string.h>

static size_t shape_bytes(const Type *t) { return sizeof(int64_t) * (size_t)max64(t->rank, 0); }
static size_t list_bytes(TypeList list) { return sizeof(const Type *) * (size_t)list.count; }

static bool same_bytes(const void *a, const void *b, size_t size) {
    return !size || !memcmp(a, b, size);
}

static bool same_list(TypeList a, TypeList b) {
    return a.count == b.count && same_bytes(a.at, b.at, list_bytes(a));
}

static bool same_layout(const Type *a, const Type *b) {
    if (a->is_strided || b->is_strided)
        return a->is_strided == b->is_strided && a->offset == b->offset &&
               same_bytes(a->strides, b->strides, shape_bytes(a));
    return a->layout_map && b->layout_map ? affmap_equal(a->layout_map, b->layout_map)
                                          : a->layout_map == b->layout_map;
}

static bool same_type(const void *entry, const void *key) {
    const Type *a = entry, *b = key;
    return a->kind == b->kind && a->width == b->width && a->sign == b->sign &&
           a->element == b->element && a->rank == b->rank && a->text == b->text &&
           same_bytes(a->shape, b->shape, shape_bytes(a)) && same_layout(a, b) &&
           attr_equal(a->space, b->space) && same_list(a->inputs, b->inputs) &&
           same_list(a->results, b->results);
}

static uint64_t hash_aff(uint64_t hash, Aff a) {
    hash = hash_bytes(hash, &a.constant, sizeof a.constant);
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        hash = hash_bytes(hash + 2 * (uint64_t)term->position, &term->coeff, sizeof term->coeff);
        hash = term->lhs ? hash_aff(hash_aff(hash, *term->lhs), *term->rhs) : hash;
    }
    return hash;
}

static uint64_t hash_space(uint64_t hash, const Attr *space) {
    if (space->kind == ATTR_INT)
        return hash_bytes(hash, &space->integer, sizeof space->integer);
    if (space->kind == ATTR_DIALECT && space->body)
        return hash_bytes(hash, space->body, strlen(space->body));
    return space->kind == ATTR_STRING ? hash_bytes(hash, space->text, space->size) : hash;
}

static uint64_t hash_type(const Type *t) {
    uint64_t hash = t->kind + 64 * (uint64_t)t->width + (uintptr_t)t->element + (uintptr_t)t->text;
    hash = hash_bytes(hash, t->shape, shape_bytes(t));
    if (t->is_strided)
        hash = hash_bytes(hash + 2 * (uint64_t)t->offset, t->strides, shape_bytes(t));
    for (int i = 0; t->layout_map && i < t->layout_map->results.count; i++)
        hash = hash_aff(hash, t->layout_map->results.at[i]);
    hash = t->space ? hash_space(hash, t->space) : hash;
    hash = hash_bytes(hash, t->inputs.at, list_bytes(t->inputs));
    return hash_bytes(hash, t->results.at, list_bytes(t->results));
}

static TypeList copy_list(Context *ctx, TypeList list) {
    return (TypeList){arena_copy(ctx, list.at, list_bytes(list)), list.count, 0};
}

const Type *type_intern(Context *ctx, const Type *prototype) {
    static const int widths[] = {
        [TYPE_INDEX] = 64, [TYPE_F16] = 16, [TYPE_BF16] = 16, [TYPE_F32] = 32, [TYPE_F64] = 64};
    Type t = *prototype;
    if (t.kind >= TYPE_INDEX && t.kind <= TYPE_F64)
        t.width = widths[t.kind];
    if (t.layout_map && affmap_is_identity(t.layout_map))
        t.layout_map = NULL;
    const void **slot = pool_slot(ctx, &ctx->types, hash_type(&t), same_type, &t);
    if (*slot)
        return *slot;
    t.ctx = ctx;
    t.shape = arena_copy(ctx, t.shape, shape_bytes(&t));
    t.strides = t.is_strided ? arena_copy(ctx, t.strides, shape_bytes(&t)) : NULL;
    t.offset = t.is_strided ? t.offset : 0;
    t.layout_map = t.layout_map ? attr_map(ctx, *t.layout_map)->map : NULL;
    t.inputs = copy_list(ctx, t.inputs);
    t.results = copy_list(ctx, t.results);
    *slot = arena_copy(ctx, &t, sizeof t);
    return *slot;
}

const Type *type_int(Context *ctx, int width) {
    return type_intern(ctx, &(Type){.kind = TYPE_INT, .width = width});
}

const Type *type_index(Context *ctx) {
    if (!ctx->index_type)
        ctx->index_type = type_intern(ctx, &(Type){.kind = TYPE_INDEX});
    return ctx->index_type;
}

const Type *type_float(Context *ctx, TypeKind kind) {
    return type_intern(ctx, &(Type){.kind = kind});
}

static const Type *shaped(TypeKind kind, const Type *element, IntList shape) {
    Type prototype = {.kind = kind, .element = element, .rank = shape.count, .shape = shape.at};
    return type_intern(element->ctx, &prototype);
}

const Type *type_vector(const Type *element, IntList shape) {
    return shaped(TYPE_VECTOR, element, shape);
}

const Type *type_memref(const Type *element, IntList shape) {
    return shaped(TYPE_MEMREF, element, shape);
}

const Type *type_function(Context *ctx, TypeList inputs, TypeList results) {
    return type_intern(ctx, &(Type){.kind = TYPE_FUNCTION, .inputs = inputs, .results = results});
}

const Type *type_with_strides(const Type *memref, const int64_t *strides, int64_t offset) {
    Type prototype = *memref;
    prototype.is_strided = true;
    prototype.strides = strides;
    prototype.offset = offset;
    prototype.layout_map = NULL;
    return type_intern(memref->ctx, &prototype);
}

const Type *type_row_major(const Type *memref) {
    Type prototype = *type_memref(memref->element, type_shape(memref));
    prototype.space = memref->space;
    return type_intern(memref->ctx, &prototype);
}

const Type *type_shaped_like(const Type *like, const Type *scalar) {
    return like->kind == TYPE_VECTOR ? type_vector(scalar, type_shape(like)) : scalar;
}

IntList type_shape(const Type *type) {
    return (IntList){(int64_t *)type->shape, (int)max64(type->rank, 0), 0};
}

int64_t static_product(int64_t a, int64_t b) {
    int64_t product;
    return a == DYNAMIC || b == DYNAMIC || __builtin_mul_overflow(a, b, &product) ? DYNAMIC
                                                                                  : product;
}

int64_t type_element_count(const Type *type) {
    int64_t count = type->rank == UNRANKED ? DYNAMIC : 1;
    for (int i = 0; i < type->rank; i++)
        count = static_product(count, type->shape[i]);
    return count;
}

static int64_t bytes_to_hold(int64_t bits) {
    int64_t bytes = 1;
    while (8 * bytes < bits)
        bytes *= 2;
    return bytes;
}

int64_t type_byte_size(const Type *type) {
    if (type->kind == TYPE_COMPLEX)
        return 2 * type_byte_size(type->element);
    if (type->kind != TYPE_VECTOR || !type->rank)
        return bytes_to_hold(type_lane(type)->width);
    /* As LLVM lays it out: an array of rows, each padded to a power of two. */
    int64_t row = type->shape[type->rank - 1];
    return type_element_count(type) / max64(row, 1) * bytes_to_hold(row * type->element->width);
}

static bool has_dim(Aff a) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (term->kind == ATOM_DIM || (term->lhs && (has_dim(*term->lhs) || has_dim(*term->rhs))))
            return true;
    }
    return false;
}

/* Adds scale * a to the strides and offset; false if a dim is under a division. */
static bool add_layout_terms(Aff a, int64_t scale, int64_t *strides, int64_t *offset) {
    if (a.constant && *offset != DYNAMIC)
        *offset = scale == DYNAMIC ? DYNAMIC : aff_plus(aff_const(*offset), a.constant).constant;
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (term->kind == ATOM_DIM) {
            int64_t *stride = &strides[term->position];
            *stride = *stride ? DYNAMIC : static_product(scale, term->coeff);
        } else if (!has_dim((Aff){.terms = term, .count = 1})) {
            *offset = DYNAMIC;
        } else if (term->kind != ATOM_PRODUCT ||
                   !add_layout_terms(has_dim(*term->lhs) ? *term->lhs : *term->rhs, DYNAMIC,
                                     strides, offset)) {
            return false;
        }
    }
    return true;
}

bool type_strides(const Type *memref, int64_t *strides, int64_t *offset) {
    *offset = memref->offset;
    if (memref->layout_map) {
        memset(strides, 0, shape_bytes(memref));
        return memref->layout_map->results.count == 1 &&
               add_layout_terms(memref->layout_map->results.at[0], 1, strides, offset);
    }
    int64_t dense = 1;
    for (int i = memref->rank - 1; i >= 0; i--) {
        strides[i] = memref->is_strided ? memref->strides[i] : dense;
        dense = static_product(dense, memref->shape[i]);
    }
    return memref->rank != UNRANKED;
}
