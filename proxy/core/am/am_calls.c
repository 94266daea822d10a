#include "proxy/core/am/am_calls.h"

#include "common/codec/codec.h"
#include "proxy/core/am/allocate_validation.h"
#include "proxy/core/am/am_allocate.h"
#include "proxy/core/am/am_response.h"
#include "proxy/core/am/memory_budget.h"
#include "proxy/core/rm/attempt_retry.h"
#include "proxy/core/rm/attempt_watch.h"
#include "proxy/core/rm/uam_takeover.h"
#include "proxy/core/state/rm_schedule.h"
#include "proxy/core/step/limits.h"

static void refuse_opaque(const struct step *step, const struct event *event)
{
    const char *cause =
        event->argument.size > MAX_OPAQUE_CALL_BYTES
            ? arena_format(step->arena, "it is past the limit of %d bytes", MAX_OPAQUE_CALL_BYTES)
            : "it is malformed";
    step_refuse(step, allocate_validation_bad_argument(step, event->method, cause));
}

static void take_register(struct application *application, const struct step *step,
                          const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    struct link *home = state_link(application, step->view->home);
    struct register_request request;
    if (event->argument.size > MAX_OPAQUE_CALL_BYTES ||
        !codec_decode_register_request(step->arena, event->argument, &request)) {
        refuse_opaque(step, event);
        return;
    }
    if (attempt->phase == PHASE_UNREGISTERED) {
        attempt_start_registering(attempt, step, event);
        uam_takeover_keep_tokens(application, event->stored_application.tokens);
        link_enter(home, LINK_REGISTERING);
    } else if (attempt->phase == PHASE_ENDING ||
               !bytes_equal(attempt->register_request, event->argument)) {
        step_refuse(step,
                    step_exception(step, EXCEPTION_INVALID_MASTER_REQUEST,
                                   ALREADY_REGISTERED_MESSAGE, application_id_text(step->id).text));
        return;
    } else if (attempt->phase == PHASE_RUNNING) {
        am_response_count_from_zero(application);
    }
    if (!home->allocate.answered && !link_is_calling(home)) {
        rm_schedule_again(application, home);
    }
    waiting_call_begin(&application->waiting, METHOD_REGISTER, NEVER);
}

static void take_finish(struct application *application, const struct step *step,
                        const struct event *event)
{
    struct finish_request request;
    if (event->argument.size > MAX_OPAQUE_CALL_BYTES ||
        !codec_decode_finish_request(step->arena, event->argument, &request)) {
        refuse_opaque(step, event);
        return;
    }
    attempt_take_finish_request(&application->attempt, event->argument);
    state_link(application, step->view->home);
    waiting_call_begin(&application->waiting, METHOD_FINISH, NEVER);
}

static void check_token(struct application *application, const struct step *step,
                        const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    if (!attempt_check_token(attempt, step, &event->token)) {
        step_refuse(step, step_exception(step, EXCEPTION_INVALID_TOKEN,
                                         "This is not the token that %s has registered with",
                                         attempt_id_text(event->attempt).text));
        step_log(step, LOG_LEVEL_WARNING, "token_unknown",
                 "a caller has another token than attempt %d has registered with", attempt->number);
    }
}

/* No call of the attempt is under way or remembered, so any of its tokens may begin it. */
static bool is_unclaimed(const struct application *application)
{
    const struct attempt *attempt = &application->attempt;
    return attempt->phase == PHASE_UNREGISTERED && !attempt->resumed &&
           !application->waiting.active;
}

/* Returns true if the caller is the present attempt, which it may become by this call. */
static bool let_in(struct application *application, const struct step *step,
                   const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    bool is_later = event->attempt.number > attempt->number;
    if (is_later && attempt->phase == PHASE_ENDING) {
        step_refuse(step,
                    step_exception(step, EXCEPTION_RETRIABLE,
                                   "The unmanaged AMs of an earlier attempt are being ended"));
    } else if (is_later ||
               (event->attempt.number == attempt->number && is_unclaimed(application))) {
        waiting_call_cancel(&application->waiting);
        if (!attempt_retry_begin(application, step, event)) {
            step_refuse(step, step_exception(step, EXCEPTION_RETRIABLE,
                                             "The asks of an earlier attempt are being cancelled"));
        }
    } else if (event->attempt.number < attempt->number || attempt->phase == PHASE_RETIRED) {
        step_refuse(step, am_response_attempt_over(step, event->attempt.number));
    } else {
        check_token(application, step, event);
    }
    return !step->update->refused;
}

void am_calls_take(struct application *application, const struct step *step,
                   const struct event *event)
{
    if (!let_in(application, step, event)) {
        return;
    }
    attempt_watch_note_am_call(application, step);
    waiting_call_note_pause(&application->waiting, step);
    struct outcome refusal = memory_budget_check_call(application, step, event->argument.size);
    if (refusal.exception != NULL) {
        step_log(step, LOG_LEVEL_INFO, "allocate_refused", "%s", step_describe(step, &refusal));
        step_refuse(step, refusal);
    } else if (event->method == METHOD_REGISTER) {
        take_register(application, step, event);
    } else if (event->method == METHOD_ALLOCATE) {
        am_allocate_take(application, step, event);
    } else {
        take_finish(application, step, event);
    }
}
