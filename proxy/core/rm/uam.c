#include "proxy/core/rm/uam.h"

#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/rm/attempt.h"
#include "proxy/core/rm/rm_allocate.h"
#include "proxy/core/rm/rm_response.h"
#include "proxy/core/rm/secondary_queue.h"
#include "proxy/core/rm/uam_takeover.h"
#include "proxy/core/rm/uam_updates.h"
#include "proxy/core/state/uam_token.h"

#define NAME_PREFIX "UnmanagedAM-"

enum {
    AM_MEMORY_MB = 1024,
    MAX_TOKEN_REFUSALS = 3,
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
    link_enter(link, &application->dirty, state);
}

/* A report spells out the two cases that are no label. */
static const char *label_of(const struct report *report)
{
    if (report->label == NULL || strcmp(report->label, "<Not set>") == 0) {
        return NULL;
    }
    return strcmp(report->label, "<DEFAULT_PARTITION>") == 0 ? "" : report->label;
}

const char *uam_label(const struct application *application, const struct step *step)
{
    struct report report = {0};
    codec_decode_report(step->arena, application->attempt.report, &report);
    return label_of(&report);
}

static struct bytes submission_of(const struct application *application, const struct step *step)
{
    struct report report = {0};
    codec_decode_report(step->arena, application->attempt.report, &report);
    struct submission submission = {
        .id = application->id,
        .name = arena_format(step->arena, NAME_PREFIX "%s",
                             step_subcluster_name(step, step->view->home)),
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
    return codec_encode_submission(step->arena, &submission);
}

static struct bytes registration_of(const struct application *application, const struct step *step,
                                    const struct link *link)
{
    struct register_request request = state_registration(application, step->arena);
    request.tracking_url = uam_token_add_to_url(step, link, request.tracking_url);
    return codec_encode_register_request(step->arena, &request);
}

/* Before an unmanaged AM is killed, a running AM has to learn which containers it loses. */
static bool lists_containers(const struct application *application, const struct link *link)
{
    return link->taking_over && application->attempt.resumed && !is_ending(application);
}

static struct rm_call call_of(const struct application *application, const struct step *step,
                              const struct link *link)
{
    struct rm_call call = {.user = application->attempt.user, .token = link->token.token};
    struct application_request about = {.id = application->id};
    switch (link->state) {
    case LINK_SUBMITTING:
        call.method = METHOD_SUBMIT;
        call.argument = submission_of(application, step);
        break;
    case LINK_REGISTERING:
        call.method = METHOD_REGISTER;
        call.argument = registration_of(application, step, link);
        break;
    case LINK_FINISHING:
        call.method = METHOD_FINISH;
        call.argument = application->attempt.finish_request;
        break;
    case LINK_KILLING:
        if (lists_containers(application, link)) {
            call.method = METHOD_CONTAINERS;
            call.argument =
                codec_encode_attempt_request(step->arena, (struct attempt_id){application->id, 1});
            break;
        }
        about.diagnostics = "Its application has ended, or goes on without it.";
        call.method = METHOD_KILL;
        call.argument = codec_encode_application_request(step->arena, &about);
        break;
    default:
        call.method = METHOD_REPORT;
        call.argument = codec_encode_application_request(step->arena, &about);
    }
    return call;
}

static bool needs_submission(const struct application *application, const struct link *link)
{
    subcluster_set wanted = application->ledger.asked | application->needed;
    return link->state == LINK_IDLE && application->attempt.phase < PHASE_RETIRED &&
           subcluster_in(link->subcluster, application->ledger.targets.usable) &&
           (link->down || subcluster_in(link->subcluster, wanted));
}

/* The changes of state that no reply causes. They wait for the call in flight. */
static void reconsider(struct application *application, const struct step *step, struct link *link)
{
    if (is_ending(application)) {
        if (link->state == LINK_READY || link->state == LINK_REGISTERING) {
            enter(application, link, link->state == LINK_READY ? LINK_FINISHING : LINK_INQUIRING);
        } else if (link->state == LINK_IDLE && link->submitted) {
            /* A submission that was given up on may yet arrive, or have since the RM was asked. */
            link->submitted =
                link->sent_at < application->ending_since + step->view->timing.rm_timeout;
            enter(application, link, LINK_INQUIRING);
        }
    } else if (needs_submission(application, link) && step->now >= link->next_call_at &&
               secondary_queue_allows_submission(step, link)) {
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
static bool may_reopen(const struct application *application, const struct step *step,
                       const struct link *link)
{
    return application->ledger.demand.need > 0 && step->now - link->sent_at >= REOPEN_INTERVAL_MS &&
           subcluster_in(link->subcluster,
                         policy_usable(application->policy, step->view->active, step->view->home));
}

static bool is_about_to_speak(const struct link *link)
{
    return link->state == LINK_READY
               ? link->due || link->rejoin || link->request.size > 0
               : link->state == LINK_REGISTERING || link->state == LINK_KILLING;
}

/* A registration takes NM tokens and replies from the next attempt's node, which may be at work
 * already. So between attempts it waits, for as long as the unmanaged AM cannot expire. */
static bool leaves_it_to_successor(const struct application *application, const struct step *step,
                                   const struct link *link)
{
    return application->attempt.phase == PHASE_RETIRED &&
           (link->state == LINK_REGISTERING || link->state == LINK_KILLING) &&
           step->now < link->sent_at + SUCCESSOR_FIRST_MS;
}

void uam_advance(struct application *application, const struct step *step, struct link *link)
{
    if (link->in_flight || uam_takeover_is_in_doubt(application, step)) {
        return;
    }
    reconsider(application, step, link);
    enum phase phase = application->attempt.phase;
    bool is_live =
        application->policy != NULL && (phase == PHASE_REGISTERING || phase == PHASE_RUNNING);
    if ((link_is_gone(link) && !is_live) || !link_may_call(link, step) ||
        leaves_it_to_successor(application, step, link) ||
        (is_about_to_speak(link) && !uam_takeover_may_speak(application, step))) {
        return;
    }
    if (link->state == LINK_IDLE) {
        secondary_queue_call(application, step, link, needs_submission(application, link));
    } else if (link->state == LINK_READY) {
        link->due |= link->rejoin;
        rm_allocate_call(application, step, link, &link->token.token);
        if (!link->in_flight && is_live) {
            uam_updates_call(application, step, link);
        }
        if (!link->in_flight && is_live) {
            secondary_queue_call(application, step, link, false);
        }
    } else if (link->state != LINK_CLOSED || may_reopen(application, step, link)) {
        link_call(link, step, call_of(application, step, link));
    }
}

/* The unmanaged AM is no more, and neither are its containers. True if the AM had any. */
static bool lose(struct application *application, const struct step *step, struct link *link,
                 enum link_state state, const char *why)
{
    const char *text = arena_format(step->arena, "the unmanaged AM at %s %s",
                                    step_subcluster_name(step, link->subcluster), why);
    if (!is_ending(application) && (link->submitted || state == LINK_CLOSED)) {
        step_log(step, LOG_LEVEL_WARNING, "uam_lost", "%s; %s", text,
                 state == LINK_CLOSED ? "the application goes on without that sub-cluster"
                                      : "a new one is started");
    }
    bool had_containers = rm_response_loss(application, step, link,
                                           arena_format(step->arena, "Container lost: %s", text));
    rm_allocate_forget(application, link);
    kept_token_set(&link->token, NULL);
    link->rejoin = false;
    link->taking_over = false;
    link->blacklist_unknown = false;
    link->nodes = state == LINK_IDLE ? link->nodes : 0;
    link->queue = (struct secondary_queue){.read_at = NEVER, .unserved_since = NEVER};
    alloc_set_string(&link->last_error,
                     is_ending(application) || state != LINK_CLOSED ? NULL : text);
    enter(application, link, state);
    return had_containers;
}

/* The RM's copy may be newer than this daemon's token, or a heartbeat behind it. */
static void take_recorded_token(struct application *application, const struct step *step,
                                struct link *link, const struct report *report)
{
    bool has_token = link->token.token.identifier.size > 0;
    struct token recorded;
    if ((!has_token || link->token_refusals > 0 || application->attempt.handed_over) &&
        uam_token_of_url(step, link, report->tracking_url, &recorded)) {
        kept_token_set(&link->token, &recorded);
    }
    if ((link->taking_over || !has_token) && link->token_refusals == 0 && !is_ending(application) &&
        link->token.token.identifier.size > 0) {
        link->blacklist_unknown = true;
        step_log(step, LOG_LEVEL_INFO, "uam_shared", "the unmanaged AM at %s is taken over",
                 step_subcluster_name(step, link->subcluster));
        link->outdated |= report->priority != application->attempt.priority ? OUTDATED_PRIORITY : 0;
    }
}

static void take_live_report(struct application *application, const struct step *step,
                             struct link *link, const struct report *report)
{
    static const struct outcome no_key = {
        .exception = EXCEPTION_RETRIABLE,
        .message = "the unmanaged AM's token is sealed, and the store has yet to give the secret"};
    if (report->state == YARN_RUNNING) {
        take_recorded_token(application, step, link, report);
    }
    bool has_token = link->token.token.identifier.size > 0;
    if (is_ending(application)) {
        /* One that was handed over has not been asked to finish yet. */
        bool may_finish = application->attempt.handed_over && has_token && !link->token_refusals++;
        enter(application, link, may_finish ? LINK_FINISHING : LINK_KILLING);
    } else if (report->amrm_token.identifier.size > 0) {
        link->submitted = true;
        kept_token_set(&link->token, &report->amrm_token);
        enter(application, link, LINK_REGISTERING);
    } else if (report->state != YARN_RUNNING) {
        link_poll_later(link, step);
    } else if (has_token && ++link->token_refusals < MAX_TOKEN_REFUSALS) {
        enter(application, link, LINK_REGISTERING);
    } else if (step->view->seal_key == NULL && uam_token_is_in_url(report->tracking_url)) {
        link_fail(link, step, &no_key, state_random(application));
    } else {
        step_log(step, LOG_LEVEL_WARNING, "uam_stale",
                 "%s has an unmanaged AM that this node cannot take over, as %s; it is ended",
                 step_subcluster_name(step, link->subcluster),
                 has_token ? "its token is refused"
                           : "its RM has no copy of its token under this node's secret");
        enter(application, link, LINK_KILLING);
    }
}

static void take_closed_report(struct application *application, const struct step *step,
                               struct link *link, const struct outcome *outcome)
{
    link_end_side_call(link, step, outcome);
    if (outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND)) {
        step_log(step, LOG_LEVEL_INFO, "subcluster_back",
                 "%s has forgotten the unmanaged AM that ended, so a new one may start",
                 step_subcluster_name(step, link->subcluster));
        link->submitted = false;
        link->token_refusals = 0;
        alloc_set_string(&link->last_error, NULL);
        enter(application, link, LINK_IDLE);
    }
}

static bool take_report(struct application *application, const struct step *step, struct link *link,
                        const struct outcome *outcome)
{
    struct report report;
    if (outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND)) {
        bool had_containers = lose(application, step, link, LINK_IDLE, "is not known to its RM");
        if (link->submitted) {
            link_fail(link, step, outcome, state_random(application));
        }
        if (had_containers) {
            link->next_call_at += RELAUNCH_DELAY_MS;
            link->down = true;
        }
    } else if (outcome->exception || !codec_decode_report(step->arena, outcome->result, &report)) {
        return false;
    } else if (!report.unmanaged || strncmp(report.name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0) {
        lose(application, step, link, LINK_CLOSED,
             "cannot start, as another application has its id there (is that the home RM?)");
    } else if (report.state >= YARN_FINISHED) {
        lose(application, step, link, LINK_CLOSED,
             arena_format(step->arena, "has ended (%s)", report.diagnostics));
    } else {
        take_live_report(application, step, link, &report);
    }
    return true;
}

static bool take_registration(struct application *application, const struct step *step,
                              struct link *link, const struct outcome *outcome)
{
    struct register_response response;
    if (outcome->exception ||
        !codec_decode_register_response(step->arena, outcome->result, &response)) {
        return false;
    }
    step_log(step, LOG_LEVEL_INFO, "uam_registered", "at %s",
             step_subcluster_name(step, link->subcluster));
    link->submitted = true;
    rm_response_registration(application, step, link, &response);
    /* A link that registers with a response id has not seen the old calls to its end, and
     * neither may a resumed AM. */
    bool missed_reply =
        link->response_id != 0 || (link->taking_over && application->attempt.resumed);
    (missed_reply ? rm_allocate_begin_after_reset : rm_allocate_begin)(application, link);
    /* If the stray one arrives while the response id is still 0, nothing shows it, and a reply is
     * lost. So the call with that id asks for nothing. */
    link->empty_calls += link->registration_astray;
    link->registration_astray = false;
    return true;
}

static bool take_finish(struct application *application, const struct step *step, struct link *link,
                        const struct outcome *outcome)
{
    struct finish_response response;
    if (outcome_is_transient(outcome)) {
        return false;
    }
    if (outcome->exception ||
        !codec_decode_finish_response(step->arena, outcome->result, &response)) {
        enter(application, link, LINK_INQUIRING);
    } else if (response.unregistered) {
        lose(application, step, link, LINK_CLOSED, "has finished");
    } else {
        link_poll_later(link, step);
    }
    return true;
}

static bool take_kill(struct application *application, const struct step *step, struct link *link,
                      const struct outcome *outcome)
{
    struct kill_response response = {.completed = true};
    if (!outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND) &&
        (outcome->exception ||
         !codec_decode_kill_response(step->arena, outcome->result, &response))) {
        return false;
    }
    if (response.completed) {
        lose(application, step, link, LINK_CLOSED, "was ended as stale");
    } else {
        link_poll_later(link, step);
    }
    return true;
}

static bool take_containers(struct application *application, const struct step *step,
                            struct link *link, const struct outcome *outcome)
{
    if (outcome_is_transient(outcome)) {
        return false;
    }
    rm_response_listing(application, step, link, outcome);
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

static bool take_heartbeat(struct application *application, const struct step *step,
                           struct link *link, const struct outcome *outcome)
{
    enum rm_allocate_fault fault = rm_allocate_take_reply(application, step, link, outcome);
    if (fault == RM_ALLOCATE_UNREGISTERED) {
        step_log(step, LOG_LEVEL_WARNING, "rm_restarted", "%s is registered with again",
                 step_subcluster_name(step, link->subcluster));
        state_doubt(application, step);
        rm_response_restart(application, link);
        link->response_id = 0;
        enter(application, link, LINK_REGISTERING);
    } else if (fault == RM_ALLOCATE_RESET) {
        /* The RM has put NM tokens into an answer that nobody read. Only another has them again. */
        enter(application, link, LINK_REGISTERING);
    }
    if (outcome->exception == NULL) {
        secondary_queue_note_allocate(application, step, link);
    }
    return fault != RM_ALLOCATE_DENIED;
}

void uam_take_reply(struct application *application, const struct step *step, struct link *link,
                    const struct outcome *outcome)
{
    bool taken = true;
    switch (link->method) {
    case METHOD_QUEUE_INFO:
    case METHOD_CLUSTER_METRICS:
        secondary_queue_take_reply(application, step, link, outcome,
                                   needs_submission(application, link));
        break;
    case METHOD_MOVE:
    case METHOD_UPDATE_PRIORITY:
        uam_updates_take_reply(application, step, link, outcome);
        break;
    case METHOD_CONTAINERS:
        taken = take_containers(application, step, link, outcome);
        break;
    case METHOD_SUBMIT:
        taken = take_submission(application, link, outcome);
        break;
    case METHOD_REPORT:
        if (link->state == LINK_CLOSED) {
            take_closed_report(application, step, link, outcome);
        } else {
            taken = take_report(application, step, link, outcome);
        }
        break;
    case METHOD_REGISTER:
        taken = take_registration(application, step, link, outcome);
        break;
    case METHOD_FINISH:
        taken = take_finish(application, step, link, outcome);
        break;
    case METHOD_KILL:
        taken = take_kill(application, step, link, outcome);
        break;
    default:
        taken = take_heartbeat(application, step, link, outcome);
    }
    if (taken) {
        return;
    }
    if (method_is_master(link->method) && rm_allocate_fault_of(outcome) == RM_ALLOCATE_DENIED) {
        /* The RM is back, so the calls that follow need not wait as if it were still away. */
        link->failures = 0;
    }
    link_fail(link, step, outcome, state_random(application));
    if (method_is_master(link->method) && outcome->exception && !outcome_is_transient(outcome)) {
        /* The report tells whether the unmanaged AM is still there. */
        enter(application, link, LINK_INQUIRING);
    }
}
