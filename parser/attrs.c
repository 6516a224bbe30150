/* parser/attrs.c: attributes. Syntax that weft does not model is kept as text. */
#include "ir/print.h"
#include "parser/internal.h"

#include <stdlib.h>
#include <string.h>

static double token_double(Parser *p, Token number) {
    char text[64];
    if (number.length >= sizeof text)
        return strtod(token_name(p, number), NULL);
    memcpy(text, number.text, number.length);
    text[number.length] = '\0';
    return strtod(text, NULL);
}

static uint64_t float_bits(Parser *p, Token number, bool is_negative, const Type *type) {
    if (number.kind == TOKEN_FLOAT)
        return float_to_bits(type, (is_negative ? -1 : 1) * token_double(p, number));
    uint64_t bits = 0;
    if (number.length < 3 || number.text[1] != 'x') {
        if (fail(p, number.loc, "%s is an integer, but its type is %s", token_shown(p, number),
                 type_to_string(type)))
            diag_note(p->ctx, number.loc, "write %s.0", token_shown(p, number));
    } else if (is_negative || !token_magnitude(number, &bits) || bits >> 1 >> (type->width - 1)) {
        fail(p, number.loc, "these are not the bits of an %s", type_to_string(type));
    }
    return bits;
}

static uint64_t integer_bits(Parser *p, Token number, bool is_negative, const Type *type) {
    uint64_t magnitude = 0, sign_bit = (uint64_t)1 << (type->width - 1);
    uint64_t largest = type->sign == SIGNED ? sign_bit - 1 : sign_bit - 1 + sign_bit;
    if (is_negative)
        largest = type->sign == UNSIGNED ? 0 : sign_bit;
    if (number.kind == TOKEN_FLOAT)
        fail(p, number.loc, "%s is not an integer, but its type is %s", token_shown(p, number),
             type_to_string(type));
    else if (!token_magnitude(number, &magnitude) || magnitude > largest)
        fail(p, number.loc, "%s%s does not fit in %s", is_negative ? "-" : "",
             token_shown(p, number), type_to_string(type));
    return (is_negative ? 0 - magnitude : magnitude) & (sign_bit - 1 + sign_bit);
}

static Token expect_number(Parser *p) {
    if (at(p, TOKEN_FLOAT))
        return advance(p);
    Token number = expect_token(p, TOKEN_INT, "a number");
    if (at(p, TOKEN_WORD) && token(p).text == token_end(number) && (*token(p).text | 0x20) == 'e')
        fail(p, number.loc, "a float needs a point before its exponent, as in 1.0e-5");
    return number;
}

static uint64_t number_bits(Parser *p, Token number, bool is_negative, const Type *type) {
    if (p->halted)
        return 0;
    return (type_is_float(type) ? float_bits : integer_bits)(p, number, is_negative, type);
}

static bool at_bool(const Parser *p) {
    return token_is(token(p), "true") || token_is(token(p), "false");
}

uint64_t parse_scalar(Parser *p, const Type *type) {
    if (type->width == 1 && at_bool(p))
        return *advance(p).text == 't';
    bool is_negative = consume(p, '-');
    return number_bits(p, expect_number(p), is_negative, type);
}

const Attr *opaque_attr_since(Parser *p, const char *start, const Type *type) {
    return attr_new(p->ctx, (Attr){ATTR_OPAQUE, .type = type, .text = text_since(p, start)});
}

static const Attr *parse_number(Parser *p) {
    const char *start = token(p).text;
    bool is_negative = consume(p, '-');
    Token number = expect_number(p);
    const Type *type =
        number.kind == TOKEN_FLOAT ? type_float(p->ctx, TYPE_F64) : type_int(p->ctx, 64);
    if (consume(p, ':'))
        type = parse_any_type(p);
    if (type->kind == TYPE_OPAQUE)
        return opaque_attr_since(p, start, type);
    if (!type_is_scalar(type) &&
        fail(p, number.loc, "a number cannot be a %s", type_to_string(type)))
        diag_note(p->ctx, number.loc, "to put it in every element, write dense<%s%s>",
                  is_negative ? "-" : "", token_shown(p, number));
    uint64_t bits = number_bits(p, number, is_negative, type);
    if (type_is_integer(type))
        return attr_int(type, (int64_t)bits);
    return attr_new(p->ctx, (Attr){ATTR_FLOAT, .type = type, .bits = bits});
}

static const Attr *parse_array(Parser *p) {
    AttrList items = {0};
    expect(p, '[');
    while (in_list(p, items.count, ']')) {
        const Attr *item = parse_attr(p);
        LIST_PUSH(p->ctx, items, item);
    }
    return attr_array(p->ctx, items);
}

/* array<i64: 1, 2> */
static const Attr *parse_dense_array(Parser *p) {
    const char *start = advance(p).text;
    expect(p, '<');
    Attr array = {ATTR_INTS, .type = parse_any_type(p)};
    if (!type_is_scalar(array.type))
        fail(p, p->lexer.previous.loc, "an array holds integers or floats");
    for (bool more = consume(p, ':'); more; more = consume(p, ',')) {
        uint64_t bits = parse_scalar(p, array.type);
        if (type_is_integer(array.type))
            LIST_PUSH(p->ctx, array.ints, attr_int(array.type, (int64_t)bits)->integer);
    }
    expect(p, '>');
    return type_is_float(array.type) ? opaque_attr_since(p, start, NULL) : attr_new(p->ctx, array);
}

void parse_attr_dict(Parser *p, AttrDict *dict) {
    if (!consume(p, '{'))
        return;
    for (int i = 0; in_list(p, i, '}'); i++) {
        Token key = at(p, TOKEN_STRING) ? advance(p)
                                        : expect_token(p, TOKEN_WORD, "the name of an attribute");
        const char *name = unquoted_name(p, key);
        if (dict->count >= MAX_DICT_ENTRIES)
            exceed_limit(p, key.loc, "attributes in a dictionary", MAX_DICT_ENTRIES);
        if (dict_get(*dict, name))
            fail(p, key.loc, "the attribute '%s' is given twice", token_shown(p, key));
        const Attr *value = consume(p, '=') ? parse_attr(p) : attr_unit(p->ctx);
        if (!p->halted)
            LIST_PUSH(p->ctx, *dict, (NamedAttr){name, value});
    }
}

const char *parse_symbol_name(Parser *p) {
    return unquoted_name(p, expect_token(p, TOKEN_SYMBOL, "a name that begins with @"));
}

static const Attr *parse_symbol_reference(Parser *p) {
    Attr symbol = {ATTR_SYMBOL, .text = parse_symbol_name(p)};
    while (at(p, ':') && peek_next(p).kind == ':') {
        advance(p);
        advance(p);
        const Attr *nested = attr_symbol(p->ctx, parse_symbol_name(p));
        LIST_PUSH(p->ctx, symbol.items, nested);
    }
    return attr_new(p->ctx, symbol);
}

static const char *parse_dialect_body(Parser *p) {
    const char *start = token(p).text;
    skip_brackets(p, '<');
    if (p->halted)
        return "";
    const char *text = text_since(p, start);
    size_t first = 1 + strspn(text + 1, " "), end = strlen(text) - 1;
    while (end > first && text[end - 1] == ' ')
        end--;
    return intern(p->ctx, text + first, end - first);
}

/* A misspelt flag would otherwise be ignored without a word. */
static void check_flags(Parser *p, const Spelling *spelling, const char *name) {
    if (strcmp(name, spelling->dialect) != 0)
        return;
    Lexer start = p->lexer;
    expect(p, '<');
    do {
        if (!has_word(spelling->words, token_name(p, token(p))))
            fail_expected(p, arena_format(p->ctx, "one of: %s", spelling->words));
        advance(p);
    } while (in_list(p, 1, '>'));
    if (!p->halted)
        p->lexer = start;
}

const Attr *parse_attr_body(Parser *p, const char *name) {
    check_flags(p, spelling_named("fastmath"), name);
    check_flags(p, spelling_named("overflow"), name);
    return attr_dialect(p->ctx, name, parse_dialect_body(p));
}

static const Attr *parse_dialect_attr(Parser *p) {
    Token name = advance(p);
    const char *text = token_name(p, name) + 1;
    const Attr *attr = at(p, '<') ? parse_attr_body(p, text) : attr_dialect(p->ctx, text, NULL);
    return consume(p, ':') ? opaque_attr_since(p, name.text, parse_any_type(p)) : attr;
}

void skip_location(Parser *p) {
    if (!token_is(token(p), "loc") || peek_next(p).kind != '(')
        return;
    advance(p);
    skip_brackets(p, '(');
}

static const Attr *parse_keyword_attr(Parser *p) {
    Token word = token(p);
    if (at_bool(p))
        return attr_int(type_int(p->ctx, 1), *advance(p).text == 't');
    if (consume_text(p, "unit"))
        return attr_unit(p->ctx);
    if (token_is(word, "array"))
        return parse_dense_array(p);
    if (at_elements(p))
        return parse_elements(p, NULL);
    if (consume_text(p, "affine_map") || consume_text(p, "affine_set")) {
        expect(p, '<');
        const Attr *attr = token_is(word, "affine_map") ? attr_map(p->ctx, parse_affine_map(p))
                                                        : attr_set(p->ctx, parse_affine_set(p));
        expect(p, '>');
        return attr;
    }
    if (token_is(word, "loc") && peek_next(p).kind == '(') {
        skip_location(p);
        return attr_new(p->ctx, (Attr){ATTR_OPAQUE, .text = "loc(unknown)"});
    }
    if (consume_text(p, "strided") || consume_text(p, "distinct")) {
        if (token_is(word, "distinct"))
            skip_brackets(p, '[');
        skip_brackets(p, '<');
        return opaque_attr_since(p, word.text, NULL);
    }
    if (at_type(p))
        return attr_type(parse_any_type(p));
    fail_expected(p, "an attribute");
    return NULL;
}

static const Attr *parse_nested_attr(Parser *p) {
    Token first = token(p);
    switch (first.kind) {
    case '-':
    case TOKEN_INT:
    case TOKEN_FLOAT:
        return parse_number(p);
    case '[':
        return parse_array(p);
    case '{': {
        AttrDict dict = {0};
        parse_attr_dict(p, &dict);
        return attr_dict(p->ctx, dict);
    }
    case TOKEN_STRING:
        advance(p);
        return consume(p, ':') ? opaque_attr_since(p, first.text, parse_any_type(p))
                               : string_attr(p, first);
    case TOKEN_SYMBOL:
        return parse_symbol_reference(p);
    case TOKEN_HASH:
        return at_alias(p) ? parse_alias_use(p) : parse_dialect_attr(p);
    default:
        return parse_keyword_attr(p);
    }
}

const Attr *parse_attr(Parser *p) {
    const Attr *attr = descend(p, 1) ? parse_nested_attr(p) : NULL;
    p->depth--;
    if (!attr)
        halt(p);
    return p->halted || !attr ? attr_unit(p->ctx) : attr;
}

const Attr *parse_attr_of_kind(Parser *p, AttrKind kind, const char *what) {
    Token first = token(p);
    if (!at(p, TOKEN_HASH) && !at(p, TOKEN_WORD) && !at(p, '[') && !at(p, '{'))
        fail_expected(p, what);
    const Attr *attr = parse_attr(p);
    if (attr->kind != kind)
        fail(p, first.loc, "expected %s", what);
    return p->halted ? NULL : attr;
}
