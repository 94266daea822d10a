#include "proxy/sim/model/rm/state.h"

struct outcome rm_exception(struct arena *arena, const char *exception, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return (struct outcome){.exception = exception, .message = message};
}

struct outcome rm_malformed(const struct call *call)
{
    return rm_exception(call->arena, EXCEPTION_YARN, "The argument of %s is malformed",
                        method_name(call->method));
}

struct rm_application *state_find_application(const struct rm *rm, struct application_id id)
{
    struct application_key key = {id.cluster_timestamp, id.number};
    struct rm_application *application = NULL;
    HASH_FIND(hh, rm->applications, &key, sizeof(key), application);
    return application;
}

struct rm_application *state_find_attempt(const struct rm *rm, struct attempt_id id)
{
    struct rm_application *application = state_find_application(rm, id.application);
    bool current = application != NULL && application->attempt.number == id.number;
    return current && application->launched ? application : NULL;
}

bool state_is_live(const struct rm_application *application)
{
    return application != NULL && application->state < YARN_FINISHED;
}
