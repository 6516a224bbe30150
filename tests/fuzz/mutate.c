/* tests/fuzz/mutate.c: libFuzzer's mutations, and more that suit MLIR text. */
#include "parser/lexer.h"

#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* The first token of that kind from a random place on. */
static Token pick_token(const char *text, size_t size, int kind, unsigned *seed) {
    const char *from = text + (size_t)rand_r(seed) % size, *line = from;
    while (line > text && line[-1] != '\n')
        line--;
    Lexer lexer = lexer_start(line, (size_t)(text + size - line));
    while (lexer.token.kind != TOKEN_END &&
           (token_end(lexer.token) <= from || lexer.token.kind != kind))
        lexer_next(&lexer);
    return lexer.token;
}

/* Changed bytes rarely get past the parser. A name, type or number put in the place of another
 * usually does, and so tests the verifier. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    static const int kinds[] = {TOKEN_VALUE, TOKEN_WORD, TOKEN_WORD, TOKEN_INT, TOKEN_STRING};
    static const char *const extremes[] = {
        "0", "-1", "?", "2147483648", "9223372036854775807", "-9223372036854775808"};
    if (!size || rand_r(&seed) % 3 == 0)
        return LLVMFuzzerMutate(data, size, room);
    char *text = (char *)data, word[64];
    int kind = kinds[rand_r(&seed) % COUNT_OF(kinds)];
    Token old = pick_token(text, size, kind, &seed), new = pick_token(text, size, kind, &seed);
    if (kind == TOKEN_INT && rand_r(&seed) % 2) {
        new.text = extremes[rand_r(&seed) % COUNT_OF(extremes)];
        new.length = strlen(new.text);
    }
    if (new.length > sizeof word || size - old.length + new.length > room)
        return LLVMFuzzerMutate(data, size, room);
    size_t at = (size_t)(old.text - text);
    memcpy(word, new.text, new.length);
    memmove(text + at + new.length, token_end(old), size - at - old.length);
    memcpy(text + at, word, new.length);
    return size - old.length + new.length;
}
