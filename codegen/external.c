/* codegen/external.c: calls to functions that the program only declares, by upstream's conventions.
 *
 * A memref is passed as all the fields of its descriptor, and several results come back in a
 * struct. With llvm.emit_c_interface the callee is _mlir_ciface_NAME, and both travel by pointer.
 */
#include "codegen/emit.h"

#include <string.h>

const char *foreign_name(const Emitter *e, const char *name) {
    if (*name > ' ' && strncmp(name, "llvm.", strlen("llvm.")) != 0 &&
        strncmp(name, "weft.", strlen("weft.")) != 0)
        return name;
    refuse_op(e, "'%s' cannot be the name of an external symbol", name);
    return "refused";
}

void share_memref(const Emitter *e, const Value *memref) {
    call_c(e, "weft_share", e->unit->void_type, PARTS(e->call, memref_base(e, memref).allocated));
}

static void add_argument(const Emitter *e, Parts *args, const Value *value, bool by_pointer) {
    const Type *type = value->type;
    if (type->kind == TYPE_MEMREF)
        share_memref(e, value);
    if (type->kind != TYPE_MEMREF) {
        LLVMValueRef bits = LLVMBuildBitCast(e->b, value_of(e, value), foreign_type(e, type), "");
        LIST_PUSH(e->ctx, *args, carried(e, bits));
    } else if (by_pointer) {
        LIST_PUSH(e->ctx, *args, stack_slot(e, llvm_type(e, type)));
        write_value(e, value, LIST_LAST(*args));
    } else if (type->rank == UNRANKED) {
        Described memref = describe_memref(e, value);
        LIST_PUSH(e->ctx, *args, memref.rank);
        LIST_PUSH(e->ctx, *args, memref.descriptor);
    } else {
        Parts fields = memref_fields(e, memref_of(e, value));
        LIST_APPEND(e->ctx, *args, fields);
    }
}

/* The descriptor of an unranked result comes from malloc(), and is the caller's to free. */
static void receive_memref(Emitter *e, const Value *result) {
    const Unit *unit = e->unit;
    call_c(e, "weft_receive", unit->void_type, PARTS(e->call, memref_base(e, result).allocated));
    if (result->type->rank != UNRANKED)
        return;
    Described given = describe_memref(e, result);
    LLVMValueRef bytes = descriptor_bytes(e, given.rank), copy = allocate_checked(e, result, bytes);
    LLVMBuildMemCpy(e->b, copy, 1, given.descriptor, 1, bytes);
    call_c(e, "free", unit->void_type, PARTS(given.descriptor));
    bind_unranked(e, result, (Described){given.rank, copy});
}

void emit_external_call(Emitter *e, const Op *callee, ValueList operands, ValueList results) {
    const char *name = symbol_name(callee);
    if (!op_attr(callee, ATTR_REGISTERED) && emit_runner_call(e, name, operands, results))
        return;
    bool has_c_interface = op_attr(callee, "llvm.emit_c_interface") != NULL;
    const char *symbol =
        has_c_interface ? arena_format(e->ctx, CIFACE_PREFIX "%s", name) : foreign_name(e, name);
    if (!map_get(&e->unit->imported, callee))
        LIST_PUSH(e->ctx, e->unit->imports, (Import){symbol, callee});
    map_put(e->ctx, &e->unit->imported, callee, callee);

    TypeList types = func_type(callee)->results;
    LLVMTypeRef returned = foreign_result_type(e, types);
    LLVMValueRef record = types.count ? stack_slot(e, returned) : NULL;
    bool fills_record = has_c_interface && ciface_returns_by_pointer(types);
    Parts args = {0};
    if (fills_record)
        LIST_PUSH(e->ctx, args, record);
    int *positions = NEW_ARRAY(e->ctx, int, operands.count);
    for (int i = 0; i < operands.count; i++) {
        positions[i] = args.count + 1;
        add_argument(e, &args, operands.at[i], has_c_interface);
    }
    LLVMValueRef call = call_c(e, symbol, fills_record ? e->unit->void_type : returned, args);
    add_attribute(call, ON_FUNCTION, "nobuiltin", 0);
    for (int i = 0; i < operands.count; i++)
        extend_as_c_does(call, positions[i], operands.at[i]->type);
    if (record && !fills_record)
        LLVMBuildStore(e->b, call, record);

    for (int i = 0; i < results.count; i++) {
        const char *subject = literal_format(e, arena_format(e->ctx, "result %d of @%s", i, name));
        read_value(e, results.at[i], foreign_result_at(e, types, record, i), subject);
        if (types.at[i]->kind == TYPE_MEMREF)
            receive_memref(e, results.at[i]);
    }
}
