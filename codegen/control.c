/* codegen/control.c: loops, branches and regions of several blocks: the scf and cf dialects. */
#include "codegen/emit.h"

#include "ir/gpu.h"
#include "passes/analysis/facts.h"

#include <llvm-c/DebugInfo.h>

/* LLVM's loop analyses are cubic in the accesses of a loop. */
enum { HEAVIEST_ANALYSED = 1500 };

static Join join_for(const Emitter *e, ValueList values, const char *name) {
    return join_new(e, part_types(e, value_types(e->ctx, values)), name);
}

static void enter_join(Emitter *e, const Join *join, ValueList values) {
    enter_block(e, join->block);
    bind_parts(e, values, join->phis);
}

static Parts prepend(const Emitter *e, LLVMValueRef first, Parts rest) {
    Parts all = {0};
    LIST_PUSH(e->ctx, all, first);
    LIST_APPEND(e->ctx, all, rest);
    return all;
}

static bool is_innermost(const Op *loop) {
    WALK(op, loop)
        if (op->kind == OP_AFFINE_FOR || op->kind == OP_SCF_FOR || op->kind == OP_AFFINE_PARALLEL)
            return false;
    return true;
}

static bool is_long_scalar_loop(const Op *loop) {
    enum { LONGEST_EDGE = 64 };
    if ((loop->kind != OP_AFFINE_FOR && loop->kind != OP_SCF_FOR) || !is_innermost(loop) ||
        weight_of(loop) > HEAVIEST_ANALYSED)
        return false;
    WALK(op, loop)
        for (int i = 0; i < op->operand_count; i++)
            if (op_operand(op, i)->type->kind == TYPE_VECTOR)
                return false;
    return loop->kind == OP_SCF_FOR ||
           facts_trip_count(facts_in(loop->block), loop_bounds(loop)).max > LONGEST_EDGE;
}

bool has_long_scalar_loop(const Op *root) {
    if (is_long_scalar_loop(root))
        return true;
    for (int r = 0; r < root->region_count; r++)
        for (int i = 0; i < root->regions[r].blocks.count; i++)
            FOR_EACH_OP(op, root->regions[r].blocks.at[i])
                if (op->kind != OP_AFFINE_PARALLEL && has_long_scalar_loop(op))
                    return true;
    return false;
}

/* A planned loop starts on a fetch boundary, and stays as it is if the function gets LLVM's full
 * pipeline. A cold one is not unrolled. */
static void mark_loop(const Emitter *e, LLVMValueRef latch, bool is_cold) {
    LLVMMetadataRef fields[] = {
        LLVMTemporaryMDNode(e->unit->llvm, NULL, 0),
        metadata_of(e, is_cold ? "llvm.loop.unroll.disable" : "llvm.loop.disable_nonforced",
                    (IntList){0}),
        metadata_of(e, "llvm.loop.align", INTS(32))};
    LLVMMetadataRef loop = LLVMMDNodeInContext2(e->unit->llvm, fields, COUNT_OF(fields) - is_cold);
    LLVMMetadataReplaceAllUsesWith(fields[0], loop);
    set_metadata(e, latch, "llvm.loop", loop);
}

/* True if stepping past the upper bound cannot overflow. */
static bool steps_safely(const Emitter *e, LoopRange range) {
    int64_t upper, step;
    if (!is_const_int(range.step, &step) || step < 1 || range.is_unsigned)
        return false;
    if (step == 1 || LLVMTypeOf(range.step) != e->unit->i64)
        return step == 1;
    return is_const_int(range.upper, &upper) ? upper < INT64_MAX - step : e->in_bounds;
}

/* The test is at the bottom, with a copy at the top unless the loop is known to run. */
void emit_loop(Emitter *e, const Op *op, LoopRange range) {
    const Block *block = op_body(op);
    Parts inits = parts_of(e, loop_inits(op));
    Join body = join_for(e, block->args, "loop"), end = join_for(e, op_results(op), "loop.end");
    LLVMValueRef runs =
        compare(e, range.is_unsigned ? LLVMIntULT : LLVMIntSLT, range.lower, range.upper);
    join_from_here(e, &body, prepend(e, range.lower, inits));
    if (is_all_ones(runs)) {
        LLVMBuildBr(e->b, body.block);
    } else {
        join_from_here(e, &end, inits);
        LLVMBuildCondBr(e->b, runs, body.block, end.block);
    }

    enter_join(e, &body, block->args);
    LLVMValueRef iv = body.phis.at[0], next, repeats;
    bool is_planned =
        e->in_bounds && !e->unit->device && !(e->effort == EFFORT_FULL && has_long_scalar_loop(op));
    bool is_inner = is_planned && is_innermost(op);
    if (is_planned && !is_inner) { /* LLVM then spends no time on analysing this loop */
        iv = LLVMBuildFreeze(e->b, iv, "");
        bind_value(e, block->args.at[0], iv);
    }
    const Op *outer = e->loop;
    e->loop = is_planned ? op : NULL;
    Parts yielded = emit_block(e, block);
    e->loop = outer;
    if (steps_safely(e, range)) {
        next = LLVMBuildNSWAdd(e->b, iv, range.step, "");
        repeats = compare(e, LLVMIntSLT, next, range.upper);
    } else {
        next = operate(e, LLVMAdd, iv, range.step);
        repeats = compare(e, LLVMIntUGT, operate(e, LLVMSub, range.upper, iv), range.step);
    }
    join_from_here(e, &body, prepend(e, next, yielded));
    join_from_here(e, &end, yielded);
    LLVMValueRef latch = LLVMBuildCondBr(e->b, repeats, body.block, end.block);
    if (is_inner || op_attr(op, ATTR_COLD))
        mark_loop(e, latch, !is_inner);
    enter_join(e, &end, op_results(op));
}

static void emit_scf_for(Emitter *e, const Op *op) {
    LoopRange range = {operand_of(e, op, 0), operand_of(e, op, 1), operand_of(e, op, 2),
                       op_attr(op, "unsignedCmp") != NULL};
    LLVMValueRef advances =
        compare_int(e, range.is_unsigned ? LLVMIntNE : LLVMIntSGT, range.step, 0);
    if (!is_all_ones(advances)) {
        LLVMIntPredicate at_least = range.is_unsigned ? LLVMIntUGE : LLVMIntSGE;
        LLVMValueRef ok = either(e, advances, compare(e, at_least, range.lower, range.upper));
        emit_check(e, ok, FAULT_ARGUMENT, "scf.for has step %ld, but it must be positive",
                   PARTS(resize_int(e, range.step, e->unit->i64, true)));
    }
    emit_loop(e, op, range);
}

static void emit_arm(Emitter *e, LLVMBasicBlockRef start, const Block *block, const Join *end) {
    enter_block(e, start);
    jump_to(e, end, emit_block(e, block));
}

void emit_conditional(Emitter *e, const Op *op, LLVMValueRef condition) {
    const Block *otherwise = op_block(op, 1);
    Join end = join_for(e, op_results(op), "if.end");
    LLVMBasicBlockRef then_start = new_block(e, "then");
    LLVMBasicBlockRef else_start = otherwise ? new_block(e, "else") : end.block;
    LLVMBuildCondBr(e->b, condition, then_start, else_start);
    emit_arm(e, then_start, op_body(op), &end);
    if (otherwise)
        emit_arm(e, else_start, otherwise, &end);
    enter_join(e, &end, op_results(op));
}

static void emit_index_switch(Emitter *e, const Op *op) {
    IntList cases = op_ints_attr(op, "cases");
    Join end = join_for(e, op_results(op), "switch.end");
    LLVMBasicBlockRef start = new_block(e, "default");
    LLVMValueRef branch = LLVMBuildSwitch(e->b, operand_of(e, op, 0), start, (unsigned)cases.count);
    emit_arm(e, start, op_body(op), &end);
    for (int i = 0; i < cases.count; i++) {
        start = new_block(e, "case");
        LLVMAddCase(branch, const_i64(e, cases.at[i]), start);
        emit_arm(e, start, op_block(op, i + 1), &end);
    }
    enter_join(e, &end, op_results(op));
}

static void emit_while(Emitter *e, const Op *op) {
    const Block *before = op_block(op, 0), *after = op_block(op, 1);
    Join head = join_for(e, before->args, "while");
    jump_to(e, &head, parts_of(e, op_operands(op)));
    enter_join(e, &head, before->args);
    Parts condition = emit_block(e, before);
    Parts forwarded = {condition.at + 1, condition.count - 1, 0};
    LLVMBasicBlockRef body = new_block(e, "do"), end = new_block(e, "while.end");
    LLVMBuildCondBr(e->b, condition.at[0], body, end);
    enter_block(e, body);
    bind_parts(e, after->args, forwarded);
    jump_to(e, &head, emit_block(e, after));
    enter_block(e, end);
    bind_parts(e, op_results(op), forwarded);
}

/* Blocks are emitted as branches reach them. A block's dominators lie on every path to it, so the
 * values that it uses have been emitted by then. */
typedef struct {
    Map joins;
    BlockList reached;
} Graph;

/* A block of its own for each edge: two edges to one successor may carry different values. */
static LLVMBasicBlockRef emit_edge(Emitter *e, Graph *graph, Block *successor, ValueList args) {
    Join *join = map_get(&graph->joins, successor);
    if (!join) {
        join = NEW(e->ctx, Join);
        *join = join_for(e, successor->args, "block");
        map_put(e->ctx, &graph->joins, successor, join);
        LIST_PUSH(e->ctx, graph->reached, successor);
    }
    if (!args.count)
        return join->block;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->b), edge = new_block(e, "edge");
    enter_block(e, edge);
    jump_to(e, join, parts_of(e, args));
    LLVMPositionBuilderAtEnd(e->b, here);
    return edge;
}

static void emit_branch(Emitter *e, Graph *graph, const Op *op) {
    LLVMBasicBlockRef *edges = NEW_ARRAY(e->ctx, LLVMBasicBlockRef, op->successors.count);
    for (int i = 0, next = op->kind != OP_CF_BR; i < op->successors.count; i++) {
        Block *successor = op->successors.at[i];
        edges[i] =
            emit_edge(e, graph, successor, op_operand_range(op, next, successor->args.count));
        next += successor->args.count;
    }
    if (op->kind == OP_CF_BR) {
        LLVMBuildBr(e->b, edges[0]);
        return;
    }
    LLVMValueRef flag = operand_of(e, op, 0);
    if (op->kind == OP_CF_COND_BR) {
        LLVMBuildCondBr(e->b, flag, edges[0], edges[1]);
        return;
    }
    IntList cases = op_ints_attr(op, "case_values");
    LLVMValueRef branch = LLVMBuildSwitch(e->b, flag, edges[0], (unsigned)cases.count);
    Map seen = {0};
    for (int i = 0; i < cases.count; i++) {
        LLVMValueRef label = const_int_like(e, LLVMTypeOf(flag), cases.at[i]);
        if (!map_get(&seen, label))
            LLVMAddCase(branch, label, edges[i + 1]);
        map_put(e->ctx, &seen, label, label);
    }
}

Parts emit_flow_graph(Emitter *e, const Region *region, TypeList results) {
    Graph graph = {0};
    Join end = join_new(e, part_types(e, results), "end");
    LIST_PUSH(e->ctx, graph.reached, region->blocks.at[0]);
    for (int i = 0; i < graph.reached.count; i++) {
        const Block *block = graph.reached.at[i];
        if (i)
            enter_join(e, map_get(&graph.joins, block), block->args);
        emit_all_but_terminator(e, block);
        if (block->last->successors.count)
            emit_branch(e, &graph, block->last);
        else
            jump_to(e, &end, parts_of(e, op_operands(block->last)));
    }
    enter_block(e, end.block);
    return end.phis;
}

bool emit_control_op(Emitter *e, const Op *op) {
    switch (op->kind) {
    case OP_SCF_FOR:
        emit_scf_for(e, op);
        return true;
    case OP_SCF_IF:
        emit_conditional(e, op, operand_of(e, op, 0));
        return true;
    case OP_SCF_INDEX_SWITCH:
        emit_index_switch(e, op);
        return true;
    case OP_SCF_WHILE:
        emit_while(e, op);
        return true;
    case OP_SCF_EXECUTE_REGION:
        bind_parts(e, op_results(op),
                   emit_flow_graph(e, op->regions, value_types(e->ctx, op_results(op))));
        return true;
    case OP_MEMREF_ALLOCA_SCOPE:
        fall_into_block(e, "scope");
        bind_parts(e, op_results(op), emit_block(e, op_body(op)));
        return true;
    case OP_CF_ASSERT:
        emit_check(e, operand_of(e, op, 0), FAULT_ASSERT,
                   arena_format(e->ctx, "assertion failed: %s",
                                literal_format(e, op_attr(op, "msg")->text)),
                   NO_PARTS);
        return true;
    default:
        return false;
    }
}
