/* runtime/emit.c: everything that a module can be turned into, short of running it. */
#include "codegen/codegen.h"
#include "codegen/gpu/gpu.h"
#include "ir/print.h"
#include "runtime/compile.h"
#include "runtime/error.h"
#include "runtime/explain.h"
#include "runtime/link.h"
#include "runtime/metal/metal.h"

#include <stdlib.h>
#include <string.h>

/* A library that was not given a number of threads may meet any machine. Cutting its work for more
 * than these would slow a small one. */
enum { MOST_THREADS_EXPECTED = 16 };

/* These write one format, or report an error to the compilation's context. */
typedef void Writer(Compilation *c, const weft_options *options, FILE *out);

static void write_mlir(Compilation *c, const weft_options *options, FILE *out) {
    if (run_pipeline(&c->job, c->module, options->passes))
        print_op(out, c->module);
}

static void write_explanation(Compilation *c, const weft_options *options, FILE *out) {
    if (run_pipeline(&c->job, c->module, options->passes))
        print_remarks(&c->job, out);
}

/* To a linker, what follows an @ is a version. */
static bool can_export(const Compilation *c) {
    WALK(op, c->module)
        if (op->kind == OP_FUNC && op_body(op) && symbol_is_public(op) &&
            strchr(symbol_name(op), '@'))
            return diag_error(c->job.ctx, op->loc,
                              "a library cannot export a name that contains '@'");
    return true;
}

static void write_header(Compilation *c, const weft_options *options, FILE *out) {
    (void)options;
    if (can_export(c))
        codegen_header(c->module, out);
}

/* Empty after an error. */
static Piece generate(Compilation *c, const weft_options *options, OutputKind kind) {
    if (!options->code.threads)
        c->job.target.threads = (int)max64(c->job.target.threads, MOST_THREADS_EXPECTED);
    Output output;
    bool ok =
        can_export(c) && run_pipeline(&c->job, c->module, options->passes) &&
        codegen_module(&c->job, c->module,
                       &(CodegenOptions){.kind = kind, .threads = options->code.threads}, &output);
    return ok ? (Piece){output.data, output.size} : (Piece){0};
}

static void write_piece(Piece piece, FILE *out) {
    if (piece.size)
        fwrite(piece.data, 1, piece.size, out);
}

static void write_llvm(Compilation *c, const weft_options *options, FILE *out) {
    write_piece(generate(c, options, OUTPUT_LLVM_IR), out);
}

static void write_assembly(Compilation *c, const weft_options *options, FILE *out) {
    write_piece(generate(c, options, OUTPUT_ASSEMBLY), out);
}

static void write_linked(Compilation *c, const weft_options *options, LinkKind kind, FILE *out) {
    Piece object = generate(c, options, OUTPUT_OBJECT);
    if (!object.size)
        return;
    if (can_link(object)) {
        c->blame = WEFT_SYSTEM_ERROR;
        link_support(c->job.ctx, object, kind, options, out);
    } else if (kind == LINK_OBJECT) {
        write_piece(object, out);
    } else {
        diag_error(c->job.ctx, (Loc){0},
                   "a .so can be linked only for this machine's architecture; write a .o instead");
    }
}

static void write_object(Compilation *c, const weft_options *options, FILE *out) {
    write_linked(c, options, LINK_OBJECT, out);
}

static void write_library(Compilation *c, const weft_options *options, FILE *out) {
    write_linked(c, options, LINK_SHARED, out);
}

static void write_gpu_code(Compilation *c, const weft_options *options, FILE *out) {
    Piece code;
    if (run_pipeline(&c->job, c->module, options->passes) &&
        gpu_emit_kernels(&c->job, c->module, &code.data, &code.size))
        write_piece(code, out);
}

typedef struct {
    const char *name;
    Writer *write;
    Device device; /* that it implies, unless the CPU */
} Format;

static const Format formats[] = {
    {"mlir", write_mlir, DEVICE_CPU},       {"explain", write_explanation, DEVICE_CPU},
    {"h", write_header, DEVICE_CPU},        {"ll", write_llvm, DEVICE_CPU},
    {"s", write_assembly, DEVICE_CPU},      {"o", write_object, DEVICE_CPU},
    {"so", write_library, DEVICE_CPU},      {"ptx", write_gpu_code, DEVICE_CUDA},
    {"spv", write_gpu_code, DEVICE_VULKAN},
};

static const Format *find_format(const char *name) {
    for (int i = 0; name && i < COUNT_OF(formats); i++)
        if (!strcmp(formats[i].name, name))
            return &formats[i];
    return NULL;
}

static weft_status emit(weft_module *module, const weft_output *output, const Pattern *pattern,
                        FILE *out, weft_error **error) {
    const Format *format = find_format(output->format);
    if (!format)
        return fail(error, WEFT_BAD_OPTION, "MLIR has no output format '%s'",
                    output->format ? output->format : "");
    Compilation c;
    weft_status status = compilation_begin(&c, module, output->function, pattern, error);
    if (status)
        return status;
    if (format->device != DEVICE_CPU)
        c.job.target.device = format->device;
    format->write(&c, &module->options, out);
    return compilation_end(&c, error);
}

static weft_status emit_specialized(weft_module *module, const weft_output *output, FILE *out,
                                    weft_error **error) {
    Frame frame;
    weft_status status = frame_begin(&frame, output->function, output->arguments, output->count,
                                     module->options.specialize, error);
    if (status)
        return status;
    if (!strcmp(output->format, "explain"))
        refine_pattern(&frame);
    status = emit(module, output, &frame.pattern, out, error);
    frame_end(&frame);
    return status;
}

weft_status weft_emit(weft_module *module, const weft_output *output, char **bytes, size_t *size,
                      weft_error **error) {
    *bytes = NULL;
    FILE *out = open_memstream(bytes, size);
    if (!out)
        return fail_out_of_memory(error);
    weft_status status = module->is_metal ? metal_emit(module, output, out, error)
                         : output->function && output->count
                             ? emit_specialized(module, output, out, error)
                             : emit(module, output, NULL, out, error);
    bool lost_bytes = ferror(out);
    if ((fclose(out) != 0 || lost_bytes) && !status)
        status = fail_out_of_memory(error);
    if (status) {
        free(*bytes);
        *bytes = NULL;
    }
    return status;
}

weft_status weft_emit_file(weft_module *module, const weft_output *output, const char *path,
                           weft_error **error) {
    char *bytes;
    size_t size;
    weft_status status = weft_emit(module, output, &bytes, &size, error);
    if (!status && !file_write(path, strcmp(output->format, "so") == 0 ? 0777 : 0666,
                               (Piece){bytes, size}, (Piece){0}))
        status = fail_on_file(error, "write", path);
    free(bytes);
    return status;
}
