#include "proxy/core/rm/home.h"

#include <string.h>

#include "common/codec/codec.h"
#include "proxy/core/placement/policy_selection.h"
#include "proxy/core/rm/attempt_retry.h"
#include "proxy/core/rm/attempt_watch.h"
#include "proxy/core/rm/cluster_figures.h"
#include "proxy/core/rm/listed_containers.h"
#include "proxy/core/rm/queue_watch.h"
#include "proxy/core/rm/rm_allocate.h"
#include "proxy/core/rm/uam_takeover.h"
#include "proxy/core/rm/uam_updates.h"
#include "proxy/core/state/rm_schedule.h"

static void call_as_am(struct application *application, const struct step *step, struct link *link,
                       enum method method, struct bytes argument)
{
    struct token token = application->attempt.tokens.home;
    link_call(link, step, (struct rm_call){.method = method, .argument = argument, .token = token});
}

void home_advance(struct application *application, const struct step *step, struct link *link)
{
    struct attempt *attempt = &application->attempt;
    if (!link_may_call(link, step) || attempt_watch_advance(application, step, link)) {
        return;
    }
    if (link->state == LINK_REGISTERING) {
        struct register_request request = attempt_registration(attempt, step);
        call_as_am(application, step, link, METHOD_REGISTER,
                   codec_encode_register_request(step->arena, &request));
    } else if (waiting_call_is(&application->waiting, METHOD_FINISH)) {
        call_as_am(application, step, link, METHOD_FINISH, attempt->finish_request);
    } else if (link->state == LINK_READING_REPORT && attempt->register_response.size == 0) {
        link_call(link, step, (struct rm_call){.method = METHOD_NEW_APPLICATION});
    } else if (link->state == LINK_READING_REPORT) {
        attempt_watch_call(application, step, link);
    } else if (link->state == LINK_READY && listed_containers_are_awaited(application)) {
        struct attempt_id id = {application->id, attempt->number};
        link_call(link, step,
                  (struct rm_call){.method = METHOD_CONTAINERS,
                                   .argument = codec_encode_attempt_request(step->arena, id),
                                   .user = attempt->user});
    } else if (link->state == LINK_READY && !queue_watch_call_home(application, step, link)) {
        if (attempt->phase == PHASE_REGISTERING && !link->allocate.answered &&
            link->health.failures == 0) {
            /* Register waits for home's first reply, and an AM that waits sends no heartbeat. */
            rm_schedule_again(application, link);
        }
        rm_allocate_call(application, step, link, &attempt->tokens.home);
        if (!link_is_calling(link)) {
            attempt_watch_review(application, step, link);
        }
    }
}

/* Gives the AM what home said, and finds out soon whether the application is over. */
static void pass_on(struct application *application, const struct step *step, struct link *link,
                    const struct outcome *outcome)
{
    struct attempt *attempt = &application->attempt;
    step_log(step, LOG_LEVEL_WARNING, "home_refused", "%s: %s", method_name(link->call.method),
             step_describe(step, outcome));
    link_note_answer(link);
    link_wait_until(link, step->now + 1);
    attempt_watch_set_needs_report(application, attempt->user != NULL);
    if (application->waiting.active &&
        (link->call.method != METHOD_ALLOCATE || attempt->phase == PHASE_REGISTERING)) {
        waiting_call_answer(&application->waiting, step,
                            step_exception(step, outcome->exception, "%s", outcome->message));
    } else {
        attempt_raise(attempt, outcome);
    }
    if (attempt->phase == PHASE_REGISTERING) {
        attempt_fail_registering(attempt);
        link_enter(link, LINK_IDLE);
    } else if (link->call.method != METHOD_FINISH) {
        state_fail_call(application, step, link, outcome);
    }
}

/* Home takes a managed AM's registration only once. If its answer was lost, the attempt goes on
 * with what other calls tell. */
static void take_already_registered(struct application *application, const struct step *step,
                                    struct link *link)
{
    struct attempt *attempt = &application->attempt;
    rm_allocate_reset_id(link);
    if (attempt->phase != PHASE_REGISTERING) {
        passthrough_resend(&application->passthrough, link->subcluster);
        rm_allocate_resynchronise(application, link);
        link_enter(link, LINK_READY);
        return;
    }
    step_log(step, LOG_LEVEL_WARNING, "attempt_adopted",
             "home has attempt %d registered already; it goes on from there", attempt->number);
    attempt_adopt(attempt, attempt->number == 1);
    link_set_takeover(link, TAKEOVER_BEGUN);
    link_enter(link, LINK_READING_REPORT);
}

static bool take_registration(struct application *application, const struct step *step,
                              struct link *link, const struct outcome *outcome)
{
    struct register_response response;
    if (outcome_is(outcome, EXCEPTION_INVALID_MASTER_REQUEST) &&
        strstr(outcome->message, ALREADY_REGISTERED_MARKER) != NULL) {
        take_already_registered(application, step, link);
        return true;
    }
    if (outcome->exception ||
        !codec_decode_register_response(step->arena, outcome->result, &response)) {
        return false;
    }
    listed_containers_take_registration(application, step, link, &response);
    if (application->attempt.phase == PHASE_REGISTERING) {
        attempt_take_registration(&application->attempt, step, response);
        link_enter(link, LINK_READING_REPORT);
    } else {
        rm_allocate_begin(application, link);
    }
    return true;
}

static bool take_maximum(struct application *application, const struct step *step,
                         struct link *link, const struct outcome *outcome)
{
    struct new_application answer;
    if (outcome->exception ||
        !codec_decode_new_application(step->arena, outcome->result, &answer)) {
        return false;
    }
    ledger_note_maximum(&application->ledger, link->subcluster, &answer.maximum);
    /* MapReduce fails on an answer without a key. With a wrong one, only its clients are shut out.
     */
    uint64_t made_up = state_random(application);
    struct bytes key = application->attempt.tokens.client_key;
    key = key.size > 0 ? key : (struct bytes){(const uint8_t *)&made_up, sizeof(made_up)};
    attempt_take_registration(
        &application->attempt, step,
        (struct register_response){.maximum = answer.maximum,
                                   .queue = "",
                                   .unknown = codec_encode_client_key(step->arena, key)});
    link_enter(link, LINK_READING_REPORT);
    return true;
}

static enum final_status final_status_of(const struct report *report)
{
    if (report->state == YARN_FINISHED) {
        return report->final_status;
    }
    return report->state == YARN_KILLED ? FINAL_KILLED : FINAL_FAILED;
}

static void describe_attempt(struct application *application, const struct step *step,
                             struct bytes encoded, const struct report *report)
{
    uam_updates_note(application,
                     attempt_take_report(&application->attempt, step, encoded, report));
    policy_selection_invalidate(application);
}

/* The first report after a registration tells the user and the queue, and so lets the asks begin.
 */
static void take_first_report(struct application *application, const struct step *step,
                              struct link *link, struct bytes encoded, const struct report *report)
{
    uam_takeover_begin(application, step);
    describe_attempt(application, step, encoded, report);
    cluster_figures_start_waiting(application, step);
    rm_allocate_begin(application, link);
    if (application->attempt.adopted) {
        rm_allocate_resynchronise(application, link);
    }
}

static bool take_report(struct application *application, const struct step *step, struct link *link,
                        const struct outcome *outcome)
{
    struct attempt *attempt = &application->attempt;
    struct report report;
    if (outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND)) {
        attempt_end_application(attempt, step, FINAL_FAILED,
                                "the home RM no longer knows the application");
        return true;
    }
    if (outcome->exception || !codec_decode_report(step->arena, outcome->result, &report)) {
        return false;
    }
    attempt_watch_set_needs_report(application, false);
    link_note_answer(link);
    if (link->state == LINK_READING_REPORT && attempt->register_response.size > 0) {
        take_first_report(application, step, link, outcome->result, &report);
    } else if (report.attempt == attempt->number && attempt->phase == PHASE_RUNNING &&
               attempt_has_moved(attempt, step, &report)) {
        describe_attempt(application, step, outcome->result, &report);
    }
    uam_takeover_follow_report(application, step, &report);
    if (report.state >= YARN_FINISHED) {
        attempt_end_application(attempt, step, final_status_of(&report),
                                "the home RM reports that the application is over");
    } else if (report.attempt > attempt->number && attempt->phase != PHASE_ENDING) {
        attempt_retry_retire(application, step);
    }
    rm_schedule_keep_alive(application, step);
    attempt_watch_poll_later(application, step);
    return true;
}

static bool take_containers(struct application *application, const struct step *step,
                            struct link *link, const struct outcome *outcome)
{
    if (outcome_is_transient(outcome)) {
        return false;
    }
    listed_containers_take_listing(application, step, link, outcome);
    /* It is stored, as a later listing could have grants that the AM has yet to get. */
    attempt_note_containers_listed(&application->attempt);
    link_note_answer(link);
    return true;
}

static bool take_finish(struct application *application, const struct step *step, struct link *link,
                        const struct outcome *outcome)
{
    struct finish_response response;
    if (outcome->exception ||
        !codec_decode_finish_response(step->arena, outcome->result, &response)) {
        return false;
    }
    link_note_answer(link);
    attempt_take_finish_reply(&application->attempt, step);
    if (waiting_call_is(&application->waiting, METHOD_FINISH)) {
        waiting_call_answer(&application->waiting, step,
                            (struct outcome){.result = arena_bytes(step->arena, outcome->result)});
    }
    return true;
}

static bool take_reply(struct application *application, const struct step *step, struct link *link,
                       const struct outcome *outcome)
{
    switch (link->call.method) {
    case METHOD_REGISTER:
        return take_registration(application, step, link, outcome);
    case METHOD_NEW_APPLICATION:
        return take_maximum(application, step, link, outcome);
    case METHOD_REPORT:
        return take_report(application, step, link, outcome);
    case METHOD_CONTAINERS:
        return take_containers(application, step, link, outcome);
    case METHOD_QUEUE_INFO:
        queue_watch_take_home_reply(application, step, link, outcome);
        return true;
    case METHOD_FINISH:
        return take_finish(application, step, link, outcome);
    case METHOD_ALLOCATE:
        if (outcome->exception == NULL) {
            attempt_watch_confirm(application, step);
        }
        return rm_allocate_take_reply(application, step, link, outcome) == RM_ALLOCATE_HANDLED;
    default:
        return false;
    }
}

void home_take_reply(struct application *application, const struct step *step, struct link *link,
                     const struct outcome *outcome)
{
    if (take_reply(application, step, link, outcome)) {
        return;
    }
    if (outcome_is(outcome, EXCEPTION_NOT_REGISTERED) && link->state == LINK_READY) {
        step_log(step, LOG_LEVEL_WARNING, "rm_restarted", "%s is registered with again",
                 step_subcluster_name(step, link->subcluster));
        listed_containers_note_restart(application, link);
        link_enter(link, LINK_REGISTERING);
    } else if (outcome->exception && !outcome_is_transient(outcome) &&
               (method_is_master(link->call.method) ||
                waiting_call_is(&application->waiting, METHOD_REGISTER))) {
        pass_on(application, step, link, outcome);
    } else {
        state_fail_call(application, step, link, outcome);
    }
}
