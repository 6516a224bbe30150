/* parser/aliases.c: #name = attribute and !name = type, and their replacement by -D. */
#include "ir/print.h"
#include "parser/internal.h"

#include <string.h>

static bool names_alias(Token name, Token next) {
    bool has_body = next.kind == '<' && next.text == token_end(name);
    return !has_body && !memchr(name.text, '.', name.length);
}

bool at_alias(const Parser *p) { return names_alias(token(p), peek_next(p)); }

static const Attr *parse_alias_value(Parser *p, bool is_type) {
    if (!is_type)
        return parse_attr(p);
    consume_text(p, "type"); /* MLIR 14 */
    return attr_type(parse_any_type(p));
}

/* The last -D of a name wins. */
static const AliasOverride *find_override(Parser *p, const char *alias) {
    const AliasOverride *found = NULL;
    for (int i = 0; i < p->overrides.count; i++) {
        AliasOverride *override = &p->overrides.at[i];
        if (!strcmp(override->name, alias + 1) || !strcmp(override->name, alias)) {
            override->used = true;
            found = override;
        }
    }
    return found;
}

/* A bare number takes the type of the one it replaces, so that -D N=8 suits `#N = 4 : index`. */
static const char *override_text(Parser *p, const char *text, const Attr *original) {
    bool is_number = original->kind == ATTR_INT || original->kind == ATTR_FLOAT;
    if (!is_number || !*text || !strchr("-0123456789", *text) || strchr(text, ':'))
        return text;
    bool lacks_point = original->kind == ATTR_FLOAT && !text[strspn(text, "-0123456789")];
    return arena_format(p->ctx, "%s%s : %s", text, lacks_point ? ".0" : "",
                        type_to_string(original->type));
}

static const Attr *apply_override(Parser *p, const Alias *alias, const Attr *original) {
    const AliasOverride *override = find_override(p, alias->name);
    if (!override || p->halted)
        return original;
    const char *text = override_text(p, override->value, original);
    Lexer file = p->lexer;
    int first = diag_list(p->ctx).count;
    p->lexer = lexer_start(text, strlen(text));
    const Attr *value = parse_alias_value(p, *alias->name == '!');
    if (!at(p, TOKEN_END))
        fail_expected(p, "the end of the value");
    if (!p->halted) {
        p->lexer = file;
        return value;
    }
    DiagnosticList diagnostics = diag_list(p->ctx);
    for (int i = first; i < diagnostics.count; i++)
        diagnostics.at[i].loc = alias->loc;
    diag_note(p->ctx, alias->loc, "in the value that -D gives to %s", alias->name);
    return original;
}

void parse_alias_definition(Parser *p) {
    Token name = advance(p);
    Alias *alias = NEW(p->ctx, Alias);
    *alias = (Alias){token_name(p, name), .loc = name.loc};
    const Alias *earlier = map_get(&p->aliases, alias->name);
    if (earlier && report(p, name.loc, "%s is defined twice", token_shown(p, name)))
        diag_note(p->ctx, earlier->loc, "the first definition is here");
    if (strchr(alias->name, '.'))
        fail(p, name.loc, "the name of an alias cannot contain a '.', which marks a dialect");
    expect(p, '=');
    p->deepest = 0;
    p->expansion = 0;
    const Attr *value = parse_alias_value(p, name.kind == TOKEN_BANG);
    value = apply_override(p, alias, value);
    if (p->expansion > MAX_ALIAS_EXPANSION)
        exceed_limit(p, name.loc, "bytes of other aliases in one alias", MAX_ALIAS_EXPANSION);
    if (!p->halted) {
        alias->value = value;
        alias->depth = p->deepest;
        alias->size = (size_t)(token_end(p->lexer.previous) - name.text) + p->expansion;
    }
    map_put(p->ctx, &p->aliases, alias->name, alias);
    LIST_PUSH(p->ctx, p->alias_list, alias);
}

static void report_undefined(Parser *p, Token name) {
    Guess guess = {.wrong = token_name(p, name)};
    if (!report(p, name.loc, "undefined alias %s", token_shown(p, name)))
        return;
    for (int i = 0; i < p->alias_list.count; i++)
        guess_consider(&guess, p->alias_list.at[i]->name);
    if (guess.best)
        diag_note(p->ctx, name.loc, "did you mean %s?", guess.best);
    else
        diag_note(p->ctx, name.loc, "define it at the top of the file, as in `%s = ...`",
                  token_shown(p, name));
    map_put(p->ctx, &p->aliases, guess.wrong, NEW(p->ctx, Alias));
}

static const Attr *expand(Parser *p, const Alias *alias) {
    descend(p, alias->depth - 1);
    p->depth--;
    p->expansion += alias->size;
    return alias->value;
}

const Attr *parse_alias_use(Parser *p) {
    Token name = advance(p);
    const Alias *alias = map_get(&p->aliases, token_name(p, name));
    if (!alias)
        report_undefined(p, name);
    return alias ? expand(p, alias) : NULL;
}

typedef LIST(char) Text;

static void append(Parser *p, Text *text, const char *more, size_t length) {
    for (size_t i = 0; i < length && !context_out_of_memory(p->ctx); i++)
        LIST_PUSH(p->ctx, *text, more[i]);
}

/* Comments go and each gap becomes one space, so that the text can be printed on any line. */
const char *text_since(Parser *p, const char *start) {
    Text text = {0};
    size_t expansion = 0;
    Lexer lexer =
        lexer_start(start, p->halted ? 0 : (size_t)(token_end(p->lexer.previous) - start));
    while (lexer.token.kind != TOKEN_END && !p->halted) {
        Token piece = lexer.token;
        lexer_next(&lexer);
        bool may_be_alias = (piece.kind == TOKEN_HASH || piece.kind == TOKEN_BANG) &&
                            names_alias(piece, lexer.token);
        const Alias *alias = may_be_alias ? map_get(&p->aliases, token_name(p, piece)) : NULL;
        expansion += alias ? alias->size : 0;
        if (expansion > MAX_ALIAS_EXPANSION) {
            exceed_limit(p, p->lexer.previous.loc, "bytes of aliases in one attribute or type",
                         MAX_ALIAS_EXPANSION);
        } else if (alias && alias->value) {
            const char *value = attr_to_string(p->ctx, expand(p, alias));
            append(p, &text, value, strlen(value));
        } else if (memchr(piece.text, '\0', piece.length)) {
            fail(p, p->lexer.previous.loc, "a NUL in a string must be written \\00");
        } else {
            append(p, &text, piece.text, piece.length);
        }
        append(p, &text, " ", lexer.token.text != token_end(piece));
    }
    return intern(p->ctx, text.count ? text.at : "", (size_t)text.count);
}
