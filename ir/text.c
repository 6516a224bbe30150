/* ir/text.c: prefixes of names, and the characters of text that came from a user. */
#include "ir/text.h"

#include <stdint.h>
#include <string.h>

const char *text_after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

size_t byte_order_mark_size(const char *at, const char *end) {
    return end - at >= 3 && !memcmp(at, "\xEF\xBB\xBF", 3) ? 3 : 0;
}

size_t printable_size(const char *at, const char *end) {
    unsigned char lead = (unsigned char)*at;
    if (lead < 0x80)
        return lead >= ' ' && lead != 0x7F;
    size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || size > (size_t)(end - at))
        return 0;
    uint32_t code = lead & 0x7FU >> size;
    for (size_t i = 1; i < size; i++) {
        if (!continues_character(at[i]))
            return 0;
        code = code << 6 | (at[i] & 0x3F);
    }
    static const uint32_t first_of_size[] = {[2] = 0xA0, [3] = 0x800, [4] = 0x10000};
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= first_of_size[size] && code <= 0x10FFFF && !is_surrogate ? size : 0;
}
