/* parser/internal.h: what the files of the parser share.
 *
 * A syntax error halts the parser: from then on every token reads as TOKEN_HALT and every function
 * returns a harmless stand-in, so that grammar rules need no checks. parse_op() then drops the op
 * and resumes at the next one. What is left is well formed, and goes to the verifier. */
#ifndef WEFT_PARSER_INTERNAL_H
#define WEFT_PARSER_INTERNAL_H

#include "ir/syntax.h"
#include "ir/text.h"
#include "parser/lexer.h"
#include "parser/limits.h"
#include "parser/parser.h"

typedef struct Scope Scope;
typedef struct Draft Draft;
typedef struct Parser Parser;

/* %name or %name#2, as an operand. */
typedef struct {
    Value *value; /* NULL if an error has been reported for it */
    const char *name;
    Loc loc;
    const Type *written; /* the type that the op gives it, or NULL */
    int result;
    bool is_forward; /* `value` stands in for a definition that is yet to come */
} Operand;
typedef LIST(Operand) Operands;

/* A name that an op or a block defines. */
typedef struct {
    const char *name;
    Loc loc;
    const Type *type; /* of an argument */
    int count;        /* of results */
} Definition;
typedef LIST(Definition) Definitions;

typedef struct {
    int first, count;
} Span;

/* An op that is being read. */
struct Draft {
    OpKind kind;
    const char *name;
    Loc loc;
    Span groups[MAX_GROUPS]; /* of Parser.operands */
    int segment_count;       /* if not 0, that many groups make operandSegmentSizes */
    int first_result;        /* in Parser.results */
    TypeList results;
    AttrDict attrs;
    BlockList successors;
    LIST(BlockList) regions;
    bool is_generic;
    bool is_torn; /* one of its blocks lost its last op to an error */
    bool is_lost; /* an error inside it leaves nothing worth verifying */
};

typedef void OpParser(Parser *p, Draft *d);

typedef struct {
    const char *name; /* with its # or ! */
    Loc loc;
    const Attr *value; /* a type is held as ATTR_TYPE; NULL if its definition had an error */
    int depth;
    size_t size; /* of its text, with the aliases in it written out */
} Alias;

/* A dense_resource that waits for the blob at the end of the file. */
typedef struct {
    const char *name;
    Loc loc;
    Attr *attr;
} Resource;

struct Parser {
    Context *ctx;
    Lexer lexer;
    bool halted;  /* by a syntax error, until the next op */
    bool gave_up; /* for good */
    Lexer resume; /* where the op began, or its last region ended */
    const char *last_error;
    Map reported; /* what has been refused once already */

    Map ops, formats;
    Map supported;       /* types that have been checked */
    Operands operands;   /* of the drafts, innermost last */
    Definitions results; /* likewise */
    ValueList values;    /* scratch */

    Scope *scope;
    int function_count;
    Map bindings;
    LIST(struct Binding *) bound;
    Operands forwards;
    Map lost_symbols;

    AliasOverrides overrides;
    Map aliases;
    LIST(Alias *) alias_list;
    int depth, deepest; /* of attributes, types and affine expressions */
    size_t expansion;   /* bytes that aliases have added */
    LIST(Resource) resources;
    Map blobs;
};

/* parser/tokens.c: reading tokens, and reporting errors. */
static inline Token token(const Parser *p) { return p->lexer.token; }
static inline bool at(const Parser *p, int kind) { return p->lexer.token.kind == kind; }
Token peek_next(const Parser *p);
/* Returns the token that it moves past. */
Token advance(Parser *p);
bool consume(Parser *p, int kind);
bool consume_text(Parser *p, const char *text);
void expect(Parser *p, int kind);
void expect_text(Parser *p, const char *text);
Token expect_token(Parser *p, int kind, const char *what);
/* For `for (int i = 0; in_list(p, i, ')'); i++)`: reads the commas, and the closing bracket. */
bool in_list(Parser *p, int index, int closer);
/* A token's text, interned. */
const char *token_name(Parser *p, Token name);
/* The same, cut short and made printable. */
const char *token_shown(Parser *p, Token name);
const Attr *string_attr(Parser *p, Token string);
/* A word, a string or a symbol, as an interned name without quotes or sigil. */
const char *unquoted_name(Parser *p, Token name);
bool token_magnitude(Token number, uint64_t *magnitude);
int64_t parse_integer(Parser *p);
/* Moves past an opening bracket, its contents and its partner. */
void skip_brackets(Parser *p, int opener);
/* The same, once the opening bracket has been read. */
void skip_past(Parser *p, int closer);
/* Enters one level of attribute, type or expression; the caller does p->depth-- either way. */
bool descend(Parser *p, int levels);

/* These return whether they reported anything, in which case a note may follow. */
bool report(Parser *p, Loc loc, const char *format, ...) PRINTF_LIKE(3, 4);
/* Also halts. */
bool fail(Parser *p, Loc loc, const char *format, ...) PRINTF_LIKE(3, 4);
bool fail_expected(Parser *p, const char *what);
/* Halts, and reports `what` as unsupported unless that was said before under the same `key`. */
bool refuse(Parser *p, Loc loc, const char *key, const char *what);
void halt(Parser *p);
void exceed_limit(Parser *p, Loc loc, const char *what, int limit);

/* Finds the candidate that `wrong` is most likely a misspelling of. */
typedef struct {
    const char *wrong, *best;
    int distance;
} Guess;
void guess_consider(Guess *guess, const char *candidate);

/* parser/types.c */
bool at_type(const Parser *p);
/* Any type at all, as an attribute may hold. */
const Type *parse_any_type(Parser *p);
/* The type of a value: one that weft supports. */
const Type *parse_type(Parser *p);
void require_supported(Parser *p, Loc loc, const Type *type);
void refuse_tensors(Parser *p, Loc loc, const char *example);
TypeList parse_types(Parser *p);
/* After an arrow: a type, or a list in parentheses. */
TypeList parse_return_types(Parser *p);
const Type *parse_function_type(Parser *p);

/* parser/attrs.c */
const Attr *parse_attr(Parser *p);
/* NULL after an error. */
const Attr *parse_attr_of_kind(Parser *p, AttrKind kind, const char *what);
/* The <...> that follows #name, or stands for both. */
const Attr *parse_attr_body(Parser *p, const char *name);
const Attr *opaque_attr_since(Parser *p, const char *start, const Type *type);
/* {...}, if it is there. */
void parse_attr_dict(Parser *p, AttrDict *dict);
const char *parse_symbol_name(Parser *p);
void skip_location(Parser *p);
/* The bits of a number of that type. */
uint64_t parse_scalar(Parser *p, const Type *type);

/* parser/aliases.c */
void parse_alias_definition(Parser *p);
/* True if the # or ! token names an alias rather than something of a dialect. */
bool at_alias(const Parser *p);
/* NULL after an error, which does not halt. */
const Attr *parse_alias_use(Parser *p);
/* The text from `start` to the last token read, with aliases written out. */
const char *text_since(Parser *p, const char *start);

/* parser/dense.c: dense<...> and its kin. `type` is NULL if it follows the brackets. */
bool at_elements(const Parser *p);
const Attr *parse_elements(Parser *p, const Type *type);
/* A vector or tensor of rank 1. */
const Attr *dense_ints(Parser *p, TypeKind container, const Type *element, IntList ints);
void parse_file_metadata(Parser *p);
void resolve_resources(Parser *p);

/* parser/affine.c */
AffMap parse_affine_map(Parser *p);
AffMap parse_affine_set(Parser *p);
/* Expressions over SSA values, gathered into a map and its operands. */
typedef struct {
    AffMap map;
    Operands dims, symbols;
} Subscripts;
void parse_subscript(Parser *p, Subscripts *subscripts);
/* Adds the operands to the group, and returns the map. */
const Attr *bind_subscripts(Parser *p, Span *group, const Subscripts *subscripts);
/* Those before a closing bracket, which is left. */
const Attr *parse_subscripts(Parser *p, Span *group);

/* parser/scopes.c: the names of values and blocks, and the regions that they live in. */
Operand parse_use(Parser *p);
bool is_bound(const Parser *p, const char *name);
Definition parse_definition(Parser *p);
/* `values` is NULL for a name whose definition had an error. */
void define(Parser *p, Definition definition, Value *values);
/* Makes uses of the name silent, unless it has a definition. */
void excuse_name(Parser *p, Token name);
/* The value, or NULL after an error. */
Value *resolve(Parser *p, Operand operand);
Block *parse_successor(Parser *p);
/* Adds a region to the draft. `args` are those that the op's header named. */
void parse_region(Parser *p, Draft *d, Definitions args);
/* The whole file, as the region of a module. */
void parse_top_level(Parser *p, Draft *d);

/* parser/ops.c */
void index_ops(Parser *p);
bool is_op_name(Parser *p, const char *name);
/* Sets the kind, name and location. Returns the format of an older spelling, or NULL. */
const char *parse_op_name(Parser *p, Draft *d);
int64_t named_result_count(const Parser *p, const Draft *d);
/* Appends the op to the block; false if it had an error, and was dropped. */
bool parse_op(Parser *p, Block *block);
/* NULL if the draft cannot stand. */
Op *finish_op(Parser *p, Draft *d);

/* parser/format.c: operands, and the formats of ir/syntax.def. */
void add_operand(Parser *p, Span *group, Operand operand);
void parse_operand(Parser *p, Span *group);
void parse_operands(Parser *p, Span *group);
void give_type(Parser *p, Span group, const Type *type);
void give_types(Parser *p, Span group, TypeList types, Loc loc);
/* Of the group's first operand, as written if it was. */
const Type *group_type(Parser *p, Span group);
const Attr *parse_keyword(Parser *p, const Spelling *spelling);
/* The type, or NULL after failing. */
const Type *require_kind(Parser *p, const Draft *d, const Type *type, TypeKind kind);
/* Reads part of an op by a format, which must be a string literal. */
void parse_format(Parser *p, Draft *d, const char *text);
/* Reads an op by its own row of ir/syntax.def. */
void parse_by_table(Parser *p, Draft *d);
static inline void set_attr(Parser *p, Draft *d, const char *name, const Attr *value) {
    dict_set(p->ctx, &d->attrs, name, value);
}

/* The syntax that no format describes. Each returns NULL for an op that is not its own. */
OpParser *control_parser(OpKind kind); /* parser/control_ops.c */
OpParser *affine_parser(OpKind kind);  /* parser/affine_ops.c */
OpParser *data_parser(OpKind kind);    /* parser/data_ops.c */
OpParser *linalg_parser(OpKind kind);  /* parser/linalg_ops.c */
/* Builds the body that the syntax of a linalg op implies; false after an error. */
bool complete_linalg_op(const Draft *d, Op *op);
/* A region that has a block even if its braces are empty. */
void parse_body(Parser *p, Draft *d, Definitions args);
void parse_dma_start(Parser *p, Draft *d);
/* A dictionary of the op's attributes, or an alias of one. */
void parse_trait_dict(Parser *p, Draft *d);
const Attr *repeated_ints(Parser *p, int count, int64_t value);
/* %i, with or without a location. It is an index until it is given another type. */
Definition parse_loop_argument(Parser *p);
/* (%i, %j), as indices. */
Definitions parse_induction_variables(Parser *p);
/* [iter_args(%a = %x, ...) -> (types)] */
void parse_iter_args(Parser *p, Draft *d, Span *inits, Definitions *args);
/* [-> types] {...} [else {...}] [{attributes}] */
void parse_branches(Parser *p, Draft *d);
/* (%a: f32, ...) */
Definitions parse_block_args(Parser *p);

/* parser/legacy.c: the spellings of older MLIR. */
typedef struct {
    const char *name;
    OpKind kind;
    const char *format; /* NULL: the kind's own syntax */
} OtherName;
const OtherName *other_names(int *count);
/* What a keyword such as maxf is called today. */
const char *current_word(const char *word);
/* Gives the op today's attributes, with their defaults, however it was written. */
void upgrade_draft(Parser *p, Draft *d);
/* Likewise for what needs the op in its block. */
void upgrade_op(Op *op);

/* parser/recover.c */
/* True at `%a, %b = name`. */
bool at_result_list(Lexer lexer);
/* After a syntax error: moves to the next op, reading any regions on the way for their errors. */
void recover(Parser *p, const char *op_start);
/* Removes the ops that refer to a symbol whose definition had an error. */
void drop_uses_of_lost_symbols(Parser *p, Op *module);

#endif
