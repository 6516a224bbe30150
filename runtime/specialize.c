/* runtime/specialize.c: tells a function what is known of its arguments.
 *
 *   func @f(%a: memref<?xf32>, %n: i32) {      func @f(%b: memref<8xf32>, %unused: i32) {
 *     ...                                  =>    %a = memref.cast %b to memref<?xf32>
 *                                                %n = arith.constant 1 : i32
 *                                                ...
 * The body is left as it is; passes/normalize carries the facts through it. */
#include "runtime/specialize.h"

#include "ir/calls.h"
#include "runtime/restride.h"
#include "runtime/value.h"

#include <string.h>

typedef struct {
    OpList members;
    Map seen;
} Reached;

static void reach(Reached *reached, Op *member) {
    if (member && !map_get(&reached->seen, member)) {
        map_put(member->ctx, &reached->seen, member, member);
        LIST_PUSH(member->ctx, reached->members, member);
    }
}

void keep_only(Op *entry) {
    Op *module = op_parent(entry);
    Reached reached = {0};
    reach(&reached, entry);
    for (int i = 0; i < reached.members.count; i++) {
        Op *member = reached.members.at[i];
        WALK(op, member)
            for (int a = 0; a < op->attrs.count; a++)
                if (op->attrs.at[a].value->kind == ATTR_SYMBOL)
                    reach(&reached, symbol_lookup(module, op->attrs.at[a].value->text));
    }
    FOR_EACH_OP(op, op_body(module)) {
        if (!map_get(&reached.seen, op))
            op_erase(op);
        else if (op->kind == OP_FUNC)
            op_set_attr(op, "sym_visibility", op == entry ? NULL : attr_string(op->ctx, "private"));
    }
}

/* The attribute by which a func.call or func.constant names `func`, or NULL. */
static const char *reference_to(const Op *func, const Op *op) {
    const char *key = op->kind == OP_CALL            ? "callee"
                      : op->kind == OP_FUNC_CONSTANT ? "value"
                                                     : NULL;
    return key && symbol_lookup(op, op_attr(op, key)->text) == func ? key : NULL;
}

/* Callers inside the module, the function itself among them, still need the general version. */
static void redirect_callers(Op *func) {
    Op *module = op_parent(func), *general = NULL;
    WALK(op, module)
        if (!general && reference_to(func, op))
            general = func;
    if (!general)
        return;
    general = clone_function_as(func, symbol_name(func));
    WALK(op, module) {
        const char *key = reference_to(func, op);
        if (key)
            op_set_attr(op, key, attr_symbol(func->ctx, symbol_name(general)));
    }
}

static void bind(Builder *b, Value *argument, const weft_value *scalar) {
    const Type *type = argument->type;
    if (type->sign != SIGNLESS) { /* arith.constant takes only signless integers */
        Value *bits = build_int(b, type_int(b->ctx, type->width), scalar->integer);
        value_replace_uses(argument,
                           build_value(b, OP_UNREALIZED_CONVERSION_CAST, VALUES(bits), type));
        return;
    }
    value_replace_uses(argument, type_is_integer(type) ? build_int(b, type, scalar->integer)
                                                       : build_float(b, type, scalar_real(scalar)));
}

/* Takes each of `known`, except where it is DYNAMIC and `written` may say more. */
static void merge(int rank, const int64_t *known, const int64_t *written, int64_t *merged) {
    for (int axis = 0; axis < rank; axis++)
        merged[axis] = known[axis] == DYNAMIC && written ? written[axis] : known[axis];
}

/* Returns the rest of the pattern. */
static const int64_t *narrow(Builder *b, Value *argument, const Parameter *kept,
                             const int64_t *words) {
    Layout layout = (Layout)words[0];
    int rank = (int)words[1];
    const int64_t *extents = words + 2, *steps = extents + rank;
    if (layout == LAYOUT_AS_WRITTEN)
        return steps;

    int64_t shape[MAX_RANK], strides[MAX_RANK];
    const Type *written = argument->type;
    merge(rank, extents, written->rank == UNRANKED ? NULL : written->shape, shape);
    const Type *known = type_intern(b->ctx, &(Type){.kind = TYPE_MEMREF,
                                                    .element = written->element,
                                                    .rank = rank,
                                                    .shape = shape,
                                                    .space = written->space});
    if (layout != LAYOUT_ROW_MAJOR) {
        merge(rank, steps, layout == LAYOUT_STRIDED ? kept->strides : NULL, strides);
        known = type_with_strides(known, strides, kept->offset);
    }
    if (layout == LAYOUT_RESTRIDED)
        restride(argument, strides, kept->offset);
    if (known != argument->type) {
        Value *general = build_value(b, OP_MEMREF_CAST, VALUES(argument), argument->type);
        value_replace_uses(argument, general);
        op_set_operand(general->op, 0, argument);
        argument->type = known;
        general->name = argument->name;
    }
    return layout == LAYOUT_ROW_MAJOR ? steps : steps + rank;
}

void specialize(Op *func, const weft_function *function, const Pattern *pattern) {
    bool has_pattern = pattern && pattern->count;
    if (!has_pattern && function->unbound_count == function->signature.argument_count)
        return;
    redirect_callers(func);
    Block *body = op_body(func);
    Builder b = builder_before(body->first);
    b.loc = func->loc;
    const int64_t *words = has_pattern ? pattern->words : NULL;
    for (int i = 0; i < body->args.count; i++) {
        const weft_parameter *parameter = &function->signature.arguments[i];
        if (words && parameter->rank != WEFT_SCALAR) {
            words = narrow(&b, body->args.at[i], &function->arguments[i], words);
        } else if (words && pattern->level == SPECIALIZE_VALUES &&
                   is_integer_type(parameter->type)) {
            weft_value scalar = weft_int(*words++);
            bind(&b, body->args.at[i], &scalar);
        } else if (words && function->arguments[i].steers_loops) {
            weft_value scalar = weft_int(*words++);
            if (scalar.integer != DYNAMIC)
                bind(&b, body->args.at[i], &scalar);
        } else if (parameter->flags & WEFT_BOUND) {
            bind(&b, body->args.at[i], &function->arguments[i].bound);
        }
    }
    func_update_type(func, func_type(func)->results);
}
