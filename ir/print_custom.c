/* ir/print_custom.c: the printed forms that no format describes, mostly of ops with regions.
 * These trust the op to be valid. An op with no form here or in ir/syntax.def is printed in the
 * generic one. */
#include "ir/affine.h"
#include "ir/linalg.h"
#include "ir/printer.h"

#include <inttypes.h>
#include <string.h>

static ValueList slice(ValueList values, int first, int count) {
    return (ValueList){count ? values.at + first : NULL, count, 0};
}

static ValueList tail(ValueList values, int first) {
    return slice(values, first, values.count - first);
}

static void emit_body(Printer *p, const Op *op, int index, RegionStyle style) {
    emit(p, " ");
    emit_region(p, &op->regions[index], style);
}

static void emit_in_parens(Printer *p, const char *lead, ValueList values) {
    EMIT(p, "%s(", lead);
    emit_values(p, values);
    emit(p, ")");
}

static void emit_arrow_results(Printer *p, const Op *op) {
    if (op->result_count) {
        emit(p, " -> (");
        emit_value_types(p, op_results(op));
        emit(p, ")");
    }
}

/* lead(%a = %x, %b = %y), or nothing. */
static void emit_assignments(Printer *p, const char *lead, ValueList args, ValueList inits) {
    for (int i = 0; i < inits.count; i++) {
        emit(p, i ? ", " : lead);
        emit_value(p, args.at[i]);
        emit(p, " = ");
        emit_value(p, inits.at[i]);
    }
    emit(p, inits.count ? ")" : "");
}

/* lead(%a, %b : f32, f32), or nothing. */
static void emit_typed_values(Printer *p, const char *lead, ValueList values) {
    if (values.count) {
        EMIT(p, "%s(", lead);
        emit_values(p, values);
        emit(p, " : ");
        emit_value_types(p, values);
        emit(p, ")");
    }
}

/* Modules, functions and globals. */

static void print_module(Printer *p, const Op *op) {
    if (symbol_name(op)) {
        emit(p, " ");
        emit_symbol(p, symbol_name(op));
    }
    emit_other_attrs(p, op, " attributes ", "sym_name");
    emit_body(p, op, 0, REGION_PLAIN);
}

/* `values` is empty where only types are shown. */
static void emit_signature(Printer *p, TypeList types, ValueList values, const Attr *dicts) {
    emit(p, "(");
    for (int i = 0; i < types.count; i++) {
        emit_comma(p, i);
        if (values.count) {
            emit_value(p, values.at[i]);
            emit(p, ": ");
        }
        emit_type(p, types.at[i]);
        if (dicts && i < dicts->items.count && dicts->items.at[i]->dict.count) {
            emit(p, " ");
            emit_attr(p, dicts->items.at[i]);
        }
    }
    emit(p, ")");
}

static void print_func(Printer *p, const Op *op) {
    const Attr *visibility = op_attr(op, "sym_visibility"), *res_attrs = op_attr(op, "res_attrs");
    const Type *type = func_type(op);
    const Block *body = op_body(op);
    EMIT(p, " %s%s", visibility ? visibility->text : "", visibility ? " " : "");
    emit_symbol(p, symbol_name(op));
    emit_signature(p, type->inputs, body ? body->args : NO_VALUES, op_attr(op, "arg_attrs"));
    emit(p, type->results.count ? " -> " : "");
    if (type->results.count && res_attrs)
        emit_signature(p, type->results, NO_VALUES, res_attrs);
    else if (type->results.count)
        emit_return_types(p, type->results);
    emit_other_attrs(p, op, " attributes ",
                     "sym_name sym_visibility function_type arg_attrs res_attrs");
    if (body)
        emit_body(p, op, 0, REGION_ARGS_SHOWN);
}

static void print_global(Printer *p, const Op *op) {
    const Attr *visibility = op_attr(op, "sym_visibility"), *value = op_attr(op, "initial_value");
    if (visibility) {
        emit(p, " ");
        emit_attr(p, visibility);
    }
    emit(p, op_attr(op, "constant") ? " constant " : " ");
    emit_symbol(p, symbol_name(op));
    emit(p, " : ");
    emit_attr(p, op_attr(op, "type"));
    emit(p, value ? " = " : "");
    if (value && value->kind == ATTR_DENSE)
        emit_dense(p, value);
    else if (value)
        emit(p, "uninitialized");
    emit_other_attrs(p, op, " ", "sym_name sym_visibility constant type initial_value");
}

/* The affine dialect. */

/* affine_map<...>(%dims)[%symbols], and likewise for a set. */
static void emit_application(Printer *p, const Attr *map, ValueList operands) {
    emit_attr(p, map);
    emit_in_parens(p, "", slice(operands, 0, map->map->dim_count));
    if (map->map->symbol_count) {
        emit(p, "[");
        emit_values(p, tail(operands, map->map->dim_count));
        emit(p, "]");
    }
}

static void print_affine_apply(Printer *p, const Op *op) {
    emit(p, " ");
    emit_application(p, op_attr(op, "map"), op_operands(op));
    emit_other_attrs(p, op, " ", "map");
}

static void emit_bound(Printer *p, const char *extremum, const Attr *bound, ValueList operands) {
    AffList results = bound->map->results;
    bool is_single = results.count == 1 && !bound->map->dim_count;
    if (is_single && !operands.count && aff_is_const(results.at[0])) {
        EMIT(p, "%" PRId64, results.at[0].constant);
    } else if (is_single && operands.count == 1 &&
               aff_equal(results.at[0], aff_symbol(p->ctx, 0))) {
        emit_value(p, operands.at[0]);
    } else {
        emit(p, results.count > 1 ? extremum : "");
        emit_application(p, bound, operands);
    }
}

static void print_affine_for(Printer *p, const Op *op) {
    emit(p, " ");
    emit_value(p, loop_iv(op));
    emit(p, " = ");
    emit_bound(p, "max ", op_attr(op, "lowerBoundMap"), op_segment(op, 0));
    emit(p, " to ");
    emit_bound(p, "min ", op_attr(op, "upperBoundMap"), op_segment(op, 1));
    if (loop_step(op) != 1)
        EMIT(p, " step %" PRId64, loop_step(op));
    emit_assignments(p, " iter_args(", loop_carried(op), loop_inits(op));
    emit_arrow_results(p, op);
    emit_body(p, op, 0, REGION_ARGS_SHOWN);
    emit_other_attrs(p, op, " ", "lowerBoundMap upperBoundMap step " ATTR_SEGMENTS);
}

static void emit_branches(Printer *p, const Op *op, const char *spelled) {
    emit_arrow_results(p, op);
    emit_body(p, op, 0, REGION_PLAIN);
    if (op_block(op, 1)) {
        emit(p, " else");
        emit_body(p, op, 1, REGION_PLAIN);
    }
    emit_other_attrs(p, op, " ", spelled);
}

static void print_affine_if(Printer *p, const Op *op) {
    emit(p, " ");
    emit_application(p, op_attr(op, "condition"), op_operands(op));
    emit_branches(p, op, "condition");
}

static void emit_parallel_bounds(Printer *p, const char *extremum, const AffMap *map,
                                 IntList groups, ValueList operands) {
    emit(p, "(");
    for (int i = 0, first = 0; i < groups.count; first += (int)groups.at[i++]) {
        AffList group = {map->results.at + first, (int)groups.at[i], 0};
        emit_comma(p, i);
        emit(p, group.count > 1 ? extremum : "");
        emit_subscripts(p, map, group, operands);
        emit(p, group.count > 1 ? ")" : "");
    }
    emit(p, ")");
}

static bool all_are(IntList ints, int64_t wanted) {
    for (int i = 0; i < ints.count; i++)
        if (ints.at[i] != wanted)
            return false;
    return true;
}

static void print_affine_parallel(Printer *p, const Op *op) {
    const AffMap *lower = op_attr(op, "lowerBoundsMap")->map;
    int split = affmap_input_count(lower);
    ValueList operands = op_operands(op);
    emit_in_parens(p, " ", op_body(op)->args);
    emit(p, " = ");
    emit_parallel_bounds(p, "max(", lower, op_ints_attr(op, "lowerBoundsGroups"),
                         slice(operands, 0, split));
    emit(p, " to ");
    emit_parallel_bounds(p, "min(", op_attr(op, "upperBoundsMap")->map,
                         op_ints_attr(op, "upperBoundsGroups"), tail(operands, split));
    IntList steps = op_ints_attr(op, "steps"), reductions = op_ints_attr(op, "reductions");
    if (!all_are(steps, 1)) {
        emit(p, " step (");
        emit_ints(p, steps);
        emit(p, ")");
    }
    for (int i = 0; i < reductions.count; i++) {
        const Attr *kind = attr_i64(p->ctx, reductions.at[i]);
        const char *word = spelling_word(p->ctx, spelling_named("rmw"), kind);
        EMIT(p, "%s\"%s\"", i ? ", " : " reduce (", word ? word : "?");
    }
    emit(p, reductions.count ? ")" : "");
    emit_arrow_results(p, op);
    emit_body(p, op, 0, REGION_ARGS_SHOWN);
    emit_other_attrs(p, op, " ",
                     "lowerBoundsMap lowerBoundsGroups upperBoundsMap upperBoundsGroups steps "
                     "reductions");
}

/* The scf and cf dialects. */

static void print_scf_for(Printer *p, const Op *op) {
    static const char *const leads[] = {" = ", " to ", " step "};
    ValueList args = op_body(op)->args;
    emit(p, op_attr(op, "unsignedCmp") ? " unsigned " : " ");
    emit_value(p, args.at[0]);
    for (int i = 0; i < COUNT_OF(leads); i++) {
        emit(p, leads[i]);
        emit_value(p, op_operand(op, i));
    }
    emit_assignments(p, " iter_args(", tail(args, 1), tail(op_operands(op), 3));
    emit_arrow_results(p, op);
    if (args.at[0]->type->kind != TYPE_INDEX) {
        emit(p, " : ");
        emit_type(p, args.at[0]->type);
    }
    emit_body(p, op, 0, REGION_ARGS_SHOWN);
    emit_other_attrs(p, op, " ", "unsignedCmp");
}

static void print_scf_if(Printer *p, const Op *op) {
    emit(p, " ");
    emit_value(p, op_operand(op, 0));
    emit_branches(p, op, "");
}

static void print_scf_while(Printer *p, const Op *op) {
    emit_assignments(p, " (", op_body(op)->args, op_operands(op));
    emit(p, " : ");
    emit_type(p, type_function(p->ctx, value_types(p->ctx, op_operands(op)),
                               value_types(p->ctx, op_results(op))));
    emit_body(p, op, 0, REGION_ARGS_SHOWN);
    emit(p, " do");
    emit_body(p, op, 1, REGION_PLAIN);
    emit_other_attrs(p, op, " attributes ", "");
}

static void print_scf_parallel(Printer *p, const Op *op) {
    emit_in_parens(p, " ", op_body(op)->args);
    emit_in_parens(p, " = ", op_segment(op, 0));
    emit_in_parens(p, " to ", op_segment(op, 1));
    emit_in_parens(p, " step ", op_segment(op, 2));
    if (op->result_count)
        emit_in_parens(p, " init ", op_segment(op, 3));
    emit_arrow_results(p, op);
    emit_body(p, op, 0, REGION_ARGS_SHOWN);
    emit_other_attrs(p, op, " ", ATTR_SEGMENTS);
}

static void print_scf_forall(Printer *p, const Op *op) {
    static const char *const leads[] = {" = (", " to (", " step ("};
    static const char *const names[] = {"staticLowerBound", "staticUpperBound", "staticStep"};
    emit_in_parens(p, " ", op_body(op)->args);
    for (int i = 0; i < COUNT_OF(leads); i++) {
        emit(p, leads[i]);
        emit_mixed(p, op_ints_attr(op, names[i]), op_segment(op, i));
        emit(p, ")");
    }
    emit_body(p, op, 0, REGION_ARGS_SHOWN);
    emit_other_attrs(p, op, " ", "staticLowerBound staticUpperBound staticStep " ATTR_SEGMENTS);
}

static void print_scf_reduce(Printer *p, const Op *op) {
    emit_typed_values(p, "", op_operands(op));
    for (int i = 0; i < op->region_count; i++) {
        emit(p, i ? "," : "");
        emit_body(p, op, i, REGION_PLAIN);
    }
    emit_other_attrs(p, op, " ", "");
}

static void print_scope(Printer *p, const Op *op) {
    emit_arrow_results(p, op);
    emit_body(p, op, 0, REGION_PLAIN);
    emit_other_attrs(p, op, " ", "");
}

static void print_index_switch(Printer *p, const Op *op) {
    IntList cases = op_ints_attr(op, "cases");
    emit(p, " ");
    emit_value(p, op_operand(op, 0));
    emit_other_attrs(p, op, " ", "cases");
    emit(p, op->result_count ? " -> " : "");
    emit_value_types(p, op_results(op));
    for (int i = 0; i < cases.count; i++) {
        emit_newline(p);
        EMIT(p, "case %" PRId64, cases.at[i]);
        emit_body(p, op, i + 1, REGION_PLAIN);
    }
    emit_newline(p);
    emit(p, "default");
    emit_body(p, op, 0, REGION_PLAIN);
}

static void print_cf_switch(Printer *p, const Op *op) {
    const Attr *values = op_attr(op, "case_values");
    IntList sizes = op_ints_attr(op, "case_operand_segments");
    ValueList rest = op_segment(op, 2);
    emit(p, " ");
    emit_value(p, op_operand(op, 0));
    EMIT(p, " : %s, [", type_to_string(op_operand(op, 0)->type));
    p->depth++;
    emit_newline(p);
    emit(p, "default: ");
    emit_successor(p, op->successors.at[0]);
    emit_typed_values(p, "", op_segment(op, 1));
    for (int i = 0; i < sizes.count; i++) {
        emit(p, ",");
        emit_newline(p);
        EMIT(p, "%" PRId64 ": ", attr_dense_element(values, i)->integer);
        emit_successor(p, op->successors.at[i + 1]);
        emit_typed_values(p, "", slice(rest, 0, (int)sizes.at[i]));
        rest = tail(rest, (int)sizes.at[i]);
    }
    p->depth--;
    emit_newline(p);
    emit(p, "]");
    emit_other_attrs(p, op, " ", "case_values case_operand_segments " ATTR_SEGMENTS);
}

/* The arith, vector and linalg dialects. */

static void print_mask(Printer *p, const Op *op) {
    emit(p, " ");
    emit_values(p, op_operands(op));
    emit_body(p, op, 0, REGION_PLAIN);
    emit_other_attrs(p, op, " ", "");
    emit(p, " : ");
    emit_type(p, op_operand(op, 0)->type);
    emit_arrow_results(p, op);
}

static void print_lanewise_select(Printer *p, const Op *op) {
    emit(p, " ");
    emit_values(p, op_operands(op));
    emit_other_attrs(p, op, " ", "");
    emit(p, " : ");
    emit_value_types(p, op_operand_range(op, 0, 2));
}

static void emit_ins_outs(Printer *p, const Op *op) {
    emit_typed_values(p, " ins", op_segment(op, 0));
    emit_typed_values(p, " outs", op_segment(op, 1));
}

static void emit_trait_dict(Printer *p, const Op *op) {
    AttrList iterators = op_attr(op, "iterator_types")->items;
    emit(p, " {indexing_maps = ");
    emit_attr(p, op_attr(op, "indexing_maps"));
    emit(p, ", iterator_types = [");
    for (int i = 0; i < iterators.count; i++)
        EMIT(p, "%s\"%s\"", i ? ", " : "", iterators.at[i]->body);
    emit(p, "]");
    if (op->kind == OP_VECTOR_CONTRACT && op_attr(op, "kind")) {
        emit(p, ", kind = ");
        emit_attr(p, op_attr(op, "kind"));
    }
    emit(p, "}");
}

static void print_contract(Printer *p, const Op *op) {
    emit_trait_dict(p, op);
    emit(p, " ");
    emit_values(p, op_operands(op));
    emit_other_attrs(p, op, " ", "indexing_maps iterator_types kind");
    emit(p, " : ");
    emit_value_types(p, op_operand_range(op, 0, 2));
    emit(p, " into ");
    emit_value_types(p, op_results(op));
}

static void print_linalg_generic(Printer *p, const Op *op) {
    emit_trait_dict(p, op);
    emit_ins_outs(p, op);
    emit_other_attrs(p, op, " attrs = ", "indexing_maps iterator_types " ATTR_SEGMENTS);
    emit_body(p, op, 0, REGION_PLAIN);
}

static void print_linalg_named(Printer *p, const Op *op) {
    emit_other_attrs(p, op, " ", ATTR_LINALG_NAME " " ATTR_SEGMENTS);
    emit_ins_outs(p, op);
}

static void print_rearrangement(Printer *p, const Op *op) {
    const char *axes = op->kind == OP_LINALG_TRANSPOSE ? "permutation" : "dimensions";
    emit_typed_values(p, " ins", op_operand_range(op, 0, 1));
    emit_typed_values(p, " outs", op_operand_range(op, 1, 1));
    EMIT(p, " %s = [", axes);
    emit_ints(p, op_ints_attr(op, axes));
    emit(p, "]");
    emit_other_attrs(p, op, " ", axes);
}

/* A body that was written out, and so has locations of its own, may not be the usual one. */
static bool has_implied_body(const Op *op) {
    Loc body = op_body(op)->last->loc;
    return body.line == op->loc.line && body.column == op->loc.column;
}

OpPrinter *custom_printer(const Op *op) {
    static OpPrinter *const printers[OP_COUNT] = {
        [OP_MODULE] = print_module,
        [OP_FUNC] = print_func,
        [OP_MEMREF_GLOBAL] = print_global,
        [OP_AFFINE_APPLY] = print_affine_apply,
        [OP_AFFINE_MIN] = print_affine_apply,
        [OP_AFFINE_MAX] = print_affine_apply,
        [OP_AFFINE_FOR] = print_affine_for,
        [OP_AFFINE_IF] = print_affine_if,
        [OP_AFFINE_PARALLEL] = print_affine_parallel,
        [OP_SCF_FOR] = print_scf_for,
        [OP_SCF_IF] = print_scf_if,
        [OP_SCF_WHILE] = print_scf_while,
        [OP_SCF_PARALLEL] = print_scf_parallel,
        [OP_SCF_FORALL] = print_scf_forall,
        [OP_SCF_REDUCE] = print_scf_reduce,
        [OP_SCF_EXECUTE_REGION] = print_scope,
        [OP_MEMREF_ALLOCA_SCOPE] = print_scope,
        [OP_SCF_INDEX_SWITCH] = print_index_switch,
        [OP_VECTOR_CONTRACT] = print_contract,
        [OP_CF_SWITCH] = print_cf_switch,
        [OP_VECTOR_MASK] = print_mask,
        [OP_LINALG_TRANSPOSE] = print_rearrangement,
        [OP_LINALG_BROADCAST] = print_rearrangement,
        [OP_LINALG_GENERIC] = print_linalg_generic,
    };
    if (op->kind == OP_SELECT && op->operand_count == 3 &&
        op_operand(op, 0)->type->kind == TYPE_VECTOR)
        return print_lanewise_select;
    /* Upstream's named ops differ in where they take their maps; the generic form suits all. */
    if (op->kind == OP_LINALG_NAMED)
        return has_implied_body(op) && !op_attr(op, "indexing_maps") ? print_linalg_named : NULL;
    if (printers[op->kind] == print_rearrangement && !has_implied_body(op))
        return NULL;
    return printers[op->kind];
}
