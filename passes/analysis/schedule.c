/* passes/analysis/schedule.c: statements and dependences to isl, and its outermost band back.
 *
 * isl is not told the loops' bounds. A stencil's skew does not depend on them, and with them its
 * linear programs can take seconds while counting few operations. */
#include "passes/analysis/schedule.h"
#include "passes/analysis/solver.h"

#include <isl/aff.h>
#include <isl/map.h>
#include <isl/options.h>
#include <isl/schedule.h>
#include <isl/schedule_node.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/union_set.h>
#include <isl/val.h>

enum { OPERATION_BUDGET = 300000, LARGEST_COEFFICIENT = 16 };

typedef struct {
    Solver solver;
    const Nest *nest;
    StatementList statements;
    ValueList parameters;
} Problem;

static const char *name_of(const Problem *p, const Statement *s) {
    return arena_format(p->solver.ctx, "S%d", (int)(s - p->statements.at));
}

static ValueList find_parameters(const Op *root) {
    ValueList all = {0}, parameters = {0};
    for (const Op *op = root; op; op = op_walk_next(op, root)) {
        AffList own = op_is_affine_access(op) ? op_affs(op) : (AffList){0};
        for (int i = 0; i < own.count; i++)
            aff_collect_values(own.at[i], &all);
    }
    for (int i = 0; i < all.count; i++)
        if (!value_is_inside(all.at[i], root))
            LIST_PUSH(root->ctx, parameters, all.at[i]);
    return parameters;
}

static __isl_give isl_basic_set *make_set(Problem *p, AffList constraints, ValueList ivs) {
    ValueList columns = {p->parameters.at, p->parameters.count, 0};
    LIST_APPEND(p->solver.ctx, columns, ivs);
    isl_basic_set *set = solver_set(&p->solver, constraints, columns);
    set = isl_basic_set_move_dims(set, isl_dim_param, 0, isl_dim_set, 0,
                                  (unsigned)p->parameters.count);
    for (int i = 0; i < p->parameters.count; i++)
        set = isl_basic_set_set_dim_name(set, isl_dim_param, (unsigned)i,
                                         arena_format(p->solver.ctx, "p%d", i));
    return set;
}

static __isl_give isl_set *make_domain(Problem *p, const Statement *s) {
    isl_set *set = isl_set_from_basic_set(make_set(p, (AffList){0}, band_ivs(s->loops)));
    return isl_set_set_tuple_name(set, name_of(p, s));
}

static __isl_give isl_map *make_relation(Problem *p, const Dependence *d) {
    const Statement *from = statement_of(p->statements, d->source->op);
    const Statement *to = statement_of(p->statements, d->sink->op);
    ValueList ivs = band_ivs(from->loops), twins = {0};
    AffList system = dependence_system(d, &twins);
    twins.count = to->loops.count;
    LIST_APPEND(p->solver.ctx, ivs, twins);
    isl_map *map = isl_map_from_range(isl_set_from_basic_set(make_set(p, system, ivs)));
    map = isl_map_move_dims(map, isl_dim_in, 0, isl_dim_out, 0, (unsigned)from->loops.count);
    map = isl_map_set_tuple_name(map, isl_dim_in, name_of(p, from));
    return isl_map_set_tuple_name(map, isl_dim_out, name_of(p, to));
}

static bool stays_in_statement(const Problem *p, const Dependence *d) {
    const Statement *s = statement_of(p->statements, d->source->op);
    return s == statement_of(p->statements, d->sink->op) && d->level >= s->loops.count;
}

static __isl_give isl_schedule *compute_schedule(Problem *p, isl_ctx *isl) {
    isl_union_set *domain = isl_union_set_empty_ctx(isl);
    for (int i = 0; i < p->statements.count; i++)
        domain = isl_union_set_add_set(domain, make_domain(p, &p->statements.at[i]));
    isl_union_map *order = isl_union_map_empty_ctx(isl);
    DependenceList all = p->nest->dependences;
    for (const Dependence *d = all.at; d < all.at + all.count; d++)
        if (!stays_in_statement(p, d))
            order = isl_union_map_add_map(order, make_relation(p, d));
    /* With no wish for proximity, isl takes the smallest coefficients, in a fifth of the time. */
    isl_schedule_constraints *constraints = isl_schedule_constraints_on_domain(domain);
    constraints = isl_schedule_constraints_set_validity(constraints, order);
    return isl_schedule_constraints_compute_schedule(constraints);
}

static bool add_term(__isl_take isl_val *coefficient, Aff atom, Aff *sum) {
    int64_t integer = 0;
    bool fits = take_integer(coefficient, &integer);
    *sum = aff_add(*sum, aff_scale(atom, integer));
    return fits;
}

static bool read_aff(const Problem *p, const Statement *s, __isl_take isl_aff *aff, Aff *sum) {
    bool fits = isl_aff_dim(aff, isl_dim_div) == 0 &&
                add_term(isl_aff_get_constant_val(aff), aff_const(1), sum);
    for (int i = 0; fits && i < p->parameters.count; i++)
        fits = add_term(isl_aff_get_coefficient_val(aff, isl_dim_param, i),
                        aff_var(p->parameters.at[i]), sum);
    for (int i = 0; fits && i < s->loops.count; i++)
        fits = add_term(isl_aff_get_coefficient_val(aff, isl_dim_in, i),
                        aff_var(loop_iv(s->loops.at[i])), sum);
    isl_aff_free(aff);
    return fits;
}

static bool read_place(Problem *p, Statement *s, __isl_keep isl_multi_union_pw_aff *band) {
    isl_set *domain = make_domain(p, s);
    isl_multi_aff *place = isl_multi_pw_aff_as_multi_aff(
        isl_multi_union_pw_aff_extract_multi_pw_aff(band, isl_set_get_space(domain)));
    isl_set_free(domain);
    bool fits = place != NULL;
    for (int axis = 0; fits && axis < isl_multi_aff_size(place); axis++) {
        LIST_PUSH(p->solver.ctx, s->place, aff_const(0));
        fits = read_aff(p, s, isl_multi_aff_get_at(place, axis), &LIST_LAST(s->place));
    }
    isl_multi_aff_free(place);
    return fits;
}

int schedule_places(const Nest *nest, StatementList statements) {
    Problem p = {{.ctx = nest->root->ctx}, nest, statements, find_parameters(nest->root)};
    isl_ctx *isl = solver_isl(&p.solver);
    if (!isl)
        return 0;
    isl_ctx_set_max_operations(isl, OPERATION_BUDGET);
    isl_options_set_schedule_max_coefficient(isl, LARGEST_COEFFICIENT);
    isl_options_set_schedule_treat_coalescing(isl, 0);
    isl_options_set_schedule_whole_component(isl, 1);
    isl_schedule *schedule = compute_schedule(&p, isl);
    isl_ctx_reset_operations(isl);
    isl_schedule_node *node = isl_schedule_node_child(isl_schedule_get_root(schedule), 0);
    bool fits = isl_schedule_node_get_type(node) == isl_schedule_node_band &&
                isl_schedule_node_band_get_permutable(node) == isl_bool_true;
    isl_multi_union_pw_aff *band = fits ? isl_schedule_node_band_get_partial_schedule(node) : NULL;
    for (int i = 0; fits && i < statements.count; i++)
        fits = read_place(&p, &statements.at[i], band);
    isl_multi_union_pw_aff_free(band);
    isl_schedule_node_free(node);
    isl_schedule_free(schedule);
    solver_release(&p.solver);
    return fits ? statements.at[0].place.count : 0;
}
