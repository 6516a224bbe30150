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

/* The last op of the statement that starts at `first`. */
static Op *end_of_run(Op *first, const Op *root) {
    Op *last = first;
    while (last->next->next && !is_control(last->next, root))
        last = last->next;
    return last;
}

static bool keeps_its_values(const Op *first, const Op *last) {
    for (const Op *op = first; op != last->next; op = op->next)
        for (int i = 0; i < op->result_count; i++)
            for (const Use *use = op_result(op, i)->uses; use; use = use->next)
                if (!is_within(use->op, first, last))
                    return false;
    return true;
}

/* `around` has the loops and the domain of the op. Returns false if a value joins two of its parts.
 */
static bool add_parts(const Op *op, const Op *root, Statement around, StatementList *found) {
    Context *ctx = op->ctx;
    around.loops.capacity = 0; /* siblings share the outer lists */
    if (op->kind == OP_AFFINE_FOR)
        LIST_PUSH(ctx, around.loops, (Op *)op);
    for (int r = 0; r < op->region_count && op_block(op, r); r++) {
        Statement s = around;
        AffList own = block_constraints(op_block(op, r));
        s.domain.capacity = 0;
        LIST_APPEND(ctx, s.domain, own);
        for (s.first = op_block(op, r)->first; s.first->next; s.first = s.last->next) {
            int count = found->count;
            s.last = s.first;
            if (is_control(s.first, root) && add_parts(s.first, root, s, found))
                continue;
            found->count = count;
            s.last = is_control(s.first, root) ? s.first : end_of_run(s.first, root);
            if (!keeps_its_values(s.first, s.last))
                return false;
            LIST_PUSH(ctx, *found, s);
        }
    }
    return true;
}

StatementList find_statements(Op *root) {
    StatementList found = {0};
    bool is_whole = is_band_loop(root) && add_parts(root, root, (Statement){0}, &found);
    return is_whole ? found : (StatementList){0};
}

Statement *statement_of(StatementList statements, const Op *op) {
    for (Statement *s = statements.at; s < statements.at + statements.count; s++)
        if (is_within(op, s->first, s->last))
            return s;
    return NULL;
}
