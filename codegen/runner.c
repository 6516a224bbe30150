/* codegen/runner.c: vector.print, and calls to the library of mlir-runner, which is built in. */
#include "codegen/emit.h"

#include "runtime/support/runner.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *name, *text;
} Punctuation;

/* By vector.print's name for it, and by the library's. */
static const Punctuation punctuation[] = {
    {"newline", "\n"},      {"comma", ", "},      {"open", "( "},      {"close", " )"},
    {"printNewline", "\n"}, {"printComma", ", "}, {"printOpen", "( "}, {"printClose", " )"},
};

static void print_text(const Emitter *e, const char *text) {
    call_c(e, "weft_print_text", e->unit->void_type, PARTS(const_string(e, text)));
}

static bool print_punctuation(const Emitter *e, const char *name) {
    for (int i = 0; i < COUNT_OF(punctuation); i++) {
        if (!strcmp(punctuation[i].name, name)) {
            print_text(e, punctuation[i].text);
            return true;
        }
    }
    return false;
}

static ElementKind element_kind(const Type *type) {
    if (type_is_integer(type))
        return type->kind == TYPE_INDEX || type->sign == UNSIGNED || type->width == 1
                   ? ELEMENT_UNSIGNED
                   : ELEMENT_SIGNED;
    return type->kind == TYPE_BF16      ? ELEMENT_BFLOAT
           : type->kind == TYPE_COMPLEX ? ELEMENT_COMPLEX
           : type->kind == TYPE_VECTOR  ? ELEMENT_4X4_F32
                                        : ELEMENT_FLOAT;
}

static void print_scalar(const Emitter *e, const Value *value, ElementKind kind) {
    const Unit *unit = e->unit;
    LLVMValueRef number = widen_half(e, value->type, value_of(e, value));
    if (type_is_float(value->type))
        call_c(e, "weft_print_float", unit->void_type,
               PARTS(LLVMBuildFPCast(e->b, number, unit->f64, "")));
    else
        call_c(e, kind == ELEMENT_SIGNED ? "weft_print_signed" : "weft_print_unsigned",
               unit->void_type, PARTS(resize_int(e, number, unit->i64, kind == ELEMENT_SIGNED)));
}

static void print_vector(Emitter *e, const Value *vector) {
    const Type *type = vector->type;
    int64_t size = type_byte_size(type->element);
    LLVMValueRef data = allocate_checked(e, NULL, const_i64(e, type_element_count(type) * size));
    Parts pieces = parts_of(e, VALUES((Value *)vector));
    LLVMValueRef end = data;
    for (int i = 0; i < pieces.count; i++)
        store_rows(e, type->element, pieces.at[i], element_kind(type->element) == ELEMENT_SIGNED,
                   &end);
    IntList shape = type->rank ? type_shape(type) : INTS(1);
    Parts sizes = {0};
    for (int i = 0; i < shape.count; i++)
        LIST_PUSH(e->ctx, sizes, const_i64(e, shape.at[i]));
    LLVMValueRef table =
        const_data(e, LLVMConstArray2(e->unit->i64, sizes.at, (uint64_t)sizes.count));
    call_c(e, "weft_print_vector", e->unit->void_type,
           PARTS(const_i32(e, element_kind(type->element)), const_i64(e, size),
                 const_i64(e, shape.count), table, data));
}

void emit_print(Emitter *e, const Op *op) {
    const Attr *literal = op_attr(op, "stringLiteral"), *ending = op_attr(op, "punctuation");
    const Value *value = op->operand_count ? op_operand(op, 0) : NULL;
    if (value && value->type->kind == TYPE_VECTOR)
        print_vector(e, value);
    else if (value && type_is_scalar(value->type))
        print_scalar(e, value, element_kind(value->type));
    else if (value)
        refuse_op(e, "vector.print takes only integers, floats and vectors");
    if (literal)
        print_text(e, literal->text);
    else
        print_punctuation(e, ending ? ending->body : "newline");
}

/* Skips `word` in either spelling, such as "printMemref" and "print_memref_". */
static bool skip_word(const char **name, const char *word) {
    const char *at = *name;
    for (; *word; word++, at++) {
        at += *at == '_';
        if (tolower((unsigned char)*at) != *word)
            return false;
    }
    *name = at;
    return true;
}

/* The end of a name such as printMemrefF32 says how to read the elements. */
static bool parse_element(const char *name, const Type *element, ElementKind *kind) {
    static const struct {
        const char *word;
        ElementKind kind;
        int size;
    } words[] = {
        {"i8", ELEMENT_CHARACTER, 1}, {"i16", ELEMENT_SIGNED, 2},
        {"i32", ELEMENT_SIGNED, 4},   {"i64", ELEMENT_SIGNED, 8},
        {"ind", ELEMENT_UNSIGNED, 8}, {"f16", ELEMENT_FLOAT, 2},
        {"bf16", ELEMENT_BFLOAT, 2},  {"f32", ELEMENT_FLOAT, 4},
        {"f64", ELEMENT_FLOAT, 8},    {"c32", ELEMENT_COMPLEX, 8},
        {"c64", ELEMENT_COMPLEX, 16}, {"vector4x4xf32", ELEMENT_4X4_F32, 64},
    };
    for (int i = 0; i < COUNT_OF(words); i++) {
        const char *rest = name;
        if (skip_word(&rest, words[i].word) && !*rest) {
            bool fits = words[i].size == type_byte_size(element);
            *kind = fits ? words[i].kind : element_kind(element);
            return fits || element->kind != TYPE_VECTOR;
        }
    }
    return false;
}

static bool print_memref(const Emitter *e, const char *name, const Value *memref) {
    if (!skip_word(&name, "printmemref"))
        return false;
    int flags = skip_word(&name, "shape") ? 0 : PRINT_DATA;
    flags |= memref->type->rank == UNRANKED ? PRINT_UNRANKED : 0;
    name += *name == '_';
    name += isdigit((unsigned char)name[0]) && name[1] == 'd' ? 2 : 0;
    ElementKind kind;
    if (!parse_element(name, memref->type->element, &kind))
        return false;
    Described described = describe_memref(e, memref);
    call_c(e, "weft_print_memref", e->unit->void_type,
           PARTS(const_i32(e, kind), const_i64(e, type_byte_size(memref->type->element)),
                 described.rank, described.descriptor, const_i32(e, flags)));
    return true;
}

static bool verify_memref(Emitter *e, const char *name, ValueList args, const Value *result) {
    const Type *type = args.at[0]->type;
    ElementKind kind;
    if (type->kind != TYPE_MEMREF || args.at[1]->type != type ||
        result->type != type_int(e->ctx, 64) || !skip_word(&name, "verifymemref") ||
        !parse_element(name, type->element, &kind))
        return false;
    Described actual = describe_memref(e, args.at[0]), expected = describe_memref(e, args.at[1]);
    bind_value(e, result,
               call_c(e, "weft_verify_memref", e->unit->i64,
                      PARTS(const_i32(e, kind), const_i64(e, type_byte_size(type->element)),
                            actual.rank, actual.descriptor, expected.rank, expected.descriptor)));
    return true;
}

static bool is_one_of(const char *name, const char *first, const char *second) {
    return !strcmp(name, first) || !strcmp(name, second);
}

static bool print_argument(const Emitter *e, const char *name, const Value *value) {
    const Type *type = value->type;
    if (type->kind == TYPE_MEMREF)
        return print_memref(e, name, value);
    if (type->kind == TYPE_F64 && is_one_of(name, "printFlops", "print_flops"))
        call_c(e, "weft_print_flops", e->unit->void_type, PARTS(value_of(e, value)));
    else if (type_is_float(type) ? is_one_of(name, "printF32", "printF64") ||
                                       is_one_of(name, "printF16", "printBF16")
                                 : type_is_integer(type) && is_one_of(name, "printI64", "printU64"))
        print_scalar(e, value, strcmp(name, "printU64") ? ELEMENT_SIGNED : ELEMENT_UNSIGNED);
    else
        return false;
    return true;
}

static bool read_clock(Emitter *e, const char *name, const Value *result) {
    LLVMTypeRef type = llvm_type(e, result->type);
    if (type == e->unit->f64 && !strcmp(name, "rtclock"))
        bind_value(e, result, call_c(e, "weft_clock_seconds", type, NO_PARTS));
    else if (type == e->unit->i64 && is_one_of(name, "nanoTime", "nano_time"))
        bind_value(e, result, call_c(e, "weft_clock_nanoseconds", type, NO_PARTS));
    else
        return false;
    return true;
}

bool emit_runner_call(Emitter *e, const char *name, ValueList args, ValueList results) {
    if (results.count == 1)
        return args.count == 2 ? verify_memref(e, name, args, results.at[0])
                               : !args.count && read_clock(e, name, results.at[0]);
    if (results.count || strncmp(name, "print", strlen("print")) != 0)
        return false;
    return args.count == 1 ? print_argument(e, name, args.at[0])
                           : !args.count && print_punctuation(e, name);
}
