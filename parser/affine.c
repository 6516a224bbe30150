/* parser/affine.c: affine expressions, in maps and sets and as subscripts. */
#include "parser/internal.h"

#include <string.h>

/* What the variables of an expression are: the names that a map declares, or SSA values. */
typedef struct {
    Parser *p;
    Map declared;           /* from name to Aff */
    Subscripts *subscripts; /* NULL in a map or a set */
    int terms;
} Variables;

typedef struct {
    Aff aff;
    bool has_dim;
    int depth; /* of divisions and products */
} Expr;

static Expr parse_sum(Variables *v);

static int position_of(Parser *p, Operands *operands, Operand operand) {
    for (int i = 0; i < operands->count; i++)
        if (operands->at[i].name == operand.name && operands->at[i].result == operand.result)
            return i;
    if (operands->count == MAX_AFFINE_TERMS)
        exceed_limit(p, operand.loc, "variables in an affine map", MAX_AFFINE_TERMS);
    LIST_PUSH(p->ctx, *operands, operand);
    return operands->count - 1;
}

static Expr parse_ssa_variable(Parser *p, Subscripts *subscripts) {
    if (!consume_text(p, "symbol")) {
        int dim = position_of(p, &subscripts->dims, parse_use(p));
        return (Expr){aff_dim(p->ctx, dim), .has_dim = true};
    }
    expect(p, '(');
    int symbol = position_of(p, &subscripts->symbols, parse_use(p));
    expect(p, ')');
    return (Expr){.aff = aff_symbol(p->ctx, symbol)};
}

static Expr parse_declared_variable(Variables *v) {
    Token name = advance(v->p);
    const Aff *variable = map_get(&v->declared, token_name(v->p, name));
    if (variable)
        return (Expr){*variable, .has_dim = variable->terms->kind == ATOM_DIM};
    fail(v->p, name.loc, "'%s' is not a dimension or symbol of this map", token_shown(v->p, name));
    return (Expr){0};
}

static Expr parse_factor(Variables *v) {
    Parser *p = v->p;
    Expr e = {0};

    v->terms += !at(p, '(') && !at(p, '-');
    if (v->terms > MAX_AFFINE_TERMS)
        exceed_limit(p, token(p).loc, "variables and numbers in an affine expression",
                     MAX_AFFINE_TERMS);
    if (at(p, TOKEN_INT)) {
        e.aff = aff_const(parse_integer(p));
    } else if (at(p, '-') || at(p, '(')) {
        bool is_negated = advance(p).kind == '-';
        if (descend(p, 1))
            e = is_negated ? parse_factor(v) : parse_sum(v);
        p->depth--;
        if (is_negated)
            e.aff = aff_scale(e.aff, -1);
        else
            expect(p, ')');
    } else if (v->subscripts && (at(p, TOKEN_VALUE) || token_is(token(p), "symbol"))) {
        e = parse_ssa_variable(p, v->subscripts);
    } else if (!v->subscripts && at(p, TOKEN_WORD)) {
        e = parse_declared_variable(v);
    } else {
        fail_expected(p, "an affine expression");
    }
    return e;
}

static void check_affine(Variables *v, Token operator, AtomKind kind, Expr lhs, Expr rhs) {
    Parser *p = v->p;
    bool reported = false;
    if (kind == ATOM_PRODUCT && lhs.has_dim && rhs.has_dim)
        reported = fail(p, operator.loc, "not affine: both factors depend on a dimension");
    else if (kind != ATOM_PRODUCT && rhs.has_dim)
        reported = fail(p, operator.loc, "not affine: the divisor depends on a dimension");
    if (reported && v->subscripts)
        diag_note(p->ctx, operator.loc,
                  "write symbol(%%n) for a value that no loop changes; otherwise compute the "
                  "subscript with arith ops and use memref.load or memref.store");
}

static Expr parse_product(Variables *v) {
    Parser *p = v->p;
    Expr e = parse_factor(v);
    for (;;) {
        Token operator = token(p);
        AtomKind kind = consume(p, '*')               ? ATOM_PRODUCT
                        : consume_text(p, "floordiv") ? ATOM_FLOORDIV
                        : consume_text(p, "ceildiv")  ? ATOM_CEILDIV
                        : consume_text(p, "mod")      ? ATOM_MOD
                                                      : ATOM_DIM;
        if (kind == ATOM_DIM)
            return e;
        Expr rhs = parse_factor(v);
        check_affine(v, operator, kind, e, rhs);
        bool is_scaling = kind == ATOM_PRODUCT && (aff_is_const(e.aff) || aff_is_const(rhs.aff));
        e.depth = (int)max64(e.depth, rhs.depth) + !is_scaling;
        descend(p, e.depth);
        p->depth--;
        if (!p->halted)
            e.aff = aff_binary(p->ctx, kind, e.aff, rhs.aff);
        e.has_dim |= rhs.has_dim;
    }
}

static Expr parse_sum(Variables *v) {
    Expr e = parse_product(v);
    while (at(v->p, '+') || at(v->p, '-')) {
        bool adds = advance(v->p).kind == '+';
        Expr rhs = parse_product(v);
        e = (Expr){(adds ? aff_add : aff_sub)(e.aff, rhs.aff), e.has_dim || rhs.has_dim,
                   (int)max64(e.depth, rhs.depth)};
    }
    return e;
}

static Aff parse_expression(Variables *v) {
    v->terms = 0;
    return parse_sum(v).aff;
}

static int parse_declarations(Variables *v, int closer, Aff (*variable)(Context *, int)) {
    Parser *p = v->p;
    int count = 0;
    for (; in_list(p, count, closer); count++) {
        Token name = expect_token(p, TOKEN_WORD, "the name of a dimension or symbol");
        if (count == MAX_AFFINE_TERMS)
            exceed_limit(p, name.loc, "variables in an affine map", MAX_AFFINE_TERMS);
        if (map_get(&v->declared, token_name(p, name)))
            fail(p, name.loc, "'%s' is declared twice", token_shown(p, name));
        Aff aff = variable(p->ctx, count);
        map_put(p->ctx, &v->declared, token_name(p, name), arena_copy(p->ctx, &aff, sizeof aff));
    }
    return count;
}

/* (dims)[symbols], the separator, and the parenthesis that opens the results. */
static AffMap parse_inputs(Variables *v, int separator) {
    AffMap map = {0};
    expect(v->p, '(');
    map.dim_count = parse_declarations(v, ')', aff_dim);
    if (consume(v->p, '['))
        map.symbol_count = parse_declarations(v, ']', aff_symbol);
    expect(v->p, separator);
    expect(v->p, '(');
    return map;
}

AffMap parse_affine_map(Parser *p) {
    Variables v = {.p = p};
    AffMap map = parse_inputs(&v, TOKEN_ARROW);
    while (in_list(p, map.results.count, ')')) {
        Aff result = parse_expression(&v);
        LIST_PUSH(p->ctx, map.results, result);
    }
    return map;
}

AffMap parse_affine_set(Parser *p) {
    Variables v = {.p = p};
    AffMap set = parse_inputs(&v, ':');
    LIST(bool) is_equality = {0};
    while (in_list(p, set.results.count, ')')) {
        Aff lhs = parse_expression(&v);
        if (!at(p, '>') && !at(p, '<') && !at(p, '='))
            fail_expected(p, "'>=', '<=' or '=='");
        int relation = advance(p).kind;
        expect(p, '=');
        Aff rhs = parse_expression(&v);
        LIST_PUSH(p->ctx, set.results, relation == '<' ? aff_sub(rhs, lhs) : aff_sub(lhs, rhs));
        LIST_PUSH(p->ctx, is_equality, relation == '=');
    }
    if (!set.results.count) { /* as upstream: no constraint is 0 == 0 */
        LIST_PUSH(p->ctx, set.results, aff_const(0));
        LIST_PUSH(p->ctx, is_equality, true);
    }
    if (memchr(is_equality.at, true, (size_t)is_equality.count))
        set.is_equality = is_equality.at;
    return set;
}

void parse_subscript(Parser *p, Subscripts *subscripts) {
    Aff result = parse_expression(&(Variables){p, .subscripts = subscripts});
    LIST_PUSH(p->ctx, subscripts->map.results, result);
}

static void add_indices(Parser *p, Span *group, Operands operands) {
    for (int i = 0; i < operands.count; i++) {
        operands.at[i].written = type_index(p->ctx);
        add_operand(p, group, operands.at[i]);
    }
}

const Attr *bind_subscripts(Parser *p, Span *group, const Subscripts *subscripts) {
    add_indices(p, group, subscripts->dims);
    add_indices(p, group, subscripts->symbols);
    return attr_map(p->ctx, (AffMap){subscripts->dims.count, subscripts->symbols.count,
                                     subscripts->map.results, NULL});
}

const Attr *parse_subscripts(Parser *p, Span *group) {
    Subscripts subscripts = {0};
    for (bool more = !at(p, ']'); more; more = consume(p, ','))
        parse_subscript(p, &subscripts);
    return bind_subscripts(p, group, &subscripts);
}
