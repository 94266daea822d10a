#include "proxy/core/placement/ask_split.h"

#include "proxy/core/ledger/row_passes.h"
#include "proxy/core/placement/gang_planner.h"
#include "proxy/core/placement/placed_demand.h"
#include "proxy/core/placement/placement_planner.h"
#include "proxy/core/placement/refusals.h"
#include "proxy/core/placement/room_refresh.h"
#include "proxy/core/state/rm_schedule.h"

/* Both are only hints: a listed host may have left its RM, and a listing ages. */
static bool is_wholly_blacklisted(const struct application *application, int subcluster)
{
    const struct link_figures *figures = &application->links[subcluster]->figures;
    const struct drained_room *room = &figures->room;
    return (figures->nodes > 0 && application->blacklist.hosts[subcluster] >= figures->nodes) ||
           (room->generation == application->view->generation && room->drained_mb > 0 &&
            room->other_mb == 0);
}

void ask_split_set_context(struct application *application, const struct step *step,
                           bool lacks_memory)
{
    const struct blacklist *blacklist = &application->blacklist;
    struct ask_context context = {step->now, application->grants.counts,
                                  .has_blacklist = blacklist_count(blacklist) > 0,
                                  .lacks_memory = lacks_memory};
    FOR_EACH_SUBCLUSTER (s, blacklist->entries != NULL ? application->linked : 0) {
        context.blacklisted |= is_wholly_blacklisted(application, s) ? subcluster_bit(s) : 0;
    }
    ledger_set_context(&application->ledger, context);
}

void ask_split_changes(struct application *application, const struct step *step)
{
    struct ledger *ledger = &application->ledger;
    if (application->selection.policy == NULL) {
        return;
    }
    ask_split_set_context(application, step, ledger->targets.context.lacks_memory);
    gang_planner_watch_expiry(application, step);
    bool has_waited = application->refresh.until != 0;
    if (room_refresh_is_awaited(application, step)) {
        return;
    }
    if (application->planner.is_due) {
        refusals_retry(application, step);
    }
    bool planned_late = placement_planner_run(application, step);
    placed_demand_reconcile(application);
    ledger_expect_rows(ledger, waiting_call_is_half_applied(&application->waiting));
    ledger_reconcile(ledger, step);
    if (planned_late || has_waited) {
        rm_schedule_late_rows(application);
    }
    if (refusals_judge(application, step)) {
        placed_demand_reconcile(application);
        ledger_reconcile(ledger, step);
    }
}

static int64_t next_rebalance(const struct application *application)
{
    return application->attempt.phase == PHASE_RUNNING ? ledger_next_rebalance(&application->ledger)
                                                       : NEVER;
}

void ask_split_rebalance(struct application *application, const struct step *step)
{
    if (step->now < next_rebalance(application) || !step_take_bulk(step)) {
        return;
    }
    ledger_rebalance(&application->ledger, step);
    ask_split_changes(application, step);
    if (application->ledger.has_new_replies) {
        dirty_records_require_commit(&application->dirty);
        step_wake_at(step, next_rebalance(application));
    }
}

/* Those of an application that is ending would serve nobody. */
bool ask_split_has_row_passes(const struct application *application)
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
    dirty_records_require_commit(&application->dirty);
    if (ledger_followed_hash(ledger) != hash_before) {
        attempt_mark_dirty(&application->attempt);
    }
    if (application->attempt.phase == PHASE_RETIRED && !ask_split_has_row_passes(application)) {
        rm_schedule_withdrawal(application);
    }
}

void ask_split_continue_passes(struct application *application, const struct step *step,
                               bool rows_are_due)
{
    struct blacklist *blacklist = &application->blacklist;
    if (rows_are_due && step_take_bulk(step)) {
        continue_row_passes(application);
    }
    if (blacklist_is_under_review(blacklist) && step_take_bulk(step)) {
        if (blacklist->removes_all) {
            dirty_records_require_commit(&application->dirty);
        }
        blacklist_continue_review(blacklist);
    }
}

void ask_split_set_timer(const struct application *application, const struct step *step)
{
    if (!application->waiting.active) {
        step_wake_at(step, next_rebalance(application));
    }
    if (ask_split_has_row_passes(application) ||
        blacklist_is_under_review(&application->blacklist)) {
        step_wake_at(step, step->now + 1);
    }
}
