/* parser/lexer.c: cuts MLIR text into tokens. The text need not end in a NUL. */
#include "parser/lexer.h"

#include "ir/text.h"

#include <string.h>

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_'; }
static bool is_in_word(char c) { return is_letter(c) || is_digit(c) || c == '$' || c == '.'; }
static bool is_in_name(char c) { return is_in_word(c) || c == '-'; }
static bool is_hex(char c) { return hex_digit(c) >= 0; }
static bool is_in_line(char c) { return c != '\n' && c != '\r'; }

int hex_digit(char c) {
    if (is_digit(c))
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

static inline const char *skip(const Lexer *lexer, const char *at, bool (*belongs)(char)) {
    while (at < lexer->end && belongs(*at))
        at++;
    return at;
}

static char peek(const Lexer *lexer, const char *at, int ahead) {
    return (char)(lexer->end - at > ahead ? at[ahead] : 0);
}

static bool looking_at(const Lexer *lexer, const char *at, const char *text) {
    return (size_t)(lexer->end - at) >= strlen(text) && !memcmp(at, text, strlen(text));
}

static const char *skip_blanks(Lexer *lexer, const char *at) {
    while (at < lexer->end) {
        if (*at == ' ' || *at == '\t' || *at == '\r') {
            at++;
        } else if (*at == '\n') {
            lexer->line_start = ++at;
            lexer->token.loc.line++;
            lexer->token.starts_line = true;
        } else if (looking_at(lexer, at, "//")) {
            at = skip(lexer, at, is_in_line);
        } else if (at == lexer->line_start && byte_order_mark_size(at, lexer->end)) {
            lexer->line_start = at += byte_order_mark_size(at, lexer->end);
        } else {
            break;
        }
    }
    return at;
}

/* `at` is past the opening quote. Weights come as strings of many megabytes, hence memchr. */
static const char *scan_string(const Lexer *lexer, const char *at, int *kind) {
    for (;;) {
        const char *quote = memchr(at, '"', (size_t)(lexer->end - at));
        const char *newline = memchr(at, '\n', (size_t)((quote ? quote : lexer->end) - at));
        if (newline || !quote) {
            *kind = TOKEN_BAD;
            return newline ? newline : lexer->end;
        }
        const char *escapes = quote;
        while (escapes > at && escapes[-1] == '\\')
            escapes--;
        at = quote + 1;
        if ((quote - escapes) % 2 == 0)
            return at;
    }
}

static const char *scan_number(const Lexer *lexer, const char *at, int *kind) {
    *kind = TOKEN_INT;
    if (looking_at(lexer, at, "0x") && is_hex(peek(lexer, at, 2)))
        return skip(lexer, at + 2, is_hex);
    at = skip(lexer, at, is_digit);
    if (peek(lexer, at, 0) != '.')
        return at;
    *kind = TOKEN_FLOAT;
    at = skip(lexer, at + 1, is_digit);
    int sign = peek(lexer, at, 1) == '-' || peek(lexer, at, 1) == '+';
    if ((peek(lexer, at, 0) | 0x20) == 'e' && is_digit(peek(lexer, at, 1 + sign)))
        at = skip(lexer, at + 1 + sign, is_digit);
    return at;
}

/* `at` is past the sigil. */
static const char *scan_name(const Lexer *lexer, const char *at, int sigil_kind, int *kind) {
    bool is_symbol = sigil_kind == TOKEN_SYMBOL;
    const char *end = skip(lexer, at, is_symbol ? is_in_word : is_in_name);
    if (is_digit(peek(lexer, at, 0)))
        end = is_symbol ? at : skip(lexer, at, is_digit);
    *kind = sigil_kind;
    if (is_symbol && peek(lexer, at, 0) == '"')
        return scan_string(lexer, at + 1, kind);
    if (end == at)
        *kind = TOKEN_BAD;
    return end;
}

static const char *scan_token(const Lexer *lexer, const char *at, int *kind) {
    *kind = (unsigned char)*at;
    switch (*at) {
    case '%':
        return scan_name(lexer, at + 1, TOKEN_VALUE, kind);
    case '^':
        return scan_name(lexer, at + 1, TOKEN_BLOCK, kind);
    case '@':
        return scan_name(lexer, at + 1, TOKEN_SYMBOL, kind);
    case '#':
        return scan_name(lexer, at + 1, TOKEN_HASH, kind);
    case '!':
        return scan_name(lexer, at + 1, TOKEN_BANG, kind);
    case '"':
        *kind = TOKEN_STRING;
        return scan_string(lexer, at + 1, kind);
    default:
        break;
    }
    if (is_digit(*at))
        return scan_number(lexer, at, kind);
    if (is_letter(*at)) {
        *kind = TOKEN_WORD;
        return skip(lexer, at, is_in_word);
    }
    if (looking_at(lexer, at, "->") || looking_at(lexer, at, "{-#")) {
        *kind = *at == '-' ? TOKEN_ARROW : TOKEN_METADATA;
        return at + (*at == '-' ? 2 : 3);
    }
    if (*kind > ' ' && *kind <= '~')
        return at + 1;
    *kind = TOKEN_BAD;
    return skip(lexer, at + 1, continues_character);
}

void lexer_next(Lexer *lexer) {
    Token *token = &lexer->token;
    if (token->kind == TOKEN_END)
        return;
    lexer->previous = *token;
    token->starts_line = !token->kind;
    const char *at = skip_blanks(lexer, token_end(*token));
    token->text = at;
    token->loc.column = (int)(at - lexer->line_start) + 1;
    token->kind = TOKEN_END;
    token->length = at < lexer->end ? (size_t)(scan_token(lexer, at, &token->kind) - at) : 0;
}

void lexer_split(Lexer *lexer, size_t length) {
    lexer->token.length = length;
    lexer_next(lexer);
}

Lexer lexer_start(const char *text, size_t size) {
    text = size ? text : "";
    Lexer lexer = {{.text = text, .loc = {1, 1}}, .end = text + size, .line_start = text};
    lexer_next(&lexer);
    return lexer;
}

bool token_is(Token token, const char *text) {
    return token.kind != TOKEN_HALT && token.length == strlen(text) &&
           !memcmp(token.text, text, token.length);
}
