/* codegen/module.c: compiles a module for a CPU, giving each function the optimisation it needs.
 *
 * Planned loops are already tiled, vectorised and unrolled, so they get a short clean-up. LLVM's
 * full pipeline runs only if there are loops that weft did not plan, and only on ordinary
 * functions. */
#include "codegen/emit.h"

#include <string.h>

#define PLANNED "weft-planned"

static const char clean_up[] =
    "always-inline,globaldce,deadargelim,"
    "function(sroa,early-cse,simplifycfg,loop-mssa(licm),early-cse,adce)";

/* LLVM's passes skip such a function, and its instructions are selected the quick way. */
static void hide_from_passes(LLVMValueRef function) {
    add_attribute(function, ON_FUNCTION, "noinline", 0);
    add_attribute(function, ON_FUNCTION, "optnone", 0);
}

static unsigned optnone_kind(void) {
    return LLVMGetEnumAttributeKindForName("optnone", strlen("optnone"));
}

bool is_hidden_from_passes(LLVMValueRef function) {
    return LLVMGetEnumAttributeAtIndex(function, (LLVMAttributeIndex)ON_FUNCTION, optnone_kind());
}

static void show_to_passes(LLVMValueRef function) {
    LLVMRemoveEnumAttributeAtIndex(function, (LLVMAttributeIndex)ON_FUNCTION, optnone_kind());
}

void set_effort(Unit *unit, LLVMValueRef function, Effort effort) {
    if (effort == EFFORT_NONE)
        hide_from_passes(function);
    if (effort == EFFORT_PLANNED)
        add_string_attribute(function, PLANNED, "");
    unit->has_unplanned_loops |= effort == EFFORT_FULL;
}

static void for_each_planned(const Unit *unit, void (*action)(LLVMValueRef function)) {
    for (LLVMValueRef f = LLVMGetFirstFunction(unit->module); f; f = LLVMGetNextFunction(f))
        if (LLVMGetStringAttributeAtIndex(f, (LLVMAttributeIndex)ON_FUNCTION, PLANNED,
                                          sizeof PLANNED - 1))
            action(f);
}

static bool optimize(Unit *unit) {
    if (!unit_run_passes(unit, clean_up))
        return false;
    if (!unit->has_unplanned_loops)
        return true;
    for_each_planned(unit, hide_from_passes);
    bool ok = unit_run_passes(unit, "default<O2>");
    for_each_planned(unit, show_to_passes);
    return ok;
}

/* The entry points come last, when it is known what the functions need of a call. */
static void emit_module(Unit *unit, const Op *module) {
    const Op *entry = unit->options.entry;
    if (entry && !is_callable_from_c(entry)) {
        diag_error(unit->ctx, entry->loc, "@%s cannot be called: it %s", symbol_name(entry),
                   op_body(entry) ? "takes or returns a function" : "has no body");
        return;
    }
    ExportList exports = entry ? (ExportList){0} : module_exports(module);
    if (entry)
        LIST_PUSH(unit->ctx, exports, (Export){symbol_name(entry), entry});
    for (int i = 0; i < exports.count; i++)
        function_for(&(Emitter){.unit = unit, .ctx = unit->ctx, .op = exports.at[i].func},
                     exports.at[i].func);
    for (int i = 0; i < unit->reached.count && !context_out_of_memory(unit->ctx); i++)
        if (is_compilable(unit->reached.at[i]))
            emit_function(unit, unit->reached.at[i]);
    for (int i = 0; i < exports.count && !diag_error_count(unit->ctx); i++)
        emit_entry_points(unit, exports.at[i]);
}

/* LLVM's good register allocator is slow on a huge function. It serves a whole module or none
 * of it, so it is given up only where there are no planned loops to suffer. AArch64's quick back
 * end is not dependable on odd vectors. */
static bool should_hurry(const Unit *unit) {
    bool has_huge = false;
    for (int i = 0; i < unit->reached.count; i++) {
        if (op_attr(unit->reached.at[i], ATTR_IN_BOUNDS))
            return false;
        has_huge |= is_too_large_to_optimize(unit->reached.at[i]);
    }
    return has_huge && target_is_x86(&unit->job->target);
}

bool codegen_module(const Job *job, const Op *module, const CodegenOptions *options,
                    Output *output) {
    Unit unit;
    const char *baseline = target_is_x86(&job->target) ? "x86-64" : "generic";
    bool ok = unit_open(&unit, job, job->target.triple, baseline, "");
    unit.options = *options;
    if (ok)
        emit_module(&unit, module);
    ok = ok && unit_verify(&unit) && optimize(&unit);
    bool hurries = ok && should_hurry(&unit);
    if (hurries)
        unit_hurry(&unit);
    if (ok)
        avoid_back_end_faults(&unit, hurries);
    ok = ok && unit_write(&unit, options->kind, output);
    unit_close(&unit);
    return ok;
}
