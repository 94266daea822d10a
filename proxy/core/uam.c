#include "proxy/core/uam.h"

#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/attempt.h"
#include "proxy/core/exchange.h"
#include "proxy/core/intake.h"
#include "proxy/core/queue_state.h"
#include "proxy/core/succession.h"
#include "proxy/core/uam_token.h"
#include "proxy/core/uam_updates.h"

#define NAME_PREFIX "UnmanagedAM-"

enum {
    AM_MEMORY_MB = 1024,
    MAX_TOKEN_DOUBTS = 3,
    /* Home enforces the job's lifetime, which may be extended at any time, and the unmanaged AMs
       end with the job. They ask for one that never runs out first, or they would get their queue's
       default. */
    LIFETIME_SECONDS = 50 * 365 * 24 * 3600,
    SUCCESSOR_FIRST_MS = 120000,
    REOPEN_INTERVAL_MS = 30000,
    /* An RM that has lost its state is about to hear of the old containers from its nodes. If their
       application's id is submitted again at that moment, the Capacity Scheduler can deadlock. This
       is the time that an RM itself gives its nodes to come back. */
    RELAUNCH_DELAY_MS = 10000,
};

static bool is_ending(const struct application *application)
{
    return application->attempt.phase == PHASE_ENDING;
}

static void enter(struct application *application, struct link *link, enum link_state state)
{
    link_enter(link, &application->changes, state);
}

/* A report spells out the two cases that are no label. */
static const char *label_of(const struct report *report)
{
    if (report->label == NULL || strcmp(report->label, "<Not set>") == 0) {
        return NULL;
    }
    return strcmp(report->label, "<DEFAULT_PARTITION>") == 0 ? "" : report->label;
}

const char *uam_label(const struct application *application, const struct turn *turn)
{
    struct report report = {0};
    codec_decode_report(turn->arena, application->attempt.report, &report);
    return label_of(&report);
}

static struct bytes submission_of(const struct application *application, const struct turn *turn)
{
    struct report report = {0};
    codec_decode_report(turn->arena, application->attempt.report, &report);
    struct submission submission = {
        .id = application->id,
        .name = arena_format(turn->arena, NAME_PREFIX "%s",
                             turn_subcluster_name(turn, turn->view->home)),
        .queue = application->attempt.queue,
        .type = report.type,
        .tags = report.tags,
        .priority = application->attempt.priority,
        .label = label_of(&report),
        .resource = {.memory_mb = AM_MEMORY_MB, .vcores = 1},
        .unmanaged = true,
        /* Only with this may it register again, and so outlive an attempt. */
        .keep_containers = true,
        .max_attempts = 1,
        .lifetime_seconds = LIFETIME_SECONDS,
        .unknown = application->attempt.submission_rest,
    };
    return codec_encode_submission(turn->arena, &submission);
}

static struct bytes registration_of(const struct application *application, const struct turn *turn,
                                    const struct link *link)
{
    struct register_request request = state_registration(application, turn->arena);
    request.tracking_url = uam_token_add_to_url(turn, link, request.tracking_url);
    return codec_encode_register_request(turn->arena, &request);
}

/* Before an unmanaged AM is killed, a running AM has to learn which containers it loses. */
static bool lists_containers(const struct application *application, const struct link *link)
{
    return link->taking_over && application->attempt.resumed && !is_ending(application);
}

static struct rm_call call_of(const struct application *application, const struct turn *turn,
                              const struct link *link)
{
    struct rm_call call = {.user = application->attempt.user, .token = link->token.token};
    struct application_request about = {.id = application->id};
    switch (link->state) {
    case LINK_SUBMITTING:
        call.method = METHOD_SUBMIT;
        call.argument = submission_of(application, turn);
        break;
    case LINK_REGISTERING:
        call.method = METHOD_REGISTER;
        call.argument = registration_of(application, turn, link);
        break;
    case LINK_FINISHING:
        call.method = METHOD_FINISH;
        call.argument = application->attempt.finish_request;
        break;
    case LINK_KILLING:
        if (lists_containers(application, link)) {
            call.method = METHOD_CONTAINERS;
            call.argument =
                codec_encode_attempt_request(turn->arena, (struct attempt_id){application->id, 1});
            break;
        }
        about.diagnostics = "Its application has ended, or goes on without it.";
        call.method = METHOD_KILL;
        call.argument = codec_encode_application_request(turn->arena, &about);
        break;
    default:
        call.method = METHOD_REPORT;
        call.argument = codec_encode_application_request(turn->arena, &about);
    }
    return call;
}

static bool needs_submission(const struct application *application, const struct link *link)
{
    subcluster_set wanted = application->ledger.asked | application->needed;
    return link->state == LINK_IDLE && application->attempt.phase < PHASE_RETIRED &&
           subcluster_in(link->subcluster, application->ledger.outlook.usable) &&
           (link->down || subcluster_in(link->subcluster, wanted));
}

/* The changes of state that no reply causes. They wait for the call in flight. */
static void reconsider(struct application *application, const struct turn *turn, struct link *link)
{
    if (is_ending(application)) {
        if (link->state == LINK_READY || link->state == LINK_REGISTERING) {
            enter(application, link, link->state == LINK_READY ? LINK_FINISHING : LINK_INQUIRING);
        } else if (link->state == LINK_IDLE && link->submitted) {
            /* A submission that was given up on may yet arrive, or have since the RM was asked. */
            link->submitted =
                link->sent_at < application->ending_since + turn->view->timing.rm_timeout;
            enter(application, link, LINK_INQUIRING);
        }
    } else if (needs_submission(application, link) && turn->now >= link->next_call_at &&
               queue_state_allows_submission(turn, link)) {
        link->submitted = true;
        link->outdated = 0;
        enter(application, link, LINK_SUBMITTING);
    } else if (link->state == LINK_READY && link->rejoin && link->request.size == 0 &&
               link->empty_calls == 0 && !link->taking_over) {
        link->response_id = 0;
        enter(application, link, LINK_REGISTERING);
    }
}

/* An RM forgets an application that has ended once enough others have, and then takes its id again.
 */
static bool may_reopen(const struct application *application, const struct turn *turn,
                       const struct link *link)
{
    return application->ledger.demand.need > 0 && turn->now - link->sent_at >= REOPEN_INTERVAL_MS &&
           subcluster_in(link->subcluster,
                         policy_usable(application->policy, turn->view->active, turn->view->home));
}

static bool is_about_to_speak(const struct link *link)
{
    return link->state == LINK_READY
               ? link->due || link->rejoin || link->request.size > 0
               : link->state == LINK_REGISTERING || link->state == LINK_KILLING;
}

/* A registration takes NM tokens and replies from the next attempt's node, which may be at work
 * already. So between attempts it waits, for as long as the unmanaged AM cannot expire. */
static bool leaves_it_to_successor(const struct application *application, const struct turn *turn,
                                   const struct link *link)
{
    return application->attempt.phase == PHASE_RETIRED &&
           (link->state == LINK_REGISTERING || link->state == LINK_KILLING) &&
           turn->now < link->sent_at + SUCCESSOR_FIRST_MS;
}

void uam_advance(struct application *application, const struct turn *turn, struct link *link)
{
    if (link->in_flight || succession_is_in_doubt(application, turn)) {
        return;
    }
    reconsider(application, turn, link);
    enum phase phase = application->attempt.phase;
    bool is_live =
        application->policy != NULL && (phase == PHASE_REGISTERING || phase == PHASE_RUNNING);
    if ((link_is_gone(link) && !is_live) || !link_may_call(link, turn) ||
        leaves_it_to_successor(application, turn, link) ||
        (is_about_to_speak(link) && !succession_may_speak(application, turn))) {
        return;
    }
    if (link->state == LINK_IDLE) {
        queue_state_call(application, turn, link, needs_submission(application, link));
    } else if (link->state == LINK_READY) {
        link->due |= link->rejoin;
        exchange_call(application, turn, link, &link->token.token);
        if (!link->in_flight && is_live) {
            uam_updates_call(application, turn, link);
        }
        if (!link->in_flight && is_live) {
            queue_state_call(application, turn, link, false);
        }
    } else if (link->state != LINK_CLOSED || may_reopen(application, turn, link)) {
        link_call(link, turn, call_of(application, turn, link));
    }
}

/* The unmanaged AM is no more, and neither are its containers. True if the AM had any. */
static bool lose(struct application *application, const struct turn *turn, struct link *link,
                 enum link_state state, const char *why)
{
    const char *text = arena_format(turn->arena, "the unmanaged AM at %s %s",
                                    turn_subcluster_name(turn, link->subcluster), why);
    if (!is_ending(application) && (link->submitted || state == LINK_CLOSED)) {
        turn_notice(turn, LOG_LEVEL_WARNING, "uam_lost", "%s; %s", text,
                    state == LINK_CLOSED ? "the application goes on without that sub-cluster"
                                         : "a new one is started");
    }
    bool had_containers =
        intake_loss(application, turn, link, arena_format(turn->arena, "Container lost: %s", text));
    exchange_forget(application, link);
    kept_token_set(&link->token, NULL);
    link->rejoin = false;
    link->taking_over = false;
    link->blacklist_unknown = false;
    link->nodes = state == LINK_IDLE ? link->nodes : 0;
    link->queue = (struct queue_state){.read_at = NEVER, .unserved_since = NEVER};
    alloc_set_string(&link->last_error,
                     is_ending(application) || state != LINK_CLOSED ? NULL : text);
    enter(application, link, state);
    return had_containers;
}

/* The RM's copy may be newer than this daemon's token, or a heartbeat behind it. */
static void take_recorded_token(struct application *application, const struct turn *turn,
                                struct link *link, const struct report *report)
{
    bool has_token = link->token.token.identifier.size > 0;
    struct token recorded;
    if ((!has_token || link->token_doubts > 0 || application->attempt.handed_over) &&
        uam_token_of_url(turn, link, report->tracking_url, &recorded)) {
        kept_token_set(&link->token, &recorded);
    }
    if ((link->taking_over || !has_token) && link->token_doubts == 0 && !is_ending(application) &&
        link->token.token.identifier.size > 0) {
        link->blacklist_unknown = true;
        turn_notice(turn, LOG_LEVEL_INFO, "uam_shared", "the unmanaged AM at %s is taken over",
                    turn_subcluster_name(turn, link->subcluster));
        link->outdated |= report->priority != application->attempt.priority ? OUTDATED_PRIORITY : 0;
    }
}

static void take_live_report(struct application *application, const struct turn *turn,
                             struct link *link, const struct report *report)
{
    static const struct outcome no_key = {
        .exception = EXCEPTION_RETRIABLE,
        .message = "the unmanaged AM's token is sealed, and the store has yet to give the secret"};
    if (report->state == YARN_RUNNING) {
        take_recorded_token(application, turn, link, report);
    }
    bool has_token = link->token.token.identifier.size > 0;
    if (is_ending(application)) {
        /* One that was handed over has not been asked to finish yet. */
        bool may_finish = application->attempt.handed_over && has_token && !link->token_doubts++;
        enter(application, link, may_finish ? LINK_FINISHING : LINK_KILLING);
    } else if (report->amrm_token.identifier.size > 0) {
        link->submitted = true;
        kept_token_set(&link->token, &report->amrm_token);
        enter(application, link, LINK_REGISTERING);
    } else if (report->state != YARN_RUNNING) {
        link_poll_later(link, turn);
    } else if (has_token && ++link->token_doubts < MAX_TOKEN_DOUBTS) {
        enter(application, link, LINK_REGISTERING);
    } else if (turn->view->seal_key == NULL && uam_token_is_in_url(report->tracking_url)) {
        link_fail(link, turn, &no_key, state_random(application));
    } else {
        turn_notice(turn, LOG_LEVEL_WARNING, "uam_stale",
                    "%s has an unmanaged AM that this node cannot take over, as %s; it is ended",
                    turn_subcluster_name(turn, link->subcluster),
                    has_token ? "its token is refused"
                              : "its RM has no copy of its token under this node's secret");
        enter(application, link, LINK_KILLING);
    }
}

static void take_closed_report(struct application *application, const struct turn *turn,
                               struct link *link, const struct outcome *outcome)
{
    link_end_side_call(link, turn, outcome);
    if (outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND)) {
        turn_notice(turn, LOG_LEVEL_INFO, "subcluster_back",
                    "%s has forgotten the unmanaged AM that ended, so a new one may start",
                    turn_subcluster_name(turn, link->subcluster));
        link->submitted = false;
        link->token_doubts = 0;
        alloc_set_string(&link->last_error, NULL);
        enter(application, link, LINK_IDLE);
    }
}

static bool take_report(struct application *application, const struct turn *turn, struct link *link,
                        const struct outcome *outcome)
{
    struct report report;
    if (outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND)) {
        bool had_containers = lose(application, turn, link, LINK_IDLE, "is not known to its RM");
        if (link->submitted) {
            link_fail(link, turn, outcome, state_random(application));
        }
        if (had_containers) {
            link->next_call_at += RELAUNCH_DELAY_MS;
            link->down = true;
        }
    } else if (outcome->exception || !codec_decode_report(turn->arena, outcome->result, &report)) {
        return false;
    } else if (!report.unmanaged || strncmp(report.name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0) {
        lose(application, turn, link, LINK_CLOSED,
             "cannot start, as another application has its id there (is that the home RM?)");
    } else if (report.state >= YARN_FINISHED) {
        lose(application, turn, link, LINK_CLOSED,
             arena_format(turn->arena, "has ended (%s)", report.diagnostics));
    } else {
        take_live_report(application, turn, link, &report);
    }
    return true;
}

static bool take_registration(struct application *application, const struct turn *turn,
                              struct link *link, const struct outcome *outcome)
{
    struct register_response response;
    if (outcome->exception ||
        !codec_decode_register_response(turn->arena, outcome->result, &response)) {
        return false;
    }
    turn_notice(turn, LOG_LEVEL_INFO, "uam_registered", "at %s",
                turn_subcluster_name(turn, link->subcluster));
    link->submitted = true;
    intake_registration(application, turn, link, &response);
    /* A link that registers with a response id has not seen the old exchange to its end, and
     * neither may a resumed AM. */
    bool missed_reply =
        link->response_id != 0 || (link->taking_over && application->attempt.resumed);
    (missed_reply ? exchange_begin_after_reset : exchange_begin)(application, link);
    /* If the stray one arrives while the response id is still 0, nothing shows it, and a reply is
     * lost. So the call with that id asks for nothing. */
    link->empty_calls += link->registration_astray;
    link->registration_astray = false;
    return true;
}

static bool take_finish(struct application *application, const struct turn *turn, struct link *link,
                        const struct outcome *outcome)
{
    struct finish_response response;
    if (outcome_is_transient(outcome)) {
        return false;
    }
    if (outcome->exception ||
        !codec_decode_finish_response(turn->arena, outcome->result, &response)) {
        enter(application, link, LINK_INQUIRING);
    } else if (response.unregistered) {
        lose(application, turn, link, LINK_CLOSED, "has finished");
    } else {
        link_poll_later(link, turn);
    }
    return true;
}

static bool take_kill(struct application *application, const struct turn *turn, struct link *link,
                      const struct outcome *outcome)
{
    struct kill_response response = {.completed = true};
    if (!outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND) &&
        (outcome->exception ||
         !codec_decode_kill_response(turn->arena, outcome->result, &response))) {
        return false;
    }
    if (response.completed) {
        lose(application, turn, link, LINK_CLOSED, "was ended as stale");
    } else {
        link_poll_later(link, turn);
    }
    return true;
}

static bool take_containers(struct application *application, const struct turn *turn,
                            struct link *link, const struct outcome *outcome)
{
    if (outcome_is_transient(outcome)) {
        return false;
    }
    intake_listing(application, turn, link, outcome);
    link->taking_over = false;
    enter(application, link, LINK_KILLING);
    return true;
}

/* A submission that got no answer may still arrive, so even an ending link sees it through. */
static bool take_submission(struct application *application, struct link *link,
                            const struct outcome *outcome)
{
    if (outcome->exception && (outcome_is_transient(outcome) || !is_ending(application))) {
        return false;
    }
    enter(application, link, LINK_INQUIRING);
    return true;
}

static bool take_heartbeat(struct application *application, const struct turn *turn,
                           struct link *link, const struct outcome *outcome)
{
    enum exchange_fault fault = exchange_take_reply(application, turn, link, outcome);
    if (fault == EXCHANGE_UNREGISTERED) {
        turn_notice(turn, LOG_LEVEL_WARNING, "rm_restarted", "%s is registered with again",
                    turn_subcluster_name(turn, link->subcluster));
        state_doubt(application, turn);
        intake_restart(application, link);
        link->response_id = 0;
        enter(application, link, LINK_REGISTERING);
    } else if (fault == EXCHANGE_RESET) {
        /* The RM has put NM tokens into an answer that nobody read. Only another has them again. */
        enter(application, link, LINK_REGISTERING);
    }
    if (outcome->exception == NULL) {
        queue_state_note_allocate(application, turn, link);
    }
    return fault != EXCHANGE_DENIED;
}

void uam_take_reply(struct application *application, const struct turn *turn, struct link *link,
                    const struct outcome *outcome)
{
    bool taken = true;
    switch (link->method) {
    case METHOD_QUEUE_INFO:
    case METHOD_CLUSTER_METRICS:
        queue_state_take_reply(application, turn, link, outcome,
                               needs_submission(application, link));
        break;
    case METHOD_MOVE:
    case METHOD_UPDATE_PRIORITY:
        uam_updates_take_reply(application, turn, link, outcome);
        break;
    case METHOD_CONTAINERS:
        taken = take_containers(application, turn, link, outcome);
        break;
    case METHOD_SUBMIT:
        taken = take_submission(application, link, outcome);
        break;
    case METHOD_REPORT:
        if (link->state == LINK_CLOSED) {
            take_closed_report(application, turn, link, outcome);
        } else {
            taken = take_report(application, turn, link, outcome);
        }
        break;
    case METHOD_REGISTER:
        taken = take_registration(application, turn, link, outcome);
        break;
    case METHOD_FINISH:
        taken = take_finish(application, turn, link, outcome);
        break;
    case METHOD_KILL:
        taken = take_kill(application, turn, link, outcome);
        break;
    default:
        taken = take_heartbeat(application, turn, link, outcome);
    }
    if (taken) {
        return;
    }
    if (method_is_master(link->method) && exchange_fault_of(outcome) == EXCHANGE_DENIED) {
        /* The RM is back, so the calls that follow need not wait as if it were still away. */
        link->failures = 0;
    }
    link_fail(link, turn, outcome, state_random(application));
    if (method_is_master(link->method) && outcome->exception && !outcome_is_transient(outcome)) {
        /* The report tells whether the unmanaged AM is still there. */
        enter(application, link, LINK_INQUIRING);
    }
}
