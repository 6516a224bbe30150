/* ir/linalg.c: from a structured op, through the table of named ops, to its loops and subscripts.
 */
#include "ir/linalg.h"

#include "ir/linalg_body.h"
#include "ir/structured.h"
#include "ir/verify/rules.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *name, *loops, *subscripts, *function;
    LinalgBody body;
    bool is_retired;
} NamedOp;

static const NamedOp named_ops[] = {
#define NAMED(name, loops, subscripts, body, function)                                             \
    {"linalg." name, loops, subscripts, function, BODY_##body, false},
#define RETIRED(name, loops, subscripts, body, function)                                           \
    {"linalg." name, loops, subscripts, function, BODY_##body, true},
#include "ir/linalg.def"
};

static const NamedOp *find_named(const char *name) {
    for (int i = 0; i < COUNT_OF(named_ops); i++)
        if (!strcmp(named_ops[i].name, name))
            return &named_ops[i];
    return NULL;
}

bool linalg_is_named(const char *name) { return find_named(name) != NULL; }

const char *op_real_name(const Op *op) {
    const Attr *name = op->kind == OP_LINALG_NAMED ? op_attr(op, ATTR_LINALG_NAME) : NULL;
    return name && name->kind == ATTR_STRING ? name->text : op_name(op);
}

bool linalg_is_structured(const Op *op) {
    return op->kind == OP_LINALG_GENERIC || op->kind == OP_LINALG_NAMED ||
           op->kind == OP_LINALG_MAP || op->kind == OP_LINALG_REDUCE ||
           op->kind == OP_LINALG_TRANSPOSE || op->kind == OP_LINALG_BROADCAST;
}

static int rank_of(const Op *op, int operand) {
    return (int)max64(operand_type(op, operand)->rank, 0);
}

/* Each loop in order, but for those in `skipped`. */
static AffList loops_except(Context *ctx, int count, IntList skipped) {
    AffList loops = {0};
    for (int i = 0; i < count; i++)
        if (int_position(skipped, i) < 0)
            LIST_PUSH(ctx, loops, aff_dim(ctx, i));
    return loops;
}

static bool read_indexing_maps(const Op *op, LinalgNest *nest, AffList *subscripts) {
    const Attr *maps = op_attr(op, "indexing_maps");
    if (!maps || maps->kind != ATTR_ARRAY)
        return op_error(op, "needs 'indexing_maps', an array of affine_maps");
    if (!expect_count(op, "indexing maps", maps->items.count, op->operand_count))
        return false;
    for (int i = 0; i < op->operand_count; i++) {
        const Attr *map = maps->items.at[i];
        if (map->kind != ATTR_MAP || map->map->symbol_count)
            return op_error(op, "needs indexing map %d to be an affine_map without symbols", i);
        if (nest->loop_count < 0)
            nest->loop_count = map->map->dim_count;
        if (!expect_count(op, "dims in an indexing map", map->map->dim_count, nest->loop_count))
            return false;
        subscripts[i] = map->map->results;
    }
    return true;
}

/* The strides or the dilations: one for each window. */
static bool read_window_factors(const Op *op, const char *name, int windows, int64_t *factors) {
    IntList given = op_ints_attr(op, name);
    if (op_attr(op, name) && !expect_count(op, name, given.count, windows))
        return false;
    for (int i = 0; i < windows; i++) {
        factors[i] = given.count ? given.at[i] : 1;
        if (factors[i] < 1)
            return op_error(op, "needs positive %s", name);
    }
    return true;
}

static bool read_letters(const Op *op, const NamedOp *named, int rank, AffList *subscripts) {
    Context *ctx = op->ctx;
    const char *loops = named->loops, *first_window = strpbrk(loops, "DHW");
    int windows = first_window ? (int)strspn(first_window, "DHW") : 0;
    int64_t strides[3], dilations[3];
    if (windows && (!read_window_factors(op, "strides", windows, strides) ||
                    !read_window_factors(op, "dilations", windows, dilations)))
        return false;
    int operand = 0;
    for (const char *letter = named->subscripts; *letter; letter++) {
        if (*letter == ',') {
            operand++;
        } else if (*letter == '*') {
            subscripts[operand] = loops_except(ctx, rank, (IntList){0});
        } else {
            Aff subscript = aff_dim(ctx, (int)(strchr(loops, *letter) - loops));
            const char *window = operand ? NULL : strchr(loops, toupper(*letter));
            if (window)
                subscript = aff_add(aff_scale(subscript, strides[window - first_window]),
                                    aff_scale(aff_dim(ctx, (int)(window - loops)),
                                              dilations[window - first_window]));
            LIST_PUSH(ctx, subscripts[operand], subscript);
        }
    }
    return true;
}

static bool check_operand_count(const Op *op, const NamedOp *named, int inputs) {
    int expected = named->body == BODY_CONTRACT ? 2 : (int)min64(max64(inputs, 1), 3);
    if (named->subscripts) {
        expected = 0;
        for (const char *letter = named->subscripts; *letter; letter++)
            expected += *letter == ',';
    }
    return expect_count(op, "inputs", inputs, expected) &&
           expect_count(op, "outputs", op->operand_count - inputs, 1);
}

static bool read_named(const Op *op, LinalgNest *nest, AffList *subscripts) {
    const NamedOp *named = find_named(op_real_name(op));
    if (!named)
        return op_error(op, "is not a named op of the linalg dialect");
    if (!check_operand_count(op, named, nest->input_count))
        return false;
    int rank = rank_of(op, nest->input_count);
    bool is_elementwise = *named->loops == '*';
    if (named->body != BODY_CONTRACT || !is_elementwise)
        nest->loop_count = is_elementwise ? rank : (int)strlen(named->loops);
    if (op_attr(op, "indexing_maps") || nest->loop_count < 0)
        return read_indexing_maps(op, nest, subscripts);
    if (named->subscripts && !read_letters(op, named, rank, subscripts))
        return false;
    /* An element-wise op takes an input of rank 0 as it is. */
    for (int i = 0; is_elementwise && i < op->operand_count; i++)
        if (!named->subscripts || !rank_of(op, i))
            subscripts[i] = loops_except(op->ctx, rank_of(op, i) ? rank : 0, (IntList){0});
    return true;
}

/* linalg.reduce, whose outputs lack the `dimensions`, or linalg.broadcast, whose input does. */
static bool read_projection(const Op *op, LinalgNest *nest, AffList *subscripts) {
    bool is_reduce = op->kind == OP_LINALG_REDUCE;
    IntList dropped = op_ints_attr(op, "dimensions");
    nest->input_count = op->operand_count / 2;
    nest->loop_count = rank_of(op, is_reduce ? 0 : 1);
    AffList all = loops_except(op->ctx, nest->loop_count, (IntList){0});
    AffList kept = loops_except(op->ctx, nest->loop_count, dropped);
    if (kept.count + dropped.count != all.count)
        return op_error(op, "needs distinct dimensions, each less than %d", all.count);
    for (int i = 0; i < op->operand_count; i++)
        subscripts[i] = (i < nest->input_count) == is_reduce ? all : kept;
    return expect_count(op, "outputs", op->operand_count - nest->input_count, nest->input_count);
}

/* The loops of linalg.map and linalg.transpose run over the output. */
static void read_pointwise(const Op *op, LinalgNest *nest, AffList *subscripts) {
    nest->input_count = op->operand_count - 1;
    nest->loop_count = rank_of(op, nest->input_count);
    for (int i = 0; i < op->operand_count; i++)
        subscripts[i] = loops_except(op->ctx, nest->loop_count, (IntList){0});
    IntList order = op_ints_attr(op, "permutation");
    for (int loop = 0; op->kind == OP_LINALG_TRANSPOSE && loop < order.count; loop++)
        subscripts[0].at[order.at[loop]] = aff_dim(op->ctx, loop);
}

bool linalg_nest(const Op *op, LinalgNest *nest) {
    AffList *subscripts = NEW_ARRAY(op->ctx, AffList, op->operand_count);
    *nest = (LinalgNest){.loop_count = -1, .subscripts = subscripts};
    switch (op->kind) {
    case OP_LINALG_GENERIC:
        nest->input_count = op_segment(op, 0).count;
        nest->loop_count = op_attr(op, "iterator_types")->items.count;
        if (nest->loop_count > MAX_RANK)
            return op_error(op, "has more than %d loops", MAX_RANK);
        return read_indexing_maps(op, nest, subscripts);
    case OP_LINALG_NAMED:
        nest->input_count = op_segment(op, 0).count;
        return read_named(op, nest, subscripts);
    case OP_LINALG_REDUCE:
    case OP_LINALG_BROADCAST:
        return read_projection(op, nest, subscripts);
    default:
        read_pointwise(op, nest, subscripts);
        return true;
    }
}

bool linalg_extent_source(const Op *op, const LinalgNest *nest, int loop, int *operand, int *axis) {
    Aff dim = aff_dim(op->ctx, loop);
    for (*operand = 0; *operand < op->operand_count; ++*operand)
        for (*axis = 0; *axis < nest->subscripts[*operand].count; ++*axis)
            if (aff_equal(nest->subscripts[*operand].at[*axis], dim))
                return true;
    return false;
}

const char *linalg_loop_name(const Op *op, int loop) {
    const NamedOp *named = find_named(op_real_name(op));
    if (!named || *named->loops == '*')
        return arena_format(op->ctx, "d%d", loop);
    char letter = named->loops[loop];
    return arena_format(op->ctx, "%s%c", isupper(letter) ? "k" : "", tolower(letter));
}

static void set_indexing_maps(Op *op, const LinalgNest *nest) {
    AttrList maps = {0};
    for (int i = 0; i < op->operand_count; i++) {
        AffMap map = {.dim_count = nest->loop_count, .results = nest->subscripts[i]};
        LIST_PUSH(op->ctx, maps, attr_map(op->ctx, map));
    }
    op_set_attr(op, "indexing_maps", attr_array(op->ctx, maps));
}

static void generalize(Op *op, const LinalgNest *nest) {
    AffMap output = {.results = nest->subscripts[nest->input_count]};
    IntList kept = affmap_dims(op->ctx, &output);
    AttrList iterators = {0};
    for (int loop = 0; loop < nest->loop_count; loop++) {
        const char *type = int_position(kept, loop) < 0 ? "reduction" : "parallel";
        LIST_PUSH(op->ctx, iterators, attr_dialect(op->ctx, "linalg.iterator_type", type));
    }
    op->kind = OP_LINALG_GENERIC;
    op_set_attr(op, "iterator_types", attr_array(op->ctx, iterators));
    op_set_attr(op, ATTR_LINALG_NAME, NULL);
    op_set_attr(op, "fun", NULL);
    op_set_attr(op, "cast", NULL);
}

bool linalg_complete(Op *op) {
    if (op->kind != OP_LINALG_NAMED)
        return expect_count(op, "operands", op->operand_count, 2) &&
               linalg_build_body(op, BODY_COPY, NULL, false);
    LinalgNest nest;
    if (!linalg_nest(op, &nest))
        return false;
    const NamedOp *named = find_named(op_real_name(op));
    const Attr *chosen = op_attr(op, named->is_retired ? "fun" : "kind");
    const char *function = named->function ? named->function : "";
    if (chosen && chosen->kind == ATTR_DIALECT && chosen->body &&
        (named->is_retired || !named->function))
        function = chosen->body;
    if (!linalg_build_body(op, named->body, function, named->is_retired))
        return false;
    if (named->is_retired || !named->subscripts)
        set_indexing_maps(op, &nest);
    if (named->is_retired)
        generalize(op, &nest);
    return true;
}
