/* What a unit test is written with. A test file needs only its line in tests/unit/local.mk:
 *
 *     TEST(an_empty_ledger_wants_nothing)
 *     {
 *         CHECK_INT(ledger_want(&ledger), 0);
 *     }
 *
 * A check that fails prints its file, line and values, and ends that test. */
#ifndef TESTS_UNIT_CHECK_H
#define TESTS_UNIT_CHECK_H

#include <stdbool.h>
#include <stdint.h>

#include "common/base/arena.h"
#include "common/base/bytes.h"

struct check_test {
    const char *file;
    const char *name;
    void (*run)(void);
};

#define TEST(name)                                                                                 \
    static void test_##name(void);                                                                 \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        check_register(&(struct check_test){__FILE__, #name, test_##name});                        \
    }                                                                                              \
    static void test_##name(void)

#define FAIL(...) check_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))

/* The value under test comes first. CHECK_STRING takes NULL on either side. */
#define CHECK_INT(actual, expected)                                                                \
    check_int(CHECK_SITE(#actual), (intmax_t)(actual), (intmax_t)(expected))
#define CHECK_NEAR(actual, expected, tolerance)                                                    \
    check_near(CHECK_SITE(#actual), (actual), (expected), (tolerance))
#define CHECK_STRING(actual, expected) check_string(CHECK_SITE(#actual), (actual), (expected))
#define CHECK_CONTAINS(actual, part) check_contains(CHECK_SITE(#actual), (actual), (part))
#define CHECK_BYTES(actual, expected) check_bytes(CHECK_SITE(#actual), (actual), (expected))

/* The bytes of a string literal, which may hold NULs, without its terminator. */
#define BYTES(literal) ((struct bytes){(const uint8_t *)("" literal), sizeof(literal) - 1})

/* An arena that is freed when the test ends. */
struct arena *check_arena(void);

/* The next number of a sequence that is the same on every machine. `state` starts as the seed. */
uint64_t check_random(uint64_t *state);

/* The rest serves the macros. */
struct check_site {
    const char *file;
    int line;
    const char *expression;
};
#define CHECK_SITE(expression) ((struct check_site){__FILE__, __LINE__, expression})

void check_register(const struct check_test *test);
_Noreturn void check_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void check_int(struct check_site site, intmax_t actual, intmax_t expected);
void check_near(struct check_site site, double actual, double expected, double tolerance);
void check_string(struct check_site site, const char *actual, const char *expected);
void check_contains(struct check_site site, const char *actual, const char *part);
void check_bytes(struct check_site site, struct bytes actual, struct bytes expected);

#endif
