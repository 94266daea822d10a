/* The runner: `unit-tests [WORD...]` runs the tests whose file or name holds one of the words, or
 * all of them, and ends with the line "N passed, N failed". */
#include "tests/unit/check.h"

#include <CUnit/CUnit.h>
#include <math.h>
#include <sodium/utils.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct arena *check_arena(void)
{
    static struct arena arena;
    return &arena;
}

/* SplitMix64. */
uint64_t check_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

void check_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(check_arena(), format, arguments);
    va_end(arguments);
    printf("FAIL %s\n  %s:%d: %s\n", CU_get_current_test()->pName, file, line, message);
    CU_assertImplementation(CU_FALSE, (unsigned)line, message, file, "", CU_TRUE);
    abort(); /* A fatal assertion jumps out of the test. */
}

void check_int(struct check_site site, intmax_t actual, intmax_t expected)
{
    if (actual != expected) {
        check_fail(site.file, site.line, "%s is %jd, expected %jd", site.expression, actual,
                   expected);
    }
}

void check_near(struct check_site site, double actual, double expected, double tolerance)
{
    if (!(fabs(actual - expected) <= tolerance)) {
        check_fail(site.file, site.line, "%s is %.17g, expected %.17g within %g", site.expression,
                   actual, expected, tolerance);
    }
}

static const char *quoted(const char *text)
{
    return text ? arena_format(check_arena(), "\"%s\"", text) : "NULL";
}

void check_string(struct check_site site, const char *actual, const char *expected)
{
    if (actual && expected ? strcmp(actual, expected) != 0 : actual != expected) {
        check_fail(site.file, site.line, "%s is %s, expected %s", site.expression, quoted(actual),
                   quoted(expected));
    }
}

void check_contains(struct check_site site, const char *actual, const char *part)
{
    if (actual == NULL || strstr(actual, part) == NULL) {
        check_fail(site.file, site.line, "%s is %s, expected it to contain %s", site.expression,
                   quoted(actual), quoted(part));
    }
}

static const char *hex(struct bytes bytes)
{
    size_t size = bytes.size * 2 + 1;
    return sodium_bin2hex(arena_alloc(check_arena(), size, 1), size, bytes.data, bytes.size);
}

void check_bytes(struct check_site site, struct bytes actual, struct bytes expected)
{
    if (!bytes_equal(actual, expected)) {
        check_fail(site.file, site.line, "%s is [%s], expected [%s]", site.expression, hex(actual),
                   hex(expected));
    }
}

static void end_test(void)
{
    arena_free(check_arena());
}

/* Each file is one suite. */
void check_register(const struct check_test *test)
{
    CU_set_error_action(CUEA_ABORT);
    if (!CU_registry_initialized()) {
        CU_initialize_registry();
    }
    CU_pSuite suite = CU_get_suite(test->file);
    if (suite == NULL) {
        suite = CU_add_suite_with_setup_and_teardown(test->file, NULL, NULL, NULL, end_test);
    }
    CU_add_test(suite, test->name, test->run);
}

static bool is_chosen(CU_pSuite suite, CU_pTest test, char **words)
{
    for (char **word = words; *word != NULL; word++) {
        if (strstr(suite->pName, *word) != NULL || strstr(test->pName, *word) != NULL) {
            return true;
        }
    }
    return words[0] == NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (CU_pSuite suite = CU_get_registry()->pSuite; suite != NULL; suite = suite->pNext) {
        for (CU_pTest test = suite->pTest; test != NULL; test = test->pNext) {
            CU_set_test_active(test, is_chosen(suite, test, argv + 1));
        }
    }
    CU_set_fail_on_inactive(CU_FALSE);
    CU_run_all_tests();
    unsigned run = CU_get_number_of_tests_run();
    unsigned failed = CU_get_number_of_tests_failed();
    CU_cleanup_registry();
    printf("%u passed, %u failed\n", run - failed, failed);
    return run > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
