/* ir/syntax.c: the tables that parser and printer share, and the reader of their formats. */
#include "ir/syntax.h"

#include <string.h>

typedef enum {
#define SYNTAX(id, format, results) SYNTAX_##id,
#include "ir/syntax.def"
#undef SYNTAX
} SyntaxId;

static const Syntax syntaxes[] = {
#define SYNTAX(id, format, results) {format, RESULTS_##results},
#include "ir/syntax.def"
#undef SYNTAX
};

static const SyntaxId syntax_of_op[OP_COUNT] = {
#define OP(id, spelling, syntax, types, traits, llvm) [OP_##id] = SYNTAX_##syntax,
#include "ir/ops.def"
#undef OP
};

Syntax op_syntax(OpKind kind) { return syntaxes[syntax_of_op[kind]]; }

#define INT_PREDICATES "eq ne slt sle sgt sge ult ule ugt uge"
static const Spelling spellings[] = {
    {"full", .kind = SPELL_FULL},
    {"unit", .kind = SPELL_UNIT},
    {"map", .kind = SPELL_MAP},
    {"index", .kind = SPELL_INT},
    {"i32", SPELL_INT, .width = 32},
    {"i64", SPELL_INT, .width = 64},
    {"ints32", SPELL_INTS, .width = 32},
    {"ints", SPELL_INTS, .width = 64},
    {"fastmath", SPELL_DIALECT, .dialect = "arith.fastmath",
     .words = "none reassoc nnan ninf nsz arcp contract afn fast"},
    {"overflow", SPELL_DIALECT, .dialect = "arith.overflow", .words = "none nsw nuw"},
    {"combiner", SPELL_DIALECT, .dialect = "vector.kind"},
    {"punctuation", SPELL_DIALECT, .dialect = "vector.punctuation"},
    {"access", SPELL_WORD, 1, .words = "read write"},
    {"cache", SPELL_WORD, 1, .words = "instr data"},
    {"cmpi", SPELL_WORD, 64, .words = INT_PREDICATES},
    {"cmpf", SPELL_WORD, 64,
     .words = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"},
    {"index_cmp", SPELL_WORD, 0, "index", "cmp_predicate ", INT_PREDICATES},
    {"rounding", SPELL_WORD, 32,
     .words = "to_nearest_even downward upward toward_zero to_nearest_away"},
    {"rmw", SPELL_WORD, 64,
     .words = "addf addi andi assign maximumf maxnumf maxs maxu minimumf minnumf mins minu mulf "
              "muli ori xori"},
};

const Spelling *spelling_named(const char *name) {
    const Spelling *spelling = spellings;
    while (strcmp(spelling->name, name) != 0)
        spelling++;
    return spelling;
}

bool has_word(const char *words, const char *word) {
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (!strncmp(words, word, length) && !word[length])
            return true;
    }
    return false;
}

/* NULL past the last. */
static const char *nth_word(Context *ctx, const char *words, int64_t position) {
    for (; position > 0 && *words; position--) {
        words += strcspn(words, " ");
        words += *words == ' ';
    }
    return *words && position == 0 ? intern(ctx, words, strcspn(words, " ")) : NULL;
}

const Attr *spelling_attr(Context *ctx, const Spelling *spelling, const char *word) {
    const char *known;
    for (int i = 0; (known = nth_word(ctx, spelling->words, i)); i++) {
        if (strcmp(known, word) != 0)
            continue;
        if (!spelling->dialect)
            return attr_int(type_int(ctx, spelling->width), i);
        const char *body = arena_format(ctx, "%s%s", spelling->prefix, word);
        return attr_dialect(ctx, spelling->dialect, body);
    }
    return NULL;
}

const char *spelling_word(Context *ctx, const Spelling *spelling, const Attr *attr) {
    if (!spelling->dialect) {
        bool is_number = attr->kind == ATTR_INT && attr->type == type_int(ctx, spelling->width);
        return is_number ? nth_word(ctx, spelling->words, attr->integer) : NULL;
    }
    size_t skip = strlen(spelling->prefix);
    if (attr->kind != ATTR_DIALECT || !attr->body || strlen(attr->body) < skip)
        return NULL;
    const Attr *meant = spelling_attr(ctx, spelling, attr->body + skip);
    return meant && attr_equal(meant, attr) ? attr->body + skip : NULL;
}

static const char *read_word(Context *ctx, const char **at) {
    size_t length = strspn(*at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    *at += length;
    return intern(ctx, *at - length, length);
}

static bool read_mark(const char **at, char mark) {
    bool found = **at == mark;
    *at += found;
    return found;
}

static Piece read_operands(Context *ctx, const char **at) {
    Piece piece = {PIECE_OPERAND, .group = *(*at)++ - 'a'};
    if (read_mark(at, '*'))
        piece.kind = PIECE_OPERANDS;
    else if (**at == ':' || **at == '@') {
        piece.kind = *(*at)++ == ':' ? PIECE_MIXED : PIECE_SUBSCRIPTS;
        piece.text = read_word(ctx, at);
    }
    return piece;
}

static Piece read_types(Context *ctx, const char **at) {
    const char *letters = read_word(ctx, at);
    if (*letters == 'R')
        return (Piece){.kind = PIECE_RETURN_TYPES};
    if (!read_mark(at, '*'))
        return (Piece){PIECE_TYPE, .text = letters};
    if (*letters == 'r')
        return (Piece){.kind = PIECE_RESULT_TYPES};
    return (Piece){PIECE_TYPES, .group = *letters - 'a'};
}

static Piece read_piece(Context *ctx, const char **at) {
    if (read_mark(at, ' '))
        return (Piece){.kind = PIECE_SPACE};
    if (read_mark(at, '^'))
        return (Piece){.kind = PIECE_SUCCESSOR};
    if (read_mark(at, '%'))
        return read_operands(ctx, at);
    if (read_mark(at, '$'))
        return read_types(ctx, at);
    if (read_mark(at, '{') && read_mark(at, '}'))
        return (Piece){.kind = PIECE_ATTR_DICT};
    if (read_mark(at, '#')) {
        const char *name = read_word(ctx, at);
        const char *spelling = read_mark(at, ':') ? read_word(ctx, at) : "full";
        return (Piece){PIECE_ATTR, name, .spelling = spelling_named(spelling)};
    }
    const char *literal = read_word(ctx, at);
    if (!*literal) {
        size_t length = **at == '-' ? 2 : 1;
        literal = intern(ctx, *at, length);
        *at += length;
    }
    return (Piece){PIECE_LITERAL, .text = literal};
}

const Format *format_of(Context *ctx, Map *cache, const char *text) {
    Format *format = map_get(cache, text);
    if (format)
        return format;
    format = NEW(ctx, Format);
    map_put(ctx, cache, text, format);
    int optional = -1, variadic_count = 0;
    while (*text) {
        if (!read_mark(&text, '|')) {
            Piece piece = read_piece(ctx, &text);
            if (piece.kind >= PIECE_OPERAND && piece.kind <= PIECE_SUBSCRIPTS) {
                format->group_count = piece.group + 1;
                format->is_variadic[piece.group] = piece.kind != PIECE_OPERAND || optional >= 0;
                variadic_count += format->is_variadic[piece.group];
            }
            LIST_PUSH(ctx, format->pieces, piece);
        } else if (optional < 0) {
            optional = format->pieces.count;
            LIST_PUSH(ctx, format->pieces, (Piece){.kind = PIECE_OPTIONAL});
        } else {
            format->pieces.at[optional].length = format->pieces.count - optional - 1;
            optional = -1;
        }
    }
    format->has_segments = variadic_count > 1;
    return format;
}

static bool is_dialect_attr(const Attr *attr, const char *name, const char *body) {
    return attr->kind == ATTR_DIALECT && attr->body && !strcmp(attr->text, name) &&
           !strcmp(attr->body, body);
}

static bool is_default_of_transfer(const Op *op, NamedAttr attr) {
    bool reads = op->kind == OP_VECTOR_TRANSFER_READ;
    if (op->operand_count < 2 || op->result_count != reads)
        return false;
    const Type *vector = reads ? op_result(op, 0)->type : op_operand(op, 0)->type;
    if (!strcmp(attr.name, "permutation_map")) {
        const Attr *map = default_transfer_map(op_operand(op, !reads)->type, vector);
        return map && attr_equal(map, attr.value);
    }
    if (strcmp(attr.name, "in_bounds") != 0 || attr.value->kind != ATTR_ARRAY)
        return false;
    for (int i = 0; i < attr.value->items.count; i++)
        if (attr.value->items.at[i]->kind != ATTR_INT || attr.value->items.at[i]->integer)
            return false;
    return true;
}

bool attr_is_default(const Op *op, NamedAttr attr) {
    if (op->kind == OP_VECTOR_TRANSFER_READ || op->kind == OP_VECTOR_TRANSFER_WRITE)
        return is_default_of_transfer(op, attr);
    if (op->kind == OP_VECTOR_PRINT && !strcmp(attr.name, "punctuation"))
        return is_dialect_attr(attr.value, "vector.punctuation", "newline");
    if (!strcmp(attr.name, "fastmath"))
        return is_dialect_attr(attr.value, "arith.fastmath", "none");
    return !strcmp(attr.name, "overflowFlags") &&
           is_dialect_attr(attr.value, "arith.overflow", "none");
}

const Attr *default_transfer_map(const Type *memref, const Type *vector) {
    if (memref->kind != TYPE_MEMREF || vector->kind != TYPE_VECTOR)
        return NULL;
    Context *ctx = memref->ctx;
    int rank = vector->rank - (memref->element->kind == TYPE_VECTOR ? memref->element->rank : 0);
    AffMap map = {.dim_count = memref->rank};
    if (memref->rank == 0 && rank == 1 && vector->shape[0] == 1)
        LIST_PUSH(ctx, map.results, aff_const(0));
    else if (rank < 0 || rank > memref->rank)
        return NULL;
    else
        for (int i = memref->rank - rank; i < memref->rank; i++)
            LIST_PUSH(ctx, map.results, aff_dim(ctx, i));
    return attr_map(ctx, map);
}

OpKind implicit_terminator(OpKind kind) {
    switch (kind) {
    case OP_AFFINE_FOR:
    case OP_AFFINE_IF:
    case OP_AFFINE_PARALLEL:
        return OP_AFFINE_YIELD;
    case OP_SCF_FOR:
    case OP_SCF_IF:
    case OP_SCF_INDEX_SWITCH:
        return OP_SCF_YIELD;
    case OP_SCF_PARALLEL:
        return OP_SCF_REDUCE;
    case OP_SCF_FORALL:
        return OP_SCF_FORALL_IN_PARALLEL;
    case OP_MEMREF_ALLOCA_SCOPE:
        return OP_MEMREF_ALLOCA_SCOPE_RETURN;
    case OP_VECTOR_MASK:
        return OP_VECTOR_YIELD;
    default:
        return OP_COUNT;
    }
}
