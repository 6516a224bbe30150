/* ir/verify/rules.h: what an op must look like, as data, and the helpers that checks share. */
#ifndef WEFT_IR_VERIFY_RULES_H
#define WEFT_IR_VERIFY_RULES_H

#include "ir/op.h"
#include "ir/print.h"

typedef enum {
    IS_INT,
    IS_BOOL,
    IS_ALIGNMENT,
    IS_STRING,
    IS_SYMBOL,
    IS_TYPE,
    IS_INTS, /* array<...>, [...] or dense<...> of integers */
    IS_ARRAY,
    IS_MAP,
    IS_MAPS,
    IS_SET,
    IS_DIALECT,
    IS_ANY,
} AttrClass;

typedef struct {
    const char *name;
    AttrClass class;
    bool optional;
} AttrRule;

/* A signature is "OPERANDS -> RESULTS", with one letter for each group of values:
 *
 *   x  index         i  signless integer or index   I  `i`, or a vector of it
 *   b  i1            f  float                       F  `f`, or a vector of it
 *   c  complex       v  vector                      V  vector of rank 1 or more
 *   k  vector of i1  m  ranked memref               M  memref, ranked or not
 *   a  any type      s  memref with strides
 *
 * and after it `*` for any number or `?` for at most one. Where two groups of operands vary,
 * operandSegmentSizes must divide them.
 *
 * `regions` has a character for each region: it holds 1 block, ? at most one, + at least one, or
 * * any number. A final `.` repeats the last of these any number of times. */
typedef struct {
    const char *signature;
    bool (*check)(const Op *op); /* runs if the op fits all that is given as data */
    const AttrRule *attrs;
    const char *regions;
    OpKind terminator;                  /* of blocks that do not end in a branch */
    bool (*check_inside)(const Op *op); /* runs last, if nothing in the op was wrong */
} OpRule;

#define RULE(...) (&(const OpRule){.signature = __VA_ARGS__})
#define NO_TERMINATOR OP_COUNT
#define ATTRS(...) .attrs = ((const AttrRule[]){__VA_ARGS__, {0}})
#define NEEDS(name, class) {name, class, false}
#define MAY_HAVE(name, class) {name, class, true}

typedef const OpRule *const RuleTable[OP_COUNT];
extern RuleTable arith_rules, control_rules, affine_rules, memref_rules, linalg_rules, vector_rules,
    vector_memory_rules;

/* Checks the op against everything that the rule gives as data. */
bool check_signature(const Op *op, const OpRule *rule);

/* Reports "'NAME' message" at the op, and returns false. */
bool op_error(const Op *op, const char *format, ...) PRINTF_LIKE(2, 3);
/* `what` completes "needs ... to be", such as "its result". */
bool expect_type(const Op *op, const char *what, const Type *actual, const Type *expected);
/* `what` is a plural noun, such as "subscripts". */
bool expect_count(const Op *op, const char *what, int64_t actual, int64_t expected);
/* `what` is a singular noun, such as "argument". */
bool expect_types(const Op *op, const char *what, TypeList actual, TypeList expected);
/* All operands and results have one type. */
bool check_same_types(const Op *op);
bool check_block_args(const Op *op, int region, TypeList expected);
/* Each terminator of the region, branches aside, passes on these types. */
bool check_yields(const Op *op, int region, TypeList expected);
/* The `given` subscripts are one for each dimension of the memref. */
bool check_subscript_count(const Op *op, const Type *memref, int given);
/* There is one operand for each DYNAMIC in `statics`. */
bool check_dynamic_count(const Op *op, const char *what, IntList statics, int operands);
bool check_permutation(const Op *op, IntList order, int rank);
/* The op may define a symbol where it stands, and its visibility is known. */
bool check_symbol(const Op *op);
/* The op of that kind which the attribute names; NULL after reporting that there is none. */
const Op *referenced_symbol(const Op *op, const char *attr, OpKind kind);
/* A loop's results, block arguments and yield agree with its operands from `first_init` on. */
bool check_carried(const Op *op, const Type *iv, int first_init);
/* Each region takes no arguments and yields the op's results. */
bool check_branches(const Op *op);
bool check_step(const Op *op, int64_t step);
/* The body's arguments are `count` indices. */
bool check_index_args(const Op *op, int count);
/* The vector has no more dimensions than the memref that it is loaded from or stored to. */
bool check_vector_rank(const Op *op, const Type *memref, const Type *vector);
/* isWrite, localityHint and isDataCache. */
bool check_prefetch_hints(const Op *op);

static inline const Type *operand_type(const Op *op, int i) { return op_operand(op, i)->type; }
static inline const Type *result_type(const Op *op, int i) { return op->results[i].type; }
TypeList operand_types(const Op *op, int first);
TypeList result_types(const Op *op);
bool same_shape(const Type *a, const Type *b);
bool shapes_may_equal(const Type *a, const Type *b);
/* Equal, or one of them is DYNAMIC. */
static inline bool may_equal(int64_t a, int64_t b) {
    return a == b || a == DYNAMIC || b == DYNAMIC;
}

#endif
