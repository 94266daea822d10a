#include "proxy/core/rm/home.h"

#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/rm/attempt.h"
#include "proxy/core/rm/rm_allocate.h"
#include "proxy/core/rm/rm_response.h"
#include "proxy/core/rm/uam_takeover.h"

enum {
    AM_SILENCE_MS =
        7500, /* half as long again as Flink's heartbeat, the slowest of the common AMs */
    LONGEST_AM_SILENCE_MS = 60000,
    /* Only the report shows that the application has been moved to another queue. */
    FIRST_REVIEW_MS = 15000,
    LONGEST_REVIEW_MS = 120000,
    FIGURES_WAIT_MS = 1000,
    WATCH_INTERVAL_MS = 3000,
    LONGEST_WATCH_INTERVAL_MS = 60000,
    KEEP_ALIVE_MS = 30000,
};

static int64_t clamped(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : (value > most ? most : value);
}

static void call_as_am(struct application *application, const struct step *step, struct link *link,
                       enum method method, struct bytes argument)
{
    struct token token = application->attempt.tokens.home.token;
    link_call(link, step, (struct rm_call){.method = method, .argument = argument, .token = token});
}

static void call_for_report(struct application *application, const struct step *step,
                            struct link *link)
{
    struct application_request request = {.id = application->id};
    application->review_interval =
        clamped(2 * application->review_interval, FIRST_REVIEW_MS, LONGEST_REVIEW_MS);
    application->review_at = step->now + application->review_interval;
    link_call(link, step,
              (struct rm_call){.method = METHOD_REPORT,
                               .argument = codec_encode_application_request(step->arena, &request),
                               .user = application->attempt.user});
}

/* Returns true if home is to hear nothing in the AM's name for now. */
static bool watch(struct application *application, const struct step *step, struct link *link)
{
    int64_t patience = clamped(application->am_pause * 3 / 2, AM_SILENCE_MS, LONGEST_AM_SILENCE_MS);
    int64_t silent_at = application->am_heard_at + patience;
    bool silent = !application->waiting.active && step->now >= silent_at;
    if (!silent && !application->waiting.active) {
        step_wake_at(step, silent_at);
    }
    if (application->attempt.phase == PHASE_ENDING) {
        return !state_is_waiting(application, METHOD_FINISH);
    }
    bool watching = silent || application->attempt.phase == PHASE_RETIRED;
    /* A report may need a KDC that is away, and must not keep the AM's heartbeats from home. */
    bool has_no_heartbeats = state_is_waiting(application, METHOD_REGISTER) && link->answered;
    bool yields =
        !watching && !has_no_heartbeats && link->method == METHOD_REPORT && link->failures > 0;
    if ((application->suspect && !yields) || (watching && step->now >= application->watch_at)) {
        call_for_report(application, step, link);
        return true;
    }
    if (watching) {
        step_wake_at(step, application->watch_at);
    }
    return watching;
}

void home_advance(struct application *application, const struct step *step, struct link *link)
{
    struct attempt *attempt = &application->attempt;
    if (!link_may_call(link, step) || watch(application, step, link)) {
        return;
    }
    if (link->state == LINK_REGISTERING) {
        struct register_request request = state_registration(application, step->arena);
        call_as_am(application, step, link, METHOD_REGISTER,
                   codec_encode_register_request(step->arena, &request));
    } else if (state_is_waiting(application, METHOD_FINISH)) {
        call_as_am(application, step, link, METHOD_FINISH, attempt->finish_request);
    } else if (link->state == LINK_INQUIRING && attempt->register_response.size == 0) {
        link_call(link, step, (struct rm_call){.method = METHOD_NEW_APPLICATION});
    } else if (link->state == LINK_INQUIRING) {
        call_for_report(application, step, link);
    } else if (link->state == LINK_READY && uam_takeover_lacks_listing(application)) {
        struct attempt_id id = {application->id, attempt->number};
        link_call(link, step,
                  (struct rm_call){.method = METHOD_CONTAINERS,
                                   .argument = codec_encode_attempt_request(step->arena, id),
                                   .user = attempt->user});
    } else if (link->state == LINK_READY) {
        /* Register waits for home's first reply, and an AM that waits sends no heartbeat. */
        link->due |= attempt->phase == PHASE_REGISTERING && !link->answered && link->failures == 0;
        rm_allocate_call(application, step, link, &attempt->tokens.home.token);
        if (!link->in_flight && link->method == METHOD_ALLOCATE &&
            step->now >= application->review_at) {
            call_for_report(application, step, link);
        }
    }
}

/* Gives the AM what home said, and finds out soon whether the application is over. */
static void pass_on(struct application *application, const struct step *step, struct link *link,
                    const struct outcome *outcome)
{
    struct attempt *attempt = &application->attempt;
    step_log(step, LOG_LEVEL_WARNING, "home_refused", "%s: %s", method_name(link->method),
             step_describe(step, outcome));
    link->silent_since = NEVER;
    link->next_call_at = step->now + 1;
    application->suspect = attempt->user != NULL;
    if (application->waiting.active &&
        (link->method != METHOD_ALLOCATE || attempt->phase == PHASE_REGISTERING)) {
        state_answer(application, step,
                     step_exception(step, outcome->exception, "%s", outcome->message));
    } else {
        state_raise(application, outcome);
    }
    if (attempt->phase == PHASE_REGISTERING) {
        attempt->phase = PHASE_UNREGISTERED;
        dirty_records_mark(&application->dirty, &attempt->stored);
        link_enter(link, &application->dirty, LINK_IDLE);
    } else if (link->method != METHOD_FINISH) {
        link_fail(link, step, outcome, state_random(application));
    }
}

static void accept_attempt(struct application *application, const struct step *step,
                           struct link *link, struct register_response response)
{
    struct attempt *attempt = &application->attempt;
    /* These reach the AM through the pending response, together with the secondaries'. */
    response.previous_containers.count = 0;
    response.previous_nm_tokens.count = 0;
    bytes_assign(&attempt->register_response,
                 codec_encode_register_response(step->arena, &response));
    alloc_set_string(&attempt->queue, response.queue);
    if (response.client_key.size > 0) {
        bytes_assign(&attempt->tokens.client_key, response.client_key);
    }
    dirty_records_mark(&application->dirty, &attempt->stored);
    link_enter(link, &application->dirty, LINK_INQUIRING);
}

/* Home takes a managed AM's registration only once. If its answer was lost, the attempt goes on
 * with what other calls tell. */
static void take_already_registered(struct application *application, const struct step *step,
                                    struct link *link)
{
    struct attempt *attempt = &application->attempt;
    link->response_id = 0;
    if (attempt->phase != PHASE_REGISTERING) {
        passthrough_resend(&application->passthrough, link->subcluster);
        rm_allocate_resynchronise(application, link);
        link_enter(link, &application->dirty, LINK_READY);
        return;
    }
    step_log(step, LOG_LEVEL_WARNING, "attempt_adopted",
             "home has attempt %d registered already; it goes on from there", attempt->number);
    attempt->adopted = true;
    attempt->resumed |= attempt->number == 1;
    link->taking_over = true;
    link->replay_taken = false;
    link->containers_listed = false;
    link->blacklist_unknown = true;
    dirty_records_mark(&application->dirty, &attempt->stored);
    link_enter(link, &application->dirty, LINK_INQUIRING);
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
    rm_response_registration(application, step, link, &response);
    if (application->attempt.phase == PHASE_REGISTERING) {
        accept_attempt(application, step, link, response);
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
    accept_attempt(
        application, step, link,
        (struct register_response){.maximum = answer.maximum,
                                   .queue = "",
                                   .unknown = codec_encode_client_key(step->arena, key)});
    return true;
}

static enum final_status final_status_of(const struct report *report)
{
    if (report->state == YARN_FINISHED) {
        return report->final_status;
    }
    return report->state == YARN_KILLED ? FINAL_KILLED : FINAL_FAILED;
}

static void follow_report(struct application *application, const struct step *step,
                          const struct report *report)
{
    bool replaced = report->attempt > application->attempt.number;
    if (report->state >= YARN_FINISHED) {
        attempt_end_application(application, step, final_status_of(report),
                                "the home RM reports that the application is over");
    } else if (replaced && application->attempt.phase != PHASE_ENDING) {
        attempt_retire(application, step);
    }
    /* The unmanaged AMs must not expire while the application lives. */
    FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
        application->links[s]->due |= step->now - application->links[s]->sent_at >= KEEP_ALIVE_MS;
    }
}

/* An attempt on another node may run for months, so the pauses grow with its time. */
static int64_t watch_interval(const struct application *application, const struct step *step)
{
    int64_t away = application->attempt.handed_over ? step->now - application->am_heard_at : 0;
    return clamped(away / 10, WATCH_INTERVAL_MS, LONGEST_WATCH_INTERVAL_MS);
}

static bool take_report(struct application *application, const struct step *step, struct link *link,
                        const struct outcome *outcome)
{
    struct report report;
    if (outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND)) {
        attempt_end_application(application, step, FINAL_FAILED,
                                "the home RM no longer knows the application");
        return true;
    }
    if (outcome->exception || !codec_decode_report(step->arena, outcome->result, &report)) {
        return false;
    }
    application->suspect = false;
    link->silent_since = NEVER;
    if (link->state == LINK_INQUIRING && application->attempt.register_response.size > 0) {
        uam_takeover_inherit(application, step);
        attempt_describe(application, step, outcome->result, &report);
        application->figures_by = step->now + FIGURES_WAIT_MS;
        rm_allocate_begin(application, link);
        if (application->attempt.adopted) {
            rm_allocate_resynchronise(application, link);
        }
    } else if (report.attempt == application->attempt.number &&
               application->attempt.phase == PHASE_RUNNING &&
               attempt_has_moved(&application->attempt, step->arena, &report)) {
        attempt_describe(application, step, outcome->result, &report);
    }
    uam_takeover_follow_report(application, step, &report);
    follow_report(application, step, &report);
    application->watch_at = step->now + watch_interval(application, step);
    return true;
}

static bool take_containers(struct application *application, const struct step *step,
                            struct link *link, const struct outcome *outcome)
{
    if (outcome_is_transient(outcome)) {
        return false;
    }
    rm_response_listing(application, step, link, outcome);
    /* A later listing could have grants that the AM has yet to get. */
    link->containers_listed = true;
    dirty_records_mark(&application->dirty, &link->stored);
    link->silent_since = NEVER;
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
    link->silent_since = NEVER;
    application->am_finished = true;
    attempt_end_application(application, step, FINAL_UNDEFINED, "the AM has finished");
    if (state_is_waiting(application, METHOD_FINISH)) {
        state_answer(application, step,
                     (struct outcome){.result = arena_bytes(step->arena, outcome->result)});
    }
    return true;
}

static bool take_reply(struct application *application, const struct step *step, struct link *link,
                       const struct outcome *outcome)
{
    switch (link->method) {
    case METHOD_REGISTER:
        return take_registration(application, step, link, outcome);
    case METHOD_NEW_APPLICATION:
        return take_maximum(application, step, link, outcome);
    case METHOD_REPORT:
        return take_report(application, step, link, outcome);
    case METHOD_CONTAINERS:
        return take_containers(application, step, link, outcome);
    case METHOD_FINISH:
        return take_finish(application, step, link, outcome);
    default:
        if (outcome->exception == NULL) {
            uam_takeover_confirm(application, step);
        }
        return rm_allocate_take_reply(application, step, link, outcome) == RM_ALLOCATE_FINE;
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
        rm_response_restart(application, link);
        link_enter(link, &application->dirty, LINK_REGISTERING);
    } else if (outcome->exception && !outcome_is_transient(outcome) &&
               (method_is_master(link->method) || state_is_waiting(application, METHOD_REGISTER))) {
        pass_on(application, step, link, outcome);
    } else {
        link_fail(link, step, outcome, state_random(application));
    }
}
