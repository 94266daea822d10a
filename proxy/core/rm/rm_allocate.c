#include "proxy/core/rm/rm_allocate.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/rm/rm_response.h"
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
    return denied ? RM_ALLOCATE_DENIED : RM_ALLOCATE_FINE;
}

/* No report says whether an application keeps its containers across attempts. But only if it does
 * will home take the release of an earlier attempt's container, and none has the number 0. */
static void compose_question(const struct application *application, const struct step *step,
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
            alloc_set_string(&application->attempt.tracking_url, request->tracking_url);
            dirty_records_mark(&application->dirty, &application->attempt.stored);
        }
    } else if (!link->token.recorded && step->view->seal_key != NULL) {
        const char *url = state_registration(application, step->arena).tracking_url;
        request->tracking_url = uam_token_add_to_url(step, link, url);
        link->token.recorded = true;
        link->carries_token = true;
    }
}

static void compose(struct application *application, const struct step *step, struct link *link,
                    struct allocate_request *request)
{
    struct ledger *ledger = &application->ledger;
    int s = link->subcluster;
    grants_compose(&application->grants, s, application->id, step->arena, request);
    blacklist_compose(&application->blacklist, s, application->linked, step->arena, request);
    link->carries_passthrough =
        passthrough_compose(&application->passthrough, s, step->arena, request);
    /* An ask that overtook the blacklist could be granted on a listed host. */
    link->names_overflow = blacklist_is_behind(&application->blacklist, s);
    if (!link->names_overflow && (!link->carries_passthrough || !link->passthrough_alone)) {
        unsent_rows_compose(unsent_of(application, link), &ledger->demand, &ledger->targets,
                            step->arena, request);
    }
    link->passthrough_alone = false;
    compose_tracking_url(application, step, link, request);
    link->carries_question = application->attempt.undecided && state_is_home(application, link);
    if (link->carries_question) {
        compose_question(application, step, request);
    }
}

static bool may_compose(struct application *application, const struct step *step,
                        const struct link *link)
{
    if (state_is_half_applied(application) ||
        subcluster_in(link->subcluster, resync_awaited_by(&application->ledger.resync))) {
        return false;
    }
    bool is_long = link->names_overflow ||
                   unsent_rows_length(unsent_of(application, link)) > ROWS_IN_A_LONG_CALL;
    return !is_long || step_take_bulk(step);
}

void rm_allocate_call(struct application *application, const struct step *step, struct link *link,
                      const struct token *token)
{
    if (link->request.size == 0) {
        if (!link->due || !may_compose(application, step, link)) {
            return;
        }
        struct allocate_request request = {
            .response_id = link->response_id,
            .progress = application->progress,
        };
        link->carries_passthrough = false;
        link->carries_question = false;
        if (link->empty_calls == 0) {
            compose(application, step, link, &request);
        }
        link->request = bytes_clone(codec_encode_allocate_request(step->arena, &request));
    }
    link->due = false;
    link_call(
        link, step,
        (struct rm_call){.method = METHOD_ALLOCATE, .argument = link->request, .token = *token});
}

static void end_call(struct application *application, struct link *link, bool taken)
{
    grants_end_call(&application->grants, link->subcluster, taken);
    blacklist_end_call(&application->blacklist, link->subcluster, taken);
    passthrough_end_call(&application->passthrough, link->subcluster, taken);
    link->token.recorded &= taken || !link->carries_token;
    link->carries_token = false;
    bytes_free(&link->request);
}

static void resend(struct application *application, struct link *link)
{
    end_call(application, link, false);
    ledger_resend(&application->ledger, link->subcluster);
    grants_resend(&application->grants, link->subcluster);
    blacklist_resend(&application->blacklist, link->subcluster);
    /* An RM ignores the URL of a repeated registration too. */
    link->token.recorded = false;
}

void rm_allocate_begin(struct application *application, struct link *link)
{
    resend(application, link);
    passthrough_resend(&application->passthrough, link->subcluster);
    link->response_id = 0;
    link->empty_calls = 0;
    link->tells_headroom = false;
    if (link->has_failed) {
        link->resend_at =
            link->sent_at + TIMEOUTS_TO_OUTLIVE_A_CALL * application->view->timing.rm_timeout;
    }
    link->due = true;
    link_enter(link, &application->dirty, LINK_READY);
}

void rm_allocate_begin_after_reset(struct application *application, struct link *link)
{
    rm_allocate_begin(application, link);
    link->response_id = response_id_previous(0);
    link->empty_calls = 1;
}

void rm_allocate_resynchronise(struct application *application, struct link *link)
{
    resend(application, link);
    link->empty_calls = EMPTY_CALLS_TO_SYNCHRONISE;
}

void rm_allocate_forget(struct application *application, struct link *link)
{
    /* Once the application is ending, no RM is told a row or a name again. */
    if (application->attempt.phase != PHASE_ENDING) {
        ledger_forget(&application->ledger, link->subcluster);
        blacklist_forget(&application->blacklist, link->subcluster);
    }
    passthrough_drop(&application->passthrough, link->subcluster, false);
    bytes_free(&link->request);
    link->response_id = 0;
    link->answered = false;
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
    if (reply->response_id == 0 && hash == link->booked_hash) {
        reply->preemption = (struct preemption){0};
        reply->update_errors.count = reply->updated_containers.count = 0;
    }
    link->booked_hash = hash;
}

static enum rm_allocate_fault take_result(struct application *application, const struct step *step,
                                          struct link *link, struct allocate_response *reply)
{
    struct ledger *ledger = &application->ledger;
    uint64_t marks_before = application->dirty.count;
    leave_out_booked(step, link, reply);
    bool has_tokens = rm_response_reply(application, step, link, reply);
    if (link->carries_question) {
        rm_response_decide(application, step, true);
    }
    unsent_rows_acknowledge(unsent_of(application, link), &ledger->demand, &ledger->targets,
                            step->now);
    end_call(application, link, true);
    if (link->resend_at != 0 && link->sent_at >= link->resend_at) {
        link->resend_at = 0;
        ledger_resend_zeros(ledger, link->subcluster);
        resend(application, link);
    }
    /* Only with an id above 0 can a restarted daemon notice a stray registration. */
    bool leaves_zero = link->response_id == 0 && !state_is_home(application, link);
    link->response_id = reply->response_id;
    link->empty_calls -= link->empty_calls > 0;
    link->answered = true;
    link->due |= unsent_of(application, link)->overflows || link->names_overflow ||
                 subcluster_in(link->subcluster, application->passthrough.overflowing);
    link_succeed(link, step);
    application->fresh_polls = true;
    if (application->dirty.count != marks_before || leaves_zero) {
        /* The stored id tells a restarted daemon that this reply has been booked. */
        dirty_records_mark(&application->dirty, &link->stored);
    }
    return has_tokens ? RM_ALLOCATE_FINE : RM_ALLOCATE_RESET;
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
    if (link->empty_calls == 0) {
        step_log(step, LOG_LEVEL_WARNING, "response_id_mismatch", "%s expects %d and not %d",
                 step_subcluster_name(step, link->subcluster), expected, link->response_id);
    }
    if (!state_is_home(application, link)) {
        state_doubt(application, step);
        if (expected < link->response_id) {
            return RM_ALLOCATE_RESET;
        }
    }
    rm_allocate_resynchronise(application, link);
    link->response_id = expected == 0 ? 0 : response_id_previous(expected);
    link->silent_since = NEVER;
    return RM_ALLOCATE_FINE;
}

/* The rest of the call was not to blame, and is sent again at once. */
static void take_no_for_answer(struct application *application, const struct step *step,
                               struct link *link)
{
    rm_response_decide(application, step, false);
    unsent_rows_take_back(unsent_of(application, link), false);
    end_call(application, link, false);
    link->silent_since = NEVER;
    link->due = true;
}

/* An RM refuses a call whole and does not say for which part, so suspects are tried one by one. */
static void take_refusal(struct application *application, const struct step *step,
                         struct link *link, const struct outcome *outcome)
{
    struct unsent_rows *unsent = unsent_of(application, link);
    int specs = unsent_rows_specs_in_flight(unsent);
    const char *name = step_subcluster_name(step, link->subcluster);
    if (specs + link->carries_passthrough == 0) {
        unsent->bare_zeros |= unsent->in_flight_count > 0;
        link_fail(link, step, outcome, state_random(application));
    } else if (specs + link->carries_passthrough > 1) {
        unsent->one_spec_a_call = specs > 1;
        link->passthrough_alone = link->carries_passthrough;
        link->silent_since = NEVER;
    } else {
        step_log(step, LOG_LEVEL_WARNING, "rm_refused", "%s: %s", name,
                 step_describe(step, outcome));
        if (link->carries_passthrough) {
            passthrough_drop(&application->passthrough, link->subcluster, true);
            state_raise(application, outcome);
        } else {
            unsent_rows_mark_refused(unsent, &application->ledger.demand);
            kept_exception_set(&application->refusals.of_rm, outcome);
            application->refusals.is_new = true;
        }
        link->silent_since = NEVER;
    }
    unsent_rows_take_back(unsent, false);
    end_call(application, link, false);
}

/* The RM may have applied any part of the call, and counted grants that it never sent. */
static void take_passing_exception(struct application *application, const struct step *step,
                                   struct link *link, const struct outcome *outcome)
{
    link->exceptions++;
    resend(application, link);
    link_fail(link, step, outcome, state_random(application));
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
            link_fail(link, step, outcome, state_random(application));
        }
    } else if (outcome_is_transient(outcome)) {
        link_fail(link, step, outcome, state_random(application));
    } else if (link->carries_question && outcome_is(outcome, EXCEPTION_INVALID_RELEASE)) {
        take_no_for_answer(application, step, link);
    } else if (expected_id(outcome) >= 0) {
        return take_wrong_id(application, step, link, expected_id(outcome));
    } else if (fault == RM_ALLOCATE_FINE && !outcome_is_verdict(outcome) &&
               link->exceptions < EXCEPTIONS_RETRIED) {
        take_passing_exception(application, step, link, outcome);
    } else if (fault == RM_ALLOCATE_FINE) {
        take_refusal(application, step, link, outcome);
    }
    return fault;
}
