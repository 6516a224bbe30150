/* runtime/signature.c: works out, once, all that calls to a function need to know of it. */
#include "codegen/codegen.h"
#include "ir/print.h"
#include "runtime/error.h"
#include "runtime/frame.h"
#include "runtime/restride.h"
#include "runtime/steering.h"
#include "runtime/usage.h"
#include "runtime/value.h"

#include <string.h>

static bool is_named(const Value *argument, const char *name) {
    char position[32];
    snprintf(position, sizeof position, "arg%d", argument->index);
    bool is_position =
        !strncmp(name, "arg", 3) && name[3] && !name[3 + strspn(name + 3, "0123456789")];
    return is_position ? !strcmp(name, position) : argument->name && !strcmp(name, argument->name);
}

int bound_argument(const Op *func, const AliasOverride *definition) {
    ValueList args = op_body(func)->args;
    for (int i = 0; i < args.count && !definition->used; i++)
        if (type_is_scalar(args.at[i]->type) && is_named(args.at[i], definition->name))
            return i;
    return -1;
}

static void describe(Context *ctx, const Type *type, weft_parameter *shown, Parameter *kept) {
    bool is_buffer = type->kind == TYPE_MEMREF;
    *kept = (Parameter){.type = type, .element = is_buffer ? type->element : type};
    *shown = (weft_parameter){.name = "",
                              .spelling = type_to_string(type),
                              .type = host_type(kept->element),
                              .rank = !is_buffer               ? WEFT_SCALAR
                                      : type->rank == UNRANKED ? WEFT_UNRANKED
                                                               : type->rank,
                              .shape = is_buffer && type->rank > 0 ? type->shape : NULL};
    bool is_signless =
        kept->element->sign == SIGNLESS && shown->type >= WEFT_I8 && shown->type <= WEFT_I64;
    kept->twin = is_signless ? shown->type + (WEFT_U8 - WEFT_I8) : shown->type;
    kept->size = weft_type_size(shown->type);
    kept->may_be_row_major = true;
    if (shown->rank < 0 || type_has_identity_layout(type))
        return;
    int64_t *strides = NEW_ARRAY(ctx, int64_t, type->rank);
    if (!type_strides(type, strides, &kept->offset))
        shown->type = WEFT_UNSUPPORTED;
    kept->strides = strides;
    kept->offset = kept->offset == DYNAMIC ? 0 : kept->offset;
    kept->may_be_row_major = !kept->offset;
    for (int axis = 0; axis < type->rank; axis++)
        kept->may_be_row_major &=
            strides[axis] == DYNAMIC || (axis == type->rank - 1 && strides[axis] == 1);
}

static weft_status bind_scalars(const weft_function *function, weft_parameter *shown,
                                Parameter *kept, weft_error **error) {
    AliasOverrides definitions = function->module->options.definitions;
    for (const AliasOverride *d = definitions.at; d && d < definitions.at + definitions.count;
         d++) {
        int i = bound_argument(function->op, d);
        if (i < 0)
            continue;
        if (weft_parse_scalar(d->value, &kept[i].bound, NULL) ||
            !scalar_fits(&kept[i].bound, kept[i].type))
            return fail_at(error, WEFT_BAD_INPUT, function->module->source, function->op->loc,
                           "the template value %s=%s does not fit the argument's type, %s", d->name,
                           d->value, shown[i].spelling);
        shown[i].flags |= WEFT_BOUND;
    }
    return WEFT_OK;
}

static ffi_type *ffi_type_of(const Type *type) {
    switch (entry_passing(type)) {
    case PASS_FLOAT:
        return &ffi_type_float;
    case PASS_DOUBLE:
        return &ffi_type_double;
    case PASS_POINTER:
        return &ffi_type_pointer;
    case PASS_INTEGER:
        break;
    }
    bool is_signed = type_is_integer(type) && type->width > 1 && type->sign != UNSIGNED;
    switch (type_byte_size(type)) {
    case 1:
        return is_signed ? &ffi_type_sint8 : &ffi_type_uint8;
    case 2:
        return is_signed ? &ffi_type_sint16 : &ffi_type_uint16;
    case 4:
        return &ffi_type_sint32;
    default:
        return &ffi_type_sint64;
    }
}

static bool prepare_cif(weft_function *function) {
    const Type *type = func_type(function->op);
    int results = type->results.count, count = results + type->inputs.count;
    ffi_type **types = NEW_ARRAY(type->ctx, ffi_type *, count);
    function->takes_only_words = count <= REGISTER_WORDS;
    for (int i = 0; i < count; i++) {
        types[i] = i < results ? &ffi_type_pointer : ffi_type_of(type->inputs.at[i - results]);
        function->takes_only_words &= types[i] == &ffi_type_pointer ||
                                      types[i] == &ffi_type_sint64 || types[i] == &ffi_type_sint32;
    }
    return ffi_prep_cif(&function->cif, FFI_DEFAULT_ABI, (unsigned)count, &ffi_type_sint, types) ==
           FFI_OK;
}

static bool analyse_buffer(Value *argument, weft_parameter *shown, Parameter *kept) {
    Context *scratch = context_create();
    if (!scratch)
        return false;
    shown->flags = buffer_usage(scratch, argument);
    kept->takes_any_strides = can_restride(argument);
    context_destroy(scratch);
    return true;
}

weft_status function_prepare(weft_function *function, weft_error **error) {
    if (function->is_prepared)
        return WEFT_OK;
    Context *ctx = function->module->ctx;
    ValueList args = op_body(function->op)->args;
    TypeList results = func_type(function->op)->results;
    weft_parameter *shown = NEW_ARRAY(ctx, weft_parameter, args.count + results.count);
    Parameter *kept = NEW_ARRAY(ctx, Parameter, args.count + results.count);
    for (int i = 0; i < results.count; i++)
        describe(ctx, results.at[i], &shown[args.count + i], &kept[args.count + i]);
    for (int i = 0; i < args.count; i++) {
        describe(ctx, args.at[i]->type, &shown[i], &kept[i]);
        shown[i].name = args.at[i]->name ? args.at[i]->name : "";
        if (shown[i].rank != WEFT_SCALAR && !analyse_buffer(args.at[i], &shown[i], &kept[i]))
            return fail_out_of_memory(error);
    }
    weft_status status = bind_scalars(function, shown, kept, error);
    if (status)
        return status;
    if (!prepare_cif(function) || context_out_of_memory(ctx))
        return fail_out_of_memory(error);

    function->signature = (weft_signature){symbol_name(function->op), args.count, results.count,
                                           shown, shown + args.count};
    function->arguments = kept;
    function->results = kept + args.count;
    for (int i = 0; i < args.count; i++) {
        bool is_bound = shown[i].flags & WEFT_BOUND;
        function->unbound_count += !is_bound;
        kept[i].steers_loops =
            !is_bound && type_is_integer(kept[i].type) && steers_loops(args.at[i]);
    }
    measure_frame(function);
    function->is_prepared = true;
    return WEFT_OK;
}

const weft_signature *weft_function_signature(const weft_function *function) {
    return &function->signature;
}
