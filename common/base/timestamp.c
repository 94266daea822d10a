#include "common/base/timestamp.h"

#include <string.h>
#include <strings.h>
#include <time.h>

struct timestamp_text timestamp_format(int64_t seconds)
{
    struct timestamp_text out = {""};
    struct tm utc;
    if (gmtime_r(&(time_t){seconds}, &utc) != NULL) {
        strftime(out.text, sizeof(out.text), "%FT%TZ", &utc);
    }
    return out;
}

bool timestamp_parse(const char *text, int64_t *seconds)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (rest == NULL || *rest == '\0' || strchr("Tt ", *rest) == NULL ||
        (rest = strptime(rest + 1, "%T", &parts)) == NULL) {
        return false;
    }
    if (*rest == '.') {
        rest += 1 + strspn(rest + 1, "0123456789");
    }
    rest = strptime(strcasecmp(rest, "z") == 0 ? "Z" : rest, "%z", &parts);
    long offset = parts.tm_gmtoff;
    int day = parts.tm_mday;
    *seconds = timegm(&parts) - offset;
    /* timegm carries a day that the month lacks into the next. */
    return rest != NULL && *rest == '\0' && parts.tm_mday == day;
}
