/* ir/aff.h: affine expressions, kept as canonical sums so that equal ones compare equal.
 *
 * An Aff is an immutable value. In a map its variables are positions (d0, s1); in a pass they are
 * SSA values, and the builder turns those back into a map and operands. Arithmetic wraps at 64
 * bits, as `index` does. */
#ifndef WEFT_IR_AFF_H
#define WEFT_IR_AFF_H

#include "ir/context.h"

typedef struct Value Value;
typedef struct AffTerm AffTerm;

typedef struct {
    int64_t constant;
    const AffTerm *terms; /* sorted; no two share an atom; no coefficient is 0 */
    int count;
    Context *ctx; /* may be NULL in a constant */
} Aff;
typedef LIST(Aff) AffList;
#define AT(...) LIST_OF(AffList, Aff, __VA_ARGS__)

typedef enum {
    ATOM_DIM,
    ATOM_SYMBOL,
    ATOM_VALUE,
    ATOM_FLOORDIV,
    ATOM_CEILDIV,
    ATOM_MOD,
    ATOM_PRODUCT, /* of two non-constants, such as d0 * s0 */
} AtomKind;

/* coeff * atom */
struct AffTerm {
    int64_t coeff;
    AtomKind kind;
    int position;         /* DIM, SYMBOL */
    Value *value;         /* VALUE */
    const Aff *lhs, *rhs; /* the other kinds */
};

Aff aff_const(int64_t constant);
Aff aff_dim(Context *ctx, int position);
Aff aff_symbol(Context *ctx, int position);
/* The value as an opaque variable; aff_of() in ir/affine.h looks through its definition. */
Aff aff_var(Value *value);
/* The term's atom, with coefficient 1. */
Aff aff_atom(Context *ctx, const AffTerm *term);

Aff aff_add(Aff a, Aff b);
Aff aff_sub(Aff a, Aff b);
Aff aff_plus(Aff a, int64_t constant);
Aff aff_scale(Aff a, int64_t factor);
/* `kind` is FLOORDIV, CEILDIV, MOD or PRODUCT. A constant divisor under 1 is left unfolded. */
Aff aff_binary(Context *ctx, AtomKind kind, Aff a, Aff b);
/* These take a positive divisor. */
Aff aff_floordiv(Aff a, int64_t divisor);
Aff aff_ceildiv(Aff a, int64_t divisor);
Aff aff_mod(Aff a, int64_t divisor);

static inline Aff aff_without_constant(Aff a) {
    a.constant = 0;
    return a;
}
/* The condition that holds (is >= 0) exactly when `a` does not. */
static inline Aff aff_not(Aff a) { return aff_plus(aff_scale(a, -1), -1); }

static inline bool aff_is_const(Aff a) { return a.count == 0; }
static inline bool aff_is(Aff a, int64_t constant) { return !a.count && a.constant == constant; }
bool aff_equal(Aff a, Aff b);
bool affs_equal(AffList a, AffList b);
/* The value, if `a` is exactly one; else NULL. */
Value *aff_as_value(Aff a);
/* The coefficient of `value` outside any division or product. */
int64_t aff_coeff(Aff a, const Value *value);
/* The greatest common divisor of its coefficients and `multiple`, which may be 0. */
int64_t aff_common_factor(Aff a, int64_t multiple);
bool aff_uses(Aff a, const Value *value);
bool affs_use(AffList list, const Value *value);
/* True if `value` appears in no division or product. */
bool aff_is_linear_in(Aff a, const Value *value);

/* Replaces each DIM, SYMBOL and VALUE atom by what `replace` returns for it. */
typedef Aff AffRewriter(Context *ctx, const AffTerm *variable, void *data);
Aff aff_rewrite(Aff a, AffRewriter *replace, void *data);
Aff aff_replace(Aff a, const Value *value, Aff replacement);
AffList affs_replace(Context *ctx, AffList list, const Value *value, Aff replacement);
AffList affs_shifted(Context *ctx, AffList list, Aff shift);

/* affine_map<(dims)[symbols] -> (results)>, or an affine_set, whose results are constraints. */
typedef struct {
    int dim_count, symbol_count;
    AffList results;
    const bool *is_equality; /* sets: result i is `== 0` rather than `>= 0`; NULL if none is */
} AffMap;

static inline int affmap_input_count(const AffMap *map) {
    return map->dim_count + map->symbol_count;
}
/* Puts `inputs` (the dims, then the symbols) into the map's results. */
AffList affmap_apply(Context *ctx, const AffMap *map, AffList inputs);
bool affmap_equal(const AffMap *a, const AffMap *b);
bool affmap_is_identity(const AffMap *map);

#endif
