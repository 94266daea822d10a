#include "common/base/log.h"

#include <stdarg.h>
#include <time.h>

enum { MAX_TEXT = 2048, ESCAPE_SIZE = 4 };

const char *log_level_name(enum log_level level)
{
    static const char *const names[] = {"debug", "info", "warning", "error"};
    return names[level];
}

static void escape(const char *text, char *out)
{
    for (const unsigned char *c = (const unsigned char *)text; *c != '\0'; c++) {
        if (*c < ' ' || *c == 0x7f || *c == '\\') {
            out += snprintf(out, ESCAPE_SIZE + 1, "\\x%02x", *c);
        } else {
            *out++ = (char)*c;
        }
    }
    *out = '\0';
}

void log_event(const struct log *log, enum log_level level, const char *event, const char *format,
               ...)
{
    if (level < log->threshold) {
        return;
    }
    char text[MAX_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    char escaped[MAX_TEXT * ESCAPE_SIZE];
    escape(text, escaped);

    struct timespec now;
    struct tm utc;
    char stamp[32];
    timespec_get(&now, TIME_UTC);
    strftime(stamp, sizeof(stamp), "%FT%T", gmtime_r(&now.tv_sec, &utc));
    fprintf(log->stream, "%s.%03ldZ %s %s %s\n", stamp, now.tv_nsec / 1000000,
            log_level_name(level), event, escaped);
    fflush(log->stream);
}
