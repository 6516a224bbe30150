/* passes/rewrite/lanes.h: one vector step of a loop, while its body is being widened. */
#ifndef WEFT_PASSES_REWRITE_LANES_H
#define WEFT_PASSES_REWRITE_LANES_H

#include "passes/analysis/scan.h"
#include "passes/rewrite/edit.h"

typedef struct Lanes {
    const Job *job;
    const Op *loop; /* the original */
    int64_t width;
    Value *mask;       /* the live lanes; NULL if all are. At least one is */
    int64_t live;      /* if not 0, the mask is known to be just the first so many */
    bool is_apart;     /* inside a branch that the lanes take apart */
    bool reaches_back; /* the lanes that are not live have run already, so their elements exist */
    const struct Lanes *readers; /* if set, all its live lanes may load, though not live here */
    Map *values; /* from an original value to a vector, or to a scalar that all lanes share */
} Lanes;

const Type *lanes_type(const Lanes *lanes, const Type *scalar);
Value *build_splat(const Lanes *lanes, Builder *b, Value *value);
Value *build_not(Builder *b, Value *mask);
/* All the lanes, combined into a scalar. */
Value *build_across(Builder *b, OpKind combiner, Value *vector);
/* The lanes whose number is below `count`. */
Value *build_prefix_mask(const Lanes *lanes, Builder *b, Aff count);
/* The constant vector 0, step, 2 * step, ... */
Value *build_ramp(const Lanes *lanes, Builder *b, const Type *element, int64_t step);

/* Widens a block, and returns the vectors that it yields. */
ValueList widen_block(const Lanes *lanes, Builder *b, const Block *block);
void widen_ops(const Lanes *lanes, Builder *b, OpList ops);
/* The vector of an original value, whose op has been widened. */
Value *widen_value(const Lanes *lanes, Builder *b, Value *original);
/* Takes the vectors that a scan carries, and returns their next ones. */
ValueList widen_scan(const Lanes *lanes, Builder *b, const Scan *scan, ValueList carried);
Value *widen_load(const Lanes *lanes, Builder *b, Op *load);
void widen_store(const Lanes *lanes, Builder *b, Op *store, Value *vector);
void widen_prefetch(const Lanes *lanes, Builder *b, Op *prefetch);
Op *widen_indirect(const Lanes *lanes, Builder *b, const Op *op);
/* Loads the live lanes of `access`, or with `stored` stores them. `place` is a memref and
 * subscripts; the lanes follow each other from there, unless they have `offsets`. */
Op *build_masked(const Lanes *lanes, Builder *b, const Op *access, ValueList place, Value *offsets,
                 Value *stored);
Value *build_stride(Builder *b, Value *memref, int axis);

/* Loads, or stores, of neighbouring columns that are moved together (transpose.c). */
typedef struct ColumnGroup ColumnGroup;
/* From each such op in the block to its group. */
Map find_column_groups(const Lanes *lanes, const Block *block);
Value *load_column(const Lanes *lanes, Builder *b, ColumnGroup *group, const Op *load);
void store_column(const Lanes *lanes, Builder *b, ColumnGroup *group, const Op *store,
                  Value *vector);

IntList lane_run(Context *ctx, int64_t first, int64_t count);
Value *build_vector_shuffle(Builder *b, Value *low, Value *high, IntList picks);
Value *build_concatenation(Builder *b, ValueList vectors);
Value *build_vector_load(Builder *b, int64_t width, Value *memref, AffList subscripts);
void build_vector_store(Builder *b, Value *vector, Value *memref, AffList subscripts);

#endif
