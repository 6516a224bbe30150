/* passes/prepare/privatize_rows.c: give each iteration its own copy of a scratch row.
 *
 *   affine.for %q = 0 to %m {                    affine.for %q = 0 to %m {
 *     affine.for %p { S[%p] = ... }                %T = memref.alloca(%n)
 *     affine.for %p { use(S[%p]) }         =>      the same, with %T for %S
 *   }                                              affine.if (%q == %m - 1) { S[:] = T[:] }
 *
 * The loops around then carry nothing through the row, and can join a contraction inside. Legal
 * when the first inner loop writes each element before it reads it, and covers all later accesses.
 */
#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

enum { ROWS_PER_BLOCK = 192, LONGEST_ROW = 1 << 14 };

/* The outer loops, all of which ignore the row, and the inner loop that starts it afresh. */
typedef struct {
    OpList outer;
    Op *filler;
    Value *row;
    Aff length;
} Scratch;

static bool runs_from_zero(const Op *loop) {
    Bounds bounds = loop_bounds(loop);
    return affs_equal(bounds.lower, AT(aff_const(0))) && bounds.upper.count == 1 &&
           aff_is_known_on_entry(bounds.upper.at[0]) &&
           facts_trip_count(facts_in(loop->block), bounds).min > 0;
}

static bool stays_in_filled_part(const Scratch *s, const Access *access) {
    if (access->memref != s->row)
        return memref_alias(access->memref, s->row) == ALIAS_NONE;
    if (!is_unchecked_access(access->op) || !access->is_affine)
        return false;
    Aff at = access->subscripts.at[0];
    Facts facts = facts_in(access->op->block);
    return op_contains(s->filler, access->op)
               ? aff_as_value(at) == loop_iv(s->filler)
               : facts_prove(facts, at) && facts_prove(facts, aff_not(aff_sub(at, s->length)));
}

static bool match_scratch(Op *root, Scratch *s) {
    s->outer = band_at(root);
    s->filler = s->outer.count ? op_body(LIST_LAST(s->outer))->first : NULL;
    if (!is_band_loop(s->filler) || !contains_loop(s->filler) || !runs_from_zero(s->filler) ||
        has_plan(root) || (op_effects(root) & EFFECTS))
        return false;
    const Op *store = op_body(s->filler)->first;
    if (store->kind != OP_AFFINE_STORE || access_memref(store)->type->rank != 1)
        return false;
    s->row = access_memref(store);
    s->length = loop_bounds(s->filler).upper.at[0];
    for (int i = 0; i < s->outer.count; i++)
        if (!runs_from_zero(s->outer.at[i]))
            return false;
    AccessList all = collect_accesses(root);
    for (int i = 0; i < all.count; i++)
        if (!stays_in_filled_part(s, &all.at[i]))
            return false;
    return !value_is_inside(s->row, root);
}

static void privatize(const Scratch *s) {
    Op *loop = LIST_LAST(s->outer);
    Builder b = builder_before(s->filler);
    Value *own = build_scratch(&b, s->row->type->element, AT(s->length));
    own->name = s->row->name;
    WALK(op, loop)
        if (access_memref(op) == s->row)
            redirect_access(op, own, op_affs(op));
    AffList is_last = {0};
    for (int i = 0; i < s->outer.count; i++) {
        Aff end = loop_bounds(s->outer.at[i]).upper.at[0];
        LIST_PUSH(b.ctx, is_last, aff_plus(aff_sub(aff_var(loop_iv(s->outer.at[i])), end), 1));
    }
    b = builder_in(op_body(loop));
    BUILD_FOR(&b, p, s->length) {
        Builder last = builder_in(op_body(build_if(&b, is_last, NO_TYPES, false)));
        build_store(&last, build_load(&last, own, AT(p)), s->row, AT(p));
    }
    /* `distribute` will keep a row for each iteration, so give it only a block of them. */
    if (facts_trip_count(facts_in(loop->block), loop_bounds(loop)).max > ROWS_PER_BLOCK)
        tile_loop(loop, INTS(ROWS_PER_BLOCK));
}

/* A block of rows of any length could be more than memory holds, so long ones stay as written. */
static bool privatize_if_short(Op *root) {
    Scratch scratch;
    if (!match_scratch(root, &scratch))
        return false;
    Facts facts = facts_in(root->block);
    AffList is_short = facts_unproved(facts, AT(aff_sub(aff_const(LONGEST_ROW), scratch.length)));
    int64_t largest = scratch.row->type->shape[0];
    if (facts_refute(facts, is_short))
        return false;
    if (is_short.count) {
        Builder b = builder_before(root);
        Op *choice = build_if(&b, is_short, NO_TYPES, largest == DYNAMIC || largest > LONGEST_ROW);
        if (op_block(choice, 1)) {
            builder_enter(&b, op_block(choice, 1));
            build_clone(&b, root, &(Map){0});
        }
        op_move_before(root, op_body(choice)->last);
    }
    privatize(&scratch);
    return true;
}

bool pass_privatize_rows(const Job *job, Op *func) {
    (void)job;
    bool changed = false;
    FOR_EACH_OP(op, op_body(func))
        changed |= privatize_if_short(op);
    return changed;
}
