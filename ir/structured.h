/* ir/structured.h: readers of the attributes that describe reductions and transfers, shared by the
 * verifier and the passes that lower those ops. */
#ifndef WEFT_IR_STRUCTURED_H
#define WEFT_IR_STRUCTURED_H

#include "ir/op.h"

/* For each result of the map: the position of the dim that it is, else one of these. */
enum { RESULT_IS_ZERO = -1, RESULT_IS_OTHER = -2 };
IntList affmap_dims(Context *ctx, const AffMap *map);

/* The length of a vector's rows: its last dimension, or 1 if it has none. */
static inline int64_t vector_lanes(const Type *t) { return t->rank ? t->shape[t->rank - 1] : 1; }
/* True if the memref has no last dimension, or that is known to have stride 1. */
bool memref_is_contiguous_row(const Type *memref);

/* The IntPredicate of an index.cmp, or -1. */
int index_predicate(const Op *op);

/* The arith op that a kind of memref.atomic_rmw or of affine.parallel's reductions means for this
 * element type; OP_COUNT if there is none, as for ATOMIC_ASSIGN. */
enum { ATOMIC_ASSIGN = 3 };
OpKind atomic_combiner(const Attr *kind, const Type *element);
/* Likewise for the `kind` of a vector op, which is `add` if it is absent. */
OpKind vector_combiner(const Op *op, const Type *element);

typedef enum { ITERATOR_PARALLEL, ITERATOR_REDUCTION, ITERATOR_UNKNOWN } IteratorType;
/* Entry `index` of the op's iterator_types. */
IteratorType iterator_type(const Op *op, int index);
/* The loop along which each axis of that operand of a vector.contract runs. */
IntList contract_loops(const Op *op, int operand);
/* The extent of each of a vector.contract's loops; 0 for one that no input has. */
IntList contract_extents(const Op *op);

/* A vector.transfer_read or transfer_write. It moves a box of the memref's elements, which is then
 * permuted and broadcast to the vector's shape. A mask has the shape of the box. */
typedef struct {
    Value *memref, *mask; /* the mask may be NULL */
    ValueList indices;
    const Type *vector;
    IntList dims; /* for each leading axis of the vector: its memref dimension, or RESULT_IS_ZERO */
    IntList axes; /* for each axis of the box, in the memref's order: its axis of the vector */
    IntList shape; /* of the box */
} Transfer;
Transfer transfer_of(const Op *op);
/* True for a transfer of scalars along one dimension of its memref, outside any vector.mask. */
bool is_row_transfer(const Op *op);

#endif
