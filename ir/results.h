/* ir/results.h: changing what a loop or a branch carries and yields. An op's results are fixed when
 * it is made, so each of these returns a new op. */
#ifndef WEFT_IR_RESULTS_H
#define WEFT_IR_RESULTS_H

#include "ir/builder.h"

static inline bool op_is_for(const Op *op) {
    return op->kind == OP_AFFINE_FOR || op->kind == OP_SCF_FOR;
}
static inline bool op_is_if(const Op *op) {
    return op->kind == OP_AFFINE_IF || op->kind == OP_SCF_IF;
}

/* A twin with other operands and results, which takes over the op's blocks. */
Op *with_results(Op *op, ValueList operands, TypeList types);
/* Replaces a `for`, `while` or `if` by one that also passes `initial` through, as its last result.
 */
Op *add_result(Op *op, Value *initial);
/* Replaces a `for` or an `if` by one without that result, which must be unused, as must the block
 * argument that carries it. */
Op *remove_result(Op *op, int index);

/* An element of memory that is to become a value. Start from {0}. */
typedef struct {
    Map holders;      /* its loads and stores, and the ops around them */
    Map writers;      /* those among them that may store */
    const char *name; /* for the block arguments that carry it, or NULL */
} Variable;

/* False unless the access lies in `block`, under nothing but ops that can carry a value. */
bool variable_add(Variable *variable, const Op *access, const Block *block);
/* Replaces the accesses at or under `op`, given what the element holds before. Returns what it
 * holds after. */
Value *variable_carry(const Variable *variable, Op *op, Value *held);

#endif
