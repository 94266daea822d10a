#include "proxy/core/rm/uam.h"

#include "common/codec/codec.h"
#include "common/yarn/uam_name.h"
#include "proxy/core/rm/attempt_watch.h"
#include "proxy/core/rm/cluster_figures.h"
#include "proxy/core/rm/listed_containers.h"
#include "proxy/core/rm/queue_watch.h"
#include "proxy/core/rm/rm_allocate.h"
#include "proxy/core/rm/uam_submission.h"
#include "proxy/core/rm/uam_updates.h"
#include "proxy/core/state/rm_schedule.h"
#include "proxy/core/state/uam_token.h"

enum {
    MAX_TOKEN_REFUSALS = 3,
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

/* Before an unmanaged AM is killed, a running AM has to learn which containers it loses. */
static bool lists_containers(const struct application *application, const struct link *link)
{
    return link_is_taking_over(link) && application->attempt.resumed && !is_ending(application);
}

static struct rm_call call_of(const struct application *application, const struct step *step,
                              const struct link *link)
{
    struct rm_call call = {.user = application->attempt.user, .token = link->token.current};
    struct application_request about = {.id = application->id};
    switch (link->state) {
    case LINK_SUBMITTING:
        call.method = METHOD_SUBMIT;
        call.argument = uam_submission_encode(application, step);
        break;
    case LINK_REGISTERING:
        call.method = METHOD_REGISTER;
        call.argument = uam_submission_encode_registration(application, step, link);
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

/* The changes of state that no reply causes. They wait for the call in flight. */
static void reconsider(struct application *application, const struct step *step, struct link *link)
{
    if (is_ending(application)) {
        if (link->state == LINK_READY || link->state == LINK_REGISTERING) {
            link_enter(link, link->state == LINK_READY ? LINK_FINISHING : LINK_READING_REPORT);
        } else if (link->state == LINK_IDLE && link->submitted) {
            /* A submission that was given up on may yet arrive, or have since the RM was asked. */
            link->submitted = link->call.sent_at <
                              application->attempt.ending_since + step->view->timing.rm_timeout;
            link_enter(link, LINK_READING_REPORT);
        }
    } else if (rm_schedule_needs_uam(application, link) && step->now >= link->call.next_at &&
               queue_watch_allows_submission(step, link)) {
        link->submitted = true;
        uam_updates_set(link, 0);
        link_enter(link, LINK_SUBMITTING);
    } else if (link->state == LINK_READY && link->takeover.must_rejoin &&
               rm_allocate_is_at_rest(link) && !link_is_taking_over(link)) {
        rm_allocate_reset_id(link);
        link_enter(link, LINK_REGISTERING);
    }
}

/* An RM forgets an application that has ended once enough others have, and then takes its id again.
 */
static bool may_reopen(const struct application *application, const struct step *step,
                       const struct link *link)
{
    return application->ledger.demand.need > 0 &&
           step->now - link->call.sent_at >= REOPEN_INTERVAL_MS &&
           subcluster_in(link->subcluster, policy_usable(application->selection.policy,
                                                         step->view->active, step->view->home));
}

static bool is_about_to_speak(const struct application *application, const struct link *link)
{
    return link->state == LINK_READY
               ? rm_schedule_is_due(application, link) || link->takeover.must_rejoin ||
                     link->allocate.request.size > 0
               : link->state == LINK_REGISTERING || link->state == LINK_KILLING;
}

/* A registration takes NM tokens and replies from the next attempt's node, which may be at work
 * already. So between attempts it waits, for as long as the unmanaged AM cannot expire. */
static bool leaves_it_to_successor(const struct application *application, const struct step *step,
                                   const struct link *link)
{
    return application->attempt.phase == PHASE_RETIRED &&
           (link->state == LINK_REGISTERING || link->state == LINK_KILLING) &&
           step->now < link->call.sent_at + SUCCESSOR_FIRST_MS;
}

void uam_advance(struct application *application, const struct step *step, struct link *link)
{
    if (link_is_calling(link) || attempt_watch_uams_are_suspended(application, step)) {
        return;
    }
    reconsider(application, step, link);
    enum phase phase = application->attempt.phase;
    bool is_live = application->selection.policy != NULL &&
                   (phase == PHASE_REGISTERING || phase == PHASE_RUNNING);
    if ((link_is_gone(link) && !is_live) || !link_may_call(link, step) ||
        leaves_it_to_successor(application, step, link) ||
        (is_about_to_speak(application, link) &&
         !attempt_watch_may_speak_for_uams(application, step))) {
        return;
    }
    if (link->state == LINK_IDLE) {
        queue_watch_call(application, step, link, rm_schedule_needs_uam(application, link));
    } else if (link->state == LINK_READY) {
        if (link->takeover.must_rejoin) {
            rm_schedule_again(application, link);
        }
        rm_allocate_call(application, step, link, &link->token.current);
        if (!link_is_calling(link) && is_live) {
            uam_updates_call(application, step, link);
        }
        if (!link_is_calling(link) && is_live) {
            queue_watch_call(application, step, link, false);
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
        step->update->tally.lost_uams++;
    }
    bool had_containers = listed_containers_lose_all(
        application, step, link, arena_format(step->arena, "Container lost: %s", text));
    rm_allocate_forget(application, link);
    uam_token_set(link, NULL);
    link_set_rejoin(link, false);
    link_set_takeover(link, TAKEOVER_NONE);
    link_set_blacklist_unknown(link, false);
    cluster_figures_set_nodes(link, state == LINK_IDLE ? link->figures.nodes : 0);
    queue_watch_forget(link);
    link_set_error(link, is_ending(application) || state != LINK_CLOSED ? NULL : text);
    link_enter(link, state);
    return had_containers;
}

/* The RM's copy may be newer than this daemon's token, or a heartbeat behind it. */
static void take_recorded_token(struct application *application, const struct step *step,
                                struct link *link, const struct report *report)
{
    bool has_token = uam_token_is_known(link);
    struct token recorded;
    if ((!has_token || link->token.refusals > 0 || application->attempt.handed_over) &&
        uam_token_of_url(step, link, report->tracking_url, &recorded)) {
        uam_token_set(link, &recorded);
    }
    if ((link_is_taking_over(link) || !has_token) && link->token.refusals == 0 &&
        !is_ending(application) && uam_token_is_known(link)) {
        link_set_blacklist_unknown(link, true);
        step_log(step, LOG_LEVEL_INFO, "uam_shared", "the unmanaged AM at %s is taken over",
                 step_subcluster_name(step, link->subcluster));
        if (report->priority != application->attempt.priority) {
            uam_updates_set(link, link->updates.outdated | OUTDATED_PRIORITY);
        }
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
    bool has_token = uam_token_is_known(link);
    if (is_ending(application)) {
        /* One that was handed over has not been asked to finish yet. */
        bool may_finish =
            application->attempt.handed_over && has_token && uam_token_count_refusal(link) == 1;
        link_enter(link, may_finish ? LINK_FINISHING : LINK_KILLING);
    } else if (report->amrm_token.identifier.size > 0) {
        link->submitted = true;
        uam_token_set(link, &report->amrm_token);
        link_enter(link, LINK_REGISTERING);
    } else if (report->state != YARN_RUNNING) {
        link_poll_later(link, step);
    } else if (has_token && uam_token_count_refusal(link) < MAX_TOKEN_REFUSALS) {
        link_enter(link, LINK_REGISTERING);
    } else if (step->view->seal_key == NULL && uam_token_is_in_url(report->tracking_url)) {
        state_fail_call(application, step, link, &no_key);
    } else {
        step_log(step, LOG_LEVEL_WARNING, "uam_stale",
                 "%s has an unmanaged AM that this node cannot take over, as %s; it is ended",
                 step_subcluster_name(step, link->subcluster),
                 has_token ? "its token is refused"
                           : "its RM has no copy of its token under this node's secret");
        link_enter(link, LINK_KILLING);
    }
}

static void take_closed_report(const struct step *step, struct link *link,
                               const struct outcome *outcome)
{
    link_end_side_call(link, step, outcome);
    if (outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND)) {
        step_log(step, LOG_LEVEL_INFO, "subcluster_back",
                 "%s has forgotten the unmanaged AM that ended, so a new one may start",
                 step_subcluster_name(step, link->subcluster));
        link->submitted = false;
        uam_token_clear_refusals(link);
        link_set_error(link, NULL);
        link_enter(link, LINK_IDLE);
    }
}

static bool take_report(struct application *application, const struct step *step, struct link *link,
                        const struct outcome *outcome)
{
    struct report report;
    if (outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND)) {
        bool had_containers = lose(application, step, link, LINK_IDLE, "is not known to its RM");
        if (link->submitted) {
            state_fail_call(application, step, link, outcome);
        }
        if (had_containers) {
            link_wait_until(link, link->call.next_at + RELAUNCH_DELAY_MS);
            link_lower_health(link, HEALTH_DOWN);
        }
    } else if (outcome->exception || !codec_decode_report(step->arena, outcome->result, &report)) {
        return false;
    } else if (!uam_name_is_a_proxys(&report)) {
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
    listed_containers_take_registration(application, step, link, &response);
    rm_allocate_begin_at_uam(application, link);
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
        link_enter(link, LINK_READING_REPORT);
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
    listed_containers_take_listing(application, step, link, outcome);
    link_set_takeover(link, TAKEOVER_NONE);
    link_enter(link, LINK_KILLING);
    return true;
}

/* A submission that got no answer may still arrive, so even an ending link sees it through. */
static bool take_submission(struct application *application, struct link *link,
                            const struct outcome *outcome)
{
    if (outcome->exception && (outcome_is_transient(outcome) || !is_ending(application))) {
        return false;
    }
    link_enter(link, LINK_READING_REPORT);
    return true;
}

static bool take_allocate(struct application *application, const struct step *step,
                          struct link *link, const struct outcome *outcome)
{
    enum rm_allocate_fault fault = rm_allocate_take_reply(application, step, link, outcome);
    if (fault == RM_ALLOCATE_UNREGISTERED) {
        step_log(step, LOG_LEVEL_WARNING, "rm_restarted", "%s is registered with again",
                 step_subcluster_name(step, link->subcluster));
        attempt_watch_suspend_uams(application, step);
        listed_containers_note_restart(application, link);
        rm_allocate_reset_id(link);
        link_enter(link, LINK_REGISTERING);
    } else if (fault == RM_ALLOCATE_RESET) {
        /* The RM has put NM tokens into an answer that nobody read. Only another has them again. */
        link_enter(link, LINK_REGISTERING);
    }
    if (outcome->exception == NULL) {
        queue_watch_note_allocate(application, step, link);
    }
    return fault != RM_ALLOCATE_DENIED;
}

void uam_take_reply(struct application *application, const struct step *step, struct link *link,
                    const struct outcome *outcome)
{
    bool taken = true;
    switch (link->call.method) {
    case METHOD_QUEUE_INFO:
    case METHOD_CLUSTER_METRICS:
        queue_watch_take_reply(application, step, link, outcome,
                               rm_schedule_needs_uam(application, link));
        break;
    case METHOD_MOVE:
    case METHOD_UPDATE_PRIORITY:
        uam_updates_take_reply(step, link, outcome);
        break;
    case METHOD_CONTAINERS:
        taken = take_containers(application, step, link, outcome);
        break;
    case METHOD_SUBMIT:
        taken = take_submission(application, link, outcome);
        break;
    case METHOD_REPORT:
        if (link->state == LINK_CLOSED) {
            take_closed_report(step, link, outcome);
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
    case METHOD_ALLOCATE:
        taken = take_allocate(application, step, link, outcome);
        break;
    default:
        taken = false;
    }
    if (taken) {
        return;
    }
    if (method_is_master(link->call.method) &&
        rm_allocate_fault_of(outcome) == RM_ALLOCATE_DENIED) {
        /* The RM is back, so the calls that follow need not wait as if it were still away. */
        link_reset_back_off(link);
    }
    state_fail_call(application, step, link, outcome);
    if (method_is_master(link->call.method) && outcome->exception &&
        !outcome_is_transient(outcome)) {
        /* The report tells whether the unmanaged AM is still there. */
        link_enter(link, LINK_READING_REPORT);
    }
}
