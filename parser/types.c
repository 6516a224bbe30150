/* parser/types.c: types. Those that weft does not model are kept as text, which suits an attribute
 * and is refused for a value. */
#include "ir/print.h"
#include "parser/internal.h"

#include <string.h>

static const struct {
    const char *word;
    TypeKind kind;
} keywords[] = {
    {"f32", TYPE_F32},     {"index", TYPE_INDEX},     {"memref", TYPE_MEMREF},
    {"f64", TYPE_F64},     {"vector", TYPE_VECTOR},   {"f16", TYPE_F16},
    {"bf16", TYPE_BF16},   {"complex", TYPE_COMPLEX}, {"tensor", TYPE_TENSOR},
    {"none", TYPE_OPAQUE}, {"tuple", TYPE_OPAQUE},    {"tf32", TYPE_OPAQUE},
    {"f80", TYPE_OPAQUE},  {"f128", TYPE_OPAQUE},
};

/* Sets the kind, and the width and sign of an integer; false if the word begins no type. */
static bool classify(Token word, Type *type) {
    for (int i = 0; i < COUNT_OF(keywords); i++) {
        type->kind = keywords[i].kind;
        if (token_is(word, keywords[i].word))
            return true;
    }
    type->kind = TYPE_OPAQUE;
    if (word.length > 4 && word.text[0] == 'f' && word.text[2] == 'E')
        return true; /* f8E4M3FN and the like */
    size_t prefix = word.text[0] == 's' || word.text[0] == 'u' ? 2 : 1;
    if (word.length <= prefix || word.length > prefix + 7 || word.text[prefix - 1] != 'i')
        return false;
    int width = 0;
    for (size_t i = prefix; i < word.length; i++) {
        if (word.text[i] < '0' || word.text[i] > '9')
            return false;
        width = width * 10 + word.text[i] - '0';
    }
    Signedness sign = prefix == 1 ? SIGNLESS : word.text[0] == 's' ? SIGNED : UNSIGNED;
    if (width >= 1 && width <= 64)
        *type = (Type){TYPE_INT, .width = width, .sign = sign};
    return true;
}

bool at_type(const Parser *p) {
    return at(p, '(') || at(p, TOKEN_BANG) || (at(p, TOKEN_WORD) && classify(token(p), &(Type){0}));
}

/* The lexer has taken the x of 4xf32 for the start of a word. */
static void expect_x(Parser *p) {
    if (at(p, TOKEN_WORD) && *token(p).text == 'x')
        lexer_split(&p->lexer, 1);
    else
        fail_expected(p, "'x' after a size");
}

static int64_t parse_size(Parser *p) {
    if (consume(p, '?'))
        return DYNAMIC;
    if (at(p, TOKEN_INT) && token(p).length > 1 && token(p).text[1] == 'x') {
        lexer_split(&p->lexer, 1); /* 0x3 is not hexadecimal here */
        return 0;
    }
    return parse_integer(p);
}

/* Returns false if a size is scalable. */
static bool parse_shape(Parser *p, Type *type, int64_t *shape) {
    bool is_fixed = true, is_vector = type->kind == TYPE_VECTOR;
    type->shape = shape;
    if (!is_vector && consume(p, '*')) {
        type->rank = UNRANKED;
        expect_x(p);
        return true;
    }
    while (at(p, TOKEN_INT) || at(p, '?') || (is_vector && at(p, '['))) {
        Loc loc = token(p).loc;
        if (type->rank == MAX_RANK) {
            exceed_limit(p, loc, "dimensions", MAX_RANK);
            break;
        }
        bool is_scalable = consume(p, '[');
        shape[type->rank] = parse_size(p);
        if (is_scalable)
            expect(p, ']');
        is_fixed &= !is_scalable;
        if (is_vector && shape[type->rank] <= 0)
            fail(p, loc, "the sizes of a vector must be positive constants");
        type->rank++;
        expect_x(p);
    }
    return is_fixed;
}

static int64_t parse_stride(Parser *p) { return consume(p, '?') ? DYNAMIC : parse_integer(p); }

static void parse_strides(Parser *p, Type *memref, int64_t *strides) {
    Loc loc = token(p).loc;
    int count = 0;
    expect(p, '[');
    for (; in_list(p, count, ']'); count++)
        strides[min64(count, MAX_RANK - 1)] = parse_stride(p);
    if (count != memref->rank)
        fail(p, loc, "%d strides for a memref of rank %d", count, memref->rank);
    memref->is_strided = true;
    memref->strides = strides;
}

static void parse_offset(Parser *p, Type *memref) {
    expect_text(p, "offset");
    expect(p, ':');
    memref->offset = parse_stride(p);
}

static void set_layout_or_space(Parser *p, Loc loc, Type *memref, const Attr *attr) {
    if (attr->kind == ATTR_MAP) {
        if (attr->map->dim_count != memref->rank)
            fail(p, loc, "a layout of %d dimensions for a memref of rank %d", attr->map->dim_count,
                 memref->rank);
        memref->layout_map = attr->map;
    } else if (attr->kind == ATTR_INT) {
        memref->space = attr->integer ? attr : NULL;
    } else if (attr->kind == ATTR_STRING || attr->kind == ATTR_DIALECT) {
        memref->space = attr;
    } else {
        fail(p, loc, "expected a layout or a memory space");
    }
}

/* strided<[...], offset: N> */
static void parse_strided(Parser *p, Type *memref, int64_t *strides) {
    expect_text(p, "strided");
    expect(p, '<');
    parse_strides(p, memref, strides);
    if (consume(p, ','))
        parse_offset(p, memref);
    expect(p, '>');
}

/* An alias holds strided<...> as text, since only a memref gives it a meaning. */
static void parse_strided_text(Parser *p, Loc loc, Type *memref, int64_t *strides,
                               const char *text) {
    Lexer outer = p->lexer;
    p->lexer = lexer_start(text, strlen(text));
    p->lexer.token.loc.line = loc.line;
    parse_strided(p, memref, strides);
    if (!p->halted)
        p->lexer = outer;
}

static void parse_layout_or_space(Parser *p, Type *memref, int64_t *strides) {
    Loc loc = token(p).loc;
    bool had_layout = !type_has_identity_layout(memref);
    if (memref->space)
        fail(p, loc, "the memory space must come last in a memref type");
    if (token_is(token(p), "strided")) {
        parse_strided(p, memref, strides);
    } else if (token_is(token(p), "offset")) { /* MLIR 14 */
        parse_offset(p, memref);
        expect(p, ',');
        expect_text(p, "strides");
        expect(p, ':');
        parse_strides(p, memref, strides);
    } else {
        const Attr *attr = parse_attr(p);
        if (!p->halted && attr->kind == ATTR_OPAQUE && text_after(attr->text, "strided"))
            parse_strided_text(p, loc, memref, strides, attr->text);
        else
            set_layout_or_space(p, loc, memref, attr);
        had_layout &= attr->kind == ATTR_MAP || attr->kind == ATTR_OPAQUE;
    }
    if (had_layout)
        fail(p, loc, "a memref has only one layout");
}

static const Type *opaque_since(Parser *p, const char *start) {
    return type_intern(p->ctx, &(Type){TYPE_OPAQUE, .text = text_since(p, start)});
}

static bool can_hold(TypeKind container, const Type *element) {
    if (type_is_scalar(element) || element->kind == TYPE_OPAQUE)
        return true;
    if (container == TYPE_VECTOR || container == TYPE_COMPLEX)
        return false;
    return element->kind == TYPE_COMPLEX || element->kind == TYPE_VECTOR ||
           (element->kind == TYPE_MEMREF && container == TYPE_MEMREF);
}

/* complex<...>, vector<...>, memref<...> or tensor<...>, after its keyword. */
static const Type *parse_container(Parser *p, Token keyword, Type type) {
    int64_t shape[MAX_RANK], strides[MAX_RANK];
    expect(p, '<');
    bool is_modelled = type.kind == TYPE_COMPLEX || parse_shape(p, &type, shape);
    Loc loc = token(p).loc;
    type.element = parse_any_type(p);
    if (!can_hold(type.kind, type.element))
        fail(p, loc, "a %s cannot hold %s", token_name(p, keyword), type_to_string(type.element));
    while (type.kind == TYPE_MEMREF && consume(p, ','))
        parse_layout_or_space(p, &type, strides);
    if (type.kind == TYPE_TENSOR && consume(p, ',')) {
        parse_attr(p);
        is_modelled = false;
    }
    expect(p, '>');
    if (p->halted || !is_modelled)
        return opaque_since(p, keyword.text);
    int64_t count = type.kind == TYPE_VECTOR ? type_element_count(&type) : 0;
    if (count == DYNAMIC || count > MAX_VECTOR_ELEMENTS)
        exceed_limit(p, keyword.loc, "elements in a vector", MAX_VECTOR_ELEMENTS);
    return type_intern(p->ctx, &type);
}

typedef const Type *TypeParser(Parser *p);

static TypeList parse_type_group(Parser *p, TypeParser *parse) {
    TypeList types = {0};
    if (!consume(p, '(')) {
        const Type *only = parse(p);
        LIST_PUSH(p->ctx, types, only);
        return types;
    }
    while (in_list(p, types.count, ')')) {
        const Type *type = parse(p);
        LIST_PUSH(p->ctx, types, type);
    }
    return types;
}

static const Type *parse_arrow_type(Parser *p, TypeParser *parse) {
    TypeList inputs = parse_type_group(p, parse);
    expect(p, TOKEN_ARROW);
    return type_function(p->ctx, inputs, parse_type_group(p, parse));
}

static const Type *parse_nested_type(Parser *p) {
    Token first = token(p);
    Type type = {.kind = TYPE_OPAQUE};
    if (at(p, '('))
        return parse_arrow_type(p, parse_any_type);
    if (at(p, TOKEN_BANG) && at_alias(p)) {
        const Attr *alias = parse_alias_use(p);
        if (!alias)
            halt(p);
        return alias ? alias->type : NULL;
    }
    if (!at(p, TOKEN_BANG) && !(at(p, TOKEN_WORD) && classify(first, &type))) {
        fail_expected(p, "a type");
        return NULL;
    }
    advance(p);
    if (type_is_scalar(&type))
        return type_intern(p->ctx, &type);
    if (type.kind != TYPE_OPAQUE)
        return parse_container(p, first, type);
    if (at(p, '<') && token(p).text == token_end(first))
        skip_brackets(p, '<');
    return opaque_since(p, first.text);
}

const Type *parse_any_type(Parser *p) {
    const Type *type = descend(p, 1) ? parse_nested_type(p) : NULL;
    p->depth--;
    return type && !p->halted ? type : type_index(p->ctx);
}

void refuse_tensors(Parser *p, Loc loc, const char *example) {
    if (refuse(p, loc, "tensor", arena_format(p->ctx, "tensors (%s)", example)))
        diag_note(p->ctx, loc,
                  "bufferize the file first: mlir-opt --convert-elementwise-to-linalg "
                  "--one-shot-bufferize=\"bufferize-function-boundaries "
                  "function-boundary-type-conversion=identity-layout-map\"");
}

void require_supported(Parser *p, Loc loc, const Type *type) {
    if (type_is_scalar(type) || map_get(&p->supported, type))
        return;
    const char *text = type->kind == TYPE_OPAQUE ? type->text : "";
    if (type->kind == TYPE_TENSOR || text_after(text, "tensor"))
        refuse_tensors(p, loc, type_to_string(type));
    else if (text_after(text, "vector"))
        refuse(p, loc, "scalable", arena_format(p->ctx, "scalable vectors (%.200s)", text));
    else if (*text && !text_after(text, "!weft.") && !text_after(text, "!gpu."))
        refuse(p, loc, text, arena_format(p->ctx, "the type %.200s", text));
    if (type->element)
        require_supported(p, loc, type->element);
    for (int i = 0; i < type->inputs.count; i++)
        require_supported(p, loc, type->inputs.at[i]);
    for (int i = 0; i < type->results.count; i++)
        require_supported(p, loc, type->results.at[i]);
    if (!p->halted)
        map_put(p->ctx, &p->supported, type, type);
}

const Type *parse_type(Parser *p) {
    Loc loc = token(p).loc;
    const Type *type = parse_any_type(p);
    require_supported(p, loc, type);
    return type;
}

TypeList parse_types(Parser *p) {
    TypeList types = {0};
    do {
        const Type *type = parse_type(p);
        LIST_PUSH(p->ctx, types, type);
    } while (consume(p, ','));
    return types;
}

TypeList parse_return_types(Parser *p) { return parse_type_group(p, parse_type); }

const Type *parse_function_type(Parser *p) {
    Loc loc = token(p).loc;
    const Type *type = at(p, '(') ? parse_arrow_type(p, parse_type) : parse_type(p);
    if (type->kind == TYPE_FUNCTION)
        return type;
    fail(p, loc, "expected a function type, as in (f32, f32) -> f32");
    return type_function(p->ctx, NO_TYPES, NO_TYPES);
}
