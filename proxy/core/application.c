#include "proxy/core/application.h"

#include <stdlib.h>

#include "common/base/alloc.h"
#include "proxy/core/am/am_allocate.h"
#include "proxy/core/am/am_calls.h"
#include "proxy/core/am/cluster_figures.h"
#include "proxy/core/am/memory_budget.h"
#include "proxy/core/ledger/row_passes.h"
#include "proxy/core/ledger/topology_hints.h"
#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/placement/placed_demand.h"
#include "proxy/core/placement/placement_planner.h"
#include "proxy/core/placement/policy_selection.h"
#include "proxy/core/placement/refusals.h"
#include "proxy/core/records.h"
#include "proxy/core/rm/attempt.h"
#include "proxy/core/rm/home.h"
#include "proxy/core/rm/rm_allocate.h"
#include "proxy/core/rm/uam.h"
#include "proxy/core/rm/uam_takeover.h"

enum {
    /* An AM repeats finish until it is confirmed, and its heartbeat may go on for a moment. */
    LINGER_MS = 3000,
    /* An AM that is told to register again does so at once. */
    REGISTER_WITHIN_MS = 60 * 1000,
    /* By then an RM that came back has let the unmanaged AM expire. */
    GIVE_UP_ENDING_MS = 30 * 60 * 1000,
};

struct application *application_create(const struct view *view, struct application_id id,
                                       uint64_t seed)
{
    struct application *application = alloc_zeroed(1, sizeof(*application));
    struct dirty_records *dirty = &application->dirty;
    application->view = view;
    application->id = id;
    application->random = seed;
    application->generation = view->generation;
    application->am_heard_at = NEVER;
    application->doubted_at = NEVER;
    application->attempt.phase = PHASE_UNREGISTERED;
    dirty_records_add(dirty, &application->attempt.stored, RECORD_ATTEMPT);
    dirty_records_add(dirty, &application->reply.stored, RECORD_REPLY);
    ledger_init(&application->ledger, view, dirty, id);
    application->placed.demand = (struct demand){.view = view, .dirty = dirty, .is_placed = true};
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
    if (!records_restore(application, records, count, error)) {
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
        link_destroy(&application->dirty, application->links[s]);
    }
    passthrough_free(&application->passthrough);
    blacklist_free(&application->blacklist);
    pending_response_clear(&application->pending);
    nm_tokens_free(&application->nm_tokens);
    id_ranges_clear(&application->granted_ids);
    grants_free(&application->grants);
    placed_demand_free(&application->placed);
    ledger_free(&application->ledger);
    dirty_records_clear_deleted(&application->dirty);
    attempt_free(&application->attempt);
    bytes_free(&application->reply.encoded);
    state_drop_deferred(application);
    bytes_free(&application->collector_info);
    free(application->tagged_choice);
    kept_exception_set(&application->refusals.of_rm, NULL);
    kept_exception_set(&application->refusals.for_am, NULL);
    free(application);
}

size_t application_memory(const struct application *application)
{
    return memory_budget_used(application);
}

void application_store_all(struct application *application)
{
    records_touch_all(application);
    application->must_store = true;
}

const struct token *application_find_token(const struct application *application,
                                           struct bytes identifier)
{
    return am_tokens_find(&application->attempt.tokens, identifier);
}

bool application_awaits_register(const struct application *application, int32_t attempt)
{
    return attempt > application->attempt.number ||
           application->attempt.phase == PHASE_UNREGISTERED;
}

static void follow_view(struct application *application)
{
    if (placed_demand_may_take_over(application)) {
        application->policy = NULL;
    }
    if (application->generation != application->view->generation) {
        application->generation = application->view->generation;
        application->policy = NULL;
        FOR_EACH_SUBCLUSTER (s, application->linked) {
            /* The key may have changed. */
            application->links[s]->token.recorded = false;
        }
        blacklist_follow_view(&application->blacklist);
        ledger_follow_view(&application->ledger);
        row_passes_start(&application->placed.demand, &application->ledger.targets, PASS_RELOCATE);
    }
}

/* Points the ledger at the queue's policy and at the RMs that can be asked now. */
static void follow_policy(struct application *application, const struct step *step)
{
    subcluster_set lost = 0;
    subcluster_set down = 0;
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        struct link *link = application->links[s];
        if (application->attempt.phase != PHASE_ENDING) {
            link_check_health(link, step);
        }
        lost |= link_is_lost(link) ? subcluster_bit(s) : 0;
        down |= link->down ? subcluster_bit(s) : 0;
    }
    if (application->attempt.user == NULL ||
        (application->policy && lost == application->followed_lost &&
         down == application->followed_down)) {
        return;
    }
    struct ledger *ledger = &application->ledger;
    uint64_t hash_before = ledger->policy_hash;
    application->policy_copy = *policy_selection_follow(application, step);
    application->policy = &application->policy_copy;
    if (placed_demand_follow_policy(application, step)) {
        grant_matching_unreserve_all(application);
        placed_demand_take_over(application);
        grant_matching_reserve_all(application, step);
    }
    application->followed_lost = lost;
    application->followed_down = down;
    alloc_set_string(&ledger->targets.label, uam_label(application, step));
    ledger_set_policy(ledger, application->policy, lost, down);
    application->needed |= application->policy->start_at_register ? ledger->targets.usable : 0;
    if (ledger->policy_hash == hash_before) {
        return;
    }
    dirty_records_mark(&application->dirty, &application->attempt.stored);
    if (ledger->targets.up == 0 && application->policy->kind != POLICY_REJECT &&
        application->attempt.phase != PHASE_ENDING) {
        step_log(step, LOG_LEVEL_WARNING, "nothing_usable",
                 "no sub-cluster is usable for queue %s, so asks wait", application->attempt.queue);
    }
}

static void take_rm_reply(struct application *application, const struct step *step,
                          const struct event *event)
{
    struct link *link = application->links[event->subcluster];
    link->in_flight = false;
    application->waiting.awaited &= ~subcluster_bit(event->subcluster);
    if (link->disregard) {
        link->disregard = false;
        if (outcome_is_transient(&event->outcome)) {
            link_fail(link, step, &event->outcome, state_random(application));
        }
    } else if (state_is_home(application, link)) {
        home_take_reply(application, step, link, &event->outcome);
    } else {
        uam_take_reply(application, step, link, &event->outcome);
    }
}

/* Makes the plan that is due, once the loop has time for it. True if its heartbeat is gone. */
static bool plan(struct application *application, const struct step *step)
{
    struct placed_demand *placed = &application->placed;
    if (!placed->plan_due || state_is_half_applied(application)) {
        return false;
    }
    if (placed->demand.need > 0 && !step_take_bulk(step)) {
        placed->plan_is_late = true;
        return false;
    }
    bool is_late = placed->plan_is_late;
    placed->plan_due = placed->plan_is_late = false;
    placement_planner_run(application, step);
    return is_late;
}

static void reconcile(struct application *application, const struct step *step)
{
    struct ledger *ledger = &application->ledger;
    if (application->policy == NULL) {
        return;
    }
    struct placed_demand *placed = &application->placed;
    if (placed->plan_due) {
        refusals_retry(application, step);
    }
    bool planned_late = plan(application, step);
    placed_demand_reconcile(application);
    ledger_expect_rows(ledger, state_is_half_applied(application));
    ledger_reconcile(ledger, step);
    FOR_EACH_SUBCLUSTER (s, planned_late ? application->linked : 0) {
        application->links[s]->due |= unsent_rows_is_behind(&ledger->unsent[s]);
    }
    if (refusals_judge(application, step)) {
        placed_demand_reconcile(application);
        ledger_reconcile(ledger, step);
    }
}

/* After a restart nothing is known of what the RMs have been told, or have said since. */
static void resume(struct application *application, const struct step *step)
{
    application->restored = false;
    /* The AM's next heartbeat ends this doubt, with no call that needs a KDC. */
    application->doubted_at = application->attempt.user != NULL ? step->now : NEVER;
    if (application->attempt.phase == PHASE_RETIRED) {
        attempt_cancel_asks(application);
    }
    reconcile(application, step);
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        struct link *link = application->links[s];
        link->has_failed = true;
        link->registration_astray = link->state == LINK_REGISTERING;
        if (link->state == LINK_READY) {
            rm_allocate_resynchronise(application, link);
        }
    }
}

/* Those of an application that is ending would serve nobody. */
static bool has_row_passes(const struct application *application)
{
    return (row_passes_remain(&application->ledger.demand) ||
            row_passes_remain(&application->placed.demand) ||
            resync_awaited_by(&application->ledger.resync) != 0) &&
           application->attempt.phase != PHASE_ENDING;
}

static void continue_row_passes(struct application *application)
{
    struct ledger *ledger = &application->ledger;
    uint64_t hash_before = ledger_followed_hash(ledger);
    row_passes_continue(&ledger->demand, &ledger->targets);
    row_passes_continue(&application->placed.demand, &ledger->targets);
    resync_continue(&ledger->resync, &ledger->demand, &ledger->targets, ledger->unsent);
    application->must_store = true;
    if (ledger_followed_hash(ledger) != hash_before) {
        dirty_records_mark(&application->dirty, &application->attempt.stored);
    }
    if (application->attempt.phase == PHASE_RETIRED && !has_row_passes(application)) {
        /* No heartbeat will carry the last zero rows. */
        FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
            application->links[s]->due = true;
        }
    }
}

/* It looks at every key, so it runs in steps of its own and never in the AM's call. */
static void rebalance(struct application *application, const struct step *step, bool may_look)
{
    if (!application->fresh_polls || application->attempt.phase != PHASE_RUNNING) {
        return;
    }
    int64_t due = ledger_next_rebalance(&application->ledger);
    if (may_look && step->now >= due && step_take_bulk(step)) {
        application->fresh_polls = !ledger_rebalance(&application->ledger, step);
        reconcile(application, step);
        if (application->fresh_polls) {
            application->must_store = true;
            step_wake_at(step, ledger_next_rebalance(&application->ledger));
        }
    } else if (!application->waiting.active) {
        step_wake_at(step, due);
    }
}

static void advance_links(struct application *application, const struct step *step)
{
    const struct ledger *ledger = &application->ledger;
    FOR_EACH_SUBCLUSTER (s, ledger->asked | ledger->targets.usable | application->linked) {
        struct link *link = state_link(application, s);
        if (state_is_home(application, link)) {
            home_advance(application, step, link);
        } else {
            uam_advance(application, step, link);
        }
        if (!link->down && link->silent_since != NEVER &&
            application->attempt.phase != PHASE_ENDING && link->state != LINK_CLOSED) {
            step_wake_at(step, link->silent_since + step->view->timing.rm_timeout);
        }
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
        int64_t end =
            application->am_heard_at + (application->attempt.resumed ? REGISTER_WITHIN_MS : 0);
        step_wake_at(step, end);
        return step->now >= end || !application->attempt.resumed;
    }
    bool gone = true;
    FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
        gone &= link_is_gone(application->links[s]);
    }
    int64_t end = application->ending_since + GIVE_UP_ENDING_MS;
    if (gone) {
        end = application->am_finished ? application->am_heard_at + LINGER_MS : step->now;
    } else if (step->now >= end) {
        step_log(step, LOG_LEVEL_WARNING, "uam_abandoned",
                 "an RM cannot be reached, so its unmanaged AM is left to expire");
    }
    step_wake_at(step, end);
    return step->now >= end;
}

void application_step(struct application *application, const struct event *event, int64_t now,
                      struct arena *arena, struct update *out)
{
    *out = (struct update){.wake_at = NEVER};
    const struct step *step =
        &(struct step){application->view, application->id, now, arena, out, event->no_bulk_before};
    if (application->am_heard_at == NEVER) {
        application->am_heard_at = now;
        application->ending_since = now;
    }
    application->budget = event->budget;
    application->ledger.targets.lacks_memory = memory_budget_is_spent(application);
    /* Many RMs may reply in one turn of the loop, but the timer comes once. */
    bool passes_are_due = event->kind == EVENT_TIMER && has_row_passes(application);
    follow_view(application);
    uam_takeover_follow_members(application);
    follow_policy(application, step);
    if (application->restored) {
        resume(application, step);
    }
    if (event->kind == EVENT_AM_CALL) {
        am_calls_take(application, step, event);
    } else if (event->kind == EVENT_RM_REPLY) {
        take_rm_reply(application, step, event);
    }
    follow_policy(application, step);
    if (event->kind != EVENT_AM_CALL) {
        am_allocate_resume(application, step, event);
    }
    if (passes_are_due && step_take_bulk(step)) {
        continue_row_passes(application);
    }
    if (event->kind == EVENT_TIMER && blacklist_is_under_review(&application->blacklist) &&
        step_take_bulk(step)) {
        application->must_store |= application->blacklist.removes_all;
        blacklist_continue_review(&application->blacklist);
    }
    grant_matching_learn_racks(application, step);
    reconcile(application, step);
    am_calls_answer(application, step);
    rebalance(application, step, event->kind == EVENT_TIMER);
    advance_links(application, step);
    if (has_row_passes(application) || blacklist_is_under_review(&application->blacklist)) {
        step_wake_at(step, now + 1);
    }
    topology_hints_note_wants(&application->ledger.demand, &application->ledger.targets, step);
    application->placed.counts = NULL;
    placement_planner_note_wants(application, step);
    cluster_figures_note_wants(application, step);
    uam_takeover_clear_blacklists(application, step);
    out->inventory_wanted |= application->racks_unknown;
    out->inventory_urgent |= application->racks_unknown;

    out->ended = has_ended(application, step);
    out->forget_tokens = out->ended && application->attempt.phase == PHASE_ENDING &&
                         application->attempt.tokens_in_store;
    if (out->ended) {
        out->calls.count = 0;
        out->wake_at = NEVER;
    } else if (out->calls.count > 0 || out->answered || application->must_store) {
        /* Until something leaves, a crash loses nothing that cannot be fetched again. */
        application->must_store = false;
        records_collect(application, step);
    }
}
