/* ir/printer.h: what the files of the printer share. Others use ir/print.h. */
#ifndef WEFT_IR_PRINTER_H
#define WEFT_IR_PRINTER_H

#include "ir/print.h"
#include "ir/syntax.h"

typedef struct {
    FILE *out;
    Context *ctx;
    int depth;
    Map formats;
    Map names;                 /* of values and blocks */
    Map taken;                 /* the names in scope */
    LIST(const char *) scope;  /* the same, innermost last */
    Map suffixes;              /* for each hint, the last number that was added to it */
    int next_number, next_arg; /* for values without a hint */
} Printer;

#define EMIT(p, ...) ((void)fprintf((p)->out, __VA_ARGS__))
static inline void emit(Printer *p, const char *text) { (void)fputs(text, p->out); }
/* Before item `index` of a list. */
static inline void emit_comma(Printer *p, int64_t index) { emit(p, index ? ", " : ""); }

/* ir/print_attr.c */
void emit_type(Printer *p, const Type *type);
void emit_types(Printer *p, TypeList types);
/* As after the arrow of a function type. */
void emit_return_types(Printer *p, TypeList types);
void emit_attr(Printer *p, const Attr *attr);
/* A dense attribute without its type. */
void emit_dense(Printer *p, const Attr *dense);
void emit_dict(Printer *p, AttrDict dict);
void emit_symbol(Printer *p, const char *name);
void emit_ints(Printer *p, IntList ints);
/* (d0)[s0] -> (...) */
void emit_map(Printer *p, const AffMap *map);
/* Results of `map`, with `operands` written in place of its variables. */
void emit_subscripts(Printer *p, const AffMap *map, AffList results, ValueList operands);

/* ir/print.c */
void emit_value(Printer *p, const Value *value);
void emit_values(Printer *p, ValueList values);
void emit_value_types(Printer *p, ValueList values);
/* `ints`, with the next of `values` in each DYNAMIC place. */
void emit_mixed(Printer *p, IntList ints, ValueList values);
void emit_successor(Printer *p, const Block *block);
/* `lead` and the op's attributes, if it has any beside those in `spelled`, a list of words. */
void emit_other_attrs(Printer *p, const Op *op, const char *lead, const char *spelled);
void emit_newline(Printer *p);

typedef enum {
    REGION_PLAIN,
    REGION_ARGS_SHOWN, /* the op's header has named the entry block's arguments */
    REGION_GENERIC,    /* nothing is left out */
} RegionStyle;
void emit_region(Printer *p, const Region *region, RegionStyle style);

/* ir/print_custom.c: the function that prints the op after its name, or NULL. */
typedef void OpPrinter(Printer *p, const Op *op);
OpPrinter *custom_printer(const Op *op);

#endif
