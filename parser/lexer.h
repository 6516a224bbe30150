/* parser/lexer.h: MLIR's tokens. A Lexer is a plain value: copy it to look ahead or to go back. */
#ifndef WEFT_PARSER_LEXER_H
#define WEFT_PARSER_LEXER_H

#include "ir/context.h"

/* Punctuation of one character is its own kind. */
enum {
    TOKEN_END = 256,
    TOKEN_BAD,      /* a stray character, or a string that does not end on its line */
    TOKEN_HALT,     /* never read: the parser shows itself this after an error */
    TOKEN_WORD,     /* arith.addf */
    TOKEN_VALUE,    /* %x */
    TOKEN_BLOCK,    /* ^bb0 */
    TOKEN_SYMBOL,   /* @f or @"f" */
    TOKEN_HASH,     /* #map */
    TOKEN_BANG,     /* !T */
    TOKEN_INT,      /* 12 or 0xC */
    TOKEN_FLOAT,    /* 1. or 1.5e3 */
    TOKEN_STRING,   /* with its quotes */
    TOKEN_ARROW,    /* -> */
    TOKEN_METADATA, /* {-# */
};

typedef struct {
    int kind;
    bool starts_line;
    const char *text;
    size_t length;
    Loc loc;
} Token;

typedef struct {
    Token token;
    Token previous;
    const char *end, *line_start;
} Lexer;

/* A lexer at the first token. */
Lexer lexer_start(const char *text, size_t size);
void lexer_next(Lexer *lexer);
/* Ends the current token after `length` bytes, and moves to the token that starts there. */
void lexer_split(Lexer *lexer, size_t length);

bool token_is(Token token, const char *text);
static inline const char *token_end(Token token) { return token.text + token.length; }
/* 0 to 15, or -1. */
int hex_digit(char c);

#endif
