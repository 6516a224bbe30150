/* ir/linalg.h: every structured op of the linalg dialect, seen as loops, subscripts and a body.
 *
 * The named ops (fill, copy, the element-wise ones, and the matmul, convolution and pooling
 * families) share the kind OP_LINALG_NAMED, and are rows of ir/linalg.def. */
#ifndef WEFT_IR_LINALG_H
#define WEFT_IR_LINALG_H

#include "ir/builder.h"

/* On OP_LINALG_NAMED, a string: its real name, such as "linalg.matmul". It is never printed. */
#define ATTR_LINALG_NAME "weft.linalg_name"

/* True if the table has this name, which is spelled with its dialect. */
bool linalg_is_named(const char *name);
/* The name to print or report for any op. */
const char *op_real_name(const Op *op);

/* Adds what the custom syntax of a named op, linalg.transpose or linalg.broadcast leaves out: the
 * block of its one region, and default indexing_maps where the generic form needs them. An op that
 * upstream has retired becomes a linalg.generic. Reports an error if the operands do not suit. */
bool linalg_complete(Op *op);

/* True for the ops that have a body and stand for one nest. */
bool linalg_is_structured(const Op *op);

/* What a structured op does: for each point of the loops, outermost first, run the body on one
 * element of each operand, and store what it yields to the operands after the inputs. */
typedef struct {
    int loop_count, input_count;
    const AffList *subscripts; /* one list for each operand; dims are loops */
} LinalgNest;

/* Reports an error if the op's attributes and operand count describe no nest. */
bool linalg_nest(const Op *op, LinalgNest *nest);
/* The first operand and axis whose subscript is exactly `loop`, and whose size is thus its extent.
 */
bool linalg_extent_source(const Op *op, const LinalgNest *nest, int loop, int *operand, int *axis);

/* What to call the loop's variable: its letter in the table, with H as kh, or else d0, d1, ... */
const char *linalg_loop_name(const Op *op, int loop);

/* Converts a number, or each lane of a vector, as linalg does; NULL if it cannot. */
Value *build_conversion(Builder *b, Value *value, const Type *element, bool is_unsigned);

#endif
