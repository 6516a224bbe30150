/* passes/normalize/ops.c: small questions about ops, and small edits, that several passes need. */
#include "passes/lower/rows.h"
#include "passes/normalize/normalize.h"

#include <string.h>

bool is_reserved(const Op *op) {
    for (int i = 0; i < op->attrs.count; i++)
        if (!strncmp(op->attrs.at[i].name, "weft.", strlen("weft.")))
            return true;
    return false;
}

static bool divides_unsafely(Aff a) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (!term->lhs)
            continue;
        bool is_safe =
            term->kind == ATOM_PRODUCT || (aff_is_const(*term->rhs) && term->rhs->constant > 0);
        if (!is_safe || divides_unsafely(*term->lhs) || divides_unsafely(*term->rhs))
            return true;
    }
    return false;
}

bool has_unsafe_division(const Op *op) {
    for (int i = 0; i < op->attrs.count; i++) {
        const Attr *attr = op->attrs.at[i].value;
        bool has_map = attr->kind == ATTR_MAP || attr->kind == ATTR_SET;
        for (int j = 0; has_map && j < attr->map->results.count; j++)
            if (divides_unsafely(attr->map->results.at[j]))
                return true;
    }
    return false;
}

const Attr *uniform_constant(const Value *value) {
    const Attr *attr = value_constant(value);
    if (attr && attr->kind == ATTR_DENSE && attr->is_splat && value->type->kind == TYPE_VECTOR)
        return attr_dense_element(attr, 0);
    return attr && (attr->kind == ATTR_INT || attr->kind == ATTR_FLOAT) ? attr : NULL;
}

static bool is_static_subview_inside(const Op *subview) {
    const Type *source = op_operand(subview, 0)->type;
    AffList sizes = {0};
    for (int i = 0; i < source->rank; i++)
        LIST_PUSH(subview->ctx, sizes, aff_const(max64(source->shape[i], 0)));
    AffList conditions = subview_conditions(subview, sizes);
    for (int i = 0; i < conditions.count; i++)
        if (!aff_is_const(conditions.at[i]) || conditions.at[i].constant < 0)
            return false;
    return true;
}

/* Wherever the view may be moved to. */
static bool has_no_negative_size(const Op *view) {
    AffList sizes = view_sizes(view);
    for (int i = 0; i < sizes.count; i++)
        if (!is_nonnegative(op_enclosing(view, OP_FUNC), sizes.at[i]))
            return false;
    return true;
}

static bool is_static_and_dense(const Type *memref) {
    return type_has_identity_layout(memref) && type_element_count(memref) != DYNAMIC;
}

bool is_speculatable(const Op *op) {
    int64_t axis;
    switch (op->kind) {
    case OP_DIVSI:
    case OP_DIVUI:
    case OP_REMSI:
    case OP_REMUI:
    case OP_CEILDIVSI:
    case OP_CEILDIVUI:
    case OP_FLOORDIVSI: {
        const Attr *divisor = uniform_constant(op_operand(op, 1));
        return divisor && divisor->integer > 0 && divisor->type->width != 1;
    }
    case OP_MEMREF_DIM:
        return value_constant_int(op_operand(op, 1), &axis) && axis >= 0 &&
               axis < op_operand(op, 0)->type->rank;
    case OP_MEMREF_CAST:
        return cast_only_forgets(op_operand(op, 0)->type, op_result(op, 0)->type);
    case OP_MEMREF_REINTERPRET_CAST:
        return is_plain_reinterpretation(op) && has_no_negative_size(op);
    case OP_MEMREF_SUBVIEW:
        return is_static_subview_inside(op);
    case OP_MEMREF_EXPAND_SHAPE:
    case OP_MEMREF_COLLAPSE_SHAPE:
        return is_static_and_dense(op_operand(op, 0)->type) &&
               is_static_and_dense(op_result(op, 0)->type);
    default:
        return op_has(op, PURE) && !op->region_count && !has_unsafe_division(op);
    }
}

bool is_simple_loop(const Op *op) {
    return op && op->kind == OP_AFFINE_FOR && loop_step(op) == 1 && !op->result_count &&
           !is_reserved(op) && !has_unsafe_division(op);
}

bool releases_allocas(const Block *block) {
    for (int i = 0; i < block->last->operand_count; i++)
        if (op_operand(block->last, i)->type->kind == TYPE_MEMREF)
            return block->region->op->kind == OP_FUNC && block->region->blocks.count == 1;
    return block->region->blocks.count == 1;
}

bool op_is_used(const Op *op) {
    for (int i = 0; i < op->result_count; i++)
        if (op_result(op, i)->uses)
            return true;
    return false;
}

bool has_only_scalar_results(const Op *op) {
    for (int i = 0; i < op->result_count; i++)
        if (!type_is_scalar(op_result(op, i)->type))
            return false;
    return true;
}

OpList all_ops(const Op *root) {
    OpList ops = {0};
    WALK(op, root)
        LIST_PUSH(root->ctx, ops, op);
    return ops;
}

bool is_live(const Op *op) { return op_enclosing(op, OP_MODULE); }

void copy_annotations(const Op *from, Op *to) {
    for (int i = 0; i < from->attrs.count; i++)
        if (strchr(from->attrs.at[i].name, '.'))
            op_set_attr(to, from->attrs.at[i].name, from->attrs.at[i].value);
}

Builder builder_at_definition(const Value *value) {
    return value->op ? builder_after(value->op) : builder_before(value->block->first);
}

Value *build_as(Builder *b, Value *index, const Type *type) {
    return index->type == type ? index : build_value(b, OP_INDEX_CAST, VALUES(index), type);
}

bool affs_are_valid(AffList affs) {
    for (int i = 0; i < affs.count; i++)
        if (!aff_is_valid(affs.at[i]))
            return false;
    return true;
}

static void spread(Context *ctx, OpKind kind, Aff a, AffList *list, int *budget) {
    for (int i = 0; i < a.count; i++) {
        Value *value = a.terms[i].value;
        if (!value || !is_extremum(value) || (value->op->kind == kind) != (a.terms[i].coeff > 0) ||
            !aff_is_linear_in(a, value) || --*budget < 0)
            continue;
        AffList choices = op_affs(value->op);
        for (int j = 0; j < choices.count; j++)
            spread(ctx, kind, aff_replace(a, value, choices.at[j]), list, budget);
        return;
    }
    LIST_PUSH(ctx, *list, a);
}

AffList spread_extremum(Context *ctx, OpKind kind, Aff a) {
    enum { MOST_EXPANSIONS = 8 };
    AffList list = {0};
    spread(ctx, kind, a, &list, &(int){MOST_EXPANSIONS});
    return list;
}

bool tidy_up(const Job *job, Op *func, bool changed) {
    if (changed)
        pass_simplify(job, func);
    return changed;
}

static void read_transfer(const Op *op, LaneAccess *access) {
    Transfer transfer = transfer_of(op);
    IntList in_bounds = op_ints_attr(op, "in_bounds");
    access->subscripts = affs_of(op->ctx, transfer.indices);
    access->dims = transfer.dims;
    access->mask = transfer.mask;
    for (int i = 0; i < transfer.dims.count; i++)
        if (transfer.dims.at[i] >= 0 && (!in_bounds.count || !in_bounds.at[i]))
            access->clipped |= (uint64_t)1 << i;
}

static bool is_row(const LaneAccess *access) {
    return access->dims.count == 1 && access->dims.at[0] >= 0;
}

bool read_box_access(const Op *op, LaneAccess *access) {
    bool is_masked = op->kind == OP_VECTOR_MASKEDLOAD || op->kind == OP_VECTOR_MASKEDSTORE;
    bool is_transfer = op->kind == OP_VECTOR_TRANSFER_READ || op->kind == OP_VECTOR_TRANSFER_WRITE;
    if (!op_is_affine_access(op) && !is_masked && !is_transfer)
        return false;
    Value *memref = access_memref(op);
    int rank = memref->type->rank, last = op->operand_count - 1;
    *access = (LaneAccess){memref, .writes = op_has(op, WRITES)};
    access->data = access->writes ? op_operand(op, is_masked ? last : 0) : op_result(op, 0);
    int axes = access->data->type->rank;
    access->dims = int_range(op->ctx, rank - axes, axes);
    if (is_transfer) {
        read_transfer(op, access);
    } else if (is_masked) {
        access->subscripts = affs_of(op->ctx, op_operand_range(op, 1, rank));
        access->mask = op_operand(op, last - 1);
    } else {
        access->subscripts = op_affs(op);
    }
    return type_is_scalar(memref->type->element) && !has_unsafe_division(op) &&
           (is_transfer || axes <= rank) && (!access->mask || is_row(access));
}

bool read_access(const Op *op, LaneAccess *access) {
    return read_box_access(op, access) &&
           (access->data->type->kind != TYPE_VECTOR || is_row(access));
}
