/* runtime/error.c: diagnostics rendered with their source line and a caret. */
#include "runtime/error.h"

#include "ir/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct weft_error {
    Context *ctx; /* owns all the rest */
    const char *text;
    LIST(weft_diagnostic) diagnostics;
};

static const weft_error out_of_memory = {.text = "error: out of memory\n"};

/* A line of weights can be megabytes long: show this many bytes on each side of the caret. */
enum { EXCERPT_REACH = 100 };

typedef LIST(const char *) LineStarts;

/* Extends `starts` as far as need be. NULL if the source has no such line. */
static const char *find_line(Context *ctx, Source source, LineStarts *starts, int line) {
    const char *end = source.text + source.size;
    if (!starts->count)
        LIST_PUSH(ctx, *starts, source.text + byte_order_mark_size(source.text, end));
    while (starts->count < line && !context_out_of_memory(ctx)) {
        const char *last = LIST_LAST(*starts);
        const char *newline = memchr(last, '\n', (size_t)(end - last));
        if (!newline)
            break;
        LIST_PUSH(ctx, *starts, newline + 1);
    }
    return line <= starts->count ? starts->at[line - 1] : NULL;
}

static void write_excerpt(FILE *out, const char *line, const char *limit, int column) {
    const char *caret = line + min64(max64(column - 1, 0), limit - line);
    const char *first = caret - min64(caret - line, EXCERPT_REACH);
    while (first < caret && continues_character(*first))
        first++;
    const char *end = caret;
    while (end < limit && *end != '\n' && *end != '\r' && end - caret < EXCERPT_REACH)
        end++;
    while (end > caret && end < limit && continues_character(*end))
        end--;

    fputs(first > line ? "..." : "", out);
    for (const char *c = first; c < end;) {
        int length = *c == '\t' ? 1 : (int)printable_size(c, end);
        fprintf(out, "%.*s", length ? length : 1, length ? c : "?");
        c += length ? length : 1;
    }
    fputs(end < limit && *end != '\n' && *end != '\r' ? "...\n" : "\n", out);
    fputs(first > line ? "   " : "", out);
    for (const char *c = first; c < caret; c += max64((int64_t)printable_size(c, end), 1))
        fputc(*c == '\t' ? '\t' : ' ', out);
    fputs("^\n", out);
}

static void render(FILE *out, const weft_error *error, Source source) {
    LineStarts starts = {0};
    const weft_diagnostic *shown = NULL;
    for (int i = 0; i < error->diagnostics.count; i++) {
        const weft_diagnostic *d = &error->diagnostics.at[i];
        if (source.name && d->line)
            fprintf(out, "%s:%d:%d: ", source.name, d->line, d->column);
        else if (source.name)
            fprintf(out, "%s: ", source.name);
        fprintf(out, "%s: %s\n", d->is_note ? "note" : "error", d->message);

        bool repeats = d->is_note && shown && shown->line == d->line && shown->column == d->column;
        if (!source.text || d->line < 1 || repeats)
            continue;
        const char *line = find_line(error->ctx, source, &starts, d->line);
        if (line)
            write_excerpt(out, line, source.text + source.size, d->column);
        shown = d;
    }
}

static weft_error *error_create(Source source, DiagnosticList list) {
    Context *ctx = context_create();
    if (!ctx)
        return NULL;
    weft_error *error = NEW(ctx, weft_error);
    error->ctx = ctx;
    for (int i = 0; i < list.count; i++) {
        Diagnostic d = list.at[i];
        if (d.severity != DIAG_REMARK)
            LIST_PUSH(ctx, error->diagnostics,
                      (weft_diagnostic){d.severity == DIAG_NOTE, d.loc.line, d.loc.column,
                                        arena_format(ctx, "%s", d.message)});
    }
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (out) {
        render(out, error, source);
        if (fclose(out) == 0)
            error->text = arena_copy(ctx, text, size + 1);
    }
    free(text);
    if (error->text)
        return error;
    context_destroy(ctx);
    return NULL;
}

weft_status fail_with(weft_error **error, weft_status status, Source source, DiagnosticList list) {
    if (error && !(*error = error_create(source, list)))
        return fail_out_of_memory(error);
    return status;
}

weft_status fail_from(weft_error **error, weft_status status, const Context *ctx) {
    if (context_out_of_memory(ctx))
        return fail_out_of_memory(error);
    return fail_with(error, status, context_source(ctx), diag_list(ctx));
}

weft_status fail_at(weft_error **error, weft_status status, Source source, Loc loc,
                    const char *format, ...) {
    char *message;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&message, format, args);
    va_end(args);
    if (length < 0)
        return fail_out_of_memory(error);
    Diagnostic only = {DIAG_ERROR, loc, message, NULL};
    status = fail_with(error, status, source, (DiagnosticList){&only, 1, 0});
    free(message);
    return status;
}

weft_status fail_on_file(weft_error **error, const char *verb, const char *path) {
    return fail(error, WEFT_SYSTEM_ERROR, "cannot %s '%s': %s", verb, path, strerror(errno));
}

weft_status fail_out_of_memory(weft_error **error) {
    if (error)
        *error = (weft_error *)&out_of_memory;
    return WEFT_OUT_OF_MEMORY;
}

const char *weft_error_text(const weft_error *error) { return error ? error->text : ""; }

const weft_diagnostic *weft_error_diagnostic(const weft_error *error, int index) {
    bool exists = error && index >= 0 && index < error->diagnostics.count;
    return exists ? &error->diagnostics.at[index] : NULL;
}

void weft_error_free(weft_error *error) {
    if (error && error->ctx)
        context_destroy(error->ctx);
}
