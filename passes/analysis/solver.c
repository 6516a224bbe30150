/* passes/analysis/solver.c: Aff constraints to an isl set and back. Every atom is a column. */
#include "passes/analysis/solver.h"

#include <isl/aff.h>
#include <isl/ilp.h>
#include <isl/local_space.h>
#include <isl/mat.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>

enum { OPERATION_BUDGET = 100000, MOST_COLUMNS = 96, DEEPEST_DIVISION = 3 };

typedef struct {
    Context *ctx;
    AffList atoms, rows;
} System;

isl_ctx *solver_isl(Solver *solver) {
    if (!solver->isl && (solver->isl = isl_ctx_alloc())) {
        isl_options_set_on_error(solver->isl, ISL_ON_ERROR_CONTINUE);
        isl_ctx_set_max_operations(solver->isl, OPERATION_BUDGET);
    }
    return solver->isl;
}

void solver_release(Solver *solver) {
    isl_ctx_free(solver->isl);
    solver->isl = NULL;
}

static int find_column(const System *system, const AffTerm *term) {
    AffTerm unit = *term;
    unit.coeff = 1;
    for (int i = 0; i < system->atoms.count; i++)
        if (aff_equal(system->atoms.at[i], (Aff){.terms = &unit, .count = 1}))
            return i;
    return -1;
}

static void add_row(System *system, Aff row);

static int division_depth(const AffTerm *term) {
    int64_t depth = 0;
    for (int i = 0; term->lhs && term->kind != ATOM_PRODUCT && i < term->lhs->count; i++)
        depth = max64(depth, 1 + division_depth(&term->lhs->terms[i]));
    return (int)depth;
}

static void add_columns(System *system, Aff a) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (find_column(system, term) >= 0)
            continue;
        LIST_PUSH(system->ctx, system->atoms, aff_atom(system->ctx, term));
        /* It stays an unknown: the numbers would grow so long that no budget bounds the time. */
        if (division_depth(term) > DEEPEST_DIVISION)
            continue;
        AffList definition = atom_constraints(system->ctx, term);
        for (int j = 0; j < definition.count; j++)
            add_row(system, definition.at[j]);
    }
}

static void add_row(System *system, Aff row) {
    add_columns(system, row);
    LIST_PUSH(system->ctx, system->rows, row);
}

static System make_system(Context *ctx, AffList constraints, AffList objectives) {
    System system = {.ctx = ctx};
    for (int i = 0; i < constraints.count; i++)
        add_row(&system, constraints.at[i]);
    for (int i = 0; i < objectives.count; i++)
        add_columns(&system, objectives.at[i]);
    return system;
}

static __isl_give isl_basic_set *make_set(Solver *solver, const System *system) {
    isl_ctx *isl = solver_isl(solver);
    int columns = system->atoms.count;
    if (!isl || columns > MOST_COLUMNS)
        return NULL;
    isl_mat *matrix = isl_mat_add_zero_rows(isl_mat_alloc(isl, 0, (unsigned)columns + 1),
                                            (unsigned)system->rows.count);
    for (int row = 0; row < system->rows.count; row++) {
        Aff a = system->rows.at[row];
        matrix =
            isl_mat_set_element_val(matrix, row, columns, isl_val_int_from_si(isl, a.constant));
        for (int i = 0; i < a.count; i++)
            matrix = isl_mat_set_element_val(matrix, row, find_column(system, &a.terms[i]),
                                             isl_val_int_from_si(isl, a.terms[i].coeff));
    }
    return isl_basic_set_from_constraint_matrices(isl_space_set_alloc(isl, 0, (unsigned)columns),
                                                  isl_mat_alloc(isl, 0, (unsigned)columns + 1),
                                                  matrix, isl_dim_set, isl_dim_param, isl_dim_div,
                                                  isl_dim_cst);
}

__isl_give isl_basic_set *solver_set(Solver *solver, AffList constraints, ValueList columns) {
    System system = {.ctx = solver->ctx};
    for (int i = 0; i < columns.count; i++)
        add_columns(&system, aff_var(columns.at[i]));
    for (int i = 0; i < constraints.count; i++)
        add_row(&system, constraints.at[i]);
    return isl_basic_set_project_out(make_set(solver, &system), isl_dim_set,
                                     (unsigned)columns.count,
                                     (unsigned)(system.atoms.count - columns.count));
}

bool take_integer(__isl_take isl_val *value, int64_t *integer) {
    bool fits = isl_val_is_int(value) == isl_bool_true &&
                isl_val_cmp_si(value, INT64_MAX / 4) < 0 &&
                isl_val_cmp_si(value, INT64_MIN / 4) > 0;
    if (fits)
        *integer = isl_val_get_num_si(value);
    isl_val_free(value);
    return fits;
}

/* INT64_MAX if there is none. */
static int64_t maximum(__isl_keep isl_basic_set *set, const System *system, Aff a) {
    isl_ctx *isl = isl_basic_set_get_ctx(set);
    isl_aff *objective = isl_aff_zero_on_domain(isl_basic_set_get_local_space(set));
    objective = isl_aff_set_constant_val(objective, isl_val_int_from_si(isl, a.constant));
    for (int i = 0; i < a.count; i++)
        objective =
            isl_aff_set_coefficient_val(objective, isl_dim_in, find_column(system, &a.terms[i]),
                                        isl_val_int_from_si(isl, a.terms[i].coeff));
    int64_t result = INT64_MAX;
    take_integer(isl_basic_set_max_val(set, objective), &result);
    isl_aff_free(objective);
    return result;
}

bool solver_ranges(Solver *solver, AffList constraints, AffList objectives, Range *ranges) {
    System system = make_system(solver->ctx, constraints, objectives);
    isl_basic_set *set = make_set(solver, &system);
    isl_bool empty = isl_basic_set_is_empty(set);
    for (int i = 0; i < objectives.count; i++) {
        ranges[i] = ANY_RANGE;
        if (empty != isl_bool_false)
            continue;
        int64_t negated = maximum(set, &system, aff_scale(objectives.at[i], -1));
        ranges[i] = (Range){negated == INT64_MAX ? INT64_MIN : -negated,
                            maximum(set, &system, objectives.at[i])};
    }
    isl_basic_set_free(set);
    return empty != isl_bool_true;
}

/* A row whose numbers are too large is left out, which only weakens the conditions. */
static void read_rows(__isl_take isl_mat *matrix, const System *system, bool equalities,
                      AffList *conditions) {
    for (int row = 0; row < isl_mat_rows(matrix); row++) {
        Aff sum = aff_const(0);
        bool fits = true;
        for (int column = 0; fits && column <= system->atoms.count; column++) {
            int64_t coeff = 0;
            fits = take_integer(isl_mat_get_element_val(matrix, row, column), &coeff);
            Aff atom = column < system->atoms.count ? system->atoms.at[column] : aff_const(1);
            sum = coeff ? aff_add(sum, aff_scale(atom, coeff)) : sum;
        }
        if (fits)
            LIST_PUSH(system->ctx, *conditions, sum);
        if (fits && equalities)
            LIST_PUSH(system->ctx, *conditions, aff_scale(sum, -1));
    }
    isl_mat_free(matrix);
}

bool solver_project(Solver *solver, AffList constraints, ValueList hidden, AffList *conditions) {
    System system = make_system(solver->ctx, constraints, (AffList){0});
    isl_basic_set *set = make_set(solver, &system);
    bool feasible = isl_basic_set_is_empty(set) != isl_bool_true;
    for (int column = system.atoms.count - 1; feasible && column >= 0; column--)
        if (aff_uses_any(system.atoms.at[column], hidden))
            set = isl_basic_set_eliminate(set, isl_dim_set, (unsigned)column, 1);
    set = isl_basic_set_remove_redundancies(isl_basic_set_remove_divs(set));
    *conditions = (AffList){0};
    if (feasible && set) {
        read_rows(isl_basic_set_equalities_matrix(set, isl_dim_set, isl_dim_param, isl_dim_div,
                                                  isl_dim_cst),
                  &system, true, conditions);
        read_rows(isl_basic_set_inequalities_matrix(set, isl_dim_set, isl_dim_param, isl_dim_div,
                                                    isl_dim_cst),
                  &system, false, conditions);
    }
    isl_basic_set_free(set);
    return feasible;
}
