#include "proxy/core/am/am_calls.h"

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/am/admission.h"
#include "proxy/core/am/am_allocate.h"
#include "proxy/core/am/am_response.h"
#include "proxy/core/am/cluster_figures.h"
#include "proxy/core/am/memory_budget.h"
#include "proxy/core/am/retried_calls.h"
#include "proxy/core/placement/refusals.h"
#include "proxy/core/rm/attempt.h"
#include "proxy/core/rm/uam_takeover.h"
#include "proxy/core/step/limits.h"

static void refuse(const struct step *step, struct outcome refusal)
{
    step->update->refused = true;
    step->update->refusal = refusal;
}

static void refuse_opaque(const struct step *step, const struct event *event)
{
    const char *cause =
        event->argument.size > MAX_OPAQUE_CALL_BYTES
            ? arena_format(step->arena, "it is past the limit of %d bytes", MAX_OPAQUE_CALL_BYTES)
            : "it is malformed";
    refuse(step, admission_bad_argument(step, event->method, cause));
}

static struct outcome attempt_not_found(const struct step *step, int32_t number)
{
    return step_exception(step, EXCEPTION_ATTEMPT_NOT_FOUND, "Application attempt %s is over",
                          attempt_id_text((struct attempt_id){step->id, number}).text);
}

static void start_waiting(struct application *application, enum method method, int64_t deadline)
{
    /* A retry takes the place of its first try, whose changes still have to be stored with it. */
    bool changed_state = application->waiting.changed_state;
    state_drop_deferred(application);
    application->waiting = (struct waiting_call){
        .active = true, .method = method, .deadline = deadline, .changed_state = changed_state};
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
        bytes_assign(&attempt->register_request, event->argument);
        uam_takeover_receive(application, step, &event->stored_application);
        attempt->phase = PHASE_REGISTERING;
        dirty_records_mark(&application->dirty, &attempt->stored);
        link_enter(home, &application->dirty, LINK_REGISTERING);
    } else if (attempt->phase == PHASE_ENDING ||
               !bytes_equal(attempt->register_request, event->argument)) {
        refuse(step,
               step_exception(step, EXCEPTION_INVALID_MASTER_REQUEST, ALREADY_REGISTERED_MESSAGE,
                              application_id_text(step->id).text));
        return;
    } else if (attempt->phase == PHASE_RUNNING && application->reply.response_id != 0) {
        /* An AM that registers again counts from 0 again. */
        application->reply.response_id = 0;
        dirty_records_mark(&application->dirty, &application->reply.stored);
    }
    home->due |= !home->answered && !home->in_flight;
    start_waiting(application, METHOD_REGISTER, NEVER);
}

static void take_finish(struct application *application, const struct step *step,
                        const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    struct finish_request request;
    if (event->argument.size > MAX_OPAQUE_CALL_BYTES ||
        !codec_decode_finish_request(step->arena, event->argument, &request)) {
        refuse_opaque(step, event);
        return;
    }
    if (!bytes_equal(attempt->finish_request, event->argument)) {
        bytes_assign(&attempt->finish_request, event->argument);
        dirty_records_mark(&application->dirty, &attempt->stored);
    }
    state_link(application, step->view->home);
    start_waiting(application, METHOD_FINISH, NEVER);
}

/* Returns true if the call is the next one, and not a repeat or out of order. */
static bool is_next(struct application *application, const struct step *step, int32_t response_id)
{
    struct reply *reply = &application->reply;
    if (response_id_next(response_id) == reply->response_id) {
        start_waiting(application, METHOD_ALLOCATE, step->now);
        state_answer(application, step, (struct outcome){.result = reply->encoded});
        return false;
    }
    if (reply->outdated && response_id >= 0) {
        reply->response_id = response_id;
    }
    reply->outdated = false;
    if (response_id != reply->response_id) {
        struct attempt_id attempt = {step->id, application->attempt.number};
        refuse(step,
               step_exception(step, EXCEPTION_INVALID_MASTER_REQUEST, RESPONSE_ID_MESSAGE,
                              attempt_id_text(attempt).text, reply->response_id, response_id));
    }
    return response_id == reply->response_id;
}

/* A retry of the deferred call only takes over its wait. Starting again would let the RMs hear half
 * of its rows, and an impatient AM would never be done. */
static bool is_deferred(const struct application *application, const struct event *event)
{
    return event->argument.size > 0 && bytes_equal(application->waiting.deferred, event->argument);
}

static void take_allocate(struct application *application, const struct step *step,
                          const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    struct allocate_request request;
    struct error error;
    if (!am_allocate_read(step, event->argument, &request, &error)) {
        refuse(step, admission_bad_argument(step, event->method, error.message));
    } else if (attempt->phase < PHASE_RUNNING) {
        if (attempt->phase == PHASE_UNREGISTERED && attempt->user == NULL) {
            /* It has registered before, with a daemon whose journal is lost. */
            state_link(application, step->view->home);
            attempt->adopted = attempt->resumed = true;
            dirty_records_mark(&application->dirty, &attempt->stored);
            application->must_store = true;
        }
        refuse(step, step_exception(step, EXCEPTION_NOT_REGISTERED,
                                    "AM is not registered for known application attempt: %s",
                                    attempt_id_text(event->attempt).text));
    } else if (attempt->phase == PHASE_ENDING &&
               (!application->am_finished || application->reply.encoded.size == 0)) {
        refuse(step, attempt_not_found(step, attempt->number));
    } else if (!is_next(application, step, request.response_id) ||
               is_deferred(application, event)) {
        return;
    } else if (attempt->raised.exception != NULL) {
        start_waiting(application, METHOD_ALLOCATE, step->now);
        state_answer(
            application, step,
            step_exception(step, attempt->raised.exception, "%s", attempt->raised.message));
        kept_exception_set(&attempt->raised, NULL);
        dirty_records_mark(&application->dirty, &attempt->stored);
    } else if (attempt->phase == PHASE_ENDING) {
        start_waiting(application, METHOD_ALLOCATE, step->now);
    } else {
        start_waiting(application, METHOD_ALLOCATE, step->now + step->view->timing.rm_timeout);
        retried_calls_leave_out(&application->pending, step, &request);
        am_allocate_take(application, step, event, &request);
    }
}

static void check_token(struct application *application, const struct step *step,
                        const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    bool changed;
    if (!am_tokens_accept(&attempt->tokens, step->arena, &event->token, &changed)) {
        refuse(step, step_exception(step, EXCEPTION_INVALID_TOKEN,
                                    "This is not the token that %s has registered with",
                                    attempt_id_text(event->attempt).text));
        step_log(step, LOG_LEVEL_WARNING, "token_unknown",
                 "a caller has another token than attempt %d has registered with", attempt->number);
    } else if (changed) {
        dirty_records_mark(&application->dirty, &attempt->stored);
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
        refuse(step, step_exception(step, EXCEPTION_RETRIABLE,
                                    "The unmanaged AMs of an earlier attempt are being ended"));
    } else if (is_later ||
               (event->attempt.number == attempt->number && is_unclaimed(application))) {
        state_drop_deferred(application);
        application->waiting = (struct waiting_call){0};
        if (!attempt_begin(application, step, event->attempt.number, &event->token)) {
            refuse(step, step_exception(step, EXCEPTION_RETRIABLE,
                                        "The asks of an earlier attempt are being cancelled"));
        }
    } else if (event->attempt.number < attempt->number || attempt->phase == PHASE_RETIRED) {
        refuse(step, attempt_not_found(step, event->attempt.number));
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
    application->vouched_at = step->now;
    if (!application->waiting.active) {
        application->am_pause = step->now - application->am_heard_at;
    }
    struct outcome refusal = memory_budget_check_call(application, step, event->argument.size);
    if (refusal.exception != NULL) {
        step_log(step, LOG_LEVEL_INFO, "allocate_refused", "%s", step_describe(step, &refusal));
        refuse(step, refusal);
    } else if (event->method == METHOD_REGISTER) {
        take_register(application, step, event);
    } else if (event->method == METHOD_ALLOCATE) {
        take_allocate(application, step, event);
    } else {
        take_finish(application, step, event);
    }
}

/* The RMs have said how large they are, and the secondaries which containers the attempt keeps. */
static bool is_registered(const struct application *application, const struct step *step)
{
    const struct link *home = application->links[application->view->home];
    if (application->policy == NULL || home->state != LINK_READY ||
        uam_takeover_lacks_listing(application) ||
        !(home->answered || home->failures > 0 || home->down)) {
        return false;
    }
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        if (application->links[s]->rejoin && !application->links[s]->down) {
            return false;
        }
    }
    if (step->now < application->figures_by && !cluster_figures_are_complete(application)) {
        step_wake_at(step, application->figures_by);
        return false;
    }
    return true;
}

/* Secondaries that wait for a word from home are not worth waiting for once home has failed. */
static void forget_uncalled(struct application *application, const struct step *step)
{
    subcluster_set *awaited = &application->waiting.awaited;
    if (subcluster_in(application->view->home, *awaited) ||
        !uam_takeover_is_in_doubt(application, step)) {
        return;
    }
    FOR_EACH_SUBCLUSTER (s, *awaited) {
        *awaited &= application->links[s]->in_flight ? ~(subcluster_set)0 : ~subcluster_bit(s);
    }
}

void am_calls_answer(struct application *application, const struct step *step)
{
    const struct waiting_call *waiting = &application->waiting;
    enum phase phase = application->attempt.phase;
    if (!waiting->active) {
        return;
    }
    if (phase == PHASE_RETIRED ||
        (phase == PHASE_ENDING && waiting->method != METHOD_FINISH &&
         (!application->am_finished || waiting->method == METHOD_REGISTER))) {
        state_answer(application, step, attempt_not_found(step, application->attempt.number));
    } else if (waiting->method == METHOD_REGISTER) {
        if (phase == PHASE_REGISTERING && application->policy && application->placed.fault) {
            /* Running without a rule that could not be read might break it. */
            state_answer(application, step,
                         step_exception(step, EXCEPTION_YARN, "%s", application->placed.fault));
        } else if (phase == PHASE_RUNNING || is_registered(application, step)) {
            am_response_answer_register(application, step);
        }
    } else if (waiting->method == METHOD_ALLOCATE) {
        forget_uncalled(application, step);
        if (waiting->deferred.size == 0 &&
            (waiting->awaited == 0 || step->now >= waiting->deadline)) {
            FOR_EACH_SUBCLUSTER (s, waiting->awaited) {
                application->links[s]->slow = true;
            }
            struct outcome refusal = refusals_for_am(application, step);
            if (refusal.exception != NULL) {
                state_answer(application, step, refusal);
            } else {
                am_response_answer_allocate(application, step);
            }
        } else if (waiting->deferred.size > 0 && !waiting->slicing.awaits_maxima) {
            step_wake_at(step, step->now + 1);
        } else {
            step_wake_at(step, waiting->deadline);
        }
    }
}
