/* ir/builder.h: emits ops at an insertion point, all with one source location.
 * Keep to one emitting call per statement: C leaves the order of arguments open. */
#ifndef WEFT_IR_BUILDER_H
#define WEFT_IR_BUILDER_H

#include "ir/affine.h"
#include "ir/arith.h"

typedef struct {
    Context *ctx;
    Block *block;
    Op *before; /* NULL: at the block's end */
    Loc loc;
} Builder;

Builder builder_before(Op *op);
Builder builder_after(Op *op);
/* At the end of a block, but before its terminator if it has one. */
Builder builder_in(Block *block);

Op *build_op(Builder *b, OpKind kind, ValueList operands, TypeList results);
Op *build_region_op(Builder *b, OpKind kind, ValueList operands, TypeList results, int regions);
Value *build_value(Builder *b, OpKind kind, ValueList operands, const Type *result);
Op *build_clone(Builder *b, const Op *op, Map *copies);
/* Clones all of a block but its terminator, and returns what that would yield. */
ValueList build_clone_body(Builder *b, const Block *block, Map *copies);
/* Likewise, but moves them. */
ValueList move_body(Builder *b, Block *block);
/* The same, with `args` for the block's arguments. */
ValueList splice_block(Builder *b, Block *block, ValueList args);
/* Replaces the op by one of its blocks, or by nothing if that is NULL. */
void inline_block(Op *op, Block *block);

Value *build_constant(Builder *b, const Attr *value);
/* A scalar, or a vector with it in every lane. */
Value *build_uniform(Builder *b, const Type *type, const Attr *scalar);
Value *build_int(Builder *b, const Type *type, int64_t integer);
Value *build_float(Builder *b, const Type *type, double number);
/* The result has the type of `lhs`. */
Value *build_binary(Builder *b, OpKind kind, Value *lhs, Value *rhs);
/* Both conditions; NULL stands for one that always holds. */
Value *build_both(Builder *b, Value *condition, Value *other);
Value *build_cmpi(Builder *b, IntPredicate predicate, Value *lhs, Value *rhs);
Value *build_cmpf(Builder *b, FloatPredicate predicate, Value *lhs, Value *rhs);
Value *build_select(Builder *b, Value *condition, Value *if_true, Value *if_false);
/* vector.reduction of a vector, and of an accumulator if `operands` has one. */
Value *build_vector_reduction(Builder *b, OpKind combiner, ValueList operands);

/* An index value: a constant, a value that exists, or an affine.apply. */
Value *build_index(Builder *b, Aff a);
ValueList build_indices(Builder *b, AffList affs);
/* `kind` is OP_AFFINE_MIN or OP_AFFINE_MAX. */
Value *build_extremum(Builder *b, OpKind kind, AffList affs);
/* A constant if the size is static, else a memref.dim. */
Aff build_dim(Builder *b, Value *memref, int axis);
/* Its results: the base buffer, the offset, the sizes, the strides. */
Op *build_strided_metadata(Builder *b, Value *memref);
/* `sizes` are those that the type leaves open. */
Value *build_sized_alloca(Builder *b, const Type *memref, ValueList sizes);
Value *build_alloca(Builder *b, const Type *memref);
Value *build_load(Builder *b, Value *memref, AffList subscripts);
Op *build_store(Builder *b, Value *value, Value *memref, AffList subscripts);

/* The bodies of these end in a yield of nothing; block_set_yield() gives it operands. */
Op *build_for(Builder *b, Bounds bounds, int64_t step, ValueList inits);
/* affine.if, on conditions that must all be >= 0. There is always an else block if it has results.
 */
Op *build_if(Builder *b, AffList conditions, TypeList results, bool with_else);
Op *build_scf_if(Builder *b, Value *condition, TypeList results, bool with_else);
void block_set_yield(Block *block, ValueList values);

/* Runs the statement that follows with the builder inside `affine.for iv = 0 to extent`. */
#define BUILD_FOR(b, iv, extent)                                                                   \
    for (Aff iv = builder_enter_for(b, extent); iv.count; builder_leave(b), iv.count = 0)
Aff builder_enter_for(Builder *b, Aff extent);
/* Builds an scf.for and moves the builder into its body, which ends in a yield of nothing. */
Op *enter_scf_for(Builder *b, Value *lower, Value *upper, Value *step, ValueList inits);
/* Moves the insertion point, and keeps the location. */
void builder_enter(Builder *b, Block *block);
/* Moves to just after the op whose block the builder is in. */
void builder_leave(Builder *b);

/* A private func.func just before `neighbour`, named after `base`, ending in a bare return. */
Op *build_private_func(Op *neighbour, const char *base, TypeList inputs, TypeList results);
Op *build_call(Builder *b, const Op *func, ValueList args);
/* Moves `ops`, a run of siblings, into a new private function and returns the call that replaces
 * them. Constants are copied in, other free values become arguments, and values used later are
 * returned. */
Op *outline_ops(OpList ops, const char *base);

#endif
