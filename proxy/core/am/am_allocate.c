#include "proxy/core/am/am_allocate.h"

#include "common/codec/codec.h"
#include "proxy/core/am/allocate_validation.h"
#include "proxy/core/am/am_response.h"
#include "proxy/core/am/memory_budget.h"
#include "proxy/core/am/repeated_updates.h"
#include "proxy/core/ledger/topology_hints.h"
#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/placement/placed_demand.h"
#include "proxy/core/placement/placement_planner.h"
#include "proxy/core/placement/refusals.h"
#include "proxy/core/state/rm_schedule.h"
#include "proxy/core/step/limits.h"

/* The grants on their way to the AM are counted against its new rows, and must still fit them. */
static void apply_asks(struct application *application, const struct step *step,
                       const struct allocate_request *request)
{
    if (request->asks.count + request->scheduling_requests.count == 0) {
        return;
    }
    grant_matching_unreserve_all(application);
    for (size_t i = 0; i < request->asks.count; i++) {
        const struct ask *ask = &request->asks.items[i];
        /* Without a placement, that is the ledger's demand. */
        demand_apply(placed_demand_or_ledgers(application, ask), ask);
    }
    for (size_t i = 0; i < request->scheduling_requests.count; i++) {
        placed_demand_take_request(application, step, &request->scheduling_requests.items[i]);
    }
    grant_matching_reserve_all(application, step);
    topology_hints_note_asks(&application->ledger.demand, step, request);
}

/* NULL for a container that has completed, or never was the AM's. */
static struct grant *grant_meant_by(struct application *application, struct container_id id)
{
    /* Grants are kept without their application, and an RM need not check an update's. */
    if (!application_id_equal(id.attempt.application, application->id)) {
        return NULL;
    }
    struct grants *grants = &application->grants;
    int home = application->view->home;
    struct grant *grant = grants_find_delivered(grants, application->linked, id);
    if (grant == NULL && application->attempt.adopted && grants_find(grants, home, id) == NULL &&
        id.attempt.number == application->attempt.number &&
        id_ranges_add(&application->granted_ids, id.number)) {
        grant = grants_add(grants, home, id, GRANT_DELIVERED);
    }
    return grant;
}

/* A resumed AM may release a container of a secondary that has yet to list it, or to be a member.
 */
static bool may_be_unlisted(const struct application *application, struct container_id id)
{
    return application->attempt.resumed &&
           application_id_equal(id.attempt.application, application->id) &&
           !id_ranges_have(&application->granted_ids, id.number) &&
           grants_find(&application->grants, application->view->home, id) == NULL;
}

static void apply_releases(struct application *application, const struct allocate_request *request)
{
    for (size_t i = 0; i < request->releases.count; i++) {
        struct container_id id = request->releases.items[i];
        struct grant *grant = grant_meant_by(application, id);
        if (grant != NULL) {
            grants_release(&application->grants, grant);
        } else if (may_be_unlisted(application, id)) {
            grants_add(&application->grants, application->view->home, id, GRANT_UNLISTED);
        }
    }
}

static void apply_updates(struct application *application, const struct step *step,
                          const struct allocate_request *request)
{
    struct allocate_response for_am = {0};
    for (size_t i = 0; i < request->updates.count; i++) {
        const struct container_update *update = &request->updates.items[i];
        const struct grant *grant = grant_meant_by(application, update->id);
        if (grant != NULL) {
            passthrough_add_update(&application->passthrough, step->arena, grant->id.subcluster,
                                   update);
        } else {
            /* The first try of this call may have queued it while the container still ran. */
            FOR_EACH_SUBCLUSTER (s, application->linked) {
                passthrough_drop_update(&application->passthrough, s, update->id);
            }
            *ARRAY_PUSH(step->arena, for_am.update_errors) = (struct update_error){
                .reason = "INVALID_CONTAINER_ID", .update = *update, .current_version = -1};
        }
    }
    pending_response_add(&application->pending, step->arena, &for_am);
}

static void apply_rows(struct application *application, const struct step *step,
                       const struct allocate_request *request)
{
    apply_asks(application, step, request);
    apply_releases(application, request);
    apply_updates(application, step, request);
    blacklist_apply(&application->blacklist, request);
}

/* The AM lives, and its attempt must not expire, even if its call fails. But a failed call
 * delivers nothing, so the heartbeats stop once MAX_PENDING_RESPONSE_BYTES are waiting for it. */
static void pass_heartbeat_on(struct application *application, const struct step *step,
                              bool call_fails)
{
    if (!call_fails || application->pending.bytes <= MAX_PENDING_RESPONSE_BYTES) {
        placement_planner_note_heartbeat(application);
        rm_schedule_heartbeat(application, step);
    }
}

/* Applies the waiting call, or the last part of it. */
static void apply(struct application *application, const struct step *step,
                  const struct allocate_request *request)
{
    uint64_t marks_before = application->dirty.count;
    apply_rows(application, step, request);
    passthrough_add_for_home(&application->passthrough, step->arena, step->view->home, request);
    if (application->dirty.count != marks_before) {
        waiting_call_note_change(&application->waiting);
    }
    rm_schedule_set_progress(application, request->progress);
    pass_heartbeat_on(application, step, refusals_fail_calls(application));
    waiting_call_drop_deferred(&application->waiting);
}

static void reject(struct application *application, const struct step *step, struct outcome refusal)
{
    step_log(step, LOG_LEVEL_INFO, "allocate_refused", "%s", step_describe(step, &refusal));
    placed_demand_note_refusal(
        application, step, REFUSAL_OF_CALL,
        arena_format(step->arena, "A call: %s", step_describe(step, &refusal)));
    pass_heartbeat_on(application, step, true);
    waiting_call_answer(&application->waiting, step, refusal);
}

/* Checks the waiting call, or a part of it. False if the call is rejected, or has to wait. */
static bool admit(struct application *application, const struct step *step,
                  const struct allocate_request *request)
{
    struct slicing *slicing = &application->waiting.slicing;
    subcluster_set unknown;
    struct outcome refusal =
        allocate_validation_check(application, step, request, &slicing->cost, &unknown);
    if (refusal.exception == NULL) {
        refusal =
            memory_budget_reserve(application, step, slicing->cost.memory, &slicing->reserved);
    }
    slicing->awaits_maxima = unknown != 0 && step->now < application->waiting.deadline;
    if (slicing->awaits_maxima) {
        rm_schedule_start_uams(application, unknown);
    } else if (refusal.exception != NULL) {
        reject(application, step, refusal);
    }
    return refusal.exception == NULL;
}

static bool is_sliced(struct bytes argument)
{
    return argument.size > MAX_UNSLICED_BYTES;
}

/* A large call is decoded without its rows. */
static bool decode(const struct step *step, struct bytes argument, struct allocate_request *request,
                   struct error *error)
{
    struct bytes part = is_sliced(argument) ? codec_without_rows(step->arena, argument) : argument;
    return codec_read_allocate_request(step->arena, part, request, error);
}

/* Checks the deferred call's next rows or, once all have passed, applies them. Counts are absolute
 * and the rest may be repeated, so a call that a crash cuts short is made whole by the AM's retry.
 */
static void take_slice(struct application *application, const struct step *step)
{
    struct waiting_call *waiting = &application->waiting;
    struct slicing *slicing = &waiting->slicing;
    struct slice_cursor end = slicing->cursor;
    struct bytes slice = codec_slice_rows(step->arena, waiting->deferred, &end, SLICE_BYTES);
    struct allocate_request request;
    struct error error;
    if (!codec_read_allocate_request(step->arena, slice, &request, &error)) {
        reject(application, step,
               allocate_validation_bad_argument(step, METHOD_ALLOCATE, error.message));
    } else if (slicing->admitted) {
        apply_rows(application, step, &request);
        slicing->cursor = end;
        waiting_call_note_change(waiting);
        dirty_records_require_commit(&application->dirty);
    } else if (admit(application, step, &request)) {
        slicing->admitted = end.at == waiting->deferred.size;
        slicing->cursor = slicing->admitted ? (struct slice_cursor){0} : end;
        if (slicing->admitted) {
            call_cost_free(&slicing->cost);
        }
    }
}

static void refuse_unregistered(struct application *application, const struct step *step,
                                const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    if (attempt->phase == PHASE_UNREGISTERED && attempt->user == NULL) {
        /* It has registered before, with a daemon whose journal is lost. */
        state_link(application, step->view->home);
        attempt_adopt(attempt, true);
        gang_note_lost_journal(&application->gang);
        dirty_records_require_commit(&application->dirty);
    }
    step_refuse(step, step_exception(step, EXCEPTION_NOT_REGISTERED,
                                     "AM is not registered for known application attempt: %s",
                                     attempt_id_text(event->attempt).text));
}

/* A retry of the deferred call only takes over its wait. Starting again would let the RMs hear half
 * of its rows, and an impatient AM would never be done. */
static bool is_deferred(const struct application *application, const struct event *event)
{
    return event->argument.size > 0 && bytes_equal(application->waiting.deferred, event->argument);
}

void am_allocate_take(struct application *application, const struct step *step,
                      const struct event *event)
{
    struct attempt *attempt = &application->attempt;
    struct waiting_call *waiting = &application->waiting;
    struct allocate_request request;
    struct error error;
    if (!decode(step, event->argument, &request, &error)) {
        step_refuse(step, allocate_validation_bad_argument(step, event->method, error.message));
    } else if (attempt->phase < PHASE_RUNNING) {
        refuse_unregistered(application, step, event);
    } else if (attempt->phase == PHASE_ENDING &&
               (!attempt->am_finished || application->response.encoded.size == 0)) {
        step_refuse(step, am_response_attempt_over(step, attempt->number));
    } else if (!am_response_take_id(application, step, request.response_id) ||
               is_deferred(application, event)) {
        return;
    } else if (attempt->raised.exception != NULL) {
        waiting_call_begin(waiting, METHOD_ALLOCATE, step->now);
        waiting_call_answer(waiting, step, attempt_take_raised(attempt, step));
    } else if (attempt->phase == PHASE_ENDING) {
        waiting_call_begin(waiting, METHOD_ALLOCATE, step->now);
    } else {
        waiting_call_begin(waiting, METHOD_ALLOCATE, step->now + step->view->timing.rm_timeout);
        repeated_updates_leave_out(&application->pending, step, &request);
        if (admit(application, step, &request) && !is_sliced(event->argument)) {
            apply(application, step, &request);
        } else if (waiting->active) {
            waiting_call_defer(waiting, event);
        }
    }
}

void am_allocate_resume(struct application *application, const struct step *step,
                        const struct event *event)
{
    struct waiting_call *waiting = &application->waiting;
    const struct slicing *slicing = &waiting->slicing;
    /* Many RMs may reply in one turn of the loop, but the timer comes once. */
    if (waiting->deferred.size == 0 || (event->kind != EVENT_TIMER && !slicing->awaits_maxima)) {
        return;
    }
    struct allocate_request request;
    struct error error;
    if (application->attempt.phase != PHASE_RUNNING) {
        waiting_call_drop_deferred(waiting);
    } else if (is_sliced(waiting->deferred) && slicing->cursor.at < waiting->deferred.size) {
        if (step_take_bulk(step)) {
            take_slice(application, step);
        }
    } else if (decode(step, waiting->deferred, &request, &error) &&
               (slicing->admitted || admit(application, step, &request))) {
        apply(application, step, &request);
    }
}
