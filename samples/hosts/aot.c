/* A host that links a kernel compiled ahead of time, and so needs neither weft nor LLVM to run.
 *
 *   weft compile ../matmul.mlir -o matmul.h && weft compile ../matmul.mlir -o matmul.so
 *   cc -I. aot.c ./matmul.so -o aot && ./aot */
#include "matmul.h"

#include <stdio.h>

static weft_memref_2d_f32 matrix(float *data, int64_t rows, int64_t columns) {
    return (weft_memref_2d_f32){.aligned = data, .sizes = {rows, columns}, .strides = {columns, 1}};
}

int main(void) {
    float a[] = {1, 2, 3, 4, 5, 6}, b[] = {1, 4, 2, 5, 3, 6}, c[4] = {0};
    weft_memref_2d_f32 A = matrix(a, 2, 3), B = matrix(b, 3, 2), C = matrix(c, 2, 2);
    if (weft_call_matmul(&A, &B, &C)) {
        fprintf(stderr, "%s\n", weft_last_fault());
        return 1;
    }
    printf("%g %g\n%g %g\n", c[0], c[1], c[2], c[3]);
    return 0;
}
