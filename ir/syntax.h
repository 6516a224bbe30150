/* ir/syntax.h: the formats of ir/syntax.def, cut into the pieces that parser and printer follow. */
#ifndef WEFT_IR_SYNTAX_H
#define WEFT_IR_SYNTAX_H

#include "ir/op.h"

enum { MAX_GROUPS = 6 };

typedef enum {
    RESULTS_WRITTEN,
    RESULTS_INDEX,
    RESULTS_BOOL,        /* i1, in the shape of the first operand */
    RESULTS_ELEMENT,     /* an element of the first operand */
    RESULTS_LANES,       /* every element of it */
    RESULTS_OF_VALUE,    /* the type of the `value` attribute */
    RESULTS_OF_CALLEE,   /* what the first operand returns */
    RESULTS_OF_OPERANDS, /* the operands' types */
    RESULTS_SHUFFLED,
    RESULTS_OUTER,
} ResultRule;

typedef struct {
    const char *format; /* NULL if there is none */
    ResultRule results;
} Syntax;
Syntax op_syntax(OpKind kind);

typedef enum {
    SPELL_FULL,
    SPELL_UNIT,    /* nothing: the keyword before it says all */
    SPELL_INT,     /* 4, without its type */
    SPELL_INTS,    /* 1, 2 */
    SPELL_MAP,     /* (d0) -> (d0) */
    SPELL_DIALECT, /* <body>, without #name */
    SPELL_WORD,    /* a keyword that stands for its position in `words` */
} SpellingKind;

/* A short form of an attribute. */
typedef struct {
    const char *name;
    SpellingKind kind;
    int width;           /* of its integers; 0 for index */
    const char *dialect; /* the name after the # */
    const char *prefix;  /* WORD with a dialect: the body is this, then the word */
    const char *words;   /* separated by spaces; for DIALECT, the flags that the body may list */
} Spelling;

/* The spelling of that name, which must be in the table. */
const Spelling *spelling_named(const char *name);
/* True if `word` is among the words, which are separated by spaces. */
bool has_word(const char *words, const char *word);
/* The attribute that a keyword stands for, or NULL. */
const Attr *spelling_attr(Context *ctx, const Spelling *spelling, const char *word);
/* The reverse, or NULL. */
const char *spelling_word(Context *ctx, const Spelling *spelling, const Attr *attr);

typedef enum {
    PIECE_SPACE,
    PIECE_LITERAL,
    PIECE_OPERAND,
    PIECE_OPERANDS,
    PIECE_MIXED,
    PIECE_SUBSCRIPTS,
    PIECE_ATTR,
    PIECE_ATTR_DICT,
    PIECE_TYPE,
    PIECE_TYPES,
    PIECE_RESULT_TYPES,
    PIECE_RETURN_TYPES,
    PIECE_SUCCESSOR,
    PIECE_OPTIONAL,
} PieceKind;

typedef struct {
    PieceKind kind;
    const char *text;         /* LITERAL: the token; TYPE: its letters; else an attribute's name */
    int group;                /* of operands */
    int length;               /* OPTIONAL: how many pieces after it are its own */
    const Spelling *spelling; /* ATTR */
} Piece;

typedef struct {
    LIST(Piece) pieces;
    int group_count;
    bool is_variadic[MAX_GROUPS];
    bool has_segments; /* several groups vary in size, so operandSegmentSizes tells them apart */
} Format;

/* The pieces of `text`, kept in `cache` under its address. */
const Format *format_of(Context *ctx, Map *cache, const char *text);

/* True for an attribute that only restates the op's default, such as fastmath<none>. */
bool attr_is_default(const Op *op, NamedAttr attr);
/* What vector.transfer_read and transfer_write do without a permutation_map; NULL if the types
 * allow no default. */
const Attr *default_transfer_map(const Type *memref, const Type *vector);
/* The terminator that the op's custom syntax lets its blocks leave out, or OP_COUNT. */
OpKind implicit_terminator(OpKind kind);

#endif
