/* passes/prepare/dot_words.c: gather the narrow operands of a contraction into 32-bit
 * words, so that one instruction multiplies and adds two or four neighbours.
 *
 *                                        A2[%i, %p] = A[%i, 2 * %p] | A[%i, 2 * %p + 1] << 16
 *   affine.for %k = 0 to K {             B2[%p, %j] = B[2 * %p, %j] | B[2 * %p + 1, %j] << 16
 *     C[%i, %j] +=                  =>   affine.for %p = 0 to K ceildiv 2 {
 *       ext(A[%i, %k]) * ext(B[%k, %j])    C[%i, %j] += weft.dot_i16(A2[%i, %p], B2[%p, %j], 0)
 *
 * What is left is an ordinary contraction, for the planner. Legal when the nest writes neither
 * operand: sums of i32 are exact in any order, and a last word is filled with zeros.
 *
 * The instructions for bf16 flush denormals, and so need --fp=fast.
 *
 * An instruction for four bytes wants A signed, or unsigned. If A is not, its top bits are flipped,
 * which moves it by 128, and what that adds to each sum is first taken from C. */
#include "passes/plan/model.h"
#include "passes/prepare/box.h"

enum { SHORTEST_SUM = 8, REUSE_THAT_REPAYS_A_COPY = 8, BYTE_BIAS = 128 };

typedef struct {
    const Access *load;
    OpKind extension;
    AffList origin, sizes; /* of the box that the nest reads */
    int axis;              /* the one that the summed loop moves along */
    Value *words;
} Factor;

typedef struct {
    OpList band;
    AccessList accesses;
    const Access *store;
    Op *product, *summed;
    Factor factors[2];
    OpKind dot;
    int fields; /* in a word */
    bool is_biased;
} Contraction;

/* Each loop may move one subscript, upwards. The nest then reads every corner of the box. */
static bool measure_box(const Contraction *c, Factor *f) {
    Context *ctx = c->product->ctx;
    LIST_APPEND(ctx, f->origin, f->load->subscripts);
    for (int axis = 0; axis < f->origin.count; axis++)
        LIST_PUSH(ctx, f->sizes, aff_const(1));
    for (int i = 0; i < c->band.count; i++) {
        const Value *iv = loop_iv(c->band.at[i]);
        for (int axis = 0, moved = 0; axis < f->origin.count; axis++) {
            int64_t coeff = aff_coeff(f->origin.at[axis], iv);
            if (!aff_is_linear_in(f->origin.at[axis], iv) || coeff < 0 || (coeff && moved++))
                return false;
            f->origin.at[axis] = aff_replace(f->origin.at[axis], iv, aff_const(0));
            f->sizes.at[axis] = aff_add(f->sizes.at[axis],
                                        aff_scale(aff_plus(extent_of(c->band.at[i]), -1), coeff));
        }
    }
    return true;
}

static bool is_reused(const Job *job, const Contraction *c, const Factor *f) {
    double reuse = 1;
    for (int i = 0; i < c->band.count; i++)
        if (!affs_use(f->load->subscripts, loop_iv(c->band.at[i])))
            reuse *= (double)guess_extent(c->band.at[i], c->accesses);
    return reuse >= REUSE_THAT_REPAYS_A_COPY || job->tiny_tiles;
}

static bool match_factor(const Job *job, const Contraction *c, const Value *wide, Factor *f) {
    if (!value_is(wide, OP_EXTSI) && !value_is(wide, OP_EXTUI) && !value_is(wide, OP_EXTF))
        return false;
    const Value *narrow = op_operand(wide->op, 0);
    f->extension = wide->op->kind;
    for (int i = 0; i < c->accesses.count; i++)
        if (c->accesses.at[i].op == narrow->op)
            f->load = &c->accesses.at[i];
    bool fits = f->extension == OP_EXTF ? narrow->type->kind == TYPE_BF16
                                        : narrow->type->width == 8 || (narrow->type->width == 16 &&
                                                                       f->extension == OP_EXTSI);
    return fits && f->load && is_plain_access(c->band, f->load) &&
           !op_may_write(c->band.at[0], f->load->memref, false) && measure_box(c, f) &&
           is_reused(job, c, f);
}

static Aff box_subscript(const Factor *f, int axis) {
    return aff_sub(f->load->subscripts.at[axis], f->origin.at[axis]);
}

/* The axis that the loop alone moves along, one element at a time; NO_AXIS if there is none. */
static int axis_of(const Factor *f, const Op *loop) {
    for (int axis = 0; axis < f->origin.count; axis++)
        if (aff_as_value(box_subscript(f, axis)) == loop_iv(loop))
            return axis;
    return NO_AXIS;
}

static bool choose_summed_loop(const Job *job, Contraction *c) {
    int64_t longest = job->tiny_tiles ? 1 : SHORTEST_SUM;
    for (int i = 0; i < c->band.count; i++) {
        Op *loop = c->band.at[i];
        int64_t extent = guess_extent(loop, c->accesses);
        int axes[] = {axis_of(&c->factors[0], loop), axis_of(&c->factors[1], loop)};
        if (extent < longest || axes[0] == NO_AXIS || axes[1] == NO_AXIS ||
            affs_use(c->store->subscripts, loop_iv(loop)))
            continue;
        longest = extent;
        c->summed = loop;
        c->factors[0].axis = axes[0];
        c->factors[1].axis = axes[1];
    }
    return c->summed != NULL;
}

/* Finds the op that multiplies, and returns what the product is added to; NULL if there is none. */
static const Value *match_product(const Job *job, Contraction *c, const Value *sum) {
    if (value_is(sum, OP_FMA) && sum->type->kind == TYPE_F32 && job->fp == FP_FAST &&
        op_fastmath(sum->op) & FASTMATH_REASSOC) {
        c->product = sum->op;
        return op_operand(sum->op, 2);
    }
    if (!value_is(sum, OP_ADDI) || sum->type != type_int(job->ctx, 32))
        return NULL;
    int side = value_is(op_operand(sum->op, 1), OP_MULI);
    c->product = op_operand(sum->op, side)->op;
    return c->product && c->product->kind == OP_MULI ? op_operand(sum->op, !side) : NULL;
}

/* The body must be just the three loads, the two extensions, the product, the sum and the store. */
static bool match(const Job *job, Contraction *c) {
    if (!band_is_innermost(c->band) || has_plan(c->band.at[0]) || !is_box(c->band) ||
        op_effects(c->band.at[0]) != (READS | WRITES))
        return false;
    c->accesses = collect_accesses(c->band.at[0]);
    if (c->accesses.count != 4 || (c->store = &c->accesses.at[3])->op->kind != OP_AFFINE_STORE ||
        !is_plain_access(c->band, c->store))
        return false;
    const Value *old = match_product(job, c, op_operand(c->store->op, 0));
    bool accumulates = false;
    for (int i = 0; old && i < 3; i++)
        accumulates |=
            c->accesses.at[i].op == old->op && same_element(&c->accesses.at[i], c->store);
    return accumulates && match_factor(job, c, op_operand(c->product, 0), &c->factors[0]) &&
           match_factor(job, c, op_operand(c->product, 1), &c->factors[1]) &&
           choose_summed_loop(job, c);
}

/* Four bytes go into a word if the CPU can use that, with an unsigned factor first. */
static bool choose_instruction(const Target *target, Contraction *c) {
    if (c->factors[1].extension == OP_EXTUI) {
        Factor first = c->factors[0];
        c->factors[0] = c->factors[1];
        c->factors[1] = first;
    }
    OpKind for_bytes = target_has_dot(target, OP_DOT_I8) ? OP_DOT_I8 : OP_DOT_U8_I8;
    bool takes_bytes = target_has_dot(target, for_bytes) && c->factors[1].extension == OP_EXTSI;
    for (int i = 0; i < 2; i++)
        takes_bytes &= c->factors[i].load->memref->type->element->width == 8;
    c->dot = takes_bytes ? for_bytes : c->product->kind == OP_FMA ? OP_DOT_BF16 : OP_DOT_I16;
    c->fields = takes_bytes ? 4 : 2;
    c->is_biased = takes_bytes && (c->factors[0].extension == OP_EXTSI) != (c->dot == OP_DOT_I8);
    return target_has_dot(target, c->dot);
}

static AffList with_entry(Context *ctx, AffList list, int index, Aff entry) {
    AffList copy = {0};
    LIST_APPEND(ctx, copy, list);
    copy.at[index] = entry;
    return copy;
}

static AffList word_counts(const Contraction *c, const Factor *f) {
    return with_entry(c->product->ctx, f->sizes, f->axis,
                      aff_ceildiv(f->sizes.at[f->axis], c->fields));
}

static Value *build_words(Builder *b, const Contraction *c, AffList sizes) {
    return build_box_buffer(b, c->product->results->type, sizes, "words");
}

static Value *build_field(Builder *b, const Contraction *c, const Factor *f, Value *element,
                          int field) {
    const Type *i32 = type_int(b->ctx, 32);
    int width = 32 / c->fields;
    if (f->extension == OP_EXTF)
        element = build_value(b, OP_BITCAST, VALUES(element), type_int(b->ctx, width));
    bool fills_field = element->type->width == width;
    Value *wide = build_value(b, fills_field ? OP_EXTUI : f->extension, VALUES(element), i32);
    if (field)
        return build_binary(b, OP_SHLI, wide, build_int(b, i32, field * width));
    return wide->op->kind == OP_EXTUI ? wide
                                      : build_binary(b, OP_ANDI, wide, build_int(b, i32, 0xffff));
}

static Value *build_biases(Builder *b) {
    return build_int(b, type_int(b->ctx, 32), BYTE_BIAS * INT64_C(0x01010101));
}

/* Fills the whole words, or else the last one, which the summed loop ends inside. */
static void fill_words(Builder b, const Contraction *c, const Factor *f, bool whole) {
    Aff length = f->sizes.at[f->axis], wholes = aff_floordiv(length, c->fields);
    Aff first = whole ? aff_const(0) : wholes,
        end = whole ? wholes : aff_ceildiv(length, c->fields);
    AffList at = enter_box(&b, with_entry(b.ctx, f->sizes, f->axis, aff_sub(end, first)), "word");
    at.at[f->axis] = aff_add(at.at[f->axis], first);
    Value *word = NULL;
    for (int field = 0; field < c->fields; field++) {
        Aff place = aff_plus(aff_scale(at.at[f->axis], c->fields), field);
        AffList source = with_entry(b.ctx, at, f->axis, place);
        for (int axis = 0; axis < source.count; axis++)
            source.at[axis] = aff_add(source.at[axis], f->origin.at[axis]);
        AffList exists = AT(aff_sub(aff_plus(length, -1), place));
        exists.count = !whole && field;
        Value *element = build_load_if(&b, exists, f->load->memref, source,
                                       attr_zero(f->load->memref->type->element));
        Value *bits = build_field(&b, c, f, element, field);
        word = word ? build_binary(&b, OP_ORI, word, bits) : bits;
    }
    if (c->is_biased && f == &c->factors[0])
        word = build_binary(&b, OP_XORI, word, build_biases(&b));
    if (f->extension == OP_EXTF)
        word = build_value(&b, OP_BITCAST, VALUES(word), f->words->type->element);
    build_store(&b, word, f->words, at);
}

static Value *build_dot(Builder *b, const Contraction *c, Value *lhs, Value *rhs) {
    Value *zero = build_constant(b, attr_zero(lhs->type));
    return build_value(b, c->dot, VALUES(lhs, rhs, zero), lhs->type);
}

static void build_update(Builder *b, OpKind kind, Value *memref, AffList at, Value *amount) {
    build_store(b, build_binary(b, kind, build_load(b, memref, at), amount), memref, at);
}

/* What the bias adds to the products with each line of the second factor. */
static void fill_excess(Builder b, const Contraction *c, Value *excess) {
    const Factor *f = &c->factors[1];
    Builder clear = b;
    AffList at = enter_box(&clear, with_entry(b.ctx, f->sizes, f->axis, aff_const(1)), "word");
    build_store(&clear, build_int(&clear, excess->type->element, 0), excess, at);
    at = enter_box(&b, word_counts(c, f), "word");
    Value *word = build_load(&b, f->words, at);
    Value *amount = build_dot(&b, c, build_biases(&b), word);
    build_update(&b, OP_ADDI, excess, with_entry(b.ctx, at, f->axis, aff_const(0)), amount);
}

static AffList box_subscripts(Context *ctx, const Factor *f) {
    AffList subscripts = {0};
    for (int axis = 0; axis < f->origin.count; axis++)
        LIST_PUSH(ctx, subscripts, box_subscript(f, axis));
    return subscripts;
}

/* The band again, with one trip of the summed loop. */
static void subtract_excess(Builder b, const Contraction *c, Value *excess) {
    AffList extents = {0};
    for (int i = 0; i < c->band.count; i++)
        LIST_PUSH(b.ctx, extents,
                  c->band.at[i] == c->summed ? aff_const(1) : extent_of(c->band.at[i]));
    AffList ivs = enter_box(&b, extents, "word");
    Map copies = {0};
    for (int i = 0; i < c->band.count; i++)
        map_put(b.ctx, &copies, loop_iv(c->band.at[i]), aff_as_value(ivs.at[i]));
    Value *amount =
        build_load(&b, excess, affs_mapped(b.ctx, box_subscripts(b.ctx, &c->factors[1]), &copies));
    build_update(&b, OP_SUBI, c->store->memref, affs_mapped(b.ctx, c->store->subscripts, &copies),
                 amount);
}

/* The copies go before a nest that prepares the result, so that it can still join the band. */
static Op *place_for_copies(const Contraction *c) {
    Op *first = c->band.at[0], *previous = first->prev;
    bool can_pass =
        previous && previous->kind == OP_AFFINE_FOR && !(op_effects(previous) & EFFECTS);
    for (int i = 0; can_pass && i < 2; i++)
        can_pass = !op_may_write(previous, c->factors[i].load->memref, false);
    return can_pass ? previous : first;
}

static void rewrite(Contraction *c) {
    Builder b = builder_before(place_for_copies(c));
    b.loc = c->product->loc;
    Factor *second = &c->factors[1];
    for (Factor *f = c->factors; f <= second; f++)
        f->words = build_words(&b, c, word_counts(c, f));
    Value *excess =
        c->is_biased
            ? build_words(&b, c, with_entry(b.ctx, second->sizes, second->axis, aff_const(1)))
            : NULL;
    b = when_band_runs(b, c->band);
    for (const Factor *f = c->factors; f <= second; f++) {
        fill_words(b, c, f, true);
        fill_words(b, c, f, false);
    }
    if (excess) {
        fill_excess(b, c, excess);
        subtract_excess(when_band_runs(builder_before(c->band.at[0]), c->band), c, excess);
    }

    b = builder_before(c->product);
    Value *lhs = build_load(&b, c->factors[0].words, box_subscripts(b.ctx, &c->factors[0]));
    Value *rhs = build_load(&b, second->words, box_subscripts(b.ctx, second));
    Value *result = build_dot(&b, c, lhs, rhs);
    if (c->product->kind == OP_FMA) {
        result = build_binary(&b, OP_ADDF, op_operand(c->product, 2), result);
        op_set_fastmath(result->op, op_fastmath(c->product));
    }
    op_replace(c->product, VALUES(result));
    for (Op *op = b.block->last->prev, *previous; op; op = previous) {
        previous = op->prev;
        if (op->result_count == 1 && !op->results->uses)
            op_erase(op);
    }
    loop_set_bounds(c->summed, bounds_between(b.ctx, aff_const(0),
                                              aff_ceildiv(extent_of(c->summed), c->fields)));
}

static bool gather_words(const Job *job, Op *first) {
    Contraction c = {.band = band_at(first)};
    if (op_parent(first)->kind != OP_FUNC || !match(job, &c) ||
        !choose_instruction(&job->target, &c))
        return false;
    diag_remark(job->ctx, c.summed->loc,
                "loop %s takes %d steps at once, as a dot product of words",
                value_label(loop_iv(c.summed)), c.fields);
    rewrite(&c);
    return true;
}

bool pass_dot_words(const Job *job, Op *func) { return rewrite_bands(job, func, gather_words); }
