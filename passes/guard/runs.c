/* passes/guard/runs.c: chooses what goes behind each guard. A long run lets later passes fuse its
 * nests and shrink the buffers between them, so allocations and index arithmetic are moved out of
 * the way rather than allowed to end it. */
#include "passes/guard/guard.h"

/* What one guard takes on. Its tests compare arrays in pairs, and accesses too. */
enum { MOST_ACCESSES = 1024, MOST_PAIRS = 512, MOST_NESTS = 64 };
/* Past this, the sums that a guard tests could overflow. */
#define LARGEST_MAGNITUDE 0x1p48

static bool is_plain_memref(const Value *memref, const Op *root) {
    int64_t strides[MAX_RANK], offset;
    return type_strides(memref->type, strides, &offset) &&
           (!value_is_inside(memref, root) ||
            (value_is(memref, OP_MEMREF_ALLOCA) && !memref->op->operand_count));
}

static void add_divisors(Aff a, AffList *divisors) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (!term->lhs)
            continue;
        add_divisors(*term->lhs, divisors);
        add_divisors(*term->rhs, divisors);
        if (term->kind != ATOM_PRODUCT && (term->rhs->count || term->rhs->constant < 1))
            LIST_PUSH(a.ctx, *divisors, *term->rhs);
    }
}

void collect_divisors(const Op *op, AffList *divisors) {
    AffList affs = affs_in(op);
    for (int i = 0; i < affs.count; i++)
        add_divisors(affs.at[i], divisors);
}

static bool has_testable_divisors(const Op *op, const Op *root) {
    AffList divisors = {0};
    ValueList values = {0};
    collect_divisors(op, &divisors);
    for (int i = 0; i < divisors.count; i++) {
        if (aff_is_const(divisors.at[i]))
            return false;
        aff_collect_values(divisors.at[i], &values);
    }
    for (int i = 0; i < values.count; i++)
        if (value_is_inside(values.at[i], root))
            return false;
    return true;
}

/* Why the op cannot be part of an optimised nest, or NULL. */
static const char *objection(const Op *op, const Op *root) {
    bool is_structure = op->kind == OP_AFFINE_FOR || op->kind == OP_AFFINE_IF ||
                        op->kind == OP_SCF_IF || op->kind == OP_SCF_FOR;
    if (op_has(op, EFFECTS | VIEW) || op->kind == OP_MEMREF_ALLOC ||
        (op->region_count && !is_structure))
        return "whose effects are not modelled";
    for (int i = 0; i < op->operand_count; i++)
        if (op_operand(op, i)->type->kind == TYPE_MEMREF &&
            (!op_has(op, READS | WRITES) || !is_plain_memref(op_operand(op, i), root)))
            return "whose memref is not a strided array fixed before the nest";
    AffList affs = affs_in(op);
    for (int i = 0; i < affs.count; i++)
        if (aff_magnitude(affs.at[i]) > LARGEST_MAGNITUDE)
            return "whose index arithmetic could overflow";
    if (!has_testable_divisors(op, root))
        return "whose divisor cannot be shown to be positive";
    return affs_are_closed(affs, root) ? NULL : "whose indices are computed inside the nest";
}

/* The arrays that may overlap others. */
typedef struct {
    Map all, written;
    int count, written_count, accesses;
} Census;

/* Adds the accesses, and returns whether one guard can still take them all. */
static bool add_to_census(Census *census, AccessList accesses) {
    for (const Access *a = accesses.at; a < accesses.at + accesses.count; a++) {
        if (a->memref->op && op_has(a->memref->op, ALLOCATES))
            continue;
        census->count += !map_get(&census->all, a->memref);
        census->written_count += a->is_write && !map_get(&census->written, a->memref);
        map_put(a->op->ctx, &census->all, a->memref, a);
        if (a->is_write)
            map_put(a->op->ctx, &census->written, a->memref, a);
    }
    census->accesses += accesses.count;
    int64_t written = census->written_count;
    return census->accesses <= MOST_ACCESSES &&
           written * census->count - written * (written + 1) / 2 <= MOST_PAIRS;
}

static bool is_eligible(Op *root) {
    if (!add_to_census(&(Census){0}, collect_accesses(root))) {
        if (root->kind == OP_AFFINE_FOR)
            diag_remark(root->ctx, root->loc,
                        "loop %s runs as written: it has too many accesses or arrays to test",
                        value_label(loop_iv(root)));
        return false;
    }
    for (const Op *op = root; op; op = op_walk_next(op, root)) {
        const char *reason = objection(op, root);
        if (reason && root->kind == OP_AFFINE_FOR)
            diag_remark(root->ctx, root->loc, "loop %s runs as written: line %d has %s, %s",
                        value_label(loop_iv(root)), op->loc.line, op_name(op), reason);
        if (reason)
            return false;
    }
    return true;
}

typedef struct {
    Context *ctx;
    RunList runs;
    OpList run, frees; /* the open run, and the deallocations met since it began */
    Map members;
    Map views; /* from the root of each memref that the run uses, to that memref */
    Census census;
    int nests;
} Finder;

static bool is_member(const Finder *f, const Op *op) { return op && map_get(&f->members, op); }

/* Moves a buffer that only the run uses to just around its uses, where it can later shrink. */
static void adopt_buffer(Finder *f, Op *alloc) {
    const Block *block = f->run.at[0]->block;
    Op *free = NULL, *first = NULL, *last = NULL;
    if (alloc->block != block || is_member(f, alloc) ||
        !type_has_identity_layout(alloc->results->type))
        return;
    for (const Use *use = alloc->results->uses; use; use = use->next) {
        Op *user = ancestor_in(block, use->op);
        if (use->op->kind == OP_MEMREF_DEALLOC && user == use->op && !free) {
            free = user;
            continue;
        }
        if (!is_member(f, user))
            return;
        /* Members map to their slot in the run, so slots compare in program order. */
        if (!first || map_get(&f->members, user) < map_get(&f->members, first))
            first = user;
        if (!last || map_get(&f->members, user) > map_get(&f->members, last))
            last = user;
    }
    if (!first)
        return;
    op_move_before(alloc, first);
    map_put(f->ctx, &f->members, alloc, map_get(&f->members, first));
    if (free) {
        op_move_after(free, last);
        map_put(f->ctx, &f->members, free, map_get(&f->members, last));
    }
}

static void close_run(Finder *f) {
    if (f->nests) {
        for (int i = 0; i < f->frees.count; i++)
            op_move_after(f->frees.at[i], LIST_LAST(f->run));
        for (int i = 0; i < f->run.count; i++)
            map_put(f->ctx, &f->members, f->run.at[i], &f->run.at[i]);
        for (int i = 0; i < f->run.count; i++) {
            ValueList used = op_free_values(f->run.at[i]);
            for (int j = 0; j < used.count; j++)
                if (used.at[j]->op && op_has(used.at[j]->op, ALLOCATES))
                    adopt_buffer(f, used.at[j]->op);
        }
        Op *op = f->run.at[0];
        while (is_member(f, op->prev))
            op = op->prev;
        OpList run = {0};
        for (; is_member(f, op); op = op->next)
            LIST_PUSH(f->ctx, run, op);
        LIST_PUSH(f->ctx, f->runs, run);
    }
    *f = (Finder){.ctx = f->ctx, .runs = f->runs};
}

static bool uses_run(const Finder *f, ValueList values) {
    for (int i = 0; i < values.count; i++)
        if (is_member(f, values.at[i]->op))
            return true;
    return false;
}

/* A guard cannot test an index, or an array, that the run itself computes. */
static bool is_testable(const Finder *f, const Op *root) {
    ValueList tested = {0};
    for (const Op *op = root; op; op = op_walk_next(op, root)) {
        AffList affs = affs_in(op);
        for (int i = 0; i < affs.count; i++)
            aff_collect_values(affs.at[i], &tested);
        for (int i = 0; i < op->operand_count; i++)
            if (op_operand(op, i)->type->kind == TYPE_MEMREF && is_member(f, op_operand(op, i)->op))
                return false;
    }
    return !uses_run(f, tested);
}

/* Two views of one array most likely overlap, which would fail a guard that covered both. */
static bool uses_another_view(const Finder *f, AccessList accesses) {
    for (const Access *a = accesses.at; a < accesses.at + accesses.count; a++) {
        const Value *known = map_get(&f->views, memref_root(a->memref));
        if (known && known != a->memref)
            return true;
    }
    return false;
}

static void add_member(Finder *f, Op *op) {
    AccessList accesses = collect_accesses(op);
    if (!is_testable(f, op) || uses_another_view(f, accesses) || f->nests == MOST_NESTS ||
        !add_to_census(&f->census, accesses)) {
        close_run(f);
        add_to_census(&f->census, accesses);
    }
    for (const Access *a = accesses.at; a < accesses.at + accesses.count; a++)
        map_put(f->ctx, &f->views, memref_root(a->memref), a->memref);
    LIST_PUSH(f->ctx, f->run, op);
    map_put(f->ctx, &f->members, op, op);
    f->nests += op->kind == OP_AFFINE_FOR || op_collect(op, OP_AFFINE_FOR).count;
}

static bool is_movable(const Op *op) {
    int64_t axis;
    if (op->kind == OP_MEMREF_DIM)
        return value_constant_int(op_operand(op, 1), &axis) && axis >= 0 &&
               axis < op_operand(op, 0)->type->rank;
    return op_has(op, PURE | ALLOCATES);
}

static void scan_block(Finder *f, const Block *block) {
    FOR_EACH_OP(op, block) {
        bool is_open = f->run.count > 0;
        if (is_movable(op) && !uses_run(f, op_operands(op))) {
            if (is_open)
                op_move_before(op, f->run.at[0]);
        } else if (op->kind == OP_MEMREF_DEALLOC && is_open) {
            LIST_PUSH(f->ctx, f->frees, op);
        } else if (!op_has(op, TERMINATOR | ALLOCATES) && op->kind != OP_MEMREF_COPY &&
                   is_eligible(op)) {
            add_member(f, op);
        } else {
            close_run(f);
            for (int r = 0; r < op->region_count; r++)
                for (int i = 0; i < op->regions[r].blocks.count; i++)
                    scan_block(f, op->regions[r].blocks.at[i]);
        }
    }
    close_run(f);
}

RunList find_runs(Op *func) {
    Finder f = {.ctx = func->ctx};
    for (int i = 0; i < func->regions[0].blocks.count; i++)
        scan_block(&f, func->regions[0].blocks.at[i]);
    return f.runs;
}
