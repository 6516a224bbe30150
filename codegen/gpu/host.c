/* codegen/gpu/host.c: the host's side of a mapped program, as calls into the support library. Each
 * kernel is compiled on its own and embedded as data, so a driver loads only those that run. */
#include "codegen/gpu/emit.h"
#include "codegen/spirv/spirv.h"
#include "ir/internal.h"
#include "runtime/support/gpu_calls.h"

_Static_assert((int)GPU_CUDA == DEVICE_CUDA && (int)GPU_VULKAN == DEVICE_VULKAN, "numbered alike");

static bool compile_kernels(const Job *job, OpList kernels, const void **code, size_t *size) {
    if (job->target.device == DEVICE_VULKAN) {
        const uint32_t *words = NULL;
        size_t count = 0;
        bool ok = spirv_emit(job, kernels, &words, &count);
        *code = words;
        *size = count * sizeof *words;
        return ok;
    }
    Output ptx = {0};
    bool ok = ptx_emit(job, kernels, &ptx);
    *code = ptx.data;
    *size = ptx.size;
    return ok;
}

bool gpu_emit_kernels(const Job *job, const Op *module, const void **code, size_t *size) {
    OpList kernels = {0}, holders = op_collect(module, OP_GPU_MODULE);
    for (int i = 0; i < holders.count; i++) {
        OpList own = op_collect(holders.at[i], OP_FUNC);
        LIST_APPEND(job->ctx, kernels, own);
    }
    if (kernels.count)
        return compile_kernels(job, kernels, code, size);
    diag_error(job->ctx, (Loc){0}, "no loop nest was mapped to the GPU, so there is no kernel");
    return diag_note(job->ctx, (Loc){0}, "`weft explain` with the same --device says why");
}

static LLVMValueRef status_of(const Emitter *e, LLVMValueRef ok) {
    return call_c(e, "weft_gpu_status", e->unit->i32,
                  PARTS(e->call, resize_int(e, ok, e->unit->i32, false),
                        const_i32(e, e->op->loc.line), const_i32(e, e->op->loc.column)));
}

static void call_checked(Emitter *e, const char *name, Parts args) {
    emit_status_check(e, status_of(e, call_predicate(e, name, args)));
}

static LLVMValueRef at(const Emitter *e, LLVMValueRef record, size_t offset) {
    return byte_offset(e, record, const_i64(e, (int64_t)offset));
}

static LLVMValueRef words_on_stack(const Emitter *e, size_t bytes) {
    return stack_slot(e, LLVMArrayType2(e->unit->i64, bytes / sizeof(int64_t) + 1));
}

static LLVMValueRef load_word(const Emitter *e, LLVMTypeRef type, LLVMValueRef record,
                              size_t offset) {
    return load_from(e, type, at(e, record, offset), sizeof(int64_t));
}

static LLVMValueRef first_element(const Emitter *e, const Type *memref, LLVMValueRef descriptor) {
    LLVMValueRef aligned = load_word(e, e->unit->ptr, descriptor, offsetof(Descriptor, aligned));
    LLVMValueRef offset = load_word(e, e->unit->i64, descriptor, offsetof(Descriptor, offset));
    return byte_offset(e, aligned,
                       index_mul(e, offset, const_i64(e, type_byte_size(memref->element))));
}

static void set_first_element(const Emitter *e, const Type *memref, LLVMValueRef descriptor,
                              LLVMValueRef first) {
    LLVMValueRef offset = load_word(e, e->unit->i64, descriptor, offsetof(Descriptor, offset));
    LLVMValueRef back = index_mul(e, offset, const_i64(e, -type_byte_size(memref->element)));
    store_to(e, byte_offset(e, first, back), at(e, descriptor, offsetof(Descriptor, aligned)),
             sizeof(void *));
}

static void fill_view(const Emitter *e, LLVMValueRef view, const Type *type, Described memref,
                      bool is_written) {
    LLVMValueRef sizes = at(e, memref.descriptor, offsetof(Descriptor, dims));
    LLVMValueRef strides =
        byte_offset(e, sizes, index_mul(e, memref.rank, const_i64(e, sizeof(int64_t))));
    store_fields(e,
                 PARTS(first_element(e, type, memref.descriptor),
                       const_i64(e, type_byte_size(type->element)), memref.rank,
                       const_i64(e, is_written), sizes, strides),
                 view);
}

static void emit_transfer(Emitter *e, const Op *op, const char *function) {
    LLVMValueRef views = words_on_stack(e, (size_t)op->operand_count * sizeof(GpuView));
    for (int i = 0; i < op->operand_count; i++)
        fill_view(e, at(e, views, (size_t)i * sizeof(GpuView)), op_operand(op, i)->type,
                  describe_memref(e, op_operand(op, i)), transfer_writes(op, i));
    call_checked(e, function, PARTS(views, const_i64(e, op->operand_count)));
    for (int i = 0; i < op->result_count; i++) {
        Memref copy = memref_from_type(e, op_result(op, i)->type);
        size_t field = (size_t)i * sizeof(GpuView) + offsetof(GpuView, device);
        copy.allocated = copy.aligned = load_word(e, e->unit->ptr, views, field);
        copy.sizes[0] = const_i64(e, 0);
        bind_memref(e, op_result(op, i), &copy);
    }
}

static int64_t shared_bytes(const Op *kernel) {
    enum { ALIGNMENT = 16 };
    int64_t bytes = 0;
    WALK(op, kernel) {
        const Type *type = op->kind == OP_MEMREF_ALLOCA ? op->results->type : NULL;
        if (type && type_is_shared(type))
            bytes += round_up(type_element_count(type) * type_byte_size(type->element), ALIGNMENT);
    }
    return bytes;
}

/* Fills a GpuCode on the stack: as a constant it would need relocating. */
static LLVMValueRef embed_kernel(Emitter *e, Op *kernel, uint64_t *fingerprint) {
    const void *code;
    size_t size;
    if (diag_error_count(e->ctx) || /* it would be repeated for each kernel */
        !compile_kernels(e->unit->job, LIST_OF(OpList, Op *, kernel), &code, &size))
        return NULL;
    *fingerprint = hash_bytes(HASH_SEED, code, size);
    LLVMValueRef data = const_data(e, LLVMConstStringInContext2(e->unit->llvm, code, size, false));
    LLVMSetAlignment(data, sizeof(uint64_t));

    ValueList args = op_body(kernel)->args;
    int buffers = 0;
    while (buffers < args.count && args.at[buffers]->type->kind == TYPE_MEMREF)
        buffers++;
    IntList block = op_ints_attr(kernel, ATTR_BLOCK_SIZE);
    LLVMValueRef record = words_on_stack(e, sizeof(GpuCode));
    store_fields(e,
                 PARTS(const_string(e, symbol_name(kernel)), data, const_i64(e, (int64_t)size),
                       const_i32(e, block.at[0]), const_i32(e, block.at[1]),
                       const_i32(e, block.at[2]), const_i32(e, shared_bytes(kernel)),
                       const_i32(e, buffers), const_i32(e, args.count - buffers)),
                 record);
    return record;
}

static LLVMValueRef argument_word(const Emitter *e, const Value *arg) {
    if (arg->type->kind == TYPE_MEMREF)
        return LLVMBuildPtrToInt(e->b, memref_of(e, arg).aligned, e->unit->i64, "");
    LLVMValueRef bits = reinterpret(e, value_of(e, arg), int_type(e, arg->type->width));
    return resize_int(e, bits, e->unit->i64, false);
}

static LLVMValueRef argument_words(const Emitter *e, ValueList args) {
    LLVMValueRef words = words_on_stack(e, (size_t)args.count * sizeof(uint64_t));
    for (int i = 0; i < args.count; i++)
        store_to(e, argument_word(e, args.at[i]), at(e, words, (size_t)i * sizeof(uint64_t)),
                 sizeof(uint64_t));
    return words;
}

static void emit_launch(Emitter *e, const Op *op) {
    uint64_t fingerprint;
    LLVMValueRef code = embed_kernel(e, launched_kernel(op), &fingerprint);
    if (!code)
        return;
    LLVMValueRef grid = argument_words(e, op_operand_range(op, 0, 3));
    LLVMValueRef args = argument_words(e, launch_args(op));
    call_checked(e, "weft_gpu_launch", PARTS(code, const_i64(e, (int64_t)fingerprint), grid, args));
}

static bool uses_gpu(const Emitter *e) { return e->unit->job->target.device != DEVICE_CPU; }

bool emit_gpu_op(Emitter *e, const Op *op) {
    static const char *const transfers[OP_COUNT] = {[OP_TO_DEVICE] = "weft_gpu_to_device",
                                                    [OP_TO_HOST] = "weft_gpu_to_host",
                                                    [OP_FRESH] = "weft_gpu_fresh",
                                                    [OP_FORGET] = "weft_gpu_forget"};
    if (!uses_gpu(e) || e->unit->device)
        return false;
    if (transfers[op->kind])
        emit_transfer(e, op, transfers[op->kind]);
    else if (op->kind == OP_GPU_LAUNCH_FUNC)
        emit_launch(e, op);
    return transfers[op->kind] || op->kind == OP_GPU_LAUNCH_FUNC;
}

/* The caller's own descriptor is left as it is. */
static void adopt_argument(Emitter *e, const Value *arg) {
    Described memref = describe_memref(e, arg);
    LLVMValueRef view = words_on_stack(e, sizeof(GpuView));
    fill_view(e, view, arg->type, memref, false);
    call_checked(e, "weft_gpu_adopt", PARTS(view, const_i64(e, 1)));
    if (arg->type->rank == UNRANKED) {
        LLVMValueRef copy = words_on_stack(e, sizeof(Descriptor) + sizeof(int64_t[2][MAX_RANK]));
        LLVMBuildMemCpy(e->b, copy, 1, memref.descriptor, 1, descriptor_bytes(e, memref.rank));
        memref.descriptor = copy;
        bind_unranked(e, arg, memref);
    }
    set_first_element(e, arg->type, memref.descriptor,
                      load_word(e, e->unit->ptr, view, offsetof(GpuView, first)));
    if (arg->type->rank != UNRANKED) {
        Memref moved = memref_of(e, arg);
        moved.aligned =
            load_word(e, e->unit->ptr, memref.descriptor, offsetof(Descriptor, aligned));
        bind_memref(e, arg, &moved);
    }
}

void emit_session_begin(Emitter *e, ValueList args) {
    if (!uses_gpu(e))
        return;
    call_checked(e, "weft_gpu_begin", PARTS(e->call, const_i32(e, e->unit->job->target.device)));
    for (int i = 0; i < args.count; i++)
        if (args.at[i]->type->kind == TYPE_MEMREF)
            adopt_argument(e, args.at[i]);
}

void emit_session_result(Emitter *e, const Value *result, LLVMValueRef stored) {
    if (!uses_gpu(e) || result->type->kind != TYPE_MEMREF)
        return;
    LLVMValueRef descriptor =
        result->type->rank == UNRANKED ? describe_memref(e, result).descriptor : stored;
    LLVMValueRef first = first_element(e, result->type, descriptor);
    set_first_element(e, result->type, descriptor,
                      call_c(e, "weft_gpu_disown", e->unit->ptr, PARTS(first)));
}

LLVMValueRef emit_session_end(Emitter *e, LLVMValueRef status) {
    if (!uses_gpu(e))
        return status;
    LLVMValueRef own = status_of(e, call_predicate(e, "weft_gpu_end", PARTS(e->call, status)));
    return operate(e, LLVMOr, status, own); /* it fails only if the call had not */
}
