#include "proxy/core/application.h"

#include <stdlib.h>

#include "common/base/alloc.h"
#include "proxy/core/am_calls.h"
#include "proxy/core/attempt.h"
#include "proxy/core/bearings.h"
#include "proxy/core/budget.h"
#include "proxy/core/choice.h"
#include "proxy/core/chores.h"
#include "proxy/core/claims.h"
#include "proxy/core/cluster_figures.h"
#include "proxy/core/exchange.h"
#include "proxy/core/heartbeat.h"
#include "proxy/core/home.h"
#include "proxy/core/records.h"
#include "proxy/core/refusals.h"
#include "proxy/core/steering.h"
#include "proxy/core/succession.h"
#include "proxy/core/uam.h"
#include "proxy/core/wishes.h"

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
    struct changes *changes = &application->changes;
    application->view = view;
    application->id = id;
    application->random = seed;
    application->generation = view->generation;
    application->am_heard_at = NEVER;
    application->doubted_at = NEVER;
    application->attempt.phase = PHASE_UNREGISTERED;
    changes_add(changes, &application->attempt.stored, RECORD_ATTEMPT);
    changes_add(changes, &application->reply.stored, RECORD_REPLY);
    ledger_init(&application->ledger, view, changes, id);
    application->wishes.demand =
        (struct demand){.view = view, .changes = changes, .of_wishes = true};
    application->grants.changes = changes;
    application->granted_ids.changes = changes;
    application->nm_tokens.changes = changes;
    application->mailbox.changes = changes;
    application->blacklist = (struct blacklist){.view = view, .changes = changes};
    application->errands = (struct errands){.hash_key = &view->hash_key, .changes = changes};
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

bool application_shed(struct application *application)
{
    bool more = demand_shed(&application->ledger.demand) ||
                demand_shed(&application->wishes.demand) || blacklist_shed(&application->blacklist);
    changes_clear_deleted(&application->changes);
    return more;
}

void application_destroy(struct application *application)
{
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        link_destroy(&application->changes, application->links[s]);
    }
    errands_free(&application->errands);
    blacklist_free(&application->blacklist);
    mailbox_clear(&application->mailbox);
    nm_tokens_free(&application->nm_tokens);
    id_ranges_clear(&application->granted_ids);
    grants_free(&application->grants);
    wishes_free(&application->wishes);
    ledger_free(&application->ledger);
    changes_clear_deleted(&application->changes);
    attempt_free(&application->attempt);
    bytes_free(&application->reply.encoded);
    state_drop_held(application);
    bytes_free(&application->collector_info);
    free(application->tagged_choice);
    kept_exception_set(&application->refusals.of_rm, NULL);
    kept_exception_set(&application->refusals.for_am, NULL);
    free(application);
}

size_t application_memory(const struct application *application)
{
    return budget_used(application);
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
    if (wishes_may_take_over(application)) {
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
        chores_start(&application->wishes.demand, &application->ledger.outlook, CHORE_RELOCATE);
    }
}

/* Points the ledger at the queue's policy and at the RMs that can be asked now. */
static void aim(struct application *application, const struct turn *turn)
{
    subcluster_set lost = 0;
    subcluster_set down = 0;
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        struct link *link = application->links[s];
        if (application->attempt.phase != PHASE_ENDING) {
            link_check_health(link, turn);
        }
        lost |= link_is_lost(link) ? subcluster_bit(s) : 0;
        down |= link->down ? subcluster_bit(s) : 0;
    }
    if (application->attempt.user == NULL ||
        (application->policy && lost == application->aimed_lost &&
         down == application->aimed_down)) {
        return;
    }
    struct ledger *ledger = &application->ledger;
    uint64_t hash_before = ledger->policy_hash;
    application->policy_copy = *choice_follow(application, turn);
    application->policy = &application->policy_copy;
    if (wishes_follow_policy(application, turn)) {
        claims_lift(application);
        wishes_take_over(application);
        claims_refit(application, turn);
    }
    application->aimed_lost = lost;
    application->aimed_down = down;
    alloc_set_string(&ledger->outlook.label, uam_label(application, turn));
    ledger_aim(ledger, application->policy, lost, down);
    application->needed |= application->policy->start_at_register ? ledger->outlook.usable : 0;
    if (ledger->policy_hash == hash_before) {
        return;
    }
    changes_touch(&application->changes, &application->attempt.stored);
    if (ledger->outlook.up == 0 && application->policy->kind != POLICY_REJECT &&
        application->attempt.phase != PHASE_ENDING) {
        turn_notice(turn, LOG_LEVEL_WARNING, "nothing_usable",
                    "no sub-cluster is usable for queue %s, so asks wait",
                    application->attempt.queue);
    }
}

static void take_rm_reply(struct application *application, const struct turn *turn,
                          const struct event *event)
{
    struct link *link = application->links[event->subcluster];
    link->in_flight = false;
    application->waiting.awaited &= ~subcluster_bit(event->subcluster);
    if (link->disregard) {
        link->disregard = false;
        if (outcome_is_transient(&event->outcome)) {
            link_fail(link, turn, &event->outcome, state_random(application));
        }
    } else if (state_is_home(application, link)) {
        home_take_reply(application, turn, link, &event->outcome);
    } else {
        uam_take_reply(application, turn, link, &event->outcome);
    }
}

/* Makes the plan that is due, once the loop has time for it. True if its heartbeat is gone. */
static bool plan(struct application *application, const struct turn *turn)
{
    struct wishes *wishes = &application->wishes;
    if (!wishes->plan_due || state_is_half_applied(application)) {
        return false;
    }
    if (wishes->demand.need > 0 && !turn_take_bulk(turn)) {
        wishes->plan_is_late = true;
        return false;
    }
    bool is_late = wishes->plan_is_late;
    wishes->plan_due = wishes->plan_is_late = false;
    steering_plan(application, turn);
    return is_late;
}

static void settle(struct application *application, const struct turn *turn)
{
    struct ledger *ledger = &application->ledger;
    if (application->policy == NULL) {
        return;
    }
    struct wishes *wishes = &application->wishes;
    if (wishes->plan_due) {
        refusals_retry(application, turn);
    }
    bool planned_late = plan(application, turn);
    wishes_settle(application);
    ledger_expect_rows(ledger, state_is_half_applied(application));
    ledger_settle(ledger, turn);
    FOR_EACH_SUBCLUSTER (s, planned_late ? application->linked : 0) {
        application->links[s]->due |= backlog_is_behind(&ledger->backlogs[s]);
    }
    if (refusals_judge(application, turn)) {
        wishes_settle(application);
        ledger_settle(ledger, turn);
    }
}

/* After a restart nothing is known of what the RMs have been told, or have said since. */
static void resume(struct application *application, const struct turn *turn)
{
    application->restored = false;
    /* The AM's next heartbeat ends this doubt, with no call that needs a KDC. */
    application->doubted_at = application->attempt.user != NULL ? turn->now : NEVER;
    if (application->attempt.phase == PHASE_RETIRED) {
        attempt_cancel_asks(application);
    }
    settle(application, turn);
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        struct link *link = application->links[s];
        link->has_failed = true;
        link->registration_astray = link->state == LINK_REGISTERING;
        if (link->state == LINK_READY) {
            exchange_resynchronise(application, link);
        }
    }
}

/* Those of an application that is ending would serve nobody. */
static bool has_chores(const struct application *application)
{
    return (chores_remain(&application->ledger.demand) ||
            chores_remain(&application->wishes.demand) ||
            resync_awaited_by(&application->ledger.resync) != 0) &&
           application->attempt.phase != PHASE_ENDING;
}

static void continue_chores(struct application *application)
{
    struct ledger *ledger = &application->ledger;
    uint64_t hash_before = ledger_followed_hash(ledger);
    chores_continue(&ledger->demand, &ledger->outlook);
    chores_continue(&application->wishes.demand, &ledger->outlook);
    resync_continue(&ledger->resync, &ledger->demand, &ledger->outlook, ledger->backlogs);
    application->must_store = true;
    if (ledger_followed_hash(ledger) != hash_before) {
        changes_touch(&application->changes, &application->attempt.stored);
    }
    if (application->attempt.phase == PHASE_RETIRED && !has_chores(application)) {
        /* No heartbeat will carry the last zero rows. */
        FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
            application->links[s]->due = true;
        }
    }
}

/* It looks at every key, so it runs in steps of its own and never in the AM's call. */
static void rebalance(struct application *application, const struct turn *turn, bool may_look)
{
    if (!application->fresh_polls || application->attempt.phase != PHASE_RUNNING) {
        return;
    }
    int64_t due = ledger_next_rebalance(&application->ledger);
    if (may_look && turn->now >= due && turn_take_bulk(turn)) {
        application->fresh_polls = !ledger_rebalance(&application->ledger, turn);
        settle(application, turn);
        if (application->fresh_polls) {
            application->must_store = true;
            turn_wake_at(turn, ledger_next_rebalance(&application->ledger));
        }
    } else if (!application->waiting.active) {
        turn_wake_at(turn, due);
    }
}

static void advance_links(struct application *application, const struct turn *turn)
{
    const struct ledger *ledger = &application->ledger;
    FOR_EACH_SUBCLUSTER (s, ledger->asked | ledger->outlook.usable | application->linked) {
        struct link *link = state_link(application, s);
        if (state_is_home(application, link)) {
            home_advance(application, turn, link);
        } else {
            uam_advance(application, turn, link);
        }
        if (!link->down && link->silent_since != NEVER &&
            application->attempt.phase != PHASE_ENDING && link->state != LINK_CLOSED) {
            turn_wake_at(turn, link->silent_since + turn->view->timing.rm_timeout);
        }
    }
}

static bool has_ended(const struct application *application, const struct turn *turn)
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
        turn_wake_at(turn, end);
        return turn->now >= end || !application->attempt.resumed;
    }
    bool gone = true;
    FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
        gone &= link_is_gone(application->links[s]);
    }
    int64_t end = application->ending_since + GIVE_UP_ENDING_MS;
    if (gone) {
        end = application->am_finished ? application->am_heard_at + LINGER_MS : turn->now;
    } else if (turn->now >= end) {
        turn_notice(turn, LOG_LEVEL_WARNING, "uam_abandoned",
                    "an RM cannot be reached, so its unmanaged AM is left to expire");
    }
    turn_wake_at(turn, end);
    return turn->now >= end;
}

void application_step(struct application *application, const struct event *event, int64_t now,
                      struct arena *arena, struct update *out)
{
    *out = (struct update){.wake_at = NEVER};
    const struct turn *turn =
        &(struct turn){application->view, application->id, now, arena, out, event->no_bulk_before};
    if (application->am_heard_at == NEVER) {
        application->am_heard_at = now;
        application->ending_since = now;
    }
    application->budget = event->budget;
    application->ledger.outlook.lacks_memory = budget_is_spent(application);
    /* Many RMs may reply in one turn of the loop, but the timer comes once. */
    bool chores_are_due = event->kind == EVENT_TIMER && has_chores(application);
    follow_view(application);
    succession_follow_members(application);
    aim(application, turn);
    if (application->restored) {
        resume(application, turn);
    }
    if (event->kind == EVENT_AM_CALL) {
        am_calls_take(application, turn, event);
    } else if (event->kind == EVENT_RM_REPLY) {
        take_rm_reply(application, turn, event);
    }
    aim(application, turn);
    if (event->kind != EVENT_AM_CALL) {
        heartbeat_resume(application, turn, event);
    }
    if (chores_are_due && turn_take_bulk(turn)) {
        continue_chores(application);
    }
    if (event->kind == EVENT_TIMER && blacklist_is_under_review(&application->blacklist) &&
        turn_take_bulk(turn)) {
        application->must_store |= application->blacklist.removes_all;
        blacklist_continue_review(&application->blacklist);
    }
    claims_learn_racks(application, turn);
    settle(application, turn);
    am_calls_answer(application, turn);
    rebalance(application, turn, event->kind == EVENT_TIMER);
    advance_links(application, turn);
    if (has_chores(application) || blacklist_is_under_review(&application->blacklist)) {
        turn_wake_at(turn, now + 1);
    }
    bearings_note_wants(&application->ledger.demand, &application->ledger.outlook, turn);
    application->wishes.census = NULL;
    steering_note_wants(application, turn);
    cluster_figures_note_wants(application, turn);
    succession_clear_blacklists(application, turn);
    out->inventory_wanted |= application->racks_unknown;
    out->inventory_urgent |= application->racks_unknown;

    out->ended = has_ended(application, turn);
    out->forget_tokens = out->ended && application->attempt.phase == PHASE_ENDING &&
                         application->attempt.tokens_in_store;
    if (out->ended) {
        out->calls.count = 0;
        out->wake_at = NEVER;
    } else if (out->calls.count > 0 || out->answered || application->must_store) {
        /* Until something leaves, a crash loses nothing that cannot be fetched again. */
        application->must_store = false;
        records_collect(application, turn);
    }
}
