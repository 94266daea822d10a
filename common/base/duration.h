/* A length of time as people write it: "30s", "1.5m". */
#ifndef COMMON_BASE_DURATION_H
#define COMMON_BASE_DURATION_H

#include <stdint.h>

#include "common/base/error.h"

enum { MAX_DURATION_MS = 24 * 60 * 60 * 1000 };

/* A number and one of ms, s, m, min and h, in any letter case. Fails past MAX_DURATION_MS. */
bool duration_parse(const char *text, int64_t *milliseconds, struct error *error);

#endif
