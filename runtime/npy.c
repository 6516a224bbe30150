/* runtime/npy.c: NumPy's .npy format, versions 1 to 3.
 *
 *   \x93NUMPY, major, minor, the header's length in 2 bytes (4 from version 2),
 *   {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
 *   the elements */
#include "runtime/npy.h"

#include "runtime/error.h"
#include "runtime/file.h"
#include "runtime/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, PREFIX_SIZE = 10, HEADER_ALIGNMENT = 64, LONGEST_HEADER = 16 << 20 };

/* NumPy has no bf16; the ml_dtypes package saves it as two opaque bytes. */
static const char *const type_codes[] = {
    [WEFT_BOOL] = "b1", [WEFT_I8] = "i1",          [WEFT_I16] = "i2",          [WEFT_I32] = "i4",
    [WEFT_I64] = "i8",  [WEFT_U8] = "u1",          [WEFT_U16] = "u2",          [WEFT_U32] = "u4",
    [WEFT_U64] = "u8",  [WEFT_F16] = "f2",         [WEFT_BF16] = "V2",         [WEFT_F32] = "f4",
    [WEFT_F64] = "f8",  [WEFT_COMPLEX_F32] = "c8", [WEFT_COMPLEX_F64] = "c16",
};

typedef struct {
    const char *at, *end;
} Cursor;

typedef struct {
    weft_type type;
    bool big_endian, fortran_order;
    int rank;
    int64_t shape[WEFT_MAX_RANK];
} Header;

static void skip_space(Cursor *c) {
    while (c->at < c->end && *c->at && strchr(" \t\r\n", *c->at))
        c->at++;
}

static bool accept(Cursor *c, const char *token) {
    skip_space(c);
    size_t length = strlen(token);
    if ((size_t)(c->end - c->at) < length || memcmp(c->at, token, length) != 0)
        return false;
    c->at += length;
    return true;
}

static bool read_string(Cursor *c, Cursor *string) {
    if (!accept(c, "'") && !accept(c, "\""))
        return false;
    *string = (Cursor){c->at, memchr(c->at, c->at[-1], (size_t)(c->end - c->at))};
    if (string->end)
        c->at = string->end + 1;
    return string->end;
}

static bool spells(Cursor string, const char *text) {
    return accept(&string, text) && string.at == string.end;
}

/* These return what is wrong, or NULL. */
static const char *read_descr(Cursor *c, Header *header) {
    Cursor code;
    if (!read_string(c, &code))
        return "its elements are records, not numbers";
    header->big_endian = accept(&code, ">");
    if (!header->big_endian && !accept(&code, "<") && !accept(&code, "|"))
        accept(&code, "=");
    for (int type = WEFT_BOOL; type < COUNT_OF(type_codes); type++)
        if (spells(code, type_codes[type]))
            header->type = (weft_type)type;
    return header->type ? NULL : "its dtype is not bool, an integer, or a float up to 64 bits";
}

static bool read_extent(Cursor *c, int64_t *extent) {
    skip_space(c);
    const char *first = c->at;
    for (*extent = 0; c->at < c->end && *c->at >= '0' && *c->at <= '9'; c->at++)
        if (__builtin_mul_overflow(*extent, 10, extent) ||
            __builtin_add_overflow(*extent, *c->at - '0', extent))
            return false;
    bool found = c->at > first;
    accept(c, "L"); /* as Python 2 wrote it */
    return found;
}

static const char *read_shape(Cursor *c, Header *header) {
    const char *malformed = "its shape is not a tuple of sizes";
    if (!accept(c, "("))
        return malformed;
    for (header->rank = 0; !accept(c, ")");) {
        if (header->rank == WEFT_MAX_RANK)
            return "it has more than 32 axes";
        if (!read_extent(c, &header->shape[header->rank++]))
            return malformed;
        if (!accept(c, ","))
            return accept(c, ")") ? NULL : malformed;
    }
    return NULL;
}

static const char *read_order(Cursor *c, Header *header) {
    header->fortran_order = accept(c, "True");
    return header->fortran_order || accept(c, "False") ? NULL : "its fortran_order is not a bool";
}

static const char *read_header(Cursor c, Header *header) {
    static const struct {
        const char *key;
        const char *(*read)(Cursor *, Header *);
    } fields[] = {{"descr", read_descr}, {"fortran_order", read_order}, {"shape", read_shape}};
    const char *malformed = "its header is not a dictionary of descr, fortran_order and shape";
    if (!accept(&c, "{"))
        return malformed;
    unsigned seen = 0;
    for (int i = 0; i < COUNT_OF(fields); i++) {
        Cursor key;
        if (!read_string(&c, &key) || !accept(&c, ":"))
            return malformed;
        int field = 0;
        while (field < COUNT_OF(fields) && !spells(key, fields[field].key))
            field++;
        if (field == COUNT_OF(fields) || seen & 1U << field)
            return malformed;
        seen |= 1U << field;
        const char *problem = fields[field].read(&c, header);
        if (problem)
            return problem;
        accept(&c, ",");
    }
    return accept(&c, "}") ? NULL : malformed;
}

/* Leaves the file at the first element. */
static const char *read_preamble(FILE *file, Header *header) {
    unsigned char start[MAGIC_SIZE + 2];
    if (!fread(start, sizeof start, 1, file) || memcmp(start, MAGIC, MAGIC_SIZE) != 0)
        return "it does not start as a .npy file does";
    int version = start[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return "its format version is not 1, 2 or 3";
    const char *cut_short = "it ends inside its header";
    uint32_t length = 0;
    if (!fread(&length, version == 1 ? 2 : 4, 1, file))
        return cut_short;
    char *text = length <= LONGEST_HEADER ? malloc(length + 1) : NULL;
    if (!text)
        return "its header is too long";
    const char *problem = fread(text, 1, length, file) == length
                              ? read_header((Cursor){text, text + length}, header)
                              : cut_short;
    free(text);
    return problem;
}

/* Negative for a pipe. */
static int64_t bytes_left(FILE *file) {
    off_t at = ftello(file), end = at >= 0 && fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : -1;
    return end >= 0 && fseeko(file, at, SEEK_SET) == 0 ? end - at : -1;
}

static void reverse_bytes(char *data, size_t size, size_t width) {
    for (char *word = data; word < data + size; word += width)
        for (char *low = word, *high = word + width - 1; low < high; low++, high--) {
            char byte = *low;
            *low = *high;
            *high = byte;
        }
}

static weft_status refuse(FILE *file, const char *name, const char *problem, weft_error **error) {
    return ferror(file) ? fail_on_file(error, "read", name)
                        : fail(error, WEFT_BAD_INPUT, "cannot load '%s': %s", name, problem);
}

static weft_status clone_column_major(weft_value stored, weft_value *buffer, weft_error **error) {
    int64_t strides[WEFT_MAX_RANK] = {1};
    for (int axis = 1; axis < stored.rank; axis++)
        strides[axis] = strides[axis - 1] * stored.shape[axis - 1];
    stored.strides = strides;
    return buffer_clone(&stored, buffer, error);
}

static weft_status read_elements(FILE *file, const char *name, const Header *header, size_t size,
                                 weft_value *buffer, weft_error **error) {
    weft_value stored;
    weft_status status = weft_allocate(header->type, header->rank, header->shape, &stored, error);
    if (status)
        return status;
    if (fread(stored.data, 1, size, file) != size || getc(file) != EOF)
        status = refuse(file, name, "its data does not have the size of its shape", error);
    else if (header->big_endian)
        reverse_bytes(stored.data, size,
                      weft_type_size(header->type) / (is_complex_type(header->type) ? 2 : 1));
    if (!status && !header->fortran_order) {
        *buffer = stored;
        return WEFT_OK;
    }
    status = status ? status : clone_column_major(stored, buffer, error);
    weft_value_free(&stored);
    return status;
}

weft_status npy_read(FILE *file, const char *name, weft_value *buffer, weft_error **error) {
    Header header = {0};
    size_t size = 0;
    const char *problem = read_preamble(file, &header);
    if (!problem && !dense_size(header.type, header.rank, header.shape, &size))
        problem = "its shape is too large";
    if (problem)
        return refuse(file, name, problem, error);
    int64_t left = bytes_left(file);
    if (left >= 0 && (size_t)left != size)
        return fail(error, WEFT_BAD_INPUT,
                    "cannot load '%s': its shape calls for %zu bytes of data, but it has %" PRId64,
                    name, size, left);
    return read_elements(file, name, &header, size, buffer, error);
}

weft_status weft_npy_load(const char *path, weft_value *buffer, weft_error **error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail_on_file(error, "read", path);
    weft_status status = npy_read(file, path, buffer, error);
    fclose(file);
    return status;
}

/* `text` has room for the longest shape. Returns the size of all that precedes the elements. */
static size_t format_preamble(char *text, const weft_value *buffer) {
    char *at = text + PREFIX_SIZE;
    at += sprintf(at, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                  weft_type_size(buffer->type) == 1 ? '|' : '<', type_codes[buffer->type]);
    for (int axis = 0; axis < buffer->rank; axis++)
        at += sprintf(at, "%s%" PRId64, axis ? ", " : "", buffer->shape[axis]);
    at += sprintf(at, "%s), }", buffer->rank == 1 ? "," : "");
    int64_t size = round_up(at + 1 - text, HEADER_ALIGNMENT);
    memset(at, ' ', (size_t)(text + size - at));
    text[size - 1] = '\n';
    memcpy(text, MAGIC "\1", MAGIC_SIZE + 2);
    weft_value length = weft_int(size - PREFIX_SIZE);
    scalar_store(WEFT_U16, text + MAGIC_SIZE + 2, &length);
    return (size_t)size;
}

weft_status weft_npy_save(const char *path, const weft_value *buffer, weft_error **error) {
    size_t size;
    if (!buffer_is_valid(buffer, &size) || buffer->flags & WEFT_ON_DEVICE)
        return fail(error, WEFT_BAD_ARGUMENT, "only a buffer in host memory can be saved");
    weft_value dense = weft_buffer(buffer->data, buffer->type, buffer->rank, buffer->shape);
    weft_status status =
        buffer_is_row_major(buffer) ? WEFT_OK : buffer_clone(buffer, &dense, error);
    if (status)
        return status;
    char preamble[WEFT_MAX_RANK * sizeof "9223372036854775807, " + 3 * (size_t)HEADER_ALIGNMENT];
    Piece head = {preamble, format_preamble(preamble, buffer)};
    if (!file_write(path, 0666, head, (Piece){dense.data, size}))
        status = fail_on_file(error, "write", path);
    weft_value_free(&dense);
    return status;
}
