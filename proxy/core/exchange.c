#include "proxy/core/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/intake.h"
#include "proxy/core/limits.h"
#include "proxy/core/uam_token.h"

/* An RM answers a call that is one behind with its last reply, and ignores what the call says. One
 * empty call fetches that reply. A second one leaves behind any call of ours still on its way. */
enum { EMPTY_CALLS_TO_SYNCHRONISE = 2 };

/* Response ids start again at a registration, so a call that we gave up on before it may meet its
 * id again. The RM then takes that call, and ours for a repeat, and nothing shows it. Everything
 * is therefore said once more, after so many times rm_timeout. */
enum { TIMEOUTS_TO_OUTLIVE_A_CALL = 2 };

/* An RM passes on any exception of its own, such as one from a race with its recovery. Only if that
 * goes on is something in the call to blame. */
enum { BREAKDOWNS_FORGIVEN = 2 };

static struct backlog *backlog_of(struct application *application, const struct link *link)
{
    return &application->ledger.backlogs[link->subcluster];
}

enum exchange_fault exchange_fault_of(const struct outcome *outcome)
{
    if (outcome_is(outcome, EXCEPTION_NOT_REGISTERED)) {
        return EXCHANGE_UNREGISTERED;
    }
    bool denied = outcome_is(outcome, EXCEPTION_ATTEMPT_NOT_FOUND) ||
                  outcome_is(outcome, EXCEPTION_INVALID_TOKEN) ||
                  outcome_is(outcome, EXCEPTION_AUTHORIZATION) ||
                  outcome_is(outcome, EXCEPTION_SASL) ||
                  outcome_is(outcome, EXCEPTION_ACCESS_CONTROL);
    return denied ? EXCHANGE_DENIED : EXCHANGE_FINE;
}

/* No report says whether an application keeps its containers across attempts. But only if it does
 * will home take the release of an earlier attempt's container, and none has the number 0. */
static void compose_question(const struct application *application, const struct turn *turn,
                             struct allocate_request *request)
{
    struct attempt_id earlier = {application->id, application->attempt.number - 1};
    *ARRAY_PUSH(turn->arena, request->releases) = (struct container_id){.attempt = earlier};
}

/* Home's is kept for a registration after its restart. A secondary's carries the sealed token. */
static void compose_tracking_url(struct application *application, const struct turn *turn,
                                 struct link *link, struct allocate_request *request)
{
    if (state_is_home(application, link)) {
        if (request->tracking_url != NULL) {
            alloc_set_string(&application->attempt.tracking_url, request->tracking_url);
            changes_touch(&application->changes, &application->attempt.stored);
        }
    } else if (!link->token.recorded && turn->view->seal_key != NULL) {
        const char *url = state_registration(application, turn->arena).tracking_url;
        request->tracking_url = uam_token_add_to_url(turn, link, url);
        link->token.recorded = true;
        link->carries_token = true;
    }
}

static void compose(struct application *application, const struct turn *turn, struct link *link,
                    struct allocate_request *request)
{
    struct ledger *ledger = &application->ledger;
    int s = link->subcluster;
    grants_compose(&application->grants, s, application->id, turn->arena, request);
    blacklist_compose(&application->blacklist, s, application->linked, turn->arena, request);
    link->carries_errands = errands_compose(&application->errands, s, turn->arena, request);
    /* An ask that overtook the blacklist could be granted on a listed host. */
    link->names_overflow = blacklist_is_behind(&application->blacklist, s);
    if (!link->names_overflow && (!link->carries_errands || !link->errands_alone)) {
        backlog_compose(backlog_of(application, link), &ledger->demand, &ledger->outlook,
                        turn->arena, request);
    }
    link->errands_alone = false;
    compose_tracking_url(application, turn, link, request);
    link->carries_question = application->attempt.undecided && state_is_home(application, link);
    if (link->carries_question) {
        compose_question(application, turn, request);
    }
}

static bool may_compose(struct application *application, const struct turn *turn,
                        const struct link *link)
{
    if (state_is_half_applied(application) ||
        subcluster_in(link->subcluster, resync_awaited_by(&application->ledger.resync))) {
        return false;
    }
    bool is_long =
        link->names_overflow || backlog_length(backlog_of(application, link)) > ROWS_IN_A_LONG_CALL;
    return !is_long || turn_take_bulk(turn);
}

void exchange_call(struct application *application, const struct turn *turn, struct link *link,
                   const struct token *token)
{
    if (link->request.size == 0) {
        if (!link->due || !may_compose(application, turn, link)) {
            return;
        }
        struct allocate_request request = {
            .response_id = link->response_id,
            .progress = application->progress,
        };
        link->carries_errands = false;
        link->carries_question = false;
        if (link->empty_calls == 0) {
            compose(application, turn, link, &request);
        }
        link->request = bytes_clone(codec_encode_allocate_request(turn->arena, &request));
    }
    link->due = false;
    link_call(
        link, turn,
        (struct rm_call){.method = METHOD_ALLOCATE, .argument = link->request, .token = *token});
}

static void land(struct application *application, struct link *link, bool taken)
{
    grants_land(&application->grants, link->subcluster, taken);
    blacklist_land(&application->blacklist, link->subcluster, taken);
    errands_land(&application->errands, link->subcluster, taken);
    link->token.recorded &= taken || !link->carries_token;
    link->carries_token = false;
    bytes_free(&link->request);
}

static void restate(struct application *application, struct link *link)
{
    land(application, link, false);
    ledger_restate(&application->ledger, link->subcluster);
    grants_restate(&application->grants, link->subcluster);
    blacklist_restate(&application->blacklist, link->subcluster);
    /* An RM ignores the URL of a repeated registration too. */
    link->token.recorded = false;
}

void exchange_begin(struct application *application, struct link *link)
{
    restate(application, link);
    errands_restate(&application->errands, link->subcluster);
    link->response_id = 0;
    link->empty_calls = 0;
    link->tells_headroom = false;
    if (link->has_failed) {
        link->restate_at =
            link->sent_at + TIMEOUTS_TO_OUTLIVE_A_CALL * application->view->timing.rm_timeout;
    }
    link->due = true;
    link_enter(link, &application->changes, LINK_READY);
}

void exchange_begin_after_reset(struct application *application, struct link *link)
{
    exchange_begin(application, link);
    link->response_id = response_id_previous(0);
    link->empty_calls = 1;
}

void exchange_resynchronise(struct application *application, struct link *link)
{
    restate(application, link);
    link->empty_calls = EMPTY_CALLS_TO_SYNCHRONISE;
}

void exchange_forget(struct application *application, struct link *link)
{
    /* Once the application is ending, no RM is told a row or a name again. */
    if (application->attempt.phase != PHASE_ENDING) {
        ledger_forget(&application->ledger, link->subcluster);
        blacklist_forget(&application->blacklist, link->subcluster);
    }
    errands_drop(&application->errands, link->subcluster, false);
    bytes_free(&link->request);
    link->response_id = 0;
    link->answered = false;
}

/* After a registration, an RM's last reply comes again with the id 0. A grant or a completion is
 * then known by its container, but nothing else shows whether these three have been booked. */
static void leave_out_booked(const struct turn *turn, struct link *link,
                             struct allocate_response *reply)
{
    struct allocate_response part = {.preemption = reply->preemption,
                                     .update_errors = reply->update_errors,
                                     .updated_containers = reply->updated_containers};
    uint64_t hash = 0;
    if (part.preemption.strict.count + part.preemption.negotiable.count + part.update_errors.count +
            part.updated_containers.count >
        0) {
        struct bytes encoded = codec_encode_allocate_response(turn->arena, &part);
        /* The hash is stored, so it cannot have this process's key. */
        hash = hash_of(&(struct hash_key){0}, encoded.data, encoded.size);
    }
    if (reply->response_id == 0 && hash == link->booked_hash) {
        reply->preemption = (struct preemption){0};
        reply->update_errors.count = reply->updated_containers.count = 0;
    }
    link->booked_hash = hash;
}

static enum exchange_fault take_result(struct application *application, const struct turn *turn,
                                       struct link *link, struct allocate_response *reply)
{
    struct ledger *ledger = &application->ledger;
    uint64_t changes_before = application->changes.count;
    leave_out_booked(turn, link, reply);
    bool has_tokens = intake_reply(application, turn, link, reply);
    if (link->carries_question) {
        intake_decide(application, turn, true);
    }
    backlog_acknowledge(backlog_of(application, link), &ledger->demand, &ledger->outlook,
                        turn->now);
    land(application, link, true);
    if (link->restate_at != 0 && link->sent_at >= link->restate_at) {
        link->restate_at = 0;
        ledger_doubt_zeros(ledger, link->subcluster);
        restate(application, link);
    }
    /* Only with an id above 0 can a restarted daemon notice a stray registration. */
    bool leaves_zero = link->response_id == 0 && !state_is_home(application, link);
    link->response_id = reply->response_id;
    link->empty_calls -= link->empty_calls > 0;
    link->answered = true;
    link->due |= backlog_of(application, link)->overflows || link->names_overflow ||
                 subcluster_in(link->subcluster, application->errands.overflowing);
    link_succeed(link, turn);
    application->fresh_polls = true;
    if (application->changes.count != changes_before || leaves_zero) {
        /* The stored id tells a restarted daemon that this reply has been booked. */
        changes_touch(&application->changes, &link->stored);
    }
    return has_tokens ? EXCHANGE_FINE : EXCHANGE_RESET;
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

static enum exchange_fault take_wrong_id(struct application *application, const struct turn *turn,
                                         struct link *link, int32_t expected)
{
    if (link->empty_calls == 0) {
        turn_notice(turn, LOG_LEVEL_WARNING, "response_id_mismatch", "%s expects %d and not %d",
                    turn_subcluster_name(turn, link->subcluster), expected, link->response_id);
    }
    if (!state_is_home(application, link)) {
        state_doubt(application, turn);
        if (expected < link->response_id) {
            return EXCHANGE_RESET;
        }
    }
    exchange_resynchronise(application, link);
    link->response_id = expected == 0 ? 0 : response_id_previous(expected);
    link->silent_since = NEVER;
    return EXCHANGE_FINE;
}

/* The rest of the call was not to blame, and is sent again at once. */
static void take_no_for_answer(struct application *application, const struct turn *turn,
                               struct link *link)
{
    intake_decide(application, turn, false);
    backlog_take_back(backlog_of(application, link), false);
    land(application, link, false);
    link->silent_since = NEVER;
    link->due = true;
}

/* An RM refuses a call whole and does not say for which part, so suspects are tried one by one. */
static void take_refusal(struct application *application, const struct turn *turn,
                         struct link *link, const struct outcome *outcome)
{
    struct backlog *backlog = backlog_of(application, link);
    int shapes = backlog_flying_shapes(backlog);
    const char *name = turn_subcluster_name(turn, link->subcluster);
    if (shapes + link->carries_errands == 0) {
        backlog->bare_zeros |= backlog->flying_count > 0;
        link_fail(link, turn, outcome, state_random(application));
    } else if (shapes + link->carries_errands > 1) {
        backlog->one_shape_a_call = shapes > 1;
        link->errands_alone = link->carries_errands;
        link->silent_since = NEVER;
    } else {
        turn_notice(turn, LOG_LEVEL_WARNING, "rm_refused", "%s: %s", name,
                    turn_describe(turn, outcome));
        if (link->carries_errands) {
            errands_drop(&application->errands, link->subcluster, true);
            state_raise(application, outcome);
        } else {
            backlog_blame(backlog, &application->ledger.demand);
            kept_exception_set(&application->refusals.of_rm, outcome);
            application->refusals.is_new = true;
        }
        link->silent_since = NEVER;
    }
    backlog_take_back(backlog, false);
    land(application, link, false);
}

/* The RM may have applied any part of the call, and counted grants that it never sent. */
static void take_breakdown(struct application *application, const struct turn *turn,
                           struct link *link, const struct outcome *outcome)
{
    link->breakdowns++;
    restate(application, link);
    link_fail(link, turn, outcome, state_random(application));
}

enum exchange_fault exchange_take_reply(struct application *application, const struct turn *turn,
                                        struct link *link, const struct outcome *outcome)
{
    enum exchange_fault fault = exchange_fault_of(outcome);
    struct allocate_response reply;
    if (outcome->exception == NULL) {
        if (codec_decode_allocate_response(turn->arena, outcome->result, &reply)) {
            fault = take_result(application, turn, link, &reply);
        } else {
            link_fail(link, turn, outcome, state_random(application));
        }
    } else if (outcome_is_transient(outcome)) {
        link_fail(link, turn, outcome, state_random(application));
    } else if (link->carries_question && outcome_is(outcome, EXCEPTION_INVALID_RELEASE)) {
        take_no_for_answer(application, turn, link);
    } else if (expected_id(outcome) >= 0) {
        return take_wrong_id(application, turn, link, expected_id(outcome));
    } else if (fault == EXCHANGE_FINE && !outcome_is_verdict(outcome) &&
               link->breakdowns < BREAKDOWNS_FORGIVEN) {
        take_breakdown(application, turn, link, outcome);
    } else if (fault == EXCHANGE_FINE) {
        take_refusal(application, turn, link, outcome);
    }
    return fault;
}
