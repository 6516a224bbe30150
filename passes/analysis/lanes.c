/* passes/analysis/lanes.c: the ops that the vectoriser can widen. */
#include "passes/analysis/lanes.h"
#include "passes/analysis/indirect.h"

static bool has_scalar_results(const Op *op) {
    for (int i = 0; i < op->result_count; i++)
        if (!type_is_arith_scalar(op_result(op, i)->type))
            return false;
    return true;
}

static bool moves_evenly(const Op *op, const Op *loop) {
    AffList affs = affs_in(op);
    for (int i = 0; i < affs.count; i++)
        if (!aff_is_linear_in(affs.at[i], loop_iv(loop)))
            return false;
    return affs_are_closed(affs, loop);
}

/* In a vector, elements of an odd width are packed more tightly than in memory. */
static bool is_whole_bytes(const Type *element) {
    return type_is_scalar(element) && element->width == 8 * type_byte_size(element);
}

static bool has_vector_form(const Op *op, const Op *loop) {
    int64_t strides[MAX_RANK], offset;
    const Value *memref = access_memref(op);
    switch (op->kind) {
    case OP_AFFINE_LOAD:
    case OP_AFFINE_STORE:
    case OP_MEMREF_LOAD:
    case OP_MEMREF_STORE:
        if (value_is_inside(memref, loop) || !moves_evenly(op, loop))
            return false;
        if (!is_indirect(op) && !affs_use(op_affs(op), loop_iv(loop)))
            return type_is_scalar(memref->type->element);
        return is_whole_bytes(memref->type->element) && memref->type->rank &&
               type_strides(memref->type, strides, &offset) && strides[memref->type->rank - 1] == 1;
    case OP_AFFINE_FOR:
        return moves_evenly(op, loop) &&
               (loop_step(op) == 1 || !affs_use(loop_bounds(op).lower, loop_iv(loop)));
    case OP_AFFINE_IF:
    case OP_AFFINE_APPLY:
        return moves_evenly(op, loop);
    case OP_AFFINE_MIN:
    case OP_AFFINE_MAX:
        return !affs_use(op_affs(op), loop_iv(loop)) && moves_evenly(op, loop);
    case OP_AFFINE_PREFETCH:
    case OP_AFFINE_YIELD:
    case OP_SCF_IF:
    case OP_SCF_YIELD:
    case OP_CONSTANT:
    case OP_POISON:
    case OP_UNDEF:
        return true;
    default:
        for (int i = 0; i < op->operand_count; i++)
            if (!type_is_scalar(op_operand(op, i)->type))
                return false;
        return op_has(op, LANEWISE) && op->kind != OP_IPOWI;
    }
}

const Op *op_without_vector_form(const Op *loop) {
    WALK(op, loop)
        if (!has_scalar_results(op) || !has_vector_form(op, loop))
            return op;
    return NULL;
}
