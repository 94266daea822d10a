/* The index of host patterns against the C library, which tries them one by one. */
#include <fnmatch.h>

#include "common/base/alloc.h"
#include "policies/constraints/patterns.h"
#include "tests/unit/check.h"

static const char *random_text(const char *const *pieces, size_t count, uint64_t *seed)
{
    const char *text = "";
    for (uint64_t left = 1 + check_random(seed) % 5; left > 0; left--) {
        text = arena_format(check_arena(), "%s%s", text, pieces[check_random(seed) % count]);
    }
    return text;
}

TEST(the_first_matching_pattern_is_the_one_that_trying_each_finds)
{
    enum { PATTERNS = 12, PLAIN = 4 };
    static const char *const pieces[] = {"a", "B", "b", "-", "*", "?", "[ab]", "[!a]", "\\a", "["};
    int matched = 0;
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        const char *texts[PATTERNS];
        struct patterns *patterns = patterns_create(check_arena());
        for (int i = 0; i < PATTERNS; i++) {
            texts[i] = random_text(pieces, COUNT_OF(pieces), &seed);
            patterns_add(patterns, texts[i], i);
        }
        for (int names = 0; names < 30; names++) {
            const char *name = random_text(pieces, PLAIN, &seed);
            int first = 0;
            while (first < PATTERNS && fnmatch(texts[first], name, FNM_CASEFOLD) != 0) {
                first++;
            }
            CHECK_INT(patterns_match(patterns, name), first < PATTERNS ? first : NO_PATTERN);
            matched += first < PATTERNS;
        }
    }
    CHECK(matched > 1000);
}
