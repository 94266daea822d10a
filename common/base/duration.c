#include "common/base/duration.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE };

static const struct {
    const char *name;
    int milliseconds;
} units[] = {{"ms", 1}, {"s", SECOND}, {"m", MINUTE}, {"min", MINUTE}, {"h", HOUR}};

bool duration_parse(const char *text, int64_t *milliseconds, struct error *error)
{
    char *end;
    double number = strtod(text, &end);
    bool plain = end > text && end == text + strspn(text, "0123456789.");
    const char *unit = end + strspn(end, " ");
    for (size_t i = 0; plain && i < COUNT_OF(units); i++) {
        if (strcasecmp(unit, units[i].name) == 0) {
            double exact = number * units[i].milliseconds;
            if (exact > MAX_DURATION_MS) {
                return error_set(error, "\"%s\" is longer than the limit of 24h", text);
            }
            *milliseconds = llround(exact);
            return true;
        }
    }
    return error_set(error, "\"%s\" is not a duration; write a number and a unit: ms, s, m or h",
                     text);
}
