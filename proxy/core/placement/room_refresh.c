#include "proxy/core/placement/room_refresh.h"

#include "proxy/core/ledger/rebalance.h"
#include "proxy/core/ledger/room.h"
#include "proxy/core/ledger/shares.h"
#include "proxy/core/state/rm_schedule.h"
#include "proxy/core/step/limits.h"

/* A listing comes without an event, so an application that waits for one has to look. */
enum { LISTINGS_AWAITED_MS = 250, LOOK_AGAIN_MS = 10 };

/* The secondaries whose old headroom would decide where the key's new demand goes. */
static subcluster_set outdated_for(const struct application *application, const struct key *key,
                                   subcluster_set skipped)
{
    const struct ask_targets *targets = &application->ledger.targets;
    if (policy_goes_by_headroom(targets->policy)) {
        return skipped;
    }
    subcluster_set full = 0;
    FOR_EACH_SUBCLUSTER (s, rebalance_is_on(targets) ? skipped : 0) {
        full |= room_for(targets, s, key) == 0 ? subcluster_bit(s) : 0;
    }
    return full;
}

static subcluster_set unlisted(const struct application *application)
{
    return application->refresh.counts_nodes
               ? application->ledger.targets.up & ~inventory_current(application->view->inventory)
               : 0;
}

static void begin(struct application *application, const struct step *step)
{
    struct room_refresh *refresh = &application->refresh;
    const struct ask_targets *targets = &application->ledger.targets;
    const struct pointers *keys = &application->ledger.demand.changed_keys;
    subcluster_set skipped = 0;
    FOR_EACH_SUBCLUSTER (s, state_secondaries(application) & targets->up) {
        const struct link *link = application->links[s];
        skipped |= rm_schedule_is_skipped(application, link) ? subcluster_bit(s) : 0;
    }
    refresh->headroom = 0;
    /* The planner passes SchedulingRequests without a rule on as they are. */
    const struct pointers *placed = &application->placed.demand.changed_keys;
    for (size_t i = 0; i < placed->count && rebalance_is_on(targets); i++) {
        const struct key *key = placed->items[i];
        refresh->is_urgent |= row_need(key->any) > 0 && room_needs_listings(key);
    }
    for (size_t i = 0; i < keys->count && application->placed.demand.keys == NULL; i++) {
        const struct key *key = keys->items[i];
        if (row_need(key->any) > shares_sum(key, targets->up)) {
            refresh->headroom |= outdated_for(application, key, skipped & ~refresh->headroom);
            refresh->is_urgent |= room_needs_listings(key) && rebalance_is_on(targets);
        }
    }
    refresh->counts_nodes |= refresh->is_urgent;
    FOR_EACH_SUBCLUSTER (s, refresh->headroom) {
        rm_schedule_again(application, application->links[s]);
    }
    if (refresh->is_urgent && unlisted(application) != 0) {
        refresh->until = step->now + LISTINGS_AWAITED_MS;
    } else if (refresh->headroom != 0) {
        refresh->until = step->now + step->view->timing.allocate_budget;
    }
}

bool room_refresh_is_awaited(struct application *application, const struct step *step)
{
    struct room_refresh *refresh = &application->refresh;
    if (refresh->until == 0 && application->schedule.has_heartbeat) {
        begin(application, step);
    }
    FOR_EACH_SUBCLUSTER (s, refresh->headroom) {
        const struct link *link = application->links[s];
        if (!rm_schedule_is_due(application, link) && !link_is_calling(link)) {
            refresh->headroom &= ~subcluster_bit(s);
        }
    }
    if (step->now >= refresh->until ||
        application->ledger.demand.changed_keys.count > KEYS_PER_REBALANCE ||
        (refresh->headroom | unlisted(application)) == 0) {
        refresh->until = 0;
        return false;
    }
    step_wake_at(step, unlisted(application) != 0 ? step->now + LOOK_AGAIN_MS : refresh->until);
    return true;
}

void room_refresh_note_wants(struct application *application, const struct step *step)
{
    struct room_refresh *refresh = &application->refresh;
    subcluster_set up = application->ledger.targets.up;
    refresh->counts_nodes &=
        application->ledger.demand.need + application->placed.demand.need > 0 &&
        application->attempt.phase == PHASE_RUNNING;
    step->update->inventory_wanted |= refresh->counts_nodes ? up : 0;
    step->update->inventory_urgent |= refresh->counts_nodes && refresh->is_urgent ? up : 0;
    refresh->is_urgent = false;
}
