/* tests/unit/support_test.c: the library that generated code calls. */
#include "runtime/support/support.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TASKS = 1000, MIB = 1 << 20 };

START_TEST(scratch_is_aligned_and_does_not_overlap) {
    static const size_t sizes[] = {0, 1, 100, MIB, 7, 3 * MIB, 64};
    enum { COUNT = sizeof sizes / sizeof *sizes };
    Call call = {.file = "test"};
    unsigned char *pieces[COUNT];
    for (int i = 0; i < COUNT; i++) {
        size_t alignment = (size_t)1 << (2 * i);
        pieces[i] = weft_scratch_alloc(&call, sizes[i], alignment);
        ck_assert_ptr_nonnull(pieces[i]);
        ck_assert_uint_eq((uintptr_t)pieces[i] % alignment, 0);
        memset(pieces[i], i, sizes[i]);
    }
    for (int i = 1; i < COUNT; i++)
        ck_assert(pieces[i][0] == i && pieces[i][sizes[i] - 1] == i);
    weft_end_call(&call, FAULT_NONE);
}
END_TEST

START_TEST(scratch_is_reused_after_a_release_and_between_calls) {
    Call first = {.file = "test"}, second = first;
    void *small = weft_scratch_alloc(&first, 100, 64);
    size_t mark = weft_scratch_mark(&first);
    void *large = weft_scratch_alloc(&first, MIB, 64);
    weft_scratch_release(&first, mark);
    ck_assert_ptr_eq(weft_scratch_alloc(&first, MIB, 64), large);
    weft_end_call(&first, FAULT_BOUNDS);
    ck_assert_ptr_eq(weft_scratch_alloc(&second, 100, 64), small);
    ck_assert_ptr_eq(weft_scratch_alloc(&second, MIB, 64), large);
    weft_end_call(&second, FAULT_NONE);
}
END_TEST

START_TEST(a_nested_call_has_scratch_of_its_own) {
    Call outer = {.file = "test"}, inner = outer;
    void *held = weft_scratch_alloc(&outer, 100, 64);
    void *other = weft_scratch_alloc(&inner, 100, 64);
    ck_assert_ptr_ne(other, held);
    weft_end_call(&inner, FAULT_NONE);
    weft_end_call(&outer, FAULT_NONE);

    outer = inner = (Call){.file = "test"};
    ck_assert_ptr_eq(weft_scratch_alloc(&outer, 100, 64), held);
    ck_assert_ptr_eq(weft_scratch_alloc(&inner, 100, 64), other);
    weft_end_call(&inner, FAULT_NONE);
    weft_end_call(&outer, FAULT_NONE);
}
END_TEST

START_TEST(impossible_sizes_are_refused) {
    Call call = {.file = "test"};
    ck_assert_ptr_null(weft_alloc(&call, SIZE_MAX, 64));
    ck_assert_ptr_null(weft_scratch_alloc(&call, SIZE_MAX, 64));
    weft_end_call(&call, FAULT_MEMORY);
}
END_TEST

/* LeakSanitizer checks that the fault frees the other half. */
START_TEST(a_second_free_is_noticed) {
    Call call = {.file = "test"};
    void *pieces[TASKS];
    for (int i = 0; i < TASKS; i++)
        pieces[i] = weft_alloc(&call, (size_t)i, 1);
    for (int i = 0; i < TASKS; i += 2)
        ck_assert(weft_free(&call, pieces[i]));
    for (int i = 0; i < TASKS; i += 2)
        ck_assert(!weft_free(&call, pieces[i]));
    ck_assert(weft_free(&call, NULL));
    weft_end_call(&call, FAULT_MEMORY);
}
END_TEST

static int count_visit(Call *call, const void *visits, int64_t index) {
    (void)call;
    ((int *)visits)[index]++;
    return FAULT_NONE;
}

static bool visits_each_task_once(int threads) {
    int visits[TASKS] = {0};
    Call call = {.file = "test"};
    bool ok = weft_parallel(&call, count_visit, visits, TASKS, threads) == FAULT_NONE;
    for (int i = 0; i < TASKS; i++)
        ok &= visits[i] == 1;
    weft_end_call(&call, FAULT_NONE);
    return ok;
}

START_TEST(every_task_runs_once_as_the_pool_grows) {
    for (int threads = 0; threads <= 3; threads++)
        ck_assert(visits_each_task_once(threads));
    ck_assert(visits_each_task_once(2));
}
END_TEST

static int meet_another_thread(Call *call, const void *arrived, int64_t index) {
    (void)call, (void)index;
    atomic_fetch_add((atomic_int *)arrived, 1);
    while (atomic_load((atomic_int *)arrived) < 2)
        sched_yield();
    return FAULT_NONE;
}

/* Never returns unless two tasks run at once. */
static int run_two_at_once(void) {
    atomic_int arrived = 0;
    return weft_parallel(&(Call){.file = "test"}, meet_another_thread, &arrived, 2, 2);
}

START_TEST(threads_work_on_both_sides_of_a_fork) {
    ck_assert_int_eq(run_two_at_once(), FAULT_NONE);
    pid_t child = fork();
    if (!child)
        _exit(run_two_at_once());
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    ck_assert_int_eq(run_two_at_once(), FAULT_NONE);
}
END_TEST

static int wait_for_the_rest(Call *call, const void *done, int64_t index) {
    (void)call;
    while (!index && atomic_load((atomic_int *)done) < TASKS - 1)
        sched_yield();
    atomic_fetch_add((atomic_int *)done, 1);
    return FAULT_NONE;
}

START_TEST(an_idle_thread_takes_over_a_busy_ones_tasks) {
    atomic_int done = 0;
    ck_assert_int_eq(weft_parallel(&(Call){.file = "test"}, wait_for_the_rest, &done, TASKS, 2),
                     FAULT_NONE);
    ck_assert_int_eq(done, TASKS);
}
END_TEST

static void *call_repeatedly(void *ok) {
    for (int i = 0; i < 10; i++)
        *(bool *)ok &= visits_each_task_once(2);
    return NULL;
}

START_TEST(callers_may_be_concurrent) {
    pthread_t threads[4];
    bool ok[4] = {true, true, true, true};
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, call_repeatedly, &ok[i]);
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        ck_assert(ok[i]);
    }
}
END_TEST

static int allocate_then_fail(Call *call, const void *captures, int64_t index) {
    (void)captures;
    if (!weft_alloc(call, 100, 1) || !weft_scratch_alloc(call, 100, 1))
        return FAULT_MEMORY;
    return index < 500 ? FAULT_NONE : weft_fault(call, FAULT_BOUNDS, 3, 5, "task %d", (int)index);
}

START_TEST(the_first_fault_reaches_the_caller) {
    Call call = {.file = "k.mlir"};
    ck_assert_int_eq(weft_parallel(&call, allocate_then_fail, NULL, TASKS, _i), FAULT_BOUNDS);
    ck_assert_str_eq(weft_last_fault(), "k.mlir:3:5: error: task 500");
    ck_assert_str_eq(weft_last_fault() + weft_fault_report()->message_at, "task 500");
    weft_end_call(&call, FAULT_BOUNDS);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, scratch_is_aligned_and_does_not_overlap);
    tcase_add_test(tests, scratch_is_reused_after_a_release_and_between_calls);
    tcase_add_test(tests, a_nested_call_has_scratch_of_its_own);
    tcase_add_test(tests, impossible_sizes_are_refused);
    tcase_add_test(tests, a_second_free_is_noticed);
    tcase_add_test(tests, every_task_runs_once_as_the_pool_grows);
    tcase_add_test(tests, threads_work_on_both_sides_of_a_fork);
    tcase_add_test(tests, an_idle_thread_takes_over_a_busy_ones_tasks);
    tcase_add_test(tests, callers_may_be_concurrent);
    tcase_add_loop_test(tests, the_first_fault_reaches_the_caller, 1, 4);
}
