/* ir/arguments.c: conditions on a function's arguments, kept in an attribute. */
#include "ir/arguments.h"

ValueList index_arguments(const Op *func) {
    ValueList all = op_body(func)->args, indices = {0};
    for (int i = 0; i < all.count; i++)
        if (all.at[i]->type->kind == TYPE_INDEX)
            LIST_PUSH(func->ctx, indices, all.at[i]);
    return indices;
}

static Aff name_argument(Context *ctx, const AffTerm *variable, void *arguments) {
    return aff_symbol(ctx, value_position(*(ValueList *)arguments, variable->value));
}

const Attr *attr_conditions(Context *ctx, ValueList arguments, AffList conditions) {
    AffMap set = {.symbol_count = arguments.count};
    for (int i = 0; i < conditions.count; i++)
        LIST_PUSH(ctx, set.results, aff_rewrite(conditions.at[i], name_argument, &arguments));
    return attr_set(ctx, set);
}

bool is_set_on_arguments(const Op *func, const Attr *attr) {
    return attr && attr->kind == ATTR_SET &&
           affmap_input_count(attr->map) == index_arguments(func).count;
}

AffList argument_conditions(const Op *func, const Attr *attr) {
    return is_set_on_arguments(func, attr)
               ? affmap_apply(func->ctx, attr->map, affs_of(func->ctx, index_arguments(func)))
               : (AffList){0};
}
