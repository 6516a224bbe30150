/* bench/host/calls.c: what the C API costs a host, in time for each call and in memory over many.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <weft.h>

static const char text[] =
    "func.func @add(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {\n"
    "  %c0 = arith.constant 0 : index\n"
    "  %c1 = arith.constant 1 : index\n"
    "  %m = memref.dim %c, %c0 : memref<?x?xf32>\n"
    "  %n = memref.dim %c, %c1 : memref<?x?xf32>\n"
    "  affine.for %i = 0 to %m {\n"
    "    affine.for %j = 0 to %n {\n"
    "      %x = affine.load %a[%i, %j] : memref<?x?xf32>\n"
    "      %y = affine.load %b[%i, %j] : memref<?x?xf32>\n"
    "      %z = arith.addf %x, %y : f32\n"
    "      affine.store %z, %c[%i, %j] : memref<?x?xf32>\n"
    "    }\n"
    "  }\n"
    "  return\n"
    "}\n";

enum { SIDE = 100 };
static float data[3][SIDE * SIDE];
static weft_error *error;

static void must(weft_status status) {
    if (status) {
        fputs(weft_error_text(error), stderr);
        exit(1);
    }
}

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static long resident_kib(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        exit(1);
    fclose(file);
    return strtol(line + strcspn(line, " "), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

static weft_function *load(const weft_options *options, weft_module **module) {
    weft_function *add;
    must(weft_load("add.mlir", text, strlen(text), options, module, &error));
    must(weft_find(*module, NULL, &add, &error));
    return add;
}

static void call(weft_function *add, int64_t rows, int64_t columns, int times) {
    int64_t shape[] = {rows, columns};
    weft_value arguments[3];
    for (int i = 0; i < 3; i++)
        arguments[i] = weft_buffer(data[i], WEFT_F32, 2, shape);
    while (times--)
        must(weft_call(add, arguments, 3, NULL, &error));
}

static void time_calls(void) {
    enum { CALLS = 100000, ROUNDS = 20 };
    weft_module *module;
    weft_function *add = load(NULL, &module);
    double best = 1e18;
    for (int round = 0; round < ROUNDS; round++) {
        double start = nanoseconds();
        call(add, 2, 8, CALLS);
        double each = (nanoseconds() - start) / CALLS;
        best = each < best ? each : best;
    }
    printf("call_ns %.1f\n", best);
    weft_module_free(module);
}

/* The entry's checks, the guard and one element's work, since no later pass runs. */
static void time_guard(const char *specialize) {
    enum { CALLS = 1000000, ROUNDS = 20 };
    typedef struct {
        float *allocated, *aligned;
        int64_t offset, sizes[2], strides[2];
    } Matrix;
    weft_options *options = weft_options_create();
    must(weft_options_set(options, "passes", "simplify,guard,simplify", &error));
    must(weft_options_set(options, "specialize", specialize, &error));
    weft_module *module;
    weft_kernel *kernel;
    weft_value arguments[3];
    Matrix m[3];
    for (int i = 0; i < 3; i++) {
        m[i] = (Matrix){data[i], data[i], 0, {1, 1}, {1, 1}};
        arguments[i] = weft_buffer(data[i], WEFT_F32, 2, m[i].sizes);
    }
    must(weft_specialize(load(options, &module), arguments, 3, &kernel, &error));
    int (*add)(Matrix *, Matrix *, Matrix *) =
        (int (*)(Matrix *, Matrix *, Matrix *))weft_kernel_address(kernel);
    double best = 1e18;
    for (int round = 0; round < ROUNDS; round++) {
        double start = nanoseconds();
        for (int i = 0; i < CALLS; i++)
            if (add(&m[0], &m[1], &m[2]))
                exit(1);
        double each = (nanoseconds() - start) / CALLS;
        best = each < best ? each : best;
    }
    printf("guard_%s_ns %.1f\n", specialize, best);
    weft_kernel_free(kernel);
    weft_module_free(module);
    weft_options_free(options);
}

/* Growth is counted from the end of the first tenth, when the allocator has settled. */
static void cycle_modules(int cycles, const char *from_disk) {
    weft_options *options = weft_options_create();
    must(weft_options_set(options, "cache", from_disk, &error));
    long before = 0;
    for (int i = 0; i < cycles; i++) {
        before = i == cycles / 10 ? resident_kib() : before;
        weft_module *module;
        call(load(options, &module), 2, 8, 1);
        weft_module_free(module);
    }
    printf("%s_cycles_kib %ld\n", *from_disk == '1' ? "cached" : "compiled",
           resident_kib() - before);
    weft_options_free(options);
}

static void vary_shapes(void) {
    weft_module *module;
    weft_function *add = load(NULL, &module);
    long before = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        before = i == SIDE * SIDE / 10 ? resident_kib() : before;
        call(add, 1 + i / SIDE, 1 + i % SIDE, 1);
    }
    printf("shapes_kib %ld\nshapes_kernels %lld\n", resident_kib() - before,
           (long long)weft_module_statistics(module).compiled);
    weft_module_free(module);
}

/* The argument is the number of cycles of each kind. */
int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    time_calls();
    time_guard("shapes");
    time_guard("none");
    fflush(stdout);
    vary_shapes();
    int cycles = (int)strtol(argv[1], NULL, 10);
    cycle_modules(cycles, "1");
    cycle_modules(cycles, "0");
    return 0;
}
