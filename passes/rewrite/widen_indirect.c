/* passes/rewrite/widen_indirect.c: the vector form of an access that is checked as it runs.
 *
 *                                                 memref.load %T[%r, %j] {weft.checked}
 *   memref.load %T[%r, %j] {weft.checked}   =>    memref.load %T[%r, %j + 7] {weft.checked}
 *                                                 vector.maskedload %T[%r, %j], %all
 *
 * Scalar probes do the checking, so that a fault names the user's own subscripts. Lanes that move
 * evenly are in bounds if the first and the last are; others are compared, and one that fails is
 * probed. */
#include "passes/analysis/indirect.h"
#include "passes/rewrite/lanes.h"

enum { ALL_LANES = -1 };

/* The value that `term` stands for, unless it is one that an affine op could take. */
static Value *data_in(const AffTerm *term) {
    return term->value && !value_is_affine_dim(term->value) ? term->value : NULL;
}

static Value *build_plus(Builder *b, Value *sum, int64_t coeff, Value *term) {
    term = build_binary(b, OP_MULI, term, build_int(b, term->type, coeff));
    return build_binary(b, OP_ADDI, sum, term);
}

/* A subscript in the given lane, which must be steady; or as a vector, in ALL_LANES. */
static Value *build_subscript(const Lanes *lanes, Builder *b, Aff subscript, int64_t lane) {
    Aff regular = subscript;
    for (int i = 0; i < subscript.count; i++)
        if (data_in(&subscript.terms[i]))
            regular = aff_replace(regular, subscript.terms[i].value, aff_const(0));
    int64_t step = aff_coeff(regular, loop_iv(lanes->loop));
    regular = affs_mapped(b->ctx, AT(regular), lanes->values).at[0];
    Value *sum = build_index(b, aff_plus(regular, step * max64(lane, 0)));
    if (lane == ALL_LANES) {
        Value *ramp = build_ramp(lanes, b, sum->type, step);
        sum = build_binary(b, OP_ADDI, build_splat(lanes, b, sum), ramp);
    }
    for (int i = 0; i < subscript.count; i++) {
        Value *data = data_in(&subscript.terms[i]);
        if (data)
            sum = build_plus(b, sum, subscript.terms[i].coeff,
                             lane == ALL_LANES ? widen_value(lanes, b, data)
                                               : value_mapped(lanes->values, data));
    }
    return sum;
}

/* The memref, then its subscripts. */
static ValueList build_place(const Lanes *lanes, Builder *b, const Op *op, int64_t lane) {
    AffList subscripts = indirect_subscripts(op);
    ValueList place = {0};
    LIST_PUSH(b->ctx, place, access_memref(op));
    for (int i = 0; i < subscripts.count; i++)
        LIST_PUSH(b->ctx, place, build_subscript(lanes, b, subscripts.at[i], lane));
    return place;
}

static void build_probe(Builder *b, ValueList place) {
    Op *probe = build_op(b, OP_MEMREF_LOAD, place, TYPES(place.at[0]->type->element));
    op_set_attr(probe, ATTR_CHECKED, attr_unit(b->ctx));
}

static void check_each_lane(const Lanes *lanes, Builder *b, const Op *op) {
    ValueList place = build_place(lanes, b, op, ALL_LANES);
    Value *outside = NULL;
    for (int i = 1; i < place.count; i++) {
        Value *size = build_index(b, build_dim(b, place.at[0], i - 1));
        Value *own = build_cmpi(b, CMPI_UGE, place.at[i], build_splat(lanes, b, size));
        outside = outside ? build_binary(b, OP_ORI, outside, own) : own;
    }
    outside = build_both(b, lanes->mask, outside);
    Builder cold =
        builder_in(op_body(build_scf_if(b, build_across(b, OP_ORI, outside), NO_TYPES, false)));
    Value *numbers = build_ramp(lanes, &cold, type_index(b->ctx), 1);
    numbers = build_select(&cold, outside, numbers, build_int(&cold, numbers->type, 0));
    Value *lane = build_across(&cold, OP_MAXUI, numbers);
    for (int i = 1; i < place.count; i++) {
        place.at[i] = build_value(&cold, OP_VECTOR_EXTRACT, VALUES(place.at[i], lane), lane->type);
        op_set_attr(place.at[i]->op, "static_position", attr_ints(b->ctx, 64, INTS(DYNAMIC)));
    }
    cold.loc = b->loc;
    build_probe(&cold, place);
}

static void check(const Lanes *lanes, Builder *b, const Op *op, int64_t stride) {
    int64_t live = !lanes->mask || lanes->reaches_back ? lanes->width : lanes->live;
    if (!live || stride == DYNAMIC) {
        check_each_lane(lanes, b, op);
        return;
    }
    build_probe(b, build_place(lanes, b, op, 0));
    build_probe(b, build_place(lanes, b, op, live - 1));
}

/* Each lane's distance from the array's first element; in 32 bits if they do, to fill a gather. */
static Value *build_positions(const Lanes *lanes, Builder *b, ValueList place) {
    const Type *array = place.at[0]->type;
    int64_t count = type_element_count(array);
    bool is_small = type_has_identity_layout(array) && count >= 0 && count <= INT32_MAX;
    const Type *type = lanes_type(lanes, is_small ? type_int(b->ctx, 32) : type_index(b->ctx));
    Value *sum = build_int(b, type, 0);
    for (int i = 1; i < place.count; i++) {
        Value *factors[] = {place.at[i],
                            build_splat(lanes, b, build_stride(b, place.at[0], i - 1))};
        for (int j = 0; is_small && j < COUNT_OF(factors); j++)
            factors[j] = build_value(b, OP_INDEX_CAST, VALUES(factors[j]), type);
        sum = build_binary(b, OP_ADDI, sum, build_binary(b, OP_MULI, factors[0], factors[1]));
    }
    return sum;
}

Op *widen_indirect(const Lanes *lanes, Builder *b, const Op *op) {
    int64_t stride = indirect_stride(op, lanes->loop);
    if (op_attr(op, ATTR_CHECKED))
        check(lanes, b, op, stride);
    ValueList place = build_place(lanes, b, op, stride == DYNAMIC ? ALL_LANES : 0);
    Value *offsets = stride == DYNAMIC ? build_positions(lanes, b, place)
                     : stride == 1     ? NULL
                                       : build_ramp(lanes, b, type_index(b->ctx), stride);
    for (int i = 1; stride == DYNAMIC && i < place.count; i++)
        place.at[i] = build_index(b, aff_const(0));
    if (op_has(op, WRITES))
        return build_masked(lanes, b, op, place, offsets, widen_value(lanes, b, op_operand(op, 0)));
    /* A lane that has run already may since have overwritten its subscript. */
    Lanes read = *lanes;
    read.mask = lanes->reaches_back && stride != DYNAMIC ? NULL : lanes->mask;
    return build_masked(&read, b, op, place, offsets, NULL);
}
