#include "proxy/core/am_calls.h"

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/admission.h"
#include "proxy/core/attempt.h"
#include "proxy/core/budget.h"
#include "proxy/core/cluster_figures.h"
#include "proxy/core/delivery.h"
#include "proxy/core/heartbeat.h"
#include "proxy/core/limits.h"
#include "proxy/core/refusals.h"
#include "proxy/core/repeats.h"
#include "proxy/core/succession.h"

static void refuse(const struct turn *turn, struct outcome refusal)
{
    turn->update->refused = true;
    turn->update->refusal = refusal;
}

static void refuse_opaque(const struct turn *turn, const struct event *event)
{
    const char *cause =
        event->argument.size > MAX_OPAQUE_CALL_BYTES
            ? arena_format(turn->arena, "it is past the limit of %d bytes", MAX_OPAQUE_CALL_BYTES)
            : "it is malformed";
    refuse(turn, admission_bad_argument(turn, event->method, cause));
}

static struct outcome attempt_not_found(const struct turn *turn, int32_t number)
{
    return turn_exception(turn, EXCEPTION_ATTEMPT_NOT_FOUND, "Application attempt %s is over",
                          attempt_id_text((struct attempt_id){turn->id, number}).text);
}

static void start_waiting(struct application *application, enum method method, int64_t deadline)
{
    /* A retry takes the place of its first try, whose changes still have to be stored with it. */
    bool changed_state = application->waiting.changed_state;
    state_drop_held(application);
    application->waiting = (struct waiting_call){
        .active = true, .method = method, .deadline = deadline, .changed_state = changed_state};
}

static void take_register(struct application *application, const struct turn *turn,
                          const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    struct link *home = state_link(application, turn->view->home);
    struct register_request request;
    if (event->argument.size > MAX_OPAQUE_CALL_BYTES ||
        !codec_decode_register_request(turn->arena, event->argument, &request)) {
        refuse_opaque(turn, event);
        return;
    }
    if (attempt->phase == PHASE_UNREGISTERED) {
        bytes_assign(&attempt->register_request, event->argument);
        succession_receive(application, turn, &event->heritage);
        attempt->phase = PHASE_REGISTERING;
        changes_touch(&application->changes, &attempt->stored);
        link_enter(home, &application->changes, LINK_REGISTERING);
    } else if (attempt->phase == PHASE_ENDING ||
               !bytes_equal(attempt->register_request, event->argument)) {
        refuse(turn,
               turn_exception(turn, EXCEPTION_INVALID_MASTER_REQUEST, ALREADY_REGISTERED_MESSAGE,
                              application_id_text(turn->id).text));
        return;
    } else if (attempt->phase == PHASE_RUNNING && application->reply.response_id != 0) {
        /* An AM that registers again counts from 0 again. */
        application->reply.response_id = 0;
        changes_touch(&application->changes, &application->reply.stored);
    }
    home->due |= !home->answered && !home->in_flight;
    start_waiting(application, METHOD_REGISTER, NEVER);
}

static void take_finish(struct application *application, const struct turn *turn,
                        const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    struct finish_request request;
    if (event->argument.size > MAX_OPAQUE_CALL_BYTES ||
        !codec_decode_finish_request(turn->arena, event->argument, &request)) {
        refuse_opaque(turn, event);
        return;
    }
    if (!bytes_equal(attempt->finish_request, event->argument)) {
        bytes_assign(&attempt->finish_request, event->argument);
        changes_touch(&application->changes, &attempt->stored);
    }
    state_link(application, turn->view->home);
    start_waiting(application, METHOD_FINISH, NEVER);
}

/* Returns true if the call is the next one, and not a repeat or out of order. */
static bool is_next(struct application *application, const struct turn *turn, int32_t response_id)
{
    struct reply *reply = &application->reply;
    if (response_id_next(response_id) == reply->response_id) {
        start_waiting(application, METHOD_ALLOCATE, turn->now);
        state_answer(application, turn, (struct outcome){.result = reply->encoded});
        return false;
    }
    if (reply->outdated && response_id >= 0) {
        reply->response_id = response_id;
    }
    reply->outdated = false;
    if (response_id != reply->response_id) {
        struct attempt_id attempt = {turn->id, application->attempt.number};
        refuse(turn,
               turn_exception(turn, EXCEPTION_INVALID_MASTER_REQUEST, RESPONSE_ID_MESSAGE,
                              attempt_id_text(attempt).text, reply->response_id, response_id));
    }
    return response_id == reply->response_id;
}

/* A retry of the held call only takes over its wait. Starting again would let the RMs hear half of
 * its rows, and an impatient AM would never be done. */
static bool is_held(const struct application *application, const struct event *event)
{
    return event->argument.size > 0 && bytes_equal(application->waiting.held, event->argument);
}

static void take_allocate(struct application *application, const struct turn *turn,
                          const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    struct allocate_request request;
    struct error error;
    if (!heartbeat_read(turn, event->argument, &request, &error)) {
        refuse(turn, admission_bad_argument(turn, event->method, error.message));
    } else if (attempt->phase < PHASE_RUNNING) {
        if (attempt->phase == PHASE_UNREGISTERED && attempt->user == NULL) {
            /* It has registered before, with a daemon whose journal is lost. */
            state_link(application, turn->view->home);
            attempt->adopted = attempt->resumed = true;
            changes_touch(&application->changes, &attempt->stored);
            application->must_store = true;
        }
        refuse(turn, turn_exception(turn, EXCEPTION_NOT_REGISTERED,
                                    "AM is not registered for known application attempt: %s",
                                    attempt_id_text(event->attempt).text));
    } else if (attempt->phase == PHASE_ENDING &&
               (!application->am_finished || application->reply.encoded.size == 0)) {
        refuse(turn, attempt_not_found(turn, attempt->number));
    } else if (!is_next(application, turn, request.response_id) || is_held(application, event)) {
        return;
    } else if (attempt->raised.exception != NULL) {
        start_waiting(application, METHOD_ALLOCATE, turn->now);
        state_answer(
            application, turn,
            turn_exception(turn, attempt->raised.exception, "%s", attempt->raised.message));
        kept_exception_set(&attempt->raised, NULL);
        changes_touch(&application->changes, &attempt->stored);
    } else if (attempt->phase == PHASE_ENDING) {
        start_waiting(application, METHOD_ALLOCATE, turn->now);
    } else {
        start_waiting(application, METHOD_ALLOCATE, turn->now + turn->view->timing.rm_timeout);
        repeats_leave_out(&application->mailbox, turn, &request);
        heartbeat_take(application, turn, event, &request);
    }
}

static void check_token(struct application *application, const struct turn *turn,
                        const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    bool changed;
    if (!am_tokens_accept(&attempt->tokens, turn->arena, &event->token, &changed)) {
        refuse(turn, turn_exception(turn, EXCEPTION_INVALID_TOKEN,
                                    "This is not the token that %s has registered with",
                                    attempt_id_text(event->attempt).text));
        turn_notice(turn, LOG_LEVEL_WARNING, "token_unknown",
                    "a caller has another token than attempt %d has registered with",
                    attempt->number);
    } else if (changed) {
        changes_touch(&application->changes, &attempt->stored);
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
static bool let_in(struct application *application, const struct turn *turn,
                   const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    bool is_later = event->attempt.number > attempt->number;
    if (is_later && attempt->phase == PHASE_ENDING) {
        refuse(turn, turn_exception(turn, EXCEPTION_RETRIABLE,
                                    "The unmanaged AMs of an earlier attempt are being ended"));
    } else if (is_later ||
               (event->attempt.number == attempt->number && is_unclaimed(application))) {
        state_drop_held(application);
        application->waiting = (struct waiting_call){0};
        if (!attempt_begin(application, turn, event->attempt.number, &event->token)) {
            refuse(turn, turn_exception(turn, EXCEPTION_RETRIABLE,
                                        "The asks of an earlier attempt are being cancelled"));
        }
    } else if (event->attempt.number < attempt->number || attempt->phase == PHASE_RETIRED) {
        refuse(turn, attempt_not_found(turn, event->attempt.number));
    } else {
        check_token(application, turn, event);
    }
    return !turn->update->refused;
}

void am_calls_take(struct application *application, const struct turn *turn,
                   const struct event *event)
{
    if (!let_in(application, turn, event)) {
        return;
    }
    application->vouched_at = turn->now;
    if (!application->waiting.active) {
        application->am_pause = turn->now - application->am_heard_at;
    }
    struct outcome refusal = budget_check_call(application, turn, event->argument.size);
    if (refusal.exception != NULL) {
        turn_notice(turn, LOG_LEVEL_INFO, "allocate_refused", "%s", turn_describe(turn, &refusal));
        refuse(turn, refusal);
    } else if (event->method == METHOD_REGISTER) {
        take_register(application, turn, event);
    } else if (event->method == METHOD_ALLOCATE) {
        take_allocate(application, turn, event);
    } else {
        take_finish(application, turn, event);
    }
}

/* The RMs have said how large they are, and the secondaries which containers the attempt keeps. */
static bool is_registered(const struct application *application, const struct turn *turn)
{
    const struct link *home = application->links[application->view->home];
    if (application->policy == NULL || home->state != LINK_READY ||
        succession_lacks_listing(application) ||
        !(home->answered || home->failures > 0 || home->down)) {
        return false;
    }
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        if (application->links[s]->rejoin && !application->links[s]->down) {
            return false;
        }
    }
    if (turn->now < application->figures_by && !cluster_figures_are_complete(application)) {
        turn_wake_at(turn, application->figures_by);
        return false;
    }
    return true;
}

/* Secondaries that wait for a word from home are not worth waiting for once home has failed. */
static void forget_uncalled(struct application *application, const struct turn *turn)
{
    subcluster_set *awaited = &application->waiting.awaited;
    if (subcluster_in(application->view->home, *awaited) ||
        !succession_is_in_doubt(application, turn)) {
        return;
    }
    FOR_EACH_SUBCLUSTER (s, *awaited) {
        *awaited &= application->links[s]->in_flight ? ~(subcluster_set)0 : ~subcluster_bit(s);
    }
}

void am_calls_answer(struct application *application, const struct turn *turn)
{
    const struct waiting_call *waiting = &application->waiting;
    enum phase phase = application->attempt.phase;
    if (!waiting->active) {
        return;
    }
    if (phase == PHASE_RETIRED ||
        (phase == PHASE_ENDING && waiting->method != METHOD_FINISH &&
         (!application->am_finished || waiting->method == METHOD_REGISTER))) {
        state_answer(application, turn, attempt_not_found(turn, application->attempt.number));
    } else if (waiting->method == METHOD_REGISTER) {
        if (phase == PHASE_REGISTERING && application->policy && application->wishes.fault) {
            /* Running without a rule that could not be read might break it. */
            state_answer(application, turn,
                         turn_exception(turn, EXCEPTION_YARN, "%s", application->wishes.fault));
        } else if (phase == PHASE_RUNNING || is_registered(application, turn)) {
            delivery_answer_register(application, turn);
        }
    } else if (waiting->method == METHOD_ALLOCATE) {
        forget_uncalled(application, turn);
        if (waiting->held.size == 0 && (waiting->awaited == 0 || turn->now >= waiting->deadline)) {
            FOR_EACH_SUBCLUSTER (s, waiting->awaited) {
                application->links[s]->slow = true;
            }
            struct outcome refusal = refusals_for_am(application, turn);
            if (refusal.exception != NULL) {
                state_answer(application, turn, refusal);
            } else {
                delivery_answer_allocate(application, turn);
            }
        } else if (waiting->held.size > 0 && !waiting->slicing.awaits_maxima) {
            turn_wake_at(turn, turn->now + 1);
        } else {
            turn_wake_at(turn, waiting->deadline);
        }
    }
}
