/* ir/verify/memref.c: the rules of the memref dialect.
 *
 * Back ends take a static size, stride or offset on trust, so a view's type may state only what
 * follows from its source; it may always leave one dynamic. */
#include "ir/structured.h"
#include "ir/verify/rules.h"

#include <inttypes.h>

typedef struct {
    int rank;
    int64_t sizes[MAX_RANK], strides[MAX_RANK], offset;
} Layout;

static Layout layout_of(const Type *memref) {
    Layout layout = {.rank = memref->rank};
    for (int i = 0; i < memref->rank; i++)
        layout.sizes[i] = memref->shape[i];
    type_strides(memref, layout.strides, &layout.offset);
    return layout;
}

static int64_t times(int64_t a, int64_t b) { return a && b ? static_product(a, b) : 0; }

static int64_t plus(int64_t a, int64_t b) {
    int64_t sum;
    return a == DYNAMIC || b == DYNAMIC || __builtin_add_overflow(a, b, &sum) ? DYNAMIC : sum;
}

static bool follows(int64_t stated, int64_t known) { return stated == DYNAMIC || stated == known; }

static bool report_layout(const Op *op, const Layout *expected) {
    Type type = *result_type(op, 0);
    type.rank = expected->rank;
    type.shape = expected->sizes;
    op_error(op, "cannot give %s", type_to_string(result_type(op, 0)));
    return diag_note(op->ctx, op->loc, "its operands give %s",
                     type_to_string(type_with_strides(&type, expected->strides, expected->offset)));
}

/* The result is `expected`, but for dimensions of size 1 that it may drop, and whose strides are of
 * no consequence. */
static bool check_layout(const Op *op, const Layout *expected) {
    Layout stated = layout_of(result_type(op, 0));
    bool ok = follows(stated.offset, expected->offset), is_empty = false;
    for (int i = 0; i < stated.rank; i++)
        is_empty |= stated.sizes[i] == 0;
    int kept = 0;
    for (int i = 0; ok && i < expected->rank; i++) {
        if (kept == stated.rank || stated.sizes[kept] != expected->sizes[i]) {
            ok = expected->sizes[i] == 1;
            continue;
        }
        ok = is_empty || stated.sizes[kept] == 1 ||
             follows(stated.strides[kept], expected->strides[i]);
        kept++;
    }
    return (ok && kept == stated.rank) || report_layout(op, expected);
}

static bool check_same_space(const Op *op, const Type *from, const Type *to) {
    return attr_equal(from->space, to->space) || op_error(op, "cannot change the memory space");
}

static bool check_same_elements(const Op *op) {
    const Type *from = operand_type(op, 0), *to = result_type(op, 0);
    return expect_type(op, "each element of its result", to->element, from->element) &&
           check_same_space(op, from, to);
}

static bool check_dense(const Op *op, const Type *memref) {
    return type_has_identity_layout(memref) ||
           op_error(op, "needs the identity layout, not that of %s", type_to_string(memref));
}

bool shapes_may_equal(const Type *a, const Type *b) {
    if (a->rank == UNRANKED || b->rank == UNRANKED)
        return true;
    bool ok = a->rank == b->rank;
    for (int i = 0; ok && i < a->rank; i++)
        ok = may_equal(a->shape[i], b->shape[i]);
    return ok;
}

/* Allocation and globals. */

static bool check_alloc(const Op *op) {
    const Type *type = result_type(op, 0);
    int symbols = type->layout_map ? type->layout_map->symbol_count : 0;
    for (int i = 0; type->is_strided && i <= type->rank; i++)
        symbols += (i < type->rank ? type->strides[i] : type->offset) == DYNAMIC;
    return check_dynamic_count(op, "dynamic sizes", type_shape(type), op_segment(op, 0).count) &&
           expect_count(op, "symbols for its layout", op_segment(op, 1).count, symbols);
}

static bool check_realloc(const Op *op) {
    const Type *from = operand_type(op, 0), *to = result_type(op, 0);
    if (from->rank != 1 || to->rank != 1)
        return op_error(op, "needs memrefs of rank 1");
    return check_dense(op, from) && check_dense(op, to) && check_same_elements(op) &&
           check_dynamic_count(op, "dynamic sizes", type_shape(to), op->operand_count - 1);
}

static bool check_global(const Op *op) {
    const Type *type = op_attr(op, "type")->type;
    if (type->kind != TYPE_MEMREF || type_element_count(type) == DYNAMIC)
        return op_error(op, "needs a memref of static shape, not %s", type_to_string(type));
    const Attr *value = op_attr(op, "initial_value");
    if (value && value->kind != ATTR_UNIT &&
        (value->kind != ATTR_DENSE || value->type->element != type->element ||
         !same_shape(value->type, type)))
        return op_error(op, "needs a dense initial value with the shape and elements of %s",
                        type_to_string(type));
    return check_symbol(op);
}

static bool check_get_global(const Op *op) {
    const Op *global = referenced_symbol(op, "name", OP_MEMREF_GLOBAL);
    const Attr *type = global ? op_attr(global, "type") : NULL;
    return type && type->kind == ATTR_TYPE &&
           expect_type(op, "its result", result_type(op, 0), type->type);
}

/* Accesses. */

static bool check_element_access(const Op *op, int at, const Type *value) {
    const Type *memref = operand_type(op, at);
    return check_subscript_count(op, memref, op->operand_count - at - 1) &&
           expect_type(op, "its value", value, memref->element);
}

static bool check_load(const Op *op) { return check_element_access(op, 0, result_type(op, 0)); }

static bool check_store(const Op *op) { return check_element_access(op, 1, operand_type(op, 0)); }

static bool check_prefetch(const Op *op) {
    return check_element_access(op, 0, operand_type(op, 0)->element) && check_prefetch_hints(op);
}

static bool check_atomic_type(const Op *op) {
    const Type *type = result_type(op, 0);
    return (type_is_scalar(type) && type->sign == SIGNLESS) ||
           op_error(op, "needs a signless integer or a float, not %s", type_to_string(type));
}

static bool check_atomic(const Op *op) {
    const Type *type = operand_type(op, 0);
    if (!check_store(op) || !expect_type(op, "its result", result_type(op, 0), type) ||
        !check_atomic_type(op))
        return false;
    return op_int_attr(op, "kind", -1) == ATOMIC_ASSIGN ||
           atomic_combiner(op_attr(op, "kind"), type) != OP_COUNT ||
           op_error(op, "has a kind that does not apply to %s", type_to_string(type));
}

static bool check_generic_atomic(const Op *op) {
    return check_load(op) && check_atomic_type(op) && check_block_args(op, 0, result_types(op)) &&
           check_yields(op, 0, result_types(op));
}

static bool check_atomic_body(const Op *op) {
    WALK(inner, op)
        if (op_has(inner, READS | WRITES | ALLOCATES | EFFECTS))
            return op_error(inner, "has side effects, which an atomic update may not have");
    return true;
}

static bool check_copy(const Op *op) {
    const Type *from = operand_type(op, 0), *to = operand_type(op, 1);
    return (from->element == to->element && shapes_may_equal(from, to)) ||
           op_error(op, "cannot copy %s to %s", type_to_string(from), type_to_string(to));
}

static bool check_dim(const Op *op) {
    return operand_type(op, 0)->rank || op_error(op, "needs a memref of rank 1 or more");
}

/* Checks a memref and its subscripts at operand `*at`, and moves past them. */
static bool check_dma_place(const Op *op, int *at) {
    const Type *type = *at < op->operand_count ? operand_type(op, *at) : NULL;
    bool ok = type && type->kind == TYPE_MEMREF && type->rank != UNRANKED &&
              *at + type->rank < op->operand_count;
    for (int i = 1; ok && i <= type->rank; i++)
        ok = operand_type(op, *at + i)->kind == TYPE_INDEX;
    if (!ok)
        return op_error(op, "needs a memref and its subscripts from operand %d on", *at);
    *at += 1 + type->rank;
    return true;
}

static bool check_dma_start(const Op *op) {
    int at = 0;
    if (!check_dma_place(op, &at))
        return false;
    int target = at;
    if (!check_dma_place(op, &at))
        return false;
    int count = at++;
    if (!check_dma_place(op, &at))
        return false;
    const Type *index = type_index(op->ctx);
    return expect_type(op, "each element of its target", operand_type(op, target)->element,
                       operand_type(op, 0)->element) &&
           expect_type(op, "its count", operand_type(op, count), index) &&
           (at == op->operand_count ||
            expect_types(op, "stride operand", operand_types(op, at), TYPES(index, index)));
}

static bool check_dma_wait(const Op *op) {
    return check_subscript_count(op, operand_type(op, 0), op->operand_count - 2);
}

/* Views. */

static bool check_distinct_objects(const Op *op) {
    return expect_types(op, "result", result_types(op), operand_types(op, 0));
}

static bool layouts_may_equal(const Type *a, const Type *b) {
    if (a->rank == UNRANKED || b->rank == UNRANKED)
        return a->rank != b->rank;
    int64_t a_strides[MAX_RANK], b_strides[MAX_RANK], a_offset, b_offset;
    if (!type_strides(a, a_strides, &a_offset) || !type_strides(b, b_strides, &b_offset))
        return a->layout_map && b->layout_map && affmap_equal(a->layout_map, b->layout_map);
    bool ok = may_equal(a_offset, b_offset);
    for (int i = 0; ok && i < a->rank; i++)
        ok = a->shape[i] == 1 || b->shape[i] == 1 || may_equal(a_strides[i], b_strides[i]);
    return ok;
}

static bool check_cast(const Op *op) {
    const Type *from = operand_type(op, 0), *to = result_type(op, 0);
    return check_same_elements(op) &&
           ((shapes_may_equal(from, to) && layouts_may_equal(from, to)) ||
            op_error(op, "cannot cast %s to %s", type_to_string(from), type_to_string(to)));
}

static bool check_clone(const Op *op) {
    const Type *to = result_type(op, 0);
    return check_cast(op) && (layouts_may_equal(type_row_major(operand_type(op, 0)), to) ||
                              op_error(op, "cannot allocate %s", type_to_string(to)));
}

static bool check_space_cast(const Op *op) {
    Type moved = *operand_type(op, 0);
    moved.space = result_type(op, 0)->space;
    return expect_type(op, "its result", result_type(op, 0), type_intern(op->ctx, &moved));
}

/* The static_offsets, static_sizes and static_strides of a subview or reinterpret_cast. */
static bool check_mixed_lists(const Op *op, int offsets, int rank) {
    static const char *const names[] = {"static_offsets", "static_sizes", "static_strides"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        IntList statics = op_ints_attr(op, names[i]);
        const char *what = names[i] + sizeof "static";
        if (!expect_count(op, what, statics.count, i ? rank : offsets) ||
            !check_dynamic_count(op, what, statics, op_segment(op, 1 + i).count))
            return false;
    }
    IntList sizes = op_ints_attr(op, "static_sizes");
    for (int i = 0; i < rank; i++)
        if (sizes.at[i] < 0 && sizes.at[i] != DYNAMIC)
            return op_error(op, "has the negative size %" PRId64, sizes.at[i]);
    return check_same_elements(op);
}

static bool check_subview(const Op *op) {
    Layout view = layout_of(operand_type(op, 0));
    if (!check_mixed_lists(op, view.rank, view.rank))
        return false;
    IntList offsets = op_ints_attr(op, "static_offsets"), sizes = op_ints_attr(op, "static_sizes");
    IntList steps = op_ints_attr(op, "static_strides");
    for (int i = 0; i < view.rank; i++) {
        view.offset = plus(view.offset, times(offsets.at[i], view.strides[i]));
        view.sizes[i] = sizes.at[i];
        view.strides[i] = times(steps.at[i], view.strides[i]);
    }
    return check_layout(op, &view);
}

static bool check_reinterpret_cast(const Op *op) {
    Layout stated = layout_of(result_type(op, 0)), given = {.rank = stated.rank};
    if (!check_mixed_lists(op, 1, stated.rank))
        return false;
    given.offset = op_ints_attr(op, "static_offsets").at[0];
    bool ok = may_equal(stated.offset, given.offset);
    for (int i = 0; i < given.rank; i++) {
        given.sizes[i] = op_ints_attr(op, "static_sizes").at[i];
        given.strides[i] = op_ints_attr(op, "static_strides").at[i];
        ok &= may_equal(stated.sizes[i], given.sizes[i]) &&
              may_equal(stated.strides[i], given.strides[i]);
    }
    return ok || report_layout(op, &given);
}

static bool check_view(const Op *op) {
    const Type *from = operand_type(op, 0), *to = result_type(op, 0);
    if (from->rank != 1 || from->element != type_int(op->ctx, 8))
        return op_error(op, "needs a memref of i8 of rank 1, not %s", type_to_string(from));
    return check_dense(op, from) && check_dense(op, to) && check_same_space(op, from, to) &&
           check_dynamic_count(op, "dynamic sizes", type_shape(to), op->operand_count - 2);
}

static bool check_transpose(const Op *op) {
    const AffMap *map = op_attr(op, "permutation")->map;
    Layout source = layout_of(operand_type(op, 0)), view = source;
    IntList order = affmap_dims(op->ctx, map);
    if (!expect_count(op, "dims in its permutation", map->dim_count, source.rank) ||
        !check_permutation(op, order, source.rank) || !check_same_elements(op))
        return false;
    for (int i = 0; i < view.rank; i++) {
        view.sizes[i] = source.sizes[order.at[i]];
        view.strides[i] = source.strides[order.at[i]];
    }
    return result_type(op, 0)->rank == view.rank ? check_layout(op, &view)
                                                 : report_layout(op, &view);
}

/* Sets ends[g] to one past the last dimension of `wide` in group g, and checks the shapes. */
static bool check_reassociation(const Op *op, const Type *wide, const Type *narrow, int *ends) {
    AttrList groups = op_attr(op, "reassociation")->items;
    if (!check_same_elements(op) || !expect_count(op, "groups", groups.count, narrow->rank))
        return false;
    int next = 0;
    for (int g = 0; g < groups.count; ends[g++] = next) {
        IntList group = attr_int_list(op->ctx, groups.at[g]);
        bool ok = group.count > 0, is_dynamic = false;
        int64_t size = 1;
        for (int i = 0; ok && i < group.count; i++, next++) {
            ok = group.at[i] == next && next < wide->rank;
            size = ok ? times(size, wide->shape[next]) : size;
            is_dynamic |= ok && wide->shape[next] == DYNAMIC;
        }
        if (!ok)
            return op_error(op, "needs its groups to list the dimensions in order");
        if (narrow->shape[g] != (is_dynamic ? DYNAMIC : size))
            return op_error(op, "needs dimension %d of %s to be the product of its group", g,
                            type_to_string(narrow));
    }
    if (!groups.count && type_element_count(wide) == 1)
        return true;
    return expect_count(op, "dimensions in its groups", next, wide->rank);
}

static bool check_expand_shape(const Op *op) {
    const Type *from = operand_type(op, 0), *to = result_type(op, 0);
    IntList sizes = op_ints_attr(op, "static_output_shape");
    int ends[MAX_RANK];
    if (!check_reassociation(op, to, from, ends) ||
        !expect_count(op, "output sizes", sizes.count, to->rank) ||
        !check_dynamic_count(op, "dynamic sizes", sizes, op->operand_count - 1))
        return false;
    for (int i = 0; i < to->rank; i++)
        if (!follows(to->shape[i], sizes.at[i]) || (sizes.at[i] < 0 && sizes.at[i] != DYNAMIC))
            return op_error(op, "has an output_shape that differs from its result's");
    if (type_has_identity_layout(from) && type_has_identity_layout(to))
        return true;
    Layout source = layout_of(from), view = layout_of(to);
    view.offset = source.offset;
    for (int g = 0; g < from->rank; g++) {
        int64_t stride = source.strides[g];
        for (int i = ends[g] - 1; i >= (g ? ends[g - 1] : 0); i--) {
            view.strides[i] = stride;
            stride = times(stride, view.sizes[i]);
        }
    }
    return check_layout(op, &view);
}

static bool check_collapse_shape(const Op *op) {
    const Type *from = operand_type(op, 0), *to = result_type(op, 0);
    int ends[MAX_RANK];
    if (!check_reassociation(op, from, to, ends))
        return false;
    if (type_has_identity_layout(from) && type_has_identity_layout(to))
        return true;
    Layout source = layout_of(from), view = layout_of(to);
    view.offset = source.offset;
    for (int g = 0; g < to->rank; g++) {
        int first = g ? ends[g - 1] : 0, last = ends[g] - 1;
        while (last > first && source.sizes[last] == 1)
            last--;
        int64_t stride = view.strides[g] = source.strides[last];
        for (int i = last - 1; i >= first; i--) {
            stride = times(stride, source.sizes[i + 1]);
            if (source.sizes[i] != 1 && !may_equal(source.strides[i], stride))
                return op_error(op, "cannot collapse dimensions that are not contiguous");
        }
    }
    return check_layout(op, &view);
}

static bool check_reshape(const Op *op) {
    const Type *shape = operand_type(op, 1), *to = result_type(op, 0);
    if (shape->rank != 1 || !type_is_integer(shape->element))
        return op_error(op, "needs its shape in a memref of integers of rank 1");
    if (to->rank != UNRANKED && shape->shape[0] != to->rank)
        return op_error(op, "needs a shape of static length %d", to->rank);
    return check_same_elements(op) && check_dense(op, operand_type(op, 0)) && check_dense(op, to);
}

static bool check_strided_metadata(const Op *op) {
    return expect_count(op, "results", op->result_count, 2 + 2 * operand_type(op, 0)->rank) &&
           check_same_elements(op) && check_dense(op, result_type(op, 0)) &&
           (!result_type(op, 0)->rank || op_error(op, "needs its base buffer to have rank 0"));
}

#define ALIGNMENT MAY_HAVE("alignment", IS_ALIGNMENT)
#define MIXED_LISTS                                                                                \
    ATTRS(NEEDS("static_offsets", IS_INTS), NEEDS("static_sizes", IS_INTS),                        \
          NEEDS("static_strides", IS_INTS))

RuleTable memref_rules = {
    [OP_MEMREF_ALLOC] = RULE("x* x* -> m", check_alloc, ATTRS(ALIGNMENT)),
    [OP_MEMREF_ALLOCA] = RULE("x* x* -> m", check_alloc, ATTRS(ALIGNMENT)),
    [OP_MEMREF_DEALLOC] = RULE("M ->"),
    [OP_MEMREF_REALLOC] = RULE("m x? -> m", check_realloc, ATTRS(ALIGNMENT)),
    [OP_MEMREF_GLOBAL] = RULE("->", check_global,
                              ATTRS(NEEDS("sym_name", IS_STRING), NEEDS("type", IS_TYPE),
                                    MAY_HAVE("sym_visibility", IS_STRING), ALIGNMENT)),
    [OP_MEMREF_GET_GLOBAL] = RULE("-> m", check_get_global, ATTRS(NEEDS("name", IS_SYMBOL))),
    [OP_MEMREF_ALLOCA_SCOPE] =
        RULE("-> a*", check_branches, .regions = "1", OP_MEMREF_ALLOCA_SCOPE_RETURN),
    [OP_MEMREF_ALLOCA_SCOPE_RETURN] = RULE("a* ->"),

    [OP_MEMREF_LOAD] = RULE("m x* -> a", check_load, ATTRS(ALIGNMENT)),
    [OP_MEMREF_STORE] = RULE("a m x* ->", check_store, ATTRS(ALIGNMENT)),
    [OP_MEMREF_PREFETCH] = RULE("m x* ->", .check = check_prefetch),
    [OP_FENCE] = RULE("->", .check = NULL),
    [OP_MEMREF_COPY] = RULE("M M ->", .check = check_copy),
    [OP_MEMREF_ATOMIC_RMW] = RULE("a m x* -> a", check_atomic, ATTRS(NEEDS("kind", IS_INT))),
    [OP_MEMREF_GENERIC_ATOMIC_RMW] = RULE("m x* -> a", check_generic_atomic, .regions = "1",
                                          OP_MEMREF_ATOMIC_YIELD, check_atomic_body),
    [OP_MEMREF_ATOMIC_YIELD] = RULE("a ->"),
    [OP_MEMREF_DMA_START] = RULE("m a* ->", .check = check_dma_start),
    [OP_MEMREF_DMA_WAIT] = RULE("m x* x ->", .check = check_dma_wait),
    [OP_MEMREF_RANK] = RULE("M -> x"),
    [OP_MEMREF_DIM] = RULE("M x -> x", .check = check_dim),
    [OP_MEMREF_EXTRACT_ALIGNED_POINTER_AS_INDEX] = RULE("M -> x"),

    [OP_MEMREF_DISTINCT_OBJECTS] = RULE("m m* -> m*", .check = check_distinct_objects),
    [OP_MEMREF_CAST] = RULE("M -> M", .check = check_cast),
    [OP_BUFFERIZATION_CLONE] = RULE("m -> m", .check = check_clone),
    [OP_MEMREF_MEMORY_SPACE_CAST] = RULE("M -> M", .check = check_space_cast),
    [OP_MEMREF_ASSUME_ALIGNMENT] =
        RULE("m -> m", check_same_types, ATTRS(NEEDS("alignment", IS_ALIGNMENT))),
    [OP_MEMREF_SUBVIEW] = RULE("s x* x* x* -> s", check_subview, MIXED_LISTS),
    [OP_MEMREF_REINTERPRET_CAST] = RULE("M x* x* x* -> s", check_reinterpret_cast, MIXED_LISTS),
    [OP_MEMREF_VIEW] = RULE("m x x* -> m", .check = check_view),
    [OP_MEMREF_TRANSPOSE] = RULE("s -> s", check_transpose, ATTRS(NEEDS("permutation", IS_MAP))),
    [OP_MEMREF_EXPAND_SHAPE] =
        RULE("s x* -> s", check_expand_shape,
             ATTRS(NEEDS("reassociation", IS_ARRAY), NEEDS("static_output_shape", IS_INTS))),
    [OP_MEMREF_COLLAPSE_SHAPE] =
        RULE("s -> s", check_collapse_shape, ATTRS(NEEDS("reassociation", IS_ARRAY))),
    [OP_MEMREF_RESHAPE] = RULE("M m -> M", .check = check_reshape),
    [OP_MEMREF_EXTRACT_STRIDED_METADATA] = RULE("s -> m x*", .check = check_strided_metadata),
};
