/* passes/rewrite/promote.c: hold an element in a register for the length of a loop.
 *
 *   affine.for %k = 0 to 64 {         %init = affine.load %C[%i]
 *     %c = affine.load %C[%i]         %sum = affine.for %k = 0 to 64 iter_args(%c = %init) {
 *     %s = arith.addf %c, %x    =>      %s = arith.addf %c, %x
 *     affine.store %s, %C[%i]           affine.yield %s
 *   }                                 }
 *                                     affine.store %sum, %C[%i]
 *
 * Legal when the subscripts ignore the loop and nothing else in it can touch that element. The new
 * load and store run only if the loop would have touched it. The additions keep their order, so
 * the result keeps its bits. */
#include "passes/analysis/access.h"
#include "passes/rewrite/edit.h"

typedef struct {
    const Access *element;
    Variable variable;
} Promotion;

static bool is_fixed_in(AffList affs, const Op *loop) {
    ValueList values = {0};
    for (int i = 0; i < affs.count; i++)
        aff_collect_values(affs.at[i], &values);
    for (int i = 0; i < values.count; i++)
        if (value_is_inside(values.at[i], loop))
            return false;
    return true;
}

/* Conditions that hold exactly when the loop reaches the access; false if there are none. */
static bool reach_conditions(const Access *access, const Op *loop, AffList *conditions) {
    *conditions = (AffList){0};
    for (const Op *op = access->op; op != loop; op = op_parent(op)) {
        const Op *parent = op_parent(op);
        AffList own = parent->kind == OP_AFFINE_FOR ? bounds_nonempty(op->ctx, loop_bounds(parent))
                                                    : block_constraints(op->block);
        if (!own.count)
            return false;
        own = facts_unproved(facts_in(parent->block), own);
        if (!is_fixed_in(own, loop))
            return false;
        LIST_APPEND(op->ctx, *conditions, own);
    }
    return true;
}

/* A buffer of one element that no other thread can see may be touched at any time. */
static bool is_private_cell(const Access *access, const Op *loop) {
    const Op *alloca = access->memref->op;
    if (!value_is(access->memref, OP_MEMREF_ALLOCA) || access->subscripts.count)
        return false;
    for (const Op *op = loop; op->block != alloca->block; op = op_parent(op))
        if (op_attr(op_parent(op), PLAN_PARALLEL) || op_parent(op)->kind == OP_AFFINE_PARALLEL)
            return false;
    return true;
}

/* Fills in the promotion and the conditions under which the loop touches the element. */
static bool can_promote(Promotion *p, AccessList all, const Op *loop, AffList *when) {
    const Access *element = p->element;
    if (!element->is_affine || !type_is_arith_scalar(element->memref->type->element) ||
        value_is_inside(element->memref, loop) || !is_fixed_in(element->subscripts, loop))
        return false;
    bool is_known = is_private_cell(element, loop) || is_stored_before(element, loop),
         is_alone = true;
    *when = (AffList){0};
    for (const Access *other = all.at; other < all.at + all.count; other++) {
        if (!same_element(element, other)) {
            if (!is_other_element(element, other))
                return false;
            continue;
        }
        if (op_attr(other->op, ATTR_CHECKED) || !variable_add(&p->variable, other->op, loop->block))
            return false;
        AffList own;
        bool is_exact = reach_conditions(other, loop, &own);
        if (is_exact && !is_known && (other == element || !own.count))
            *when = own;
        is_known |= is_exact && !own.count;
        is_alone &= is_exact && other->op->block == element->op->block;
    }
    if (is_known)
        *when = (AffList){0};
    return is_known || is_alone;
}

/* Promotes one element; returns the loop that takes this one's place, or NULL if there was none. */
static Op *promote_one(Op *loop) {
    AccessList all = collect_accesses(loop);
    for (const Access *store = all.at; store < all.at + all.count; store++) {
        Promotion p = {.element = store};
        AffList when;
        if (!store->is_write || !can_promote(&p, all, loop, &when))
            continue;
        Builder b = builder_before(loop);
        b.loc = store->op->loc;
        const Attr *unused = attr_zero(store->memref->type->element);
        Value *first = build_load_if(&b, when, store->memref, store->subscripts, unused);
        Value *last = variable_carry(&p.variable, loop, first);
        b.before = last->op->next;
        if (when.count)
            builder_enter(&b, op_body(build_if(&b, when, NO_TYPES, false)));
        build_store(&b, last, store->memref, store->subscripts);
        return last->op;
    }
    return NULL;
}

/* Outer loops go first, so that an element leaves all the loops that it can in one step. */
static bool promote_in(const Op *parent) {
    enum { MOST_PROMOTIONS = 32 };
    bool changed = false;
    for (int r = 0; r < parent->region_count; r++) {
        for (Op *op = op_block(parent, r) ? op_block(parent, r)->first : NULL; op; op = op->next) {
            bool is_open = op->kind == OP_AFFINE_FOR && !op_attr(op, PLAN_PARALLEL) &&
                           !(op_effects(op) & EFFECTS);
            Op *promoted;
            for (int i = 0; is_open && i < MOST_PROMOTIONS && (promoted = promote_one(op)); i++) {
                op = promoted;
                changed = true;
            }
            changed |= promote_in(op);
        }
    }
    return changed;
}

bool pass_promote(const Job *job, Op *func) {
    (void)job;
    return promote_in(func);
}
