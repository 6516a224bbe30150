/* ir/affine.h: the affine dialect seen through Aff, so that no pass handles maps and operands. */
#ifndef WEFT_IR_AFFINE_H
#define WEFT_IR_AFFINE_H

#include "ir/op.h"

/* An index value as an expression, looking through constants and affine.apply. */
Aff aff_of(Value *value);
AffList affs_of(Context *ctx, ValueList values);
/* Appends the values that `a` uses and `values` lacks. */
void aff_collect_values(Aff a, ValueList *values);
bool aff_uses_any(Aff a, ValueList values);
/* True if `a` uses a value that is defined inside `scope`. */
bool aff_varies_in(Aff a, const Op *scope);

/* Upstream's rules for what may be an operand of an affine op in the value's own function. */
bool value_is_affine_symbol(const Value *value);
bool value_is_affine_dim(const Value *value);
bool aff_is_valid(Aff a);

/* The map that gives `results` when applied to the operands, which are appended to `operands`. */
AffMap affmap_bind(Context *ctx, AffList results, ValueList *operands);

/* The results of affine.apply, min or max; the subscripts of an affine load, store or prefetch. */
AffList op_affs(const Op *op);
void op_set_affs(Op *op, AffList affs);

/* For affine.load, store, vector_load and vector_store. */
bool op_is_affine_access(const Op *op);
/* The memref of any op that loads from or stores to one; a stored value is operand 0 or the last.
 */
Value *access_memref(const Op *op);

/* affine.for runs from the largest lower bound up to, but not including, the smallest upper one. */
typedef struct {
    AffList lower, upper;
} Bounds;
Bounds bounds_between(Context *ctx, Aff lower, Aff upper);
Bounds loop_bounds(const Op *loop);
void loop_set_bounds(Op *loop, Bounds bounds);
int64_t loop_step(const Op *loop);
static inline Value *loop_iv(const Op *loop) { return op_body(loop)->args.at[0]; }
/* The initial values of its iter_args, and the block arguments that carry them. */
ValueList loop_inits(const Op *loop);
ValueList loop_carried(const Op *loop);
/* The affine.for whose induction variable this is, or NULL. */
Op *iv_loop(const Value *value);

/* The condition of an affine.if as expressions that must all be >= 0; an equality gives two. */
AffList if_conditions(const Op *op);
void if_set_conditions(Op *op, AffList conditions);

/* The bounds, conditions, subscripts or results of any affine op; empty for other ops. */
AffList affs_in(const Op *op);
/* Folds the constants and affine.apply ops that feed an affine op into its maps. */
void op_compose_affs(Op *op);

#endif
