/* ir/print_attr.c: types, attributes and affine expressions to text. */
#include "ir/printer.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Dense attributes longer than this are printed in hexadecimal, as upstream does. */
enum { MAX_LISTED_ELEMENTS = 100 };

/* Where an expression's variables come from: a map's positions, or an op's operands. */
typedef struct {
    int dim_count;
    ValueList operands;
} Variables;

static void emit_aff(Printer *p, Aff a, Variables variables);

/* MLIR reads -N as the negation of N, so the most negative number has no literal. */
static void emit_aff_constant(Printer *p, int64_t constant) {
    if (constant == INT64_MIN)
        EMIT(p, "(%" PRId64 " - 1)", constant + 1);
    else
        EMIT(p, "%" PRId64, constant);
}

static bool is_variable(const AffTerm *term) { return term->kind <= ATOM_VALUE; }

static void emit_factor(Printer *p, Aff a, Variables variables) {
    bool is_bare =
        !a.count || (a.count == 1 && !a.constant && a.terms->coeff == 1 && is_variable(a.terms));
    emit(p, is_bare ? "" : "(");
    emit_aff(p, a, variables);
    emit(p, is_bare ? "" : ")");
}

static void emit_atom(Printer *p, const AffTerm *term, Variables variables) {
    static const char *const operators[] = {[ATOM_FLOORDIV] = " floordiv ",
                                            [ATOM_CEILDIV] = " ceildiv ",
                                            [ATOM_MOD] = " mod ",
                                            [ATOM_PRODUCT] = " * "};
    bool is_symbol = term->kind == ATOM_SYMBOL;
    if (!is_variable(term)) {
        emit_factor(p, *term->lhs, variables);
        emit(p, operators[term->kind]);
        emit_factor(p, *term->rhs, variables);
    } else if (term->kind == ATOM_VALUE) {
        emit_value(p, term->value);
    } else if (!variables.operands.count) {
        EMIT(p, "%c%d", is_symbol ? 's' : 'd', term->position);
    } else {
        emit(p, is_symbol ? "symbol(" : "");
        emit_value(p, variables.operands.at[term->position + is_symbol * variables.dim_count]);
        emit(p, is_symbol ? ")" : "");
    }
}

static void emit_term(Printer *p, const AffTerm *term, bool is_first, Variables variables) {
    int64_t coeff = term->coeff;
    bool is_negated = coeff < 0 && coeff != INT64_MIN && (!is_first || coeff == -1);
    if (is_negated) {
        emit(p, is_first ? "-" : " - ");
        coeff = -coeff;
    } else if (!is_first) {
        emit(p, " + ");
    }
    bool is_wrapped = !is_variable(term) && (coeff != 1 || (is_first && is_negated));
    emit(p, is_wrapped ? "(" : "");
    emit_atom(p, term, variables);
    emit(p, is_wrapped ? ")" : "");
    if (coeff != 1) {
        emit(p, " * ");
        emit_aff_constant(p, coeff);
    }
}

static void emit_aff(Printer *p, Aff a, Variables variables) {
    for (int i = 0; i < a.count; i++)
        emit_term(p, &a.terms[i], i == 0, variables);
    if (a.count && a.constant < 0 && a.constant != INT64_MIN) {
        EMIT(p, " - %" PRId64, -a.constant);
    } else if (a.constant || !a.count) {
        emit(p, a.count ? " + " : "");
        emit_aff_constant(p, a.constant);
    }
}

void emit_subscripts(Printer *p, const AffMap *map, AffList results, ValueList operands) {
    for (int i = 0; i < results.count; i++) {
        emit_comma(p, i);
        emit_aff(p, results.at[i], (Variables){map->dim_count, operands});
    }
}

static void emit_map_inputs(Printer *p, const AffMap *map) {
    emit(p, "(");
    for (int i = 0; i < map->dim_count; i++)
        EMIT(p, "%sd%d", i ? ", " : "", i);
    emit(p, ")");
    for (int i = 0; i < map->symbol_count; i++)
        EMIT(p, "%ss%d", i ? ", " : "[", i);
    emit(p, map->symbol_count ? "]" : "");
}

void emit_map(Printer *p, const AffMap *map) {
    emit_map_inputs(p, map);
    emit(p, " -> (");
    emit_subscripts(p, map, map->results, NO_VALUES);
    emit(p, ")");
}

static void emit_set(Printer *p, const AffMap *set) {
    emit(p, "affine_set<");
    emit_map_inputs(p, set);
    emit(p, " : (");
    for (int i = 0; i < set->results.count; i++) {
        emit_comma(p, i);
        emit_aff(p, set->results.at[i], (Variables){0});
        emit(p, set->is_equality && set->is_equality[i] ? " == 0" : " >= 0");
    }
    emit(p, ")>");
}

static void emit_size(Printer *p, int64_t size) {
    if (size == DYNAMIC)
        emit(p, "?");
    else
        EMIT(p, "%" PRId64, size);
}

static void emit_element(Printer *p, const Attr *attr);

static void emit_layout(Printer *p, const Type *memref) {
    if (memref->is_strided) {
        emit(p, ", strided<[");
        for (int i = 0; i < memref->rank; i++) {
            emit_comma(p, i);
            emit_size(p, memref->strides[i]);
        }
        emit(p, memref->offset ? "], offset: " : "]");
        if (memref->offset)
            emit_size(p, memref->offset);
        emit(p, ">");
    } else if (memref->layout_map) {
        emit(p, ", affine_map<");
        emit_map(p, memref->layout_map);
        emit(p, ">");
    }
    if (memref->space) {
        emit(p, ", ");
        emit_element(p, memref->space);
    }
}

static void emit_container(Printer *p, const char *keyword, const Type *type) {
    EMIT(p, "%s<%s", keyword, type->rank == UNRANKED ? "*x" : "");
    for (int i = 0; i < type->rank; i++) {
        emit_size(p, type->shape[i]);
        emit(p, "x");
    }
    emit_type(p, type->element);
    emit_layout(p, type);
    emit(p, ">");
}

void emit_type(Printer *p, const Type *type) {
    static const char *const keywords[] = {
        [TYPE_INDEX] = "index",   [TYPE_F16] = "f16",       [TYPE_BF16] = "bf16",
        [TYPE_F32] = "f32",       [TYPE_F64] = "f64",       [TYPE_COMPLEX] = "complex",
        [TYPE_VECTOR] = "vector", [TYPE_MEMREF] = "memref", [TYPE_TENSOR] = "tensor"};
    static const char *const signs[] = {[SIGNLESS] = "", [SIGNED] = "s", [UNSIGNED] = "u"};
    if (type->kind == TYPE_INT) {
        EMIT(p, "%si%d", signs[type->sign], type->width);
    } else if (type->kind == TYPE_OPAQUE) {
        emit(p, type->text);
    } else if (type->kind == TYPE_FUNCTION) {
        emit(p, "(");
        emit_types(p, type->inputs);
        emit(p, ") -> ");
        emit_return_types(p, type->results);
    } else if (type_is_scalar(type)) {
        emit(p, keywords[type->kind]);
    } else {
        emit_container(p, keywords[type->kind], type);
    }
}

void emit_types(Printer *p, TypeList types) {
    for (int i = 0; i < types.count; i++) {
        emit_comma(p, i);
        emit_type(p, types.at[i]);
    }
}

void emit_return_types(Printer *p, TypeList types) {
    bool is_bare = types.count == 1 && types.at[0]->kind != TYPE_FUNCTION;
    emit(p, is_bare ? "" : "(");
    emit_types(p, types);
    emit(p, is_bare ? "" : ")");
}

static void emit_string(Printer *p, const char *text, size_t size) {
    emit(p, "\"");
    for (size_t i = 0; i < size; i++) {
        unsigned char c = (unsigned char)text[i];
        if (c < ' ' || c > '~' || c == '"' || c == '\\')
            EMIT(p, "\\%02X", c);
        else
            (void)fputc(c, p->out);
    }
    emit(p, "\"");
}

/* Bare if it is an identifier, else quoted. */
static void emit_name(Printer *p, const char *name) {
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
    if (strspn(name, LETTERS) && !name[strspn(name, LETTERS "0123456789$.")])
        emit(p, name);
    else
        emit_string(p, name, strlen(name));
}

void emit_symbol(Printer *p, const char *name) {
    emit(p, "@");
    emit_name(p, name);
}

/* Upstream's seven digits if they give the same bits back, else as many as it takes. */
static void emit_float(Printer *p, const Type *type, uint64_t bits) {
    double number = float_from_bits(type, bits);
    if (!isfinite(number)) {
        EMIT(p, "0x%" PRIX64, bits);
        return;
    }
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t host_locale = uselocale(c_locale);
    char text[32];
    int digits = 6;
    do
        (void)snprintf(text, sizeof text, "%.*e", digits, number);
    while (float_to_bits(type, strtod(text, NULL)) != bits && ++digits <= 16);
    uselocale(host_locale);
    freelocale(c_locale);
    emit(p, text);
}

/* Without its type. */
static void emit_number(Printer *p, const Attr *number) {
    if (number->kind == ATTR_FLOAT)
        emit_float(p, number->type, number->bits);
    else if (type_is_bool(number->type))
        emit(p, number->integer ? "true" : "false");
    else if (number->type->sign == UNSIGNED)
        EMIT(p, "%" PRIu64, number->bits);
    else
        EMIT(p, "%" PRId64, number->integer);
}

void emit_ints(Printer *p, IntList ints) {
    for (int i = 0; i < ints.count; i++)
        EMIT(p, "%s%" PRId64, i ? ", " : "", ints.at[i]);
}

static void emit_dense_element(Printer *p, const Attr *dense, int64_t index) {
    const Type *element = dense->type->element;
    if (element->kind != TYPE_COMPLEX) {
        emit_number(p, attr_dense_element(dense, index));
        return;
    }
    Attr parts = *dense;
    parts.type = type_vector(element->element, INTS(2));
    parts.data = (const char *)dense->data + index * type_byte_size(element);
    parts.is_splat = false;
    for (int i = 0; i < 2; i++) {
        emit(p, i ? "," : "(");
        emit_number(p, attr_dense_element(&parts, i));
    }
    emit(p, ")");
}

static void emit_dense_rows(Printer *p, const Attr *dense, int axis, int64_t *next) {
    if (axis == dense->type->rank) {
        emit_dense_element(p, dense, (*next)++);
        return;
    }
    emit(p, "[");
    for (int64_t i = 0; i < dense->type->shape[axis]; i++) {
        emit_comma(p, i);
        emit_dense_rows(p, dense, axis + 1, next);
    }
    emit(p, "]");
}

static void emit_hex(Printer *p, const unsigned char *bytes, size_t size) {
    static const char digits[] = "0123456789ABCDEF";
    char chunk[4096];
    emit(p, "\"0x");
    for (size_t at = 0; at < size;) {
        size_t length = 0;
        for (; at < size && length < sizeof chunk; at++) {
            chunk[length++] = digits[bytes[at] >> 4];
            chunk[length++] = digits[bytes[at] & 15];
        }
        (void)fwrite(chunk, 1, length, p->out);
    }
    emit(p, "\"");
}

static bool is_uniform(const Attr *dense) {
    size_t step = (size_t)type_byte_size(dense->type->element);
    return dense->is_splat ||
           !memcmp(dense->data, (const char *)dense->data + step, dense->size - step);
}

void emit_dense(Printer *p, const Attr *dense) {
    const Type *element = dense->type->element;
    int64_t count = type_element_count(dense->type), next = 0;
    bool fills_its_bytes = element->width == 8 * type_byte_size(element);
    emit(p, "dense<");
    if (count && is_uniform(dense))
        emit_dense_element(p, dense, 0);
    else if (count > MAX_LISTED_ELEMENTS && fills_its_bytes)
        emit_hex(p, dense->data, dense->size);
    else if (count)
        emit_dense_rows(p, dense, 0, &next);
    emit(p, ">");
}

/* Inside brackets, i64 goes without saying. */
static void emit_element(Printer *p, const Attr *attr) {
    if (attr->kind == ATTR_INT && attr->type == type_int(p->ctx, 64))
        emit_number(p, attr);
    else
        emit_attr(p, attr);
}

static void emit_array(Printer *p, AttrList items) {
    emit(p, "[");
    for (int i = 0; i < items.count; i++) {
        emit_comma(p, i);
        emit_element(p, items.at[i]);
    }
    emit(p, "]");
}

static void emit_int_array(Printer *p, const Attr *array) {
    emit(p, "array<");
    emit_type(p, array->type);
    for (int i = 0; i < array->ints.count; i++) {
        emit(p, i ? ", " : ": ");
        emit_number(p, &(Attr){ATTR_INT, .type = array->type, .integer = array->ints.at[i]});
    }
    emit(p, ">");
}

void emit_dict(Printer *p, AttrDict dict) {
    emit(p, "{");
    for (int i = 0; i < dict.count; i++) {
        emit_comma(p, i);
        emit_name(p, dict.at[i].name);
        if (dict.at[i].value->kind != ATTR_UNIT) {
            emit(p, " = ");
            emit_attr(p, dict.at[i].value);
        }
    }
    emit(p, "}");
}

static void emit_type_suffix(Printer *p, const Type *type) {
    if (type && !type_is_bool(type)) {
        emit(p, " : ");
        emit_type(p, type);
    }
}

void emit_attr(Printer *p, const Attr *attr) {
    switch (attr->kind) {
    case ATTR_UNIT:
        emit(p, "unit");
        break;
    case ATTR_INT:
    case ATTR_FLOAT:
        emit_number(p, attr);
        emit_type_suffix(p, attr->type);
        break;
    case ATTR_STRING:
        emit_string(p, attr->text, attr->size);
        break;
    case ATTR_SYMBOL:
        emit_symbol(p, attr->text);
        for (int i = 0; i < attr->items.count; i++) {
            emit(p, "::");
            emit_attr(p, attr->items.at[i]);
        }
        break;
    case ATTR_TYPE:
        emit_type(p, attr->type);
        break;
    case ATTR_ARRAY:
        emit_array(p, attr->items);
        break;
    case ATTR_DICT:
        emit_dict(p, attr->dict);
        break;
    case ATTR_INTS:
        emit_int_array(p, attr);
        break;
    case ATTR_MAP:
        emit(p, "affine_map<");
        emit_map(p, attr->map);
        emit(p, ">");
        break;
    case ATTR_SET:
        emit_set(p, attr->map);
        break;
    case ATTR_DENSE:
        emit_dense(p, attr);
        emit_type_suffix(p, attr->type);
        break;
    case ATTR_DIALECT:
        EMIT(p, "#%s", attr->text);
        if (attr->body)
            EMIT(p, "<%s>", attr->body);
        break;
    case ATTR_OPAQUE:
        emit(p, attr->text);
        break;
    }
}

const char *attr_to_string(Context *ctx, const Attr *attr) {
    char *text = NULL;
    size_t size = 0;
    Printer printer = {open_memstream(&text, &size), .ctx = ctx};
    if (!printer.out)
        return "?";
    emit_attr(&printer, attr);
    const char *copy = fclose(printer.out) == 0 && text ? intern(ctx, text, size) : "?";
    free(text);
    return copy;
}

const char *type_to_string(const Type *type) {
    return attr_to_string(type->ctx, &(Attr){ATTR_TYPE, .type = type});
}
