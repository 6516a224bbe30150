/* tests/unit/gpu_test.c: buffers that live on a device, through the C API. It uses Vulkan, which
 * needs no GPU, or CUDA if WEFT_TEST_CUDA is set. */
#include "tests/unit/unit.h"
#include "weft.h"

#include <stdlib.h>
#include <string.h>

enum { COUNT = 600 };

/* The first nest is mapped, and the second is a recurrence that only the CPU can run. */
static const char program[] =
    "func.func @f(%x: memref<?xi32>, %y: memref<?xi32>) -> memref<?xi32> {\n"
    "  affine.for %i = 0 to 600 {\n"
    "    %v = affine.load %x[%i] : memref<?xi32>\n"
    "    %w = arith.addi %v, %v : i32\n"
    "    affine.store %w, %y[%i] : memref<?xi32>\n"
    "  }\n"
    "  affine.for %i = 2 to 600 {\n"
    "    %a = affine.load %y[%i - 2] : memref<?xi32>\n"
    "    %b = affine.load %y[%i] : memref<?xi32>\n"
    "    %c = arith.subi %b, %a : i32\n"
    "    affine.store %c, %y[%i] : memref<?xi32>\n"
    "  }\n"
    "  return %y : memref<?xi32>\n"
    "}\n";

static const int64_t shape[] = {COUNT};

static unsigned device(void) { return getenv("WEFT_TEST_CUDA") ? WEFT_ON_CUDA : WEFT_ON_VULKAN; }

static weft_module *load(const char *level) {
    weft_options *options = weft_options_create();
    weft_module *module;
    ck_assert(
        !weft_options_set(options, "device", device() == WEFT_ON_CUDA ? "cuda" : "vulkan", NULL));
    ck_assert(!weft_options_set(options, "O", level, NULL));
    ck_assert(!weft_load("test", program, strlen(program), options, &module, NULL));
    weft_options_free(options);
    return module;
}

/* Bit 0 of _i puts x on the device, bit 1 puts y there, and bit 2 leaves all the work to the CPU.
 */
START_TEST(buffers_may_be_on_either_side) {
    int32_t data[2][COUNT] = {0}, expected[COUNT];
    for (int i = 0; i < COUNT; i++) {
        data[0][i] = i * i;
        expected[i] = 2 * i * i - (i < 2 ? 0 : expected[i - 2]);
    }
    weft_value host[2], args[2], result;
    for (int i = 0; i < 2; i++) {
        args[i] = host[i] = weft_buffer(data[i], WEFT_I32, 1, shape);
        if (_i >> i & 1) {
            ck_assert(!weft_allocate_on(device(), WEFT_I32, 1, shape, &args[i], NULL));
            ck_assert(!weft_buffer_copy(&args[i], &host[i], NULL));
        }
    }
    weft_module *module = load(_i & 4 ? "0" : "2");
    weft_function *function;
    ck_assert(!weft_find(module, "f", &function, NULL));
    ck_assert(!weft_call(function, args, 2, &result, NULL));
    ck_assert_ptr_eq(result.data, args[1].data);
    ck_assert(!(_i & 2) || !weft_buffer_copy(&host[1], &args[1], NULL));
    ck_assert_mem_eq(data[1], expected, sizeof expected);
    weft_value_free(&result);
    weft_value_free(&args[0]);
    weft_value_free(&args[1]);
    weft_module_free(module);
}
END_TEST

START_TEST(lack_of_memory_is_an_error) {
    weft_value buffer;
    weft_error *error = NULL;
    ck_assert(
        weft_allocate_on(device(), WEFT_I8, 1, (int64_t[]){(int64_t)1 << 42}, &buffer, &error));
    ck_assert_ptr_nonnull(strstr(weft_error_text(error), "4398046511104"));
    weft_error_free(error);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, buffers_may_be_on_either_side, 0, 8);
    tcase_add_test(tests, lack_of_memory_is_an_error);
}
