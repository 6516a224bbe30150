/* passes/rewrite/edit.h: small edits that several rewrites make. */
#ifndef WEFT_PASSES_REWRITE_EDIT_H
#define WEFT_PASSES_REWRITE_EDIT_H

#include "ir/results.h"
#include "passes/analysis/band.h"
#include "passes/pass.h"
#include "passes/rewrite/attrs.h"

/* The ops in `root` that carry the attribute, parents first. */
OpList ops_with_attr(const Op *root, const char *name);
/* Removes an integer or array attribute, and returns its numbers; none unless all are in range. */
IntList take_ints(Op *op, const char *name, int64_t smallest, int64_t largest);
/* Copies what a loop carries besides its bounds: the plan, others' attributes, names, location. */
void inherit_loop(Op *loop, const Op *original);

/* Moves the ops that follow `op`, up to their block's terminator, to the end of its body. */
void enclose_rest(Op *op);

/* Makes every user of `value` use `replacement`, which may itself be in terms of `value`. Leaves no
 * affine.apply between loops. */
void substitute(Value *value, Aff replacement);
/* The expressions with their values looked up in `copies`. */
AffList affs_mapped(Context *ctx, AffList affs, const Map *copies);
Bounds bounds_mapped(Context *ctx, Bounds bounds, const Map *copies);

/* Builds loops, outermost first, over all the points of linear constraints on `ivs`, and leaves
 * the builder inside them. Returns them; `copies` maps each of `ivs` to its new loop's. What the
 * constraints say of outer values alone is left in `constraints`. Builds nothing if unbounded. */
OpList build_band(Builder *b, AffList *constraints, ValueList ivs, Map *copies);

/* True if a loop at or under `root` has a plan, perhaps one written by hand. */
bool has_plan(const Op *root);
/* An affine.load or affine.store that cannot fault, in a function that the guard made. */
bool is_unchecked_access(const Op *op);
/* True if it uses only arguments of the function. */
bool aff_is_known_on_entry(Aff a);
Value *build_load_if(Builder *b, AffList conditions, Value *memref, AffList subscripts,
                     const Attr *otherwise);
/* Returns whether it changed anything, as do those that offer it ops. */
typedef bool Rewriter(const Job *job, Op *op);
bool rewrite_each(const Job *job, OpList ops, Rewriter *rewrite);
/* Offers it the first loop of each innermost band. */
bool rewrite_bands(const Job *job, Op *func, Rewriter *rewrite);
/* The allocations in `root`. */
OpList local_buffers(const Op *root);
/* True if all that happens to a dense buffer is unchecked affine.load and store, and its end. */
bool is_only_subscripted(const Value *buffer);
void redirect_access(Op *access, Value *memref, AffList subscripts);

/* Makes the buffers that begin or end between two ops span them both. */
void clear_gap(Op *first, Op *second);
/* Splits a loop into blocks of these sizes, largest first; returns the outermost new loop. */
Op *tile_loop(Op *loop, IntList sizes);
/* Drops the loads and stores whose outcome the block already knows. */
bool forward_within(const Block *block);
/* Turns a scalar temporary that no loop writes into values. Only with `enters_loops` may one read
 * it. */
bool dissolve_cell(Op *alloca, bool enters_loops);
/* Drops whatever in the loop, itself included, the facts around it make needless. */
bool tighten_loop(Op *loop, Facts facts);
/* An aligned memref.alloca, of sizes that are known on entry and not negative. */
Value *build_scratch(Builder *b, const Type *element, AffList sizes);
/* Joins `guest` to `host`, which comes just after it (`direction` 1) or before it (-1). */
void fuse_bands(OpList host, OpList guest, IntList depths, int direction);

#endif
