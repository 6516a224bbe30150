/* passes/normalize/unpack.h: rebuilding vector code as scalar code for one of its lanes. */
#ifndef WEFT_PASSES_NORMALIZE_UNPACK_H
#define WEFT_PASSES_NORMALIZE_UNPACK_H

#include "passes/normalize/assume.h"

typedef struct {
    const Job *job;
    const Type *shape; /* a vector, whose lanes are counted by... */
    AffList lane;      /* ...these loop counters, one for each axis */
    LaneAccess store;  /* where the lane is bound for; all zero if nowhere */
    Map scalars;       /* from a scalar to its copy, and from a vector of that shape to the lane */
    Map unpacked;      /* the values of the ops that have been converted */
    Assumptions as;
    int budget;
} Unpacker;

static inline bool is_vector(const Value *value) { return value->type->kind == TYPE_VECTOR; }

/* Appends limits such that a lane is on exactly if it is below them all. */
bool read_mask(const Value *mask, AffList *limits);
/* Likewise for the lanes that an access touches, along one axis of its vector. */
bool read_limits(const LaneAccess *access, int axis, AffList *limits);

/* Also in lanes that new code will not touch, or a fault would be lost. */
void assume_no_fault(Assumptions *as, Op *op, const LaneAccess *access);

/* True if the op, and all in it, only reads, and can be done one lane at a time. */
bool is_unpackable(const Unpacker *u, const Op *root);
/* Converts such an op, or the store. */
void unpack(Unpacker *u, Builder *b, Op *op);
/* What a value holds in the lane. */
Value *unpacked_lane(Unpacker *u, Builder *b, Value *value);
/* Commits to the assumptions and leaves the new loops before `end`; or erases them, and fails. */
bool commit_lanes(Unpacker *u, Op *lanes, Op *end);
/* Erases those of the converted ops that are in the block and that nothing needs any more. */
void erase_unused(OpList ops, const Block *block);

/* vector_sums.c: converts the loops whose accumulator this vector.reduction sums up, if it can. */
bool devectorize_sum(const Job *job, Op *reduction);

#endif
