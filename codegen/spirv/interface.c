/* codegen/spirv/interface.c: writes what a host must supply to a shader, as JSON. */
#include "codegen/spirv/spirv.h"

#include <inttypes.h>

/* The importer lets only UTF-8 names through. */
static void print_string(FILE *out, const char *text) {
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c < ' ' || *c == '"' || *c == '\\')
            fprintf(out, "\\u%04x", *c);
        else
            fputc(*c, out);
    fputc('"', out);
}

static void print_value(FILE *out, const Attr *value) {
    if (value->kind == ATTR_DICT) {
        for (int i = 0; i < value->dict.count; i++) {
            fprintf(out, "%s\"%s\": ", i ? ", " : "{", value->dict.at[i].name);
            print_value(out, value->dict.at[i].value);
        }
        fputc('}', out);
    } else if (value->kind == ATTR_STRING) {
        print_string(out, value->text);
    } else if (value->kind == ATTR_FLOAT) {
        /* With no decimal point, which the host's locale might spell as a comma. */
        double number = attr_float_value(value);
        bool is_whole = number == (int)number;
        fprintf(out, "%.0f%s", is_whole ? number : number * 1e6, is_whole ? "" : "e-6");
    } else if (value->type->width == 1) {
        fputs(value->integer ? "true" : "false", out);
    } else {
        fprintf(out, "%" PRId64, value->integer);
    }
}

void spirv_print_interface(FILE *out, const Shader *shader) {
    const int64_t *size = op_ints_attr(shader->kernel, ATTR_BLOCK_SIZE).at;
    fputs("{\n  \"entry_point\": ", out);
    print_string(out, symbol_name(shader->kernel));
    fprintf(
        out,
        ",\n  \"workgroup_size\": {\"constant_ids\": [0, 1, 2], \"default\": [%d, %d, %d]},\n"
        "  \"push_constants\": "
        "[{\"name\": \"threads_per_grid\", \"type\": \"uint[3]\", \"offset\": 0, \"size\": 12}],\n"
        "  \"resources\": [",
        (int)size[0], (int)size[1], (int)size[2]);
    for (int i = 0; i < shader->resources.count; i++) {
        fputs(i ? ",\n    " : "\n    ", out);
        print_value(out, resource_description(shader->kernel->ctx, shader->resources.at[i]));
    }
    fputs("\n  ]\n}\n", out);
}
