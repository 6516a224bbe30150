/* ir/symbol.c: a module's named members, and the signatures of functions. */
#include "ir/internal.h"
#include "ir/op.h"

#include <string.h>

static const char *string_attr(const Op *op, const char *name) {
    const Attr *attr = op_attr(op, name);
    return attr && attr->kind == ATTR_STRING ? attr->text : NULL;
}

const char *symbol_name(const Op *op) { return string_attr(op, "sym_name"); }

bool symbol_is_public(const Op *op) {
    const char *visibility = string_attr(op, "sym_visibility");
    return !visibility || !strcmp(visibility, "public");
}

Op *symbol_lookup(const Op *from, const char *name) {
    const Op *module = from->kind == OP_MODULE ? from : op_enclosing(from, OP_MODULE);
    return module && module->symbols
               ? map_get(module->symbols, intern(from->ctx, name, strlen(name)))
               : NULL;
}

bool symbol_define(Op *op) {
    const char *name = symbol_name(op);
    Op *module = op_parent(op);
    if (!name || !module)
        return true;
    if (!module->symbols)
        module->symbols = NEW(op->ctx, Map);
    name = intern(op->ctx, name, strlen(name));
    const Op *holder = map_get(module->symbols, name);
    if (!holder)
        map_put(op->ctx, module->symbols, name, op);
    return !holder || holder == op;
}

const char *symbol_unique_name(const Op *from, const char *base) {
    const char *name = base;
    while (symbol_lookup(from, name))
        name = arena_format(from->ctx, "%s_%u", base, ++from->ctx->symbol_suffix);
    return name;
}

const Type *func_type(const Op *func) { return op_attr(func, "function_type")->type; }

void func_update_type(Op *func, TypeList results) {
    TypeList inputs = value_types(func->ctx, op_body(func)->args);
    op_set_attr(func, "function_type", attr_type(type_function(func->ctx, inputs, results)));
}

static AttrDict arg_dict(const Op *func, int index) {
    const Attr *all = op_attr(func, "arg_attrs");
    bool present = all && all->kind == ATTR_ARRAY && index < all->items.count &&
                   all->items.at[index]->kind == ATTR_DICT;
    return present ? all->items.at[index]->dict : (AttrDict){0};
}

const Attr *func_arg_attr(const Op *func, int index, const char *name) {
    return dict_get(arg_dict(func, index), name);
}

void func_set_arg_attr(Op *func, int index, const char *name, const Attr *value) {
    Context *ctx = func->ctx;
    AttrList all = {0};
    for (int i = 0; i < func_type(func)->inputs.count; i++) {
        AttrDict dict = arg_dict(func, i);
        if (i == index)
            dict_set(ctx, &dict, name, value);
        LIST_PUSH(ctx, all, attr_dict(ctx, dict));
    }
    op_set_attr(func, "arg_attrs", attr_array(ctx, all));
}
