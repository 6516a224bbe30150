/* parser/recover.c: carrying on after an error, without reporting its consequences. */
#include "parser/internal.h"

#include <string.h>

bool at_result_list(Lexer lexer) {
    for (;; lexer_next(&lexer)) {
        if (lexer.token.kind != TOKEN_VALUE)
            return false;
        lexer_next(&lexer);
        if (lexer.token.kind == ':') {
            lexer_next(&lexer);
            lexer_next(&lexer);
        }
        if (lexer.token.kind != ',' || lexer.token.starts_line)
            break;
        Lexer ahead = lexer;
        lexer_next(&ahead);
        if (ahead.token.starts_line)
            return false;
    }
    if (lexer.token.kind != '=')
        return false;
    lexer_next(&lexer);
    return lexer.token.kind == TOKEN_WORD || lexer.token.kind == TOKEN_STRING;
}

/* A guess, for a token that begins a line, from the little that can be told without a grammar. */
static bool at_next_op(Parser *p) {
    Token first = token(p), next = peek_next(p);
    switch (first.kind) {
    case TOKEN_VALUE:
        return at_result_list(p->lexer);
    case TOKEN_STRING:
        return next.kind == '(';
    case TOKEN_WORD:
        return next.kind != '=' &&
               (memchr(first.text, '.', first.length) || is_op_name(p, token_name(p, first)));
    case TOKEN_HASH:
    case TOKEN_BANG:
        return next.kind == '=';
    case TOKEN_BLOCK:
        return p->lexer.previous.kind != ',' && p->lexer.previous.kind != ':';
    default:
        return first.kind == TOKEN_METADATA;
    }
}

/* Tells the { of a region from that of a dictionary. */
static bool at_region(const Parser *p) {
    Lexer ahead = p->lexer;
    lexer_next(&ahead);
    int first = ahead.token.kind;
    lexer_next(&ahead);
    int second = ahead.token.kind;
    bool is_key = first == TOKEN_WORD || first == TOKEN_STRING;
    return first == TOKEN_VALUE || first == TOKEN_BLOCK ||
           (is_key && second != '=' && second != ',' && second != '}');
}

/* The names in a broken op's header may be its block arguments, so its regions may use them. */
static void read_region_for_errors(Parser *p, Definitions *names) {
    Draft nowhere = {.kind = OP_COUNT};
    parse_region(p, &nowhere, *names);
    names->count = 0;
}

/* As `llvm.func @f` does. An op that weft knows has recorded its own symbol, or only uses one. */
static bool may_define_symbol(Parser *p) {
    Token before = p->lexer.previous;
    return before.kind == TOKEN_WORD && !is_op_name(p, token_name(p, before));
}

void recover(Parser *p, const char *op_start) {
    if (p->gave_up)
        return;
    p->lexer = p->resume;
    p->halted = false;
    p->deepest = 0;
    bool is_label = *op_start == '^';
    Definitions names = {0};
    for (int braces = 0; !at(p, TOKEN_END) && !p->halted;) {
        Token next = token(p);
        bool may_stop = next.text > op_start && (!braces || next.kind == TOKEN_VALUE);
        if (may_stop && (next.kind == '}' || (next.starts_line && at_next_op(p))))
            return;
        if (next.kind == '{' && at_region(p)) {
            read_region_for_errors(p, &names);
            continue;
        }
        braces += (next.kind == '{' || next.kind == TOKEN_METADATA) - (braces && next.kind == '}');
        if (next.kind == TOKEN_VALUE && (is_label || next.text == op_start))
            excuse_name(p, next);
        else if (next.kind == TOKEN_VALUE && !is_bound(p, token_name(p, next)))
            LIST_PUSH(p->ctx, names, (Definition){token_name(p, next), next.loc, .count = 1});
        else if (next.kind == TOKEN_SYMBOL && may_define_symbol(p))
            map_put(p->ctx, &p->lost_symbols, intern(p->ctx, next.text + 1, next.length - 1), "");
        advance(p);
    }
    if (at(p, TOKEN_END) || p->halted) {
        /* Whatever is still open is open because of this op. */
        p->last_error = p->lexer.end;
        p->gave_up |= p->halted;
    }
}

static bool uses_lost_symbol(Parser *p, const Op *op) {
    for (int i = 0; i < op->attrs.count; i++) {
        const Attr *attr = op->attrs.at[i].value;
        if (attr->kind == ATTR_SYMBOL &&
            map_get(&p->lost_symbols, intern(p->ctx, attr->text, strlen(attr->text))))
            return true;
    }
    return false;
}

void drop_uses_of_lost_symbols(Parser *p, Op *module) {
    OpList users = {0};
    if (p->lost_symbols.count)
        WALK(op, module)
            if (!op->region_count && !op_has(op, TERMINATOR) && uses_lost_symbol(p, op))
                LIST_PUSH(p->ctx, users, op);
    for (int i = 0; i < users.count; i++) {
        Op *user = users.at[i];
        for (int r = 0; r < user->result_count; r++)
            value_replace_uses(op_result(user, r), value_create(op_result(user, r)->type));
        op_erase(user);
    }
}
