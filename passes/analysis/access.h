/* passes/analysis/access.h: the loads and stores of a nest, and which arrays they can share. */
#ifndef WEFT_PASSES_ANALYSIS_ACCESS_H
#define WEFT_PASSES_ANALYSIS_ACCESS_H

#include "ir/arith.h"
#include "passes/analysis/facts.h"

typedef struct {
    Op *op;
    Value *memref;
    bool is_write;
    bool is_affine;     /* it touches the one element that `subscripts` names; else any */
    AffList subscripts; /* over induction variables, and values defined outside the nest */
    OpList loops;       /* the affine.for ops around it, from the root of the nest inwards */
    int position;       /* in program order */
} Access;
typedef LIST(Access) AccessList;

/* Every access in `root`, itself included. Calls and the like are not listed: see op_effects(). */
AccessList collect_accesses(Op *root);
/* True if they use only induction variables, and values defined outside `root`. */
bool affs_are_closed(AffList affs, const Op *root);
bool same_element(const Access *a, const Access *b);
/* True if `other` never touches the element of `fixed`, which the loops between them do not move.
 */
bool is_other_element(const Access *fixed, const Access *other);
/* True if the element is written just before `place`: it exists, and is this thread's to write. */
bool is_stored_before(const Access *element, const Op *place);
/* True if the unchecked accesses around `op` are to elements that exist whichever way each scf.if
 * goes. The guard's proofs take no account of those. */
bool elements_exist_either_way(const Op *op);
/* `op`, or the op around it, that stands in the block; NULL if there is none. */
Op *ancestor_in(const Block *block, const Op *op);
/* How many loops, from the root inwards, enclose both. */
int common_depth(const Access *a, const Access *b);

/* How many elements the access moves when `iv` grows by one: DYNAMIC if that is known only at run
 * time, or is not always the same. */
int64_t access_stride(const Access *access, const Value *iv);

typedef enum {
    ALIAS_NONE,         /* no element in common, or neither is written */
    ALIAS_BY_SUBSCRIPT, /* different subscripts name different elements */
    ALIAS_UNKNOWN,
} Alias;
Alias memref_alias(const Value *a, const Value *b);
/* The allocation, global or argument that a memref is a view of. */
const Value *memref_root(const Value *memref);
/* True if `root` may write to the memory of `memref`, or, with `or_read`, touch it at all. */
bool op_may_write(const Op *root, const Value *memref, bool or_read);
/* True if it loads from that array or a view of it. Others that may overlap it do not count. */
bool op_reads(const Op *root, const Value *memref);

#endif
