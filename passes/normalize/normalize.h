/* passes/normalize/normalize.h: what the passes of this folder share. */
#ifndef WEFT_PASSES_NORMALIZE_NORMALIZE_H
#define WEFT_PASSES_NORMALIZE_NORMALIZE_H

#include "ir/results.h"
#include "passes/analysis/band.h"
#include "passes/pass.h"

/* True if `a >= 0` is proved to hold whenever `at` runs. */
static inline bool is_nonnegative(const Op *at, Aff a) {
    return aff_is_const(a) ? a.constant >= 0 : facts_prove(facts_at(at), a);
}
static inline bool is_at_most(const Op *at, Aff a, Aff b) {
    return is_nonnegative(at, aff_sub(b, a));
}
static inline Range range_at(const Op *at, Aff a) { return facts_range(facts_at(at), a); }
static inline AffList prune_extremum(const Op *at, OpKind kind, AffList affs) {
    return affs.count > 1 ? facts_prune(facts_at(at), kind, affs) : affs;
}

typedef LIST(const Use *) UseList;

/* ops.c */

/* True if the op carries a `weft.*` attribute: someone has plans for it as it stands. */
bool is_reserved(const Op *op);
/* True if the op touches no memory and cannot fault, given its operands' types and constants. */
bool is_speculatable(const Op *op);
/* True if one of the op's maps divides by something other than a positive constant. */
bool has_unsafe_division(const Op *op);
/* True for an affine.for of step 1, with no iter_args and no plan. */
bool is_simple_loop(const Op *op);
/* True if the allocas of the block end with it, so that a loop round it does not pile them up. */
bool releases_allocas(const Block *block);
bool op_is_used(const Op *op);
bool has_only_scalar_results(const Op *op);
static inline int width_of(const Type *type) { return type->kind == TYPE_INDEX ? 64 : type->width; }
/* Every op inside `root`, parents first: a list to rewrite from. Erased ops stay in it. */
OpList all_ops(const Op *root);
/* False once the op, or one around it, has been erased. */
bool is_live(const Op *op);
/* Gives `to` the attributes of `from` that are not part of its definition. */
void copy_annotations(const Op *from, Op *to);
/* The earliest point at which the value can be used. */
Builder builder_at_definition(const Value *value);
/* An index, cast to an integer type if that is another. */
Value *build_as(Builder *b, Value *index, const Type *type);
/* The scalar of a constant, or of a vector constant with equal lanes; else NULL. */
const Attr *uniform_constant(const Value *value);
bool affs_are_valid(AffList affs);
/* A list whose minimum (OP_AFFINE_MIN) or maximum is `a`, looking into affine.min and max. */
AffList spread_extremum(Context *ctx, OpKind kind, Aff a);

/* Simplifies the function if a pass has changed it; returns `changed`. */
bool tidy_up(const Job *job, Op *func, bool changed);

/* A load or store of a scalar, or of a box of elements. Only a row has a mask. */
typedef struct {
    Value *memref;
    AffList subscripts; /* of the first lane */
    IntList dims;     /* for each axis of a vector: that of the memref, or < 0 if it is broadcast */
    uint64_t clipped; /* bit i: along axis i, lanes past the memref's end are off */
    Value *data;      /* what is loaded or stored */
    Value *mask;      /* or NULL */
    bool writes;
} LaneAccess;
static inline bool is_clipped_along(const LaneAccess *access, int axis) {
    return access->clipped >> axis & 1;
}
bool read_box_access(const Op *op, LaneAccess *access);
/* The same, but only of a scalar or of a row. */
bool read_access(const Op *op, LaneAccess *access);

/* same_work.c: true if the two blocks do the same, where `iv` of the second stands for `meaning` in
 * terms of the first. If `iv` is NULL, masks are ignored instead. */
bool do_same_work(const Block *first, const Block *second, const Value *iv, Aff meaning);

/* True if the later ops of a loop do what the first would with a counter `distance` further on. */
bool repeats_work(const Op *loop, OpList first, OpList later, int64_t distance);

/* The same for two stores, with all that their values come from. Neither may read the array that it
 * writes, but for its own element. Adds to `loads` those that the first needs. */
bool repeats_store(const Op *loop, const Op *first, const Op *later, int64_t distance, Map *loads);

/* unjam.c: cuts a loop whose copies are mixed together down to one copy, if it can. */
bool unjam(Op *loop);

/* reroll.c: how many iterations of a finer loop the body is; and cutting it down to one. */
int count_copies(const Op *loop);
void keep_first_copy(Op *loop, int copies);

/* carried.c: replaces a `for` or an `if` by one that carries and yields less, if it can. */
bool remove_carried(Op *op);

/* raise.c: raises what is inside `root`. */
bool raise_within(Op *root);

/* untile.c: true if the loop does nothing but count the tiles of a loop inside it. */
bool is_tile_loop(Op *loop);

/* views.c */

/* One list of a subview, reinterpret_cast or expand_shape, with constants and operands merged. */
AffList view_offsets(const Op *view);
AffList view_sizes(const Op *view);
AffList view_strides(const Op *view);
/* Sets all three on a subview or reinterpret_cast, computing operands just before it. */
void view_set_slice(Op *view, AffList offsets, AffList sizes, AffList strides);
/* A trusted memref.reinterpret_cast, of a type that states what is constant. */
Value *build_reinterpretation(Builder *b, Value *source, Aff offset, AffList sizes,
                              AffList strides);
/* The constant, or DYNAMIC. */
static inline int64_t static_part(Aff a) { return aff_is_const(a) ? a.constant : DYNAMIC; }
/* For each axis of a subview's or transpose's result, the axis of the source. */
IntList view_source_axes(const Op *view);
/* True if a memref.cast between these types only forgets, and so cannot fault. */
bool cast_only_forgets(const Type *from, const Type *to);
/* Gives a memref a more static type; its users get it through such a cast. */
void refine_type(Value *memref, const Type *type);
/* Marks each reinterpret_cast that is not checked, so that none comes to be when its buffer is
 * revealed. */
void trust_reinterpretations(const Op *root);
/* True for a reinterpret_cast of a buffer whose size its function knows. Moved to another function,
 * it would lose its check. */
bool is_checked_reinterpretation(const Op *op);
/* True if only a negative size could make this reinterpret_cast fault. */
bool is_plain_reinterpretation(const Op *op);
/* The value before any such casts. */
Value *strip_casts(Value *memref);
/* Expressions that are all >= 0 only if the subview lies inside a source of these sizes. */
AffList subview_conditions(const Op *subview, AffList source_sizes);
/* The sizes of a ranked memref, as values that can be used wherever it can. */
AffList memref_sizes(Value *memref);

/* The rules of `simplify`. Each returns whether it changed, replaced or erased the op, and puts any
 * new ops just before it. */
bool fold_arithmetic(Op *op);
bool fold_control(Op *op);
bool fold_shapes(Op *op);
/* dead.c: erases what has no effect, and cannot fault. */
bool erase_dead_code(const Job *job, Op *func);

#endif
