/* ir/text.h: prefixes of names, and the characters of text that came from a user. */
#ifndef WEFT_IR_TEXT_H
#define WEFT_IR_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* What follows the prefix, or NULL if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);

/* These read the bytes from `at` up to `end`. */

/* 0 if the text does not start with a byte order mark. */
size_t byte_order_mark_size(const char *at, const char *end);
/* Of the UTF-8 character at `at`; 0 for a control character, or for what is not UTF-8. */
size_t printable_size(const char *at, const char *end);
static inline bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

#endif
