#include "proxy/core/am/am_response.h"

#include "common/codec/codec.h"
#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/placement/refusals.h"
#include "proxy/core/rm/attempt_watch.h"
#include "proxy/core/rm/cluster_figures.h"
#include "proxy/core/rm/listed_containers.h"
#include "proxy/core/step/limits.h"

struct outcome am_response_attempt_over(const struct step *step, int32_t number)
{
    return step_exception(step, EXCEPTION_ATTEMPT_NOT_FOUND, "Application attempt %s is over",
                          attempt_id_text((struct attempt_id){step->id, number}).text);
}

bool am_response_take_id(struct application *application, const struct step *step,
                         int32_t response_id)
{
    struct am_response *last = &application->response;
    if (response_id_next(response_id) == last->response_id) {
        waiting_call_begin(&application->waiting, METHOD_ALLOCATE, step->now);
        waiting_call_answer(&application->waiting, step, (struct outcome){.result = last->encoded});
        return false;
    }
    if (last->outdated && response_id >= 0) {
        last->response_id = response_id;
    }
    last->outdated = false;
    if (response_id != last->response_id) {
        struct attempt_id attempt = {step->id, application->attempt.number};
        step_refuse(step,
                    step_exception(step, EXCEPTION_INVALID_MASTER_REQUEST, RESPONSE_ID_MESSAGE,
                                   attempt_id_text(attempt).text, last->response_id, response_id));
    }
    return response_id == last->response_id;
}

void am_response_count_from_zero(struct application *application)
{
    if (application->response.response_id != 0) {
        application->response.response_id = 0;
        dirty_records_mark(&application->dirty, &application->response.stored);
    }
}

/* The AM's own container is not booked, and an adopted attempt may have others. */
static bool may_hold(const struct application *application, struct container_id id)
{
    bool is_booked = false;
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        const struct grant *grant = grants_find(&application->grants, s, id);
        if (grant != NULL && grant->state == GRANT_DELIVERED) {
            return true;
        }
        is_booked |= grant != NULL;
    }
    return !is_booked &&
           (application->attempt.adopted || !id_ranges_have(&application->granted_ids, id.number));
}

/* Leaves out the containers that were on their way to the AM when the RM warned of them, and have
 * not reached it; and those that have ended since. */
static void keep_held(const struct application *application, container_id_array *ids)
{
    size_t kept = 0;
    for (size_t i = 0; i < ids->count; i++) {
        if (may_hold(application, ids->items[i])) {
            ids->items[kept++] = ids->items[i];
        }
    }
    ids->count = kept;
}

/* Adds the figures that every answer has, and keeps it for an AM that does not get it. */
static void finish_response(struct application *application, const struct step *step,
                            struct allocate_response *response)
{
    cluster_figures_add(application, step, response);
    response->has_priority = true;
    response->priority = application->attempt.priority;
    response->collector_info = application->attempt.collector_info;
    application->response.response_id = response->response_id;
    bytes_assign(&application->response.encoded,
                 codec_encode_allocate_response(step->arena, response));
}

static void answer_allocate(struct application *application, const struct step *step)
{
    uint64_t marks_before = application->dirty.count;
    struct allocate_response response = {
        .response_id = response_id_next(application->response.response_id),
    };
    /* An application that is ending is about to lose its containers. */
    if (application->attempt.phase == PHASE_RUNNING) {
        grant_matching_deliver(application, step, &response);
    }
    nm_tokens_deliver(&application->nm_tokens, step->arena, &response.nm_tokens);
    pending_response_deliver(&application->pending, PENDING_BYTES_PER_ANSWER, step->arena,
                             &response);
    keep_held(application, &response.preemption.strict);
    keep_held(application, &response.preemption.negotiable);
    finish_response(application, step, &response);
    if (application->waiting.changed_state || application->dirty.count != marks_before) {
        dirty_records_mark(&application->dirty, &application->response.stored);
    }
    waiting_call_answer(&application->waiting, step,
                        (struct outcome){.result = application->response.encoded});
}

/* Secondaries that wait for a word from home are not worth waiting for once home has failed. */
static void stop_awaiting_suspended(struct application *application, const struct step *step)
{
    struct waiting_call *waiting = &application->waiting;
    if (subcluster_in(application->view->home, waiting->awaited) ||
        !attempt_watch_uams_are_suspended(application, step)) {
        return;
    }
    FOR_EACH_SUBCLUSTER (s, waiting->awaited) {
        if (!link_is_calling(application->links[s])) {
            waiting_call_stop_awaiting(waiting, subcluster_bit(s));
        }
    }
}

/* The call waits for the prompt RMs, up to the budget. Those that miss it count as slow. */
static void answer_allocate_if_due(struct application *application, const struct step *step)
{
    struct waiting_call *waiting = &application->waiting;
    stop_awaiting_suspended(application, step);
    if (waiting->deferred.size > 0) {
        step_wake_at(step, waiting->slicing.awaits_maxima ? waiting->deadline : step->now + 1);
        return;
    }
    if (waiting->awaited != 0 && step->now < waiting->deadline) {
        step_wake_at(step, waiting->deadline);
        return;
    }
    FOR_EACH_SUBCLUSTER (s, waiting->awaited) {
        link_lower_health(application->links[s], HEALTH_SLOW);
    }
    struct outcome refusal = refusals_for_am(application, step);
    if (refusal.exception != NULL) {
        waiting_call_answer(waiting, step, refusal);
    } else {
        answer_allocate(application, step);
    }
}

/* The RMs have said how large they are, and the secondaries which containers the attempt keeps. */
static bool is_registered(const struct application *application, const struct step *step)
{
    const struct link *home = state_home(application);
    if (application->selection.policy == NULL || home->state != LINK_READY ||
        listed_containers_are_awaited(application) ||
        !(home->allocate.answered || home->health.failures > 0 || link_is_down(home))) {
        return false;
    }
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        if (application->links[s]->takeover.must_rejoin && !link_is_down(application->links[s])) {
            return false;
        }
    }
    return !cluster_figures_are_awaited(application, step);
}

static void complete_registration(struct application *application, const struct step *step)
{
    struct attempt *attempt = &application->attempt;
    struct register_response response = {0};
    codec_decode_register_response(step->arena, attempt->register_response, &response);
    response.queue = attempt->queue;

    struct allocate_response for_am = {0};
    pending_response_deliver(&application->pending, SIZE_MAX, step->arena, &for_am);
    response.previous_containers = for_am.previous_containers;
    for_am.previous_containers.count = 0;
    if (attempt->tokens.client_key.size > 0) {
        for_am.amrm_token = am_tokens_for_am(&attempt->tokens, step->arena);
    }
    pending_response_add(&application->pending, step->arena, &for_am);
    if (response.previous_containers.count > 0) {
        nm_tokens_deliver(&application->nm_tokens, step->arena, &response.previous_nm_tokens);
    }
    attempt_start_running(attempt, step, &response);

    finish_response(application, step, &(struct allocate_response){0});
    dirty_records_mark(&application->dirty, &application->response.stored);
    step_log(step, LOG_LEVEL_INFO, "am_registered", "attempt %d of user %s in queue %s, policy %s",
             attempt->number, attempt->user, attempt->queue,
             policy_name(application->selection.policy->kind));
}

static void answer_register_if_due(struct application *application, const struct step *step)
{
    const struct attempt *attempt = &application->attempt;
    const char *fault = application->placed.fault;
    if (attempt->phase == PHASE_REGISTERING && application->selection.policy && fault) {
        /* Running without a rule that could not be read might break it. */
        waiting_call_answer(&application->waiting, step,
                            step_exception(step, EXCEPTION_YARN, "%s", fault));
        return;
    }
    if (attempt->phase == PHASE_REGISTERING && is_registered(application, step)) {
        complete_registration(application, step);
    }
    if (attempt->phase == PHASE_RUNNING) {
        waiting_call_answer(&application->waiting, step,
                            (struct outcome){.result = attempt->register_response});
    }
}

void am_response_answer_if_due(struct application *application, const struct step *step)
{
    struct waiting_call *waiting = &application->waiting;
    const struct attempt *attempt = &application->attempt;
    if (!waiting->active) {
        return;
    }
    /* An AM that has finished may go on with its heartbeat for a moment. Home answers a finish. */
    bool outlasts_end = waiting->method == METHOD_FINISH ||
                        (waiting->method == METHOD_ALLOCATE && attempt->am_finished);
    if (attempt->phase == PHASE_RETIRED || (attempt->phase == PHASE_ENDING && !outlasts_end)) {
        waiting_call_answer(waiting, step, am_response_attempt_over(step, attempt->number));
    } else if (waiting->method == METHOD_REGISTER) {
        answer_register_if_due(application, step);
    } else if (waiting->method == METHOD_ALLOCATE) {
        answer_allocate_if_due(application, step);
    }
}
