/* parser/dense.c: arrays of constants: dense<...> as a splat, a list or hexadecimal, sparse<...>,
 * and dense_resource<...> with its blob at the end of the file. */
#include "ir/print.h"
#include "parser/internal.h"

#include <inttypes.h>
#include <string.h>

bool at_elements(const Parser *p) {
    return token_is(token(p), "dense") || token_is(token(p), "dense_resource") ||
           token_is(token(p), "sparse");
}

static const Type *part_type(const Type *element) {
    return element->kind == TYPE_COMPLEX ? element->element : element;
}

/* Gives the attribute zeroed room for `count` elements. NULL when out of memory. */
static char *allocate(Parser *p, Attr *dense, int64_t count) {
    size_t size = SIZE_MAX / 2;
    if (count < INT64_MAX / 32)
        size = (size_t)(count * type_byte_size(dense->type->element));
    char *data = arena_try_alloc(p->ctx, size + 1);
    if (!data) {
        p->gave_up = true;
        halt(p);
        return NULL;
    }
    dense->data = data;
    dense->size = size;
    dense->is_splat = count == 1;
    return data;
}

/* Writes the element at `*out`, and moves that on. */
static void parse_element(Parser *p, const Type *element, char **out) {
    if (element->kind == TYPE_COMPLEX) {
        expect(p, '(');
        parse_element(p, element->element, out);
        expect(p, ',');
        parse_element(p, element->element, out);
        expect(p, ')');
        return;
    }
    uint64_t bits = parse_scalar(p, element);
    size_t size = (size_t)type_byte_size(element);
    memcpy(*out, &bits, size);
    *out += size;
}

static void parse_rows(Parser *p, const Type *type, int axis, char **out) {
    if (axis == type->rank) {
        parse_element(p, type->element, out);
        return;
    }
    Loc loc = token(p).loc;
    expect(p, '[');
    int64_t count = 0;
    for (; in_list(p, count > 0, ']'); count++) {
        if (count == type->shape[axis]) {
            count++;
            break;
        }
        parse_rows(p, type, axis + 1, out);
    }
    if (count != type->shape[axis])
        fail(p, loc, "too %s elements: dimension %d of %s has %" PRId64,
             count < type->shape[axis] ? "few" : "many", axis, type_to_string(type),
             type->shape[axis]);
}

/* Weights run to hundreds of megabytes, so digits are decoded a register at a time. */
typedef uint8_t Digits __attribute__((vector_size(16)));
typedef uint16_t DigitPairs __attribute__((vector_size(16)));
typedef uint8_t Decoded __attribute__((vector_size(8)));

static inline Decoded decode_digits(Digits digits, Digits *valid) {
    Digits decimal = digits - '0', letter = (digits | 0x20) - 'a';
    Digits is_decimal = (Digits)(decimal < 10), is_letter = (Digits)(letter < 6);
    *valid &= is_decimal | is_letter;
    DigitPairs pairs = (DigitPairs)((decimal & is_decimal) | ((letter + 10) & is_letter));
    return __builtin_convertvector(pairs << 4 | pairs >> 8, Decoded);
}

static bool decode_hex(const char *text, size_t size, char *out) {
    Digits digits, valid = ~(Digits){0};
    Decoded bytes;
    for (; size >= sizeof bytes; size -= sizeof bytes, text += sizeof digits, out += sizeof bytes) {
        memcpy(&digits, text, sizeof digits);
        bytes = decode_digits(digits, &valid);
        memcpy(out, &bytes, sizeof bytes);
    }
    char last[sizeof digits];
    memset(last, '0', sizeof last);
    memcpy(last, text, 2 * size);
    memcpy(&digits, last, sizeof digits);
    bytes = decode_digits(digits, &valid);
    memcpy(out, &bytes, size);
    return !memchr(&valid, 0, sizeof valid);
}

/* The bytes that "0x..." spells, less the first `skip`. */
typedef struct {
    const char *digits;
    size_t size;
    Loc loc;
} Blob;

static Blob blob_of(Parser *p, Token string, size_t skip) {
    if (string.length < 4 + 2 * skip || string.length % 2 || memcmp(string.text, "\"0x", 3) != 0) {
        fail(p, string.loc, "expected \"0x\" and pairs of hexadecimal digits");
        return (Blob){.loc = string.loc};
    }
    return (Blob){string.text + 3 + 2 * skip, (string.length - 4) / 2 - skip, string.loc};
}

static void decode_blob(Parser *p, Blob blob, size_t first, size_t size, char *out) {
    if (!decode_hex(blob.digits + 2 * first, size, out))
        fail(p, blob.loc, "this string holds something other than hexadecimal digits");
}

static void fail_blob_size(Parser *p, Blob blob, const Type *type) {
    fail(p, blob.loc, "%zu bytes of data do not suit %s", blob.size, type_to_string(type));
}

/* Upstream packs eight i1 into a byte, and writes a splat as one byte of equal bits. */
static void read_packed_bits(Parser *p, Attr *dense, Blob blob) {
    int64_t count = type_element_count(dense->type);
    char byte = 1;
    if (blob.size == 1)
        decode_blob(p, blob, 0, 1, &byte);
    if (byte == 0 || byte == (char)0xFF)
        count = 1;
    if ((int64_t)blob.size != ceil_div(count, 8))
        fail_blob_size(p, blob, dense->type);
    char *out = p->halted ? NULL : allocate(p, dense, count);
    for (int64_t i = 0; out && i < count; i++) {
        decode_blob(p, blob, (size_t)i / 8, 1, &byte);
        out[i] = (char)((unsigned char)byte >> i % 8 & 1);
    }
}

/* Upstream gives each number the fewest whole bytes, where memory has a power of two. */
static void read_blob(Parser *p, Attr *dense, Blob blob) {
    const Type *element = dense->type->element, *part = part_type(element);
    size_t written = (size_t)(part->width + 7) / 8, stored = (size_t)type_byte_size(part);
    size_t element_size = element == part ? written : 2 * written;
    int64_t count = (int64_t)(blob.size / element_size);
    if (blob.size % element_size || (count != 1 && count != type_element_count(dense->type)))
        fail_blob_size(p, blob, dense->type);
    char *out = p->halted ? NULL : allocate(p, dense, count);
    if (out && (size_t)part->width == 8 * stored) {
        decode_blob(p, blob, 0, blob.size, out);
        return;
    }
    for (size_t i = 0; out && i < blob.size / written; i++) {
        char *last = out + i * stored + written - 1;
        decode_blob(p, blob, i * written, written, out + i * stored);
        *last = (char)(*last & 0xFF >> (8 * written - (size_t)part->width));
    }
}

/* `length` is that of the literal's text, which bounds the elements that it can hold. */
static void parse_dense_literal(Parser *p, Attr *dense, size_t length) {
    const Type *type = dense->type;
    int64_t count = type_element_count(type);
    if (at(p, TOKEN_STRING)) {
        Blob blob = blob_of(p, advance(p), 0);
        (type->element->width == 1 ? read_packed_bits : read_blob)(p, dense, blob);
        return;
    }
    bool is_list = at(p, '['), is_empty = at(p, '>') && count == 0;
    char *out = allocate(p, dense, is_list || is_empty ? min64(count, (int64_t)length) : 1);
    if (out && is_list)
        parse_rows(p, type, 0, &out);
    else if (out && !is_empty)
        parse_element(p, type->element, &out);
}

/* The position that [i, j, ...] names; a lone number stands for itself in every dimension. */
static int64_t parse_sparse_position(Parser *p, const Type *type) {
    Loc loc = token(p).loc;
    bool is_list = consume(p, '[');
    int64_t position = 0, index = is_list ? 0 : parse_integer(p);
    for (int axis = 0; axis < type->rank && !p->halted; axis++) {
        if (is_list && axis)
            expect(p, ',');
        index = is_list ? parse_integer(p) : index;
        if (index < 0 || index >= type->shape[axis])
            fail(p, loc, "this index lies outside %s", type_to_string(type));
        position = p->halted ? 0 : position * type->shape[axis] + index;
    }
    if (is_list)
        expect(p, ']');
    return position;
}

/* sparse<[positions], [values]> is held as the dense array that it stands for. */
static void parse_sparse_literal(Parser *p, Attr *dense, Loc loc) {
    const Type *type = dense->type;
    int64_t count = type_element_count(type), size = type_byte_size(type->element);
    if (count > MAX_VECTOR_ELEMENTS)
        exceed_limit(p, loc, "elements in a sparse<...> constant", MAX_VECTOR_ELEMENTS);
    char *data = p->halted ? NULL : allocate(p, dense, count);
    if (!data || at(p, '>'))
        return;
    IntList positions = {0};
    for (bool is_list = consume(p, '[');
         is_list ? in_list(p, positions.count, ']') : !positions.count;) {
        int64_t position = parse_sparse_position(p, type);
        LIST_PUSH(p->ctx, positions, position);
    }
    expect(p, ',');
    bool is_list = consume(p, '[');
    char value[2 * sizeof(uint64_t)];
    for (int i = 0; i < positions.count && count && !p->halted; i++) {
        if (is_list && i)
            expect(p, ',');
        if (is_list || !i)
            parse_element(p, type->element, &(char *){value});
        memcpy(data + positions.at[i] * size, value, (size_t)size);
    }
    if (is_list)
        expect(p, ']');
}

static void parse_resource_name(Parser *p, Attr *dense) {
    Token name = at(p, TOKEN_STRING) ? advance(p) : expect_token(p, TOKEN_WORD, "a resource name");
    allocate(p, dense, 1);
    Resource resource = {unquoted_name(p, name), name.loc, dense};
    if (!p->halted)
        LIST_PUSH(p->ctx, p->resources, resource);
}

const Attr *parse_elements(Parser *p, const Type *type) {
    Token keyword = advance(p);
    expect(p, '<');
    /* The type comes last but says how to read the literal, so that is first skipped. */
    Lexer literal = p->lexer;
    skip_past(p, '>');
    size_t length = (size_t)(token(p).text - keyword.text);
    if (!type) {
        expect(p, ':');
        type = parse_any_type(p);
    }
    bool is_shaped = type->kind >= TYPE_VECTOR && type->kind <= TYPE_TENSOR;
    if (type->kind == TYPE_OPAQUE || (is_shaped && !type_is_scalar(part_type(type->element))))
        return opaque_attr_since(p, keyword.text, type);
    if (!is_shaped || type_element_count(type) == DYNAMIC)
        fail(p, keyword.loc, "%s<...> needs a vector or tensor type of known size, not %s",
             token_name(p, keyword), type_to_string(type));
    if (p->halted)
        return attr_unit(p->ctx);

    Lexer after = p->lexer;
    p->lexer = literal;
    Attr *dense = NEW(p->ctx, Attr);
    *dense = (Attr){ATTR_DENSE, .type = type};
    if (token_is(keyword, "dense"))
        parse_dense_literal(p, dense, length);
    else if (token_is(keyword, "sparse"))
        parse_sparse_literal(p, dense, keyword.loc);
    else
        parse_resource_name(p, dense);
    expect(p, '>');
    if (p->halted)
        return attr_unit(p->ctx);
    p->lexer = after;
    return dense;
}

/* {-# dialect_resources: { builtin: { name: "0x..." } } #-}. Other entries are ignored. */
void parse_file_metadata(Parser *p) {
    advance(p);
    while (!consume_text(p, "#-")) {
        if (at(p, TOKEN_END) || p->halted) {
            fail_expected(p, "'#-}'");
            return;
        }
        Token key = advance(p);
        bool is_name = key.kind == TOKEN_WORD || key.kind == TOKEN_STRING;
        if (is_name && consume(p, ':') && at(p, TOKEN_STRING)) {
            Token blob = advance(p);
            map_put(p->ctx, &p->blobs, unquoted_name(p, key),
                    arena_copy(p->ctx, &blob, sizeof blob));
        }
    }
    expect(p, '}');
}

static bool shares_data(const Attr *a, const Attr *b) {
    return a->type->element == b->type->element &&
           type_element_count(a->type) == type_element_count(b->type);
}

void resolve_resources(Parser *p) {
    enum { ALIGNMENT_BYTES = 4 };
    Map decoded = {0};
    for (int i = 0; i < p->resources.count && !p->gave_up; i++) {
        Resource resource = p->resources.at[i];
        const Token *blob = map_get(&p->blobs, resource.name);
        const Attr *earlier = map_get(&decoded, resource.name);
        const Type *type = resource.attr->type;
        p->halted = false;
        if (!blob) {
            if (refuse(p, resource.loc, "elided", "a dense_resource whose data is not in the file"))
                diag_note(p->ctx, resource.loc,
                          "print the file without --mlir-elide-elementsattrs-if-larger or "
                          "--mlir-elide-resource-strings-if-larger");
        } else if (earlier && shares_data(earlier, resource.attr)) {
            *resource.attr = *earlier;
            resource.attr->type = type;
        } else {
            read_blob(p, resource.attr, blob_of(p, *blob, ALIGNMENT_BYTES));
            map_put(p->ctx, &decoded, resource.name, resource.attr);
        }
    }
}

const Attr *dense_ints(Parser *p, TypeKind container, const Type *element, IntList ints) {
    Type type = {container, .element = element, .rank = 1, .shape = &(int64_t){ints.count}};
    Attr dense = {ATTR_DENSE, .type = type_intern(p->ctx, &type)};
    char *out = allocate(p, &dense, ints.count);
    size_t size = (size_t)type_byte_size(element);
    for (int i = 0; out && i < ints.count; i++)
        memcpy(out + (size_t)i * size, &ints.at[i], size);
    return attr_new(p->ctx, dense);
}
