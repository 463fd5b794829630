/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/base/error.h"

/* Defines a test, for cmocka_unit_test(). */
#define TEST(name) static void name(UNUSED void **state)

/* Both take the error over. The second wants one whose message holds the text. */
#define assert_ok(call) check_error((call), NULL, __FILE__, __LINE__)
#define assert_error(call, text) check_error((call), (text), __FILE__, __LINE__)
void check_error(struct error *error, const char *text, const char *file, int line);

/* Seeded, so that a failure repeats. */
uint64_t random_next(uint64_t *seed);
