#include "proxy/core/turn.h"

#include "proxy/core/limits.h"

void turn_notice(const struct turn *turn, enum log_level level, const char *event,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(turn->arena, format, arguments);
    va_end(arguments);
    *ARRAY_PUSH(turn->arena, turn->update->notices) = (struct notice){level, event, text};
}

void turn_wake_at(const struct turn *turn, int64_t time)
{
    if (time < turn->update->wake_at) {
        turn->update->wake_at = time > turn->now ? time : turn->now;
    }
}

bool turn_take_bulk(const struct turn *turn)
{
    if (turn->now < turn->no_bulk_before || turn->update->bulk == BULK_PER_STEP) {
        turn_wake_at(turn, turn->now + 1);
        return false;
    }
    turn->update->bulk++;
    return true;
}

struct outcome turn_exception(const struct turn *turn, const char *exception, const char *format,
                              ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(turn->arena, format, arguments);
    va_end(arguments);
    return (struct outcome){.exception = arena_string(turn->arena, exception), .message = message};
}

const char *turn_describe(const struct turn *turn, const struct outcome *outcome)
{
    return outcome_describe(outcome, turn->arena);
}

const char *turn_subcluster_name(const struct turn *turn, int subcluster)
{
    return turn->view->subclusters->names[subcluster];
}
