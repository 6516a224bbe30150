/* tests/unit/main.c: runs the tests of one AREA_test.c, each in a process of its own. */
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

enum { SECONDS_BEFORE_A_HANG = 300 };

int main(int argc, char **argv) {
    Suite *suite = suite_create(argc ? basename(argv[0]) : "test");
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, SECONDS_BEFORE_A_HANG);
    add_tests(tests);
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
