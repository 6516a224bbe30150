/* ir/op.h: SSA values, ops, blocks and regions.
 *
 * An op in memory is upstream's generic form of it: the same operands in the same order, the same
 * regions with their implicit terminators, and its properties as attributes under upstream's names
 * (operandSegmentSizes too). `mlir-opt --mlir-print-op-generic` is thus the reference for every op.
 */
#ifndef WEFT_IR_OP_H
#define WEFT_IR_OP_H

#include "ir/attr.h"

typedef enum {
#define OP(id, spelling, syntax, types, traits, llvm) OP_##id,
#include "ir/ops.def"
#undef OP
    OP_COUNT
} OpKind;

typedef enum {
    PURE = 1 << 0,      /* touches no memory and cannot fault: free to move, copy or delete */
    MAY_FAULT = 1 << 1, /* touches no memory, but must not run where the program would not run it */
    READS = 1 << 2,     /* its memref operands, and no other memory */
    WRITES = 1 << 3,    /* likewise */
    ALLOCATES = 1 << 4, /* its result is fresh memory */
    EFFECTS = 1 << 5,   /* may do anything: calls, prints, frees */
    NESTS = 1 << 6,     /* does only what the ops in its regions do */
    TERMINATOR = 1 << 7, /* ends a block */
    LANEWISE = 1 << 8,   /* on vectors, does to each lane what it does to scalars */
    COMMUTES = 1 << 9,
    VIEW = 1 << 10,     /* its first result shares memory with its first operand */
    ISOLATED = 1 << 11, /* its regions see no outer value */
    LOWERED = 1 << 12,  /* passes/lower removes it, so later passes and back ends never meet it */
} OpTrait;

typedef struct Op Op;
typedef struct Block Block;
typedef struct Region Region;
typedef struct Use Use;
typedef LIST(Value *) ValueList;
typedef LIST(Op *) OpList;
typedef LIST(Block *) BlockList;
#define VALUES(...) LIST_OF(ValueList, Value *, __VA_ARGS__)
#define NO_VALUES ((ValueList){0})

struct Value {
    const Type *type;
    Op *op;           /* the op that defines it, or NULL for a block argument */
    Block *block;     /* the block whose argument it is, or NULL */
    int index;        /* among those results or arguments */
    uint32_t id;      /* unique in the context, in order of creation */
    const char *name; /* as the user wrote it, without the %; or NULL. Only a hint: not unique */
    Use *uses;
};

struct Use {
    Value *value;
    Op *op;
    Use *next, **link;
};

struct Block {
    ValueList args;
    Op *first, *last;
    Region *region;
    int index; /* in its region */
};

struct Region {
    BlockList blocks;
    Op *op;
};

struct Op {
    OpKind kind;
    Loc loc;
    int operand_count, result_count, region_count;
    Use *operands;
    Value *results;
    Region *regions;
    BlockList successors;
    AttrDict attrs;
    Block *block; /* NULL while detached */
    Op *prev, *next;
    Map *symbols; /* builtin.module: from interned name to op */
    Context *ctx;
};

const char *op_kind_name(OpKind kind);
/* True if the kind has any of `traits`. */
bool op_kind_has(OpKind kind, unsigned traits);
static inline const char *op_name(const Op *op) { return op_kind_name(op->kind); }
static inline bool op_has(const Op *op, unsigned traits) { return op_kind_has(op->kind, traits); }
bool op_in_dialect(const Op *op, const char *dialect);

/* A detached op whose regions have no blocks. */
Op *op_create(Context *ctx, OpKind kind, Loc loc, ValueList operands, TypeList results,
              int regions);
Block *block_create(Context *ctx);
void region_append(Region *region, Block *block);
Block *region_add_block(Region *region, TypeList args);
Value *block_add_arg(Block *block, const Type *type);
/* A value that belongs nowhere: a stand-in for one that is not yet defined. */
Value *value_create(const Type *type);

/* Puts `op` before `before`, or at the block's end if that is NULL, detaching it first if need be.
 */
void op_insert(Op *op, Block *block, Op *before);
static inline void op_move_before(Op *op, Op *before) { op_insert(op, before->block, before); }
static inline void op_move_after(Op *op, Op *after) { op_insert(op, after->block, after->next); }
/* Detaches the op and drops every use in it. Its memory stays readable. */
void op_erase(Op *op);
/* Redirects the uses of its results, then erases it. */
void op_replace(Op *op, ValueList replacements);

static inline Value *op_operand(const Op *op, int index) { return op->operands[index].value; }
static inline Value *op_result(const Op *op, int index) { return &op->results[index]; }
ValueList op_operand_range(const Op *op, int first, int count);
ValueList op_operands(const Op *op);
/* Where several groups of operands vary in size, this attribute holds the size of each. */
#define ATTR_SEGMENTS "operandSegmentSizes"
ValueList op_segment(const Op *op, int index);
void op_set_segments(Op *op, IntList sizes);
ValueList op_results(const Op *op);
TypeList value_types(Context *ctx, ValueList values);
/* Where the value first stands in the list, or -1. */
int value_position(ValueList values, const Value *value);
void op_set_operand(Op *op, int index, Value *value);
void op_set_operands(Op *op, ValueList operands);
void value_replace_uses(Value *value, Value *replacement);
static inline bool value_has_one_use(const Value *v) { return v->uses && !v->uses->next; }
static inline bool value_is(const Value *v, OpKind kind) { return v->op && v->op->kind == kind; }

static inline const Attr *op_attr(const Op *op, const char *name) {
    return dict_get(op->attrs, name);
}
/* A NULL value removes the attribute. */
void op_set_attr(Op *op, const char *name, const Attr *value);
int64_t op_int_attr(const Op *op, const char *name, int64_t otherwise);
IntList op_ints_attr(const Op *op, const char *name);

/* The first block of region `index`, or NULL if it has none. */
Block *op_block(const Op *op, int index);
static inline Block *op_body(const Op *op) { return op_block(op, 0); }
/* NULL at the top. */
Op *op_parent(const Op *op);
/* The nearest op of that kind around `op`, or NULL. */
Op *op_enclosing(const Op *op, OpKind kind);
/* True if `inner` is `outer` or lies inside it. */
bool op_contains(const Op *outer, const Op *inner);
/* The block that defines the value. */
static inline Block *value_block(const Value *v) { return v->op ? v->op->block : v->block; }
/* True if the value is defined in one of the op's regions, at any depth. */
bool value_is_inside(const Value *value, const Op *op);

/* The body may erase or move `op`, but not the op after it. */
#define FOR_EACH_OP(op, block)                                                                     \
    for (Op *op = (block)->first, *op##_next; op && (op##_next = op->next, true); op = op##_next)
/* Every op inside `root`, in program order, parents first. The body may not move or erase `op`. */
#define WALK(op, root) for (Op *op = op_walk_next(root, root); op; op = op_walk_next(op, root))
Op *op_walk_next(const Op *op, const Op *root);
/* The ops of one kind inside `root`, parents first: a list to rewrite from. */
OpList op_collect(const Op *root, OpKind kind);
/* How many ops `root` is made of, itself included. */
int op_size(const Op *root);
/* The traits among MAY_FAULT, READS, WRITES, ALLOCATES and EFFECTS of the op and all inside it. */
unsigned op_effects(const Op *op);
/* The values that the op or anything in it uses but does not define, each once, in order of use. */
ValueList op_free_values(const Op *op);

/* A detached deep copy. `copies` maps old values to new ones: it is read, and extended. */
Op *op_clone(const Op *op, Map *copies);
/* What `copies` holds for the value, else the value. */
Value *value_mapped(const Map *copies, Value *value);

/* For messages: "%name", or "<generated>" if it has none. */
const char *value_label(const Value *value);
/* The attribute of an arith.constant, or NULL. */
const Attr *value_constant(const Value *value);
bool value_constant_int(const Value *value, int64_t *integer);

/* sym_name, or NULL. */
const char *symbol_name(const Op *op);
bool symbol_is_public(const Op *op);
/* Looks in `from` if it is a module, else in the nearest module around it. */
Op *symbol_lookup(const Op *from, const char *name);
/* Registers an op that stands in a module; false if the name is taken. op_erase() unregisters. */
bool symbol_define(Op *op);
/* `base`, with a number added if that name is taken. */
const char *symbol_unique_name(const Op *from, const char *base);

const Type *func_type(const Op *func);
/* Sets function_type from the entry block's arguments and these results. */
void func_update_type(Op *func, TypeList results);
const Attr *func_arg_attr(const Op *func, int index, const char *name);
void func_set_arg_attr(Op *func, int index, const char *name, const Attr *value);

#endif
