#include "proxy/core/application.h"

#include <stdlib.h>

#include "common/base/alloc.h"
#include "proxy/core/am/am_allocate.h"
#include "proxy/core/am/am_calls.h"
#include "proxy/core/am/am_response.h"
#include "proxy/core/am/memory_budget.h"
#include "proxy/core/journal_records.h"
#include "proxy/core/ledger/topology_hints.h"
#include "proxy/core/placement/ask_split.h"
#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/placement/placed_demand.h"
#include "proxy/core/placement/placement_planner.h"
#include "proxy/core/placement/policy_selection.h"
#include "proxy/core/placement/refusals.h"
#include "proxy/core/placement/room_refresh.h"
#include "proxy/core/rm/attempt_retry.h"
#include "proxy/core/rm/attempt_watch.h"
#include "proxy/core/rm/cluster_figures.h"
#include "proxy/core/rm/rm_calls.h"
#include "proxy/core/rm/uam_takeover.h"
#include "proxy/core/state/rm_schedule.h"

enum {
    /* An AM repeats finish until it is confirmed, and its heartbeat may go on for a moment. */
    LINGER_MS = 3000,
    /* An AM that is told to register again does so at once. */
    REGISTER_WITHIN_MS = 60 * 1000,
    /* By then an RM that came back has let the unmanaged AM expire. */
    GIVE_UP_ENDING_MS = 30 * 60 * 1000,
};

/* From the AM's call to the calls of the RMs. Mostly the answer is not due yet: it waits for
 * their replies, or for the timer of allocate_budget. */
static void take_am_call(struct application *application, const struct step *step,
                         const struct event *event)
{
    am_calls_take(application, step, event);
    policy_selection_update(application, step);
    grant_matching_learn_racks(application, step);
    ask_split_changes(application, step);
    rm_schedule_choose(application, step);
    am_response_answer_if_due(application, step);
    rm_calls_send(application, step);
}

/* From an RM's reply to the AM's answer, which the last reply that is awaited sets off. */
static void take_rm_reply(struct application *application, const struct step *step,
                          const struct event *event)
{
    rm_calls_take_reply(application, step, event);
    policy_selection_update(application, step);
    am_allocate_resume(application, step, event);
    grant_matching_learn_racks(application, step);
    ask_split_changes(application, step);
    rm_schedule_choose(application, step);
    am_response_answer_if_due(application, step);
    rm_calls_send(application, step);
}

/* Timeouts, and the next piece of any long work. That work is not done on replies: many of them may
 * come in one turn of the loop, and their pieces would add up to a stall. */
static void take_timer(struct application *application, const struct step *step,
                       const struct event *event, bool rows_are_due)
{
    policy_selection_update(application, step);
    am_allocate_resume(application, step, event);
    ask_split_continue_passes(application, step, rows_are_due);
    grant_matching_learn_racks(application, step);
    ask_split_changes(application, step);
    rm_schedule_choose(application, step);
    am_response_answer_if_due(application, step);
    ask_split_rebalance(application, step);
    rm_calls_send(application, step);
}

static void resume_after_restart(struct application *application, const struct step *step)
{
    application->restored = false;
    attempt_note_restart(&application->attempt, step);
    attempt_watch_note_restart(application, step);
    gang_note_restart(&application->gang, step->now);
    if (application->attempt.phase == PHASE_RETIRED) {
        attempt_retry_cancel_asks(application);
    }
    ask_split_changes(application, step);
    rm_calls_note_restart(application);
}

/* Catches up with what has changed around the application since its last step. */
static void begin_step(struct application *application, const struct step *step,
                       const struct event *event)
{
    waiting_call_start_clock(&application->waiting, step);
    application->budget = event->budget;
    ask_split_set_context(application, step, memory_budget_is_spent(application));
    policy_selection_follow_view(application);
    uam_takeover_follow_members(application);
    policy_selection_update(application, step);
    if (application->restored) {
        resume_after_restart(application, step);
    }
}

static bool has_ended(const struct application *application, const struct step *step)
{
    if (application->waiting.active) {
        return false;
    }
    if (application->attempt.phase != PHASE_ENDING) {
        /* Nothing has been done for an application that home never accepted. */
        if (application->attempt.phase != PHASE_UNREGISTERED || application->attempt.user != NULL) {
            return false;
        }
        int64_t end = application->waiting.answered_at +
                      (application->attempt.resumed ? REGISTER_WITHIN_MS : 0);
        step_wake_at(step, end);
        return step->now >= end || !application->attempt.resumed;
    }
    bool gone = true;
    FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
        gone &= link_is_gone(application->links[s]);
    }
    int64_t end = application->attempt.ending_since + GIVE_UP_ENDING_MS;
    if (gone) {
        end = application->attempt.am_finished ? application->waiting.answered_at + LINGER_MS
                                               : step->now;
    } else if (step->now >= end) {
        step_log(step, LOG_LEVEL_WARNING, "uam_abandoned",
                 "an RM cannot be reached, so its unmanaged AM is left to expire");
    }
    step_wake_at(step, end);
    return step->now >= end;
}

/* Says what the application needs of the daemon: a timer, node listings, and records to store. */
static void end_step(struct application *application, const struct step *step)
{
    struct update *out = step->update;
    ask_split_set_timer(application, step);
    topology_hints_note_wants(&application->ledger.demand, &application->ledger.targets, step);
    placement_planner_note_wants(application, step);
    room_refresh_note_wants(application, step);
    cluster_figures_note_wants(application, step);
    uam_takeover_clear_blacklists(application, step);
    grant_matching_end_step(application, step);

    out->ended = has_ended(application, step);
    out->forget_tokens = out->ended && application->attempt.phase == PHASE_ENDING &&
                         application->attempt.tokens_in_store;
    if (out->ended) {
        out->calls.count = 0;
        out->wake_at = NEVER;
    } else if (out->calls.count > 0 || out->answered || application->dirty.must_commit) {
        /* Until something leaves, a crash loses nothing that cannot be fetched again. */
        journal_records_collect(application, step);
    }
}

void application_step(struct application *application, const struct event *event, int64_t now,
                      struct arena *arena, struct update *out)
{
    *out = (struct update){.wake_at = NEVER};
    const struct step *step =
        &(struct step){application->view, application->id, now, arena, out, event->no_bulk_before};
    /* A pass that this step begins does its first batch by itself. */
    bool rows_are_due = ask_split_has_row_passes(application);
    begin_step(application, step, event);
    switch (event->kind) {
    case EVENT_AM_CALL:
        take_am_call(application, step, event);
        break;
    case EVENT_RM_REPLY:
        take_rm_reply(application, step, event);
        break;
    case EVENT_TIMER:
        take_timer(application, step, event, rows_are_due);
        break;
    }
    end_step(application, step);
}

struct application *application_create(const struct view *view, struct application_id id,
                                       uint64_t seed)
{
    struct application *application = alloc_zeroed(1, sizeof(*application));
    struct dirty_records *dirty = &application->dirty;
    application->view = view;
    application->id = id;
    application->random = seed;
    application->selection = (struct policy_selection){.generation = view->generation};
    application->waiting = (struct waiting_call){.answered_at = NEVER};
    application->watch = (struct attempt_watch){.unknown_since = NEVER};
    attempt_init(&application->attempt, dirty);
    dirty_records_add(dirty, &application->response.stored, RECORD_REPLY);
    ledger_init(&application->ledger, view, dirty, id);
    ledger_set_context(&application->ledger,
                       (struct ask_context){.containers = application->grants.counts});
    application->placed.demand = (struct demand){.view = view, .dirty = dirty, .is_placed = true};
    application->gang = (struct gang){.dirty = dirty, .record = &application->attempt.stored};
    application->grants.dirty = dirty;
    application->granted_ids.dirty = dirty;
    application->nm_tokens.dirty = dirty;
    application->pending.dirty = dirty;
    application->blacklist = (struct blacklist){.view = view, .dirty = dirty};
    application->passthrough = (struct passthrough){.hash_key = &view->hash_key, .dirty = dirty};
    return application;
}

struct application *application_restore(const struct view *view, struct application_id id,
                                        uint64_t seed, const struct record *records, size_t count,
                                        struct error *error)
{
    struct application *application = application_create(view, id, seed);
    if (!journal_records_restore(application, records, count, error)) {
        application_destroy(application);
        return NULL;
    }
    return application;
}

bool application_free_some(struct application *application)
{
    bool more = demand_free_some(&application->ledger.demand) ||
                demand_free_some(&application->placed.demand) ||
                blacklist_free_some(&application->blacklist);
    dirty_records_clear_deleted(&application->dirty);
    return more;
}

void application_destroy(struct application *application)
{
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        link_destroy(application->links[s]);
    }
    passthrough_free(&application->passthrough);
    blacklist_free(&application->blacklist);
    pending_response_clear(&application->pending);
    nm_tokens_free(&application->nm_tokens);
    id_ranges_clear(&application->granted_ids);
    grants_free(&application->grants);
    gang_free(&application->gang);
    placed_demand_free(&application->placed);
    ledger_free(&application->ledger);
    dirty_records_clear_deleted(&application->dirty);
    attempt_free(&application->attempt);
    bytes_free(&application->response.encoded);
    waiting_call_cancel(&application->waiting);
    free(application->selection.tag);
    refusals_free(&application->refusals);
    free(application);
}

size_t application_memory(const struct application *application)
{
    return memory_budget_used(application);
}

void application_store_all(struct application *application)
{
    journal_records_touch_all(application);
    dirty_records_require_commit(&application->dirty);
}

const struct token *application_find_token(const struct application *application,
                                           struct bytes identifier)
{
    return am_tokens_find(&application->attempt.tokens, identifier);
}

struct bytes application_real_password(const struct application *application)
{
    return application->attempt.tokens.real_password;
}

bool application_awaits_register(const struct application *application, int32_t attempt)
{
    return attempt > application->attempt.number ||
           application->attempt.phase == PHASE_UNREGISTERED;
}
