/* parser/air/converge.c: brings every thread of a group to every barrier.
 *
 * Vulkan demands that, but an imported kernel has threads beyond the edge of the grid, threads that
 * have returned, and simd operations, which need barriers, in code that only some threads run. So
 * control flow that holds a barrier becomes masks:
 *
 *   scf.if %c {            scf.if %c { a }
 *     a                    gpu.barrier
 *     gpu.barrier    =>    scf.if %c { b }
 *     b
 *   }
 *
 * and a loop that holds one goes on, with its finished threads masked, until all have finished.
 * Each thread still does the same things in the same order; it only waits more often. */
#include "parser/air/import.h"

static bool holds_barrier(const Op *op) {
    WALK(inner, op)
        if (inner->kind == OP_GPU_BARRIER)
            return true;
    return op->kind == OP_GPU_BARRIER;
}

/* Puts the ops of `run`, a block that belongs nowhere, under the mask. */
static void emit_masked(Importer *im, Block *run, Value *mask) {
    if (!run->first)
        return;
    typedef struct {
        Use *use;
        int result;
    } Escape;
    LIST(Escape) escapes = {0};
    ValueList yields = {0}, zeros = {0};
    FOR_EACH_OP(op, run)
        for (int i = 0; i < op->result_count; i++) {
            int before = escapes.count;
            for (Use *use = op_result(op, i)->uses; use; use = use->next) {
                const Op *user = use->op;
                while (user->block != run && op_parent(user))
                    user = op_parent(user);
                if (user->block != run)
                    LIST_PUSH(im->ctx, escapes, (Escape){use, yields.count});
            }
            if (escapes.count == before)
                continue;
            Value *zero = air_number(im, op_result(op, i)->type, 0);
            LIST_PUSH(im->ctx, zeros, zero);
            LIST_PUSH(im->ctx, yields, op_result(op, i));
        }
    Op *masked = air_build_if(im, mask, run, yields, NULL, zeros);
    for (int i = 0; i < escapes.count; i++) {
        Use *use = escapes.at[i].use;
        op_set_operand(use->op, (int)(use - use->op->operands),
                       op_result(masked, escapes.at[i].result));
    }
}

/* Whether any thread of the group wants to. Each vote writes a number that no earlier one did. */
static Value *vote(Importer *im, Value *wants) {
    const Type *i32 = type_int(im->ctx, 32);
    MemoryAccess load = {.kind = OP_MEMREF_LOAD, .type = i32};
    if (!im->vote) {
        im->vote = air_allocate(im, sizeof(uint32_t), SPACE_SHARED, true);
        im->vote_count = air_allocate(im, sizeof(uint32_t), 0, true);
    }
    Value *start = air_index(im, 0);
    Value *round = air_with(im, OP_ADDI, air_access_at(im, im->vote_count, start, load), 1);
    MemoryAccess store = {.kind = OP_MEMREF_STORE, .type = i32, .operands = VALUES(round)};
    air_access_at(im, im->vote_count, start, store);

    Builder outer = air_enter_new_block(im);
    air_access_at(im, im->vote, start, store);
    Block *cast = im->b.block;
    im->b = outer;
    emit_masked(im, cast, wants);
    build_op(&im->b, OP_GPU_BARRIER, NO_VALUES, NO_TYPES);
    Value *latest = air_access_at(im, im->vote, start, load);
    build_op(&im->b, OP_GPU_BARRIER, NO_VALUES, NO_TYPES);
    return build_cmpi(&im->b, CMPI_EQ, latest, round);
}

static void flatten_block(Importer *im, Block *block, Value *mask);

/* A NULL mask lets all threads through. */
static Value *narrow(Importer *im, Value *mask, Value *condition) {
    return mask ? build_binary(&im->b, OP_ANDI, mask, condition) : condition;
}

static void flatten_if(Importer *im, Op *op, Value *mask) {
    Value *condition = op_operand(op, 0);
    Block *then = op_block(op, 0), *otherwise = op_block(op, 1);
    flatten_block(im, then, narrow(im, mask, condition));
    if (otherwise)
        flatten_block(im, otherwise, narrow(im, mask, air_not(im, condition)));
    for (int i = 0; i < op->result_count; i++)
        value_replace_uses(op_result(op, i),
                           build_select(&im->b, condition, op_operand(then->last, i),
                                        op_operand(otherwise->last, i)));
}

/* The loop is one of air_build_loop()'s. It gains a value: whether the thread is still in it. */
static void flatten_loop(Importer *im, Op *op, Value *mask) {
    Block *old = op_body(op);
    ValueList inits = op_operands(op), nexts = {0};
    LIST_PUSH(im->ctx, inits, mask);
    Builder outer = air_enter_new_block(im);
    Block *body = im->b.block;
    for (int i = 0; i < old->args.count; i++)
        value_replace_uses(old->args.at[i], block_add_arg(body, old->args.at[i]->type));
    Value *running = block_add_arg(body, mask->type);
    flatten_block(im, old, running);
    for (int i = 0; i < old->args.count; i++) {
        Value *next = build_select(&im->b, running, op_operand(old->last, i + 1), body->args.at[i]);
        LIST_PUSH(im->ctx, nexts, next);
    }
    Value *again = narrow(im, running, op_operand(old->last, 0));
    LIST_PUSH(im->ctx, nexts, again);
    Value *any = vote(im, again);
    im->b = outer;
    Op *loop = air_build_loop(im, inits, body, any, nexts);
    for (int i = 0; i < op->result_count; i++)
        value_replace_uses(op_result(op, i), op_result(loop, i));
}

/* Moves all but the block's terminator to the builder, which all threads reach. */
static void flatten_block(Importer *im, Block *block, Value *mask) {
    Block *run = block_create(im->ctx);
    FOR_EACH_OP(op, block) {
        if (op == block->last)
            break;
        if (op->kind == OP_CONSTANT) {
            op_insert(op, im->b.block, im->b.before);
        } else if (!holds_barrier(op)) {
            op_insert(op, run, NULL);
        } else {
            emit_masked(im, run, mask);
            run = block_create(im->ctx);
            if (op->kind == OP_GPU_BARRIER)
                build_op(&im->b, OP_GPU_BARRIER, NO_VALUES, NO_TYPES);
            else if (op->kind == OP_SCF_IF)
                flatten_if(im, op, mask);
            else
                flatten_loop(im, op, mask);
            op_erase(op);
        }
    }
    emit_masked(im, run, mask);
}

void air_converge(Importer *im, Op *guard) {
    if (!holds_barrier(guard))
        return;
    im->b = builder_before(guard);
    flatten_if(im, guard, NULL);
    op_erase(guard);
}
