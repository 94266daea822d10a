/* What the parts of the core share during one step. */
#ifndef PROXY_CORE_TURN_H
#define PROXY_CORE_TURN_H

#include "proxy/core/step.h"
#include "proxy/core/view.h"

struct turn {
    const struct view *view;
    struct application_id id;
    int64_t now;
    struct arena *arena;
    struct update *update;
    int64_t no_bulk_before;
};

/* Adds a line for the log. The daemon puts the application's id before it. */
void turn_notice(const struct turn *turn, enum log_level level, const char *event,
                 const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Asks for a step no later than `time`. */
void turn_wake_at(const struct turn *turn, int64_t time);

/* Bulk work takes milliseconds and can wait: a plan, a slice, a stretch, a long call to an RM. True
 * if the loop has time for one more piece. If not, this asks for a step when it may have. */
bool turn_take_bulk(const struct turn *turn);

/* An exception whose message lives until the step's arena is reset. */
struct outcome turn_exception(const struct turn *turn, const char *exception, const char *format,
                              ...) __attribute__((format(printf, 3, 4)));

/* An RM's exception for a log line: its short name and the first line of its message. */
const char *turn_describe(const struct turn *turn, const struct outcome *outcome);

const char *turn_subcluster_name(const struct turn *turn, int subcluster);

#endif
