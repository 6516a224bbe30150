/* runtime/restride.c: changes the layout in a memref's type, so that a sliced view needs no copy.
 *
 *   func @f(%a: memref<?x?xf32>) {         func @f(%a: memref<?x?xf32, strided<[?, 1]>>) {
 *     call @g(%a)                     =>     call @g_1(%a)
 *
 * Legal when every use names elements by their subscripts alone. A reshape does not, nor does a
 * vector.load, which may run past the end of a row. */
#include "runtime/restride.h"

#include "ir/calls.h"
#include "runtime/usage.h"

enum { MAX_DEPTH = 32 };

/* An unranked memref carries its strides along, which serves until something assumes them. */
static bool stays_general(const Value *unranked) {
    for (const Use *use = unranked->uses; use; use = use->next) {
        const Op *op = use->op;
        if (op->kind == OP_MEMREF_RESHAPE ||
            (op->kind == OP_MEMREF_CAST && type_has_identity_layout(op_result(op, 0)->type)))
            return false;
    }
    return true;
}

static bool is_unranked(const Value *memref) { return memref->type->rank == UNRANKED; }

static bool ignores_layout(const Op *op) {
    switch (op->kind) {
    case OP_AFFINE_LOAD:
    case OP_AFFINE_STORE:
    case OP_AFFINE_PREFETCH:
    case OP_MEMREF_LOAD:
    case OP_MEMREF_STORE:
    case OP_MEMREF_PREFETCH:
    case OP_MEMREF_ATOMIC_RMW:
    case OP_MEMREF_GENERIC_ATOMIC_RMW:
    case OP_MEMREF_COPY:
    case OP_MEMREF_DIM:
    case OP_MEMREF_RANK:
    case OP_VECTOR_TRANSFER_READ:
    case OP_VECTOR_TRANSFER_WRITE:
        return true;
    case OP_MEMREF_CAST:
        return is_unranked(op_result(op, 0)) && stays_general(op_result(op, 0));
    default:
        return op_in_dialect(op, "linalg");
    }
}

static int operand_index(const Use *use) { return (int)(use - use->op->operands); }

/* The value whose type must change along with this use's, or NULL if it cannot. */
static Value *successor(const Use *use) {
    Op *op = use->op;
    if (op->kind == OP_MEMREF_CAST || op->kind == OP_MEMREF_SUBVIEW)
        return is_unranked(op_result(op, 0)) ? NULL : op_result(op, 0);
    const Op *callee = op->kind == OP_CALL ? defined_callee(op) : NULL;
    return callee ? op_body(callee)->args.at[operand_index(use)] : NULL;
}

/* `budget` counts the calls that may still be cloned, and so also ends a recursion. */
static bool uses_allow(const Value *memref, int depth, int *budget) {
    for (const Use *use = memref->uses; use; use = use->next) {
        if (ignores_layout(use->op))
            continue;
        const Value *next = successor(use);
        if (!next || depth == MAX_DEPTH || (use->op->kind == OP_CALL && --*budget < 0) ||
            !uses_allow(next, depth + 1, budget))
            return false;
    }
    return true;
}

bool can_restride(const Value *memref) {
    int budget = 64;
    return is_unranked(memref) ? stays_general(memref) : uses_allow(memref, 0, &budget);
}

static int64_t product(int64_t a, int64_t b) {
    int64_t result;
    return a == DYNAMIC || b == DYNAMIC || __builtin_mul_overflow(a, b, &result) ? DYNAMIC : result;
}

static int64_t sum(int64_t a, int64_t b) {
    int64_t result;
    return a == DYNAMIC || b == DYNAMIC || __builtin_add_overflow(a, b, &result) ? DYNAMIC : result;
}

static void restride_subview(Op *subview, const int64_t *strides, int64_t offset) {
    IntList starts = op_ints_attr(subview, "static_offsets");
    IntList steps = op_ints_attr(subview, "static_strides");
    IntList sizes = op_ints_attr(subview, "static_sizes");
    const Type *view = op_result(subview, 0)->type;
    int64_t view_strides[MAX_RANK];
    for (int axis = 0, kept = 0; axis < steps.count; axis++) {
        if (kept < view->rank && sizes.at[axis] == view->shape[kept]) /* else it is dropped */
            view_strides[kept++] = product(strides[axis], steps.at[axis]);
        offset = sum(offset, starts.at[axis] ? product(strides[axis], starts.at[axis]) : 0);
    }
    restride(op_result(subview, 0), view_strides, offset);
}

static void restride_call(Op *call, int operand, const int64_t *strides, int64_t offset) {
    Op *general = defined_callee(call), *callee = clone_function_as(general, symbol_name(general));
    op_set_attr(call, "callee", attr_symbol(call->ctx, symbol_name(callee)));
    restride(op_body(callee)->args.at[operand], strides, offset);
    func_update_type(callee, func_type(callee)->results);
}

void restride(Value *memref, const int64_t *strides, int64_t offset) {
    memref->type = type_with_strides(memref->type, strides, offset);
    for (Use *use = memref->uses; use; use = use->next) {
        Op *op = use->op;
        if (op->kind == OP_CALL)
            restride_call(op, operand_index(use), strides, offset);
        else if (op->kind == OP_MEMREF_SUBVIEW)
            restride_subview(op, strides, offset);
        else if (!ignores_layout(op))
            restride(op_result(op, 0), strides, offset);
    }
}
