/* passes/gpu/support.c: which ops each kind of device can run within the promise of --fp. */
#include "ir/print.h"
#include "passes/gpu/plan.h"

enum { MOST_OPS = 4096, MOST_PRIVATE_BYTES = 2048, MOST_FREE_VALUES = 256 };

typedef enum {
    EXACT, /* the CPU's bits */
    CLOSE, /* within an ULP or so: not under strict */
    ROUGH, /* only under fast */
    MISSING,
} Accuracy;

static bool is_elementary(OpKind kind) {
    switch (kind) {
    case OP_EXP:
    case OP_EXP2:
    case OP_EXPM1:
    case OP_LOG:
    case OP_LOG2:
    case OP_LOG10:
    case OP_LOG1P:
    case OP_TANH:
    case OP_ERF:
    case OP_POWF:
        return true;
    default:
        return false;
    }
}

static bool is_trigonometric(OpKind kind) {
    switch (kind) {
    case OP_SIN:
    case OP_COS:
    case OP_TAN:
    case OP_ASIN:
    case OP_ACOS:
    case OP_ATAN:
    case OP_ATAN2:
    case OP_SINH:
    case OP_COSH:
    case OP_ASINH:
    case OP_ACOSH:
    case OP_ATANH:
        return true;
    default:
        return false;
    }
}

bool calls_library(const Op *op) {
    return is_elementary(op->kind) || is_trigonometric(op->kind) || op->kind == OP_CBRT ||
           op->kind == OP_ERFC || op->kind == OP_SINCOS;
}

static Accuracy on_cuda(const Op *op) { return calls_library(op) ? CLOSE : EXACT; }

static Accuracy on_vulkan(const Op *op) {
    const Type *from = op->operand_count ? op_operand(op, 0)->type : NULL;
    const Type *to = op->result_count ? op->results->type : NULL;
    if (is_elementary(op->kind) || is_trigonometric(op->kind))
        return to->kind == TYPE_F64 ? MISSING : is_elementary(op->kind) ? CLOSE : ROUGH;
    switch (op->kind) {
    case OP_CBRT:
    case OP_ERFC:
    case OP_FPOWI:
    case OP_CLAMPF:
    case OP_ISNORMAL:
    case OP_SINCOS:
    case OP_ADDUI_EXTENDED:
    case OP_MULSI_EXTENDED:
    case OP_MULUI_EXTENDED:
        return MISSING;
    case OP_REMF:
        return ROUGH;
    case OP_TRUNCF:
    case OP_SITOFP:
    case OP_UITOFP:
        if (op_attr(op, "roundingmode") ||
            (to->kind == TYPE_BF16 && from->width > 16 && from->kind != TYPE_F32))
            return MISSING;
        return CLOSE;
    case OP_ADDF:
    case OP_SUBF:
    case OP_MULF:
    case OP_DIVF:
    case OP_CMPF:
    case OP_FMA:
    case OP_SQRT:
    case OP_RSQRT:
    case OP_CEIL:
    case OP_FLOOR:
    case OP_TRUNC:
    case OP_ROUND:
    case OP_ROUNDEVEN:
    case OP_EXTF:
    case OP_FPTOSI:
    case OP_FPTOUI:
        return CLOSE; /* a device may flush denormals */
    default:          /* ...as it may when it unpacks an f16 */
        return to && to->kind == TYPE_F16 ? CLOSE : EXACT;
    }
}

static bool holds_type(const Type *type) {
    type = type->kind == TYPE_MEMREF ? type->element : type;
    return type_is_arith_scalar(type) && type->width <= 64;
}

static const Type *foreign_type_in(const Op *op) {
    for (int i = 0; i < op->operand_count + op->result_count; i++) {
        const Value *value =
            i < op->operand_count ? op_operand(op, i) : op_result(op, i - op->operand_count);
        if (!holds_type(value->type))
            return value->type;
    }
    return NULL;
}

static bool divides_by_variable(Aff a) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (term->lhs &&
            ((term->kind != ATOM_PRODUCT && (term->rhs->count || term->rhs->constant < 1)) ||
             divides_by_variable(*term->lhs) || divides_by_variable(*term->rhs)))
            return true;
    }
    return false;
}

static bool is_division(const Op *op) {
    return op_has(op, MAY_FAULT) && op->operand_count == 2 && op->kind != OP_IPOWI &&
           op->kind != OP_MEMREF_DIM;
}

bool is_checked(const Op *op) {
    int64_t divisor;
    if (is_scalar_access(op))
        return op_attr(op, ATTR_CHECKED);
    return is_division(op) && !(value_constant_int(op_operand(op, 1), &divisor) && divisor);
}

bool depends_on_data(const Op *op, const Op *root) {
    const Op *branch = op_enclosing(op, OP_SCF_IF);
    return op->kind == OP_MEMREF_LOAD ||
           (op->kind == OP_AFFINE_LOAD && branch && op_contains(root, branch));
}

/* The faults that faults.c cannot hand to the host. */
static bool may_fault_unseen(const Op *op, const Op *root) {
    if (is_scalar_access(op))
        return is_checked(op) && value_is_inside(access_memref(op), root);
    if (op->kind == OP_AFFINE_APPLY || op->kind == OP_AFFINE_MIN || op->kind == OP_AFFINE_MAX) {
        AffList affs = op_affs(op);
        for (int i = 0; i < affs.count; i++)
            if (divides_by_variable(affs.at[i]))
                return true;
    }
    return op_has(op, MAY_FAULT) && !is_division(op);
}

const Op *large_temporary(const Op *root) {
    WALK(op, root) {
        const Type *type = op->kind == OP_MEMREF_ALLOCA ? op->results->type : NULL;
        if (type && (type_element_count(type) == DYNAMIC ||
                     type_element_count(type) > MOST_PRIVATE_BYTES / type_byte_size(type->element)))
            return op;
    }
    return NULL;
}

static bool has_kernel_form(const Op *op) {
    if (op->kind == OP_MEMREF_ALLOCA)
        return type_has_identity_layout(op->results->type);
    if (op->kind == OP_POISON || op->kind == OP_UNDEF)
        return op->kind == OP_POISON && type_is_scalar(op->results->type);
    for (int i = 0; i < op->operand_count; i++)
        if (op_operand(op, i)->type->kind == TYPE_MEMREF)
            return is_scalar_access(op);
    return op->kind == OP_AFFINE_FOR || op->kind == OP_AFFINE_IF || op->kind == OP_SCF_IF ||
           (op_has(op, PURE | MAY_FAULT | TERMINATOR) && op->kind != OP_MEMREF_GET_GLOBAL &&
            op->kind != OP_UNREALIZED_CONVERSION_CAST);
}

static const char *objection_to(const Job *job, const Op *op, const Op *root) {
    const Type *type = foreign_type_in(op);
    if (type)
        return arena_format(job->ctx, "on %s, which kernels do not hold", type_to_string(type));
    if (!has_kernel_form(op))
        return "which kernels do not have";
    if (may_fault_unseen(op, root))
        return "whose faults a kernel cannot report";
    Accuracy accuracy = job->target.device == DEVICE_CUDA ? on_cuda(op) : on_vulkan(op);
    if (accuracy == MISSING)
        return "which the device does not have";
    if (accuracy == ROUGH && job->fp != FP_FAST)
        return "which is inaccurate on the device; --fp=fast allows it";
    if (accuracy == CLOSE && job->fp == FP_STRICT)
        return "which the device may round differently; --fp=strict forbids that";
    return NULL;
}

const char *device_objection(const Job *job, const Op *root) {
    if (op_size(root) > MOST_OPS || op_free_values(root).count > MOST_FREE_VALUES)
        return "it is too large for one kernel";
    for (const Op *op = root; op; op = op_walk_next(op, root)) {
        const char *reason = objection_to(job, op, root);
        if (reason)
            return arena_format(job->ctx, "line %d has %s, %s", op->loc.line, op_name(op), reason);
    }
    return NULL;
}
