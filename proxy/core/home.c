#include "proxy/core/home.h"

#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/attempt.h"
#include "proxy/core/exchange.h"
#include "proxy/core/intake.h"
#include "proxy/core/succession.h"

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

static void call_as_am(struct application *application, const struct turn *turn, struct link *link,
                       enum method method, struct bytes argument)
{
    struct token token = application->attempt.tokens.home.token;
    link_call(link, turn, (struct rm_call){.method = method, .argument = argument, .token = token});
}

static void call_for_report(struct application *application, const struct turn *turn,
                            struct link *link)
{
    struct application_request request = {.id = application->id};
    application->review_interval =
        clamped(2 * application->review_interval, FIRST_REVIEW_MS, LONGEST_REVIEW_MS);
    application->review_at = turn->now + application->review_interval;
    link_call(link, turn,
              (struct rm_call){.method = METHOD_REPORT,
                               .argument = codec_encode_application_request(turn->arena, &request),
                               .user = application->attempt.user});
}

/* Returns true if home is to hear nothing in the AM's name for now. */
static bool watch(struct application *application, const struct turn *turn, struct link *link)
{
    int64_t patience = clamped(application->am_pause * 3 / 2, AM_SILENCE_MS, LONGEST_AM_SILENCE_MS);
    int64_t silent_at = application->am_heard_at + patience;
    bool silent = !application->waiting.active && turn->now >= silent_at;
    if (!silent && !application->waiting.active) {
        turn_wake_at(turn, silent_at);
    }
    if (application->attempt.phase == PHASE_ENDING) {
        return !state_is_waiting(application, METHOD_FINISH);
    }
    bool watching = silent || application->attempt.phase == PHASE_RETIRED;
    /* A report may need a KDC that is away, and must not keep the AM's heartbeats from home. */
    bool has_no_heartbeats = state_is_waiting(application, METHOD_REGISTER) && link->answered;
    bool yields =
        !watching && !has_no_heartbeats && link->method == METHOD_REPORT && link->failures > 0;
    if ((application->suspect && !yields) || (watching && turn->now >= application->watch_at)) {
        call_for_report(application, turn, link);
        return true;
    }
    if (watching) {
        turn_wake_at(turn, application->watch_at);
    }
    return watching;
}

void home_advance(struct application *application, const struct turn *turn, struct link *link)
{
    struct attempt *attempt = &application->attempt;
    if (!link_may_call(link, turn) || watch(application, turn, link)) {
        return;
    }
    if (link->state == LINK_REGISTERING) {
        struct register_request request = state_registration(application, turn->arena);
        call_as_am(application, turn, link, METHOD_REGISTER,
                   codec_encode_register_request(turn->arena, &request));
    } else if (state_is_waiting(application, METHOD_FINISH)) {
        call_as_am(application, turn, link, METHOD_FINISH, attempt->finish_request);
    } else if (link->state == LINK_INQUIRING && attempt->register_response.size == 0) {
        link_call(link, turn, (struct rm_call){.method = METHOD_NEW_APPLICATION});
    } else if (link->state == LINK_INQUIRING) {
        call_for_report(application, turn, link);
    } else if (link->state == LINK_READY && succession_lacks_listing(application)) {
        struct attempt_id id = {application->id, attempt->number};
        link_call(link, turn,
                  (struct rm_call){.method = METHOD_CONTAINERS,
                                   .argument = codec_encode_attempt_request(turn->arena, id),
                                   .user = attempt->user});
    } else if (link->state == LINK_READY) {
        /* Register waits for home's first reply, and an AM that waits sends no heartbeat. */
        link->due |= attempt->phase == PHASE_REGISTERING && !link->answered && link->failures == 0;
        exchange_call(application, turn, link, &attempt->tokens.home.token);
        if (!link->in_flight && link->method == METHOD_ALLOCATE &&
            turn->now >= application->review_at) {
            call_for_report(application, turn, link);
        }
    }
}

/* Gives the AM what home said, and finds out soon whether the application is over. */
static void pass_on(struct application *application, const struct turn *turn, struct link *link,
                    const struct outcome *outcome)
{
    struct attempt *attempt = &application->attempt;
    turn_notice(turn, LOG_LEVEL_WARNING, "home_refused", "%s: %s", method_name(link->method),
                turn_describe(turn, outcome));
    link->silent_since = NEVER;
    link->next_call_at = turn->now + 1;
    application->suspect = attempt->user != NULL;
    if (application->waiting.active &&
        (link->method != METHOD_ALLOCATE || attempt->phase == PHASE_REGISTERING)) {
        state_answer(application, turn,
                     turn_exception(turn, outcome->exception, "%s", outcome->message));
    } else {
        state_raise(application, outcome);
    }
    if (attempt->phase == PHASE_REGISTERING) {
        attempt->phase = PHASE_UNREGISTERED;
        changes_touch(&application->changes, &attempt->stored);
        link_enter(link, &application->changes, LINK_IDLE);
    } else if (link->method != METHOD_FINISH) {
        link_fail(link, turn, outcome, state_random(application));
    }
}

static void accept_attempt(struct application *application, const struct turn *turn,
                           struct link *link, struct register_response response)
{
    struct attempt *attempt = &application->attempt;
    /* These reach the AM through the mailbox, together with the secondaries'. */
    response.previous_containers.count = 0;
    response.previous_nm_tokens.count = 0;
    bytes_assign(&attempt->register_response,
                 codec_encode_register_response(turn->arena, &response));
    alloc_set_string(&attempt->queue, response.queue);
    if (response.client_key.size > 0) {
        bytes_assign(&attempt->tokens.client_key, response.client_key);
    }
    changes_touch(&application->changes, &attempt->stored);
    link_enter(link, &application->changes, LINK_INQUIRING);
}

/* Home takes a managed AM's registration only once. If its answer was lost, the attempt goes on
 * with what other calls tell. */
static void take_already_registered(struct application *application, const struct turn *turn,
                                    struct link *link)
{
    struct attempt *attempt = &application->attempt;
    link->response_id = 0;
    if (attempt->phase != PHASE_REGISTERING) {
        errands_restate(&application->errands, link->subcluster);
        exchange_resynchronise(application, link);
        link_enter(link, &application->changes, LINK_READY);
        return;
    }
    turn_notice(turn, LOG_LEVEL_WARNING, "attempt_adopted",
                "home has attempt %d registered already; it goes on from there", attempt->number);
    attempt->adopted = true;
    attempt->resumed |= attempt->number == 1;
    link->taking_over = true;
    link->replay_taken = false;
    link->containers_listed = false;
    link->blacklist_unknown = true;
    changes_touch(&application->changes, &attempt->stored);
    link_enter(link, &application->changes, LINK_INQUIRING);
}

static bool take_registration(struct application *application, const struct turn *turn,
                              struct link *link, const struct outcome *outcome)
{
    struct register_response response;
    if (outcome_is(outcome, EXCEPTION_INVALID_MASTER_REQUEST) &&
        strstr(outcome->message, ALREADY_REGISTERED_MARKER) != NULL) {
        take_already_registered(application, turn, link);
        return true;
    }
    if (outcome->exception ||
        !codec_decode_register_response(turn->arena, outcome->result, &response)) {
        return false;
    }
    intake_registration(application, turn, link, &response);
    if (application->attempt.phase == PHASE_REGISTERING) {
        accept_attempt(application, turn, link, response);
    } else {
        exchange_begin(application, link);
    }
    return true;
}

static bool take_maximum(struct application *application, const struct turn *turn,
                         struct link *link, const struct outcome *outcome)
{
    struct new_application answer;
    if (outcome->exception ||
        !codec_decode_new_application(turn->arena, outcome->result, &answer)) {
        return false;
    }
    ledger_note_maximum(&application->ledger, link->subcluster, &answer.maximum);
    /* MapReduce fails on an answer without a key. With a wrong one, only its clients are shut out.
     */
    uint64_t made_up = state_random(application);
    struct bytes key = application->attempt.tokens.client_key;
    key = key.size > 0 ? key : (struct bytes){(const uint8_t *)&made_up, sizeof(made_up)};
    accept_attempt(
        application, turn, link,
        (struct register_response){.maximum = answer.maximum,
                                   .queue = "",
                                   .unknown = codec_encode_client_key(turn->arena, key)});
    return true;
}

static enum final_status final_status_of(const struct report *report)
{
    if (report->state == YARN_FINISHED) {
        return report->final_status;
    }
    return report->state == YARN_KILLED ? FINAL_KILLED : FINAL_FAILED;
}

static void follow_report(struct application *application, const struct turn *turn,
                          const struct report *report)
{
    bool replaced = report->attempt > application->attempt.number;
    if (report->state >= YARN_FINISHED) {
        attempt_end_application(application, turn, final_status_of(report),
                                "the home RM reports that the application is over");
    } else if (replaced && application->attempt.phase != PHASE_ENDING) {
        attempt_retire(application, turn);
    }
    /* The unmanaged AMs must not expire while the application lives. */
    FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
        application->links[s]->due |= turn->now - application->links[s]->sent_at >= KEEP_ALIVE_MS;
    }
}

/* An attempt on another node may run for months, so the pauses grow with its time. */
static int64_t watch_interval(const struct application *application, const struct turn *turn)
{
    int64_t away = application->attempt.handed_over ? turn->now - application->am_heard_at : 0;
    return clamped(away / 10, WATCH_INTERVAL_MS, LONGEST_WATCH_INTERVAL_MS);
}

static bool take_report(struct application *application, const struct turn *turn, struct link *link,
                        const struct outcome *outcome)
{
    struct report report;
    if (outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND)) {
        attempt_end_application(application, turn, FINAL_FAILED,
                                "the home RM no longer knows the application");
        return true;
    }
    if (outcome->exception || !codec_decode_report(turn->arena, outcome->result, &report)) {
        return false;
    }
    application->suspect = false;
    link->silent_since = NEVER;
    if (link->state == LINK_INQUIRING && application->attempt.register_response.size > 0) {
        succession_inherit(application, turn);
        attempt_describe(application, turn, outcome->result, &report);
        application->figures_by = turn->now + FIGURES_WAIT_MS;
        exchange_begin(application, link);
        if (application->attempt.adopted) {
            exchange_resynchronise(application, link);
        }
    } else if (report.attempt == application->attempt.number &&
               application->attempt.phase == PHASE_RUNNING &&
               attempt_has_moved(&application->attempt, turn->arena, &report)) {
        attempt_describe(application, turn, outcome->result, &report);
    }
    succession_follow_report(application, turn, &report);
    follow_report(application, turn, &report);
    application->watch_at = turn->now + watch_interval(application, turn);
    return true;
}

static bool take_containers(struct application *application, const struct turn *turn,
                            struct link *link, const struct outcome *outcome)
{
    if (outcome_is_transient(outcome)) {
        return false;
    }
    intake_listing(application, turn, link, outcome);
    /* A later listing could have grants that the AM has yet to get. */
    link->containers_listed = true;
    changes_touch(&application->changes, &link->stored);
    link->silent_since = NEVER;
    return true;
}

static bool take_finish(struct application *application, const struct turn *turn, struct link *link,
                        const struct outcome *outcome)
{
    struct finish_response response;
    if (outcome->exception ||
        !codec_decode_finish_response(turn->arena, outcome->result, &response)) {
        return false;
    }
    link->silent_since = NEVER;
    application->am_finished = true;
    attempt_end_application(application, turn, FINAL_UNDEFINED, "the AM has finished");
    if (state_is_waiting(application, METHOD_FINISH)) {
        state_answer(application, turn,
                     (struct outcome){.result = arena_bytes(turn->arena, outcome->result)});
    }
    return true;
}

static bool take_reply(struct application *application, const struct turn *turn, struct link *link,
                       const struct outcome *outcome)
{
    switch (link->method) {
    case METHOD_REGISTER:
        return take_registration(application, turn, link, outcome);
    case METHOD_NEW_APPLICATION:
        return take_maximum(application, turn, link, outcome);
    case METHOD_REPORT:
        return take_report(application, turn, link, outcome);
    case METHOD_CONTAINERS:
        return take_containers(application, turn, link, outcome);
    case METHOD_FINISH:
        return take_finish(application, turn, link, outcome);
    default:
        if (outcome->exception == NULL) {
            succession_confirm(application, turn);
        }
        return exchange_take_reply(application, turn, link, outcome) == EXCHANGE_FINE;
    }
}

void home_take_reply(struct application *application, const struct turn *turn, struct link *link,
                     const struct outcome *outcome)
{
    if (take_reply(application, turn, link, outcome)) {
        return;
    }
    if (outcome_is(outcome, EXCEPTION_NOT_REGISTERED) && link->state == LINK_READY) {
        turn_notice(turn, LOG_LEVEL_WARNING, "rm_restarted", "%s is registered with again",
                    turn_subcluster_name(turn, link->subcluster));
        intake_restart(application, link);
        link_enter(link, &application->changes, LINK_REGISTERING);
    } else if (outcome->exception && !outcome_is_transient(outcome) &&
               (method_is_master(link->method) || state_is_waiting(application, METHOD_REGISTER))) {
        pass_on(application, turn, link, outcome);
    } else {
        link_fail(link, turn, outcome, state_random(application));
    }
}
