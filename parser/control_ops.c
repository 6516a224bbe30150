/* parser/control_ops.c: modules, functions, and the ops of scf and cf that no format describes. */
#include "parser/internal.h"

#include <string.h>

static const Definitions no_args = {0};

void parse_body(Parser *p, Draft *d, Definitions args) {
    parse_region(p, d, args);
    if (!p->halted && !LIST_LAST(d->regions).count)
        LIST_PUSH(p->ctx, LIST_LAST(d->regions), block_create(p->ctx));
}

static void parse_module_op(Parser *p, Draft *d) {
    if (at(p, TOKEN_SYMBOL))
        set_attr(p, d, "sym_name", attr_string(p->ctx, parse_symbol_name(p)));
    parse_format(p, d, "|attributes{}|");
    parse_body(p, d, no_args);
}

/* The arguments or the results of a function. */
typedef struct {
    TypeList types;
    AttrList dicts;
    bool has_attrs;
    Definitions names;
} Signature;

static Signature parse_signature(Parser *p, bool may_name) {
    Signature s = {0};
    expect(p, '(');
    bool is_named = may_name && at(p, TOKEN_VALUE);
    while (in_list(p, s.types.count, ')')) {
        Definition arg = {0};
        AttrDict dict = {0};
        if (is_named) {
            arg = parse_definition(p);
            expect(p, ':');
        }
        arg.type = parse_type(p);
        parse_attr_dict(p, &dict);
        skip_location(p);
        s.has_attrs |= dict.count > 0;
        LIST_PUSH(p->ctx, s.types, arg.type);
        LIST_PUSH(p->ctx, s.dicts, attr_dict(p->ctx, dict));
        if (is_named)
            LIST_PUSH(p->ctx, s.names, arg);
    }
    return s;
}

static void parse_func(Parser *p, Draft *d) {
    Token word = token(p);
    if (consume_text(p, "private") || consume_text(p, "public") || consume_text(p, "nested"))
        set_attr(p, d, "sym_visibility", attr_string(p->ctx, token_name(p, word)));
    set_attr(p, d, "sym_name", attr_string(p->ctx, parse_symbol_name(p)));
    Signature args = parse_signature(p, true), results = {0};
    if (consume(p, TOKEN_ARROW))
        results =
            at(p, '(') ? parse_signature(p, false) : (Signature){.types = parse_return_types(p)};
    set_attr(p, d, "function_type", attr_type(type_function(p->ctx, args.types, results.types)));
    if (args.has_attrs)
        set_attr(p, d, "arg_attrs", attr_array(p->ctx, args.dicts));
    if (results.has_attrs)
        set_attr(p, d, "res_attrs", attr_array(p->ctx, results.dicts));
    parse_format(p, d, "|attributes{}|");
    if (at(p, '{'))
        parse_body(p, d, args.names);
    else
        LIST_PUSH(p->ctx, d->regions, (BlockList){0});
}

Definition parse_loop_argument(Parser *p) {
    Definition arg = parse_definition(p);
    arg.type = type_index(p->ctx);
    skip_location(p);
    return arg;
}

Definitions parse_induction_variables(Parser *p) {
    Definitions ivs = {0};
    expect(p, '(');
    while (in_list(p, ivs.count, ')')) {
        Definition iv = parse_loop_argument(p);
        LIST_PUSH(p->ctx, ivs, iv);
    }
    return ivs;
}

/* (%a = %x, %b = %y) */
static void parse_assignments(Parser *p, Span *inits, Definitions *args) {
    expect(p, '(');
    while (in_list(p, inits->count, ')')) {
        Definition arg = parse_loop_argument(p);
        LIST_PUSH(p->ctx, *args, arg);
        expect(p, '=');
        parse_operand(p, inits);
    }
}

/* Gives the types to the initial values and to the last of `args`. */
static void type_assignments(Parser *p, Span inits, Definitions args, TypeList types, Loc loc) {
    give_types(p, inits, types, loc);
    for (int i = 0; i < types.count && !p->halted; i++)
        args.at[args.count - types.count + i].type = types.at[i];
}

void parse_iter_args(Parser *p, Draft *d, Span *inits, Definitions *args) {
    if (!consume_text(p, "iter_args"))
        return;
    parse_assignments(p, inits, args);
    Loc loc = token(p).loc;
    parse_format(p, d, "-> $R");
    type_assignments(p, *inits, *args, d->results, loc);
}

static void parse_scf_for(Parser *p, Draft *d) {
    parse_format(p, d, "|unsigned#unsignedCmp:unit|");
    Definitions args = {0};
    Definition iv = parse_loop_argument(p);
    LIST_PUSH(p->ctx, args, iv);
    parse_format(p, d, "= %a to %b step %c");
    parse_iter_args(p, d, &d->groups[3], &args);
    if (consume(p, ':'))
        args.at[0].type = parse_type(p);
    for (int g = 0; g < 3; g++)
        give_type(p, d->groups[g], args.at[0].type);
    parse_body(p, d, args);
    parse_attr_dict(p, &d->attrs);
}

void parse_branches(Parser *p, Draft *d) {
    parse_format(p, d, "|-> $R|");
    parse_body(p, d, no_args);
    if (consume_text(p, "else"))
        parse_body(p, d, no_args);
    else
        LIST_PUSH(p->ctx, d->regions, (BlockList){0});
    parse_attr_dict(p, &d->attrs);
}

static void parse_scf_if(Parser *p, Draft *d) {
    parse_operand(p, &d->groups[0]);
    give_type(p, d->groups[0], type_int(p->ctx, 1));
    parse_branches(p, d);
}

static void parse_scf_while(Parser *p, Draft *d) {
    Definitions args = {0};
    if (at(p, '('))
        parse_assignments(p, &d->groups[0], &args);
    expect(p, ':');
    Loc loc = token(p).loc;
    const Type *type = parse_function_type(p);
    type_assignments(p, d->groups[0], args, type->inputs, loc);
    d->results = (TypeList){type->results.at, type->results.count, 0};
    parse_body(p, d, args);
    expect_text(p, "do");
    parse_body(p, d, no_args);
    parse_format(p, d, "|attributes{}|");
}

static void parse_scf_parallel(Parser *p, Draft *d) {
    Definitions ivs = parse_induction_variables(p);
    parse_format(p, d, "= (%a*) to (%b*) step (%c*)|init(%d*)||-> $R|");
    for (int g = 0; g < 3; g++)
        give_type(p, d->groups[g], type_index(p->ctx));
    give_types(p, d->groups[3], d->results, d->loc);
    parse_body(p, d, ivs);
    parse_attr_dict(p, &d->attrs);
}

const Attr *repeated_ints(Parser *p, int count, int64_t value) {
    IntList ints = {0};
    while (ints.count < count)
        LIST_PUSH(p->ctx, ints, value);
    return attr_ints(p->ctx, 64, ints);
}

static void parse_scf_forall(Parser *p, Draft *d) {
    Definitions ivs = parse_induction_variables(p);
    if (consume_text(p, "in")) {
        set_attr(p, d, "staticLowerBound", repeated_ints(p, ivs.count, 0));
        set_attr(p, d, "staticStep", repeated_ints(p, ivs.count, 1));
        parse_format(p, d, "(%b:staticUpperBound)");
    } else {
        parse_format(p, d, "= (%a:staticLowerBound) to (%b:staticUpperBound) step (%c:staticStep)");
    }
    d->segment_count = 4;
    if (token_is(token(p), "shared_outs"))
        refuse_tensors(p, token(p).loc, "shared_outs");
    parse_body(p, d, ivs);
    parse_attr_dict(p, &d->attrs);
}

static void parse_scf_reduce(Parser *p, Draft *d) {
    if (consume(p, '(')) {
        parse_operands(p, &d->groups[0]);
        parse_format(p, d, at(p, ')') ? ") : $a" /* MLIR 14 */ : ": $a*)");
        do
            parse_region(p, d, no_args);
        while (consume(p, ','));
    }
    parse_attr_dict(p, &d->attrs);
}

/* [-> types] {...} [{attributes}] */
static void parse_scope(Parser *p, Draft *d) {
    parse_format(p, d, "|-> $R||no_inline#no_inline:unit|");
    parse_body(p, d, no_args);
    parse_attr_dict(p, &d->attrs);
}

static void parse_index_switch(Parser *p, Draft *d) {
    IntList cases = {0};
    parse_format(p, d, "%a{}|-> $r*|");
    LIST_PUSH(p->ctx, d->regions, (BlockList){0});
    while (consume_text(p, "case")) {
        int64_t value = parse_integer(p);
        LIST_PUSH(p->ctx, cases, value);
        parse_body(p, d, no_args);
    }
    expect_text(p, "default");
    parse_body(p, d, no_args);
    if (!p->halted)
        d->regions.at[0] = d->regions.at[--d->regions.count];
    set_attr(p, d, "cases", attr_ints(p->ctx, 64, cases));
}

/* ^block(%a : f32). Adds the operands to `all`, and returns their number. */
static int parse_destination(Parser *p, Draft *d, Span *all) {
    Span own = {0};
    parse_format(p, d, ": ^");
    if (consume(p, '(')) {
        parse_operands(p, &own);
        expect(p, ':');
        Loc loc = token(p).loc;
        give_types(p, own, parse_types(p), loc);
        expect(p, ')');
    }
    all->first = all->count ? all->first : own.first;
    all->count += own.count;
    return own.count;
}

static void parse_cf_switch(Parser *p, Draft *d) {
    IntList values = {0}, sizes = {0};
    parse_format(p, d, "%a : $a, [default");
    const Type *flag = group_type(p, d->groups[0]);
    if (flag->kind != TYPE_INT)
        fail(p, d->loc, "cf.switch needs an integer");
    parse_destination(p, d, &d->groups[1]);
    while (in_list(p, 1, ']')) {
        int64_t value = (int64_t)parse_scalar(p, flag);
        int size = parse_destination(p, d, &d->groups[2]);
        LIST_PUSH(p->ctx, values, value);
        LIST_PUSH(p->ctx, sizes, size);
    }
    d->segment_count = 3;
    set_attr(p, d, "case_operand_segments", attr_ints(p->ctx, 32, sizes));
    if (values.count && !p->halted)
        set_attr(p, d, "case_values", dense_ints(p, TYPE_VECTOR, flag, values));
    parse_attr_dict(p, &d->attrs);
}

OpParser *control_parser(OpKind kind) {
    static OpParser *const parsers[OP_COUNT] = {
        [OP_MODULE] = parse_module_op,
        [OP_FUNC] = parse_func,
        [OP_SCF_FOR] = parse_scf_for,
        [OP_SCF_IF] = parse_scf_if,
        [OP_SCF_WHILE] = parse_scf_while,
        [OP_SCF_PARALLEL] = parse_scf_parallel,
        [OP_SCF_FORALL] = parse_scf_forall,
        [OP_SCF_REDUCE] = parse_scf_reduce,
        [OP_SCF_FORALL_IN_PARALLEL] = parse_scope,
        [OP_SCF_EXECUTE_REGION] = parse_scope,
        [OP_MEMREF_ALLOCA_SCOPE] = parse_scope,
        [OP_SCF_INDEX_SWITCH] = parse_index_switch,
        [OP_CF_SWITCH] = parse_cf_switch,
    };
    return parsers[kind];
}
