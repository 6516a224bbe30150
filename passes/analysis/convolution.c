/* passes/analysis/convolution.c: gives each loop a role, by which of the three arrays it indexes.
 */
#include "passes/analysis/convolution.h"
#include "passes/analysis/band.h"
#include "passes/analysis/reduction.h"
#include "passes/pass.h"

static bool indexes(const Access *access, const Op *loop) {
    return affs_use(access->subscripts, loop_iv(loop));
}

/* The two loads whose product the store adds to its element, if that is all that the block does. */
static bool match_product(const Block *body, AccessList all, Convolution *conv) {
    const Access *store = &LIST_LAST(all);
    const Op *product = NULL;
    for (const Access *a = all.at; a < store; a++) {
        Reduction sum = match_memory_reduction(a, store);
        if (!sum.may_reorder || sum.steps.count != 1)
            continue;
        const Op *step = sum.steps.at[0];
        product =
            step->kind == OP_ADDF ? op_operand(step, op_operand(step, 0)->op == a->op)->op : step;
        product =
            product && product->kind == (step->kind == OP_ADDF ? OP_MULF : OP_FMA) ? product : NULL;
    }
    int found = 0;
    for (const Access *a = all.at; product && a < store; a++)
        if (a->op == op_operand(product, 0)->op || a->op == op_operand(product, 1)->op)
            *(found++ ? &conv->weights : &conv->image) = *a;
    conv->output = *store;
    for (const Access *a = all.at; a <= store; a++)
        if (!a->is_affine || op_attr(a->op, ATTR_CHECKED) || a->op->block != body)
            return false;
    return found == 2 && !(op_effects(body->region->op) & (MAY_FAULT | EFFECTS)) &&
           memref_alias(conv->image.memref, store->memref) == ALIAS_NONE &&
           memref_alias(conv->weights.memref, store->memref) == ALIAS_NONE;
}

/* The loop that shares a subscript of the image with this one, step for step, or NULL. */
static Op *sliding_partner(const Convolution *conv, OpList band, const Op *loop) {
    AffList subscripts = conv->image.subscripts;
    for (int i = 0; i < subscripts.count; i++)
        for (int j = 0; aff_coeff(subscripts.at[i], loop_iv(loop)) == 1 && j < band.count; j++)
            if (band.at[j] != loop && aff_coeff(subscripts.at[i], loop_iv(band.at[j])) == 1)
                return band.at[j];
    return NULL;
}

static bool assign(Convolution *conv, ConvRole role, Op *loop) {
    bool is_free = !conv->loops[role];
    conv->loops[role] = loop;
    return is_free;
}

static bool assign_role(Convolution *conv, OpList band, Op *loop) {
    bool in_image = indexes(&conv->image, loop), in_weights = indexes(&conv->weights, loop);
    Op *partner = sliding_partner(conv, band, loop);
    if (!indexes(&conv->output, loop))
        return in_image && in_weights && (partner || assign(conv, CONV_CHANNEL, loop));
    if (in_image == in_weights)
        return false;
    if (!partner)
        return assign(conv, in_image ? CONV_BATCH : CONV_FILTER, loop);
    bool is_first = !conv->loops[CONV_ROW];
    return !indexes(&conv->output, partner) &&
           assign(conv, is_first ? CONV_ROW : CONV_COLUMN, loop) &&
           assign(conv, is_first ? CONV_WINDOW_ROW : CONV_WINDOW_COLUMN, partner);
}

/* True if they see a row and its window only through their sum, and likewise a column. */
static bool depend_on_position(const Convolution *conv, AffList affs) {
    for (int i = 0; i < affs.count; i++) {
        for (int axis = 0; axis < 2; axis++) {
            const Value *at = loop_iv(conv->loops[CONV_ROW + axis]);
            const Value *offset = loop_iv(conv->loops[CONV_WINDOW_ROW + axis]);
            if (!aff_is_linear_in(affs.at[i], at) || !aff_is_linear_in(affs.at[i], offset) ||
                aff_coeff(affs.at[i], at) != aff_coeff(affs.at[i], offset))
                return false;
        }
    }
    return true;
}

static bool writes_distinct_elements(const Convolution *conv, OpList band) {
    for (int i = 0; i < conv->output.subscripts.count; i++) {
        int movers = 0;
        for (int j = 0; j < band.count; j++) {
            if (!aff_is_linear_in(conv->output.subscripts.at[i], loop_iv(band.at[j])))
                return false;
            movers += aff_uses(conv->output.subscripts.at[i], loop_iv(band.at[j]));
        }
        if (movers > 1)
            return false;
    }
    return true;
}

static bool assign_roles(Convolution *conv, OpList band) {
    for (int role = 0; role < CONV_ROLES; role++)
        conv->loops[role] = NULL;
    for (int i = 0; i < band.count; i++) {
        Bounds bounds = loop_bounds(band.at[i]);
        if (bounds.lower.count != 1 || bounds.upper.count != 1 || !aff_is(bounds.lower.at[0], 0) ||
            aff_uses_any(bounds.upper.at[0], band_ivs(band)) ||
            !assign_role(conv, band, band.at[i]))
            return false;
    }
    for (int role = CONV_ROW; role < CONV_ROLES; role++)
        if (!conv->loops[role])
            return false;
    return band.count == CONV_ROLES - !conv->loops[CONV_BATCH] &&
           conv->loops[CONV_WINDOW_ROW] != conv->loops[CONV_WINDOW_COLUMN] &&
           depend_on_position(conv, conv->image.subscripts) &&
           depend_on_position(conv, conv->in_image) &&
           !affs_use(conv->in_image, loop_iv(conv->loops[CONV_FILTER])) &&
           !affs_use(conv->in_image, loop_iv(conv->loops[CONV_CHANNEL])) &&
           writes_distinct_elements(conv, band);
}

bool match_convolution(OpList band, Convolution *conv) {
    *conv = (Convolution){0};
    if (!band_is_innermost(band) || band.count < CONV_ROLES - 1 || band.count > CONV_ROLES)
        return false;
    const Block *body = op_body(LIST_LAST(band));
    const Op *test = only_op(body);
    if (test && test->kind == OP_AFFINE_IF && !op_block(test, 1)) {
        conv->in_image = if_conditions(test);
        body = op_body(test);
    }
    AccessList all = collect_accesses(band.at[0]);
    if (all.count != 4 || !match_product(body, all, conv))
        return false;
    if (assign_roles(conv, band))
        return true;
    Access first = conv->image;
    conv->image = conv->weights;
    conv->weights = first;
    return assign_roles(conv, band);
}
