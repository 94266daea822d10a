#include "proxy/core/claims.h"

#include <utlist.h>

#include "proxy/core/hold.h"
#include "proxy/core/steering.h"
#include "proxy/core/wishes.h"

static bool keeps_required_rules(struct application *application, const struct turn *turn,
                                 const struct placement *placement, const struct occupant *place)
{
    struct wishes *wishes = &application->wishes;
    for (size_t i = 0; i < placement->rule_count; i++) {
        if (!placement->rules[i].required) {
            continue;
        }
        if (wishes->census == NULL) {
            wishes->census = steering_census(application, turn->arena);
        }
        if (!census_allows(wishes->census, &placement->rules[i], place)) {
            return false;
        }
    }
    return true;
}

/* The AM's rows and rules decide, not our picks: those may have moved on since the RM granted. */
static bool take_steered(struct application *application, const struct turn *turn, int subcluster,
                         const struct container *container, struct hold *hold, struct key *key,
                         struct origin *origin)
{
    struct hold pick = {0};
    if (ledger_take_grant(&application->ledger, turn, subcluster, container, &pick)) {
        hold_deliver(&application->ledger.demand, &pick);
    } else if (!key->course->picking) {
        /* The ledger has the AM's own rows, and keeps the weights. */
        return false;
    }
    key->course->stale = true;
    key->course->picked_at = turn->now;

    struct scheduling_request request;
    struct statement statement;
    if (!wishes_statement(application, key, turn->arena, &request, &statement,
                          &(struct error){0}) ||
        !hold_take(key->demand, key, container, hold)) {
        return false;
    }
    *origin = origin_of(turn->view, subcluster, container, hold);
    origin->allocation_request_id = request.allocation_request_id;
    origin->place.tags = request.tags;
    if (!keeps_required_rules(application, turn, &statement.placement, &origin->place)) {
        hold_drop(key->demand, hold);
        return false;
    }
    return true;
}

bool claims_take(struct application *application, const struct turn *turn, int subcluster,
                 const struct container *container)
{
    struct wishes *wishes = &application->wishes;
    struct key *key = wishes->demand.keys ? hold_find_key(&wishes->demand, container) : NULL;
    struct hold hold = {0};
    struct origin origin;
    /* The rows of an attempt that is over may not all be cancelled yet. */
    if (blacklist_bars_grant(&application->blacklist, container->host) ||
        application->attempt.phase == PHASE_RETIRED) {
        ledger_spurn_grant(&application->ledger, subcluster, container);
        return false;
    }
    if (key != NULL) {
        if (!take_steered(application, turn, subcluster, container, &hold, key, &origin)) {
            return false;
        }
    } else if (ledger_take_grant(&application->ledger, turn, subcluster, container, &hold)) {
        origin = origin_of(turn->view, subcluster, container, &hold);
    } else {
        return false;
    }
    application->racks_unknown |= hold_lacks_rack(&hold) ? subcluster_bit(subcluster) : 0;
    struct grant *grant = grants_add_undelivered(&application->grants, subcluster, container, hold);
    grant->origin = origin_clone(&origin);
    if (wishes->census != NULL) {
        census_add(wishes->census, &origin.place);
    }
    return true;
}

bool claims_hold_again(struct application *application, int subcluster,
                       const struct container *container, struct hold *hold)
{
    struct key *key = hold_find_key(&application->wishes.demand, container);
    bool fits = key ? hold_take(key->demand, key, container, hold)
                    : ledger_hold_again(&application->ledger, subcluster, container, hold);
    application->racks_unknown |= fits && hold_lacks_rack(hold) ? subcluster_bit(subcluster) : 0;
    return fits;
}

void claims_drop(struct application *application, struct grant *grant)
{
    struct key *key = grant->hold.key;
    if (key != NULL && key->course != NULL) {
        hold_drop(key->demand, &grant->hold);
    } else if (key != NULL) {
        ledger_drop_hold(&application->ledger, grant->id.subcluster, &grant->hold);
    }
}

void claims_lift(struct application *application)
{
    struct grant *grant;
    DL_FOREACH (application->grants.undelivered, grant) {
        hold_drop(grant->hold.key->demand, &grant->hold);
    }
}

static void refit(struct application *application, const struct turn *turn, struct grant *grant)
{
    if (!claims_hold_again(application, grant->id.subcluster, grant->container, &grant->hold)) {
        grants_set_state(&application->grants, grant, GRANT_SURPLUS);
        turn->update->tally.surplus++;
    }
}

void claims_refit(struct application *application, const struct turn *turn)
{
    struct grant *grant;
    struct grant *next;
    DL_FOREACH_SAFE (application->grants.undelivered, grant, next) {
        refit(application, turn, grant);
    }
}

void claims_learn_racks(struct application *application, const struct turn *turn)
{
    if (application->racks_unknown == 0) {
        return;
    }
    application->racks_unknown = 0;
    struct grant *grant;
    struct grant *next;
    DL_FOREACH_SAFE (application->grants.undelivered, grant, next) {
        if (hold_awaits_listing(&grant->hold, grant->container)) {
            application->racks_unknown |= subcluster_bit(grant->id.subcluster);
        } else if (hold_lacks_rack(&grant->hold)) {
            hold_drop(grant->hold.key->demand, &grant->hold);
            refit(application, turn, grant);
        }
    }
}
