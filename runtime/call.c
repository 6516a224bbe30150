/* runtime/call.c: calls a kernel through libffi, and hands its results to the host. */
#include "runtime/cache.h"
#include "runtime/error.h"
#include "runtime/metal/metal.h"
#include "runtime/support/support.h"
#include "runtime/value.h"

#include <stdlib.h>
#include <string.h>

static bool is_buffer(const Frame *frame, int index) {
    return frame->values[index]->rank != WEFT_SCALAR;
}

static bool is_written(const Frame *frame, int index) {
    return frame->function->signature.arguments[index].flags & WEFT_WRITTEN;
}

static bool is_copied(const Frame *frame, int index) {
    return frame->copies && frame->copies[index].type;
}

/* What is wrong with the memory of a buffer argument, or NULL. */
static const char *data_problem(const Frame *frame, int index) {
    const weft_value *value = frame->values[index];
    if (value->flags & WEFT_READ_ONLY && is_written(frame, index))
        return "is read-only, but the function writes it";
    if (value->flags & WEFT_ON_DEVICE && device_of(value) != frame->function->module->target.device)
        return "is on a GPU that is not the device that the module was loaded for";
    return !value->data && weft_element_count(value) ? "has no data" : NULL;
}

/* A copy gives the same answer unless a write could be seen through some other subscript. */
static bool may_copy(const Frame *frame, int index) {
    const weft_value *value = frame->values[index];
    for (int other = 0; other < frame->function->signature.argument_count; other++)
        if (other != index && is_buffer(frame, other) &&
            (is_written(frame, index) || is_written(frame, other)) &&
            buffers_overlap(value, frame->values[other]))
            return false;
    return !is_written(frame, index) || !buffer_may_overlap_itself(value);
}

static weft_status make_copy(Frame *frame, int index, weft_error **error) {
    if (!may_copy(frame, index))
        return fail_on_argument(frame->function, index, error,
                                "must be contiguous and aligned: it overlaps what the function "
                                "writes, so a copy will not do");
    return buffer_clone(frame->values[index], &frame->copies[index], error);
}

static weft_status attach_data(Frame *frame, weft_error **error) {
    for (int i = 0; i < frame->function->signature.argument_count; i++) {
        if (!is_buffer(frame, i))
            continue;
        const char *problem = data_problem(frame, i);
        if (problem)
            return fail_on_argument(frame->function, i, error, "%s", problem);
        weft_status status = is_copied(frame, i) ? make_copy(frame, i, error) : WEFT_OK;
        if (status)
            return status;
        frame_set_data(frame, i,
                       is_copied(frame, i) ? frame->copies[i].data : frame->values[i]->data);
    }
    return WEFT_OK;
}

static void copy_back(const Frame *frame) {
    for (int i = 0; frame->copies && i < frame->function->signature.argument_count; i++)
        if (is_copied(frame, i) && is_written(frame, i))
            buffer_copy(frame->values[i], &frame->copies[i]);
}

typedef struct {
    int64_t rank;
    Descriptor *descriptor;
} Unranked;

/* Its descriptor is NULL for a scalar. */
static Unranked result_buffer(const Frame *frame, int index) {
    int rank = frame->function->signature.results[index].rank;
    void *storage = frame_result(frame, index);
    return rank == WEFT_UNRANKED ? *(Unranked *)storage
                                 : (Unranked){rank, rank == WEFT_SCALAR ? NULL : storage};
}

/* Several results may share one allocation, which the last of them gets. */
static void *own_allocation(const Frame *frame, int index) {
    void *allocation = result_buffer(frame, index).descriptor->allocated;
    for (int i = index + 1; i < frame->function->signature.result_count; i++) {
        const Descriptor *later = result_buffer(frame, i).descriptor;
        if (later && later->allocated == allocation)
            return NULL;
    }
    return allocation;
}

static const weft_value *viewed_argument(const Frame *frame, const weft_value *view) {
    for (int i = 0; i < frame->function->signature.argument_count; i++)
        if (is_buffer(frame, i) && !is_copied(frame, i) && buffers_overlap(view, frame->values[i]))
            return frame->values[i];
    return NULL;
}

/* Memory that is neither the result's own nor an argument's, such as a global, is copied. */
static weft_status take_buffer(const Frame *frame, int index, weft_value *result,
                               weft_error **error) {
    Unranked buffer = result_buffer(frame, index);
    const Descriptor *descriptor = buffer.descriptor;
    weft_type type = frame->function->signature.results[index].type;
    char *data = descriptor->aligned + descriptor->offset * (int64_t)weft_type_size(type);
    weft_value view = weft_buffer(data, type, (int)buffer.rank, descriptor->dims);
    view.strides = descriptor->dims + buffer.rank;

    void *allocation = own_allocation(frame, index);
    const weft_value *argument = descriptor->allocated ? NULL : viewed_argument(frame, &view);
    if (!allocation && !argument)
        return buffer_clone(&view, result, error);
    view.flags = argument ? argument->flags | WEFT_BORROWED : 0;
    weft_status status = buffer_adopt(&view, allocation, error);
    if (!status)
        *result = view;
    return status;
}

static weft_value take_scalar(const Frame *frame, int index) {
    const Type *type = frame->function->results[index].type;
    weft_value scalar =
        scalar_load(frame->function->signature.results[index].type, frame_result(frame, index));
    if (type->kind == TYPE_INT && type->width > 1) { /* a width such as 4 leaves bits undefined */
        int spare = 64 - type->width;
        uint64_t raised = (uint64_t)scalar.integer << spare;
        scalar.integer =
            type->sign == UNSIGNED ? (int64_t)(raised >> spare) : (int64_t)raised >> spare;
    }
    return scalar;
}

static weft_status take_results(const Frame *frame, weft_value *results, weft_error **error) {
    const weft_signature *signature = &frame->function->signature;
    weft_status status = WEFT_OK;
    for (int i = 0; i < signature->result_count; i++) {
        int rank = signature->results[i].rank;
        if (rank == WEFT_SCALAR && results)
            results[i] = take_scalar(frame, i);
        else if (results && !status)
            status = take_buffer(frame, i, &results[i], error);
        else if (rank != WEFT_SCALAR)
            free(own_allocation(frame, i));
        if (rank == WEFT_UNRANKED)
            free(result_buffer(frame, i).descriptor);
    }
    for (int i = 0; status && i < signature->result_count; i++)
        weft_value_free(&results[i]);
    return status;
}

static weft_status report_fault(const weft_module *module, int fault, weft_error **error) {
    const FaultReport *report = weft_fault_report();
    return fail_at(error, fault == FAULT_DEVICE ? WEFT_SYSTEM_ERROR : WEFT_FAULT, module->source,
                   (Loc){report->line, report->column}, "%s", report->text + report->message_at);
}

/* libffi classifies the arguments anew at each call, which costs as much as all our checks. The
 * commonest signature needs none of that: its words go in registers, where spare ones do no harm.
 */
static int invoke(weft_function *function, weft_address entry, void **slots) {
    if (!function->takes_only_words) {
        ffi_sarg fault;
        ffi_call(&function->cif, entry, &fault, slots);
        return (int)fault;
    }
    int64_t w[REGISTER_WORDS] = {0};
    for (unsigned i = 0; i < function->cif.nargs; i++)
        memcpy(&w[i], slots[i], sizeof *w);
    typedef int TakesWords(int64_t, int64_t, int64_t, int64_t, int64_t, int64_t);
    return ((TakesWords *)entry)(w[0], w[1], w[2], w[3], w[4], w[5]);
}

static weft_status run(weft_function *function, Frame *frame, weft_value *results,
                       weft_error **error) {
    weft_kernel *kernel;
    weft_status status = attach_data(frame, error);
    if (status || (status = cache_acquire(function, frame->pattern, &kernel, error)))
        return status;
    int fault = invoke(function, weft_kernel_address(kernel), frame->slots);
    copy_back(frame);
    status =
        fault ? report_fault(function->module, fault, error) : take_results(frame, results, error);
    weft_kernel_free(kernel);
    return status;
}

weft_status weft_call(weft_function *function, const weft_value *arguments, int count,
                      weft_value *results, weft_error **error) {
    if (function->module->is_metal)
        return metal_call(function, arguments, count, error);
    const weft_signature *signature = &function->signature;
    for (int i = 0; results && i < signature->result_count; i++)
        results[i] = (weft_value){0};
    for (int i = 0; i < signature->result_count; i++)
        if (!signature->results[i].type)
            return fail_at(error, WEFT_BAD_INPUT, function->module->source, function->op->loc,
                           "@%s returns %s, which no host can receive", signature->name,
                           signature->results[i].spelling);
    Frame frame;
    weft_status status = frame_begin(&frame, function, arguments, count,
                                     function->module->options.specialize, error);
    if (status)
        return status;
    refine_pattern(&frame);
    status = run(function, &frame, results, error);
    frame_end(&frame);
    return status;
}

weft_status weft_specialize(weft_function *function, const weft_value *arguments, int count,
                            weft_kernel **kernel, weft_error **error) {
    *kernel = NULL;
    Frame frame;
    weft_status status = frame_begin(&frame, function, arguments, count,
                                     function->module->options.specialize, error);
    if (status)
        return status;
    status = cache_acquire(function, frame.pattern, kernel, error);
    frame_end(&frame);
    return status;
}
