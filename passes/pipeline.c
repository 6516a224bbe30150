/* passes/pipeline.c: the one loop that runs, times, verifies and dumps passes. */
#include "ir/print.h"
#include "ir/verify.h"
#include "passes/pass.h"

#include <string.h>
#include <time.h>

typedef enum { ALWAYS, OPTIMIZED, GUARDED, CPU, GPU } Stage;

typedef struct {
    const char *name;
    bool (*run)(const Job *job, Op *func);
    Stage stage;
} Pass;

static const Pass pipeline[] = {
#define PASS(name, function, stage) {name, function, stage},
#include "passes/pipeline.def"
#undef PASS
    {NULL, NULL, ALWAYS},
};

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static bool has_failed(const Job *job) { return diag_error_count(job->ctx) > 0; }

/* This holds for a pass that is asked for by name too, so that each is sound when run alone. */
static bool may_run_on(const Job *job, const Pass *pass, const Op *func) {
    bool is_guarded = op_attr(func, ATTR_IN_BOUNDS);
    return pass->stage == GUARDED ? is_guarded
           : pass->stage == CPU   ? is_guarded && job->target.device == DEVICE_CPU
                                  : !op_attr(func, ATTR_FALLBACK);
}

static bool run_on_function(const Job *job, const Pass *pass, Op *func) {
    const Attr *version = op_attr(func, ATTR_VERSION);
    diag_qualify_remarks(job->ctx, version && version->kind == ATTR_STRING ? version->text : NULL);
    bool changed = pass->run(job, func);
    diag_qualify_remarks(job->ctx, NULL);
    return changed;
}

/* Returns how many functions changed. Those that the pass itself creates are not visited. */
static int run_on_functions(const Job *job, const Pass *pass, const Op *module) {
    OpList members = {0};
    FOR_EACH_OP(op, op_body(module))
        LIST_PUSH(job->ctx, members, op);
    int changed = 0;
    for (int i = 0; i < members.count && !context_out_of_memory(job->ctx); i++) {
        Op *op = members.at[i];
        if (!op->block || !op_body(op))
            continue;
        if (op->kind == OP_MODULE)
            changed += run_on_functions(job, pass, op);
        else if (op->kind == OP_FUNC && may_run_on(job, pass, op))
            changed += run_on_function(job, pass, op);
    }
    return changed;
}

static bool run_pass(const Job *job, const Pass *pass, Op *module) {
    double start = milliseconds();
    int changed = run_on_functions(job, pass, module);
    if (job->timings)
        (void)fprintf(job->timings, "%-16s %9.3f ms %6d changed\n", pass->name,
                      milliseconds() - start, changed);
    if (job->dump && changed) {
        (void)fprintf(job->dump, "// ----- after %s\n", pass->name);
        print_op(job->dump, module);
    }
    if (job->verify_each && changed && !has_failed(job) && !verify(module))
        diag_note(job->ctx, (Loc){0}, "the pass '%s' left invalid IR", pass->name);
    return !has_failed(job);
}

static bool is_selected(const Job *job, const Pass *pass) {
    return pass->stage == ALWAYS ||
           (job->optimize && (pass->stage != GPU || job->target.device != DEVICE_CPU));
}

static const Pass *find_pass(const char *name, size_t length) {
    for (const Pass *pass = pipeline; pass->name; pass++)
        if (strlen(pass->name) == length && !strncmp(pass->name, name, length))
            return pass;
    return NULL;
}

static bool report_unknown(Context *ctx, const char *name, size_t length) {
    const char *known = "";
    for (const Pass *pass = pipeline; pass->name; pass++)
        if (find_pass(pass->name, strlen(pass->name)) == pass)
            known = arena_format(ctx, "%s%s%s", known, *known ? ", " : "", pass->name);
    diag_error(ctx, (Loc){0}, "there is no pass '%.*s'", (int)length, name);
    return diag_note(ctx, (Loc){0}, "the passes are %s", known);
}

bool run_pipeline(const Job *job, Op *module, const char *names) {
    for (const Pass *pass = pipeline; !names && pass->name; pass++)
        if (is_selected(job, pass) && !run_pass(job, pass, module))
            return false;
    while (names && *names) {
        size_t length = strcspn(names, ",");
        const Pass *pass = find_pass(names, length);
        if (!pass)
            return report_unknown(job->ctx, names, length);
        if (!run_pass(job, pass, module))
            return false;
        names += length + (names[length] == ',');
    }
    return true;
}
