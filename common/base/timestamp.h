/* Seconds since 1970 as RFC 3339 text, such as "2030-01-31T18:00:00Z". */
#ifndef COMMON_BASE_TIMESTAMP_H
#define COMMON_BASE_TIMESTAMP_H

#include <stdbool.h>
#include <stdint.h>

struct timestamp_text {
    char text[32];
};

/* In UTC. `timestamp_format(t).text` lasts to the end of a statement. */
struct timestamp_text timestamp_format(int64_t seconds);

/* Takes any offset from UTC, and drops a fraction of a second. */
bool timestamp_parse(const char *text, int64_t *seconds);

#endif
