/* runtime/explain.c: what the passes said of each nest, in the order of the source. */
#include "runtime/explain.h"

#include <stdlib.h>
#include <string.h>

static int compare_circumstances(const Diagnostic *a, const Diagnostic *b) {
    return strcmp(a->circumstance ? a->circumstance : "", b->circumstance ? b->circumstance : "");
}

static int by_place_then_order(const void *left, const void *right) {
    const Diagnostic *a = *(const Diagnostic *const *)left, *b = *(const Diagnostic *const *)right;
    if (compare_circumstances(a, b))
        return compare_circumstances(a, b);
    return a->loc.line != b->loc.line ? a->loc.line - b->loc.line : (a > b) - (a < b);
}

static bool repeats(const Diagnostic *const *remarks, int index) {
    for (int i = index - 1; i >= 0 && remarks[i]->loc.line == remarks[index]->loc.line; i--)
        if (!strcmp(remarks[i]->message, remarks[index]->message) &&
            !compare_circumstances(remarks[i], remarks[index]))
            return true;
    return false;
}

void print_remarks(const Job *job, FILE *out) {
    Context *ctx = job->ctx;
    DiagnosticList all = diag_list(ctx);
    LIST(const Diagnostic *) remarks = {0};
    for (int i = 0; i < all.count; i++)
        if (all.at[i].severity == DIAG_REMARK)
            LIST_PUSH(ctx, remarks, &all.at[i]);
    const char *file = context_source(ctx).name;
    if (!remarks.count) {
        fprintf(out, "%s: %s\n", file,
                job->optimize ? "there is no loop nest to plan" : "-O0 runs every loop as written");
        return;
    }
    qsort(remarks.at, (size_t)remarks.count, sizeof *remarks.at, by_place_then_order);
    for (int i = 0; i < remarks.count; i++) {
        const Diagnostic *remark = remarks.at[i];
        if (remark->circumstance && (!i || compare_circumstances(remark, remarks.at[i - 1])))
            fprintf(out, "%s: %s, another version runs:\n", file, remark->circumstance);
        if (!repeats(remarks.at, i))
            fprintf(out, "%s:%d:%d: %s\n", file, remark->loc.line, remark->loc.column,
                    remark->message);
    }
}
