#include "proxy/am/log_throttle.h"

#include <inttypes.h>

enum { BURST_LINES = 20, MS_PER_LINE = 5000 };

void log_throttle_warn(struct log_throttle *throttle, uint64_t now, const char *subject,
                       const char *text)
{
    log_throttle_event(throttle, now, LOG_LEVEL_WARNING, throttle->event, subject, text);
}

void log_throttle_event(struct log_throttle *throttle, uint64_t now, enum log_level level,
                        const char *event, const char *subject, const char *text)
{
    uint64_t paid_until = (throttle->paid_until > now ? throttle->paid_until : now) + MS_PER_LINE;
    if (paid_until > now + (uint64_t)(BURST_LINES + throttle->extra_burst) * MS_PER_LINE) {
        throttle->left_out++;
        return;
    }
    throttle->paid_until = paid_until;
    char note[64] = "";
    if (throttle->left_out > 0) {
        snprintf(note, sizeof(note), " (%" PRIu64 " such lines left out)", throttle->left_out);
        throttle->left_out = 0;
    }
    log_event(throttle->log, level, event, "%s: %s%s", subject, text, note);
}
