/* passes/gpu/plan_data.c: the GPUs that are planned for, and plans as attributes. */
#include "passes/gpu/plan.h"

/* CUDA's figures are an H100's, which serve any GPU since the A100. Vulkan's are the least that its
 * standard allows, and the loop limit of Mesa's software driver. */
const GpuTarget *gpu_target(const Job *job) {
    static const GpuTarget cuda = {.block = 256,
                                   .subgroup = 32,
                                   .processors = 132,
                                   .shared_bytes = 48 << 10,
                                   .largest_tile = 128,
                                   .longest_loop = INT64_MAX};
    static const GpuTarget vulkan = {.block = 128,
                                     .subgroup = 4,
                                     .processors = 16,
                                     .shared_bytes = 16 << 10,
                                     .largest_tile = 64,
                                     .longest_loop = 60000};
    return job->target.device == DEVICE_VULKAN ? &vulkan : &cuda;
}

#define NUMBER_FIELDS(F)                                                                           \
    F(lanes) F(head) F(unroll) F(team) F(splits) F(teams) F(finish_team) F(resident)
#define LIST_FIELDS(F) F(order) F(sides) F(tile) F(registers) F(along_sum) F(operand_lanes)

static int64_t read_number(AttrDict dict, const char *name, int64_t plain) {
    const Attr *attr = dict_get(dict, name);
    return attr && attr->kind == ATTR_INT ? attr->integer : plain;
}

GpuPlan plan_read(const Op *loop, const char *name) {
    const Attr *attr = op_attr(loop, name);
    AttrDict dict = attr && attr->kind == ATTR_DICT ? attr->dict : (AttrDict){0};
    GpuPlan plan;
#define READ_NUMBER(field) plan.field = read_number(dict, #field, PLAIN_PLAN.field);
#define READ_LIST(field) plan.field = attr_int_list(loop->ctx, dict_get(dict, #field));
    NUMBER_FIELDS(READ_NUMBER)
    LIST_FIELDS(READ_LIST)
    return plan;
}

static const Attr *number_attr(Context *ctx, int64_t number, int64_t plain) {
    return number == plain ? NULL : attr_i64(ctx, number);
}

static const Attr *list_attr(Context *ctx, IntList list) {
    return list.count ? attr_ints(ctx, 64, list) : NULL;
}

void plan_write(Op *loop, const char *name, const GpuPlan *plan) {
    Context *ctx = loop->ctx;
    AttrDict dict = {0};
#define WRITE_LIST(field) dict_set(ctx, &dict, #field, list_attr(ctx, plan->field));
#define WRITE_NUMBER(field)                                                                        \
    dict_set(ctx, &dict, #field, number_attr(ctx, plan->field, PLAIN_PLAN.field));
    LIST_FIELDS(WRITE_LIST)
    NUMBER_FIELDS(WRITE_NUMBER)
    op_set_attr(loop, name, attr_dict(ctx, dict));
}
