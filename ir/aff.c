/* ir/aff.c: arithmetic on affine expressions. */
#include "ir/op.h"

static int64_t wrapping_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }
static int64_t wrapping_mul(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }
static int compare_ints(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int compare_affs(Aff a, Aff b);

static int compare_atoms(const AffTerm *a, const AffTerm *b) {
    if (a->kind != b->kind)
        return compare_ints(a->kind, b->kind);
    if (a->kind == ATOM_VALUE)
        return compare_ints(a->value->id, b->value->id);
    if (!a->lhs)
        return compare_ints(a->position, b->position);
    int order = a->lhs == b->lhs ? 0 : compare_affs(*a->lhs, *b->lhs);
    return order ? order : compare_affs(*a->rhs, *b->rhs);
}

static int compare_affs(Aff a, Aff b) {
    int order = compare_ints(a.count, b.count);
    for (int i = 0; !order && i < a.count; i++) {
        order = compare_atoms(&a.terms[i], &b.terms[i]);
        order = order ? order : compare_ints(a.terms[i].coeff, b.terms[i].coeff);
    }
    return order ? order : compare_ints(a.constant, b.constant);
}

Aff aff_const(int64_t constant) { return (Aff){.constant = constant}; }

Aff aff_atom(Context *ctx, const AffTerm *term) {
    AffTerm *atom = arena_copy(ctx, term, sizeof *term);
    atom->coeff = 1;
    return (Aff){.terms = atom, .count = 1, .ctx = ctx};
}

Aff aff_dim(Context *ctx, int position) {
    return aff_atom(ctx, &(AffTerm){.kind = ATOM_DIM, .position = position});
}

Aff aff_symbol(Context *ctx, int position) {
    return aff_atom(ctx, &(AffTerm){.kind = ATOM_SYMBOL, .position = position});
}

Aff aff_var(Value *value) {
    return aff_atom(value->type->ctx, &(AffTerm){.kind = ATOM_VALUE, .value = value});
}

Aff aff_plus(Aff a, int64_t constant) {
    a.constant = wrapping_add(a.constant, constant);
    return a;
}

Aff aff_add(Aff a, Aff b) {
    if (!a.count || !b.count)
        return a.count ? aff_plus(a, b.constant) : aff_plus(b, a.constant);
    AffTerm *terms = NEW_ARRAY(a.ctx, AffTerm, a.count + b.count);
    int count = 0;
    for (int i = 0, j = 0; i < a.count || j < b.count;) {
        int order = i == a.count ? 1 : j == b.count ? -1 : compare_atoms(&a.terms[i], &b.terms[j]);
        AffTerm term = order <= 0 ? a.terms[i++] : b.terms[j++];
        if (!order)
            term.coeff = wrapping_add(term.coeff, b.terms[j++].coeff);
        if (term.coeff)
            terms[count++] = term;
    }
    return (Aff){wrapping_add(a.constant, b.constant), terms, count, a.ctx};
}

Aff aff_sub(Aff a, Aff b) { return aff_add(a, aff_scale(b, -1)); }

Aff aff_scale(Aff a, int64_t factor) {
    if (!a.count || factor == 1)
        return (Aff){wrapping_mul(a.constant, factor), a.terms, a.count, a.ctx};
    AffTerm *terms = NEW_ARRAY(a.ctx, AffTerm, a.count);
    int count = 0;
    for (int i = 0; i < a.count; i++) {
        terms[count] = a.terms[i];
        terms[count].coeff = wrapping_mul(a.terms[i].coeff, factor);
        count += terms[count].coeff != 0;
    }
    return (Aff){wrapping_mul(a.constant, factor), terms, count, a.ctx};
}

static Aff compound(Context *ctx, AtomKind kind, Aff lhs, Aff rhs) {
    Aff *sides = arena_copy(ctx, (Aff[]){lhs, rhs}, 2 * sizeof(Aff));
    return aff_atom(ctx, &(AffTerm){.kind = kind, .lhs = &sides[0], .rhs = &sides[1]});
}

/* The terms that `divisor` divides, divided by it; or the other terms, as they are. */
static Aff split_terms(Aff a, int64_t divisor, bool multiples) {
    AffTerm *terms = NEW_ARRAY(a.ctx, AffTerm, a.count);
    int count = 0;
    for (int i = 0; i < a.count; i++) {
        if ((a.terms[i].coeff % divisor == 0) != multiples)
            continue;
        terms[count] = a.terms[i];
        terms[count++].coeff /= multiples ? divisor : 1;
    }
    return (Aff){0, terms, count, a.ctx};
}

int64_t aff_common_factor(Aff a, int64_t multiple) {
    for (int i = 0; i < a.count; i++)
        multiple = gcd64(multiple, a.terms[i].coeff);
    return multiple;
}

static Aff divide(AtomKind kind, Aff a, int64_t divisor) {
    int64_t (*round)(int64_t, int64_t) = kind == ATOM_FLOORDIV ? floor_div : ceil_div;
    if (!a.count)
        return aff_const(round(a.constant, divisor));
    Aff whole = split_terms(a, divisor, true), rest = split_terms(a, divisor, false);
    if (!rest.count)
        return aff_plus(whole, round(a.constant, divisor));
    int64_t factor = aff_common_factor(rest, divisor);
    rest = aff_plus(split_terms(rest, factor, true), round(a.constant, factor));
    return aff_add(whole, compound(a.ctx, kind, rest, aff_const(divisor / factor)));
}

Aff aff_floordiv(Aff a, int64_t divisor) { return divide(ATOM_FLOORDIV, a, divisor); }
Aff aff_ceildiv(Aff a, int64_t divisor) { return divide(ATOM_CEILDIV, a, divisor); }

Aff aff_mod(Aff a, int64_t divisor) {
    Aff rest = a.count ? split_terms(a, divisor, false) : aff_const(0);
    rest.constant = floor_mod(a.constant, divisor);
    return rest.count ? compound(a.ctx, ATOM_MOD, rest, aff_const(divisor)) : rest;
}

Aff aff_binary(Context *ctx, AtomKind kind, Aff a, Aff b) {
    if (kind == ATOM_PRODUCT && (!a.count || !b.count))
        return a.count ? aff_scale(a, b.constant) : aff_scale(b, a.constant);
    if (kind == ATOM_PRODUCT || b.count || b.constant < 1)
        return compound(ctx, kind, a, b);
    return kind == ATOM_MOD ? aff_mod(a, b.constant) : divide(kind, a, b.constant);
}

bool aff_equal(Aff a, Aff b) { return !compare_affs(a, b); }

bool affs_equal(AffList a, AffList b) {
    bool equal = a.count == b.count;
    for (int i = 0; equal && i < a.count; i++)
        equal = aff_equal(a.at[i], b.at[i]);
    return equal;
}

Value *aff_as_value(Aff a) {
    return a.count == 1 && !a.constant && a.terms[0].coeff == 1 ? a.terms[0].value : NULL;
}

int64_t aff_coeff(Aff a, const Value *value) {
    for (int i = 0; i < a.count; i++)
        if (a.terms[i].kind == ATOM_VALUE && a.terms[i].value == value)
            return a.terms[i].coeff;
    return 0;
}

bool aff_is_linear_in(Aff a, const Value *value) {
    for (const AffTerm *term = a.terms; a.count && term < a.terms + a.count; term++)
        if (term->lhs && (aff_uses(*term->lhs, value) || aff_uses(*term->rhs, value)))
            return false;
    return true;
}

bool aff_uses(Aff a, const Value *value) {
    return aff_coeff(a, value) || !aff_is_linear_in(a, value);
}

bool affs_use(AffList list, const Value *value) {
    for (int i = 0; i < list.count; i++)
        if (aff_uses(list.at[i], value))
            return true;
    return false;
}

Aff aff_rewrite(Aff a, AffRewriter *replace, void *data) {
    Aff sum = aff_const(a.constant);
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        Aff atom;
        if (term->lhs) {
            Aff lhs = aff_rewrite(*term->lhs, replace, data);
            atom = aff_binary(a.ctx, term->kind, lhs, aff_rewrite(*term->rhs, replace, data));
        } else {
            atom = replace(a.ctx, term, data);
        }
        sum = aff_add(sum, aff_scale(atom, term->coeff));
    }
    return sum;
}

typedef struct {
    const Value *value;
    Aff replacement;
} Substitution;

static Aff substitute(Context *ctx, const AffTerm *variable, void *data) {
    const Substitution *s = data;
    return variable->value == s->value ? s->replacement : aff_atom(ctx, variable);
}

Aff aff_replace(Aff a, const Value *value, Aff replacement) {
    return aff_uses(a, value) ? aff_rewrite(a, substitute, &(Substitution){value, replacement}) : a;
}

AffList affs_replace(Context *ctx, AffList list, const Value *value, Aff replacement) {
    AffList replaced = {0};
    for (int i = 0; i < list.count; i++)
        LIST_PUSH(ctx, replaced, aff_replace(list.at[i], value, replacement));
    return replaced;
}

AffList affs_shifted(Context *ctx, AffList list, Aff shift) {
    AffList shifted = {0};
    for (int i = 0; i < list.count; i++)
        LIST_PUSH(ctx, shifted, aff_add(list.at[i], shift));
    return shifted;
}

typedef struct {
    AffList inputs;
    int dim_count;
} Application;

static Aff take_input(Context *ctx, const AffTerm *variable, void *data) {
    (void)ctx;
    const Application *a = data;
    return a->inputs.at[variable->position + (variable->kind == ATOM_SYMBOL ? a->dim_count : 0)];
}

AffList affmap_apply(Context *ctx, const AffMap *map, AffList inputs) {
    AffList results = {0};
    Application application = {inputs, map->dim_count};
    for (int i = 0; i < map->results.count; i++)
        LIST_PUSH(ctx, results, aff_rewrite(map->results.at[i], take_input, &application));
    return results;
}

bool affmap_equal(const AffMap *a, const AffMap *b) {
    bool equal = a->dim_count == b->dim_count && a->symbol_count == b->symbol_count &&
                 affs_equal(a->results, b->results);
    for (int i = 0; equal && i < a->results.count; i++)
        equal = (a->is_equality && a->is_equality[i]) == (b->is_equality && b->is_equality[i]);
    return equal;
}

bool affmap_is_identity(const AffMap *map) {
    bool identity = map->results.count == map->dim_count;
    for (int i = 0; identity && i < map->dim_count; i++) {
        AffTerm dim = {.coeff = 1, .kind = ATOM_DIM, .position = i};
        identity = aff_equal(map->results.at[i], (Aff){.terms = &dim, .count = 1});
    }
    return identity;
}
