/* tests/fuzz/compile_fuzzer.c: whatever verifies is compiled, or refused for what it is. No pass
 * may leave invalid IR, and LLVM must make an object of what it is given. */
#include "codegen/codegen.h"
#include "ir/text.h"
#include "parser/parser.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void abort_if_to_blame(const Context *ctx) {
    DiagnosticList diagnostics = diag_list(ctx);
    for (int i = 0; i < diagnostics.count; i++) {
        const char *message = diagnostics.at[i].message;
        if (text_after(message, "the pass '") || text_after(message, "LLVM failed")) {
            (void)fprintf(stderr, "%s\n%s\n", diagnostics.at[0].message, message);
            abort();
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (memmem(data, size, "weft.", strlen("weft."))) /* proofs and plans are taken on trust */
        return -1;
    Context *ctx = context_create();
    context_set_source(ctx, (Source){"fuzz.mlir", (const char *)data, size});
    Op *module = parse_module(ctx, (AliasOverrides){0});
    Job job = {.ctx = ctx, .optimize = true, .verify_each = true, .target.threads = 2};
    Output output;
    static const char *const cpus[] = {"x86-64-v3", "znver5", "neoverse-v2"};
    const char *cpu = cpus[size % COUNT_OF(cpus)];
    if (module && target_for_cpu(ctx, cpu, &job.target) && run_pipeline(&job, module, NULL))
        codegen_module(&job, module, &(CodegenOptions){.kind = OUTPUT_OBJECT}, &output);
    abort_if_to_blame(ctx);
    context_destroy(ctx);
    return module ? 0 : -1; /* the corpus keeps only what verifies */
}
