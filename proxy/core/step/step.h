/* What the parts of the core share during one step. */
#ifndef PROXY_CORE_STEP_STEP_H
#define PROXY_CORE_STEP_STEP_H

#include "proxy/core/step/event.h"
#include "proxy/core/step/view.h"

struct step {
    const struct view *view;
    struct application_id id;
    int64_t now;
    struct arena *arena;
    struct update *update;
    int64_t no_bulk_before;
};

/* Adds a line for the log. The daemon puts the application's id before it. */
void step_log(const struct step *step, enum log_level level, const char *event, const char *format,
              ...) __attribute__((format(printf, 4, 5)));

/* Asks for a step no later than `time`. */
void step_wake_at(const struct step *step, int64_t time);

/* Bulk work takes milliseconds and can wait: a plan, a slice, a batch, a long call to an RM. True
 * if the loop has time for one more piece. If not, this asks for a step when it may have. */
bool step_take_bulk(const struct step *step);

/* Turns the AM's call away at once. A call that was waiting goes on waiting. */
void step_refuse(const struct step *step, struct outcome refusal);

/* An exception whose message lives until the step's arena is reset. */
struct outcome step_exception(const struct step *step, const char *exception, const char *format,
                              ...) __attribute__((format(printf, 3, 4)));

/* An RM's exception for a log line: its short name and the first line of its message. */
const char *step_describe(const struct step *step, const struct outcome *outcome);

const char *step_subcluster_name(const struct step *step, int subcluster);

#endif
