/* passes/lower/lower.h: what the lowering passes share. */
#ifndef WEFT_PASSES_LOWER_LOWER_H
#define WEFT_PASSES_LOWER_LOWER_H

#include "passes/pass.h"

/* The operands and then the results, as one list. */
static inline Value *op_value(const Op *op, int index) {
    return index < op->operand_count ? op_operand(op, index)
                                     : op_result(op, index - op->operand_count);
}

/* Calls `lower` on each op that `applies` to, from the last to the first, so inner ops come before
 * outer ones. Returns whether there was any. */
bool lower_each(Op *func, bool (*applies)(const Op *op), void (*lower)(Op *op));

/* Ends the block that the builder is in by yielding `values`; returns the results of its op. */
ValueList leave_yielding(Builder *b, ValueList values);

/* The constant that an index is, or else the value as a variable. Unlike aff_of() it does not look
 * into affine.apply, whose operands may be ones that could not share a map. */
Aff aff_of_operand(Value *value);
/* The list with each DYNAMIC replaced by the next of `operands`. */
ValueList build_mixed_list(Builder *b, IntList statics, ValueList operands);

Value *build_index_sum(Builder *b, Value *lhs, Value *rhs);
/* In both directions the outermost size plays no part, and `basis` may leave it out. */
Value *build_linearized(Builder *b, ValueList indices, ValueList basis);
ValueList build_delinearized(Builder *b, Value *linear, ValueList basis, int count);

/* memref.load and memref.store, which take any index. */
Value *build_memref_load(Builder *b, Value *memref, ValueList indices);
void build_memref_store(Builder *b, Value *value, Value *memref, ValueList indices);

#endif
