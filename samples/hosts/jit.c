/* A host that compiles at run time: it multiplies a matrix by a transposed view of itself.
 *
 *   cc jit.c $(pkg-config --cflags --libs weft) -o jit && ./jit ../matmul.mlir */
#include <stdio.h>
#include <weft.h>

int main(int argc, char **argv) {
    float a[2][3] = {{1, 2, 3}, {4, 5, 6}}, c[2][2] = {{0}};
    weft_value arguments[] = {weft_buffer(a, WEFT_F32, 2, (int64_t[]){2, 3}),
                              weft_buffer(a, WEFT_F32, 2, (int64_t[]){3, 2}),
                              weft_buffer(c, WEFT_F32, 2, (int64_t[]){2, 2})};
    arguments[1].strides = (int64_t[]){1, 3};

    weft_module *module;
    weft_function *matmul;
    weft_error *error = NULL;
    if (weft_load_file(argc > 1 ? argv[1] : "matmul.mlir", NULL, &module, &error) ||
        weft_find(module, "matmul", &matmul, &error) ||
        weft_call(matmul, arguments, 3, NULL, &error))
        fputs(weft_error_text(error), stderr);
    else
        printf("%g %g\n%g %g\n", c[0][0], c[0][1], c[1][0], c[1][1]);

    int failed = error != NULL;
    weft_error_free(error);
    weft_module_free(module);
    return failed;
}
