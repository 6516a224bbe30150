/* parser/air/metallib.c: reads the .metallib container. All numbers are little-endian.
 *
 *   header         "MTLB", versions, the file's size at 16, then an offset and a size for each of:
 *                  the function list, public metadata, private metadata, the bitcode
 *   function list  a 32-bit count, then for each function a 32-bit size and its tags
 *   tag            four letters, a 16-bit size and that many bytes; "ENDT" stands alone */
#include "parser/air/metallib.h"

#include <string.h>

enum { FILE_SIZE_AT = 16, METADATA_RANGES_BYTES = 32, TAG_BYTES = 4 };

/* What is left to read. Once a read has run past the end, `at` is NULL and all else reads as 0. */
typedef struct {
    const char *at;
    size_t size;
} Bytes;

static Bytes take(Bytes *from, uint64_t size) {
    if (!from->at || size > from->size)
        return *from = (Bytes){0};
    Bytes taken = {from->at, size};
    *from = (Bytes){from->at + size, from->size - size};
    return taken;
}

static uint64_t take_number(Bytes *from, size_t size) {
    Bytes bytes = take(from, size);
    uint64_t number = 0;
    while (bytes.size)
        number = number << 8 | (unsigned char)bytes.at[--bytes.size];
    return number;
}

static Bytes after(Bytes bytes, uint64_t offset) {
    take(&bytes, offset);
    return bytes;
}

static bool is_tag(Bytes tag, const char *letters) {
    return tag.size >= TAG_BYTES && !memcmp(tag.at, letters, TAG_BYTES);
}

bool is_metallib(Source source) { return is_tag((Bytes){source.text, source.size}, "MTLB"); }

static bool damaged(Context *ctx, const char *why) {
    return diag_error(ctx, (Loc){0}, "the Metal library is damaged: %s", why);
}

static const char *stage_name(uint64_t type) {
    static const char *const stages[] = {"vertex",       "fragment", "kernel",
                                         "unqualified",  "visible",  "extern",
                                         "intersection", "mesh",     "object"};
    return type < (uint64_t)COUNT_OF(stages) ? stages[type] : "unknown";
}

static bool read_function(Context *ctx, Bytes *list, Bytes modules, MetalFunction *function) {
    Bytes bitcode = {0};
    uint64_t size = UINT64_MAX;
    *function = (MetalFunction){.stage = "kernel"};
    take(list, sizeof(uint32_t)); /* the size, which the last tag makes needless */
    for (Bytes tag; tag = take(list, TAG_BYTES), !is_tag(tag, "ENDT");) {
        Bytes body = take(list, take_number(list, sizeof(uint16_t)));
        if (!body.at)
            return damaged(ctx, "its list of functions is cut short");
        if (is_tag(tag, "NAME")) {
            function->name = intern(ctx, body.at, strnlen(body.at, body.size));
        } else if (is_tag(tag, "TYPE")) {
            function->stage = stage_name(take_number(&body, 1));
        } else if (is_tag(tag, "HASH")) {
            function->hash = take(&body, SHA256_BYTES).at;
        } else if (is_tag(tag, "MDSZ")) {
            size = take_number(&body, sizeof size);
        } else if (is_tag(tag, "OFFT")) { /* into both kinds of metadata, then into the bitcode */
            take(&body, 2 * sizeof(uint64_t));
            bitcode = after(modules, take_number(&body, sizeof(uint64_t)));
        }
        if (!body.at)
            return damaged(ctx, "a function has a tag that is too short");
    }
    if (!function->name)
        return damaged(ctx, "a function has no name");
    if (size == UINT64_MAX) /* then only the module's own wrapper says where it ends */
        function->hash = NULL;
    else
        bitcode = take(&bitcode, size);
    function->bitcode = bitcode.at;
    function->size = bitcode.size;
    return bitcode.at || damaged(ctx, "the code of a function lies outside the file");
}

bool metallib_read(Context *ctx, MetalFunctions *functions) {
    Source source = context_source(ctx);
    const Bytes file = {source.text, source.size};
    Bytes header = after(file, FILE_SIZE_AT);
    uint64_t file_size = take_number(&header, sizeof(uint64_t));
    Bytes list = after(file, take_number(&header, sizeof(uint64_t)));
    take(&header, sizeof(uint64_t) + METADATA_RANGES_BYTES);
    Bytes modules = after(file, take_number(&header, sizeof(uint64_t)));
    modules = take(&modules, take_number(&header, sizeof(uint64_t)));
    if (!header.at || file_size > file.size)
        return damaged(ctx, "it is cut short");
    uint64_t count = take_number(&list, sizeof(uint32_t));
    if (!list.at || !modules.at)
        return damaged(ctx, "a section lies outside the file");
    for (uint64_t i = 0; i < count && !context_out_of_memory(ctx); i++) {
        MetalFunction function;
        if (!read_function(ctx, &list, modules, &function))
            return false;
        LIST_PUSH(ctx, *functions, function);
    }
    return !context_out_of_memory(ctx);
}

bool metallib_verify(Context *ctx, const MetalFunction *function) {
    static const char unset[SHA256_BYTES];
    if (!function->hash || !memcmp(function->hash, unset, SHA256_BYTES))
        return true;
    unsigned char digest[SHA256_BYTES];
    sha256(function->bitcode, function->size, digest);
    return !memcmp(function->hash, digest, SHA256_BYTES) ||
           damaged(ctx,
                   arena_format(ctx, "the code of '%s' does not match its hash", function->name));
}
