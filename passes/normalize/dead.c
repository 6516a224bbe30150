/* passes/normalize/dead.c: the last step of `simplify`, which erases ops that do nothing.
 *
 * A fault counts as doing something, so an unused load stays unless it is known to be in bounds. */
#include "passes/normalize/normalize.h"

typedef struct {
    bool is_unchecked; /* the job drops every bounds check */
    bool is_in_bounds; /* the guard has proved the function's accesses */
    bool changed;
} Sweep;

static bool is_statically_in_bounds(const Op *load) {
    const Type *type = op_operand(load, 0)->type;
    AffList subscripts = op_affs(load);
    for (int i = 0; i < type->rank; i++)
        if (type->shape[i] == DYNAMIC || !is_nonnegative(load, subscripts.at[i]) ||
            !is_at_most(load, subscripts.at[i], aff_const(type->shape[i] - 1)))
            return false;
    return true;
}

static bool is_load(const Op *op) {
    return op_has(op, READS) && !op_has(op, WRITES | VIEW | EFFECTS) && op->result_count;
}

/* True if nothing is lost by not running the op, apart from its results and its regions. */
static bool is_silent(const Sweep *sweep, const Op *op) {
    int64_t step;
    if (has_unsafe_division(op))
        return false;
    if (is_load(op))
        return sweep->is_unchecked || (sweep->is_in_bounds && !op_attr(op, ATTR_CHECKED)) ||
               (op->kind == OP_AFFINE_LOAD && !op_is_used(op) && is_statically_in_bounds(op));
    if (op->kind == OP_SCF_FOR && (!value_constant_int(op_operand(op, 2), &step) || step < 1))
        return false;
    if (op_has(op, NESTS))
        return !is_reserved(op) || op->kind == OP_SCF_IF;
    return is_speculatable(op);
}

/* Erases a buffer that is only ever freed, unless it is so large that asking for it may fail. */
static bool erase_unused_buffer(Op *alloc) {
    enum { LARGEST = 1 << 24 };
    Value *buffer = op_result(alloc, 0);
    int64_t count = type_element_count(buffer->type);
    if (count == DYNAMIC || count > LARGEST || (buffer->uses && !value_has_one_use(buffer)))
        return false;
    Op *user = buffer->uses ? buffer->uses->op : NULL;
    if (user && (user->kind != OP_MEMREF_DEALLOC || alloc->kind != OP_MEMREF_ALLOC))
        return false;
    if (user)
        op_erase(user);
    op_erase(alloc);
    return true;
}

/* Works backwards, so that one sweep erases whole chains. Returns whether all is silent. */
static bool sweep_regions(Sweep *sweep, const Op *parent) {
    bool all_silent = true;
    for (int r = 0; r < parent->region_count; r++) {
        BlockList blocks = parent->regions[r].blocks;
        for (int i = blocks.count - 1; i >= 0; i--) {
            for (Op *op = blocks.at[i]->last, *earlier; op; op = earlier) {
                earlier = op->prev;
                if (op_has(op, TERMINATOR))
                    continue;
                bool silent = !op_has(op, ISOLATED) && sweep_regions(sweep, op);
                silent = silent && is_silent(sweep, op);
                if (silent && !op_is_used(op))
                    op_erase(op);
                else if (!(op->kind == OP_MEMREF_ALLOC || op->kind == OP_MEMREF_ALLOCA) ||
                         !erase_unused_buffer(op))
                    all_silent &= silent;
                sweep->changed |= !op->block;
            }
        }
    }
    return all_silent;
}

bool erase_dead_code(const Job *job, Op *func) {
    Sweep sweep = {job->unchecked, op_attr(func, ATTR_IN_BOUNDS), false};
    sweep_regions(&sweep, func);
    return sweep.changed;
}
