/* codegen/gpu/ptx.c: kernels to PTX. Arithmetic and control flow are the CPU emitter's; this file
 * adds threads, the address spaces, and CUDA's math library. */
#include "codegen/gpu/emit.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>
#include <llvm/Config/llvm-config.h>
#include <stdlib.h>
#include <string.h>

#if LLVM_VERSION_MAJOR >= 21
#define BARRIER "llvm.nvvm.barrier.cta.sync.aligned.all"
#else
#define BARRIER "llvm.nvvm.bar.sync"
#endif

#define MATH_PREFIX "weft.math."

/* LLVM ends the process on an architecture that it does not know, or that needs a later PTX. */
static const struct {
    const char *name, *features;
} architectures[] = {
    {"sm_80", "+ptx70"},  {"sm_86", "+ptx71"},  {"sm_87", "+ptx74"},  {"sm_89", "+ptx78"},
    {"sm_90", "+ptx78"},  {"sm_90a", "+ptx80"}, {"sm_100", "+ptx86"}, {"sm_103", "+ptx88"},
    {"sm_120", "+ptx87"}, {"sm_121", "+ptx88"},
};

static void emit_index(Emitter *e, const Op *op, const char *name) {
    const char *reader =
        arena_format(e->ctx, "llvm.nvvm.read.ptx.sreg.%s.%c", name, "xyz"[gpu_index_axis(op)]);
    LLVMValueRef index = call_intrinsic(e, reader, (PartTypes){0}, NO_PARTS);
    bind_result(e, op, resize_int(e, index, e->unit->i64, false));
}

static void emit_shuffle(Emitter *e, const Op *op) {
    static const char *const modes[] = {"bfly", "up", "down", "idx"};
    ShuffleMode mode = shuffle_mode(op);

    LLVMValueRef every_lane = const_i32(e, -1), limit = const_i32(e, mode == SHUFFLE_UP ? 0 : 31);
    bind_result(
        e, op,
        call_intrinsic(e, arena_format(e->ctx, "llvm.nvvm.shfl.sync.%s.i32", modes[mode]),
                       (PartTypes){0},
                       PARTS(every_lane, operand_of(e, op, 0), operand_of(e, op, 1), limit)));
}

static void bind_buffer(Emitter *e, const Value *value, LLVMValueRef pointer) {
    Memref memref = memref_from_type(e, value->type);
    memref.allocated = memref.aligned = pointer;
    memref.sizes[0] = const_i64(e, 0);
    bind_memref(e, value, &memref);
}

static void emit_array(Emitter *e, const Op *op) {
    const Type *memref = op->results->type;
    LLVMTypeRef type =
        LLVMArrayType2(storage_type(e, memref->element), (uint64_t)type_element_count(memref));
    LLVMValueRef array;
    if (type_is_shared(memref)) {
        array = LLVMAddGlobalInAddressSpace(e->unit->module, type, "shared", SPACE_SHARED);
        LLVMSetLinkage(array, LLVMInternalLinkage);
        LLVMSetInitializer(array, LLVMGetUndef(type));
    } else {
        array = stack_slot(e, type);
    }
    LLVMSetAlignment(array, 16);
    bind_buffer(e, op->results, array);
}

/* Unlike the CPU's, a kernel's vector accesses are aligned. */
static void emit_wide_access(Emitter *e, const Op *op) {
    bool is_store = op->kind == OP_VECTOR_STORE;
    const Type *vector = is_store ? op_operand(op, 0)->type : op->results->type;
    LLVMValueRef base = memref_of(e, op_operand(op, is_store)).aligned;
    LLVMValueRef pointer = step_elements(e, vector->element, base, operand_of(e, op, is_store + 1));
    if (is_store)
        store_to(e, operand_of(e, op, 0), pointer, type_byte_size(vector));
    else
        bind_result(e, op, load_from(e, llvm_type(e, vector), pointer, type_byte_size(vector)));
}

/* NVPTX would divide and truncate, which is not exact. */
static void emit_remainder(Emitter *e, const Op *op) {
    Parts args = widened_operands(e, op);
    LLVMTypeRef type = LLVMTypeOf(args.at[0]);
    const char *name = type == e->unit->f32 ? MATH_PREFIX "fmodf" : MATH_PREFIX "fmod";
    bind_result(e, op, narrow_half(e, op->results->type, call_c(e, name, type, args)));
}

/* The planner makes no other, but a kernel may have been written by hand. */
static bool has_kernel_form(const Op *op) {
    const Type *result = op->result_count ? op->results->type : NULL;
    if (result && result->kind == TYPE_MEMREF)
        return op->kind == OP_MEMREF_ALLOCA && result->rank == 1 && result->shape[0] != DYNAMIC;
    if (op_has(op, READS | WRITES))
        return op->kind == OP_MEMREF_LOAD || op->kind == OP_MEMREF_STORE ||
               op->kind == OP_VECTOR_LOAD || op->kind == OP_VECTOR_STORE;
    if (result && op->kind == OP_GPU_SHUFFLE)
        return result == type_int(op->ctx, 32) && !op_result(op, 1)->uses;
    return !op_has(op, EFFECTS) || op->kind == OP_GPU_BARRIER;
}

static void refuse_in_kernel(Emitter *e, const Op *op) {
    refuse_op(e, "a kernel cannot have this '%s'", op_name(op));
    bind_zeros(e, op_results(op));
}

static bool emit_kernel_op(Emitter *e, const Op *op) {
    static const char *const registers[OP_COUNT] = {[OP_GPU_THREAD_ID] = "tid",
                                                    [OP_GPU_BLOCK_ID] = "ctaid",
                                                    [OP_GPU_BLOCK_DIM] = "ntid",
                                                    [OP_GPU_GRID_DIM] = "nctaid"};
    if (!has_kernel_form(op))
        refuse_in_kernel(e, op);
    else if (registers[op->kind])
        emit_index(e, op, registers[op->kind]);
    else if (op->kind == OP_GPU_BARRIER)
        call_intrinsic(e, BARRIER, (PartTypes){0}, PARTS(const_i32(e, 0)));
    else if (op->kind == OP_GPU_SHUFFLE)
        emit_shuffle(e, op);
    else if (op->kind == OP_MEMREF_ALLOCA)
        emit_array(e, op);
    else if (op->kind == OP_VECTOR_LOAD || op->kind == OP_VECTOR_STORE)
        emit_wide_access(e, op);
    else if (op->kind == OP_REMF)
        emit_remainder(e, op);
    else
        return false;
    return true;
}

/* The planner maps nothing that can fault. */
static void emit_no_fault(Emitter *e, Fault fault, const char *format, Parts values) {
    (void)fault, (void)format, (void)values;
    LLVMBuildUnreachable(e->b);
}

static void emit_kernel(Unit *unit, const Op *kernel) {
    Emitter outer = {.unit = unit, .ctx = unit->ctx, .b = unit->builder, .op = kernel};
    ValueList args = op_body(kernel)->args;
    PartTypes parameters = {0};
    for (int i = 0; i < args.count; i++)
        LIST_PUSH(unit->ctx, parameters,
                  args.at[i]->type->kind == TYPE_MEMREF
                      ? LLVMPointerTypeInContext(unit->llvm, SPACE_DEVICE)
                      : storage_type(&outer, args.at[i]->type));
    LLVMValueRef function = LLVMAddFunction(unit->module, symbol_name(kernel),
                                            function_of(unit->void_type, parameters));
    LLVMSetFunctionCallConv(function, LLVMPTXKernelCallConv);
    IntList block = op_ints_attr(kernel, ATTR_BLOCK_SIZE);
    add_string_attribute(
        function, "nvvm.reqntid",
        arena_format(unit->ctx, "%d,%d,%d", (int)block.at[0], (int)block.at[1], (int)block.at[2]));
    int resident = (int)op_int_attr(kernel, ATTR_RESIDENT_BLOCKS, 0);
    if (resident)
        add_string_attribute(function, "nvvm.minctasm", arena_format(unit->ctx, "%d", resident));
    add_attribute(function, ON_FUNCTION, "convergent", 0);

    Emitter e = emitter_begin(unit, function);
    e.in_bounds = true;
    e.op = kernel;
    for (int i = 0; i < args.count; i++) {
        LLVMValueRef parameter = LLVMGetParam(function, (unsigned)i);
        if (args.at[i]->type->kind != TYPE_MEMREF) {
            bind_value(&e, args.at[i], from_storage(&e, args.at[i]->type, parameter));
            continue;
        }
        bind_buffer(&e, args.at[i], parameter);
        if (func_arg_attr(kernel, i, ATTR_NOALIAS))
            add_attribute(function, i + 1, "noalias", 0);
    }
    emit_block(&e, op_body(kernel));
    LLVMBuildRetVoid(e.b);
}

/* libdevice's f32 functions are up to 9 ULP out, so by default they are computed in f64. */
static void define_math(Unit *unit, LLVMValueRef function, const char *name) {
    Emitter e = emitter_begin(unit, function);
    Parts args = parameters_of(&e, 0);
    LLVMTypeRef type = LLVMTypeOf(args.at[0]);
    bool widens = type == unit->f32 && unit->job->fp != FP_FAST;
    for (int i = 0; widens && i < args.count; i++)
        args.at[i] = LLVMBuildFPExt(e.b, args.at[i], unit->f64, "");
    name = arena_format(unit->ctx, "__nv_%.*s", (int)strlen(name) - widens, name);
    LLVMValueRef result = call_c(&e, name, LLVMTypeOf(args.at[0]), args);
    LLVMBuildRet(e.b, LLVMBuildFPCast(e.b, result, type, ""));
}

static bool link_libdevice(Unit *unit, Loc loc) {
    const char *home = getenv("CUDA_HOME");
    const char *path = arena_format(unit->ctx, "%s/nvvm/libdevice/libdevice.10.bc",
                                    home && *home ? home : "/usr/local/cuda");
    LLVMMemoryBufferRef buffer;
    LLVMModuleRef library;
    char *message;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message)) {
        diag_error(unit->ctx, loc, "math functions on CUDA need %s: %s", path, message);
        LLVMDisposeMessage(message);
        return diag_note(unit->ctx, loc,
                         "install the CUDA toolkit, and set CUDA_HOME to its folder");
    }
    if (LLVMGetBitcodeModuleInContext2(unit->llvm, buffer, &library))
        return false;
    LLVMSetTarget(library, LLVMGetTarget(unit->module));
    LLVMSetDataLayout(library, LLVMGetDataLayoutStr(unit->module));
    /* The linker then reads only the functions that are called. */
    for (LLVMValueRef f = LLVMGetFirstFunction(library); f; f = LLVMGetNextFunction(f))
        if (!LLVMIsDeclaration(f) && LLVMGetLinkage(f) == LLVMExternalLinkage)
            LLVMSetLinkage(f, LLVMLinkOnceODRLinkage);
    return !LLVMLinkModules2(unit->module, library);
}

static bool link_math(Unit *unit, Loc loc) {
    bool is_needed = false;
    for (LLVMValueRef f = LLVMGetFirstFunction(unit->module); f; f = LLVMGetNextFunction(f)) {
        const char *name = LLVMGetValueName2(f, &(size_t){0});
        if (strncmp(name, MATH_PREFIX, strlen(MATH_PREFIX)) != 0)
            continue;
        define_math(unit, f, name + strlen(MATH_PREFIX));
        is_needed = true;
    }
    if (is_needed && !link_libdevice(unit, loc))
        return false;
    for (LLVMValueRef f = LLVMGetFirstFunction(unit->module); f; f = LLVMGetNextFunction(f))
        if (!LLVMIsDeclaration(f) && LLVMGetFunctionCallConv(f) != LLVMPTXKernelCallConv)
            LLVMSetLinkage(f, LLVMInternalLinkage);
    return true;
}

static const char *features_for(Context *ctx, const char *arch) {
    const char *known = "";
    for (int i = 0; i < COUNT_OF(architectures); i++) {
        if (!strcmp(architectures[i].name, arch))
            return architectures[i].features;
        known = arena_format(ctx, "%s%s%s", known, i ? ", " : "", architectures[i].name);
    }
    diag_error(ctx, (Loc){0}, "unknown CUDA architecture '%s'", arch);
    diag_note(ctx, (Loc){0}, "the architectures are %s", known);
    return NULL;
}

bool ptx_emit(const Job *job, OpList kernels, Output *output) {
    static const DeviceHooks hooks = {emit_kernel_op, emit_no_fault, MATH_PREFIX};
    /* A driver compiles the oldest PTX for any later GPU. */
    const char *arch =
        job->target.arch && *job->target.arch ? job->target.arch : architectures[0].name;
    const char *features = features_for(job->ctx, arch);
    if (!features)
        return false;
    Unit unit;
    bool ok = unit_open(&unit, job, "nvptx64-nvidia-cuda", arch, features);
    unit.device = &hooks;
    for (int i = 0; ok && i < kernels.count; i++)
        emit_kernel(&unit, kernels.at[i]);
    ok = ok && link_math(&unit, kernels.at[0]->loc) && unit_verify(&unit) &&
         unit_run_passes(&unit, "default<O2>") && unit_write(&unit, OUTPUT_ASSEMBLY, output);
    unit_close(&unit);
    return ok;
}
