/* passes/normalize/structure.c: turn branches between blocks back into loops and conditions.
 *
 *     cf.br ^head(%c0)
 *   ^head(%i):                                  scf.while (%i = %c0) {
 *     cf.cond_br %i < %n, ^body, ^exit            scf.condition(%i < %n) %i
 *   ^body:                                =>    } do {
 *     use(%i)                                     use(%i)
 *     cf.br ^head(%i + 1)                         scf.yield %i + 1
 *   ^exit:                                      }
 *
 * Three rules each make one block of several, and keep every path: a sequence, a loop with one
 * exit, and two arms that meet again. What they cannot reduce, such as a `break`, stays as it is.
 */
#include "ir/dominance.h"
#include "passes/normalize/normalize.h"

enum { MOST_BLOCKS = 400 }; /* which also bounds how deeply the result can nest */
enum { MOST_VISITS = 64 };

typedef struct {
    Block *to;
    ValueList args;
} Edge;

/* One way out of a cf.cond_br: an edge, perhaps by way of a block that nothing else enters. */
typedef struct {
    Edge first, last;
    Block *body; /* or NULL */
} Arm;

typedef struct {
    int *entries; /* by a block's index: the edges into it */
} Graph;

static Edge edge_of(const Op *branch, int successor) {
    return (Edge){branch->successors.at[successor], branch->kind == OP_CF_BR
                                                        ? op_operands(branch)
                                                        : op_segment(branch, 1 + successor)};
}

static bool is_private(const Graph *g, const Block *from, const Block *block) {
    return block != from && g->entries[block->index] == 1;
}

static Arm arm_of(const Graph *g, const Block *head, int successor, bool may_have_body) {
    Edge edge = edge_of(head->last, successor);
    bool has_body =
        may_have_body && is_private(g, head, edge.to) && edge.to->last->kind == OP_CF_BR;
    return (Arm){edge, has_body ? edge_of(edge.to->last, 0) : edge, has_body ? edge.to : NULL};
}

/* Moves the arm's work to the builder, and returns what it passes on. */
static ValueList splice_arm(Builder *b, Arm arm) {
    if (!arm.body)
        return arm.first.args;
    ValueList passed = splice_block(b, arm.body, arm.first.args);
    op_erase(arm.body->last);
    return passed;
}

static void end_with_jump(Block *block, Edge edge) {
    Builder b = builder_before(block->last);
    Op *jump = build_op(&b, OP_CF_BR, edge.args, NO_TYPES);
    LIST_PUSH(b.ctx, jump->successors, edge.to);
    op_erase(block->last);
}

static bool join_sequence(const Graph *g, Block *block) {
    Op *jump = block->last;
    if (jump->kind != OP_CF_BR || !is_private(g, block, jump->successors.at[0]))
        return false;
    Block *next = jump->successors.at[0];
    Builder b = builder_before(jump);
    splice_block(&b, next, op_operands(jump));
    op_move_before(next->last, jump);
    op_erase(jump);
    return true;
}

static bool join_arms(const Graph *g, Block *head) {
    for (int bodies = 3; bodies >= 0; bodies--) {
        Arm arms[] = {arm_of(g, head, 0, bodies & 1), arm_of(g, head, 1, bodies & 2)};
        Block *meeting = arms[0].last.to;
        if (meeting != arms[1].last.to)
            continue;
        Builder b = builder_before(head->last);
        Op *choice = build_scf_if(&b, op_operand(head->last, 0), value_types(b.ctx, meeting->args),
                                  arms[1].body);
        for (int i = 0; i < 2 && op_block(choice, i); i++) {
            builder_enter(&b, op_block(choice, i));
            block_set_yield(b.block, splice_arm(&b, arms[i]));
        }
        end_with_jump(head, (Edge){meeting, op_results(choice)});
        g->entries[meeting->index]--;
        return true;
    }
    return false;
}

/* Gives each use of a value that lies past the test the copy that the test passes on. */
static void pass_through_test(Op *loop, Value *value, ValueList *passed, UseList *later) {
    for (Use *use = value->uses, *next; use; use = next) {
        next = use->next;
        const Op *holder = use->op;
        while (holder && op_parent(holder) != loop)
            holder = op_parent(holder);
        if (holder && holder->block == op_body(loop))
            continue;
        if (!passed->count || LIST_LAST(*passed) != value) {
            LIST_PUSH(loop->ctx, *passed, value);
            block_add_arg(op_block(loop, 1), value->type)->name = value->name;
        }
        op_set_operand(use->op, (int)(use - use->op->operands), LIST_LAST(op_block(loop, 1)->args));
        if (!holder)
            LIST_PUSH(loop->ctx, *later, use);
    }
}

/* Completes a loop whose two halves are in place, but which passes nothing on. */
static void connect_halves(Op *loop) {
    Block *before = op_body(loop);
    ValueList passed = {0};
    UseList later = {0};
    for (int i = 0; i < before->args.count; i++)
        pass_through_test(loop, before->args.at[i], &passed, &later);
    FOR_EACH_OP(op, before)
        for (int i = 0; i < op->result_count; i++)
            pass_through_test(loop, op_result(op, i), &passed, &later);
    ValueList operands = op_operands(before->last);
    LIST_APPEND(loop->ctx, operands, passed);
    op_set_operands(before->last, operands);
    Op *whole = with_results(loop, op_operands(loop), value_types(loop->ctx, passed));
    op_erase(loop);
    for (const Use **use = later.at; use < later.at + later.count; use++)
        op_set_operand((*use)->op, (int)(*use - (*use)->op->operands),
                       op_result(whole, (*use)->value->index));
}

static void build_loop(Block *head, int back, const Graph *g) {
    Op *branch = head->last;
    Builder b = builder_before(branch);
    Op *loop = build_region_op(&b, OP_SCF_WHILE, NO_VALUES, NO_TYPES, 2);
    Block *before = region_add_block(&loop->regions[0], value_types(b.ctx, head->args));
    for (int i = 0; i < head->args.count; i++) {
        before->args.at[i]->name = head->args.at[i]->name;
        value_replace_uses(head->args.at[i], before->args.at[i]);
    }
    op_set_operands(loop, head->args);
    while (head->first != loop)
        op_insert(head->first, before, NULL);
    builder_enter(&b, before);
    Value *goes_on = op_operand(branch, 0);
    if (back)
        goes_on = build_binary(&b, OP_XORI, goes_on, build_int(&b, goes_on->type, 1));
    build_op(&b, OP_SCF_CONDITION, VALUES(goes_on), NO_TYPES);
    builder_enter(&b, region_add_block(&loop->regions[1], NO_TYPES));
    build_op(&b, OP_SCF_YIELD, splice_arm(&b, arm_of(g, head, back, true)), NO_TYPES);
    end_with_jump(head, edge_of(branch, !back));
    connect_halves(loop);
}

static bool join_loop(const Graph *g, Block *head) {
    for (int back = 0; back < 2; back++) {
        if (arm_of(g, head, back, true).last.to == head) {
            build_loop(head, back, g);
            g->entries[head->index]--;
            return true;
        }
    }
    return false;
}

static bool join_blocks(const Graph *g, Block *block) {
    return join_sequence(g, block) ||
           (block->last->kind == OP_CF_COND_BR && (join_arms(g, block) || join_loop(g, block)));
}

/* True if a block of the region, other than its first, defines the value or what it is made of. */
static bool comes_from_later_block(const Value *value, const Region *region, int *budget) {
    if (value_block(value)->region == region)
        return value_block(value)->index > 0;
    const Op *op = value_is_inside(value, region->op) ? value->op : NULL;
    for (int i = 0; op && i < op->operand_count; i++)
        if (--*budget < 0 || comes_from_later_block(op_operand(op, i), region, budget))
            return true;
    return false;
}

/* In a nested block an alloca would end sooner, and a value would stop being a symbol. */
static bool can_nest(const Region *region) {
    WALK(op, region->op) {
        if (op->kind == OP_MEMREF_ALLOCA && op->block->region == region && op->block->index)
            return false;
        for (int i = 0; affs_in(op).count && i < op->operand_count; i++)
            if (op_operand(op, i)->type->kind == TYPE_INDEX &&
                comes_from_later_block(op_operand(op, i), region, &(int){MOST_VISITS}))
                return false;
    }
    return true;
}

/* Drops the blocks that the rules have emptied. */
static void drop_empty_blocks(Region *region) {
    BlockList blocks = region->blocks;
    region->blocks = (BlockList){0};
    for (int i = 0; i < blocks.count; i++)
        if (blocks.at[i]->last)
            region_append(region, blocks.at[i]);
}

/* Counts the edges into each block, and empties those that no path reaches. */
static Graph survey(Region *region) {
    Context *ctx = region->op->ctx;
    Graph g = {NEW_ARRAY(ctx, int, region->blocks.count)};
    BlockList order = dominance_order(ctx, region);
    for (int i = 0; i < order.count; i++) {
        Block *block = order.at[i];
        while (i && !g.entries[block->index] && block->last)
            op_erase(block->last);
        for (int j = 0; block->last && j < block->last->successors.count; j++)
            g.entries[block->last->successors.at[j]->index]++;
    }
    return g;
}

static bool structure(Region *region) {
    int count = region->blocks.count;
    if (count < 2 || count > MOST_BLOCKS || !can_nest(region))
        return false;
    Graph g = survey(region);
    bool changed = false;
    for (bool goes_on = true; goes_on; changed |= goes_on) {
        goes_on = false;
        for (int i = count - 1; i >= 0; i--)
            while (region->blocks.at[i]->last && join_blocks(&g, region->blocks.at[i]))
                goes_on = true;
    }
    drop_empty_blocks(region);
    return changed || region->blocks.count < count;
}

bool pass_structure(const Job *job, Op *func) {
    if (is_reserved(func))
        return false;
    bool changed = structure(&func->regions[0]);
    OpList regions = op_collect(func, OP_SCF_EXECUTE_REGION);
    for (int i = 0; i < regions.count; i++)
        changed |= structure(&regions.at[i]->regions[0]);
    return tidy_up(job, func, changed);
}
