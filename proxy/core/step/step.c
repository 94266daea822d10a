#include "proxy/core/step/step.h"

#include "proxy/core/step/limits.h"

void step_log(const struct step *step, enum log_level level, const char *event, const char *format,
              ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(step->arena, format, arguments);
    va_end(arguments);
    *ARRAY_PUSH(step->arena, step->update->notices) = (struct notice){level, event, text};
}

void step_wake_at(const struct step *step, int64_t time)
{
    if (time < step->update->wake_at) {
        step->update->wake_at = time > step->now ? time : step->now;
    }
}

bool step_take_bulk(const struct step *step)
{
    if (step->now < step->no_bulk_before || step->update->bulk == BULK_PER_STEP) {
        step_wake_at(step, step->now + 1);
        return false;
    }
    step->update->bulk++;
    return true;
}

struct outcome step_exception(const struct step *step, const char *exception, const char *format,
                              ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(step->arena, format, arguments);
    va_end(arguments);
    return (struct outcome){.exception = arena_string(step->arena, exception), .message = message};
}

const char *step_describe(const struct step *step, const struct outcome *outcome)
{
    return outcome_describe(outcome, step->arena);
}

const char *step_subcluster_name(const struct step *step, int subcluster)
{
    return step->view->subclusters->names[subcluster];
}

void step_refuse(const struct step *step, struct outcome refusal)
{
    step->update->refused = true;
    step->update->refusal = refusal;
}
