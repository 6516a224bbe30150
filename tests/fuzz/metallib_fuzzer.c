/* tests/fuzz/metallib_fuzzer.c: any bytes get an error, or functions that lie inside them. */
#include "parser/air/metallib.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Context *ctx = context_create();
    Source source = {"fuzz.metallib", (const char *)data, size};
    context_set_source(ctx, source);
    MetalFunctions functions = {0};
    bool is_whole = metallib_read(ctx, &functions);
    for (int i = 0; is_whole && i < functions.count; i++) {
        const MetalFunction *function = &functions.at[i];
        size_t start = (size_t)(function->bitcode - source.text);
        if (start > size || function->size > size - start)
            abort();
        is_whole = metallib_verify(ctx, function);
    }
    if (is_whole != !diag_error_count(ctx))
        abort();
    context_destroy(ctx);
    return 0;
}
