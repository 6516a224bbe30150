/* tests/unit/unit.h: each AREA_test.c becomes a program, by defining add_tests. */
#ifndef WEFT_TESTS_UNIT_H
#define WEFT_TESTS_UNIT_H

#include <check.h>

void add_tests(TCase *tests);

#endif
