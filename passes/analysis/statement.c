/* passes/analysis/statement.c: taking a nest apart. */
#include "passes/analysis/statement.h"
#include "passes/analysis/access.h"

static bool is_within(const Op *op, const Op *first, const Op *last) {
    for (; first != last->next; first = first->next)
        if (op_contains(first, op))
            return true;
    return false;
}

/* A loop or a test with loops inside, whose blocks run under linear constraints alone. */
static bool is_control(const Op *op, const Op *root) {
    bool is_test = op->kind == OP_AFFINE_IF && !op->result_count && contains_loop(op) &&
                   (!op_block(op, 1) || if_conditions(op).count == 1);
    return (is_test || is_band_loop(op)) && affs_are_closed(affs_in(op), root);
}

/* How many more uses of its block's values are still to come after the op than before it. */
static int new_uses(const Op *op) {
    int count = 0;
    for (int i = 0; i < op->result_count; i++)
        for (const Use *use = op_result(op, i)->uses; use; use = use->next)
            count++;
    for (const Op *user = op; user; user = op_walk_next(user, op))
        for (int i = 0; i < user->operand_count; i++)
            count -= op_operand(user, i)->op && op_operand(user, i)->op->block == op->block;
    return count;
}

static Op *end_of_statement(Op *first) {
    Op *last = first;
    for (int awaited = new_uses(last); awaited > 0 && last->next->next; awaited += new_uses(last))
        last = last->next;
    return last;
}

/* `around` has the loops and the domain of the op. */
static void add_parts(Op *op, const Op *root, Statement around, StatementList *found) {
    Context *ctx = op->ctx;
    around.loops.capacity = 0; /* siblings share the outer lists */
    if (op->kind == OP_AFFINE_FOR)
        LIST_PUSH(ctx, around.loops, op);
    for (int r = 0; r < op->region_count && op_block(op, r); r++) {
        Statement s = around;
        AffList own = block_constraints(op_block(op, r));
        s.domain.capacity = 0;
        LIST_APPEND(ctx, s.domain, own);
        for (s.first = op_block(op, r)->first; s.first->next; s.first = s.last->next) {
            s.last = end_of_statement(s.first);
            if (is_control(s.first, root))
                add_parts(s.first, root, s, found);
            else
                LIST_PUSH(ctx, *found, s);
        }
    }
}

StatementList find_statements(Op *root) {
    StatementList found = {0};
    if (is_band_loop(root))
        add_parts(root, root, (Statement){0}, &found);
    return found;
}

Statement *statement_of(StatementList statements, const Op *op) {
    for (Statement *s = statements.at; s < statements.at + statements.count; s++)
        if (is_within(op, s->first, s->last))
            return s;
    return NULL;
}
