/* ir/verify/control.c: the rules of modules, functions, and the scf and cf dialects. */
#include "ir/verify/rules.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool check_symbol(const Op *op) {
    const Op *parent = op_parent(op);
    if (parent && parent->kind != OP_MODULE && parent->kind != OP_GPU_MODULE)
        return op_error(op, "must stand directly in a module");
    const Attr *visibility = op_attr(op, "sym_visibility");
    return !visibility || symbol_is_public(op) || !strcmp(visibility->text, "private") ||
           !strcmp(visibility->text, "nested") ||
           op_error(op, "needs its visibility to be public, private or nested");
}

static bool check_module(const Op *op) {
    return check_symbol(op) && check_block_args(op, 0, NO_TYPES);
}

static bool check_attr_dicts(const Op *op, const char *name, int count) {
    const Attr *all = op_attr(op, name);
    bool ok = !all || all->items.count == count;
    for (int i = 0; ok && all && i < count; i++)
        ok = all->items.at[i]->kind == ATTR_DICT;
    return ok || op_error(op, "needs '%s' to hold %d dictionaries", name, count);
}

static bool check_func(const Op *op) {
    const Type *type = func_type(op);
    if (type->kind != TYPE_FUNCTION)
        return op_error(op, "needs a function type, not %s", type_to_string(type));
    if (!check_symbol(op))
        return false;
    if (!op_body(op) && symbol_is_public(op)) {
        op_error(op, "has no body, so it cannot be public");
        return diag_note(op->ctx, op->loc, "declare it as 'func.func private @%s'",
                         symbol_name(op));
    }
    return check_attr_dicts(op, "arg_attrs", type->inputs.count) &&
           check_attr_dicts(op, "res_attrs", type->results.count) &&
           check_block_args(op, 0, type->inputs) && check_yields(op, 0, type->results);
}

const Op *referenced_symbol(const Op *op, const char *attr, OpKind kind) {
    const char *name = op_attr(op, attr)->text;
    const Op *symbol = symbol_lookup(op, name);
    if (!symbol) {
        op_error(op, "refers to @%s, which this module does not declare", name);
        if (kind == OP_FUNC)
            diag_note(op->ctx, op->loc,
                      "declare an external function as 'func.func private @%s(...)'", name);
    } else if (symbol->kind != kind) {
        op_error(op, "refers to @%s, which is not a '%s'", name, op_kind_name(kind));
        return NULL;
    }
    return symbol;
}

/* NULL if the function is malformed, which its own check reports. */
static const Type *signature_of(const Op *func) {
    const Attr *type = op_attr(func, "function_type");
    return type && type->kind == ATTR_TYPE && type->type->kind == TYPE_FUNCTION ? type->type : NULL;
}

static bool check_call_types(const Op *op, int first_argument, const Type *signature) {
    return expect_types(op, "argument", operand_types(op, first_argument), signature->inputs) &&
           expect_types(op, "result", result_types(op), signature->results);
}

static bool check_call(const Op *op) {
    const Op *callee = referenced_symbol(op, "callee", OP_FUNC);
    if (!callee || !signature_of(callee))
        return false;
    return check_call_types(op, 0, signature_of(callee)) ||
           diag_note(op->ctx, callee->loc, "@%s is declared here", symbol_name(callee));
}

static bool check_indirect_call(const Op *op) {
    if (operand_type(op, 0)->kind != TYPE_FUNCTION)
        return op_error(op, "needs a function as its first operand");
    return check_call_types(op, 1, operand_type(op, 0));
}

static bool check_func_constant(const Op *op) {
    const Op *func = referenced_symbol(op, "value", OP_FUNC);
    return func && signature_of(func) &&
           expect_type(op, "its result", result_type(op, 0), signature_of(func));
}

/* scf */

bool check_carried(const Op *op, const Type *iv, int first_init) {
    TypeList carried = operand_types(op, first_init), args = TYPES(iv);
    LIST_APPEND(op->ctx, args, carried);
    return expect_types(op, "result", result_types(op), carried) && check_block_args(op, 0, args) &&
           check_yields(op, 0, carried);
}

bool check_branches(const Op *op) {
    bool ok = true;
    for (int i = 0; i < op->region_count; i++) {
        if (op->result_count && !op_block(op, i))
            return op_error(op, "has results, so it needs an else block");
        ok &= check_block_args(op, i, NO_TYPES) && check_yields(op, i, result_types(op));
    }
    return ok;
}

bool check_step(const Op *op, int64_t step) {
    return step > 0 || op_error(op, "needs a positive step, not %" PRId64, step);
}

bool check_index_args(const Op *op, int count) {
    TypeList args = {0};
    for (int i = 0; i < count; i++)
        LIST_PUSH(op->ctx, args, type_index(op->ctx));
    return check_block_args(op, 0, args);
}

static bool check_for(const Op *op) {
    const Type *iv = operand_type(op, 0);
    return expect_type(op, "its upper bound", operand_type(op, 1), iv) &&
           expect_type(op, "its step", operand_type(op, 2), iv) && check_carried(op, iv, 3);
}

static int compare_ints(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

static bool check_distinct_cases(const Op *op, IntList cases) {
    if (!cases.count)
        return true;
    int64_t *sorted = arena_copy(op->ctx, cases.at, (size_t)cases.count * sizeof *cases.at);
    qsort(sorted, (size_t)cases.count, sizeof *sorted, compare_ints);
    for (int i = 1; i < cases.count; i++)
        if (sorted[i] == sorted[i - 1])
            return op_error(op, "has the case %" PRId64 " twice", sorted[i]);
    return true;
}

static bool check_index_switch(const Op *op) {
    IntList cases = op_ints_attr(op, "cases");
    return expect_count(op, "case regions", op->region_count - 1, cases.count) &&
           check_distinct_cases(op, cases) && check_branches(op);
}

static bool check_while(const Op *op) {
    TypeList inits = operand_types(op, 0), results = result_types(op);
    TypeList forwarded = TYPES(type_int(op->ctx, 1));
    LIST_APPEND(op->ctx, forwarded, results);
    return check_block_args(op, 0, inits) && check_yields(op, 0, forwarded) &&
           check_block_args(op, 1, results) && check_yields(op, 1, inits);
}

static bool check_parallel(const Op *op) {
    int loops = op_segment(op, 0).count;
    ValueList steps = op_segment(op, 2);
    if (!expect_count(op, "upper bounds", op_segment(op, 1).count, loops) ||
        !expect_count(op, "steps", steps.count, loops))
        return false;
    if (!loops)
        return op_error(op, "needs at least one loop");
    for (int i = 0; i < loops; i++) {
        int64_t step;
        if (value_constant_int(steps.at[i], &step) && !check_step(op, step))
            return false;
    }
    TypeList inits = operand_types(op, 3 * loops);
    return expect_types(op, "result", result_types(op), inits) && check_index_args(op, loops) &&
           check_yields(op, 0, inits);
}

static bool check_reduce(const Op *op) {
    bool ok = expect_count(op, "regions", op->region_count, op->operand_count);
    for (int i = 0; ok && i < op->region_count; i++) {
        const Type *type = operand_type(op, i);
        ok = check_block_args(op, i, TYPES(type, type)) && check_yields(op, i, TYPES(type));
    }
    return ok;
}

static bool check_forall(const Op *op) {
    static const char *const names[] = {"staticLowerBound", "staticUpperBound", "staticStep"};
    IntList steps = op_ints_attr(op, "staticStep");
    for (int i = 0; i < COUNT_OF(names); i++) {
        IntList statics = op_ints_attr(op, names[i]);
        if (!expect_count(op, "bounds", statics.count, steps.count) ||
            !check_dynamic_count(op, "dynamic bounds", statics, op_segment(op, i).count))
            return false;
    }
    for (int i = 0; i < steps.count; i++)
        if (steps.at[i] != DYNAMIC && !check_step(op, steps.at[i]))
            return false;
    return expect_count(op, "shared outputs", op_segment(op, 3).count, 0) &&
           check_index_args(op, steps.count);
}

/* cf */

static bool check_edge(const Op *op, int successor, int first, int count) {
    return expect_types(op, "branch argument",
                        value_types(op->ctx, op_operand_range(op, first, count)),
                        value_types(op->ctx, op->successors.at[successor]->args));
}

static bool check_branch(const Op *op) {
    return expect_count(op, "successors", op->successors.count, 1) &&
           check_edge(op, 0, 0, op->operand_count);
}

static bool check_conditional_branch(const Op *op) {
    int taken = op_segment(op, 1).count;
    return expect_count(op, "successors", op->successors.count, 2) && check_edge(op, 0, 1, taken) &&
           check_edge(op, 1, 1 + taken, op_segment(op, 2).count);
}

static bool check_switch(const Op *op) {
    const Attr *values = op_attr(op, "case_values");
    IntList cases = op_ints_attr(op, "case_values");
    IntList sizes = op_ints_attr(op, "case_operand_segments");
    if (operand_type(op, 0)->kind != TYPE_INT)
        return op_error(op, "needs an integer to switch on");
    if (values && values->kind == ATTR_DENSE &&
        !expect_type(op, "each case", values->type->element, operand_type(op, 0)))
        return false;
    int first = 1 + op_segment(op, 1).count;
    if (!expect_count(op, "successors", op->successors.count, 1 + cases.count) ||
        !expect_count(op, "case operand segments", sizes.count, cases.count) ||
        !check_distinct_cases(op, cases) || !check_edge(op, 0, 1, first - 1))
        return false;
    for (int i = 0; i < cases.count; first += (int)sizes.at[i++]) {
        if (sizes.at[i] < 0 || sizes.at[i] > op->operand_count - first)
            return op_error(op, "has too few operands for case %d", i);
        if (!check_edge(op, 1 + i, first, (int)sizes.at[i]))
            return false;
    }
    return expect_count(op, "operands", op->operand_count, first);
}

static bool check_in_parallel(const Op *op) {
    return !op_body(op) || !op_body(op)->first ||
           op_error(op, "must be empty: it combines only tensors");
}

RuleTable control_rules = {
    [OP_MODULE] =
        RULE("->", check_module,
             ATTRS(MAY_HAVE("sym_name", IS_STRING), MAY_HAVE("sym_visibility", IS_STRING)),
             .regions = "1", NO_TERMINATOR),
    [OP_UNREALIZED_CONVERSION_CAST] = RULE("a* -> a a*"),
    [OP_FUNC] = RULE("->", check_func,
                     ATTRS(NEEDS("sym_name", IS_STRING), NEEDS("function_type", IS_TYPE),
                           MAY_HAVE("sym_visibility", IS_STRING), MAY_HAVE("arg_attrs", IS_ARRAY),
                           MAY_HAVE("res_attrs", IS_ARRAY)),
                     .regions = "*", OP_RETURN),
    [OP_RETURN] = RULE("a* ->"),
    [OP_CALL] = RULE("a* -> a*", check_call, ATTRS(NEEDS("callee", IS_SYMBOL))),
    [OP_CALL_INDIRECT] = RULE("a a* -> a*", .check = check_indirect_call),
    [OP_FUNC_CONSTANT] = RULE("-> a", check_func_constant, ATTRS(NEEDS("value", IS_SYMBOL))),

    [OP_SCF_FOR] = RULE("i i i a* -> a*", check_for, .regions = "1", OP_SCF_YIELD),
    [OP_SCF_IF] = RULE("b -> a*", check_branches, .regions = "1?", OP_SCF_YIELD),
    [OP_SCF_INDEX_SWITCH] = RULE("x -> a*", check_index_switch, ATTRS(NEEDS("cases", IS_INTS)),
                                 .regions = "11.", OP_SCF_YIELD),
    [OP_SCF_WHILE] = RULE("a* -> a*", check_while, .regions = "11", OP_SCF_YIELD),
    [OP_SCF_EXECUTE_REGION] = RULE("-> a*", check_branches, .regions = "+", OP_SCF_YIELD),
    [OP_SCF_YIELD] = RULE("a* ->"),
    [OP_SCF_CONDITION] = RULE("b a* ->"),
    [OP_SCF_PARALLEL] = RULE("x* x* x* a* -> a*", check_parallel, .regions = "1", OP_SCF_REDUCE),
    [OP_SCF_REDUCE] = RULE("a* ->", check_reduce, .regions = "1.", OP_SCF_REDUCE_RETURN),
    [OP_SCF_REDUCE_RETURN] = RULE("a ->"),
    [OP_SCF_FORALL] = RULE("x* x* x* a* ->", check_forall,
                           ATTRS(NEEDS("staticLowerBound", IS_INTS),
                                 NEEDS("staticUpperBound", IS_INTS), NEEDS("staticStep", IS_INTS)),
                           .regions = "1", OP_SCF_FORALL_IN_PARALLEL),
    [OP_SCF_FORALL_IN_PARALLEL] = RULE("->", check_in_parallel, .regions = "?", NO_TERMINATOR),

    [OP_CF_BR] = RULE("a* ->", .check = check_branch),
    [OP_CF_COND_BR] = RULE("b a* a* ->", .check = check_conditional_branch),
    [OP_CF_SWITCH] =
        RULE("a a* a* ->", check_switch,
             ATTRS(MAY_HAVE("case_values", IS_INTS), NEEDS("case_operand_segments", IS_INTS))),
    [OP_CF_ASSERT] = RULE("b ->", ATTRS(NEEDS("msg", IS_STRING))),
};
