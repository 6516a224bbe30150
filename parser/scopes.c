/* parser/scopes.c: regions and blocks, and the names of values and blocks that live in them. */
#include "ir/print.h"
#include "parser/internal.h"

#include <limits.h>

typedef struct Binding {
    Definition definition;
    Value *values;          /* NULL if an error has been reported for the name */
    int function;           /* Scope.function where it was made */
    struct Binding *hidden; /* the same name, outside the function */
    bool has_ended;         /* its region has */
} Binding;

typedef struct {
    Block *block;
    Token first; /* its first use, or its definition once it has one */
    bool is_defined;
} Label;

struct Scope {
    Scope *outer;
    Draft *owner;
    int depth;
    int function;        /* numbers the nearest region that sees no outer value */
    bool allows_forward; /* only past an entry block can a use come before its definition */
    int first_binding, first_forward;
    Map labels;
    LIST(Label *) label_list;
    BlockList blocks;
};

static bool is_visible(const Parser *p, const Binding *binding) {
    return binding && !binding->has_ended && binding->function == p->scope->function;
}

static Binding *visible_binding(const Parser *p, const char *name) {
    Binding *binding = map_get(&p->bindings, name);
    return is_visible(p, binding) ? binding : NULL;
}

bool is_bound(const Parser *p, const char *name) { return visible_binding(p, name) != NULL; }

Definition parse_definition(Parser *p) {
    Token name = expect_token(p, TOKEN_VALUE, "a name that begins with %");
    return (Definition){token_name(p, name), name.loc, .count = 1};
}

void define(Parser *p, Definition definition, Value *values) {
    Binding *earlier = map_get(&p->bindings, definition.name);
    if (is_visible(p, earlier) && earlier->values) {
        if (report(p, definition.loc, "%s is defined twice", definition.name))
            diag_note(p->ctx, earlier->definition.loc, "the first definition is here");
        values = NULL; /* later uses could mean either */
    }
    for (int i = 0; values && i < definition.count; i++)
        values[i].name = definition.name + 1;
    Binding *binding = NEW(p->ctx, Binding);
    *binding = (Binding){definition, values, p->scope->function,
                         earlier && !earlier->has_ended ? earlier : NULL, false};
    map_put(p->ctx, &p->bindings, definition.name, binding);
    LIST_PUSH(p->ctx, p->bound, binding);
}

static void excuse(Parser *p, const char *name, Loc loc) {
    if (!visible_binding(p, name))
        define(p, (Definition){name, loc, .count = 1}, NULL);
}

void excuse_name(Parser *p, Token name) { excuse(p, token_name(p, name), name.loc); }

static void report_undefined(Parser *p, Operand use) {
    const Binding *hidden = map_get(&p->bindings, use.name);
    if (!report(p, use.loc, "undefined value %s", use.name))
        return;
    if (hidden && hidden->values &&
        (!hidden->has_ended || hidden->function == p->scope->function)) {
        diag_note(p->ctx, hidden->definition.loc, "%s is defined here, %s", use.name,
                  hidden->has_ended ? "in a region that has ended; yield it to use it outside"
                                    : "where this function cannot see it");
    } else {
        enum { NEAREST = 2000 };
        Guess guess = {.wrong = use.name};
        for (int i = p->bound.count - 1; i >= max64(p->bound.count - NEAREST, 0); i--)
            if (is_visible(p, p->bound.at[i]) && p->bound.at[i]->values)
                guess_consider(&guess, p->bound.at[i]->definition.name);
        if (guess.best)
            diag_note(p->ctx, use.loc, "did you mean %s?", guess.best);
    }
    excuse(p, use.name, use.loc);
}

static Value *bound_value(Parser *p, const Binding *binding, Operand use) {
    if (binding->values && use.result >= binding->definition.count) {
        report(p, use.loc, "%s#%d does not exist: %s names %d results", use.name, use.result,
               use.name, binding->definition.count);
        return NULL;
    }
    return binding->values ? &binding->values[use.result] : NULL;
}

Operand parse_use(Parser *p) {
    Token name = expect_token(p, TOKEN_VALUE, "a value, such as %x");
    Operand use = {.name = token_name(p, name), .loc = name.loc};
    if (at(p, TOKEN_HASH) && token(p).text[1] >= '0' && token(p).text[1] <= '9') {
        Token selector = advance(p);
        uint64_t result;
        selector.text++;
        selector.length--;
        use.result = token_magnitude(selector, &result) && result < INT_MAX ? (int)result : INT_MAX;
    }
    if (p->halted)
        return use;
    const Binding *binding = visible_binding(p, use.name);
    if (binding)
        use.value = bound_value(p, binding, use);
    else if (p->scope->allows_forward)
        use.is_forward = true;
    else
        report_undefined(p, use);
    return use;
}

static bool has_written_type(Parser *p, Operand use, const Value *value) {
    if (!use.written || use.written == value->type)
        return true;
    if (report(p, use.loc, "%s has type %s, but is used here as %s", use.name,
               type_to_string(value->type), type_to_string(use.written))) {
        const Binding *binding = visible_binding(p, use.name);
        bool are_memrefs = value->type->kind == TYPE_MEMREF && use.written->kind == TYPE_MEMREF;
        diag_note(p->ctx, binding ? binding->definition.loc : use.loc, "%s is defined here%s",
                  use.name, are_memrefs ? "; write the same type, or memref.cast it first" : "");
    }
    return false;
}

Value *resolve(Parser *p, Operand operand) {
    if (operand.is_forward) {
        operand.value = value_create(operand.written ? operand.written : type_index(p->ctx));
        LIST_PUSH(p->ctx, p->forwards, operand);
        return operand.value;
    }
    return operand.value && has_written_type(p, operand, operand.value) ? operand.value : NULL;
}

/* Uses that this region does not define are left to the region around it, if that can. */
static void resolve_forwards(Parser *p) {
    Scope *scope = p->scope;
    bool is_last_chance = !scope->outer || scope->outer->function != scope->function;
    int kept = scope->first_forward;
    for (int i = scope->first_forward; i < p->forwards.count; i++) {
        Operand use = p->forwards.at[i];
        const Binding *binding = visible_binding(p, use.name);
        Value *value = binding ? bound_value(p, binding, use) : NULL;
        if (value && has_written_type(p, use, value)) {
            value_replace_uses(use.value, value);
        } else if (!binding && !is_last_chance) {
            p->forwards.at[kept++] = use;
        } else {
            if (!binding)
                report_undefined(p, use);
            scope->owner->is_lost = true;
        }
    }
    p->forwards.count = kept;
}

static Label *label_named(Parser *p, Token name) {
    Label *label = map_get(&p->scope->labels, token_name(p, name));
    if (!label) {
        label = NEW(p->ctx, Label);
        *label = (Label){block_create(p->ctx), .first = name};
        map_put(p->ctx, &p->scope->labels, token_name(p, name), label);
        LIST_PUSH(p->ctx, p->scope->label_list, label);
    }
    return label;
}

Block *parse_successor(Parser *p) {
    Token name = expect_token(p, TOKEN_BLOCK, "a block, such as ^bb1");
    return p->halted ? NULL : label_named(p, name)->block;
}

static void enter_scope(Parser *p, Scope *scope, Draft *owner) {
    Scope *outer = p->scope;
    *scope = (Scope){outer, owner, outer ? outer->depth + 1 : 0, .first_binding = p->bound.count,
                     .first_forward = p->forwards.count};
    if (!outer || (owner->kind != OP_COUNT && op_kind_has(owner->kind, ISOLATED))) {
        scope->function = ++p->function_count;
    } else {
        scope->function = outer->function;
        scope->allows_forward = outer->allows_forward;
    }
    p->scope = scope;
}

static void leave_scope(Parser *p) {
    Scope *scope = p->scope;
    resolve_forwards(p);
    for (int i = 0; i < scope->label_list.count; i++) {
        const Label *label = scope->label_list.at[i];
        if (!label->is_defined) {
            report(p, label->first.loc, "undefined block %s", token_shown(p, label->first));
            scope->owner->is_lost = true;
        }
    }
    while (p->bound.count > scope->first_binding) {
        Binding *binding = p->bound.at[--p->bound.count];
        binding->has_ended = true;
        if (binding->hidden)
            map_put(p->ctx, &p->bindings, binding->definition.name, binding->hidden);
    }
    LIST_PUSH(p->ctx, scope->owner->regions, scope->blocks);
    p->scope = scope->outer;
}

static void begin_block(Parser *p, Block *block, Definitions args) {
    p->scope->allows_forward |= p->scope->blocks.count > 0;
    LIST_PUSH(p->ctx, p->scope->blocks, block);
    for (int i = 0; i < args.count; i++)
        define(p, args.at[i], args.at[i].type ? block_add_arg(block, args.at[i].type) : NULL);
}

Definitions parse_block_args(Parser *p) {
    Definitions args = {0};
    expect(p, '(');
    while (in_list(p, args.count, ')')) {
        Definition arg = parse_definition(p);
        expect(p, ':');
        arg.type = parse_type(p);
        skip_location(p);
        LIST_PUSH(p->ctx, args, arg);
    }
    return args;
}

/* ^name(%a: f32): */
static void parse_label(Parser *p) {
    p->resume = p->lexer;
    Token name = advance(p);
    Label *label = label_named(p, name);
    Block *block = label->is_defined ? block_create(p->ctx) : label->block;
    if (label->is_defined && fail(p, name.loc, "%s is defined twice", token_shown(p, name)))
        diag_note(p->ctx, label->first.loc, "the first definition is here");
    label->is_defined = true;
    label->first = name;
    Definitions args = at(p, '(') ? parse_block_args(p) : (Definitions){0};
    expect(p, ':');
    begin_block(p, block, p->halted ? (Definitions){0} : args);
    if (p->halted) {
        p->scope->owner->is_lost = true;
        recover(p, name.text);
    }
}

static void parse_blocks(Parser *p, Draft *d, Definitions args) {
    if (args.count || (!at(p, '}') && !at(p, TOKEN_BLOCK)))
        begin_block(p, block_create(p->ctx), args);
    if (args.count && at(p, TOKEN_BLOCK) && args.at[0].type) {
        report(p, token(p).loc, "the first block takes no label, since the op names its arguments");
        d->is_lost = true;
    }
    bool lost_last_op = false;
    while (!at(p, '}') && !at(p, TOKEN_END) && !p->halted) {
        if (at(p, TOKEN_BLOCK)) {
            d->is_torn |= lost_last_op;
            lost_last_op = false;
            parse_label(p);
        } else {
            lost_last_op = !parse_op(p, LIST_LAST(p->scope->blocks));
        }
    }
    d->is_torn |= lost_last_op;
}

void parse_region(Parser *p, Draft *d, Definitions args) {
    Loc opening = token(p).loc;
    if (p->scope->depth == MAX_REGION_DEPTH)
        exceed_limit(p, opening, "levels of nested regions", MAX_REGION_DEPTH);
    expect(p, '{');
    if (p->halted)
        return;
    Scope scope;
    enter_scope(p, &scope, d);
    parse_blocks(p, d, args);
    if (at(p, TOKEN_END) || p->halted) {
        p->resume = p->lexer;
        if (fail_expected(p, "'}'"))
            diag_note(p->ctx, opening, "to close this '{'");
        leave_scope(p);
        return;
    }
    leave_scope(p);
    advance(p);
    p->resume = p->lexer;
}

void parse_top_level(Parser *p, Draft *d) {
    Scope scope;
    enter_scope(p, &scope, d);
    begin_block(p, block_create(p->ctx), (Definitions){0});
    while (!at(p, TOKEN_END) && !p->halted) {
        p->resume = p->lexer;
        const char *start = token(p).text;
        if (at(p, TOKEN_HASH) || at(p, TOKEN_BANG))
            parse_alias_definition(p);
        else if (at(p, TOKEN_METADATA))
            parse_file_metadata(p);
        else
            parse_op(p, scope.blocks.at[0]);
        if (p->halted)
            recover(p, start);
    }
    leave_scope(p);
}
