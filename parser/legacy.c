/* parser/legacy.c: brings ops to one form, today's, whether they were written in the custom or the
 * generic syntax, by MLIR 22 or by a release back to 14. */
#include "ir/builder.h"
#include "ir/linalg.h"
#include "parser/internal.h"

#include <string.h>

static const OtherName other_name_table[] = {
    {"module", OP_MODULE, NULL},
    {"unrealized_conversion_cast", OP_UNREALIZED_CONVERSION_CAST, NULL},
    {"func", OP_FUNC, NULL},
    {"builtin.func", OP_FUNC, NULL},
#define STD(name, kind, format)                                                                    \
    {name, kind, format}, { "std." name, kind, format }
    STD("return", OP_RETURN, NULL),
    STD("call", OP_CALL, NULL),
    STD("call_indirect", OP_CALL_INDIRECT, NULL),
    STD("constant", OP_FUNC_CONSTANT, NULL),
    STD("br", OP_CF_BR, NULL),
    STD("cond_br", OP_CF_COND_BR, NULL),
    STD("switch", OP_CF_SWITCH, NULL),
    STD("assert", OP_CF_ASSERT, NULL),
    STD("select", OP_SELECT, NULL),
    STD("splat", OP_VECTOR_BROADCAST, "%a{} : $r"),
#undef STD
    {"arith.maxf", OP_MAXIMUMF, NULL},
    {"arith.minf", OP_MINIMUMF, NULL},
    {"math.abs", OP_ABSF, NULL},
    {"llvm.mlir.poison", OP_UNDEF, NULL},
    {"scf.foreach_thread", OP_SCF_FORALL, NULL},
    {"scf.foreach_thread.perform_concurrently", OP_SCF_FORALL_IN_PARALLEL, NULL},
    {"vector.splat", OP_VECTOR_BROADCAST, "%a{} : $r"},
    {"vector.extractelement", OP_VECTOR_EXTRACT, "%a[|%b : $b|]{} : $a"},
    {"vector.insertelement", OP_VECTOR_INSERT, "%a, %b[|%c : $c|]{} : $br"},
};

const OtherName *other_names(int *count) {
    *count = COUNT_OF(other_name_table);
    return other_name_table;
}

const char *current_word(const char *word) {
    return !strcmp(word, "maxf") ? "maximumf" : !strcmp(word, "minf") ? "minimumf" : word;
}

/* Lists of integers that were once [1, 2] or dense<[1, 2]>, and are now array<...>. */
static const struct {
    OpKind kind; /* OP_COUNT: any */
    const char *name;
    int width;
} int_arrays[] = {
    {OP_COUNT, ATTR_SEGMENTS, 32},
    {OP_MEMREF_SUBVIEW, "static_offsets", 64},
    {OP_MEMREF_SUBVIEW, "static_sizes", 64},
    {OP_MEMREF_SUBVIEW, "static_strides", 64},
    {OP_MEMREF_REINTERPRET_CAST, "static_offsets", 64},
    {OP_MEMREF_REINTERPRET_CAST, "static_sizes", 64},
    {OP_MEMREF_REINTERPRET_CAST, "static_strides", 64},
    {OP_VECTOR_EXTRACT, "static_position", 64},
    {OP_VECTOR_INSERT, "static_position", 64},
    {OP_VECTOR_SHUFFLE, "mask", 64},
    {OP_VECTOR_TRANSPOSE, "permutation", 64},
    {OP_VECTOR_CONSTANT_MASK, "mask_dim_sizes", 64},
    {OP_VECTOR_MULTI_REDUCTION, "reduction_dims", 64},
    {OP_CF_SWITCH, "case_operand_segments", 32},
};

static const struct {
    OpKind kind; /* OP_COUNT: any */
    const char *then, *now;
} renamed_attrs[] = {
    {OP_COUNT, "operand_segment_sizes", ATTR_SEGMENTS},
    {OP_FUNC, "type", "function_type"},
    {OP_AFFINE_FOR, "lower_bound", "lowerBoundMap"},
    {OP_AFFINE_FOR, "upper_bound", "upperBoundMap"},
    {OP_VECTOR_EXTRACT, "position", "static_position"},
    {OP_VECTOR_INSERT, "position", "static_position"},
    {OP_VECTOR_TRANSPOSE, "transp", "permutation"},
};

static void upgrade_generic_attrs(Parser *p, Draft *d) {
    for (int i = 0; i < COUNT_OF(renamed_attrs); i++) {
        const Attr *value = dict_get(d->attrs, renamed_attrs[i].then);
        bool applies = renamed_attrs[i].kind == OP_COUNT || renamed_attrs[i].kind == d->kind;
        if (applies && value && !dict_get(d->attrs, renamed_attrs[i].now)) {
            set_attr(p, d, renamed_attrs[i].then, NULL);
            set_attr(p, d, renamed_attrs[i].now, value);
        }
    }
    for (int i = 0; i < COUNT_OF(int_arrays); i++) {
        bool applies = int_arrays[i].kind == OP_COUNT || int_arrays[i].kind == d->kind;
        const Attr *value = applies ? dict_get(d->attrs, int_arrays[i].name) : NULL;
        if (!value || (value->kind != ATTR_ARRAY && value->kind != ATTR_DENSE))
            continue;
        if (value->is_splat && type_element_count(value->type) > MAX_RANK + d->successors.count)
            continue;
        IntList ints = attr_int_list(p->ctx, value);
        for (int j = 0; j < ints.count && !strcmp(int_arrays[i].name, "static_sizes"); j++)
            ints.at[j] = ints.at[j] == -1 ? DYNAMIC : ints.at[j];
        set_attr(p, d, int_arrays[i].name, attr_ints(p->ctx, int_arrays[i].width, ints));
    }
}

static void upgrade_generic_for(Parser *p, Draft *d) {
    const Attr *lower = dict_get(d->attrs, "lowerBoundMap");
    if (dict_get(d->attrs, ATTR_SEGMENTS) || !lower || lower->kind != ATTR_MAP)
        return;
    int first = affmap_input_count(lower->map), inits = d->results.count;
    set_attr(p, d, ATTR_SEGMENTS,
             attr_ints(p->ctx, 32, INTS(first, d->groups[0].count - first - inits, inits)));
}

/* "parallel" to #dialect<parallel> */
static void upgrade_iterators(Parser *p, Draft *d, const char *dialect) {
    const Attr *iterators = dict_get(d->attrs, "iterator_types");
    if (!iterators || iterators->kind != ATTR_ARRAY)
        return;
    AttrList upgraded = {0};
    for (int i = 0; i < iterators->items.count; i++) {
        const Attr *item = iterators->items.at[i];
        if (item->kind == ATTR_STRING)
            item = attr_dialect(p->ctx, dialect,
                                strcmp(item->text, "window") ? item->text : "reduction");
        LIST_PUSH(p->ctx, upgraded, item);
    }
    set_attr(p, d, "iterator_types", attr_array(p->ctx, upgraded));
}

static void upgrade_combiner(Parser *p, Draft *d, const Type *element) {
    const Attr *kind = dict_get(d->attrs, "kind");
    const char *word = !kind                       ? "add"
                       : kind->kind == ATTR_STRING ? kind->text
                       : kind->kind == ATTR_DIALECT && !strcmp(kind->text, "vector.kind")
                           ? kind->body
                           : NULL;
    if (word && (!strcmp(word, "max") || !strcmp(word, "min")))
        word = arena_format(p->ctx, "%s%s", word, type_is_float(element) ? "f" : "si");
    if (word)
        set_attr(p, d, "kind", attr_dialect(p->ctx, "vector.kind", current_word(word)));
}

static void default_transfer_attrs(Parser *p, Draft *d) {
    bool reads = d->kind == OP_VECTOR_TRANSFER_READ;
    if (!dict_get(d->attrs, "permutation_map") && !d->is_generic && d->groups[0].count) {
        const Type *vector = reads ? d->results.at[0] : group_type(p, d->groups[0]);
        const Type *memref = group_type(p, d->groups[!reads]);
        const Attr *map = default_transfer_map(memref, vector);
        if (!map)
            fail(p, d->loc,
                 "%s needs a vector, and a memref of at least its rank or else a "
                 "permutation_map",
                 d->name);
        set_attr(p, d, "permutation_map", map);
    }
    const Attr *map = dict_get(d->attrs, "permutation_map");
    if (dict_get(d->attrs, "in_bounds") || !map || map->kind != ATTR_MAP)
        return;
    AttrList flags = {0};
    while (flags.count < map->map->results.count)
        LIST_PUSH(p->ctx, flags, attr_int(type_int(p->ctx, 1), false));
    set_attr(p, d, "in_bounds", attr_array(p->ctx, flags));
}

/* vector.extractelement and insertelement take at most one position, always an operand. */
static void upgrade_element_access(Parser *p, Draft *d) {
    if (!strstr(d->name, "element"))
        return;
    bool inserts = d->kind == OP_VECTOR_INSERT;
    int operands = d->groups[0].count + d->groups[1].count + d->groups[2].count;
    set_attr(p, d, "static_position", repeated_ints(p, operands - 1 - inserts, DYNAMIC));
    if (!inserts && !d->is_generic)
        LIST_PUSH(p->ctx, d->results, type_lane(group_type(p, d->groups[0])));
}

/* A type that is an attribute has escaped parse_type(). */
static void check_type_attr(Parser *p, const Draft *d, const char *name) {
    const Attr *attr = dict_get(d->attrs, name);
    if (attr && attr->kind == ATTR_TYPE)
        require_supported(p, d->loc, attr->type);
}

void upgrade_draft(Parser *p, Draft *d) {
    if (d->is_generic)
        upgrade_generic_attrs(p, d);
    switch (d->kind) {
    case OP_FUNC:
        check_type_attr(p, d, "function_type");
        break;
    case OP_MEMREF_GLOBAL:
        check_type_attr(p, d, "type");
        break;
    case OP_AFFINE_FOR:
        if (d->is_generic)
            upgrade_generic_for(p, d);
        break;
    case OP_LINALG_GENERIC:
        upgrade_iterators(p, d, "linalg.iterator_type");
        break;
    case OP_LINALG_NAMED:
        set_attr(p, d, ATTR_LINALG_NAME, attr_string(p->ctx, d->name));
        break;
    case OP_VECTOR_CONTRACT:
    case OP_VECTOR_OUTERPRODUCT:
    case OP_VECTOR_REDUCTION:
    case OP_VECTOR_MULTI_REDUCTION:
    case OP_VECTOR_SCAN:
        upgrade_iterators(p, d, "vector.iterator_type");
        upgrade_combiner(p, d, type_lane(group_type(p, d->groups[0])));
        break;
    case OP_VECTOR_TRANSFER_READ:
    case OP_VECTOR_TRANSFER_WRITE:
        default_transfer_attrs(p, d);
        break;
    case OP_VECTOR_EXTRACT:
    case OP_VECTOR_INSERT:
        upgrade_element_access(p, d);
        break;
    case OP_VECTOR_PRINT:
        if (!dict_get(d->attrs, "punctuation"))
            set_attr(p, d, "punctuation", attr_dialect(p->ctx, "vector.punctuation", "newline"));
        break;
    case OP_MEMREF_ASSUME_ALIGNMENT:
        if (!d->results.count)
            LIST_PUSH(p->ctx, d->results, group_type(p, d->groups[0]));
        break;
    default:
        break;
    }
}

/* The position of vector.extractelement and insertelement could be any integer. */
static void cast_position(Op *op) {
    int last = op->operand_count - 1;
    if (last != (op->kind == OP_VECTOR_INSERT ? 2 : 1) ||
        op_operand(op, last)->type->kind != TYPE_INT)
        return;
    Builder b = builder_before(op);
    op_set_operand(
        op, last,
        build_value(&b, OP_INDEX_CAST, VALUES(op_operand(op, last)), type_index(op->ctx)));
}

/* vector.multi_reduction once had no accumulator. */
static void add_accumulator(Op *op) {
    if (op->operand_count != 1 || op->result_count != 1)
        return;
    const Type *type = op_result(op, 0)->type;
    const Attr *kind = op_attr(op, "kind");
    bool is_readable = type_is_scalar(type_lane(type)) && kind->kind == ATTR_DIALECT && kind->body;
    OpKind combiner = is_readable ? combiner_of_kind(kind, type_lane(type)) : OP_COUNT;
    if (combiner == OP_COUNT)
        return;
    const Attr *identity = combiner_identity(combiner, type_lane(type));
    Builder b = builder_before(op);
    Value *start = build_uniform(&b, type, identity);
    op_set_operands(op, VALUES(op_operand(op, 0), start));
}

/* The size of result dimension `axis`, the only dynamic one in its group, or NULL. */
static Value *build_expanded_size(Op *op, int axis) {
    const Type *source = op_operand(op, 0)->type, *result = op_result(op, 0)->type;
    AttrList groups = op_attr(op, "reassociation")->items;
    for (int g = 0; g < groups.count && g < source->rank; g++) {
        IntList group = attr_int_list(op->ctx, groups.at[g]);
        int64_t others = 1;
        bool is_member = false;
        for (int i = 0; i < group.count; i++) {
            int64_t member = group.at[i];
            is_member |= member == axis;
            if (member != axis &&
                (member < 0 || member >= result->rank || result->shape[member] < 1 ||
                 __builtin_mul_overflow(others, result->shape[member], &others)))
                others = 0;
        }
        if (is_member && others) {
            Builder b = builder_before(op);
            Value *whole = build_index(&b, build_dim(&b, op_operand(op, 0), g));
            Value *divisor = build_int(&b, whole->type, others);
            return build_binary(&b, OP_DIVUI, whole, divisor);
        }
    }
    return NULL;
}

/* memref.expand_shape once had no output_shape. */
static void add_output_shape(Op *op) {
    const Attr *groups = op_attr(op, "reassociation");
    if (op_attr(op, "static_output_shape") || op->operand_count != 1 || op->result_count != 1 ||
        !groups || groups->kind != ATTR_ARRAY || op_operand(op, 0)->type->kind != TYPE_MEMREF ||
        op_result(op, 0)->type->rank < 0)
        return;
    IntList shape = type_shape(op_result(op, 0)->type);
    ValueList operands = op_operands(op);
    for (int axis = 0; axis < shape.count; axis++) {
        Value *size = shape.at[axis] == DYNAMIC ? build_expanded_size(op, axis) : NULL;
        if (size)
            LIST_PUSH(op->ctx, operands, size);
    }
    op_set_operands(op, operands);
    op_set_attr(op, "static_output_shape", attr_ints(op->ctx, 64, shape));
}

/* scf.parallel once held one scf.reduce for each result, anywhere in its body, and ended in
 * scf.yield. They become the one scf.reduce that ends it now. */
static void merge_reductions(Op *loop) {
    Block *body = loop->region_count == 1 ? op_body(loop) : NULL;
    if (!body || !body->last)
        return;
    OpList parts = {0};
    ValueList operands = {0};
    FOR_EACH_OP(op, body) {
        if (op->kind != OP_SCF_REDUCE || (op == body->last && !op->operand_count))
            continue;
        if (op->operand_count != 1 || op->region_count != 1 || op->result_count || !op_body(op))
            return;
        LIST_PUSH(loop->ctx, parts, op);
        LIST_PUSH(loop->ctx, operands, op_operand(op, 0));
    }
    Op *end = body->last;
    bool ends_bare = (end->kind == OP_SCF_YIELD || end->kind == OP_SCF_REDUCE) &&
                     !end->operand_count && !end->result_count;
    if (parts.count < 2 && !(ends_bare && (parts.count || end->kind == OP_SCF_YIELD)))
        return;
    if (ends_bare)
        op_erase(end);
    Op *merged = op_create(loop->ctx, OP_SCF_REDUCE, end->loc, operands, NO_TYPES, parts.count);
    for (int i = 0; i < parts.count; i++) {
        region_append(&merged->regions[i], op_body(parts.at[i]));
        parts.at[i]->regions[0].blocks.count = 0;
        op_erase(parts.at[i]);
    }
    op_insert(merged, body, NULL);
}

void upgrade_op(Op *op) {
    if (op->kind == OP_VECTOR_EXTRACT || op->kind == OP_VECTOR_INSERT)
        cast_position(op);
    else if (op->kind == OP_VECTOR_MULTI_REDUCTION)
        add_accumulator(op);
    else if (op->kind == OP_MEMREF_EXPAND_SHAPE)
        add_output_shape(op);
    else if (op->kind == OP_SCF_PARALLEL)
        merge_reductions(op);
}
