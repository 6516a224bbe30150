/* parser/tokens.c: reading tokens and literals, and reporting errors. */
#include "parser/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Token peek_next(const Parser *p) {
    Lexer ahead = p->lexer;
    if (!p->halted)
        lexer_next(&ahead);
    return ahead.token;
}

Token advance(Parser *p) {
    Token passed = token(p);
    if (context_out_of_memory(p->ctx)) {
        p->gave_up = true;
        halt(p);
    }
    if (!p->halted)
        lexer_next(&p->lexer);
    return passed;
}

bool consume(Parser *p, int kind) { return at(p, kind) && advance(p).kind; }

bool consume_text(Parser *p, const char *text) {
    return token_is(token(p), text) && advance(p).kind;
}

void expect(Parser *p, int kind) {
    if (!consume(p, kind) && !p->halted)
        fail_expected(p, kind == TOKEN_ARROW ? "'->'" : arena_format(p->ctx, "'%c'", kind));
}

void expect_text(Parser *p, const char *text) {
    if (!consume_text(p, text) && !p->halted)
        fail_expected(p, arena_format(p->ctx, "'%s'", text));
}

Token expect_token(Parser *p, int kind, const char *what) {
    if (!at(p, kind))
        fail_expected(p, what);
    return advance(p);
}

bool in_list(Parser *p, int index, int closer) {
    if (consume(p, closer))
        return false;
    if (index && !consume(p, ',') && !p->halted)
        fail_expected(p, arena_format(p->ctx, "',' or '%c'", closer));
    return !p->halted;
}

const char *token_name(Parser *p, Token name) { return intern(p->ctx, name.text, name.length); }

const char *token_shown(Parser *p, Token name) {
    enum { LONGEST = 60 };
    char shown[LONGEST * 4 + 4];
    size_t length = 0;
    for (size_t i = 0; i < name.length && i < LONGEST; i++) {
        unsigned char c = (unsigned char)name.text[i];
        if (c >= ' ' && c <= '~')
            shown[length++] = (char)c;
        else
            length += (size_t)snprintf(shown + length, sizeof shown - length, "\\%02X", c);
    }
    return arena_format(p->ctx, "%.*s%s", (int)length, shown, name.length > LONGEST ? "..." : "");
}

/* `*from` is at a backslash, and moves to the end of the escape. Returns -1 for an unknown one. */
static int read_escape(const char **from) {
    char c = *++*from;
    if (c == 'n' || c == 't')
        return c == 'n' ? '\n' : '\t';
    if (c == '"' || c == '\\')
        return c;
    if (hex_digit(c) < 0 || hex_digit((*from)[1]) < 0)
        return -1;
    return hex_digit(c) * 16 + hex_digit(*++*from);
}

const Attr *string_attr(Parser *p, Token string) {
    char *text = string.kind == TOKEN_HALT ? NULL : arena_try_alloc(p->ctx, string.length);
    if (!text)
        return attr_string(p->ctx, "");
    size_t size = 0;
    for (const char *from = string.text + 1; from < token_end(string) - 1; from++) {
        int c = *from == '\\' ? read_escape(&from) : (unsigned char)*from;
        if (c < 0)
            fail(p, string.loc,
                 "unknown escape in a string; MLIR has \\n, \\t, \\\", \\\\ and \\XX");
        text[size++] = (char)c;
    }
    return attr_new(p->ctx, (Attr){ATTR_STRING, .text = text, .size = size});
}

const char *unquoted_name(Parser *p, Token name) {
    if (name.kind == TOKEN_SYMBOL) {
        name.text++;
        name.length--;
    }
    if (name.kind == TOKEN_HALT || *name.text != '"')
        return token_name(p, name);
    const Attr *string = string_attr(p, name);
    if (!string->size || strlen(string->text) != string->size)
        fail(p, name.loc, "a name cannot be empty or contain a NUL");
    return intern(p->ctx, string->text, string->size);
}

bool token_magnitude(Token number, uint64_t *magnitude) {
    bool is_hex = number.length > 2 && number.text[1] == 'x';
    *magnitude = 0;
    for (size_t i = is_hex ? 2 : 0; i < number.length; i++)
        if (__builtin_mul_overflow(*magnitude, is_hex ? 16 : 10, magnitude) ||
            __builtin_add_overflow(*magnitude, hex_digit(number.text[i]), magnitude))
            return false;
    return true;
}

int64_t parse_integer(Parser *p) {
    bool is_negative = consume(p, '-');
    Token number = expect_token(p, TOKEN_INT, "an integer");
    uint64_t magnitude = 0;
    if (!p->halted &&
        (!token_magnitude(number, &magnitude) || magnitude > (uint64_t)INT64_MAX + is_negative))
        fail(p, number.loc, "%s does not fit in 64 bits with a sign", token_shown(p, number));
    return p->halted ? 0 : (int64_t)(is_negative ? 0 - magnitude : magnitude);
}

static int closer_of(int opener) {
    return opener == '('   ? ')'
           : opener == '[' ? ']'
           : opener == '{' ? '}'
           : opener == '<' ? '>'
                           : 0;
}

void skip_past(Parser *p, int closer) {
    int closers[MAX_NESTING] = {closer}, depth = 1;
    for (; depth && !p->halted; advance(p)) {
        int kind = token(p).kind;
        if (closer_of(kind) && depth == MAX_NESTING)
            exceed_limit(p, token(p).loc, "levels of brackets", MAX_NESTING);
        else if (closer_of(kind))
            closers[depth++] = closer_of(kind);
        else if (kind == closers[depth - 1])
            depth--;
        else if (kind == ')' || kind == ']' || kind == '}' || kind == TOKEN_END ||
                 kind == TOKEN_BAD)
            expect(p, closers[depth - 1]);
    }
}

void skip_brackets(Parser *p, int opener) {
    expect(p, opener);
    skip_past(p, closer_of(opener));
}

bool descend(Parser *p, int levels) {
    p->deepest = (int)max64(p->deepest, p->depth++ + levels);
    if (p->deepest > MAX_NESTING)
        exceed_limit(p, token(p).loc, "levels of nesting in an attribute, type or expression",
                     MAX_NESTING);
    return !p->halted;
}

void halt(Parser *p) {
    p->halted = true;
    p->lexer.token.kind = TOKEN_HALT;
}

PRINTF_LIKE(3, 0)
static bool report_list(Parser *p, Loc loc, const char *format, va_list args) {
    if (p->halted)
        return false;
    if (diag_error_count(p->ctx) >= MAX_ERRORS) {
        diag_error(p->ctx, loc, "more than %d errors; stopping here", MAX_ERRORS);
        p->gave_up = true;
        halt(p);
        return false;
    }
    diag_error(p->ctx, loc, "%s", arena_vformat(p->ctx, format, args));
    return true;
}

bool report(Parser *p, Loc loc, const char *format, ...) {
    va_list args;
    va_start(args, format);
    bool reported = report_list(p, loc, format, args);
    va_end(args);
    return reported;
}

bool fail(Parser *p, Loc loc, const char *format, ...) {
    va_list args;
    va_start(args, format);
    bool reported = report_list(p, loc, format, args);
    va_end(args);
    halt(p);
    return reported;
}

bool fail_expected(Parser *p, const char *what) {
    Token found = token(p), previous = p->lexer.previous;
    if (p->halted || found.text == p->last_error) {
        halt(p);
        return false;
    }
    p->last_error = found.text;
    if (found.kind == TOKEN_BAD && memchr(found.text, '"', found.length))
        return fail(p, found.loc, "this string does not end on its line");
    if (found.kind == TOKEN_BAD && *found.text == '\x1B')
        return fail(p, found.loc,
                    "this is a terminal's colour code; save the text without colours");
    /* What is missing from the end of a line belongs to that line, not to the next. */
    Loc loc = found.loc;
    bool starts_op = found.text == p->resume.token.text && found.kind != TOKEN_END;
    if ((found.starts_line || found.kind == TOKEN_END) && previous.kind && !starts_op &&
        found.kind != TOKEN_BAD)
        loc = (Loc){previous.loc.line, previous.loc.column + (int)previous.length};
    if (found.kind == TOKEN_END)
        return fail(p, loc, "expected %s, but the text ends here", what);
    return fail(p, loc, "expected %s, found '%s'", what, token_shown(p, found));
}

bool refuse(Parser *p, Loc loc, const char *key, const char *what) {
    key = intern(p->ctx, key, strlen(key));
    if (p->halted || map_get(&p->reported, key)) {
        halt(p);
        return false;
    }
    map_put(p->ctx, &p->reported, key, key);
    return fail(p, loc, "weft does not support %s", what);
}

void exceed_limit(Parser *p, Loc loc, const char *what, int limit) {
    if (fail(p, loc, "more than %d %s, which is weft's limit", limit, what))
        p->gave_up = true;
}

enum { LONGEST_GUESS = 64 };

static int edit_distance(const char *a, const char *b) {
    int row[LONGEST_GUESS + 1], length = (int)strlen(b);
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int replaced = diagonal + (*a != b[j - 1]);
            diagonal = row[j];
            row[j] = (int)min64(replaced, min64(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void guess_consider(Guess *guess, const char *candidate) {
    int length = (int)strnlen(guess->wrong, LONGEST_GUESS);
    int other = (int)strnlen(candidate, LONGEST_GUESS), allowed = (int)min64(length / 3, 3);
    if (max64(length, other) == LONGEST_GUESS || abs(length - other) > allowed)
        return;
    int distance = edit_distance(guess->wrong, candidate);
    if (distance <= allowed && (!guess->best || distance < guess->distance)) {
        guess->best = candidate;
        guess->distance = distance;
    }
}
