/* tests/unit/api_test.c: weft.h as a host sees it. `make tsan` runs this under ThreadSanitizer. */
#include "tests/unit/unit.h"
#include "weft.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const char program[] =
    "!V = memref<?xi32>\n"
    "memref.global \"private\" @total : memref<i32> = dense<100>\n"
    "func.func private @twice(i32) -> i32\n"
    "func.func @add(%a: !V, %n: i32) {\n"
    "  %c0 = arith.constant 0 : index\n"
    "  %size = memref.dim %a, %c0 : !V\n"
    "  affine.for %i = 0 to %size {\n"
    "    %x = affine.load %a[%i] : !V\n"
    "    %y = arith.addi %x, %n : i32\n"
    "    affine.store %y, %a[%i] : !V\n"
    "  }\n"
    "  return\n"
    "}\n"
    "func.func @at(%a: !V, %i: index) -> i32 {\n"
    "  %x = memref.load %a[%i] : !V\n"
    "  return %x : i32\n"
    "}\n"
    "func.func @tally(%a: !V) -> i32 {\n"
    "  %g = memref.get_global @total : memref<i32>\n"
    "  %x = affine.load %a[0] : !V\n"
    "  %old = affine.load %g[] : memref<i32>\n"
    "  %new = arith.addi %old, %x : i32\n"
    "  affine.store %new, %g[] : memref<i32>\n"
    "  return %new : i32\n"
    "}\n"
    "func.func @results(%a: !V) -> (!V, !V, !V, memref<i32>, memref<*xi32>) {\n"
    "  %c0 = arith.constant 0 : index\n"
    "  %size = memref.dim %a, %c0 : !V\n"
    "  %b = memref.alloc(%size) : !V\n"
    "  memref.copy %a, %b : !V to !V\n"
    "  %g = memref.get_global @total : memref<i32>\n"
    "  %u = memref.cast %b : !V to memref<*xi32>\n"
    "  return %a, %b, %b, %g, %u : !V, !V, !V, memref<i32>, memref<*xi32>\n"
    "}\n"
    "func.func @host(%x: i32) -> i32 {\n"
    "  %y = call @twice(%x) : (i32) -> i32\n"
    "  return %y : i32\n"
    "}\n";

static weft_module *module;

#define OK(call) ck_assert_int_eq(call, WEFT_OK)
#define VECTOR(data, size) weft_buffer(data, WEFT_I32, 1, (int64_t[]){size})

/* Takes pairs of a name and a value, up to a NULL. */
static void load(const char *const *settings) {
    weft_options *options = weft_options_create();
    for (; *settings; settings += 2)
        OK(weft_options_set(options, settings[0], settings[1], NULL));
    OK(weft_load("api.mlir", program, strlen(program), options, &module, NULL));
    weft_options_free(options);
}
#define LOAD(...) load((const char *[]){__VA_ARGS__, NULL})

static void unload(void) { weft_module_free(module); }

static weft_function *find(const char *name) {
    weft_function *function;
    OK(weft_find(module, name, &function, NULL));
    return function;
}

static void expect_failure(const char *name, const weft_value *arguments, int count,
                           weft_status status, const char *text) {
    weft_error *error = NULL;
    ck_assert_int_eq(weft_call(find(name), arguments, count, NULL, &error), status);
    ck_assert_msg(strstr(weft_error_text(error), text), "%s", weft_error_text(error));
    weft_error_free(error);
}

START_TEST(signature_tells_types_and_use) {
    LOAD("O", "3");
    const weft_signature *add = weft_function_signature(find("add"));
    ck_assert_int_eq(add->argument_count, 2);
    ck_assert_str_eq(add->arguments[0].spelling, "memref<?xi32>");
    ck_assert_int_eq(add->arguments[0].shape[0], WEFT_DYNAMIC);
    ck_assert_uint_eq(add->arguments[0].flags, WEFT_READ | WEFT_WRITTEN);
    ck_assert_int_eq(add->arguments[1].rank, WEFT_SCALAR);
    ck_assert_uint_eq(weft_function_signature(find("at"))->arguments[0].flags, WEFT_READ);
}
END_TEST

START_TEST(wrong_arguments_are_refused) {
    LOAD("O", "3");
    int32_t data[4] = {0};
    weft_value a = VECTOR(data, 4), one = weft_int(1);
    weft_value wrong[] = {a, a, a, a, a, a, a, one, {0}};
    wrong[0].type = WEFT_F32;
    wrong[1].rank = 0;
    wrong[2].data = NULL;
    wrong[3].shape = NULL;
    wrong[4].flags = WEFT_READ_ONLY;
    wrong[5].shape = (int64_t[]){-1};
    wrong[6].flags = WEFT_ON_CUDA;
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        expect_failure("add", (weft_value[]){wrong[i], one}, 2, WEFT_BAD_ARGUMENT,
                       "argument 0 (%a)");
    expect_failure("add", &a, 1, WEFT_BAD_ARGUMENT, "takes 2 arguments, but was given 1");
    expect_failure("add", (weft_value[]){a, weft_float(1.5)}, 2, WEFT_BAD_ARGUMENT,
                   "the float 1.5");
    expect_failure("add", (weft_value[]){a, weft_int(1LL << 32)}, 2, WEFT_BAD_ARGUMENT,
                   "must be i32");
    ck_assert_int_eq(weft_module_statistics(module).compiled, 0);
}
END_TEST

START_TEST(a_fault_is_located_and_survived) {
    LOAD("O", "3");
    int32_t data[] = {5, 6};
    weft_value result, arguments[] = {VECTOR(data, 2), weft_int(2)};
    weft_error *error = NULL;
    ck_assert_int_eq(weft_call(find("at"), arguments, 2, &result, &error), WEFT_FAULT);
    ck_assert_int_eq(weft_error_diagnostic(error, 0)->line, 15);
    ck_assert_ptr_null(weft_error_diagnostic(error, 1));
    weft_error_free(error);
    arguments[1] = weft_int(1);
    OK(weft_call(find("at"), arguments, 2, &result, NULL));
    ck_assert_int_eq(result.integer, 6);
}
END_TEST

START_TEST(results_are_owned_or_borrowed) {
    LOAD("O", "3");
    int32_t data[] = {1, 2, 3};
    weft_value a = VECTOR(data, 3), results[5];
    OK(weft_call(find("results"), &a, 1, NULL, NULL));
    OK(weft_call(find("results"), &a, 1, results, NULL));
    weft_module_free(module);
    module = NULL;
    ck_assert_ptr_eq(results[0].data, data);
    for (int i = 0; i < 5; i++) {
        ck_assert_uint_eq(results[i].flags, i ? 0 : WEFT_BORROWED);
        ck_assert_int_eq(weft_element(&results[i], i == 3 ? 0 : 2).integer, i == 3 ? 100 : 3);
        weft_value_free(&results[i]);
    }
}
END_TEST

START_TEST(globals_outlive_their_kernels) {
    LOAD("specialize", "shapes", "max-kernels", "1");
    int32_t data[] = {7, 0, 0};
    for (int size = 1; size <= 3; size++) {
        weft_value a = VECTOR(data, size), total;
        OK(weft_call(find("tally"), &a, 1, &total, NULL));
        ck_assert_int_eq(total.integer, 100 + 7 * size);
    }
    ck_assert_int_eq(weft_module_statistics(module).evicted, 2);
}
END_TEST

static int32_t twice(int32_t x) { return 2 * x; }

START_TEST(host_functions_are_called_or_missed) {
    LOAD("O", "3");
    weft_value x = weft_int(21), y;
    expect_failure("host", &x, 1, WEFT_BAD_INPUT,
                   "api.mlir:3:1: error: the external function @twice");
    unload();
    weft_options *options = weft_options_create();
    OK(weft_options_register(options, "twice", (weft_address)twice, NULL));
    OK(weft_load(NULL, program, strlen(program), options, &module, NULL));
    weft_options_free(options);
    OK(weft_call(find("host"), &x, 1, &y, NULL));
    ck_assert_int_eq(y.integer, 42);
}
END_TEST

START_TEST(a_function_pointer_survives_eviction) {
    LOAD("specialize", "shapes", "max-kernels", "1");
    int32_t data[] = {1, 2, 3};
    weft_kernel *kernel;
    OK(weft_specialize(find("add"), (weft_value[]){VECTOR(NULL, 2), weft_int(0)}, 2, &kernel,
                       NULL));
    OK(weft_call(find("add"), (weft_value[]){VECTOR(data, 3), weft_int(10)}, 2, NULL, NULL));
    ck_assert_int_eq(weft_module_statistics(module).evicted, 1);

    struct {
        int32_t *allocated, *aligned;
        int64_t offset, size, stride;
    } descriptor = {NULL, data, 0, 2, 1};
    int (*add)(void *, int32_t) = (int (*)(void *, int32_t))weft_kernel_address(kernel);
    ck_assert_int_eq(add(&descriptor, 100), 0);
    ck_assert_mem_eq(data, ((int32_t[]){111, 112, 13}), sizeof data);
    descriptor.size = 3;
    ck_assert_int_ne(add(&descriptor, 100), 0);
    ck_assert_ptr_nonnull(strstr(weft_last_fault(), "api.mlir:4"));
    weft_kernel_free(kernel);
}
END_TEST

START_TEST(new_shapes_share_a_few_kernels) {
    LOAD("O", "3");
    int32_t data[300] = {0};
    for (int size = 0; size <= 300; size++)
        OK(weft_call(find("add"), (weft_value[]){VECTOR(data, size), weft_int(1)}, 2, NULL, NULL));
    for (int i = 0; i < 300; i++)
        ck_assert_int_eq(data[i], 300 - i);
    ck_assert_int_eq(weft_module_statistics(module).compiled, 3);
}
END_TEST

enum { THREADS = 8, SHAPES = 3, ROUNDS = 4 };

/* Returns NULL if every answer was right. */
static void *call_with_each_shape(void *first) {
    int32_t data[SHAPES] = {0};
    weft_function *add;
    int failures = weft_find(module, "add", &add, NULL);
    for (int i = 0; i < SHAPES * ROUNDS && !failures; i++) {
        int size = 1 + (*(int *)first + i) % SHAPES;
        failures = weft_call(add, (weft_value[]){VECTOR(data, size), weft_int(1)}, 2, NULL, NULL);
    }
    for (int i = 0; i < SHAPES; i++)
        failures |= data[i] != (SHAPES - i) * ROUNDS;
    return failures ? first : NULL;
}

/* With room for every shape, and then with kernels evicted while they run. */
START_TEST(threads_compile_and_call_at_once) {
    LOAD("specialize", "shapes", "max-kernels", _i ? "1" : "64", "tiny-tiles", "1", "threads", "2");
    pthread_t threads[THREADS];
    int firsts[THREADS];
    for (int i = 0; i < THREADS; i++) {
        firsts[i] = i;
        OK(pthread_create(&threads[i], NULL, call_with_each_shape, &firsts[i]));
    }
    for (int i = 0; i < THREADS; i++) {
        void *failed;
        OK(pthread_join(threads[i], &failed));
        ck_assert_ptr_null(failed);
    }
    weft_statistics statistics = weft_module_statistics(module);
    ck_assert_int_eq(statistics.compiled - statistics.evicted, _i ? 1 : SHAPES);
    ck_assert_int_eq(statistics.evicted > 0, _i);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, unload);
    tcase_add_test(tests, signature_tells_types_and_use);
    tcase_add_test(tests, wrong_arguments_are_refused);
    tcase_add_test(tests, a_fault_is_located_and_survived);
    tcase_add_test(tests, results_are_owned_or_borrowed);
    tcase_add_test(tests, globals_outlive_their_kernels);
    tcase_add_test(tests, host_functions_are_called_or_missed);
    tcase_add_test(tests, a_function_pointer_survives_eviction);
    tcase_add_test(tests, new_shapes_share_a_few_kernels);
    tcase_add_loop_test(tests, threads_compile_and_call_at_once, 0, 2);
}
