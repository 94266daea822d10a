/* The log: one line an event. Control characters in the text are escaped, so text that a client
 * chose cannot forge a line. */
#ifndef COMMON_BASE_LOG_H
#define COMMON_BASE_LOG_H

#include <stdio.h>

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };

struct log {
    FILE *stream;
    enum log_level threshold;
};

const char *log_level_name(enum log_level level);

/* Writes "TIME LEVEL EVENT TEXT". `event` is a fixed name that a program can match. */
void log_event(const struct log *log, enum log_level level, const char *event, const char *format,
               ...) __attribute__((format(printf, 4, 5)));

#endif
