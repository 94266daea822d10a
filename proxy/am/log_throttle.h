/* Warnings that a stranger can cause, at a rate that cannot fill a disk. */
#ifndef PROXY_AM_LOG_THROTTLE_H
#define PROXY_AM_LOG_THROTTLE_H

#include <stdint.h>

#include "common/base/log.h"

/* One for each event, so that a flood of one kind hides no other. Set the first three only. */
struct log_throttle {
    const struct log *log;
    const char *event;
    unsigned extra_burst; /* lines that may come at once, beyond the usual few */
    uint64_t paid_until;  /* each line moves it on; too far ahead of the time, lines are left out */
    uint64_t left_out;
};

/* Logs a warning, or counts it for the next one to mention. `now` is in milliseconds. */
void log_throttle_warn(struct log_throttle *throttle, uint64_t now, const char *subject,
                       const char *text);

/* The same for any level and event. */
void log_throttle_event(struct log_throttle *throttle, uint64_t now, enum log_level level,
                        const char *event, const char *subject, const char *text);

#endif
