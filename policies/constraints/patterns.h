/* Finds the first of many host patterns that matches a name, without trying each. Patterns are as
 * in the shell, in any letter case. */
#ifndef POLICIES_CONSTRAINTS_PATTERNS_H
#define POLICIES_CONSTRAINTS_PATTERNS_H

#include "common/base/arena.h"

enum { NO_PATTERN = -1 };

struct patterns;

/* None yet. They live in `arena`, which must stay where it is. */
struct patterns *patterns_create(struct arena *arena);

/* `pattern` is borrowed. `value` is not negative. */
void patterns_add(struct patterns *patterns, const char *pattern, int value);

/* The least value among the patterns that match, or NO_PATTERN. */
int patterns_match(const struct patterns *patterns, const char *name);

#endif
