#include "proxy/core/rm/rm_allocate.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/placement/refusals.h"
#include "proxy/core/rm/attempt_watch.h"
#include "proxy/core/rm/listed_containers.h"
#include "proxy/core/rm/rm_response.h"
#include "proxy/core/state/rm_schedule.h"
#include "proxy/core/state/uam_token.h"
#include "proxy/core/step/limits.h"

/* An RM answers a call that is one behind with its last reply, and ignores what the call says. One
 * empty call fetches that reply. A second one leaves behind any call of ours still on its way. */
enum { EMPTY_CALLS_TO_SYNCHRONISE = 2 };

/* Response ids start again at a registration, so a call that we gave up on before it may meet its
 * id again. The RM then takes that call, and ours for a repeat, and nothing shows it. Everything
 * is therefore said once more, after so many times rm_timeout. */
enum { TIMEOUTS_TO_OUTLIVE_A_CALL = 2 };

/* An RM passes on any exception of its own, such as one from a race with its recovery. Only if that
 * goes on is something in the call to blame. */
enum { EXCEPTIONS_RETRIED = 2 };

static struct unsent_rows *unsent_of(struct application *application, const struct link *link)
{
    return &application->ledger.unsent[link->subcluster];
}

enum rm_allocate_fault rm_allocate_fault_of(const struct outcome *outcome)
{
    if (outcome_is(outcome, EXCEPTION_NOT_REGISTERED)) {
        return RM_ALLOCATE_UNREGISTERED;
    }
    bool denied = outcome_is(outcome, EXCEPTION_ATTEMPT_NOT_FOUND) ||
                  outcome_is(outcome, EXCEPTION_INVALID_TOKEN) ||
                  outcome_is(outcome, EXCEPTION_AUTHORIZATION) ||
                  outcome_is(outcome, EXCEPTION_SASL) ||
                  outcome_is(outcome, EXCEPTION_ACCESS_CONTROL);
    return denied ? RM_ALLOCATE_DENIED : RM_ALLOCATE_HANDLED;
}

/* No report says whether an application keeps its containers across attempts. But only if it does
 * will home take the release of an earlier attempt's container, and none has the number 0. */
static void compose_keep_question(const struct application *application, const struct step *step,
                                  struct allocate_request *request)
{
    struct attempt_id earlier = {application->id, application->attempt.number - 1};
    *ARRAY_PUSH(step->arena, request->releases) = (struct container_id){.attempt = earlier};
}

/* Home's is kept for a registration after its restart. A secondary's carries the sealed token. */
static void compose_tracking_url(struct application *application, const struct step *step,
                                 struct link *link, struct allocate_request *request)
{
    if (state_is_home(application, link)) {
        if (request->tracking_url != NULL) {
            attempt_set_tracking_url(&application->attempt, request->tracking_url);
        }
    } else if (!link->token.recorded && step->view->seal_key != NULL) {
        const char *url = attempt_registration(&application->attempt, step).tracking_url;
        request->tracking_url = uam_token_add_to_url(step, link, url);
        uam_token_set_recorded(link, true);
        link->allocate.carries |= CARRIES_TOKEN;
    }
}

static void compose(struct application *application, const struct step *step, struct link *link,
                    struct allocate_request *request)
{
    struct ledger *ledger = &application->ledger;
    int s = link->subcluster;
    grants_compose(&application->grants, s, application->id, step->arena, request);
    blacklist_compose(&application->blacklist, s, application->linked, step->arena, request);
    bool has_passthrough = passthrough_compose(&application->passthrough, s, step->arena, request);
    link->allocate.carries = has_passthrough ? CARRIES_PASSTHROUGH : 0;
    /* An ask that overtook the blacklist could be granted on a listed host. */
    link->allocate.blacklist_behind = blacklist_is_behind(&application->blacklist, s);
    if (!link->allocate.blacklist_behind &&
        !(has_passthrough && link->allocate.passthrough_alone)) {
        unsent_rows_compose(unsent_of(application, link), &ledger->demand, &ledger->targets,
                            step->arena, request);
    }
    link->allocate.passthrough_alone = false;
    compose_tracking_url(application, step, link, request);
    if (application->attempt.keeping_unknown && state_is_home(application, link)) {
        link->allocate.carries |= CARRIES_KEEP_QUESTION;
        compose_keep_question(application, step, request);
    }
}

static bool may_compose(struct application *application, const struct step *step,
                        const struct link *link)
{
    if (waiting_call_is_half_applied(&application->waiting) ||
        subcluster_in(link->subcluster, resync_awaited_by(&application->ledger.resync))) {
        return false;
    }
    bool is_long = link->allocate.blacklist_behind ||
                   unsent_rows_length(unsent_of(application, link)) > ROWS_IN_A_LONG_CALL;
    return !is_long || step_take_bulk(step);
}

void rm_allocate_call(struct application *application, const struct step *step, struct link *link,
                      const struct token *token)
{
    bool is_empty = false;
    if (link->allocate.request.size == 0) {
        if (!rm_schedule_is_due(application, link) || !may_compose(application, step, link)) {
            return;
        }
        struct allocate_request request = {
            .response_id = link->allocate.response_id,
            .progress = application->schedule.progress,
        };
        link->allocate.carries = 0;
        if (link->allocate.empty_calls == 0) {
            compose(application, step, link, &request);
        }
        is_empty = request.asks.count + request.releases.count + request.updates.count == 0;
        link->allocate.request = bytes_clone(codec_encode_allocate_request(step->arena, &request));
    }
    rm_schedule_note_sent(application, step, link, is_empty);
    link_call(link, step,
              (struct rm_call){
                  .method = METHOD_ALLOCATE, .argument = link->allocate.request, .token = *token});
}

static void end_call(struct application *application, struct link *link, bool taken)
{
    grants_end_call(&application->grants, link->subcluster, taken);
    blacklist_end_call(&application->blacklist, link->subcluster, taken);
    passthrough_end_call(&application->passthrough, link->subcluster, taken);
    if (!taken && (link->allocate.carries & CARRIES_TOKEN)) {
        uam_token_set_recorded(link, false);
    }
    link->allocate.carries = 0;
    bytes_free(&link->allocate.request);
}

static void resend(struct application *application, struct link *link)
{
    end_call(application, link, false);
    ledger_resend(&application->ledger, link->subcluster);
    grants_resend(&application->grants, link->subcluster);
    blacklist_resend(&application->blacklist, link->subcluster);
    /* An RM ignores the URL of a repeated registration too. */
    uam_token_set_recorded(link, false);
}

void rm_allocate_begin(struct application *application, struct link *link)
{
    resend(application, link);
    passthrough_resend(&application->passthrough, link->subcluster);
    link->allocate.response_id = 0;
    link->allocate.empty_calls = 0;
    if (link->call.stray != STRAY_NONE) {
        link->allocate.resend_at =
            link->call.sent_at + TIMEOUTS_TO_OUTLIVE_A_CALL * application->view->timing.rm_timeout;
    }
    rm_schedule_again(application, link);
    link_enter(link, LINK_READY);
}

void rm_allocate_begin_at_uam(struct application *application, struct link *link)
{
    /* A response id above 0 at a registration marks a reply that was never fetched. After a lost
     * journal, nobody knows whether the AM got the RM's last one. */
    bool missed_reply = link->allocate.response_id != 0 ||
                        (link_is_taking_over(link) && application->attempt.resumed);
    rm_allocate_begin(application, link);
    if (missed_reply) {
        link->allocate.response_id = response_id_previous(0);
        link->allocate.empty_calls = 1;
    }
    /* If a stray registration arrives while the response id is still 0, nothing shows it, and a
     * reply is lost. So the call with that id asks for nothing. */
    if (link->call.stray == STRAY_REGISTRATION) {
        link->allocate.empty_calls++;
        link_set_stray(link, STRAY_CALL);
    }
}

void rm_allocate_reset_id(struct link *link)
{
    link->allocate.response_id = 0;
}

bool rm_allocate_is_at_rest(const struct link *link)
{
    return link->allocate.request.size == 0 && link->allocate.empty_calls == 0;
}

void rm_allocate_resynchronise(struct application *application, struct link *link)
{
    resend(application, link);
    link->allocate.empty_calls = EMPTY_CALLS_TO_SYNCHRONISE;
}

void rm_allocate_take_over(struct application *application, struct link *link)
{
    bool misses_reply = link->allocate.request.size > 0;
    rm_allocate_resynchronise(application, link);
    /* rm_allocate_begin_at_uam fetches the RM's last reply if the id is not 0. */
    link->allocate.response_id = misses_reply ? 1 : 0;
    link->allocate.answered = false;
}

void rm_allocate_forget(struct application *application, struct link *link)
{
    /* Once the application is ending, no RM is told a row or a name again. */
    if (application->attempt.phase != PHASE_ENDING) {
        ledger_forget(&application->ledger, link->subcluster);
        blacklist_forget(&application->blacklist, link->subcluster);
    }
    passthrough_drop(&application->passthrough, link->subcluster, false);
    bytes_free(&link->allocate.request);
    link->allocate.response_id = 0;
    link->allocate.answered = false;
}

/* After a registration, an RM's last reply comes again with the id 0. A grant or a completion is
 * then known by its container, but nothing else shows whether these three have been booked. */
static void leave_out_booked(const struct step *step, struct link *link,
                             struct allocate_response *reply)
{
    struct allocate_response part = {.preemption = reply->preemption,
                                     .update_errors = reply->update_errors,
                                     .updated_containers = reply->updated_containers};
    uint64_t hash = 0;
    if (part.preemption.strict.count + part.preemption.negotiable.count + part.update_errors.count +
            part.updated_containers.count >
        0) {
        struct bytes encoded = codec_encode_allocate_response(step->arena, &part);
        /* The hash is stored, so it cannot have this process's key. */
        hash = hash_of(&(struct hash_key){0}, encoded.data, encoded.size);
    }
    if (reply->response_id == 0 && hash == link->allocate.booked_hash) {
        reply->preemption = (struct preemption){0};
        reply->update_errors.count = reply->updated_containers.count = 0;
    }
    link->allocate.booked_hash = hash;
}

/* With autocorrect.container.allocation, an RM takes unfetched grants back when it is sent a lower
 * count for any one host, and does not ask for them again. Only their completions show it. */
static bool has_taken_grants_back(const struct application *application, const struct link *link,
                                  const struct allocate_response *reply)
{
    for (size_t i = 0; i < reply->completed.count; i++) {
        const struct completion *completion = &reply->completed.items[i];
        if (completion->exit_status == EXIT_STATUS_ABORTED &&
            grants_find(&application->grants, link->subcluster, completion->id) == NULL) {
            return true;
        }
    }
    return false;
}

static enum rm_allocate_fault take_result(struct application *application, const struct step *step,
                                          struct link *link, struct allocate_response *reply)
{
    struct ledger *ledger = &application->ledger;
    uint64_t marks_before = application->dirty.count;
    leave_out_booked(step, link, reply);
    rm_schedule_note_reply(application, step, link, reply);
    bool lacks_counts = has_taken_grants_back(application, link, reply);
    enum rm_response_state state = rm_response_take(application, step, link, reply);
    if (link->allocate.carries & CARRIES_KEEP_QUESTION) {
        listed_containers_inherit(application, step, true);
    }
    ledger_acknowledge(ledger, step, link->subcluster);
    end_call(application, link, true);
    if (link->allocate.resend_at != 0 && link->call.sent_at >= link->allocate.resend_at) {
        link->allocate.resend_at = 0;
        ledger_resend_zeros(ledger, link->subcluster);
        resend(application, link);
    } else if (lacks_counts && unsent_of(application, link)->pending > 0) {
        ledger_resend(ledger, link->subcluster);
    }
    /* Only with an id above 0 can a restarted daemon notice a stray registration. */
    bool leaves_zero = link->allocate.response_id == 0 && !state_is_home(application, link);
    link->allocate.response_id = reply->response_id;
    link->allocate.empty_calls -= link->allocate.empty_calls > 0;
    link->allocate.answered = true;
    link->allocate.exceptions = 0;
    if (unsent_of(application, link)->overflows || link->allocate.blacklist_behind ||
        subcluster_in(link->subcluster, application->passthrough.overflowing)) {
        rm_schedule_again(application, link);
    }
    uam_token_clear_refusals(link);
    link_succeed(link, step);

    if (application->dirty.count != marks_before || leaves_zero) {
        /* The stored id tells a restarted daemon that this reply has been booked. */
        link_mark_dirty(link);
    }
    return state == RM_RESPONSE_WHOLE ? RM_ALLOCATE_HANDLED : RM_ALLOCATE_RESET;
}

/* The response id that the RM expects, if that is why it has refused the call; else negative. */
static int32_t expected_id(const struct outcome *outcome)
{
    const char *marker = strstr(outcome->message, RESPONSE_ID_MARKER);
    if (!outcome_is(outcome, EXCEPTION_INVALID_MASTER_REQUEST) || marker == NULL) {
        return -1;
    }
    return (int32_t)strtol(marker + strlen(RESPONSE_ID_MARKER), NULL, 10);
}

static enum rm_allocate_fault take_wrong_id(struct application *application,
                                            const struct step *step, struct link *link,
                                            int32_t expected)
{
    if (link->allocate.empty_calls == 0) {
        step_log(step, LOG_LEVEL_WARNING, "response_id_mismatch", "%s expects %d and not %d",
                 step_subcluster_name(step, link->subcluster), expected,
                 link->allocate.response_id);
    }
    if (!state_is_home(application, link)) {
        attempt_watch_suspend_uams(application, step);
        if (expected < link->allocate.response_id) {
            return RM_ALLOCATE_RESET;
        }
    }
    rm_allocate_resynchronise(application, link);
    link->allocate.response_id = expected == 0 ? 0 : response_id_previous(expected);
    link_note_answer(link);
    return RM_ALLOCATE_HANDLED;
}

/* The rest of the call was not to blame, and is sent again at once. */
static void take_refusal_to_keep(struct application *application, const struct step *step,
                                 struct link *link)
{
    listed_containers_inherit(application, step, false);
    unsent_rows_take_back(unsent_of(application, link), false);
    end_call(application, link, false);
    link_note_answer(link);
    rm_schedule_again(application, link);
}

/* An RM refuses a call whole and does not say for which part, so suspects are tried one by one. */
static void take_refusal(struct application *application, const struct step *step,
                         struct link *link, const struct outcome *outcome)
{
    struct unsent_rows *unsent = unsent_of(application, link);
    int specs = unsent_rows_specs_in_flight(unsent);
    bool has_passthrough = link->allocate.carries & CARRIES_PASSTHROUGH;
    const char *name = step_subcluster_name(step, link->subcluster);
    if (specs + has_passthrough == 0) {
        unsent_rows_suspect_zeros(unsent);
        state_fail_call(application, step, link, outcome);
    } else if (specs + has_passthrough > 1) {
        unsent_rows_separate_specs(unsent);
        link->allocate.passthrough_alone = has_passthrough;
        link_note_answer(link);
    } else {
        step_log(step, LOG_LEVEL_WARNING, "rm_refused", "%s: %s", name,
                 step_describe(step, outcome));
        if (has_passthrough) {
            passthrough_drop(&application->passthrough, link->subcluster, true);
            attempt_raise(&application->attempt, outcome);
        } else {
            unsent_rows_mark_refused(unsent, &application->ledger.demand);
            refusals_note_rm(application, outcome);
        }
        link_note_answer(link);
    }
    unsent_rows_take_back(unsent, false);
    end_call(application, link, false);
}

/* The RM may have applied any part of the call, and counted grants that it never sent. */
static void take_passing_exception(struct application *application, const struct step *step,
                                   struct link *link, const struct outcome *outcome)
{
    link->allocate.exceptions++;
    resend(application, link);
    state_fail_call(application, step, link, outcome);
}

enum rm_allocate_fault rm_allocate_take_reply(struct application *application,
                                              const struct step *step, struct link *link,
                                              const struct outcome *outcome)
{
    enum rm_allocate_fault fault = rm_allocate_fault_of(outcome);
    struct allocate_response reply;
    if (outcome->exception == NULL) {
        if (codec_decode_allocate_response(step->arena, outcome->result, &reply)) {
            fault = take_result(application, step, link, &reply);
        } else {
            state_fail_call(application, step, link, outcome);
        }
    } else if (outcome_is_transient(outcome)) {
        state_fail_call(application, step, link, outcome);
    } else if ((link->allocate.carries & CARRIES_KEEP_QUESTION) &&
               outcome_is(outcome, EXCEPTION_INVALID_RELEASE)) {
        take_refusal_to_keep(application, step, link);
    } else if (expected_id(outcome) >= 0) {
        return take_wrong_id(application, step, link, expected_id(outcome));
    } else if (fault == RM_ALLOCATE_HANDLED && !outcome_is_verdict(outcome) &&
               link->allocate.exceptions < EXCEPTIONS_RETRIED) {
        take_passing_exception(application, step, link, outcome);
    } else if (fault == RM_ALLOCATE_HANDLED) {
        take_refusal(application, step, link, outcome);
    }
    return fault;
}
