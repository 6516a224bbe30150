/* codegen/global.c: the storage of a memref.global. It is always writable, so that a store to a
 * `constant` one cannot crash the host; LLVM finds for itself those that nothing writes. */
#include "codegen/emit.h"

#include <string.h>

static const Type *global_type(const Op *global) { return op_attr(global, "type")->type; }

size_t global_size(const Op *global) {
    const Type *type = global_type(global);
    size_t size;
    bool too_large = __builtin_mul_overflow((size_t)type_element_count(type),
                                            (size_t)type_byte_size(type->element), &size);
    return too_large || size > INT64_MAX ? INT64_MAX : size;
}

size_t global_alignment(const Op *global) {
    int64_t asked = op_int_attr(global, "alignment", 0);
    return asked > 64 && !(asked & (asked - 1)) ? (size_t)asked : 64;
}

static bool starts_as_zeros(const Op *global) {
    const Attr *value = op_attr(global, "initial_value");
    if (!value || value->kind != ATTR_DENSE)
        return true;
    for (size_t i = 0; i < value->size; i++)
        if (((const char *)value->data)[i])
            return false;
    return true;
}

void global_initialize(const Op *global, void *storage) {
    if (starts_as_zeros(global))
        return;
    const Attr *value = op_attr(global, "initial_value");
    size_t size = global_size(global), filled = value->size < size ? value->size : size;
    memcpy(storage, value->data, filled);
    for (; filled < size; filled *= 2) /* a splat */
        memcpy((char *)storage + filled, storage, filled < size - filled ? filled : size - filled);
}

static void define(const Emitter *e, const Op *global, LLVMValueRef variable) {
    /* What the small code model can address, with room for the code. */
    enum { LARGEST = 1 << 30 };
    size_t size = global_size(global);
    LLVMValueRef contents = LLVMConstNull(LLVMGlobalGetValueType(variable));
    if (size > LARGEST || global_alignment(global) > LARGEST) {
        refuse_op(e, "@%s is too large for a compiled library, where the limit is 1 GiB",
                  symbol_name(global));
        return;
    }
    char *bytes = starts_as_zeros(global) ? NULL : arena_try_alloc(e->ctx, size);
    if (bytes) {
        global_initialize(global, bytes);
        contents = LLVMConstStringInContext2(e->unit->llvm, bytes, size, true);
    }
    LLVMSetInitializer(variable, contents);
    LLVMSetLinkage(variable, LLVMInternalLinkage);
    LLVMSetAlignment(variable, (unsigned)global_alignment(global));
}

LLVMValueRef global_for(const Emitter *e, const Op *global) {
    Unit *unit = e->unit;
    LLVMValueRef variable = map_get(&unit->symbols, global);
    if (variable)
        return variable;
    const Attr *value = op_attr(global, "initial_value");
    const char *name = symbol_name(global);
    if (value && value->kind != ATTR_DENSE && value->kind != ATTR_UNIT)
        refuse_op(e, "the initial value of @%s is not in this file", name);
    name = value ? arena_format(e->ctx, "weft_global.%s", name) : foreign_name(e, name);
    variable = LLVMAddGlobal(unit->module, LLVMArrayType2(unit->i8, global_size(global)), name);
    map_put(e->ctx, &unit->symbols, global, variable);
    if (value && !unit->options.import_globals) {
        define(e, global, variable);
    } else {
        size_t length;
        name = LLVMGetValueName2(variable, &length);
        LIST_PUSH(e->ctx, unit->imports, (Import){intern(e->ctx, name, length), global});
    }
    return variable;
}
