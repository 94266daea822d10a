#include "proxy/core/heartbeat.h"

#include "common/codec/codec.h"
#include "proxy/core/admission.h"
#include "proxy/core/bearings.h"
#include "proxy/core/budget.h"
#include "proxy/core/claims.h"
#include "proxy/core/limits.h"
#include "proxy/core/wishes.h"

/* The grants on their way to the AM are counted against its new rows, and must still fit them. */
static void apply_asks(struct application *application, const struct turn *turn,
                       const struct allocate_request *request)
{
    if (request->asks.count + request->scheduling_requests.count == 0) {
        return;
    }
    claims_lift(application);
    for (size_t i = 0; i < request->asks.count; i++) {
        const struct ask *ask = &request->asks.items[i];
        demand_apply(wishes_demand_for(application, ask), ask);
    }
    for (size_t i = 0; i < request->scheduling_requests.count; i++) {
        wishes_take_request(application, turn, &request->scheduling_requests.items[i]);
    }
    claims_refit(application, turn);
    bearings_note_asks(&application->ledger.demand, turn, request);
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

static void apply_updates(struct application *application, const struct turn *turn,
                          const struct allocate_request *request)
{
    struct allocate_response news = {0};
    for (size_t i = 0; i < request->updates.count; i++) {
        const struct container_update *update = &request->updates.items[i];
        const struct grant *grant = grant_meant_by(application, update->id);
        if (grant != NULL) {
            errands_add_update(&application->errands, turn->arena, grant->id.subcluster, update);
        } else {
            /* The first try of this call may have queued it while the container still ran. */
            FOR_EACH_SUBCLUSTER (s, application->linked) {
                errands_drop_update(&application->errands, s, update->id);
            }
            *ARRAY_PUSH(turn->arena, news.update_errors) = (struct update_error){
                .reason = "INVALID_CONTAINER_ID", .update = *update, .current_version = -1};
        }
    }
    mailbox_post(&application->mailbox, turn->arena, &news);
}

static void apply_rows(struct application *application, const struct turn *turn,
                       const struct allocate_request *request)
{
    apply_asks(application, turn, request);
    apply_releases(application, request);
    apply_updates(application, turn, request);
    blacklist_apply(&application->blacklist, request);
}

static void apply(struct application *application, const struct turn *turn,
                  const struct allocate_request *request)
{
    uint64_t changes_before = application->changes.count;
    application->progress = request->progress;
    apply_rows(application, turn, request);
    errands_add_for_home(&application->errands, turn->arena, turn->view->home, request);
    application->waiting.changed_state |= application->changes.count != changes_before;
}

static void beat(struct application *application, const struct turn *turn)
{
    struct waiting_call *waiting = &application->waiting;
    waiting->deadline = turn->now + turn->view->timing.allocate_budget;
    application->wishes.plan_due = true;
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        struct link *link = application->links[s];
        link->due = true;
        if (link->state == LINK_READY && !link->in_flight && !link->slow && !link->down &&
            turn->now >= link->next_call_at) {
            waiting->awaited |= subcluster_bit(s);
        }
    }
}

/* The call fails, but the AM lives, and its attempt must not expire. An exception delivers no
 * completions, though, so an AM that earns nothing else is let go at last. */
static void beat_for_failing_am(struct application *application, const struct turn *turn)
{
    if (application->mailbox.bytes <= MAX_MAIL_BYTES) {
        beat(application, turn);
    }
}

static void reject(struct application *application, const struct turn *turn, struct outcome refusal)
{
    turn_notice(turn, LOG_LEVEL_INFO, "allocate_refused", "%s", turn_describe(turn, &refusal));
    wishes_note_refusal(application, turn,
                        arena_format(turn->arena, "A call: %s", turn_describe(turn, &refusal)));
    beat_for_failing_am(application, turn);
    state_answer(application, turn, refusal);
}

/* Checks the waiting call, or a part of it. False if the call is rejected, or has to wait. */
static bool admit(struct application *application, const struct turn *turn,
                  const struct allocate_request *request)
{
    struct slicing *slicing = &application->waiting.slicing;
    subcluster_set unknown;
    struct outcome refusal =
        admission_check(application, turn, request, &slicing->growth, &unknown);
    if (refusal.exception == NULL) {
        refusal = budget_reserve(application, turn, slicing->growth.memory);
    }
    slicing->awaits_maxima = unknown != 0 && turn->now < application->waiting.deadline;
    if (slicing->awaits_maxima) {
        application->needed |= unknown;
    } else if (refusal.exception != NULL) {
        reject(application, turn, refusal);
    }
    return refusal.exception == NULL;
}

/* Takes the waiting call, or the last part of it. */
static void conclude(struct application *application, const struct turn *turn,
                     const struct allocate_request *request)
{
    apply(application, turn, request);
    (application->ledger.demand.impossible_keys > 0 ? beat_for_failing_am : beat)(application,
                                                                                  turn);
    state_drop_held(application);
}

static bool is_sliced(struct bytes argument)
{
    return argument.size > MAX_UNSLICED_BYTES;
}

bool heartbeat_read(const struct turn *turn, struct bytes argument,
                    struct allocate_request *request, struct error *error)
{
    struct bytes part = is_sliced(argument) ? codec_without_rows(turn->arena, argument) : argument;
    return codec_read_allocate_request(turn->arena, part, request, error);
}

/* Checks the held call's next rows or, once all have passed, applies them. Counts are absolute and
 * the rest may be repeated, so a call that a crash cuts short is made whole by the AM's retry. */
static void take_slice(struct application *application, const struct turn *turn)
{
    struct waiting_call *waiting = &application->waiting;
    struct slicing *slicing = &waiting->slicing;
    struct slice_cursor end = slicing->cursor;
    struct bytes slice = codec_slice_rows(turn->arena, waiting->held, &end, SLICE_BYTES);
    struct allocate_request request;
    struct error error;
    if (!codec_read_allocate_request(turn->arena, slice, &request, &error)) {
        reject(application, turn, admission_bad_argument(turn, METHOD_ALLOCATE, error.message));
    } else if (slicing->admitted) {
        apply_rows(application, turn, &request);
        slicing->cursor = end;
        waiting->changed_state = true;
        application->must_store = true;
    } else if (admit(application, turn, &request)) {
        slicing->admitted = end.at == waiting->held.size;
        slicing->cursor = slicing->admitted ? (struct slice_cursor){0} : end;
        if (slicing->admitted) {
            growth_free(&slicing->growth);
        }
    }
}

/* Copying the largest calls would take longer than any other step. */
static void hold(struct waiting_call *waiting, const struct event *event)
{
    if (event->block != NULL) {
        waiting->held = event->argument;
        waiting->held_block = *event->block;
        *event->block = NULL;
    } else {
        waiting->held = bytes_clone(event->argument);
        waiting->held_block = (uint8_t *)waiting->held.data;
    }
}

void heartbeat_take(struct application *application, const struct turn *turn,
                    const struct event *event, const struct allocate_request *request)
{
    if (admit(application, turn, request) && !is_sliced(event->argument)) {
        conclude(application, turn, request);
    } else if (application->waiting.active) {
        hold(&application->waiting, event);
    }
}

void heartbeat_resume(struct application *application, const struct turn *turn,
                      const struct event *event)
{
    struct waiting_call *waiting = &application->waiting;
    const struct slicing *slicing = &waiting->slicing;
    /* Many RMs may reply in one turn of the loop, but the timer comes once. */
    if (waiting->held.size == 0 || (event->kind != EVENT_TIMER && !slicing->awaits_maxima)) {
        return;
    }
    struct allocate_request request;
    struct error error;
    if (application->attempt.phase != PHASE_RUNNING) {
        state_drop_held(application);
    } else if (is_sliced(waiting->held) && slicing->cursor.at < waiting->held.size) {
        if (turn_take_bulk(turn)) {
            take_slice(application, turn);
        }
    } else if (heartbeat_read(turn, waiting->held, &request, &error) &&
               (slicing->admitted || admit(application, turn, &request))) {
        conclude(application, turn, &request);
    }
}
