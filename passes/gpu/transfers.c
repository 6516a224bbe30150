/* passes/gpu/transfers.c: tells the support library before the host touches memory.
 *
 *   %T = memref.alloc()                    %T = memref.alloc(); weft.fresh(%T)
 *   call @mapped(%A, %T)                   call @mapped(%A, %T)
 *   affine.for ... { %B[..] = %T[..] }  => weft.to_host(%T, %B) {written = [1]}
 *   memref.dealloc %T                      affine.for ... { %B[..] = %T[..] }
 *                                          weft.forget(%T); memref.dealloc %T
 *
 * A mark goes before the largest op that holds no launch, so that it is outside the CPU's loops.
 * Functions with neither launches nor callers outside the module need none: their callers have
 * them. */
#include "passes/gpu/plan.h"

typedef struct {
    Context *ctx;
    Map entered; /* the functions that the present question has reached */
} Search;

static const Op *callee_of(const Op *op) {
    return op->kind == OP_CALL ? symbol_lookup(op, op_attr(op, "callee")->text) : NULL;
}

static bool any_op(Search *s, const Op *root, bool (*matches)(const Op *)) {
    for (const Op *op = root; op; op = op_walk_next(op, root)) {
        const Op *callee = callee_of(op);
        if (matches(op))
            return true;
        if (!callee || map_get(&s->entered, callee))
            continue;
        map_put(s->ctx, &s->entered, callee, callee);
        if (any_op(s, callee, matches))
            return true;
    }
    return false;
}

/* Looks through calls too. */
static bool reaches(const Op *root, bool (*matches)(const Op *)) {
    return any_op(&(Search){.ctx = root->ctx}, root, matches);
}

/* A function that is called through a pointer may launch anything. */
static bool launches(const Op *op) {
    return op->kind == OP_GPU_LAUNCH_FUNC || op->kind == OP_CALL_INDIRECT;
}

static bool is_plain_memref(const Type *type) {
    int64_t strides[MAX_RANK], offset;
    return type->rank != UNRANKED && type->element->kind != TYPE_MEMREF &&
           type_strides(type, strides, &offset);
}

static bool frees(const Op *op) {
    return op->kind == OP_MEMREF_DEALLOC || op->kind == OP_MEMREF_REALLOC;
}

static bool touches_memory(const Op *op) {
    const Op *callee = callee_of(op);
    if ((op_has(op, READS | WRITES) && !op_attr(op, ATTR_FAULTS)) || frees(op))
        return true;
    return callee && !op_body(callee);
}

/* What is freed with this view, or NULL if that is not known. */
static Value *whole_allocation(const Value *view) {
    Value *root = (Value *)memref_root(view);
    const Type *type = root->type;
    bool is_whole = value_is(root, OP_MEMREF_ALLOC) || (type->rank && !type->is_strided);
    return is_whole && is_plain_memref(type) ? root : NULL;
}

/* True if it can reach memory outside the span of the memrefs that it is given. */
static bool strays(const Op *op) {
    const Op *callee = callee_of(op);
    for (int i = 0; i < op->operand_count; i++) {
        const Type *type = op_operand(op, i)->type;
        if (type->kind == TYPE_MEMREF && !is_plain_memref(type))
            return true;
    }
    if (frees(op))
        return whole_allocation(op_operand(op, 0)) != op_operand(op, 0);
    return op->kind == OP_MEMREF_GET_GLOBAL || op->kind == OP_MEMREF_REINTERPRET_CAST ||
           op->kind == OP_MEMREF_RESHAPE || (callee && !op_body(callee));
}

/* True if it hands the memref on to where its uses cannot be followed. */
static bool loses_track(const Use *use) {
    const Op *op = use->op;
    if (op->kind == OP_MEMREF_EXTRACT_ALIGNED_POINTER_AS_INDEX)
        return !op_attr(op, ATTR_TRUSTED);
    if (op->kind >= OP_TO_DEVICE && op->kind <= OP_FORGET)
        return false;
    bool is_stored = is_scalar_access(op) && op_has(op, WRITES) && use == op->operands;
    return is_stored || op_has(op, EFFECTS | TERMINATOR | NESTS);
}

static bool writes(const Use *use) {
    const Op *op = use->op;
    if (op->kind == OP_MEMREF_COPY)
        return use != op->operands;
    return op_has(op, WRITES | EFFECTS | TERMINATOR | NESTS);
}

/* Follows a memref through views and calls, as far as it is worth it; past that, true. */
static bool any_use(const Value *memref, const Op *within, bool (*matches)(const Use *),
                    int depth) {
    enum { DEEPEST = 16 };
    bool found = depth > DEEPEST;
    for (const Use *use = memref->uses; use && !found; use = use->next) {
        const Op *op = use->op, *callee = callee_of(op);
        if (!op_contains(within, op))
            continue;
        if (callee && op_body(callee))
            found =
                any_use(op_body(callee)->args.at[use - op->operands], callee, matches, depth + 1);
        else if (op_has(op, VIEW) || op->kind == OP_SELECT ||
                 op->kind == OP_UNREALIZED_CONVERSION_CAST)
            found = any_use(op->results, within, matches, depth + 1);
        else
            found = matches(use);
    }
    return found;
}

static void mark(Builder b, OpKind kind, ValueList memrefs, IntList written) {
    Op *op = build_op(&b, kind, memrefs, NO_TYPES);
    if (written.count)
        op_set_attr(op, ATTR_WRITTEN, attr_ints(b.ctx, 64, written));
}

static void mark_everything(Op *before) {
    mark(builder_before(before), OP_TO_HOST, NO_VALUES, (IntList){0});
}

/* What the host has been given since the last launch in one block. */
typedef struct {
    bool has_everything;
    Map readable, writable;
} Held;

static void mark_accesses(Op *op, Held *held) {
    if (held->has_everything)
        return;
    held->has_everything = reaches(op, strays);
    ValueList used = op_free_values(op), memrefs = {0};
    IntList written = {0};
    for (int i = 0; !held->has_everything && i < used.count; i++) {
        if (used.at[i]->type->kind != TYPE_MEMREF)
            continue;
        bool is_written = any_use(used.at[i], op, writes, 0);
        if (map_get(&held->writable, used.at[i]) ||
            (!is_written && map_get(&held->readable, used.at[i])))
            continue;
        map_put(op->ctx, is_written ? &held->writable : &held->readable, used.at[i], op);
        if (is_written)
            LIST_PUSH(op->ctx, written, memrefs.count);
        LIST_PUSH(op->ctx, memrefs, used.at[i]);
    }
    if (held->has_everything || memrefs.count)
        mark(builder_before(op), OP_TO_HOST, memrefs, written);
}

static bool yields_memref(const Block *block) {
    for (int i = 0; i < block->last->operand_count; i++)
        if (op_operand(block->last, i)->type->kind == TYPE_MEMREF)
            return true;
    return false;
}

/* Nothing may be written back to a stack frame once it has gone. */
static void mark_end_of_alloca(Op *alloca) {
    const Block *block = alloca->block;
    if (block->region->blocks.count == 1 && !yields_memref(block) &&
        is_plain_memref(alloca->results->type)) {
        mark(builder_before(block->last), OP_FORGET, op_results(alloca), (IntList){0});
        return;
    }
    for (const Op *op = alloca; op->kind != OP_FUNC; op = op_parent(op)) {
        BlockList blocks = op->block->region->blocks;
        for (int i = 0; i < blocks.count; i++)
            if (!blocks.at[i]->last->successors.count)
                mark_everything(blocks.at[i]->last);
    }
}

/* True for an allocation that is never freed, but that nothing can read once its block ends. */
static bool is_abandoned(const Op *alloc) {
    return alloc->block->region->blocks.count == 1 && is_plain_memref(alloc->results->type) &&
           !any_use(alloc->results, op_parent(alloc), loses_track, 0);
}

/* Returns whether the op begins or ends a buffer's life. */
static bool mark_lifetime(Op *op, Held *held) {
    Value *freed = op->kind == OP_MEMREF_DEALLOC ? whole_allocation(op_operand(op, 0)) : NULL;
    if (freed) {
        mark(builder_before(op), OP_FORGET, VALUES(freed), (IntList){0});
        return true;
    }
    if (!op_has(op, ALLOCATES))
        return false;
    if (is_plain_memref(op->results->type))
        mark(builder_after(op), OP_FRESH, op_results(op), (IntList){0});
    if (op->kind == OP_MEMREF_ALLOCA)
        mark_end_of_alloca(op);
    else if (is_abandoned(op))
        mark(builder_before(op->block->last), OP_FORGET, op_results(op), (IntList){0});
    held->has_everything = false;
    return true;
}

static void mark_inside(const Op *parent, bool has_launches) {
    for (int r = 0; r < parent->region_count; r++) {
        for (int i = 0; i < parent->regions[r].blocks.count; i++) {
            OpList ops = block_ops(parent->regions[r].blocks.at[i]);
            Held held = {0};
            for (int j = 0; j < ops.count; j++) {
                Op *op = ops.at[j];
                if (op->kind == OP_CALL_INDIRECT)
                    mark_everything(op);
                if (has_launches && reaches(op, launches)) {
                    mark_inside(op, true);
                    held = (Held){0};
                } else if (!(has_launches && mark_lifetime(op, &held)) &&
                           reaches(op, touches_memory)) {
                    mark_accesses(op, &held);
                }
            }
        }
    }
}

bool pass_gpu_transfers(const Job *job, Op *func) {
    if (job->target.device == DEVICE_CPU)
        return false;
    bool has_launches = reaches(func, launches);
    if (has_launches || symbol_is_public(func))
        mark_inside(func, has_launches);
    return has_launches || symbol_is_public(func);
}
