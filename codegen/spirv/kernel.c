/* codegen/spirv/kernel.c: entry points, their arguments and threads, and the walk over their ops.
 * The IR is structured, as SPIR-V must be, so it is written out in one pass. */
#include "codegen/spirv/emit.h"

#include "ir/print.h"

enum { MAX_LANES = 256, MAX_NAME = 4096 };
/* Lavapipe silently ignores conditions that are nested more than 80 deep. */
enum { MAX_HOSTED_DEPTH = 72 };

Lanes spv_define(Emitter *e, const Value *value) {
    Lanes *lanes = NEW(e->ctx, Lanes);
    lanes->count = (int)type_element_count(value->type);
    lanes->at = NEW_ARRAY(e->ctx, Reg, lanes->count);
    map_put(e->ctx, &e->values, value, lanes);
    return *lanes;
}

Lanes spv_lanes(const Emitter *e, const Value *value) {
    return *(const Lanes *)map_get(&e->values, value);
}

Id spv_bind(Emitter *e, const Resource *resource, SpvStorageClass storage, Id type) {
    Spv *s = e->s;
    Id variable = spv_variable(s, storage, type);
    spv_put(s, SECTION_NAMES, SpvOpName,
            spv_with_string(s, WORDS(variable), resource->name, NO_WORDS));
    spv_decorate(s, variable, SpvDecorationDescriptorSet, WORDS(resource->kind));
    spv_decorate(s, variable, SpvDecorationBinding, WORDS((uint32_t)resource->binding));
    if (resource->is_written && e->has_barrier)
        spv_decorate(s, variable, SpvDecorationCoherent, NO_WORDS);
    return variable;
}

/* The push constants are declared as a run of 32-bit words. */
static Id declare_launch(Emitter *e) {
    size_t size =
        e->host == HOST_OTHER ? offsetof(VulkanLaunch, first_block) : sizeof(VulkanLaunch);
    Words members = {0}, offsets = {0};
    for (uint32_t offset = 0; offset < size; offset += sizeof(uint32_t)) {
        LIST_PUSH(e->ctx, members, spv_type(e->s, REG_U32));
        LIST_PUSH(e->ctx, offsets, offset);
    }
    return spv_variable(e->s, SpvStorageClassPushConstant, spv_block_type(e->s, members, offsets));
}

static Reg load_member(Spv *s, SpvStorageClass storage, Id variable, int member) {
    Id type = spv_pointer_type(s, storage, spv_type(s, REG_U32));
    Id pointer = spv_emit(s, SpvOpAccessChain, type, WORDS(variable, spv_u32(s, (uint32_t)member)));
    return spv_scalar(s, SpvOpLoad, REG_U32, WORDS(pointer));
}

static Reg launch_word(Emitter *e, size_t offset, int word) {
    return load_member(e->s, SpvStorageClassPushConstant, e->launch,
                       (int)(offset / sizeof(uint32_t)) + word);
}

static Reg launch_address(Emitter *e, size_t offset) {
    Reg halves[2];
    for (int i = 0; i < COUNT_OF(halves); i++)
        halves[i] = launch_word(e, offset, i);
    return spv_scalar(e->s, SpvOpBitcast, REG_U64, WORDS(spv_vector(e->s, halves, 2)));
}

static Id declare_builtin(Spv *s, SpvBuiltIn builtin) {
    Id variable = spv_variable(s, SpvStorageClassInput, spv_vector_type(s, REG_U32, 3));
    spv_decorate(s, variable, SpvDecorationBuiltIn, WORDS(builtin));
    return variable;
}

static Reg block_size(Emitter *e, const Op *kernel, int axis) {
    uint32_t size = (uint32_t)op_ints_attr(kernel, ATTR_BLOCK_SIZE).at[axis];
    return e->shader ? spv_parameter(e->s, (uint32_t)axis, size) : spv_bits(e->s, REG_U32, size);
}

static Reg thread_position(Emitter *e, const Op *op) {
    int axis = gpu_index_axis(op);
    if (op->kind == OP_GPU_BLOCK_DIM)
        return block_size(e, op_enclosing(op, OP_FUNC), axis);
    if (op->kind == OP_GPU_THREAD_ID)
        return load_member(e->s, SpvStorageClassInput, e->thread_id, axis);
    Reg block = load_member(e->s, SpvStorageClassInput, e->block_id, axis);
    if (e->host == HOST_OTHER)
        return block;
    Reg first = launch_word(e, offsetof(VulkanLaunch, first_block), axis);
    return spv_binary(e->s, SpvOpIAdd, block, first);
}

static void emit_barrier(Emitter *e) {
    Id scope = spv_u32(e->s, SpvScopeWorkgroup);
    Id orders =
        spv_u32(e->s, SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsWorkgroupMemoryMask |
                          SpvMemorySemanticsUniformMemoryMask |
                          (e->shader ? SpvMemorySemanticsImageMemoryMask : 0));
    spv_do(e->s, SpvOpControlBarrier, WORDS(scope, scope, orders));
}

static bool emit_shuffle(Emitter *e, const Op *op) {
    ShuffleMode mode = shuffle_mode(op);
    if ((mode != SHUFFLE_XOR && mode != SHUFFLE_UP) || op_result(op, 1)->uses ||
        !type_is_scalar(op_result(op, 0)->type))
        return false;
    bool is_xor = mode == SHUFFLE_XOR;
    spv_require(e->s,
                is_xor ? SpvCapabilityGroupNonUniformShuffle
                       : SpvCapabilityGroupNonUniformShuffleRelative,
                NULL);
    Reg value = spv_reg(e, op_operand(op, 0)), offset = spv_reg(e, op_operand(op, 1));
    SpvOp shuffle = is_xor ? SpvOpGroupNonUniformShuffleXor : SpvOpGroupNonUniformShuffleUp;
    Id scope = spv_u32(e->s, SpvScopeSubgroup);
    spv_set_reg(e, op_result(op, 0),
                spv_scalar(e->s, shuffle, value.kind, WORDS(scope, value.id, offset.id)));
    return true;
}

static bool fits_registers(const Type *type) {
    const Type *lane = type_lane(type);
    return type_is_scalar(lane) && lane->width <= 64 &&
           (lane == type || (type->rank == 1 && type->shape[0] <= MAX_LANES));
}

static bool all_fit_registers(ValueList values) {
    for (int i = 0; i < values.count; i++)
        if (!fits_registers(values.at[i]->type))
            return false;
    return true;
}

static bool emit_shader_op(Emitter *e, const Op *op) {
    if (!e->shader)
        return false;
    if (op->kind == OP_GRID_THREADS) {
        Lanes sizes = spv_define(e, op_result(op, 0));
        for (int axis = 0; axis < sizes.count; axis++)
            sizes.at[axis] = launch_word(e, offsetof(VulkanLaunch, grid_threads), axis);
    } else if (op->kind == OP_SAMPLER) {
        spv_define_handle(e, shader_resource(e->shader, op_result(op, 0)));
    } else if (op->kind == OP_TABLE || op->kind == OP_COMPARE_EXCHANGE) {
        return spv_emit_memory(e, op);
    } else {
        spv_emit_texture(e, op);
    }
    return true;
}

static bool emit_op(Emitter *e, const Op *op) {
    if (op->kind >= OP_GRID_THREADS && op->kind <= OP_TEXTURE_WRITE)
        return emit_shader_op(e, op);
    if (op->kind == OP_MEMREF_ALLOCA || op->kind == OP_MEMREF_VIEW)
        return spv_emit_memory(e, op);
    if (!all_fit_registers(op_results(op)))
        return false;
    if (op_has(op, READS | WRITES))
        return spv_emit_memory(e, op);
    if (!all_fit_registers(op_operands(op)))
        return false;
    switch (op->kind) {
    case OP_SCF_IF:
        spv_emit_if(e, op);
        return true;
    case OP_SCF_FOR:
        spv_emit_for(e, op);
        return true;
    case OP_SCF_WHILE:
        spv_emit_while(e, op);
        return true;
    case OP_GPU_THREAD_ID:
    case OP_GPU_BLOCK_ID:
    case OP_GPU_BLOCK_DIM:
        spv_set_reg(e, op_result(op, 0), spv_resize(e->s, thread_position(e, op), e->index_kind));
        return true;
    case OP_GPU_BARRIER:
        emit_barrier(e);
        return true;
    case OP_GPU_SHUFFLE:
        return emit_shuffle(e, op);
    default:
        return op_has(op, LANEWISE) ? spv_emit_lanewise(e, op) : spv_emit_vector(e, op);
    }
}

void spv_emit_block(Emitter *e, const Block *block) {
    if (++e->depth > MAX_HOSTED_DEPTH && e->host != HOST_OTHER && !e->failed)
        e->failed = !diag_error(e->ctx, block->region->op->loc,
                                "control flow that nests more than %d deep cannot be run on Vulkan",
                                MAX_HOSTED_DEPTH);
    for (const Op *op = block->first; op != block->last && !e->failed; op = op->next) {
        if (!emit_op(e, op)) {
            const Value *subject = op->result_count ? op_result(op, 0) : NULL;
            diag_error(e->ctx, op->loc, "Vulkan has no form of this '%s'%s%s", op_name(op),
                       subject ? " for " : "", subject ? type_to_string(subject->type) : "");
            e->failed = true;
        }
        e->failed |= context_out_of_memory(e->ctx);
    }
    e->depth--;
}

static void load_arguments(Emitter *e, const Op *kernel) {
    Spv *s = e->s;
    ValueList arguments = op_body(kernel)->args;
    e->unknown_zero = launch_word(e, offsetof(VulkanLaunch, zero), 0);
    Reg slots = launch_address(e, offsetof(VulkanLaunch, arguments));
    for (int i = 0; i < arguments.count; i++) {
        const Value *argument = arguments.at[i];
        Reg address = spv_int_op(s, SpvOpIAdd, slots, i * (int64_t)sizeof(uint64_t));
        Reg slot = spv_scalar(s, SpvOpLoad, REG_U64,
                              WORDS(spv_at_address(s, address, REG_U64), SpvMemoryAccessAlignedMask,
                                    sizeof(uint64_t)));
        if (argument->type->kind == TYPE_MEMREF)
            spv_define_address(e, argument, slot);
        else if (type_is_scalar(argument->type) && fits_registers(argument->type))
            spv_set_reg(e, argument, spv_from_bits(e, slot, argument->type));
        else
            e->failed = !diag_error(e->ctx, kernel->loc, "a Vulkan kernel cannot take %s",
                                    type_to_string(argument->type));
    }
}

static void bind_arguments(Emitter *e) {
    for (int i = 0; i < op_body(e->shader->kernel)->args.count; i++) {
        const Resource *resource = e->shader->resources.at[i];
        if (resource->kind == RESOURCE_TEXTURE || resource->kind == RESOURCE_SAMPLER)
            spv_define_handle(e, resource);
        else
            spv_define_buffer(e, resource);
    }
}

/* Old versions of lavapipe give each thread a budget of loop iterations, and once it is spent they
 * silently leave every loop after one trip. No compiler can fold a loop whose count is pushed, so
 * one more loop at the very end shows whether that happened. */
static void check_loops_ran(Emitter *e) {
    Spv *s = e->s;
    Reg trips = launch_word(e, offsetof(VulkanLaunch, canary_trips), 0);
    Local counter = spv_local(s, REG_U32);
    spv_set(s, counter, spv_bits(s, REG_U32, 0));
    SpvLoop loop = spv_loop(s);
    Reg count = spv_get(s, counter);
    spv_loop_while(s, &loop, spv_binary(s, SpvOpULessThan, count, trips));
    spv_set(s, counter, spv_int_op(s, SpvOpIAdd, count, 1));
    spv_end_loop(s, &loop);

    Reg was_cut = spv_binary(s, SpvOpINotEqual, count, trips);
    Reg earlier = spv_get(s, e->fault);
    spv_set(s, e->fault, spv_select(s, was_cut, spv_bits(s, REG_U32, VULKAN_LOOP_CUT), earlier));
}

static void report_fault(Emitter *e) {
    Spv *s = e->s;
    Reg fault = spv_get(s, e->fault);
    Selection any = spv_if(s, spv_int_op(s, SpvOpINotEqual, fault, VULKAN_NO_FAULT));
    Id word = spv_at_address(s, launch_address(e, offsetof(VulkanLaunch, fault)), REG_U32);
    spv_do(s, SpvOpStore, WORDS(word, fault.id, SpvMemoryAccessAlignedMask, sizeof(uint32_t)));
    spv_end_if(s, &any);
}

static void declare_entry_point(Emitter *e, const Op *kernel, Id function) {
    Spv *s = e->s;
    spv_put(s, SECTION_ENTRY_POINTS, SpvOpEntryPoint,
            spv_with_string(s, WORDS(SpvExecutionModelGLCompute, function), symbol_name(kernel),
                            WORDS(e->thread_id, e->block_id)));
    Words fixed = WORDS(function, SpvExecutionModeLocalSize), chosen = {0};
    for (int axis = 0; axis < 3; axis++) {
        LIST_PUSH(e->ctx, fixed, (uint32_t)op_ints_attr(kernel, ATTR_BLOCK_SIZE).at[axis]);
        LIST_PUSH(e->ctx, chosen, block_size(e, kernel, axis).id);
    }
    spv_put(s, SECTION_MODES, SpvOpExecutionMode, fixed);
    if (e->shader) {
        Id size =
            spv_declare(s, SpvOpSpecConstantComposite, spv_vector_type(s, REG_U32, 3), chosen);
        spv_decorate(s, size, SpvDecorationBuiltIn, WORDS(SpvBuiltInWorkgroupSize));
    }
    spv_require(s, SpvCapabilitySignedZeroInfNanPreserve, "SPV_KHR_float_controls");
    for (uint32_t width = 32; width <= (spv_requires(s, SpvCapabilityFloat64) ? 64 : 32);
         width *= 2)
        spv_put(s, SECTION_MODES, SpvOpExecutionMode,
                WORDS(function, SpvExecutionModeSignedZeroInfNanPreserve, width));
}

static void emit_kernel(Emitter *e, const Op *kernel) {
    if (op_attr(kernel, "sym_name")->size > MAX_NAME) {
        e->failed = !diag_error(e->ctx, kernel->loc, "the name of this kernel is too long");
        return;
    }
    Id function = spv_function_begin(e->s);
    e->has_barrier = op_collect(kernel, OP_GPU_BARRIER).count > 0;
    if (e->host != HOST_OTHER) {
        e->fault = spv_local(e->s, REG_U32);
        spv_set(e->s, e->fault, spv_bits(e->s, REG_U32, VULKAN_NO_FAULT));
    }
    if (e->shader)
        bind_arguments(e);
    else
        load_arguments(e, kernel);
    spv_emit_block(e, op_body(kernel));
    if (e->host != HOST_OTHER) {
        check_loops_ran(e);
        report_fault(e);
    }
    spv_function_end(e->s);
    declare_entry_point(e, kernel, function);
}

static bool emit_module(Emitter e, OpList kernels, const uint32_t **words, size_t *word_count) {
    Spv s = spv_begin(e.ctx);
    e.s = &s;
    e.launch = declare_launch(&e);
    e.thread_id = declare_builtin(&s, SpvBuiltInLocalInvocationId);
    e.block_id = declare_builtin(&s, SpvBuiltInWorkgroupId);
    for (int i = 0; i < kernels.count && !e.failed; i++)
        emit_kernel(&e, kernels.at[i]);
    Words module = spv_finish(&s);
    *words = module.at;
    *word_count = (size_t)module.count;
    return !e.failed && !context_out_of_memory(e.ctx);
}

bool spirv_emit(const Job *job, OpList kernels, const uint32_t **words, size_t *word_count) {
    Emitter e = {.ctx = job->ctx, .host = HOST_UNCHECKED, .index_kind = REG_U64};
    return emit_module(e, kernels, words, word_count);
}

bool spirv_emit_shader(const Shader *shader, ShaderHost host, const uint32_t **words,
                       size_t *word_count) {
    Emitter e = {.ctx = shader->kernel->ctx, .shader = shader, .host = host, .index_kind = REG_U32};
    return emit_module(e, LIST_OF(OpList, Op *, shader->kernel), words, word_count);
}
