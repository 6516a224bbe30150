/* ir/verify.c: one walk over the IR that checks scope, dominance and terminators, and holds each
 * op to its rule. The rules are in ir/verify/, a file for each dialect. */
#include "ir/verify.h"

#include "ir/dominance.h"
#include "ir/gpu.h"
#include "ir/linalg.h"
#include "ir/shader.h"
#include "ir/verify/rules.h"

#include <string.h>

/* A region that the walk is inside. */
typedef struct {
    const Block *current;
    const Op *isolation; /* the nearest op around it that hides outer values */
    Dominance dominance;
} Scope;

typedef struct {
    Context *ctx;
    Context *scratch;  /* owns the tables, so that verifying after each pass costs no memory */
    Map scopes;        /* from Region to Scope */
    LIST(bool) passed; /* by the id of an op's first result: the walk has left that op behind */
} Verifier;

/* Plain arithmetic gets its rule from the op table. */
static const OpRule *table_rule(OpKind kind) {
    enum { SAME_INT, SAME_FLOAT, CUSTOM };
    static const struct {
        const char *syntax;
        int types;
    } table[OP_COUNT] = {
#define OP(id, spelling, syntax, types, traits, llvm) [OP_##id] = {#syntax, types},
#include "ir/ops.def"
#undef OP
    };
#define SAME_TYPES(letters)                                                                        \
    {                                                                                              \
        .signature = letters, .check = check_same_types                                            \
    }
    static const OpRule rules[][3] = {
        [SAME_INT] = {SAME_TYPES("I -> I"), SAME_TYPES("I I -> I"), SAME_TYPES("I I I -> I")},
        [SAME_FLOAT] = {SAME_TYPES("F -> F"), SAME_TYPES("F F -> F"), SAME_TYPES("F F F -> F")},
    };
    if (table[kind].types == CUSTOM)
        return NULL;
    const char *syntax = table[kind].syntax;
    int operands = strstr(syntax, "UNARY") ? 1 : strstr(syntax, "BINARY") ? 2 : 3;
    return &rules[table[kind].types][operands - 1];
}

static const OpRule *rule_of(OpKind kind) {
    static const RuleTable *const dialects[] = {&arith_rules,        &affine_rules, &control_rules,
                                                &memref_rules,       &linalg_rules, &vector_rules,
                                                &vector_memory_rules};
    for (int i = 0; i < COUNT_OF(dialects); i++)
        if ((*dialects[i])[kind])
            return (*dialects[i])[kind];
    return table_rule(kind);
}

static bool is_gpu_op(OpKind kind) {
    static const bool table[OP_COUNT] = {
#define OP(id, spelling, syntax, types, traits, llvm) [OP_##id] = true,
#include "ir/ops/gpu.def"
#undef OP
    };
    return table[kind];
}

static bool check_op_alone(const Op *op, const OpRule *rule) {
    if (rule)
        return check_signature(op, rule) && (!rule->check || rule->check(op));
    return is_gpu_op(op->kind) ? verify_gpu_op(op) : verify_shader_op(op);
}

/* Scope and dominance. */

static bool is_passed(const Verifier *v, const Op *op) {
    return op->results->id < (uint32_t)v->passed.count && v->passed.at[op->results->id];
}

static void mark_passed(Verifier *v, const Op *op) {
    while ((uint32_t)v->passed.count <= op->results->id)
        LIST_PUSH(v->scratch, v->passed, false);
    v->passed.at[op->results->id] = true;
}

static bool report_use(const Op *op, int index, const char *problem) {
    const Value *value = op_operand(op, index);
    if (value->name)
        op_error(op, "uses %%%s %s", value->name, problem);
    else
        op_error(op, "uses operand %d %s", index, problem);
    const Op *definer = value->op ? value->op : value->block->region->op;
    return diag_note(op->ctx, definer->loc, "it is defined here");
}

static bool check_use(const Verifier *v, const Op *op, int index, const Scope *here) {
    const Value *value = op_operand(op, index);
    const Block *block = value_block(value);
    if (!value->op && (!block || !block->region))
        return true; /* a stand-in for what the parser has already reported */
    if (!block)
        return op_error(op, "uses a result of an erased '%s'", op_name(value->op));
    const Scope *scope = block == op->block ? here : map_get(&v->scopes, block->region);
    if (!scope || !scope->current)
        return report_use(op, index, "outside the region that defines it");
    if (scope->isolation != here->isolation)
        return report_use(op, index, "from outside its function");
    if (block != scope->current)
        return dominates(&scope->dominance, block, scope->current) ||
               report_use(op, index, "where not every path defines it");
    return !value->op || is_passed(v, value->op) || report_use(op, index, "before its definition");
}

/* Terminators. */

static bool is_branch(const Op *op) {
    return op->kind == OP_CF_BR || op->kind == OP_CF_COND_BR || op->kind == OP_CF_SWITCH;
}

static bool check_successors(const Op *op) {
    if (op->successors.count && !is_branch(op))
        return op_error(op, "cannot have successors");
    for (int i = 0; i < op->successors.count; i++) {
        const Region *region = op->block->region;
        if (op->successors.at[i]->region != region)
            return op_error(op, "branches to a block outside its region");
        if (op->successors.at[i] == region->blocks.at[0])
            return op_error(op, "branches to the entry block");
    }
    return true;
}

/* `rule` is that of the op that owns the block, and is known to fit. */
static bool check_terminator(const Block *block, const OpRule *rule) {
    const Op *owner = block->region->op, *last = block->last;
    if (rule->terminator == NO_TERMINATOR)
        return !last || !op_has(last, TERMINATOR) ||
               op_error(last, "cannot stand in '%s'", op_name(owner));
    bool is_condition = owner->kind == OP_SCF_WHILE && block->region == owner->regions;
    OpKind expected = is_condition ? OP_SCF_CONDITION : rule->terminator;
    if (last && last->kind == expected)
        return true;
    if (last && (is_branch(last) || last->kind == OP_UNREACHABLE) && strpbrk(rule->regions, "+*"))
        return true;
    if (last && op_has(last, TERMINATOR))
        op_error(last, "cannot end a block of '%s'", op_real_name(owner));
    else
        diag_error(owner->ctx, last ? last->loc : owner->loc,
                   "this block of '%s' ends without a terminator", op_real_name(owner));
    return diag_note(owner->ctx, owner->loc, "end it with '%s'", op_kind_name(expected));
}

/* The walk. */

static bool verify_op(Verifier *v, const Op *op, const Scope *scope);

static bool verify_region(Verifier *v, const Region *region, const Op *isolation,
                          const OpRule *rule) {
    Scope *scope = NEW(v->scratch, Scope);
    scope->isolation = isolation;
    if (region->blocks.count > 1)
        scope->dominance = dominance_of(v->scratch, region);
    map_put(v->scratch, &v->scopes, region, scope);
    bool ok = true;
    for (int i = 0; i < region->blocks.count; i++) {
        scope->current = region->blocks.at[i];
        for (const Op *op = scope->current->first; op; op = op->next)
            ok &= verify_op(v, op, scope);
        if (rule)
            ok &= check_terminator(scope->current, rule);
    }
    scope->current = NULL;
    return ok;
}

static bool verify_op(Verifier *v, const Op *op, const Scope *scope) {
    if (context_out_of_memory(v->ctx) || context_out_of_memory(v->scratch))
        return false;
    bool ok = true;
    for (int i = 0; ok && scope && i < op->operand_count; i++)
        ok = check_use(v, op, i, scope);
    if (op_has(op, TERMINATOR) && op->next)
        ok = op_error(op, "must be the last op of its block");
    const OpRule *rule = rule_of(op->kind);
    bool is_sound = check_successors(op) && check_op_alone(op, rule);
    ok &= is_sound;

    const Op *isolation = op_has(op, ISOLATED) || !scope ? op : scope->isolation;
    for (int i = 0; i < op->region_count; i++)
        ok &= verify_region(v, &op->regions[i], isolation, is_sound ? rule : NULL);
    if (op->result_count)
        mark_passed(v, op);
    return ok && (!rule || !rule->check_inside || rule->check_inside(op));
}

bool verify(const Op *op) {
    Verifier v = {.ctx = op->ctx, .scratch = context_create()};
    if (!v.scratch)
        return diag_error(op->ctx, (Loc){0}, "out of memory");
    bool ok = verify_op(&v, op, NULL);
    if (context_out_of_memory(v.scratch))
        ok = diag_error(op->ctx, (Loc){0}, "out of memory");
    context_destroy(v.scratch);
    return ok;
}
