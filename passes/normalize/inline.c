/* passes/normalize/inline.c: bring callers' shapes and constants to their callees' loops.
 *
 *   func.func private @fill(%A: memref<?xf32>) {      func.func @main() {
 *     affine.for %i = 0 to dim(%A) { ... }              %A = memref.alloc() : memref<8xf32>
 *   }                                           =>      affine.for %i = 0 to 8 { ... }
 *   func.func @main() {                               }
 *     %A = memref.alloc() : memref<8xf32>
 *     call @fill(cast(%A))
 *   }
 *
 * A callee that is too large, or whose affine ops would not be valid at the call, is instead copied
 * once for each distinct set of static types and constants. Private functions that no public one
 * reaches are then dropped. The whole module is done at once, on reaching its last function. */
#include "passes/normalize/normalize.h"

#include <inttypes.h>
#include <string.h>

/* In ops. Growth is bounded by a multiple of the module's size, plus a constant. */
enum { LARGEST_INLINED = 400, GROWTH_FACTOR = 4, GROWTH_ALLOWANCE = 8000 };

typedef struct {
    Op *func;
    int64_t size;
    bool is_reached;
} Callee;

/* The functions that were inlined to get a call to where it is. */
typedef struct Trail Trail;
struct Trail {
    const Op *func;
    const Trail *outer;
    int depth;
};

typedef struct {
    Op *call;
    const Trail *trail;
} Site;

typedef struct {
    const Job *job;
    Op *module;
    Map callees;         /* from a function */
    Map specializations; /* from an interned key */
    OpList reached;
    int64_t budget;
    bool changed;
} Inliner;

static bool is_defined_function(const Op *op) { return op && op->kind == OP_FUNC && op_body(op); }

static Callee *describe(Inliner *in, Op *func) {
    Callee *callee = map_get(&in->callees, func);
    if (!callee) {
        callee = NEW(func->ctx, Callee);
        *callee = (Callee){func, op_size(func), false};
        map_put(func->ctx, &in->callees, func, callee);
    }
    return callee;
}

static void reach(Inliner *in, Op *func) {
    if (!is_defined_function(func) || describe(in, func)->is_reached)
        return;
    describe(in, func)->is_reached = true;
    LIST_PUSH(func->ctx, in->reached, func);
}

static void reach_through(Inliner *in, const Attr *attr) {
    if (attr->kind == ATTR_SYMBOL)
        reach(in, symbol_lookup(in->module, attr->text));
    for (int i = 0; attr->kind == ATTR_ARRAY && i < attr->items.count; i++)
        reach_through(in, attr->items.at[i]);
    for (int i = 0; attr->kind == ATTR_DICT && i < attr->dict.count; i++)
        reach_through(in, attr->dict.at[i].value);
}

static void reach_from(Inliner *in, const Op *root) {
    for (const Op *op = root; op; op = op_walk_next(op, root))
        for (int i = 0; i < op->attrs.count; i++)
            reach_through(in, op->attrs.at[i].value);
}

/* NULL unless the call is to a function whose body may be copied. */
static Callee *callee_of(Inliner *in, const Op *call) {
    Op *func = symbol_lookup(in->module, op_attr(call, "callee")->text);
    if (!is_defined_function(func) || is_reserved(func))
        return NULL;
    Callee *callee = describe(in, func);
    return callee->size <= in->budget ? callee : NULL;
}

static bool is_on(const Trail *trail, const Op *func) {
    while (trail && trail->func != func)
        trail = trail->outer;
    return trail;
}

/* At the top level of a function every value is a symbol; elsewhere the operands decide. */
static bool are_still_affine(const Op *first, const Op *end) {
    for (const Op *root = first; root != end; root = root->next)
        for (const Op *op = root; op; op = op_walk_next(op, root))
            if (op->kind == OP_AFFINE_PARALLEL || !affs_are_valid(affs_in(op)) ||
                (has_unsafe_division(op) && affs_in(op).count))
                return false;
    return true;
}

/* Copies the body before the call, and replaces the call if the copy is valid there. */
static bool copy_body(Op *call, const Op *func, OpList *new_calls) {
    Map copies = {0};
    for (int i = 0; i < call->operand_count; i++)
        map_put(call->ctx, &copies, op_body(func)->args.at[i], op_operand(call, i));
    Builder b = builder_before(call);
    const Op *marker = build_index(&b, aff_const(0))->op;
    ValueList results = build_clone_body(&b, op_body(func), &copies);
    bool is_nested = op_parent(call)->kind != OP_FUNC;
    if (is_nested && !are_still_affine(marker, call)) {
        while (call->prev != marker)
            op_erase(call->prev);
        op_erase(call->prev);
        return false;
    }
    for (Op *root = marker->next; root != call; root = root->next) {
        for (Op *op = root; op; op = op_walk_next(op, root)) {
            if (is_nested)
                op_compose_affs(op); /* what was a symbol may now be a dimension */
            if (op->kind == OP_CALL)
                LIST_PUSH(call->ctx, *new_calls, op);
        }
    }
    op_replace(call, results);
    return true;
}

static bool can_inline(const Callee *callee, Site site) {
    enum { DEEPEST = 32 };
    const Op *func = callee->func;
    if (callee->size > LARGEST_INLINED || func->regions[0].blocks.count > 1 ||
        op_body(func)->last->kind != OP_RETURN || op_attr(func, "no_inline") ||
        op_attr(site.call, "no_inline") || site.trail->depth > DEEPEST || is_on(site.trail, func))
        return false;
    WALK(op, func) {
        if (op->kind == OP_MEMREF_ALLOCA && !releases_allocas(site.call->block))
            return false;
        if (op->kind == OP_CALL && !strcmp(op_attr(op, "callee")->text, symbol_name(func)))
            return false;
    }
    return true;
}

static bool inline_calls(Inliner *in, Op *func) {
    Context *ctx = func->ctx;
    const Trail start = {func, NULL, 0};
    LIST(Site) sites = {0};
    WALK(op, func)
        if (op->kind == OP_CALL)
            LIST_PUSH(ctx, sites, (Site){op, &start});
    bool changed = false;
    for (int i = 0; i < sites.count; i++) {
        Site site = sites.at[i];
        const Callee *callee = callee_of(in, site.call);
        OpList new_calls = {0};
        if (!callee || !can_inline(callee, site))
            continue;
        in->budget -= callee->size;
        changed |= copy_body(site.call, callee->func, &new_calls);
        Trail *trail = NEW(ctx, Trail);
        *trail = (Trail){callee->func, site.trail, site.trail->depth + 1};
        for (int j = 0; j < new_calls.count; j++)
            LIST_PUSH(ctx, sites, (Site){new_calls.at[j], trail});
    }
    return changed;
}

static const Attr *scalar_constant(const Value *value) {
    return type_is_scalar(value->type) ? value_constant(value) : NULL;
}

/* What the call tells its callee that the callee's type does not; NULL if nothing. */
static const char *specialization_key(const Op *call, const Op *func) {
    Context *ctx = call->ctx;
    const char *key = symbol_name(func);
    bool tells_more = false;
    for (int i = 0; i < call->operand_count; i++) {
        Value *arg = op_operand(call, i);
        const Attr *constant = scalar_constant(arg);
        tells_more |= (constant || strip_casts(arg) != arg) && op_body(func)->args.at[i]->uses;
        key = constant ? arena_format(ctx, "%s =%" PRIx64, key, constant->bits)
                       : arena_format(ctx, "%s %p", key, (const void *)strip_casts(arg)->type);
    }
    return tells_more ? intern(ctx, key, strlen(key)) : NULL;
}

/* The copy takes the same arguments, and ignores those that are constant. */
static Op *build_specialization(Inliner *in, Op *func, const Op *call) {
    Builder b = builder_before(func);
    Op *copy = build_clone(&b, func, &(Map){0});
    op_set_attr(copy, "sym_name", attr_string(b.ctx, symbol_unique_name(func, symbol_name(func))));
    op_set_attr(copy, "sym_visibility", attr_string(b.ctx, "private"));
    op_set_attr(copy, "llvm.emit_c_interface", NULL);
    symbol_define(copy);
    for (int i = 0; i < call->operand_count; i++) {
        Value *arg = op_operand(call, i), *parameter = op_body(copy)->args.at[i];
        b = builder_at_definition(parameter);
        if (scalar_constant(arg))
            value_replace_uses(parameter, build_constant(&b, scalar_constant(arg)));
        else
            refine_type(parameter, strip_casts(arg)->type);
    }
    func_update_type(copy, func_type(func)->results);
    pass_simplify(in->job, copy);
    return copy;
}

static bool has_loops_and_no_calls(const Op *func) {
    bool has_loops = false;
    WALK(op, func) {
        has_loops |= op->kind == OP_AFFINE_FOR || op->kind == OP_SCF_FOR;
        if (op->kind == OP_CALL &&
            is_defined_function(symbol_lookup(op, op_attr(op, "callee")->text)))
            return false; /* it may be recursive, with ever new constants */
    }
    return has_loops;
}

static bool specialize(Inliner *in, Op *call) {
    enum { MOST_ARGUMENTS = 64 };
    const Callee *callee = callee_of(in, call);
    if (!callee || call->operand_count > MOST_ARGUMENTS)
        return false;
    const char *key = specialization_key(call, callee->func);
    Op *copy = key ? map_get(&in->specializations, key) : NULL;
    if (key && !copy && has_loops_and_no_calls(callee->func)) {
        in->budget -= callee->size;
        copy = build_specialization(in, callee->func, call);
        map_put(call->ctx, &in->specializations, key, copy);
    }
    if (!copy)
        return false;
    op_set_attr(call, "callee", attr_symbol(call->ctx, symbol_name(copy)));
    for (int i = 0; i < call->operand_count; i++)
        op_set_operand(call, i, strip_casts(op_operand(call, i)));
    return true;
}

static void process(Inliner *in, Op *func) {
    if (!is_reserved(func)) {
        bool changed = tidy_up(in->job, func, inline_calls(in, func));
        OpList calls = op_collect(func, OP_CALL);
        for (int i = 0; i < calls.count; i++)
            changed |= specialize(in, calls.at[i]);
        describe(in, func)->size = op_size(func);
        in->changed |= changed;
    }
    reach_from(in, func);
}

static bool is_last_function(const Op *func) {
    for (const Op *op = func->next; op; op = op->next)
        if (is_defined_function(op) && !op_attr(op, ATTR_FALLBACK))
            return false;
    return true;
}

bool pass_inline(const Job *job, Op *func) {
    if (!is_last_function(func))
        return false;
    Inliner in = {.job = job, .module = op_parent(func)};
    in.budget = GROWTH_FACTOR * (int64_t)op_size(in.module) + GROWTH_ALLOWANCE;
    bool has_public = false;
    FOR_EACH_OP(op, func->block)
        has_public |= is_defined_function(op) && symbol_is_public(op);
    trust_reinterpretations(in.module);
    FOR_EACH_OP(op, func->block) {
        if (op->kind != OP_FUNC)
            reach_from(&in, op);
        else if (symbol_is_public(op) || !has_public)
            reach(&in, op);
    }
    for (int i = 0; i < in.reached.count && !context_out_of_memory(job->ctx); i++)
        process(&in, in.reached.at[i]);
    FOR_EACH_OP(op, op_body(in.module)) {
        if (is_defined_function(op) && !describe(&in, op)->is_reached) {
            op_erase(op);
            in.changed = true;
        }
    }
    return in.changed;
}
