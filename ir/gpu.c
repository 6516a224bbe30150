/* ir/gpu.c: builds, reads and verifies the ops of a program that has been mapped to a GPU. */
#include "ir/gpu.h"

#include <string.h>

enum { LAUNCH_SIZES = 6 }; /* three of the grid, three of the block */

static const char *const axis_names[] = {"dim x", "dim y", "dim z"};
static const char *const shuffle_names[] = {"shuffle_mode xor", "shuffle_mode up",
                                            "shuffle_mode down", "shuffle_mode idx"};

/* The place in `names` of the op's `#gpu<...>` attribute, or -1. */
static int enum_attr(const Op *op, const char *attr_name, const char *const *names, int count) {
    const Attr *attr = op_attr(op, attr_name);
    if (!attr || attr->kind != ATTR_DIALECT || !attr->body)
        return -1;
    for (int i = 0; i < count; i++)
        if (!strcmp(attr->body, names[i]))
            return i;
    return -1;
}

const Type *type_flat_memref(const Type *element, int64_t size, int space) {
    Type flat = *type_memref(element, INTS(size));
    flat.space = space ? attr_i64(element->ctx, space) : NULL;
    return type_intern(element->ctx, &flat);
}

bool type_is_shared(const Type *memref) {
    const Attr *space = memref->space;
    return space && space->kind == ATTR_INT && space->integer == SPACE_SHARED;
}

static Op *find_gpu_module(const Op *module) {
    FOR_EACH_OP(op, op_body(module))
        if (op->kind == OP_GPU_MODULE)
            return op;
    return NULL;
}

static Op *build_gpu_module(Op *module, Loc loc) {
    Context *ctx = module->ctx;
    Op *kernels = op_create(ctx, OP_GPU_MODULE, loc, NO_VALUES, NO_TYPES, 1);
    region_add_block(&kernels->regions[0], NO_TYPES);
    op_set_attr(kernels, "sym_name", attr_string(ctx, symbol_unique_name(module, "kernels")));
    op_insert(kernels, op_body(module), NULL);
    symbol_define(kernels);
    op_set_attr(module, "gpu.container_module", attr_unit(ctx));
    return kernels;
}

OpList module_kernels(const Op *module) {
    const Op *kernels = find_gpu_module(module);
    return kernels ? op_collect(kernels, OP_FUNC) : (OpList){0};
}

static Op *find_kernel(const Op *kernels, const char *name) {
    FOR_EACH_OP(op, op_body(kernels))
        if (op->kind == OP_FUNC && symbol_name(op) && !strcmp(symbol_name(op), name))
            return op;
    return NULL;
}

Op *build_kernel(Op *module, const char *base, TypeList inputs, IntList block_size, Loc loc) {
    Context *ctx = module->ctx;
    Op *kernels = find_gpu_module(module);
    if (!kernels)
        kernels = build_gpu_module(module, loc);
    const char *name = base;
    for (int n = 1; find_kernel(kernels, name); n++)
        name = arena_format(ctx, "%s_%d", base, n);

    Op *kernel = op_create(ctx, OP_FUNC, loc, NO_VALUES, NO_TYPES, 1);
    Block *body = region_add_block(&kernel->regions[0], inputs);
    op_insert(op_create(ctx, OP_RETURN, loc, NO_VALUES, NO_TYPES, 0), body, NULL);
    op_set_attr(kernel, "sym_name", attr_string(ctx, name));
    func_update_type(kernel, NO_TYPES);
    op_set_attr(kernel, ATTR_KERNEL, attr_unit(ctx));
    op_set_attr(kernel, ATTR_BLOCK_SIZE, attr_ints(ctx, 32, block_size));
    op_insert(kernel, op_body(kernels), NULL);
    return kernel;
}

Op *build_launch(Builder *b, const Op *kernel, Value *blocks, ValueList args) {
    Context *ctx = b->ctx;
    Value *one = build_int(b, type_index(ctx), 1);
    ValueList operands = VALUES(blocks, one, one);
    IntList block_size = op_ints_attr(kernel, ATTR_BLOCK_SIZE);
    for (int i = 0; i < block_size.count; i++) {
        Value *size = build_int(b, type_index(ctx), block_size.at[i]);
        LIST_PUSH(ctx, operands, size);
    }
    for (int i = 0; i < args.count; i++)
        LIST_PUSH(ctx, operands, args.at[i]);

    Attr path = *attr_symbol(ctx, symbol_name(op_parent(kernel)));
    LIST_PUSH(ctx, path.items, attr_symbol(ctx, symbol_name(kernel)));
    Op *launch = build_op(b, OP_GPU_LAUNCH_FUNC, operands, NO_TYPES);
    op_set_attr(launch, "kernel", attr_new(ctx, path));
    op_set_segments(launch, INTS(0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, args.count, 0));
    return launch;
}

Op *launched_kernel(const Op *launch) {
    const Attr *path = op_attr(launch, "kernel");
    if (!path || path->kind != ATTR_SYMBOL || path->items.count != 1)
        return NULL;
    const Op *kernels = find_gpu_module(op_enclosing(launch, OP_MODULE));
    if (!kernels || !op_body(kernels))
        return NULL;
    return find_kernel(kernels, path->items.at[0]->text);
}

ValueList launch_args(const Op *launch) {
    return op_operand_range(launch, LAUNCH_SIZES, launch->operand_count - LAUNCH_SIZES);
}

Value *build_gpu_index(Builder *b, OpKind kind, int axis) {
    Value *index = build_value(b, kind, NO_VALUES, type_index(b->ctx));
    op_set_attr(index->op, "dimension", attr_dialect(b->ctx, "gpu", axis_names[axis]));
    return index;
}

int gpu_index_axis(const Op *op) {
    return enum_attr(op, "dimension", axis_names, COUNT_OF(axis_names));
}

Value *build_shuffle(Builder *b, ShuffleMode mode, Value *value, Value *offset, int width) {
    Value *lanes = build_int(b, type_int(b->ctx, 32), width);
    Op *op = build_op(b, OP_GPU_SHUFFLE, VALUES(value, offset, lanes),
                      TYPES(value->type, type_int(b->ctx, 1)));
    op_set_attr(op, "mode", attr_dialect(b->ctx, "gpu", shuffle_names[mode]));
    return op_result(op, 0);
}

ShuffleMode shuffle_mode(const Op *op) {
    return (ShuffleMode)enum_attr(op, "mode", shuffle_names, COUNT_OF(shuffle_names));
}

bool transfer_writes(const Op *transfer, int operand) {
    IntList written = op_ints_attr(transfer, ATTR_WRITTEN);
    for (int i = 0; i < written.count; i++)
        if (written.at[i] == operand)
            return true;
    return false;
}

static bool require(const Op *op, bool holds, const char *what) {
    return holds || diag_error(op->ctx, op->loc, "'%s' %s", op_name(op), what);
}

static bool has_counts(const Op *op, int operands, int results) {
    return require(op, op->operand_count == operands && op->result_count == results,
                   "has the wrong number of operands or results");
}

static bool is_in_kernel(const Op *op) {
    return require(op, op_enclosing(op, OP_GPU_MODULE), "must be inside a kernel");
}

static bool verify_gpu_module(const Op *op) {
    if (!has_counts(op, 0, 0) ||
        !require(op, op->regions[0].blocks.count == 1 && symbol_name(op),
                 "needs a name and one block") ||
        !require(op, op_parent(op)->kind == OP_MODULE && find_gpu_module(op_parent(op)) == op,
                 "must be the only one, directly inside the module"))
        return false;
    FOR_EACH_OP(kernel, op_body(op))
        if (!require(kernel,
                     kernel->kind == OP_FUNC && op_body(kernel) && op_attr(kernel, ATTR_KERNEL) &&
                         op_ints_attr(kernel, ATTR_BLOCK_SIZE).count == 3,
                     "must be a function with " ATTR_KERNEL " and " ATTR_BLOCK_SIZE))
            return false;
    return true;
}

static bool takes_buffers_then_scalars(ValueList params) {
    int i = 0;
    while (i < params.count && params.at[i]->type->kind == TYPE_MEMREF &&
           params.at[i]->type ==
               type_flat_memref(params.at[i]->type->element, DYNAMIC, SPACE_DEVICE))
        i++;
    while (i < params.count && type_is_scalar(params.at[i]->type) &&
           params.at[i]->type->width <= 64)
        i++;
    return i == params.count;
}

static bool verify_launch(const Op *op) {
    const Op *kernel = launched_kernel(op);
    if (!require(op, kernel && op_body(kernel), "names no kernel"))
        return false;
    ValueList params = op_body(kernel)->args;
    if (!has_counts(op, LAUNCH_SIZES + params.count, 0) ||
        !require(op, takes_buffers_then_scalars(params),
                 "needs a kernel that takes memref<?xT, 1> buffers, then scalars"))
        return false;
    for (int i = 0; i < op->operand_count; i++) {
        const Type *type =
            i < LAUNCH_SIZES ? type_index(op->ctx) : params.at[i - LAUNCH_SIZES]->type;
        if (!require(op, op_operand(op, i)->type == type, "has an operand of the wrong type"))
            return false;
    }
    return true;
}

static bool verify_shuffle(const Op *op) {
    const Type *i32 = type_int(op->ctx, 32);
    return has_counts(op, 3, 2) && is_in_kernel(op) &&
           require(op, enum_attr(op, "mode", shuffle_names, COUNT_OF(shuffle_names)) >= 0,
                   "needs a mode") &&
           require(op,
                   op_operand(op, 0)->type == op_result(op, 0)->type &&
                       op_operand(op, 1)->type == i32 && op_operand(op, 2)->type == i32,
                   "takes a value, an i32 offset and an i32 width");
}

static bool verify_transfer(const Op *op) {
    if (!has_counts(op, op->operand_count, op->kind == OP_TO_DEVICE ? op->operand_count : 0))
        return false;
    for (int i = 0; i < op->operand_count; i++) {
        const Type *type = op_operand(op, i)->type;
        int64_t strides[MAX_RANK], offset;
        if (!require(op,
                     type->kind == TYPE_MEMREF && type->rank != UNRANKED &&
                         type_strides(type, strides, &offset),
                     "takes strided memrefs"))
            return false;
        if (op->result_count && !require(op,
                                         op_result(op, i)->type ==
                                             type_flat_memref(type->element, DYNAMIC, SPACE_DEVICE),
                                         "gives a memref<?xT, 1> for each operand"))
            return false;
    }
    return true;
}

bool verify_gpu_op(const Op *op) {
    if (!require(op, op->region_count == (op->kind == OP_GPU_MODULE),
                 "has the wrong number of regions"))
        return false;
    switch (op->kind) {
    case OP_GPU_MODULE:
        return verify_gpu_module(op);
    case OP_GPU_LAUNCH_FUNC:
        return verify_launch(op);
    case OP_GPU_THREAD_ID:
    case OP_GPU_BLOCK_ID:
    case OP_GPU_BLOCK_DIM:
    case OP_GPU_GRID_DIM:
        return has_counts(op, 0, 1) && is_in_kernel(op) &&
               require(op, gpu_index_axis(op) >= 0 && op_result(op, 0)->type->kind == TYPE_INDEX,
                       "needs a dimension and gives an index");
    case OP_GPU_BARRIER:
        return has_counts(op, 0, 0) && is_in_kernel(op);
    case OP_GPU_SHUFFLE:
        return verify_shuffle(op);
    default:
        return verify_transfer(op);
    }
}
